"""Re-executing a journal, to prove that its replies lead to what it records."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import outlive
from outlive.core.errors import InputError
from outlive.core.outcome import Code
from outlive.core.reply import Reply
from outlive.core.settings import SettingError
from outlive.core.world import Ending, Verdict
from outlive.engine.episode import Episode
from outlive.experiments.stage import Stage
from outlive.journal.lines import (
    EpisodeRow,
    EpisodeSettings,
    FinalLine,
    Line,
    ObservationLine,
    OutcomeLine,
    OverviewLine,
    ReplyLine,
    ScriptLine,
    StartLine,
)
from outlive.journal.reader import parse_line, read_journal
from outlive.journal.writer import Journal
from outlive.scripts.records import Kind

# What the world did. Wording may improve from release to release, and is not compared.
_COMPARED = {"decision", "actor", "time", "key", "state", "action", "params", "source", "status", "code", "duration"}
_COMPARED |= {"ok", "value", "trial"}
_COMPARED_AT_END = {"digest", "survived", "progress", "decisions", "ending", "cause", "metrics"}
_OF_THE_MACHINE = {"metrics": {"failed_checkpoints"}}
_FROM_OUTSIDE = (Ending.BUDGET, Ending.STOPPED, Ending.PROVIDER_ERROR, Ending.HARNESS_ERROR)


@dataclass(frozen=True)
class Verification:
    """`digest` is that of the re-execution, and `mismatch` describes the first difference."""

    decisions: int
    digest: str
    finished: bool
    mismatch: str | None


def verify(path: Path, tell: Callable[[str], None]) -> Verification:
    start, recorded = read_journal(path)
    stage = _restage(path, start)
    stage.kind.prepare(tell)
    produced: deque[Line | None] = deque()
    settings = EpisodeSettings.model_validate(start.model_dump())
    journal = Journal(None, lambda line: produced.extend(filter(_is_step, [parse_line(line)])))
    episode = stage.begin(settings, journal, list(filter(_is_script, read_journal(path)[1])))
    mismatch, finished = None, False
    try:
        _check_world(path, start, produced.popleft(), episode)
        for line in filter(_is_step, recorded):
            finished |= isinstance(line, EpisodeRow)
            if mismatch := _follow(episode, line, produced):
                if start.outlive_version != outlive.__version__:
                    mismatch += f" The guards of Outlive {start.outlive_version}, which wrote it, may differ from ours."
                break
    finally:
        row = episode.end(Verdict(Ending.STOPPED))
    return Verification(row.decisions, row.digest, finished, mismatch)


def _is_step(line: Line | None) -> bool:
    """Not what only onlookers see, or what an ending adds: the end itself is compared."""
    cut_short = isinstance(line, OutcomeLine) and line.code == Code.EPISODE_OVER
    cut_short |= isinstance(line, ScriptLine) and line.error is not None and line.error.kind == Kind.EPISODE_OVER
    return not cut_short and not isinstance(line, FinalLine | OverviewLine)


def _is_script(line: Line) -> bool:
    return isinstance(line, ScriptLine)


def _restage(path: Path, start: StartLine) -> Stage:
    if not start.repeatable:
        raise InputError(f"{path} cannot be re-executed: its world was not seeded, or did not start.")
    try:
        return Stage.restore(start)
    except SettingError as error:
        raise InputError(f"{path}, line 1: a setting is not valid here: {error}") from None


def _check_world(path: Path, start: StartLine, ours: Line | None, episode: Episode) -> None:
    if not isinstance(ours, StartLine) or not ours.repeatable:
        cause = episode.row.cause if episode.row else "games cannot be seeded on this machine (see `outlive doctor`)"
        raise InputError(f"{path} cannot be re-executed: {cause}.")
    if ours.world_version != start.world_version:
        raise InputError(
            f"{path} is from version {start.world_version} of its world, and this is version {ours.world_version}. "
            "It can be replayed, but not verified."
        )


def _follow(episode: Episode, line: Line, produced: deque[Line | None]) -> str | None:
    """Bring the re-execution up to a recorded line, and say how the two differ."""
    if isinstance(line, ReplyLine) and any(shown.actor == line.actor for shown in episode.pending()):
        reply = Reply(line.text, latency_s=line.latency_s, failure=line.failure, given_up=line.given_up)
        episode.submit(line.actor, reply)
    if isinstance(line, EpisodeRow):
        verdict = Verdict(line.ending, line.cause) if line.ending in _FROM_OUTSIDE else Verdict(Ending.UNFINISHED)
        return _difference("the end", line, episode.end(verdict), _COMPARED_AT_END)
    where = "the start" if isinstance(line, StartLine) else f"decision {line.decision}"
    ours = produced.popleft() if produced else None
    if ours is None or type(ours) is not type(line):
        ended = f", which ended as {episode.row.ending} ({episode.row.cause})" if episode.row else ""
        kind = "an observation" if isinstance(line, ObservationLine) else "a line"
        return f"At {where}, the journal has {kind} that the re-execution lacks{ended}."
    return _difference(where, line, ours, _COMPARED)


def _difference(where: str, theirs: Line, ours: Line, compared: set[str]) -> str | None:
    recorded, found = (
        line.model_dump(include=compared, exclude=_OF_THE_MACHINE, mode="json") for line in (theirs, ours)
    )
    for name in sorted(recorded, key=lambda name: name == "state"):
        if recorded[name] != found[name]:
            return f"At {where}, {name} is {str(recorded[name])[:80]} in the journal and {str(found[name])[:80]} now."
    return None
