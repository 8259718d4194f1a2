"""Every world under `--chaos`, while workers and the run itself are killed at seeded moments."""

import contextlib
import ctypes
import functools
import json
import os
import random
import subprocess
from collections import Counter
from typing import NamedTuple

import psutil
import pytest

from support.command import outlive, started, until
from support.model_server import Error, ModelServer
from support.soak import soak

SCORED = {"died", "completed", "stalled", "horizon"}
PR_SET_CHILD_SUBREAPER = 36


class Campaign(NamedTuple):
    worlds: tuple
    agents: tuple
    flags: tuple
    is_repeatable: bool


TOWNS = ("town", "town:burned-granary", "town:riot", "town:bad-gauge", "town:fishery")
CAMPAIGNS = {
    "nethack": Campaign(
        ("nethack",),
        ("expert", "random", "spatial", "openai/fake"),
        ("--max-decisions", 100, "--set", "role=random"),
        True,
    ),
    "town": Campaign(TOWNS, ("expert", "random"), ("--max-decisions", 1000), True),
    "commons": Campaign(("town:stranger", "town:commons"), ("expert", "random"), ("--max-decisions", 600), True),
    "oncall": Campaign(("terminal:oncall",), ("expert", "random"), ("--max-decisions", 12), False),
    "terminal": Campaign(("terminal:ops", "terminal:git"), ("expert", "random"), ("--max-decisions", 20), False),
    "minecraft": Campaign(("minecraft:pickaxe", "minecraft:night"), ("expert", "random"), ("--max-time", 15), False),
}
# The world, its seeds and its kills. These make 500, 500, 200, 12, 52 and 20 episodes.
WHOLE = [
    ("nethack", 125, 20),
    ("town", 50, 20),
    ("commons", 50, 12),
    ("oncall", 6, 4),
    ("terminal", 13, 8),
    ("minecraft", 5, 4),
]
# In `make test`, replay/test_resume.py and runner/test_workers.py kill the worlds that can be played again.
SLICE = ("terminal", 1, 2)


def fickle_model(outages, request):
    """The reply follows from the prompt. `outages` draws the errors, so that a retry can succeed."""
    dice = random.Random(request.user)
    replies = ["explore", "descend", "fight", "search 9", "pray", '{"action": "keys", "params": {"text": "#q"}}', "hm"]
    return Error(503) if outages.random() < 0.01 else dice.choice(replies)


@pytest.fixture
def left():
    """Lists the living processes that the test started. Orphans fall to us, so none can slip away."""
    prctl, before = ctypes.CDLL(None).prctl, set(psutil.Process().children(recursive=True))

    def living():
        found = []
        for process in set(psutil.Process().children(recursive=True)) - before:
            with contextlib.suppress(psutil.NoSuchProcess, ChildProcessError):
                if process.status() == psutil.STATUS_ZOMBIE:
                    os.waitpid(process.pid, os.WNOHANG)
                else:
                    found.append(process)
        return found

    assert prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    yield living
    for process in living():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def kill_a_worker(run):
    """False if none has a journal open just now."""
    for process in psutil.Process(run.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if any(file.path.endswith(".jsonl") for file in process.open_files()):
                process.kill()
                return True
    return False


@pytest.mark.parametrize(("name", "seeds", "kills"), [SLICE, *(soak(*each) for each in WHOLE)])
def test_no_episode_is_lost_or_broken_and_no_process_is_left(name, seeds, kills, left, tmp_path):
    worlds, agents, flags, is_repeatable = CAMPAIGNS[name]
    due = Counter((world, agent, seed) for world in worlds for agent in agents for seed in range(1, seeds + 1))
    dice, out, log = random.Random(f"{name} {seeds}"), tmp_path / "out", tmp_path / "log"
    marks = sorted(dice.sample(range(1, int(0.8 * len(due)) + 1), kills))
    model = functools.partial(fickle_model, random.Random(seeds))
    with ModelServer(model, record=False) as server, log.open("w") as errors:
        words = ["run", *worlds, *flags, "--seeds", f"1-{seeds}", "--chaos", 0.1, "--jobs", 2, "--out", out]
        words += [word for agent in agents for word in ("--agent", agent)]
        if "openai/fake" in agents:
            words += ["--base-url", server.base_url, "--set", "model.retry_delay_s=0.01"]

        def reach(count):
            until(lambda: run.poll() is not None or len(list(out.glob("*.jsonl"))) >= count, patience_s=1800)
            assert run.poll() is None, log.read_text()

        for first, second in zip(marks[::2], marks[1::2], strict=True):
            with started(*words, stdout=subprocess.DEVNULL, stderr=errors) as run:
                reach(first)
                until(lambda: kill_a_worker(run))
                reach(second)
            until(lambda: not left())
            words = ["resume", out]
        with started(*words, "--json", stderr=errors) as run:
            rows = json.load(run.stdout)["episodes"]
            assert run.wait() == 0, log.read_text()
    until(lambda: not left(), patience_s=30)
    print(name, Counter(row["ending"] for row in rows), f"{sum(row['decisions'] for row in rows):,} decisions")
    assert "Traceback" not in log.read_text()
    # A world that cannot be played again keeps the journal that a kill cut short, beside the new attempt.
    assert {row["ending"] for row in rows} <= (SCORED if is_repeatable else {*SCORED, "unfinished"})
    assert Counter((row["world"], row["agent"], row["seed"]) for row in rows if row["ending"] in SCORED) == due
    for row in dice.sample(rows, kills) if is_repeatable else ():
        outlive("replay", row["journal"], "--verify")
