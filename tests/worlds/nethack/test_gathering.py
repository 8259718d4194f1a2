"""What `gather`, `forage` and `equip` take and leave, in the real game."""

import string

import pytest

from outlive import Status
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import distance, key_to, square, xy
from support.items import IDENTIFY_ALL, carried, lay, name_at, persist
from support.wizard import MAP, wizard


def wear(game, magic, thing):
    letter = magic.wish(thing)
    persist(game, "wear", item=letter)
    return letter


def fill_the_pack(game, magic):
    """With rocks, until one more would be a burden."""
    while not game.state.vitals.encumbrance:
        magic.wish("5 uncursed rocks")
    rocks = next(item.letter for item in game.state.inventory if "rocks" in item.name)
    while game.state.vitals.encumbrance:
        game.do("drop", item=rocks, count=1)


def test_gather_takes_what_wins_games_and_leaves_junk():
    with wizard(level=14) as (game, magic):
        wanted = ["pick-axe", "unicorn horn", "ring of levitation", "amulet of ESP", "potion of speed", "wax candle"]
        lay(game, magic, *wanted, "cursed Bell of Opening", "77 gold pieces", "leash", "orcish short sword")
        magic.step_aside()
        outcome = persist(game, "gather")
        for thing in ("pick-axe", "unicorn horn", "ring", "amulet", "potion", "candle", "silver bell", "77 gold"):
            assert thing in outcome.message
        assert game.state.underfoot.items == ("an orcish short sword", "a leash")
        assert game.state.underfoot.note == ""


def test_gather_leaves_what_was_dropped_on_purpose_until_it_is_picked_up_again():
    with wizard(level=14) as (game, magic):
        game.do("drop", item=f"{magic.wish('wand of striking')} {magic.wish('2 pancakes')}")
        spot = magic.step_aside()
        assert "useful" not in game.seen.text
        assert game.do("gather").code == "NO_TARGET"
        game.do("travel", **spot)
        game.do("pickup")
        pancakes = next(item.letter for item in game.state.inventory if "pancakes" in item.name)
        game.do("throw", item=pancakes, direction="down")
        assert "2 pancakes" in persist(game, "gather").message


@pytest.mark.parametrize(("coins", "is_useful"), [(2, False), (90, True)])
def test_far_gold_is_useful_only_if_it_repays_the_walk(coins, is_useful):
    with wizard(level=14) as (game, magic):
        hero, heap = magic.hero, magic.hero.at
        lay(game, magic, f"{coins} gold pieces")
        magic.press(MAP)
        magic.go(*xy(max(hero.level.find(Terrain.FLOOR), key=lambda at: distance(at, heap))))
        assert [each.note for each in game.state.entities if (each.x, each.y) == xy(heap)] == ["useful" * is_useful]


def test_gather_never_burdens_the_hero_and_says_what_it_left():
    with wizard(level=14) as (game, magic):
        lay(game, magic, "pick-axe", "3 uncursed food rations", "splint mail")
        magic.step_aside()
        magic.wish("orcish helm")  # an upgrade in the pack is no reason to take more
        fill_the_pack(game, magic)
        before = game.state.inventory
        outcome = persist(game, "gather")
        assert (game.state.vitals.encumbrance, game.state.inventory) == (None, before)
        assert "No room in your pack for" in outcome.message
        assert "pick-axe" in outcome.message


def test_mithril_replaces_heavy_mail_even_when_the_pack_is_full():
    with wizard(level=14) as (game, magic):
        wear(game, magic, "uncursed +0 banded mail")
        lay(game, magic, "uncursed +0 elven mithril-coat")
        magic.step_aside()
        fill_the_pack(game, magic)
        assert "mithril" in persist(game, "gather").message
        assert "banded mail" in persist(game, "equip").message.partition("Dropped")[2]
        assert game.state.vitals.encumbrance is None
        assert game.do("gather").code == "NO_TARGET"


def test_a_pile_that_was_walked_over_loses_its_tag():
    with wizard(seed=3, level=14) as (game, magic):
        lay(game, magic, "leash", "iron chain")
        pile = magic.step_aside()
        magic.hero.level.piles.clear()
        game.do("look")
        assert "the pile may be useful" in game.seen.text
        start, pile = magic.hero.at, square(**pile)
        game.do("keys", text=key_to(start, pile) + key_to(pile, start))
        assert "may be useful" not in game.seen.text


