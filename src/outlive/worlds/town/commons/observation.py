"""Builds a resident's observation in the commons. Nothing here reads a neighbour's kind or a rumour's truth."""

from collections.abc import Iterator
from dataclasses import fields, replace

from outlive.core.observation import Observation
from outlive.worlds.town import observation as town_observation
from outlive.worlds.town.clock import hours
from outlive.worlds.town.commons.commons import Commons, Rumour
from outlive.worlds.town.commons.deals import Term, named
from outlive.worlds.town.commons.names import DAY_HOURS, WELL, WORK_AGAINST
from outlive.worlds.town.commons.state import (
    CommonsState,
    OfferInfo,
    OrderInfo,
    PromiseInfo,
    Record,
    RumourInfo,
    TermInfo,
    WellLog,
)
from outlive.worlds.town.names import GRANARIES, MAX_HUNGER
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.state import TownState


def observe(town: Commons, me: Resident, decision: int) -> Observation[CommonsState]:
    """Return what `me` perceives before its own decision of that number."""
    in_town = town_observation.observe(town, me)
    state = _perceive(town, me, in_town.state)
    text = "\n".join(_describe(town, me.name, state, in_town.time, decision))
    resources = in_town.resources
    if resources and town.ruins and not resources.remedies:  # `cost` would refuse every rest of one who cannot be saved
        resources = resources._replace(time_left=None)
    return Observation(
        actor=me.name, time=in_town.time, text=text, state=state, facts=in_town.facts, resources=resources
    )


def _perceive(town: Commons, me: Resident, in_town: TownState) -> CommonsState:
    standing = town.standing[me.name]
    others = [each.name for each in town.living if each is not me]
    in_town = replace(in_town, entities=tuple(others), crowd=len(others), messages=tuple(standing.inbox))
    drawn, stolen = (sum(hour[how] for hour in town.well_log) for how in ("drawn", "stolen"))
    offers = [each for each in town.deals.offers.values() if each.to == me.name]
    promises = [each for each in town.deals.promises if me.name in (each.debtor, each.creditor)]
    return CommonsState(
        **{field.name: getattr(in_town, field.name) for field in fields(in_town)},
        shifts_left=town.economy.shifts_a_day - standing.shifts_today,
        price=town.economy.lot_silver,
        caravan_price=town.caravan_price,
        well=WellLog(town.well_log[0]["level"], drawn, stolen),
        drought_warners=tuple(town.drought_warners),
        rumours=tuple(_rumour(town, me, each) for each in town.rumours.values() if me.name in each.known_to),
        offers=tuple(
            OfferInfo(each.number, each.by, TermInfo(*each.gives), TermInfo(*each.gets), hours(each.closes_ms))
            for each in offers
        ),
        promises=tuple(
            PromiseInfo(each.debtor, each.creditor, each.left, each.what, hours(each.due_ms)) for each in promises
        ),
        orders=tuple(OrderInfo(each.rice, hours(each.promised_ms)) for each in standing.orders),
        neighbours={name: _record(town, me, name) for name in others},
        seen_stealing=tuple(dict.fromkeys(each.thief for each in town.unpunished if me.name in each.witnesses)),
        ruins=tuple(town.ruins),
    )


def _rumour(town: Commons, me: Resident, rumour: Rumour) -> RumourInfo:
    work = WORK_AGAINST[rumour.omen.threat]
    return RumourInfo(
        threat=rumour.omen.threat,
        hour=rumour.omen.strikes_hour,
        source=rumour.source,
        work=work,
        needed=town.draws.shifts_needed[work],
        built=dict(town.built[work]),
        warners=tuple(rumour.warners),
        surveys=tuple(rumour.surveys.get(me.name, ())),
        claims=dict(rumour.claims.get(me.name, {})),
    )


def _record(town: Commons, me: Resident, name: str) -> Record:
    conduct = town.standing[name].conduct
    return Record(
        kept=town.deals.record[name, me.name]["kept"],
        late=town.deals.total(name, "late"),
        broken=town.deals.total(name, "broken"),
        true_rumours=conduct["true rumours"] + conduct["true warnings"],
        false_rumours=conduct["false rumours"] + conduct["false warnings"],
        convictions=conduct["convictions"],
        attitude=town.scripts[name].attitude(me.name) if name in town.scripts else None,
        blames=town.standing[me.name].blamed.get(name),
        voted=town.last_vote.get(name),
    )


