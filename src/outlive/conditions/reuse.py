"""Conditions that come as text, again and again."""

from collections.abc import Mapping
from functools import lru_cache

from outlive.conditions.condition import Condition, ConditionError

compiled = lru_cache(maxsize=512)(Condition)
"""Bounded, since agents write conditions too."""


def surely_holds(text: str, facts: Mapping[str, object]) -> bool:
    """False if it cannot be worked out, as with the first of no entities."""
    try:
        return compiled(text).holds(facts)
    except ConditionError:
        return False
