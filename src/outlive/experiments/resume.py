"""`resume`: what is left to play in a folder."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from outlive.core.errors import InputError
from outlive.core.settings import SettingError
from outlive.core.world import SCORED
from outlive.experiments.crew import Crew
from outlive.experiments.past import Past
from outlive.experiments.plan import Cell, Job, claim, plan_files, read_plan
from outlive.experiments.run import Run, Staffing, prepare
from outlive.experiments.verify import check_repeatable
from outlive.files.errors import FileError
from outlive.journal.lines import EpisodeSettings
from outlive.journal.reader import UnstartedError, is_journal
from outlive.journal.summary import Summary, summarise
from outlive.journal.writer import numbered
from outlive.models.budget import Budget
from outlive.models.secrets import MASK


@contextlib.contextmanager
def resuming(
    folder: Path, staffing: Staffing, budget_usd: float | None, base_url: str | None, tell: Callable[[str], None]
) -> Iterator[Run]:
    """The folder is held meanwhile. What is given here replaces what the run began with."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'give the folder of the run' if folder.exists() else 'there is no such folder'}.")
    folder, paths = folder.absolute(), plan_files(folder)
    if not paths and not any(map(is_journal, folder.glob("*.jsonl"))):
        raise InputError(f"{folder} holds no run and no journal.")
    with claim([folder / "resume", *paths]):
        plans = [read_plan(path) for path in paths]
        found = dict(_journals(folder))
        jobs = []
        for plan in plans:
            cells = [Cell(**dict(stored)) for stored in plan.cells]
            jobs += [Job(cells[at], seed, repeat, folder / name) for at, seed, repeat, name in plan.episodes]
        planned = {job.path for job in jobs}
        replaced = {folder / each.start.replaces for each in found.values() if each.start.replaces}
        for path, (start, _) in found.items():
            if path not in planned and start.agent != "play":  # which only its player could go on with
                jobs.append(
                    Job(Cell(EpisodeSettings.model_validate(start.model_dump())), start.seed, start.repeat, path)
                )
        left = [job for job in jobs if job.path not in replaced and not _is_over(found.get(job.path))]
        ready = {cell: _ready(cell, base_url) for cell in dict.fromkeys(job.cell for job in left)}
        left = [_next_attempt(replace(job, cell=ready[job.cell]), found.get(job.path), tell) for job in left]
        limits = [plan.budget_usd for plan in plans] or [each.start.budget_usd for each in found.values()][:1]
        if budget_usd is None and any(limits):
            budget_usd = sum(filter(None, limits))
        budget = Budget(budget_usd, sum(each.row.cost_usd or 0 for each in found.values()))
        staffing = replace(staffing, jobs=staffing.jobs or max((plan.jobs or 0 for plan in plans), default=0) or None)
        _check(left, found, budget, staffing, tell)
        yield Run(folder, left, budget, staffing)


def _journals(folder: Path) -> Iterator[tuple[Path, Summary]]:
    for path in filter(is_journal, sorted(folder.glob("*.jsonl"))):
        with contextlib.suppress(UnstartedError):
            yield path, summarise(path)


def _is_over(summary: Summary | None) -> bool:
    return summary is not None and summary.row.ending in SCORED


def _ready(cell: Cell, base_url: str | None) -> Cell:
    settings, parent = cell.settings, None
    if not base_url and settings.base_url and MASK in settings.base_url:
        raise InputError(f"The base URL of {settings.agent} held credentials, which are not stored. Give --base-url.")
    if settings.fork:
        with contextlib.suppress(FileError):  # by now the fork's own journal may hold all that it needs
            parent = Past.read(Path(settings.fork.journal)).before(settings.fork.at)
    return replace(cell, base_url=base_url or settings.base_url, parent=parent)


def _next_attempt(job: Job, found: Summary | None, tell: Callable[[str], None]) -> Job:
    fork = job.cell.settings.fork
    if fork and not job.cell.parent and (found.row.decisions if found else 0) < fork.at - 1:
        raise InputError(f"{job.path} is a fork of {fork.journal}, which can no longer be read.")
    if not found or found.start.repeatable:
        return job
    names = (job.path.with_name(numbered(f"{job.path.stem}-again", attempt, ".jsonl")) for attempt in range(1, 10**6))
    path = next(name for name in names if not name.exists() or not name.stat().st_size)
    tell(f"{job.path.name} cannot be re-executed, and is kept. A new attempt is {path.name}.")
    settings = job.cell.settings.model_copy(update={"replaces": job.path.name})
    return replace(job, cell=replace(job.cell, settings=settings), path=path)


def _check(
    jobs: Sequence[Job], found: dict[Path, Summary], budget: Budget, staffing: Staffing, tell: Callable[[str], None]
) -> None:
    """Before anything is played or paid for."""
    prepare({job.cell.settings.world for job in jobs}, staffing, tell)
    crew, checked = Crew(budget), set[tuple[str, str | None]]()
    for job in jobs:
        try:
            stage = crew.lineup(job.cell).stage
        except SettingError as error:
            raise InputError(f"{job.path}: a setting is not valid here: {error}") from None
        start = found[job.path].start if job.path in found else None
        if start and not staffing.cluster and (start.world, start.world_version) not in checked:
            checked.add((start.world, start.world_version))
            check_repeatable(job.path, start, stage, "resumed")
