"""The skill `explore`: walk to unseen ground, then get past doors and boulders, then search for hidden ways."""

from dataclasses import replace

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.worlds.nethack import means
from outlive.worlds.nethack.actions import commands, digging, doors, searching, swapping
from outlive.worlds.nethack.actions.interrupts import Interrupts
from outlive.worlds.nethack.actions.obstacles import Obstacle, obstacle_before
from outlive.worlds.nethack.actions.waiting import search_here
from outlive.worlds.nethack.actions.walking import Walker, force_door, walk
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.console import ENTER
from outlive.worlds.nethack.dungeon import MINES, PORTAL, SOKOBAN, VLADS_TOWER, dungeon
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, ORTHOGONAL, coords, distance
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.paths import has_boulder, is_gap, liquid_costs, path_to
from outlive.worlds.nethack.queries import MAIN_BRANCH

_MAX_BLOCKED_WALKS = 3


def unexplored(hero: Hero) -> bool:
    """Whether the hero can walk to a square that is next to unseen ground."""
    level = hero.level
    if not level.frontier() - level.locked and not liquid_costs(hero):
        return False
    return path_to(hero, lambda at: _shows_more(level, at)) is not None


def explore(hero: Hero, near: int | None = None, *, hidden: bool = False) -> Outcome:
    """Explore the level until new stairs or a portal are found, something interrupts, or nothing is left to try.

    With `hidden`, search for hidden ways even though a way down is known. With `near`, search only round that square.
    """
    if "Blind" in hero.vitals.conditions:
        return Outcome.failed(Code.GAME_REFUSED, "You are blind, and cannot explore.", Action("rest"))
    if near is not None:
        return _search_near(hero, near)
    exploration, level = _Exploration(hero, hidden=hidden), hero.level
    while True:
        outcome = exploration.advance()
        if hero.has_prompt("text", "ho are you?") or hero.has_prompt("text", "supply your name"):  # a vault's guard
            hero.press(f"Agent{ENTER}")
        elif outcome:
            level.is_cut_off = False
            return outcome


