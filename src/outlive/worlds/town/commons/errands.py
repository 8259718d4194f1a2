"""What a resident's own errands do in the commons: water, work, building, surveys, and the trade in rice.

Each walks to its place first, so that a day takes few decisions.
"""

from dataclasses import replace

from outlive.core.action import Action, Changes, Outcome
from outlive.worlds.town import actions, failures
from outlive.worlds.town.actions import TALK_MS, ActionSteps, success, walk
from outlive.worlds.town.clock import HOUR_MS
from outlive.worlds.town.commons.commons import Commons
from outlive.worlds.town.commons.draws import pick
from outlive.worlds.town.commons.names import THREAT_TO, CommonsCode
from outlive.worlds.town.names import GRANARIES, TownCode
from outlive.worlds.town.resident import Resident

SURVEY_MS = HOUR_MS
CARAVAN_HOURS = 24
MOST_ORDERED_LOTS = 4
# Without a limit, it would pay to buy the granaries out and sell it all back at the price that this causes.
MOST_SOLD_LOTS = 4
_LATE_HOURS = (0, 0, 0, 6, 12, 24, 48)


def draw_water(town: Commons, me: Resident, amount: int) -> ActionSteps:
    yield from walk(town, me, "well")
    if not town.pool.amount("water"):
        return Outcome.failed(CommonsCode.RUINED, "The well is ruined.")
    left = town.quota.left(me.name)  # a quota may have passed during the walk
    if left == 0:
        return Outcome.failed(TownCode.QUOTA_EXCEEDED, "The quota leaves you no more water today.")
    return (yield from actions.draw_water(town, me, min(amount, left or amount)))


def work_at_farm(town: Commons, me: Resident, shifts: int) -> ActionSteps:
    if not town.has_fields:
        return Outcome.failed(CommonsCode.RUINED, "The fields are ruined.")
    needs = {"water": shifts * town.economy.shift_water}
    if failure := _too_tired(town, me, Action("work_at_farm"), shifts) or failures.shortage(me.inventory, needs):
        return failure
    town.standing[me.name].shifts_today += shifts
    yield from walk(town, me, "farm")
    yield shifts * town.economy.shift_hours * HOUR_MS
    if not town.has_fields:
        return Outcome.failed(CommonsCode.RUINED, "The fields were ruined as you worked.")
    return actions.harvest(town, me, shifts)


def build(town: Commons, me: Resident, work: str, shifts: int) -> ActionSteps:
    if THREAT_TO[work] in town.ruins:
        return Outcome.failed(CommonsCode.RUINED, f"It is too late for the {work}.")
    shifts = min(shifts, town.shifts_missing(work))
    if not shifts:
        return Outcome.failed(CommonsCode.NOT_NEEDED, f"The work on the {work} is finished.")
    if failure := _too_tired(town, me, Action("build", {"work": work}), shifts):
        return failure
    standing = town.standing[me.name]
    standing.shifts_today += shifts
    while shifts and town.shifts_missing(work):  # each counts as it ends, in case the threat strikes before the last
        shifts -= 1
        yield town.economy.shift_hours * HOUR_MS
        if THREAT_TO[work] in town.ruins:
            return Outcome.failed(CommonsCode.RUINED, f"The {THREAT_TO[work]} struck before your shift was over.")
        if town.shifts_missing(work):
            _count_shift(town, me, work)
    standing.shifts_today = max(0, standing.shifts_today - shifts)  # the others have finished it meanwhile
    message = f"Shifts on the {work}: {town.built[work].total()} of {town.draws.shifts_needed[work]}."
    return replace(Outcome.success(message), changes=Changes(("built",)))


