"""Path-finding over the hero's map of the level."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Set
from itertools import pairwise

from outlive.worlds.nethack import means
from outlive.worlds.nethack.dungeon import CHUTES, SOKOBAN, dungeon
from outlive.worlds.nethack.glyphs import BOULDER, Terrain
from outlive.worlds.nethack.grid import DIAGONAL, NEIGHBOURS, ORTHOGONAL, WIDTH
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import MIRAGE, Level

# The extra cost, in steps, of entering a square with one of these on it.
_BOULDER_COST = 20
_PEACEFUL_COST = 10
_HOSTILE_COST = 15
_PASSIVE_COST = 400
_SHOP_COST = 3  # shops hold mimics
_EEL_SHORE_COST = 12
_THIEF_REACH_COST = 6
_EEL_REACH_COST = 150
_PASSIVE_MEMORY_TURNS = 500
_WATER_COST = 2
_FADING_LEVITATION_COST = 15  # a potion may wear off over the water
_OBSTACLE_COST = 50
_LOCKED_DOOR_COST = 5
_ROCK = (Terrain.WALL, Terrain.TREE, Terrain.BLANK)
LIQUIDS = (Terrain.WATER, Terrain.LAVA)


class Routes:
    """The cheapest routes from the hero's square, by Dijkstra's algorithm.

    Iterating runs the search, lazily and only once. `path` then gives the route to any square that was yielded.
    `costs` replaces the cost of entering some squares, where 0 closes one. The squares in `straight` are, like doors,
    not passed diagonally. `forcing` allows the steps that have failed, and the gaps that are too narrow.
    """

    def __init__(
        self,
        hero: Hero,
        costs: Mapping[int, int] | None = None,
        *,
        straight: Set[int] = frozenset(),
        forcing: bool = False,
    ) -> None:
        level = hero.level
        self._start = hero.at
        self._level = level
        self._came_from: dict[int, int] = {}
        self._failed_steps = {step for step, turn in level.failed_steps.items() if hero.turn < turn and not forcing}
        self._is_too_wide = (hero.is_too_wide or level.branch == SOKOBAN) and not forcing
        self._straight = level.squares[Terrain.OPEN_DOOR] | level.squares[Terrain.CLOSED_DOOR] | straight
        self._costs = _step_costs(hero)
        for at, cost in (costs or {}).items():
            self._costs[at] = cost

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Yield each reachable square and the cost of the route to it, cheapest first."""
        costs = self._costs
        failed_steps = self._failed_steps
        straight = self._straight
        is_too_wide = self._is_too_wide
        queue = [(0, self._start)]
        costs[self._start] = 0  # a cost of 0 also marks a square that has been reached
        while queue:
            cost, at = heapq.heappop(queue)
            yield at, cost
            # A step costs the same from any side, so the first way to a square is the cheapest.
            for to in ORTHOGONAL[at] if at in straight else NEIGHBOURS[at]:
                if not costs[to] or (to in straight and to in DIAGONAL[at]):
                    continue
                if (failed_steps and (at, to) in failed_steps) or (is_too_wide and is_gap(self._level, at, to)):
                    continue
                heapq.heappush(queue, (cost + costs[to], to))
                costs[to] = 0
                self._came_from[to] = at

    def path(self, goal: int) -> list[int]:
        """The route to a square that the search has reached, in reverse: `goal` is first and the next step is last."""
        path = []
        while goal != self._start:
            path.append(goal)
            goal = self._came_from[goal]
        return path

    def nearest(self, wanted: Callable[[int], bool]) -> list[int] | None:
        """Run the search, and return the `path` to the first square for which `wanted` is true, if there is one."""
        return next((self.path(at) for at, _ in self if wanted(at)), None)


def path_to(hero: Hero, wanted: Callable[[int], bool]) -> list[int] | None:
    """The route to the nearest square for which `wanted` is true, in reverse, so that the next step is last.

    It is empty if the hero already stands on such a square, and None if none can be reached.
    """
    return Routes(hero).nearest(wanted)


def passable(level: Level, at: int) -> bool:
    """Whether the square's terrain can be walked on, and is not a locked door."""
    return bool(level.costs[at]) and at not in level.locked


def is_gap(level: Level, at: int, to: int) -> bool:
    """Whether the step squeezes diagonally between two rocks, which a large or laden hero cannot do."""
    if to not in DIAGONAL[at]:
        return False
    corners = (at - at % WIDTH + to % WIDTH, to - to % WIDTH + at % WIDTH)
    return all(
        (level.terrain[corner] in _ROCK and corner not in level.unseen)
        or (level.branch == SOKOBAN and has_boulder(level, corner))
        for corner in corners
    )


def has_boulder(level: Level, at: int) -> bool:
    return at in level.objects and level.objects[at].symbol == BOULDER


def trap_cost(hero: Hero, at: int) -> int:
    """The cost of stepping on the trap at this square, or 0 if it is ruinous to this hero, or of unknown kind."""
    name = hero.level.traps.get(at, "")
    trap = dungeon().traps.get(name)
    # Air currents pull even a flying hero into the pits and holes of Sokoban.
    if not trap or (hero.level.branch == SOKOBAN and (name in CHUTES or name.endswith("pit"))):
        return 0
    if trap.harmless_with and not trap.harmless_with.isdisjoint((*hero.vitals.conditions, *hero.knowledge.traits)):
        return 1
    return 0 if trap.detour is None else 1 + trap.detour


