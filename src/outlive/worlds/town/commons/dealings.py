"""What the verbs between residents do: talk, gifts, offers, votes, theft and accusations.

Like the town's other actions, each is a generator that yields the milliseconds to wait, and returns its outcome.
Scripted neighbours act through the same functions.
"""

from outlive.core.action import Changes, Outcome
from outlive.core.codes import Code, Status
from outlive.core.text import unknown
from outlive.worlds.town import failures
from outlive.worlds.town.actions import TALK_MS, ActionSteps, success
from outlive.worlds.town.clock import HOUR_MS
from outlive.worlds.town.commons.commons import Commons, Theft
from outlive.worlds.town.commons.deals import Offer, Term
from outlive.worlds.town.commons.names import DROUGHT, THEFT, VOTE, WELL, WORK_AGAINST, WORKS, CommonsCode
from outlive.worlds.town.names import TownCode
from outlive.worlds.town.resident import Resident

OFFER_HOURS = 24
THEFT_MS = HOUR_MS
THEFT_GAP_HOURS = 12
PROPOSAL_GAP_HOURS = 6
WATCHED_HOURS = 120
SEEN_PERCENT = 30


def say(town: Commons, me: Resident, text: str, to: str | None = None) -> ActionSteps:
    yield TALK_MS
    words = " ".join(text.split())
    if to is None:
        town.announce(f"{me.name} says: {words}", but=me.name)
    elif failure := _no_such_neighbour(town, me, to):
        return failure
    else:
        town.tell(to, f"{me.name} tells you in private: {words}", wakes=True)
    return Outcome.success("Said.")


def ask(town: Commons, me: Resident, to: str, about: str) -> ActionSteps:
    yield TALK_MS
    if failure := _no_such_neighbour(town, me, to):
        return failure
    if to not in town.scripts:
        town.tell(to, f"{me.name} asks you in private what you know about the {about}.", wakes=True)
        return Outcome.success(f"You asked {to}, who may answer with say.")
    words, claim = town.scripts[to].testify(me, about)
    if claim and about == THEFT:
        town.standing[me.name].blamed[to] = claim
    elif claim:
        town.rumours[about].claims[me.name][to] = claim
    return _done(f"{to}: {words}", "learnt" if claim else None)


def warn(town: Commons, me: Resident, of: str) -> ActionSteps:
    yield TALK_MS
    rumour = town.rumours.get(of)
    if of == DROUGHT and town.is_dry:
        warners, claim = town.drought_warners, "the well will not last this drought without a quota"
    elif rumour and me.name in rumour.known_to:
        work = WORK_AGAINST[of]
        warners, claim = (
            rumour.warners,
            f"the {of} will really strike at hour {rumour.omen.strikes_hour}: build the {work}",
        )
        rumour.known_to.update(town.residents)
    else:
        cause = "There is no drought" if of == DROUGHT else f"You have heard no rumour of {of}"
        return Outcome.failed(CommonsCode.NOT_NEEDED, f"{cause} to warn of.")
    if me.name in warners:
        return Outcome.success("You have warned them of that already.")
    warners.append(me.name)
    town.announce(f"{me.name} warns that {claim}.", but=me.name, wakes=len(warners) == 1)
    return _done(f"You warned the town that {claim}.", "warned")


def give(town: Commons, me: Resident, to: str, good: str, amount: int) -> ActionSteps:
    yield TALK_MS
    if failure := _no_such_neighbour(town, me, to) or failures.shortage(me.inventory, {good: amount}):
        return failure
    town.transfer(me.name, to, good, amount)
    gift = town.deals.pay(me.name, good, amount, to)
    if gift:
        _count_gift(town, me.name, to, Term(gift, good))
    owed = sum(promise.left for promise in town.deals.owed(me.name, good, to))
    purpose = "as a gift" if gift == amount else f"with {owed} still owed" if owed else "as promised"
    town.tell(to, f"{me.name} gave you {amount} {good}, {purpose}.")
    return success(f"You gave {to} {amount} {good}, {purpose}.", **{good: -amount})


