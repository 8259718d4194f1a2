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
    """Something on the map. `distance` counts king's moves. A `passive` monster does not come after you.

    `note` has facts about a monster, where stairs lead, or that an item is `useful`, `safe to eat` or `in a shop`.
    """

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
    note: str = ""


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
    """`corpse_age` is in turns, if the one corpse here was seen to fall. `note` is as an entity's."""

    terrain: str
    items: tuple[str, ...] = ()
    engraving: str | None = None
    corpse_age: int | None = None
    note: str = ""


@dataclass(frozen=True)
class Floor:
    """A level that has been visited. `features` are such as `fountain` and `shop`."""

    branch: str
    level: str
    features: tuple[str, ...]


@dataclass(frozen=True)
class Box:
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Memory:
    """What outlasts a level. `traits` are `poison resistance`, `lycanthropy` and `an angry god`, once told of.

    `shop` is the floor of the one that the hero is in, and `since` the turn on which it first came to this level.
    `debt` is in gold, to the shopkeepers here.
    """

    branch: str
    floors: tuple[Floor, ...]
    identified: tuple[str, ...]
    last_prayer: int | None
    traits: tuple[str, ...]
    in_town: bool
    shop: Box | None
    since: int
    debt: int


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
    memory: Memory
