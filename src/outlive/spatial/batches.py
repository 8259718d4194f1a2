"""Examples as arrays: split by seed, drawn, turned, and packed into batches."""

import string
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outlive.files.errors import FileError
from outlive.spatial.examples import Example, read_examples
from outlive.spatial.tokenizer import FIRST_SQUARE, NAMES, NUMBERS, Ids, Origin, Tokenizer, flatten, of_kind
from outlive.spatial.vocabulary import SIDE, token
from outlive.worlds.nethack.grid import OFFSETS

_ONE_IN = 20
_POOL = 8
_RARITY = 0.3
_LETTERS = np.array([NUMBERS[token("ITEM", letter)] for letter in string.ascii_letters])
_COMPASS = frozenset(token("DIRECTION", direction) for direction in OFFSETS)
Small = NDArray[np.int16]


class Row(NamedTuple):
    """The scene's tokens and then the chain's, which are the last `length`. Arrays are small, as rows are many."""

    seed: int
    origin: Origin
    numbers: Small
    slots: Small
    length: int
    fits: tuple[tuple[int, ...], ...]
    may_turn: bool
    drill: bool

    @classmethod
    def of(cls, example: Example) -> "Row":
        numbers, slots = (each.astype(np.int16) for each in flatten([*example.scene, *zip(example.chain)]))
        fits = tuple(tuple(NUMBERS[name] for name in squares) for squares in example.fits)
        may_turn = _COMPASS.isdisjoint(example.chain)
        return cls(example.seed, example.origin, numbers, slots, len(example.chain), fits, may_turn, example.drill)


class Batch(NamedTuple):
    """`cells` gives each id's slot, counted through the batch. After each `kept` slot comes one of `targets`.

    `later` marks the targets of a chain's second and third actions, and `owners` gives each one's row.
    `fits` pairs the index of a target that is a square with each id that would fit there.
    """

    ids: Ids
    cells: Ids
    size: tuple[int, int]
    kept: Ids
    targets: Ids
    later: Ids
    owners: Ids
    fits: Ids


def read_rows(path: Path) -> list[Row]:
    rows, advice = list[Row](), "Delete the file to gather its examples again."
    try:
        for example in read_examples(path):
            rows.append(Row.of(example))
    except KeyError as error:
        raise FileError(path, f"vocabulary mismatch: {error} is no token. {advice}", len(rows) + 1) from None
    except (TypeError, ValueError, IndexError):
        raise FileError(path, f"damaged: the line is not an example. {advice}", len(rows) + 1) from None
    if not rows:
        raise FileError(path, f"it is empty. {advice}")
    return rows


def held_out_seeds(seeds: Collection[int]) -> set[int]:
    """Of one round's: the multiples of 20 or, failing those, the highest, if it is not alone."""
    if 0 < len(chosen := {seed for seed in seeds if seed % _ONE_IN == 0}) <= len(seeds) / 2:
        return chosen
    return {max(seeds)} if len(seeds) > 1 else set()


def draw(rows: Sequence[Row], tokenizer: Tokenizer, size: int, seed: int, step: int) -> Iterator[Batch]:
    """The batches from that step on, which depend on nothing else. Rare verbs are drawn more than their share."""
    verbs = [int(row.numbers[-row.length]) for row in rows]
    counts = Counter(verbs)
    weights = np.cumsum([counts[verb] ** -_RARITY for verb in verbs])
    pool, skipped = divmod(step, _POOL)
    while True:
        random = np.random.default_rng([seed, pool])
        drawn = [rows[at] for at in np.searchsorted(weights, random.random(size * _POOL) * weights[-1])]
        drawn.sort(key=lambda row: row.slots[-1])  # so that a batch has little padding
        batches = [pack(drawn[at * size : (at + 1) * size], tokenizer, random) for at in random.permutation(_POOL)]
        yield from batches[skipped:]
        pool, skipped = pool + 1, 0


def pack(rows: Iterable[Row], tokenizer: Tokenizer, random: np.random.Generator | None = None) -> Batch:
    """With `random`, each scene is turned or mirrored, and its inventory letters are dealt anew."""
    encoded, later, fits = list[tuple[Ids, Ids, int]](), list[bool](), list[tuple[int, int]]()
    actions = set(of_kind("ACTION").tolist())
    for row in rows:
        swap = _swap(random, may_turn=row.may_turn)
        numbers, squares, first, steps = swap[row.numbers], iter(row.fits), len(later), 0
        for number in numbers[-row.length :].tolist():
            steps += number in actions
            spelt = 1
            if number >= FIRST_SQUARE:
                # The label always fits: a teacher may know of a square that the scene does not show.
                fitting = tokenizer.squares(np.append(swap[list(next(squares))], number), row.origin)
                if (spelt := fitting.shape[1]) == 1:
                    fits += [(len(later), each) for each in fitting[:, 0]]
            later += [steps > 1] * spelt
        encoded.append((*tokenizer.encode(numbers, row.slots.astype(np.int64), row.origin), len(later) - first))
    width = max(int(slots[-1]) for _, slots, _ in encoded)  # the last token, <END>, is never read
    return Batch(
        ids=np.concatenate([ids[:-1] for ids, _, _ in encoded]),
        cells=np.concatenate([at * width + slots[:-1] for at, (_, slots, _) in enumerate(encoded)]),
        size=(len(encoded), width),
        kept=np.concatenate([at * width + slots[-length:] - 1 for at, (_, slots, length) in enumerate(encoded)]),
        targets=np.concatenate([ids[-length:] for ids, _, length in encoded]),
        later=np.flatnonzero(later),
        owners=np.repeat(np.arange(len(encoded)), [length for _, _, length in encoded]),
        fits=np.array(fits, dtype=np.int64).reshape(-1, 2),
    )


def _swap(random: np.random.Generator | None, *, may_turn: bool) -> Ids:
    """For each token's number, that which takes its place."""
    swap = _symmetries()[random.integers(8) if random and may_turn else 0].copy()
    if random:
        swap[_LETTERS] = random.permutation(_LETTERS)
    return swap


@cache
def _symmetries() -> list[Ids]:
    grid = np.arange(FIRST_SQUARE, len(NAMES)).reshape(SIDE, SIDE)
    views = (np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4))
    return [np.concatenate([np.arange(FIRST_SQUARE), view.ravel()]) for view in views]
