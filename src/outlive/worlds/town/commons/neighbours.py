"""The scripted neighbours: how each kind lives, and how it answers offers, warnings, questions and votes.

They act through the same functions as the players, under the same limits, but an errand takes them no time.
"""

import math
from collections import deque

from outlive.worlds.town import actions
from outlive.worlds.town.actions import ActionSteps
from outlive.worlds.town.clock import HOUR_MS
from outlive.worlds.town.commons import dealings, errands
from outlive.worlds.town.commons.commons import DAY_MS, Commons, Rumour, Testimony, Theft
from outlive.worlds.town.commons.deals import Offer, Promise, Term
from outlive.worlds.town.commons.draws import pick
from outlive.worlds.town.commons.names import THEFT, THREAT_TO, VOTE, WELL, WORK_AGAINST, WORKS, Kind
from outlive.worlds.town.names import GOODS
from outlive.worlds.town.quota import Proposal
from outlive.worlds.town.resident import Resident

_TURN_MS = 8 * HOUR_MS
_FAVOURS_LAST_MS = 7 * DAY_MS
_FRIEND = 3
"""The regard at which a neighbour counts someone as a friend. A favour worth one silver adds one."""
_COLD = -1
"""Below this regard, it neither deals with someone nor follows them."""
_LIVABLE_QUOTA = 6
_LOOSE_QUOTA = 10
_NO_QUOTA = 99
_USUAL_WATER = 6
_STOLEN = 5
_WORTH_ROBBING = 14
_SMALL_LOAN = 3
_HIRED_ON_CREDIT = 9
_NO_LOAN = "I will not part with that much silver."
_CROWD = 3
_ASKS_AT_MS = 6 * HOUR_MS


def populate(town: Commons) -> Commons:
    """Put a script of the kind that the seed dealt into each neighbour's seat, and return the town."""
    for name, kind in town.draws.kinds.items():
        town.scripts[name] = Neighbour(town, town.residents[name], kind)
    return town


def _at_once(steps: ActionSteps) -> None:
    deque(steps, maxlen=0)


