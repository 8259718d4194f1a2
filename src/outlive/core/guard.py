"""Guards: named switches that help an agent. A guard has a name and any of the four hooks below."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

from outlive.core.action import Action, Source
from outlive.core.json import JsonObject
from outlive.core.observation import Observation, State, Step
from outlive.core.outcome import Outcome
from outlive.core.reply import Reading
from outlive.core.rulebook import Rulebook
from outlive.core.verb import Verbs


@dataclass(frozen=True)
class Situation:
    """All that a guard may know: the actor's typed state as JSON, its last steps, and the rulebook."""

    state: JsonObject
    history: tuple[Step, ...]
    rulebook: Rulebook


@dataclass(frozen=True)
class Intent:
    """An action on its way to the Router, and who chose it."""

    action: Action
    source: Source


class Guard(Protocol):
    """Made anew, with no arguments, for each episode."""

    name: ClassVar[str]


@runtime_checkable
class Annotates(Guard, Protocol):
    def annotate(self, observation: Observation[State], situation: Situation) -> Observation[State]:
        """The observation, with whatever help the guard adds."""


@runtime_checkable
class Reads(Guard, Protocol):
    def read(self, text: str, verbs: Verbs) -> Reading:
        """Read a reply, in place of the exact reader."""


@runtime_checkable
class Checks(Guard, Protocol):
    def check(self, intent: Intent, situation: Situation) -> Outcome | None:
        """A refusal, or None to let the action pass."""


@runtime_checkable
class Recovers(Guard, Protocol):
    def recover(self, action: Action, outcome: Outcome, situation: Situation) -> Intent | None:
        """What to route in place of an action that did not succeed."""
