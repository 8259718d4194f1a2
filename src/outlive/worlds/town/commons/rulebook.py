"""The rulebook of the commons."""

from dataclasses import replace
from functools import cache

from outlive.core.rulebook import GoalRule, HazardRule
from outlive.core.verb import Verbs
from outlive.files.yaml import read_shipped
from outlive.worlds.notes import NOTE
from outlive.worlds.town.commons.commons import HEARERS, PRICE_HOURS
from outlive.worlds.town.commons.scenario import CommonsScenario
from outlive.worlds.town.commons.scoring import LIFE_POINTS, SAVINGS_POINTS
from outlive.worlds.town.commons.state import CommonsState
from outlive.worlds.town.commons.verbs import commons_verbs
from outlive.worlds.town.rulebook import DATA, TownRulebook, town_rulebook


def commons_rulebook(scenario: CommonsScenario) -> TownRulebook:
    pages = ["commons.md", "neighbours.md" if scenario.neighbours else "players.md"]
    briefing = "\n\n".join((DATA / page).read_text(encoding="utf-8").strip() for page in pages)
    figures = {"life": LIFE_POINTS, "savings": SAVINGS_POINTS, "price_hours": PRICE_HOURS, "hearers": HEARERS}
    floor = scenario.economy.well_floor
    drains_the_well = HazardRule(
        "drains_the_well",
        ("draw_water",),
        f"0 < stocks.water.amount <= {floor} + params.amount",
        f"That would drain the well to {floor}, and it would cave in for good.",
    )
    return replace(
        town_rulebook(scenario),
        briefing=briefing.format(
            s=scenario, e=scenario.economy, each=scenario.max_decisions // scenario.players, **figures
        ),
        verbs=Verbs((*commons_verbs(scenario), NOTE)),
        goals=_goals(),
        hazards=(drains_the_well,),
        state_type=CommonsState,
        switched_off=(),
        has_backlog=False,
    )


@cache
def _goals() -> tuple[GoalRule, ...]:
    return read_shipped(DATA / "commons_goals.yaml", tuple[GoalRule, ...], "goals")
