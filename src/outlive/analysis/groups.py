"""The summary statistics of one cohort: means, a survival curve and the causes of death."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import stdev

from outlive.analysis.cohorts import Cohort, is_cut_short, lives_in
from outlive.analysis.intervals import Estimate, average, geometric_mean, mean, proportion
from outlive.analysis.ledger import Ledger, ledger_of
from outlive.analysis.player import Everyone, everyone
from outlive.analysis.survival import CurvePoint, followed_until, kaplan_meier, restricted_mean
from outlive.analysis.tasks import PassK, pass_k
from outlive.core.agent import Tokens
from outlive.core.json import JsonObject
from outlive.core.world import DEATHS, SCORED
from outlive.journal.lines import EpisodeRow
from outlive.journal.script_metrics import pooled

MEASURES = (
    "hardfought",
    "mean_survived",
    "restricted_mean",
    "mean_progress",
    "mean_decisions",
    "mean_harness_share",
    "mean_cost_usd",
)
_GROW_WITH_LIFE = ("hardfought", "mean_survived", "mean_progress")


@dataclass(frozen=True)
class Cause:
    """A cause of death, with its count and its `share` of the measured lives. Every seed has the same weight."""

    cause: str
    deaths: int
    share: Estimate


@dataclass(frozen=True, eq=False)
class GroupStats:
    """The statistics of one group of like episodes, which are one row of the ranking.

    `measures` has estimates by name, such as `mean_progress`. `may_outrank` has the labels of groups ranked above this
    one whose lead is unproven, because lives were cut short. Groups that are `tied` share a `rank`, and one with too
    few seeds has none.
    """

    cohort: Cohort
    label: str
    measures: Mapping[str, Estimate]
    restricted_to: float
    curve: Sequence[CurvePoint]
    causes: Sequence[Cause]
    ledger: Ledger
    pass_k: Sequence[PassK]
    may_outrank: Sequence[str] = ()
    rank: int | None = None
    tied: bool = False

    @property
    def scored(self) -> int:
        """The number of episodes that ended with a score."""
        return sum(row.ending in SCORED for row in self.cohort.rows)

    @property
    def lower_bounds(self) -> tuple[str, ...]:
        """The names of the measures that are only lower bounds, because lives were cut short."""
        return _GROW_WITH_LIFE if self.cohort.cut_short else ()

    @property
    def endings(self) -> dict[str, int]:
        """The number of episodes with each ending, the commonest first."""
        return dict(Counter(str(row.ending) for row in self.cohort.rows).most_common())

    @property
    def tokens(self) -> Tokens:
        return sum((row.tokens for row in self.cohort.rows), Tokens())

    @property
    def cost_usd(self) -> float | None:
        """The total cost, or None if any episode's cost is unknown."""
        costs = [row.cost_usd for row in self.cohort.rows]
        return None if None in costs else math.fsum(filter(None, costs))

    @property
    def unconfirmed_usd(self) -> float:
        """The most that requests which got no answer may have added to the total cost."""
        return math.fsum(row.unconfirmed_usd for row in self.cohort.rows)

    @property
    def mean_unconfirmed_usd(self) -> float:
        """The most that unanswered model requests may have added to the mean cost of an episode, in dollars."""
        seeds = [[row.unconfirmed_usd for row in repeats] for repeats in self.cohort.measured.values()]
        return average(list(map(average, seeds))) if seeds else 0

    @property
    def scripts(self) -> JsonObject | None:
        """The metrics of the agent's JavaScript scripts, such as `first_pass_rate`, over all episodes. None if off."""
        return pooled(row.metrics for row in self.cohort.rows)

    @property
    def everyone(self) -> Everyone | None:
        """If the group's results are those of one seat, the means of all the actors. Otherwise None."""
        return everyone(self.cohort.measured_rows)

    def value(self, name: str) -> float | None:
        """The point estimate of one of `MEASURES`, or None if the group lacks it."""
        return self.measures[name].value if name in self.measures else None

    def to_json(self) -> JsonObject:
        cohort = self.cohort
        progress = [average([row.progress for row in repeats]) for repeats in cohort.measured.values()]
        return {
            "world": cohort.world,
            "agent": cohort.agent,
            "guards": cohort.guards,
            "variant": cohort.variant or None,
            "label": self.label,
            "time_unit": cohort.time_unit,
            "n": len(cohort.rows),
            "scored": self.scored,
            "seeds": len(cohort.measured),
            "cut_short": cohort.cut_short,
            "lower_bounds": self.lower_bounds,
            "may_outrank": self.may_outrank,
            "rank": self.rank,
            "tied": self.tied,
            "too_few": cohort.too_few,
            "endings": self.endings,
            **{name: self.value(name) for name in MEASURES},
            "everyone": self.everyone._asdict() if self.everyone else None,
            "restricted_to": self.restricted_to,
            "intervals": {name: self.measures[name].interval if name in self.measures else None for name in MEASURES},
            "progress_standard_error": stdev(progress) / math.sqrt(len(progress)) if len(progress) > 1 else None,
            "tokens": asdict(self.tokens),
            "cost_usd": self.cost_usd,
            "unconfirmed_usd": self.unconfirmed_usd,
            "scripts": self.scripts,
            "ledger": asdict(self.ledger),
            "pass_k": [{"k": each.k, "tasks": each.tasks, **asdict(each.chance)} for each in self.pass_k],
            "causes": list(map(asdict, self.causes)),
            "curve": list(map(asdict, self.curve)),
        }


