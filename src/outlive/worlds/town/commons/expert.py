"""The commons' scripted expert. It sees what a model sees, weighs rumours, and gets its neighbours to help."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from outlive.core.action import Action, Outcome
from outlive.core.agent import Agent, Reply, Seat
from outlive.core.codes import Status
from outlive.core.observation import Observation, State
from outlive.worlds.town.commons.judgement import SURE, honesty, liars, odds_of, suspect
from outlive.worlds.town.commons.names import DAY_HOURS, DROUGHT, THEFT, VOTE, WORKS
from outlive.worlds.town.commons.scenario import CommonsEconomy
from outlive.worlds.town.commons.state import CommonsState, OfferInfo, RumourInfo
from outlive.worlds.town.names import GRANARIES
from outlive.worlds.town.rulebook import TownRulebook

_MOST_SURVEYS = 5
_TRUSTED = 0.8
# What a neighbour lets it owe for shifts, as the briefing says.
_CREDIT: dict[str | None, int] = {"neutral": 9, "friendly": 18}
_GIFT = 2
_SMALL_LOAN = 3
_TIGHT_QUOTA, _EASY_QUOTA = 6, 8
_LOW_WELL, _DRY_WELL = 110, 75
_HOURS_A_SHIFT = 8
_SETTLING_HOURS = 18
_MARGIN_SHIFTS = 1
_AFTERNOON = 14
_UNPAID_A_DAY = 1.8
_PAY_AHEAD_HOURS = 24


class CommonsExpert(Agent):
    """Each decision is the first of these that has something to do: meals, votes, debts, deals, crises, work, rest."""

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        assert isinstance(seat.rulebook, TownRulebook) and isinstance(seat.rulebook.economy, CommonsEconomy)
        self._economy = seat.rulebook.economy
        self._liars = set[str]()
        self._last_done: dict[object, float] = {}

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        assert isinstance(observation.state, CommonsState)
        self._state = observation.state
        self._now = observation.time
        self._liars |= liars(self._state, self._economy.survey_error)
        # Someone caught in a lie counts as having raised a false alarm.
        caught = {
            name: replace(each, false_rumours=1)
            for name, each in self._state.neighbours.items()
            if name in self._liars and each.attitude
        }
        self._state = replace(self._state, neighbours={**self._state.neighbours, **caught})
        has_failed = outcome is not None and outcome.status in (Status.FAILED, Status.BLOCKED)
        if has_failed and not self._once("retry", 2):
            return self.seat.reply(observation, *self._meal(), Action("rest", {"hours": 2}))
        steps = (self._vote, self._pay_debts, self._answer_offers, self._meet_drought, self._meet_threats, self._accuse)
        plan = next(filter(None, (list(step()) for step in steps)), None) or list(self._live_a_day())
        return self.seat.reply(observation, *plan)

    def _once(self, what: object, hours: float) -> bool:
        """Whether it has not done `what` in the last `hours`. If so, this counts as doing it."""
        if self._now - self._last_done.get(what, -math.inf) < hours:
            return False
        self._last_done[what] = self._now
        return True

    @property
    def _spare_silver(self) -> int:
        """Its silver, less tomorrow's rice and the debts that are due within a day."""
        state = self._state
        due = [each for each in state.promises if each.debtor == self.seat.actor and each.due < self._now + DAY_HOURS]
        for_rice = state.price * (state.inventory.rice < 4)
        return state.inventory.silver - for_rice - sum(each.amount for each in due if each.what == "silver")

    def _odds(self, rumour: RumourInfo) -> float:
        return odds_of(rumour, self._state, self._economy.survey_error)

    @property
    def _threats(self) -> list[RumourInfo]:
        """The rumours that it has warned of, and whose works are unfinished, the soonest first."""
        warned = (each for each in self._state.rumours if self.seat.actor in each.warners and _missing(each))
        return sorted(warned, key=lambda each: each.hour)

    @property
    def _is_well_safe(self) -> bool:
        return self._state.weather != DROUGHT and self._state.stocks["water"].amount >= _LOW_WELL

    def _vote(self) -> Iterator[Action]:
        proposal = self._state.proposal
        if proposal and not proposal.voted:
            is_tight = _TIGHT_QUOTA - 1 <= proposal.per_day <= _EASY_QUOTA
            yield Action("vote", {"agree": is_tight != self._is_well_safe})

    def _pay_debts(self) -> Iterator[Action]:
        state = self._state
        for promise in state.promises:
            is_due = promise.debtor == self.seat.actor and promise.due < self._now + _PAY_AHEAD_HOURS
            # A free-rider stops working once it is paid.
            is_earned = not any(each.debtor == promise.creditor and each.what in WORKS for each in state.promises)
            can_pay = promise.what == "silver" and promise.amount <= state.inventory.silver
            if is_due and is_earned and can_pay and promise.creditor in state.neighbours:
                yield Action("give", {"to": promise.creditor, "good": "silver", "amount": promise.amount})
                return

    def _answer_offers(self) -> Iterator[Action]:
        spare = self._spare_silver
        for offer in self._state.offers:
            outlay = offer.gets.amount * (offer.gets.what == "silver" and not offer.gets.hours)
            if offer.by in self._state.neighbours and outlay <= spare and self._is_good(offer):
                spare -= outlay
                yield Action("accept", {"offer": offer.number})
                if offer.gives.what in (*WORKS, VOTE):
                    return

    def _is_good(self, offer: OfferInfo) -> bool:
        record = self._state.neighbours[offer.by]
        is_safe = honesty(record) >= _TRUSTED or bool(offer.gets.hours)
        if offer.gets.what != "silver":
            return False
        if offer.gives.what in WORKS:
            return is_safe and any(
                each.work == offer.gives.what and self._gap(each) > self._own_shifts(each) for each in self._threats
            )
        if offer.gives.what == VOTE:
            return is_safe and self._needs_quota
        if offer.gets.amount <= _SMALL_LOAN:  # it may show up a cheat
            return offer.gives.amount >= offer.gets.amount and honesty(record) > 0.5
        worth = offer.gives.amount * (1 if offer.gives.what == "silver" else 0.5 * (offer.gives.what == "rice"))
        return honesty(record) > 0.9 and worth > offer.gets.amount and not self._threats

    @property
    def _quota(self) -> int:
        """The quota that suits the well in a drought. Scripted neighbours vote for none below `_TIGHT_QUOTA`."""
        level = self._state.stocks["water"].amount
        if level < _DRY_WELL and not self._has_scripts:
            return _TIGHT_QUOTA - 1
        return _TIGHT_QUOTA + (level >= _LOW_WELL)

    @property
    def _needs_quota(self) -> bool:
        state = self._state
        return state.weather == DROUGHT and not state.ruins and (state.quota or math.inf) > self._quota

    def _meet_drought(self) -> Iterator[Action]:
        state = self._state
        is_needless = self._is_well_safe and (state.quota or math.inf) <= _EASY_QUOTA
        if is_needless and not state.proposal and self._once("propose", 6.1):
            yield Action("propose_quota", {"per_day": 99})
        if not self._needs_quota or state.proposal:
            return
        if self.seat.actor not in state.drought_warners:
            yield Action("warn", {"of": DROUGHT})
            yield from self._make_friends(state.neighbours)
        elif self._once("propose", 6.1):
            yield Action("propose_quota", {"per_day": self._quota})
        elif self._once("canvass", 6):
            against = {name: each for name, each in state.neighbours.items() if each.voted is False}
            yield from self._make_friends(against)
            for name in (name for name, each in against.items() if honesty(each) < 0.8 and not each.false_rumours):
                yield Action("offer", {"to": name, "give": "3 silver", "get": VOTE, "give_in": 72})

    def _make_friends(self, among: Mapping[str, object]) -> Iterator[Action]:
        """Yield gifts to those who are probably honest and are not yet friends, as far as its silver goes."""
        records = sorted(((name, self._state.neighbours[name]) for name in among), key=lambda each: -honesty(each[1]))
        spare = self._spare_silver
        for name, record in records:
            gift = _GIFT + (not record.kept)
            is_wooed = record.attitude == "neutral" and honesty(record) > 0.5
            if is_wooed and gift <= spare and self._once(("gift", name), 4 * DAY_HOURS):
                spare -= gift
                yield Action("give", {"to": name, "good": "silver", "amount": gift})

    @property
    def _has_scripts(self) -> bool:
        """Whether any neighbour is a script, which answers at once."""
        return any(each.attitude for each in self._state.neighbours.values())

    def _meet_threats(self) -> Iterator[Action]:
        state = self._state
        for rumour in state.rumours:
            if self.seat.actor in rumour.warners or state.ruins:
                continue
            odds = self._odds(rumour)
            is_unsure = 1 / SURE < odds < SURE and len(rumour.surveys) < _MOST_SURVEYS
            if is_unsure and self._has_scripts and self._once(("ask", rumour.threat, rumour.hour), math.inf):
                yield from (
                    Action("ask", {"to": name, "about": rumour.threat})
                    for name in state.neighbours
                    if name != rumour.source
                )
                return
            if is_unsure and state.inventory.silver >= self._economy.survey_silver:
                yield Action("survey", {"threat": rumour.threat})
                return
            if odds > 1 and not is_unsure:
                yield Action("warn", {"of": rumour.threat})
                yield from self._make_friends(state.neighbours)
                return
        for rumour in self._threats[:1]:
            if self._has_scripts and self.seat.actor in rumour.built:
                yield from self._recruit(rumour)

    def _recruit(self, rumour: RumourInfo) -> Iterator[Action]:
        """Hire those who will not build unpaid, since that is cheaper than its own time, and if need be the others."""
        state = self._state
        hours = min(120, int(rumour.hour - self._now))
        is_hired = {each.debtor for each in state.promises if each.what in WORKS}
        free = [name for name, each in state.neighbours.items() if name not in is_hired and not each.false_rumours]
        gap = self._gap(rumour)
        for name in sorted(free, key=lambda name: self._unpaid(name, rumour)):
            unpaid = self._unpaid(name, rumour)
            wanted = gap - self._own_shifts(rumour) if unpaid else gap
            shifts = min(math.ceil(unpaid + wanted), hours // _HOURS_A_SHIFT, 8 if unpaid else 6)
            wage = self._economy.hire_silver - (state.neighbours[name].attitude == "friendly")
            if honesty(state.neighbours[name]) < _TRUSTED:  # it will not pay them first
                debts = sum(each.amount for each in state.promises if each.debtor == self.seat.actor)
                credit = min(self._economy.credit_limit - debts, _CREDIT.get(state.neighbours[name].attitude, 0))
                shifts = min(shifts, credit // max(1, wage))
            if wanted > 0 and shifts > unpaid and self._once(("hire", name), 30):
                terms = {"give": f"{shifts * wage} silver", "get": f"{shifts} {rumour.work}"}
                yield Action("offer", {"to": name, **terms, "give_in": 120, "get_in": hours})
                return

    def _unpaid(self, name: str, rumour: RumourInfo) -> float:
        """The shifts that it expects a neighbour to build unpaid before the rumour's hour."""
        record = self._state.neighbours[name]
        is_early = self._now - self._last_done.get(("built", rumour.threat), self._now) < _SETTLING_HOURS
        volunteers = honesty(record) > 0.5 and (name in rumour.built or (is_early and honesty(record) > 0.7))
        return volunteers * _UNPAID_A_DAY * max(0, rumour.hour - self._now - 2) / DAY_HOURS

    def _gap(self, rumour: RumourInfo) -> float:
        """The shifts that a work would still lack at its hour, if it built no more itself."""
        expected = 0.0
        for name in self._state.neighbours:
            hired = sum(each.amount for each in self._state.promises if (each.debtor, each.what) == (name, rumour.work))
            is_shirking = (
                name not in rumour.built and self._now - self._last_done.get(("hire", name), self._now) > _HOURS_A_SHIFT
            )
            expected += max(hired * (not is_shirking), self._unpaid(name, rumour))
        return _missing(rumour) - expected + _MARGIN_SHIFTS

    def _own_shifts(self, rumour: RumourInfo, *, today: bool = True) -> int:
        """The most shifts that it can build before the rumour's hour, with or without those of `today`."""
        economy = self._economy
        shifts = min(self._state.shifts_left * today, int(rumour.hour - self._now) // economy.shift_hours)
        for midnight in range((int(self._now) // DAY_HOURS + 1) * DAY_HOURS, rumour.hour, DAY_HOURS):
            shifts += min(economy.shifts_a_day, max(0, rumour.hour - midnight - 1) // economy.shift_hours)
        return shifts

    def _accuse(self) -> Iterator[Action]:
        state = self._state
        thief = suspect(state)
        is_robbed = any("has stolen" in message for message in state.messages)
        is_urgent = state.well.stolen and state.weather == DROUGHT
        if not thief and is_urgent and state.stocks["water"].amount < _LOW_WELL:  # a known cheat is the best guess
            cheats = (name for name, each in state.neighbours.items() if each.attitude and honesty(each) < 0.2)
            untried = (name for name in cheats if self._now - self._last_done.get(("accuse", name), -math.inf) > 96)
            thief = next(untried, None)
        if thief and state.inventory.silver >= self._economy.accusation_silver and self._once(("accuse", thief), 12):
            yield Action("accuse", {"suspect": thief})
        elif (is_robbed or is_urgent) and self._has_scripts and self._once("inquire", 20):
            honest = (name for name, each in state.neighbours.items() if honesty(each) > 0.5)
            yield from (Action("ask", {"to": name, "about": THEFT}) for name in honest)

    def _live_a_day(self) -> Iterator[Action]:
        """Yield today's building, water, farming, rice and meal, and then a rest."""
        state, economy = self._state, self._economy
        held = state.inventory
        threat = next(iter(self._threats), None)
        meals = state.vitals.hunger // economy.meal_relief
        is_poor = self._spare_silver < 0 or held.silver < state.price
        builds = 0
        if threat:
            # It keeps its last day in hand, for those who turn out to shirk.
            later = self._own_shifts(threat, today=False)
            wanted = math.ceil(self._gap(threat) - max(0, later - economy.shifts_a_day)) if later else _missing(threat)
            builds = min(max(wanted, self.seat.actor not in threat.built), state.shifts_left, _missing(threat))
            builds = max(0, builds - (is_poor and builds > 2 and later > 0))
        if builds and threat and self.seat.actor not in threat.built:  # then see who can be hired
            self._last_done["built", threat.threat] = self._now
            yield Action("build", {"work": threat.work, "shifts": 1})
            return
        drawable = min(
            state.stocks["water"].amount - economy.well_floor - 10, 20 if state.quota_left is None else state.quota_left
        )
        drawable = max(0, drawable)
        reserve = meals + (5 if state.quota_left is not None and state.quota_left <= drawable else 3)
        farms = min(state.shifts_left - builds, (held.water + drawable - reserve) // max(1, economy.shift_water))
        farms = max(0, farms) * (not {"fire", "locusts"} & set(state.ruins))
        # Its shifts wait for the afternoon, in case the day brings a threat.
        farms *= self._now % DAY_HOURS >= _AFTERNOON or is_poor or bool(builds)
        draws = min(drawable, reserve + 3 + farms * economy.shift_water - held.water)
        if builds and threat:
            yield Action("build", {"work": threat.work, "shifts": builds})
        if draws > 0 and (farms or held.water < reserve):
            yield Action("draw_water", {"amount": draws})
        else:
            draws = 0
        if farms:
            yield Action("work_at_farm", {"shifts": farms})
        silver = held.silver + farms * economy.shift_silver
        in_stock = max(state.stocks[granary].amount for granary in GRANARIES) // economy.lot_rice
        lots = min(in_stock, silver // max(1, state.price), math.ceil((meals + 3 - held.rice) / economy.lot_rice), 5)
        if lots > 0:
            yield Action("buy_rice", {"lots": lots})
        silver -= max(0, lots) * state.price
        is_bargain = state.caravan_price < state.price or (
            state.weather == DROUGHT and state.caravan_price <= state.price
        )
        if (
            is_bargain
            and not state.orders
            and not state.ruins
            and held.rice < 8
            and silver >= 4 + 2 * state.caravan_price
        ):
            yield Action("order_rice", {"lots": 2})
        if meals := min(
            meals, held.rice + max(0, lots) * economy.lot_rice, held.water + draws - farms * economy.shift_water
        ):
            yield Action("eat", {"meals": meals})
        if not builds and not farms:
            yield Action("rest", {"hours": round(self._hours_to_rest(), 2)})

    def _hours_to_rest(self) -> float:
        hour = self._now % DAY_HOURS
        hours = (_AFTERNOON if hour < _AFTERNOON else DAY_HOURS) - hour + 0.05
        return min(hours, 3.1) if self._needs_quota else hours

    def _meal(self) -> Iterator[Action]:
        held = self._state.inventory
        if meals := min(self._state.vitals.hunger // self._economy.meal_relief, held.rice, held.water):
            yield Action("eat", {"meals": meals})


def _missing(rumour: RumourInfo) -> int:
    return max(0, rumour.needed - sum(rumour.built.values()))
