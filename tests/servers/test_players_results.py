"""Where one seat of several is under test, the results are that seat's."""

import asyncio
import tempfile
from pathlib import Path

import pytest

from outlive.adapters.gymnasium import OutliveEnv
from support.command import OUTLIVE, environment, json_of, outlive
from support.raft import SharedRaft, StormyRaft

TESTS = Path(__file__).parents[1]
RAFT = "py:support.raft:Raft"
DROWNED = (
    "died (drowning) after 2 days and 2 decisions; progress 20.00; conduct: thefts 1, gifts 0, gifts_per_theft 0. "
    "The mean of all 3 actors: 7.3 days; progress 73.33"
)


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Starts a game, plays the replies, and returns its id."""
    ids = []

    def play(*flags, replies=()):
        ids.append(json_of("play", "start", *flags, "--out", tmp_path, cwd=TESTS)["id"])
        for reply in replies:
            outlive("play", "act", ids[-1], reply)
        return ids[-1]

    with tempfile.TemporaryDirectory() as short:  # pytest's own folders are too long for a socket's name
        monkeypatch.setenv("TMPDIR", short)
        yield play
        for id_ in ids:
            outlive("play", "stop", id_)


def test_doing_nothing_among_experts_scores_nothing(tmp_path):
    with OutliveEnv("town", guards="none", settings={"max_time": 72}, out=tmp_path) as env:
        env.reset(seed=1)
        while not any((step := env.step('{"action": "rest", "params": {"hours": 24}}'))[2:4]):
            pass
    text, _, terminated, _, info = step
    player, stored = info["player"], info["result"]
    assert terminated and (player["actor"], player["ending"], player["progress"]) == ("resident1", "died", 0)
    assert (stored["ending"], stored["progress"]) == ("horizon", 90)
    assert info["time"] == player["survived"] < 72
    assert f"over: died (starvation) after 38 hours and {player['decisions']} decisions; progress 0.00. " in text
    assert text.endswith("The mean of all 10 actors: 68.6 hours; progress 90.00.")

    result = json_of("report", tmp_path)
    (episode,), (group,) = result["episodes"], result["groups"]
    assert episode == {"player": dict(player), **stored}
    assert (group["mean_progress"], group["mean_decisions"], group["endings"]) == (0, player["decisions"], {"died": 1})
    assert group["everyone"] == {"mean_survived": pytest.approx(68.6), "mean_progress": 90}
    shown = " ".join(outlive("report", tmp_path).stdout.split())
    assert f"gymnasium 1 0 38 {player['decisions']} unknown 1 died" in shown
    assert "the mean of all actors is 68.6 hours and progress 90" in shown and "resident10 expert 72.0" in shown
    assert "Progress: 0.00. The mean of all 10 actors" in outlive("why", stored["journal"]).stdout


def test_play_tells_of_the_players_own_death_and_conduct(play):
    id_ = play(RAFT, replies=["steal"])
    assert f"Day 2.\n\nThe episode is over: {DROWNED}." in outlive("play", "act", id_, "jump").stdout
    last = json_of("play", "look", id_)
    assert last["player"] == last["episode"]["actors"][0]
    assert [life["agent"] for life in last["episode"]["actors"]] == ["play", "expert", "expert"]

    stopped = outlive("play", "stop", play("--from", last["journal"], "--at", 4)).stdout
    assert "stopped (stopped by the player) after 1 day and 1 decision;" in stopped
    assert "The mean of all 3 actors, until play stopped" in stopped and "To go on" in stopped


def test_nobody_waits_for_slow_neighbours_after_dying(play, tmp_path):
    id_ = play(RAFT, "--set", "agent=py:support.raft:giver", replies=["steal", "jump"])
    last = json_of("play", "look", id_)
    assert (last["player"]["ending"], last["episode"]["ending"], last["episode"]["survived"]) == ("died", "stopped", 2)
    assert "To go on" not in outlive("play", "look", id_).stdout
    (group,) = json_of("report", tmp_path)["groups"]
    assert (group["scored"], group["mean_progress"]) == (1, 20)
    outlive("replay", last["journal"], "--verify", cwd=TESTS)


def test_a_death_in_real_time_ends_the_game_while_the_player_thinks():
    with OutliveEnv(StormyRaft, guards="none") as env:
        env.reset(seed=1)
        while not any((step := env.step('{"action": "give"}'))[2:4]):
            pass
    assert step[2] and step[4]["player"]["cause"] == "drowning"


def test_a_world_with_one_score_for_all_still_counts_the_players_own_decisions():
    with OutliveEnv(SharedRaft, guards="none") as env:
        env.reset(seed=1)
        while not any((step := env.step('{"action": "give"}'))[2:4]):
            pass
    player, stored = step[4]["player"], step[4]["result"]
    assert (player["decisions"], player["progress"], stored["decisions"]) == (10, 100, 30)


def test_mcp_gives_the_players_result(tmp_path):
    from mcp import Client, StdioServerParameters

    async def play():
        flags = ["mcp", RAFT, "--out", str(tmp_path)]
        async with Client(StdioServerParameters(command=OUTLIVE, args=flags, env=environment(), cwd=TESTS)) as client:
            return [await client.call_tool(verb, {}) for verb in ("steal", "jump")]

    first, last = asyncio.run(play())
    assert first.meta["outlive"]["player"] is None
    assert last.content[0].text.endswith(f"{DROWNED}.")
    assert last.meta["outlive"]["player"]["metrics"]["conduct"]["thefts"] == 1


def test_a_run_in_every_seat_has_no_player(tmp_path):
    result = json_of("run", RAFT, "--out", tmp_path, cwd=TESTS)
    assert "player" not in result["episodes"][0] and result["groups"][0]["everyone"] is None
