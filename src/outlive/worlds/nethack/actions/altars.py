"""The skills of altars and temples: `offer` makes a sacrifice, and `donate` buys protection from a priest."""

import re
from typing import NamedTuple

from outlive.core.action import Action, Outcome
from outlive.worlds.nethack.actions import handling
from outlive.worlds.nethack.actions.interrupts import Interrupts
from outlive.worlds.nethack.actions.walking import walk
from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.console import ENTER
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import distance, key_to
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import Monster

_ALTAR = re.compile(r"There is an? (high )?altar to .+ \((\w+)\) here")
_PRIEST = re.compile(r"\bpriest(ess)?\b")
_RACES = {"dwarven": "dwarf", "gnomish": "gnome", "elven": "elf", "human": "human", "orcish": "orc"}
_UNICORNS = {"white unicorn": "lawful", "gray unicorn": "neutral", "black unicorn": "chaotic"}
_MAY_BE_A_PET = re.compile(r"\b(dog|kitten|housecat|large cat|pony|horse|warhorse) corpse| named ")
_DEADLY_TO_HANDLE = re.compile(r"atrice corpse|Death|Famine|Pestilence")
_KEPT_AS_FOOD = re.compile(r"(lizard|lichen) corpse")
_FRESH_TURNS = 50  # the gods take no older corpse
_TEMPLE_REACH = 5  # a priest keeps this close to the altar of a temple
_GOLD_PER_LEVEL = 400


class _Altar(NamedTuple):
    alignment: str
    is_high: bool


def go_to_altar(hero: Hero, interrupts: Interrupts) -> Outcome | None:
    """Walk to the nearest altar on this level. Returns None on arrival, or the outcome that stopped it."""
    if not hero.level.find(Terrain.ALTAR):
        hero.reveal_terrain()
    altars = hero.level.find(Terrain.ALTAR)
    if not altars:
        return Outcome.failed(Code.NO_TARGET, "No altar is known on this level.")
    stop = walk(hero, altars.__contains__, interrupts)
    hero.query_details(inventory=False)
    return stop


def offer(hero: Hero, item: str | None) -> Outcome:
    """Walk to an altar and sacrifice the item with this letter: a corpse, or the Amulet of Yendor.

    With no letter, sacrifice a corpse that lies on the altar or is carried, or else fetch a fresh one.
    """
    if failure := handling.missing(hero, item or "") or handling.cannot_handle(hero):
        return failure
    interrupts = Interrupts(hero)
    if stop := (None if item else _fetch_corpse(hero, interrupts)) or go_to_altar(hero, interrupts):
        return stop
    seen = _ALTAR.search(" ".join(hero.console.press(":")))
    if not seen:
        return Outcome.failed(Code.GAME_REFUSED, "You cannot tell whose altar this is.")
    altar = _Altar(seen[2], bool(seen[1]))
    held = [each for each in hero.inventory if (each.letter == item if item else _is_spare_corpse(each.name))]
    lying = [] if item else [name for name in hero.underfoot.items if "corpse" in name]
    objections = [_objection(hero, name, altar) for name in (*lying, *(each.name for each in held))]
    if not objections:
        return Outcome.failed(Code.NO_TARGET, "No fresh corpse is here, near or in your pack.")
    if all(objections):
        return Outcome.failed(Code.TOO_DANGEROUS, f"Not offered: {objections[0]}.")
    letter = next((each.letter for each in held if not _objection(hero, each.name, altar)), None)
    first_message = len(hero.messages)
    _sacrifice(hero, altar, letter, from_floor=not item and (not letter or _has_fresh_corpse(hero, hero.at, 0)))
    said = " ".join(hero.messages[first_message:])
    if stop := interrupts.hard_stop():
        return handling.after(said, stop)
    if "Nothing happens" in said:
        return Outcome.failed(Code.GAME_REFUSED, f"Nothing happens: a corpse must be under {_FRESH_TURNS} turns old.")
    if not re.search("is consumed|sacrifice disappears|blood covers", said):
        return Outcome.failed(Code.GAME_REFUSED, said or "Nothing was offered.")
    hero.effects.append("sacrificed")
    stop = interrupts.check()
    return handling.after(said, stop) if stop else Outcome.success(said)


def _sacrifice(hero: Hero, altar: _Altar, letter: str | None, *, from_floor: bool) -> None:
    """Offer the first fit corpse on the altar, if `from_floor`, or else the inventory item with this letter."""
    hero.press(f"#offer{ENTER}")
    while hero.prompt and hero.has_prompt("choice", "here; sacrifice"):
        name = re.sub(r"^There (is|are) | here; sacrifice.*", "", hero.prompt.text)
        if from_floor and not _objection(hero, name, altar):
            hero.press("y")
            return
        hero.press("n")
    if letter and hero.has_prompt("item"):
        hero.press(letter)
    if hero.has_prompt("item"):
        hero.cancel()


def _is_spare_corpse(name: str) -> bool:
    return "corpse" in name and not _KEPT_AS_FOOD.search(name)


