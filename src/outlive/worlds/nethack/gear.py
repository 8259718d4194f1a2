"""Judges from their names which items are worth carrying and using. The knowledge is in data/gear.yaml."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from outlive.files.yaml import read_shipped
from outlive.worlds.nethack.bestiary import DATA
from outlive.worlds.nethack.item_names import count_of as count_of
from outlive.worlds.nethack.item_names import is_curse_known
from outlive.worlds.nethack.state import Item

_ENCHANTMENT = re.compile(r"(?<!\S)[+-]\d+")
_NOT_GEAR = re.compile(r"statue|figurine|\bspellbook|\bscroll|\bpotion|\btins? of")
_ARTIFACT = re.compile(r"^the .*\((weapon in|wielded)| named [A-Z].*\((weapon in|wielded)")
_MIN_GAIN = {"weapon": 3}  # how much better than the hero's own an item must be; 1 for the other slots


class _Supply(BaseModel):
    """A kind of consumable: the pattern of its names, and the most that is worth carrying."""

    names: re.Pattern[str]
    most: int


class _Want(BaseModel):
    """Other items that are worth carrying. data/gear.yaml explains the fields."""

    names: re.Pattern[str]
    most: int
    unless: re.Pattern[str] | None = None
    optional: bool = False


class _Table(BaseModel):
    """The contents of data/gear.yaml."""

    slots: dict[str, dict[re.Pattern[str], float]]
    ruinous_if_cursed: re.Pattern[str]
    magical: re.Pattern[str]
    worn_on_purpose: re.Pattern[str]
    supplies: dict[str, _Supply]
    relics: tuple[re.Pattern[str], ...]
    wants: tuple[_Want, ...]
    junk: tuple[re.Pattern[str], ...]


class Gear(NamedTuple):
    """A weapon or piece of armor: the slot that it is used in, such as `cloak`, and a score of how good it is."""

    slot: str
    worth: float


@lru_cache(maxsize=2048)
def gear_of(name: str) -> Gear | None:
    """Rate the weapon or armor with this name: where it is worn, and how good it is with its enchantment.

    Returns None for any other item.
    """
    name = name.partition(" (")[0]
    if _NOT_GEAR.search(name):
        return None
    for slot, kinds in _table().slots.items():
        for pattern, worth in kinds.items():
            if pattern.search(name):
                enchantment = sum(map(int, _ENCHANTMENT.findall(name)))
                return Gear(slot, worth + enchantment)
    return None


@lru_cache(maxsize=2048)
def supply_of(name: str) -> str | None:
    """The kind of supply that the item with this name is, such as `meal`, `missile` or `wand`, if it is one."""
    name = name.partition(" (")[0]
    if re.search("statue|figurine|spellbook|tins? of", name):
        return None
    return next((kind for kind, supply in _table().supplies.items() if supply.names.search(name)), None)


def is_in_use(item: Item) -> bool:
    """Whether the item is being worn or wielded."""
    return "(being worn)" in item.name or bool(re.search(r"\((weapon in|wielded)", item.name))


def is_cursed(name: str) -> bool:
    return bool(re.search(r"\bcursed\b", name))


def _is_paid_for(item: Item) -> bool:
    return "(unpaid" not in item.name


def is_relic(name: str) -> bool:
    """Whether the item is the Amulet of Yendor or one of the three that the invocation needs."""
    return any(relic.search(name) for relic in _table().relics)


def is_optional(name: str) -> bool:
    """Whether the item is wanted only while there is room to spare for food and better gear."""
    wants = [want for want in _table().wants if want.names.search(name)]
    return bool(wants) and not supply_of(name) and all(want.optional for want in wants)


def carried(inventory: Iterable[Item], supply: str) -> list[Item]:
    """The items of one kind of supply, such as `missile`, leaving out any that are in use or unpaid."""
    return [item for item in inventory if supply_of(item.name) == supply and not is_in_use(item) and _is_paid_for(item)]


def in_slot(inventory: Iterable[Item], slot: str) -> list[Item]:
    """The inventory items that fit a `slot`, such as `weapon`, best first. In a tie, the one in use is first."""
    found = []
    for item in inventory:
        gear = gear_of(item.name)
        if gear and gear.slot == slot:
            found.append((gear.worth, is_in_use(item), item))
    found.sort(key=lambda entry: entry[:2], reverse=True)
    return [item for _, _, item in found]


def in_use(inventory: Iterable[Item], slot: str) -> Item | None:
    """The item that is being worn or wielded in a `slot`, such as `weapon` or `cloak`, or None."""
    return next(filter(is_in_use, in_slot(inventory, slot)), None)


def is_slot_fixed(inventory: Sequence[Item], slot: str, character: str) -> bool:
    """Whether the gear in a slot cannot or should not be changed.

    That is so if a cursed item is in the way, if the weapon is an artifact, if a two-handed weapon rules out a shield,
    if an amulet or boots that cross water are worn, or if the hero is a Monk, who fights best with no body armor,
    shield or weapon.
    """
    if slot in ("amulet", "boots"):
        worn = (item.name for item in inventory if is_in_use(item) and slot in item.name.lower())
        if any(map(_table().worn_on_purpose.search, worn)):
            return True
    if character.endswith("Monk") and slot in ("body", "shield", "weapon"):
        return True
    if slot == "weapon" and any(_ARTIFACT.search(item.name) for item in inventory if is_in_use(item)):
        return True
    to_remove = [in_use(inventory, slot)]
    if slot == "body":
        to_remove.append(in_use(inventory, "cloak"))
    if any(item and is_cursed(item.name) for item in to_remove):
        return True
    return slot == "shield" and any("weapon in hands" in item.name for item in inventory)


def upgrades(inventory: Sequence[Item], character: str) -> list[Item]:
    """The carried weapons and armor that are better than those in use and can be put on: at most one for each slot.

    `character` names the hero's race and role, which matters because a Monk leaves some slots empty.
    """
    usable = [item for item in inventory if is_in_use(item) or _is_fit_to_try(item, inventory, character)]
    better = []
    for slot in _table().slots:
        ranked = in_slot(usable, slot)
        if ranked and not is_in_use(ranked[0]) and _worth(ranked[0]) > 0:
            better += [] if is_slot_fixed(inventory, slot, character) else [ranked[0]]
    return better


def awaits_curse_test(item: Item, character: str) -> bool:
    """Whether the item is gear that would be ruinous if cursed, and is not known not to be."""
    is_unknown = not is_in_use(item) and not is_curse_known(item.name, character)
    return is_unknown and bool(gear_of(item.name) and _table().ruinous_if_cursed.search(item.name))


def may_be_magical(name: str) -> bool:
    """Whether armor with this name may have a power that makes it worth keeping as a spare."""
    return bool(_table().magical.search(name)) and not is_cursed(name)


def _worth(item: Item | None) -> float:
    gear = gear_of(item.name) if item else None
    return gear.worth if gear else 0


def _is_fit_to_try(item: Item, inventory: Sequence[Item], character: str) -> bool:
    """Whether the item is gear of the hero's own, and is either not cursed or worth the risk."""
    gear = gear_of(item.name)
    if not gear or not _is_paid_for(item) or is_cursed(item.name):
        return False
    if is_curse_known(item.name, character):
        return True
    if awaits_curse_test(item, character):
        return False
    # A cursed weapon cannot be put down for a pick-axe or a better one.
    wielded = in_use(inventory, "weapon") if gear.slot == "weapon" else None
    return not wielded or gear.worth >= _worth(wielded) + _MIN_GAIN["weapon"]


