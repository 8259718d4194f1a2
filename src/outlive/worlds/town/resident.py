"""One resident, as the kernel keeps it."""

from dataclasses import dataclass, field
from typing import TypedDict

from outlive.worlds.town.pool import Reading
from outlive.worlds.town.state import Source


class ResidentState(TypedDict):
    """What rules see as `agent.state`, and what state.json holds."""

    hunger: int
    location: str
    inventory: dict[str, int]


@dataclass(eq=False)
class Resident:
    name: str
    model_name: str
    latency_ms: int
    timeout_ms: int
    state: ResidentState
    died_ms: int | None = None
    action_history: list[str] = field(default_factory=list)
    first_hand: dict[str, tuple[Reading, Source]] = field(default_factory=dict)
    """What it last found out for itself about each stock, and how."""
    news_read: int = 0
    other_hunger: int = 0
    """Last hour's penalties, less those that follow from hunger alone."""

    @property
    def inventory(self) -> dict[str, int]:
        return self.state["inventory"]

    @property
    def place(self) -> str:
        return self.state["location"]
