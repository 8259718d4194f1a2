"""A run: every agent on every seed."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from outlive.core.agent import Agent, Seat
from outlive.core.world import Ending
from outlive.experiments.cast import Player, cast_player
from outlive.experiments.driver import drive
from outlive.experiments.settings import model_settings
from outlive.experiments.stage import Stage, create_journal
from outlive.journal.lines import EpisodeRow, EpisodeSettings
from outlive.journal.writer import Listener
from outlive.models.budget import Budget
from outlive.models.providers import open_model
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


class Run:
    """Making one checks all the input. `rows` grows as episodes end, so an interrupted run keeps them."""

    def __init__(self, settings: RunSettings) -> None:
        self.settings = settings
        self.stage = Stage.build(settings.world, settings.guards, settings.overrides)
        self._model_settings = model_settings(settings.overrides)
        budget = Budget(settings.budget_usd)
        opener = partial(open_model, settings=self._model_settings, base_url=settings.base_url, budget=budget)
        specs = dict.fromkeys(settings.agents or [self.stage.scenario.agent])
        self.players = [cast_player(spec, self.stage, opener) for spec in specs]
        self.folder = settings.out or self.stage.new_folder()
        self.rows: list[EpisodeRow] = []

    @property
    def size(self) -> int:
        return len(self.players) * len(self.settings.seeds) * self.settings.repeats

    async def play(self, listener: Listener | None = None, pause_s: float = 0) -> None:
        spent: set[str] = set()
        try:
            for player, settings in self._episodes():
                if player.spec in spent:
                    continue
                episode = self.stage.begin(settings, create_journal(self.folder, settings, listener))
                try:
                    row = await drive(episode, partial(self._seat, player, settings.seed), pause_s)
                    if row.ending is Ending.BUDGET:
                        spent.add(player.spec)
                finally:
                    if episode.row:
                        self.rows.append(episode.row)
        finally:
            for player in self.players:
                if player.model:
                    await player.model.aclose()

    def _episodes(self) -> Iterator[tuple[Player, EpisodeSettings]]:
        """Seed by seed, so that a run cut short has still compared the agents on the same games."""
        run = self.settings
        for repeat, seed, player in itertools.product(range(1, run.repeats + 1), run.seeds, self.players):
            more: dict[str, object] = {"repeat": repeat}
            if player.model:
                more["model"] = self._model_settings.model_dump(mode="json")
                more["base_url"] = run.base_url and redact(run.base_url)
                more["budget_usd"] = run.budget_usd
            yield player, self.stage.settings(player.spec, seed).model_copy(update=more)

    def _seat(self, player: Player, seed: int, actor: str) -> Agent:
        return player.seat(Seat(actor, seed, self.stage.rulebook))
