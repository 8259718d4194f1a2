"""Writes the report: one self-contained HTML file that makes no network request."""

import base64
import hashlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from outlive.analysis import conclusions, conduct, findings, formatting, milestones
from outlive.analysis.cohorts import is_cut_short
from outlive.analysis.outages import outages
from outlive.analysis.residents import residents
from outlive.analysis.study import Study
from outlive.core.text import plain
from outlive.core.version import __version__
from outlive.core.world import DEATHS, SCORED
from outlive.files.errors import FileError
from outlive.files.text import atomic_write
from outlive.journal.files import journals_of_run
from outlive.journal.lines import ActorRow, EpisodeRow
from outlive.journal.summary import Summary, summaries
from outlive.journal.writer import numbered
from outlive.report import figures, settings
from outlive.report.listing import list_episodes
from outlive.report.post_mortems import Accounts, gather_accounts
from outlive.report.replays import pack_replays

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("journal.js", "screen.js", "steps.js", "player.js", "post_mortem.js", "episodes.js", "page.js")
_GENERATOR_TAG = b'<meta name="generator" content="Outlive '


def report_path(folder: Path) -> Path:
    """The path for a new report in `folder`: report.html, or a numbered name if a file of the user's has that one."""
    names = (folder / numbered("report", attempt, ".html") for attempt in itertools.count(1))
    return next(path for path in names if not path.exists() or _is_report(path))


def _is_report(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _GENERATOR_TAG in file.read(1024)
    except OSError:
        return False


def write_report(study: Study, path: Path, embed: Sequence[Path] = ()) -> None:
    """Write the report of `study` to `path` atomically, or raise `OSError`.

    `embed` has the paths of journals whose replays must be included in the page.
    """
    with atomic_write(path) as draft:
        draft.write_text(_render(study, path.absolute().parent, embed), encoding="utf-8")


def _render(study: Study, folder: Path, embed: Sequence[Path]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    script = "\n".join(['"use strict";', *((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)])
    packed = pack_replays(study, embed)
    episodes = list_episodes(study, folder, packed)
    accounts = gather_accounts(episodes, packed)
    groups = [group for world in study.worlds for group in world.groups]
    return environment.get_template("page.html").render(
        study=study,
        version=__version__,
        episodes=episodes,
        accounts=accounts,
        catalogue=[_catalogue_entry(each) for each in accounts.values()],
        group_numbers={group: number for number, group in enumerate(groups, 1)},
        packed=packed,
        style=Markup((_ASSETS / "page.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        conclusions=conclusions,
        conduct=conduct,
        figures=figures,
        findings=findings,
        formatting=formatting,
        milestones=milestones,
        settings=settings,
        outages=outages,
        residents=residents,
        is_cut_short=is_cut_short,
        address=_address,
        deaths=DEATHS,
        scored=SCORED,
    )


def _address(**parts: str | int) -> str:
    """A link within the page, such as `#episode=expert-seed1&view=why`. Empty parts are left out."""
    return "#" + urlencode({name: value for name, value in parts.items() if value != ""}, errors="replace")


def _catalogue_entry(accounts: Accounts) -> dict[str, object]:
    """What the page's script knows of a listed episode: how to recognise its journal, and its post-mortems."""
    episode = accounts.episode
    row = episode.row
    lives: dict[str, EpisodeRow | ActorRow] = {life.actor: life for life in episode.residents}
    lives = lives or {accounts.main_actor: row}
    return {
        "key": episode.key,
        "file": episode.file,
        "label": episode.group.label,
        "command": episode.why_command,
        "repeat": episode.start.repeat,
        "main_actor": accounts.main_actor,
        "lives": [_life_entry(actor, life, accounts) for actor, life in lives.items()],
        **row.model_dump(include={"world", "agent", "guards", "seed", "digest", "ending", "decisions", "rewound_at"}),
    }


def _life_entry(actor: str, life: EpisodeRow | ActorRow, accounts: Accounts) -> dict[str, object]:
    cause = formatting.one_line(life.cause or "")
    return {"actor": actor, "ending": life.ending, "cause": cause, **asdict(accounts.of(life))}


def report_folder(folder: Path, known: Sequence[Summary], tell: Callable[[str], None]) -> tuple[Study, Path | None]:
    """Write the HTML report on all the journals in `folder`, and return the statistics and the report's path.

    `known` are episodes that were read already. `tell` is called with warnings. The path is None if there is no
    episode, or the report could not be written.
    """
    own = {Path(str(row.journal)).name for _, row in known}
    others = (path for path in journals_of_run(folder) if path.name not in own)
    left_out: list[str] = []
    study = Study.of([*summaries(others, left_out.append, strict=False), *known], left_out)
    for sentence in left_out:
        tell(sentence)
    if not study.episodes:
        return study, None
    try:
        path = report_path(folder)
        write_report(study, path)
    except (OSError, FileError) as error:
        cause = getattr(error, "strerror", error)
        tell(f"Warning: no report was written: {cause}. Later, run: outlive report {folder}")
        return study, None
    return study, path
