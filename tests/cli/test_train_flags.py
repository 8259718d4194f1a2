"""What `outlive train` refuses before it needs PyTorch."""

import pytest

from support.command import refusal, run_json, without


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["."], "There is nothing to train on: . holds no journal"),
        (["missing"], "missing: there is no such folder or file"),
        (["--set", "widht=8"], "Did you mean 'width'?"),
        (["--set", "width=50"], "width (50) must be a multiple of twice heads (4)"),
        (["--set", "coordinates=txt"], "Did you mean 'text'?"),
        (["--set", "layers=2", "--base", "any"], "a --base model has its own size"),
        (["--set", "lora_rank=2"], "there is no --base model"),
        (["--base", ""], "--base is empty"),
        ([f"--set={term}=0" for term in ("cross_entropy", "alignment", "coherence")], "nothing would be learnt"),
        (["--steps", 3], "each of the 4 rounds needs at least one"),
        (["--resume", "--steps", 5], "Give only --out and --jobs"),
    ],
)
def test_bad_flags(tmp_path, flags, words):
    assert words in refusal("train", "--out", "model", *flags, cwd=tmp_path)
    assert not (tmp_path / "model").exists()


def test_journals_of_another_world_are_no_data(tmp_path):
    run_json("town", "--max-decisions", 3, "--out", tmp_path)
    assert "holds no journal of NetHack" in refusal("train", tmp_path, "--out", tmp_path / "model")


def test_without_pytorch_it_names_the_extra(tmp_path):
    assert "needs the torch extra. Run: " in refusal("train", "--out", tmp_path, program=without("torch"))
