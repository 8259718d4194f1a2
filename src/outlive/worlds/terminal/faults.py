"""Deals a task's faults and decoys to its chores, and brings back those that were not cured."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace

from outlive.worlds.terminal.scenario import Fault, TerminalScenario, choose


@dataclass(frozen=True)
class DealtFault:
    """A fault with the values that its scripts get. One that comes back keeps them all, `ROUND` included."""

    fault: Fault
    variables: Mapping[str, object]
    is_comeback: bool = False

    @property
    def setup(self) -> str:
        return self.fault.comeback if self.is_comeback and self.fault.comeback.strip() else self.fault.setup


class FaultDealer:
    """Deals from a shuffled deck, so that a fault is seldom dealt twice before each has been dealt once.

    The seed alone decides the new faults of each chore, so every agent meets the same ones.
    """

    def __init__(self, scenario: TerminalScenario, seed: int) -> None:
        self._scenario = scenario
        self._rng = random.Random(f"terminal/faults/{seed}")
        self._deck: list[str] = []
        self._uncured: list[DealtFault] = []

    def deal(self, round_number: int) -> list[DealtFault]:
        """Return the faults of the next chore, in the order of the task file, which is the order to set them up in."""
        scenario = self._scenario
        hand: list[Fault] = []
        for is_decoy, counts in ((False, scenario.faults_per_chore), (True, scenario.decoys_per_chore)):
            for _ in range(self._rng.choice(counts)):
                self._draw(hand, is_decoy=is_decoy)
        dealt = [DealtFault(fault, {"ROUND": round_number, **choose(fault.choices, self._rng)}) for fault in hand]
        waiting, self._uncured = self._uncured, []
        for old in waiting:
            fits = _fits(old.fault, [each.fault for each in dealt])
            (dealt if fits else self._uncured).append(old)
        names = [fault.name for fault in scenario.faults]
        return sorted(dealt, key=lambda each: names.index(each.fault.name))

    def bring_back(self, dealt: DealtFault) -> None:
        """Add a fault to the next chore whose own faults do not rule it out."""
        self._uncured.append(replace(dealt, is_comeback=True))

    def _draw(self, hand: list[Fault], *, is_decoy: bool) -> None:
        """Move the first fault that fits from the deck to `hand`. If none of the task's faults fits, do nothing."""
        faults = [fault for fault in self._scenario.faults if fault.decoy == is_decoy]
        fitting = {fault.name: fault for fault in faults if _fits(fault, hand)}
        if not fitting:
            return
        if fitting.keys().isdisjoint(self._deck):
            used = [fault.name for fault in faults if fault.name not in self._deck]
            self._deck += self._rng.sample(used, len(used))
        drawn = next(name for name in self._deck if name in fitting)
        self._deck.remove(drawn)
        hand.append(fitting[drawn])


def _fits(fault: Fault, hand: list[Fault]) -> bool:
    return not any(fault is other or other.name in fault.not_with or fault.name in other.not_with for other in hand)
