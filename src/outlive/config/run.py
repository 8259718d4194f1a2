"""The configuration of a run, and its expansion into episodes."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple, Self, TypeVar

from pydantic import BeforeValidator, Field, InstanceOf, JsonValue, model_validator

from outlive.config.agents import AgentFactory, fingerprints
from outlive.config.episode import EpisodeConfig
from outlive.config.permissions import Permissions, uploads
from outlive.config.registry import choose_guards, located, world_factory
from outlive.config.scenarios import check_limits, model_settings, parse_seeds
from outlive.core.errors import InputError
from outlive.core.guard import SCRIPT_GUARDS, TOOL_GUARDS
from outlive.core.keys import redact
from outlive.core.settings import Settings
from outlive.models.budget import Budget
from outlive.models.endpoint import is_this_machine
from outlive.spatial.spec import SPATIAL

MAX_EPISODES = 200_000
MAX_COMBINATIONS = 10_000
MAX_JOBS = 512

T = TypeVar("T")
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(lambda one: one if isinstance(one, list | tuple) else [one])]
CommaList = Annotated[str, BeforeValidator(lambda one: ",".join(map(str, one)) if isinstance(one, list) else one)]


class AgentEntry(Settings):
    """One of an experiment file's `agents`."""

    agent: str = Field(min_length=1)
    label: Annotated[str, Field(min_length=1, max_length=100, coerce_numbers_to_str=True)] | None = None
    base_url: str | None = None
    set: dict[str, JsonValue] = Field(default_factory=dict)
    prompt: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_a_name_alone(cls, given: object) -> object:
        return {"agent": given} if isinstance(given, str) else given


class AgentConfig(AgentEntry):
    """An agent of a run. With no `agent`, the scenario's own agents play. `prompt` is the text, not its path.

    `origin` is the file and line that named it, and `outside_files` were read for it from outside that file's folder.
    """

    agent: str = ""
    origin: str | None = None
    outside_files: tuple[str, ...] = ()


class Experiment(Settings):
    """The settings of a run that an experiment file may give. The command's arguments and flags override them."""

    worlds: OneOrMore[str] = Field(min_length=1)
    agents: OneOrMore[AgentEntry] = ()
    guards: OneOrMore[CommaList] = Field(default=("all",), min_length=1)
    seeds: CommaList = Field(default="1", coerce_numbers_to_str=True)
    repeats: int = Field(default=1, ge=1)
    scripts: bool = False
    max_decisions: int | None = Field(default=None, ge=1)
    max_time: float | None = Field(default=None, gt=0)
    budget: float | None = Field(default=None, gt=0)
    base_url: str | None = None
    chaos: float = Field(default=0, ge=0, le=1)
    set: dict[str, JsonValue] = Field(default_factory=dict)
    jobs: int | None = Field(default=None, ge=1, le=MAX_JOBS)
    isolate: bool = False
    cluster: str | None = None
    out: str | None = None


class PlannedEpisode(NamedTuple):
    config: EpisodeConfig
    seed: int
    repeat: int


