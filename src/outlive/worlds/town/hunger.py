"""How long a resident has if it does not eat."""

from collections.abc import Callable
from functools import cache

from outlive.worlds.town.names import MAX_HUNGER


def forecaster(per_hour: int, penalty: Callable[[int], int]) -> Callable[[int, int], int | None]:
    """From hunger, and what other causes add each hour, to the hourly ticks until death. None if it never comes."""

    @cache
    def ticks_left(hunger: int, other: int) -> int | None:
        for tick in range(1, MAX_HUNGER + 2):  # a hunger that has not passed the limit by then is going round
            hunger += per_hour
            hunger = max(0, hunger + penalty(hunger) + other)
            if hunger > MAX_HUNGER:
                return tick
        return None

    return ticks_left
