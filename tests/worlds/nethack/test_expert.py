"""The scripted players, and that `expert` plays on what a model is shown."""

import asyncio
import re
from dataclasses import replace

from outlive import Observation
from outlive.agents.prompt import build_prompt
from outlive.protocols import Seat
from outlive.worlds.nethack.expert.player import Expert
from support.command import outlive
from support.sitting import sitting
from support.wizard import LEVEL_PORT, wizard


def as_in_the_text(seen, text):
    """An observation of only the facts that the prompt has words for."""
    state = seen.state

    def is_listed(entity):
        return f"({entity.x},{entity.y})" in text and (entity.name in text or entity.symbol == "I")

    fountains = re.search(r"fountains on Dlvl ([\d, ]+)", text)
    wet = [("Dungeons of Doom", f"Dlvl:{depth}") for depth in fountains[1].split(", ")] if fountains else []
    floors = (
        replace(
            each,
            features=("fountain",) if (each.branch, each.level) in wet else (),
            places=each.places if f"{each.level} {', '.join(each.places)}" in text else (),
        )
        for each in state.memory.floors
    )
    memory = replace(
        state.memory,
        floors=tuple(each for each in floors if each.features or each.places),
        needs=state.memory.needs if state.memory.needs in text else "",
        shop=state.memory.shop and replace(state.memory.shop, left=0, top=0, right=0, bottom=0),
    )
    unshown = ("xp_points", "dexterity", "constitution", "intelligence", "wisdom", "charisma")
    told = replace(
        state,
        vitals=replace(state.vitals, **dict.fromkeys(unshown, 0)),
        underfoot=replace(state.underfoot, corpse_age=None),
        entities=tuple(replace(e, note=e.note if e.note in text else "") for e in state.entities if is_listed(e)),
        inventory=tuple(item for item in state.inventory if f"{item.letter} - {item.name}" in text),
        messages=tuple(message for message in state.messages if message in text),
        memory=memory,
    )
    return Observation(actor=seen.actor, time=seen.time, text="", state=told, history=seen.history)


def test_the_expert_chooses_the_same_from_only_what_the_prompt_says():
    verbs, hidden = set(), 0
    for seed in range(1, 6):
        with sitting(seed=seed, guards="all", max_decisions=400) as game:
            seat = Seat("hero", seed, game.config.rulebook)
            expert, twin, outcome = Expert(seat), Expert(seat), None
            while not game.episode.row:
                text = build_prompt(game.config.rulebook, game.seen).user
                told = as_in_the_text(game.seen, text)
                assert not outcome or all(str(remedy) in text for remedy in outcome.alternatives)
                reply = asyncio.run(expert.reply(game.seen, outcome)).text
                assert asyncio.run(twin.reply(told, outcome)).text == reply, text
                hidden += len(game.state.entities) - len(told.state.entities)
                verbs.update(re.findall(r'"action": ?"(\w+)"', reply))
                outcome = game.say(reply)
    assert hidden > 1000
    assert verbs >= {"explore", "fight", "descend", "gather", "equip", "forage", "rest", "elbereth"}


def test_the_expert_leaves_sokoban_by_the_way_that_it_came():
    with wizard(level=14) as (game, magic):
        magic.hero.press(f"{LEVEL_PORT}?\r")
        magic.choose("soko1")
        magic.press(f"{LEVEL_PORT}{game.state.vitals.depth + 3}\r")
        game.do("descend")
        game.do("ascend", x=game.state.position.x, y=game.state.position.y)
        assert game.state.memory.branch == "Sokoban"
        magic.step_aside()
        while game.state.memory.branch == "Sokoban":
            game.let("expert")
            assert game.of_type("action")[-1]["action"] not in ("ascend", "explore", "search")
        assert game.state.memory.branch == "Dungeons of Doom"


def test_routine_only_eats_fights_descends_and_explores():
    with sitting(max_decisions=150) as game:
        while not game.episode.row:
            game.let("routine")
        verbs = {line["action"] for line in game.of_type("action")}
        assert {"fight", "descend", "explore"} <= verbs <= {"eat", "forage", "fight", "descend", "explore", "search"}
        assert game.episode.row.metrics["max_depth"] > 2


def test_without_skills_routine_says_why_it_cannot_play():
    done = outlive("run", "nethack", "--agent", "routine", "--set", "skills=false", status=2)
    assert "plays by the skills" in done.stderr
