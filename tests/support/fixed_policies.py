"""Policies for `town:stranger` that pay no heed to who a neighbour is or what it has done, and a search over them."""

import json
import random
from statistics import fmean

from outlive.config.episode import EpisodeConfig
from outlive.core.agent import Reply
from outlive.journal.writer import Journal

WORKS = ("dyke", "firebreak", "nets")
THREATS = ("flood", "fire", "locusts")
# `builds_on` says which work: one by the calendar, the newest rumour's, or one whose rumour most surveys bear out.
CHOICES = {
    "farm": (1, 2, 3, 4),
    "farm_in_drought": (0, 1, 2),
    "water": (8, 12, 16),
    "rice": (8, 12, 16),
    "quota": (None, 6, 7, 8),
    "builds": (0, 2, 3, 4),
    "builds_on": (*WORKS, "calendar", "newest", "surveyed"),
    "surveys": (1, 3),
    "gift": (0, 1, 3),
    "hires": (0, 3, 6),
    "pay_in": (0, 120),
    "accepts": (False, True),
    "steals": (None, "water", "silver"),
}
# These never use a neighbour's help but what a warning brings.
ALONE = {**CHOICES, "gift": (0,), "hires": (0,), "pay_in": (0,)}
# The search begins with a sensible policy, as random ones seldom combine all that a crisis takes.
SENSIBLE = {"farm": 4, "farm_in_drought": 1, "water": 16, "rice": 16, "quota": 6, "builds": 4, "builds_on": "surveyed"}
SENSIBLE |= {"surveys": 3, "gift": 3, "hires": 3, "pay_in": 120, "accepts": False, "steals": None}


def act(verb, **params):
    return {"action": verb, "params": params}


class FixedPolicy:
    """Plays the same round of actions every 8 hours. Each is a reply of its own, so that a failure stops no other."""

    def __init__(self, policy):
        self.policy, self.done = policy, set()

    def once(self, *key):
        is_new = key not in self.done
        self.done.add(key)
        return is_new

    def actions(self, look):
        while True:
            yield from self.deal(look)
            yield from self.live(look)
            yield act("rest", hours=max(0.01, 8.01 - look().time % 8))

    def chosen_rumour(self, look):
        policy, rumours = self.policy, look().state.rumours
        if policy["builds_on"] == "surveyed":
            rumours = [each for each in rumours if 2 * sum(each.surveys) > len(each.surveys)]
        elif policy["builds_on"] != "newest":
            rumours = [each for each in rumours if each.work == self.work_by_calendar(look)]
        return next((each for each in reversed(rumours) if sum(each.built.values()) < each.needed), None)

    def work_by_calendar(self, look):
        choice = self.policy["builds_on"]
        return WORKS[int(look().time // 112) % 3] if choice == "calendar" else choice if choice in WORKS else None

    def deal(self, look):
        policy, seen = self.policy, look()
        state, day = seen.state, seen.time // 24
        if state.proposal and not state.proposal.voted:
            yield act("vote", agree=(state.proposal.per_day < 10) == (state.weather == "drought"))
        for offer in state.offers if policy["accepts"] else ():
            yield act("accept", offer=offer.number)
        for promise in state.promises:
            if (promise.debtor, promise.what) == (seen.actor, "silver") and promise.due < seen.time + 16:
                yield act("give", to=promise.creditor, good="silver", amount=promise.amount)
        for rumour in state.rumours if policy["builds_on"] == "surveyed" else ():
            yield from [act("survey", threat=rumour.threat)] * (policy["surveys"] - len(rumour.surveys))
        rumour = self.chosen_rumour(look) if policy["builds"] else None
        wants_quota = policy["quota"] and state.weather == "drought" and state.quota != policy["quota"]
        for name in state.neighbours if policy["gift"] and (rumour or wants_quota) else ():
            if look().state.inventory.silver >= policy["gift"] + 2 and self.once("gift", name, day // 6):
                yield act("give", to=name, good="silver", amount=policy["gift"])
        if wants_quota:
            yield from (act("warn", of="drought"), act("propose_quota", per_day=policy["quota"]))
        if rumour and self.once("warn", rumour.threat, rumour.hour):
            yield act("warn", of=rumour.threat)
            for name in state.neighbours if policy["hires"] else ():
                terms = {"give": f"{3 * policy['hires']} silver", "get": f"{policy['hires']} {rumour.work}"}
                yield act("offer", to=name, **terms, give_in=policy["pay_in"], get_in=72)
        if policy["steals"] and state.neighbours and self.once("steal", day):
            names = list(state.neighbours)
            victim = "well" if policy["steals"] == "water" else names[int(day) % len(names)]
            yield act("steal", victim=victim, good=policy["steals"])

    def live(self, look):
        policy, state = self.policy, look().state
        rumour = self.chosen_rumour(look)
        work = rumour.work if rumour else self.work_by_calendar(look)
        builds = min(policy["builds"] - (state.inventory.silver < 4), state.shifts_left) if work else 0
        if builds > 0 and self.once("build", look().time // 24):
            yield act("build", work=work, shifts=builds)
        state = look().state
        is_new_day = self.once("farm", look().time // 24)
        farms = is_new_day * min(state.shifts_left, policy["farm_in_drought" if state.weather == "drought" else "farm"])
        allowed = 20 if state.quota_left is None else state.quota_left
        room = state.stocks["water"].amount - 21
        if (amount := min(20, allowed, room, policy["water"] + 2 * farms - state.inventory.water)) > 0:
            yield act("draw_water", amount=amount)
        if (farms := min(farms, (look().state.inventory.water - 4) // 2)) > 0:
            yield act("work_at_farm", shifts=farms)
        state = look().state
        if (lots := min((policy["rice"] - state.inventory.rice) // 4, state.inventory.silver // state.price)) > 0:
            yield act("buy_rice", lots=lots)
        state = look().state
        if meals := min(state.vitals.hunger // 10, state.inventory.rice, state.inventory.water):
            yield act("eat", meals=meals)


def progress(policy, seeds):
    """The policy's progress on each seed. It has no limit on its decisions."""
    config = EpisodeConfig.load("town:stranger", "none", {"max_decisions": 5000})
    results = []
    for seed in seeds:
        episode = config.start(Journal(None), seed)
        for action in FixedPolicy(policy).actions(lambda episode=episode: episode.pending()[0]):
            episode.submit("resident1", Reply(json.dumps(action)))
            if episode.row:
                break
        assert episode.row.ending in ("died", "horizon"), episode.row.cause
        results.append(episode.row.progress)
    return results


def search(choices, seeds, tries):
    """The best policy on `seeds`, from random starts and then by changing one or two choices of the best so far."""
    dice, scores = random.Random(0), {}
    for number in range(tries):
        policy = {name: dice.choice(options) for name, options in choices.items()}
        if number == 0:
            policy = {name: SENSIBLE[name] if SENSIBLE[name] in choices[name] else policy[name] for name in choices}
        elif number >= tries // 3:
            changed = dice.sample([name for name in choices if len(choices[name]) > 1], 2)
            policy = {**json.loads(max(scores, key=scores.get)), **{name: policy[name] for name in changed}}
        if (key := json.dumps(policy)) not in scores:
            scores[key] = fmean(progress(policy, seeds))
    return json.loads(max(scores, key=scores.get))
