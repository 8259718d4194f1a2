"""The expert's tactics for going deeper: when to take the stairs, and what to try when it finds no way down."""

import re
from collections.abc import Iterator, Sequence

from outlive.core.action import Action
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.expert.view import View, aimed_at
from outlive.worlds.nethack.queries import MAIN_BRANCH

_SPORE_DAMAGE = 24  # the most that a gas spore's explosion does
_RECENT_TURNS = 30  # for how long a failure to reach the stairs is remembered
_STUCK_TURNS = 1300  # after this long the expert takes risks to get on
_HUNT_TURNS = 1000  # spent on the level above one that had no way down
_TRAINING_DEPTH = 10  # from this depth, the expert waits for its experience level to catch up
_TRAINING_TURNS = 2400
_CROWD = 6
_MINES = "Gnomish Mines"
_PROMISING_SCROLL = re.compile(" labeled |magic mapping|teleportation")


def hurry(view: View) -> Iterator[Action]:
    """Yield `descend` if the hero has made no progress for very long, and is fit enough to go.

    This comes before eating, gathering, resting and fighting, each of which could otherwise keep it on the level for
    ever.
    """
    is_above_dead_end = view.notebook.dead_end_depth == view.state.vitals.depth + 1
    is_late = view.turns_without_gain >= _TRAINING_TURNS and not is_above_dead_end
    is_fit = view.health > 0.5 and not view.threats(1) and not view.state.vitals.conditions
    if is_late and is_fit and view.state.memory.branch == MAIN_BRANCH and view.has_stairs_down:
        yield Action("descend")


def make_progress(view: View) -> Iterator[Action]:
    """Yield what the expert may do when nothing is urgent, best first: leave a side branch, explore or descend.

    If the hero is stuck, riskier ways on follow.
    """
    state = view.state
    outcome = view.outcome
    notebook = view.notebook
    turns_on_level = view.turn - state.memory.since
    code = view.last_code
    if (view.last.verb, code) == ("descend", Code.NO_PATH):
        notebook.no_path_turn = view.turn
    if outcome and code == Code.PATH_BLOCKED:
        yield from clear_the_way(view, outcome.alternatives)
    if state.memory.branch != MAIN_BRANCH and not (notebook.prefers_mines and state.memory.branch == _MINES):
        yield from (aimed_at("travel", portal) for portal in view.features("magic portal"))
        yield Action("descend" if state.memory.branch == "Sokoban" else "ascend")
    if notebook.dead_end_depth == state.vitals.depth + 1 and view.turn < notebook.dead_end_turn + _HUNT_TURNS:
        yield from _hunt(view)
    has_stairs = view.has_stairs_down
    is_hurried = view.is_overdue or view.has_nymph or len(view.threats(20)) >= _CROWD
    if has_stairs and _should_train(view):
        yield from _train(view)
    if has_stairs and (is_hurried or not (state.unexplored or view.features("locked door"))):
        yield from _descend(view)
    if turns_on_level > _STUCK_TURNS and view.is_overdue:
        yield from _try_anything(view, has_stairs=has_stairs)
    yield Action("explore")
    if has_stairs:
        yield from _descend(view)
    if turns_on_level > _STUCK_TURNS:
        yield from _break_out(view)
    is_cut_off = not has_stairs or view.turn - notebook.no_path_turn < _RECENT_TURNS
    if is_cut_off and view.last.verb in ("explore", "descend") and code in (Code.EXPLORED, Code.NO_PATH):
        yield from _try_anything(view, has_stairs=has_stairs)
        if view.is_overdue and state.vitals.depth > 1:
            notebook.dead_end_depth = state.vitals.depth
            notebook.dead_end_turn = view.turn
            yield Action("ascend")


def _should_train(view: View) -> bool:
    """Whether the hero should stay on this level to gain experience before going deeper.

    It should for a limited time, on its deepest level, if the depth is 10 or more and exceeds its experience level.
    """
    vitals = view.state.vitals
    is_deepest = vitals.depth == view.notebook.max_depth
    is_behind = is_deepest and vitals.depth >= max(_TRAINING_DEPTH, vitals.xp_level + 1)
    return is_behind and not view.has_nymph and view.turns_without_gain < _TRAINING_TURNS


