"""A world, a scenario and guards: all that an episode needs but a seed and players."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

from outlive.core.errors import InputError
from outlive.core.rulebook import Rulebook
from outlive.core.scenario import Scenario
from outlive.core.settings import validate
from outlive.core.world import WorldKind
from outlive.engine.briefing import brief
from outlive.engine.episode import Episode
from outlive.engine.recorder import Recorder
from outlive.experiments.registry import choose_guards, make_guards, world_kind
from outlive.experiments.settings import load_scenario
from outlive.journal.lines import EpisodeSettings
from outlive.journal.writer import Journal, Listener


@dataclass(frozen=True)
class Stage:
    """`world` is as the user wrote it: `name` or `name:scenario`. `origins` says where a file names an agent."""

    world: str
    kind: WorldKind[Scenario]
    scenario: Scenario
    guards: tuple[str, ...]
    origins: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def build(cls, world: str, guards: str, overrides: Mapping[str, object]) -> "Stage":
        name, _, scenario = world.partition(":")
        kind = world_kind(name)
        loaded = load_scenario(kind, scenario, overrides)
        return cls(world, kind, loaded.scenario, choose_guards(guards), loaded.origins)

    @classmethod
    def restore(cls, settings: EpisodeSettings) -> "Stage":
        """The stage that an episode was played on. Raises `SettingError`."""
        kind = world_kind(settings.world.partition(":")[0])
        scenario = validate(kind.scenario_type(settings.scenario), settings.scenario)
        return cls(settings.world, kind, scenario, settings.guards)

    def played_by(self, agent: str, *, first_seat_only: bool = False) -> "Stage":
        return replace(self, scenario=self.scenario.played_by(agent, first_seat_only=first_seat_only))

    @cached_property
    def rulebook(self) -> Rulebook:
        return brief(self.kind.rulebook(self.scenario), make_guards(self.guards), self.scenario)

    def settings(self, agent: str, seed: int) -> EpisodeSettings:
        scenario = self.scenario.model_dump(mode="json")
        return EpisodeSettings(world=self.world, agent=agent, guards=self.guards, seed=seed, scenario=scenario)

    def begin(self, settings: EpisodeSettings, journal: Journal) -> Episode:
        start = partial(self.kind.start, self.scenario, settings.seed, journal.path)
        return Episode(start, make_guards(self.guards), self.scenario, Recorder(journal, settings))

    def new_folder(self) -> Path:
        """A name under `runs/` that is not taken."""
        name = f"{datetime.now():%Y%m%d-%H%M%S}-{self.world.partition(':')[0]}"
        names = (name, *(f"{name}-{number}" for number in range(2, 1000)))
        return next(folder for name in names if not (folder := Path("runs", name)).exists())


def create_journal(folder: Path, settings: EpisodeSettings, listener: Listener | None = None) -> Journal:
    kind, _, rest = settings.agent.partition(":")
    agent = f"replies-{Path(rest).stem}" if kind == "replies" else settings.agent
    name = f"{re.sub(r'[^A-Za-z0-9._+-]+', '-', agent)[-80:]}-seed{settings.seed}"
    try:
        return Journal.create(folder.absolute(), name, listener)
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"Cannot write a journal in {folder}: {cause}.") from None
