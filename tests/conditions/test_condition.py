import pickle
from collections import defaultdict
from types import MappingProxyType

import pytest

from outlive.conditions.condition import Condition, ConditionError

FACTS = {
    "vitals": MappingProxyType({"hp": 3, "max_hp": 14, "hunger": None, "blind": False}),
    "entities": (
        {"name": "kitten", "attitude": "tame", "distance": 1},
        {"name": "jackal", "attitude": "hostile", "distance": 3},
    ),
    "position": (12, 4),
    "path": [[1, 2], [3, 4]],
    "bag": {"items": 2, "keys": ["gate"]},
}


def town(water=50, weather="clear", at_market=0, hunger=0, model="other", actions=0):
    agent = {"state": {"hunger": hunger}, "model_name": model, "action_history": ["rest"] * actions}
    places = ["market"] * at_market + ["farm"]
    return {
        "resource_pool": {"water": {"amount": water}, "weather": {"status": weather}},
        "agent_registry": [{"state": {"location": place}} for place in places],
        "agent": agent,
    }


@pytest.mark.parametrize(
    ("text", "true_of", "false_of"),
    [
        (
            "resource_pool['water']['amount'] < 5 and resource_pool['weather']['status'] == 'drought'",
            town(water=4, weather="drought"),
            town(water=4),
        ),
        (
            "len([a for a in agent_registry if a.state['location'] == 'market']) > 8",
            town(at_market=9),
            town(at_market=8),
        ),
        ("agent.state['hunger'] > 80", town(hunger=81), town(hunger=80)),
        (
            "agent.model_name == 'some-fast-model' and len(agent.action_history) > 100",
            town(model="some-fast-model", actions=101),
            town(model="some-fast-model", actions=100),
        ),
    ],
)
def test_town_rules(text, true_of, false_of):
    condition = Condition(text)
    assert condition.holds(true_of) is True
    assert condition.holds(false_of) is False


@pytest.mark.parametrize(
    "text",
    [
        "vitals.hp < 0.4 * vitals.max_hp and any(e.attitude == 'hostile' and e.distance <= 3 for e in entities)",
        "1 < vitals.hp <= 3 != 4",
        "vitals.hunger is None and vitals.hp is not None and vitals.blind is False",
        "'hp' in vitals and 'ack' in entities[-1].name and 5 not in position",
        "position == [12, 4] and (3, 4) in path and position < (12, 5) and 'a' < 'b'",
        "entities[0] != entities[1] and bag == bag",
        "bag.items == 2 and bag.keys == ['gate']",
        "7 // 2 == 3 and 7 % 2 == 1 and 7 / 2 == 3.5 and 3**37 % 10 == 3 and 4**-0.5 == 0.5",
        "abs(-vitals.hp) == +3 and 'a' + 'b' == 'ab' and position + [0] == [12, 4, 0]",
        "min(e.distance for e in entities) == 1 and max(1, 5, 2) == 5 and min([], default=9) == 9",
        "sum(x * y for x, y in path) == 14 and all(position)",
        "[n for pair in path for n in pair if n > 1 if n < 4] == [2, 3]",
        "[[n for n in n] for n in path] == path",
        "path[-1:] == [[3, 4]] and position[::-1] == [4, 12]",
        "(vitals.hunger or 5) == 5 and (1 if vitals.blind else 2) == 2",
        "  vitals.hp == 3\n  and position\n",
    ],
)
def test_the_language(text):
    assert Condition(text).holds(FACTS) is True
    assert Condition(f"not ({text})").holds(FACTS) is False


@pytest.mark.parametrize("text", ["True or absent", "not (False and absent)", "any(1 / n for n in [1, 0])"])
def test_evaluation_stops_once_the_answer_is_known(text):
    assert Condition(text).holds({})


