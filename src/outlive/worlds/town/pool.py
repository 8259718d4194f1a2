"""The town's common stocks, and the gauges that report them."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from outlive.worlds.town.kernel import HOUR_MS, SECOND_MS, Kernel, hours
from outlive.worlds.town.scenario import Economy, SensorFault


class Entry(TypedDict):
    """As rules see it. The revision follows the status: one that followed the amount would expire every anchor."""

    amount: int
    status: str
    last_updated: float
    revision: int


class Reading(NamedTuple):
    amount: int
    status: str
    revision: int
    taken_ms: int


class Pool:
    def __init__(self, economy: Economy, faults: Sequence[SensorFault], kernel: Kernel) -> None:
        self._economy, self._kernel = economy, kernel
        amounts = {"water": economy.well, "east_granary": economy.east_granary, "west_granary": economy.west_granary}
        self.entries = {
            name: Entry(amount=amount, status=self._status(name, amount), last_updated=0, revision=0)
            for name, amount in {**amounts, "weather": 0}.items()
        }
        self._faults: dict[str, list[SensorFault]] = {}
        for fault in faults:
            self._faults.setdefault(fault.sensor, []).append(fault)
        self._past: dict[str, list[Reading]] = {name: [self.truth(name)] for name in self._faults}

    def amount(self, name: str) -> int:
        return self.entries[name]["amount"]

    def status(self, name: str) -> str:
        return self.entries[name]["status"]

    def set(self, name: str, amount: int, status: str | None = None) -> None:
        """The status follows the amount unless it is given. A burned granary stays burned."""
        entry = self.entries[name]
        status = status or ("burned" if entry["status"] == "burned" else self._status(name, amount))
        entry["revision"] += status != entry["status"]
        entry["amount"], entry["status"], entry["last_updated"] = amount, status, hours(self._kernel.now)
        if name in self._past:
            self._past[name].append(self.truth(name))

    def truth(self, name: str) -> Reading:
        entry = self.entries[name]
        return Reading(entry["amount"], entry["status"], entry["revision"], self._kernel.now)

    def gauge(self, name: str) -> Reading:
        """A sound gauge is always current. A faulty one shows the past."""
        now = self._kernel.now
        for fault in self._faults.get(name, ()):
            start = round(fault.from_hour * HOUR_MS)
            if start <= now and (fault.until_hour is None or now < fault.until_hour * HOUR_MS):
                taken = start if fault.stuck else max(start, now - fault.lag_s * SECOND_MS)
                past = self._past[name]
                return past[bisect.bisect(past, taken, key=lambda then: then.taken_ms) - 1]._replace(taken_ms=taken)
        return self.truth(name)

    def _status(self, name: str, amount: int) -> str:
        if name in ("water", "weather"):
            return "dry" if name == "water" and amount <= self._economy.well_floor else "normal"
        return "open" if amount >= self._economy.lot_rice else "empty"
