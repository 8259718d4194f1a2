"""Whether a decision costs more time or memory late in an episode than early."""

import gc
import mmap
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from statistics import fmean

from episodes import play
from figures import Figure, report
from patrol import Patrol

SEEDS, TIMED_GAMES = range(1, 41), 3
EARLY, LATE, WINDOW = 1000, 10_000, 1000
MAX_TIME_RATIO, MAX_RESIDENT_RATIO = 1.25, 1.1
MAX_KEPT_BYTES = 50  # a decision: less than one short string


def sample(gauge: Callable[[], float], seed: int, decisions: tuple[int, ...]) -> list[float]:
    readings, numbers = list[float](), count(1)

    def on_prompt(_: object) -> None:
        if next(numbers) in decisions:
            readings.append(gauge())

    with tempfile.TemporaryDirectory() as folder:
        play(Patrol, seed, Path(folder), on_prompt, max_decisions=LATE)
    return readings


def samples(gauge: Callable[[], float], *decisions: int) -> Iterator[list[float]]:
    """The gauge as each of these decisions is asked for, in one game after another that lasts so long."""
    for seed in SEEDS:
        if len(readings := sample(gauge, seed, decisions)) == len(decisions):
            yield readings
    raise RuntimeError(f"Too few games lasted {LATE:,} decisions.")


def resident_bytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def traced_bytes() -> float:
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def measure() -> Iterator[Figure]:
    # This goes first, before memory freed by other games could hide growth.
    early, late = next(samples(resident_bytes, EARLY, LATE))
    yield Figure(f"resident memory at decision {EARLY:,}", early / 1e6, "{:.1f} MB")
    yield Figure(f"resident memory at decision {LATE:,}", late / 1e6, "{:.1f} MB")
    yield Figure("resident memory: late over early", late / early, "{:.2f}", at_most=MAX_RESIDENT_RATIO)

    tracemalloc.start()
    early, late = next(samples(traced_bytes, EARLY, LATE))
    tracemalloc.stop()
    yield Figure(f"live allocations at decision {EARLY:,}", early / 1e3, "{:,.0f} kB")
    yield Figure(f"live allocations at decision {LATE:,}", late / 1e3, "{:,.0f} kB")
    kept = (late - early) / (LATE - EARLY)
    yield Figure("live allocations: growth a decision", kept, "{:.0f} B", at_most=MAX_KEPT_BYTES)

    games = list(islice(samples(time.process_time, EARLY, EARLY + WINDOW, LATE - WINDOW, LATE), TIMED_GAMES))
    early = fmean(end - start for start, end, _, _ in games) * 1000 / WINDOW
    late = fmean(end - start for _, _, start, end in games) * 1000 / WINDOW
    yield Figure(f"CPU time a decision, {EARLY:,} to {EARLY + WINDOW:,}", early, "{:.2f} ms")
    yield Figure(f"CPU time a decision, {LATE - WINDOW:,} to {LATE:,}", late, "{:.2f} ms")
    yield Figure("CPU time: late over early", late / early, "{:.2f}", at_most=MAX_TIME_RATIO)


if __name__ == "__main__":
    sys.exit(report("Time and memory over a long episode", measure()))
