"""The typed state of a town observation. Journals, conditions and `py:` agents depend on these field names."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["gauge", "broadcast", "verified", "tried"]


@dataclass(frozen=True, slots=True)
class Vitals:
    hunger: int


@dataclass(frozen=True, slots=True)
class Inventory:
    rice: int
    water: int
    silver: int


@dataclass(frozen=True, slots=True)
class Known:
    """The newest word that a resident has of a stock, which was true at the hour `as_of`."""

    amount: int
    status: str
    source: Source
    as_of: float


@dataclass(frozen=True, slots=True)
class Vote:
    by: str
    per_day: int
    voted: bool


@dataclass(frozen=True, slots=True)
class TownState:
    """`entities` names up to eight of the `crowd` of others here. `messages` are new since the last decision."""

    position: str
    vitals: Vitals
    inventory: Inventory
    entities: tuple[str, ...]
    crowd: int
    alive: int
    weather: str
    stocks: dict[str, Known]
    quota: int | None
    quota_left: int | None
    proposal: Vote | None
    messages: tuple[str, ...]
