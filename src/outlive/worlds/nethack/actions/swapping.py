"""Takes up a tool for digging or crossing water, and afterwards puts back what had to make way for it."""

from outlive.worlds.nethack import means
from outlive.worlds.nethack.actions.handling import item_at
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.state import Item

_KEYS_TO_PUT_ON = {"rings": "P", "armor": "W"}


def command(hero: Hero, key: str, item: Item, direction_key: str | None = None) -> str:
    """Give the command `key` for an item, aim it if the game asks, and return all that the game said."""
    first = len(hero.messages)
    hero.press(key)
    if hero.has_prompt("choice", "Drink "):  # from the fountain or sink underfoot
        hero.press("n")
    if hero.has_prompt("item"):
        hero.press(item.letter)
    if hero.has_prompt("choice", "Right or Left"):
        hero.press("r")
    if hero.has_prompt("choice", "Improvise?"):
        hero.press("y")
    if direction_key and hero.has_prompt("direction"):
        hero.press(direction_key)
    if hero.has_prompt("item") or hero.has_prompt("direction"):
        hero.cancel()
    return " ".join(hero.messages[first:])


def put_on(hero: Hero, item: Item) -> bool:
    """Wear or wield the item, and return whether it is now in use."""
    command(hero, _KEYS_TO_PUT_ON.get(item.category, "w"), item)
    return _is_on_now(hero, item)


def take_off(hero: Hero, item: Item) -> bool:
    """Remove a ring or a piece of armor, and return whether it came off."""
    command(hero, "R" if item.category == "rings" else "T", item)
    return not _is_on_now(hero, item)


def set_aside(hero: Hero, slot: str, item: Item) -> bool:
    """Take the item off until `put_back` is called for its `slot`. Returns whether it came off."""
    is_off = take_off(hero, item)
    if is_off:
        hero.put_aside[slot] = item.letter
    return is_off


def put_back(hero: Hero, *slots: str) -> None:
    """Wield or wear again what was put aside from these slots."""
    for slot in slots:
        if hero.prompt or hero.console.ended:
            return
        item = item_at(hero, hero.put_aside.pop(slot, ""))
        picks = (each for each in hero.inventory if means.kind_of(hero, each) in means.PICKS)
        is_superseded = slot == "weapon" and not any(map(means.is_on, picks))  # the agent has since chosen another
        if item and not means.is_on(item) and not is_superseded:
            put_on(hero, item)


def _is_on_now(hero: Hero, item: Item) -> bool:
    hero.query_details(inventory=True)
    now = item_at(hero, item.letter)
    return now is not None and means.is_on(now)