@lru_cache(maxsize=4096)
def is_wanted(name: str, inventory: tuple[Item, ...], character: str) -> bool:
    """Whether an item on the floor is worth picking up: clearly better gear, or a thing that the hero is short of.

    `character` names the hero's race and role, which matters because a Monk leaves some slots empty.
    """
    table = _table()
    if "for sale" in name:
        return False
    if is_relic(name):  # even if one is carried, since an imitation has the name of the real Amulet
        return True
    if is_cursed(name) or any(junk.search(name) for junk in table.junk):
        return False
    if is_better_gear(name, inventory, character):
        return True
    supply = supply_of(name)
    if supply and sum(count_of(item.name) for item in carried(inventory, supply)) < table.supplies[supply].most:
        return True
    return any(_is_short_of(want, inventory) for want in table.wants if want.names.search(name))


def is_better_gear(name: str, inventory: Sequence[Item], character: str) -> bool:
    """Whether the item is a weapon or armor that the hero could use, and is clearly better than any that is carried."""
    gear = gear_of(name)
    is_two_handed = any(word in name for word in ("two-handed", "battle-", "double-headed", "long samurai"))
    if not gear or is_two_handed or is_slot_fixed(inventory, gear.slot, character):
        return False
    own = (item for item in in_slot(inventory, gear.slot) if is_in_use(item) or not is_cursed(item.name))
    return gear.worth >= max(0, _worth(next(own, None))) + _MIN_GAIN.get(gear.slot, 1)


def _is_short_of(want: _Want, inventory: Sequence[Item]) -> bool:
    if want.unless and any(want.unless.search(item.name) for item in inventory):
        return False
    return sum(count_of(item.name) for item in inventory if want.names.search(item.name)) < want.most


@cache
def _table() -> _Table:
    return read_shipped(DATA / "gear.yaml", _Table)
