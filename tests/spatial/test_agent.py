"""`--agent spatial`, and the folders that it loads."""

import json
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest

from outlive.config.scenarios import parse_seeds
from outlive.replies.exact import read_exact
from outlive.spatial import chain
from outlive.spatial.examples import decisions_in
from outlive.spatial.folder import CARD, SHIPPED, WEIGHTS, read_card
from outlive.spatial.model import SpatialModel
from outlive.spatial.scene import scene_of
from outlive.spatial.tokenizer import NUMBERS, flatten
from outlive.spatial.weights import read_weights, save
from support.command import digests, journal_lines, json_of, outlive, refusal, run_json, without
from support.soak import soak

SAMPLES = Path(__file__).parents[1] / "samples"
SHORT = ("nethack", "--max-decisions", 40)


def aim(episodes):
    """The share of decisions that name a position, and the share of those whose first position fits its verb."""
    decisions, fits = 0, []
    for path in (Path(episode["journal"]) for episode in episodes):
        for played, reply in zip(decisions_in(path), journal_lines(path, "reply"), strict=False):
            decisions += 1
            if aimed := [each for each in read_exact(reply["text"], None).actions if "x" in each.params]:
                squares = [{"x": each.x, "y": each.y} for each in chain.fitting_entities(aimed[0].verb, played.moment)]
                fits.append({name: aimed[0].params[name] for name in "xy"} in squares)
    return len(fits) / decisions, statistics.fmean(fits)


def test_the_shipped_model_is_small_and_never_saw_an_ordinary_seed():
    training = read_card(SHIPPED).training
    assert (SHIPPED / WEIGHTS).stat().st_size <= 8_000_000
    assert 1_000_000 <= sum(each.size for each in read_weights(SHIPPED).values()) == training["parameters"] <= 2_000_000
    assert min(parse_seeds(training["seeds"])) > 1_000_000


@pytest.mark.parametrize("seeds", ["1", soak("1-4")])
def test_it_goes_down_and_names_positions_that_fit(tmp_path, seeds):
    episodes = run_json("nethack", "--agent", "spatial", "--seeds", seeds, "--max-decisions", 300, "--out", tmp_path)
    episodes = episodes["episodes"]
    named, fit = aim(episodes)
    assert named >= 0.2
    assert fit >= 0.95
    assert statistics.fmean(each["metrics"]["max_depth"] for each in episodes) >= 4
    assert all(each["metrics"]["invalid_replies"] == 0 and each["cost_usd"] == 0 for each in episodes)
    assert all(each["tokens"]["input"] > each["tokens"]["output"] > each["decisions"] for each in episodes)


@pytest.mark.soak
def test_it_beats_the_baselines_on_unseen_seeds(tmp_path):
    groups = {}
    for agent in ("random", "routine", "spatial"):
        result = run_json("nethack", "--agent", agent, "--seeds", "5001-5100", "--jobs", 2, "--out", tmp_path / agent)
        groups[agent], episodes = result["groups"][0], result["episodes"]
    named, fit = aim(episodes)
    print(json.dumps(groups), f"positions in {named:.1%}, of which {fit:.1%} fit")
    own = groups.pop("spatial")
    assert own["mean_progress"] >= 22
    assert all(own["intervals"]["mean_progress"][0] > each["intervals"]["mean_progress"][1] for each in groups.values())
    assert statistics.fmean(each["metrics"]["alive_at_100"] for each in episodes) >= 0.89
    assert own["hardfought"] >= 1000
    assert named >= 0.2
    assert fit >= 0.95


def test_playing_imports_neither_pytorch_nor_the_teacher(tmp_path):
    program = without("torch", "transformers", "outlive.spatial.teacher")
    (episode,) = run_json(*SHORT, "--agent", "spatial", "--out", tmp_path, program=program)["episodes"]
    assert episode["decisions"] == 40


def test_the_weights_make_the_decisions(tmp_path):
    weights, random = read_weights(SHIPPED), np.random.default_rng(1)
    save(tmp_path, read_card(SHIPPED), {name: random.permutation(each) for name, each in weights.items()})
    result = run_json(*SHORT, "--agent", "spatial", "--agent", f"spatial:{tmp_path}", "--out", tmp_path / "runs")
    whole, shuffled = result["episodes"]
    assert shuffled["decisions"] == 40
    assert shuffled["progress"] < whole["progress"]


def test_a_game_repeats_in_a_worker_in_isolation_and_when_verified(tmp_path):
    ways = ((), ("--jobs", 2), ("--isolate",))
    results = [run_json(*SHORT, "--agent", "spatial", "--out", tmp_path / str(n), *w) for n, w in enumerate(ways)]
    assert digests(results[0]) == digests(results[1]) == digests(results[2])
    outlive("replay", results[0]["episodes"][0]["journal"], "--verify")


@pytest.mark.parametrize(
    "flags", [("--guards", "none"), ("--set", "mpwi.strict=true"), ("--set", "skills=false"), ("--set", "role=monk")]
)
def test_its_replies_are_valid_under_other_settings(tmp_path, flags):
    (episode,) = run_json(*SHORT, "--agent", "spatial", "--out", tmp_path, *flags)["episodes"]
    assert episode["metrics"]["invalid_replies"] == 0
    assert episode["survived"] > 10


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(SHIPPED, tmp_path / "mine"))


