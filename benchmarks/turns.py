"""Commands that take turns on the machine, so that its drifting speed is the same for each."""

import resource
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import psutil


class Turns:
    """Each run starts one command, which must wait in `pass_on` at least once."""

    def __init__(self, runs: Mapping[str, Callable[[], object]]) -> None:
        self._runs, self._order, self._change = runs, deque(runs), threading.Condition()
        self._first_turn_s: dict[str, float] = {}
        self._live_s, self._ended_s = _live_s(), _ended_s()

    def pass_on(self, name: str) -> None:
        """Returns once each of the others has had a turn."""
        with self._change:
            if name not in self._first_turn_s:
                before_s, self._live_s = self._live_s, _live_s()
                self._first_turn_s[name] = self._live_s - before_s
            self._order.rotate(-1)
            self._change.notify_all()
            self._change.wait_for(lambda: name not in self._order or self._order[0] == name)

    def cpu_s(self) -> dict[str, float]:
        """Of each command and all that it started, after its first turn. This process is left out."""
        with ThreadPoolExecutor(len(self._runs)) as pool:
            return dict(zip(self._runs, pool.map(self._measure, self._runs), strict=True))

    def _measure(self, name: str) -> float:
        with self._change:
            self._change.wait_for(lambda: self._order[0] == name)
        try:
            self._runs[name]()
            before_s, self._ended_s = self._ended_s, _ended_s()  # no other can have ended in this turn
            return self._ended_s - before_s - self._first_turn_s[name]
        finally:
            with self._change:
                self._order.remove(name)
                self._change.notify_all()


def _live_s() -> float:
    return sum(sum(each.cpu_times()[:4]) for each in psutil.Process().children(recursive=True))


def _ended_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
