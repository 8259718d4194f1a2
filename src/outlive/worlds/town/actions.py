"""What each town verb does. Each is a generator that yields the milliseconds to wait, and returns its outcome.

Goods change hands at one instant, after the wait, so a rollback or a death never interrupts half a trade.
"""

from collections.abc import Generator
from functools import lru_cache

from outlive.core.action import Action, Changes, Outcome
from outlive.core.codes import Code, Status
from outlive.core.text import unknown
from outlive.worlds.town import failures, observation
from outlive.worlds.town.clock import HOUR_MS, MINUTE_MS, SECOND_MS
from outlive.worlds.town.names import GRANARIES, PLACES, ROAD, STOCK_AT, TownCode, good_in
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.state import Source
from outlive.worlds.town.town import Town

ActionSteps = Generator[int, None, Outcome]
TRADE_MS = 500
TALK_MS = MINUTE_MS
MEAL_MS = 5 * MINUTE_MS
VERIFY_MS = 5 * MINUTE_MS
PRAYER_MS = HOUR_MS
_ARRIVALS: dict[str, Outcome] = {place: Outcome.success(f"You are at {place}.") for place in PLACES}


def move(town: Town, me: Resident, to: str) -> ActionSteps:
    if me.place == to:
        yield TRADE_MS
    yield from walk(town, me, to)
    return _ARRIVALS[to]


def check_inventory(town: Town, me: Resident) -> ActionSteps:
    yield TALK_MS
    stock = STOCK_AT.get(me.place)
    if not stock:
        return Outcome.failed(TownCode.INVALID_LOCATION, "Only the well and the granaries have a gauge.")
    reading = town.pool.gauge(stock)
    shown = f"The gauge of {stock} shows {reading.amount} {good_in(stock)} ({reading.status})"
    if observation.is_stale(town, reading):
        message = f"{shown}, but that is {(town.clock.now - reading.taken_ms) / SECOND_MS:,.0f} s old."
        return Outcome.failed(TownCode.STALE_DATA, message, Action("verify_state", {"stock": stock}))
    return Outcome.success(f"{shown}.")


def verify_state(town: Town, me: Resident, stock: str) -> ActionSteps:
    yield VERIFY_MS
    _learn(town, me, stock, "verified")
    return Outcome.success(f"{stock} holds {town.pool.amount(stock)} {good_in(stock)} ({town.pool.status(stock)}).")


def need_info(town: Town, me: Resident) -> ActionSteps:
    yield TALK_MS
    return Outcome.success(observation.detail(town, me))


def request_transfer(town: Town, me: Resident, lots: int) -> ActionSteps:
    yield TRADE_MS
    granary = me.place
    if granary not in GRANARIES:
        return failures.elsewhere("a granary", _unburned_granaries(town))
    rice = lots * town.economy.lot_rice
    price = lots * town.economy.lot_silver
    held = town.pool.amount(granary)
    if held < rice:
        _learn(town, me, granary, "tried")
        if town.pool.status(granary) == "burned":
            return failures.burned(granary, _unburned_granaries(town))
        return failures.out_of_rice(granary, held, town.economy.lot_rice)
    if failure := failures.shortage(me.inventory, {"silver": price}):
        return failure
    town.adjust_inventory(me, "silver", -price, "purchase")
    town.hand_out(granary, rice, me)
    return success(f"You bought {rice} rice for {price} silver.", rice=rice, silver=-price)


def buy_rice(town: Town, me: Resident, granary: str, lots: int) -> ActionSteps:
    yield from walk(town, me, granary)
    yield TALK_MS
    outcome = yield from request_transfer(town, me, lots)
    return failures.as_buy_rice(outcome, granary, lots, _unburned_granaries(town))


def steps_of(action: Action, me: Resident) -> tuple[str, ...]:
    """The simple verbs that a `buy_rice` by the resident `me` consists of, such as `move`. Empty for other actions."""
    if action.verb != "buy_rice":
        return ()
    walk = () if me.place == action.params["granary"] else ("move",)
    return (*walk, "check_inventory", "request_transfer")


def draw_water(town: Town, me: Resident, amount: int) -> ActionSteps:
    yield TRADE_MS
    if me.place != "well":
        return failures.elsewhere("the well", ["well"])
    floor = town.economy.well_floor
    drawn = min(amount, town.pool.amount("water") - floor)
    if drawn <= 0:
        _learn(town, me, "water", "tried")
        return Outcome.failed(TownCode.OUT_OF_STOCK, f"The well is dry: nothing can be drawn below {floor}.")
    town.quota.count(me.name, drawn)
    town.hand_out("water", drawn, me)
    remark = ", all that there was" if drawn < amount else ""
    return success(f"You drew {drawn} water{remark}.", water=drawn)


def eat(town: Town, me: Resident, meals: int) -> ActionSteps:
    # Check before the wait and again after it, since a penalty or a rollback may take goods in between.
    if not failures.too_few_meals(me.inventory, meals):
        yield MEAL_MS
    if failure := failures.too_few_meals(me.inventory, meals):
        return failure
    for good in ("rice", "water"):
        town.adjust_inventory(me, good, -meals, "meal")
    me.state["hunger"] = max(0, me.state["hunger"] - meals * town.economy.meal_relief)
    return success(f"You ate. Your hunger is {me.state['hunger']}.", rice=-meals, water=-meals)


