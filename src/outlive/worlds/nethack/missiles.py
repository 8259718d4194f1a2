"""Works out what a thrown item or a wand would hit, including the hero, for the `hazards` guard."""

import re
from typing import NamedTuple

from outlive.worlds.nethack.grid import OFFSETS
from outlive.worlds.nethack.state import Entity, NetHackState

_MAX_RANGE = 13  # a ray goes 7 to 13 squares, less 1 for each bounce and 2 for each monster that it hits
_LIKELY_RANGE = 11
_THROWING_RANGE = 9
SHOOTING_RANGE = 5
"""The skill `shoot` comes this near to its target."""
_WAND = re.compile(r"wand (?:of|called) ([a-z ]*[a-z])")
_TOUCH_NO_MONSTER = ("digging", "light", "nothing", "enlightenment", "create monster", "wishing", "secret door")
_HARMLESS_TO_ALL = ("probing",)
_HARMLESS_TO_PETS = ("speed monster", "make invisible", "polymorph", "teleportation", "undead turning", "opening")
_GEMS = re.compile(r"\bgems?\b|glass|diamond|ruby|rubies|emerald|sapphire|opal|crystal|jacinth|amethyst|garnet|topaz")


class _Ray(NamedTuple):
    """What a wand's ray does to the hero: the `harm`, the trait that `resists` it, and the HP that it can take."""

    harm: str
    resists: str
    damage: int | None


_RAYS = {
    "death": _Ray("kill you", "magic resistance", None),
    "sleep": _Ray("put you to sleep", "sleep resistance", None),
    "fire": _Ray("burn you to death", "fire resistance", 36),
    "cold": _Ray("freeze you to death", "cold resistance", 36),
    "lightning": _Ray("shock you to death", "shock resistance", 36),
    "magic missile": _Ray("kill you", "magic resistance", 12),
}


def symbol_at(state: NetHackState, square: tuple[int, int]) -> str:
    """The map's character for a square, which is a blank beyond the map."""
    x, y = square
    return (state.map[y][x : x + 1] if x >= 0 and 0 <= y < len(state.map) else "") or " "


def struck(state: NetHackState, used: str, step: tuple[int, int], *, is_zap: bool) -> list[Entity]:
    """The monsters that the item named `used` would harm if it went in the direction `step`, nearest first.

    A thrown item stops at the first monster, and a wand's effect goes on. `used` is "" if the item is not known.
    """
    monsters = {(each.x, each.y): each for each in state.entities if each.kind == "monster"}
    line = _line(state, step, _MAX_RANGE if is_zap else _THROWING_RANGE, stops_at_blank=False)
    in_line = [monsters[square] for square in line if square in monsters]
    if not is_zap:
        return [each for each in in_line[:1] if not _is_gift(state, used, each)]
    wand = _wand_of(used)
    if wand.startswith((*_TOUCH_NO_MONSTER, *_HARMLESS_TO_ALL)):
        return []
    return [each for each in in_line if each.attitude != "tame" or wand not in _HARMLESS_TO_PETS]


def backfire(state: NetHackState, letter: str, direction: str) -> str:
    """How zapping the wand with this letter in `direction` could ruin the hero, or "" if it could not.

    An unidentified wand counts if each kind that it can still be would do so, or if one that would is death.
    """
    harms = {wand: _backfire(state, wand, direction) for wand in _kinds_of(state, letter)}
    return harms.get("death") or (next(iter(harms.values()), "") if all(harms.values()) else "")


def _kinds_of(state: NetHackState, letter: str) -> list[str]:
    """The kinds that the wand with this letter can be, by its name or the hero's guess. Empty if neither tells."""
    item = next((item for item in state.inventory if item.letter == letter and item.category == "wands"), None)
    if not item:
        return []
    if named := _wand_of(item.name):
        return [named]
    guess = next((line[3:] for line in state.memory.guesses if line.startswith(f"{letter}: ")), "")
    return guess.partition(", ")[0].split("/") if guess else []


def _backfire(state: NetHackState, wand: str, direction: str) -> str:
    traits = state.memory.traits
    if direction == "self" and wand in ("death", "cancellation"):
        return "would kill you" if wand == "death" else "would blank and disenchant all that you carry"
    ray = _RAYS.get(wand)
    if not ray or ray.resists in traits or (wand == "fire" and "Slime" in state.vitals.conditions):
        return ""
    damage = ray.damage
    if direction == "self":  # this does double damage, and is not reflected
        return f"could {ray.harm}" if damage is None or state.vitals.hp <= 2 * damage else ""
    is_engulfed = any(each.kind == "monster" and not each.distance for each in state.entities)
    if "reflection" in traits or is_engulfed or (damage is not None and state.vitals.hp > damage):
        return ""
    reach = _MAX_RANGE if wand == "death" else _LIKELY_RANGE
    if direction in ("up", "down") or (direction in OFFSETS and _bounces_back(state, OFFSETS[direction], reach)):
        return f"could bounce back and {ray.harm}"
    return ""


def _bounces_back(state: NetHackState, step: tuple[int, int], reach: int) -> bool:
    """Whether a ray that can go `reach` squares in the direction `step` would come back to the hero."""
    line = _line(state, step, reach, stops_at_blank=True)
    # Only a death ray is feared enough to allow for its missing them.
    hits = (
        0
        if reach == _MAX_RANGE
        else sum(each.kind == "monster" and (each.x, each.y) in line for each in state.entities)
    )
    if 2 * (len(line) + 1) + 1 + 2 * hits > reach:
        return False
    x, y = line[-1] if line else (state.position.x, state.position.y)
    dx, dy = step
    # At a slant it glances off a wall, and comes back only from a corner.
    return not (dx and dy) or all(_stops(state, side, stops_at_blank=True) for side in ((x + dx, y), (x, y + dy)))


def _line(state: NetHackState, step: tuple[int, int], reach: int, *, stops_at_blank: bool) -> list[tuple[int, int]]:
    """The squares from the hero in the direction `step`, up to a wall or a closed door, and at most `reach`.

    A blank is rock or unseen, and `stops_at_blank` says which to take it for.
    """
    line = []
    for steps in range(1, reach + 1):
        square = (state.position.x + steps * step[0], state.position.y + steps * step[1])
        if _stops(state, square, stops_at_blank=stops_at_blank):
            break
        line.append(square)
    return line


def _stops(state: NetHackState, square: tuple[int, int], *, stops_at_blank: bool) -> bool:
    symbol = symbol_at(state, square)
    if symbol == " ":
        return stops_at_blank
    if symbol not in "|-+":
        return False
    there = (each for each in state.entities if (each.x, each.y) == square)
    return not any(each.kind == "item" or each.name in ("open door", "grave") for each in there)


def _wand_of(used: str) -> str:
    """The kind of wand that an item's name says it is, such as `sleep`, or "" if it does not say."""
    match = _WAND.search(used.partition(" named ")[0])
    return match[1] if match else ""


def _is_gift(state: NetHackState, used: str, monster: Entity) -> bool:
    """Whether throwing the item at the monster is no attack: food for a pet or an animal, or a gem for a unicorn."""
    if "unicorn" in monster.name and _GEMS.search(used):
        return True
    is_food = any(item.name == used and item.category == "comestibles" for item in state.inventory)
    is_domestic = re.search(r"\b(dog|kitten|housecat|large cat|pony|horse|warhorse)\b", monster.name)
    return is_food and (monster.attitude == "tame" or is_domestic is not None)
