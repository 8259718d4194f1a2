"""The skill `clear_level`: it plays the other skills in turn, until the level is done or a decision is needed."""

import contextlib
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.core.text import listed
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.actions import combat, commands, exploring, items, shooting, waiting
from outlive.worlds.nethack.actions.interrupts import Interrupts, interrupted, is_walled_off, sighting
from outlive.worlds.nethack.actions.walking import Walker
from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import coords, distance, square
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.threats import safe_hp, special_dangers, worst_damage

_REST_BELOW = 0.7  # of the maximum hit points
_REST_TURNS = 200
_WAIT_TURNS = 15  # short enough for a corpse to be still fresh
_PATROL_WAIT_TURNS = 45
_MAX_FORAGE_STEPS = 20
_RETRY_TURNS = 40  # before a chore that failed is tried again
_MAX_CHORES_IN_A_TURN = 12
_MAX_KINDS_LISTED = 6
_PASSING_CONDITIONS = frozenset({"Blind", "Conf", "Stun", "Hallu"})
_TOLERABLE_DANGERS = frozenset({"blinds", "stuns", "rusts", "passive"})
_LESSER_DANGERS = frozenset({"poisons", "sleeps", "engulfs", "casts", "explodes"})
_NEEDS_A_DECISION = (Code.GAME_OVER, Code.PROMPT, Code.NEWS, Code.LEVEL_CHANGED)

Chore = tuple[str, Callable[[], Outcome | None]]


@dataclass(frozen=True)
class Limits:
    """What the agent allows: so many `turns`, fights down to `min_hp` per cent, monsters up to `max_difficulty`.

    With `linger`, the hero stays once the level is explored, and fights what comes until the turns are used.
    `stop_for` is part of a monster's attitude and name, such as `peaceful dwarf`. It stops at the sight of one.
    """

    turns: int
    min_hp: int
    max_difficulty: int | None
    gather: bool
    linger: bool
    stop_for: str | None


def clear_level(hero: Hero, limits: Limits) -> Outcome:
    """Explore the level, and meanwhile fight, eat, rest, gather and equip, within the `limits`."""
    first_effect = len(hero.effects)
    with _within(hero, limits):
        outcome = _Clearing(hero, limits).run()
    kills = Counter(each.removeprefix("killed ") for each in hero.effects[first_effect:] if each.startswith("killed "))
    if not kills:
        return outcome
    names = (name if count == 1 else f"{name} (x{count})" for name, count in kills.most_common())
    return replace(outcome, message=f"{outcome.message} Killed: {listed(names, _MAX_KINDS_LISTED, ', ')}.")


@contextlib.contextmanager
def _within(hero: Hero, limits: Limits) -> Iterator[None]:
    """Make every skill stop at the limit on turns, and leave alone the monsters above the limit on difficulty."""
    horizon, tracker = hero.last_turn, hero.monsters
    hero.last_turn = min(horizon, hero.turn + limits.turns)
    if limits.max_difficulty is not None:
        tracker.max_difficulty = limits.max_difficulty
    if name := limits.stop_for:
        known = set(tracker.visible.values())
        tracker.is_sought = lambda monster: (
            name.lower() in f"{monster.attitude} {monster.name}".lower() and monster not in known
        )
    try:
        yield
    finally:
        hero.last_turn = horizon
        tracker.max_difficulty, tracker.is_sought = math.inf, None


