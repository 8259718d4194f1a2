"""The deaths of NetHack's late game: what `hazards` refuses, what `goals` advises, and what neither may hinder."""

import json
import re

import pytest

from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import DIRECTION_KEYS, OFFSETS, square, xy
from support.wizard import CREATE, LEVEL_PORT, MAP, wizard

GUARDS = "hazards,goals"


def refused(game, verb, **params):
    outcome = game.do(verb, **params)
    assert (outcome.code, outcome.refused_by) == ("HAZARD", "hazards"), outcome
    return outcome.message


def allowed(game, verb, **params):
    outcome = game.do(verb, **params)
    assert not outcome.refused_by, outcome
    return outcome


def insist(game, verb, **params):
    return game.say(json.dumps({"action": verb, "params": params, "force": True}))


def would_have_died(game):
    """Debug mode asks before it lets the hero die."""
    return "Die?" in game.state.prompt.text


def advice(game):
    return next((line for line in game.seen.text.splitlines() if line.startswith("GOAL:")), "")


def known(magic, thing):
    """Wish for an item, and identify it."""
    letter = magic.wish(thing)
    magic.press("\x09\x09\r")
    return letter


def direction_of(game, there):
    here = game.state.position
    return next(name for name, step in OFFSETS.items() if step == (there["x"] - here.x, there["y"] - here.y))


def test_a_cockatrices_corpse_is_handled_only_with_gloves():
    with wizard(guards=GUARDS) as (game, magic):
        gloves = magic.wish("uncursed leather gloves")
        game.do("wear", item=gloves)
        corpse = magic.wish("cockatrice corpse")
        allowed(game, "wield", item=corpse)
        assert "Wield something else" in refused(game, "remove", item=gloves)
        assert "Wield something else" in refused(game, "keys", text=f"T{gloves}")
        game.do("wield", item="a")
        allowed(game, "remove", item=gloves)
        for verb, more in (("wield", {}), ("throw", {"direction": "north"})):
            assert "Wear gloves" in refused(game, verb, item=corpse, **more)
        assert "Wear gloves" in refused(game, "keys", text=f"w{corpse}")
        game.do("drop", item=corpse)
        assert "Wear gloves" in refused(game, "keys", text=",")
        game.do("drop", item="b")
        assert "Wear gloves" in refused(game, "pickup")
        game.do("keys", text=",")
        letter = next(line[0] for line in game.state.prompt.lines if "cockatrice" in line)
        assert "Wear gloves" in refused(game, "answer", text=letter)
        game.do("answer", text="cancel")
        allowed(game, "pickup", name="dagger")
        insist(game, "pickup")
        assert would_have_died(game)


def test_the_blind_do_not_step_on_a_cockatrices_corpse():
    with wizard(guards=GUARDS) as (game, magic):
        gloves = magic.wish("uncursed leather gloves")
        game.do("wear", item=gloves)
        game.do("drop", item=magic.wish("cockatrice corpse"))
        game.do("remove", item=gloves)
        corpse = magic.step_aside()
        assert "bare feet" in refused(game, "kick", **corpse)
        magic.afflict("blinded")
        for verb in ("move", "travel"):
            assert "you feel what you step on" in refused(game, verb, **corpse)
        assert "you feel what you step on" in refused(game, "explore")
        insist(game, "move", **corpse)
        assert would_have_died(game)


def test_a_burdened_hero_takes_no_stairs_down_with_a_cockatrice_in_hand():
    with wizard(guards=GUARDS) as (game, magic):
        game.do("wear", item=magic.wish("uncursed leather gloves"))
        game.do("wield", item=magic.wish("cockatrice corpse"))
        allowed(game, "move", direction="down")
        wand = known(magic, "wand of digging")
        assert "fall onto the corpse" in refused(game, "zap", item=wand, direction="down")
        magic.wish("loadstone")
        magic.wish("loadstone")
        assert game.state.vitals.encumbrance
        assert "fall down the stairs" in refused(game, "descend")
        assert "fall down the stairs" in refused(game, "keys", text=">")


