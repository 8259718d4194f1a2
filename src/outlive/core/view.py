"""An observation together with the forms of it that the engine and the guards need."""

import hashlib
from functools import cache

from pydantic import TypeAdapter
from pydantic_core import SchemaSerializer, from_json

from outlive.core.json import JsonObject
from outlive.core.mpwi import Revision
from outlive.core.observation import Observation, State

STATE_FIELDS = ("position", "vitals", "entities", "inventory")


class View:
    """`encoded` is the typed state as JSON text, and `key` is its hash."""

    __slots__ = ("_state", "encoded", "key", "observation")

    def __init__(self, observation: Observation[State]) -> None:
        encoded = _serialiser(type(observation.state)).to_json(observation.state, warnings=False)
        self.observation, self.encoded = observation, encoded.decode()
        self.key = hashlib.sha256(encoded).hexdigest()[:16]
        self._state: JsonObject | None = None

    @property
    def state(self) -> JsonObject:
        """The typed state as plain data. Most views in the middle of a plan are never asked."""
        if self._state is None:
            self._state = from_json(self.encoded)
        return self._state

    def revision(self, thing: str) -> Revision | None:
        """In a world that stands still between an actor's actions, what it last saw is current."""
        return fact.revision if (fact := self.observation.facts.get(thing)) else None


@cache
def _serialiser(state_type: type) -> SchemaSerializer:
    return TypeAdapter(state_type).serializer
