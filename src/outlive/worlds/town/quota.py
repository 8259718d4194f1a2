"""The water quota, and the vote that sets it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from outlive.worlds.town.kernel import HOUR_MS, Kernel
from outlive.worlds.town.resident import Resident

VOTE_HOURS = 6
_DAY_MS = 24 * HOUR_MS


@dataclass
class Proposal:
    by: str
    per_day: int
    closes_ms: int
    votes: dict[str, bool] = field(default_factory=dict)


class Quota:
    def __init__(self, living: Sequence[Resident], kernel: Kernel) -> None:
        self.per_day: int | None = None
        self.proposal: Proposal | None = None
        self._living, self._kernel = living, kernel
        self._day, self._drawn = 0, Counter[str]()
        self._marked = Counter[str]()

    def left(self, name: str) -> int | None:
        return None if self.per_day is None else max(0, self.per_day - self._today()[name])

    def count(self, name: str, amount: int) -> None:
        self._today()[name] += amount

    def mark(self) -> None:
        self._marked = self._today().copy()

    def roll_back(self) -> None:
        """Water that is taken back is not counted."""
        self._drawn = self._marked.copy()

    def propose(self, name: str, per_day: int) -> None:
        self.proposal = Proposal(name, per_day, self._kernel.now + VOTE_HOURS * HOUR_MS)

    def settle(self) -> str | None:
        """The news, if the open proposal has now passed or fallen. It needs most of the living."""
        if not (proposal := self.proposal):
            return None
        votes = Counter(proposal.votes.get(resident.name) for resident in self._living)
        if 2 * votes[True] > len(self._living):
            self.per_day, self.proposal = proposal.per_day, None
            return f"The vote has passed: each may draw {proposal.per_day} water a day."
        if 2 * votes[False] >= len(self._living) or self._kernel.now >= proposal.closes_ms:
            self.proposal = None
            return f"The proposed quota of {proposal.per_day} water a day has not passed."
        return None

    def _today(self) -> Counter[str]:
        if (day := self._kernel.now // _DAY_MS) != self._day:
            self._day, self._drawn = day, Counter()
        return self._drawn
