"""An observation together with the forms of it that the engine needs."""

import hashlib
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from outlive.core.json import JsonObject
from outlive.core.mpwi import Revision
from outlive.core.observation import Observation, State


@dataclass(frozen=True)
class View:
    """`state` is the typed state as JSON, and `key` is its hash."""

    observation: Observation[State]
    state: JsonObject
    key: str

    @classmethod
    def of(cls, observation: Observation[State]) -> "View":
        encoded = to_json(observation.state)
        return cls(observation, from_json(encoded), hashlib.sha256(encoded).hexdigest()[:16])

    def revision(self, thing: str) -> Revision | None:
        """In a world that stands still between an actor's actions, what it last saw is current."""
        return fact.revision if (fact := self.observation.facts.get(thing)) else None
