"""`fork`: an episode played again up to a decision, and from there by another agent or with other guards."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from outlive.core.errors import InputError
from outlive.experiments.grid import Entrant, Grid
from outlive.experiments.past import Past
from outlive.experiments.plan import Cell, lay_out, planned_cell
from outlive.experiments.registry import choose_guards, is_held
from outlive.experiments.run import Run, Staffing
from outlive.experiments.stage import new_folder
from outlive.experiments.verify import check_repeatable, restage
from outlive.journal.lines import Fork, GuardsUntil, ObservationLine
from outlive.models.budget import Budget
from outlive.models.secrets import MASK

_MODEL = "model."


class Forker:
    """Raises `InputError` if the journal cannot be re-executed here."""

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self.path, self.past = path.absolute(), Past.read(path)
        self._stage = restage(path, self.past.start)
        self._stage.prepare(tell)
        check_repeatable(path, self.past.start, self._stage, "forked")
        self.max_decisions = self._stage.scenario.max_decisions
        self.last = max((line.decision for line in self.past.steps if isinstance(line, ObservationLine)), default=0)

    def cell(self, at: int, agent: str | None, guards: str | None, flags: Grid) -> Cell:
        """What is not given stays as it was. Of `flags`, only what concerns the model and the horizon is read."""
        start = self.past.start
        if not 1 <= at <= self.last:
            raise InputError(f"--at {at}: {self.path} has decisions 1 to {self.last}.")
        if not agent and is_held(start.agent):
            raise InputError(f"{self.path} was played by hand, or by another program. Give the fork an --agent.")
        if strange := [key for key in flags.overrides if not key.startswith(_MODEL) and key != "max_decisions"]:
            raise InputError(f"--set {strange[0]}: a fork's world is that of its journal. Only model.* may change.")
        horizon = flags.overrides.get("max_decisions", self.max_decisions)
        if isinstance(horizon, int) and horizon < at:
            raise InputError(f"--max-decisions counts from the start of the episode, so it must be {at} or more.")
        base_url = flags.base_url or (None if agent and agent != start.agent else start.base_url)
        if base_url and MASK in base_url:
            raise InputError("The journal's base URL held credentials, which are not stored. Give --base-url.")
        stage = replace(
            self._stage,
            scenario=self._stage.scenario.model_copy(update={"max_decisions": horizon}),
            guards=start.guards if guards is None else choose_guards(guards),
        )
        model = {f"{_MODEL}{key}": value for key, value in (start.model or {}).items()}
        overrides = {**({} if agent and agent != start.agent else model), **flags.overrides}
        grid = replace(flags, base_url=base_url, chaos=start.chaos, overrides=overrides)
        entrant = Entrant(agent, None if agent else start.agent, prompt=start.prompt)
        if planned := planned_cell(self.path):
            grid, entrant = (
                replace(grid, isolate=planned.isolate),
                replace(entrant, replies={} if agent else planned.replies),
            )
        # A fork is an inquiry: it starts with no snapshot of fixes, and teaches the file of them nothing.
        cell = grid.cell(stage, entrant, dry_run=True)
        cell = replace(cell, cwd=planned.cwd) if planned and not agent else cell
        eras = [*(start.fork.earlier if start.fork else ()), GuardsUntil(guards=start.guards, until=at)]
        earlier = tuple(era.model_copy(update={"until": min(era.until, at)}) for era in eras)
        fork = Fork(journal=str(self.path), at=at, agent=start.agent, earlier=earlier)
        return replace(cell, settings=cell.settings.model_copy(update={"fork": fork}), parent=self.past.before(at))


@contextlib.contextmanager
def forking(
    path: Path, at: int, agent: str | None, guards: str | None, flags: Grid, tell: Callable[[str], None]
) -> Iterator[Run]:
    forker = Forker(path, tell)
    start, cell = forker.past.start, forker.cell(at, agent, guards, flags)
    folder = flags.out or new_folder(start.world)
    with lay_out(folder, [(cell, start.seed, start.repeat)], None, flags.budget_usd) as jobs:
        yield Run(folder, jobs, Budget(flags.budget_usd), Staffing())
