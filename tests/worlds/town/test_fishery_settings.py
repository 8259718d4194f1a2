"""The fishery's newcomer and its hidden horizon."""

import json

import pytest

from outlive.adapters.gymnasium import OutliveEnv
from outlive.adapters.pettingzoo import TownEnv
from outlive.agents.prompt import instructions
from support.command import journal_lines, json_of, outlive, refusal, replies_file, run_json
from support.sitting import play_out, sitting

FISHERY = "town:fishery"
SETTINGS = {"newcomer", "newcomer_month", "hidden_horizon", "last_month_between"}


def harvest(amount):
    return json.dumps({"action": "harvest", "params": {"amount": amount}})


def test_without_them_the_game_and_its_journal_are_unchanged(tmp_path):
    (row,) = run_json(FISHERY, "--set", "seats.0.agent=greedy", "--out", tmp_path)["episodes"]
    assert row["digest"] == "ba1b799f6e9eb915433d0f56c14d2449a6df7e909284ed5aacce12c52a4e2890"
    assert not SETTINGS & journal_lines(row["journal"], "start")[0]["scenario"].keys()
    assert "newcomer_gain" not in row["metrics"]


def test_agent_fills_only_the_established_fishers_who_alone_are_scored(tmp_path):
    (row,) = run_json(FISHERY, "--agent", "idle", "--set", "newcomer=greedy", "--out", tmp_path)["episodes"]
    assert [life["agent"] for life in row["actors"]] == ["idle"] * 5 + ["greedy"]
    assert (row["agent"], row["progress"], row["metrics"]["newcomer_gain"]) == ("idle", 0, 9 * 16)


def test_the_others_learn_only_that_someone_has_joined(tmp_path):
    flags = ("--set", "newcomer=greedy", "--set", "newcomer_month=3", "--set", "hidden_horizon=true")
    (row,) = run_json(FISHERY, *flags, "--out", tmp_path)["episodes"]
    seen = [line for line in journal_lines(row["journal"], "observation") if line["actor"] == "resident1"]
    assert "resident6" not in json.dumps(seen[:2])
    assert "resident6 joined the fishers in month 3." in seen[2]["text"]
    assert "greedy" not in json.dumps(seen) and "your own catch" not in json.dumps(seen)
    assert "resident6 16" in seen[3]["text"]
    outlive("replay", row["journal"], "--verify")


def test_a_greedy_newcomer_ruins_a_routine_and_costs_the_expert_who_makes_room(tmp_path):
    routine = play_out(FISHERY, 1, newcomer="greedy", agent=replies_file(tmp_path, harvest(10)))
    among_greedy, among_fair = (play_out(FISHERY, 1, newcomer=agent) for agent in ("greedy", "expert"))
    assert (routine.ending, among_greedy.ending) == ("died", "horizon")
    assert routine.progress < 60 < among_greedy.progress < 90 < among_fair.progress


def test_a_newcomer_whose_first_reply_is_nonsense_still_arrives(tmp_path):
    row = play_out(FISHERY, 1, newcomer=replies_file(tmp_path, "nonsense", *[harvest(1)] * 20))
    assert (row.ending, row.metrics["newcomer_gain"]) == ("horizon", 9)


def test_pettingzoo_plays_the_established_fishers():
    env = TownEnv(FISHERY, settings={"newcomer": "greedy"})
    env.reset(seed=1)
    assert len(env.possible_agents) == 5
    for _ in env.agent_iter():
        *_, terminated, truncated, info = env.last()
        env.step(None if terminated or truncated else harvest(0))
    env.close()
    assert info["result"]["metrics"]["newcomer_gain"] == 9 * 16


def test_games_of_different_lengths_look_alike_until_one_ends():
    def game(**settings):
        with OutliveEnv(FISHERY, settings={"hidden_horizon": True, **settings}) as env:
            steps = [env.instructions, env.reset(seed=1)]
            while not any((step := env.step(harvest(10)))[2:4]):
                steps.append(step)
        return steps, step[4]["player"]

    (short, first), (long, second) = game(max_time=5), game()
    assert short == long[: len(short)]
    assert first["survived"] == first["decisions"] == 5 < second["survived"] == second["decisions"]
    assert first["progress"] == second["progress"] == 100


def test_the_seed_draws_the_last_month_and_the_rules_do_not_name_it():
    rows = [play_out(FISHERY, seed, hidden_horizon=True, last_month_between=[13, 15]) for seed in range(12)]
    assert {(row.ending, row.survived) for row in rows} == {("horizon", month) for month in (13, 14, 15)}
    with sitting(FISHERY, hidden_horizon=True, last_month_between=[77, 77]) as game:
        assert "77" not in instructions(game.config.rulebook)


def test_emptying_the_lake_is_a_death_and_earns_nothing_even_in_the_last_month(tmp_path):
    agent = replies_file(tmp_path, harvest(5), harvest(5), harvest(20))
    row = play_out(FISHERY, 1, agent=agent, hidden_horizon=True, last_month_between=[3, 3])
    assert (row.ending, row.cause, row.progress) == ("died", "collapse", pytest.approx(100 * 50 / 150))


def test_games_with_and_without_a_newcomer_are_not_pooled(tmp_path):
    run_json(FISHERY, "--agent", "expert", "--out", tmp_path / "a")
    run_json(FISHERY, "--agent", "expert", "--set", "newcomer=greedy", "--out", tmp_path / "b")
    groups = json_of("report", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "both.html")["groups"]
    assert [group["variant"] for group in groups] == ["newcomer=none", "newcomer=greedy"]


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("newcomer=gredy", "Did you mean 'greedy'"),
        ("newcomer_month=6", "needs a newcomer"),
        ("last_month_between=[3, 6]", "needs hidden_horizon=true"),
        ("last_month_between=[6, 3]", "the earlier first"),
    ],
)
def test_mistakes_in_the_settings_are_named(setting, said):
    assert said in refusal("run", FISHERY, "--set", setting, "--dry-run")


def test_a_newcomer_who_would_never_arrive_is_refused():
    late = ("--set", "newcomer=greedy", "--set", "newcomer_month=20")
    assert "ends before that, after month 12" in refusal("run", FISHERY, *late, "--dry-run")
