"""The estimate of the hero's alignment record, held against the real game in its debug mode."""

import json
import re

import pytest

from outlive.worlds.nethack import queries
from outlive.worlds.nethack.luck import Luck
from support.wizard import wizard

ATTRIBUTES = "\x18"


def true_record(magic):
    """What debug mode tells. It is read behind the hero's back."""
    console = magic.hero.console
    lines = console.press(ATTRIBUTES) + [line for page in queries.menu_pages(console) for line in page]
    console.cancel()
    return int(re.search(r"Your alignment is (-?\d+)", " ".join(lines))[1])


def estimate(magic):
    return magic.hero.knowledge.alignment.least


def kill(game, magic, monster):
    attitude, _, species = monster.partition(" ")
    game.do("fight", **magic.create(monster), peaceful=attitude == "peaceful")
    finish_off(game, species)


def finish_off(game, species):
    for _ in range(20):
        left = next((each for each in game.state.entities if each.kind == "monster" and each.name == species), None)
        if not left:
            return
        game.do("fight", x=left.x, y=left.y, peaceful=True)
    raise AssertionError(f"The {species} lives.")


@pytest.mark.parametrize("role", ["valkyrie", "samurai", "priest", "rogue", "tourist", "healer"])
def test_each_role_starts_with_the_games_own_record(role):
    with wizard(role=role) as (_, magic):
        assert estimate(magic) == true_record(magic)


@pytest.mark.parametrize(
    "victims",
    [
        ("hostile jackal", "hostile newt", "hostile goblin", "hostile hobbit", "hostile kobold zombie"),
        ("peaceful dwarf", "hostile jackal", "peaceful gnome"),
        ("peaceful hobbit", "hostile hobbit"),
        ("peaceful pony", "peaceful acid blob"),
    ],
)
def test_the_estimate_follows_each_kill(victims):
    with wizard(level=14) as (game, magic):
        for victim in victims:
            kill(game, magic, victim)
            assert estimate(magic) == true_record(magic), victim


def test_onlookers_that_turn_hostile_cost_as_much_as_the_victim():
    with wizard(level=14) as (game, magic):
        magic.create("peaceful hobbit")
        magic.create("peaceful hobbit")
        kill(game, magic, "peaceful gnome")
        finish_off(game, "hobbit")
        assert estimate(magic) == true_record(magic) < -30


def test_a_peaceful_creature_that_is_killed_while_hallucinating_is_paid_for():
    with wizard(level=14) as (game, magic):
        dwarf = magic.create("peaceful dwarf")
        magic.afflict("hallucinating")
        game.do("attack", **dwarf)
        assert estimate(magic) <= true_record(magic) < 0


def test_a_blow_from_elbereth_costs_alignment():
    with wizard(level=14, role="samurai") as (game, magic):
        magic.press(f"E{magic.wish('wand of fire')}Elbereth\r")
        game.do("attack", **magic.create("hostile soldier ant"))
        assert estimate(magic) == true_record(magic) == 5


def test_bad_alignment_is_shown_and_forbids_prayer_until_kills_mend_it():
    with wizard(level=14, guards="hazards") as (game, magic):
        while game.seen.time < 310:
            game.do("fight")
            game.do("search", turns=50)
        game.say(json.dumps({"action": "attack", "params": magic.create("peaceful hobbit"), "force": True}))
        finish_off(game, "hobbit")
        assert estimate(magic) <= true_record(magic)
        assert "bad alignment" in game.state.memory.traits
        assert "bad alignment" in game.seen.text
        assert game.state.memory.luck == 0
        assert "Prayer is unsafe: your alignment may be below zero" in game.do("recall", topic="hero").message
        assert "Your alignment may be below 0" in game.do("pray").message
        for _ in range(4):
            kill(game, magic, "hostile lichen")
        assert "bad alignment" not in game.state.memory.traits
        assert not game.do("pray").refused_by


def test_a_prayer_that_is_heard_shows_that_alignment_is_not_bad():
    with wizard(level=14) as (game, magic):
        kill(game, magic, "peaceful dwarf")
        assert "bad alignment" in game.state.memory.traits
        magic.press("#pray\ryy")  # debug mode offers to please the gods
        assert 0 <= estimate(magic) <= true_record(magic)


def test_a_late_prayer_that_fails_for_bad_alignment_leaves_no_anger():
    luck = Luck()
    luck.update(500, ())
    for message in ("You begin praying to Tyr.", "You feel that Tyr is displeased."):
        luck.hear(message, sokoban_rules=False, has_strayed=True)
    assert (luck.estimate, luck.god_is_angry) == (0, False)
