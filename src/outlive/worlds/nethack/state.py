"""The typed state of a NetHack observation. Journals and `py:` agents depend on these field names."""

from dataclasses import dataclass
from typing import Literal

Attitude = Literal["hostile", "peaceful", "tame"]
EntityKind = Literal["monster", "item", "feature", "unknown"]
PromptKind = Literal["choice", "item", "direction", "text", "command", "menu", "position"]


@dataclass(frozen=True)
class Position:
    """`x` grows to the east and `y` to the south. `level` is as the status line has it, such as `Dlvl:3`."""

    x: int
    y: int
    level: str


@dataclass(frozen=True)
class Vitals:
    """While polymorphed, the game shows `hit_dice`, and `xp_level` and `xp_points` keep their last values."""

    hp: int
    max_hp: int
    power: int
    max_power: int
    armor_class: int
    xp_level: int
    xp_points: int
    hit_dice: int | None
    gold: int
    depth: int
    hunger: str | None
    encumbrance: str | None
    conditions: tuple[str, ...]
    strength: str
    dexterity: int
    constitution: int
    intelligence: int
    wisdom: int
    charisma: int
    alignment: str


@dataclass(frozen=True)
class Entity:
    """Something on the map. `distance` counts king's moves. A `passive` monster does not come after you."""

    kind: EntityKind
    name: str
    symbol: str
    x: int
    y: int
    dx: int
    dy: int
    distance: int
    attitude: Attitude | None = None
    passive: bool = False


@dataclass(frozen=True)
class Item:
    letter: str
    name: str
    category: str


@dataclass(frozen=True)
class Prompt:
    """A question or menu that the game has open. `lines` holds the page of a menu."""

    kind: PromptKind
    text: str
    lines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Underfoot:
    terrain: str
    items: tuple[str, ...] = ()
    engraving: str | None = None


@dataclass(frozen=True)
class NetHackState:
    """`map[y][x]` is the level as remembered. `unexplored` is whether new ground is known to be in reach."""

    character: str
    position: Position
    vitals: Vitals
    underfoot: Underfoot
    entities: tuple[Entity, ...]
    inventory: tuple[Item, ...]
    messages: tuple[str, ...]
    prompt: Prompt | None
    map: tuple[str, ...]
    unexplored: bool
    notes: tuple[str, ...]
