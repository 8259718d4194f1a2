"""The teacher's plan for the whole game, which is the expert's with no notes: take a dwarf's pick, and dig down."""

from collections.abc import Iterator

from outlive.core.action import Action
from outlive.core.json import JsonObject
from outlive.spatial.moment import Moment, is_dwarf
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.dungeon import MINES
from outlive.worlds.nethack.expert import descent, diving
from outlive.worlds.nethack.expert.view import View, aimed_at, shows_digging
from outlive.worlds.nethack.queries import MAIN_BRANCH

# Each of these limits is the edge of a bucket, so that the model can see on which side of it a scene is.
_LISTENING_TURNS, _HUNTING_TURNS, _SEARCHING_TURNS = 100, 1001, 1301
_MINES_XP_LEVEL, _MINES_DEPTH = 3, 4
_MIN_HEALTH_TO_ROB = 0.85
_CLEARING: JsonObject = {"turns": 200, "stop_for": "peaceful dwarf"}


def follow_plan(moment: Moment, view: View) -> Iterator[Action]:
    """Yield what the plan calls for when nothing is urgent, best first. `view` has only what the `moment` shows."""
    state = view.state
    if view.outcome and view.last_code == Code.PATH_BLOCKED:
        yield from descent.clear_the_way(view, view.outcome.alternatives)
    spare = moment.items_by_kind.get("SPARE")
    if spare and moment.is_laden and not view.threats(7) and not state.memory.shop:
        yield Action("drop", {"item": spare.letter})
    if moment.has_pick:
        yield from diving.go_deeper(view)
        return
    dwarf = next(filter(is_dwarf, state.entities), None)
    if dwarf and state.vitals.xp_level > 1 and not view.has("Hallu"):
        yield (
            aimed_at("fight", dwarf, force=True, peaceful=True) if view.health >= _MIN_HEALTH_TO_ROB else Action("rest")
        )
    if view.last.verb in ("attack", "fight") and view.has_item_noted("useful"):
        yield Action("gather")
    if state.memory.branch == MINES:
        yield from _search_the_mines(moment, view)
    elif moment.has_mines_ahead and (state.vitals.xp_level >= _MINES_XP_LEVEL or state.vitals.depth >= _MINES_DEPTH):
        yield Action("goto", {"place": "Mines 1"})
    if state.memory.branch != MAIN_BRANCH:
        return
    if state.unexplored:
        yield Action("clear_level", _CLEARING)
    has_searched = any((past.verb, past.code) == ("explore", Code.EXPLORED) for past in moment.past_actions[-3:])
    if moment.may_hide_mines and not has_searched and view.turn - state.memory.since < _SEARCHING_TURNS:
        yield Action("explore", {"hidden": True})
    if not view.has_stairs_down:  # `descend` would take the stairs into a branch
        yield Action("explore")
        yield Action("search", {"turns": 20})


def _search_the_mines(moment: Moment, view: View) -> Iterator[Action]:
    """Yield the actions that stay on a level where something digs, and pass through the others."""
    state = view.state
    stay_turns = view.turn - state.memory.since
    if shows_digging(state) and not state.memory.in_town and stay_turns < _HUNTING_TURNS:
        yield Action("clear_level", {**_CLEARING, "linger": True})
    if state.unexplored and (stay_turns < _LISTENING_TURNS or not view.has_stairs_down):
        yield Action("clear_level", _CLEARING)
    if not moment.has_mines_ahead:
        yield Action("goto", {"place": MAIN_BRANCH})
    if view.has_stairs_down:
        yield Action("descend")
    yield Action("explore")
    yield Action("search", {"turns": 20})
