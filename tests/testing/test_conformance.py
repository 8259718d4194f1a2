import pytest

from outlive.testing import WorldConformance
from outlive.worlds.town import observation
from outlive.worlds.town.world import TownWorld


class TestNetHack(WorldConformance):
    world, decisions, seeds = "nethack", 40, (1, 2)


class TestTown(WorldConformance):
    world, decisions = "town", 300


class TestStranger(WorldConformance):
    world, decisions = "town:stranger", 300


class TestCommons(WorldConformance):
    world, decisions, seeds = "town:commons", 1000, (1,)


class TestFishery(WorldConformance):
    world = "town:fishery"


class TestFisheryWithANewcomerAndAHiddenHorizon(WorldConformance):
    world, seeds = "town:fishery", (1, 2)
    settings = {"newcomer": "greedy", "newcomer_month": 2, "hidden_horizon": True}  # noqa: RUF012


def test_it_finds_an_observation_that_changes_the_world(monkeypatch):
    def observe(world, actor):
        world._town.announce("Somebody looked.")
        return observation.observe(world._town, world._town.residents[actor])

    monkeypatch.setattr(TownWorld, "observe", observe)
    with pytest.raises(AssertionError, match="though nothing was done"):
        TestTown().test_observing_and_checking_change_nothing()


def test_it_finds_luck_that_does_not_follow_the_seed(monkeypatch):
    seeds, start = iter(range(100)), TownWorld.__init__
    monkeypatch.setattr(TownWorld, "__init__", lambda self, s, rules, _, path: start(self, s, rules, next(seeds), path))
    with pytest.raises(AssertionError, match="Seed 1: At decision"):
        TestTown().test_the_same_seed_and_replies_give_the_same_episode()
