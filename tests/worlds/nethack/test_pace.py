"""Skills that go on by themselves where a stop would give the agent nothing to decide. In the real game."""

from outlive import Status
from outlive.worlds.nethack.actions import clearing, combat
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, distance, square
from outlive.worlds.nethack.paths import path_to
from support.journeys import aim, champion, persist, port, stairs
from support.wizard import CREATE, MAP, wizard

BIG_ROOM_SEED = 2


def wielded(game):
    return next(item.name for item in game.state.inventory if "(weapon in" in item.name or "(wielded" in item.name)


def test_becoming_hungry_stops_nothing_and_becoming_weak_does():
    with wizard(level=25) as (game, magic):
        game.do("drop", item="d")
        hungers = []
        while game.state.vitals.hunger != "Weak":
            outcome = game.do("search", turns=100)
            hungers += [(game.state.vitals.hunger, outcome.status)] * (outcome.code == "HUNGER")
            if any(magic.hero.monsters.threats(magic.hero.at, 1)):
                game.do("attack", **aim(magic.hero.monsters.threats(magic.hero.at)[0].at))
        assert hungers == [("Weak", Status.INTERRUPTED)]


def test_fight_goes_on_through_a_pack_of_one_kind():
    with champion() as (game, magic):
        game.do("fight")
        corner = min(magic.hero.level.find(Terrain.FLOOR))
        for offset in (3, 0):
            magic.go(**aim(corner + offset))
            magic.create("sleeping hostile Mordor orc")
        assert game.do("fight").message.count("Killed the Mordor orc") == 2


def test_a_hero_who_is_already_low_is_not_stopped_for_each_scratch():
    with wizard(level=25) as (game, magic):
        wand = magic.wish("wand of striking (0:99)")
        while 2 * game.state.vitals.hp > game.state.vitals.max_hp:
            game.do("zap", item=wand, direction="self")
            wand = wand if "Nothing happens" not in game.seen.text else magic.wish("wand of striking")
        game.do("wield", item="-")
        game.do("remove", item="c")
        magic.create("hostile dog")
        outcome = game.do("fight")
        assert any("The dog bites" in message for message in game.state.messages)
        assert outcome.message.endswith("Killed the dog.")


def test_dig_keeps_the_pick_in_hand_with_a_hostile_near_and_fight_takes_up_the_sword():
    with wizard(level=14) as (game, magic):
        magic.wish("uncursed pick-axe")
        game.do("wear", item=magic.wish("blessed +7 gray dragon scale mail"))
        magic.create("hostile captain")
        while "A fight will first wield a." not in (outcome := game.do("dig")).message:
            assert outcome.code == "DAMAGED", outcome
        assert "pick-axe" in wielded(game)
        game.do("fight")
        assert "long sword" in wielded(game)


def test_dig_on_elbereth_goes_on_past_what_fears_the_word_and_stops_for_what_does_not():
    for monster, code in (("mumak", "LEVEL_CHANGED"), ("Elvenking", "HOSTILE")):
        with wizard(level=20) as (game, magic):
            magic.wish("uncursed pick-axe")
            magic.hero.press(f"{CREATE}hostile {monster}\r")
            assert game.do("dig", elbereth=True, levels=2).code == code
            assert game.state.vitals.depth == (3 if monster == "mumak" else 1)


def test_a_hero_in_a_shop_digs_out_of_it_and_owes_nothing():
    with champion() as (game, magic):
        magic.go_shopping()
        magic.wish("uncursed pick-axe")
        depth, level = game.state.vitals.depth, magic.hero.level
        level.blocked_until |= dict.fromkeys(
            {near for at in level.shop_floor for near in NEIGHBOURS[at]} - level.shop_floor, 9999
        )  # as by a keeper who bars it
        outcome = game.do("dig")
        assert not level.shop_floor.isdisjoint(level.find_traps("hole"))
        assert (game.state.vitals.depth, game.state.memory.debt) == (depth + 1, 0), outcome


def test_clear_level_kills_a_shrieker_that_blocks_the_way():
    with wizard(level=10) as (game, magic):
        for _ in range(8):
            if any(
                at not in magic.hero.monsters.visible and magic.hero.level.costs[at] for at in NEIGHBOURS[magic.hero.at]
            ):
                magic.create("hostile shrieker")
        outcome = game.do("clear_level", turns=60)
        assert "Killed: " in outcome.message and "shrieker" in outcome.message and outcome.code != "PATH_BLOCKED"


