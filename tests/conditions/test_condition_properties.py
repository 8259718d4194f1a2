import copy
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from outlive.conditions.condition import Condition, ConditionError

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=400)
FACTS = {"n": 3, "s": "ab", "row": [2, 0, 5], "table": {"n": 1, "row": [[1], []]}, "nothing": None}


def expressions(atoms, templates):
    def grow(parts):
        return st.builds(lambda form, *args: form.format(*args), st.sampled_from(templates), *[parts] * 3)

    return st.recursive(st.sampled_from(atoms), grow, max_leaves=12)


def binary(operators):
    return [f"({{}} {operator} {{}})" for operator in operators]


# Numbers alone, on which the language and Python must agree.
NUMERIC = expressions(
    ["0", "1", "2", "0.5", "True", "n", "row[-1]", "table['n']", "len(s)"],
    [
        *binary(["+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "and", "or"]),
        *("({} // 2)", "({} % 3)", "({} / 4)", "(not {})", "(-{})", "abs({})", "({} < {} <= {})"),
        *(
            "({} if {} else {})",
            "min({}, {})",
            "max([{}, {}, {}])",
            "({} in [{}, {}])",
            "([{}, 1] < [{}, {}])",
        ),
        *("sum({} for n in row if {})", "any({} for n in row)", "all([{} for n in [{}, {}]])"),
    ],
)
ANY_TYPES = expressions(
    [*FACTS, "0", "-1", "0.5", "10**18", "1e-320", "''", "'n'", "None", "[]", "x"],
    [
        *binary(["+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "not in", "and", "or"]),
        *(f"{name}({{}})" for name in ("abs", "all", "any", "len", "max", "min", "sum")),
        *("({})[{}]", "({})[{}::{}]", "({}).row", "(-{})", "[{}, {}]", "min({}, default={})"),
        *("[{} for x in {} if {}]", "({} for x, n in {})", "max({} for x in {})"),
    ],
)
PIECES = [*"()[]{}'\".,:*-<=\\#\n\r\0\ud800 1nf", "for ", " in ", " if ", "lambda", "await ", "row", "len("]


@QUICK
@given(NUMERIC)
def test_agrees_with_python(text):
    assert Condition(f"{text} == expected").holds({**FACTS, "expected": eval(text, dict(FACTS))})


@QUICK
@given(ANY_TYPES)
def test_any_types_give_an_answer_or_a_condition_error_and_change_nothing(text):
    facts = copy.deepcopy(FACTS)
    with suppress(ConditionError):
        assert isinstance(Condition(text).holds(facts), bool)
    assert facts == FACTS


@QUICK
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_an_answer_or_a_condition_error(text):
    with suppress(ConditionError):
        assert isinstance(Condition(text).holds(FACTS), bool)
