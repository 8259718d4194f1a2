"""The rules for numbers and keys that hold in every form of reply."""

import json
import math

from outlive.core.json import Json
from outlive.replies.problems import MAX_NUMBER_LENGTH, NOT_FINITE, Unreadable

NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"


def number(text: str) -> int | float:
    """The value of a JSON number."""
    if len(text) > MAX_NUMBER_LENGTH:
        raise Unreadable(f"A number is longer than {MAX_NUMBER_LENGTH} characters.")
    if text.removeprefix("-").isdigit():
        return int(text)
    if not math.isfinite(value := float(text)):
        raise Unreadable(NOT_FINITE)
    return value


def same(one: Json, other: Json) -> bool:
    """Equal as JSON. To Python, true equals 1."""
    return one == other and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def put(fields: dict[str, Json], key: str, value: Json) -> None:
    """Set a key, which may be given again only with the same value."""
    if key in fields and not same(fields[key], value):
        raise Unreadable("A key is given twice, with different values.")
    fields[key] = value
