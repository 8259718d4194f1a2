"""`py:module:name`: the user's own function or class."""

import inspect
import json
import time
from collections.abc import Callable

from outlive.core import imports
from outlive.core.action import Action
from outlive.core.agent import Seat
from outlive.core.errors import InputError
from outlive.core.observation import Observation, State
from outlive.core.outcome import Outcome
from outlive.core.reply import Reply
from outlive.models.secrets import redact

_FORMS = "a function of (observation, outcome), or a class with such a method named reply"


def load_own(spec: str, what: str) -> object:
    try:
        return imports.load(spec, what)
    except InputError as error:
        raise InputError(redact(str(error))) from error.__cause__


def python_agent(target: object, name: str) -> Callable[[Seat], "PythonAgent"]:
    """Raises `InputError`."""
    if not takes_two(target) or not (hasattr(target, "reply") or (callable(target) and not inspect.isclass(target))):
        raise InputError(f"{name} must be {_FORMS}.")
    return lambda _: PythonAgent(target)


def takes_two(target: object) -> bool:
    """False only for a function or method that cannot."""
    try:
        if inspect.isfunction(target) or inspect.ismethod(target):
            inspect.signature(target).bind(None, None)
    except TypeError:
        return False
    return True


def reply_text(answer: object) -> str:
    return str(answer) if isinstance(answer, str) else json.dumps(answer, default=_encode)


class PythonAgent:
    """A class is instantiated, with no arguments, for each seat of each episode. Either form may be async."""

    def __init__(self, target: object) -> None:
        instance = target() if inspect.isclass(target) else target
        decide = getattr(instance, "reply", instance)
        assert callable(decide)
        self._decide: Callable[[Observation[State], Outcome | None], object] = decide
        self._recall = getattr(instance, "recall", None)

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        start = time.perf_counter()
        try:
            answer = self._decide(observation, outcome)
            if inspect.isawaitable(answer):
                answer = await answer
        except SystemExit as error:  # it would end the whole run, and look like success
            raise RuntimeError(f"The agent called sys.exit({error.code!r}).") from error
        return Reply(reply_text(answer), latency_s=time.perf_counter() - start)

    async def recall(self, observation: Observation[State], outcome: Outcome | None, reply: Reply) -> None:
        if not self._recall:
            await self.reply(observation, outcome)
        elif inspect.isawaitable(done := self._recall(observation, outcome, reply.intended or reply.text)):
            await done


def _encode(value: object) -> object:
    if isinstance(value, Action):
        return value.to_json()
    raise TypeError(f"An agent returns text, an Action, a dict, or a list of those, not {type(value).__name__}.")
