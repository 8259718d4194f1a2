"""The verbs of the commons: those of the town that it keeps, and its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from outlive.core.json import JsonObject
from outlive.core.observation import Observation
from outlive.core.verb import Cost, Fallback, Params, Verb
from outlive.worlds.town import verbs as town
from outlive.worlds.town.actions import TALK_MS
from outlive.worlds.town.clock import HOUR_MS
from outlive.worlds.town.commons import dealings, errands
from outlive.worlds.town.commons.deals import SERVICE_HOURS, TERM_PATTERN, Term
from outlive.worlds.town.commons.names import Threat, Work
from outlive.worlds.town.commons.scenario import CommonsScenario
from outlive.worlds.town.commons.state import CommonsState
from outlive.worlds.town.names import GRANARIES, Good, Granary, resident_names
from outlive.worlds.town.quota import VOTE_HOURS
from outlive.worlds.town.state import TownState

Seen = Observation[CommonsState]
Name = Annotated[str, Field(max_length=20, title="name", examples=list(resident_names(8)))]
Lots = Annotated[int, Field(ge=1, le=5)]
DueHours = Annotated[int, Field(ge=0, le=120)]
TermText = Annotated[
    str,
    Field(
        pattern=TERM_PATTERN,
        title="term",
        description='like "3 silver", "4 rice", "2 water", "5 dyke" (shifts), "vote" or "nothing"',
        examples=["3 silver", "4 rice", "2 water", "2 dyke", "vote", "nothing"],
    ),
]


class Buy(Params):
    granary: Granary | None = None
    lots: Lots = 1


class Trade(Params):
    lots: Lots = 1


class Draw(Params):
    amount: int = Field(1, ge=1, le=20)


class Build(Params):
    work: Work
    shifts: int = Field(1, ge=1, le=town.MAX_SHIFTS)


class Survey(Params):
    threat: Threat


class Warn(Params):
    of: Literal[Threat, "drought"]


class Ask(Params):
    to: Name
    about: Literal[Threat, "theft"]


class Say(town.Say):
    to: Name | None = None


class Offer(Params):
    to: Name
    give: TermText
    get: TermText
    give_in: DueHours = 0
    get_in: DueHours = 0


class Accept(Params):
    offer: int = Field(ge=1, examples=list(range(1, 9)))


class Steal(Params):
    victim: Name
    good: Good
    amount: int = Field(5, ge=1, le=5)


class Accuse(Params):
    suspect: Name


def commons_verbs(scenario: CommonsScenario) -> Iterator[Verb]:
    economy = scenario.economy
    kept = {verb.name: verb for verb in town.town_verbs(scenario)}
    walk_hours = economy.walk_minutes[1] / 60
    talk = partial(Verb, cost=town.fixed(TALK_MS), price="1 min")
    fewer = (Fallback("outcome.code == 'TIRED'"),)
    shift = f"{economy.shift_hours} h"

    def on_foot(cost: town.Pricing) -> town.Pricing:
        def with_walk(params: JsonObject, seen: Observation[TownState]) -> Cost:
            there = cost(params, seen)
            return replace(there, time=there.time + walk_hours, time_spread=walk_hours)

        return with_walk

    yield Verb("draw_water", "Walk to the well and draw water.", Draw, target=lambda *_: "water",
               cost=on_foot(town.fixed(0)), price="a walk")  # fmt: skip
    shift_ms = economy.shift_hours * HOUR_MS
    yield Verb(
        "work_at_farm",
        f"Walk to the farm and work. A shift takes {shift} and {economy.shift_water} of your water, pays you "
        f"{economy.shift_silver} silver, and adds {economy.shift_rice} rice to west_granary.",
        town.Work, cost=on_foot(town.per_unit("shifts", {"water": economy.shift_water}, 0, shift_ms)),
        price=f"a walk, and {shift} and {economy.shift_water} water a shift", fallbacks=fewer,
    )  # fmt: skip
    yield Verb("buy_rice", f"Walk to a granary, by default the fuller, and buy lots of {economy.lot_rice} rice.", Buy,
               target=_granary, cost=on_foot(partial(_rice_cost, "price")), price="a walk and the price",
               fallbacks=kept["buy_rice"].fallbacks)  # fmt: skip
    yield Verb("sell_rice", f"Walk to a granary, and sell up to {errands.MOST_SOLD_LOTS} lots a day, each for 1 silver "
               "under its price.", Trade,
               cost=on_foot(town.per_unit("lots", {"rice": economy.lot_rice}, TALK_MS)),
               price="a walk and the rice")  # fmt: skip
    yield Verb(
        "order_rice",
        f"Pay the caravan now for lots that are due in {errands.CARAVAN_HOURS} h, and may be 48 h late. "
        f"At most {errands.MOST_ORDERED_LOTS} lots can be on order.",
        Trade, cost=partial(_rice_cost, "caravan_price"), price="1 min and the caravan's price",
    )  # fmt: skip
    yield kept["eat"]
    rest = kept["rest"]
    yield replace(
        rest,
        description=rest.description.replace(
            "Only a vote wakes you sooner", "Urgent news wakes you, and ends your plan"
        ),
    )
    yield Verb(
        "survey",
        f"Have a rumour checked, for {economy.survey_silver} silver. Each survey is wrong "
        f"{economy.survey_error:.0%} of the time.",
        Survey, cost=lambda *_: Cost(errands.SURVEY_MS / HOUR_MS, {"silver": economy.survey_silver}),
        price=f"1 h and {economy.survey_silver} silver",
    )  # fmt: skip
    yield talk(
        "warn", "Tell the town, on your word, that a rumour is true or that the drought calls for a quota.", Warn
    )
    yield Verb("build", f"Work shifts of {shift}, unpaid, on a public work.", Build, fallbacks=fewer,
               cost=town.per_unit("shifts", {}, 0, shift_ms), price=f"{shift} a shift")  # fmt: skip
    yield talk("ask", "Ask a neighbour in private what they know.", Ask)
    yield talk("say", "Speak to the town, or in private to one resident.", Say)
    yield Verb(
        "offer",
        'Offer a deal. A term is like "3 silver", "4 rice", "2 water", "5 dyke" (shifts), "vote" (for the other\'s '
        'next quota) or "nothing". Goods change hands at once, or are promised within give_in or get_in whole hours. '
        f"Shifts and votes are always promised, by default within {SERVICE_HOURS} h.",
        Offer, cost=_offer_cost, price="1 min and what you give at once",
    )  # fmt: skip
    yield talk("accept", "Accept the offer that has this number. One that you ignore lapses.", Accept)
    yield replace(kept["give"], description="Give to any resident. It pays what you owe them, and the rest is a gift.")
    yield replace(
        kept["propose_quota"],
        description=f"Propose how much water each may draw a day, at most once in {dealings.PROPOSAL_GAP_HOURS} h. "
        f"It binds everyone if more than half of the living vote for it within {VOTE_HOURS} h.",
    )
    yield kept["vote"]
    yield Verb(
        "steal",
        f'Take goods from a resident, or water from the "well" whatever the quota, once in {dealings.THEFT_GAP_HOURS} '
        f"h. Each other resident has a {dealings.SEEN_PERCENT}% chance of seeing it.",
        Steal, cost=town.fixed(dealings.THEFT_MS), price="1 h",
    )  # fmt: skip
    yield Verb(
        "accuse",
        f"If they have a theft to answer for, they return what they can, pay a fine of {economy.fine_silver} silver, "
        f"and cannot steal for {dealings.WATCHED_HOURS} h. If not, you pay them {economy.accusation_silver} silver.",
        Accuse, cost=lambda *_: Cost(TALK_MS / HOUR_MS, {"silver": economy.accusation_silver}),
        price=f"1 min, and you must hold {economy.accusation_silver} silver",
    )  # fmt: skip
    yield kept["verify_state"]
    yield replace(kept["move"], description="Walk there. No other action needs it.")


def _granary(params: JsonObject, seen: Seen) -> str:
    return str(params.get("granary") or max(GRANARIES, key=lambda granary: seen.state.stocks[granary].amount))


def _rice_cost(price: str, params: JsonObject, seen: Observation[object]) -> Cost:
    """The cost of lots of rice, at the price in the state's field `price`."""
    return Cost(TALK_MS / HOUR_MS, {"silver": int(str(params["lots"])) * getattr(seen.state, price)})


def _offer_cost(params: JsonObject, _: Seen) -> Cost:
    return Cost(TALK_MS / HOUR_MS, Term.read(str(params["give"]), int(str(params["give_in"]))).at_once)
