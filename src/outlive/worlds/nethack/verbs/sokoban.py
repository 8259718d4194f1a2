"""The verb that solves Sokoban."""

from outlive.core.verb import Params
from outlive.worlds.nethack.sokoban.skill import sokoban
from outlive.worlds.nethack.verbs.handler import handler

SKILLS = (
    handler(
        "sokoban",
        Params,
        lambda hero, _: sokoban(hero),
        "Solve this Sokoban level. At the top, fetch the prize once the zoo is clear.",
    ),
)
