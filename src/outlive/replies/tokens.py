"""Action tokens, such as `<ACTION:attack><SPATIAL:12-4>`."""

import re
from collections.abc import Iterable

from outlive.core.action import Action
from outlive.core.json import Json
from outlive.replies.problems import Unreadable, check_plan_length
from outlive.replies.values import number, put

BAD_TOKENS = "The action tokens must be like <ACTION:attack><SPATIAL:12-4> or <ACTION:quaff><ITEM:f>."

_TOKEN = re.compile(r"\s*<(ACTION|SPATIAL|ITEM):([^<>\s]+)>")
_POSITION = re.compile(r"([0-9]+)-([0-9]+)|x=(-?[0-9]+),y=(-?[0-9]+)")


def read_tokens(text: str) -> tuple[Action, ...]:
    """The plan of a text that is exact tokens and nothing else."""
    tokens, position = [], 0
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            raise Unreadable(BAD_TOKENS)
        tokens.append((token[1], token[2]))
        position = token.end()
    return to_plan(tokens)


def to_plan(tokens: Iterable[tuple[str, str]]) -> tuple[Action, ...]:
    """Each ACTION token starts an action, and the tokens after it give its parameters."""
    steps: list[tuple[str, dict[str, Json]]] = []
    for kind, value in tokens:
        if kind == "ACTION":
            steps.append((value, {}))
        elif not steps:
            raise Unreadable(BAD_TOKENS)
        else:
            for name, given in to_params(kind, value).items():
                put(steps[-1][1], name, given)
    check_plan_length(len(steps))
    return tuple(Action(verb, params) for verb, params in steps)


def to_params(kind: str, value: str) -> dict[str, Json]:
    if kind == "ITEM":
        return {"item": value}
    if kind == "SPATIAL" and (position := _POSITION.fullmatch(value)):
        x, y = (number(digits) for digits in position.groups() if digits)
        return {"x": x, "y": y}
    raise Unreadable(BAD_TOKENS)