def test_medusa_is_faced_blind_or_with_reflection():
    with wizard(guards=GUARDS, level=20) as (game, magic):
        blindfold = magic.wish("uncursed blindfold")
        shield = known(magic, "uncursed amulet of reflection")
        magic.press(f"{CREATE}sleeping Medusa\ry")
        assert advice(game).startswith("GOAL:avert") and f"wear {blindfold}" in advice(game)
        magic.afflict("telepathic")
        game.do("wear", item=blindfold)
        assert "gaze" in refused(game, "remove", item=blindfold)
        game.do("wear", item=shield)
        allowed(game, "remove", item=blindfold)
        assert not advice(game).startswith("GOAL:avert")


@pytest.mark.parametrize(
    ("condition", "cure", "how"),
    [
        ("petrifying", "lizard corpse", "eat"),
        ("petrifying", "uncursed potion of acid", "quaff"),
        ("becoming slime", "wand of fire", "zap"),
        ("fatally sick", "blessed unicorn horn", "apply"),
        ("fatally sick", "blessed potion of water", "quaff"),
    ],
)
def test_the_cure_that_is_advised_is_allowed_and_works(condition, cure, how):
    with wizard(guards=GUARDS, level=14, seed=3) as (game, magic):
        game.do("eat", item=magic.wish("lembas wafer"))
        assert game.state.vitals.hunger == "Satiated"
        letter = known(magic, cure)
        magic.afflict(condition)
        assert f"You can {how} {letter}" in advice(game)
        for _ in range(5):
            if "will die" in advice(game):
                allowed(game, how, item=letter, **({"direction": "self"} if how == "zap" else {}))
        assert not game.state.vitals.conditions


def test_in_gehennom_prayer_is_neither_allowed_nor_advised():
    with wizard(guards=GUARDS, level=20) as (game, magic):
        magic.afflict("petrifying")
        assert "You can pray" in advice(game)
        magic.hero.press(f"{LEVEL_PORT}?\r")
        magic.choose("valley")
        assert game.state.memory.branch == "Gehennom"
        assert "Gehennom" in refused(game, "pray")
        assert "You can" not in advice(game) and "cannot help you in Gehennom" in advice(game)


def test_a_cannibal_may_not_pray_even_in_need():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        insist(game, "eat", item=magic.wish("dwarf corpse"))
        assert any("You cannibal" in message for message in game.state.messages)
        magic.afflict("petrifying")
        assert "Luck" in refused(game, "pray")
        assert "You can" not in advice(game)


def test_a_lycanthrope_eats_none_of_its_kind_and_is_shown_its_cure():
    with wizard(guards=GUARDS, level=30) as (game, magic):
        magic.press(f"{CREATE}hostile werejackal\ry")
        for _ in range(200):
            if not game.state.memory.were:
                magic.press("s")
        magic.press(f"{LEVEL_PORT}2\r")  # away from the pack
        assert game.state.memory.were == "werejackal"
        assert game.state.memory.were == "werejackal"
        game.do("travel", **magic.slay("jackal"))
        assert "own kind" in refused(game, "eat")
        assert not advice(game).startswith("GOAL:cure")
        sprig = magic.wish("sprig of wolfsbane")
        assert "GOAL:cure You are a lycanthrope" in advice(game) and f"eat {sprig}" in advice(game)


@pytest.mark.parametrize("monster", ["acid blob", "tengu", "giant bat"])
def test_a_corpse_with_a_passing_harm_is_the_heros_own_choice(monster):
    with wizard(guards=GUARDS, level=14) as (game, magic):
        game.do("travel", **magic.slay(monster))
        allowed(game, "eat")


def test_a_floating_eye_cannot_freeze_a_hero_with_reflection():
    with wizard(guards=GUARDS) as (game, magic):
        game.do("wear", item=known(magic, "uncursed amulet of reflection"))
        assert allowed(game, "attack", **magic.create("floating eye")).duration <= 1


def test_a_pet_may_be_fed_and_hastened():
    with wizard(guards=GUARDS) as (game, magic):
        tripe, wand = magic.wish("tripe ration"), known(magic, "wand of speed monster")
        direction = direction_of(game, magic.create("tame brown mold"))
        assert "tame" in refused(game, "throw", item="b", direction=direction)
        allowed(game, "zap", item=wand, direction=direction)
        allowed(game, "throw", item=tripe, direction=direction)


