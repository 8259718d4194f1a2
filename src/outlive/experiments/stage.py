"""A world, a scenario and guards: all that an episode needs but a seed and players."""

import re
from collections.abc import Iterable, Mapping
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
from outlive.files.text import user_path
from outlive.journal.lines import EpisodeSettings, Line
from outlive.journal.writer import Journal, Listener
from outlive.scripts.guards import FixesGuard
from outlive.scripts.knowledge import KnowledgeBase, Snapshot


@dataclass(frozen=True)
class Stage:
    """`world` is as the user wrote it: `name` or `name:scenario`. `origins` says where a file names an agent.

    Each episode starts with the fixes in `snapshot`, and adds what it learns to `knowledge_base`.
    """

    world: str
    kind: WorldKind[Scenario]
    scenario: Scenario
    guards: tuple[str, ...]
    origins: Mapping[str, str] = field(default_factory=dict)
    snapshot: Snapshot | None = None
    knowledge_base: KnowledgeBase | None = None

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

    def with_fixes(self, *, dry_run: bool = False) -> "Stage":
        """Read the knowledge base, once for a whole run."""
        scripts = self.scenario.scripts
        if scripts.knowledge_base_path and not scripts.enabled:
            raise InputError("scripts.knowledge_base_path is set, but scripts are off. Add --scripts.")
        if not scripts.enabled or FixesGuard.name not in self.guards or dry_run:
            return self
        if not scripts.knowledge_base_path:
            return replace(self, snapshot=Snapshot())
        base = KnowledgeBase(user_path(scripts.knowledge_base_path).absolute())
        if scripts.learn:
            base.prepare()
        snapshot = Snapshot(base.read(self._world_name))
        return replace(self, snapshot=snapshot, knowledge_base=base if scripts.learn else None)

    @property
    def _world_name(self) -> str:
        return self.world.partition(":")[0]

    def played_by(self, agent: str, *, first_seat_only: bool = False) -> "Stage":
        return replace(self, scenario=self.scenario.played_by(agent, first_seat_only=first_seat_only))

    @cached_property
    def rulebook(self) -> Rulebook:
        return brief(self.kind.rulebook(self.scenario), make_guards(self.guards), self.scenario)

    def settings(self, agent: str, seed: int) -> EpisodeSettings:
        scenario = self.scenario.model_dump(mode="json")
        snapshot = self.snapshot.name if self.snapshot else None
        return EpisodeSettings(
            world=self.world, agent=agent, guards=self.guards, seed=seed, scenario=scenario, fixes_snapshot=snapshot
        )

    def begin(self, settings: EpisodeSettings, journal: Journal, past: Iterable[Line] = ()) -> Episode:
        """`past` is the journal that is being re-executed, if one is."""
        start = partial(self.kind.start, self.scenario, settings.seed, journal.path)
        recorder, scripts = Recorder(journal, settings, scripts=self.scenario.scripts.enabled), None
        if self.scenario.scripts.enabled:
            from outlive.engine.scripts import open_scripting
            from outlive.scripts.fixes import Fixes

            fixes = Fixes(self._world_name, self.snapshot or Snapshot(), self.knowledge_base)
            scripts = partial(open_scripting, self.scenario.scripts, settings, fixes, recorder, past)
        return Episode(start, make_guards(self.guards), self.scenario, recorder, scripts)

    def new_folder(self) -> Path:
        """A name under `runs/` that is not taken."""
        name = f"{datetime.now():%Y%m%d-%H%M%S}-{self._world_name}"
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
