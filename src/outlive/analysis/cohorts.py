"""Groups episodes into cohorts, which have the same agent and settings, and decides which episodes count in means."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from outlive.analysis.intervals import ENOUGH_SEEDS
from outlive.analysis.player import under_test
from outlive.analysis.survival import Lifetime
from outlive.analysis.variants import variants
from outlive.core.world import DEATHS, SCORED, Ending
from outlive.journal.lines import ActorRow, EpisodeRow, StartLine
from outlive.journal.summary import Summary


@dataclass(frozen=True, eq=False)
class Cohort:
    """The episodes of one group: those that share a world, an agent, a set of guards and all other settings.

    `settings` and `guard_versions` hold only what differs from other cohorts. `rows` has every episode, and `measured`
    has those that count in means, by seed. `starts` has the start line of each row. `replaced` has the journals whose
    episodes were played again. Where one seat was under test, a row has that seat's life: see `player.under_test`.
    """

    world: str
    agent: str
    guards: tuple[str, ...]
    settings: str
    guard_versions: Mapping[str, str]
    time_unit: str
    rows: Sequence[EpisodeRow]
    measured: Mapping[int, Sequence[EpisodeRow]]
    starts: Sequence[StartLine]
    replaced: Collection[Path]

    @property
    def has_real_tools(self) -> bool:
        """Whether these are sessions with real tools, or imported runs, which complete a task or fail it."""
        return self.world.startswith("tools:")

    @property
    def variant(self) -> str:
        """The settings and guard versions that set this cohort apart from others, as text."""
        versions = (f"{guard}.version={version}" for guard, version in self.guard_versions.items())
        return ", ".join(filter(None, (self.settings, *versions)))

    @property
    def too_few(self) -> bool:
        """Whether the cohort has too few measured seeds to draw a conclusion."""
        return len(self.measured) < ENOUGH_SEEDS

    @cached_property
    def measured_rows(self) -> list[EpisodeRow]:
        return [row for repeats in self.measured.values() for row in repeats]

    @cached_property
    def cut_short(self) -> int:
        """How many of the episodes that count in means were ended early, by the budget or by `max_decisions`."""
        return sum(map(is_cut_short, self.measured_rows))

    @cached_property
    def sample(self) -> list[list[Lifetime]]:
        """The lifetimes of all the episodes, grouped by seed. A life that did not end in death is censored."""
        return [
            [Lifetime(life.survived, life.ending in DEATHS) for life in lives_in(repeats)]
            for repeats in _by_seed(self.rows).values()
        ]


def is_cut_short(life: EpisodeRow | ActorRow) -> bool:
    """Whether the budget or the cap on decisions ended this life, so that its time and progress are lower bounds."""
    return life.ending is Ending.BUDGET or (life.ending is Ending.HORIZON and life.cause == "max_decisions")


def lives_in(rows: Iterable[EpisodeRow]) -> Iterator[EpisodeRow | ActorRow]:
    """Yield a row for each actor's life in these episodes. With a single actor, that is the episode's own row."""
    for row in rows:
        yield from row.actors or [row]


def cohorts(episodes: Sequence[Summary]) -> Iterator[Cohort]:
    """Group episodes into cohorts, each with the same world, agent, guards and other settings."""
    worlds: dict[str, list[Summary]] = {}
    for episode in episodes:
        worlds.setdefault(episode.row.world, []).append(episode)
    for world, own in worlds.items():
        time_unit = next(filter(None, (start.time_unit for start, _ in own)), "time units")
        replaced = {Path(row.journal).parent / start.replaces for start, row in own if row.journal and start.replaces}
        members: dict[tuple[str, tuple[str, ...], str, tuple[tuple[str, str], ...]], list[Summary]] = {}
        for episode, settings, versions in zip(own, variants(own), _guard_versions(own), strict=True):
            members.setdefault((episode.row.agent, episode.row.guards, settings, versions), []).append(episode)
        for (agent, guards, settings, versions), alike in members.items():
            starts, rows = [start for start, _ in alike], [under_test(row) for _, row in alike]
            measured = _by_seed(row for row in rows if _is_measured(row, replaced))
            yield Cohort(world, agent, guards, settings, dict(versions), time_unit, rows, measured, starts, replaced)


def _is_measured(row: EpisodeRow, replaced: set[Path]) -> bool:
    """Whether an episode counts in means: it has a score, or the budget ended it after at least one decision.

    The latter does not count if its journal is in `replaced`, the episodes that were played again.
    """
    if row.ending is Ending.BUDGET:
        return row.decisions > 0 and Path(row.journal or "") not in replaced
    return row.ending in SCORED


def _by_seed(rows: Iterable[EpisodeRow]) -> dict[int, list[EpisodeRow]]:
    seeds: dict[int, list[EpisodeRow]] = {}
    for row in rows:
        seeds.setdefault(row.seed, []).append(row)
    return seeds


def _guard_versions(episodes: Sequence[Summary]) -> list[tuple[tuple[str, str], ...]]:
    """For each episode, the (guard, version) of each of its guards whose version differs among the episodes."""
    played = [[(guard, start.guard_versions.get(guard, "1")) for guard in row.guards] for start, row in episodes]
    versions: dict[str, set[str]] = {}
    for own in played:
        for guard, version in own:
            versions.setdefault(guard, set()).add(version)
    return [tuple((guard, version) for guard, version in own if len(versions[guard]) > 1) for own in played]
