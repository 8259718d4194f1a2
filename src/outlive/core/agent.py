"""What the engine's drivers ask of an agent."""

from dataclasses import dataclass
from typing import Protocol

from outlive.core.observation import Observation, State
from outlive.core.outcome import Outcome
from outlive.core.reply import Reply
from outlive.core.rulebook import Rulebook


@dataclass(frozen=True)
class Seat:
    """The place that an agent fills for one episode."""

    actor: str
    seed: int
    rulebook: Rulebook


class Agent(Protocol):
    """Made anew for each seat. One reply is one decision."""

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        """Raises `ProviderError` or `BudgetError` when no reply can be had."""
