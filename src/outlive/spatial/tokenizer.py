"""Tokens as numbers, in each of the three ways to give a model coordinates."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from outlive.spatial.vocabulary import SIDE, SQUARES, TOKENS, Coordinates, parts, token
from outlive.worlds.nethack.grid import HEIGHT, WIDTH

Ids = NDArray[np.int64]
Origin = tuple[int, int]
"""The hero's square on the map."""

FIRST_SQUARE = len(TOKENS)
NAMES = (*TOKENS, *SQUARES)
NUMBERS = {name: number for number, name in enumerate(NAMES)}
"""Examples are kept in these numbers, whatever a model's own are."""
DIGITS = 4
"""Of a position as text: two for each coordinate."""
_ZERO = NUMBERS[token("DIGIT", 0)]


@cache
def of_kind(kind: str) -> Ids:
    return np.array([number for number, name in enumerate(NAMES) if parts(name)[0] == kind])


def flatten(slots: Sequence[Iterable[str]]) -> tuple[Ids, Ids]:
    """Each token's number, and its slot's."""
    pairs = np.array([(NUMBERS[name], at) for at, slot in enumerate(slots) for name in slot], dtype=np.int64)
    return pairs[:, 0], pairs[:, 1]


class Tokenizer:
    """A model's ids are the numbers of `TOKENS`, and then one for each square of its `grid`, column by column."""

    def __init__(self, coordinates: Coordinates) -> None:
        self.coordinates = coordinates
        grids = {"window": (SIDE, SIDE), "map": (WIDTH + SIDE, HEIGHT + SIDE), "text": (0, 0)}
        self.grid = grids[coordinates]

    def squares(self, numbers: Ids, origin: Origin) -> Ids:
        """A row of ids for each square: one, or as text its digits."""
        x, y = np.divmod(numbers - FIRST_SQUARE, SIDE)
        if self.coordinates == "text":
            digits: Ids = _ZERO + np.stack([*np.divmod(x, 10), *np.divmod(y, 10)], axis=1)
            return digits
        left, top = origin if self.coordinates == "map" else (0, 0)
        ids: Ids = FIRST_SQUARE + (left + x) * self.grid[1] + top + y
        return ids[:, None]

    def encode(self, numbers: Ids, slots: Ids, origin: Origin) -> tuple[Ids, Ids]:
        """The ids, and the slot of each. As text, each digit has a slot of its own, before the rest of its thing."""
        if self.coordinates == "window":
            return numbers, slots
        is_square = numbers >= FIRST_SQUARE
        repeats = np.where(is_square, DIGITS if self.coordinates == "text" else 1, 1)
        ids, is_spelt = np.repeat(numbers, repeats), np.repeat(is_square, repeats)
        ids[is_spelt] = self.squares(numbers[is_square], origin).ravel()
        if self.coordinates == "map":
            return ids, slots
        opens = (np.diff(np.repeat(slots, repeats), prepend=-1) != 0) | is_spelt | np.roll(is_spelt, 1)
        return ids, np.cumsum(opens) - 1
