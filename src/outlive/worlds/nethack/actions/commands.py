"""The verbs that are a single NetHack command, such as `move`, `eat` and `pray`.

Each answers the questions that its command always asks, and leaves any other open for the agent. A function that
returns None leaves the world to make the outcome from the game's own messages.
"""

import re

from outlive.core.action import Action, Outcome
from outlive.core.json import JsonObject
from outlive.worlds.nethack import gear, item_kinds, queries, zap_clues
from outlive.worlds.nethack.actions import handling
from outlive.worlds.nethack.actions.walking import action_at, step
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.console import ENTER
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import DIRECTION_KEYS, OFFSETS, coords, direction_to, distance, neighbour
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.item_names import kind_of
from outlive.worlds.nethack.paths import path_to
from outlive.worlds.nethack.state import Item

KICK = "\x04"
_NO_ZAP = re.compile(r"You (can't|cannot|aren't|don't)|Never mind|glows and fades|suddenly explodes")
_FROM_THE_FLOOR = re.compile(r"here; eat |^Drink from the |^Drink the water")


def move(hero: Hero, direction: str | None, goal: int | None) -> Outcome | None:
    """Take one step in `direction` or towards the square `goal`. The directions `up` and `down` take the stairs.

    Returns the outcome, or None if it is to be read from the game's messages.
    """
    if direction in ("up", "down"):
        hero.press(DIRECTION_KEYS[direction])
        return None
    to = neighbour(hero.at, direction) if direction else goal
    if to is None:
        return Outcome.failed(Code.PATH_BLOCKED, "That is the edge of the map.")
    if to == hero.at:
        return Outcome.failed(Code.NOTHING_TO_DO, f"You are already at {coords(to)}.")
    if distance(hero.at, to) > 1:
        path = path_to(hero, lambda at: at == goal)
        if not path:
            return Outcome.failed(Code.NO_PATH, f"No known route leads to {coords(to)}.")
        to = path[-1]
        blocker = hero.monsters.visible.get(to)
        if blocker and blocker.attitude != "tame":
            return Outcome.failed(Code.PATH_BLOCKED, f"The {blocker.name} at {coords(to)} is in the way.")
    start = hero.at
    turn = hero.turn
    monster = hero.monsters.visible.get(to)
    said = " ".join(step(hero, to))
    if hero.at != start:
        return Outcome.success(f"You are at {coords(hero.at)}. {said}".strip())
    if to in hero.level.locked:
        return Outcome.failed(Code.DOOR_LOCKED, said, _way_through(hero, to))
    attacked = monster and monster.attitude == "hostile"
    if hero.turn == turn and not attacked and "The door" not in said:
        return Outcome.failed(Code.PATH_BLOCKED, said or f"The way is blocked: {hero.level.terrain[to]}.")
    return None


def at_neighbour(hero: Hero, key: str, direction: str | None, at: int | None) -> Outcome | None:
    """Open or kick an adjacent square, given by `direction` or as the square `at`. `key` is NetHack's key for either.

    Returns a failure if the square is not adjacent or has a locked door, and otherwise None.
    """
    if at is not None:
        if distance(hero.at, at) != 1:
            message = f"{coords(at)} is not next to you; you are at {coords(hero.at)}."
            return Outcome.failed(Code.NOT_ADJACENT, message, action_at("travel", at))
        direction = direction_to(hero.at, at)
    assert direction is not None
    hero.press(key)
    said = " ".join(_give_direction(hero, direction))
    door = neighbour(hero.at, direction) if "This door is locked" in said else None
    if door is not None:
        hero.level.locked.add(door)
        return Outcome.failed(Code.DOOR_LOCKED, said, _way_through(hero, door))
    return None


def _way_through(hero: Hero, door: int) -> Action:
    """The action that opens the adjacent locked door: a key if one is carried, and otherwise a kick."""
    keys = gear.carried(hero.inventory, "key")
    if not keys:
        return action_at("kick", door)
    return Action("apply", {"item": keys[0].letter, "direction": direction_to(hero.at, door)})


