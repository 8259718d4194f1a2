"""`py:module:name`: the user's own function or class."""

import importlib
import inspect
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from outlive.core.action import Action
from outlive.core.errors import InputError
from outlive.core.names import unknown
from outlive.core.observation import Observation, State
from outlive.core.outcome import Outcome
from outlive.core.reply import Reply
from outlive.models.secrets import redact

_FORMS = "a function of (observation, outcome), or a class with such a method named reply"


def search_for_agents_in(folder: str) -> None:
    """Where they were found when a run began."""
    if folder not in sys.path:
        sys.path.append(folder)


def load_python(path: str) -> object:
    """The object that `module:name` names. The working directory is searched first, as by `python -m`."""
    module_name, _, name = path.partition(":")
    if not module_name or not name:
        raise InputError(f"Write the agent as py:module:name, not py:{path}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(redact(f"Cannot import {module_name!r}: {type(error).__name__}: {error}")) from error
    if not hasattr(module, name):
        raise InputError(f"{module_name}: {unknown('name', name, (n for n in dir(module) if n[0] != '_'))}")
    target: object = getattr(module, name)
    takes_two = True
    if inspect.isfunction(target):
        try:
            inspect.signature(target).bind(None, None)
        except TypeError:
            takes_two = False
    if not takes_two or not (hasattr(target, "reply") or (callable(target) and not inspect.isclass(target))):
        raise InputError(f"py:{path} must be {_FORMS}.")
    return target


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
        text = answer if isinstance(answer, str) else json.dumps(answer, default=_encode)
        return Reply(text, latency_s=time.perf_counter() - start)

    async def recall(self, observation: Observation[State], outcome: Outcome | None, reply: Reply) -> None:
        if not self._recall:
            await self.reply(observation, outcome)
        elif inspect.isawaitable(done := self._recall(observation, outcome, reply.intended or reply.text)):
            await done


def _encode(value: object) -> object:
    if isinstance(value, Action):
        return value.to_json()
    raise TypeError(f"An agent returns text, an Action, a dict, or a list of those, not {type(value).__name__}.")
