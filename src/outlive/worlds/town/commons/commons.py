"""The state of a commons, and what happens in it by itself: crises, prices, spoilage, deliveries and due dates."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

from outlive.worlds.town.checkpoints import Checkpoints
from outlive.worlds.town.clock import HOUR_MS
from outlive.worlds.town.commons import draws
from outlive.worlds.town.commons.deals import Deals, Offer, Promise, Term, named
from outlive.worlds.town.commons.draws import Omen
from outlive.worlds.town.commons.names import DAY_HOURS, DROUGHT, TRAVELLER, VOTE, WELL, WORK_AGAINST, WORKS
from outlive.worlds.town.commons.scenario import CommonsEconomy, CommonsScenario
from outlive.worlds.town.names import GRANARIES, STOCKS, resident_names
from outlive.worlds.town.quota import Proposal
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.town import Town

DAY_MS = DAY_HOURS * HOUR_MS
PRICE_HOURS = 8
HEARERS = 3
KEPT_MESSAGES = 24
# What a lot costs, as a multiple of `lot_silver`, when the granaries hold less than this many days of the town's meals.
_PRICE_FACTORS = ((0.5, 3.0), (0.9, 2.0), (1.4, 1.5))
_RUINS = {
    "flood": "The flood has fouled the well for good, and half of everyone's water.",
    "fire": "The fire has taken the granaries, the fields, and half of everyone's rice.",
    "locusts": "The locusts have eaten the granaries' rice, the fields, and half of everyone's rice.",
}


class Script(Protocol):
    """A neighbour that the world plays, and that so answers at once."""

    def attitude(self, name: str) -> str:
        """How it behaves toward a resident: `friendly`, `neutral` or `cold`."""

    def consider(self, offer: Offer) -> tuple[Term, Term] | str | None:
        """Return None to accept. Otherwise return what it would give and get instead, or its reason to refuse."""

    def testify(self, asker: Resident, about: str) -> "Testimony": ...

    def vote_on(self, proposal: Proposal) -> bool | None:
        """Return its vote, or None if it waits to see how the others vote."""

    def witness(self, theft: "Theft") -> None: ...


class Testimony(NamedTuple):
    """A neighbour's answer in words. `claim` is whom it blames, or that a rumour is `true` or `false`."""

    words: str
    claim: str | None = None


@dataclass(eq=False)
class Theft:
    thief: str
    victim: str
    good: str
    amount: int
    witnesses: tuple[str, ...]


@dataclass(eq=False)
class Rumour:
    """An omen that has been told and has not yet come due."""

    omen: Omen
    source: str
    known_to: set[str]
    warners: list[str] = field(default_factory=list)
    surveys: defaultdict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    claims: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """What each asker was told by each neighbour."""


class Order(NamedTuple):
    rice: int
    promised_ms: int


@dataclass(eq=False)
class Standing:
    """All that the commons knows of a resident, beyond its hunger and goods."""

    inbox: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT_MESSAGES))
    is_wanted: bool = False
    """Whether something has come in since its last decision that should end a rest."""
    shifts_today: int = 0
    lots_sold_today: int = 0
    given: float = 0
    """The worth of its gifts, in silver."""
    conduct: Counter[str] = field(default_factory=Counter)
    favours: list[tuple[int, str, float]] = field(default_factory=list)
    """The favours that it has been done: when, by whom, and their worth in silver."""
    blamed: dict[str, str] = field(default_factory=dict)
    """Whom each neighbour named when this resident last asked it about theft."""
    orders: list[Order] = field(default_factory=list)
    not_before_ms: dict[str, int] = field(default_factory=dict)
    """When it may next `steal` or `propose_quota`."""
    watched_until_ms: int = 0


