"""Any world as an Inspect task: `inspect eval outlive/survive -T world=nethack`."""

import math
import time
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from outlive.core.agent import Agent
from outlive.core.extras import require_extra

require_extra("outlive.adapters.inspect", "inspect", "inspect_ai")

from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageUser,
    Content,
    ContentText,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, mean, metric, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import LimitExceededError

from outlive.agents.prompt import build_prompt
from outlive.analysis.cohorts import is_cut_short
from outlive.analysis.formatting import format_result
from outlive.analysis.player import under_test
from outlive.config import arguments
from outlive.config.caller import open_session
from outlive.config.episode import EpisodeConfig, new_folder
from outlive.config.scenarios import parse_seeds
from outlive.core.action import Outcome
from outlive.core.agent import Reply, Tokens
from outlive.core.errors import BudgetError, InputError, ProviderError
from outlive.core.keys import redact
from outlive.core.observation import Observation, State
from outlive.core.rulebook import Rulebook
from outlive.core.world import SCORED
from outlive.journal.lines import EpisodeRow
from outlive.models.prompt import Prompt

__all__ = ["survive"]
_ROW = "outlive:episode"
# Inspect passes cache markers on to the first two, and puts its own on the last blocks for the third.
_APIS_THAT_CACHE_BLOCKS = ("openai", "anthropic", "openrouter")


@task
def survive(
    world: str = "nethack",
    seeds: int | str | list[int | str] = 1,
    guards: str | list[str] = "all",
    scripts: bool = False,
    max_decisions: int | None = None,
    settings: dict[str, Any] | None = None,
    out: str | None = None,
    trust: bool = False,
) -> Task:
    """An Inspect task with one episode for each seed. Inspect's model plays every actor, with Outlive's prompt.

    Args:
        world: The world, as for `outlive run`.
        seeds: The seeds, as for `--seeds`, such as 7, "1-20" or a list.
        guards: The guards that are on: a text as for `--guards`, or a list of names.
        scripts: Whether the model replies with JavaScript programs.
        max_decisions: The most decisions in an episode.
        settings: Further settings, as for `--set`.
        out: The folder for the journals. By default, a new one under `runs/`.
        trust: Whether a scenario file may run commands on this machine and name servers for your keys, as `--trust`.
    """
    if not isinstance(settings, dict | None):
        raise InputError("Give settings as a mapping, in the YAML file of --task-config.")
    overrides = arguments.overrides(settings, scripts, max_decisions)
    config = arguments.adapter_config(world, guards, overrides, "inspect", trust=trust, every_seat=True)
    samples = [Sample(f"{world}, seed {seed}", id=str(seed)) for seed in parse_seeds(arguments.seeds_spec(seeds))]
    folder = (Path(out) if out else new_folder(world)).absolute()
    return Task(dataset=samples, solver=_play(config, folder), scorer=_episode())


def _play(config: EpisodeConfig, folder: Path) -> Solver:
    """Return the solver that plays a sample's episode, and stores its result for the scorer."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        errors: list[Exception] = []
        player = _Player(config.rulebook, state, errors)
        own = config.played_by(f"inspect:{state.model}")
        start = partial(open_session, own, int(state.sample_id), folder, repeat=state.epoch, own_agent=player)
        # Samples share one event loop, and the real-time worlds of the others are running meanwhile.
        session = await to_thread.run_sync(start) if own.factory.slow_start else start()
        episode = session.episode
        try:
            await session.settle()
        finally:  # Inspect's time limit cancels this task
            try:
                await session.close()
            finally:
                state.store.set(_ROW, episode.row and episode.row.model_dump(mode="json"))
        for error in errors:
            raise error
        episode.raise_if_faulty()
        return state

    return solver(name="play")(lambda: solve)()  # with no arguments, which Inspect would log


class _Player(Agent):
    """Asks Inspect's model for each reply. Its errors go into `errors`, to be raised once the episode has ended."""

    def __init__(self, rulebook: Rulebook, state: TaskState, errors: list[Exception]) -> None:
        self._rulebook = rulebook
        self._state = state
        self._errors = errors

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        prompt = build_prompt(self._rulebook, observation)
        began_s = time.perf_counter()
        messages = _messages(prompt, self._state.model.api)
        try:
            output = await get_model().generate(messages)
            self._state.messages = [*messages, output.message]
            self._state.output = output
        except Exception as error:
            self._errors.append(error)
            kind = BudgetError if isinstance(error, LimitExceededError) else ProviderError
            raise kind(redact(str(error))) from None
        latency_s = time.perf_counter() - began_s
        tokens = _tokens(output.usage) if output.usage else Tokens()
        cost_usd = output.usage.total_cost if output.usage else None
        fault, reasoning = _provider_fault(output), _reasoning(output)
        return Reply(output.completion, tokens, cost_usd, latency_s, provider_fault=fault, reasoning=reasoning)