def test_a_ray_is_not_zapped_where_it_would_come_back():
    with wizard(guards=GUARDS) as (game, magic):
        death, sleep = known(magic, "wand of death"), known(magic, "wand of sleep")
        for direction in ("north", "down"):
            assert "bounce back and kill you" in refused(game, "zap", item=death, direction=direction)
            assert "bounce back and put you to sleep" in refused(game, "zap", item=sleep, direction=direction)
        assert "bounce back" in refused(game, "keys", text=f"z{death}k")
        game.do("wear", item=known(magic, "uncursed amulet of reflection"))
        allowed(game, "zap", item=death, direction="north")
        assert "would kill you" in refused(game, "keys", text=f"z{death}.")
        insist(game, "zap", item=death, direction="self")
        assert would_have_died(game)


@pytest.mark.parametrize(
    ("scroll", "deadly", "safe"),
    [
        ("blessed", ["h", "mind flayer", "@", "master mind flayers"], "L"),
        ("uncursed", ["Dwarves", "valkyrie"], "mind flayer"),
    ],
)
def test_genocide_spares_the_heros_own_kind(scroll, deadly, safe):
    with wizard(guards=GUARDS) as (game, magic):
        letter = known(magic, f"2 {scroll} scrolls of genocide")
        game.do("read", item=letter)
        for text in deadly:
            assert "you would die" in refused(game, "answer", text=text)
            assert "you would die" in refused(game, "keys", text=f"{text}\n")
        assert "Wiped out" in allowed(game, "answer", text=safe).message
        game.do("read", item=letter)
        insist(game, "answer", text=deadly[1])
        assert would_have_died(game)


def test_genocide_is_not_read_while_confused():
    with wizard(guards=GUARDS) as (game, magic):
        scroll = known(magic, "uncursed scroll of genocide")
        magic.afflict("confused")
        assert "wipes out your own kind" in refused(game, "read", item=scroll)


@pytest.mark.parametrize("ground", ["pool", "lava"])
def test_levitation_is_not_ended_over_water_or_lava(ground):
    with wizard(guards=GUARDS) as (game, magic):
        ring = magic.wish("uncursed ring of levitation")
        game.do("wear", item=ring)
        magic.wish(ground)
        there = magic.step_aside()
        game.do("move", **there)
        assert "solid ground" in refused(game, "remove", item=ring)
        assert "solid ground" in refused(game, "keys", text=f"R{ring}")
        assert not advice(game).startswith("GOAL:land")
        magic.afflict("levitating")
        insist(game, "remove", item=ring)
        assert advice(game).startswith("GOAL:land")


@pytest.mark.parametrize(("ground", "is_walkable"), [("pool", True), ("lava", False)])
def test_water_walking_crosses_water_but_not_lava(ground, is_walkable):
    with wizard(guards=GUARDS) as (game, magic):
        game.do("wear", item=known(magic, "uncursed water walking boots"))
        ring = magic.wish("uncursed ring of levitation")
        game.do("wear", item=ring)
        magic.wish(ground)
        there = magic.step_aside()
        game.do("remove", item=ring)
        assert (game.do("move", **there).code != "HAZARD") == is_walkable
        if not is_walkable:
            magic.afflict("stunned")
            assert "astray into the lava" in refused(game, "move", direction="north")


def test_a_hero_beside_an_eel_is_told_how_not_to_drown():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        wand = known(magic, "wand of teleportation")
        ring = magic.wish("uncursed ring of levitation")
        game.do("wear", item=ring)
        magic.wish("pool")
        magic.step_aside()
        game.do("remove", item=ring)
        magic.press(f"{CREATE}giant eel\rs")
        assert advice(game).startswith("GOAL:dodge")
        assert f"engrave Elbereth, or zap {wand} at it" in advice(game)
        game.do("wear", item=known(magic, "uncursed amulet of magical breathing"))
        assert not advice(game).startswith("GOAL:dodge")


@pytest.mark.parametrize(("monster", "goal"), [("mind flayer", "protect"), ("wraith", "withdraw")])
def test_a_hero_is_warned_of_a_bite_or_a_drain_that_would_kill(monster, goal):
    with wizard(guards=GUARDS, seed=2) as (game, magic):
        game.do("wear", item=magic.wish("dunce cap"))
        magic.create(monster)
        assert advice(game).startswith(f"GOAL:{goal}")


