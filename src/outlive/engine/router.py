"""The one way into a world: schema, then the world's rules, then the guards, then the journal."""

from collections.abc import Sequence
from dataclasses import replace

from outlive.core.action import Source
from outlive.core.guard import Annotates, Checks, Guard, Intent, Reads, Recovers, Situation
from outlive.core.json import compact
from outlive.core.observation import Observation, State, Step
from outlive.core.outcome import Code, Outcome
from outlive.core.reply import Reading
from outlive.core.world import World
from outlive.engine.recorder import Recorder
from outlive.engine.state_cache import StateCache
from outlive.engine.view import View
from outlive.replies.exact import read_exact


class Lane:
    """One actor's place in the Router: its decision, what it last perceived, and its running action."""

    def __init__(self, actor: str, view: View) -> None:
        self.actor, self.view = actor, view
        self.decision = 0
        self.history: tuple[Step, ...] = ()
        self.running: Intent | None = None


class Router:
    def __init__(self, world: World, guards: Sequence[Guard], recorder: Recorder) -> None:
        self._world, self._recorder = world, recorder
        self._cache = StateCache()
        self._read = next((guard.read for guard in guards if isinstance(guard, Reads)), read_exact)
        self._annotators = [guard for guard in guards if isinstance(guard, Annotates)]
        self._checkers = [guard for guard in guards if isinstance(guard, Checks)]
        self._recoverers = [guard for guard in guards if isinstance(guard, Recovers)]

    def show(self, lane: Lane) -> Observation[State]:
        """The observation for the lane's decision, with the guards' help in it."""
        observation = replace(lane.view.observation, decision=lane.decision, history=lane.history)
        situation = self._situation(lane)
        for guard in self._annotators:
            observation = guard.annotate(observation, situation)
        self._recorder.observation(observation, lane.view)
        return observation

    def read(self, text: str) -> Reading:
        return self._read(text, self._world.rulebook.verbs)

    def route(self, lane: Lane, intent: Intent) -> Outcome | None:
        """The refusal; or None, and the action has begun."""
        action = self._world.rulebook.verbs.normalise(intent.action)
        if isinstance(action, Outcome):
            return self.refuse_invalid(lane, action.message, intent.source)
        intent = Intent(action, intent.source)
        if refusal := self._refusal(lane, intent):
            self._recorder.outcome(lane.decision, lane.actor, refusal, intent)
            self._remember(lane, str(action), intent.source, refusal)
            return refusal
        self._recorder.action(lane.decision, lane.actor, intent)
        lane.running = intent
        self._world.begin(lane.actor, action)
        return None

    def refuse_invalid(self, lane: Lane, problem: str, source: Source = Source.AGENT) -> Outcome:
        refusal = replace(Outcome.blocked(Code.INVALID_SCHEMA, problem), refused_by="schema")
        self._recorder.outcome(lane.decision, lane.actor, refusal)
        self._remember(lane, "", source, refusal)
        return refusal

    def finish(self, lane: Lane, outcome: Outcome) -> None:
        """The lane's running action has ended."""
        assert lane.running is not None
        self._recorder.outcome(lane.decision, lane.actor, outcome)
        self._remember(lane, str(lane.running.action), lane.running.source, outcome)
        lane.running, lane.view = None, View.of(self._world.observe(lane.actor))
        self._recorder.reached(lane.view)

    def recover(self, lane: Lane, intent: Intent, outcome: Outcome) -> Intent | None:
        situation = self._situation(lane)
        normal = self._world.rulebook.verbs.normalise(intent.action)
        action = intent.action if isinstance(normal, Outcome) else normal
        offers = (guard.recover(action, outcome, situation) for guard in self._recoverers)
        return next(filter(None, offers), None)

    def close(self) -> None:
        self._cache.close()

    def _refusal(self, lane: Lane, intent: Intent) -> Outcome | None:
        if refusal := self._world.check(lane.actor, intent.action):
            return replace(refusal, refused_by=refusal.refused_by or "world")
        situation = self._situation(lane)
        for guard in self._checkers:
            if refusal := guard.check(intent, situation):
                return replace(refusal, refused_by=guard.name)
        return None

    def _situation(self, lane: Lane) -> Situation:
        return Situation(lane.view.state, lane.history, self._world.rulebook)

    def _remember(self, lane: Lane, action: str, source: Source, outcome: Outcome) -> None:
        step = Step(
            number=lane.history[-1].number + 1 if lane.history else 0,
            decision=lane.decision,
            time=lane.view.observation.time,
            position=compact(lane.view.state["position"]),
            action=action,
            source=str(source),
            status=str(outcome.status),
            code=str(outcome.code),
            message=outcome.advice,
            progressed=bool(outcome.changes),
        )
        self._cache.add(lane.actor, step, lane.view.state)
        lane.history = self._cache.history(lane.actor)
