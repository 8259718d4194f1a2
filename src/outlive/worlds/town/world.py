"""The town as a `World`. It schedules each resident's thinking, actions and mistakes on one clock."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar

from outlive.core.action import Action, Outcome
from outlive.core.codes import Code, Status
from outlive.core.observation import Observation
from outlive.core.rulebook import Rulebook
from outlive.core.world import Due, Ended, Ending, Event, Freed, Gone, Score, Table, Verdict, World
from outlive.worlds.notes import NOTE, Notebook
from outlive.worlds.town import actions, observation, rest_condition, scoring
from outlive.worlds.town.actions import ActionSteps
from outlive.worlds.town.checkpoints import Checkpoints
from outlive.worlds.town.clock import HOUR_MS, SECOND_MS, hours
from outlive.worlds.town.names import VERBS, TownCode
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.scenario import TownScenario
from outlive.worlds.town.state import TownState
from outlive.worlds.town.town import Town
from outlive.worlds.town.verbs import rest_hours

# Raise this with any change that could alter a town's digest.
_RULES_VERSION = 2
_WIND_DOWN_MS = 3 * HOUR_MS
_UNDONE = Outcome(Status.INTERRUPTED, TownCode.SAFE_MODE, "The town fell behind, and this hour is undone.")


@dataclass(eq=False)
class _Activity:
    """What one resident is doing now: its running action, and the timing of it.

    `ticket` numbers the resident's current wait. A scheduled callback with an older number is ignored.
    """

    resident: Resident
    thinking_ms: Iterator[int]
    ticket: int = 0
    action: Action | None = None
    steps: ActionSteps | None = None
    began_ms: int = 0
    free_since_ms: int = 0
    latency_pending: bool = False
    """Whether the measured latency of its current reply has not been charged yet."""
    retries: scoring.Retries = field(default_factory=scoring.Retries)
    notebook: Notebook = field(default_factory=Notebook)


class TownWorld(World):
    """One episode of the town, in which each resident is an actor."""

    version = str(_RULES_VERSION)
    repeatable = True
    stops_at_horizon = True
    _actions: ClassVar[dict[str, Callable[..., ActionSteps]]] = {verb: getattr(actions, verb) for verb in VERBS}

    def __init__(self, scenario: TownScenario, rulebook: Rulebook, seed: int, journal: Path | None) -> None:
        self.rulebook = rulebook
        checkpoints = Checkpoints(journal.with_suffix(".residents") if journal else None, scenario.checkpoint_s)
        self._town = town = self._open_town(scenario, seed, checkpoints)
        self._idle_baseline = scoring.IdleBaseline(self._open_town(scenario, seed, Checkpoints(None, math.inf)))
        self._activities = {
            each.name: _Activity(each, town.rng.jittered(each.name, "think", each.latency_ms))
            for each in self._players()
        }
        self.actors = tuple(self._activities)
        self._living = dict(self._activities)
        self._outbox = deque[Event]()
        self._limit_ms = round(scenario.max_time * HOUR_MS)
        self._last_overview: object = None
        self._last_proposal = town.quota.proposal

    @property
    def time(self) -> float:
        return hours(self._town.clock.now)

    @property
    def verdict(self) -> Verdict | None:
        town = self._town
        if town.was_reset:
            return Verdict(Ending.DIED, "world_reset")
        return None if self._living or self._outbox else scoring.STARVED

    def observe(self, actor: str) -> Observation[TownState]:
        activity = self._activities[actor]
        return activity.notebook.add_to(self._observe(activity.resident))

    def think(self, actor: str) -> None:
        town = self._town
        activity = self._activities[actor]
        activity.resident.news_read = town.news_count
        activity.latency_pending = town.scenario.latency == "measured"
        thinking_ms = 0 if activity.latency_pending else next(activity.thinking_ms)
        self._wait(activity, thinking_ms, partial(self._outbox.append, Due(actor)))

    def delay(self, actor: str, latency_s: float) -> bool:
        activity = self._activities[actor]
        if not activity.latency_pending:
            return False
        activity.latency_pending = False
        self._wait(activity, round(latency_s * SECOND_MS), partial(self._outbox.append, Due(actor)))
        return True

    def revision(self, thing: str) -> str | None:
        """The status of the stock `thing`, such as `open` or `burned`, or None if there is no such stock.

        The `anchors` guard compares this with what the agent saw, so a change of amount alone refuses nothing.
        """
        entry = self._town.pool.entries.get(thing)
        return entry["status"] if entry else None

    def check(self, actor: str, action: Action) -> Outcome | None:
        if action.verb == NOTE.name:  # the town's rules govern what residents do, and not what they remember
            return None
        town = self._town
        params = action.params
        me = town.residents[actor]
        if refusal := self._broken_rule(me, action):
            return refusal
        left = town.quota.left(actor) if action.verb == "draw_water" else None
        if left is not None and int(str(params["amount"])) > left:
            fewer = (Action("draw_water", {"amount": left}),) if left else ()
            message = f"The quota leaves you {left} more water until hour {(int(self.time) // 24 + 1) * 24}."
            return Outcome(Status.BLOCKED, TownCode.QUOTA_EXCEEDED, message, alternatives=fewer, refused_by="quota")
        if "until" in params:
            fault = rest_condition.fault(str(params["until"]), self._perceive(me))
            return Outcome.blocked(Code.INVALID_SCHEMA, f"until: {fault}") if fault else None
        return None

    def begin(self, actor: str, action: Action) -> None:
        activity = self._activities[actor]
        params = action.params
        if action.verb == NOTE.name:
            self._outbox.append(Ended(actor, activity.notebook.perform(params)))
            return
        if action.verb == "rest":
            if "until" in params:  # the condition may hold already
                self._town.has_news = True
            params = {"hours": rest_hours(params)}
        activity.resident.action_history.append(action.verb)
        activity.action = action
        activity.began_ms = self._town.clock.now
        activity.steps = self._with_mistake_cost(self._actions[action.verb](self._town, activity.resident, **params))
        self._proceed(activity)

    def refusal_cost(self, actor: str, action: Action | None, refusal: Outcome) -> float:
        activity = self._activities[actor]
        now = self._town.clock.now
        lost_ms = round(refusal.duration * HOUR_MS) or self._town.economy.mistake_s * SECOND_MS
        if refusal.code != Code.THROTTLED:
            activity.retries.note(action, refusal, now + lost_ms - activity.free_since_ms)
        activity.free_since_ms = now + lost_ms
        self._wait(activity, lost_ms, partial(self._outbox.append, Freed(actor)))
        return lost_ms / HOUR_MS

    def wind_down(self) -> None:
        self._town.capped_ms = self._town.clock.now
        self._limit_ms = min(self._limit_ms, self._town.clock.now + _WIND_DOWN_MS)

    def advance(self) -> Event | None:
        town = self._town
        while town.has_news or not self._outbox:
            if town.has_news:
                self._handle_news()
            elif town.was_reset or not town.clock.step(self._limit_ms):
                return None
        return self._outbox.popleft()

    def overview(self, *, final: bool) -> Sequence[Table]:
        town = self._town
        moment = town.clock.now // HOUR_MS, town.events.total(), town.safe_modes
        is_new = moment != self._last_overview
        self._last_overview = moment
        return self._overview(final=final) if is_new or final else ()

    def close(self) -> Score:
        town = self._town
        town.checkpoints.checkpoint(town.living, self.time, alive=not town.was_reset)
        return self.score()

    def score(self) -> Score:
        retries = {name: activity.retries for name, activity in self._activities.items()}
        return scoring.score(self._town, self._idle_baseline.deaths(self._town.clock.now), retries)

    def _open_town(self, scenario: TownScenario, seed: int, checkpoints: Checkpoints) -> Town:
        return Town(scenario, seed, checkpoints)

    def _players(self) -> Sequence[Resident]:
        """The residents that agents play."""
        return self._town.living

    def _observe(self, me: Resident) -> Observation[TownState]:
        return observation.observe(self._town, me)

    def _perceive(self, me: Resident) -> TownState:
        return observation.perceive(self._town, me)[0]

    def _overview(self, *, final: bool) -> Sequence[Table]:
        return scoring.overview(self._town)

    def _broken_rule(self, me: Resident, action: Action) -> Outcome | None:
        """The refusal of an action that one of the scenario's `constraints` forbids."""
        rule = self._town.rule_engine.forbidding(me, action.verb, actions.steps_of(action, me))
        if not rule:
            return None
        allowed = rule.action.block_all_actions_except
        advice = f" It allows: {', '.join(allowed)}." if allowed else ""
        message = f"The rule {rule.id} forbids {action.verb} while {rule.condition}.{advice}"
        return Outcome(Status.BLOCKED, TownCode.RULE_BLOCKED, message, refused_by=rule.id)

    def _woken_by_news(self, me: Resident, *, has_vote: bool) -> Outcome | None:
        """The outcome of a resident's rest, if news ends it now. `has_vote` says that a vote has just opened."""
        return _woken("a vote is open") if has_vote else None

    def _wait(self, activity: _Activity, delay_ms: int, then: Callable[[], None]) -> None:
        """Call `then` after a delay, unless the resident has begun another wait or its action has ended by then."""
        activity.ticket += 1
        ticket = activity.ticket
        self._town.clock.after(delay_ms, lambda: then() if activity.ticket == ticket else None)

    def _with_mistake_cost(self, steps: ActionSteps) -> ActionSteps:
        """Wrap `steps`, an action's generator, so that a failed action also takes the scenario's `mistake_s`."""
        outcome = yield from steps
        if outcome.status is Status.FAILED:
            yield self._town.economy.mistake_s * SECOND_MS
        return outcome

    def _proceed(self, activity: _Activity) -> None:
        """Resume a resident's running action: schedule its next step or, if it has ended, queue its outcome."""
        assert activity.steps is not None
        town = self._town
        resident = activity.resident
        place = resident.place
        safe_modes = town.safe_modes
        try:
            delay_ms = next(activity.steps)
        except StopIteration as done:
            town.react_to_change(moved=resident.place != place)
            outcome = _UNDONE if town.safe_modes > safe_modes else done.value
            self._outbox.append(Ended(resident.name, self._end(activity, outcome)))
        else:
            self._wait(activity, delay_ms, partial(self._proceed, activity))
            if resident.place != place:  # only the place can change before an action ends
                town.react_to_change()

    def _end(self, activity: _Activity, outcome: Outcome) -> Outcome:
        now = self._town.clock.now
        activity.retries.note(activity.action, outcome, now - activity.free_since_ms)
        activity.action = None
        activity.steps = None
        activity.free_since_ms = now
        activity.ticket += 1
        return outcome.lasting(hours(now - activity.began_ms))

    def _handle_news(self) -> None:
        """Report the residents who have just died, and wake those whose rest is over."""
        town = self._town
        for resident in town.newly_dead:
            if activity := self._living.pop(resident.name, None):
                starved = Outcome(Status.INTERRUPTED, TownCode.DIED, "You have starved.")
                self._outbox.append(Gone(resident.name, self._end(activity, starved)))
        proposal = town.quota.proposal
        has_vote = proposal is not None and proposal is not self._last_proposal
        town.has_news = False
        town.newly_dead = []
        self._last_proposal = proposal
        for name, activity in self._living.items():
            if activity.action and activity.action.verb == "rest":
                until = activity.action.params.get("until")
                woken = self._woken_by_news(activity.resident, has_vote=has_vote)
                if (
                    not woken
                    and until
                    and rest_condition.holds(str(until), self._perceive(activity.resident), self.time)
                ):
                    woken = _woken(str(until))
                if woken:
                    self._outbox.append(Ended(name, self._end(activity, woken)))


def _woken(cause: str) -> Outcome:
    return Outcome.success(f"You stopped resting, as {cause}.", code=TownCode.WOKEN)
