"""The `goals` guard."""

from typing import ClassVar

from outlive.conditions.reuse import compiled
from outlive.core.guard import Situation
from outlive.core.observation import Observation, State


class GoalsGuard:
    """Put the most urgent goal in the observation."""

    name: ClassVar[str] = "goals"

    def annotate(self, observation: Observation[State], situation: Situation) -> Observation[State]:
        for rule in situation.rulebook.goals:
            if compiled(rule.when).holds(situation.state):
                return observation.adding(f"GOAL:{rule.goal} {rule.advice}", goal=rule.goal)
        return observation
