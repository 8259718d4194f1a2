"""Skills that meet bad luck or a bad place: rotten food, blindness, fire, water and traps. In the real game."""

import pytest

from outlive import Status
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, distance, xy
from outlive.worlds.nethack.paths import Routes
from support.items import lay
from support.journeys import aim, champion, port, stairs, wipe_out
from support.wizard import MAP, wizard

ISLET_SEED = 1


def test_a_meal_that_is_lost_to_rotten_food_is_no_success():
    with wizard(level=14) as (game, magic):
        for _ in range(60):  # cursed food is always rotten, and about one such meal in five knocks the hero out
            outcome = game.do("eat", item=magic.wish("cursed carrot"))
            if "The world spins" in " ".join(game.state.messages):
                assert (outcome.status, outcome.code) == (Status.INTERRUPTED, "DISTURBED")
                return
        pytest.fail("No meal knocked the hero out.")


def test_a_blind_hero_rests_on_elbereth_that_is_burned():
    with wizard(level=14) as (game, magic):
        game.do("engrave", text="Elbereth", item=magic.wish("wand of fire"))
        game.do("zap", item=magic.wish("wand of striking"), direction="self")
        game.do("wear", item=magic.wish("uncursed blindfold"))
        wounded = game.state.vitals.hp
        outcome = game.do("elbereth", turns=20)
        assert outcome.status is Status.SUCCESS, outcome
        assert game.state.vitals.hp > wounded


def test_near_water_the_driest_square_is_dug():
    with champion(ISLET_SEED) as (game, magic):
        wipe_out(magic, ";", "B", "S")
        wand = magic.wish("wand of digging")
        port(magic, "medusa")
        hero, level = magic.hero, magic.hero.level

        def wetness(at):
            return sum(level.terrain[near] is Terrain.WATER for near in NEIGHBOURS[at])

        islet = []
        for start in sorted(level.find(Terrain.FLOOR), key=wetness, reverse=True):
            hero.at, here = start, hero.at
            islet = [at for at, _ in Routes(hero)]
            hero.at = here
            if 0 < min(map(wetness, islet)) < wetness(start):
                break
        driest = min(map(wetness, islet))
        assert driest > 0
        magic.go(**aim(start))
        assert game.do("dig", item=wand).code == "TOO_DANGEROUS"
        before = {at: wetness(at) for at in islet}
        zapped_on = []
        press = hero.press
        hero.press = lambda keys, **more: (keys == "z" and zapped_on.append(hero.at)) or press(keys, **more)
        game.do("dig", item=wand, near_water=True)
        assert before[zapped_on[0]] == driest


def test_a_scroll_that_burns_underfoot_stops_a_skill():
    with wizard(level=25) as (game, magic):
        lay(game, magic, "9 scrolls of scare monster")
        magic.wish("fire trap")
        trap = magic.step_aside()
        for _ in range(10):  # a known trap is sometimes escaped
            outcome = game.do("travel", **trap)
            if any("burn" in message for message in game.state.messages):
                break
            magic.step_aside()
        assert outcome.message.startswith("Stopped for the loss of an item: "), outcome


def test_ascend_goes_round_a_known_trap_door():
    with wizard(level=14) as (game, magic):
        port(magic, 2)
        hero = magic.hero
        (up,) = stairs(magic, "up")
        floor = (at for at, _ in Routes(hero) if hero.level.terrain[at] is Terrain.FLOOR)
        magic.go(*xy(next(at for at in floor if distance(at, up) == 3 and at not in hero.monsters.visible)))
        start = hero.at
        trap = Routes(hero).nearest(up.__eq__)[-1]
        magic.go(*xy(trap))
        magic.wish("trap door")
        magic.go(*xy(start))
        magic.press(MAP)
        assert hero.level.traps[trap] == "trap door"
        game.do("ascend")
        assert hero.max_depth == 2
        assert game.state.vitals.depth == 1


def test_an_engulfed_hero_may_strike_again_and_again():
    with wizard(guards="all", level=30) as (game, magic):
        game.do("wield", item=magic.wish("uncursed towel"))  # so that the engulfer lasts
        magic.create("hostile ochre jelly")
        for _ in range(30):
            if not magic.hero.engulfed:
                magic.press("s")
        here = game.state.position
        blows = []
        while magic.hero.engulfed and len(blows) < 6:
            blows.append(game.do("attack", x=here.x + 1, y=here.y))
        assert len(blows) > 4
        assert not any(blow.refused_by for blow in blows)


def test_the_vibrating_square_is_remembered():
    with wizard(level=30) as (game, magic):
        magic.wish("vibrating square")
        there = magic.step_aside()
        magic.press(MAP)
        assert "vibrating square" in game.state.memory.floors[0].places
        assert f"vibrating square ({there['x']},{there['y']})" in game.do("recall", topic="levels").message
