"""Decides when a running action must stop and hand control back to the agent, and deals with what need not stop it."""

import re
from functools import cache
from pathlib import Path

from outlive.core.action import Outcome
from outlive.core.codes import Status
from outlive.files.yaml import read_shipped
from outlive.worlds.nethack.actions import swapping
from outlive.worlds.nethack.bestiary import fears_elbereth
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.dungeon import SOKOBAN
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, coords, distance, key_to, square, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import UNSEEN, Monster
from outlive.worlds.nethack.paths import Routes
from outlive.worlds.nethack.threats import is_trivial, safe_hp

_MAX_TURNS = 400  # of one action
_MAX_CHECKS = 1000  # bounds an action whose keys take no game time
_HUNGER_RANKS = {"Weak": 2, "Fainting": 3, "Fainted": 3}
_LOADS = (None, "Burdened", "Stressed", "Strained", "Overtaxed", "Overloaded")
_HARMLESS_CONDITIONS = ("Deaf", "Fly", "Ride")
_SAFE_HEALTH = 0.6  # below this share of the maximum, any damage stops a skill that is not a fight
_LOW_HEALTH, _LOW_HP = 0.2, 5  # at these a prayer may help, so each wound is worth a decision
_MAX_BLOWS_IN_PASSING = 15
_FEARLESS_STEPS = 3
_MAX_APPROACH_COST = 20  # a monster with a longer way round is behind a wall, and no threat yet


def interrupted(code: Code, message: str) -> Outcome:
    return Outcome(Status.INTERRUPTED, code, message)


def sighting(monster: Monster) -> Outcome:
    return Outcome.success(f"Found a {monster.attitude} {monster.name} at {coords(monster.at)}.", code=Code.FOUND)


def strike(hero: Hero, at: int) -> bool:
    """Attack the adjacent square `at`, whether or not a monster shows there. Returns whether that killed one."""
    target = hero.monsters.visible.get(at)
    has_killed = any(
        message.startswith(("You kill", "You destroy")) for message in hero.press("F" + key_to(hero.at, at))
    )
    if has_killed and target:
        hero.effects.append(f"killed {target.name}")
        hero.monsters.forget(target)
    return has_killed


def stands_on_elbereth(hero: Hero) -> bool:
    """Whether Elbereth was underfoot when the hero last looked down."""
    return (hero.underfoot.engraving or "").lower() == "elbereth"


