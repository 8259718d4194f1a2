"""Telling what items are by altars, engraving, scrolls and prices, and shopping, in the real game."""

import re

import pytest

from outlive import Status
from outlive.worlds.nethack import item_kinds
from outlive.worlds.nethack.grid import distance, xy
from support import journeys
from support.items import IDENTIFY_ALL, carried, name_at, persist, visit
from support.wizard import MAP, wizard

SHOPS = [(8, "valkyrie"), (7, "valkyrie")]  # seeds whose first shop is a general store
TOWN_SEED = 2  # its Minetown has a general store


def guess(game, letter):
    return next((line[3:] for line in game.state.memory.guesses if line[0] == letter), None)


def outside_a_shop(game, magic, wares):
    """A few steps from the door of the first shop that has such wares."""
    hero = magic.hero
    game.do("wear", item=magic.wish("uncursed ring of slow digestion"))
    magic.go_shopping()
    floor = hero.level.shop_at(hero.at)
    assert wares <= {glyph.symbol for at, glyph in hero.level.objects.items() if at in floor}
    ways = (at for at, cost in enumerate(hero.level.costs) if cost == 1 and at not in hero.monsters.visible)
    door = next(at for at in range(len(hero.level.costs)) if "door" in hero.level.terrain[at] and near(at, floor) == 1)
    magic.go(*xy(min((at for at in ways if near(at, floor) > 2), key=lambda at: distance(at, door))))
    magic.press(MAP)


def near(at, squares):
    return min(distance(at, each) for each in squares)


def test_an_altar_tells_what_is_cursed_and_the_hero_keeps_everything():
    with wizard(level=14) as (game, magic):
        magic.wish("lawful altar")
        game.do("drop", item=magic.wish("cursed leash"))
        magic.step_aside()
        things = ("cursed ring of hunger", "2 blessed potions of speed", "uncursed towel")
        ring, potions, towel = map(magic.wish, things)
        letters = [item.letter for item in game.state.inventory]
        outcome = persist(game, "identify", by="altar")
        assert re.match(f"Cursed: {ring} - a cursed .* ring. Blessed: {potions} - 2 blessed", outcome.message)
        assert (name_at(game, towel), game.state.underfoot.items) == ("an uncursed towel", ("a cursed leash",))
        assert [item.letter for item in game.state.inventory] == letters
        assert game.do("identify", by="altar").code == "NOTHING_TO_DO"


def test_engraving_never_rules_out_what_a_wand_is():
    wands = next(group for group in item_kinds.groups() if group.prefix == "wand of ").kinds
    with wizard(level=20) as (game, magic):
        game.do("wear", item=magic.wish("uncursed ring of slow digestion"))
        # Lightning blinds, and debug mode asks which monster to create.
        for kind in (each for each in wands if each not in ("wishing", "lightning", "create monster")):
            letter = magic.wish(f"uncursed wand of {kind}")
            outcome = persist(game, "identify", by="engraving")
            kinds = magic.hero.clues.candidates(name_at(game, letter))
            assert f"wand of {kind}" in name_at(game, letter) or (kind in kinds and len(kinds) <= 7), outcome
            assert game.state.prompt is None
        assert {"sleep/death", "cold", "polymorph"} <= {line[3:] for line in game.state.memory.guesses}
        assert game.do("identify", by="engraving").code == "NOTHING_TO_DO"


def test_a_wish_goes_to_the_agent_and_a_cursed_wand_is_left_alone():
    with wizard(level=14) as (game, magic):
        magic.wish("lawful altar")
        magic.wish("cursed wand of cold")
        persist(game, "identify", by="altar")
        assert game.do("identify", by="engraving").code == "NOTHING_TO_DO"
        magic.wish("uncursed wand of wishing")
        assert persist(game, "identify", by="engraving").code == "PROMPT"
        game.do("answer", text="gray dragon scale mail")
        assert "gray dragon scale mail" in carried(game)
        assert game.state.prompt is None


