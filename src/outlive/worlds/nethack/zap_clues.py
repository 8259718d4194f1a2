"""Works out what a zap shows about a wand that the game does not then identify. The kinds are in data/items.yaml."""

import re
from typing import NamedTuple

from outlive.worlds.nethack import item_kinds
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, OFFSETS, distance, neighbour
from outlive.worlds.nethack.item_kinds import Kinds
from outlive.worlds.nethack.monsters import MIMIC, UNSEEN, Monster
from outlive.worlds.nethack.player import Player

_SURE_REACH = 6  # a beam goes at least this far before it meets a monster
_MAX_MOVE = 3  # the most squares that a monster covers while the hero zaps
_OTHER_FATE = re.compile(r"kill|destroy|turns into|hides|disappears|vanishes|falls|escapes|jumps|trap")
_COMES_AND_GOES = re.compile(r"nymph|leprechaun|tengu|quantum mechanic|mimic|piercer|lurker|trapper|invisible")
_UNRELIABLE_SIGHT = frozenset({"Blind", "Hallu", "Conf", "Stun"})


class Mark(NamedTuple):
    """The `monster` that a beam is sure to hit, its square before the zap, and whether a step would keep it in view."""

    monster: Monster
    at: int
    is_in_the_open: bool


def mark_of(hero: Player, direction: str | None) -> Mark | None:
    """The monster that a wand zapped in `direction` would hit first, if its fate would tell something."""
    if direction not in OFFSETS or hero.engulfed or not _UNRELIABLE_SIGHT.isdisjoint(hero.vitals.conditions):
        return None
    level = hero.level
    at: int | None = hero.at
    for _ in range(_SURE_REACH):
        at = None if at is None else neighbour(at, str(direction))
        if at is None or not level.costs[at] or level.terrain[at] is Terrain.CLOSED_DOOR:
            return None
        if monster := hero.monsters.visible.get(at):
            is_plain = monster.name not in (UNSEEN, MIMIC) and not _COMES_AND_GOES.search(monster.name)
            if monster.attitude != "hostile" or not is_plain or monster.is_covetous:
                return None
            is_lit = all(level.glyph(near).symbol not in " #" for near in NEIGHBOURS[at])
            return Mark(monster, at, is_lit or monster.passive)
    return None


def kinds_after(hero: Player, mark: Mark | None, said: str) -> Kinds:
    """What a wand can be that asked for a direction and stayed unidentified, after the game `said` this.

    `mark` is what `mark_of` gave before the zap.
    """
    kinds = item_kinds.wands_that("send a beam")
    if not mark or _OTHER_FATE.search(said):
        return kinds
    monster = mark.monster
    alike = [each for each in hero.monsters.visible.values() if each.name == monster.name]
    if alike == [monster] and monster.at == mark.at:
        return kinds - item_kinds.wands_that("always remove a monster from view")
    if mark.is_in_the_open and all(distance(each.at, mark.at) > _MAX_MOVE for each in alike):
        return item_kinds.wands_that("can remove a monster from view")
    return kinds