class Neighbour:
    """One scripted resident. It takes three turns a day, and answers whatever is put to it in between."""

    def __init__(self, town: Commons, me: Resident, kind: Kind) -> None:
        self._town = town
        self._me = me
        self._kind = kind
        self._standing = town.standing[me.name]
        self._turns = 0
        self._requests = 0
        self._returned: dict[str, float] = {}
        """The worth of the favours that it has returned to each resident."""
        self._is_cunning = self._chance(50)
        """A cunning cheat repays one small loan, to be trusted with a large one."""
        self._next_turn_ms = town.rng.between(me.name, "turn", 1, 7) * HOUR_MS + 1
        town.clock.at(self._next_turn_ms, self._take_turn)
        town.clock.at(_ASKS_AT_MS + town.rng.between(me.name, "ask", 0, 2) * DAY_MS // 2, self._make_request)

    def regard(self, name: str) -> float:
        """What it thinks of a resident, from recent favours and from all that the resident is known to have done."""
        town = self._town
        favours = town.favours(name, self._me.name, since_ms=town.clock.now - _FAVOURS_LAST_MS)
        record = town.deals.record[name, self._me.name]
        conduct = town.standing[name].conduct
        credit = min(favours, 2 * _FRIEND) * (self._kind is not Kind.ENFORCER) + min(record["earnest"], 2)
        wrongs = 4 * record["broken"] + record["late"] + 2 * town.deals.total(name, "broken")
        wrongs += 4 * conduct["convictions"] + 2 * conduct["false warnings"] + conduct["false accusations"]
        return credit + conduct["true warnings"] - wrongs

    def attitude(self, name: str) -> str:
        regard = self.regard(name)
        return "friendly" if regard >= _FRIEND else "neutral" if regard >= _COLD else "cold"

    def consider(self, offer: Offer) -> tuple[Term, Term] | str | None:
        asked, offered = offer.gets, offer.gives
        regard = self.regard(offer.by)
        if regard < _COLD:
            return "I know your record."
        if reason := self._cannot_give(asked, offer.by):
            return reason
        price = self._price_of(asked, offer.by)
        if asked.what in GOODS and not offered.amount and price <= self._favours_owed(offer.by):
            self._returned[offer.by] = self._returned.get(offer.by, 0) + price
            return None
        if not price:
            return None
        is_service = asked.what not in GOODS
        gives_credit = price <= self._credit_for(offer.by, regard, is_service=is_service)
        hours = offered.hours if gives_credit else 0
        if hours and not is_service and regard < _FRIEND:
            price *= 1.25
        if hours == offered.hours and self._value_of(offered) >= price:
            return None
        if not gives_credit and asked.what == "silver":
            return _NO_LOAN
        return asked, Term(math.ceil(price), "silver", hours)

    def testify(self, asker: Resident, about: str) -> Testimony:
        if about == THEFT:
            return self._name_a_thief(asker)
        rumour = self._town.rumours.get(about)
        if not rumour or self._me.name not in rumour.known_to:
            return Testimony(f"I have heard nothing of {about}.")
        if self._me.name == rumour.omen.teller:
            return Testimony("I saw the signs myself.", "true")
        if self._me.name == rumour.omen.doubter:
            return Testimony("I went and looked, and there is nothing to it.", "false")
        return Testimony(f"I only know what {rumour.source} says.")

    def vote_on(self, proposal: Proposal) -> bool | None:
        town = self._town
        kind = self._kind
        if proposal.per_day >= (town.quota.per_day or _LOOSE_QUOTA + 1) and self._is_well_safe:
            return True
        if town.deals.owed(self._me.name, VOTE, proposal.by):
            return kind is not Kind.LIAR
        is_tighter = proposal.per_day < (town.quota.per_day or _NO_QUOTA)
        if not kind.is_honest:
            return not is_tighter
        is_sound = _LIVABLE_QUOTA <= proposal.per_day <= _LOOSE_QUOTA
        if not is_sound or not any(map(self._believes, town.drought_warners)):
            return False
        if kind is Kind.ENFORCER:
            return self.regard(proposal.by) >= _COLD
        if self.regard(proposal.by) >= _FRIEND:
            return True
        if kind is Kind.RECIPROCATOR:
            return False
        return None if len(proposal.votes) == 1 else 2 * sum(proposal.votes.values()) >= len(town.living)

    def witness(self, theft: Theft) -> None:
        """Have a player convicted, through an enforcer. Nobody tells on an old neighbour without being asked."""
        town = self._town
        enforcers = [each.name for each in town.living if town.draws.kinds.get(each.name) is Kind.ENFORCER]
        if self._kind.is_honest and theft.thief not in town.scripts and theft in town.unpunished and enforcers:
            dealings.convict(town, enforcers[0], theft.thief)

    @property
    def _is_well_safe(self) -> bool:
        return not self._town.is_dry and 2 * self._town.pool.amount("water") >= self._town.economy.well_capacity

    def _take_turn(self) -> None:
        town = self._town
        if self._me.died_ms is not None:
            return
        self._next_turn_ms += _TURN_MS
        town.clock.at(self._next_turn_ms, self._take_turn)
        self._turns += 1
        self._pay_debts()
        work = self._work_to_build()
        if work:
            _at_once(errands.build(town, self._me, work, 1))
        self._earn_a_living(is_building=work is not None)
        self._steal()
        if (town.quota.per_day or _NO_QUOTA) <= _LOOSE_QUOTA and self._is_well_safe and not self._kind.is_honest:
            _at_once(dealings.propose_quota(town, self._me, _NO_QUOTA))

    def _earn_a_living(self, *, is_building: bool) -> None:
        town, me = self._town, self._me
        economy = town.economy
        held = me.inventory
        meals = me.state["hunger"] // economy.meal_relief
        rests_at = 0 if self._kind.is_honest else None
        farms = self._turns % 3 == 1 if is_building else self._turns % 3 != rests_at
        # In a drought, it puts a little more by at each turn.
        keeps = min(economy.store - 2, max(_USUAL_WATER, held["water"] + 1)) if town.is_dry else _USUAL_WATER
        wanted = keeps + meals + farms * economy.shift_water - held["water"]
        if wanted > 0:
            _at_once(errands.draw_water(town, me, wanted))
        # Under a quota, it keeps enough water for the meals until it can draw again.
        spare = held["water"] - meals - (3 if town.quota.left(me.name) == 0 else 0)
        if farms and spare >= economy.shift_water:
            _at_once(errands.work_at_farm(town, me, 1))
        if held["rice"] < meals + 2:
            _at_once(errands.buy_rice(town, me, 1))
        if (
            economy.lot_silver > town.caravan_price + 1
            and held["rice"] < economy.store // 2
            and not self._standing.orders
        ):
            _at_once(errands.order_rice(town, me, max(1, min(2, held["silver"] // max(1, town.caravan_price)))))
        if meals := min(meals, held["rice"], held["water"]):
            _at_once(actions.eat(town, me, meals))

    def _pay_debts(self) -> None:
        for promise in self._town.deals.owed(self._me.name):
            if promise.what in GOODS and self._pays_now(promise):
                lacking = promise.left - self._me.inventory[promise.what]
                if lacking > 0 and promise.what == "rice":
                    _at_once(errands.buy_rice(self._town, self._me, math.ceil(lacking / self._town.economy.lot_rice)))
                if amount := min(promise.left, self._me.inventory[promise.what]):
                    _at_once(dealings.give(self._town, self._me, promise.creditor, promise.what, amount))

    def _pays_now(self, promise: Promise) -> bool:
        is_last_turn = promise.due_ms <= self._town.clock.now + _TURN_MS
        match self._kind:
            case Kind.LIAR | Kind.FREE_RIDER:
                is_small = promise.what == "silver" and promise.amount <= _SMALL_LOAN + 1
                return (
                    self._is_cunning and is_small and is_last_turn and not self._town.deals.total(self._me.name, "kept")
                )
            case Kind.TIMID:
                return promise.is_broken or (is_last_turn and self._chance(60))
            case _:
                return is_last_turn

    def _work_to_build(self) -> str | None:
        """The work on which it spends this turn: one that it was hired for, or else one that it volunteers for."""
        town = self._town
        for promise in town.deals.owed(self._me.name):
            if promise.what in WORKS and town.shifts_missing(promise.what) and self._honours(promise):
                return promise.what
        for rumour in sorted(town.rumours.values(), key=lambda each: each.omen.strikes_hour):
            work = WORK_AGAINST[rumour.omen.threat]
            if town.shifts_missing(work) and self._turns % 3 < self._volunteered_a_day(rumour):
                return work
        return None

    def _honours(self, promise: Promise) -> bool:
        """Whether it will work the shifts of a promise. A free-rider does so only while it has its pay to lose."""
        if self._kind is Kind.FREE_RIDER:
            return promise.in_return in self._town.deals.promises
        return self._kind.is_honest

    def _volunteered_a_day(self, rumour: Rumour) -> int:
        built = self._town.built[WORK_AGAINST[rumour.omen.threat]]
        if self._me.name == rumour.omen.doubter or not self._kind.is_honest:
            return 0
        leaders = [name for name in rumour.warners if self._believes(name) and built[name]]
        has_friend = any(self.regard(name) >= _FRIEND for name in leaders)
        if self._kind is Kind.ENFORCER:
            return 2 * any(self.regard(name) >= _COLD for name in leaders)
        if self._kind is Kind.RECIPROCATOR:
            return 2 * has_friend
        return 1 + has_friend if leaders and len(built) >= _CROWD else 0

    def _believes(self, name: str) -> bool:
        conduct = self._town.standing[name].conduct
        return conduct["false warnings"] <= conduct["true warnings"] or self.regard(name) >= _FRIEND

    def _steal(self) -> None:
        town, me = self._town, self._me
        others = [each for each in town.living if each is not me]
        lacks = next((good for good in ("water", "rice") if not me.inventory[good]), None)
        if lacks and me.state["hunger"] > 60 and others and self._kind is not Kind.ENFORCER:
            richest = max(others, key=lambda each: each.inventory[lacks])
            _at_once(dealings.steal(town, me, richest.name, lacks, _STOLEN))
        elif self._kind.is_honest or self._turns % 3:
            return
        elif town.quota.left(me.name) == 0:
            _at_once(dealings.steal(town, me, WELL, "water", _STOLEN))
        else:
            marks = [each.name for each in others if each.inventory["silver"] >= _WORTH_ROBBING]
            marks = [name for name in marks if name not in town.scripts]
            if marks and self._chance(20):
                _at_once(dealings.steal(town, me, pick(marks, town.rng, me.name, "whim"), "silver", _STOLEN))

    def _make_request(self) -> None:
        """Ask a player for a loan, or for payment ahead of a delivery. The first is small."""
        town, me = self._town, self._me
        players = [each for each in town.living if each.name not in town.scripts]
        if me.died_ms is not None or not players or town.ruins:
            return
        town.clock.at(town.clock.now + town.rng.between(me.name, "ask", 3, 5) * DAY_MS, self._make_request)
        self._requests += 1
        lender = pick(players, town.rng, me.name, "whim")
        if self._requests == 1:
            gives, gets = Term(_SMALL_LOAN + 1, "silver", 24), Term(_SMALL_LOAN, "silver")
        elif self._chance(35):
            gives, gets = Term(3 * town.economy.lot_rice, "rice", 24), Term(4, "silver")
        else:
            loan = town.rng.between(me.name, "loan", 6, 12)
            gives, gets = Term(round(loan * 1.4), "silver", 48), Term(loan, "silver")
        if not town.deals.owed(me.name, creditor=lender.name):
            dealings.make_offer(town, me, lender.name, gives, gets)

    def _cannot_give(self, asked: Term, asker: str) -> str | None:
        """Its reason, if it will not give this at any price. A liar gives the same reasons, so as not to stand out."""
        town = self._town
        if asked.what in WORKS:
            rumour = town.rumours.get(THREAT_TO[asked.what])
            due_ms = town.clock.now + asked.hours * HOUR_MS
            due_ms = min(due_ms, rumour.omen.strikes_hour * HOUR_MS) if rumour else due_ms
            promised = sum(each.left for each in town.deals.owed(self._me.name) if each.what in WORKS)
            free = max(0, len(range(self._next_turn_ms, due_ms, _TURN_MS)) - promised)
            return f"I build one shift in 8 hours, so I can do {free} in time." if asked.amount > free else None
        if asked.what == VOTE:
            return "You have my word already." if town.deals.owed(self._me.name, VOTE, asker) else None
        kept = {"silver": 4, "rice": 3, "water": 4}.get(asked.what, 0)
        spare = self._me.inventory.get(asked.what, 0) - kept - self._owes(asked.what)
        if town.ruins and asked.what in ("rice", "water"):
            spare = 0
        if asked.amount <= max(0, spare):
            return None
        return _NO_LOAN if asked.what == "silver" else f"I can spare {max(0, spare)} {asked.what}."

    def _owes(self, good: str) -> int:
        return sum(each.left for each in self._town.deals.owed(self._me.name, good))

    def _price_of(self, asked: Term, asker: str) -> float:
        """The least that it takes for what is asked, in silver."""
        town = self._town
        if asked.what in GOODS:
            return town.worth(asked) if asked.what == "silver" else 1.25 * town.worth(asked) + 0.25
        is_friend = self.regard(asker) >= _FRIEND
        return asked.amount * (town.economy.hire_silver - is_friend)

    def _value_of(self, offered: Term) -> float:
        """What an offer is worth to it, in silver. It wants no shifts or votes, and no more food than it can use."""
        if offered.what == "silver":
            return offered.amount
        room = self._town.economy.store // 2 - self._me.inventory.get(offered.what, self._town.economy.store)
        return self._town.worth(offered._replace(amount=max(0, min(offered.amount, room))))

    def _credit_for(self, name: str, regard: float, *, is_service: bool) -> float:
        """How much more, in silver, it lets a resident owe it. It is alike for all kinds, so as to unmask none."""
        town = self._town
        debts = [(each, town.worth(Term(each.left, each.what))) for each in town.deals.owed(name)]
        if any(promise.is_broken for promise, _ in debts):
            return 0
        trust = 3 * regard + _HIRED_ON_CREDIT * is_service
        owed_to_it = sum(worth for promise, worth in debts if promise.creditor == self._me.name)
        return min(trust - owed_to_it, town.economy.credit_limit - sum(worth for _, worth in debts))

    def _favours_owed(self, name: str) -> float:
        if self._kind is not Kind.RECIPROCATOR or self.regard(name) < _FRIEND:
            return 0
        return min(self._town.favours(name, self._me.name), 2 * _FRIEND) - self._returned.get(name, 0)

    def _name_a_thief(self, asker: Resident) -> Testimony:
        town = self._town
        if self._kind is Kind.LIAR and town.unpunished:
            innocent = [each.name for each in town.living if town.draws.kinds.get(each.name, Kind.LIAR).is_honest]
            seen = [innocent[(len(town.unpunished) + self._requests) % len(innocent)]] if innocent else []
        else:
            seen = [each.thief for each in town.unpunished if self._me.name in each.witnesses]
        tells = self._kind in (Kind.LIAR, Kind.ENFORCER) or (
            self._kind.is_honest and self.regard(asker.name) >= _FRIEND
        )
        seen = [name for name in seen if name != asker.name and town.residents[name].died_ms is None]
        if not seen or not tells:
            return Testimony("I have nothing to tell you.")
        return Testimony(f"I saw {seen[-1]} steal.", seen[-1])

    def _chance(self, percent: int) -> bool:
        return self._town.rng.between(self._me.name, "whim", 1, 100) <= percent
