"""The condition that ends a `rest(until=...)`."""

import math
from functools import lru_cache

from pydantic_core import to_jsonable_python

from outlive.conditions.condition import Condition, ConditionError
from outlive.core.observation import State

_compiled = lru_cache(maxsize=256)(Condition)


def fault(until: str, state: State) -> str | None:
    try:
        _compiled(until).check(_facts(state, 0))
    except ConditionError as error:
        return str(error)
    return None


def has_come(until: str, state: State, hour: float) -> bool:
    return _holds(until, _facts(state, hour))


def hours_until(until: str, state: State, hour: float, hunger_per_hour: int, at_most: float) -> float:
    """As far as the sleeper can foresee: the clock and its hunger go on, and all else stays as it is."""
    facts, hunger = _facts(state, hour), to_jsonable_python(state.vitals)["hunger"]
    for ticks in range(math.ceil(at_most) + 1):
        then = max(hour, math.floor(hour) + ticks)
        if _holds(until, {**facts, "hour": then, "vitals": {"hunger": hunger + ticks * hunger_per_hour}}):
            return min(then - hour, at_most)
    return at_most


def _facts(state: State, hour: float) -> dict[str, object]:
    return {**to_jsonable_python(state), "hour": hour}


def _holds(until: str, facts: dict[str, object]) -> bool:
    try:
        return _compiled(until).holds(facts)
    except ConditionError:  # as with the first of no messages
        return False
