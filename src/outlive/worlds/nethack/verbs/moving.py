"""The verbs for getting about."""

from pydantic import Field

from outlive.core.action import Action
from outlive.core.verb import Fallback, Params
from outlive.worlds.nethack import facts
from outlive.worlds.nethack.actions import commands, crossing, digging, exploring, going, walking
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.params import (
    ItemLetter,
    Move,
    Neighbour,
    OptionalSquare,
    Square,
)
from outlive.worlds.nethack.verbs.handler import DIRECTION_OR_XY, XY_OR_NOTHING, handler

_NO_THREAT_NEAR = "not any(e.attitude == 'hostile' and not e.passive and e.distance <= 7 for e in entities)"
# If a monster is in the way and the hero is healthy, do what the failure proposes, which is most often to fight it.
_FIGHT_THROUGH = (Fallback("outcome.code == 'PATH_BLOCKED' and 3 * vitals.hp > 2 * vitals.max_hp"),)
_FIND_STAIRS = Fallback(
    f"outcome.code in ['NO_TARGET', 'NO_PATH'] and unexplored and {_NO_THREAT_NEAR}", Action("explore")
)


class Explore(OptionalSquare):
    hidden: bool = False


class Goto(Params):
    place: str = Field(min_length=1, max_length=60, title="text", examples=["Dlvl:2", "Mines 1", "altar"])


class Dig(OptionalSquare):
    levels: int = Field(1, ge=1, le=30)
    item: ItemLetter | None = None
    elbereth: bool = False
    near_water: bool = False


class Cross(Square):
    item: ItemLetter | None = None


SKILLS = (
    handler(
        "explore",
        Explore,
        lambda hero, params: exploring.explore(hero, params.at, hidden=params.hidden),
        "Walk to unseen ground, forcing doors where safe. It searches for hidden ways if no way down is known, "
        "or if hidden is true. Given a square, it searches round that.",
        forms=XY_OR_NOTHING,
        fallbacks=_FIGHT_THROUGH,
    ),
    handler(
        "travel",
        Square,
        lambda hero, params: walking.travel(hero, params.at),
        "Walk to a square, or next to it if it cannot be stood on.",
        target=facts.aimed_item,
        cost=facts.walk_cost,
        fallbacks=_FIGHT_THROUGH,
    ),
    handler(
        "descend",
        OptionalSquare,
        lambda hero, params: walking.take_stairs(hero, Terrain.STAIRS_DOWN, params.at),
        "Walk to the nearest stairs down, or the given ones, and take them.",
        forms=XY_OR_NOTHING,
        fallbacks=(_FIND_STAIRS, *_FIGHT_THROUGH),
    ),
    handler(
        "ascend",
        OptionalSquare,
        lambda hero, params: walking.take_stairs(hero, Terrain.STAIRS_UP, params.at),
        "The same, upwards.",
        forms=XY_OR_NOTHING,
    ),
    handler(
        "goto",
        Goto,
        lambda hero, params: going.goto(hero, params.place),
        "Go to a known level or place, such as Dlvl:7, Mines 3, Sokoban, Minetown or altar.",
        fallbacks=_FIGHT_THROUGH,
    ),
    handler(
        "dig",
        Dig,
        lambda hero, params: digging.dig(
            hero, params.at, params.levels, params.item, elbereth=params.elbereth, near_water=params.near_water
        ),
        "With a pick or a wand of digging, dig down (on Elbereth if asked), or to a square.",
        forms=XY_OR_NOTHING,
        fallbacks=_FIGHT_THROUGH,
    ),
    handler(
        "cross",
        Cross,
        lambda hero, params: crossing.cross(hero, params.at, params.item),
        "Get over water or lava, by levitation, water walking, cold or boulders.",
        fallbacks=_FIGHT_THROUGH,
    ),
)
BASIC_VERBS = (
    handler(
        "move",
        Move,
        lambda hero, params: commands.move(hero, params.direction, params.at),
        "One step in a direction, or towards a square. up and down take stairs.",
        forms=DIRECTION_OR_XY,
    ),
    handler(
        "open",
        Neighbour,
        lambda hero, params: commands.at_neighbour(hero, "o", params.direction, params.at),
        "Open a door next to you.",
        forms=DIRECTION_OR_XY,
    ),
    handler(
        "kick",
        Neighbour,
        lambda hero, params: commands.at_neighbour(hero, commands.KICK, params.direction, params.at),
        "Kick a square next to you.",
        forms=DIRECTION_OR_XY,
    ),
)