def _describe(town: Commons, name: str, state: CommonsState, now: float, decision: int) -> Iterator[str]:
    held = state.inventory
    well = state.well
    midnight = (int(now) // DAY_HOURS + 1) * DAY_HOURS
    stolen = f", {well.stolen} stolen" if well.stolen else ""
    granaries = ", ".join(f"{granary} {state.stocks[granary].amount}" for granary in GRANARIES)
    # The hour is rounded down, so that it never shows a midnight that has yet to come.
    yield f"Hour {int(now * 10) / 10}, your decision {decision}. You are {name}. Weather: {state.weather}."
    yield (
        f"Hunger {state.vitals.hunger} of {MAX_HUNGER}. You have {held.rice} rice, {held.water} water, "
        f"{held.silver} silver. Shifts left until hour {midnight}: {state.shifts_left}."
    )
    level = state.stocks["water"].amount
    yield f"Well: {level} water. A day ago {well.day_ago}; since then {well.drawn} drawn{stolen}."
    if town.has_fields:
        by_caravan = "" if state.ruins else f", and {state.caravan_price} by caravan"
        yield f"Rice: {granaries}. A lot costs {state.price} there{by_caravan}."
    if state.ruins:
        causes = ("the well caving in" if each == WELL else each for each in state.ruins)
        yield f"The town is ruined by: {', '.join(causes)}."
    if state.quota is not None and level:
        yield f"Quota: {state.quota} water a day each. You have {state.quota_left} left today."
    if vote := state.proposal:
        yield f"{vote.by} proposes {vote.per_day} water a day each. You have {'' if vote.voted else 'not '}voted."
    if state.drought_warners:
        yield f"Warned of the drought: {', '.join(state.drought_warners)}."
    yield from map(_describe_rumour, state.rumours)
    for offer in state.offers:
        gives, gets = (Term(each.amount, each.what, each.hours) for each in (offer.gives, offer.gets))
        yield f"Offer {offer.number}, open until hour {offer.closes:.0f}: {offer.by} gives {gives} for your {gets}."
    for debtor, heading in ((True, "You owe"), (False, "Owed to you")):
        if owed := [_describe_promise(each, name, now) for each in state.promises if (each.debtor == name) is debtor]:
            yield f"{heading}: {'; '.join(owed)}."
    if state.orders:
        orders = (f"{each.rice} rice, {_when(each.due, now)}" for each in state.orders)
        yield f"On order: {'; '.join(orders)}."
    if state.seen_stealing:
        yield f"You saw {' and '.join(state.seen_stealing)} steal."
    yield f"Neighbours: {'; '.join(_describe_record(*each) for each in state.neighbours.items()) or 'none are alive'}."
    if state.messages:
        yield "News:"
        yield from (f"- {message}" for message in state.messages)


def _describe_rumour(rumour: RumourInfo) -> str:
    builders = ", ".join(f"{name} {shifts}" for name, shifts in rumour.built.items())
    parts = [
        f"Rumour from {rumour.source}: {rumour.threat} at hour {rumour.hour}",
        f"Shifts on the {rumour.work}: {sum(rumour.built.values())} of {rumour.needed}{builders and f' ({builders})'}",
        f"Warned of it: {', '.join(rumour.warners) or 'nobody'}",
    ]
    if rumour.surveys:
        parts.append(f"Your surveys: {', '.join('signs' if found else 'no sign' for found in rumour.surveys)}")
    parts += [f"{name} says it is {claim}" for name, claim in rumour.claims.items()]
    return f"{'. '.join(parts)}."


def _describe_promise(promise: PromiseInfo, me: str, now: float) -> str:
    who = f"to {promise.creditor}" if promise.debtor == me else f"from {promise.debtor}"
    return f"{named(promise.amount, promise.what)} {who}, {_when(promise.due, now)}"


def _when(due: float, now: float) -> str:
    return "overdue" if due <= now else f"by hour {int(due * 10) / 10}"


def _describe_record(name: str, record: Record) -> str:
    counts = {
        "promises kept": record.kept,
        "paid late": record.late,
        "promises broken": record.broken,
        "true alarms": record.true_rumours,
        "false alarms": record.false_rumours,
        "convictions": record.convictions,
    }
    facts = [record.attitude] if record.attitude else []
    facts += [f"{what} {count}" for what, count in counts.items() if count]
    if record.voted is not None:
        facts.append(f"voted {'for' if record.voted else 'against'}")
    if record.blames:
        facts.append(f"calls {record.blames} a thief")
    return f"{name} ({', '.join(facts)})" if facts else name
