"""Routes over the remembered level."""

import heapq
from collections.abc import Callable, Iterator

from outlive.worlds.nethack.glyphs import BOULDER, Terrain
from outlive.worlds.nethack.grid import AROUND, DIAGONAL, STRAIGHT
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level

_IMPASSABLE = (Terrain.BLANK, Terrain.WALL, Terrain.WATER, Terrain.LAVA, Terrain.TREE, Terrain.BARS)
# Each cost is the detour, in steps, that is worth making to avoid the square.
_COSTS = {terrain: 1 for terrain in Terrain if terrain not in (*_IMPASSABLE, Terrain.RAISED_BRIDGE)} | {
    Terrain.CLOSED_DOOR: 2,
    Terrain.TRAP: 200,
    Terrain.GAS: 200,
}
_BOULDER_COST, _PEACEFUL_COST, _HOSTILE_COST, _PASSIVE_COST = 20, 10, 15, 400
_DOORS = (Terrain.OPEN_DOOR, Terrain.CLOSED_DOOR)
_RETRY_AFTER_TURNS = 500


class Routes:
    """Dijkstra's search from the hero, run only as far as it is asked."""

    def __init__(self, hero: Hero) -> None:
        self._start, self._level = hero.at, hero.level
        self._came_from: dict[int, int] = {}
        self._refused = {step for step, turn in hero.level.refused.items() if hero.turn - turn < _RETRY_AFTER_TURNS}
        self._closed = set(hero.level.locked)
        self._extra: dict[int, int] = {}
        for at, glyph in hero.level.things.items():
            if glyph.kind == "unknown":
                self._closed.add(at)
            elif glyph.symbol == BOULDER:
                self._extra[at] = _BOULDER_COST
        for at, monster in hero.monsters.shown.items():
            if monster.attitude != "tame":
                active = _HOSTILE_COST if monster.threat else _PEACEFUL_COST
                self._extra[at] = _PASSIVE_COST if monster.passive else active

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Each square in reach with its cost, the cheapest first."""
        terrain, extra, closed, refused = self._level.terrain, self._extra, self._closed, self._refused
        best, queue = {self._start: 0}, [(0, self._start)]
        while queue:
            cost, at = heapq.heappop(queue)
            if cost > best[at]:
                continue
            yield at, cost
            for to in STRAIGHT[at] if terrain[at] in _DOORS else AROUND[at]:
                if not (step := _COSTS.get(terrain[to])) or to in closed or (refused and (at, to) in refused):
                    continue
                total = cost + step + extra.get(to, 0)
                if total < best.get(to, total + 1) and not (terrain[to] in _DOORS and to in DIAGONAL[at]):
                    best[to], self._came_from[to] = total, at
                    heapq.heappush(queue, (total, to))

    def path(self, goal: int) -> list[int]:
        """To a square that the search has reached; the first step is last, and the start is left out."""
        path = []
        while goal != self._start:
            path.append(goal)
            goal = self._came_from[goal]
        return path


def path_to(hero: Hero, wanted: Callable[[int], bool]) -> list[int] | None:
    """To the nearest square that is wanted: empty if the hero is on one, None if none is in reach."""
    routes = Routes(hero)
    return next((routes.path(at) for at, _ in routes if wanted(at)), None)


def passable(level: Level, at: int) -> bool:
    return level.terrain[at] in _COSTS and at not in level.locked


def on_frontier(level: Level, at: int) -> bool:
    """Whether standing here would show a square that has never been seen."""
    terrain, neared = level.terrain, level.neared
    return any(terrain[near] is Terrain.BLANK and near not in neared for near in AROUND[at])
