"""Uncovering a level: first all that is in plain sight, then hidden doors if there is no way on."""

from functools import partial

from outlive.core.action import Action
from outlive.core.outcome import Outcome, Status
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import AROUND, STRAIGHT, inside, label, square, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.paths import Routes, on_frontier, passable, path_to
from outlive.worlds.nethack.waiting import search_here
from outlive.worlds.nethack.walking import Walker, locked_doors, walk
from outlive.worlds.nethack.watch import Watch

# A search finds a hidden door one time in seven: 12 find five in six, and 60 all but one in 10,000.
_TURNS_A_SPOT, _TURNS_ENOUGH = 12, 60


def unexplored(hero: Hero) -> bool:
    return path_to(hero, partial(on_frontier, hero.level)) is not None


def explore(hero: Hero) -> Outcome:
    level, watch, turn = hero.level, Watch(hero), hero.turn
    if "Blind" in hero.vitals.conditions:
        return Outcome.failed(Code.GAME_REFUSED, "You are blind, and cannot explore.", Action("rest"))
    stairs = set(level.find(Terrain.STAIRS_DOWN))
    while True:
        stop = _walk_frontier(hero, watch, stairs)
        if stop.code != Code.NO_PATH:
            return stop
        hero.uncover()
        words, remedies = locked_doors(hero)
        if path := path_to(hero, lambda at: level.terrain[at] is Terrain.STAIRS_DOWN) is not None:
            remedies = (Action("descend"), *remedies)
        if remedies or (spot := _likeliest_spot(hero)) is None:
            if not remedies:
                words = " Searching every likely wall found no way on."
            status = Status.SUCCESS if hero.turn > turn else Status.FAILED
            code = Code.EXPLORED if path or not remedies else Code.DOOR_LOCKED
            return Outcome(status, code, f"Nothing in reach is left to explore.{words}", alternatives=remedies)
        hero.effects.append("searched for hidden ways")
        found = walk(hero, spot.__eq__, watch) or search_here(hero, _TURNS_A_SPOT, watch)
        if found and found.code not in (Code.FOUND, Code.NO_PATH):
            return found


def _walk_frontier(hero: Hero, watch: Watch, known_stairs: set[int]) -> Outcome:
    level = hero.level
    walker = Walker(hero, lambda at: at != hero.at and on_frontier(level, at))
    while True:
        if stop := walker.advance() or watch.alarm():
            return stop
        if level.terrain.count(Terrain.STAIRS_DOWN) > len(known_stairs):
            found = min(set(level.find(Terrain.STAIRS_DOWN)) - known_stairs)
            return Outcome.success(f"Found a staircase down at {label(found)}.", Code.FOUND)


def _likeliest_spot(hero: Hero) -> int | None:
    """Where to search next: dead ends first, then walls with much unseen space behind them."""
    level, best = hero.level, None
    for at, cost in Routes(hero):
        if cost >= 200:  # beyond a trap or a mold
            break
        for side in STRAIGHT[at]:
            if (promise := _promise(level, at, side)) and level.searched[side] < _TURNS_ENOUGH:
                rank = cost + 8 * level.searched[side] - promise
                if best is None or rank < best[0]:
                    best = rank, at
    return best[1] if best else None


def _promise(level: Level, at: int, side: int) -> int:
    """Roughly the steps that it is worth walking to search `side` from `at`; 0 if nothing can be there."""
    terrain = level.terrain
    if terrain[side] is Terrain.BLANK:
        ways = [near for near in AROUND[at] if passable(level, near)]
        dead_end = len(ways) <= 1 or (len(ways) == 2 and ways[0] in STRAIGHT[ways[1]])
        door_to_nowhere = sum(terrain[near] is Terrain.WALL for near in STRAIGHT[at]) == 2
        return 150 if dead_end or door_to_nowhere else 0
    if terrain[side] is not Terrain.WALL or terrain[at] is Terrain.CORRIDOR:
        return 0
    (x, y), (wall_x, wall_y) = xy(at), xy(side)
    dx, dy = wall_x - x, wall_y - y
    if not inside(wall_x + dx, wall_y + dy) or terrain[square(wall_x + dx, wall_y + dy)] is not Terrain.BLANK:
        return 0
    reach = range(1, 13 if dx else 7)
    behind = (
        (wall_x + dx * out + dy * across, wall_y + dy * out + dx * across) for out in reach for across in range(-3, 4)
    )
    return 1 + sum(inside(*cell) and terrain[square(*cell)] is Terrain.BLANK for cell in behind)
