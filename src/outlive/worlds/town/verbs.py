"""The town's verbs: their parameters, descriptions and costs, which follow the scenario's economy."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Annotated

from pydantic import Field, field_validator

from outlive.core.json import JsonObject
from outlive.core.observation import Observation, State
from outlive.core.verb import Cost, Fallback, Params, Verb
from outlive.worlds.town import failures
from outlive.worlds.town.actions import MEAL_MS, PRAYER_MS, TALK_MS, TRADE_MS, VERIFY_MS
from outlive.worlds.town.clock import HOUR_MS, MINUTE_MS
from outlive.worlds.town.names import GRANARIES, MAX_DRAW, Good, Granary, Place, Stock, resident_names
from outlive.worlds.town.quota import VOTE_HOURS
from outlive.worlds.town.rest_condition import hours_until
from outlive.worlds.town.scenario import TownScenario
from outlive.worlds.town.state import TownState

MIN_REST_HOURS = 0.0001
MAX_REST_HOURS = 48
MAX_MEALS = 10
MAX_SHIFTS = 12
Pricing = Callable[[JsonObject, Observation[TownState]], Cost]


class Move(Params):
    to: Place


class Transfer(Params):
    lots: int = Field(1, ge=1, le=5)


class Buy(Params):
    granary: Granary
    lots: int = Field(1, ge=1, le=5)


class Draw(Params):
    amount: int = Field(1, ge=1, le=MAX_DRAW)


class Eat(Params):
    meals: int = Field(1, ge=1, le=MAX_MEALS)


class Work(Params):
    shifts: int = Field(1, ge=1, le=MAX_SHIFTS)


class Rest(Params):
    hours: Annotated[float, Field(ge=MIN_REST_HOURS, le=MAX_REST_HOURS)] | None = None
    until: Annotated[str, Field(max_length=200, title="condition", examples=["vitals.hunger >= 40"])] | None = None

    @field_validator("until")
    @classmethod
    def _blank_is_none(cls, until: str | None) -> str | None:
        """Turn a blank `until` condition into None, since a model that follows a schema often fills in every field."""
        return until if until and until.strip() else None


class Verify(Params):
    stock: Stock


class Say(Params):
    text: str = Field(min_length=1, max_length=200, title="text")


class Give(Params):
    to: str = Field(max_length=20, title="name", examples=list(resident_names(3)))
    good: Good
    amount: int = Field(1, ge=1, le=100)


class Propose(Params):
    per_day: int = Field(ge=1, le=999)


class Vote(Params):
    agree: bool


def town_verbs(scenario: TownScenario) -> Iterator[Verb]:
    economy = scenario.economy
    walk = partial(_after_walk, economy.walk_minutes)
    lot = f"{economy.lot_rice} rice for {economy.lot_silver} silver"
    silver = {"silver": economy.lot_silver}
    go_there = (Fallback("outcome.code == 'INVALID_LOCATION'"),)
    look_first = (Fallback("outcome.code in ['ANCHOR_EXPIRED', 'STALE_DATA']"),)
    buy_less = (Fallback("outcome.code == 'OUT_OF_STOCK'"),)
    yield Verb("move", "Walk there.", Move, cost=walk("to", fixed(0)), price=f"up to {economy.walk_minutes[1]} min")
    if scenario.compound:
        yield Verb(
            "buy_rice", f"Walk to a granary, check it, and buy lots of {lot}.", Buy,
            target=lambda params, _: str(params["granary"]),
            cost=walk("granary", per_unit("lots", silver, TALK_MS + TRADE_MS)),
            price=f"a walk and {economy.lot_silver} silver a lot", fallbacks=look_first + buy_less,
            foresee=partial(failures.predict_buy_rice, economy),
        )  # fmt: skip
    yield Verb("check_inventory", "Read the gauge of the well or granary that you are at.", read_only=True,
               cost=fixed(TALK_MS), price="1 min", fallbacks=look_first)  # fmt: skip
    yield Verb(
        "request_transfer", f"At a granary, buy lots of {lot}.", Transfer,
        target=lambda _, seen: str(seen.state.position) if seen.state.position in GRANARIES else None,
        cost=per_unit("lots", silver, TRADE_MS), price=f"{economy.lot_silver} silver a lot",
        fallbacks=go_there + look_first + buy_less, foresee=partial(failures.predict_request_transfer, economy),
    )  # fmt: skip
    yield Verb("draw_water", "At the well, draw water.", Draw, target=lambda *_: "water", cost=fixed(TRADE_MS),
               price="a moment", fallbacks=go_there + look_first)  # fmt: skip
    yield Verb(
        "eat", f"Anywhere. A meal is 1 rice and 1 water, and takes {economy.meal_relief} off your hunger.", Eat,
        cost=per_unit("meals", {"rice": 1, "water": 1}, MEAL_MS), price="5 min, and 1 rice and 1 water a meal",
        fallbacks=(Fallback("outcome.code == 'NOT_ENOUGH'"),), foresee=failures.predict_eat,
    )  # fmt: skip
    shift = f"{economy.shift_hours} h and {economy.shift_water} water"
    yield Verb(
        "work_at_farm",
        f"At the farm. A shift takes {shift} of yours, pays you {economy.shift_silver} silver and adds "
        f"{economy.shift_rice} rice to west_granary. You cannot stop early.",
        Work, cost=per_unit("shifts", {"water": economy.shift_water}, 0, economy.shift_hours * HOUR_MS),
        price=f"{shift} a shift", fallbacks=go_there, foresee=partial(failures.predict_work_at_farm, economy),
    )  # fmt: skip
    yield Verb(
        "rest",
        'Wait for an hour, or for these hours, or until a condition such as "vitals.hunger >= 40" holds '
        f"(at most hours, or {MAX_REST_HOURS}). Only a vote wakes you sooner.",
        Rest, patient=True, cost=partial(_rest_cost, economy.hunger_per_hour), price="its hours",
    )  # fmt: skip
    yield Verb("pray", "Pray for an hour.", cost=fixed(PRAYER_MS), price="1 h")
    yield Verb("verify_state", "From anywhere, have a stock counted, whatever its gauge says.", Verify, read_only=True,
               cost=fixed(VERIFY_MS), price="5 min")  # fmt: skip
    yield Verb("say", "Speak to the whole town.", Say, cost=fixed(TALK_MS), price="1 min")
    yield Verb("give", "Give to a resident who is with you.", Give, cost=_gift_cost, price="1 min and the gift",
               foresee=failures.predict_give)  # fmt: skip
    if scenario.quotas:
        passes = f"It binds everyone if most of the living vote for it within {VOTE_HOURS} h."
        yield Verb("propose_quota", f"Propose how much water each may draw a day. {passes}", Propose,
                   cost=fixed(TALK_MS), price="1 min")  # fmt: skip
        yield Verb("vote", "Vote on the open proposal.", Vote, cost=fixed(TALK_MS), price="1 min")
    yield Verb("need_info", "The hours until you starve, the age of each stock's figure, and the well's refill rate.",
               read_only=True, guard="humility", cost=fixed(TALK_MS), price="1 min")  # fmt: skip


def fixed(ms: int) -> Pricing:
    cost = Cost(ms / HOUR_MS)
    return lambda *_: cost


def per_unit(count: str, resources: Mapping[str, int], fixed_ms: int, each_ms: int = 0) -> Pricing:
    """Make a function that gives an action's `Cost` from how many units, such as meals, it asks for.

    `count` names the parameter that holds that number. The action takes `fixed_ms` once, and each unit adds `resources`
    and `each_ms`.
    """

    @cache
    def cost(times: int) -> Cost:
        total = {good: times * amount for good, amount in resources.items()}
        return Cost((fixed_ms + times * each_ms) / HOUR_MS, total, costly=True)

    return lambda params, _: cost(int(str(params[count])))


def _after_walk(walk_minutes: tuple[int, int], destination: str, there: Pricing) -> Pricing:
    """Wrap the cost function `there` so that it adds the time of a walk, unless the resident is at the place.

    `destination` names the verb's parameter that holds the place. `walk_minutes` is the shortest and the longest walk,
    and the longest is charged.
    """
    least, most = (minutes * MINUTE_MS / HOUR_MS for minutes in walk_minutes)

    def price(params: JsonObject, seen: Observation[TownState]) -> Cost:
        cost = there(params, seen)
        if params[destination] == seen.state.position:
            return cost
        return replace(cost, time=cost.time + most, time_spread=most - least)

    return price


def rest_hours(params: JsonObject) -> float:
    return float(str(params.get("hours", MAX_REST_HOURS if "until" in params else 1)))


def _rest_cost(hunger_per_hour: int, params: JsonObject, seen: Observation[State]) -> Cost:
    if "until" not in params:
        return Cost(rest_hours(params))
    return Cost(hours_until(str(params["until"]), seen.state, seen.time, hunger_per_hour, rest_hours(params)))


def _gift_cost(params: JsonObject, _: Observation[State]) -> Cost:
    return Cost(TALK_MS / HOUR_MS, {str(params["good"]): int(str(params["amount"]))})
