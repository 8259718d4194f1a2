"""The functions that a condition may call on the items of a collection."""

import operator
from collections.abc import Callable, Iterable
from functools import partial

from outlive.conditions.errors import ConditionError
from outlive.conditions.operations import MISSING, Run, calculate, ordered


def _total(run: Run, items: Iterable[object]) -> object:
    total: float = 0
    for item in items:
        total = calculate(operator.add, run, total, item)
    return total


def _extreme(beats: Callable[[float, float], bool], run: Run, items: Iterable[object]) -> object:
    best = MISSING
    for item in items:
        if best is MISSING or ordered(beats, run, item, best):
            best = item
    return best


def no_items(name: str) -> ConditionError:
    return ConditionError(f"{name}() was given no items. Write {name}(items, default=0) to allow for that.")


# min and max give MISSING for no items, as only the caller knows of a default.
REDUCERS: dict[str, Callable[[Run, Iterable[object]], object]] = {
    "all": lambda run, items: all(items),
    "any": lambda run, items: any(items),
    "max": partial(_extreme, operator.gt),
    "min": partial(_extreme, operator.lt),
    "sum": _total,
}