def use(hero: Hero, key: str, item: str, direction: str | None = None) -> Outcome | None:
    """Use an inventory item: press the command's `key`, then the letter `item`, then `direction` if the game asks.

    Returns a failure if the hero has no such item, and otherwise None.
    """
    if item != "-" and (failure := handling.missing(hero, [item])):
        return failure
    held = handling.item_at(hero, item)
    if held and key == "t":
        hero.clues.whereabouts.record_throw(hero, held, direction)
    first_message = len(hero.messages)
    hero.press(key)
    while hero.prompt and hero.has_prompt("choice") and _FROM_THE_FLOOR.search(hero.prompt.text):
        hero.press("n")
    if hero.has_prompt("item"):
        question = hero.prompt
        hero.press(item)
        if hero.prompt == question:
            hero.cancel()
    if hero.has_prompt("choice", "Right or Left"):
        hero.press("r")
    if held and key == "z" and hero.clues.candidates(held.name):
        _aim_unknown_wand(hero, held, direction, first_message)
    else:
        _give_direction(hero, direction)
    return None


def _aim_unknown_wand(hero: Hero, wand: Item, direction: str | None, first_message: int) -> None:
    """Finish the zap of an unidentified wand, and learn from it. Its messages start at that index of the hero's."""
    is_aimed = hero.has_prompt("direction")
    mark = zap_clues.mark_of(hero, direction)
    _give_direction(hero, direction)
    said = " ".join(hero.messages[first_message:])
    if hero.prompt or hero.console.ended or _NO_ZAP.search(said):
        return
    if not is_aimed and "Nothing happens" in said:
        hero.clues.learn_from_zap(wand.name, None)
        return
    hero.query_details(inventory=True)
    is_unidentified = any(kind_of(item.name) == kind_of(wand.name) for item in hero.inventory)
    if is_unidentified and not is_aimed:
        hero.clues.learn_from_zap(wand.name, item_kinds.wands_that("need no direction"))
    elif is_unidentified and direction != "self":  # a ray that is zapped at the hero may stay unknown
        hero.clues.learn_from_zap(wand.name, zap_clues.kinds_after(hero, mark, said))


def apply(hero: Hero, item: str, direction: str | None) -> Outcome | None:
    """Apply the tool with the letter `item`, towards `direction` if the game asks. A key unlocks a locked door."""
    if failure := use(hero, "a", item, direction):
        return failure
    is_unlocked = hero.has_prompt("choice", "Unlock it?") and "You succeed" in " ".join(hero.press("y"))
    if is_unlocked and direction in OFFSETS:
        hero.level.locked -= {neighbour(hero.at, direction)}
    return None


def consume(hero: Hero, key: str, item: str | None) -> Outcome | None:
    """Eat (`key` is "e") or drink ("q") the inventory item with the letter `item`, or with None what is underfoot.

    Returns a failure if there is no such thing, and otherwise None.
    """
    if item:
        failure = use(hero, key, item)
        handling.decline_to_name(hero)
        return failure
    hero.press(key)
    if hero.prompt and hero.has_prompt("choice") and _FROM_THE_FLOOR.search(hero.prompt.text):
        hero.press("y")
        return None
    if not hero.has_prompt("item"):
        return None
    hero.console.cancel()
    verb, category = ("eat", "comestibles") if key == "e" else ("quaff", "potions")
    held = [Action(verb, {"item": held.letter}) for held in hero.inventory if held.category == category]
    return Outcome.failed(Code.NO_TARGET, f"There is nothing here to {verb}: name an item.", *held[:3])


def pickup(hero: Hero, name: str | None) -> Outcome | None:
    """Pick up everything on the hero's square, or only the items whose name contains `name`.

    Returns a failure if no item can be matched to `name`, and otherwise None.
    """
    here = hero.underfoot.items
    wanted = (name or "").lower()
    if here and not any(wanted in item.lower() for item in here):
        return Outcome.failed(Code.NO_SUCH_ITEM, f"No {name!r} is here, only: {'; '.join(here)}.")
    if wanted and "Blind" in hero.vitals.conditions:
        return Outcome.failed(Code.NO_SUCH_ITEM, "You are blind, and cannot tell what is here.", Action("pickup"))
    hero.press(",")
    if hero.has_prompt("menu"):
        handling.choose(hero, lambda _, item: wanted in item.lower())
    handling.decline_to_name(hero)
    return None


