"""Following monsters from one screen to the next, where one can be taken for another."""

from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import distance, xy
from outlive.worlds.nethack.monsters import MonsterTracker
from support.items import visit
from support.wizard import wizard


def names(game):
    return [each.name for each in game.state.entities if each.kind == "monster"]


def test_a_priest_who_appears_as_a_shopkeeper_leaves_the_view_is_not_taken_for_him():
    with wizard() as (_, magic):
        there = magic.create("peaceful watchman")
        level = magic.hero.level
        at = there["y"] * 80 + there["x"]
        glyph = level.monster_glyphs[at]
        tracker = MonsterTracker()
        for turn, (square, name) in enumerate([(at, "peaceful Asidonhopo"), (at + 3, "peaceful priest of Odin")]):
            level.monster_glyphs = {square: glyph}
            tracker.update(level, turn, lambda _, name=name: name, recheck_peaceful=False)
        assert [each.name for each in tracker.visible.values()] == ["priest of Odin"]


def test_a_temple_is_no_shop_though_a_shopkeeper_stands_in_it():
    with wizard(seed=2, level=30) as (game, magic):
        visit(magic, "minetn")
        level = magic.hero.level
        (altar,) = level.find(Terrain.ALTAR)
        inside = min(level.find(Terrain.FLOOR), key=lambda at: distance(at, altar))
        magic.go(*xy(inside))
        level.mark_shop(inside)
        game.do("look")
        assert game.state.memory.shop is None


def test_a_hallucinating_hero_does_not_give_a_newcomer_the_name_of_one_that_is_gone():
    with wizard(level=14) as (game, magic):
        wand = magic.wish("wand of teleportation")
        there = magic.create("hostile jackal")
        magic.afflict("hallucinating")
        assert "jackal" in names(game)
        game.do("shoot", item=wand, **there)
        assert "jackal" not in names(game)
        magic.create("hostile sewer rat")
        assert "hallucinated creature" in names(game)
        assert "jackal" not in names(game)
