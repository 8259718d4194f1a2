"""All the statistics of a set of episodes, world by world."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from outlive.analysis import conduct
from outlive.analysis.cohorts import Cohort, cohorts
from outlive.analysis.contrasts import Comparison, Effect, comparisons, effects
from outlive.analysis.formatting import format_guards, guards_in
from outlive.analysis.groups import GroupStats, group_stats
from outlive.analysis.ledger import Ledger, ledger_of
from outlive.analysis.milestones import reached
from outlive.analysis.player import player_json
from outlive.analysis.ranking import rank
from outlive.analysis.survival import followed_until
from outlive.core.json import JsonObject
from outlive.core.world import SCORED, Ending
from outlive.journal.lines import EpisodeRow
from outlive.journal.summary import Summary


@dataclass(frozen=True)
class WorldStats:
    """One world's statistics: its groups from best to worst, their comparisons, and what the guards did."""

    world: str
    time_unit: str
    groups: Sequence[GroupStats]
    comparisons: Sequence[Comparison]
    effects: Sequence[Effect]
    ledger: Ledger

    @property
    def guards(self) -> tuple[str, ...]:
        """Every guard that any of the groups played with."""
        return guards_in(group.cohort.guards for group in self.groups)

    @property
    def has_real_tools(self) -> bool:
        return self.groups[0].cohort.has_real_tools

    @property
    def effects_by_agent(self) -> dict[str, list[Effect]]:
        """The guard effects, grouped under a label for the agent and its settings."""
        found: dict[str, list[Effect]] = {}
        for effect in self.effects:
            label = f"{effect.agent} ({effect.variant})" if effect.variant else effect.agent
            found.setdefault(label, []).append(effect)
        return found


@dataclass(frozen=True)
class Study:
    """Episodes, with the statistics of each world. `left_out` has a message for each unreadable journal."""

    episodes: Sequence[Summary]
    worlds: Sequence[WorldStats]
    left_out: Sequence[str] = ()

    @classmethod
    def of(cls, episodes: Sequence[Summary], left_out: Sequence[str] = ()) -> "Study":
        """Compute the statistics of `episodes`."""
        worlds: dict[str, list[Cohort]] = {}
        for cohort in cohorts(episodes):
            worlds.setdefault(cohort.world, []).append(cohort)
        return cls(episodes, list(map(_world_stats, worlds.values())), left_out)

    def to_json(self) -> JsonObject:
        return {
            "episodes": [_episode_json(row) for _, row in self.episodes],
            "groups": [group for world in self.worlds for group in _groups_json(world)],
            "comparisons": [asdict(each) for world in self.worlds for each in world.comparisons],
            "effects": [asdict(each) for world in self.worlds for each in world.effects],
        }


def _episode_json(row: EpisodeRow) -> JsonObject:
    stored = row.model_dump(mode="json")
    return {"player": player_json(row), **stored} if row.player else stored


def _groups_json(world: WorldStats) -> list[JsonObject]:
    milestones = {group: each._asdict() for group, each in reached(world.groups).items()}
    conducts = {group: [each._asdict() for each in own] for group, own in conduct.by_agent(world.groups).items()}
    return [
        {**group.to_json(), "milestones": milestones.get(group), "conduct": conducts.get(group)}
        for group in world.groups
    ]


def _world_stats(members: Sequence[Cohort]) -> WorldStats:
    # Restricted means are comparable only with a common limit, which must not pass the known part of any curve.
    longest = max(life.time for cohort in members for unit in cohort.sample for life in unit)
    scored = [cohort for cohort in members if any(row.ending in SCORED for row in cohort.rows)]
    large_enough = [cohort for cohort in scored if not cohort.too_few] or scored
    until = min([longest, *(followed_until(cohort.sample) for cohort in large_enough)])
    is_completed = (row.ending is Ending.COMPLETED for cohort in members for row in cohort.rows)
    has_task = members[0].has_real_tools or any(is_completed)
    labelled = zip(members, _labels(members), strict=True)
    groups = rank([group_stats(cohort, label, until, has_task=has_task) for cohort, label in labelled])
    return WorldStats(
        world=members[0].world,
        time_unit=members[0].time_unit,
        groups=groups,
        comparisons=list(comparisons(groups)),
        effects=list(effects(members)),
        ledger=ledger_of([row for cohort in members for row in cohort.rows], has_task=has_task),
    )


def _labels(members: Sequence[Cohort]) -> list[str]:
    """A label for each cohort: its agent, with the guards and settings that set it apart from the others."""
    sets = dict.fromkeys(cohort.guards for cohort in members)
    labels = []
    for cohort in members:
        guards = f"guards: {format_guards(cohort.guards, sets)}" if len(sets) > 1 else ""
        details = "; ".join(filter(None, (guards, cohort.variant)))
        labels.append(f"{cohort.agent} ({details})" if details else cohort.agent)
    return labels
