"""Examples, their split, and their batches."""

from itertools import islice

import numpy as np
import pytest

from outlive.core.action import Action
from outlive.experiments.lessons import examples_in
from outlive.spatial.batches import Row, draw, held_out_seeds, pack
from outlive.spatial.examples import example_of, lines_of, read_examples
from outlive.spatial.tokenizer import FIRST_SQUARE, NAMES, Tokenizer
from outlive.spatial.vocabulary import CENTRE, SIDE
from support.command import replies_file, run_json
from support.spatial import among

WINDOW = Tokenizer("window")


@pytest.fixture
def row(played):
    moment = among(played[0].moment, ("monster", "newt", 1, 0), ("monster", "newt", 1, 1), ("item", "an apple", 2, 1))
    newt, _, apple = ({"x": each.x, "y": each.y} for each in moment.state.entities)
    plan = [Action("attack", newt), Action("travel", apple), Action("eat", {"item": "d"})]
    return Row.of(example_of(1, moment, plan))


def test_a_batch_marks_the_later_steps_and_the_squares_that_fit(row):
    batch = pack([row], WINDOW)
    assert "".join(NAMES[each] for each in batch.targets[batch.later]) == (
        "<ACTION:travel><SPATIAL:13-12><ACTION:eat><ITEM:d><END>"
    )
    fits = {(at, NAMES[square]) for at, square in batch.fits}
    assert fits == {(1, "<SPATIAL:12-11>"), (1, "<SPATIAL:12-12>"), (3, "<SPATIAL:13-12>")}


@pytest.mark.parametrize("coordinates", ["window", "map", "text"])
def test_each_target_is_the_token_after_its_slot(row, coordinates):
    batch = pack([row, row], Tokenizer(coordinates))
    for slot, target in zip(batch.kept, batch.targets, strict=True):
        assert NAMES[target % len(NAMES)] == "<END>" or batch.ids[batch.cells == slot + 1].tolist() == [target]
    assert NAMES[batch.ids[batch.cells == batch.kept[0]].item()] == "<ACT>"


def test_turning_a_scene_and_dealing_its_letters_keeps_the_label_true(row):
    random, seen = np.random.default_rng(1), set()
    for batch in (pack([row], WINDOW, random) for _ in range(100)):
        scene = batch.ids[batch.cells <= batch.kept[0]]
        square, letter = batch.targets[1], batch.targets[5]
        assert square == scene[scene >= FIRST_SQUARE][0]
        assert sorted(abs(each - CENTRE) for each in divmod(square - FIRST_SQUARE, SIDE)) == [0, 1]
        assert NAMES[scene[scene.tolist().index(letter) - 1]] == "<KIND:FOOD>"
        seen |= {batch.targets[3], letter}
    assert sum(each >= FIRST_SQUARE for each in seen) == 8
    assert len(seen) > 30


def test_batches_depend_on_the_seed_and_the_step_alone(games):
    rows = [Row.of(each) for each in examples_in(next(games.glob("*.jsonl")), relabel=True, drills=0.5)]

    def ids(seed, step, count):
        return [batch.ids.tolist() for batch in islice(draw(rows, WINDOW, 4, seed, step), count)]

    assert ids(1, 0, 20)[11:] == ids(1, 11, 9) != ids(2, 11, 9)


@pytest.mark.parametrize(
    ("seeds", "held"), [(range(1, 61), {20, 40, 60}), (range(1, 11), {10}), ([20, 40], {40}), ([20], set())]
)
def test_whole_games_are_held_out(seeds, held):
    assert held_out_seeds(seeds) == held


def test_what_failed_is_not_imitated_and_a_plan_is_one_chain(tmp_path):
    agent = replies_file(tmp_path, "nonsense", "<ACTION:eat><ITEM:Z>", "<ACTION:search><ACTION:look><ACTION:forage>")
    (episode,) = run_json("nethack", "--agent", agent, "--max-decisions", 3, "--out", tmp_path)["episodes"]
    journal = tmp_path / episode["journal"]
    own = [example.chain for example in examples_in(journal, relabel=False, drills=1)]
    assert own == [("<ACTION:search>", "<ACTION:look>", "<END>")]
    relabelled = list(examples_in(journal, relabel=True, drills=1))
    assert [example.drill for example in relabelled] == [False, True] * 3
    (kept := tmp_path / "kept").write_text(lines_of(relabelled))
    assert lines_of(read_examples(kept)) == kept.read_text()