def test_a_route_keeps_away_from_a_nymph():
    with champion(BIG_ROOM_SEED) as (_, magic):
        port(magic, "bigrm")
        hero = magic.hero
        start, goal = square(30, 10), square(44, 10)
        magic.go(**aim(start))
        direct = path_to(hero, goal.__eq__)
        magic.go(**aim(direct[len(direct) // 2]))
        nymph = square(**magic.create("sleeping hostile wood nymph"))
        magic.go(**aim(start))
        assert (
            min(distance(at, nymph) for at in direct)
            <= 1
            < min(distance(at, nymph) for at in path_to(hero, goal.__eq__))
        )


def test_what_lies_in_a_wall_that_was_dug_through_is_gathered():
    with wizard(level=10) as (game, magic):
        hero = magic.hero
        magic.press(MAP)
        wall = next(at for at in hero.level.find(Terrain.WALL) if hero.level.terrain[at + 80] is Terrain.FLOOR)
        magic.go(**aim(wall + 80))
        wand, ration = magic.wish("wand of digging"), magic.wish("3 lembas wafers")
        hero.console.press(f"z{wand}k")  # as a tunneller would, between two looks at the screen
        hero.console.press("k")
        hero.console.press(f"d{ration}")
        hero.console.press("j")
        magic.press("")
        hero.press("s")
        game.do("gather")
        assert any("lembas" in item.name for item in game.state.inventory)


def test_a_towns_locked_door_is_forced_if_it_cuts_off_the_stairs():
    forced = 0
    for seed in range(1, 9):
        with champion(seed) as (game, magic):
            port(magic, "minetn", mapped=False)
            for _ in range(60):
                if stairs(magic, "down") and path_to(magic.hero, stairs(magic, "down").__contains__) is not None:
                    break
                forced += "worked at a door" in persist(game, "explore").changes.effects
            assert not any(each.attitude == "hostile" and "watch" in each.name for each in game.state.entities)
            assert stairs(magic, "down"), seed
    assert forced


def test_fight_spares_a_peaceful_monster_while_the_watch_looks_on():
    with wizard(level=14) as (game, magic):
        magic.create("peaceful watchman")
        outcome = game.do("fight", **magic.create("peaceful dwarf"), peaceful=True)
        assert (outcome.code, outcome.duration) == ("TOO_DANGEROUS", 0)


def test_elbereth_is_written_beside_a_pit_that_the_hero_stands_over():
    with wizard(level=14) as (game, magic):
        magic.wish("pit")
        pit, beside = magic.step_aside(), aim(magic.hero.at)
        while "You escape a pit" not in " ".join(game.state.messages):
            persist(game, "travel", **beside)
            game.do("travel", **pit)
        assert game.do("elbereth", turns=1).status is Status.SUCCESS


def test_a_blind_hero_does_not_trust_an_elbereth_that_it_cannot_write():
    with wizard(level=14) as (game, magic):
        magic.wish("uncursed pick-axe")
        for thing in ("amulet of ESP", "blindfold"):
            game.do("wear", item=magic.wish(f"uncursed {thing}"))
        magic.hero.press(f"{CREATE}hostile cockatrice\r")
        outcome = game.do("dig", elbereth=True)
        assert outcome.status is Status.INTERRUPTED and outcome.duration <= 3


def test_clear_level_leaves_a_blocker_alone_that_hurts_when_struck():
    with wizard(level=5) as (game, magic):
        for _ in NEIGHBOURS[magic.hero.at]:
            magic.hero.press(f"{CREATE}hostile spotted jelly\r")
        magic.press("")
        assert game.do("clear_level", turns=60).code == "PATH_BLOCKED"
        assert not any("spotted jelly" in message for message in game.state.messages)


def test_fight_keeps_the_weapon_that_the_agent_chose_after_digging_and_takes_up_the_shield():
    with wizard(level=25) as (game, magic):
        magic.wish("uncursed dwarvish mattock")
        saber = magic.wish("blessed +7 silver saber")
        magic.hero.press(f"{CREATE}hostile killer bee\r")
        assert "You still wield your digging tool" in game.do("dig").message
        game.do("wield", item=saber)
        persist(game, "fight")
        assert "saber" in wielded(game)
        assert any("shield (being worn)" in item.name for item in game.state.inventory)


def test_a_blow_is_refused_from_a_burned_elbereth_and_not_from_one_in_the_dust():
    with wizard(level=14, guards="hazards") as (game, magic):
        game.do("elbereth", turns=1)
        assert game.do("attack", **magic.create("sleeping hostile jackal")).code == "OK"
        game.do("fight")
        magic.step_aside()
        game.do("engrave", text="Elbereth", item=magic.wish("wand of fire"))
        troll = magic.create("sleeping hostile troll")
        assert [game.do("attack", **troll).code, game.do("hold").code] == ["HAZARD", "TOO_DANGEROUS"]
        assert game.state.underfoot.engraving == "Elbereth"


def test_elbereth_is_not_attempted_by_a_hero_who_would_garble_it():
    with wizard(level=14) as (game, magic):
        magic.afflict("hallucinating")
        outcome = game.do("elbereth")
        assert (outcome.code, outcome.duration) == ("NOT_READY", 0)


def test_a_fight_goes_on_when_its_peaceful_target_turns_hostile():
    with wizard(level=14) as (game, magic):
        game.do("wear", item=magic.wish("blessed +7 gray dragon scale mail"))
        outcome = game.do("fight", **magic.create("peaceful dwarf king"), peaceful=True)
        assert "The dwarf king gets angry!" in game.state.messages
        assert outcome.message == "Killed the dwarf king."


def test_clear_level_fights_a_weaker_monster_whose_attack_is_not_ruinous():
    for monster, is_fought in (("homunculus", True), ("centipede", True), ("chickatrice", False)):
        with wizard(level=14) as (game, magic):
            magic.create(f"hostile {monster}")
            assert (f"killed {monster}" in game.do("clear_level", turns=30).changes.effects) == is_fought


def test_a_thief_is_struck_before_a_cockatrice_since_a_fight_with_any_other_is_left_for_her():
    with wizard(level=25) as (_, magic):
        magic.create("sleeping hostile wood nymph")
        magic.create("sleeping hostile cockatrice")
        assert combat._next_adjacent(magic.hero).name == "wood nymph"


def test_clear_level_that_lingers_ends_if_the_hero_cannot_wait():
    with wizard(level=25) as (game, magic):
        persist(game, "clear_level", max_difficulty=30)
        run = clearing._Clearing(magic.hero, clearing.Limits(100, 50, 30, gather=False, linger=True, stop_for=None))
        run._failed |= dict.fromkeys(("wait", "patrol"), magic.hero.turn)
        assert run.run().code == "EXPLORED"