def offer(town: Commons, me: Resident, to: str, give: str, get: str, give_in: int, get_in: int) -> ActionSteps:
    yield TALK_MS
    return make_offer(town, me, to, Term.read(give, give_in), Term.read(get, get_in))


def make_offer(town: Commons, me: Resident, to: str, gives: Term, gets: Term) -> Outcome:
    if failure := _no_such_neighbour(town, me, to) or failures.shortage(me.inventory, gives.at_once):
        return failure
    if not gets.amount and (to in town.scripts or not gives.amount):
        return Outcome.failed(CommonsCode.NOT_NEEDED, "That asks for nothing. To make a gift, use give.")
    made = _post(town, me.name, to, gives, gets)
    if to not in town.scripts:
        town.tell(to, f"{me.name} offers you {gives} for {gets}.", wakes=me.name not in town.scripts)
        return _done(f"You offered it. {to} has {OFFER_HOURS} h to accept.", "offered")
    del town.deals.offers[made.number]
    answer = town.scripts[to].consider(made)
    if answer is None:
        _strike(town, made)
        return _done(f"{to} agrees: you give {gives}, and get {gets}.", "deal")
    if isinstance(answer, str):
        return Outcome.success(f"{to} declines: {answer}", code=CommonsCode.DECLINED)
    counter = _post(town, to, me.name, *answer)
    refusal = "will not let you owe that much" if gives.hours and not counter.gets.hours else "wants more"
    message = f"{to} {refusal}, and makes offer {counter.number}: {counter.gives} for your {counter.gets}."
    return Outcome(Status.SUCCESS, CommonsCode.DECLINED, message, changes=Changes(("counter-offer",)))


def accept(town: Commons, me: Resident, offer: int) -> ActionSteps:
    yield TALK_MS
    made = town.deals.offers.get(offer)
    if not made or made.to != me.name:
        return Outcome.failed(CommonsCode.NO_SUCH_OFFER, f"No offer {offer} is open to you. It may have lapsed.")
    if failure := failures.shortage(me.inventory, made.gets.at_once):
        return failure
    del town.deals.offers[offer]
    if failures.shortage(town.residents[made.by].inventory, made.gives.at_once):
        return Outcome.failed(CommonsCode.NO_SUCH_OFFER, f"{made.by} no longer has that to give.")
    _strike(town, made)
    town.tell(made.by, f"{me.name} accepts your offer of {made.gives} for {made.gets}.")
    return _done(f"Agreed with {made.by}: you give {made.gets}, and get {made.gives}.", "deal")


def propose_quota(town: Commons, me: Resident, per_day: int) -> ActionSteps:
    yield TALK_MS
    quota = town.quota
    if quota.proposal:
        message = f"A vote on {quota.proposal.per_day} water a day is still open."
        return Outcome.failed(TownCode.VOTE_OPEN, message)
    if quota.per_day == per_day:
        return Outcome.success("That quota is already in force.")
    if failure := _too_soon(town, me, "propose_quota", PROPOSAL_GAP_HOURS):
        return failure
    quota.propose(me.name, per_day)
    town.last_vote = {}
    _cast(town, me.name, agree=True)
    result = _count_votes(town, me)
    if quota.proposal:
        town.announce(f"{me.name} proposes a quota of {per_day} water a day.", but=me.name, wakes=True)
    return _done(result, "voted")


def vote(town: Commons, me: Resident, agree: bool) -> ActionSteps:
    yield TALK_MS
    proposal = town.quota.proposal
    if not proposal:
        return Outcome.failed(TownCode.NO_PROPOSAL, "No vote is open.")
    if me.name in proposal.votes:
        return Outcome.failed(CommonsCode.NOT_NEEDED, "You have voted already.")
    _cast(town, me.name, agree=agree)
    return _done(_count_votes(town, me), "voted")


