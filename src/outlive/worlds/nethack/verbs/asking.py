"""The verbs for asking, answering and taking notes."""

from dataclasses import replace

from outlive.core.verb import Params
from outlive.worlds.nethack import keyboard
from outlive.worlds.nethack.actions import commands, inquiry, recalling
from outlive.worlds.nethack.params import (
    Answer,
    Keys,
    Note,
    OptionalSquare,
    Square,
)
from outlive.worlds.nethack.verbs.handler import XY_OR_NOTHING, VerbHandler, handler
from outlive.worlds.notes import NOTE


class Recall(Params):
    topic: recalling.Topic


SKILLS = (
    handler(
        "verify_state",
        Square,
        lambda hero, params: inquiry.verify_state(hero, params.at),
        "Go just near enough to check a remembered square.",
        guard="trust",
    ),
)
BASIC_VERBS = (
    handler(
        "look",
        OptionalSquare,
        lambda hero, params: commands.look_at(hero, params.at),
        "Describe a square. Takes no time.",
        forms=XY_OR_NOTHING,
        read_only=True,
    ),
    handler(
        "recall",
        Recall,
        lambda hero, params: recalling.recall(hero, params.topic),
        "Details that you remember. Takes no time.",
        at_prompt="ignores",
        read_only=True,
    ),
    handler(
        "need_info",
        Params,
        lambda hero, _: recalling.need_info(hero),
        "Your attributes, and far-off items. Takes no time.",
        at_prompt="ignores",
        guard="humility",
        read_only=True,
    ),
    handler(
        "answer",
        Answer,
        lambda hero, params: keyboard.answer(hero, params.text, params.at),
        'Answer the game\'s question or menu; "cancel" backs out.',
        at_prompt="answers",
        forms=(("text",), ("x", "y")),
    ),
    VerbHandler(replace(NOTE, params=Note), commands.note, at_prompt="ignores"),
    handler(
        "keys",
        Keys,
        lambda hero, params: keyboard.type_keys(hero, params.text),
        'Type raw NetHack keys, such as "#enhance\\n". --More-- is dismissed for you.',
        at_prompt="answers",
    ),
)
