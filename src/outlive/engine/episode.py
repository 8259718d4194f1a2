"""The episode: a stepper that every driver shares."""

import contextlib
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from outlive.core.guard import Guard
from outlive.core.observation import Observation, State
from outlive.core.outcome import Outcome
from outlive.core.reply import Reading, Reply
from outlive.core.scenario import Scenario
from outlive.core.world import Due, Ended, Ending, Score, Verdict, World
from outlive.engine.continuation import Continuation, follow_plan
from outlive.engine.recorder import Recorder
from outlive.engine.router import Lane, Router
from outlive.engine.state_cache import STATE_FIELDS
from outlive.engine.view import View
from outlive.journal.lines import EpisodeRow

STALL_DECISIONS = 50


@dataclass
class _Actor:
    lane: Lane
    shown: Observation[State] | None = None
    """Set from the observation until its reply is submitted."""
    reading: Reading | None = None
    """Set from then until the world's clock delivers it."""
    continuation: Continuation | None = None
    outcome: Outcome | None = None
    standing: object = None
    unchanged: int = 0


class Episode:
    """Call `submit` for what is `pending` until there is a `row`.

    Replies may come in any order, and are acted on in the world's. No exception of a world or a guard
    escapes: it ends this episode as `harness_error`.
    """

    def __init__(
        self, start: Callable[[], World], guards: Sequence[Guard], horizon: Scenario, recorder: Recorder
    ) -> None:
        self.row: EpisodeRow | None = None
        self.due: str | None = None
        """The actor for whose reply the world's clock has stopped."""
        self._horizon, self._recorder = horizon, recorder
        self._actors: dict[str, _Actor] = {}
        self._decisions = 0
        self._verdict: Verdict | None = None
        self._resources = contextlib.ExitStack()
        self._score = Score(0, 0)
        with self._contained():
            try:
                self._world = start()
            except Exception:
                recorder.start(None)
                raise
            self._resources.callback(self._close_world)
            recorder.start(self._world)
            self._router = self._resources.enter_context(contextlib.closing(Router(self._world, guards, recorder)))
            for name in self._world.actors:
                self._actors[name] = _Actor(Lane(name, View.of(self._world.observe(name))))
            for actor in self._actors.values():
                self._ask(actor)
            self._run()

    def pending(self) -> list[Observation[State]]:
        """The observations that await a reply."""
        return [] if self.row else [actor.shown for actor in self._actors.values() if actor.shown]

    def outcome(self, actor: str) -> Outcome | None:
        """What came of the actor's last decision."""
        return self._actors[actor].outcome

    def submit(self, actor: str, reply: Reply) -> None:
        replier = self._actors.get(actor)
        if self.row or not replier or not replier.shown:
            raise ValueError(f"No observation awaits a reply from {actor!r}.")
        with self._contained():
            reading = Reading(problem=reply.failure)
            try:
                if not reply.failure:
                    reading = self._router.read(reply.text)
            finally:  # a reply that breaks its reader was paid for, and is the evidence
                self._recorder.reply(replier.lane.decision, actor, reply, reading.repairs)
            replier.shown, replier.reading = None, reading
            self._run()

    def end(self, verdict: Verdict, trace: str | None = None) -> EpisodeRow:
        """End it from outside, unless it is over already."""
        if self.row:
            return self.row
        try:
            with self._resources:
                if verdict.ending is not Ending.HARNESS_ERROR:
                    self._record_final_views()
        except Exception as error:
            if verdict.ending is not Ending.HARNESS_ERROR:
                verdict, trace = _harness_error(error), traceback.format_exc()
        self.row = self._recorder.row(verdict, self._score)
        try:
            self._recorder.end(self.row, trace)
        except OSError as error:
            self.row = self._recorder.row(_harness_error(error), self._score)
        return self.row

    def fail(self, error: Exception) -> EpisodeRow:
        return self.end(_harness_error(error), "".join(traceback.format_exception(error)))

    def _run(self) -> None:
        while not (verdict := self._verdict or self._world.verdict or self._past_horizon()):
            if self.due is None:
                self._take(self._world.advance())
            elif reading := self._actors[self.due].reading:
                actor, self.due = self._actors[self.due], None
                self._decide(actor, reading)
            else:
                return
        self.end(verdict)

    def _take(self, event: Due | Ended | None) -> None:
        if isinstance(event, Due):
            self.due = event.actor
        elif isinstance(event, Ended):
            actor = self._actors[event.actor]
            self._router.finish(actor.lane, event.outcome)
            self._proceed(actor, event.outcome)
        else:
            self._verdict = self._world.verdict or Verdict(Ending.HORIZON, "max_time")

    def _decide(self, actor: _Actor, reading: Reading) -> None:
        actor.reading = None
        if reading.actions:
            actor.continuation = follow_plan(reading.actions, partial(self._router.recover, actor.lane))
            self._proceed(actor, None)
        else:
            actor.outcome = self._router.refuse_invalid(actor.lane, reading.problem or "The reply held no action.")
            self._ask(actor, look_again=True)

    def _proceed(self, actor: _Actor, outcome: Outcome | None) -> None:
        """Route the actor's next actions until one begins, or until it must decide again."""
        assert actor.continuation is not None
        refused = False
        while not self._world.verdict and self._world.time < self._horizon.max_time:
            try:
                intent = next(actor.continuation) if outcome is None else actor.continuation.send(outcome)
            except StopIteration as done:
                actor.continuation, actor.outcome = None, done.value
                self._ask(actor, look_again=refused)
                return
            if (outcome := self._router.route(actor.lane, intent)) is None:
                return
            refused = True
        actor.continuation, actor.outcome = None, outcome

    def _ask(self, actor: _Actor, *, look_again: bool = False) -> None:
        lane = actor.lane
        if look_again:  # time may have passed while it thought, though it did nothing
            lane.view = View.of(self._world.observe(lane.actor))
        standing = (self._world.time, *(lane.view.state[field] for field in STATE_FIELDS))
        actor.unchanged, actor.standing = actor.unchanged + 1 if standing == actor.standing else 0, standing
        if actor.unchanged >= STALL_DECISIONS:
            self._verdict = Verdict(Ending.STALLED, f"{STALL_DECISIONS} decisions in a row changed nothing")
        elif self._decisions < self._horizon.max_decisions:
            lane.decision = self._decisions = self._decisions + 1
            actor.shown = self._router.show(lane)
            self._world.think(lane.actor)

    def _past_horizon(self) -> Verdict | None:
        if self._world.time >= self._horizon.max_time:
            return Verdict(Ending.HORIZON, "max_time")
        if self._decisions >= self._horizon.max_decisions and not any(
            actor.shown or actor.reading or actor.continuation for actor in self._actors.values()
        ):
            return Verdict(Ending.HORIZON, "max_decisions")
        return None

    def _record_final_views(self) -> None:
        for name, actor in self._actors.items():
            view = View.of(self._world.observe(name))
            self._recorder.observation(replace(view.observation, decision=actor.lane.decision), view, "final")

    def _close_world(self) -> None:
        score = self._world.close()
        # A score that the journal cannot hold must fail here, as the world's fault, and not in the last line.
        self._recorder.row(Verdict(Ending.UNFINISHED), score)
        self._score = score

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(error)


def _harness_error(error: Exception) -> Verdict:
    return Verdict(Ending.HARNESS_ERROR, f"{type(error).__name__}: {error}")
