"""Growing stronger: gear, and Excalibur."""

from collections.abc import Iterator

from outlive.core.action import Action
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.expert.picture import Picture, at
from outlive.worlds.nethack.look import MAIN_BRANCH

_EXCALIBUR_LEVEL, _SNAKE_HP, _CLIMB = 5, 58, 4


def outfit(now: Picture) -> Iterator[Action]:
    state = now.state
    if now.threats(7) or state.vitals.hit_dice is not None:
        return
    better = {item.name for item in gear.upgrades(state.inventory, state.character)}
    if now.last.verb == "equip" and now.outcome and now.outcome.code == "NOTHING_TO_DO":
        now.notebook.tested |= better
    if better - now.notebook.tested:
        yield Action("equip")
    if state.vitals.encumbrance:
        spare = [item for item in state.inventory if not gear.is_in_use(item) and item.category != "wands"]
        spare.sort(key=lambda item: (item.category == "comestibles", gear.supply_of(item.name) is not None))
        yield from (Action("drop", {"item": item.letter}) for item in spare[:1] if item.category != "comestibles")
    elif now.noted("useful", 4 if now.is_overdue or now.is_haunted else 80):
        yield Action("gather")
    # Writing with a wand names one of digging, fire, lightning or wishing.
    for wand in now.carried("wand") if now.health > 0.9 and state.underfoot.terrain in ("floor", "corridor") else ():
        if "wand of" not in wand.name and wand.name not in now.notebook.tested and not state.memory.shop:
            now.notebook.tested.add(wand.name)
            yield Action("engrave", {"text": "x", "item": wand.letter})


def seek_excalibur(now: Picture) -> Iterator[Action]:
    """A lawful hero who dips a long sword has one chance in six, and a smaller one of snakes or a demon."""
    state = now.state
    swords = [item for item in state.inventory if "long sword" in item.name]
    is_ready = (
        state.vitals.xp_level >= _EXCALIBUR_LEVEL
        and state.vitals.alignment == "lawful"
        and state.vitals.hp >= _SNAKE_HP
    )
    if now.is_haunted or state.memory.in_town:
        return
    if not swords or not is_ready or any("Excalibur" in item.name for item in state.inventory):
        return
    if state.underfoot.terrain == "fountain":
        yield Action("dip", {"item": swords[0].letter})
    yield from (at("travel", fountain) for fountain in now.features("fountain")[:1])
    fountains = [
        int(floor.level.removeprefix("Dlvl:"))
        for floor in state.memory.floors
        if floor.branch == state.memory.branch == MAIN_BRANCH and "fountain" in floor.features
        if floor.level not in now.notebook.haunted
    ]
    is_near = any(0 < state.vitals.depth - each <= _CLIMB for each in fountains)
    above_is_safe = f"Dlvl:{state.vitals.depth - 1}" not in now.notebook.haunted
    if is_near and above_is_safe and state.vitals.depth not in fountains and now.notebook.climbs < 2 * _CLIMB:
        # A fountain may prove to be out of reach, so climbs are counted.
        now.notebook.climbs += now.outcome is not None and now.outcome.code == "LEVEL_CHANGED"
        yield Action("ascend")
