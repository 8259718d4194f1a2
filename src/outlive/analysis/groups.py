"""A cohort's episodes, summed up."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import stdev

from outlive.analysis.cohorts import Cohort
from outlive.analysis.intervals import Measure, geometric_mean, mean, share
from outlive.analysis.survival import Step, followed_until, kaplan_meier, restricted_mean
from outlive.core.json import JsonObject
from outlive.core.reply import Tokens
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


@dataclass(frozen=True)
class Cause:
    """`share` is of all the lives in scored episodes."""

    cause: str
    deaths: int
    share: Measure


@dataclass(frozen=True, eq=False)
class Group:
    """`measures` has those of `MEASURES` that the episodes can give. Totals count every episode, scored or not."""

    cohort: Cohort
    label: str
    measures: Mapping[str, Measure]
    restricted_to: float
    curve: Sequence[Step]
    causes: Sequence[Cause]

    @property
    def scored(self) -> int:
        return sum(map(len, self.cohort.scored))

    @property
    def endings(self) -> dict[str, int]:
        return dict(Counter(str(row.ending) for row in self.cohort.rows).most_common())

    @property
    def tokens(self) -> Tokens:
        return sum((row.tokens for row in self.cohort.rows), Tokens())

    @property
    def cost_usd(self) -> float | None:
        costs = [row.cost_usd for row in self.cohort.rows]
        return None if None in costs else math.fsum(filter(None, costs))

    @property
    def scripts(self) -> JsonObject | None:
        return pooled(row.metrics for row in self.cohort.rows)

    def value(self, name: str) -> float | None:
        return self.measures[name].value if name in self.measures else None

    def to_json(self) -> JsonObject:
        cohort, progress = self.cohort, [row.progress for unit in self.cohort.scored for row in unit]
        return {
            "world": cohort.world,
            "agent": cohort.agent,
            "guards": cohort.guards,
            "variant": cohort.variant or None,
            "label": self.label,
            "time_unit": cohort.time_unit,
            "n": len(cohort.rows),
            "scored": self.scored,
            "too_few": cohort.too_few,
            "endings": self.endings,
            **{name: self.value(name) for name in MEASURES},
            "restricted_to": self.restricted_to,
            "intervals": {name: self.measures[name].interval if name in self.measures else None for name in MEASURES},
            "progress_standard_error": stdev(progress) / math.sqrt(len(progress)) if len(progress) > 1 else None,
            "tokens": asdict(self.tokens),
            "cost_usd": self.cost_usd,
            "scripts": self.scripts,
            "causes": list(map(asdict, self.causes)),
            "curve": list(map(asdict, self.curve)),
        }


def sum_up(cohort: Cohort, label: str, restricted_to: float) -> Group:
    def each(value: Callable[[EpisodeRow], float]) -> list[list[float]]:
        return [list(map(value, unit)) for unit in cohort.scored]

    measures = {}
    if cohort.scored:
        measures = {
            "hardfought": geometric_mean(each(lambda row: row.survived)),
            "mean_survived": mean(each(lambda row: row.survived)).within(0),
            "mean_progress": mean(each(lambda row: row.progress)).within(0, 100),
            "mean_decisions": mean(each(lambda row: row.decisions)).within(0),
            "mean_harness_share": mean(each(lambda row: row.harness_share)).within(0, 1),
        }
        if all(row.cost_usd is not None for unit in cohort.scored for row in unit):
            measures["mean_cost_usd"] = mean(each(lambda row: row.cost_usd or 0)).within(0)
        if followed_until(cohort.sample) >= restricted_to:
            measures["restricted_mean"] = restricted_mean(cohort.sample, restricted_to)
    return Group(cohort, label, measures, restricted_to, kaplan_meier(cohort.sample), _causes(cohort))


def _causes(cohort: Cohort) -> list[Cause]:
    lives = [life for unit in cohort.scored for row in unit for life in row.actors or [row] if life.ending in SCORED]
    deaths = Counter(life.cause or str(life.ending) for life in lives if life.ending in DEATHS)
    return [Cause(cause, count, share(count / len(lives), len(cohort.scored))) for cause, count in deaths.most_common()]
