"""Averages, for each agent, the figures that a world gives in `metrics.conduct`."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from outlive.analysis.cohorts import is_cut_short
from outlive.analysis.groups import GroupStats
from outlive.analysis.player import whole
from outlive.core.world import SCORED
from outlive.journal.lines import MAX_CONDUCT_FIGURES, EpisodeRow

MAX_AGENTS = 20
NOTE = "Conduct is the mean for one life. A dash means that the figure applied to none."
Figures = Mapping[str, float | None]


class Conduct(NamedTuple):
    """The `means` of one `agent`'s `lives` in a group. A mean is None if its figure applied to no life."""

    agent: str
    lives: int
    means: Figures


def by_agent(groups: Sequence[GroupStats]) -> dict[GroupStats, list[Conduct]]:
    """Average the conduct of each agent in each of a world's `groups` that has any, in the order of the seats.

    All the `means` have the same names, in the world's order. Every seed has the same weight.
    """
    found = {group: _lives_by_agent_and_seed(group) for group in groups}
    seeds = (lives for agents in found.values() for by_seed in agents.values() for lives in by_seed.values())
    names = list(dict.fromkeys(name for lives in seeds for life in lives for name in life))[:MAX_CONDUCT_FIGURES]
    return {
        group: [_conduct(agent, list(by_seed.values()), names) for agent, by_seed in agents.items()]
        for group, agents in found.items()
        if agents
    }


def label(group: GroupStats, conduct: Conduct, beside: Sequence[Conduct]) -> str:
    """Name an agent's figures. `beside` are all those of its group, which names them if there are no others."""
    is_own = conduct.agent == group.cohort.agent
    return group.label if is_own or len(beside) == 1 else f"{conduct.agent} in {group.label}"


def _lives_by_agent_and_seed(group: GroupStats) -> dict[str, dict[int, list[Figures]]]:
    found: dict[str, dict[int, list[Figures]]] = {}
    for row in group.cohort.measured_rows:
        for agent, figures in _lives(whole(row)):
            if agent in found or len(found) < MAX_AGENTS:
                found.setdefault(agent, {}).setdefault(row.seed, []).append(figures)
    return found


def _lives(row: EpisodeRow) -> Iterator[tuple[str, Figures]]:
    """Yield the agent and the figures of each life that counts. The episode's own are used if no actor has any."""
    actors = [(life, figures) for life in row.actors if (figures := life.conduct)]
    if not actors and row.conduct:
        yield row.agent, row.conduct
    for life, figures in actors:
        if life.ending in SCORED or is_cut_short(life):
            yield life.agent, figures


def _conduct(agent: str, seeds: Sequence[Sequence[Figures]], names: Sequence[str]) -> Conduct:
    def mean(name: str) -> float | None:
        known = ([value for life in lives if (value := life.get(name)) is not None] for lives in seeds)
        seed_means = [fmean(values) for values in known if values]
        return fmean(seed_means) if seed_means else None

    return Conduct(agent, sum(map(len, seeds)), {name: mean(name) for name in names})