class RunConfig(Experiment):
    """All the settings of a run: an experiment's, and those that only the user's own command can give.

    Attributes:
        ablate: Whether each entry of `guards` stands for none of them, all, each alone, and all but each.
        user_set: The command's `--set`, which wins over any `set` in the file.
        permissions: What the command allows its files to do.
        origin: The experiment's file and line, for error messages.
    """

    worlds: OneOrMore[str] = ()
    agents: OneOrMore[AgentConfig] = ()
    ablate: bool = False
    user_set: dict[str, object] = Field(default_factory=dict)
    permissions: InstanceOf[Permissions] = Permissions()
    origin: str | None = None

    def with_flags(
        self, user_set: Mapping[str, object], *, base_url: str | None = None, trust: bool = False, **flags: object
    ) -> Self:
        """A copy in which the command's flags replace what a file said. A flag that is None was not given."""
        check_limits(user_set)
        permissions = Permissions.given(user_set, base_url, trust=trust)
        if self.cluster and not flags.get("cluster") and not is_this_machine(self.cluster):
            # Dask runs whatever the other side sends.
            permissions.require(self._file, [f"let the Dask scheduler at {redact(self.cluster)} run code here"])
        flags |= {"base_url": base_url, "permissions": permissions, "user_set": user_set}
        config = self.model_copy(update={name: value for name, value in flags.items() if value is not None})
        if config.jobs and config.jobs > MAX_JOBS:
            raise InputError(f"--jobs: at most {MAX_JOBS}.")
        return config

    @property
    def has_workers(self) -> bool:
        """Whether episodes are played in other processes."""
        return bool(self.jobs or self.cluster)

    def new_budget(self, spent_usd: float = 0) -> Budget:
        return Budget(self.budget, spent_usd)

    def episodes(self, *, dry_run: bool = False) -> list[PlannedEpisode]:
        """Check all the input, and list the episodes seed by seed, so that a run cut short is still paired."""
        seeds = parse_seeds(self.seeds)
        combinations = list(self._combinations(len(seeds)))
        self._check_size(len(combinations), len(seeds))
        configs = [self.resolve(config, agent, dry_run=dry_run) for config, agent in combinations]
        labels = Counter((each.settings.world, each.settings.guards, each.settings.agent) for each in configs)
        for (_, _, label), count in labels.items():
            if count > 1:
                raise InputError(
                    f"{self.origin or 'The run'}: two agents are called {label!r}. Give each its own label."
                )
        order = itertools.product(range(1, self.repeats + 1), seeds, configs)
        return [PlannedEpisode(config, seed, repeat) for repeat, seed, config in order]

    def resolve(self, config: EpisodeConfig, agent: AgentConfig, *, dry_run: bool = False) -> EpisodeConfig:
        """Complete `config` with the agent and this run's settings, and check that it may be played."""
        label = agent.label
        if spec := agent.agent:
            label = label or spec  # a world may keep some seats for agents of its own
            if spec.startswith(f"{SPATIAL}:"):  # so that `resume` finds the folder from anywhere
                spec = located(spec, Path.cwd())
            config = replace(config.played_by(spec), origins={spec: agent.origin} if agent.origin else config.origins)
        source = f"{self._file} ({config.settings.world})" if self._file else config.settings.world
        self.permissions.check_host_access(source, config)

        base_url = agent.base_url or self.base_url
        config = replace(config, base_url=base_url, isolate=self.isolate)
        config = config.with_model(model_settings(self._overrides(agent)))
        config = config.with_settings(chaos=self.chaos, prompt=agent.prompt)
        config = self.permissions.allow_keys(config, config.settings.keyed_servers)
        agents = AgentFactory(self.new_budget()).load(config)
        self.permissions.require(source, uploads(config, agent.outside_files))

        config = replace(config, replies={each.spec: each.replies for each in agents if each.replies})
        label = label or "+".join(dict.fromkeys(each.spec for each in agents))
        config = config.with_fixes(dry_run=dry_run).with_settings(agent=label, fingerprints=fingerprints(agents))
        if any(each.model for each in agents):
            return config.with_settings(base_url=base_url and redact(base_url), budget_usd=self.budget)
        return config.with_settings(model=None, keyed_servers=())

    @property
    def _file(self) -> str | None:
        return self.origin and self.origin.partition(", line ")[0]

    def _overrides(self, agent: AgentConfig) -> dict[str, object]:
        """The dotted settings for one agent. Its own win over the experiment's, and the command's over both."""
        shorthands = shorthand_settings(self.scripts, self.max_decisions, self.max_time)
        return {**self.set, **shorthands, **agent.set, **self.user_set}

    def _check_size(self, combinations: int, seeds: int) -> None:
        if combinations > MAX_COMBINATIONS:
            raise InputError(
                f"The grid has {combinations:,} combinations of world, agent and guards, "
                f"and a run may have {MAX_COMBINATIONS:,}."
            )
        episodes = combinations * seeds * self.repeats
        if episodes > MAX_EPISODES:
            raise InputError(f"The grid has {episodes:,} episodes, and a run may have {MAX_EPISODES:,}.")

    def _combinations(self, seeds: int) -> Iterator[tuple[EpisodeConfig, AgentConfig]]:
        """Yield each combination of world, guards and agent. `seeds` is a count, used only to limit the run's size."""
        worlds = list(dict.fromkeys(self.worlds))
        agents = list({agent.model_dump_json(): agent for agent in self.agents}.values()) or [AgentConfig()]
        chosen = list(dict.fromkeys(map(choose_guards, dict.fromkeys(self.guards))))
        # A grid that is too large is refused before any scenario is read.
        self._check_size(len(worlds) * len(agents) * len(self._guard_sets(chosen, scripts=False)), seeds)
        every_guard = ",".join(["none", *itertools.chain(*chosen)])
        for world, agent in itertools.product(worlds, agents):
            config = self._load(world, agent, every_guard)
            has_scripts = config.scenario.scripts.enabled
            if self.ablate and not all(_ablation(guards, scripts=has_scripts) for guards in chosen):
                raise InputError("There is no guard to ablate. Name some in --guards; those of scripts need --scripts.")
            for guards in self._guard_sets(chosen, scripts=has_scripts):
                yield config.with_settings(guards=guards), agent

    def _guard_sets(self, chosen: Sequence[tuple[str, ...]], *, scripts: bool) -> Sequence[tuple[str, ...]]:
        if not self.ablate:
            return chosen
        return list(dict.fromkeys(each for guards in chosen for each in _ablation(guards, scripts=scripts)))

    def _load(self, world: str, agent: AgentConfig, guards: str) -> EpisodeConfig:
        """Read the world's scenario, leaving out any setting that only another of the run's worlds has."""
        overrides = self._overrides(agent)
        try:
            known = {each: world_factory(each).scenario_type({}).model_fields.keys() for each in self.worlds}
            foreign = {name for names in known.values() for name in names} - known[world]
            own = {key: value for key, value in overrides.items() if key.partition(".")[0] not in foreign}
            config = EpisodeConfig.load(world, guards, own)
            model_settings(overrides)
        except InputError as error:
            origin = (agent.set and agent.origin) or self.origin
            if origin:
                raise InputError(f"{origin}: {str(error).removeprefix('--set ')}") from None
            raise
        return config


def shorthand_settings(
    scripts: bool = False, max_decisions: int | None = None, max_time: float | None = None
) -> dict[str, object]:
    """The `--set` settings that `--scripts`, `--max-decisions` and `--max-time` stand for."""
    settings = {"scripts.enabled": scripts or None, "max_decisions": max_decisions, "max_time": max_time}
    return {name: value for name, value in settings.items() if value is not None}


def _ablation(guards: tuple[str, ...], *, scripts: bool) -> list[tuple[str, ...]]:
    """The sets of guards that measure each one: none, all, each alone, and all but each."""
    idle = TOOL_GUARDS if scripts else TOOL_GUARDS + SCRIPT_GUARDS
    every = tuple(name for name in guards if name not in idle)
    alone = [(name,) for name in every]
    all_but_one = [tuple(other for other in every if other != name) for name in every]
    return [(), every, *alone, *all_but_one] if every else []
