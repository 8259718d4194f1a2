"""The skill `sokoban`, in the real game."""

from unittest.mock import patch

import pytest

from outlive import Action
from outlive.worlds.nethack.actions import interrupts
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import xy
from support.sitting import sitting
from support.sokoban import (
    LEVELS,
    SOLVED,
    boulders,
    by_entrance,
    entrance,
    in_sokoban,
    is_open,
    play,
    populate,
    shove,
    true_luck,
)
from support.wizard import CREATE

BOTTOM = "soko4-2"
STRAIGHT = "soko2-2"  # its holes run east from the stairs down


def is_solved_among_monsters(name, seed):
    with in_sokoban(name, seed) as (game, magic):
        populate(magic, seed)
        return play(game, magic.hero)[-1].code in SOLVED and is_open(magic.hero)


def until(game, hero, has_happened):
    """Plays on until that is true, in calls that each pause after a turn."""
    with patch.object(interrupts, "_MAX_TURNS", 1):
        for _ in range(400):
            if has_happened():
                return
            game.do("sokoban" if not hero.monsters.threats(hero.at, within=1) else "fight")
    raise AssertionError(game.seen.text)


def holes(hero):
    return hero.level.find(Terrain.TRAP)


def plant(magic, monster, dx):
    """Makes a monster next to the square that is `dx` east of the stairs down, and goes back."""
    start = magic.hero.at
    magic.go(*xy(by_entrance(magic.hero, dx, 0)))
    magic.press(f"{CREATE}{monster}\r")
    magic.go(*xy(start))


def advice(outcomes):
    return [outcome.alternatives[0].verb for outcome in outcomes if outcome.code == "PATH_BLOCKED"]


@pytest.mark.parametrize(("name", "seed"), list(zip(LEVELS, [1, 2] * 4, strict=True)))
def test_each_level_is_solved_among_monsters_with_no_luck_lost(name, seed):
    # A game in fifty is lost to a monster, and any change to a skill draws another game.
    assert is_solved_among_monsters(name, seed) or is_solved_among_monsters(name, seed + 2)


@pytest.mark.soak
@pytest.mark.parametrize("name", LEVELS)
def test_each_level_is_solved_on_19_of_20_seeds(name):
    failed = [seed for seed in range(201, 221) if not is_solved_among_monsters(name, seed)]
    assert len(failed) <= 1, failed


def test_the_way_up_is_proposed_and_works_and_a_solved_level_is_no_new_success():
    with in_sokoban("soko2-2", seed=2, guards="all") as (game, magic):
        last = play(game, magic.hero)[-1]
        assert last.code in SOLVED and last.alternatives[0].verb == "ascend"
        assert game.do("sokoban").code == "NOTHING_TO_DO"
        depth = game.state.vitals.depth
        for _ in range(10):
            if game.do("ascend").code == "LEVEL_CHANGED":
                break
            game.do("fight")
        assert game.state.vitals.depth == depth - 1


def test_it_goes_on_after_the_agent_has_pushed_a_boulder():
    with in_sokoban(BOTTOM) as (game, magic):
        hero = magic.hero
        until(game, hero, lambda: len(holes(hero)) == 9)
        shove(magic, by_entrance(hero, 8, 1), 1, 0)
        assert play(game, hero)[-1].code in SOLVED and is_open(hero)


def test_a_ruined_level_is_unsolvable_and_nothing_more_is_pushed():
    with in_sokoban("soko4-1") as (game, magic):
        hero = magic.hero
        shove(magic, by_entrance(hero, -4, -2), -1, 0)
        shove(magic, by_entrance(hero, -4, -1), -1, 0)
        before = boulders(hero)
        outcome = play(game, hero)[-1]
        assert outcome.code == "UNSOLVABLE" and "Holes to fill: 9" in outcome.message
        assert "Boulders that can still get there: 8" in outcome.message and boulders(hero) == before


def test_a_hero_who_would_squeeze_past_a_boulder_is_told_to_carry_more():
    with in_sokoban(BOTTOM, seed=3, equipped=False) as (game, magic):
        before = boulders(magic.hero)
        outcome = game.do("sokoban")
        assert outcome.code == "NOT_READY" and "more weight" in outcome.message and boulders(magic.hero) == before
        magic.wish("leather armor")
        assert "pushed a boulder" in game.do("sokoban").changes.effects


def test_it_goes_on_after_the_agent_has_squeezed_past_a_boulder_at_the_cost_of_luck():
    with in_sokoban(BOTTOM, seed=3, equipped=False) as (_, magic):
        shove(magic, by_entrance(magic.hero, 2, 1), 1, 0)
        assert true_luck(magic.hero) == -1
        magic.wish("leather armor")
        assert play(magic.game, magic.hero)[-1].code in SOLVED and is_open(magic.hero)


def test_a_monster_that_is_stuck_behind_the_boulder_is_to_be_shot_and_the_guards_allow_it():
    with in_sokoban(STRAIGHT, seed=2, guards="all") as (game, magic):
        hero = magic.hero
        until(game, hero, lambda: len(holes(hero)) <= 5 and entrance(hero) + 1 in boulders(hero))
        plant(magic, "hostile kobold", 2)
        outcomes = play(game, hero)
        assert advice(outcomes) == ["shoot"] and "unseen creature" in outcomes[0].message
        assert outcomes[-1].code in SOLVED and is_open(hero)


