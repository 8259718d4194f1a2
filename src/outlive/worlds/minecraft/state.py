"""What the bot perceives, as typed state."""

from dataclasses import dataclass
from math import floor
from typing import Literal


@dataclass(frozen=True)
class Point:
    """y is up. A block's is that of its lowest corner."""

    x: int | float
    y: int | float
    z: int | float

    @property
    def cell(self) -> tuple[int, int, int]:
        return floor(self.x), floor(self.y), floor(self.z)

    def __str__(self) -> str:
        return str(self.cell)


@dataclass(frozen=True)
class Vitals:
    """Each is out of 20."""

    health: int | float
    food: int


@dataclass(frozen=True)
class Stack:
    name: str
    count: int


@dataclass(frozen=True)
class Entity:
    """`type` is such as hostile, animal, player or item. A player has a `username`, and a drop an `item`."""

    id: int
    name: str
    type: str
    position: Point
    distance: int | float
    username: str | None = None
    item: Stack | None = None

    @property
    def label(self) -> str:
        return f"{self.item.count} dropped {self.item.name}" if self.item else self.username or self.name


@dataclass(frozen=True)
class Block:
    name: str
    position: Point

    def __str__(self) -> str:
        return f"{self.name} {self.position}"


@dataclass(frozen=True)
class Deposit(Block):
    """The nearest block of a kind, and the `count` of that kind in sight."""

    distance: int
    count: int


@dataclass(frozen=True)
class Message:
    speaker: str
    text: str


@dataclass(frozen=True)
class Standing:
    """How the task stands: the milestones `reached`, and where the blueprint wants another block, lowest first."""

    reached: tuple[str, ...]
    missing: tuple[Block, ...]


Daylight = Literal["day", "dusk", "night"]


@dataclass(frozen=True)
class MinecraftState:
    """`remembered` are stations that are out of sight. `request` is the goal that a person has set in chat."""

    position: Point
    vitals: Vitals
    entities: tuple[Entity, ...]
    inventory: dict[str, int]
    held: str | None
    daylight: Daylight
    time_of_day: int
    blocks: tuple[Deposit, ...]
    remembered: tuple[Block, ...]
    craftable: tuple[str, ...]
    players: tuple[str, ...]
    chat: tuple[Message, ...]
    request: Message | None
    task: Standing