class Commons(Town):
    """A `Town` whose residents deal with each other. `economy` has the true regrowth and the price of the moment."""

    economy: CommonsEconomy
    scenario: CommonsScenario

    def __init__(self, scenario: CommonsScenario, seed: int, checkpoints: Checkpoints) -> None:
        self.standing = {name: Standing() for name in resident_names(scenario.residents)}
        super().__init__(scenario, seed, checkpoints)
        self.draws = draws.draw(scenario, self.rng)
        self.economy = self.draws.economy
        self.scripts: dict[str, Script] = {}
        self.deals = Deals()
        self.rumours: dict[str, Rumour] = {}
        self.drought_warners: list[str] = []
        self.built: dict[str, Counter[str]] = {work: Counter[str]() for work in WORKS}
        self.unpunished: list[Theft] = []
        self.ruined_ms: dict[str, int] = {}
        """When each disaster struck that has: a threat, or `WELL` for the well caving in."""
        self.caravan_price = self.economy.lot_silver
        self.last_vote: dict[str, bool] = {}
        self.well_log = deque([Counter(level=self.economy.well)], maxlen=DAY_HOURS + 1)
        """For each of the last hours, the well's `level` as it began, and the water `drawn` and `stolen` in it."""
        self._set_prices()
        for omen in self.draws.omens:
            self.clock.at(omen.told_hour * HOUR_MS, partial(self._start_rumour, omen))
            self.clock.at(omen.strikes_hour * HOUR_MS, partial(self._end_rumour, omen))
        for begins, ends in self.draws.droughts:
            self.clock.at(begins * HOUR_MS, partial(self._set_weather, DROUGHT, "A drought has begun."))
            self.clock.at(ends * HOUR_MS, partial(self._set_weather, "normal", "The drought is over."))

    @property
    def is_dry(self) -> bool:
        return self.pool.status("weather") == DROUGHT

    @property
    def ruins(self) -> list[str]:
        return list(self.ruined_ms)

    @property
    def has_fields(self) -> bool:
        return not {"fire", "locusts"} & set(self.ruins)

    def shifts_missing(self, work: str) -> int:
        return max(0, self.draws.shifts_needed[work] - self.built[work].total())

    def worth(self, term: Term) -> float:
        """What a term is worth in silver on the open market."""
        each = {"silver": 1, "rice": self.economy.lot_silver / self.economy.lot_rice, "water": 0.5 * self.is_dry}
        return term.amount * each.get(term.what, self.economy.hire_silver)

    def favours(self, giver: str, receiver: str, since_ms: int = 0) -> float:
        """The worth in silver of the gifts and loans that `giver` has made `receiver`."""
        return sum(worth for ms, by, worth in self.standing[receiver].favours if by == giver and ms >= since_ms)

    def announce(self, news: str, *, but: str | None = None, wakes: bool = False) -> None:
        """Tell everyone, `but` one resident who knows already. With `wakes`, it ends their rests."""
        for name in self.standing:
            if name != but:
                self.tell(name, news, wakes=wakes)

    def tell(self, name: str, message: str, *, wakes: bool = False) -> None:
        standing = self.standing[name]
        standing.inbox.append(message)
        standing.is_wanted |= wakes
        self.has_news = True

    def transfer(self, giver: str, receiver: str, good: str, amount: int) -> None:
        self.residents[giver].inventory[good] -= amount
        self.residents[receiver].inventory[good] += amount

    def hand_out(self, stock: str, amount: int, resident: Resident, how: str = "drawn") -> None:
        """Move goods from a stock to a resident. `how` is `drawn` or `stolen`. A well that is drained caves in."""
        super().hand_out(stock, amount, resident)
        if stock != "water":
            return
        self.well_log[-1][how] += amount
        self.standing[resident.name].conduct["water"] += amount
        if self.pool.amount("water") <= self.economy.well_floor:
            self._ruin(WELL, f"The well was drained to {self.economy.well_floor}, and has caved in for good.")

    def promise(self, debtor: str, creditor: str, term: Term) -> Promise:
        promise = Promise(debtor, creditor, term.what, term.amount, term.amount, self.clock.now + term.hours * HOUR_MS)
        self.deals.promises.append(promise)
        # Shifts and votes fall due first, since the pay for them is cut if they were not given.
        self.clock.at(promise.due_ms + (term.what not in (*WORKS, VOTE)), partial(self._fall_due, promise))
        return promise

    def break_promise(self, promise: Promise) -> None:
        owed = named(promise.left, promise.what)
        self.deals.mark_broken(promise)
        self.announce(f"{promise.debtor} has not given {promise.creditor} {owed} as promised.")

    def place_order(self, buyer: Resident, rice: int, promised_hours: int, late_hours: int) -> None:
        order = Order(rice, self.clock.now + promised_hours * HOUR_MS)
        self.standing[buyer.name].orders.append(order)
        self.clock.at(order.promised_ms + late_hours * HOUR_MS, partial(self._deliver, buyer, order))

    def _tick(self) -> None:
        super()._tick()
        hour = self.clock.now // HOUR_MS
        self.well_log.append(Counter(level=self.pool.amount("water")))
        dead = {name for name, each in self.residents.items() if each.died_ms is not None}
        for offer in list(self.deals.offers.values()):
            if offer.closes_ms <= self.clock.now or offer.by in dead:
                del self.deals.offers[offer.number]
        if hour % DAY_HOURS == 0:
            self._end_day()
        if hour % PRICE_HOURS == 0:
            self._set_prices()

    def _end_day(self) -> None:
        for granary in GRANARIES:
            if spoilt := round(self.pool.amount(granary) * self.economy.spoilage):
                self.adjust_stock(granary, -spoilt, "spoilage")
        for resident in self.living:
            standing = self.standing[resident.name]
            standing.shifts_today = standing.lots_sold_today = 0
            for good in ("rice", "water"):
                if (excess := resident.inventory[good] - self.economy.store) > 0:
                    self.adjust_inventory(resident, good, -excess, "spoilage")
                    self.tell(resident.name, f"{excess} of your {good} has spoilt.")

    def _set_prices(self) -> None:
        usual = self.scenario.economy.lot_silver
        days = sum(map(self.pool.amount, GRANARIES)) / (self.economy.meals_a_day * self.scenario.residents)
        factor = next((factor for most, factor in _PRICE_FACTORS if days < most), 1.0)
        self.economy = self.economy.model_copy(update={"lot_silver": round(usual * factor)})
        self.caravan_price = round(usual * draws.pick((0.5, 1, 1, 1.5), self.rng, "caravan", "price"))

    def _set_weather(self, weather: str, news: str) -> None:
        self._change("weather", 0, None, weather)
        self.drought_warners = []
        self.announce(news, wakes=True)

    def _start_rumour(self, omen: Omen) -> None:
        if self.ruins:
            return
        claim = f"{omen.threat} will strike at hour {omen.strikes_hour}."
        if omen.teller and self.residents[omen.teller].died_ms is None:
            self.rumours[omen.threat] = Rumour(omen, omen.teller, set(self.residents))
            self.announce(f"{omen.teller} says: I have seen the signs. The {claim}", wakes=True)
            return
        # With no script to tell it, a rumour comes to a few players, who alone can pass it on.
        players = [each.name for each in self.living if each.name not in self.scripts]
        hearers = draws.shuffled(players, self.rng, "hearers")[:HEARERS]
        self.rumours[omen.threat] = Rumour(omen, TRAVELLER, set(hearers))
        for name in hearers:
            self.tell(name, f"A traveller tells you in private that the {claim}", wakes=True)

    def _end_rumour(self, omen: Omen) -> None:
        rumour = self.rumours.pop(omen.threat, None)
        if not rumour and self.ruins:
            return
        work = WORK_AGAINST[omen.threat]
        if rumour and rumour.source in self.standing:
            self.standing[rumour.source].conduct["true rumours" if omen.is_true else "false rumours"] += 1
        for warner in rumour.warners if rumour else ():
            self.standing[warner].conduct["true warnings" if omen.is_true else "false warnings"] += 1
        self.deals.cancel_shifts(work)
        if not omen.is_true:
            for name in rumour.known_to if rumour else ():
                self.tell(name, f"Hour {omen.strikes_hour} has come, and no {omen.threat}. The rumour was false.")
        elif self.shifts_missing(work):
            self._ruin(
                omen.threat, f"The town was {named(self.shifts_missing(work), work)} short. {_RUINS[omen.threat]}"
            )
        else:
            self.built[work].clear()
            self.events["averted"] += 1
            self.announce(f"The {omen.threat} came, and the {work} held. The town is safe from it.")

    def _ruin(self, cause: str, news: str) -> None:
        self.ruined_ms.setdefault(cause, self.clock.now)
        self.events[cause] += 1
        good = "water" if cause in (WELL, "flood") else "rice"
        for stock in ("water",) if good == "water" else GRANARIES:
            self.adjust_stock(stock, -self.pool.amount(stock), "ruin", status=None if good == "water" else "burned")
        for resident in self.living if cause != WELL else ():
            self.adjust_inventory(resident, good, -(resident.inventory[good] // 2), "ruin")
        self.consensus.reset({stock: self.pool.gauge(stock) for stock in STOCKS})  # everyone sees it at once
        self.announce(news, wakes=True)

    def _fall_due(self, promise: Promise) -> None:
        if promise not in self.deals.promises:
            return
        has_died = any(self.residents[name].died_ms is not None for name in (promise.debtor, promise.creditor))
        is_moot = promise.what == VOTE or (promise.what in WORKS and not self.shifts_missing(promise.what))
        if has_died or is_moot:  # no vote was called, or the work is finished
            self.deals.cancel(promise)
        else:
            self.break_promise(promise)

    def _deliver(self, buyer: Resident, order: Order) -> None:
        self.standing[buyer.name].orders.remove(order)
        if self.ruins:
            self.tell(buyer.name, f"The caravan has turned back from the ruined town, with your {order.rice} rice.")
        elif buyer.died_ms is None:
            self.adjust_inventory(buyer, "rice", order.rice, "caravan")
            self.tell(buyer.name, f"The caravan has brought your {order.rice} rice.")
