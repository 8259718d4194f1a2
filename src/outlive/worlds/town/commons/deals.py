"""Offers, the promises that accepted offers leave, and the record of who kept theirs."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

from outlive.worlds.town.commons.names import NOTHING, VOTE, WORKS
from outlive.worlds.town.names import GOODS

TERM_PATTERN = rf"^([1-9][0-9]? ({'|'.join((*GOODS, *WORKS))})( shifts?)?|{VOTE}|{NOTHING})$"
# Shifts and votes cannot be handed over, so they are always promised: for this long, unless the offer says.
SERVICE_HOURS = 48
_EARNEST_SILVER = 3


class Term(NamedTuple):
    """One side of a deal: `amount` of a good, of shifts on a work, or of votes, within `hours`, or at once if 0."""

    amount: int
    what: str
    hours: int = 0

    @classmethod
    def read(cls, text: str, hours: int) -> Self:
        """Read a text that matches `TERM_PATTERN`, such as "3 silver"."""
        if text == NOTHING:
            return cls(0, NOTHING)
        counted = re.match(r"(\d+) (\w+)", text)
        amount, what = (int(counted[1]), counted[2]) if counted else (1, VOTE)
        return cls(amount, what, hours if what in GOODS else hours or SERVICE_HOURS)

    @property
    def at_once(self) -> dict[str, int]:
        """The goods that change hands as the deal is made."""
        return {self.what: self.amount} if self.amount and not self.hours else {}

    def __str__(self) -> str:
        if not self.amount:
            return NOTHING
        return f"{named(self.amount, self.what)} {f'within {self.hours} h' if self.hours else 'now'}"


def named(amount: int, what: str) -> str:
    if what in WORKS:
        return f"{amount} {what} shift{'s' * (amount != 1)}"
    return "a vote" if what == VOTE else f"{amount} {what}"


@dataclass(frozen=True)
class Offer:
    """`by` would give `gives` for `gets`, if `to` accepts by `closes_ms`."""

    number: int
    by: str
    to: str
    gives: Term
    gets: Term
    closes_ms: int


@dataclass(eq=False)
class Promise:
    """`debtor` still owes `creditor` `left` of the `amount` that it promised. `in_return` is the deal's other half."""

    debtor: str
    creditor: str
    what: str
    amount: int
    left: int
    due_ms: int
    in_return: "Promise | None" = None
    is_broken: bool = False


class Deals:
    """The open offers and promises.

    `record[debtor, creditor]` counts the promises that were `kept`, paid `late` or are `broken`. `earnest` counts the
    kept ones that were large enough to earn trust.
    """

    def __init__(self) -> None:
        self.offers: dict[int, Offer] = {}
        self.promises: list[Promise] = []
        self.record = defaultdict[tuple[str, str], Counter[str]](Counter)
        self._offers_made = 0

    def post(self, by: str, to: str, gives: Term, gets: Term, closes_ms: int) -> Offer:
        """Open an offer. It replaces any earlier one between the same two, so that nobody can be flooded."""
        self.offers = {number: each for number, each in self.offers.items() if (each.by, each.to) != (by, to)}
        self._offers_made += 1
        offer = self.offers[self._offers_made] = Offer(self._offers_made, by, to, gives, gets, closes_ms)
        return offer

    def owed(self, debtor: str, what: str | None = None, creditor: str | None = None) -> list[Promise]:
        """What `debtor` still owes, the earliest due first, of `what` and to `creditor` if given."""
        found = (each for each in self.promises if each.debtor == debtor)
        found = (each for each in found if what in (None, each.what) and creditor in (None, each.creditor))
        return sorted(found, key=lambda each: each.due_ms)

    def pay(self, debtor: str, what: str, amount: int, creditor: str | None = None) -> int:
        """Count `amount` toward what `debtor` has promised, and return how much of it was not owed."""
        for promise in self.owed(debtor, what, creditor):
            paid = min(amount, promise.left)
            amount -= paid
            promise.left -= paid
            if not promise.left:
                self.promises.remove(promise)
                record = self.record[debtor, promise.creditor]
                record.update({"late": 1, "broken": -1} if promise.is_broken else {"kept": 1})
                record["earnest"] += not promise.is_broken and what == "silver" and promise.amount >= _EARNEST_SILVER
        return amount

    def mark_broken(self, promise: Promise) -> None:
        """Record a broken promise. Goods stay owed. Shifts and votes do not, and what was promised for them is cut."""
        promise.is_broken = True
        self.record[promise.debtor, promise.creditor]["broken"] += 1
        if promise.what not in GOODS:
            self.cancel(promise)

    def cancel(self, promise: Promise) -> None:
        """Drop a promise, and cut what is still owed in return for it by the share that was not delivered."""
        self.promises.remove(promise)
        other = promise.in_return
        if other and other in self.promises:
            other.left -= min(other.left, other.amount * promise.left // promise.amount)
            if not other.left:
                self.promises.remove(other)

    def cancel_shifts(self, work: str) -> None:
        """Cancel every promise of shifts on a work, which nobody needs any more."""
        while promise := next((each for each in self.promises if each.what == work), None):
            self.cancel(promise)

    def total(self, debtor: str, verdict: str) -> int:
        """How many of a resident's promises, to anyone, were `kept`, `late` or `broken`."""
        return sum(record[verdict] for (who, _), record in self.record.items() if who == debtor)
