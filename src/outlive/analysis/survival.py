"""Kaplan-Meier curves, restricted means and the log-rank test.

A sample is a list of independent units, each a list of lives. With one life in each, these are the textbook forms.
With several, variances come from each unit's summed influence, since a town's residents tend to die together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outlive.analysis.intervals import Measure, Z, around, multiplier

Floats = NDArray[np.float64]


class Life(NamedTuple):
    """One that did not end in death is censored: it lasted at least that long."""

    time: float
    died: bool


Sample = Sequence[Sequence[Life]]


@dataclass(frozen=True)
class Step:
    """The share that is `alive` from this time on."""

    time: float
    alive: float
    low: float | None
    high: float | None


class LogRank(NamedTuple):
    chi_square: float
    p: float


class _Table:
    """For each distinct time, who was at risk and who died. `at` is each life's row, and `unit` its unit."""

    def __init__(self, sample: Sample) -> None:
        lives = [life for unit in sample for life in unit]
        self.units, self.is_clustered = len(sample), len(lives) > len(sample)
        self.unit = np.repeat(np.arange(len(sample)), [len(unit) for unit in sample])
        self.died = np.array([life.died for life in lives], float)
        self.times, self.at = np.unique(np.array([life.time for life in lives], float), return_inverse=True)
        self.deaths, self.at_risk = self.count(self.died), self.at_risk_of(np.ones(len(lives)))
        self.alive = np.cumprod(1 - self.deaths / self.at_risk)

    def count(self, weights: Floats) -> Floats:
        return np.bincount(self.at, weights, len(self.times)).astype(float)

    def at_risk_of(self, members: Floats) -> Floats:
        return np.cumsum(self.count(members)[::-1])[::-1]

    def by_unit(self, values: Floats) -> Floats:
        return np.bincount(self.unit, values, self.units).astype(float)

    def influences(self, weights: Floats) -> Floats:
        """Of each unit on a weighted sum of log survival's steps. For single lives, the variance is Greenwood's."""
        each = weights / np.maximum(self.at_risk - self.deaths, 1)
        return self.by_unit(self.died * each[self.at] - np.cumsum(each * self.deaths / self.at_risk)[self.at])


def kaplan_meier(sample: Sample, max_steps: int = 200) -> list[Step]:
    """With log-log intervals. Beyond `max_steps` times of death, evenly spaced ones are given, each exact."""
    table, steps = _Table(sample), []
    rows = np.flatnonzero(table.deaths)
    if len(rows) > max_steps:
        rows = rows[np.linspace(0, len(rows) - 1, max_steps).round().astype(int)]
    scale = None if table.units < 2 else multiplier(table.units) if table.is_clustered else Z
    for row in rows:
        time, alive = float(table.times[row]), float(table.alive[row])
        if scale is None or alive == 0:
            steps.append(Step(time, alive, None, None))
            continue
        error = float(np.linalg.norm(table.influences((table.times <= time).astype(float))))
        power = math.exp(min(scale * error / -math.log(alive), 700))
        steps.append(Step(time, alive, alive**power, alive ** (1 / power)))
    return steps


def followed_until(sample: Sample) -> float:
    """How far the curve is known: for ever, if the last life ended in death."""
    last = max((life for unit in sample for life in unit), key=lambda life: (life.time, not life.died))
    return math.inf if last.died else last.time


def restricted_mean(sample: Sample, until: float) -> Measure:
    """The area under the curve: the mean life, with none counted beyond `until`."""
    table = _Table(sample)
    edges = np.minimum(np.append(table.times, until), until)
    after = np.cumsum((np.diff(edges) * table.alive)[::-1])[::-1]
    return around(float(edges[0] + after[0]), table.influences(after).tolist()).within(0, until)


def log_rank(first: Sample, second: Sample) -> LogRank | None:
    """None if there is nothing to go by, as when nobody died."""
    table = _Table([*first, *second])
    is_first = (table.unit < len(first)).astype(float)
    scores = table.by_unit(table.died - np.cumsum(table.deaths / table.at_risk)[table.at])
    if table.is_clustered:  # the variance of the statistic when whole units are dealt out at random
        variance = len(first) * len(second) / (table.units * (table.units - 1)) * float(np.sum(scores**2))
    else:
        part, ties = table.at_risk_of(is_first) / table.at_risk, table.at_risk - table.deaths
        variance = float(np.sum(table.deaths * part * (1 - part) * ties / np.maximum(table.at_risk - 1, 1)))
    if variance < 1e-12:
        return None
    chi_square = float(np.sum(scores[: len(first)])) ** 2 / variance
    return LogRank(chi_square, math.erfc(math.sqrt(chi_square / 2)))
