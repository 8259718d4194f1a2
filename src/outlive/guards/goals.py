"""The `goals` guard."""

from functools import cache
from typing import ClassVar

from outlive.conditions.condition import Condition
from outlive.core.guard import Situation
from outlive.core.observation import Observation, State

_compiled = cache(Condition)


class GoalsGuard:
    """Put the most urgent goal in the observation."""

    name: ClassVar[str] = "goals"

    def annotate(self, observation: Observation[State], situation: Situation) -> Observation[State]:
        for rule in situation.rulebook.goals:
            if _compiled(rule.when).holds(situation.state):
                return observation.adding(f"GOAL:{rule.goal} {rule.advice}", goal=rule.goal)
        return observation
