"""The verbs for finding and using items."""

import re
from typing import Annotated, Literal

from pydantic import Field

from outlive.core.verb import Params
from outlive.worlds.nethack import facts
from outlive.worlds.nethack.actions import altars, commands, containers, handling, identifying, items, locks, shops
from outlive.worlds.nethack.params import (
    Aimed,
    Cast,
    Engrave,
    Held,
    ItemLetter,
    Letter,
    Line,
    OptionalHeld,
    OptionalSquare,
    Pickup,
    Throw,
)
from outlive.worlds.nethack.verbs.handler import XY_OR_NOTHING, handler

# The letters are kept apart, so that a word such as "dagger" is never taken for five items.
Letters = Annotated[
    str,
    Field(
        pattern=r"^[a-zA-Z$#-]([ ,]+[a-zA-Z$#-])*$",
        title="letters",
        description="one letter, or several with spaces between",
        examples=list("abcdefgh"),
    ),
]


class Drop(Params):
    item: Letters
    count: Annotated[int, Field(ge=1, le=999_999, title="n")] | None = None


class Dip(Held):
    into: Letter | None = None


class Read(Held):
    target: Letters | None = None


class Name(Params):
    text: Line  # first, as for `engrave`, so that one order of parameters suits every verb
    item: ItemLetter


class Loot(OptionalHeld):
    take: Line | None = None
    put: Letters | None = None


class Identify(Params):
    by: Literal["altar", "price", "engraving"]


class Buy(Params):
    name: Line


class Sell(Params):
    item: Letters


def _letters(text: str | None) -> list[str]:
    """The different letters in a parameter such as `a b c`, in order."""
    return list(dict.fromkeys(re.findall(r"[^ ,]", text or "")))


SKILLS = (
    handler("forage", Params, lambda hero, _: items.forage(hero), "Go and eat a corpse marked [safe to eat]."),
    handler(
        "gather",
        Params,
        lambda hero, _: items.gather(hero),
        "Fetch the items marked [useful].",
    ),
    handler(
        "equip",
        Params,
        lambda hero, _: items.equip(hero),
        "Use your best weapon and armor, and drop worse armor.",
    ),
    handler(
        "loot",
        Loot,
        lambda hero, params: containers.loot(hero, params.item, params.take, _letters(params.put)),
        'Open your bag, or else the nearest box. take is part of a name, or "all".',
    ),
    handler(
        "unlock",
        OptionalSquare,
        lambda hero, params: locks.unlock(hero, params.at),
        "Unlock or force a door or box.",
        forms=XY_OR_NOTHING,
    ),
    handler(
        "identify",
        Identify,
        lambda hero, params: identifying.identify(hero, params.by),
        "Test your items for curses, price them in a shop, or test your wands.",
    ),
    handler("buy", Buy, lambda hero, params: shops.buy(hero, params.name), "Fetch and pay for a shop's item."),
    handler("sell", Sell, lambda hero, params: shops.sell(hero, _letters(params.item)), "Sell in the nearest shop."),
    handler("rub", Held, lambda hero, params: identifying.rub(hero, params.item), "Rub a lamp."),
    handler(
        "offer",
        OptionalHeld,
        lambda hero, params: altars.offer(hero, params.item),
        "Take a fresh corpse, or the Amulet, to an altar.",
        aliases=("sacrifice",),
    ),
    handler("donate", Params, lambda hero, _: altars.donate(hero), "Buy protection from a priest."),
)
BASIC_VERBS = (
    handler(
        "pickup",
        Pickup,
        lambda hero, params: commands.pickup(hero, params.name),
        "Pick up all that is here, or what matches name.",
    ),
    handler(
        "eat",
        OptionalHeld,
        lambda hero, params: commands.consume(hero, "e", params.item),
        "Eat an item, or food on the floor.",
    ),
    handler(
        "quaff",
        OptionalHeld,
        lambda hero, params: commands.consume(hero, "q", params.item),
        "Drink a potion, or from a fountain.",
        aliases=("drink",),
    ),
    handler(
        "wield", Held, lambda hero, params: commands.use(hero, "w", params.item), 'Wield a weapon; "-" is bare hands.'
    ),
    handler(
        "wear",
        Held,
        lambda hero, params: commands.use(hero, "W", params.item),
        "Put on armor or an accessory.",
    ),
    handler("remove", Held, lambda hero, params: commands.use(hero, "T", params.item), "Take off a worn item."),
    handler(
        "drop",
        Drop,
        lambda hero, params: handling.drop(hero, _letters(params.item), params.count),
        'Drop items, as in "a b".',
    ),
    handler(
        "read",
        Read,
        lambda hero, params: identifying.read(hero, params.item, _letters(params.target)),
        "Read a scroll or spellbook. target is what to identify or charge.",
    ),
    handler("name", Name, lambda hero, params: handling.name(hero, params.item, params.text), "Name an item."),
    handler("zap", Aimed, lambda hero, params: commands.use(hero, "z", params.item, params.direction), "Zap a wand."),
    handler(
        "cast",
        Cast,
        lambda hero, params: commands.cast_spell(hero, params.spell, params.direction),
        "Cast a spell or, with none, list your spells.",
        cost=facts.spell_cost,
        price=f"{facts.MIN_SPELL_POWER} power for each level of the spell",
    ),
    handler(
        "throw",
        Throw,
        lambda hero, params: commands.use(hero, "t", params.item, params.direction),
        "Throw or fire an item.",
    ),
    handler(
        "apply",
        Aimed,
        lambda hero, params: commands.apply(hero, params.item, params.direction),
        "Use a tool.",
    ),
    handler(
        "engrave",
        Engrave,
        lambda hero, params: commands.engrave(hero, params.text, params.item),
        "Write on the floor, by default with a finger.",
    ),
    handler(
        "dip",
        Dip,
        lambda hero, params: commands.dip(hero, params.item, params.into),
        "Dip an item into a potion, or a fountain here.",
    ),
    handler("pay", Params, lambda hero, _: commands.pay(hero), "Pay a shopkeeper."),
    handler("pray", Params, lambda hero, _: commands.pray(hero), "Pray to your god."),
)
