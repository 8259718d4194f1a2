"""The episode: it shows observations, takes replies, and steps the world between them."""

import asyncio
import contextlib
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from outlive.core import keys
from outlive.core.action import Action, Outcome
from outlive.core.agent import Reading, Reply
from outlive.core.codes import Code, Source, Status
from outlive.core.guard import Guard, Intent, VerifyFirst
from outlive.core.json import JsonObject
from outlive.core.observation import STATE_FIELDS, Observation, State, View
from outlive.core.scenario import Scenario
from outlive.core.world import Busy, Due, Ended, Ending, Event, Freed, Score, Verdict, World
from outlive.engine.actor import ActorState, attempt, follow_mistake, follow_plan, follow_script
from outlive.engine.guard_set import GuardPhase, OpenScripting, open_guard_sets
from outlive.engine.recorder import PlayedDecision, Recorder
from outlive.engine.router import NoiseSource, Router
from outlive.journal.lines import EpisodeRow

STALL_DECISIONS = 50
_CUT_SHORT = Outcome(Status.INTERRUPTED, Code.EPISODE_OVER, "The episode ended first.")


class Episode:
    """One world played to its end. Call `submit` for each `pending` observation until there is a `row`.

    Replies may come in any order, and are acted on in the world's. An exception in the world or in a guard does not
    escape: it ends the episode as `harness_error`.
    """

    def __init__(
        self,
        start: Callable[[], World],
        guards: Sequence[Guard],
        scenario: Scenario,
        recorder: Recorder,
        scripts: OpenScripting | None = None,
        earlier: Sequence[GuardPhase] = (),
        noise: NoiseSource | None = None,
    ) -> None:
        self.row: EpisodeRow | None = None
        """The result, once the episode is over."""
        self.is_busy = False
        """Whether the world is in the middle of an action, and needs `go_on` or `advance_in_thread` to be called."""
        self.real_time = False
        self._scenario = scenario
        self._recorder = recorder
        self._actors: dict[str, ActorState] = {}
        self._due: list[ActorState] = []
        self._gone: dict[str, PlayedDecision] = {}
        """What each actor that has died or left saw last."""
        self._decisions = recorder.earlier.decisions if recorder.earlier else 0
        self._is_winding_down = False
        self._verdict: Verdict | None = None
        self._score = Score(0, 0)
        self._resources = contextlib.ExitStack()
        self._world_thread = ThreadPoolExecutor(1)
        self._advancing: Future[Event | None] | None = None
        with self._ending_on_error():
            self._start_world(start)
            self._router = Router(self._world, recorder, noise)
            self._resources.callback(self._router.close)
            self._seat_actors([*earlier, GuardPhase(guards)], scripts)
            for actor in self._actors.values():
                self._ask(actor)
            self._run(wait=True)

    @property
    def actors(self) -> tuple[str, ...]:
        return tuple(self._actors)

    @property
    def shares_a_real_clock(self) -> bool:
        """Whether several actors share a real clock, so that none may wait while another thinks."""
        return self.real_time and len(self._actors) > 1

    @property
    def due_actors(self) -> list[str]:
        """The actors whose replies the world is ready for. Only a real-time world can have more than one."""
        return [actor.name for actor in self._due if actor.shown]

    @property
    def due(self) -> str | None:
        """The first of the `due_actors`."""
        return next(iter(self.due_actors), None)

    def pending(self) -> list[Observation[State]]:
        """Return the observations that await a reply."""
        return [] if self.row else [actor.shown for actor in self._actors.values() if actor.shown]

    def outcome(self, actor: str) -> Outcome | None:
        """Return the result of an actor's last decision."""
        return self._actors[actor].outcome

    def latest(self, actor: str) -> PlayedDecision | None:
        """Return an actor's latest decision. Once it has gone or the episode is over, that is only its last view."""
        return self._gone.get(actor) or self._recorder.latest.get(actor)

    def has_gone(self, actor: str) -> bool:
        """Whether an actor has died or left."""
        return actor in self._gone

    @property
    def has_fault(self) -> bool:
        """Whether the episode has ended in a harness or provider error."""
        return self.row is not None and self.row.ending in (Ending.HARNESS_ERROR, Ending.PROVIDER_ERROR)

    def raise_if_faulty(self) -> None:
        """Raise `RuntimeError` if the episode `has_fault`, so that it cannot pass for a result."""
        if self.row and self.has_fault:
            cause = keys.redact(str(self.row.cause)).rstrip(".")
            where = f" See {self.row.journal}" if self.row.journal else ""
            raise RuntimeError(f"The episode ended in {self.row.ending}: {cause}.{where}")

    def score(self) -> Score:
        """Return the score so far, or the final one."""
        return self._score if self.row else self._world.score()

    def pause_s(self, actor: str) -> float:
        """Return how long to wait before asking for an actor's reply, as the `retry` guard may require."""
        scripting = self._actors[actor].guard_set.scripting
        return scripting.pause_s(actor) if scripting else 0

    def charge(self, decision: int, actor: str, usd: float) -> None:
        """Record what a request was charged to the budget, or with a negative amount, what was given back."""
        if not self.row:
            self._recorder.charge(decision, actor, usd)

    def can_read(self, actor: str, reply: Reply) -> bool:
        """Whether the reply holds an action or a script."""
        reading, _ = self._actors[actor].guard_set.read_reply(reply)
        return bool(reading.actions) or reading.script is not None

    def judge_ahead(self, name: str, action: Action) -> bool:
        """Whether the rules and the guards allow a valid action now, even while another is running.

        The caller may then carry it out at once, and `submit` it later with `is_judged`.
        """
        with self._ending_on_error():
            actor = self._actors[name]
            fresh = replace(actor, view=View(self._world.present(name) or actor.view.observation))
            return not self._router.objection(fresh, Intent(action, Source.AGENT))
        return False

    def note(self, line: JsonObject) -> None:
        """Add a line of the world's own to the journal, unless the episode is over."""
        if not self.row:
            self._recorder.note(line)

    def submit(
        self, name: str, reply: Reply, *, wait: bool = True, action: Action | None = None, is_judged: bool = False
    ) -> None:
        """Take the reply of the actor `name`, and play on until another reply is needed.

        Without `wait`, it also returns as soon as the world `is_busy`. If the caller has already parsed the reply
        as `action`, the text is only journaled, and not read.
        """
        actor = self._actors.get(name)
        if self.row or not actor or not actor.shown:
            raise ValueError(f"No observation awaits a reply from {name!r}.")
        with self._ending_on_error():
            reading, read_by = Reading(), None
            try:
                reading, read_by = (Reading((action,)), None) if action else actor.guard_set.read_reply(reply)
            finally:  # a reply that breaks its reader was paid for, and is the evidence
                self._recorder.reply(actor.decision, name, reply, reading.repairs, read_by)
            actor.shown = None
            actor.reading = reading
            actor.judged = action if is_judged else None
            actor.latency_s = round(reply.latency_s, 4)  # as in the journal, so that re-executing gives the same
            actor.given_up = reply.failure if reply.given_up else None
            self._run(wait=wait)

    def go_on(self) -> None:
        """Advance a busy world once, and play on as far as is possible without waiting."""
        with self._ending_on_error():
            self._advance()
            self._run(wait=False)

    async def advance_in_thread(self) -> float:
        """Do as `go_on`, without blocking the event loop. Returns the seconds to wait before the next call."""
        # If this call is cancelled, the next one takes the event that the world returned meanwhile.
        self._advancing = self._advancing or self._world_thread.submit(self._world.advance)
        event = None
        with contextlib.suppress(Exception):  # `go_on` meets it again, and ends the episode
            event = await asyncio.shield(asyncio.wrap_future(self._advancing))
        if self._advancing and not self.row:
            self.go_on()
        return event.wait_s if isinstance(event, Busy) else 0

    def end(self, verdict: Verdict, trace: str | None = None) -> EpisodeRow:
        """End the episode with this verdict, unless it is over already, and return its result."""
        if self.row:
            return self.row
        self.is_busy = False
        self._world_thread.shutdown()  # waits, so that the world is not closed while it advances
        try:
            with self._resources:
                if verdict.ending is not Ending.HARNESS_ERROR:
                    self._record_final_views()
        except Exception as error:
            if verdict.ending is not Ending.HARNESS_ERROR:
                verdict = _harness_error(error)
                trace = traceback.format_exc()
        self.row = self._recorder.row(verdict, self._score)
        try:
            self._recorder.end(self.row, trace)
        except OSError as error:
            self.row = self._recorder.row(_harness_error(error), self._score)
        return self.row

    def fail(self, error: Exception, redact: Callable[[str], str] = str) -> EpisodeRow:
        """End the episode as `harness_error`. `redact` is applied to the error's message and traceback."""
        verdict = Verdict(Ending.HARNESS_ERROR, redact(str(_harness_error(error).cause)))
        return self.end(verdict, redact("".join(traceback.format_exception(error))))

    def _start_world(self, start: Callable[[], World]) -> None:
        try:
            self._world = start()
        except Exception:
            self._recorder.start(None)
            raise
        self._resources.callback(self._close_world)
        self._recorder.start(self._world, [seat.agent for seat in self._scenario.seat_agents])
        self.real_time = self._world.real_time

    def _seat_actors(self, phases: Sequence[GuardPhase], scripts: OpenScripting | None) -> None:
        world = self._world
        views = {name: View(world.observe(name)) for name in world.actors}
        fields = tuple(views[world.actors[0]].state)
        self._guard_sets = open_guard_sets(phases, world.rulebook, self._scenario, scripts, fields, self._resources)
        for name, view in views.items():
            self._actors[name] = ActorState(name, view, self._guard_sets[0])
            self._resources.callback(self._actors[name].drop_continuation)

    def _run(self, *, wait: bool) -> None:
        """Act on replies and advance the world, until a reply is needed or the episode ends."""
        self.is_busy = self._advancing is not None
        while not self.is_busy:
            verdict = self._verdict or self._world_verdict() or self._horizon_verdict()
            if verdict:
                self._take_last_outcomes()
                self.end(verdict)
                return
            replied = [actor for actor in self._due if actor.reading]
            if replied:
                self._deliver(replied[0])
            elif self._due:
                return
            elif self.real_time and not wait:
                self.is_busy = True
            else:
                event = self._advance()
                if isinstance(event, Busy) and wait:
                    time.sleep(event.wait_s)
                elif isinstance(event, Busy):
                    self.is_busy = True

    def _advance(self) -> Event | None:
        began_s = time.perf_counter()
        advancing, self._advancing = self._advancing, None
        event = advancing.result() if advancing else self._world.advance()
        if isinstance(event, Ended) and not self.real_time:
            # The world may have stood still since the action began, while other actors thought.
            self._actors[event.actor].began_s = began_s
        self._take(event)
        return event

    def _take(self, event: Event | None) -> None:
        """Act on one event of the world."""
        if isinstance(event, Busy):
            return
        if event is None:
            self._check_that_it_may_end()
            is_early = self._is_winding_down and self._world.time < self._scenario.max_time
            self._verdict = self._world.verdict or Verdict(Ending.HORIZON, "max_decisions" if is_early else "max_time")
            return
        actor = self._actors[event.actor]
        if isinstance(event, Due):
            if actor.shown or actor.reading:  # otherwise it has gone since
                self._due.append(actor)
        elif isinstance(event, Ended):
            actor.took_s = time.perf_counter() - actor.began_s
            self._proceed(actor, self._finish(actor, event.outcome))
        elif isinstance(event, Freed):
            refusal, actor.refusal = actor.refusal, None
            self._look(actor)
            self._proceed(actor, refusal)
        else:
            self._remove(actor, event.outcome)

    def _check_that_it_may_end(self) -> None:
        """Raise if the world has run out of events in mid-action, so that its fault is not scored as survival."""
        world = self._world
        if world.verdict or world.stops_at_horizon or world.real_time or world.time >= self._scenario.max_time:
            return
        for actor in self._actors.values():
            if actor.running:
                raise RuntimeError(
                    f"The world never gave an Ended event for {actor.name}'s {actor.running.action.verb}."
                )

    def _take_last_outcomes(self) -> None:
        """Take the queued ends of actions, so that the action that ended the episode keeps its own outcome."""
        for event in list(self._world.events):
            if not isinstance(event, Due):
                self._take(event)

    def _finish(self, actor: ActorState, outcome: Outcome) -> Outcome:
        if not actor.running:
            raise RuntimeError(f"The world ended an action of {actor.name}, who had none running.")
        outcome = self._router.finish(actor, actor.running, outcome)
        actor.running = None
        self._look(actor)
        self._recorder.reached(actor.view)
        return outcome

    def _remove(self, actor: ActorState, outcome: Outcome) -> None:
        if actor.running:
            self._finish(actor, outcome)
        if actor in self._due:
            self._due.remove(actor)
        actor.drop_continuation()
        actor.shown = actor.reading = None
        actor.outcome = outcome
        self._look(actor)
        last_view = replace(actor.view.observation, decision=actor.decision)
        self._gone[actor.name] = PlayedDecision(last_view, actor.view.encoded)

    def _look(self, actor: ActorState) -> None:
        actor.view = View(self._world.observe(actor.name))

    def _deliver(self, actor: ActorState) -> None:
        """Start to play an actor's reply, unless `World.delay` holds it back so that slow thinking costs world time."""
        self._due.remove(actor)
        if self._world.delay(actor.name, actor.latency_s):
            return
        reading, actor.reading = actor.reading, None
        assert reading is not None
        recover = partial(self._router.recover, actor)
        scripting = actor.guard_set.scripting
        if scripting and reading.script is None:
            scripting.forget_failures(actor.name)
        if scripting and reading.script is not None:
            actor.continuation = follow_script(scripting.follow(actor, reading), recover)
        elif reading.actions:
            actor.continuation = follow_plan(reading.actions, recover)
        else:
            actor.continuation = follow_mistake(reading.problem or "The reply held no action.")
        self._proceed(actor, None)

    def _proceed(self, actor: ActorState, outcome: Outcome | None) -> None:
        """Route an actor's next actions until one takes time, or until the actor must decide again.

        `outcome` is that of its previous action, or None at the start of a reply.
        """
        assert actor.continuation is not None
        was_refused = False
        while not self._world_verdict() and self._world.time < self._scenario.max_time:
            try:
                step = next(actor.continuation) if outcome is None else actor.continuation.send(outcome)
            except StopIteration as done:
                actor.continuation = None
                actor.outcome = done.value
                if not self._world.verdict:
                    if was_refused:  # time may have passed while it thought, though it did nothing
                        self._look(actor)
                    self._ask(actor)
                return
            fresh = self._world.present(actor.name) if isinstance(step, Intent) else None
            if fresh:
                actor.view = View(fresh)
            routed = self._router.route(actor, step)
            if isinstance(routed, Intent):
                actor.running = routed
                actor.began_s = time.perf_counter()
                return
            if routed.duration and not isinstance(routed, VerifyFirst):
                actor.refusal = routed
                return
            outcome = routed
            was_refused = True
        actor.drop_continuation()
        actor.outcome = outcome

    def _ask(self, actor: ActorState) -> None:
        """Show an actor its next observation, unless it has stalled or given up, or no decisions are left."""
        self._note_standing(actor)
        if actor.unchanged_decisions >= STALL_DECISIONS:
            self._verdict = Verdict(Ending.STALLED, f"{STALL_DECISIONS} decisions in a row changed nothing")
        elif actor.given_up:
            self._idle(actor)
        elif self._decisions < self._scenario.max_decisions:
            self._decisions += 1
            actor.decision = self._decisions
            actor.guard_set = next(each for each in self._guard_sets if actor.decision < each.until)
            self._record_overview(actor, final=False)
            actor.shown = self._router.show(actor)
            self._world.think(actor.name)
        elif not self._is_winding_down:
            self._is_winding_down = True
            self._world.wind_down()

    def _note_standing(self, actor: ActorState) -> None:
        """Count the actor's decisions in a row that have changed neither the world's time nor its state."""
        state = actor.view.state
        # Other fields, such as a list of messages, may change though the actor gets nowhere.
        watched = [state[field] for field in STATE_FIELDS if field in state] or state
        standing = (self._world.time, watched)
        actor.unchanged_decisions = actor.unchanged_decisions + 1 if standing == actor.last_standing else 0
        actor.last_standing = standing

    def _idle(self, actor: ActorState) -> None:
        """Play the idle action for an actor whose agent has given up."""
        if all(each.given_up for each in self._actors.values()):
            self._verdict = Verdict(Ending.HARNESS_ERROR, actor.given_up)
        elif not self._is_winding_down:
            idle = Intent(self._world.rulebook.idle, Source.IDLE)
            actor.continuation = attempt(idle, partial(self._router.recover, actor))
            self._proceed(actor, None)

    def _world_verdict(self) -> Verdict | None:
        """Return the world's verdict, unless it can wait for a script that is still running."""
        verdict = self._world.verdict
        is_waiting = verdict and verdict.can_wait and any(actor.continuation for actor in self._actors.values())
        return None if is_waiting else verdict

    def _horizon_verdict(self) -> Verdict | None:
        if not self._world.stops_at_horizon and self._world.time >= self._scenario.max_time:
            return Verdict(Ending.HORIZON, "max_time")
        if self._decisions < self._scenario.max_decisions:
            return None
        is_deciding = any(actor.shown or actor.reading or actor.continuation for actor in self._actors.values())
        return None if is_deciding else Verdict(Ending.HORIZON, "max_decisions")

    def _record_overview(self, actor: ActorState, *, final: bool) -> None:
        if tables := self._world.overview(final=final):
            self._recorder.overview(actor.decision, actor.name, self._world.time, tables)

    def _record_final_views(self) -> None:
        actors = list(self._actors.values())
        for actor in actors:
            if actor.running:
                self._recorder.outcome(actor.decision, actor.name, _CUT_SHORT)
        for actor in actors:
            actor.drop_continuation()
        self._record_overview(actors[0], final=True)
        for actor in actors:
            self._look(actor)
            self._recorder.observation(replace(actor.view.observation, decision=actor.decision), actor.view, "final")
            self._recorder.reached(actor.view)

    def _close_world(self) -> None:
        score = self._world.close()
        # A score that the journal cannot hold must fail here, as the world's fault, and not in the last line.
        self._recorder.row(Verdict(Ending.UNFINISHED), score)
        self._score = score

    @contextlib.contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(error)


def _harness_error(error: Exception) -> Verdict:
    return Verdict(Ending.HARNESS_ERROR, f"{type(error).__name__}: {error}")
