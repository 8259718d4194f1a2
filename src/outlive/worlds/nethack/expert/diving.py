"""The expert's tactics for the last stage of its plan: digging down, behind Elbereth, as far as the floors allow."""

import re
from collections.abc import Iterator

from outlive.core.action import Action
from outlive.worlds.nethack.expert import descent
from outlive.worlds.nethack.expert.view import View, aimed_at
from outlive.worlds.nethack.queries import MAIN_BRANCH
from outlive.worlds.nethack.state import Item, NetHackState

_CROWD = 4
_MIN_HEALTH = 0.75
_PICK = re.compile("pick-axe|mattock|broad pick")


def picks(state: NetHackState) -> list[Item]:
    """The pick-axes and mattocks that the hero owns."""
    return [item for item in state.inventory if _PICK.search(item.name) and "unpaid" not in item.name]


def has_pick(view: View) -> bool:
    return bool(picks(view.state))


def _can_dig(view: View) -> bool:
    is_able = view.state.vitals.hit_dice is None
    is_soft = not view.notebook.hard_floors and view.state.memory.branch == MAIN_BRANCH
    return view.notebook.is_diving and is_able and is_soft and has_pick(view)


def dig_past(view: View) -> Iterator[Action]:
    """Yield `dig` in place of a fight with monsters that Elbereth keeps off, or that are still far away."""
    if view.last.verb == "dig" and view.outcome and "floor of this level is too hard" in view.outcome.message:
        view.notebook.hard_floors |= {view.place} if view.state.memory.branch == MAIN_BRANCH else set()
    if not _can_dig(view) or view.is_engulfed:
        return
    if view.fearless(3) or (view.has("Blind") and view.threats(1)):
        yield from view.dig_down()  # a wand takes one turn
    # Each blow breaks off the digging, so whatever ignores Elbereth must be fought, unless there are too many.
    is_crowd = len(view.fearless(2)) >= _CROWD
    is_easy = all(view.is_easy(each) for each in view.threats(7))
    if is_crowd:
        yield _dig(elbereth=False)
    elif view.has("Blind"):
        return  # Elbereth could not be checked, and the next level would be met blind
    elif not is_easy and not view.fearless(1) and (view.health > 0.5 or view.fearless(7)):
        yield _dig(elbereth=True)


def _dig(*, elbereth: bool) -> Action:
    return Action("dig", {"levels": 30, "elbereth": elbereth, "near_water": True})


def leave_branch(view: View) -> Iterator[Action]:
    """Yield the ways back to the main branch. With no route, a hero with a pick tunnels to some other square."""
    yield Action("goto", {"place": MAIN_BRANCH})
    yield Action("explore")
    if has_pick(view):
        yield from (aimed_at("dig", stairs) for stairs in view.features("staircase up"))
        yield Action("dig", {"x": 5 + view.turn * 37 % 70, "y": 3 + view.turn * 7 % 15})
    yield from descent.force_a_way(view)


def go_deeper(view: View) -> Iterator[Action]:
    """Yield the ways down when nothing is urgent, until the Castle's floor proves too hard to dig."""
    if view.state.memory.branch != MAIN_BRANCH:
        yield from leave_branch(view)
    if view.notebook.hard_floors:
        yield from _besiege(view)
    elif _can_dig(view):
        if view.health < _MIN_HEALTH:
            yield Action("elbereth", {"turns": 200})
        yield _dig(elbereth=True)


def _besiege(view: View) -> Iterator[Action]:
    """Yield the ways into the Castle or, with none, the actions that clear the levels above it for experience."""
    if view.place in view.notebook.hard_floors and not view.notebook.failures["seek"]:
        yield Action("seek", {"goal": "trap door"}) if view.last.verb == "drawbridge" else Action("drawbridge")
    if view.place not in view.notebook.cleared and not view.is_overdue_here:
        yield Action("clear_level", {"max_difficulty": 30})
    yield Action("ascend")
    yield from descent.force_a_way(view)
