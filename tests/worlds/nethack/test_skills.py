"""The skills, judged by what must hold at every decision of whole games."""

import re
import statistics
from dataclasses import dataclass

import pytest

from outlive import Outcome, Status
from outlive.worlds.nethack.state import NetHackState
from support.sitting import sitting


@dataclass
class Move:
    before: NetHackState
    verb: str
    params: dict
    outcome: Outcome
    after: NetHackState


@pytest.fixture(scope="module")
def moves():
    played = []
    for seed in range(1, 11):
        with sitting(seed=seed, max_decisions=120) as game:
            while True:
                before, outcome = game.state, game.let("expert" if seed % 2 else "routine")
                if game.episode.row:
                    break
                action = next(line for line in reversed(game.lines) if line["type"] == "action")
                played.append(Move(before, action["action"], action["params"], outcome, game.state))
    return played


def chosen(moves, verb=None, code=None):
    found = [move for move in moves if verb in (None, move.verb) and code in (None, move.outcome.code)]
    assert len(found) >= 3
    return found


def threats(state, within):
    return [e for e in state.entities if e.attitude == "hostile" and not e.passive and e.distance <= within]


def test_explore_finds_the_stairs_and_says_where(moves):
    for move in chosen(moves, "explore", "FOUND"):
        stairs = [f"({e.x},{e.y})" for e in move.after.entities if e.name == "staircase down"]
        assert any(square in move.outcome.message for square in stairs)


def test_explored_means_that_nothing_is_in_reach(moves):
    """But for a boulder that would not move, which may be tried again later."""
    left = [move.outcome.message for move in chosen(moves, code="EXPLORED") if move.after.unexplored]
    assert all("A boulder is at" in message for message in left)


def test_travel_arrives():
    """The expert seldom travels, so between its decisions the hero is sent to the farthest thing known."""
    trips = []
    for seed in (1, 2, 3):
        with sitting(seed=seed, max_decisions=40) as game:
            while game.let("expert") and not game.episode.row:
                before, goal = game.state, max(game.state.entities, key=lambda each: each.distance)
                params = {"x": goal.x, "y": goal.y}
                outcome = game.do("travel", **params)
                if game.episode.row:
                    break
                trips.append(Move(before, "travel", params, outcome, game.state))
    for move in chosen(trips, "travel", "OK"):
        at = move.after.position
        assert max(abs(at.x - move.params["x"]), abs(at.y - move.params["y"])) <= ("next to" in move.outcome.message)


def test_descend_goes_down_and_every_change_of_level_is_told(moves):
    assert all(m.after.vitals.depth > m.before.vitals.depth for m in chosen(moves, "descend", "LEVEL_CHANGED"))
    for move in moves:
        if move.after.position.level != move.before.position.level and not move.after.prompt:
            assert move.after.position.level in move.outcome.message


def test_a_kill_is_in_the_games_own_messages(moves):
    kills = [move for move in chosen(moves, "fight") if "Killed" in move.outcome.message]
    assert len(kills) > 50
    assert all(any(m.startswith(("You kill", "You destroy")) for m in move.after.messages) for move in kills)


def test_a_walk_or_rest_never_goes_on_after_real_damage(moves):
    walks = [m for m in moves if m.verb in ("explore", "travel", "descend", "rest") and not m.after.vitals.hit_dice]
    hurt = [move for move in walks if move.after.vitals.hp < move.before.vitals.hp]
    is_grave = [4 * (m.before.vitals.hp - m.after.vitals.hp) >= m.after.vitals.max_hp for m in hurt]
    statuses = [(grave, move.outcome.status) for grave, move in zip(is_grave, hurt, strict=True)]
    assert {status for grave, status in statuses if grave} == {Status.INTERRUPTED}
    assert (False, Status.SUCCESS) in statuses


def test_only_a_hostile_nearby_interrupts(moves):
    assert all(threats(move.after, 7) for move in chosen(moves, code="HOSTILE"))


def test_hunger_stops_a_skill(moves):
    assert all(move.after.vitals.hunger != move.before.vitals.hunger for move in chosen(moves, code="HUNGER"))


def test_rest_heals(moves):
    full_length = [move for move in chosen(moves, "rest", "OK") if move.params["turns"] == 100]
    assert all(m.after.vitals.hp == m.after.vitals.max_hp or m.outcome.duration >= 100 for m in full_length)


def test_peaceful_creatures_and_statues_are_told_from_hostiles(moves):
    entities = {(e.kind, e.attitude, "statue" in e.name) for m in moves for e in m.after.entities if e.symbol.isalpha()}
    assert {("monster", "peaceful", False), ("item", None, True)} <= entities
    assert ("monster", "hostile", True) not in entities


def test_things_of_every_class_have_the_names_that_the_game_gives_them(moves):
    clear = [m.after for m in moves if not m.after.vitals.conditions and not m.after.prompt]
    under = {(id(state), e.x, e.y) for state in clear for e in state.entities if e.kind == "monster"}
    things = {
        (e.symbol, e.name) for s in clear for e in s.entities if e.kind == "item" and (id(s), e.x, e.y) not in under
    }
    assert set("!?)([%$") <= {symbol for symbol, _ in things}
    assert not [name for _, name in things if not re.match(r"(an?|some|the|\d+) [\w+-]", name) or "..." in name]


def test_every_entity_is_where_the_map_and_its_offset_say(moves):
    for state in (move.after for move in moves):
        for entity in state.entities:
            assert (entity.x - entity.dx, entity.y - entity.dy) == (state.position.x, state.position.y)
            assert entity.kind != "monster" or not entity.distance or state.map[entity.y][entity.x] == entity.symbol


def test_ascend_returns_to_the_level_as_it_was_remembered():
    with sitting(seed=1) as game:
        while game.state.vitals.depth == 1:
            first = game.state
            game.let("expert")
        while game.state.vitals.depth > 1:
            if game.do("ascend").status is Status.FAILED:
                game.let("expert")
        stairs = {(e.x, e.y) for e in first.entities if e.name == "staircase up"}
        assert stairs == {(e.x, e.y) for e in game.state.entities if e.name == "staircase up"} != set()


def test_flee_gains_ground_on_a_slow_monster():
    gains = []
    for seed in range(1, 9):
        with sitting(seed=seed, max_decisions=25) as game:
            while not game.episode.row and [e.name for e in threats(game.state, 3)] not in (["lichen"], ["newt"]):
                game.let("expert")
            if not game.episode.row:
                gap = threats(game.state, 3)[0].distance
                if game.do("flee").code == "OK" and not game.episode.row:
                    gains.append(min((e.distance for e in threats(game.state, 80)), default=80) - gap)
    assert statistics.median(gains) > 0  # some runs end in a corner, or by another monster


def test_skills_with_nothing_to_do_fail_at_once():
    with sitting() as game:
        outcomes = [game.do("rest"), game.do("travel", x=0, y=0), game.do("fight", x=0, y=0)]
        assert [(o.code, o.duration) for o in outcomes] == [("NOTHING_TO_DO", 0), ("NO_PATH", 0), ("NO_TARGET", 0)]


def test_a_skill_stops_at_the_horizon():
    with sitting(max_time=12) as game:
        while not game.episode.row:
            game.do("search", turns=100)
        assert (game.episode.row.ending, game.episode.row.survived) == ("horizon", 12)
