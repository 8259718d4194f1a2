import pytest

from outlive.analysis.groups import group
from outlive.core.reply import Tokens
from outlive.journal.lines import EpisodeRow

USUAL = {
    "world": "toy",
    "agent": "a",
    "guards": (),
    "seed": 1,
    "ending": "died",
    "cause": None,
    "survived": 100,
    "progress": 10,
    "decisions": 20,
    "harness_share": 0.5,
    "tokens": Tokens(10, 5, 1),
    "cost_usd": 0.25,
    "journal": None,
    "digest": "",
    "metrics": {},
}
UNSCORED = ["budget", "stopped", "provider_error", "harness_error", "unfinished"]


def row(**fields):
    return EpisodeRow(**USUAL | fields)


@pytest.mark.parametrize(("lives", "hardfought"), [((10, 1000), 100), ((0, 100), 10), ((0.5, 0), 1), ((7,), 7)])
def test_hardfought_is_the_geometric_mean_of_lives_taken_as_at_least_1(lives, hardfought):
    (summary,) = group(row(survived=life) for life in lives)
    assert summary.hardfought == pytest.approx(hardfought)
    assert summary.mean_survived == sum(lives) / len(lives)


def test_four_endings_count_in_the_means():
    endings = {"died": 1, "completed": 2, "stalled": 4, "horizon": 9}
    (summary,) = group(row(ending=ending, progress=progress) for ending, progress in endings.items())
    assert (summary.n, summary.scored, summary.mean_progress) == (4, 4, 4)


@pytest.mark.parametrize("ending", UNSCORED)
def test_an_outage_is_tallied_and_paid_for_but_left_out_of_the_means(ending):
    (summary,) = group([row(), row(ending=ending, survived=1, progress=0, decisions=1, harness_share=0)])
    assert (summary.n, summary.scored, summary.endings) == (2, 1, {"died": 1, ending: 1})
    assert summary.hardfought == pytest.approx(100)
    assert (summary.mean_survived, summary.mean_progress) == (100, 10)
    assert (summary.mean_decisions, summary.mean_harness_share) == (20, 0.5)
    assert (summary.tokens, summary.cost_usd) == (Tokens(20, 10, 2), 0.5)


def test_a_group_of_outages_has_no_means():
    (summary,) = group(row(ending=ending) for ending in UNSCORED)
    assert (summary.n, summary.scored) == (5, 0)
    assert {summary.hardfought, summary.mean_survived, summary.mean_progress, summary.mean_decisions} == {None}


@pytest.mark.parametrize(("costs", "total"), [((0.5, None), None), ((0.0, 0.0), 0), ((0.1,) * 10, 1)])
def test_one_unknown_cost_makes_the_total_unknown_and_free_is_not_unknown(costs, total):
    assert group(row(cost_usd=cost) for cost in costs)[0].cost_usd == total


def test_the_standard_error_needs_two_scored_episodes():
    assert group([row(), row(ending="budget")])[0].progress_standard_error is None
    assert group([row(progress=2), row(progress=8)])[0].progress_standard_error == pytest.approx(3)


def test_groups_are_by_world_agent_and_guards_with_the_furthest_first():
    rows = [
        row(agent="down", ending="provider_error", progress=99),
        row(progress=0),
        row(guards=("loop",), progress=30),
        row(world="other", progress=20),
        row(seed=2, progress=0),
    ]
    assert [(each.world, each.agent, each.guards, each.n) for each in group(rows)] == [
        ("toy", "a", ("loop",), 1),
        ("other", "a", (), 1),
        ("toy", "a", (), 2),
        ("toy", "down", (), 1),
    ]


def test_no_episodes_make_no_groups():
    assert group([]) == []