def test_a_drawbridge_is_not_broken_from_on_top_of_it():
    with wizard(guards=GUARDS, level=25) as (game, magic):
        opening, striking = known(magic, "wand of opening"), known(magic, "wand of striking")
        game.do("wear", item=magic.wish("uncursed ring of levitation"))
        magic.hero.press(f"{LEVEL_PORT}?\r")
        magic.choose("castle")
        magic.press(MAP)
        bridge = next(each for each in game.state.entities if each.name == "raised drawbridge")
        magic.go(bridge.x - 8, bridge.y)  # a teleport cannot leave the maze
        magic.afflict("pass thru walls")
        for _ in range(20):
            if game.state.position.x < bridge.x - 1:
                magic.press("l")
        assert "crush you" in refused(game, "zap", item=opening, direction="east")
        magic.press("h")
        allowed(game, "zap", item=opening, direction="east")
        magic.press("l")
        assert game.state.underfoot.terrain == "lowered drawbridge"
        assert "crush you" in refused(game, "zap", item=striking, direction="east")


def test_an_engulfed_hero_may_strike_at_any_square():
    with wizard(guards="all", level=30) as (game, magic):
        magic.create("fog cloud")
        for _ in range(30):
            if not magic.hero.engulfed:
                magic.press("s")
        assert magic.hero.engulfed and game.seen.in_danger
        here = game.state.position
        assert "You hit" in allowed(game, "attack", x=here.x + 1, y=here.y).message or not magic.hero.engulfed


def test_a_blind_hero_may_strike_where_nothing_shows():
    with wizard(guards="all") as (game, magic):
        here = game.state.position
        assert game.do("attack", x=here.x + 1, y=here.y).refused_by == "anchors"
        magic.afflict("blinded")
        allowed(game, "attack", x=here.x + 1, y=here.y)


def test_a_script_learns_that_no_route_leads_to_a_remembered_item():
    with wizard(guards="all", **{"scripts.enabled": True}) as (game, magic):
        game.do("quaff", item=magic.wish("blessed potion of object detection"))
        game.do("answer", text="cancel")
        far = next(each for each in game.state.entities if each.kind == "item" and each.distance >= 15)
        assert game.seen.facts[f"item at ({far.x},{far.y})"].doubt
        turn = game.seen.time
        outcome = game.say(f"```js\nawait bot.travel({{x: {far.x}, y: {far.y}}});\n```")
        assert outcome.code == "NO_PATH" and "No known route" in outcome.message and game.seen.time == turn


def test_the_stairs_up_to_medusa_are_climbed_blind():
    with wizard(guards=GUARDS, level=25) as (game, magic):
        blindfold = magic.wish("uncursed blindfold")
        game.do("wear", item=magic.wish("uncursed ring of levitation"))
        magic.hero.press(f"{LEVEL_PORT}?\r")
        magic.choose("medusa")
        magic.press(MAP)
        magic.press(f"{LEVEL_PORT}{game.state.vitals.depth + 1}\r")
        assert "If Medusa lives" in refused(game, "ascend")
        game.do("wear", item=blindfold)
        allowed(game, "ascend")


@pytest.mark.parametrize(("alignment", "is_foreign"), [("chaotic", True), ("lawful", False)])
def test_another_gods_altar_is_no_place_to_pray(alignment, is_foreign):
    with wizard(guards=GUARDS) as (game, magic):
        magic.wish(f"{alignment} altar")
        assert "Step off" in refused(game, "engrave", text="Elbereth")
        game.do("search")
        magic.afflict("petrifying")
        assert ("another god's altar" in game.do("pray").message) == is_foreign


def test_a_hero_with_the_amulet_is_not_told_to_go_down():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        magic.press(MAP)
        for _ in range(30):
            if not advice(game).startswith("GOAL:descend"):
                game.do("fight")
                game.do("clear_level")
        assert advice(game).startswith("GOAL:descend")
        magic.wish("Amulet of Yendor")
        assert not advice(game).startswith("GOAL:descend")


