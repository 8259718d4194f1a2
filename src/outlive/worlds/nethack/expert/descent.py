"""Going down: when to, and what to try when no way is found."""

import re
from collections.abc import Iterator, Sequence

from outlive.core.action import Action
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.expert.picture import Picture, at
from outlive.worlds.nethack.look import MAIN_BRANCH

_SPORE_DAMAGE = 24
_RECENT_TURNS, _STUCK_TURNS, _HUNT_TURNS = 30, 1300, 1000
_TRAINING_DEPTH, _TRAINING_TURNS = 10, 2400
_CROWD = 6
_MINES = "Gnomish Mines"
_PROMISING_SCROLL = re.compile(" labeled |magic mapping|teleportation")


def hurry(now: Picture) -> Iterator[Action]:
    """A level that has given nothing for so long is left before meals, errands, a full recovery or a siege."""
    is_late = now.turns_without_gain >= _TRAINING_TURNS and now.notebook.dead_end[0] != now.state.vitals.depth + 1
    is_fit = now.health > 0.5 and not now.threats(1) and not now.state.vitals.conditions
    if is_late and is_fit and now.state.memory.branch == MAIN_BRANCH and _has_stairs(now):
        yield Action("descend")


def go_on(now: Picture) -> Iterator[Action]:
    state, outcome, notebook = now.state, now.outcome, now.notebook
    stay = now.turn - state.memory.since
    code = outcome.code if outcome else None
    if (now.last.verb, code) == ("descend", Code.NO_PATH):
        notebook.no_path_turn = now.turn
    if outcome and code == Code.PATH_BLOCKED:
        yield from _clear_the_way(now, outcome.alternatives)
    if state.memory.branch != MAIN_BRANCH and not (notebook.prefers_mines and state.memory.branch == _MINES):
        yield from (at("travel", portal) for portal in now.features("magic portal"))
        yield Action("descend" if state.memory.branch == "Sokoban" else "ascend")
    if notebook.dead_end[0] == state.vitals.depth + 1 and now.turn < notebook.dead_end[1] + _HUNT_TURNS:
        yield from _hunt(now)
    has_stairs = _has_stairs(now)
    is_hurried = now.is_overdue or now.is_haunted or len(now.threats(20)) >= _CROWD
    if has_stairs and _should_train(now):
        yield from _train(now)
    if has_stairs and (is_hurried or not (state.unexplored or now.features("locked door"))):
        yield from _descend(now)
    if stay > _STUCK_TURNS and now.is_overdue:
        yield from _try_anything(now, has_stairs=has_stairs)
    yield Action("explore")
    if has_stairs:
        yield from _descend(now)
    yield from _break_out(now, is_desperate=stay > _STUCK_TURNS)
    is_cut_off = not has_stairs or now.turn - notebook.no_path_turn < _RECENT_TURNS
    if is_cut_off and now.last.verb in ("explore", "descend") and code in (Code.EXPLORED, Code.NO_PATH):
        yield from _try_anything(now, has_stairs=has_stairs)
        if now.is_overdue and state.vitals.depth > 1:
            notebook.dead_end = state.vitals.depth, now.turn
            yield Action("ascend")


def _has_stairs(now: Picture) -> bool:
    """Stairs that lead into another branch have a note."""
    is_on_them = now.state.underfoot.terrain == "staircase down"
    return is_on_them or any(not each.note for each in now.features("staircase down"))


def _should_train(now: Picture) -> bool:
    """Monsters grow with the depth, so a hero who has fallen behind it waits for experience, for a while.

    Higher up, too little comes to pay for the food.
    """
    vitals = now.state.vitals
    is_behind = vitals.depth == now.notebook.best[0] >= max(_TRAINING_DEPTH, vitals.xp_level + 1)
    return is_behind and not now.is_haunted and now.turns_without_gain < _TRAINING_TURNS


def _train(now: Picture) -> Iterator[Action]:
    has_time = now.turns_without_gain < _STUCK_TURNS
    if has_time and now.noted("useful"):
        yield Action("gather")
    if has_time and now.state.unexplored:
        yield Action("explore")
    yield from (at("travel", stairs) for stairs in now.features("staircase down")[:1])
    yield Action("search", {"turns": 100})


def _hunt(now: Picture) -> Iterator[Action]:
    """Only experience is left to gain, and a walk between the stairs meets what has been born since."""
    yield Action("gather") if now.noted("useful") else Action("explore")
    stairs = [each for each in now.state.entities if each.name.startswith("staircase")]
    yield from (at("travel", each) for each in sorted(stairs, key=lambda each: -each.distance)[:1])
    yield Action("search", {"turns": 50})


def _clear_the_way(now: Picture, remedies: Sequence[Action]) -> Iterator[Action]:
    """A blow at a floating eye is a gamble, but so is starving behind one."""
    dares = {
        "gas spore": now.state.vitals.hp > _SPORE_DAMAGE + 10,
        "floating eye": now.turns_without_gain > _STUCK_TURNS and now.health > 0.9,
    }
    for remedy in remedies:
        if remedy.verb == "elbereth":
            blockers = (each for each in now.state.entities if each.distance == 1 and dares.get(each.name))
            yield from (at("fight", each, force=True) for each in blockers)
        if remedy.verb != "shoot" or now.carried("missile"):
            yield remedy


def _descend(now: Picture) -> Iterator[Action]:
    if now.health < (0.7 if now.is_haunted else 0.95):
        yield Action("rest", {"turns": 200})
    yield Action("descend")


def _try_anything(now: Picture, *, has_stairs: bool) -> Iterator[Action]:
    """The way on is hidden or shut. One scroll in ten maps the level, or leads elsewhere."""
    yield from now.dig_down()
    yield from (at("travel", hole) for name in ("trap door", "hole") for hole in now.features(name))
    if not has_stairs and now.features("staircase down"):
        now.notebook.prefers_mines = True
        yield Action("descend")
    if now.health > 0.7 and not now.state.memory.shop:
        scrolls = (each for each in now.carried("scroll") if _PROMISING_SCROLL.search(each.name))
        yield from (Action("read", {"item": scroll.letter}) for scroll in scrolls)


def _break_out(now: Picture, *, is_desperate: bool) -> Iterator[Action]:
    """Exploring and descending have both failed, so something is in the way."""
    state = now.state
    for monster in state.entities if is_desperate and now.health == 1 and not now.threats(80) else ():
        if monster.attitude == "hostile" and monster.distance == 1 and monster.name != "floating eye":
            yield at("fight", monster, force=True)
    for door in now.features("locked door") if is_desperate and not state.memory.in_town else ():
        yield at("kick", door, force=True) if abs(door.dx) + abs(door.dy) == 1 else at("travel", door)
