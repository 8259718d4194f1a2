"""Scenes and chains as tokens."""

from dataclasses import replace
from random import Random

import pytest

from outlive import Action
from outlive.config.episode import EpisodeConfig
from outlive.journal.writer import Journal
from outlive.protocols import Reply
from outlive.replies.exact import read_exact
from outlive.spatial import chain, teacher
from outlive.spatial.agent import as_tokens
from outlive.spatial.drills import drill
from outlive.spatial.examples import decisions_in, label_of
from outlive.spatial.moment import Moment, PastAction
from outlive.spatial.scene import scene_of
from outlive.spatial.tokenizer import NAMES, NUMBERS, Tokenizer, flatten
from outlive.spatial.vocabulary import WORDS
from support.spatial import among, decide, shipped, with_vitals

VERBS = EpisodeConfig.load("nethack", "all", {}).rulebook.verbs


@pytest.fixture
def start(played):
    """The hero is at (30,10)."""
    state = played[0].moment.state
    return Moment(replace(state, position=replace(state.position, x=30, y=10)), 1)


def test_tiles_effects_goals_actions_letters_and_positions_are_single_tokens():
    named = ["<TILE:DOOR>", "<EFFECT:POISONED>", "<GOAL:heal>", "<ACTION:attack>", "<ITEM:f>", "<SPATIAL:12-5>"]
    assert all(name in NUMBERS for name in named)
    assert len(NUMBERS) == len(NAMES)


def test_every_action_token_is_a_verb():
    assert all(VERBS.get(name) for name in WORDS["ACTION"])


def test_a_scene_shows_vitals_goal_pack_history_and_the_window(start):
    moment = among(start, ("monster", "jackal", 1, -6), ("monster", "fox", 11, 0), ("feature", "open door", -10, 10))
    moment = with_vitals(moment, hp=4, max_hp=16, conditions=("FoodPois",))
    moment = replace(moment, goal="heal", past_actions=(PastAction("explore", "FAILED", "NO_PATH", 1, 1),))
    scene = scene_of(moment)
    assert scene[0][:2] == ("<HEALTH:25>", "<HP:0>")
    assert "<EFFECT:POISONED>" in scene[1]
    assert ("<GOAL:heal>",) in scene
    assert ("<AGO:1>", "<ACTION:explore>", "<STATUS:FAILED>", "<CODE:NO_PATH>") in scene
    assert ("<FAILED:explore>",) in scene
    assert ("<KIND:FOOD>", "<ITEM:d>") in scene
    placed = [slot[:2] for slot in scene if slot[0].startswith("<SPATIAL:")]
    assert placed == [("<SPATIAL:12-5>", "<TILE:HOSTILE>"), ("<SPATIAL:1-21>", "<TILE:DOOR>")]


def test_the_same_surroundings_give_the_same_scene_anywhere_on_the_map(start):
    moved = Moment(replace(start.state, position=replace(start.state.position, x=60, y=3)), 1)
    here, there = (among(moment, ("monster", "newt", 1, 1)) for moment in (start, moved))
    assert scene_of(here) == scene_of(there)
    tokens = ["<ACTION:attack>", "<SPATIAL:12-12>", "<END>"]
    assert [chain.decode(tokens, each)[0].params for each in (here, there)] == [{"x": 31, "y": 11}, {"x": 61, "y": 4}]


def test_a_landmark_beyond_the_window_can_be_named_and_bare_floor_there_cannot(start):
    moment = among(start, ("feature", "fountain", 40, -3))
    plan = [Action("travel", {"x": 70, "y": 7}), Action("dip", {"item": "a"})]
    assert (tokens := chain.encode(plan, moment))[:2] == ("<ACTION:travel>", "<SPATIAL:22-8>")
    assert chain.decode(tokens, moment) == plan
    assert chain.encode([Action("travel", {"x": 60, "y": 7})], moment) is None


@pytest.mark.parametrize(
    ("plan", "tokens"),
    [
        ([Action("move", {"direction": "east"})], "<ACTION:move><SPATIAL:12-11>"),
        ([Action("move", {"direction": "east"})] * 2, "<ACTION:move><SPATIAL:12-11><ACTION:move><DIRECTION:east>"),
        ([Action("move", {"direction": "down"})], "<ACTION:move><DIRECTION:down>"),
        ([Action("zap", {"direction": "west", "item": "f"})], "<ACTION:zap><ITEM:f><DIRECTION:west>"),
        ([Action("search", {"turns": 13})], "<ACTION:search><TURNS:10>"),
        ([Action("search", {"turns": 1})], "<ACTION:search>"),
        ([Action("pray", force=True)], "<ACTION:pray><FORCE>"),
        ([Action("explore")] * 4, "<ACTION:explore>" * 3),
        ([Action("pray"), Action("keys", {"text": "s"}), Action("pay")], "<ACTION:pray>"),
        ([Action("engrave", {"text": "hello"})], None),
        ([Action("note", {"text": "x"})], None),
    ],
)
def test_what_a_plan_is_as_tokens(start, plan, tokens):
    spelt = chain.encode(plan, start)
    assert (spelt and "".join(spelt)) == (tokens and f"{tokens}<END>")


