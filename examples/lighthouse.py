"""A new world. In this folder: outlive ablate py:lighthouse:Lighthouse --agent random --seeds 1-10"""

import random
from typing import ClassVar

import outlive


def keeper(observation: outlive.Observation, outcome: outlive.Outcome | None) -> outlive.Action:
    state = observation.state
    if state.lamp < 4 <= state.store:
        return outlive.Action("fill")
    return outlive.Action("row" if state.store < 12 and state.lamp > 3 and not state.storm else "signal")


class Lighthouse(outlive.World):
    """Keep the lamp burning, and signal 20 ships past the rocks. The lamp burns a litre of oil an hour."""

    time_unit, max_time = "hours", 200
    rules = (outlive.Rule("storm", "You would drown in this storm.", verbs=["row"], hazard=True),)
    goals = (outlive.GoalRule("refill", "lamp < 4", "The lamp is low. Fill it."),)
    agents: ClassVar = {"expert": keeper}

    def __init__(self, seed: int, storminess: float = 0.2) -> None:
        self.dice, self.storminess = random.Random(seed), storminess
        self.lamp, self.store, self.ships, self.saved, self.storm, self.drowned = 8, 12, 0, 0, False, False

    def state(self) -> dict[str, int]:
        return {"lamp": self.lamp, "store": self.store, "ships": self.ships, "storm": self.storm}

    @outlive.verb(cost={"store": 4})
    def fill(self) -> outlive.Outcome | None:
        """Carry oil from the store to the lamp, which holds 8 litres."""
        if self.store < 4:
            return outlive.Outcome.failed("NO_OIL", "The store is empty. Row for more.")
        self.store, self.lamp = self.store - 4, min(8, self.lamp + 4)
        return None

    @outlive.verb(cost={"time": 2})
    def row(self) -> None:
        """Fetch 12 litres from the mainland."""
        self.store, self.drowned = self.store + 12, self.storm

    @outlive.verb
    def signal(self) -> str:
        """Guide the waiting ships in."""
        self.saved, self.ships = self.saved + self.ships, 0
        return f"{self.saved} ships are safe."

    def advance(self, duration: float) -> None:
        self.lamp -= int(duration)
        self.storm, self.ships = self.dice.random() < self.storminess, self.ships + (self.dice.random() < 0.3)

    def death(self) -> str | None:
        return "drowned" if self.drowned else "the lamp went out" if self.lamp <= 0 else None

    def progress(self) -> float:
        return 5 * self.saved
