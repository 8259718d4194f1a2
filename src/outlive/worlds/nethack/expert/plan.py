"""The expert's plan for the whole game: take a dwarf's pick and dig down or, with none, play Sokoban and walk down."""

from collections.abc import Iterator

from outlive.core.action import Action
from outlive.core.codes import Status
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.dungeon import MINES, SOKOBAN
from outlive.worlds.nethack.expert import descent, diving, equipment
from outlive.worlds.nethack.expert.view import View, aimed_at
from outlive.worlds.nethack.queries import MAIN_BRANCH

MINES_ENTRANCE_DEPTHS = range(2, 5)
_LISTENING_TURNS = 300  # a dwarf with a pick is most often heard to dig within this time
_TRAINING_TURNS = 1500
_HUNTING_TURNS = 1100
_MINES_XP_LEVEL = 3  # or else the hero enters the Mines once it has cleared the levels where they can begin
LAST_MINES_DEPTH = 10
_MAX_MINES_TURNS = 5000
_MAX_LEVEL_TURNS = 1800
_MAX_SEARCH_TURNS = 600  # on one level, for the stairs to the Mines
_XP_LEVELS_TO_ROB = {"dwarf": 2, "dwarf lord": 3, "dwarf king": 5}
_CROWD = 5
_PICK_PRICE = 90
_LAST_SOKOBAN_DEPTH = 10
_MAX_SOKOBAN_TURNS = 5000
_MAX_SOKOBAN_FAILURES = 12
_WAND_DEPTH = 9  # from here, a hero with no pick uses up its wands of digging
_CLEARING_TURNS = 1500


def follow_plan(view: View) -> Iterator[Action]:
    """Yield what the plan calls for when nothing is urgent, best first."""
    stage = _stage(view)
    near = view.threats(12)
    if len(near) >= _CROWD or any(view.is_deadly(each) or " called " in each.name for each in near):
        view.notebook.deadly_levels.add(view.place)
    yield from _buy_a_pick(view)
    if stage == "pick" and view.last.verb == "fight" and "You kill the dwarf" in " ".join(view.state.messages):
        yield Action("gather")
    yield from _rob_a_dwarf(view)
    if view.outcome and view.last_code == Code.PATH_BLOCKED:
        yield from descent.clear_the_way(view, view.outcome.alternatives)
    elif view.outcome and view.last.verb == "goto" and "No known" in view.outcome.message:
        yield from view.outcome.alternatives
    if stage == "dive" and not diving.has_pick(view):
        if view.state.vitals.depth >= _WAND_DEPTH:
            yield from view.dig_down()
        yield from _go_down(view)
    elif stage == "dive":
        yield from diving.go_deeper(view)
    elif stage == "sokoban":
        yield from _seek_prize(view)
    else:
        yield from _seek_pick(view)


def resumption(view: View, action: Action) -> list[Action]:
    """The `clear_level` to play in the same decision if `action` succeeds, where that is a mere break in clearing."""
    is_break = action.verb in ("fight", "eat", "pray", "forage", "equip", "rest") and "peaceful" not in action.params
    if not is_break or any(each.name in _XP_LEVELS_TO_ROB for each in view.state.entities):
        return []
    planned = next(follow_plan(view), None)
    return [planned] if planned and planned.verb == "clear_level" else []


def delegate(view: View) -> Iterator[Action]:
    """Yield `clear_level` if the plan calls for that, since it also does the easy fights, the meals and the rests."""
    has_just_stopped = view.last.verb == "clear_level" and view.last_code in (Code.HOSTILE, Code.DAMAGED, Code.HUNGER)
    is_calm = not has_just_stopped and all(view.is_easy(each) for each in view.threats(7)) and view.health > 0.6
    if is_calm and not view.state.vitals.encumbrance and not any(equipment.seek_excalibur(view)):
        planned = next(follow_plan(view), None)
        if planned and planned.verb == "clear_level" and not any(equipment.travel_light(view)):
            yield planned


def _stage(view: View) -> str:
    """Return the stage that the plan is in, having noted any that are done or have taken too long."""
    notes = view.notebook
    if diving.has_pick(view) or notes.turns_in(MINES) > _MAX_MINES_TURNS:
        notes.past_stages.add("pick")
    if "pick" not in notes.past_stages:
        return "pick"
    is_detour = diving.has_pick(view) and not notes.turns_in(SOKOBAN)  # it costs a digger more than the prize gives
    if is_detour or notes.turns_in(SOKOBAN) > _MAX_SOKOBAN_TURNS:
        notes.past_stages.add("sokoban")
    notes.is_diving = "sokoban" in notes.past_stages and diving.has_pick(view)
    return "dive" if "sokoban" in notes.past_stages else "sokoban"


