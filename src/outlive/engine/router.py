"""The one way into a world: schema, then the world's rules, then the guards, then the journal."""

from collections.abc import Sequence
from dataclasses import replace

from outlive.core.action import Source
from outlive.core.guard import Annotates, Checks, Guard, Intent, Reads, Recovers, Situation
from outlive.core.json import compact
from outlive.core.observation import Observation, State, Step
from outlive.core.outcome import Mistake, Outcome, Status
from outlive.core.reply import Reading
from outlive.core.rulebook import Rulebook
from outlive.core.view import View
from outlive.core.world import Shared, World
from outlive.engine.recorder import Recorder
from outlive.engine.state_cache import KEPT_STEPS, StateCache
from outlive.replies.exact import read_exact


class Lane:
    """One actor's place in the Router: its decision, what it last perceived, and its running action."""

    def __init__(self, actor: str, view: View) -> None:
        self.actor, self.view = actor, view
        self.decision = 0
        self.history: tuple[Step, ...] = ()
        self.running: Intent | None = None
        self.refusal: Outcome | None = None
        """Set while the time that it costs passes."""
        self.took_s = 0.0
        """The real time that the world spent in ending its last action."""


class Router:
    def __init__(self, world: World, rulebook: Rulebook, guards: Sequence[Guard], recorder: Recorder) -> None:
        self._world, self._rulebook, self._recorder = world, rulebook, recorder
        self._shared = world if isinstance(world, Shared) else None
        self._cache = StateCache()
        self._read = next((guard.read for guard in guards if isinstance(guard, Reads)), read_exact)
        self._annotators = [guard for guard in guards if isinstance(guard, Annotates)]
        self._checkers = [guard for guard in guards if isinstance(guard, Checks)]
        self._recoverers = [guard for guard in guards if isinstance(guard, Recovers)]

    def show(self, lane: Lane) -> Observation[State]:
        """The observation for the lane's decision, with the guards' help in it."""
        lane.history = self._cache.history(lane.actor)
        observation = lane.view.observation.adding(decision=lane.decision, history=lane.history)
        situation = self._situation(lane)
        for guard in self._annotators:
            observation = guard.annotate(observation, situation)
        self._recorder.observation(observation, lane.view)
        return observation

    def read(self, text: str) -> Reading:
        return self._read(text, self._rulebook.verbs)

    def route(self, lane: Lane, intent: Intent) -> Outcome | None:
        """A refusal that takes no time; or None, and the world will say when the action or its refusal is over."""
        action = self._rulebook.verbs.normalise(intent.action)
        if isinstance(action, Outcome):
            return self.refuse_mistake(lane, Mistake(action.message, intent.source))
        intent = Intent(action, intent.source)
        if refusal := self._refusal(lane, intent):
            return self._refuse(lane, refusal, intent, intent.source)
        self._recorder.action(lane.decision, lane.actor, intent)
        lane.running = intent
        self._world.begin(lane.actor, action)
        return None

    def refuse_mistake(self, lane: Lane, mistake: Mistake) -> Outcome | None:
        refusal = Outcome(Status.BLOCKED, mistake.code, mistake.message, refused_by=mistake.refused_by)
        return self._refuse(lane, refusal, None, mistake.source)

    def release(self, lane: Lane) -> Outcome:
        """The time that the lane's refusal cost has passed."""
        assert lane.refusal is not None
        refusal, lane.refusal, lane.view = lane.refusal, None, View(self._world.observe(lane.actor))
        return refusal

    def finish(self, lane: Lane, outcome: Outcome) -> None:
        """The lane's running action has ended."""
        assert lane.running is not None
        self._recorder.outcome(lane.decision, lane.actor, outcome)
        self._remember(lane, str(lane.running.action), lane.running.source, outcome)
        lane.running, lane.view = None, View(self._world.observe(lane.actor))
        self._recorder.reached(lane.view)

    def recover(self, lane: Lane, intent: Intent, outcome: Outcome) -> Intent | None:
        situation = self._situation(lane)
        normal = self._rulebook.verbs.normalise(intent.action)
        action = intent.action if isinstance(normal, Outcome) else normal
        offers = (guard.recover(action, outcome, situation) for guard in self._recoverers)
        return next(filter(None, offers), None)

    def close(self) -> None:
        self._cache.close()

    def _refuse(self, lane: Lane, refusal: Outcome, intent: Intent | None, source: Source) -> Outcome | None:
        duration = self._shared.detain(lane.actor, intent.action if intent else None, refusal) if self._shared else 0
        refusal = refusal.lasting(duration)
        self._recorder.outcome(lane.decision, lane.actor, refusal, intent, source)
        self._remember(lane, str(intent.action) if intent else "", source, refusal)
        lane.refusal = refusal if duration else None
        return None if duration else refusal

    def _refusal(self, lane: Lane, intent: Intent) -> Outcome | None:
        if refusal := self._world.check(lane.actor, intent.action):
            return replace(refusal, refused_by=refusal.refused_by or "world")
        situation = self._situation(lane)
        for guard in self._checkers:
            if refusal := guard.check(intent, situation):
                return replace(refusal, refused_by=guard.name)
        return None

    def _situation(self, lane: Lane) -> Situation:
        view = lane.view
        revision = self._shared.revision if self._shared else view.revision
        return Situation(view.observation, view, lane.history, self._rulebook, revision)

    def _remember(self, lane: Lane, action: str, source: Source, outcome: Outcome) -> None:
        step = Step(
            number=lane.history[-1].number + 1 if lane.history else 0,
            decision=lane.decision,
            time=lane.view.observation.time,
            position=compact(lane.view.observation.state.position),
            action=action,
            source=str(source),
            status=str(outcome.status),
            code=str(outcome.code),
            message=outcome.advice,
            progressed=bool(outcome.changes),
        )
        self._cache.add(lane.actor, step, lane.view.encoded)
        lane.history = (*lane.history[1 - KEPT_STEPS :], step)  # a plan's next action need not read it all back