def test_a_folder_is_found_from_an_experiment_file_and_by_a_fork_from_elsewhere(copy, tmp_path):
    (tmp_path / "study.yaml").write_text("worlds: nethack\nagents: [spatial:mine]\nmax_decisions: 10\nout: study\n")
    (filed,) = run_json(tmp_path / "study.yaml")["episodes"]
    (own,) = run_json("nethack", "--agent", "spatial:mine", "--max-decisions", 10, cwd=tmp_path)["episodes"]
    assert own["agent"] == "spatial:mine"
    (fork,) = json_of("fork", own["journal"], "--at", 5, "--out", tmp_path / "fork")["episodes"]
    assert filed["digest"] == own["digest"] == fork["digest"]


def edit_card(folder, **changes):
    card = json.loads((folder / CARD).read_text())
    (folder / CARD).write_text(json.dumps(card | {key: change(card[key]) for key, change in changes.items()}))


def edit_weights(folder, change):
    (folder / WEIGHTS).write_bytes(change((folder / WEIGHTS).read_bytes()))


def drop_a_token(folder):
    weights = read_weights(folder)
    save(folder, read_card(folder), weights | {"tokens": weights["tokens"][:-1]})


FAULTS = {
    "does not exist": shutil.rmtree,
    "it has no spatial.json": lambda folder: (folder / CARD).unlink(),
    "model.safetensors: there is no such file": lambda folder: (folder / WEIGHTS).unlink(),
    "model.safetensors: the weights are damaged or": lambda folder: edit_weights(folder, lambda data: data[:-1000]),
    "the weights are damaged or unreadable": lambda folder: edit_weights(folder, lambda data: b""),
    "do not match their checksum": lambda folder: edit_weights(folder, lambda data: data[:-4] + b"oops"),
    "spatial.json, line 2: damaged": lambda folder: (folder / CARD).write_text('{\n"format" 1}'),
    "format 3, and this Outlive reads up to 2": lambda folder: edit_card(folder, format=lambda _: 3),
    "vocabulary mismatch: the model lacks 1": lambda folder: edit_card(folder, vocabulary=lambda old: old[1:]),
    "such as <TILE:LAVA>": lambda folder: edit_card(folder, vocabulary=lambda old: [*old, "<TILE:LAVA>"]),
    "out of order": lambda folder: edit_card(folder, vocabulary=lambda old: old[::-1]),
    "vocabulary mismatch: it embeds": drop_a_token,
    "does not fit spatial.json": lambda folder: edit_card(folder, shape=lambda old: old | {"layers": 5}),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_faulty_folder_is_refused_before_the_run(copy, tmp_path, words):
    FAULTS[words](copy)
    message = refusal("run", "nethack", "--agent", f"spatial:{copy}", "--out", tmp_path / "runs")
    assert words in message
    assert str(copy) in message
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("world", "agent", "words"),
    [
        ("town", "spatial", "spatial plays NetHack, and no other world"),
        ("nethack", "spacial", "Did you mean 'spatial'?"),
        ("nethack", "spatial:", "spatial:DIR"),
    ],
)
def test_a_mistaken_spec_is_explained(tmp_path, world, agent, words):
    assert words in refusal("run", world, "--agent", agent, cwd=tmp_path)


@pytest.mark.parametrize("sample", ["spatial-format-1", "spatial-format-2"])
def test_a_stored_model_still_reads_scenes_and_scores_them_as_it_did(sample):
    """The journal is stored too, so this holds the meaning of each token as well as the files."""
    model = SpatialModel.load(SAMPLES / sample)
    moments = [each.moment for each in decisions_in(SAMPLES / sample / "game.jsonl")]
    logits = [model.network.logits(*flatten(model.readable(scene_of(moment))))[:16] for moment in moments]
    np.testing.assert_allclose(logits, np.loadtxt(SAMPLES / sample / "logits.txt"), atol=1e-3)


def test_a_model_of_format_1_plays_and_never_writes_a_token_that_it_did_not_learn(tmp_path):
    (episode,) = run_json(*SHORT, "--agent", f"spatial:{SAMPLES / 'spatial-format-1'}", "--out", tmp_path)["episodes"]
    assert (episode["decisions"], episode["metrics"]["invalid_replies"]) == (40, 0)
    model, newer = SpatialModel.load(SAMPLES / "spatial-format-1"), "<ACTION:dig>"
    choices = lambda so_far: np.array([NUMBERS[name] for name in (["<END>"] if so_far else [newer, "<ACTION:pray>"])])  # noqa: E731
    model.network.logits = lambda *_: np.eye(len(NUMBERS))[NUMBERS[newer]]
    assert model.generate([("<ACT>",)], (0, 0), choices) == ["<ACTION:pray>", "<END>"]


def test_the_cache_of_keys_changes_no_logit(played):
    network, scene = SpatialModel.load(SHIPPED).network, scene_of(played[30].moment)
    longer = flatten([*scene, ("<ACTION:attack>",), ("<SPATIAL:12-11>",)])
    whole = network.logits(*longer)
    network.logits(*flatten(scene))
    np.testing.assert_allclose(network.logits(*longer, cached_slots=len(scene)), whole, atol=1e-4)