def test_an_item_is_still_known_when_the_game_asks_for_a_direction():
    with wizard(guards=GUARDS) as (game, magic):
        tripe, death = magic.wish("tripe ration"), known(magic, "wand of death")
        game.do("zap", item=death)
        assert "would kill you" in refused(game, "answer", text="self")
        game.do("answer", text="cancel")
        direction = direction_of(game, magic.create("tame brown mold"))
        game.do("keys", text=f"t{tripe}")
        allowed(game, "answer", text=direction)


def test_the_corpse_of_a_monster_that_was_killed_unseen_is_fresh():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        corpse = kill_blindfolded(game, magic, "pony", leaves="pony corpse")
        assert "safe to eat" in corpse.note
        game.do("travel", x=corpse.x, y=corpse.y)
        allowed(game, "eat")


def test_the_corpse_of_a_zombie_that_was_destroyed_unseen_is_not():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        corpse = kill_blindfolded(game, magic, "gnome zombie", leaves="gnome corpse")
        game.do("travel", x=corpse.x, y=corpse.y)
        assert "not known to be fresh" in refused(game, "eat")


def kill_blindfolded(game, magic, monster, leaves):
    """As many as it takes to leave a corpse. Gives the corpse, as it is seen afterwards."""
    blindfold = magic.wish("uncursed blindfold")
    game.do("wield", item=magic.wish("blessed +7 Grayswandir"))
    for _ in range(20):
        magic.create(f"hostile {monster}")
        game.do("wear", item=blindfold)
        for x, y in [(game.state.position.x + dx, game.state.position.y + dy) for dx, dy in OFFSETS.values()] * 3:
            if magic.hero.level.costs[square(x, y)] and " it!" in game.do("attack", x=x, y=y).message:
                break
        game.do("remove", item=blindfold)
        if corpse := next((each for each in game.state.entities if leaves in each.name), None):
            return corpse
    raise AssertionError(f"No {monster} left a corpse.")


def test_no_monster_that_respects_elbereth_is_attacked_from_it():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        striking, probing = known(magic, "wand of striking"), known(magic, "wand of probing")
        game.do("engrave", text="Elbereth", item=magic.wish("wand of fire"))
        there = magic.create("hostile red mold")
        aim = direction_of(game, there)
        for verb, params in (
            ("zap", {"item": striking, "direction": aim}),
            ("throw", {"item": "b", "direction": aim}),
            ("shoot", there),
            ("attack", there),
            ("keys", {"text": f"z{striking}{DIRECTION_KEYS[aim]}"}),
        ):
            assert "erases it" in refused(game, verb, **params)
        allowed(game, "zap", item=probing, direction=aim)
        allowed(game, "attack", **magic.create("hostile Woodland-elf"))


def test_a_wand_that_can_only_be_a_ruinous_ray_is_not_bounced_back_either():
    with wizard(guards=GUARDS, level=14) as (game, magic):
        sleep, cold, unknown = (magic.wish(f"uncursed wand of {kind}") for kind in ("sleep", "cold", "opening"))
        game.do("identify", by="engraving")
        assert f"{sleep}: sleep/death" in game.state.memory.guesses
        assert "bounce back" in refused(game, "zap", item=sleep, direction="north")
        allowed(game, "zap", item=cold, direction="north")
        allowed(game, "zap", item=unknown, direction="north")


@pytest.mark.parametrize(
    ("seed", "kind", "is_zapped"),
    [(23, "death", False), (23, "magic missile", True), (1, "death", True)],  # seed 23 starts in a cramped room
)
def test_shoot_does_not_walk_to_where_a_ruinous_ray_would_come_back(seed, kind, is_zapped):
    with wizard(seed=seed, guards=GUARDS, level=14) as (game, magic):
        wand = known(magic, f"wand of {kind}")
        there = magic.create("hostile red mold")
        level = magic.hero.level
        gaps = {at: (abs(xy(at)[0] - there["x"]), abs(xy(at)[1] - there["y"])) for at in level.find(Terrain.FLOOR)}
        magic.go(*xy(next(at for at, gap in gaps.items() if sorted(gap) == [1, 2])))  # a knight's move is out of line
        outcome = allowed(game, "shoot", item=wand, **there)
        assert not any(re.search("death ray (hits|whizzes by) you", message) for message in game.state.messages)
        assert ("shot" in outcome.changes.effects, outcome.code == "TOO_DANGEROUS") == (is_zapped, not is_zapped)
