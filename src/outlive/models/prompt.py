"""What a model is asked."""

import math
from dataclasses import dataclass

from outlive.core.json import JsonObject

CHARACTERS_PER_TOKEN = 3.5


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
