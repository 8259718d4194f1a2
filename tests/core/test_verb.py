from typing import Annotated, Literal

import pytest
from pydantic import Field

from outlive import Action, Status
from outlive.core.reply_schema import ReplySchema
from outlive.protocols import Code, Params, Verb, Verbs

Letter = Annotated[str, Field(pattern="^[a-z]$", title="letter", description="one letter", examples=["a"])]


class Search(Params):
    turns: int = Field(1, ge=1, le=100)


class Move(Params):
    direction: Literal["north", "south"] | None = None
    x: int | None = None
    y: int | None = None
    run: bool = False


class Quaff(Params):
    item: Letter


class Eat(Params):
    item: Letter | None = None


class Drop(Params):
    item: str | None = Field(None, pattern="^[a-z]$", title="letter", description="one letter")


class Say(Params):
    text: str
    volume: float | None = None


VERBS = Verbs(
    [
        Verb("pray", "Ask for help."),
        Verb("search", "Look about.", Search),
        Verb("move", "One step.", Move, forms=(("direction",), ("x", "y"))),
        Verb("quaff", "Drink.", Quaff, aliases=("drink",)),
        Verb("eat", "Eat.", Eat),
        Verb("drop", "Let go.", Drop),
        Verb("say", "Speak.", Say),
    ]
)


def params_schemas(name):
    options = [option["properties"] for option in ReplySchema(VERBS).exact["properties"]["actions"]["items"]["anyOf"]]
    return [option["params"] for option in options if name in option["action"]["enum"]]


def test_help_has_a_line_for_each_verb():
    assert VERBS.help.splitlines() == [
        "pray(): Ask for help.",
        "search(turns?: 1-100 = 1): Look about.",
        "move(direction?: north|south, x?: integer, y?: integer, run? = false): One step.",
        "quaff(item: letter): Drink.",
        "eat(item?: letter): Eat.",
        "drop(item?: letter): Let go.",
        "say(text: string, volume?: number): Speak.",
    ]


def test_the_schema_of_an_action_is_closed():
    assert ReplySchema([VERBS.get("search")]).exact["properties"]["actions"]["items"] == {
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ["search"]},
            "params": {
                "type": "object",
                "properties": {"turns": {"type": "integer", "minimum": 1, "maximum": 100}},
                "required": [],
                "additionalProperties": False,
            },
        },
        "required": ["action", "params"],
        "additionalProperties": False,
    }


def test_the_schema_has_an_option_for_each_form():
    assert [(list(schema["properties"]), schema["required"]) for schema in params_schemas("move")] == [
        (["direction", "run"], ["direction"]),
        (["x", "y", "run"], ["x", "y"]),
    ]


@pytest.mark.parametrize(("verb", "required"), [("quaff", ["item"]), ("eat", []), ("drop", [])])
def test_the_schema_has_no_nulls_and_no_remarks(verb, required):
    (schema,) = params_schemas(verb)
    assert schema["properties"] == {"item": {"type": "string", "pattern": "^[a-z]$"}}
    assert schema["required"] == required


@pytest.mark.parametrize(
    ("given", "normal"),
    [
        (Action("search"), Action("search", {"turns": 1})),
        (Action("drink", {"item": "f"}), Action("quaff", {"item": "f"})),
        (Action("eat", {"item": None}), Action("eat")),
        (Action("move", {"y": 0, "x": 0}), Action("move", {"x": 0, "y": 0, "run": False})),
        (Action("say", {"text": "漢🙂"}), Action("say", {"text": "漢🙂"})),
    ],
)
def test_an_action_has_one_spelling(given, normal):
    assert str(VERBS.normalise(given)) == str(normal)
    assert VERBS.normalise(normal) == normal


def test_normalising_keeps_the_anchor_the_fallback_and_force():
    action = Action("pray", anchor="a1", fallback=({"action": "search"},), force=True)
    assert VERBS.normalise(action) == action


@pytest.mark.parametrize(
    ("verb", "params", "cause"),
    [
        ("search", {"turns": 0}, "turns: Input should be greater than or equal to 1."),
        *(("search", {"turns": turns}, "turns: Input should be a valid integer.") for turns in ("2", 2.0, True, None)),
        ("search", {"turn": 2}, "Unknown parameter 'turn'. Did you mean 'turns'?"),
        ("pray", {"god": "Tyr"}, "Unknown parameter 'god'. There are none."),
        ("quaff", {}, "item: Field required."),
        *((verb, {"item": "potion"}, "item must be one letter.") for verb in ("quaff", "eat", "drop")),
        *(
            ("move", params, "Give direction, or x and y.")
            for params in ({}, {"x": 1}, {"direction": "north", "x": 1, "y": 1})
        ),
        ("say", {"text": "\ud800"}, "Text must be valid Unicode, and numbers finite."),
        ("say", {"text": "", "volume": float("inf")}, "Text must be valid Unicode, and numbers finite."),
    ],
)
def test_wrong_parameters_are_refused_with_the_cause_and_the_signature(verb, params, cause):
    refusal = VERBS.normalise(Action(verb, params))
    assert (refusal.status, refusal.code) == (Status.BLOCKED, Code.INVALID_SCHEMA)
    assert refusal.message == f"{cause} Use {VERBS.get(verb).signature}."


@pytest.mark.parametrize(
    ("name", "advice"), [("serch", "Did you mean 'search'?"), ("xyzzy", "Choose from: pray, search, move,")]
)
def test_an_unknown_verb_is_refused_with_the_nearest_or_all(name, advice):
    refusal = VERBS.normalise(Action(name))
    assert refusal.code == Code.INVALID_SCHEMA
    assert refusal.message.startswith(f"Unknown action '{name}'. {advice}")


@pytest.mark.parametrize(
    "action", [Action("x" * 9000), Action("pray", {f"{n}" * 900: 1 for n in range(50)})], ids=["verb", "params"]
)
def test_a_refusal_is_short_however_long_the_mistake(action):
    assert len(VERBS.normalise(action).message) < 400
