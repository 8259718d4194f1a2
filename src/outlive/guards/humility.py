"""The `humility` guard."""

from typing import ClassVar

from outlive.core.guard import Situation
from outlive.core.observation import Observation, State

_OFFER = "If you are unsure, do not guess: need_info gives more detail."


class HumilityGuard:
    """Offer the world's `need_info` verb, which names this guard and so is withdrawn without it."""

    name: ClassVar[str] = "humility"

    def annotate(self, observation: Observation[State], situation: Situation) -> Observation[State]:
        if not situation.rulebook.verbs.get("need_info"):
            return observation
        return observation.adding(_OFFER)
