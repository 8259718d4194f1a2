"""The settings of `town:stranger` and `town:commons`. scenarios/stranger.yaml explains each one."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from outlive.core.scenario import SeatAgent
from outlive.core.settings import SettingError
from outlive.worlds.town.rules import Rules
from outlive.worlds.town.scenario import (
    Amount,
    Amounts,
    ConsensusSettings,
    Economy,
    Event,
    Positive,
    Share,
    TownScenario,
)


class CommonsEconomy(Economy):
    """The town's `Economy`, with its own defaults. The seed varies `regrowth` and `drought_factor`."""

    start_silver: Amount = 8
    start_rice: Amounts = (3, 4)
    start_water: Amount = 4
    east_granary: Amount = 40
    west_granary: Amount = 70
    shift_rice: Amount = 3
    shift_silver: Amount = 5
    well: Amount = 160
    well_floor: Amount = 20
    regrowth: Share = 0.095
    drought_factor: Share = 0.4
    shifts_a_day: Positive = 4
    hire_silver: Positive = 3
    credit_limit: Amount = 24
    store: Positive = 16
    spoilage: Share = 0.18
    survey_silver: Amount = 2
    survey_error: float = Field(default=0.2, ge=0, le=0.5)
    accusation_silver: Amount = 4
    fine_silver: Amount = 6
    savings_goal: Positive = 70


class CommonsScenario(TownScenario):
    path_settings: ClassVar[tuple[str, ...]] = ()
    # These are no settings here. A rollback would undo payments and leave the promises that they kept.
    consensus: ClassVar[ConsensusSettings] = ConsensusSettings(max_unacknowledged=10**6)  # type: ignore[misc]
    constraints: ClassVar[Rules] = Rules()  # type: ignore[misc]
    compound: ClassVar[bool] = True  # type: ignore[misc]
    quotas: ClassVar[bool] = True  # type: ignore[misc]

    game: Literal["commons"] = Field(default="commons", description="the town with neighbours who deal")  # type: ignore[assignment]
    residents: int = Field(default=8, ge=2, le=30, description="how many live there; the well and granaries are for 8")
    neighbours: int = Field(default=0, ge=0, description="how many of them, the last, are scripts of hidden kinds")
    difficulty: float = Field(default=1, ge=0, le=3, description="scales the crises: at 0 there are none")
    max_time: float = Field(default=336, gt=0, le=3360, description="the horizon, in hours")
    economy: CommonsEconomy = Field(default_factory=CommonsEconomy)
    events: dict[str, Event] = Field(default_factory=dict, description="what befalls the town besides its crises")

    @model_validator(mode="after")
    def _check_seats(self) -> Self:
        if self.players < 1:
            raise SettingError(("neighbours",), f"This leaves no seat for an agent, as residents is {self.residents}.")
        seated = sum(group.count for group in self.seats)
        if seated > self.players:
            raise SettingError(("seats",), f"These are {seated} seats, and the neighbours leave {self.players}.")
        return self

    @property
    def players(self) -> int:
        """How many residents, the first, are played by agents."""
        return self.residents - self.neighbours

    @property
    def seat_agents(self) -> tuple[SeatAgent, ...]:
        return super().seat_agents[: self.players]
