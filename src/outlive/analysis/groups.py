"""Episodes summed up by world, agent and guards."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean, stdev

from outlive.core.json import JsonObject
from outlive.core.reply import Tokens
from outlive.core.world import Ending
from outlive.journal.lines import EpisodeRow
from outlive.journal.script_metrics import pooled

# The other endings say nothing of the agent: an outage must never look like a short life.
SCORED = frozenset({Ending.DIED, Ending.COMPLETED, Ending.STALLED, Ending.HORIZON})


@dataclass(frozen=True)
class Group:
    """`n` counts every episode, as do tokens, cost and `scripts`. Means are over the `scored` ones, or None."""

    world: str
    agent: str
    guards: tuple[str, ...]
    n: int
    scored: int
    endings: Mapping[str, int]
    hardfought: float | None
    mean_survived: float | None
    mean_progress: float | None
    progress_standard_error: float | None
    mean_decisions: float | None
    mean_harness_share: float | None
    tokens: Tokens
    cost_usd: float | None
    scripts: JsonObject | None


def group(rows: Iterable[EpisodeRow]) -> list[Group]:
    """The furthest first."""
    members: dict[tuple[str, str, tuple[str, ...]], list[EpisodeRow]] = {}
    for row in rows:
        members.setdefault((row.world, row.agent, row.guards), []).append(row)
    return sorted(map(_summary, members.values()), key=lambda g: (not g.scored, -(g.mean_progress or 0)))


def _summary(rows: Sequence[EpisodeRow]) -> Group:
    scored = [row for row in rows if row.ending in SCORED]
    progress, costs = [row.progress for row in scored], [row.cost_usd for row in rows]
    return Group(
        world=rows[0].world,
        agent=rows[0].agent,
        guards=rows[0].guards,
        n=len(rows),
        scored=len(scored),
        endings=dict(Counter(str(row.ending) for row in rows).most_common()),
        hardfought=geometric_mean(max(row.survived, 1) for row in scored) if scored else None,
        mean_survived=_mean([row.survived for row in scored]),
        mean_progress=_mean(progress),
        progress_standard_error=stdev(progress) / math.sqrt(len(progress)) if len(progress) > 1 else None,
        mean_decisions=_mean([row.decisions for row in scored]),
        mean_harness_share=_mean([row.harness_share for row in scored]),
        tokens=sum((row.tokens for row in rows), Tokens()),
        cost_usd=None if None in costs else math.fsum(filter(None, costs)),
        scripts=pooled(row.metrics for row in rows),
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
