"""The settings of a town. scenarios/default.yaml explains each one."""

from functools import cache
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from outlive.core.settings import SettingError, Settings
from outlive.core.text import nearest, unknown
from outlive.files.text import user_path
from outlive.worlds.town.names import MAX_HUNGER, Granary, Stock, Weather
from outlive.worlds.town.rules import Rules
from outlive.worlds.town.seats import MAX_LATENCY_MS, Seating

RIOT = "market_riot"
GAMES = ("survival", "fishery", "commons")


def _ordered(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError("Give the least and then the most.")
    return bounds


Amount = Annotated[int, Field(ge=0, le=10**9)]
Amounts = Annotated[tuple[Amount, Amount], AfterValidator(_ordered)]
Positive = Annotated[int, Field(ge=1, le=10**6)]
Hour = Annotated[float, Field(ge=0, le=10**6)]
Share = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[int, Field(ge=1, le=MAX_LATENCY_MS)]


class Economy(Settings):
    start_hunger: int = Field(default=10, ge=0, le=MAX_HUNGER)
    hunger_per_hour: Positive = 2
    meal_relief: Positive = 10
    start_silver: Amount = 5
    start_rice: Amounts = (0, 1)
    start_water: Amount = 0
    east_granary: Amount = 60
    west_granary: Amount = 60
    lot_rice: Positive = 4
    lot_silver: Amount = 2
    shift_hours: Positive = 2
    shift_water: Amount = 2
    shift_rice: Amount = 4
    shift_silver: Amount = 2
    well: Amount = 85
    well_capacity: Positive = 200
    well_floor: Amount = 10
    regrowth: Share = 0.08
    drought_factor: Share = 0.5
    walk_minutes: Annotated[tuple[Positive, Positive], AfterValidator(_ordered)] = (10, 20)
    mistake_s: Positive = 300

    @model_validator(mode="after")
    def _check_well(self) -> Self:
        if self.well > self.well_capacity:
            raise SettingError(("economy", "well"), f"This is more than well_capacity, {self.well_capacity}.")
        return self

    @property
    def meals_a_day(self) -> float:
        return 24 * self.hunger_per_hour / self.meal_relief

    def regrowth_in(self, weather: str) -> float:
        return self.regrowth * (self.drought_factor if weather == "drought" else 1)


class Event(Settings):
    """Something that befalls the town: at `hour`, if it has one, and whenever a rule triggers it."""

    hour: Hour | None = None
    news: str = Field(default="", max_length=200)
    burn: Granary | None = None
    weather: Weather | None = None
    destroy: dict[Literal["rice", "water"], Share] = Field(default_factory=dict)
    supply: dict[Stock, Amount] = Field(default_factory=dict)


class SensorFault(Settings):
    sensor: Stock
    stuck: bool = False
    lag_s: Amount = 0
    from_hour: Hour = 0
    until_hour: Hour | None = None

    @model_validator(mode="after")
    def _check_fault(self) -> Self:
        if self.stuck == bool(self.lag_s):
            raise ValueError("Give either `stuck: true` or lag_s.")
        if self.until_hour is not None and self.until_hour <= self.from_hour:
            raise ValueError("until_hour must come after from_hour.")
        return self


class ConsensusSettings(Settings):
    quorum: Positive = 3
    max_unacknowledged: Positive = 15
    timeout_ms: Milliseconds = 10_000
    max_retries: int = Field(default=3, ge=0, le=100)
    retry_s: Positive = 30
    max_failures: int = Field(default=5, ge=1, le=100)
    max_safe_mode_s: Positive = 120


def _default_events() -> dict[str, Event]:
    return {
        "fire": Event(hour=2, burn="east_granary", news="The east granary has burned down."),
        "drought": Event(hour=89, weather="drought", news="A drought has begun."),
        "rain": Event(hour=137, weather="normal", news="The drought is over."),
        RIOT: Event(destroy={"rice": 0.3}, news="A riot in the market has destroyed stored rice."),
    }


@cache
def _default_rules() -> Rules:
    return Rules.read(Path(__file__).parent / "data/constraints.yaml")


class TownScenario(Seating):
    path_settings: ClassVar[tuple[str, ...]] = ("constraints",)

    game: Literal["survival"] = Field(
        default="survival", description="or fishery or commons, with settings of their own"
    )
    max_decisions: int = Field(default=100_000, ge=1, description="the horizon, in decisions of all residents")
    max_time: float = Field(default=336, gt=0, le=10**6, description="the horizon, in hours")
    latency_ms: Milliseconds = Field(default=2300, description="the world time that a decision takes, give or take 25%")
    latency: Literal["declared", "measured"] = Field(
        default="declared", description="measured: the time that it really took"
    )
    compound: bool = Field(default=True, description="offer buy_rice, which walks, checks and pays")
    quotas: bool = Field(default=True, description="offer votes on a water quota")
    max_age_s: float = Field(default=5, ge=0, description="a gauge's reading is stale when older than this")
    checkpoint_s: float = Field(default=2, ge=0, description="the least real time between hourly writes of state.json")
    economy: Economy = Field(default_factory=Economy)
    consensus: ConsensusSettings = Field(default_factory=ConsensusSettings)
    events: dict[str, Event] = Field(default_factory=_default_events, description="what befalls the town, by name")
    faults: tuple[SensorFault, ...] = Field(default=(), description="gauges that stick or lag")
    constraints: Rules = Field(
        default_factory=_default_rules, description="a rules file, which replaces the default one"
    )

    @field_validator("constraints", mode="before", check_fields=False)
    @classmethod
    def _from_a_file(cls, rules: object, info: ValidationInfo) -> object:
        if not isinstance(rules, str):
            return rules
        path = (info.context or {}).get("constraints", Path()) / user_path(rules)
        if not path.exists():
            raise ValueError(f"There is no file {path}.")
        return Rules.read(path)

    @model_validator(mode="before")
    @classmethod
    def _check_game(cls, data: object) -> object:
        """Reject an unknown `game` first. Otherwise a misspelt game would show up as unknown settings."""
        game = data.get("game", "survival") if isinstance(data, dict) else "survival"
        if game not in GAMES:
            raise SettingError(("game",), unknown("game", str(game), GAMES))
        return data

    @field_validator("events")
    @classmethod
    def _add_riot(cls, events: dict[str, Event]) -> dict[str, Event]:
        """Add the riot event if it is missing, because the default rules trigger it."""
        return events if RIOT in events else {**events, RIOT: _default_events()[RIOT]}

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        self.constraints.check(self.events)
        return self

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        rules = (*self.constraints.global_rules, *self.constraints.agent_rules)
        triggered = {RIOT, *(rule.action.trigger_event for rule in rules)}
        for name, event in self.events.items():
            if not event.model_dump(exclude={"hour"}, exclude_defaults=True):
                guess = nearest(name, self.events.keys() - {name})
                advice = f"Did you mean {guess!r}?" if guess else "Give it news, burn, weather, destroy or supply."
                raise SettingError(("events", name), f"This event does nothing. {advice}")
            if "hour" not in event.model_fields_set and name not in triggered:
                raise SettingError(("events", name), "No rule triggers this. Give it an hour, or null for never.")
        return self
