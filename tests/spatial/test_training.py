"""`outlive train`, from scratch and with LoRA. PyTorch is imported inside each test, since `make test` lacks it."""

import json
import math
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from outlive.runner.training_data import examples_in
from outlive.spatial.batches import Batch, EncodedExample, sample_batches
from outlive.spatial.folder import SHIPPED, WEIGHTS, ModelShape, read_card
from outlive.spatial.model import SpatialModel
from outlive.spatial.numpy_network import NumpyNetwork
from outlive.spatial.recipe import Hyperparameters
from outlive.spatial.scene import scene_of
from outlive.spatial.tokenizer import FIRST_SQUARE, NUMBERS, flatten, numbers_of_kind
from outlive.spatial.weights import read_weights
from support.command import OUTLIVE, environment, json_of, outlive, refusal, replies_file, run_json
from support.ollama import SMALLEST

pytestmark = pytest.mark.models

SAMPLES = Path(__file__).parents[1] / "samples"
TINY = ("--set", "width=32", "--set", "layers=2", "--set", "batch=16", "--set", "learning_rate=0.01")


def losses(progress):
    return [float(loss) for loss in re.findall(r", loss ([0-9.]+)", progress)]


def play(folder, *flags):
    agent = f"spatial:{folder}"
    return run_json("nethack", "--agent", agent, "--max-decisions", 15, "--out", folder / "runs", *flags)["episodes"][0]


def an_attack(so_far):
    return (np.array([NUMBERS["<ACTION:attack>"]]), numbers_of_kind("SPATIAL"), numbers_of_kind("END"))[len(so_far)]


@pytest.fixture(scope="module")
def rows(games):
    return [
        EncodedExample.of(each)
        for path in sorted(games.glob("*.jsonl"))
        for each in examples_in(path, relabel=True, drills=1)
    ]


def test_a_tiny_model_learns_from_journals_and_plays(tmp_path, tmp_path_factory):
    games = tmp_path_factory.mktemp("many")  # the expert makes few decisions in a game
    run_json("nethack", "--seeds", "1-12", "--max-decisions", 120, "--jobs", 2, "--out", games)
    done = outlive("train", games, "--relabel", "--out", tmp_path, "--steps", 900, *TINY, "--json")
    record, (first, *_, last) = json.loads(done.stdout), losses(done.stderr)
    assert last < first / 5
    assert (record["seeds"], record["held_out_seeds"], record["steps_done"]) == ("1-12", "12", 900)
    assert record["held_out"]["exact"] > 0.25
    assert play(tmp_path)["survived"] > 30


def test_with_no_journals_the_teacher_plays_and_then_labels_the_models_games(tmp_path):
    done = outlive("train", "--out", tmp_path, "--rounds", 2, "--games", 1, "--steps", 200, *TINY)
    assert re.search("Round 1 of 2: the teacher plays.*Round 2 of 2: the model plays", done.stderr, re.DOTALL)
    assert read_card(tmp_path).training["seeds"] == "1000001-1000002"
    assert not (tmp_path / "training" / "games").exists()