def _objection(hero: Hero, name: str, altar: _Altar) -> str | None:
    """Why the item with this name must not be offered on this altar, or None if it may be."""
    is_own = altar.alignment == hero.vitals.alignment
    if "Amulet of Yendor" in name:
        if "imitation" in name:
            return "that Amulet is a fake"
        if not altar.is_high or not is_own:
            return f"the Amulet is for the {hero.vitals.alignment} high altar, and this altar is {_describe(altar)}"
        return None
    if "corpse" not in name:
        return "the gods take only corpses and the Amulet"
    if not is_own and (altar.is_high or altar.alignment == "unaligned" or _priest(hero)):
        return f"this altar is {_describe(altar)}, and its god or its priest would strike you"
    if not is_own and not {"an angry god", "bad alignment"}.isdisjoint(hero.knowledge.traits):
        return f"this altar is {altar.alignment}, and could convert you while your own god is angry"
    if any(unicorn in name and side == altar.alignment for unicorn, side in _UNICORNS.items()):
        return "a unicorn of the altar's alignment insults its god"
    return _unfit(hero, name)


def _describe(altar: _Altar) -> str:
    return f"{altar.alignment} and {'high' if altar.is_high else 'not high'}"


def _unfit(hero: Hero, corpse: str) -> str | None:
    """Why this corpse must not be offered on any altar, or None."""
    species = species_of(corpse)
    if not species or _DEADLY_TO_HANDLE.search(corpse):
        return f"{corpse} is not safe to handle"
    races = {*species.traits, *(("human",) if species.name.startswith("were") else ())}
    if any(word in hero.character and race in races for word, race in _RACES.items()):
        return f"{corpse} is of your own race"
    if _UNICORNS.get(species.name) == hero.vitals.alignment:
        return f"{corpse} is of your own alignment"
    return f"{corpse} may have been a pet" if _MAY_BE_A_PET.search(corpse) else None


def _fresh_corpses(hero: Hero, at: int, turns_to_come: int) -> list[str]:
    """The corpses on a square that are fit to offer, and will still be fresh after that many turns."""
    level = hero.level
    ages = {name: level.corpse_age(at, name, hero.turn) for name in level.item_names(at) or (level.names.get(at, ""),)}
    fresh = (name for name, age in ages.items() if age is not None and age + turns_to_come < _FRESH_TURNS)
    return [name for name in fresh if not _unfit(hero, name)]


def _has_fresh_corpse(hero: Hero, at: int, turns_to_come: int) -> bool:
    return bool(_fresh_corpses(hero, at, turns_to_come))


def _fetch_corpse(hero: Hero, interrupts: Interrupts) -> Outcome | None:
    """Unless a corpse is at hand, go and pick up one that will be fresh at the altar. Returns what stopped that."""
    level = hero.level
    altars = level.find(Terrain.ALTAR)
    if not altars or any(_is_spare_corpse(item.name) and not _unfit(hero, item.name) for item in hero.inventory):
        return None
    places = [
        at
        for at in sorted(set(level.deaths) - level.shop_floor)
        if _has_fresh_corpse(hero, at, distance(hero.at, at) + min(distance(at, altar) for altar in altars))
    ]
    if not places or set(places) & set(altars):
        return None
    if stop := walk(hero, places.__contains__, interrupts):
        return stop
    hero.query_details(inventory=False)
    if corpses := _fresh_corpses(hero, hero.at, 0):
        handling.take(hero, corpses[:1])
    return interrupts.check()


def _priest(hero: Hero) -> Monster | None:
    """The nearest peaceful priest in view who tends an altar. Any other takes offence at being spoken to."""
    altars = hero.level.find(Terrain.ALTAR)
    priests = (
        monster
        for monster in hero.monsters.visible.values()
        if monster.attitude == "peaceful" and _PRIEST.search(monster.name)
        if any(distance(monster.at, altar) <= _TEMPLE_REACH for altar in altars)
    )
    return min(priests, key=lambda monster: (distance(monster.at, hero.at), monster.at), default=None)


def donate(hero: Hero) -> Outcome:
    """Walk up to a temple's priest, and give the least gold that buys protection."""
    if failure := handling.cannot_handle(hero, "Blind", "Hallu", "Deaf"):
        return failure
    gold = _GOLD_PER_LEVEL * hero.vitals.xp_level
    if hero.vitals.gold < gold:
        return Outcome.failed(Code.NOT_READY, f"Protection costs {gold} gold, and you have {hero.vitals.gold} in hand.")
    hero.reveal_terrain()  # the priest may have been standing on the altar
    altars = hero.level.find(Terrain.ALTAR)
    nobody = Outcome.failed(Code.NO_TARGET, "No peaceful priest is known at an altar on this level.", Action("explore"))
    if not altars:
        return nobody

    def is_near_enough(at: int) -> bool:
        priest = _priest(hero)
        return distance(at, priest.at) == 1 if priest else any(distance(at, altar) <= 1 for altar in altars)

    interrupts = Interrupts(hero)
    if stop := walk(hero, is_near_enough, interrupts):
        return stop
    if failure := handling.cannot_handle(hero, "Conf", "Stun"):
        return failure
    priest = _priest(hero)
    if not priest:
        return nobody
    armor_class = hero.vitals.armor_class
    said = hero.press(f"#chat{ENTER}")
    if hero.has_prompt("direction"):
        said = hero.press(key_to(hero.at, priest.at))
    if not hero.has_prompt("text", "How much will you offer"):
        return interrupts.hard_stop() or Outcome.failed(Code.GAME_REFUSED, " ".join(said))
    if "devotion has been rewarded" not in " ".join(hero.press(f"{gold}{ENTER}")):
        return Outcome.failed(Code.GAME_REFUSED, f"You gave {gold} gold for nothing: past 9 points, it seldom works.")
    hero.effects.append("bought protection")
    return Outcome.success(f"You gave {gold} gold, and AC went from {armor_class} to {hero.vitals.armor_class}.")
