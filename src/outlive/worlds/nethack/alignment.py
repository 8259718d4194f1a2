"""Estimates the hero's alignment record, which the game hides. While it is below zero, every prayer fails.

The facts are in data/alignment.yaml and data/alignments.tsv.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from outlive.files.yaml import read_shipped
from outlive.worlds.nethack.bestiary import DATA, species_of
from outlive.worlds.nethack.grid import distance
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.player import Player

_USUAL_START = 10
_FIRST_LIMIT = 10  # gains stop here at first, and the limit then grows
_TURNS_PER_POINT_OF_LIMIT = 200
_UNKNOWN_VICTIM = -18  # the cost of killing a peaceful hobbit, which is among the dearest of the common creatures
_DIED_PEACEFUL = -5
_SIDES = {"lawful": 1, "neutral": 0, "chaotic": -1}
_KIN = {"dwarven": "dwarf", "gnomish": "gnome", "elven": "elf"}
_KILL = re.compile(r"You (?:kill|destroy) (.+)!")
_BLOW = re.compile(r"(?:You (?:hit|miss|kick|smite|strike)|The .+ hits) (the .+)[.!]")
_ANGER = re.compile(r"(.+) gets angry!")
_GROWL = re.compile(r"(The .+) (?:hisses|growls|roars|buzzes|squeals|screeches|neighs|wails|screams)!")
_DISMAY = re.compile(r'"(Gasp!|Uh-oh\.|Oh my!|What\?|Why\?)"|.+ turns to flee\.')
_UNAWARES = re.compile(r"^The (wand|spell) hits|is caught in the")  # these kill without angering first


class _Sign(BaseModel):
    """One entry of `signs` in data/alignment.yaml, which explains the fields."""

    message: re.Pattern[str]
    change: int = 0
    at_least: int | None = None
    lawful: bool = False


class _Table(BaseModel):
    """The contents of data/alignment.yaml."""

    start_at_zero: frozenset[str]
    signs: tuple[_Sign, ...]


class _Nature(NamedTuple):
    """One row of data/alignments.tsv, which explains the fields."""

    alignment: int
    always: str
    is_humanoid: bool


class Alignment:
    """Keeps `least`, the least that the hero's alignment record can be by what has been seen.

    The game fixes what a creature's death is worth when it makes the creature. So one that was peaceful costs as much
    to kill after it has turned hostile, and such creatures are counted as they are angered.
    """

    def __init__(self, character: str) -> None:
        words = character.split()
        self.least = _USUAL_START if _table().start_at_zero.isdisjoint(words) else 0
        self._kin = next((_KIN[word] for word in words if word in _KIN), None)
        self._side: int | None = None
        self._limit = _FIRST_LIMIT
        self._wronged = Counter[str]()
        """For each species, how many were peaceful until the hero angered them, and may still be alive."""
        self._angered: set[Monster] = set()
        """Those that have been counted there. They can pass for peaceful until they are looked at again."""
        self._in_view: list[Monster] = []
        """The monsters on the screen before the last key."""

    def hear(self, hero: Player, messages: list[str]) -> None:
        """Learn from the messages of one key."""
        side = _SIDES.get(hero.vitals.alignment, self._side)
        if self._side not in (None, side):  # a change of alignment wipes the record
            self.least = 0
        self._side = side
        self._limit = _FIRST_LIMIT + hero.turn // _TURNS_PER_POINT_OF_LIMIT
        if messages:
            victims = self._victims(hero, messages)
            self._count_anger(hero, messages, victims)
            for sign in filter(None, map(_sign_in, messages)):
                self._heed(sign)
            for species in victims:
                self._change(self._worth_of_killing(species))
        self._in_view = list(hero.monsters.visible.values())

    def _change(self, points: int) -> None:
        self.least = min(self.least + points, max(self.least, self._limit))

    def _heed(self, sign: _Sign) -> None:
        if sign.at_least is not None:
            self.least = max(self.least, sign.at_least)
        elif not sign.lawful or self._side == _SIDES["lawful"]:
            self._change(sign.change)

    def _victims(self, hero: Player, messages: list[str]) -> list[str]:
        """The species that the hero has just killed, where that can be told. Pets are left to their own sign."""
        killed = [name for name in _subjects(_KILL, messages) if not name.startswith("the poor ")]
        if len(killed) == 1 and ("Hallu" in hero.vitals.conditions or not _species_name(killed[0])):
            gone = [monster.name for monster in self._gone(hero) if distance(monster.at, hero.at) == 1]
            killed = gone if len(gone) == 1 else []
        elif "Hallu" in hero.vitals.conditions:
            killed = []
        return list(filter(None, map(_species_name, killed)))

    def _gone(self, hero: Player) -> list[Monster]:
        return [monster for monster in self._in_view if hero.monsters.visible.get(monster.at) is not monster]

    def _count_anger(self, hero: Player, messages: list[str], victims: list[str]) -> None:
        """Charge for the peaceful creatures that the hero has just angered, and add them to `_wronged`."""
        is_hallucinating = "Hallu" in hero.vitals.conditions
        calm = [each for each in self._in_view if each.attitude == "peaceful" and each not in self._angered]
        angry = ["" if is_hallucinating else _species_name(name) for name in _subjects(_ANGER, messages)]
        struck = self._struck(hero, calm, victims, [] if is_hallucinating else messages)
        if not angry and not struck:
            return
        # Every humanoid that looks on is angered too, and many say nothing of it.
        onlookers = [each for each in calm if _takes_offence(each.name)]
        angered = {*struck, *onlookers}
        self._angered |= angered
        wronged = Counter(_species_name(each.name) for each in angered) | Counter(angry)
        reactions = len(angry) + sum(map(bool, map(_DISMAY.fullmatch, messages)))  # some come from out of sight
        self._change(-max(wronged.total(), reactions))
        if any(map(_UNAWARES.search, messages)):
            self._change(_DIED_PEACEFUL * sum(_species_name(each.name) in victims for each in struck))
        if wronged.pop("", 0) and angry[:1] == [""]:  # its death will not be recognised, so it is paid for now
            self._change(_UNKNOWN_VICTIM)
        self._wronged += wronged

    def _struck(self, hero: Player, calm: list[Monster], victims: list[str], messages: list[str]) -> list[Monster]:
        """Those of the `calm` creatures that the hero has just attacked. Animals do not say that they are angry."""
        if not calm:
            return []
        hostile = {_species_name(each.name) for each in self._in_view if each not in calm}
        blows = {_species_name(name) for name in _subjects(_BLOW, messages)}
        growls = {_species_name(name) for name in _subjects(_GROWL, messages)}
        nearest_first = sorted(calm, key=lambda each: distance(each.at, hero.at))
        gone = self._gone(hero)
        struck = []
        for species in (blows - hostile) | (blows & growls) | set(victims):
            alike = (each for each in nearest_first if _species_name(each.name) == species)
            struck += [each for each in alike if species not in victims or each in gone][:1]
        return struck

    def _worth_of_killing(self, name: str) -> int:
        """What the death of one of this species adds to the record."""
        nature = _natures().get(name)
        species = species_of(name)
        if not nature or not species:
            return 0
        strength = abs(nature.alignment)
        is_coaligned = (nature.alignment > 0) - (nature.alignment < 0) == self._side
        was_peaceful = self._wronged[name] > 0 or self._kin in species.traits
        self._wronged -= Counter([name])
        if nature.always == "hostile":
            return 0 if is_coaligned else max(5, strength)
        if nature.always == "peaceful":
            return -3 * max(5, strength)
        if not is_coaligned:
            return strength
        return -3 * max(3, strength) if was_peaceful else max(3, strength)


def _subjects(pattern: re.Pattern[str], messages: Iterable[str]) -> list[str]:
    """The creature that each message of this pattern names."""
    return [match[1] for match in map(pattern.fullmatch, messages) if match]


def _species_name(name: str) -> str:
    species = species_of(name)
    return species.name if species else ""


def _takes_offence(name: str) -> bool:
    """Whether a peaceful creature with this name turns hostile when it sees another attacked."""
    nature = _natures().get(_species_name(name))
    return nature is not None and nature.is_humanoid and not re.search("priest|shopkeeper", name)


@lru_cache(maxsize=2048)
def _sign_in(message: str) -> _Sign | None:
    return next((sign for sign in _table().signs if sign.message.search(message)), None)


@cache
def _table() -> _Table:
    return read_shipped(DATA / "alignment.yaml", _Table)


@cache
def _natures() -> dict[str, _Nature]:
    rows = (line.split("\t") for line in (DATA / "alignments.tsv").read_text().splitlines() if line[0] != "#")
    return {name: _Nature(int(alignment), always, shape == "humanoid") for name, alignment, always, shape in rows}
