"""What an agent asks a world to do."""

import json
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from functools import cached_property

from outlive.core.json import Json, JsonObject


class Source(StrEnum):
    """Who chose an action."""

    AGENT = "agent"
    SCRIPT = "script"
    FALLBACK = "fallback"
    IDLE = "idle"


@dataclass(frozen=True)
class Action:
    """A verb and its parameters, such as `Action("search", {"turns": 5})`."""

    verb: str
    params: JsonObject = field(default_factory=dict)
    _: KW_ONLY
    anchor: str | None = None
    cost: JsonObject | None = None
    fallback: tuple[JsonObject, ...] = ()
    force: bool = False

    def to_json(self) -> JsonObject:
        """The form in which a reply gives it."""
        fields: dict[str, Json] = {"action": self.verb, "params": self.params}
        if self.anchor is not None:
            fields["anchor"] = self.anchor
        if self.cost is not None:
            fields["cost"] = self.cost
        if self.fallback:
            fields["fallback"] = list(self.fallback)
        if self.force:
            fields["force"] = True
        return fields

    def __str__(self) -> str:
        """A reply that asks for this verb with these parameters."""
        return self._text

    @cached_property
    def _text(self) -> str:
        return json.dumps({"action": self.verb, "params": self.params})
