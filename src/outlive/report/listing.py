"""Chooses the episodes and residents that the report lists, and gives each episode its name in the page's address."""

import itertools
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from outlive.analysis.groups import GroupStats
from outlive.analysis.player import under_test, whole
from outlive.analysis.study import Study
from outlive.journal.lines import ActorRow, EpisodeRow, StartLine

MAX_LISTED = 5_000
MAX_LISTED_RESIDENTS = 5_000


@dataclass(frozen=True, eq=False)
class Listed:
    """An episode in the report's list. `key` names it in the address, and `file` is its journal's short path."""

    key: str
    file: str
    group: GroupStats
    start: StartLine
    row: EpisodeRow
    residents: tuple[ActorRow, ...]

    @property
    def result(self) -> EpisodeRow:
        """What the episode's line in the list shows: the player's life, if one seat was under test."""
        return under_test(self.row)

    @property
    def why_command(self) -> str:
        return f"outlive why {shlex.quote(self.file)}"


def list_episodes(study: Study, folder: Path, embedded: Collection[str]) -> list[Listed]:
    """List the episodes by group and seed, up to the limits. Those whose journals are `embedded` are always there.

    `folder` is the report's own.
    """
    episodes = [
        (group, start, row)
        for world in study.worlds
        for group in world.groups
        for start, row in sorted(zip(group.cohort.starts, map(whole, group.cohort.rows), strict=True), key=_by_seed)
    ]
    room = MAX_LISTED - len(embedded)
    room_for_residents = MAX_LISTED_RESIDENTS
    listed: dict[str, Listed] = {}
    for group, start, row in episodes:
        if row.journal not in embedded:
            if room <= 0:
                continue
            room -= 1
        residents = row.actors if 1 < len(row.actors) <= room_for_residents else ()
        room_for_residents -= len(residents)
        file = _display_path(Path(row.journal), folder) if row.journal else ""
        key = _free_key(file.removesuffix(".jsonl") or f"seed{row.seed}", listed)
        listed[key] = Listed(key, file, group, start, row, residents)
    return list(listed.values())


def _by_seed(episode: tuple[StartLine, EpisodeRow]) -> tuple[int, int]:
    start, _ = episode
    return start.seed, start.repeat


def _free_key(name: str, taken: Collection[str]) -> str:
    """`name` without what an address cannot hold, and with a number after it if it is `taken`."""
    name = "".join(character if character.isprintable() else "_" for character in name)
    numbered = (f"{name}~{number}" for number in itertools.count(2))
    return next(key for key in itertools.chain([name], numbered) if key not in taken)


def _display_path(journal: Path, folder: Path) -> str:
    """A journal's path as the report shows it: relative to `folder`, or else just its last two parts."""
    if journal.is_relative_to(folder):
        return str(journal.relative_to(folder))
    return f"{journal.parent.name}/{journal.name}"