def cast_spell(hero: Hero, spell: str | None, direction: str | None) -> Outcome | None:
    """Cast the spell with the menu letter `spell`, towards `direction`. With no letter, only open the menu of spells.

    Returns a failure if the hero knows no such spell, and otherwise None.
    """
    hero.press("Z")
    if spell and hero.prompt and hero.has_prompt("menu"):
        spells = dict(queries.menu_items(hero.prompt.lines))
        if spell not in spells:
            hero.console.cancel()
            known = "; ".join(f"{letter} - {text.split('  ')[0]}" for letter, text in spells.items())
            return Outcome.failed(Code.NO_SUCH_ITEM, f"You know no spell {spell!r}, only: {known}.")
        hero.press(spell)
        _give_direction(hero, direction)
    return None


def engrave(hero: Hero, text: str, item: str | None) -> Outcome | None:
    """Write `text` on the floor, replacing any engraving, with the item whose letter is `item` or else with a finger.

    Returns a failure if the hero has no such item, and otherwise None.
    """
    stylus = handling.item_at(hero, item or "")
    could_see = "Blind" not in hero.vitals.conditions
    first_message = len(hero.messages)
    if failure := use(hero, "E", item or "-"):
        return failure
    if hero.has_prompt("menu"):  # a wand of enlightenment lists the hero's attributes
        hero.messages += [line for page in queries.menu_pages(hero.console) for line in page if line[:1] != "("]
        hero.press(" ")
    if hero.has_prompt("choice", "add to the current engraving"):
        hero.press("n")
    if hero.has_prompt("text", "What do you want to"):
        hero.press(text + ENTER)
    if stylus and stylus.category == "wands" and not hero.prompt:
        said = " ".join(hero.messages[first_message:])
        hero.clues.learn_from_engraving(stylus.name, said, could_see=could_see)
    return None


def pray(hero: Hero) -> None:
    hero.press(f"#pray{ENTER}")
    if hero.has_prompt("choice", "Are you sure you want to pray"):
        hero.press("y")


def dip(hero: Hero, item: str, into: str | None = None) -> Outcome | None:
    """Dip the inventory item with the letter `item` into the potion `into`, or else in the water underfoot.

    Returns a failure if there is no such item or nothing to dip it in, and otherwise None.
    """
    if failure := handling.missing(hero, item + (into or "")):
        return failure
    if not into and hero.underfoot.terrain not in (Terrain.FOUNTAIN, Terrain.WATER):
        return Outcome.failed(Code.NO_TARGET, "You are not on a fountain. For a potion, give its letter as into.")
    use(hero, f"#dip{ENTER}", item)
    if hero.has_prompt("choice", "into the "):
        hero.press("n" if into else "y")
    if into and hero.has_prompt("item"):
        hero.press(into)
    handling.decline_to_name(hero)
    return None


def pay(hero: Hero) -> None:
    """Pay the shopkeeper for everything that is owed."""
    hero.press("p")
    while hero.has_prompt("choice", "Itemized billing") or hero.has_prompt("choice", "Pay?"):
        hero.press("n" if hero.has_prompt("choice", "Itemized") else "y")


def look_at(hero: Hero, at: int | None) -> Outcome | None:
    """Return an outcome that names what is on the square `at`.

    For the hero's own square, or None, run the game's look command and return None: its messages are the answer.
    """
    if at is None or at == hero.at:
        hero.press(":")
        return None
    return Outcome.success(f"At {coords(at)}: {hero.look_at(at) or 'nothing that you know of'}.")


def note(hero: Hero, params: JsonObject) -> Outcome:
    """Write, replace or drop one of the agent's notes. A recent note that is written again with no key fails."""
    if not params.get("key") and params["text"] in hero.recent_notes:
        return Outcome.failed(Code.NOTHING_TO_DO, "You have that note already.")
    return hero.notebook.perform(params)


def _give_direction(hero: Hero, direction: str | None) -> list[str]:
    """If the game is asking for a direction, answer with `direction`. Returns the game's messages, if any."""
    return hero.press(DIRECTION_KEYS[direction]) if direction and hero.has_prompt("direction") else []
