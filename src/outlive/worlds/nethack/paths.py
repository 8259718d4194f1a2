"""Routes over the remembered level."""

import heapq
from collections.abc import Callable, Iterator

from outlive.worlds.nethack.glyphs import BOULDER, Terrain
from outlive.worlds.nethack.grid import AROUND, DIAGONAL, STRAIGHT
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level

_BOULDER_COST, _PEACEFUL_COST, _HOSTILE_COST, _PASSIVE_COST = 20, 10, 15, 400
_SHOP_COST = 3  # for its mimics
_LURK_TURNS = 500


class Routes:
    """Dijkstra's search from the hero, run once, and only as far as it is asked."""

    def __init__(self, hero: Hero) -> None:
        self._start, self._level = hero.at, hero.level
        self._came_from: dict[int, int] = {}
        self._refused = {step for step, turn in hero.level.refused.items() if hero.turn < turn}
        level = hero.level
        costs = self._costs = level.costs.copy()
        extra, closed = dict.fromkeys(level.shop, _SHOP_COST), set(level.locked)
        closed.update(at for at, turn in level.crowded.items() if hero.turn < turn)
        for at, glyph in level.things.items():
            # In Sokoban a careless push can close the way for good.
            if glyph.kind == "unknown" or (glyph.symbol == BOULDER and level.branch == "Sokoban"):
                closed.add(at)
            elif glyph.symbol == BOULDER:
                extra[at] = _BOULDER_COST
        extra |= {at: _PASSIVE_COST for at, turn in level.lurkers.items() if hero.turn - turn < _LURK_TURNS}
        for at, monster in hero.monsters.shown.items():
            if monster.attitude != "tame":
                active = _HOSTILE_COST if monster.threat else _PEACEFUL_COST
                extra[at] = _PASSIVE_COST if monster.passive else active
        for at, more in extra.items():
            costs[at] += more if costs[at] else 0
        for at in closed:
            costs[at] = 0

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Each square in reach with its cost, the cheapest first."""
        costs, refused, came_from, squares = self._costs, self._refused, self._came_from, self._level.squares
        doors = squares[Terrain.OPEN_DOOR] | squares[Terrain.CLOSED_DOOR]
        queue = [(0, self._start)]
        costs[self._start] = 0
        while queue:
            cost, at = heapq.heappop(queue)
            yield at, cost
            # A step costs the same from any side, so the first way to a square is the cheapest.
            for to in STRAIGHT[at] if at in doors else AROUND[at]:
                if costs[to] and not (to in doors and to in DIAGONAL[at]) and not (refused and (at, to) in refused):
                    heapq.heappush(queue, (cost + costs[to], to))
                    costs[to], came_from[to] = 0, at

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
    return bool(level.costs[at]) and at not in level.locked