class _Exploration:
    """One call of `explore`."""

    def __init__(self, hero: Hero, *, hidden: bool) -> None:
        self._hero = hero
        self._level = hero.level
        self._hidden = hidden
        self._interrupts = Interrupts(hero)
        self._start_turn = hero.turn
        self._known_exits = set(hero.level.ways_out())
        self._blocked_walks = 0
        self._dug_at: set[int] = set()

    def advance(self) -> Outcome | None:
        """Do the next thing that may show more of the level. Returns the outcome if that ends the call."""
        hero, level = self._hero, self._level
        stop = _follow_vault_guard(hero, self._interrupts) or self._walk_frontier()
        if stop.code == Code.PATH_BLOCKED and not stop.alternatives and hero.at not in level.shop_floor:
            self._blocked_walks += 1  # routes now avoid the peaceful monster, and there may be more to do elsewhere
            return stop if self._blocked_walks > _MAX_BLOCKED_WALKS else None
        if stop.code != Code.NO_PATH:
            return stop
        locked = doors.forceable(hero)
        if locked and path_to(hero, lambda at: not locked.isdisjoint(ORTHOGONAL[at])) is not None:
            return _unless_no_path(force_door(hero, locked, self._interrupts))
        if level.squares[Terrain.COVERED]:
            hero.reveal_terrain()
        if found := self._new_exit():
            return found
        obstacle = self._obstacle()
        if obstacle and _may_hide_a_corner(level, obstacle):
            return self._search(obstacle.start, why="A corridor is too narrow, so you are searching for its corner")
        if obstacle and obstacle.at not in self._dug_at and any(each.verb == "dig" for each in obstacle.remedies):
            return self._dig_through(obstacle.at)
        is_lost = not self._has_way_on() or (self._hidden and not self._has_way_back())
        if is_lost and level.is_town and not level.is_cut_off:
            level.is_cut_off = True
            return None
        if is_lost and obstacle and obstacle.is_serious and obstacle.at not in level.reported:
            level.reported |= level.locked if obstacle.at in level.locked else {obstacle.at}
            message = f"No way on is in reach. {obstacle.words} Or explore again, to search for another way."
            return Outcome.failed(Code.NO_PATH, message, *obstacle.remedies)
        if self._hidden and (floor := self._floor_that_may_hide_a_portal()):
            hero.effects.append("looked for the portal")
            return _unless_no_path(walk(hero, floor.__contains__, self._interrupts))
        spot = searching.best_spot(hero, thorough=is_lost) if is_lost or self._hidden else None
        if spot is None:
            return self._finish(obstacle, is_lost=is_lost)
        why = (
            "No way down is known, so you are searching for a hidden one"
            if not self._has_way_on()
            else "You are searching"
        )
        return self._search(spot, why=why)

    def _walk_frontier(self) -> Outcome:
        """Keep walking to the nearest unseen ground, until there is a find, an interruption, or none in reach."""
        hero, level = self._hero, self._level
        walker = Walker(hero, lambda at: at != hero.at and _shows_more(level, at))
        while True:
            if stop := walker.advance() or self._interrupts.check() or self._new_exit() or self._break_boulder():
                return stop

    def _break_boulder(self) -> Outcome | None:
        """If a boulder next to the hero has refused to move, break it with a pick. Returns what interrupts that."""
        hero, level = self._hero, self._level
        stuck = (to for at, to in level.failed_steps if at == hero.at and has_boulder(level, to))
        boulder = next((at for at in stuck if at not in self._dug_at), None)
        if boulder is None or level.branch in dungeon().hard_walls or not means.usable(hero, *means.PICKS):
            return None
        return self._dig_through(boulder)

    def _dig_through(self, at: int) -> Outcome | None:
        hero = self._hero
        self._dug_at.add(at)
        stop = digging.tunnel(hero, means.usable(hero, *means.PICKS)[0], at, self._interrupts)
        if stop and stop.code not in (Code.NO_PATH, Code.GAME_REFUSED):
            return digging.rearm(hero, stop)
        swapping.put_back(hero, "weapon", "shield")
        return None

    def _new_exit(self) -> Outcome | None:
        """An outcome that tells of a new staircase down, second staircase up or portal, if one has been found."""
        level = self._level
        for at in level.ways_out():
            is_plain_way_back = level.squares[Terrain.STAIRS_UP] == {at} and level.branch != VLADS_TOWER
            if at not in self._known_exits and not is_plain_way_back:
                return Outcome.success(f"Found a {level.terrain_name(at)} at {coords(at)}.", code=Code.FOUND)
        return None

    def _has_way_on(self) -> bool:
        """Whether the hero can reach the stairs that lead on through this branch, or the level has none."""
        hero, level = self._hero, self._level
        if level.branch == VLADS_TOWER:
            stairs = level.squares[Terrain.STAIRS_UP]
            is_top = sum(each.branch == VLADS_TOWER and each.number > level.number for each in hero.levels) == 2
            return is_top or path_to(hero, stairs.__contains__) is not None
        return self._is_dead_end() or path_to(hero, lambda at: _is_way_down(level, at)) is not None

    def _has_way_back(self) -> bool:
        """Whether the hero can reach stairs up. That matters only in the Mines, which a pick cannot get out of."""
        stairs = self._level.squares[Terrain.STAIRS_UP]
        return self._level.branch != MINES or path_to(self._hero, stairs.__contains__) is not None

    def _is_dead_end(self) -> bool:
        level = self._level
        names = {level.branch, *self._hero.knowledge.places.get(level, ())}
        return bool(dungeon().dead_ends & names) and not any(_is_way_down(level, at) for at in level.ways_out())

    def _obstacle(self) -> Obstacle | None:
        """What cuts the hero off from known stairs down, or else from unseen ground."""
        hero, level = self._hero, self._level
        stairs = [at for at in level.find(Terrain.STAIRS_DOWN) if _is_way_down(level, at)]
        obstacle = obstacle_before(hero, stairs.__contains__, stairs[0]) if stairs else None
        beyond = {at for at in level.frontier() if _shows_more(level, at)}
        if obstacle or not beyond:
            return obstacle
        goal = min(beyond, key=lambda at: (distance(at, hero.at), at))
        # The doors that are left are those of houses and shops, which seldom lead on.
        return obstacle_before(hero, beyond.__contains__, goal, doors=False) or obstacle_before(
            hero, beyond.__contains__, goal
        )

    def _floor_that_may_hide_a_portal(self) -> set[int]:
        """On the level of the Quest's portal, until it is found: the floor in reach that the hero has not stood on."""
        hero, level = self._hero, self._level
        if "Quest portal" not in hero.knowledge.places.get(level, ()) or level.find_traps(PORTAL):
            return set()
        floor = level.squares[Terrain.FLOOR] - level.trodden - level.shop_floor
        return floor if path_to(hero, floor.__contains__) else set()

    def _search(self, spot: int, *, why: str) -> Outcome | None:
        hero, level = self._hero, self._level
        stop = _search_from(hero, spot, self._interrupts)
        if not stop or stop.code in (Code.FOUND, Code.NO_PATH):
            return None
        if stop.code == Code.PATH_BLOCKED and hero.at not in level.shop_floor:
            level.searched.update(dict.fromkeys(NEIGHBOURS[spot], searching.TURNS_PER_VISIT))  # try elsewhere first
        tried = sum(turns >= searching.TURNS_PER_VISIT and not level.costs[at] for at, turns in level.searched.items())
        return replace(stop, message=f"{stop.message} {why}: {tried} squares tried so far.")

    def _finish(self, obstacle: Obstacle | None, *, is_lost: bool) -> Outcome:
        """Build the outcome when nothing is left to try. It is a success if any turn has passed.

        After a search, the record of it is cleared, so that exploring again repeats it.
        """
        hero, level = self._hero, self._level
        message = f"More lies out of reach. {obstacle.words}" if obstacle else "Nothing in reach is left to explore."
        remedies = obstacle.remedies if obstacle else ()
        if is_lost or self._hidden:
            message += " Searching found no hidden way; exploring again searches anew." if level.searched else ""
            level.searched.clear()
            level.failed_steps.clear()
            level.blocked_until.clear()
        if level.branch == VLADS_TOWER:
            remedies = (Action("ascend"), *remedies) if level.squares[Terrain.STAIRS_UP] else remedies
        elif not is_lost and level.branch != SOKOBAN and any(_is_way_down(level, at) for at in level.ways_out()):
            remedies = (Action("descend"), *remedies)
        elif is_lost and means.usable(hero, *means.DIGGING) and not level.has_hard_floor:
            remedies = (*remedies, Action("dig"))
        code = Code.DOOR_LOCKED if is_lost and obstacle and obstacle.at in level.locked else Code.EXPLORED
        status = Status.SUCCESS if hero.turn > self._start_turn else Status.FAILED
        return Outcome(status, code, message, alternatives=remedies)