class _Clearing:
    """One call of `clear_level`."""

    def __init__(self, hero: Hero, limits: Limits) -> None:
        self._hero = hero
        self._limits = limits
        self._level = hero.level
        self._start_turn = hero.turn
        self._start_vitals = hero.vitals
        self._passed_over = {each for each in hero.monsters.threats(hero.at) if distance(each.at, hero.at) > 1}
        """The monsters that the agent saw, and chose to go on past."""
        self._is_explored = False
        self._goal: int | None = None
        self._visited = deque[int](maxlen=2)
        self._wait_until = 0
        self._failed: dict[str, int] = {}
        """The turn on which each kind of chore last failed."""

    def run(self) -> Outcome:
        hero = self._hero
        turn, chores_this_turn = hero.turn, 0
        while hero.turn < hero.last_turn:
            if stop := self._reason_to_stop():
                return stop
            if hero.monsters.threats(hero.at, within=1) and chores_this_turn <= _MAX_CHORES_IN_A_TURN:
                self._failed.pop("fight", None)  # whatever escaped before, this one is in reach
            name, chore = next(each for each in self._chores() if not self._has_failed(each[0]))
            hero.monsters.announce(hero.at)
            watch = Interrupts(hero)
            outcome = chore() or watch.check(fighting=True) or Outcome.success("")
            if stop := self._event(outcome, watch):
                return stop
            hero.query_details(inventory=False)
            chores_this_turn = chores_this_turn + 1 if hero.turn == turn else 0
            turn = hero.turn
            has_failed = outcome.status is Status.FAILED or chores_this_turn > _MAX_CHORES_IN_A_TURN
            if name == "explore" and (has_failed or outcome.code == Code.EXPLORED):
                attempt = self._clear_the_way(outcome)
                self._is_explored = attempt is None
                can_linger = self._limits.linger and not self._has_failed("wait")  # else no time would ever pass
                if self._is_explored and not can_linger:
                    return self._finish(outcome)
                if stop := self._event(attempt or Outcome.success(""), watch):
                    return stop
            elif has_failed:
                self._failed[name] = hero.turn
        return Outcome.success(f"Paused after {hero.turn - self._start_turn} turns; repeat to go on.", code=Code.PAUSED)

    def _has_failed(self, name: str) -> bool:
        return self._hero.turn - self._failed.get(name, -math.inf) < _RETRY_TURNS

    def _event(self, outcome: Outcome, watch: Interrupts) -> Outcome | None:
        """Return the outcome of a chore if that needs a decision. A teleport within the level needs none."""
        stop = watch.hard_stop()
        if stop and stop.code != Code.TELEPORTED:
            return stop
        return outcome if outcome.code in _NEEDS_A_DECISION else None

    def _reason_to_stop(self) -> Outcome | None:
        hero = self._hero
        vitals, before = hero.vitals, self._start_vitals
        lasting = set(vitals.conditions) - _PASSING_CONDITIONS - {"Deaf", "Fly", "Ride", "Lev"}
        if lasting or (vitals.hit_dice is None) != (before.hit_dice is None):
            change = f"your status shows {' '.join(sorted(lasting))}" if lasting else "you have changed form"
            return interrupted(Code.CONDITION, f"Stopped: {change}.")
        is_hungrier = vitals.hunger != before.hunger and vitals.hunger in ("Weak", "Fainting", "Fainted")
        if is_hungrier and (not self._food() or self._has_failed("eat")):
            return interrupted(Code.HUNGER, f"Stopped: you are {vitals.hunger}, with nothing safe to eat.")
        threats = self._threats()
        least_hp = max(self._limits.min_hp * vitals.max_hp / 100, safe_hp((each.name for each in threats), vitals))
        if threats and vitals.hp <= least_hp:
            return interrupted(Code.DAMAGED, f"Stopped: you have {vitals.hp}/{vitals.max_hp} HP, with a hostile near.")
        if 100 * vitals.hp <= self._limits.min_hp * vitals.max_hp and self._has_failed("rest"):
            return interrupted(Code.DAMAGED, f"Stopped: you have {vitals.hp}/{vitals.max_hp} HP, and cannot rest.")
        for monster in threats:
            is_passed_over = monster in self._passed_over and distance(monster.at, hero.at) > 1
            if not is_passed_over and (why := self._why_too_hard(monster, threats)):
                return interrupted(Code.HOSTILE, f"Stopped: hostile {monster.name} at {coords(monster.at)} {why}.")
        sought = hero.monsters.sought()
        return sighting(sought) if sought else None

    def _threats(self) -> list[Monster]:
        hero = self._hero
        return [each for each in hero.monsters.threats(hero.at) if not is_walled_off(hero, each)]

    def _why_too_hard(self, monster: Monster, threats: list[Monster]) -> str | None:
        hero, limit = self._hero, self._limits.max_difficulty
        species = species_of(monster.name)
        if not species:
            return "cannot be judged"
        if species.difficulty > (hero.vitals.xp_level + 1 if limit is None else limit):
            return f"is of difficulty {species.difficulty}"
        # The one answer to a weaker monster is to fight it, unless its attack can ruin any hero.
        is_outclassed = limit is not None or species.difficulty <= hero.vitals.xp_level
        if special_dangers(monster, hero) - _TOLERABLE_DANGERS - (_LESSER_DANGERS if is_outclassed else frozenset()):
            return "has a special attack"
        # An agent that set the limit has judged the risk itself.
        if limit is None and sum(sorted(worst_damage(each.name) for each in threats)[-3:]) >= hero.vitals.hp:
            return "could kill you in a turn" if len(threats) == 1 else "is one of a dangerous pack"
        return None

    def _chores(self) -> Iterator[Chore]:
        """Yield what there is to do, the most urgent first. The last is always `explore`."""
        hero, limits = self._hero, self._limits
        vitals, threats = hero.vitals, self._threats()
        easy = [each for each in threats if not self._why_too_hard(each, threats)]
        if hero.engulfed or easy:
            target = None if hero.engulfed or len(easy) == len(hero.monsters.threats(hero.at, 80)) else easy[0].at
            yield "fight", lambda: combat.fight(hero, target, limits.min_hp / 100)
        corpses = items.safe_corpse_squares(hero) if vitals.hunger != "Satiated" else ()
        if any(distance(at, hero.at) <= _MAX_FORAGE_STEPS for at in corpses):
            yield "forage", lambda: items.forage(hero)
        if vitals.hunger not in (None, "Satiated") and (food := self._food()):
            yield "eat", lambda: self._eat(food)
        is_hurt = vitals.hp < max(_REST_BELOW, limits.min_hp / 100) * vitals.max_hp
        if is_hurt or not _PASSING_CONDITIONS.isdisjoint(vitals.conditions):
            yield "rest", lambda: waiting.rest(hero, _REST_TURNS)
        if limits.gather and not threats:
            if gear.upgrades(hero.inventory, hero.character):
                yield "equip", lambda: items.equip(hero)
            if any(items.is_worth_a_visit(hero, at) for at in (*hero.level.objects, hero.at)):
                yield "gather", lambda: items.gather(hero)
        if self._is_explored:
            yield "patrol", self._patrol
            yield "wait", lambda: waiting.search_here(hero, _WAIT_TURNS, Interrupts(hero))
        yield "explore", lambda: exploring.explore(hero)

    def _patrol(self) -> Outcome | None:
        """Wait a while, and then walk to a far part of the level, since few monsters find their own way to the hero."""
        hero = self._hero
        interrupts, kills = Interrupts(hero), len(hero.effects)
        if hero.turn < self._wait_until:
            return waiting.search_here(hero, _WAIT_TURNS, interrupts)
        if self._goal is None:
            floor = sorted(self._level.squares[Terrain.FLOOR] - self._level.shop_floor) or [hero.at]
            self._goal = max(floor, key=lambda at: min(distance(at, each) for each in (hero.at, *self._visited)))
        walker = Walker(hero, self._goal.__eq__)
        while hero.at != self._goal and not (stop := walker.advance()):
            if (stop := interrupts.check()) or len(hero.effects) > kills:  # there may be a corpse to eat
                return stop
        self._visited.append(self._goal)
        self._goal, self._wait_until = None, hero.turn + _PATROL_WAIT_TURNS
        return None

    def _food(self) -> str | None:
        """The letter of the food to eat next. Tripe is left to the agent, as it may make the hero vomit."""
        foods = (*gear.carried(self._hero.inventory, "snack"), *gear.carried(self._hero.inventory, "meal"))
        return next((food.letter for food in foods if "tripe" not in food.name), None)

    def _eat(self, letter: str) -> Outcome | None:
        hero, turn = self._hero, self._hero.turn
        failure = commands.consume(hero, "e", letter)
        hero.query_details(inventory=True)
        if failure or hero.turn == turn:
            return failure or Outcome.failed(Code.GAME_REFUSED, "You cannot eat.")
        hero.effects.append("ate")
        return None

    def _clear_the_way(self, outcome: Outcome) -> Outcome | None:
        """Shoot a floating eye or a gas spore that is in the way, or fight what is harmless. Returns any attempt."""
        hero, turn = self._hero, self._hero.turn
        remedy = next((each for each in outcome.alternatives if "x" in each.params), None)
        if outcome.code != Code.PATH_BLOCKED or not remedy or self._has_failed("unblock"):
            return None
        at = square(int(str(remedy.params["x"])), int(str(remedy.params["y"])))
        blocker = hero.monsters.visible.get(at)
        if remedy.verb == "shoot":
            result = shooting.shoot(hero, at, None)
        elif blocker and not special_dangers(blocker, hero) and not self._why_too_hard(blocker, [blocker]):
            result = combat.fight(hero, at, self._limits.min_hp / 100)
        else:
            return None
        if result.status is Status.FAILED or hero.turn == turn:
            self._failed["unblock"] = hero.turn
        return result if hero.turn > turn else None

    def _finish(self, outcome: Outcome) -> Outcome:
        """The outcome once exploring has ended: the level is done, or the way is blocked."""
        took_time = self._hero.turn > self._start_turn
        if outcome.code != Code.EXPLORED:
            return replace(outcome, status=Status.SUCCESS) if took_time else outcome
        status = Status.SUCCESS if took_time else Status.FAILED
        return replace(outcome, status=status, alternatives=outcome.alternatives or (Action("descend"),))
