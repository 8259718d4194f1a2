"""Each actor's mean results over a group's episodes, in a world with several actors."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from outlive.analysis.cohorts import Cohort, is_cut_short
from outlive.analysis.player import whole
from outlive.core.world import Ending
from outlive.journal.lines import ActorRow


@dataclass(frozen=True)
class Resident:
    """One actor's means, total cost and `endings`. With `is_cut_short`, its time and progress are lower bounds."""

    actor: str
    agent: str
    survived: float
    progress: float
    decisions: float
    cost_usd: float | None
    endings: str
    is_cut_short: bool


def residents(cohort: Cohort) -> list[Resident]:
    """Sum up each actor's lives in the episodes that count in means. The list is empty if there is a single actor."""
    by_actor: dict[str, list[ActorRow]] = {}
    for row in cohort.measured_rows:
        for life in whole(row).actors:
            by_actor.setdefault(life.actor, []).append(life)
    found = []
    for lives in by_actor.values():
        costs = [life.cost_usd for life in lives]
        fates = Counter(map(_fate, lives))
        resident = Resident(
            actor=lives[0].actor,
            agent=lives[0].agent,
            survived=fmean(life.survived for life in lives),
            progress=fmean(life.progress for life in lives),
            decisions=fmean(life.decisions for life in lives),
            cost_usd=None if None in costs else sum(filter(None, costs)),
            endings=", ".join(f"{count} {fate}" for fate, count in fates.most_common()),
            is_cut_short=any(is_cut_short(life) or life.ending is Ending.STOPPED for life in lives),
        )
        found.append(resident)
    return found


def _fate(life: ActorRow) -> str | None:
    if life.ending is Ending.DIED:
        return life.cause
    return "given up" if life.ending is Ending.HARNESS_ERROR else "alive"
