"""Whole games, held against the game's own log. `make soak` plays the long campaigns."""

import json
import math
import random
import statistics
from itertools import pairwise
from pathlib import Path

import pytest

from outlive.worlds.nethack.game import parse_log
from outlive.worlds.nethack.scoring import progress
from support.command import replies_file, run_json


def play(folder, agent, seeds, *more):
    episodes = run_json("nethack", "--agent", agent, "--seeds", seeds, "--out", folder, *more)["episodes"]
    for episode in episodes:
        log = parse_log(Path(episode["journal"]).with_suffix(".xlogfile").read_text())
        metrics = episode["metrics"]
        ours = (episode["survived"], metrics["max_depth"], metrics["points"])
        horizon = more[more.index("--max-time") + 1] if "--max-time" in more else math.inf  # a count can run past it
        assert ours == (min(int(log["turns"]), horizon), int(log["maxlvl"]), int(log["points"])), episode
        assert log["death"] == (episode["cause"] if episode["ending"] == "died" else "quit"), episode
        assert episode["progress"] == progress(metrics["max_depth"], metrics["max_xp_level"])
    return episodes


def turns_a_decision(episodes):
    return sum(episode["survived"] for episode in episodes) / sum(episode["decisions"] for episode in episodes)


def is_stuck(episode):
    """Whether it stalled, or went 3,000 turns with no new depth or experience level."""
    vitals, best, gains = {}, (0, 0), []
    with Path(episode["journal"]).open() as journal:
        for line in (line for line in map(json.loads, journal) if line["type"] == "observation"):
            vitals = line["state"].get("vitals", vitals)
            if (now := (max(best[0], vitals["depth"]), max(best[1], vitals["xp_level"]))) != best:
                best = now
                gains.append(line["time"])
    longest = max(after - before for before, after in pairwise([*gains, episode["survived"]]))
    return episode["ending"] == "stalled" or longest >= 3000


def key_masher(folder, seed):
    """Raw keys and answers, which reach prompts that no verb expects."""
    dice, keys = random.Random(seed), [*map(chr, range(1, 128)), *"hjklyubn\n\x1b" * 4]
    commands = ["#dip", "#loot", "#chat", "#force", "#jump", "#name", "#adjust", "#terrain", "#sit", "#?", "#ride"]

    def reply():
        verb = dice.choice(["keys", "keys", "answer", "explore"])
        text = (
            dice.choice(commands) + "\n" if dice.random() < 0.15 else "".join(dice.choices(keys, k=dice.randint(1, 3)))
        )
        return json.dumps({"action": verb, "params": {} if verb == "explore" else {"text": text}})

    return replies_file(folder, *(reply() for _ in range(3000)))


def test_the_expert_gets_somewhere(tmp_path):
    episodes = play(tmp_path, "expert", "1-4", "--max-time", 6000)
    assert statistics.mean(episode["progress"] for episode in episodes) > 6
    assert not any(map(is_stuck, episodes))
    assert turns_a_decision(episodes) >= 8


@pytest.mark.parametrize("games", [2, pytest.param(20, marks=pytest.mark.soak)])
def test_random_games_run_to_their_end(tmp_path, games):
    episodes = play(tmp_path, "random", f"1-{games}", "--set", "role=random")
    assert [episode["ending"] for episode in episodes] == ["died"] * games


def test_mashed_keys_break_nothing(tmp_path):
    play(tmp_path, key_masher(tmp_path, 0), "1-2", "--set", "role=random", "--max-decisions", 400)


@pytest.mark.parametrize("seeds", ["1-3", pytest.param("1-8", marks=pytest.mark.soak)])
def test_the_expert_plays_other_roles(tmp_path, seeds):
    episodes = play(tmp_path, "expert", seeds, "--set", "role=random", "--max-time", 1500)
    assert {episode["ending"] for episode in episodes} <= {"died", "horizon"}


def test_idling_survives_and_earns_nothing(tmp_path):
    (episode,) = play(tmp_path, "idle", "1", "--max-time", 100)
    assert (episode["ending"], episode["progress"], episode["metrics"]["alive_at_100"]) == ("horizon", 0, True)


@pytest.mark.parametrize(
    ("depth", "level", "expected"), [(1, 1, 0), (10, 3, 12.56), (3, 10, 17.91), (50, 1, 80.68), (53, 30, 80.68)]
)
def test_progress_is_the_better_of_depth_and_experience(depth, level, expected):
    assert progress(depth, level) == expected
    assert progress(depth, level, ascended=True) == 100


@pytest.mark.soak
def test_the_expert_over_many_seeds(tmp_path):
    episodes = play(tmp_path, "expert", "6001-6200", "--jobs", 2)
    progress = statistics.mean(episode["progress"] for episode in episodes)
    level = statistics.mean(episode["metrics"]["max_xp_level"] for episode in episodes)
    hardfought = statistics.geometric_mean(episode["survived"] for episode in episodes)
    stuck = [episode["seed"] for episode in episodes if is_stuck(episode)]
    print(f"progress {progress:.2f}, level {level:.2f}, hardfought {hardfought:.0f}, stuck {stuck}")
    assert progress >= 29
    assert level >= 5
    assert hardfought >= 3000
    assert len(stuck) <= 0.05 * len(episodes)
    assert turns_a_decision(episodes) >= 38


@pytest.mark.soak
@pytest.mark.parametrize("agent", ["expert", "random"])
def test_every_role(tmp_path, agent):
    play(tmp_path, agent, "1-200", "--set", "role=random", "--jobs", 2)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 7))
def test_many_mashed_keys(tmp_path, seed):
    seeds = f"{seed}00-{seed}09"
    play(tmp_path, key_masher(tmp_path, seed), seeds, "--set", "role=random", "--max-decisions", 3000)