class Interrupts:
    """Detects the events that should stop a running action: a real threat, news that matters, or the game's question.

    An action creates one when it begins, and calls `check` after every key, which compares the game with that start.
    If it `defends`, trivial monsters are killed in passing. A fight stops at this share of hit points: `min_health`.
    An action that `trusts_elbereth` keeps writing that word, so it stops only for enemies that do not fear it, and
    for as much damage as a fight does.
    """

    def __init__(
        self, hero: Hero, *, defends: bool = True, min_health: float = 0.5, trusts_elbereth: bool = False
    ) -> None:
        self._hero = hero
        self._defends = defends and not trusts_elbereth
        self._trusts_elbereth = trusts_elbereth
        self._min_health = min_health
        self._level = hero.level
        self._teleports = hero.teleports
        self._turn = hero.turn
        self._vitals = hero.vitals
        self._hp_lost = hero.console.hp_lost
        self._adjacent = hero.monsters.threats(hero.at, within=1)
        self._knows_of_unseen = any(monster.name == UNSEEN for monster in self._adjacent)
        self._known_kinds = {each.name for each in hero.monsters.visible.values()} - {UNSEEN}
        foes = (each.name for each in hero.monsters.threats(hero.at))
        self._began_low = hero.vitals.hp <= max(min_health * hero.vitals.max_hp, safe_hp(foes, hero.vitals))
        self._sanctuary = hero.at if stands_on_elbereth(hero) else None
        self._messages_read = len(hero.messages)
        self._checks = 0

    def check(self, *, fighting: bool = False, on_elbereth: bool = False) -> Outcome | None:
        """Return the outcome with which the running action should stop, or None if it may go on.

        It first kills any trivial monster next to the hero, which takes turns but never moves the hero.
        With `fighting`, light damage and the approach of known enemies do not stop the action. With `on_elbereth` (the
        hero stands on the word that scares monsters), enemies do not stop it until the hero is hurt.
        """
        hero = self._hero
        self._checks += 1
        # To strike from Elbereth would erase it, and cost alignment.
        defends = self._defends and not fighting and not on_elbereth and hero.at != self._sanctuary
        for blows in range(_MAX_BLOWS_IN_PASSING + 1):
            if hero.has_prompt("text", "Call a"):  # the game offers to name a potion that a monster used
                hero.cancel()
            may_strike = defends and blows < _MAX_BLOWS_IN_PASSING
            hostile = None if on_elbereth else self._hostile(fighting=fighting, ignores_trivial=may_strike or fighting)
            damage = self._damage(fighting=fighting or self._trusts_elbereth, is_tolerant=defends)
            stops = [stop for stop in (self.hard_stop(), self._news(), damage, hostile, self._condition()) if stop]
            if stops:
                # Danger comes first, or an open question would hide the attack that came with it.
                return min(stops, key=lambda stop: stop.status is Status.SUCCESS)
            near = hero.monsters.threats(hero.at, within=1) if may_strike and hero.turn < hero.last_turn else []
            pest = next((monster for monster in near if is_trivial(monster, hero)), None)
            if not pest:
                break
            if "weapon" in hero.put_aside:
                swapping.put_back(hero, "weapon")
            else:
                strike(hero, pest.at)
        if not fighting and (sought := hero.monsters.sought()):
            return sighting(sought)
        if hero.turn >= min(self._turn + _MAX_TURNS, hero.last_turn) or self._checks > _MAX_CHECKS:
            return Outcome.success("Paused after a long time; repeat the action to go on.", code=Code.PAUSED)
        return None

    def forget_damage(self) -> None:
        """Count the hero's wounds from now on."""
        self._hp_lost = self._hero.console.hp_lost

    def hard_stop(self) -> Outcome | None:
        """Return an outcome if the game has ended, a prompt is open, or the hero has changed level or been teleported.

        These events stop every action. Returns None if none has happened.
        """
        hero = self._hero
        if hero.console.ended:
            return interrupted(Code.GAME_OVER, "The game is over.")
        if hero.prompt:
            return Outcome.success(f"The game asks: {hero.prompt.text}", code=Code.PROMPT)
        if hero.level is not self._level:
            where = f"You are now on {hero.level.label}, at {coords(hero.at)}"
            return interrupted(Code.LEVEL_CHANGED, f"{where}: your surroundings have changed.")
        if hero.teleports != self._teleports:
            where = f"You were moved to {coords(hero.at)}"
            return interrupted(Code.TELEPORTED, f"{where}: your surroundings have changed.")
        return None

    def _news(self) -> Outcome | None:
        """Return an INTERRUPTED outcome if a new message tells of something that the agent must know, like a theft."""
        unread = self._hero.messages[self._messages_read :]
        self._messages_read += len(unread)
        for message in unread:
            for meaning, pattern in _news_patterns().items():
                if pattern.search(message):
                    return interrupted(Code.NEWS, f"Stopped for {meaning}: {message}")
        return None

    def _damage(self, *, fighting: bool, is_tolerant: bool) -> Outcome | None:
        """Return an INTERRUPTED outcome if the hero has lost enough hit points since the action began, or else None.

        While `fighting`, that is a third of the maximum, or any that leave it at `min_health` or within reach of
        a few blows. If it was so low at the start, the agent knew, and it is a quarter of what it had then. A skill
        that `is_tolerant` stops for a quarter of the maximum, or any that leave it unsafe. Any other stops for one.
        """
        vitals = self._hero.vitals
        lost = self._hero.console.hp_lost - self._hp_lost
        health, drop = vitals.hp / vitals.max_hp, (self._vitals.hp - vitals.hp) / vitals.max_hp
        if fighting:
            near = (monster.name for monster in self._hero.monsters.threats(self._hero.at, within=2))
            least_hp = max(self._min_health * vitals.max_hp, safe_hp(near, vitals))
            if self._began_low:
                least_hp = max(0.75 * self._vitals.hp, _LOW_HEALTH * vitals.max_hp, _LOW_HP)
            is_serious = drop >= 1 / 3 or vitals.hp <= least_hp
        else:
            is_serious = not is_tolerant or health < _SAFE_HEALTH or drop >= 1 / 4
        if lost and is_serious:
            return interrupted(Code.DAMAGED, f"Stopped: you lost {lost} HP, and have {vitals.hp}/{vitals.max_hp}.")
        return None

    def _hostile(self, *, fighting: bool, ignores_trivial: bool) -> Outcome | None:
        """Return an INTERRUPTED outcome if a nearby enemy is new to the agent or has become adjacent, else None.

        While `fighting`, the enemy must be adjacent, and of a kind that was not in view at the start.
        """
        hero = self._hero
        for monster in hero.monsters.threats(hero.at):
            adjacent = distance(monster.at, hero.at) == 1
            if fighting:
                # An invisible foe shows as a new mark whenever it moves.
                is_same_foe = monster.name == UNSEEN and (self._knows_of_unseen or hero.monsters.covetous())
                is_expected = monster.announced or monster.name in self._known_kinds
                is_news = adjacent and not is_expected and not is_same_foe
            else:
                is_news = not monster.announced or (adjacent and monster not in self._adjacent)
            if not is_news or (ignores_trivial and is_trivial(monster, hero)):
                continue
            if self._trusts_elbereth:
                if (
                    fears_elbereth(monster.name, monster.glyph.symbol)
                    or distance(monster.at, hero.at) > _FEARLESS_STEPS
                ):
                    continue
                message = f"Stopped: the {monster.name} at {coords(monster.at)} does not fear Elbereth."
                return interrupted(Code.HOSTILE, message)
            if adjacent or not self._defends or not is_walled_off(hero, monster):
                where = "next to you, at" if adjacent else "at"
                return interrupted(Code.HOSTILE, f"Stopped: hostile {monster.name} {where} {coords(monster.at)}.")
        return None

    def _condition(self) -> Outcome | None:
        """Return an outcome to stop the action if the hero has a new condition or form, or is weaker from hunger."""
        now = self._hero.vitals
        before = self._vitals
        new = [each for each in now.conditions if each not in before.conditions and each not in _HARMLESS_CONDITIONS]
        if now.encumbrance and _LOADS.index(now.encumbrance) > max(1, _LOADS.index(before.encumbrance)):
            new.append(now.encumbrance)
        if new:
            return interrupted(Code.CONDITION, f"Stopped: your status now shows {' '.join(new)}.")
        if (now.hit_dice is None) != (before.hit_dice is None):
            return interrupted(Code.CONDITION, "Stopped: you have changed form.")
        if _HUNGER_RANKS.get(now.hunger or "", 0) > _HUNGER_RANKS.get(before.hunger or "", 0):
            return interrupted(Code.HUNGER, f"Stopped: you are {now.hunger}.")
        return None


def is_walled_off(hero: Hero, monster: Monster) -> bool:
    """Whether the monster is behind a wall, or Sokoban's boulders and holes, with no short way round to the hero."""
    if monster.is_covetous or not (hero.level.branch == SOKOBAN or _has_wall_between(hero, monster.at)):
        return False
    for at, cost in Routes(hero):
        if cost > _MAX_APPROACH_COST:
            break
        if monster.at in NEIGHBOURS[at]:
            return False
    return True


def _has_wall_between(hero: Hero, at: int) -> bool:
    """Whether the straight line from the hero to the square `at` crosses a known wall or a closed door."""
    (x, y), (far_x, far_y), steps = xy(hero.at), xy(at), distance(hero.at, at)
    line = (square(round(x + (far_x - x) * n / steps), round(y + (far_y - y) * n / steps)) for n in range(1, steps))
    return any(hero.level.terrain[each] in (Terrain.WALL, Terrain.CLOSED_DOOR) for each in line)


@cache
def _news_patterns() -> dict[str, re.Pattern[str]]:
    news = read_shipped(Path(__file__).parents[1] / "data/news.yaml", dict[str, tuple[str, ...]])
    return {meaning: re.compile("|".join(patterns)) for meaning, patterns in news.items()}