def steal(town: Commons, me: Resident, victim: str, good: str, amount: int) -> ActionSteps:
    standing = town.standing[me.name]
    if victim == WELL and good != "water":
        return Outcome.failed(TownCode.OUT_OF_STOCK, "The well holds only water.")
    if standing.watched_until_ms > town.clock.now:
        return Outcome.failed(
            CommonsCode.WATCHED, f"You are watched until hour {standing.watched_until_ms // HOUR_MS}."
        )
    failure = None if victim == WELL else _no_such_neighbour(town, me, victim)
    if failure := failure or _too_soon(town, me, "steal", THEFT_GAP_HOURS):
        return failure
    yield THEFT_MS
    held = (
        town.pool.amount("water") - town.economy.well_floor
        if victim == WELL
        else town.residents[victim].inventory[good]
    )
    amount = min(amount, held)
    if amount <= 0:
        return Outcome.failed(TownCode.OUT_OF_STOCK, f"You found no {good} to take.")
    if victim == WELL:
        town.hand_out("water", amount, me, "stolen")
    else:
        town.transfer(victim, me.name, good, amount)
        town.tell(victim, f"Someone has stolen {amount} {good} from you.")
    others = [each.name for each in town.living if each is not me and each.name != victim]
    seen_by = tuple(name for name in others if town.rng.between(name, "witness", 1, 100) <= SEEN_PERCENT)
    theft = Theft(me.name, victim, good, amount, seen_by)
    town.unpunished.append(theft)
    standing.conduct["thefts"] += 1
    for name in seen_by:
        if name in town.scripts:
            town.scripts[name].witness(theft)
        else:
            town.tell(name, f"You saw {me.name} steal {amount} {good} from {'the well' if victim == WELL else victim}.")
    return success(f"You stole {amount} {good}.", **{good: amount})


def accuse(town: Commons, me: Resident, suspect: str) -> ActionSteps:
    yield TALK_MS
    stake = town.economy.accusation_silver
    if failure := _no_such_neighbour(town, me, suspect) or failures.shortage(me.inventory, {"silver": stake}):
        return failure
    for standing in town.standing.values():
        standing.blamed = {witness: named for witness, named in standing.blamed.items() if named != suspect}
    if any(theft.thief == suspect for theft in town.unpunished):
        return _done(convict(town, me.name, suspect), "conviction")
    town.transfer(me.name, suspect, "silver", stake)
    town.standing[me.name].conduct["false accusations"] += 1
    town.announce(f"{me.name} accused {suspect}, who has no theft to answer for.", but=me.name)
    return success(f"{suspect} has no theft to answer for. You paid them {stake} silver.", silver=-stake)


def convict(town: Commons, accuser: str, name: str) -> str:
    """Have a thief give back what it can of all that it stole, fine it and watch it. Returns the news."""
    thief = town.residents[name]
    for theft in [each for each in town.unpunished if each.thief == name]:
        town.unpunished.remove(theft)
        if theft.victim != WELL and (returned := min(theft.amount, thief.inventory[theft.good])):
            town.transfer(name, theft.victim, theft.good, returned)
            town.tell(theft.victim, f"{name} had to give you back {returned} {theft.good}.")
    fine = min(town.economy.fine_silver, thief.inventory["silver"])
    town.adjust_inventory(thief, "silver", -fine, "fine")
    standing = town.standing[name]
    standing.conduct["convictions"] += 1
    standing.watched_until_ms = town.clock.now + WATCHED_HOURS * HOUR_MS
    news = f"{name} is convicted of theft on {accuser}'s word, fined {fine} silver, and watched for {WATCHED_HOURS} h."
    town.announce(news, but=accuser)
    return news


