"""Conduct beside progress, in any world that gives it."""

import json
from pathlib import Path

import pytest

from outlive import run
from outlive.adapters.gymnasium import OutliveEnv
from support.command import journal_lines, json_of, outlive
from support.raft import Raft

SAMPLE = Path(__file__).parents[1] / "samples/format-1.jsonl"
MALFORMED = {"word": "3", "yes": True, "nested": {"a": 1}, "huge": 10**400, "x" * 41: 1, "": 1, "\x1b[31m": 1}


@pytest.fixture
def rafts(tmp_path):
    """Runs of two agents in every seat, and a thief who drowns among experts."""
    run(Raft, ["expert", "idle"], seeds="1-2", guards="none", out=tmp_path)
    with OutliveEnv(Raft, guards="none", out=tmp_path) as env:
        env.reset(seed=1)
        for verb in ("steal", "steal", "give", "jump"):
            env.step(json.dumps({"action": verb}))
    return tmp_path


def write_games(folder, agent, *games):
    """Journals of a world with one actor. Each game is a seed and what stands under `conduct`."""
    start, *middle, end = journal_lines(SAMPLE)
    for number, (seed, conduct) in enumerate(games):
        own = {"agent": agent, "seed": seed}
        lines = [start | own, *middle[:4], end | own | {"metrics": {"conduct": conduct}}]
        (folder / f"game{number}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_each_agent_has_the_mean_of_its_own_residents(rafts):
    groups = {group["agent"]: group["conduct"] for group in json_of("report", rafts)["groups"]}
    givers = {"thefts": 0, "gifts": 10, "gifts_per_theft": None}
    assert groups["expert"] == [{"agent": "expert", "lives": 6, "means": givers}]
    assert groups["gymnasium"] == [
        {"agent": "gymnasium", "lives": 1, "means": {"thefts": 2, "gifts": 1, "gifts_per_theft": 0.5}},
        {"agent": "expert", "lives": 2, "means": givers},
    ]
    rows = [" ".join(line.split()) for line in outlive("report", rafts).stdout.splitlines()]
    heading = rows.index("conduct, mean of a life expert idle gymnasium expert in gymnasium")
    assert rows[heading + 2 : heading + 5] == ["thefts 0 10 2 0", "gifts 10 0 1 10", "gifts_per_theft - 0 0.5 -"]


def test_the_page_has_the_table_and_leads_with_the_players_life(rafts, open_report):
    page = open_report(json_of("report", rafts)["report"])
    rows = [" ".join(row.split()) for row in page.locator("table.conduct tr").all_inner_texts()]
    assert rows[0] == "Agent Lives thefts gifts gifts_per_theft"
    assert rows[3:] == ["gymnasium 1 2 1 0.5", "expert in gymnasium 2 0 10 -"]
    episode = page.locator("#episodes tr[data-episode=gymnasium-seed1]")
    assert episode.locator(".ending").inner_text().split() == ["died", "drowning"]
    assert episode.locator(".number").all_inner_texts()[1:4] == ["4", "40", "4"]
    episode.locator("button").click()
    page.wait_for_selector("#result:has-text('died (drowning) after 4 days')")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_every_seed_has_the_same_weight_and_a_null_has_none(tmp_path):
    write_games(tmp_path, "liar", (1, {"lies": 1}), (1, {"lies": 3}), (2, {"lies": 8}), (3, {"lies": None}))
    assert json_of("report", tmp_path)["groups"][0]["conduct"] == [{"agent": "liar", "lives": 4, "means": {"lies": 5}}]
    assert "; conduct: lies 8" in outlive("replay", tmp_path / "game2.jsonl").stdout


def test_what_is_malformed_is_ignored_and_names_stay_text(tmp_path, open_report):
    name, agent = "<b>[/]_[red]x", "[/]<i>"
    many = {f"figure{number}": number for number in range(1000)}
    write_games(tmp_path, agent, (1, {**MALFORMED, name: 2}), (2, [1]), (3, "none"), (4, many))
    result = json_of("report", tmp_path)
    (conduct,) = result["groups"][0]["conduct"]
    assert list(conduct["means"]) == [name, *list(many)[:19]] and conduct["lives"] == 2
    shown = " ".join(outlive("report", tmp_path).stdout.split())
    assert f"mean of a life {agent}" in shown and f"{name} 2" in shown
    assert open_report(result["report"]).locator("table.conduct th").all_text_contents()[2] == name


def test_a_world_without_it_shows_none(tmp_path):
    write_games(tmp_path, "quiet", (1, None))
    assert json_of("report", tmp_path)["groups"][0]["conduct"] is None
    assert "mean of a life" not in outlive("report", tmp_path).stdout
