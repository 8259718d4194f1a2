"""Chooses where to search for a hidden door or passage."""

import math

from outlive.worlds.nethack.dungeon import GEHENNOM, MINES
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import HEIGHT, ORTHOGONAL, SQUARES, WIDTH, distance, on_map, square, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.paths import LIQUIDS, Routes, passable

# A turn of searching finds a hidden door one time in seven: 12 turns find five in six, and 48 all but one in 1,600.
TURNS_PER_VISIT = 12
_MAX_TURNS = 48
NEAR = 3
"""How far from a given square the hero searches."""
# What a place to search is worth, in steps of walking.
_DEAD_END_WORTH = 150
_CUT_OFF_GROUND_WORTH = 130
_WALL_WORTH = -40
_BEND_WORTH = -60
_CORRIDOR_SIDE_WORTH = -150  # a hidden way seldom branches from a corridor's side
_MAX_VOID_WORTH = 100
_MAZE_BORDER = 3
_MIN_MINES_END_DEPTH = 10


def best_spot(hero: Hero, near: int | None = None, *, thorough: bool = True) -> int | None:
    """The square from which to search next, or None if all have been searched enough.

    Dead ends come first, then walls and bends with much unseen space beyond. Nearer and less searched squares are
    preferred. With `near`, only the walls and rock close to that square count. Unless `thorough`, only the likely do.
    """
    level = hero.level
    is_built = level.is_town or any(level.squares[each] for each in (Terrain.OPEN_DOOR, Terrain.CLOSED_DOOR))
    if near is None and level.branch == MINES and not is_built and level.number < _MIN_MINES_END_DEPTH:
        return None  # a natural cave hides nothing
    costs = dict(Routes(hero))
    voids = _voids(level)
    best = None
    best_rank = math.inf
    for at, cost in costs.items():
        if cost - _DEAD_END_WORTH >= best_rank:  # nothing further away can do better
            break
        if at in level.shop_floor or level.terrain[at] is Terrain.TRAP:
            continue
        for side in ORTHOGONAL[at]:
            if level.searched[side] >= _MAX_TURNS or level.terrain[side] not in (Terrain.BLANK, Terrain.WALL):
                continue
            if near is None:
                worth = _worth(level, at, side, costs, voids)
                if worth is None:
                    continue
                is_worth_it = thorough or worth > 0
            else:
                worth = -10 * distance(side, near)
                is_worth_it = distance(side, near) <= (NEAR if level.searched[side] < _MAX_TURNS / 2 else 1)
            # One search covers three squares of a wall, so it is best made where the flanks are fresh too.
            flanks = sum(level.searched[each] for each in ORTHOGONAL[side] if not level.costs[each])
            rank = cost + 8 * level.searched[side] + flanks / 4 - worth
            if is_worth_it and rank < best_rank:
                best = at
                best_rank = rank
    return best


