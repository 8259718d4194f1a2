"""Routed actions per CPU second in the town, beside Mesa's Sugarscape with trade, and at 10 and 100 residents."""

import asyncio
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, report
from mesa.examples.advanced.sugarscape_g1mt.model import SugarscapeG1mt

from outlive.experiments.run import Run, RunSettings
from outlive.worlds.town.scenario import Economy

ROUNDS, MESA_STEPS = 5, 60
SCALED = ("east_granary", "west_granary", "well", "well_capacity", "well_floor")


def mesa_steps_per_s(seed: int) -> float:
    """The example as it ships, data collection included and set-up left out."""
    model, steps = SugarscapeG1mt(enable_trade=True, seed=seed), 0
    start = time.process_time()
    for _ in range(MESA_STEPS):
        steps += len(model.agents)
        model.step()
    return steps / (time.process_time() - start)


def actions_per_s(residents: int, seeds: list[int]) -> float:
    """Whole towns of `expert`, with all guards and a journal on disk, and stocks in proportion to the residents."""
    stocks = {f"economy.{name}": getattr(Economy(), name) * residents // 10 for name in SCALED}
    with tempfile.TemporaryDirectory() as folder:
        run = Run(RunSettings("town", seeds=seeds, overrides={"residents": residents, **stocks}, out=Path(folder)))
        start = time.process_time()
        asyncio.run(run.play())
        cpu_s = time.process_time() - start
        if any(row.ending != "horizon" for row in run.rows):
            raise RuntimeError(f"A town of {residents} did not last: {[row.cause for row in run.rows]}")
        actions = sum(path.read_text().count('{"type":"action"') for path in Path(folder).glob("*.jsonl"))
    return actions / cpu_s


def figures() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    actions_per_s(10, [0])  # imports and caches
    rounds = [
        (mesa_steps_per_s(seed), actions_per_s(10, [seed, seed + 100, seed + 200]), actions_per_s(100, [seed]))
        for seed in range(1, ROUNDS + 1)
    ]
    mesa, small, large = map(statistics.median, zip(*rounds, strict=True))
    yield Figure("Mesa's Sugarscape with trade: agent steps a CPU second", mesa, "{:,.0f}")
    yield Figure("10 residents: routed actions a CPU second", small, "{:,.0f}")
    yield Figure("  as a share of Mesa's", small / mesa, "{:.2f}", at_least=0.5)
    yield Figure("100 residents: routed actions a CPU second", large, "{:,.0f}")
    yield Figure("  cost of an action, against 10 residents", small / large, "{:.2f}", at_most=3)


if __name__ == "__main__":
    sys.exit(report("The town", figures()))
