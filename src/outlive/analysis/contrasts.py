"""One group against another: which lasts longer, and what a guard does."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from outlive.analysis.cohorts import Cohort
from outlive.analysis.groups import Group
from outlive.analysis.guard_sets import guards_in
from outlive.analysis.intervals import ENOUGH_EPISODES, Measure, mean
from outlive.analysis.survival import log_rank
from outlive.journal.lines import EpisodeRow

_MAX_GROUPS_FOR_ALL_PAIRS = 6
_FIGURES: Mapping[str, Callable[[EpisodeRow], float | None]] = {
    "survived": lambda row: row.survived,
    "progress": lambda row: row.progress,
    "cost_usd": lambda row: row.cost_usd,
    "decisions": lambda row: row.decisions,
}
Way = Literal["together", "alone", "left_out"]
Verdict = Literal["helps", "harms", "mixed", "unclear", "too_few"]


@dataclass(frozen=True)
class Comparison:
    """The log-rank test of two groups, and the first's lead in `progress` on the seeds that both played."""

    world: str
    first: str
    second: str
    chi_square: float | None
    p: float | None
    progress: Measure | None
    too_few: bool


@dataclass(frozen=True)
class Effect:
    """With the guard, less without it, over `pairs` of seeds. So a helpful one is positive, whichever the `way`."""

    world: str
    agent: str
    variant: str | None
    guard: str
    way: Way
    pairs: int
    verdict: Verdict
    survived: Measure | None
    progress: Measure | None
    cost_usd: Measure | None
    decisions: Measure | None

    @property
    def is_priced(self) -> bool:
        return bool(self.cost_usd and self.cost_usd.value)


def comparisons(ranked: Sequence[Group]) -> Iterator[Comparison]:
    """Of one world's groups: every pair if they are few, or else the best that has enough runs with each other."""
    ranked = [group for group in ranked if group.scored]
    pairs: Iterable[tuple[Group, Group]] = itertools.combinations(ranked, 2)
    if len(ranked) > _MAX_GROUPS_FOR_ALL_PAIRS:
        best = min(ranked, key=lambda group: group.cohort.too_few)
        pairs = ((best, other) for other in ranked if other is not best)
    for first, second in pairs:
        chi_square, p = log_rank(first.cohort.sample, second.cohort.sample) or (None, None)
        lead = _differences(first.cohort, second.cohort)[1].get("progress")
        too_few = first.cohort.too_few or second.cohort.too_few
        yield Comparison(first.cohort.world, first.label, second.label, chi_square, p, lead, too_few)


def effects(cohorts: Sequence[Cohort]) -> Iterator[Effect]:
    """Of one world's cohorts, wherever those of an agent differ in just the right guards."""
    players: dict[tuple[str, str], dict[tuple[str, ...], Cohort]] = {}
    for cohort in cohorts:
        players.setdefault((cohort.agent, cohort.variant), {})[cohort.guards] = cohort
    for by_guards in players.values():
        every = guards_in(by_guards)
        contrasts: list[tuple[str, Way, tuple[str, ...], tuple[str, ...]]] = []
        if len(every) > 1:
            contrasts.append(("all", "together", every, ()))
        for guard in every:
            contrasts.append((guard, "alone", (guard,), ()))
            if len(every) > 1:
                contrasts.append((guard, "left_out", every, tuple(name for name in every if name != guard)))
        for guard, way, having, lacking in contrasts:
            if having in by_guards and lacking in by_guards:
                yield _effect(guard, way, by_guards[having], by_guards[lacking])


def _effect(guard: str, way: Way, having: Cohort, lacking: Cohort) -> Effect:
    pairs, found = _differences(having, lacking)
    signs = {found[name].sign for name in ("survived", "progress") if name in found} - {0}
    verdict: Verdict = "unclear" if not signs else "mixed" if len(signs) > 1 else "helps" if 1 in signs else "harms"
    verdict = "too_few" if pairs < ENOUGH_EPISODES else verdict
    return Effect(
        having.world, having.agent, having.variant or None, guard, way, pairs, verdict, *map(found.get, _FIGURES)
    )


def _differences(first: Cohort, second: Cohort) -> tuple[int, dict[str, Measure]]:
    """Seed by seed, with a seed's repeats averaged. A seed that either side did not score is left out."""
    ours, theirs = _by_seed(first), _by_seed(second)
    pairs = [(ours[seed], theirs[seed]) for seed in ours if seed in theirs]
    known = [name for name in _FIGURES if pairs and all(name in one and name in other for one, other in pairs)]
    return len(pairs), {name: mean([[one[name] - other[name]] for one, other in pairs]) for name in known}


def _by_seed(cohort: Cohort) -> dict[int, dict[str, float]]:
    seeds: dict[int, list[EpisodeRow]] = {}
    for row in itertools.chain(*cohort.scored):
        seeds.setdefault(row.seed, []).append(row)
    return {
        seed: {
            name: fmean(value(row) or 0 for row in rows)
            for name, value in _FIGURES.items()
            if None not in map(value, rows)
        }
        for seed, rows in seeds.items()
    }
