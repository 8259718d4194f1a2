"""What the operators do to plain data. Each checks its types, and pays in steps for any loop it runs."""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import TypeGuard

from outlive.conditions.errors import ConditionError, unknown

MAX_STEPS = 100_000
MAX_NUMBER = 10**18
MAX_JOINED_LENGTH = 10_000

MISSING = object()

_CHARACTERS_PER_STEP = 20
_NUMBERS = (int, float)
_LISTS = (list, tuple)
_SEQUENCES = (list, tuple, str)
_MAPPINGS = (dict, Mapping)  # dict comes first because the check against an abstract class is slow


class Run:
    """One evaluation: its facts, the variables of its comprehensions, and the steps it has left."""

    __slots__ = ("facts", "steps", "variables")

    def __init__(self, facts: Mapping[str, object]) -> None:
        self.facts = facts
        self.steps = MAX_STEPS
        self.variables: dict[int, object] = {}

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise ConditionError(f"The condition takes more than {MAX_STEPS:,} steps.")


def kind(value: object) -> str:
    """A value's type, as an error names it."""
    if value is None or isinstance(value, bool):
        return str(value)
    if isinstance(value, _NUMBERS):
        return "a number"
    if isinstance(value, str):
        return "a string"
    if isinstance(value, _LISTS):
        return "a list"
    return "a mapping" if isinstance(value, _MAPPINGS) else "a value that is not plain data"


def look_up(container: object, key: object, source: str) -> object:
    """`container[key]`, where `source` is how the condition spells the container."""
    if isinstance(container, _MAPPINGS) and _is_key(key):
        value = container.get(key, MISSING)  # indexing would add the key to a defaultdict
        if value is MISSING:
            raise unknown("key", str(key), container, source)
        return value
    if isinstance(container, _SEQUENCES) and isinstance(key, int):
        if not -len(container) <= key < len(container):
            raise ConditionError(f"The index is out of range: {source} has length {len(container)}.")
        return container[key]
    wanted = f"the key {key[:60]!r}" if isinstance(key, str) else kind(key)
    raise ConditionError(f"Cannot look up {wanted} in {source}, which is {kind(container)}.")


def cut(run: Run, sequence: object, bounds: list[object]) -> object:
    """`sequence[start:stop:step]`."""
    if not isinstance(sequence, _SEQUENCES):
        raise ConditionError(f"Cannot slice {kind(sequence)}.")
    whole = [bound for bound in bounds if bound is None or isinstance(bound, int)]
    if len(whole) < len(bounds) or whole[2] == 0:
        raise ConditionError("A slice takes whole numbers, and its step cannot be 0.")
    part = sequence[slice(*whole)]
    run.spend(len(part))
    return part


def members(value: object) -> Collection[object]:
    """What a loop visits: a list's items, a string's characters or a mapping's keys."""
    if isinstance(value, (_SEQUENCES, _MAPPINGS)):
        return value
    raise ConditionError(f"Expected a list, a string or a mapping, but found {kind(value)}.")


def equal(run: Run, left: object, right: object) -> bool:
    """As in JSON, a list and a tuple with the same items are equal."""
    if isinstance(left, str):
        run.spend(len(left) // _CHARACTERS_PER_STEP)
        return left == right
    if left is None or isinstance(left, _NUMBERS):
        return left == right
    # Python's own == would walk shared lists without paying, and those can be exponentially large.
    if isinstance(left, _LISTS):
        if not isinstance(right, _LISTS) or len(left) != len(right):
            return False
        run.spend(len(left))
        return all(equal(run, one, other) for one, other in zip(left, right, strict=True))
    if isinstance(left, _MAPPINGS):
        if not isinstance(right, _MAPPINGS) or len(left) != len(right):
            return False
        run.spend(len(left))
        return all(equal(run, item, right.get(key, MISSING)) for key, item in left.items())
    raise ConditionError(f"Cannot compare {kind(left)}.")


def ordered(test: Callable[[float, float], bool], run: Run, left: object, right: object) -> bool:
    """Apply `<` or its like to two numbers, two strings or two lists."""
    if isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS):
        return test(left, right)
    if isinstance(left, str) and isinstance(right, str):
        run.spend(len(left) // _CHARACTERS_PER_STEP)
        return test(left > right, left < right)
    if isinstance(left, _LISTS) and isinstance(right, _LISTS):
        for one, other in zip(left, right, strict=False):
            run.spend(1)
            if not equal(run, one, other):
                return ordered(test, run, one, other)
        return test(len(left), len(right))
    raise ConditionError(f"Cannot order {kind(left)} against {kind(right)}.")


def within(run: Run, item: object, container: object) -> bool:
    """`item in container`."""
    if isinstance(container, _LISTS):
        run.spend(len(container))
        return any(equal(run, item, each) for each in container)
    if isinstance(container, str) and isinstance(item, str):
        run.spend(len(container) // _CHARACTERS_PER_STEP)
        return item in container
    if isinstance(container, _MAPPINGS) and _is_key(item):
        return item in container
    raise ConditionError(f"Cannot look for {kind(item)} in {kind(container)}.")


def add(run: Run, left: object, right: object) -> object:
    """Add two numbers, or join two strings or two lists."""
    if isinstance(left, str) and isinstance(right, str):
        _pay_to_join(run, len(left) + len(right))
        return left + right
    if isinstance(left, _LISTS) and isinstance(right, _LISTS):
        _pay_to_join(run, len(left) + len(right))
        return [*left, *right]
    return calculate(operator.add, run, left, right)


def calculate(function: Callable[[float, float], float], run: Run, left: object, right: object) -> float:
    """Apply an arithmetic operator to two numbers."""
    try:
        return bounded(function(number(left), number(right)))
    except ZeroDivisionError:
        raise ConditionError("The condition divides by zero.") from None
    except OverflowError:
        raise _too_large() from None


def power(base: float, exponent: float) -> float:
    try:
        estimate = bounded(math.pow(base, exponent))  # in floats first, where a huge result costs nothing
    except ValueError:
        raise ConditionError("The power has no real value.") from None
    exact = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if exact else estimate


def number(value: object) -> float:
    if isinstance(value, _NUMBERS):
        return value
    raise ConditionError(f"Arithmetic takes numbers, but found {kind(value)}.")


def bounded(value: float) -> float:
    if -MAX_NUMBER <= value <= MAX_NUMBER:
        return value
    raise _too_large()


def _too_large() -> ConditionError:
    return ConditionError(f"A number is beyond the limit of {MAX_NUMBER:.0e}.")


def _pay_to_join(run: Run, length: int) -> None:
    if length > MAX_JOINED_LENGTH:
        raise ConditionError(f"A joined string or list is longer than the limit of {MAX_JOINED_LENGTH:,}.")
    run.spend(length)


def _is_key(value: object) -> TypeGuard[str | float | None]:
    return isinstance(value, (str, int, float)) or value is None
