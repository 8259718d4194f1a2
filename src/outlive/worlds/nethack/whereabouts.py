"""Where items are: what the hero has dropped or must come back for, what containers hold and what shops sell."""

import re
from collections.abc import Iterator
from itertools import takewhile

from outlive.worlds.nethack import gear
from outlive.worlds.nethack.grid import OFFSETS, coords, neighbour
from outlive.worlds.nethack.item_names import count_of, kind_of, price_of
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.player import Player
from outlive.worlds.nethack.state import Item

Place = tuple[Level, int]

_DROPPED = re.compile(r"You drop (.+)\.|There is .+ flash as (.+) hits? the altar\.|(.+) lands? on the altar\.")
_PICKED_UP = re.compile(r"(?:You have .+ lifting )?[a-zA-Z$] - (.+)\.")
_HOLDS = re.compile(r" containing (\d+) item")
_PILE_TITLE = "Things that are here:"
_MAX_THROW_SQUARES = 13


class Whereabouts:
    """What the hero remembers of items that are not in the inventory."""

    def __init__(self) -> None:
        self.unwanted: dict[tuple[Level, str], int] = {}
        """For each level and kind of item that was dropped or given up there, its square."""
        self.thrown: dict[tuple[Level, str], int] = {}
        """For each level and kind of weapon that was thrown there, how many the hero had before."""
        self.left: dict[Place, list[str]] = {}
        """The names of items that a skill has put down, and that must be fetched again."""
        self.in_boxes: dict[Place, tuple[str, ...]] = {}
        """What the containers on a square held when they were last opened."""
        self.in_bags: dict[str, tuple[str, ...]] = {}
        """The same for carried containers, by inventory letter."""
        self.digger_bag: str | None = None
        """The letter of the bag in which a digging tool was hidden from a shopkeeper, until it is taken out."""
        self.checked_for_traps: set[Place] = set()

    def hear(self, hero: Player, messages: list[str]) -> None:
        """Learn from the messages of one key what was dropped, picked up or walked over."""
        for index, message in enumerate(messages):
            if name := dropped_in(message):
                self.give_up(hero, name)
            elif taken := _PICKED_UP.fullmatch(message):
                if self.unwanted.get((hero.level, kind_of(taken[1]))) == hero.at:
                    del self.unwanted[hero.level, kind_of(taken[1])]
            elif not hero.awaits_command or "Hallu" in hero.vitals.conditions:
                continue
            elif message.startswith("You see here "):
                hero.level.piles[hero.at] = (message.removeprefix("You see here ").removesuffix("."),)
            elif message == _PILE_TITLE:
                lines = takewhile(lambda line: not line.endswith((".", "!", '"')), messages[index + 1 :])
                hero.level.piles[hero.at] = tuple(lines)

    def give_up(self, hero: Player, name: str) -> None:
        """Record that the item with this name, which lies under the hero, is not to be gathered."""
        self.unwanted[hero.level, kind_of(name)] = hero.at
        self.thrown.pop((hero.level, kind_of(name)), None)

    def record_throw(self, hero: Player, item: Item, direction: str | None) -> None:
        """Record that the item is about to be thrown, so that it is fetched again if it is a weapon."""
        if item.category == "weapons":
            key = (hero.level, kind_of(item.name))
            self.thrown[key] = max(self.thrown.get(key, 0), _count_carried(hero, key[1]))
        at: int | None = hero.at
        for _ in range(_MAX_THROW_SQUARES if direction in OFFSETS else 0):
            at = None if at is None else neighbour(at, str(direction))
            if at is not None and len(hero.level.piles.get(at, ())) > 1:  # a pile looks the same with one more on it
                del hero.level.piles[at]

    def was_thrown(self, hero: Player, name: str) -> bool:
        """Whether the item is of a kind that the hero threw on this level, and has not yet got back."""
        had = self.thrown.get((hero.level, kind_of(name)))
        return had is not None and not price_of(name) and _count_carried(hero, kind_of(name)) < had

    def is_unwanted(self, level: Level, at: int, name: str) -> bool:
        """Whether the item was dropped on purpose. A pet may have moved it, but a supply elsewhere is another one.

        So is an Amulet of Yendor, which may be the real one.
        """
        dropped_at = self.unwanted.get((level, kind_of(name)))
        if dropped_at is None:
            return False
        return dropped_at == at or not (gear.supply_of(name) or gear.is_relic(name) or "gold piece" in name)

    def contents(self, bag: Item) -> tuple[str, ...] | None:
        """What a carried container holds, or None if that is not known."""
        if re.match(r"\S+ empty ", bag.name):
            return ()
        count, seen = _HOLDS.search(bag.name), self.in_bags.get(bag.letter, ())
        return seen if count and int(count[1]) == len(seen) else None

    def wares(self, level: Level) -> Iterator[tuple[int, str]]:
        """Yield the square and name of each item on the level whose price has been seen."""
        for at in sorted(level.shop_floor.intersection(level.piles)):
            yield from ((at, name) for name in level.piles[at] if price_of(name))

    def details(self, hero: Player) -> Iterator[str]:
        """Yield a line for each container that is not empty, and for each thing that must be fetched."""
        for item in hero.inventory:
            if contents := self.contents(item):
                yield f"In {item.letter} ({kind_of(item.name)}): {'; '.join(contents)}"
        for title, places in (("In the container", self.in_boxes), ("Left to fetch", self.left)):
            for (level, at), names in places.items():
                if names:
                    yield f"{title} at {coords(at)} on {name_of(level)}: {'; '.join(names)}"


def _count_carried(hero: Player, kind: str) -> int:
    return sum(count_of(item.name) for item in hero.inventory if kind_of(item.name) == kind)


def dropped_in(message: str) -> str | None:
    """The name of the item that the message says was dropped, if it does."""
    match = _DROPPED.fullmatch(message)
    name = match[match.lastindex or 0] if match else ""
    return name[:1].lower() + name[1:] or None


def name_of(level: Level) -> str:
    return f"{level.label} ({level.branch})"