def _train(view: View) -> Iterator[Action]:
    """Yield the actions that pass time for experience: gather, explore, and then wait on the stairs for monsters."""
    has_time = view.turns_without_gain < _STUCK_TURNS
    if has_time and view.has_item_noted("useful"):
        yield Action("gather")
    if has_time and view.state.unexplored:
        yield Action("explore")
    yield from (aimed_at("travel", stairs) for stairs in view.features("staircase down")[:1])
    yield Action("search", {"turns": 100})


def _hunt(view: View) -> Iterator[Action]:
    """Yield actions that help the hero meet monsters to kill: gather or explore, walk to the far stairs, and wait."""
    yield Action("gather") if view.has_item_noted("useful") else Action("explore")
    stairs = [each for each in view.state.entities if each.name.startswith("staircase")]
    yield from (aimed_at("travel", each) for each in sorted(stairs, key=lambda each: -each.distance)[:1])
    yield Action("search", {"turns": 50})


def clear_the_way(view: View, remedies: Sequence[Action]) -> Iterator[Action]:
    """Yield actions to get past a monster that blocked the last walk. `remedies` are those that its outcome proposed.

    A gas spore or floating eye is also attacked, if the hero's health and the time lost make that worth the risk.
    """
    is_worth_the_risk = {
        "gas spore": view.state.vitals.hp > _SPORE_DAMAGE + 10,
        "floating eye": view.turns_without_gain > _STUCK_TURNS and view.health > 0.9,
    }
    monsters = [{"x": each.x, "y": each.y} for each in view.state.entities if each.kind == "monster"]
    if remedies and remedies[0].verb in ("fight", "shoot") and remedies[0].params not in ({}, *monsters):
        return  # a fallback has dealt with it
    for remedy in remedies:
        if remedy.verb == "elbereth":
            blockers = (each for each in view.state.entities if each.distance == 1 and is_worth_the_risk.get(each.name))
            yield from (aimed_at("fight", each, force=True) for each in blockers)
        if remedy.verb != "shoot" or view.carried("missile"):
            yield remedy


def force_a_way(view: View) -> Iterator[Action]:
    """Yield what may get the hero on when a route has failed: explore, do as was proposed, dig, fall, or wait."""
    yield Action("explore")
    if view.outcome and view.last.verb == "explore":
        yield from (each for each in view.outcome.alternatives if each.verb not in ("descend", "ascend"))
    yield Action("explore", {"hidden": True})
    yield from _break_out(view)
    yield Action("search", {"turns": 100 if view.is_overdue else 25})


def _descend(view: View) -> Iterator[Action]:
    """Yield `descend`, after a rest if the hero is hurt."""
    if view.health < (0.7 if view.has_nymph else 0.95):
        yield Action("rest", {"turns": 200})
    yield Action("descend")


def _try_anything(view: View, *, has_stairs: bool) -> Iterator[Action]:
    """Yield last resorts for getting deeper: dig down, enter a hole, take another branch's stairs, or read a scroll.

    `has_stairs` is whether stairs down within this branch are known. If so, another branch's are not tried.
    """
    yield from view.dig_down()
    for hole in (*view.features("trap door"), *view.features("hole")):
        yield aimed_at("travel", hole)
    if not has_stairs and view.features("staircase down"):
        view.notebook.prefers_mines = True
        yield Action("descend")
    if view.health > 0.7 and not view.state.memory.shop:
        scrolls = (each for each in view.carried("scroll") if _PROMISING_SCROLL.search(each.name))
        yield from (Action("read", {"item": scroll.letter}) for scroll in scrolls)


def _break_out(view: View) -> Iterator[Action]:
    """Yield risky ways past an obstacle: attack a passive or peaceful monster, or kick a door outside town."""
    state = view.state
    if view.health == 1 and not view.threats(80):
        for monster in state.entities:
            if monster.attitude == "hostile" and monster.distance == 1 and monster.name != "floating eye":
                yield aimed_at("fight", monster, force=True)
    if view.is_overdue and view.health > 0.9:
        for monster in state.entities:
            if (
                monster.attitude == "peaceful"
                and monster.distance <= 2
                and view.is_easy(monster)
                and monster.symbol != "@"
            ):
                yield aimed_at("fight", monster, force=True, peaceful=True)
    if not state.memory.in_town:
        for door in view.features("locked door"):
            yield aimed_at("kick", door, force=True) if abs(door.dx) + abs(door.dy) == 1 else aimed_at("travel", door)
