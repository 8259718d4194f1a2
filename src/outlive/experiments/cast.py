"""From an agent's SPEC to something that can fill seats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from outlive.agents.model_agent import ModelAgent
from outlive.agents.python import PythonAgent, load_python
from outlive.agents.replies_file import RepliesAgent
from outlive.core.agent import Agent, Seat
from outlive.core.errors import InputError
from outlive.core.names import unknown
from outlive.experiments.registry import scripted_agents
from outlive.experiments.stage import Stage
from outlive.files.json_lines import read_strings
from outlive.models.model import Model


@dataclass(frozen=True)
class Player:
    """One `--agent`. Its model, if it has one, serves all its episodes."""

    spec: str
    seat: Callable[[Seat], Agent]
    model: Model | None = None


def cast_player(spec: str, stage: Stage, open_model: Callable[[str], Model]) -> Player:
    if spec.startswith("replies:"):
        replies = read_strings(Path(spec.removeprefix("replies:")).expanduser())
        return Player(spec, lambda _: RepliesAgent(replies))
    if spec.startswith("py:"):
        target = load_python(spec.removeprefix("py:"))
        return Player(spec, lambda _: PythonAgent(target))
    if "/" in spec:
        model = open_model(spec)
        return Player(spec, partial(ModelAgent, model), model)
    scripted = scripted_agents(stage.kind)
    if spec not in scripted:
        raise InputError(
            f"{unknown('agent', spec, scripted)} Other forms: provider/model, replies:FILE, py:module:name."
        )
    scripted[spec](Seat("", 0, stage.rulebook))  # one that cannot play this scenario says so before the run
    return Player(spec, scripted[spec])
