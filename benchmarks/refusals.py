"""CPU time to refuse each input that is past a limit, under a cap of 1 GB: the cases of tests/test_limits.py.

A figure is for the whole process, start-up included, and is the least of three runs.
"""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.limits import CASES, Case, feed

RUNS = 3


def cpu_s(case: Case, bytecode: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        refusal = feed(case, Path(folder), bytecode)
    if refusal.status != 2 or case.message not in refusal.output:
        raise SystemExit(f"{case.name} was not refused as it should be:\n{refusal.output[-2000:]}")
    return float(refusal.cpu_s)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as bytecode:
        for name, cases in itertools.groupby(CASES, lambda case: case.name.partition(",")[0]):
            slowest_s = max(min(cpu_s(case, bytecode) for _ in range(RUNS)) for case in cases)
            yield Figure(name, slowest_s, "{:.2f} s", at_most=1)


if __name__ == "__main__":
    sys.exit(report("CPU time of the slowest refusal of each input", figures()))
