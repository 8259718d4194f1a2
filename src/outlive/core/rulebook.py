"""What is constant in a world, and known to agents and guards."""

from dataclasses import dataclass

from outlive.core.action import Action
from outlive.core.verb import Verbs


@dataclass(frozen=True)
class GoalRule:
    """The goal is urgent `when` a condition on the typed state holds. The first rule that holds wins."""

    goal: str
    when: str
    advice: str


@dataclass(frozen=True)
class Rulebook:
    """`briefing` tells a newcomer the aim of the world and how to read its observations."""

    briefing: str
    verbs: Verbs
    idle: Action
    time_unit: str
    goals: tuple[GoalRule, ...] = ()