def _clear_level(view: View, turns: int = _CLEARING_TURNS, *, linger: bool = False) -> Action:
    limits = {"turns": turns, "max_difficulty": view.state.vitals.xp_level + 2, "min_hp": 60, "linger": linger}
    return Action("clear_level", {**limits, "stop_for": "peaceful dwarf"} if _is_worth_robbing(view) else limits)


def _clear(view: View) -> Iterator[Action]:
    """Yield `clear_level`, unless this level is done, or is better left alone."""
    if view.place not in view.notebook.cleared and not view.has_nymph and not view.is_overdue_here:
        yield _clear_level(view)


def _go_down(view: View) -> Iterator[Action]:
    """Yield the actions that clear each level of the main branch in turn."""
    vitals = view.state.vitals
    if view.state.memory.branch != MAIN_BRANCH:
        yield from diving.leave_branch(view)
        return
    if vitals.depth >= view.notebook.max_main_depth and view.place not in view.notebook.deadly_levels:
        yield from _clear(view)
    if view.health < 0.9:
        yield Action("rest", {"turns": 200})
    if view.notebook.dead_end_depth == vitals.depth + 1 and view.turn < view.notebook.dead_end_turn + _HUNTING_TURNS:
        yield _clear_level(view, _HUNTING_TURNS, linger=True)
    yield Action("goto", {"place": f"Dlvl:{vitals.depth + 1}"})
    yield Action("explore")
    if view.has_stairs_down:
        yield Action("explore", {"hidden": True})
    for hole in (*view.features("trap door"), *view.features("hole")):
        yield aimed_at("descend", hole)


def _depth_with(view: View, place: str) -> int | None:
    """The depth of the main branch's level that has a place whose name starts so."""
    floors = (floor for floor in view.state.memory.floors if floor.branch == MAIN_BRANCH)
    found = (floor for floor in floors if any(each.startswith(place) for each in floor.places))
    return next((int(floor.level.removeprefix("Dlvl:")) for floor in found), None)


def _sokoban_depth(view: View) -> int | None:
    """The depth of the level from which Sokoban is entered, which is the one below the Oracle's."""
    oracle = _depth_with(view, "Oracle")
    return _depth_with(view, "stairs to Sokoban") or (oracle + 1 if oracle else None)


def _seek_prize(view: View) -> Iterator[Action]:
    state, notes = view.state, view.notebook
    if state.memory.branch == SOKOBAN:
        yield from _solve_sokoban(view)
        return
    entrance = _sokoban_depth(view)
    if not entrance and notes.max_main_depth > _LAST_SOKOBAN_DEPTH:
        notes.past_stages.add("sokoban")
    if not entrance or notes.max_main_depth < entrance:
        yield from _go_down(view)
    elif (state.memory.branch, state.vitals.depth) != (MAIN_BRANCH, entrance):
        yield Action("goto", {"place": f"Dlvl:{entrance}"})
        yield Action("explore", {"hidden": True})
        notes.past_stages.add("sokoban")  # there is no way back
    elif _depth_with(view, "stairs to Sokoban"):
        yield Action("goto", {"place": SOKOBAN})
        yield Action("explore", {"hidden": True})
    else:
        yield from _clear(view)
        yield Action("explore", {"hidden": True})


def _solve_sokoban(view: View) -> Iterator[Action]:
    outcome = view.outcome
    if view.last.verb == "sokoban" and outcome:
        has_prize = "took Sokoban's prize" in outcome.changes.effects or "prize is left" in outcome.message
        is_hopeless = view.notebook.failures["sokoban"] > _MAX_SOKOBAN_FAILURES
        if has_prize or is_hopeless or outcome.code in (Code.UNSOLVABLE, Code.NO_TARGET):
            view.notebook.past_stages.add("sokoban")
            yield from diving.leave_branch(view)
        if outcome.status is Status.SUCCESS and view.has_item_noted("useful"):
            yield Action("gather")
        yield from outcome.alternatives
    yield Action("sokoban")
    yield Action("search", {"turns": 25})  # until what was in the way may have gone