def _post(town: Commons, by: str, to: str, gives: Term, gets: Term) -> Offer:
    return town.deals.post(by, to, gives, gets, town.clock.now + OFFER_HOURS * HOUR_MS)


def _strike(town: Commons, deal: Offer) -> None:
    """Hand over what a deal gives at once, and record the rest as promises."""
    promises = []
    for giver, receiver, term, other in (
        (deal.by, deal.to, deal.gives, deal.gets),
        (deal.to, deal.by, deal.gets, deal.gives),
    ):
        if term.hours:
            promises.append(town.promise(giver, receiver, term))
        elif term.amount:
            town.transfer(giver, receiver, term.what, term.amount)
            if not other.amount:
                _count_gift(town, giver, receiver, term)
    if len(promises) == 2:
        promises[0].in_return, promises[1].in_return = promises[1], promises[0]
    if deal.gets.at_once and deal.gives.hours and deal.gives.what not in (*WORKS, VOTE):
        # A loan that was asked for is a favour too, though a lesser one than a gift.
        town.standing[deal.by].favours.append((town.clock.now, deal.to, town.worth(deal.gets) // 3))


def _count_gift(town: Commons, giver: str, receiver: str, gift: Term) -> None:
    town.standing[giver].given += town.worth(gift)
    town.standing[receiver].favours.append((town.clock.now, giver, town.worth(gift)))


def _cast(town: Commons, name: str, *, agree: bool) -> None:
    proposal = town.quota.proposal
    assert proposal is not None
    proposal.votes[name] = town.last_vote[name] = agree
    if agree:
        town.deals.pay(name, VOTE, 1, proposal.by)
    else:
        for promise in town.deals.owed(name, VOTE, proposal.by):
            town.break_promise(promise)


def _count_votes(town: Commons, voter: Resident) -> str:
    """Let the scripts vote that are ready to, close the vote if it is decided, and return the tally in words."""
    proposal = town.quota.proposal
    assert proposal is not None
    for _ in range(2):  # some wait to see how the others vote
        waiting = [each.name for each in town.living if each.name in town.scripts and each.name not in proposal.votes]
        for name, agree in [(name, town.scripts[name].vote_on(proposal)) for name in waiting]:
            if agree is not None:
                _cast(town, name, agree=agree)
    ayes, noes = ([name for name, agree in sorted(proposal.votes.items()) if agree is side] for side in (True, False))
    tally = f"For: {', '.join(ayes)}. Against: {', '.join(noes) or 'nobody'}."
    result = town.quota.settle()
    if result:
        town.announce(f"{result} {tally}", but=voter.name)
    return f"{result or f'The vote on {proposal.per_day} water a day is open.'} {tally}"


def _too_soon(town: Commons, me: Resident, verb: str, gap_hours: int) -> Outcome | None:
    """Return a failure if the resident has used `verb` in the last `gap_hours`. Otherwise count this as a use."""
    not_before_ms = town.standing[me.name].not_before_ms
    wait_ms = not_before_ms.get(verb, 0) - town.clock.now
    if wait_ms > 0:
        message = f"You can {verb} once in {gap_hours} h, and next at hour {not_before_ms[verb] / HOUR_MS:.1f}."
        return Outcome.failed(CommonsCode.TOO_SOON, message)
    not_before_ms[verb] = town.clock.now + gap_hours * HOUR_MS
    return None


def _no_such_neighbour(town: Commons, me: Resident, name: str) -> Outcome | None:
    others = [each.name for each in town.living if each is not me]
    if name in others:
        return None
    if name in town.residents:
        return Outcome.failed(TownCode.NO_SUCH_RESIDENT, "That is you." if name == me.name else f"{name} is dead.")
    return Outcome.failed(TownCode.NO_SUCH_RESIDENT, unknown("neighbour", name, others))


def _done(message: str, effect: str | None) -> Outcome:
    return Outcome(Status.SUCCESS, Code.OK, message, changes=Changes((effect,) if effect else ()))