def liquid_costs(hero: Hero, *, daring: bool = False) -> dict[int, int]:
    """The cost of each square of water or lava that the hero can cross.

    Levitation that may wear off is relied on only if the hero is `daring`, or is already over water.
    """
    level = hero.level
    water, lava = level.squares[Terrain.WATER], level.squares[Terrain.LAVA]
    conditions = hero.vitals.conditions
    if not (water or lava) or level.label == "Water":  # nothing floats on the Plane of Water
        return {}
    if "Fly" in conditions or ("Lev" in conditions and means.worn_levitation(hero)):
        return dict.fromkeys(water | lava, _WATER_COST)
    costs = {}
    if "Lev" in conditions and (daring or level.terrain[hero.at] in LIQUIDS):
        costs = dict.fromkeys(water | lava, _FADING_LEVITATION_COST)
    if "water walking" in hero.knowledge.traits or means.worn(hero, "water walking boots"):
        costs |= dict.fromkeys(water, _WATER_COST)
    return costs


def first_obstacle(hero: Hero, wanted: Callable[[int], bool], *, doors: bool = True) -> tuple[int, int] | None:
    """The step, as (from, to), that cuts the hero off from every wanted square, if something other than rock does.

    Without `doors`, a locked door counts as rock.
    """
    level = hero.level
    costs = _step_costs(hero)
    shut = (
        *(at for terrain in (*LIQUIDS, Terrain.TRAP, Terrain.SINK) for at in level.squares[terrain]),
        *level.blocked_until,
        *(at for at in level.objects if level.costs[at]),
    )
    opened = {at: _OBSTACLE_COST for at in shut if not costs[at]}
    opened |= dict.fromkeys(level.locked, _LOCKED_DOOR_COST if doors else 0)
    path = Routes(hero, opened, forcing=True).nearest(wanted)
    if not path:
        return None
    reachable = {at for at, _ in Routes(hero)}
    if path[0] in reachable:
        return None
    return next((at, to) for to, at in pairwise([*path, hero.at]) if at in reachable)


def _step_costs(hero: Hero) -> list[int]:
    """The cost of entering each square, given its terrain and what is on it. 0 if routes must not enter it."""
    level = hero.level
    floats = "Lev" in hero.vitals.conditions
    costs = level.costs.copy()
    for at, cost in liquid_costs(hero).items():
        costs[at] = cost
    for at in level.squares[Terrain.TRAP]:
        costs[at] = trap_cost(hero, at)
    extra = dict.fromkeys(level.shop_floor, _SHOP_COST) | _thief_costs(hero) | _eel_costs(hero)
    closed = level.locked | level.squares[Terrain.SINK] if floats else set(level.locked)  # a sink ends levitation
    closed.update(at for at, turn in level.blocked_until.items() if hero.turn < turn)
    for at, glyph in level.objects.items():
        # In Sokoban a careless push can close the way for good.
        may_spoil = level.branch == SOKOBAN and (glyph.symbol == BOULDER or level.names.get(at) == MIRAGE)
        if glyph.kind == "unknown" or may_spoil or (glyph.symbol == BOULDER and floats):
            closed.add(at)
        elif glyph.symbol == BOULDER:
            extra[at] = _BOULDER_COST
    extra |= {at: _PASSIVE_COST for at, turn in level.passive_seen.items() if hero.turn - turn < _PASSIVE_MEMORY_TURNS}
    extra |= monster_costs(hero)
    for at, more in extra.items():
        if costs[at]:
            costs[at] += more
    for at in closed:
        costs[at] = 0
    return costs


def monster_costs(hero: Hero) -> dict[int, int]:
    """The extra cost of each square that has a monster in view on it."""
    costs = {}
    for at, monster in hero.monsters.visible.items():
        if monster.attitude != "tame":
            active = _HOSTILE_COST if monster.is_threat else _PEACEFUL_COST
            costs[at] = _PASSIVE_COST if monster.passive else active
    return costs


def _thief_costs(hero: Hero) -> dict[int, int]:
    """The extra cost of the squares from which a nymph in view could rob the hero, or be woken."""
    thieves = (at for at, monster in hero.monsters.visible.items() if monster.is_thief and monster.is_threat)
    return {far: _THIEF_REACH_COST for at in thieves for near in NEIGHBOURS[at] for far in NEIGHBOURS[near]}


def _eel_costs(hero: Hero) -> dict[int, int]:
    """The extra cost of the squares on which an eel could drown the hero. Eels hide, so they are not forgotten."""
    level = hero.level
    if not level.eel_shore or "magical breathing" in hero.knowledge.traits:
        return {}
    reach = (near for at in level.eels for near in NEIGHBOURS[at])
    return dict.fromkeys(level.eel_shore, _EEL_SHORE_COST) | dict.fromkeys(reach, _EEL_REACH_COST)