def _buy_a_pick(view: View) -> Iterator[Action]:
    for_sale = (each for each in view.state.entities if "pick-axe" in each.name and "in a shop" in each.note)
    if any(for_sale) and not diving.has_pick(view) and view.state.vitals.gold >= _PICK_PRICE:
        yield Action("buy", {"name": "pick-axe"})


def _is_worth_robbing(view: View) -> bool:
    """Whether the hero needs a pick, and should kill a dwarf here for it.

    One that has none still leaves armor. But each costs alignment, so if that is bad only a digger is worth it.
    """
    can_afford = view.place in view.notebook.dug_levels or "bad alignment" not in view.state.memory.traits
    return can_afford and view.state.vitals.xp_level >= _XP_LEVELS_TO_ROB["dwarf"] and not diving.has_pick(view)


def _rob_a_dwarf(view: View) -> Iterator[Action]:
    """Yield the actions that kill a peaceful dwarf, of which three in eight carry a digging tool."""
    state = view.state
    dwarves = (each for each in state.entities if each.attitude == "peaceful" and each.name in _XP_LEVELS_TO_ROB)
    dwarf = next((each for each in dwarves if state.vitals.xp_level >= _XP_LEVELS_TO_ROB[each.name]), None)
    if not dwarf or not _is_worth_robbing(view) or view.has("Hallu", "Blind"):
        return
    if view.health <= 0.85:
        yield Action("rest")
    else:
        yield aimed_at("fight", dwarf, force=True, peaceful=True)


def _listen_for_dwarves(view: View) -> Iterator[Action]:
    """Yield `clear_level` in the Mines: for long on a level where something digs, and else until the way is known."""
    state, notes = view.state, view.notebook
    spent = notes.spent[view.place]
    is_unfit = view.has_nymph or view.place in notes.deadly_levels
    has_time = notes.turns_at[view.place] < _HUNTING_TURNS and not state.memory.in_town
    if view.place in notes.dug_levels and not is_unfit and has_time:
        yield _clear_level(view, _LISTENING_TURNS, linger=True)
    is_too_soon = spent < _LISTENING_TURNS or not view.has_stairs_down
    if (
        state.unexplored
        and view.place not in notes.cleared
        and not is_unfit
        and not view.is_overdue_here
        and is_too_soon
    ):
        yield _clear_level(view, _LISTENING_TURNS)


def _seek_pick(view: View) -> Iterator[Action]:
    """Yield the actions that take the hero through the Mines, killing dwarves until one has left a digging tool."""
    state, notes = view.state, view.notebook
    if state.memory.branch == MINES:
        if state.vitals.depth > LAST_MINES_DEPTH or notes.turns_at[view.place] > _MAX_LEVEL_TURNS:
            notes.past_stages.add("pick")
        yield from _listen_for_dwarves(view)
        if not view.has_stairs_down:
            yield Action("explore")
        yield Action("descend")
        yield from descent.force_a_way(view)
    elif state.vitals.xp_level < _MINES_XP_LEVEL and notes.max_main_depth <= MINES_ENTRANCE_DEPTHS[-1]:
        if (
            state.vitals.depth == MINES_ENTRANCE_DEPTHS[-1]
            and notes.spent[view.place] < _TRAINING_TURNS
            and not view.has_nymph
        ):
            yield _clear_level(view, 1000, linger=True)
        yield from _go_down(view)
    elif _depth_with(view, "stairs to the Gnomish Mines"):
        yield Action("goto", {"place": "Mines 1"})
        yield Action("explore", {"hidden": True})
    else:
        yield from _find_mines(view)


def _find_mines(view: View) -> Iterator[Action]:
    """Yield the actions that search each level where the Mines may begin."""
    searched = view.notebook.searched
    depth = next((each for each in MINES_ENTRANCE_DEPTHS if searched[each] < _MAX_SEARCH_TURNS), None)
    if depth is None:
        view.notebook.past_stages.add("pick")
    elif view.notebook.max_main_depth <= MINES_ENTRANCE_DEPTHS[-1]:
        yield from _go_down(view)
    else:
        if view.place != (MAIN_BRANCH, depth):
            yield Action("goto", {"place": f"Dlvl:{depth}"})
        yield Action("explore", {"hidden": True})  # for the stairs to the Mines, or for a way to that level
        searched[depth] = _MAX_SEARCH_TURNS