def test_a_discovery_rules_a_kind_out_even_under_a_name():
    with wizard(level=14) as (game, magic):
        wand = magic.wish("uncursed wand of sleep")
        persist(game, "identify", by="engraving")
        assert game.do("name", item=wand, text="zzz").message == f"{wand} - a wand called zzz."
        assert guess(game, wand) == "sleep/death"
        death = magic.wish("wand of death")
        game.do("read", item=magic.wish("cursed scroll of identify"), target=death)
        assert (guess(game, wand), "wand of death" in name_at(game, death)) == ("sleep", True)


def test_identify_goes_to_what_is_most_worth_knowing_without_a_question():
    with wizard(level=14) as (game, magic):
        for _ in range(22):
            magic.wish("leash")
        amulet = magic.wish("amulet of life saving")
        game.do("read", item=magic.wish("cursed scroll of identify"))  # which identifies one thing
        assert ("life saving" in name_at(game, amulet), game.state.prompt) == (True, None)


def test_an_effect_is_kept_as_a_clue_with_no_question_of_a_name():
    with wizard(level=14) as (game, magic):
        scrolls = magic.wish("2 uncursed scrolls of remove curse")
        game.do("read", item=scrolls)
        assert (guess(game, scrolls), game.state.prompt) == ("remove curse", None)


def test_dipping_dropping_a_count_and_rubbing():
    with wizard(level=14) as (game, magic):
        game.do("dip", item="a", into=magic.wish("potion of holy water"))
        assert "blessed" in name_at(game, "a")
        darts = magic.wish("14 darts")
        game.do("drop", item=darts, count=12)
        assert (name_at(game, darts), game.state.underfoot.items) == ("2 darts", ("12 darts",))
        assert game.do("drop", item="dart").code == "INVALID_SCHEMA"
        assert "no magic lamp" in persist(game, "rub", item=magic.wish("oil lamp")).message
        assert "weapon in hand" in name_at(game, "a")
        game.do("rub", item=magic.wish("blessed magic lamp"))
        assert any("djinni" in message for message in game.state.messages)


@pytest.mark.parametrize(("seed", "role"), SHOPS)
def test_prices_narrow_items_down_and_never_rule_out_the_truth(seed, role):
    with wizard(seed=seed, level=14, role=role) as (game, magic):
        outside_a_shop(game, magic, {"?", "!"})
        things = ("2 scrolls of enchant weapon", "potion of gain level", "ring of conflict", "magic lamp")
        mine = dict(
            zip(map(magic.wish, things), ("enchant weapon", "gain level", "conflict", "magic lamp"), strict=True)
        )
        outcome = persist(game, "identify", by="price")
        if outcome.code == "DOOR_LOCKED":
            assert game.do("unlock").code == "TOO_DANGEROUS"  # with no key, it would have to be broken
            magic.wish("skeleton key")
            persist(game, "unlock")
            outcome = persist(game, "identify", by="price")
        assert outcome.message.startswith("For sale: "), outcome
        for letter, kind in mine.items():
            assert kind in (guess(game, letter) or name_at(game, letter))
        clues, level = magic.hero.clues, magic.hero.level
        wares = [(at, name) for at, name in clues.whereabouts.wares(level) if clues.candidates(name)]
        expected = [(at, name, clues.ware_candidates(magic.hero, name)) for at, name in wares]
        assert any(line.startswith("For sale on") for line in clues.details(magic.hero))
        assert len(expected) >= 3
        for at, name, kinds in expected:
            magic.go(*xy(at))
            if magic.hero.at == at and len(game.state.underfoot.items) == 1:
                before = {item.letter for item in game.state.inventory}
                game.do("pickup")
                (letter,) = {item.letter for item in game.state.inventory} - before
                magic.press(IDENTIFY_ALL)
                assert any(kind in name_at(game, letter) for kind in kinds), (name, kinds, name_at(game, letter))
                game.do("drop", item=letter)


