"""The kinds that an unidentified item can be, and what a shop's prices tell. The facts are in data/items.yaml."""

import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from outlive.files.yaml import read_shipped
from outlive.worlds.nethack.bestiary import DATA
from outlive.worlds.nethack.item_names import count_of, enchantment_of

Kinds = frozenset[str]

# What a shopkeeper multiplies prices by, up to each charisma.
_MARKUPS = ((5, (2, 1)), (7, (3, 2)), (10, (4, 3)), (15, (1, 1)), (17, (3, 4)), (18, (2, 3)), (25, (1, 2)))
_MAX_FOUND_ENCHANTMENT = 5


class Group(BaseModel):
    """Kinds of item that can have the same look. data/items.yaml explains the fields."""

    looks: str
    prices: dict[int, tuple[str, ...]]
    prefix: str = ""
    look: str = "{}"
    shared: bool = False
    enchanted: bool = False

    @cached_property
    def kinds(self) -> dict[str, int]:
        """The base price of each kind."""
        return {kind: price for price, kinds in self.prices.items() for kind in kinds}


class _Table(BaseModel):
    """The contents of data/items.yaml."""

    groups: dict[str, Group]
    engraving: dict[re.Pattern[str], Kinds]
    silent_wands: Kinds
    silent_on_bare_floor: Kinds
    zapping: dict[str, Kinds]
    effects: dict[re.Pattern[str], Kinds]


class Customer(NamedTuple):
    """What about the hero changes prices. One who `looks_foolish` is a young Tourist, or shows a shirt or dunce cap."""

    charisma: int
    looks_foolish: bool


def groups() -> Iterable[Group]:
    return _table().groups.values()


@lru_cache(maxsize=2048)
def group_of(look: str) -> Group | None:
    """The group of an unidentified item that looks like this, such as `pink potion`. None for any other item."""
    return next((group for group in groups() if re.fullmatch(f"(?:{group.looks})(?: called .*)?", look)), None)


def kinds_for_sale_at(group: Group, name: str, price: int, customer: Customer) -> Kinds:
    """The kinds in the group for which a shop could ask this price for the whole stack `name`."""
    times, over = next(markup for most, markup in _MARKUPS if min(customer.charisma, 25) <= most)
    if customer.looks_foolish:
        times, over = 4 * times, 3 * over
    markups = ((times, over), (4 * times, 3 * over))  # one unidentified item in four costs a third more
    return frozenset(
        kind
        for kind, base in group.kinds.items()
        for value in _values(group, name, base)
        if any(_scaled(value, *markup) * count_of(name) == price for markup in markups)
    )


def kinds_bought_at(group: Group, name: str, offer: int, customer: Customer, *, is_stingy: bool) -> Kinds:
    """The kinds in the group for which a shop would make this offer. One keeper in four `is_stingy` over unknowns."""
    over = 3 if customer.looks_foolish else 2
    share = (3, 4 * over) if is_stingy and "stone" not in name else (1, over)
    return frozenset(
        kind
        for kind, base in group.kinds.items()
        if any(_scaled(value * count_of(name), *share) == offer for value in _values(group, name, base))
    )


def wands_that_say(said: str, *, over_words: bool) -> Kinds:
    """The wands that can give these messages when engraved with, `over_words` or on bare floor."""
    table = _table()
    told = next((kinds for message, kinds in table.engraving.items() if message.search(said)), None)
    return told or (table.silent_wands if over_words else table.silent_wands | table.silent_on_bare_floor)


def wands_that(behave: str) -> Kinds:
    """The wands that behave in this way when zapped, such as `send a beam`. data/items.yaml lists the ways."""
    return _table().zapping[behave]


def kinds_with_effect(said: str) -> Kinds:
    """The scrolls or potions that give these messages. Empty if the messages tell nothing."""
    return next((kinds for message, kinds in _table().effects.items() if message.search(said)), frozenset())


def _values(group: Group, name: str, base: int) -> list[int]:
    """What one such item may be worth, with its enchantment."""
    if not group.enchanted:
        return [base]
    shown = enchantment_of(name)
    enchantments = range(_MAX_FOUND_ENCHANTMENT + 1) if shown is None else [max(0, shown)]
    return [base + 10 * points for points in enchantments]


def _scaled(value: int, times: int, over: int) -> int:
    """A price times a fraction, rounded as the game does."""
    return max(1, (value * times * 10 // over + 5) // 10)


@cache
def _table() -> _Table:
    return read_shipped(DATA / "items.yaml", _Table)
