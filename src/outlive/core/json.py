"""JSON values, and their one canonical spelling."""

import json
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from pydantic_core import to_json

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"
JsonObject: TypeAlias = Mapping[str, Json]

_ENCODER = json.JSONEncoder(separators=(",", ":"))


def compact(value: object) -> str:
    """One line of ASCII, so that any text, a lone surrogate too, can be stored and hashed."""
    try:
        return to_json(value, ensure_ascii=True).decode()
    except ValueError:  # the slower encoder takes surrogates, and raises for what is not JSON at all
        return _ENCODER.encode(value)