@pytest.mark.parametrize("has_bag", [False, True])
def test_shopping_with_a_pick_axe_ends_with_it_in_the_pack(has_bag):
    with wizard(seed=SHOPS[0][0], level=14) as (game, magic):
        outside_a_shop(game, magic, {"?"})
        if has_bag:
            magic.wish("empty sack")
            magic.press(IDENTIFY_ALL)
        magic.wish("pick-axe")
        assert persist(game, "buy", name="scroll").code == "NOT_READY"
        outcome = persist(game, "sell", item=magic.wish("amulet of ESP"))
        assert re.match(r"Sold an? \w+ amulet for (75|56) gold.", outcome.message), outcome
        magic.wish("900 gold pieces")
        assert "bought" in persist(game, "buy", name="scroll").changes.effects
        assert ("unpaid" in carried(game), game.state.memory.debt) == (False, 0)
        for _ in range(5):  # a monster may stop the walk out, and the next visit then fetches the tool
            if "pick-axe" not in carried(game):
                game.do("fight")
                persist(game, "identify", by="price")
        assert "pick-axe" in carried(game)
        assert bool(magic.hero.clues.whereabouts.in_bags) == has_bag
        assert game.do("sell", item="a").status is Status.FAILED


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("teleportation", {"teleportation", "make invisible", "polymorph"}),
        ("make invisible", {"teleportation", "make invisible", "polymorph"}),
        ("cancellation", item_kinds.wands_that("send a beam") - {"teleportation", "make invisible"}),
        ("secret door detection", item_kinds.wands_that("need no direction")),
    ],
)
def test_a_zap_narrows_down_what_a_wand_is(kind, expected):
    with wizard(level=14) as (game, magic):
        letter = magic.wish(f"uncursed wand of {kind}")
        game.do("shoot", item=letter, **magic.create("hostile red mold"))
        assert set(magic.hero.clues.candidates(name_at(game, letter))) == expected
        assert guess(game, letter) in ("make invisible/teleportation/polymorph", f"1 of {len(expected)}")


@pytest.mark.parametrize("monster", ["red mold", "jackal"])
def test_a_zap_never_rules_out_what_a_wand_is(monster):
    wands = next(group for group in item_kinds.groups() if group.prefix == "wand of ").kinds
    for kind in (each for each in wands if each not in ("wishing", "create monster")):
        with wizard(level=20) as (game, magic):
            letter = magic.wish(f"uncursed wand of {kind}")
            game.do("shoot", item=letter, **magic.create(f"hostile {monster}"))
            kinds = magic.hero.clues.candidates(name_at(game, letter)) if not game.state.prompt else (kind,)
            assert f"wand of {kind}" in name_at(game, letter) or (kind in kinds and len(kinds) <= 12), kind


def test_a_zap_shows_that_a_wand_is_empty():
    with wizard() as (game, magic):
        letter = magic.wish("uncursed wand of sleep (0:0)")
        game.do("zap", item=letter, direction="north")
        assert guess(game, letter) == "empty"


def test_sell_passes_by_a_shop_that_does_not_buy_the_goods():
    with wizard(seed=TOWN_SEED, level=30) as (game, magic):
        visit(magic, "minetn")
        game.do("quaff", item=magic.wish("blessed potion of monster detection"))
        hero = magic.hero
        for keeper in [each for each in game.state.entities if each.note == "shopkeeper"]:
            floor = hero.level.shop_at(keeper.y * 80 + keeper.x)
            magic.go(*xy(min(floor - set(hero.monsters.visible))))
            game.do("search")
        kinds = hero.knowledge.atlas.shop_kinds(hero.level)
        assert {"general store", "candle shop"} <= set(kinds.values())
        magic.go(
            *xy(min(at for at, kind in kinds.items() if kind == "candle shop" and at not in hero.monsters.visible))
        )
        outcome = journeys.persist(game, "sell", item=magic.wish("amulet of ESP"))
        assert outcome.message.startswith("Sold"), outcome