@pytest.mark.parametrize(("stone", "is_taken"), [("luckstone", True), ("loadstone", False)])
def test_a_gray_stone_is_kicked_before_it_is_taken(stone, is_taken):
    with wizard(seed=3, level=14) as (game, magic):
        lay(game, magic, f"uncursed {stone}")
        outcome = persist(game, "gather")
        assert ("gray stone" in carried(game)) == is_taken, outcome
        assert ("did not slide" in outcome.message) != is_taken
        assert game.do("gather").code == "NO_TARGET"


def test_a_lycanthrope_does_not_forage_its_own_kind():
    with wizard(level=14) as (game, magic):
        magic.slay("jackal")
        assert "safe to eat" in game.seen.text
        magic.hero.knowledge.were = "werejackal"
        assert game.do("forage").code == "NO_TARGET"


def test_equip_tries_unknown_boots_only_when_they_are_known_not_to_be_cursed():
    with wizard(level=14) as (game, magic):
        bad, good = magic.wish("cursed levitation boots"), magic.wish("uncursed speed boots")
        assert f"known not to be cursed: {bad} {good}" in game.do("equip").message
        magic.wish("lawful altar")
        persist(game, "identify", by="altar")
        persist(game, "equip")
        assert "speed boots (being worn)" in name_at(game, good)


def test_equip_takes_off_boots_that_levitate():
    with wizard(level=14) as (game, magic):
        boots = magic.wish("uncursed levitation boots")
        magic.wish("lawful altar")
        persist(game, "identify", by="altar")
        persist(game, "equip")
        assert (game.state.vitals.conditions, "worn" in name_at(game, boots)) == ((), False)
        assert game.do("equip").code == "NOTHING_TO_DO"


def test_equip_prefers_magic_resistance_and_reflection_to_armor_class():
    with wizard(level=14) as (game, magic):
        wear(game, magic, "uncursed +3 dwarvish mithril-coat")
        better = [magic.wish(f"uncursed +0 {each}") for each in ("gray dragon scale mail", "shield of reflection")]
        better.append(magic.wish("uncursed amulet of life saving"))
        magic.press(IDENTIFY_ALL)
        assert persist(game, "equip").status is Status.SUCCESS
        assert all("being worn" in name_at(game, letter) for letter in better)


def test_a_cloak_that_may_be_cursed_goes_on_after_body_armor():
    with wizard(level=14) as (game, magic):
        things = [magic.wish(each) for each in ("cursed +0 leather cloak", "uncursed +0 ring mail")]
        persist(game, "equip")
        assert all("being worn" in name_at(game, letter) for letter in things)


def test_a_menu_takes_any_letter_and_keeps_its_question_on_later_pages():
    with wizard(level=14) as (game, magic):
        while not any(item.letter == "S" for item in game.state.inventory):
            magic.wish("tin whistle")
        game.do("keys", text="Da\n")
        question = game.state.prompt.text
        game.do("answer", text=">")
        assert game.state.prompt.text == f"(continued) {question}"
        assert game.state.prompt.lines[0][0] in string.ascii_letters
        game.do("answer", text="cancel")
        game.do("keys", text="Da\n")
        assert game.do("keys", text=">OS>OS\n").status is Status.SUCCESS
        assert game.do("keys", text="dR").status is Status.SUCCESS
        assert {"O", "S"}.isdisjoint(item.letter for item in game.state.inventory)
        assert game.do("keys", text="dS").code != "UNSAFE_KEY"
        assert game.do("keys", text="zS").code == "UNSAFE_KEY"  # with nothing to zap, S would save the game
        assert len({item.category for item in game.state.inventory if "whistle" in item.name}) == 1


@pytest.mark.parametrize("is_dropped", [False, True])
def test_an_imitation_does_not_hide_the_real_amulet(is_dropped):
    with wizard(level=14) as (game, magic):
        lay(game, magic, "Amulet of Yendor")  # a wish gives either kind, and the hero cannot tell which
        magic.step_aside()
        fake = magic.wish("cheap plastic imitation of the Amulet of Yendor")
        assert name_at(game, fake) == "the Amulet of Yendor"
        if is_dropped:
            game.do("drop", item=fake)
        persist(game, "gather")
        assert carried(game).count("Amulet of Yendor") == (1 if is_dropped else 2)


def test_gather_takes_back_what_was_thrown_however_many_missiles_are_carried():
    with wizard(level=14) as (game, magic):
        magic.wish("9 darts")
        lay(game, magic, "orcish dagger")
        magic.step_aside()
        game.do("throw", item="b", direction="north")
        persist(game, "gather")
        assert "+0 dagger" in carried(game)
        assert "crude dagger" not in carried(game)
        game.do("drop", item=next(item.letter for item in game.state.inventory if "dagger" in item.name))
        assert game.do("gather").code == "NO_TARGET"
