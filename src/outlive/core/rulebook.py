"""What is constant in a world, and known to agents and guards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from outlive.core.action import Action
from outlive.core.json import JsonObject
from outlive.core.verb import Verbs


@dataclass(frozen=True)
class GoalRule:
    """The goal is urgent `when` a condition on the typed state holds. The first rule that holds wins."""

    goal: str
    when: str
    advice: str


@dataclass(frozen=True)
class Facade:
    """A world's own names for scripts, where models already know an API for it. Its calls are still verbs.

    `source` is a JavaScript function, which scripts/scope/prelude.js calls. `members` has each name that it gives or
    adds to, with what may follow the dot. Calls of the `awaited` ones are actions. `help` lists the verbs as called.
    `instead` says what to write for a member of the original API that is not offered.
    """

    source: str
    members: Mapping[str, tuple[str, ...]]
    awaited: Mapping[str, tuple[str, ...]]
    help: Callable[[Verbs], str]
    example: str
    instead: Mapping[str, str]


@dataclass(frozen=True)
class Rulebook:
    """`briefing` tells a newcomer the aim of the world and how to read its observations.

    `resources` are what costs can name. To a script, a unit of time is `unit_ms`, and `wait` gives the action that
    passes up to so many units, or None if they are too few. To outlast a death by `reprieve` is to have been rescued.
    The world gives the fields down to there.
    Guards add `guidance` for the agent, and if `strict`, `demands`: fields that its actions must have, each with
    its JSON schema. `script_help` is empty unless a reply may be a script.
    """

    briefing: str
    verbs: Verbs
    idle: Action
    time_unit: str
    goals: tuple[GoalRule, ...] = ()
    resources: tuple[str, ...] = ()
    state_type: type | None = None
    unit_ms: int = 1000
    wait: Callable[[float], Action | None] | None = None
    reprieve: float = 100
    facade: Facade | None = None
    strict: bool = False
    guidance: tuple[str, ...] = ()
    demands: Mapping[str, JsonObject] = field(default_factory=dict)
    script_help: str = ""

    def waiting(self, time: float) -> Action | None:
        if self.wait:
            return self.wait(time)
        return self.idle if time >= 0.5 else None

    @cached_property
    def schema(self) -> JsonObject:
        return self.verbs.schema(self.demands)
