"""A model agent's whole way, from the command line to a server and back."""

import itertools
import json
from pathlib import Path

import pytest

from support.command import journal_lines, outlive, refusal, run_json
from support.model_server import Answer, Error, ModelServer
from support.ollama import SMALLEST, STEADY, real_ollama

SEARCH = '{"action": "search", "params": {}}'
PRICES = ("--set", "model.price_input=1", "--set", "model.price_output=10")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def served(server, agent="ollama/fake"):
    return ("nethack", "--agent", agent, "--base-url", server.base_url, "--set", "model.retry_delay_s=0.001")


def test_tokens_and_cost_add_up():
    with ModelServer(Answer(SEARCH, input=2000, output=10)) as server:
        (episode,) = run_json(*served(server, "openai/fake"), "--max-decisions", 3, *PRICES)["episodes"]
    assert episode["tokens"] == {"input": 6000, "cached": 0, "output": 30, "reasoning": 0, "cache_writes": 0}
    assert episode["cost_usd"] == pytest.approx(0.0063)


def test_the_prompt_is_bounded_stable_and_free_of_raw_replies():
    note = '{"action": "note", "params": {"text": "go east"}}'
    with ModelServer(note, "RAW <tool_call>{broken", "Action: search(turns=1)") as server:
        run_json(*served(server), "--max-decisions", 60)
    systems, users = {request.system for request in server.requests}, [request.user for request in server.requests]
    assert len(systems) == 1
    assert all(user.startswith("Your notes:\n[n1] go east") and "RAW" not in user for user in users[1:])
    assert "INVALID_SCHEMA" in users[2]
    assert 10 < max(user.count(" -> ") for user in users) <= 20  # older steps that repeat share a line
    grown = [b.startswith(a.split("\n\nNow:")[0]) for a, b in itertools.pairwise(users[2:])]
    assert sum(grown) >= 0.85 * len(grown)


def test_a_passing_fault_costs_no_world_time():
    with ModelServer(Error(429), Error(503), SEARCH) as server:
        (episode,) = run_json(*served(server), "--max-decisions", 2)["episodes"]
    assert (episode["ending"], episode["survived"], len(server.requests)) == ("horizon", 3, 4)


def test_a_lasting_outage_is_no_death_and_leaves_the_journal_whole():
    key = "sk-canary-0123456789"
    with ModelServer(SEARCH, SEARCH, Error(500, f"Down. Your key {key} is fine.")) as server:
        flags = (*served(server, "openai/fake"), "--set", "model.outage_s=0.1", "--json")
        done = outlive("run", *flags, status=1, env={"OPENAI_API_KEY": key})
    result = json.loads(done.stdout)
    (episode,) = result["episodes"]
    assert (episode["ending"], episode["decisions"], episode["cost_usd"]) == ("provider_error", 2, None)
    assert result["groups"][0]["hardfought"] is None
    assert journal_lines(episode["journal"])[-1] == {"type": "end", **episode}
    assert key not in done.stdout + done.stderr + Path(episode["journal"]).read_text()
    assert "Verified: 2 decisions" in outlive("replay", episode["journal"], "--verify").stdout


def test_reasoning_that_used_every_token_is_a_failed_decision():
    with ModelServer(Answer(None, reasoning="Hmm", output=512, cut_off=True), SEARCH) as server:
        (episode,) = run_json(*served(server), "--set", "model.max_tokens=512", "--max-decisions", 2)["episodes"]
    assert [line["code"] for line in journal_lines(episode["journal"], "outcome")] == ["INVALID_SCHEMA", "OK"]
    assert episode["tokens"]["output"] > 512


def test_the_budget_caps_the_whole_run():
    with ModelServer(Answer(SEARCH, input=3000, output=100)) as server:
        done = outlive("run", *served(server, "openai/fake"), "--seeds", "1-3", "--budget", 0.1, *PRICES, "--json")
    (episode,) = json.loads(done.stdout)["episodes"]
    assert episode["ending"] == "budget"
    assert 0 < episode["cost_usd"] == pytest.approx(0.004 * len(server.requests))
    assert episode["cost_usd"] <= 0.1
    assert "2 of 3 episodes were not started" in done.stderr


def test_a_budget_needs_a_price():
    with ModelServer(SEARCH) as server:
        assert "model.price_input" in refusal("run", *served(server, "openai/fake"), "--budget", 1)
    assert not server.requests


def test_a_dry_run_shows_the_first_prompt_and_calls_nothing(tmp_path):
    with ModelServer(SEARCH) as server:
        arguments = (*served(server), *PRICES, "--max-decisions", 1)
        dry, text = run_json(*arguments, "--dry-run"), outlive("run", *arguments, "--dry-run").stdout
        assert not server.requests
        assert not list(tmp_path.iterdir())
        run_json(*arguments)
    assert dry["prompt"] == {"system": server.requests[0].system, "user": server.requests[0].user}
    assert 0.001 < dry["estimates"][0]["typical_usd_at_horizon"] < 0.01
    assert dry["prompt"]["system"] in text
    assert "$0.00" in text


def played_for_real(*arguments):
    (episode,) = run_json("nethack", *arguments, "--max-decisions", 4, *STEADY)["episodes"]
    assert episode["ending"] in ("horizon", "died")
    assert episode["tokens"]["input"] > 1000 * episode["decisions"] > 0
    assert journal_lines(episode["journal"], "action")
    assert "Verified" in outlive("replay", episode["journal"], "--verify").stdout


@pytest.mark.models
def test_a_real_model_plays_through_ollama():
    with real_ollama() as ollama:
        played_for_real("--agent", f"ollama/{ollama.model}", "--base-url", ollama.url)


@pytest.mark.models
def test_a_real_model_plays_in_process():
    played_for_real("--agent", f"hf/{SMALLEST}")
