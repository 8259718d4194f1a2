"""Where the parts of an observation stand in a model's prompt."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from outlive.agents.prompt import build_prompt
from outlive.core.action import Action, Outcome
from outlive.core.codes import Code
from outlive.core.step import KEPT_STEPS
from outlive.replies.exact import read_exact
from outlive.worlds.nethack.describe import steady_lines
from support.sitting import sitting


@pytest.fixture(scope="module")
def town():
    """A town's rulebook, and what its one resident sees after a plan of two actions and then a single action."""
    with sitting("town", guards="none", residents=1) as game:
        game.say('[{"action": "move", "params": {"to": "well"}}, {"action": "draw_water", "params": {"amount": 2}}]')
        game.do("pray")
        return game.config.rulebook, game.seen


def test_nethacks_inventory_stands_before_the_history_and_is_never_stale():
    with sitting(seed=1, guards="all") as game:
        game.do("search")
        before = build_prompt(game.config.rulebook, game.seen)
        game.do("drop", item="d")
        seen = game.seen
        after = build_prompt(game.config.rulebook, seen)
    assert "d - " in before.steady and "d - " not in after.steady
    assert after.user.count("Inventory: ") == 1
    assert after.user.index("Inventory: ") < after.user.index("Your last actions")
    assert "\nInventory: " in seen.text
    assert not Counter(seen.text.splitlines()) - Counter(after.user.splitlines())


def test_only_whole_lines_of_the_text_are_moved(town):
    rulebook, seen = town
    steady = ("Map:\n#.#", "Gold: 9", "Gold", "", "First.")
    prompt = build_prompt(rulebook, replace(seen, text="First.\nGold: 10\nMap:\n#.#", steady=steady))
    assert prompt.steady.splitlines()[1:] == ["Map:", "#.#", "First."]
    assert prompt.current == "\nNow:\nGold: 10\n\nYour action:"


def test_the_history_has_an_item_for_each_decision_and_its_actions_are_valid_replies(town):
    rulebook, seen = town
    _, plan, single = build_prompt(rulebook, seen).history
    lines = [*plan.splitlines(), single]
    assert single.startswith('{"action":"pray"} -> ')
    actions = [read_exact(line.partition(" -> ")[0], rulebook.verbs).actions[0] for line in lines]
    assert list(map(str, actions)) == [step.action for step in seen.history]


def test_the_history_leaves_out_defaults_unless_the_action_was_invalid():
    with sitting(seed=1, guards="none") as game:
        game.do("search")
        game.do("search", turns=2)
        rulebook, seen = game.config.rulebook, game.seen
    invalid = seen.history[-1]._replace(
        decision=3, action=str(Action("hold", {"turns": 10, "x": 3})), code=Code.INVALID_SCHEMA
    )
    _, *lines = build_prompt(rulebook, replace(seen, history=(*seen.history, invalid))).history
    assert [line.partition(" -> ")[0] for line in lines] == [
        '{"action":"search"}',
        '{"action":"search","params":{"turns":2}}',
        '{"action":"hold","params":{"turns":10,"x":3}}',
    ]


def history_of(town, count, steps_a_decision=1):
    """The history after `count` equal steps, each of which failed and proposed another action."""
    rulebook, seen = town
    failed = Outcome.failed("NO_GOD", "Nobody hears.", Action("rest"))
    step = seen.history[-1]._replace(status=failed.status, code=failed.code, message=failed.advice)
    steps = tuple(step._replace(number=number, decision=number // steps_a_decision) for number in range(count))
    return build_prompt(rulebook, replace(seen, history=steps[-KEPT_STEPS:])).history


def test_older_steps_lose_their_alternatives_and_their_repeats_are_counted(town):
    _, older, *newer = history_of(town, 22)
    assert older == '{"action":"pray"} -> FAILED NO_GOD: Nobody hears. (10 times in a row)'
    assert len(newer) == 2 and all(" Try: " in line for line in newer)


def test_the_last_decision_is_never_abridged(town):
    *_, last = history_of(town, 21, steps_a_decision=7)
    assert last.count(" Try: ") == 7


def test_the_history_only_grows_until_old_steps_are_dropped(town):
    for before, after in pairwise(history_of(town, count) for count in range(21, 31)):
        assert after[:-1] == before


def test_a_change_of_gold_or_load_alone_leaves_nethacks_steady_lines_as_they_were():
    with sitting(seed=1, guards="none") as game:
        state = game.seen.state

    def holding(coins):
        gold = replace(state.inventory[0], letter="$", name=f"{coins} gold pieces")
        memory = replace(state.memory, load=replace(state.memory.load, weight=coins))
        return steady_lines(replace(state, inventory=(gold, *state.inventory), memory=memory))

    assert holding(5) == holding(500)
