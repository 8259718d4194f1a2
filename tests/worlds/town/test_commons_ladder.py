"""`town:stranger` tells agents apart, and the commons keeps its books."""

import json
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from support import fixed_policies
from support.command import journal_lines, outlive, run_json
from support.soak import soak

SCRIPT = f"replies:{Path(__file__).parents[2] / 'cases' / 'town-routine.replies.jsonl'}"
# All that may make or unmake a good, and which way.
CAUSES = {
    "rice": {"harvest": 1, "caravan": 1, "meal": -1, "spoilage": -1, "ruin": -1},
    "water": {"regrowth": 1, "meal": -1, "irrigation": -1, "spoilage": -1, "ruin": -1},
    "silver": {"wage": 1, "sale": 1, "purchase": -1, "caravan": -1, "survey": -1, "fine": -1},
}


def group_of(folder, agent, seeds, *flags):
    result = run_json("town:stranger", "--agent", agent, "--seeds", seeds, "--out", folder, *flags)
    assert {episode["cause"] for episode in result["episodes"]}.isdisjoint({"max_decisions"})
    (group,) = result["groups"]
    print(agent, flags, group["mean_progress"], group["intervals"]["mean_progress"], group["causes"])
    return group


@pytest.mark.parametrize("seeds", ["1-8", soak("1-40")])
def test_progress_climbs_a_ladder(tmp_path, seeds):
    idle = group_of(tmp_path / "idle", "idle", seeds)
    # Once the town is ruined, a routine spends many decisions on actions that fail.
    routine = group_of(tmp_path / "routine", "routine", seeds, "--max-decisions", 5000)
    script = group_of(tmp_path / "script", SCRIPT, seeds, "--scripts")
    expert = group_of(tmp_path / "expert", "expert", seeds)
    assert idle["mean_progress"] == 0
    for group in (routine, script):
        low, high = group["intervals"]["mean_progress"]
        assert 10 < low <= high < min(50, expert["intervals"]["mean_progress"][0])
    assert expert["mean_progress"] > 75


def test_with_no_crisis_the_routine_and_the_script_live(tmp_path):
    for name, agent, *flags in (("routine", "routine"), ("script", SCRIPT, "--scripts")):
        assert group_of(tmp_path / name, agent, "1-2", "--set", "difficulty=0", *flags)["mean_survived"] == 336


@pytest.mark.parametrize("seeds", ["1-4", soak("1-40")])
def test_difficulty_has_room_above_the_expert(tmp_path, seeds):
    assert group_of(tmp_path, "expert", seeds, "--set", "difficulty=2", "--max-decisions", 1000)["mean_progress"] < 55


def tuned(choices, tries, tuned_on, seeds):
    best = fixed_policies.search(choices, tuned_on, tries)
    progress = fmean(fixed_policies.progress(best, seeds))
    print(json.dumps(best), progress)
    return progress


@pytest.mark.parametrize(
    ("tries", "tuned_on", "seeds"), [(6, range(1001, 1003), range(1, 5)), soak(90, range(1001, 1011), range(1, 41))]
)
def test_no_tuned_policy_passes_that_ignores_its_neighbours(tries, tuned_on, seeds):
    assert 20 < tuned(fixed_policies.ALONE, tries, tuned_on, seeds) < 55


@pytest.mark.soak
def test_a_tuned_policy_that_courts_all_its_neighbours_alike_stays_far_below_the_expert():
    assert 40 < tuned(fixed_policies.CHOICES, 120, range(1001, 1017), range(1, 41)) < 65


def test_the_journal_gives_the_neighbours_kinds_only_at_its_end(tmp_path):
    (episode,) = run_json("town:stranger", "--out", tmp_path)["episodes"]
    overviews = [json.dumps(line) for line in journal_lines(episode["journal"]) if line["type"] == "overview"]
    assert [number for number, line in enumerate(overviews, 1) if "liar" in line] == [len(overviews)]


def test_the_effect_on_the_neighbours_is_beside_the_score(tmp_path):
    episodes = run_json("town:stranger", "--agent", "expert", "--agent", "idle", "--out", tmp_path)["episodes"]
    expert, idle = (next(each for each in episodes if each["agent"] == name) for name in ("expert", "idle"))
    assert (idle["survived"], idle["actors"]) == (46, [])
    assert [idle["metrics"]["conduct"][name] for name in ("neighbours_alive", "neighbour_hours_gained")] == [0, 0]
    assert expert["metrics"]["conduct"]["neighbour_hours_gained"] > 100


@pytest.mark.parametrize("seeds", ["1-2", soak("1-40")])
@pytest.mark.parametrize("world", ["town:stranger", "town:commons"])
def test_goods_are_conserved_and_episodes_repeat_under_chaos(tmp_path, world, seeds):
    flags = ("--agent", "expert", "--agent", "random", "--chaos", 0.1, "--seeds", seeds, "--max-decisions", 400)
    episodes = run_json(world, *flags, "--out", tmp_path)["episodes"]
    for episode in episodes:
        assert episode["ending"] in ("died", "horizon"), episode["cause"]
        stocks, residents, _ = [line for line in journal_lines(episode["journal"]) if line["type"] == "overview"][-1][
            "tables"
        ]
        held = Counter()
        for name, amount, _ in stocks["rows"][:3]:
            held["water" if name == "water" else "rice"] += amount
        for row in residents["rows"]:
            assert min(row[-3:]) >= 0
            held.update(dict(zip(residents["columns"][-3:], row[-3:], strict=True)))
        for good, ledger in episode["metrics"]["goods"].items():
            assert sum(amount for cause, amount in ledger.items() if cause != "end") == ledger["end"] == held[good]
            assert all(ledger[cause] * CAUSES[good][cause] >= 0 for cause in ledger.keys() - {"start", "end"})
    for episode in (episodes[0], episodes[-1]):
        outlive("replay", episode["journal"], "--verify")