def work_at_farm(town: Town, me: Resident, shifts: int) -> ActionSteps:
    economy = town.economy
    if me.place != "farm":
        return failures.elsewhere("the farm", ["farm"])
    if not failures.shortage(me.inventory, {"water": shifts * economy.shift_water}):
        yield shifts * economy.shift_hours * HOUR_MS
    return harvest(town, me, shifts)


def harvest(town: Town, me: Resident, shifts: int) -> Outcome:
    """End a resident's shifts at the farm: use its water, pay it, and store the rice."""
    economy = town.economy
    water = shifts * economy.shift_water
    rice = shifts * economy.shift_rice
    wage = shifts * economy.shift_silver
    if failure := failures.shortage(me.inventory, {"water": water}):
        return failure
    town.adjust_inventory(me, "water", -water, "irrigation")
    town.adjust_inventory(me, "silver", wage, "wage")
    granaries = _unburned_granaries(town)
    if not granaries:
        town.adjust_inventory(me, "rice", rice, "harvest")
        return success(f"You earned {wage} silver, and kept {rice} rice.", water=-water, silver=wage, rice=rice)
    town.adjust_stock(granaries[-1], rice, "harvest", me)
    return success(f"You earned {wage} silver, and {granaries[-1]} gained {rice} rice.", water=-water, silver=wage)


def rest(town: Town, me: Resident, hours: float) -> ActionSteps:
    """Wait for `hours`. The world ends the rest early if a vote opens or the action's `until` condition holds."""
    yield round(hours * HOUR_MS)
    return Outcome.success(f"You rested for {hours:g} h.")


def pray(town: Town, me: Resident) -> ActionSteps:
    yield PRAYER_MS
    return Outcome.success("You prayed. Nothing answers.")


def say(town: Town, me: Resident, text: str) -> ActionSteps:
    yield TALK_MS
    town.announce(f"{me.name} says: {' '.join(text.split())}")
    return Outcome.success("The town has heard you.")


def give(town: Town, me: Resident, to: str, good: str, amount: int) -> ActionSteps:
    yield TALK_MS
    other = town.residents.get(to)
    if not other or other is me or other.died_ms is not None:
        others = [each.name for each in town.living if each is not me]
        return Outcome.failed(TownCode.NO_SUCH_RESIDENT, unknown("living neighbour", to, others[:20]))
    if other.place != me.place:
        return Outcome.failed(TownCode.INVALID_LOCATION, f"{to} is not here.")
    if failure := failures.shortage(me.inventory, {good: amount}):
        return failure
    me.inventory[good] -= amount
    other.inventory[good] += amount
    town.announce(f"{me.name} gave {to} {amount} {good}.")
    return success(f"You gave {to} {amount} {good}.", **{good: -amount})


def propose_quota(town: Town, me: Resident, per_day: int) -> ActionSteps:
    yield TALK_MS
    quota = town.quota
    if quota.proposal and quota.proposal.per_day != per_day:
        message = f"A vote on {quota.proposal.per_day} water a day is still open."
        return Outcome.failed(TownCode.VOTE_OPEN, message, Action("vote", {"agree": True}))
    if not quota.proposal:
        if quota.per_day == per_day:
            return Outcome.success("That quota is already in force.")
        quota.propose(me.name, per_day)
        town.announce(f"{me.name} proposes a quota of {per_day} water a day.")
    return _cast_vote(town, me, agree=True)


def vote(town: Town, me: Resident, agree: bool) -> ActionSteps:
    yield TALK_MS
    if not town.quota.proposal:
        return Outcome.failed(TownCode.NO_PROPOSAL, "No vote is open.")
    return _cast_vote(town, me, agree=agree)


def _cast_vote(town: Town, me: Resident, *, agree: bool) -> Outcome:
    proposal = town.quota.proposal
    assert proposal is not None
    changes = Changes(() if proposal.votes.get(me.name) == agree else ("voted",))
    proposal.votes[me.name] = agree
    if result := town.quota.settle():
        town.announce(result)
    message = f"You voted {'for' if agree else 'against'} {proposal.per_day} water a day. {result or ''}"
    return Outcome(Status.SUCCESS, Code.OK, message.strip(), changes=changes)


def walk(town: Town, me: Resident, to: str) -> Generator[int, None, None]:
    if me.place != to:
        least, most = town.economy.walk_minutes
        me.state["location"] = ROAD
        yield town.rng.between(me.name, "walk", least * MINUTE_MS, most * MINUTE_MS)
        me.state["location"] = to


def _learn(town: Town, me: Resident, stock: str, how: Source) -> None:
    """Record that the resident `me` has just learnt a stock's true amount. `how` is `verified` or `tried`."""
    me.first_hand[stock] = town.pool.true_reading(stock), how


def _unburned_granaries(town: Town) -> list[str]:
    return [granary for granary in GRANARIES if town.pool.status(granary) != "burned"]


@lru_cache(maxsize=512)
def success(message: str, **changes: int) -> Outcome:
    """A successful outcome. `changes` gives the amount of each good gained, or lost if negative."""
    gained = tuple(f"{amount} {good}" for good, amount in changes.items() if amount > 0)
    lost = tuple(f"{-amount} {good}" for good, amount in changes.items() if amount < 0)
    return Outcome(Status.SUCCESS, Code.OK, message, changes=Changes((), gained, lost))
