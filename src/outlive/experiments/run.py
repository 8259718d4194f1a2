"""A run: every agent on every seed."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from outlive.core.agent import Agent, Seat
from outlive.core.world import Ending
from outlive.engine.episode import Episode
from outlive.experiments.cast import Lineup, Troupe
from outlive.experiments.driver import drive
from outlive.experiments.isolation import Isolation
from outlive.experiments.settings import model_settings
from outlive.experiments.stage import Stage, create_journal
from outlive.journal.lines import EpisodeRow, EpisodeSettings
from outlive.journal.writer import Listener
from outlive.models.secrets import redact


@dataclass(frozen=True)
class RunSettings:
    world: str
    agents: Sequence[str] = ()
    seeds: Sequence[int] = (1,)
    guards: str = "all"
    repeats: int = 1
    overrides: Mapping[str, object] = field(default_factory=dict)
    base_url: str | None = None
    budget_usd: float | None = None
    out: Path | None = None
    isolate: bool = False


class Run:
    """Making one checks all the input. `rows` grows as episodes end, so an interrupted run keeps them."""

    def __init__(self, settings: RunSettings, *, dry_run: bool = False) -> None:
        self.settings = settings
        self.stage = Stage.build(settings.world, settings.guards, settings.overrides).with_fixes(dry_run=dry_run)
        self._model_settings = model_settings(settings.overrides)
        self._troupe = Troupe(self._model_settings, settings.base_url, settings.budget_usd)
        stages = [self.stage.played_by(spec) for spec in dict.fromkeys(settings.agents)] or [self.stage]
        self.lineups = [self._troupe.line_up(stage) for stage in stages]
        self.folder = settings.out or self.stage.new_folder()
        self.rows: list[EpisodeRow] = []
        self._isolation = Isolation()

    @property
    def size(self) -> int:
        return len(self.lineups) * len(self.settings.seeds) * self.settings.repeats

    async def play(self, listener: Listener | None = None, pause_s: float = 0) -> None:
        spent: set[str] = set()
        try:
            for lineup, settings in self._episodes():
                if lineup.label in spent:
                    continue
                episode = lineup.stage.begin(settings, create_journal(self.folder, settings, listener))
                try:
                    seat = partial(self._seat, lineup, episode, settings)
                    if (await drive(episode, seat, pause_s / math.sqrt(len(lineup.players)))).ending is Ending.BUDGET:
                        spent.add(lineup.label)
                finally:
                    if episode.row:
                        self.rows.append(episode.row)
        finally:
            await self._isolation.aclose()
            await self._troupe.aclose()

    def _episodes(self) -> Iterator[tuple[Lineup, EpisodeSettings]]:
        """Seed by seed, so that a run cut short has still compared the agents on the same games."""
        run = self.settings
        for repeat, seed, lineup in itertools.product(range(1, run.repeats + 1), run.seeds, self.lineups):
            more: dict[str, object] = {"repeat": repeat}
            if lineup.models:
                more["model"] = self._model_settings.model_dump(mode="json")
                more["base_url"] = run.base_url and redact(run.base_url)
                more["budget_usd"] = run.budget_usd
            yield lineup, lineup.stage.settings(lineup.label, seed).model_copy(update=more)

    def _seat(self, lineup: Lineup, episode: Episode, settings: EpisodeSettings, actor: str) -> Agent:
        player = lineup.player_of(actor, episode)
        if self.settings.isolate:
            return self._isolation.seat(player, actor, settings, lineup.stage.scenario.agent_timeout_s)
        return player.seat(Seat(actor, settings.seed, lineup.stage.rulebook))
