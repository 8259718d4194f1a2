"""The teacher, which labels training data with what the expert would do if it saw only what the model is shown.

A label that rests on anything else cannot be learnt, so the expert's notebook starts blank at each decision. The
spatial agent never calls the teacher.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.core.observation import Observation, State
from outlive.spatial.chain import encode
from outlive.spatial.moment import Moment, is_free_healing
from outlive.spatial.teacher_plan import follow_plan
from outlive.spatial.vocabulary import REACH
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.expert import descent, diving, equipment, survival
from outlive.worlds.nethack.expert.view import ExpertMemory, View, aimed_at, difficulty
from outlive.worlds.nethack.hazards import DEADLY
from outlive.worlds.nethack.monsters import NEARBY
from outlive.worlds.nethack.state import Entity, NetHackState

# The expert's tactics, but for its plan, which needs notes. `follow_plan` stands in for that.
_TACTICS = (
    survival.answer,
    survival.pray,
    diving.dig_past,
    survival.retreat,
    survival.fight,
    survival.eat,
    survival.heal,
    equipment.improve_inventory,
)
_PACK_SIZE = 3  # against this many threats, `fight` backs into a corridor
_LOW_HEALTH = 0.5
_POTION_DISTANCE = 7
_WEAK_DIFFICULTY = 3
_LONG_WAIT = Action("search", {"turns": 10})
_SHORT_WAIT = Action("search")
_NEEDS_NOTES = ("engrave", "zap", "apply")  # without notes, the teacher would not know when to stop trying these


def label(moment: Moment) -> tuple[Action, ...]:
    """The one to three actions that the scripted teacher would play at `moment`: the answer that the model learns."""
    plans = chain(_potion_plans(moment), _expert_plans(moment), [(_LONG_WAIT,)])
    return next((plan for plan in plans if plan[0].verb not in moment.failed), (_SHORT_WAIT,))


def play(observation: Observation[State], outcome: Outcome | None) -> tuple[Action, ...]:
    """Play as the scripted teacher: return its actions for an observation. A training's first games use this agent."""
    return label(Moment.of(observation, outcome))


def first_step_of_fight(action: Action, moment: Moment) -> Action:
    """Replace a `fight` action with the one attack, move or wait that it starts with, so the model learns to aim.

    It stays a `fight` against a pack, or while the hero is engulfed, confused or stunned. Other verbs are kept.
    """
    target = _target(action, moment) if action.verb in ("fight", "attack") else None
    if not target:
        return action
    force = action.force and (target.passive or "atrice" in target.name)
    is_pack = not action.params and sum(each.distance <= NEARBY for each in moment.threats) >= _PACK_SIZE
    is_unsteady = bool({"Conf", "Stun"} & {*moment.state.vitals.conditions})
    if action.verb == "attack" or is_pack or is_unsteady or not 0 < target.distance <= REACH:
        return replace(action, force=force)
    if target.distance == 1:
        return aimed_at("attack", target, force=force)
    has_waited = bool(moment.past_actions) and moment.past_actions[-1].verb == "search"
    return _SHORT_WAIT if target.distance == 2 and not has_waited and not target.passive else aimed_at("move", target)


def _target(action: Action, moment: Moment) -> Entity | None:
    """The hostile monster on the square that the action names or, if it names none, the nearest threat."""
    if not action.params:
        return moment.threats[0] if moment.threats else None
    monsters = (each for each in moment.state.entities if each.attitude == "hostile")
    return next((each for each in monsters if {"x": each.x, "y": each.y} == action.params), None)


def _potion_plans(moment: Moment) -> Iterator[tuple[Action, ...]]:
    """If the hero is badly hurt, yield action sequences that drink a healing potion, or fetch one that is near."""
    state = moment.state
    if state.vitals.hp >= _LOW_HEALTH * state.vitals.max_hp or state.prompt or DEADLY & {*state.vitals.conditions}:
        return
    if potion := moment.items_by_kind.get("HEALING"):
        yield (Action("quaff", {"item": potion.letter}),)
    if any(is_free_healing(name, state.underfoot.note) for name in state.underfoot.items):
        yield (Action("pickup"),)
    lying = (each for each in moment.entities if each.kind == "item" and is_free_healing(each.name, each.note))
    near = [each for each in moment.threats if each.distance <= NEARBY]
    lying_potion = next(lying, None)
    if lying_potion and 0 < lying_potion.distance <= _POTION_DISTANCE and "pickup" not in moment.failed:
        fetch = aimed_at("travel", lying_potion), Action("pickup")
        if not near or near[0].distance > lying_potion.distance + 1:
            yield fetch
        elif len(near) == 1 and difficulty(near[0]) <= max(_WEAK_DIFFICULTY, state.vitals.xp_level // 2):
            step = first_step_of_fight(Action("fight"), moment)
            yield (step, *fetch) if step.verb == "attack" else (step,)


def _expert_plans(moment: Moment) -> Iterator[tuple[Action, ...]]:
    """Yield the action sequences that the scripted NetHack expert proposes, best first.

    Those that would need memory of earlier decisions, such as trying out wands, are left out.
    """
    last = _LONG_WAIT
    outcome = None
    if moment.past_actions:
        past = moment.past_actions[-1]
        last = Action(past.verb)
        outcome = Outcome(Status(past.status), past.code, "", alternatives=moment.advice)
    notebook = ExpertMemory(best_turn=moment.state.memory.since, is_diving=moment.has_pick)
    view = View(_state_for_expert(moment), moment.turn, last, outcome, notebook)
    elbereth_was_ignored = last.verb == "elbereth" and view.last_code == Code.HOSTILE
    tactics = (*_TACTICS, partial(follow_plan, moment), descent.hurry, descent.make_progress)
    for action in (action for tactic in tactics for action in tactic(view)):
        is_wand = action.verb == "shoot" and "item" in action.params
        leaves_dead_end = action.verb == "ascend" and bool(view.notebook.dead_end_depth)
        is_futile = action.verb == "elbereth" and elbereth_was_ignored
        if action.verb in _NEEDS_NOTES or not encode([action], moment) or is_wand or leaves_dead_end or is_futile:
            continue
        yield _with_follow_up(first_step_of_fight(action, moment), moment)
        if action.verb == "fight":  # where a step has failed, the skill may know a way
            yield (replace(action, force=False),)


def _state_for_expert(moment: Moment) -> NetHackState:
    """The state to give the scripted expert when it labels `moment`: no more than the model itself is shown.

    Stairs that the hero has just climbed are hidden too.
    """
    state = replace(moment.visible_state, memory=replace(moment.state.memory, floors=()))
    state = replace(state, inventory=tuple(dict.fromkeys([*state.inventory, *diving.picks(moment.state)])))
    if moment.past_actions and moment.past_actions[-1].verb == "ascend" and state.underfoot.terrain == "staircase down":
        state = replace(state, underfoot=replace(state.underfoot, terrain="floor"))  # they may lead back to the Mines
    return state


def _with_follow_up(action: Action, moment: Moment) -> tuple[Action, ...]:
    """The action, and `equip` after it if it gathers gear."""
    entities = moment.entities
    if action.verb == "gather":
        useful = next((each for each in entities if "useful" in each.note), None)
        if useful and gear.gear_of(useful.name) and not gear.supply_of(useful.name):
            return action, Action("equip")
    return (action,)