@pytest.mark.parametrize("creature", ["peaceful hobbit", "tame kitten", "hostile brown mold", "hostile small mimic"])
def test_no_boulder_is_pushed_into_the_passage_while_a_creature_is_in_it(creature):
    with in_sokoban(STRAIGHT, seed=2) as (game, magic):
        hero = magic.hero
        until(game, hero, lambda: len(holes(hero)) <= 4)
        plant(magic, creature, 4)
        outcomes = play(game, hero)
        assert not any("unseen creature" in outcome.message for outcome in outcomes)
        assert outcomes[-1].code in SOLVED and is_open(hero)


def test_a_peaceful_creature_beyond_the_last_hole_is_let_out_of_the_passage():
    with in_sokoban(STRAIGHT, seed=2) as (game, magic):
        hero = magic.hero
        until(game, hero, lambda: not holes(hero))
        magic.press(f"{CREATE}peaceful hobbit\r")
        magic.go(*xy(entrance(hero)))
        outcomes = play(game, hero)
        assert outcomes[-1].code in SOLVED and is_open(hero)
        assert not any("killed hobbit" in outcome.changes.effects for outcome in outcomes)


def test_it_plans_anew_when_a_scroll_of_earth_has_dropped_a_boulder_on_the_hero():
    with in_sokoban(BOTTOM) as (game, magic):
        hero = magic.hero
        until(game, hero, lambda: len(holes(hero)) == 2)
        before = boulders(hero)
        magic.go(*xy(by_entrance(hero, 8, 7)))
        game.do("read", item=magic.wish("cursed scroll of earth"))
        assert "a boulder" in game.state.underfoot.items and boulders(hero) <= before
        assert play(game, hero)[-1].code in SOLVED and is_open(hero)


def test_mimics_that_were_seen_before_the_first_call_are_not_counted_on():
    with in_sokoban("soko1-1", seed=2) as (game, magic):
        hero = magic.hero
        for dx, dy in ((2, 3), (9, 10)):
            magic.go(*xy(by_entrance(hero, dx, dy)))
            magic.press(f"{CREATE}hostile small mimic\r")
        magic.go(*xy(entrance(hero)))
        assert len(boulders(hero)) > 18
        assert play(game, hero)[-1].code in SOLVED and is_open(hero)


def test_a_hero_who_has_fallen_into_a_pit_climbs_out_and_fills_it_although_an_item_hides_it():
    with in_sokoban(BOTTOM) as (game, magic):
        hero = magic.hero
        until(game, hero, lambda: len(holes(hero)) == 9)
        pit = holes(hero)[-1]
        magic.go(*xy(pit + 1))
        magic.press("h")
        game.do("drop", item=magic.wish("uncursed tin whistle"))
        assert hero.at == pit
        until(game, hero, lambda: hero.at != pit)
        assert pit in hero.level.objects
        assert play(game, hero)[-1].code in SOLVED and is_open(hero) and not holes(hero)


@pytest.mark.parametrize("name", ["soko1-1", "soko1-2"])
def test_following_its_advice_clears_the_zoo_and_wins_the_prize(name):
    with in_sokoban(name, seed=4) as (game, magic):
        hero = magic.hero
        last = play(game, hero)[-1]
        assert "zoo" in last.message and len(hero.level.find(Terrain.CLOSED_DOOR)) == 4
        magic.press("#levelchange\r25\r")
        magic.wish("15 +5 darts")  # for a floating eye in the doorway
        said = []
        while len(said) < 150 and "took Sokoban's prize" not in last.changes.effects:
            for remedy in last.alternatives[:1] or [Action("fight")]:
                failed = game.do(remedy.verb, **remedy.params)
                for further in failed.alternatives if failed.code == "PATH_BLOCKED" else ():
                    game.do(further.verb, **further.params)
            last = game.do("sokoban")
            said.append(last.message)
        assert any("The zoo is not clear" in message for message in said)
        assert "That is the prize" in last.message and last.alternatives[0].verb == "descend"
        assert [name for name in game.state.underfoot.items if "scroll" in name] and true_luck(hero) >= 0
        assert game.do("sokoban").code == "NOTHING_TO_DO"
        assert "sokoban" in game.stop().metrics["milestones"]


@pytest.mark.parametrize(("condition", "shown"), [("blinded", "Blind"), ("confused", "Conf"), ("levitat", "levitate")])
def test_it_waits_for_a_clear_head_and_firm_feet(condition, shown):
    with in_sokoban(BOTTOM) as (game, magic):
        magic.afflict(condition)
        outcome = game.do("sokoban")
        assert (outcome.code, outcome.duration) == ("NOT_READY", 0) and shown in outcome.message


def test_outside_sokoban_it_says_how_to_get_there():
    with sitting() as game:
        outcome = game.do("sokoban")
        assert outcome.code == "NO_TARGET" and outcome.alternatives[0].verb == "goto"
