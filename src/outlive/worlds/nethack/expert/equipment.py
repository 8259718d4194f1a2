"""The expert's tactics for growing stronger: better gear, and Excalibur."""

import re
from collections.abc import Iterator

from outlive.core.action import Action
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.expert.view import View, aimed_at
from outlive.worlds.nethack.queries import MAIN_BRANCH

_EXCALIBUR_XP_LEVEL = 5
_MAX_WEIGHT = 500
_GATHERING_STEPS = 4  # `clear_level` fetches what lies further off
_MIN_DROPPED = 4
_UNUSED = ("potions", "scrolls", "rings", "amulets", "gems/stones", "tools")
_USED = re.compile(r"healing|pick|mattock|\bkey\b|horn|luckstone|\(on |teleportation")
_KEPT = ("wands", "coins")
_MIN_HP_TO_DIP = 60  # enough to survive the snakes that a fountain may release
_MAX_LEVELS_TO_CLIMB = 4  # back up to a fountain


def improve_inventory(view: View) -> Iterator[Action]:
    """With no threat near, yield the actions that improve the inventory: equip, drop, gather and test wands."""
    state = view.state
    if view.threats(7) or state.vitals.hit_dice is not None:
        return
    better = {item.name for item in gear.upgrades(state.inventory, state.character)}
    if view.last.verb == "equip" and view.last_code == Code.NOTHING_TO_DO:
        view.notebook.tested |= better
    if better - view.notebook.tested:
        yield Action("equip")
    if state.vitals.encumbrance:
        spare = [item for item in state.inventory if not gear.is_in_use(item) and item.category not in _KEPT]
        spare = [item for item in spare if not re.search("pick|mattock", item.name)]
        spare.sort(key=lambda item: (item.category == "comestibles", gear.supply_of(item.name) is not None))
        if spare and spare[0].category != "comestibles":
            yield Action("drop", {"item": spare[0].letter})
    elif view.has_item_noted("useful", _GATHERING_STEPS):
        yield Action("gather")
    # Engraving with a wand identifies it, if it is one of digging, fire, lightning or wishing.
    if view.health <= 0.9 or state.underfoot.terrain not in ("floor", "corridor"):
        return
    for wand in view.carried("wand"):
        if "wand of" not in wand.name and wand.name not in view.notebook.tested and not state.memory.shop:
            view.notebook.tested.add(wand.name)
            yield Action("engrave", {"text": "x", "item": wand.letter})


def travel_light(view: View) -> Iterator[Action]:
    """Yield `drop` for what the expert never uses, once that leaves no room for a pick or a diagonal squeeze."""
    state = view.state
    if view.threats(3) or state.memory.shop or state.memory.load.weight <= _MAX_WEIGHT:
        return
    unused = (item for item in state.inventory if item.category in _UNUSED or "spellbook" in item.name)
    spare = [item.letter for item in unused if not _USED.search(item.name) and not gear.is_in_use(item)]
    is_stuck = view.outcome is not None and re.search(
        "too laden|No room in your pack for.*(pick|mattock)", view.outcome.message
    )
    if is_stuck:
        gear_items = (item for item in state.inventory if item.category in ("weapons", "armor"))
        spare += [item.letter for item in gear_items if not gear.is_in_use(item) and not _USED.search(item.name)]
        if not spare:
            spare = [item.letter for item in view.carried("meal")]
    if len(spare) >= (1 if is_stuck else _MIN_DROPPED):
        yield Action("drop", {"item": " ".join(spare)})


def seek_excalibur(view: View) -> Iterator[Action]:
    """Once the hero is strong enough, yield the actions that find a fountain and dip a long sword in it.

    For a lawful hero, each dip has one chance in six of giving Excalibur, and a smaller one of releasing snakes or a
    demon.
    """
    state = view.state
    swords = [item for item in state.inventory if "long sword" in item.name]
    is_ready = (
        state.vitals.xp_level >= _EXCALIBUR_XP_LEVEL
        and state.vitals.alignment == "lawful"
        and state.vitals.hp >= _MIN_HP_TO_DIP
        and state.vitals.hunger in (None, "Satiated")
    )
    if view.has_nymph or state.memory.in_town or view.notebook.is_diving:
        return
    if not swords or not is_ready or any("Excalibur" in item.name for item in state.inventory):
        return
    if state.underfoot.terrain == "fountain":
        yield Action("dip", {"item": swords[0].letter})
    yield from (aimed_at("travel", fountain) for fountain in view.features("fountain")[:1])
    fountains = [
        int(floor.level.removeprefix("Dlvl:"))
        for floor in state.memory.floors
        if floor.branch == state.memory.branch == MAIN_BRANCH and "fountain" in floor.features
        if floor.level not in view.notebook.nymph_levels
    ]
    is_near = any(0 < state.vitals.depth - each <= _MAX_LEVELS_TO_CLIMB for each in fountains)
    above_is_safe = f"Dlvl:{state.vitals.depth - 1}" not in view.notebook.nymph_levels
    may_climb = view.notebook.climbs < 2 * _MAX_LEVELS_TO_CLIMB
    if is_near and above_is_safe and may_climb and state.vitals.depth not in fountains:
        # A fountain may prove to be out of reach, so climbs are counted.
        if view.last_code == Code.LEVEL_CHANGED:
            view.notebook.climbs += 1
        yield Action("ascend")
