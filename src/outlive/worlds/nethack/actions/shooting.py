"""The skill `shoot`: get in line with a monster, and throw things or zap a wand at it."""

import re
from dataclasses import replace

from outlive.core.action import Outcome
from outlive.worlds.nethack import gear, missiles
from outlive.worlds.nethack.actions import commands
from outlive.worlds.nethack.actions.interrupts import Interrupts
from outlive.worlds.nethack.actions.walking import Walker
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import OFFSETS, coords, direction_to, distance, neighbour, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.paths import passable
from outlive.worlds.nethack.perception import perceive
from outlive.worlds.nethack.state import Item, Position

_MAX_SHOOTING_STEPS = 40  # steps and shots together
_CANNOT_SHOOT = re.compile(r"^You (cannot|can't|are physically incapable)|is welded|too heavy")


def shoot(hero: Hero, at: int, letter: str | None) -> Outcome:
    """Get in line with the hostile monster on the square `at`, and throw missiles at it or zap a wand once.

    `letter` names the item to use. Without it, the hero's own daggers or darts are thrown.
    """
    target = hero.monsters.visible.get(at)
    interrupts = Interrupts(hero)
    if not target or target.attitude != "hostile":
        return Outcome.failed(Code.NO_TARGET, f"No hostile monster is at {coords(at)}.")
    if not _missile(hero, letter):
        wanted = f"item {letter!r}" if letter else "daggers or darts"
        return Outcome.failed(Code.NO_SUCH_ITEM, f"You have no {wanted}.")
    hero.monsters.announce(hero.at)
    first_message = len(hero.messages)
    firing_squares: set[int] = set()
    walker = Walker(hero, lambda square: square in firing_squares)
    for steps in range(_MAX_SHOOTING_STEPS):
        firing_squares = _firing_squares(hero, target)
        if hero.monsters.visible.get(target.at) is not target:
            return Outcome.success(
                _kill_report(hero, target, first_message) or f"The {target.name} is no longer in view."
            )
        missile = _missile(hero, letter)
        if not missile:
            return Outcome.failed(Code.NO_SUCH_ITEM, f"You have nothing more to throw, and the {target.name} lives.")
        is_wand = missile.category == "wands"
        # A zap from where the hero stood is for the `hazards` guard to judge, so that the agent can insist on it.
        if is_wand and (steps or hero.at not in firing_squares):
            harms = _backfires(hero, missile, target, firing_squares)
            firing_squares = {at for at, harm in harms.items() if not harm}
            if harms and not firing_squares:
                message = f"From every square in line with the {target.name}, the wand {min(harms.values())}."
                return Outcome.failed(Code.TOO_DANGEROUS, message)
        is_in_line = hero.at in firing_squares
        if is_in_line:
            shot_message = len(hero.messages)
            commands.use(hero, "z" if is_wand else "t", missile.letter, direction_to(hero.at, target.at))
            if refusal := next((each for each in hero.messages[shot_message:] if _CANNOT_SHOOT.search(each)), None):
                return Outcome.failed(Code.GAME_REFUSED, refusal)
            hero.query_details(inventory=True)
            hero.effects.append("shot")
            if _reports_kill(hero.messages[shot_message:]) and hero.monsters.visible.get(target.at) is not target:
                hero.monsters.forget(target)  # or `fight` would wait for a covetous one on the stairs
        elif stop := walker.advance():
            message = f"Cannot get in line with the {target.name}. {stop.message}"
            return Outcome.failed(stop.code, message, *(each for each in stop.alternatives if each.verb != "shoot"))
        if stop := interrupts.check(fighting=True):
            return replace(stop, message=f"{_kill_report(hero, target, first_message)} {stop.message}".lstrip())
        if is_in_line and is_wand:  # charges are scarce, so the agent decides on each
            return Outcome.success(" ".join(hero.messages[-3:]) or "You zapped it, to no visible effect.")
    return Outcome.failed(Code.NO_PATH, f"The {target.name} keeps out of line.")


def _kill_report(hero: Hero, target: Monster, first_message: int) -> str:
    """A sentence that says `target` was killed, if `hero.messages` report a kill from index `first_message` on.

    Otherwise an empty string.
    """
    has_killed = _reports_kill(hero.messages[first_message:])
    return f"Killed the {target.name}. gather takes back what you threw." if has_killed else ""


def _missile(hero: Hero, letter: str | None) -> Item | None:
    """The inventory item with this letter or, with no letter, the first missile that the hero carries."""
    chosen = [item for item in hero.inventory if item.letter == letter]
    return next(iter(chosen if letter else gear.carried(hero.inventory, "missile")), None)


def _firing_squares(hero: Hero, target: Monster) -> set[int]:
    """The squares from which the hero could shoot `target`: in range, in a clear line, with no peaceful monster beyond.

    The squares next to a gas spore are left out, because its explosion reaches them.
    """
    level = hero.level
    peacefuls = [each.at for each in hero.monsters.visible.values() if each.attitude == "peaceful"]
    firing_squares = set()
    for direction in OFFSETS:
        if any(_is_behind(target.at, peaceful, direction) for peaceful in peacefuls):
            continue
        at = neighbour(target.at, direction)
        while at is not None and distance(at, target.at) <= missiles.SHOOTING_RANGE:
            if not passable(level, at) or level.terrain[at] is Terrain.CLOSED_DOOR or at in hero.monsters.visible:
                break
            if target.name != "gas spore" or distance(at, target.at) > 1:
                firing_squares.add(at)
            at = neighbour(at, direction)
    return firing_squares


def _backfires(hero: Hero, wand: Item, target: Monster, squares: set[int]) -> dict[int, str]:
    """For each square, how the wand could ruin a hero who zapped it at `target` from there, or ""."""
    state = perceive(hero)
    return {
        at: missiles.backfire(
            replace(state, position=Position(*xy(at), hero.level.label)), wand.letter, direction_to(at, target.at)
        )
        for at in squares
    }


def _is_behind(target: int, other: int, direction: str) -> bool:
    """Whether a shot at the square `target` could fly on and hit the square `other`.

    `direction` is the compass direction from the target to the shooter.
    """
    x, y = xy(target)
    dx, dy = OFFSETS[direction]
    gap = distance(target, other)
    return gap <= 2 * missiles.SHOOTING_RANGE and xy(other) == (x - gap * dx, y - gap * dy)


def _reports_kill(messages: list[str]) -> bool:
    return any(message.startswith(("You kill", "You destroy")) for message in messages)