def test_a_reply_is_in_tokens_only_where_the_router_would_read_the_same():
    plan = (Action("attack", {"x": 12, "y": 5}), Action("pickup"), Action("quaff", {"item": "f"}))
    assert read_exact(as_tokens(plan), VERBS).actions == plan
    for action in (Action("pray", force=True), Action("rest", {"turns": 40}), Action("move", {"x": -1, "y": 3})):
        assert as_tokens([action]) is None


def test_a_chain_has_at_most_three_actions_and_each_its_parameters(start):
    assert chain.next_kinds([], start, VERBS) == {"ACTION"}
    assert chain.next_kinds(["<ACTION:attack>"], start, VERBS) == {"SPATIAL"}
    assert chain.next_kinds(["<ACTION:pray>"] * 2, start, VERBS) == {"ACTION", "FORCE", "END"}
    assert chain.next_kinds([*["<ACTION:pray>"] * 3, "<FORCE>"], start, VERBS) == {"END"}


def test_only_an_adjacent_hostile_fits_an_attack(start):
    moment = among(start, ("monster", "newt", 1, 0), ("monster", "fox", 3, 0), ("item", "an apple", 0, 1))
    fits = {
        verb: [each.name for each in chain.fitting_entities(verb, moment)]
        for verb in ("attack", "shoot", "travel", "open")
    }
    assert fits == {"attack": ["newt"], "shoot": ["newt", "fox"], "travel": ["an apple"], "open": []}


def test_coordinates_as_text_are_digits_and_the_maps_move_with_the_hero():
    scene = flatten([("<HERE>",), ("<SPATIAL:12-5>", "<TILE:DOOR>", "<NOTE:SHOP>"), ("<ACT>",)])
    ids, slots = Tokenizer("text").encode(*scene, (30, 10))
    assert [NAMES[each] for each in ids[1:5]] == ["<DIGIT:1>", "<DIGIT:2>", "<DIGIT:0>", "<DIGIT:5>"]
    assert slots.tolist() == [0, 1, 2, 3, 4, 5, 5, 6]
    on_map = Tokenizer("map")
    assert on_map.encode(*scene, (31, 10))[0][1] - on_map.encode(*scene, (30, 10))[0][1] == on_map.grid[1]


@pytest.mark.parametrize(
    ("offsets", "last", "first"),
    [
        ([(1, 1)], "explore", Action("attack", {"x": 31, "y": 11})),
        ([(4, 0)], "explore", Action("move", {"x": 34, "y": 10})),
        ([(2, 0)], "move", Action("search")),
        ([(2, 0)], "search", Action("move", {"x": 32, "y": 10})),
        ([(3, 0), (3, 1), (4, 1)], "explore", Action("fight")),
        ([], "explore", Action("fight")),
    ],
)
def test_a_fight_is_relabelled_as_the_step_that_it_begins_with(start, offsets, last, first):
    moment = among(start, *(("monster", "jackal", *offset) for offset in offsets))
    moment = replace(moment, past_actions=(PastAction(last, "SUCCESS", "OK", 0, 1),))
    assert teacher.first_step_of_fight(Action("fight"), moment) == first


def test_the_experts_own_journals_name_positions_once_relabelled(played):
    labels = [label[0] for each in played if (label := label_of(each, relabel=False))]
    fights = sum(each.actions[0].verb == "fight" for each in played if each.actions)
    assert fights > len(labels) / 5
    assert sum(action.verb in ("attack", "move") for action in labels) > fights / 5
    clearing = [each for each in played if each.actions and each.actions[0].verb == "clear_level"]
    assert clearing and all(chain.encode(label_of(each, relabel=False), each.moment) for each in clearing)
    assert sum(action.verb == "fight" for action in labels) < len(labels) / 20


def test_every_label_of_a_real_or_made_up_scene_is_a_valid_plan_that_tokens_can_say(played):
    random = Random(1)
    for moment in (each for one in played for each in (one.moment, *(drill(one.moment, random) for _ in range(4)))):
        label = teacher.label(moment)
        flatten(scene_of(moment))
        spoken = chain.decode(chain.encode(label, moment), moment)
        assert [each.verb for each in spoken] == [each.verb for each in label]
        assert all(isinstance(VERBS.normalise(each), Action) for each in spoken)


@pytest.mark.parametrize("guards", ["all", "none"])
def test_a_journal_gives_the_very_moments_that_its_agent_had(tmp_path, guards):
    config = EpisodeConfig.load("nethack", guards, {"max_decisions": 100})
    moments = []
    episode = config.start(Journal.create(tmp_path, "test"), 5)
    slips = {3: "nonsense", 5: '{"action": "descend"}', 7: '{"action": "pray"}', 9: "<ACTION:attack><SPATIAL:0-0>"}
    while not episode.row:
        moments.append(Moment.of(episode.pending()[0], episode.outcome("hero")))
        plan = f"[{', '.join(map(str, decide(shipped(), moments[-1])))}]"
        episode.submit("hero", Reply(slips.get(len(moments) % 30, plan)))
    assert any(moment.failed for moment in moments)
    assert [each.moment for each in decisions_in(next(tmp_path.glob("*.jsonl")))] == moments