def group_stats(cohort: Cohort, label: str, restricted_to: float, *, has_task: bool) -> GroupStats:
    """Compute a group's means, survival curve and causes of death.

    The restricted mean survival time counts no life beyond the time `restricted_to`. `has_task` says whether the
    world has a task that an episode completes or fails.
    """

    def by_seed(value: Callable[[EpisodeRow], float]) -> list[list[float]]:
        return [list(map(value, unit)) for unit in cohort.measured.values()]

    measures = {}
    if cohort.measured:
        measures = {
            "hardfought": geometric_mean(by_seed(lambda row: row.survived)),
            "mean_survived": mean(by_seed(lambda row: row.survived)).clipped(0),
            "mean_progress": mean(by_seed(lambda row: row.progress)).clipped(0, 100),
            "mean_decisions": mean(by_seed(lambda row: row.decisions)).clipped(0),
            "mean_harness_share": mean(by_seed(lambda row: row.harness_share)).clipped(0, 1),
        }
        if all(row.cost_usd is not None for row in cohort.measured_rows):
            measures["mean_cost_usd"] = mean(by_seed(lambda row: row.cost_usd or 0)).clipped(0)
        if followed_until(cohort.sample) >= restricted_to:
            measures["restricted_mean"] = restricted_mean(cohort.sample, restricted_to)
    return GroupStats(
        cohort=cohort,
        label=label,
        measures=measures,
        restricted_to=restricted_to,
        curve=kaplan_meier(cohort.sample),
        causes=_causes(cohort),
        ledger=ledger_of(cohort.rows, has_task=has_task),
        pass_k=pass_k(cohort) if has_task else (),
    )


def _causes(cohort: Cohort) -> list[Cause]:
    """The cohort's causes of death, the commonest first."""
    deaths = Counter[str]()
    shares = defaultdict[str, float](float)
    for repeats in cohort.measured.values():
        lives = [life for life in lives_in(repeats) if life.ending in SCORED or is_cut_short(life)]
        seed_deaths = Counter(life.cause or str(life.ending) for life in lives if life.ending in DEATHS)
        deaths.update(seed_deaths)
        for cause, count in seed_deaths.items():
            shares[cause] += count / len(lives)
    seeds = len(cohort.measured)
    return [Cause(cause, count, proportion(shares[cause] / seeds, seeds)) for cause, count in deaths.most_common()]