def _search_near(hero: Hero, near: int) -> Outcome:
    """Search the walls and rock round the square `near`, until a hidden way is found."""
    level = hero.level
    interrupts = Interrupts(hero)
    turn = hero.turn
    while (spot := searching.best_spot(hero, near)) is not None:
        if stop := _search_from(hero, spot, interrupts):
            return stop
    searched = [at for at in level.searched if distance(at, near) <= searching.NEAR]
    for at in searched:
        del level.searched[at]
    if hero.turn == turn and not searched:
        return Outcome.failed(Code.NO_PATH, f"No wall or rock near {coords(near)} is in reach.", Action("explore"))
    status = Status.SUCCESS if hero.turn > turn else Status.FAILED
    return Outcome(status, Code.EXPLORED, f"A long search found nothing hidden near {coords(near)}.")


def _search_from(hero: Hero, spot: int, interrupts: Interrupts) -> Outcome | None:
    hero.effects.append("searched for hidden ways")
    return walk(hero, spot.__eq__, interrupts) or search_here(hero, searching.TURNS_PER_VISIT, interrupts)


def _may_hide_a_corner(level: Level, obstacle: Obstacle) -> bool:
    """Whether the obstacle is a diagonal gap in a corridor, which has a hidden square, and has not been searched."""
    corners = set(ORTHOGONAL[obstacle.start]).intersection(ORTHOGONAL[obstacle.at])
    is_corridor = Terrain.CORRIDOR in (level.terrain[obstacle.start], level.terrain[obstacle.at])
    is_gap_in_one = is_corridor and level.branch == MAIN_BRANCH and is_gap(level, obstacle.start, obstacle.at)
    return is_gap_in_one and any(level.searched[at] < 3 * searching.TURNS_PER_VISIT for at in corners)


def _unless_no_path(stop: Outcome | None) -> Outcome | None:
    return None if stop and stop.code == Code.NO_PATH else stop


def _shows_more(level: Level, at: int) -> bool:
    """Whether standing on the square would show unseen ground. A trap in a closet is not worth it."""
    if not level.borders_unseen(at):
        return False
    is_trap = level.terrain[at] is Terrain.TRAP
    return not is_trap or sum(level.terrain[near] is Terrain.BLANK for near in ORTHOGONAL[at]) < 3


def _is_way_down(level: Level, at: int) -> bool:
    """Whether the square has stairs down that are not known to lead into another branch."""
    return level.terrain[at] is Terrain.STAIRS_DOWN and level.stair_branches.get(at, level.branch) == level.branch


def _follow_vault_guard(hero: Hero, interrupts: Interrupts) -> Outcome | None:
    """Follow a vault guard while one is in view, since it leads the way out and kills a hero who lags behind.

    It also kills one who keeps any gold. The agent is told so once, and after that the gold is dropped.
    """
    level = hero.level
    while guard := _vault_guard(hero):
        if hero.vitals.gold and not level.has_warned_of_guard:
            level.has_warned_of_guard = True
            message = "The guard attacks unless you drop all your gold. Explore again to drop it and follow the guard."
            return Outcome.failed(Code.NOT_READY, message, Action("explore"))
        hero.effects.append("followed the guard")
        walker = Walker(hero, NEIGHBOURS[guard.at].__contains__)
        if hero.vitals.gold:
            hero.query_details(inventory=True)
            commands.use(hero, "d", "$")
            level.rejected.add(hero.at)
        elif distance(hero.at, guard.at) == 1 or walker.advance():  # next to the guard, or unable to get closer
            hero.press("s")
        if stop := interrupts.check():
            return stop
    return None


def _vault_guard(hero: Hero) -> Monster | None:
    monsters = hero.monsters.visible.values()
    return next((monster for monster in monsters if monster.name == "guard" and monster.attitude == "peaceful"), None)
