"""`resume`: what is left to play in a folder."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from outlive.core.errors import InputError
from outlive.core.settings import SettingError
from outlive.core.world import SCORED
from outlive.experiments.crew import Crew
from outlive.experiments.past import Past
from outlive.experiments.plan import Cell, Job, change_budget, claim, plan_files, read_plan
from outlive.experiments.registry import is_held
from outlive.experiments.run import Run, Staffing, prepare
from outlive.experiments.verify import check_repeatable
from outlive.files.errors import FileError
from outlive.journal.lines import EpisodeSettings
from outlive.journal.reader import UnstartedError, is_journal
from outlive.journal.summary import Summary, summarise
from outlive.models.budget import Budget
from outlive.models.secrets import MASK, redact


@contextlib.contextmanager
def resuming(
    folder: Path, staffing: Staffing, budget_usd: float | None, base_urls: Sequence[str], tell: Callable[[str], None]
) -> Iterator[Run]:
    """The folder is held meanwhile. What is given here replaces what the run began with."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'give the folder of the run' if folder.exists() else 'there is no such folder'}.")
    paths = plan_files(folder := folder.absolute())
    if not paths and not any(map(is_journal, folder.glob("*.jsonl"))):
        raise InputError(f"{folder} holds no run and no journal.")
    with claim([folder / "resume", *paths]):
        found = dict(_journals(folder))
        replaced = {folder / each.start.replaces for each in found.values() if each.start.replaces}

        def is_left(job: Job) -> bool:
            return job.path not in replaced and not (job.path in found and found[job.path].row.ending in SCORED)

        parts = [part for part in _parts(paths, found) if any(map(is_left, part.jobs))]
        left = [job for part in parts for job in part.jobs if is_left(job)]
        servers = _servers({job.cell.settings.base_url for job in left if job.cell.settings.model}, base_urls)
        ready = {cell: _ready(cell, servers) for cell in dict.fromkeys(job.cell for job in left)}
        left = [_next_attempt(replace(job, cell=ready[job.cell]), found.get(job.path), tell) for job in left]
        spent_usd = sum(found[job.path].row.cost_usd or 0 for part in parts for job in part.jobs if job.path in found)
        budget = Budget(budget_usd or _limit_usd(parts), spent_usd)
        staffing = replace(staffing, jobs=staffing.jobs or max((part.workers for part in parts), default=0) or None)
        _check(left, found, budget, staffing, tell)
        if budget_usd and len(parts) == 1 and parts[0].plan:
            change_budget(parts[0].plan, budget_usd)
        yield Run(folder, left, budget, staffing)


class _Part(NamedTuple):
    """One of the runs that share a folder. Journals that have no `plan` are a part for each budget."""

    plan: Path | None
    budget_usd: float | None
    workers: int
    jobs: list[Job]


def _parts(plans: Sequence[Path], found: dict[Path, Summary]) -> list[_Part]:
    parts = []
    for path in plans:
        plan = read_plan(path)
        cells, folder = [Cell(**dict(stored)) for stored in plan.cells], path.parent
        jobs = [Job(cells[at], seed, repeat, folder / name) for at, seed, repeat, name in plan.episodes]
        parts.append(_Part(path, plan.budget_usd, plan.jobs or 0, jobs))
    known, strays = {job.path.name: (part, job) for part in parts for job in part.jobs}, dict[float | None, _Part]()
    for path in sorted(found, key=lambda path: len(path.name)):  # a new attempt's name is longer than the old one's
        start = found[path].start
        if path.name in known or is_held(start.agent):
            continue
        settings = EpisodeSettings.model_validate(start.model_dump())
        if start.replaces in known:
            part, old = known[start.replaces]
            cell = replace(old.cell, settings=settings)
        else:
            part, cell = strays.setdefault(start.budget_usd, _Part(None, start.budget_usd, 0, [])), Cell(settings)
        part.jobs.append(job := Job(cell, start.seed, start.repeat, path))
        known[path.name] = part, job
    return [*parts, *strays.values()]


def _limit_usd(parts: Sequence[_Part]) -> float | None:
    if len(parts) > 1 and any(part.budget_usd for part in parts):
        raise InputError(
            f"{len(parts)} runs here are unfinished, with separate budgets. Give one --budget for them all."
        )
    return parts[0].budget_usd if parts else None


def _servers(stored: set[str | None], given: Sequence[str]) -> dict[str | None, str]:
    """A given URL restores the credentials of the one that it matches, or else replaces the only one."""
    servers: dict[str | None, str] = {}
    for url in given:
        if redact(url) not in stored and len(stored) > 1:
            names = ", ".join(sorted(each or "a provider's own" for each in stored))
            raise InputError(
                f"--base-url: the agents left use several servers ({names}), so it is unclear which moved."
            )
        servers[redact(url) if redact(url) in stored else next(iter(stored), None)] = url
    return servers


def _journals(folder: Path) -> Iterator[tuple[Path, Summary]]:
    for path in filter(is_journal, sorted(folder.glob("*.jsonl"))):
        try:
            yield path, summarise(path)
        except UnstartedError:
            continue
        except FileError as error:
            raise InputError(f"{error} If you move it away, its episode is played anew.") from None


def _ready(cell: Cell, servers: dict[str | None, str]) -> Cell:
    settings, parent = cell.settings, None
    base_url = servers.get(settings.base_url, settings.base_url) if settings.model else None
    if base_url and MASK in base_url:
        raise InputError(f"The base URL of {settings.agent} held credentials, which are not stored. Give --base-url.")
    if settings.fork:
        with contextlib.suppress(FileError):  # by now the fork's own journal may hold all that it needs
            parent = Past.read(Path(settings.fork.journal)).before(settings.fork.at)
    settings = settings.model_copy(update={"base_url": base_url and redact(base_url)})
    return replace(cell, settings=settings, base_url=base_url, parent=parent)


def _next_attempt(job: Job, found: Summary | None, tell: Callable[[str], None]) -> Job:
    fork = job.cell.settings.fork
    if fork and not job.cell.parent and (found.row.decisions if found else 0) < fork.at - 1:
        raise InputError(f"{job.path} is a fork of {fork.journal}, which can no longer be read.")
    if not found or found.start.repeatable:
        return job
    again = job.again()
    tell(f"{job.path.name} cannot be re-executed, and is kept. A new attempt is {again.path.name}.")
    return again


def _check(
    jobs: Sequence[Job], found: dict[Path, Summary], budget: Budget, staffing: Staffing, tell: Callable[[str], None]
) -> None:
    """Before anything is played or paid for."""
    prepare(dict.fromkeys(job.cell for job in jobs), staffing, tell)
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