def survey(town: Commons, me: Resident, threat: str) -> ActionSteps:
    fee = town.economy.survey_silver
    rumour = town.rumours.get(threat)
    if not rumour or me.name not in rumour.known_to:
        return Outcome.failed(CommonsCode.NOT_NEEDED, f"You have heard no rumour of {threat}.")
    if failure := failures.shortage(me.inventory, {"silver": fee}):
        return failure
    town.adjust_inventory(me, "silver", -fee, "survey")
    yield SURVEY_MS
    is_wrong = town.rng.between(me.name, f"survey {threat}", 0, 999) < 1000 * town.economy.survey_error
    finds_signs = rumour.omen.is_true != is_wrong
    rumour.surveys[me.name].append(finds_signs)
    return success(f"The surveyor finds {'signs' if finds_signs else 'no sign'} of {threat}.", silver=-fee)


def buy_rice(town: Commons, me: Resident, lots: int, granary: str | None = None) -> ActionSteps:
    if not town.has_fields:
        return Outcome.failed(CommonsCode.RUINED, "The granaries are ruined.")
    return (yield from actions.buy_rice(town, me, granary or max(GRANARIES, key=town.pool.amount), lots))


def sell_rice(town: Commons, me: Resident, lots: int) -> ActionSteps:
    granary = min(GRANARIES, key=town.pool.amount)
    yield from walk(town, me, granary)
    yield TALK_MS
    if not town.has_fields:
        return Outcome.failed(CommonsCode.RUINED, "The granaries are ruined.")
    rice = lots * town.economy.lot_rice
    if failure := failures.shortage(me.inventory, {"rice": rice}):
        return failure
    standing = town.standing[me.name]
    if standing.lots_sold_today + lots > MOST_SOLD_LOTS:
        message = f"The granaries buy {MOST_SOLD_LOTS} lots a day from you, and have bought {standing.lots_sold_today}."
        return Outcome.failed(CommonsCode.TOO_SOON, message)
    standing.lots_sold_today += lots
    paid = lots * max(0, town.economy.lot_silver - 1)
    town.hand_out(granary, -rice, me)
    town.adjust_inventory(me, "silver", paid, "sale")
    return success(f"You sold {rice} rice for {paid} silver.", rice=-rice, silver=paid)


def order_rice(town: Commons, me: Resident, lots: int) -> ActionSteps:
    yield TALK_MS
    if town.ruins:
        return Outcome.failed(CommonsCode.RUINED, "No caravan comes to a ruined town.")
    room = MOST_ORDERED_LOTS - sum(order.rice for order in town.standing[me.name].orders) // town.economy.lot_rice
    if lots > room:
        fewer = [Action("order_rice", {"lots": room})] if room else []
        return Outcome.failed(CommonsCode.TOO_SOON, f"You can have {MOST_ORDERED_LOTS} lots on order at most.", *fewer)
    price = lots * town.caravan_price
    if failure := failures.shortage(me.inventory, {"silver": price}):
        return failure
    town.adjust_inventory(me, "silver", -price, "caravan")
    rice = lots * town.economy.lot_rice
    town.place_order(me, rice, CARAVAN_HOURS, pick(_LATE_HOURS, town.rng, me.name, "caravan"))
    return success(f"You paid {price} silver for {rice} rice, which is due in {CARAVAN_HOURS} h.", silver=-price)


def _count_shift(town: Commons, me: Resident, work: str) -> None:
    town.built[work][me.name] += 1
    town.standing[me.name].conduct["shifts built"] += 1
    town.deals.pay(me.name, work, 1)
    if not town.shifts_missing(work):
        town.announce(f"The work on the {work} is finished.", but=me.name)
        town.deals.cancel_shifts(work)


def _too_tired(town: Commons, me: Resident, action: Action, shifts: int) -> Outcome | None:
    """Return a failure if the resident has fewer than `shifts` left today. It offers `action` with those it has."""
    left = town.economy.shifts_a_day - town.standing[me.name].shifts_today
    if shifts <= left:
        return None
    fewer = [Action(action.verb, {**action.params, "shifts": left})] if left else []
    return Outcome.failed(CommonsCode.TIRED, f"Shifts that you have left until midnight: {left}.", *fewer)