def test_a_stopped_training_resumes_to_the_very_same_weights(games, tmp_path):
    flags = (games, "--relabel", "--steps", 400, *TINY)
    json_of("train", *flags, "--out", tmp_path / "whole")
    command = list(map(str, [OUTLIVE, "train", *flags, "--out", folder := tmp_path / "parts"]))
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as training:
        next(line for line in training.stderr if "loss" in line)
        training.send_signal(signal.SIGINT)
        assert f"outlive train --out {folder} --resume" in training.stderr.read()
    assert training.returncode == 130
    assert 0 < read_card(folder).training["steps_done"] < 400
    assert "--resume" in refusal("train", *flags, "--out", folder)
    assert "Resuming after step" in outlive("train", "--out", folder, "--resume").stderr
    assert (folder / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()

    (folder / "training" / "checkpoint.pt").write_bytes(b"oops")
    assert "checkpoint.pt: the checkpoint is damaged" in refusal("train", "--out", folder, "--resume")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_training_resumes_and_one_of_a_later_format_is_refused(tmp_path, version):
    folder = shutil.copytree(SAMPLES / f"training-format-{version}", tmp_path / "mine")
    assert "Resuming after step 4 of 8" in outlive("train", "--out", folder, "--resume").stderr
    assert read_card(folder).training["steps_done"] == 8
    recipe = folder / "training/recipe.json"
    recipe.write_text(recipe.read_text().replace(f'"format": {version}', '"format": 3'))
    assert "the training has format 3" in refusal("train", "--out", folder, "--resume")


def make_base(folder):
    """SmolLM2's design and words at a tiny size, so that what adapts it is small enough to keep."""
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
    config = transformers.AutoConfig.from_pretrained(SMALLEST, num_attention_heads=2, num_key_value_heads=1, **sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(SMALLEST).save_pretrained(folder)


def test_an_adapted_model_of_format_1_loads_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_base("base")
    loaded = SpatialModel.load(folder := SAMPLES / "adapted-format-1").network.weights()
    np.testing.assert_equal(dict(loaded), dict(read_weights(folder)))
    assert any("lora_B" in name for name in loaded)


def test_smollm2_is_adapted_saved_loaded_and_plays(games, played, tmp_path):
    done = outlive("train", games, "--base", SMALLEST, "--out", tmp_path, "--steps", 25, "--set", "batch=4", "--json")
    first, *_, last = losses(done.stderr)
    assert last < first
    weights = read_weights(tmp_path)
    assert sum(each.size for each in weights.values()) < 5_000_000
    assert all(each.any() for name, each in weights.items() if "lora_B" in name)  # they start as zeros

    network, scene = SpatialModel.load(tmp_path).network, flatten(scene_of(played[0].moment))
    adapted = network.logits(*scene)
    network.restore({name: each * ("lora_B" not in name) for name, each in weights.items()})
    assert np.abs(network.logits(*scene) - adapted).max() > 0.1
    episode = play(tmp_path)
    assert (episode["decisions"], episode["metrics"]["invalid_replies"]) == (15, 0)


def test_numpy_gives_pytorchs_logits_for_the_shipped_weights(played):
    from outlive.spatial.network import Network

    network, ours = Network(read_card(SHIPPED).shape), SpatialModel.load(SHIPPED).network
    network.restore(read_weights(SHIPPED))
    for scene in (flatten([*scene_of(each.moment), ("<ACTION:attack>",)]) for each in played):
        np.testing.assert_allclose(ours.logits(*scene), network.logits(*scene), atol=1e-3)


@pytest.mark.parametrize("coordinates", ["window", "map", "text"])
def test_each_kind_of_coordinates_trains_and_both_networks_write_the_same(rows, played, coordinates):
    from outlive.spatial.trainer import Trainer

    trainer = Trainer(
        shape := ModelShape(coordinates=coordinates, width=32, layers=2), Hyperparameters(learning_rate=0.01), 1
    )
    before, batches = trainer.evaluate(rows), sample_batches(rows, tokenizer := trainer.network.tokenizer, 16, 1, 0)
    for step in range(1, 201):
        trainer.train_step(next(batches), step / 200)
    assert trainer.evaluate(rows).cross_entropy < before.cross_entropy / 3
    networks = trainer.network, NumpyNetwork(shape, trainer.network.weights())
    theirs, ours = (
        [SpatialModel(each, tokenizer).generate(scene_of(one.moment), (30, 10), an_attack) for one in played[:60]]
        for each in networks
    )
    assert ours == theirs
    assert all(tokens[1].startswith("<SPATIAL:") for tokens in ours)


def test_a_square_is_embedded_and_scored_as_base_plus_x_plus_y():
    import torch

    from outlive.spatial.network import Network, rms_norm

    network, square = Network(ModelShape(width=32)), NUMBERS["<SPATIAL:12-5>"]
    total = (network.base + network.x[12] + network.y[5]).detach()
    # An untrained backbone passes its input through.
    logits = network.logits(np.array([square]), np.array([0]))
    assert logits[square] == pytest.approx(torch.dot(rms_norm(total) * network.gain.detach(), total).item(), rel=1e-4)


def test_each_term_of_the_loss_by_hand():
    import torch

    from outlive.spatial.trainer import loss_terms_from_logits

    chances = torch.full((3, FIRST_SQUARE + 3), 1e-12)
    chances[0, :2], chances[2, :2] = torch.tensor([0.5, 0.5]), torch.tensor([0.9, 0.1])
    chances[1, FIRST_SQUARE:] = torch.tensor([0.5, 0.3, 0.2])
    fits = np.array([[1, FIRST_SQUARE], [1, FIRST_SQUARE + 1]])
    batch = Batch(None, None, None, None, np.array([0, FIRST_SQUARE, 1]), np.array([2]), None, fits)
    terms = loss_terms_from_logits(chances.log(), batch)
    assert terms.cross_entropy.item() == pytest.approx(-math.log(0.5 * 0.5 * 0.1) / 3)
    assert terms.alignment.item() == pytest.approx(-math.log(1 - 0.2))
    assert terms.coherence.item() == pytest.approx(-math.log(0.1))
    bare = loss_terms_from_logits(chances.log(), batch._replace(later_targets=fits[:0, 0], fits=fits[:0]))
    assert (bare.alignment.item(), bare.coherence.item()) == (0, 0)


def test_bad_input_is_explained_and_overwrites_nothing(games, tmp_path):
    out = ("--out", tmp_path / "model")
    run_json("nethack", "--agent", replies_file(tmp_path, "nonsense"), "--max-decisions", 3, "--out", tmp_path / "bad")
    assert "no decision that worked" in refusal("train", tmp_path / "bad", *out)
    assert "holds no training to resume" in refusal("train", *out, "--resume")
    assert "Cannot load" in refusal("train", games, *out, "--base", tmp_path / "bad")
    shutil.copytree(SHIPPED, tmp_path / "kept")
    assert "already holds a model" in refusal("train", games, "--out", tmp_path / "kept")
    assert "it is a file" in refusal("train", games, "--out", tmp_path / "replies.txt")
    shutil.copytree(games, own := tmp_path / "project" / "training" / "games")
    assert "holds other files" in refusal("train", own, "--out", tmp_path / "project")
