"""The verbs for fighting, fleeing and waiting."""

from pydantic import Field

from outlive.core.verb import Params
from outlive.worlds.nethack import facts
from outlive.worlds.nethack.actions import clearing, combat, shooting, waiting
from outlive.worlds.nethack.params import (
    OptionalSquare,
    Rest,
    Search,
    Shoot,
    Square,
)
from outlive.worlds.nethack.verbs.handler import XY_OR_NOTHING, handler


class ClearLevel(Params):
    turns: int = Field(1000, ge=1, le=5000)
    min_hp: int = Field(50, ge=10, le=90, title="percent")
    max_difficulty: int | None = Field(None, ge=0, le=60)
    gather: bool = True
    linger: bool = False
    stop_for: str | None = Field(None, min_length=1, max_length=40, title="monster", examples=["dwarf"])


class Fight(OptionalSquare):
    peaceful: bool = False


class Hold(OptionalSquare):
    turns: int = Field(10, ge=1, le=100)


SKILLS = (
    handler(
        "clear_level",
        ClearLevel,
        lambda hero, params: clearing.clear_level(hero, clearing.Limits(**params.model_dump())),
        "Explore, fight, eat, rest, gather and equip until the level is done. Stops for a special attack, a monster "
        "above max_difficulty (default: your level + 1), or HP below min_hp in a fight. "
        "With linger, it then stays to gain experience.",
    ),
    handler(
        "fight",
        Fight,
        lambda hero, params: combat.fight(hero, params.at, even_peaceful=params.peaceful),
        "Chase and strike the nearest hostile, or the given one, until it dies or you are badly hurt.",
        forms=XY_OR_NOTHING,
        target=facts.aimed_monster,
        cost=facts.attack_cost,
    ),
    handler(
        "hold",
        Hold,
        lambda hero, params: combat.hold(hero, params.at, params.turns),
        "Stay on a square, such as a doorway, and fight what comes.",
        forms=XY_OR_NOTHING,
    ),
    handler(
        "rest",
        Rest,
        lambda hero, params: waiting.rest(hero, params.turns),
        "Wait until healed.",
        cost=facts.wait_cost,
        price="its turns",
    ),
    handler(
        "elbereth",
        Rest,
        lambda hero, params: waiting.elbereth(hero, params.turns),
        "Write Elbereth, and rest on it.",
    ),
    handler(
        "shoot",
        Shoot,
        lambda hero, params: shooting.shoot(hero, params.at, params.item),
        "Line up with a hostile, and throw daggers or darts, or throw or zap the item.",
        target=facts.aimed_monster,
        cost=facts.shot_cost,
    ),
    handler("flee", Params, lambda hero, _: combat.flee(hero), "Run from hostiles. Fast ones keep up."),
)
BASIC_VERBS = (
    handler(
        "attack",
        Square,
        lambda hero, params: combat.attack(hero, params.at),
        "Strike once at a square next to you.",
        target=facts.aimed_monster,
        cost=facts.attack_cost,
    ),
    handler(
        "search",
        Search,
        lambda hero, params: waiting.search(hero, params.turns),
        "Wait, looking for hidden doors and traps next to you.",
        cost=facts.wait_cost,
        price="its turns",
    ),
)
