"""Fits the advice of data/goals.yaml to the hero: the cures that it carries, and whether prayer would help."""

import re
from functools import cache

from outlive.core.observation import Observation, State
from outlive.core.rulebook import GoalRule
from outlive.files.yaml import read_shipped
from outlive.worlds.nethack.bestiary import DATA, elbereth_works, fears_elbereth
from outlive.worlds.nethack.gear import is_cursed
from outlive.worlds.nethack.hazards import is_engulfed, is_near_death, turns_until_prayer, wears, why_not_pray
from outlive.worlds.nethack.meals import cures_stoning
from outlive.worlds.nethack.state import NetHackState

_MAX_REMEDIES = 3
_CLOSE = 5
_AILMENTS = {
    "Stone": "stoning",
    "Slime": "sliming",
    "Strngl": "strangling",
    "FoodPois": "illness",
    "TermIll": "illness",
}
_PROOF_AGAINST = {"dodge": "magical breathing", "avert": "reflection", "withdraw": "drain resistance"}


def fit_advice(rule: GoalRule, observation: Observation[State]) -> str | None:
    """The rule's advice, followed by the remedies that the hero has. None if the goal does not concern this hero."""
    state = observation.state
    assert isinstance(state, NetHackState)
    if _PROOF_AGAINST.get(rule.goal) in state.memory.traits:
        return None
    if rule.goal == "land" and wears(state, "levitation"):
        return None
    if rule.goal == "descend" and _is_climbing(state):
        return None
    trouble = _trouble(rule.goal, state)
    remedies = _remedies(trouble, state, observation.time) if trouble else []
    if rule.goal == "cure" and not remedies:
        return None
    if remedies:
        return f"{rule.advice} You can {', or '.join(remedies)}."
    why_not = why_not_pray(state, observation.time) if trouble in (*_AILMENTS.values(), "wounds", "hunger") else ""
    return f"{rule.advice} {why_not}".rstrip()


def _is_climbing(state: NetHackState) -> bool:
    """Whether the way on is up: in a branch that rises, or with the Amulet."""
    has_amulet = any("Amulet of Yendor" in item.name and "imitation" not in item.name for item in state.inventory)
    return has_amulet or state.memory.branch in ("Sokoban", "Vlad's Tower")


def _trouble(goal: str, state: NetHackState) -> str:
    """The heading in data/remedies.yaml that a goal calls for, or "" if its own advice is enough."""
    if goal == "heal":
        ailments = (ailment for condition, ailment in _AILMENTS.items() if condition in state.vitals.conditions)
        is_low = is_near_death(state) or 7 * state.vitals.hp <= state.vitals.max_hp
        return next(ailments, "wounds" if is_low else "")
    if goal == "eat":
        return "" if state.vitals.hunger == "Hungry" else "hunger"
    if goal == "cure":
        return "lycanthropy" if "lycanthropy" in state.memory.traits else ""
    if goal == "escape":
        return "engulfed" if is_engulfed(state) else "enemies"
    return {"dodge": "drowning", "avert": "gaze", "withdraw": "enemies", "protect": "enemies"}.get(goal, "")


def _remedies(trouble: str, state: NetHackState, turn: float) -> list[str]:
    """What the hero can do about a trouble, the surest first."""
    usable = [item for item in state.inventory if not is_cursed(item.name) or trouble == "strangling"]
    remedies = []
    if trouble == "stoning":
        remedies += [f"eat {item.letter}" for item in state.inventory if cures_stoning(item.name)][:1]
    for names, how in _table()[trouble].items():
        remedies += [how.format(item.letter) for item in usable if names.search(item.name)][:1]
    remedies = remedies[:_MAX_REMEDIES]
    if trouble in ("wounds", "enemies", "drowning") and _can_use_elbereth(state):
        remedies.insert(len(remedies) if trouble == "wounds" else 0, "engrave Elbereth")
    is_for_the_gods = trouble in (*_AILMENTS.values(), "hunger", "lycanthropy") or is_near_death(state)
    if is_for_the_gods and not why_not_pray(state, turn):
        is_in_favour = {"an angry god", "bad alignment"}.isdisjoint(state.memory.traits)
        if is_in_favour and not turns_until_prayer(state, turn):
            remedies.append("pray")
        elif not remedies and trouble != "lycanthropy":
            remedies.append("pray, though it may well fail")
    return remedies


def _can_use_elbereth(state: NetHackState) -> bool:
    """Whether the hero can write Elbereth, and every hostile monster that is close would respect it."""
    if not elbereth_works(state.memory.branch) or is_engulfed(state) or "Lev" in state.vitals.conditions:
        return False
    close = (each for each in state.entities if each.attitude == "hostile" and each.distance <= _CLOSE)
    return all(fears_elbereth(each.name, each.symbol) for each in close)


@cache
def _table() -> dict[str, dict[re.Pattern[str], str]]:
    return read_shipped(DATA / "remedies.yaml", dict[str, dict[re.Pattern[str], str]])
