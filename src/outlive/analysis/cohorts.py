"""Which episodes belong together."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from outlive.analysis.survival import Life
from outlive.core.json import compact
from outlive.core.world import DEATHS, SCORED
from outlive.journal.lines import EpisodeRow, StartLine
from outlive.journal.summary import Summary

_SAID_ELSEWHERE = {"world", "agent", "guards", "seed", "repeat", "time_unit", "repeatable"}
_NO_PART_IN_PLAY = {"format", "outlive_version", "budget_usd", "fixes_snapshot", "replaces"}
_MAX_VALUE_CHARACTERS = 40


@dataclass(frozen=True, eq=False)
class Cohort:
    """The episodes of one world, agent and set of guards. `variant` names the other settings, where those vary."""

    world: str
    agent: str
    guards: tuple[str, ...]
    variant: str
    time_unit: str
    rows: Sequence[EpisodeRow]

    @cached_property
    def scored(self) -> list[list[EpisodeRow]]:
        return _units(row for row in self.rows if row.ending in SCORED)

    @cached_property
    def sample(self) -> list[list[Life]]:
        """Of every episode. One that was cut short is censored."""
        return [
            [Life(life.survived, life.ending in DEATHS) for row in unit for life in row.actors or [row]]
            for unit in _units(self.rows)
        ]


def _units(rows: Iterable[EpisodeRow]) -> list[list[EpisodeRow]]:
    """A repeat that played out exactly as another did is no new evidence, so the two are one unit."""
    units: dict[object, list[EpisodeRow]] = {}
    for index, row in enumerate(rows):
        units.setdefault((row.seed, row.digest) if row.digest else index, []).append(row)
    return list(units.values())


def cohorts(episodes: Sequence[Summary]) -> list[Cohort]:
    players: dict[tuple[str, str], list[Summary]] = {}
    for episode in episodes:
        players.setdefault((episode.row.world, episode.row.agent), []).append(episode)
    units = {row.world: start.time_unit for start, row in episodes if start.time_unit}
    members: dict[tuple[str, str, tuple[str, ...], str], list[EpisodeRow]] = {}
    for own in players.values():
        for (_, row), variant in zip(own, _variants([start for start, _ in own]), strict=True):
            members.setdefault((row.world, row.agent, row.guards, variant), []).append(row)
    return [Cohort(*key, units.get(key[0], "time units"), rows) for key, rows in members.items()]


def _variants(starts: Sequence[StartLine]) -> list[str]:
    """A setting that an older journal lacks is no difference."""
    version = next(filter(None, (start.world_version for start in starts)), None)  # a world that failed gave none
    keys = [
        compact(
            start.model_dump(exclude=_SAID_ELSEWHERE | _NO_PART_IN_PLAY)
            | {"world_version": start.world_version or version}
        )
        for start in starts
    ]
    flat = {key: dict(_flatten(json.loads(key))) for key in dict.fromkeys(keys)}
    names = dict.fromkeys(name for settings in flat.values() for name in settings)
    varied = [name for name in names if len({own[name] for own in flat.values() if name in own}) > 1]
    words = {key: ", ".join(f"{name}={own[name]}" for name in varied if name in own) for key, own in flat.items()}
    return [words[key] for key in keys]


def _flatten(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if name == "fork" and not prefix:
            yield name, f"{value['agent']}@{value['at']}" if isinstance(value, dict) else "no"
        elif isinstance(value, dict):
            yield from _flatten(value, "" if name == "scenario" else f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else compact(value).removesuffix(".0")
            yield prefix + name, text if len(text) <= _MAX_VALUE_CHARACTERS else f"#{crc32(ascii(text).encode()):08x}"
