"""The verbs for the Castle, the invocation and the Planes."""

from collections.abc import Callable
from typing import Literal

from outlive.core.action import Outcome
from outlive.core.verb import Fallback, Params
from outlive.worlds.nethack.actions import castle, invocation, portals, strongholds, vlad
from outlive.worlds.nethack.actions.digging import rearm
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.params import OptionalHeld
from outlive.worlds.nethack.verbs.handler import handler

Goal = Literal["portal", "leader", "trap door", "Vlad", "Wizard", "vibrating square", "high altar"]
_SEEKERS: dict[Goal, Callable[[Hero], Outcome]] = {
    "portal": portals.take_portal,
    "leader": strongholds.visit_leader,
    "trap door": castle.take_trap_door,
    "Vlad": vlad.climb_to_vlad,
    "Wizard": strongholds.climb_to_wizard,
    "vibrating square": invocation.find_vibrating_square,
    "high altar": strongholds.reach_high_altar,
}
_FIGHT_THROUGH = (Fallback("outcome.code == 'PATH_BLOCKED' and 3 * vitals.hp > 2 * vitals.max_hp"),)


class Seek(Params):
    goal: Goal


SKILLS = (
    handler(
        "seek",
        Seek,
        lambda hero, params: rearm(hero, _SEEKERS[params.goal](hero)),
        "On its special level, find the goal and go to or through it.",
        fallbacks=_FIGHT_THROUGH,
    ),
    handler(
        "drawbridge",
        OptionalHeld,
        lambda hero, params: rearm(hero, castle.open_drawbridge(hero, params.item)),
        "Open the Castle's drawbridge, with an instrument or a wand.",
        fallbacks=_FIGHT_THROUGH,
    ),
    handler(
        "invocation",
        Params,
        lambda hero, _: rearm(hero, invocation.perform_invocation(hero)),
        "Use the Bell, Candelabrum and Book on the vibrating square.",
        fallbacks=_FIGHT_THROUGH,
    ),
)