def _messages(prompt: Prompt, api: str) -> list[ChatMessage]:
    """Write a prompt as Inspect's messages, with cache markers if the provider named `api` has a use for them."""
    if api not in _APIS_THAT_CACHE_BLOCKS:
        return [ChatMessageSystem(content=prompt.system), ChatMessageUser(content=prompt.user)]
    system = ContentText(text=prompt.system, cache_breakpoint=True)
    user: list[Content] = [ContentText(text=block.text, cache_breakpoint=block.is_marked) for block in prompt.blocks]
    return [ChatMessageSystem(content=[system]), ChatMessageUser(content=user)]


def _tokens(usage: ModelUsage) -> Tokens:
    """Convert Inspect's token usage to Outlive's `Tokens`, whose input count includes the cached tokens."""
    cached = usage.input_tokens_cache_read or 0
    written = usage.input_tokens_cache_write or 0
    whole_input = usage.input_tokens + cached + written
    return Tokens(whole_input, cached, usage.output_tokens, usage.reasoning_tokens or 0, written)


def _reasoning(output: ModelOutput) -> str | None:
    """Return what the model thought, or the summary of it where the thoughts themselves are encrypted."""
    parts = [part for part in output.message.content_list if part.type == "reasoning"] if output.choices else []
    texts = [part.summary if part.redacted else part.reasoning or part.summary for part in parts]
    return "\n\n".join(filter(None, texts)).strip() or None


def _provider_fault(output: ModelOutput) -> str | None:
    """Say why the output may be useless through no fault of the model, or return None."""
    if output.choices and output.stop_reason == "content_filter":
        return f"The provider of {output.model} withheld its answer as a refusal."
    if output.choices and output.stop_reason in ("max_tokens", "model_length"):
        return f"{output.model} was cut off at its cap of tokens. Raise Inspect's --max-tokens."
    return None if output.completion.strip() else f"{output.model} sent an empty reply."


@metric(name="hardfought")
def _hardfought() -> Metric:
    """An Inspect metric: the geometric mean of the times survived, each counted as at least 1."""

    def measure(scores: list[SampleScore]) -> float:
        return math.exp(fmean(math.log(max(1.0, each.score.as_float())) for each in scores)) if scores else math.nan

    return measure


@scorer(
    name="episode", metrics={"progress": [mean(), stderr()], "survived": [mean(), _hardfought()], "cut_short": [mean()]}
)
def _episode() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score | None:
        """Return the progress and survival of a sample's episode, or None if an error or an Inspect limit ended it."""
        fields = state.store.get(_ROW)
        row = EpisodeRow.model_validate(fields) if fields else None
        own = row and under_test(row)
        if not row or not own or own.ending not in SCORED:
            return None
        value = {"progress": own.progress, "survived": own.survived, "cut_short": float(is_cut_short(own))}
        return Score(value=value, answer=str(own.ending), explanation=format_result(row, None), metadata=fields)

    return score