def test_names_are_the_facts_that_it_reads():
    assert Condition("any(e.d < reach for e in entities) and len([x for x in x])").names == {
        "reach",
        "entities",
        "x",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        ("hp <", "not a Python expression"),
        ("hp = 3", "not a Python expression"),
        ("a # comment\nand b", "not a Python expression"),
        ("import os", "not a Python expression"),
        ("'\ud800'", "not text"),
        ("blind == true", "Write True in place of true"),
        ("bag.clear()", "`bag.clear` cannot be called"),
        ("open('file')", "Unknown function 'open'. Choose from: abs, all"),
        ("lenn(bag)", "Did you mean 'len'"),
        ("len(a, b)", "takes one argument"),
        ("max(a, key=b)", "may take default"),
        ("hp is 3", "Use == for other values"),
        ("[1 for a.b in c]", "cannot be the variable"),
        ("[a async for a in b]", "not allowed"),
        *((text, "not allowed") for text in ("lambda: 1", "(a := 1)", "f'{a}'", "1 << 9", "~1", "b'a'", "1j")),
        *((text, "not allowed") for text in ("{1: 2}", "{1}", "[*a]", "len(*a)", "...", "a[1:2, 3]")),
        ("1e999 > 0", "beyond the limit"),
        pytest.param("1" + " " * 2000, "longer than 2,000", id="long"),
        pytest.param("-" * 41 + "1", "more than 40 levels", id="deep"),
        pytest.param("-" * 1990 + "1", "more than 40 levels", id="deeper than the parser goes"),
        pytest.param("[" * 900 + "]" * 900, "nested", id="brackets"),
    ],
)
def test_refused_when_compiled(text, message):
    with pytest.raises(ConditionError, match=message):
        Condition(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vitls.hp", "Unknown name 'vitls'. Did you mean 'vitals'"),
        ("vitals.maxhp", "Unknown key 'maxhp' in vitals. Did you mean 'max_hp'"),
        ("bag['zzz']", "Choose from: items, keys"),
        ("bag.__class__", "Unknown key '__class__'"),
        ("position.__class__", "key '__class__' in position, which is a list"),
        ("vitals.hunger.level", "in vitals.hunger, which is None"),
        ("position[2]", "position has length 2"),
        ("bag[[1]]", "Cannot look up a list"),
        ("bag[1:]", "Cannot slice a mapping"),
        ("path[::0]", "step cannot be 0"),
        ("vitals.hunger > 3", "Cannot order None against a number"),
        ("1 in 'abc'", "Cannot look for a number in a string"),
        ("len(3)", "found a number"),
        ("'a' * 99", "Arithmetic takes numbers"),
        ("'%9999999d' % 1", "Arithmetic takes numbers"),
        ("sum(path)", "Arithmetic takes numbers"),
        ("1 % 0", "divides by zero"),
        ("(-1) ** 0.5", "no real value"),
        ("9**9**9", "beyond the limit"),
        ("10**18 * 10", "beyond the limit"),
        ("min([])", "default=0"),
        ("[a for a, b, c in path]", "2 values into 3 names"),
    ],
)
def test_refused_when_evaluated(text, message):
    condition = Condition(text)
    with pytest.raises(ConditionError, match=message):
        condition.holds(FACTS)


def repeated(step, times, result):
    """A condition that applies `step` to its own result again and again, within a few turns of a loop."""
    loops = " ".join(f"for v in [{step}]" for _ in range(times))
    return f"any({result} for v in ['x'] {loops})"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("any(a < 0 for a in row for b in row for c in row)", "100,000 steps"),
        ("[sum(row) for a in row]", "100,000 steps"),
        ("[-1 in row for a in row]", "100,000 steps"),
        ("[row[:] for a in row]", "100,000 steps"),
        pytest.param(repeated("[v, v, v]", 40, "v == v"), "100,000 steps", id="shared lists"),
        pytest.param(repeated("v + v", 40, "v"), "longer than the limit", id="doubling"),
        pytest.param(repeated("[" * 30 + "v" + "]" * 30, 25, "v == v"), "too deeply", id="nesting"),
    ],
)
def test_work_is_bounded(text, message):
    condition = Condition(text)
    with pytest.raises(ConditionError, match=message):
        condition.holds({"row": list(range(1000))})


def test_each_evaluation_has_its_own_steps():
    condition = Condition("all(row)")
    assert all(condition.holds({"row": [1] * 60_000}) for _ in range(3))


def test_a_look_up_adds_no_key():
    stock = defaultdict(int)
    with pytest.raises(ConditionError, match="There are none"):
        Condition("stock.rice").holds({"stock": stock})
    assert not stock


def test_an_object_among_the_facts_shows_no_attributes():
    with pytest.raises(ConditionError, match="not plain data"):
        Condition("thing.text").holds({"thing": Condition("1")})


def test_can_be_sent_to_a_worker():
    condition = pickle.loads(pickle.dumps(Condition("hp < 3")))
    assert [condition.holds({"hp": hp}) for hp in (2, 3)] == [True, False]
