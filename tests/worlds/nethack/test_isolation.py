"""Finding or fetching the game, and the same game wherever it runs."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from outlive.protocols import Reply
from outlive.terminal.screen import Screen
from support.command import environment, journal_lines, outlive, refusal, run_json
from support.sitting import sitting
from support.soak import soak

GAME = ("nethack", "--seeds", 3, "--max-decisions", 40)
NOBODY = 65534
# Python and the checkout may be root's alone, so the game is played once to load it all before root is given up,
# and the files that each run reads anew are copied.
AS_NOBODY = f"""
import asyncio, os, shutil, sys
from pathlib import Path
from outlive.config.run import RunConfig
from outlive.config.registry import world_factory
from outlive.runner import launch
from outlive.worlds.nethack import shim

def play(folder):
    config = RunConfig(worlds="nethack", seeds="3", max_decisions=40, out=str(Path(sys.argv[1], folder)))
    with launch.open_run(config, lambda news: None) as run:
        asyncio.run(launch.play(run))
    return run.rows[0]

play("own")
shim._SOURCE = Path(shutil.copy(shim._SOURCE, sys.argv[1]))
kind = world_factory("nethack")
kind.scenario_folder = shutil.copytree(kind.scenario_folder, Path(sys.argv[1], "scenarios"))
if os.getuid() == 0:
    os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})
os.environ["XDG_CACHE_HOME"] = sys.argv[1] + "/a caché"
kind._install = None
row = play("other")
print(os.getuid(), row.ending, row.digest)
"""


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def digest(folder, **options):
    return run_json(*GAME, "--out", folder, **options)["episodes"][0]["digest"]


@pytest.mark.parametrize("processes", [3, soak(8)])
def test_several_processes_at_once_fetch_one_game_and_play_it_alike(tmp_path, processes):
    def play(number):
        env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONHASHSEED": str(number), "TZ": f"UTC+{number}"}
        return digest(tmp_path / "out", env=env)

    with ThreadPoolExecutor(processes) as pool:
        assert set(pool.map(play, range(processes))) == {digest(tmp_path / "alone")}
    journals = list((tmp_path / "out").glob("*.jsonl"))
    assert len(journals) == processes
    assert "Verified: 40 decisions" in outlive("replay", journals[0], "--verify").stdout


def test_a_user_other_than_root_plays_the_same_game(open_folder):
    done = subprocess.run(
        [sys.executable, "-c", AS_NOBODY, open_folder], env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    uid, ending, theirs = done.stdout.split()
    assert int(uid) != 0
    assert ending in ("horizon", "died") and theirs == digest(open_folder / "ours")


def test_a_dozen_games_run_side_by_side_and_leave_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    before = set(children.read_text().split())
    games = [sitting(seed=seed) for seed in range(12)]
    assert all(game.__enter__().do("search").duration == 1 for game in games)
    assert len(set(children.read_text().split()) - before) == len(list(tmp_path.iterdir())) == 12
    for game in games:
        game.__exit__(None, None, None)
    assert set(children.read_text().split()) <= before
    assert not list(tmp_path.iterdir())


def test_the_game_sees_no_key_and_a_killed_game_is_our_fault(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary")
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    before = set(children.read_text().split())
    with sitting() as game:
        (pid,) = set(children.read_text().split()) - before
        assert b"canary" not in Path(f"/proc/{pid}/environ").read_bytes()
        os.kill(int(pid), 9)
        game.episode.submit("hero", Reply("<ACTION:search>"))
        assert game.episode.row.ending == "harness_error"


def test_a_wrong_game_folder_is_named(tmp_path):
    assert f"OUTLIVE_NETHACK is {tmp_path}" in refusal("run", "nethack", env={"OUTLIVE_NETHACK": str(tmp_path)})
    assert "FAIL NetHack" in outlive("doctor", env={"OUTLIVE_NETHACK": str(tmp_path)}, status=1).stdout


def test_the_recording_shows_the_game(tmp_path):
    (episode,) = run_json(*GAME, "--out", tmp_path, "--set", "record=true")["episodes"]
    header, *events = map(json.loads, Path(episode["journal"]).with_suffix(".cast").read_text().splitlines())
    screen, status_lines = Screen(header["width"], header["height"]), set()
    for _, kind, text in events:
        if kind == "o":
            screen.feed(text)
            status_lines.add(screen.line(23))
    turns = {line.split("T:")[1].split()[0] for line in status_lines if " T:" in line and line.split("T:")[1].split()}
    assert {str(line["time"]) for line in journal_lines(episode["journal"], "observation")} <= turns
