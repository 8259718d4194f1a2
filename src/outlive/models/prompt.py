"""What a model is asked."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from outlive.core.json import JsonObject

CHARACTERS_PER_TOKEN = 3.5
T = TypeVar("T")


@dataclass(frozen=True)
class Prompt:
    """Ordered from the steadiest part to the most changeable, so that providers can cache the prefix.

    `system` is constant over an episode. `history` only grows at its end, until it is trimmed in a block.
    `schema` is that of one valid action.
    """

    system: str
    history: tuple[str, ...]
    current: str
    schema: JsonObject | None = None

    @property
    def user(self) -> str:
        return "\n".join((*self.history, self.current))

    @property
    def characters(self) -> int:
        return len(self.system) + len(self.user)

    @property
    def estimated_tokens(self) -> int:
        return math.ceil(self.characters / CHARACTERS_PER_TOKEN)


class PerSchema(Generic[T]):
    """A function of a schema, which is worked out again only for another. Most episodes have one throughout."""

    def __init__(self, function: Callable[[JsonObject], T]) -> None:
        self._function = function
        self._last: tuple[JsonObject, T] | None = None

    def __call__(self, schema: JsonObject) -> T:
        if self._last is None or self._last[0] is not schema:
            self._last = schema, self._function(schema)
        return self._last[1]
