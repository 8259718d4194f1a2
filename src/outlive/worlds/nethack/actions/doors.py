"""Gets through locked doors, where that angers nobody."""

from outlive.core.action import Outcome
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.actions.interrupts import Interrupts
from outlive.worlds.nethack.actions.swapping import command
from outlive.worlds.nethack.grid import key_to
from outlive.worlds.nethack.hero import Hero

_MAX_TRIES = 30
_KICK = "\x04"


def unlockable(hero: Hero) -> set[int]:
    """The locked doors that the hero may open with a key. There are none while the town's watch looks on."""
    level = hero.level
    if hero.monsters.sees_the_watch or hero.vitals.hit_dice is not None or not gear.carried(hero.inventory, "key"):
        return set()
    return level.locked - level.doors_to_leave


def forceable(hero: Hero) -> set[int]:
    """The locked doors that the hero may unlock or kick open.

    None is kicked while polymorphed or levitating, nor in town unless the stairs are cut off and no watchman is in
    view. A door that may be a shop's, or that would not yield, is left out.
    """
    level = hero.level
    is_policed = level.is_town and (hero.monsters.sees_the_watch or not level.is_cut_off)
    if is_policed or hero.vitals.hit_dice is not None or "Lev" in hero.vitals.conditions:
        return unlockable(hero)
    return level.locked - level.doors_to_leave


def force(hero: Hero, door: int, interrupts: Interrupts) -> Outcome | None:
    """Unlock the adjacent `door` with a tool, or else kick it open.

    Returns the outcome that stopped this, or None once the door is open, unlocked or given up.
    """
    level = hero.level
    for _ in range(_MAX_TRIES):
        if door not in forceable(hero):
            return None
        hero.effects.append("worked at a door")
        if door in unlockable(hero):
            _unlock(hero, door)
        else:
            _kick(hero, door)
        if stop := interrupts.check():
            return stop
    level.doors_to_leave.add(door)
    return None


def _unlock(hero: Hero, door: int) -> None:
    said = command(hero, "a", gear.carried(hero.inventory, "key")[0], key_to(hero.at, door))
    if hero.has_prompt("choice", "Unlock it?"):
        said = " ".join(hero.press("y"))
    elif hero.has_prompt("choice", "Lock it?") or "can't lock a door" in said:  # someone else has unlocked it
        hero.level.locked.discard(door)
        hero.cancel()
    if "stop picking that lock" in said:  # the watch warns only once
        hero.level.doors_to_leave.add(door)


def _kick(hero: Hero, door: int) -> None:
    said = " ".join(hero.press(_KICK))
    if hero.has_prompt("direction"):
        hero.press(key_to(hero.at, door))
    elif "no shape" in said:  # a hurt leg cannot kick, so wait for it to heal
        hero.press("9s")
