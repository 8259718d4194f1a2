"""The typed state of a NetHack observation. Journals and `py:` agents depend on these field names."""

from dataclasses import dataclass
from typing import Literal

Attitude = Literal["hostile", "peaceful", "tame"]
EntityKind = Literal["monster", "item", "feature", "unknown"]
PromptKind = Literal["choice", "item", "direction", "text", "command", "menu", "position"]


@dataclass(frozen=True)
class Position:
    """Where the hero is. `x` grows to the east and `y` to the south, and `level` is a label such as `Dlvl:3`."""

    x: int
    y: int
    level: str


@dataclass(frozen=True)
class Vitals:
    """The hero's numbers and conditions, as the status lines show them.

    `hit_dice` is None unless the hero is polymorphed. While it is, `xp_level` and `xp_points` keep their last values.
    """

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
    """A monster, item or feature on the map.

    `dx`, `dy` and `distance` are measured from the hero, and a diagonal step counts as one. A `passive` monster does
    not come after the hero. `note` gives facts about a monster, says where stairs lead, gives an altar's
    alignment, or says that an item is `useful`, `safe to eat` or `in a shop`.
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
    """One entry of the inventory. `category` is the heading that the game lists it under, such as `potions`."""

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
    """The terrain, items and engraving on the hero's own square.

    `corpse_age` is in turns, and is known only if there is one corpse here and the monster was seen to die. `note` says
    whether the items are `useful`, `safe to eat` or `in a shop`. `is_lasting` is whether the engraving is burned or cut
    into the floor, and so does not rub out.
    """

    terrain: str
    items: tuple[str, ...] = ()
    engraving: str | None = None
    corpse_age: int | None = None
    note: str = ""
    is_lasting: bool = False


@dataclass(frozen=True)
class Floor:
    """A dungeon level that the hero has visited.

    `features` are plain words, such as `fountain`, `altar` and `shop`. `places` are the fuller names that the text
    gives, such as `Minetown`, `lawful altar` and `wand shop`.
    """

    branch: str
    level: str
    features: tuple[str, ...]
    places: tuple[str, ...] = ()


@dataclass(frozen=True)
class Load:
    """What the hero carries: its estimated `weight`, the `capacity` above which that burdens, and the letters left."""

    weight: int = 0
    capacity: int = 0
    free_slots: int = 0


@dataclass(frozen=True)
class Box:
    """A rectangle of map squares, edges included."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Memory:
    """What the hero remembers that the screen does not show.

    Attributes:
        branch: The dungeon branch that the hero is in, such as `Gnomish Mines`.
        floors: Every level visited so far.
        identified: The kinds of potion, scroll, wand, ring and amulet that the hero has identified.
        last_prayer: The turn of the last prayer, or None before the first.
        traits: The resistances, powers and afflictions that the hero is known to have, such as `fire resistance`,
            `reflection`, `lycanthropy`, `an angry god` and `bad alignment`.
        in_town: Whether this level is Minetown.
        shop: The floor of the shop that the hero is in, or at the door of.
        since: The turn on which the hero first came to this level.
        debt: The gold owed to this level's shopkeepers.
        luck: The least that the hero's Luck can be, by what has happened. Below zero, a prayer fails.
        form: The species that the hero is polymorphed into.
        were: The kind of lycanthrope that the hero is, such as `werejackal`, if that is known.
        guesses: What the unidentified items in the inventory can still be.
        safe_prayer: The turn from which the prayer timeout has probably run low enough for a prayer in great trouble.
        load: The weight carried, and the room for more.
        needs: What the game still needs to be won, such as `the Book; the Amulet`.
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
    luck: int = 0
    form: str | None = None
    were: str | None = None
    guesses: tuple[str, ...] = ()
    safe_prayer: int = 0
    load: Load = Load()
    needs: str = ""


@dataclass(frozen=True)
class NetHackState:
    """All that an agent is told about the game at one decision.

    `map[y][x]` is the character that the map shows on a square. `unexplored` is whether the hero can walk to unseen
    ground.
    """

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
