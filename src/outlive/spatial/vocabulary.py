"""Every token of the model's input and output. Stored models depend on these tokens, their order and their meaning."""

import string
from bisect import bisect_right
from typing import Literal

from outlive.worlds.nethack.grid import OFFSETS

Coordinates = Literal["window", "map", "text"]
REACH = 10
"""The window reaches this far from the hero, so it is 21 by 21. One more ring of squares shows landmarks beyond it."""
CENTRE = REACH + 1
SIDE = 2 * CENTRE + 1

SCALES = {
    "HEALTH": (0, 15, 20, 25, 30, 34, 40, 50, 60, 70, 85, 95, 100),  # per cent
    "HP": (0, 6, 7, 9, 12, 15, 19, 24, 29, 35, 42, 50, 58, 70, 85, 100),
    "AC": (-10, 0, 3, 7),
    "XL": (1, 2, 3, 4, 5, 6, 7, 8, 10, 14),
    "DEPTH": (1, 2, 4, 7, 10, 14, 21),
    "STAY": (0, 100, 400, 1001, 1301, 2400),  # turns since the hero first came to the level
    "PRAYED": (0, 151, 401, 800, 1000, 1101),  # turns since the last prayer
    "DIFFICULTY": (0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17),
    "TURNS": (1, 3, 10, 20, 40, 100, 200),
}
"""The buckets of each numeric kind of token. A number is rounded down to the nearest of them."""

_WORDS = {
    "ACTION": "explore travel descend ascend fight rest elbereth shoot forage gather equip flee verify_state move "
    "attack search pickup eat quaff wield wear remove drop read zap cast throw apply open kick engrave dip pay pray "
    "look need_info answer",
    "TEXT": "cancel y n Agent Elbereth x",
    "DIRECTION": " ".join([*OFFSETS, "up", "down", "self"]),
    "ITEM": " ".join(string.ascii_letters + "$#-"),
    "GOAL": "heal eat escape descend",
    "TILE": "HOSTILE PASSIVE PEACEFUL PET ITEM HEALING_POTION BOULDER DOOR LOCKED_DOOR STAIRS_UP STAIRS_DOWN FOUNTAIN "
    "HOLE PORTAL TRAP FEATURE GROUND",
    "NOTE": "USEFUL GEAR EDIBLE SHOP BRANCH ELBERETH FAST SLOW HARD FEARLESS THIEF PETRIFIES PARALYSES EXPLODES "
    "UNSEEN HALLUCINATED",
    "CLASS": "m c u ; n l @",  # a monster's symbol, where it calls for other tactics
    "EFFECT": "STONE SLIME STRANGLED POISONED ILL BLIND STUNNED CONFUSED HALLUCINATING LEVITATING SATIATED HUNGRY WEAK "
    "FAINTING BURDENED POLYMORPHED LYCANTHROPY FORSAKEN NEAR_DEATH LAWFUL",
    "PLACE": "MINES SOKOBAN ELSEWHERE TOWN SHOP UNEXPLORED",
    "PROMPT": "choice name other",
    "KIND": "FOOD TRIPE HEALING LIZARD MISSILE SCROLL WAND WEAPON LONG_SWORD EXCALIBUR WIELDED BETTER SPARE",
    "AGO": "1 2 3",
    "STATUS": "SUCCESS FAILED BLOCKED INTERRUPTED UNKNOWN",
    "CODE": "OK FOUND EXPLORED PAUSED HOSTILE DAMAGED LEVEL_CHANGED NO_PATH PATH_BLOCKED NO_TARGET OTHER",
    "DIGIT": " ".join(string.digits),
}
_FIRST_WORDS = {kind: tuple(words.split()) for kind, words in (_WORDS | {"FAILED": _WORDS["ACTION"]}).items()}
SWITCHES = ("hidden", "linger", "peaceful", "elbereth", "near_water")
"""The parameters that a token can turn on. Each is a kind of token, with the one value `on`."""
_ADDED_VERBS = ("clear_level", "goto", "dig")
# What format 2 added. These tokens come last, so the embeddings of a model of format 1 keep their places.
_ADDED_WORDS = {
    "ACTION": _ADDED_VERBS,
    "FAILED": _ADDED_VERBS,
    **{name.upper(): ("on",) for name in SWITCHES},
    "LEVELS": ("30",),
    "TARGET": ("Mines 1", "Dungeons of Doom"),
    "SOUGHT": ("peaceful dwarf",),
    "NOTE": ("DWARF",),
    "EFFECT": ("HAS_PICK", "LADEN"),
    "PLACE": ("TUNNELS", "MINES_AHEAD", "MINES_HIDDEN"),
}
WORDS = {kind: _FIRST_WORDS.get(kind, ()) + _ADDED_WORDS.get(kind, ()) for kind in _FIRST_WORDS | _ADDED_WORDS}
ACT = "<ACT>"  # ends a scene
END = "<END>"  # ends a chain
FORCE = "<FORCE>"  # sets `force` on the action before it
HERE = "<HERE>"  # marks the slot about what is underfoot
ADVICE = "<ADVICE>"  # marks an action that the last outcome proposed


def token(kind: str, value: object) -> str:
    """The name of the token of this kind and value, such as `<ACTION:eat>`."""
    return f"<{kind}:{value}>"


def split_token(text: str) -> tuple[str, str]:
    """Split a token's name, such as `<ACTION:eat>`, into its kind and its value."""
    kind, _, value = text[1:-1].partition(":")
    return kind, value


def bucket_token(kind: str, number: float) -> str:
    """The token for a number of this kind, such as `HP`, rounded down to one of that kind's buckets."""
    steps = SCALES[kind]
    return token(kind, steps[max(0, bisect_right(steps, number) - 1)])


def offset_token(dx: int, dy: int) -> str:
    """The token for the square at this offset from the hero. Each of `dx` and `dy` is clamped to 11 squares."""
    x, y = (CENTRE + max(-CENTRE, min(CENTRE, offset)) for offset in (dx, dy))
    return token("SPATIAL", f"{x}-{y}")


FORMAT_1_TOKENS = (
    *(ACT, END, FORCE, HERE, ADVICE),
    *(token(kind, value) for kinds in (_FIRST_WORDS, SCALES) for kind, values in kinds.items() for value in values),
)
TOKENS = (*FORMAT_1_TOKENS, *(token(kind, value) for kind, values in _ADDED_WORDS.items() for value in values))
"""The names of all the tokens except the squares, in the order of their numbers."""
SQUARES = tuple(token("SPATIAL", f"{x}-{y}") for x in range(SIDE) for y in range(SIDE))