def _worth(level: Level, at: int, side: int, reachable: dict[int, int], voids: list[int]) -> int | None:
    """Score how promising it is to stand on the square `at` and search the adjacent wall or rock `side`.

    The score is in steps of walking that the search is worth. It is None if nothing can be hidden there.
    """
    terrain = level.terrain
    (x, y), (side_x, side_y) = xy(at), xy(side)
    far_x, far_y = 2 * side_x - x, 2 * side_y - y
    border = _MAZE_BORDER if level.branch == GEHENNOM else 0  # a maze fills the map, so nothing is beyond its edge
    is_beyond_edge = not border <= far_x < WIDTH - 1 - border if far_x != x else not border <= far_y < HEIGHT - border
    if is_beyond_edge and (border or terrain[side] is Terrain.WALL):
        return None
    behind = square(far_x, far_y)
    if not is_beyond_edge and passable(level, behind) and behind not in reachable and behind not in level.shop_floor:
        # A scroll of magic mapping shows a secret door as a wall, with the corridor or room that it leads to.
        is_door_like = terrain[side] is Terrain.WALL and terrain[behind] is not Terrain.TRAP
        is_aimed_at = any(terrain[each] is Terrain.CORRIDOR and _is_dead_end(level, each) for each in (at, behind))
        if is_door_like:
            return _DEAD_END_WORTH if is_aimed_at else _CUT_OFF_GROUND_WORTH // 2
        return _CUT_OFF_GROUND_WORTH
    if not is_beyond_edge and terrain[side] is Terrain.WALL and terrain[behind] in LIQUIDS and behind not in reachable:
        return 0
    if terrain[side] is Terrain.BLANK:
        door_to_nowhere = sum(terrain[near] is Terrain.WALL for near in ORTHOGONAL[at]) == 2
        if (_is_dead_end(level, at) and level.branch != GEHENNOM) or door_to_nowhere:  # a maze is full of dead ends
            return _DEAD_END_WORTH
        runs_towards_it = 0 <= 2 * at - side < SQUARES and passable(level, 2 * at - side)
        worth = _BEND_WORTH if runs_towards_it else _CORRIDOR_SIDE_WORTH
    elif terrain[at] is not Terrain.CORRIDOR and terrain[behind] is Terrain.BLANK:
        worth = _WALL_WORTH
    else:
        return None
    return worth + _space_behind(level, at, side) // 3 + min(_MAX_VOID_WORTH, 2 * _voids_beyond(voids, at, side))


def _voids(level: Level) -> list[int]:
    """For each row, a bit for each column where an unseen room could be, as all is blank for some way round it."""
    known = [0] * HEIGHT
    for squares in level.squares.values():
        for at in squares:
            known[at // WIDTH] |= _columns(at % WIDTH - 3, at % WIDTH + 3)
    inner = _columns(3, WIDTH - 6)
    return [
        inner & ~(known[y - 2] | known[y - 1] | known[y] | known[y + 1] | known[y + 2]) if 2 <= y < HEIGHT - 2 else 0
        for y in range(HEIGHT)
    ]


def _columns(first: int, last: int) -> int:
    """A bit for each column from `first` to `last`."""
    return (1 << (last + 1)) - (1 << max(0, first))


def _voids_beyond(voids: list[int], at: int, side: int) -> int:
    """Count the `voids` that a corridor could soon reach, if it left the square `at` by the adjacent square `side`."""
    (x, y), (side_x, side_y) = xy(at), xy(side)
    centre_x, centre_y = x + 10 * (side_x - x), y + 5 * (side_y - y)
    columns = _columns(centre_x - 10, centre_x + 10)
    return sum((row & columns).bit_count() for row in voids[max(0, centre_y - 5) : max(0, centre_y + 6)])


def _is_dead_end(level: Level, at: int) -> bool:
    """Corridors are dug without diagonal steps, so one that goes on only by a corner has a hidden square too."""
    return sum(passable(level, near) for near in ORTHOGONAL[at]) <= 1


def _space_behind(level: Level, at: int, side: int) -> int:
    """Count the blank map squares in a rectangle beyond the square `side`, as seen from the adjacent square `at`.

    Many, up to 84, suggest a hidden room there. The count is 0 if known ground is right behind `side`.
    """
    x, y = xy(at)
    wall_x, wall_y = xy(side)
    dx, dy = wall_x - x, wall_y - y
    if not on_map(wall_x + dx, wall_y + dy) or level.terrain[square(wall_x + dx, wall_y + dy)] is not Terrain.BLANK:
        return 0
    columns = sorted((wall_x + dx, wall_x + 12 * dx) if dx else (wall_x - 3, wall_x + 3))
    rows = sorted((wall_y + dy, wall_y + 6 * dy) if dy else (wall_y - 3, wall_y + 3))
    left, right = max(0, columns[0]), min(WIDTH - 1, columns[1] + 1)
    starts = range(max(0, rows[0]) * WIDTH, min(HEIGHT, rows[1] + 1) * WIDTH, WIDTH)
    return sum(level.terrain[start + left : start + right].count(Terrain.BLANK) for start in starts)
