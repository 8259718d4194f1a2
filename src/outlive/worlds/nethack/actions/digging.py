"""The skill `dig`: down through the floor, or through walls, rock and boulders to a square."""

import re
from dataclasses import replace
from functools import partial

from outlive.core.action import Action, Outcome
from outlive.worlds.nethack import gear, means, queries
from outlive.worlds.nethack.actions import commands, swapping
from outlive.worlds.nethack.actions.breaching import breach
from outlive.worlds.nethack.actions.handling import item_at
from outlive.worlds.nethack.actions.interrupts import Interrupts, interrupted
from outlive.worlds.nethack.actions.walking import action_at, after_level_change, is_unsteady, land, walk
from outlive.worlds.nethack.bestiary import elbereth_works, fears_elbereth
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.dungeon import CHUTES, dungeon
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import (
    HEIGHT,
    NEIGHBOURS,
    ORTHOGONAL,
    SQUARES,
    WIDTH,
    coords,
    direction_to,
    key_to,
    neighbour,
)
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.paths import LIQUIDS, Routes, has_boulder, liquid_costs, passable
from outlive.worlds.nethack.state import Item

# What digging one square costs, in steps of walking.
_DWARF_COST = 4
_PICK_COST = 8
_WAND_COST = 25  # charges are scarce
_MAX_HARD_WALLS = 6  # in one call
_MAX_BEAM_SQUARES = 25
_MIN_HEALTH = 0.5  # to go on down from a level that the hero has just fallen to
_MAX_ELBERETH_TRIES = 4
_STRIKING_STEPS = 3  # a monster this near can strike within a turn or two
_RACE_STEPS = 12
_SOFT_GROUND = (Terrain.FLOOR, Terrain.CORRIDOR)
_WET = (*LIQUIDS, Terrain.RAISED_BRIDGE, Terrain.BRIDGE)
_AT_WORK = re.compile(r"You (start|continue|begin) |You (hit|miss|kill|destroy)|into .*pit|You escape")
_TOO_HARD = re.compile(r"too hard to|glows then fades|through thin air|Clash!|Clang!|need an axe")
_INNER_SQUARES = tuple(at for at in range(SQUARES) if 0 < at % WIDTH < WIDTH - 2 and 0 < at // WIDTH < HEIGHT - 1)


def dig(hero: Hero, goal: int | None, levels: int, letter: str | None, *, elbereth: bool, near_water: bool) -> Outcome:
    """Dig a way to the square `goal` or, with none, down through so many `levels`. `letter` names the tool.

    With `near_water`, a hole is dug next to water if there is no dry square, though it may flood.
    """
    tool = _tool(hero, letter)
    if not tool:
        lack = f"Item {letter!r} is no" if letter else "You have no usable"
        return Outcome.failed(Code.NO_SUCH_ITEM, f"{lack} pick-axe, mattock or wand of digging.")
    if hero.engulfed:
        return Outcome.failed(Code.PATH_BLOCKED, "You are engulfed.", Action("fight"))
    if goal is not None:
        return rearm(hero, _dig_to(hero, tool, goal))
    return rearm(hero, _dig_down(hero, tool, levels, elbereth=elbereth, near_water=near_water))


def rearm(hero: Hero, outcome: Outcome) -> Outcome:
    """Take up again the weapon and shield that made way for a pick, and return `outcome`.

    With a hostile near, that would give it free blows, and the agent may mean to dig on. The next fight then does it.
    """
    if hero.console.ended or not hero.put_aside.keys() & {"weapon", "shield"}:
        return outcome
    weapon = item_at(hero, hero.put_aside.get("weapon", ""))
    if not hero.monsters.threats(hero.at, within=_STRIKING_STEPS):
        swapping.put_back(hero, "weapon", "shield")
    now = item_at(hero, weapon.letter) if weapon else None
    if now and not means.is_on(now):
        later = f" A fight will first wield {now.letter}." if "weapon" in hero.put_aside else ""
        return replace(outcome, message=f"{outcome.message} You still wield your digging tool.{later}")
    return outcome


def _tool(hero: Hero, letter: str | None) -> Item | None:
    """The tool with this letter, which may be any wand, or else the best that the hero has."""
    if not letter:
        return next(iter(means.usable(hero, *means.DIGGING)), None)
    item = item_at(hero, letter)
    return item if item and (item.category == "wands" or means.kind_of(hero, item) in means.PICKS) else None


def _use(hero: Hero, tool: Item, direction_key: str) -> Outcome | str:
    """Swing or zap the tool once. Returns what the game said, or a failure if the tool cannot be used."""
    if tool.category == "wands":
        said = swapping.command(hero, "z", tool, direction_key)
        hero.query_details(inventory=True)
        wand = item_at(hero, tool.letter)
        if wand and "Nothing happens" in said:
            hero.empty_tools.append(wand)
        if not wand or "Nothing happens" in said:
            return Outcome.failed(Code.NO_SUCH_ITEM, f"Your wand {tool.letter} has no charges left.")
        return said
    shield = gear.in_use(hero.inventory, "shield") if means.kind_of(hero, tool) == "mattock" else None
    if shield and not swapping.set_aside(hero, "shield", shield):
        return Outcome.failed(Code.GAME_REFUSED, "A mattock needs both hands, and your shield will not come off.")
    wielded = next((item for item in hero.inventory if re.search(r"\((weapon in|wielded)", item.name)), None)
    if wielded and wielded.letter != tool.letter:
        hero.put_aside["weapon"] = wielded.letter
    said = swapping.command(hero, "a", tool, direction_key)
    if not wielded or wielded.letter != tool.letter:
        hero.query_details(inventory=True)
    if "entangled in a web" in said:
        hero.press(key_to(hero.at, NEIGHBOURS[hero.at][0]))  # trying to move is what tears a web
    elif not _AT_WORK.search(said) and not _TOO_HARD.search(said) and not hero.console.ended:
        return Outcome.failed(Code.GAME_REFUSED, said or "You cannot dig.")
    return said


def _dig_down(hero: Hero, tool: Item, levels: int, *, elbereth: bool, near_water: bool) -> Outcome:
    start = hero.level
    stop = None
    for _ in range(levels):
        # A hero who is blind or unsteady could neither write the word well nor check it.
        can_write = "Blind" not in hero.vitals.conditions and not is_unsteady(hero)
        writes = elbereth and can_write and elbereth_works(hero.level.branch)
        interrupts = Interrupts(hero, trusts_elbereth=writes)
        if hero.level is not start:
            hero.query_details(inventory=False)  # the new level may be one whose floor is known to be hard
            stop = interrupts.check()
            if not stop and hero.vitals.hp < _MIN_HEALTH * hero.vitals.max_hp:
                stop = interrupted(Code.DAMAGED, f"Stopped: you have {hero.vitals.hp}/{hero.vitals.max_hp} HP.")
        stop = stop or _dig_hole(hero, tool, interrupts, elbereth=writes, near_water=near_water)
        if stop:
            break
    if stop and (hero.level is start or stop.code == Code.GAME_OVER):
        return stop
    fell = f"You dug down to {hero.level.label}, and are at {coords(hero.at)}."
    if stop:
        return after_level_change(stop, fell)
    return Outcome.success(fell, code=Code.LEVEL_CHANGED)


def _dig_hole(hero: Hero, tool: Item, interrupts: Interrupts, *, elbereth: bool, near_water: bool) -> Outcome | None:
    """Dig through the floor of this level. Returns None once the hero has fallen, or the outcome that stopped it."""
    level = hero.level
    too_hard = Outcome.failed(Code.GAME_REFUSED, "The floor of this level is too hard to dig through.")
    if level.has_hard_floor or dungeon().hard_floors & {level.branch, *hero.knowledge.places.get(level, ())}:
        return too_hard
    if level.squares[Terrain.COVERED]:
        hero.reveal_terrain()
    crowded: set[int] = set()  # a hero can fall or squeeze onto a boulder, which the map then does not show
    while True:
        stop = land(hero, interrupts) or _walk_to_dry_ground(hero, crowded, interrupts, near_water=near_water)
        if stop and stop.code == Code.NO_PATH:
            message = "No square in reach is safe to dig. Next to water, a hole most often floods, with you in it."
            anyway = [] if near_water else [Action("dig", {"item": tool.letter, "near_water": True})]
            return Outcome.failed(Code.TOO_DANGEROUS, message, *anyway)
        stop = stop or (_write_elbereth(hero, interrupts) if elbereth else None)
        if stop:
            return stop
        said = " ".join(hero.press(">")) if level.traps.get(hero.at) in CHUTES else _use(hero, tool, ">")
        if "isn't enough room" in (said.message if isinstance(said, Outcome) else said):
            crowded.add(hero.at)
            continue
        if isinstance(said, Outcome):
            return interrupts.hard_stop() or said
        if hero.level is not level and not hero.console.ended:
            return None
        # A wand makes only a pit where it cannot make a hole.
        if "here is too hard to dig" in said or (tool.category == "wands" and "You dig a pit" in said):
            level.has_hard_floor = True
            return too_hard
        if _TOO_HARD.search(said) or (tool.category == "wands" and "You dig" not in said):
            return interrupts.hard_stop() or Outcome.failed(Code.GAME_REFUSED, f"No hole appeared. {said}".strip())
        hero.effects.append("dug")
        if stop := interrupts.check():
            return stop


def _is_soft(level: Level, at: int) -> bool:
    """Whether the square is plain ground, or a pit or hole, and is no part of a shop."""
    is_ground = level.terrain[at] in (*_SOFT_GROUND, Terrain.COVERED) or level.traps.get(at) in ("pit", *CHUTES)
    return is_ground and not has_boulder(level, at) and level.shop_floor.isdisjoint((at, *ORTHOGONAL[at]))


def _walk_to_dry_ground(hero: Hero, unfit: set[int], interrupts: Interrupts, *, near_water: bool) -> Outcome | None:
    """Walk to soft ground with no water beside it or, with `near_water`, with the least, as each square adds risk."""
    level = hero.level

    def suits(most_water: int, at: int) -> bool:
        # An eel that was never seen to move hides the water under it.
        water = sum(level.terrain[near] in _WET or near in level.eels for near in NEIGHBOURS[at])
        return water <= most_water and at not in unfit and _is_soft(level, at)

    for most_water in range(9 if near_water else 1):
        stop = walk(hero, partial(suits, most_water), interrupts)
        if not stop or stop.code != Code.NO_PATH:
            return stop
    # A hero who fell into a shop cannot leave by its door with a pick. Its keeper minds only debts and lost goods.
    bare_floor = level.shop_floor - level.objects.keys() - level.monster_glyphs.keys() - unfit
    bare_floor -= {hero.at} if hero.underfoot.items else set()
    if hero.at in level.shop_floor and not hero.debt:
        return walk(hero, bare_floor.__contains__, interrupts)
    return stop


def _write_elbereth(hero: Hero, interrupts: Interrupts) -> Outcome | None:
    """Make sure that Elbereth is underfoot. Returns the outcome that interrupted this, if any."""
    coming = [each for each in hero.monsters.threats(hero.at, _RACE_STEPS) if not _is_deterred(each)]
    if coming and not any(map(_is_deterred, hero.monsters.threats(hero.at, _STRIKING_STEPS))):
        return None  # the word would not stop it, so every turn is needed for the hole
    for _ in range(_MAX_ELBERETH_TRIES):
        if (queries.look_down(hero.console)[1].engraving or "").lower() == "elbereth":
            break
        commands.engrave(hero, "Elbereth", None)
        if stop := interrupts.check():
            return stop
    return None


def _is_deterred(monster: Monster) -> bool:
    return fears_elbereth(monster.name, monster.glyph.symbol)


def _dig_to(hero: Hero, tool: Item, goal: int) -> Outcome:
    if goal == hero.at:
        return Outcome.failed(Code.NOTHING_TO_DO, f"You are already at {coords(goal)}. To dig down, give no square.")
    if "Blind" in hero.vitals.conditions:
        return Outcome.failed(Code.GAME_REFUSED, "You are blind, and cannot see where to dig.", Action("rest"))
    start = hero.at
    if stop := tunnel(hero, tool, goal, Interrupts(hero)):
        return stop
    if hero.at == goal:
        return Outcome.success(f"You are at {coords(goal)}.")
    monster = hero.monsters.visible.get(goal)
    there = monster.name if monster else hero.level.terrain_name(goal)
    message = f"You are at {coords(hero.at)}, next to {coords(goal)} ({there})."
    return Outcome.success(message) if hero.at != start else Outcome.failed(Code.NOTHING_TO_DO, message)


def tunnel(hero: Hero, tool: Item, goal: int, interrupts: Interrupts) -> Outcome | None:
    """Get to the square `goal`, or next to it if it cannot be stood on, by the cheapest mix of walking and digging.

    Returns None on arrival, or the outcome that stopped it. The caller must `rearm` afterwards.
    """
    level = hero.level
    hard_walls: list[int] = []
    if tool.category != "wands":  # a boulder that would not move can be broken
        level.failed_steps = {
            step: turn for step, turn in level.failed_steps.items() if not has_boulder(level, step[1])
        }

    def plan() -> tuple[list[int] | None, dict[int, int]]:
        diggable = _digging_costs(hero, tool)
        if len(hard_walls) >= _MAX_HARD_WALLS:  # the rest are most likely as hard, so walk if that is possible
            diggable = {at: cost for at, cost in diggable.items() if level.costs[at]}
        monster = hero.monsters.visible.get(goal)
        can_enter = goal in diggable or goal in liquid_costs(hero) or passable(level, goal)
        is_free = can_enter and level.terrain[goal] is not Terrain.TRAP and not (monster and monster.attitude != "tame")
        ends = (goal,) if is_free else NEIGHBOURS[goal]
        return Routes(hero, diggable, straight=diggable.keys()).nearest(ends.__contains__), diggable

    def work(stand: int, at: int) -> Outcome | None:
        if hero.at != stand:
            return walk(hero, stand.__eq__, interrupts)  # on the way the hero may see that there is nothing to dig
        if monster := hero.monsters.visible.get(at):
            return Outcome.failed(Code.PATH_BLOCKED, f"The {monster.name} is in the way.", action_at("fight", at))
        if tool.category == "wands" and _beam_meets_shop(level, stand, at):
            level.undiggable.add(at)
            return None
        before = level.terrain[at]
        said = _use(hero, tool, key_to(stand, at))
        if isinstance(said, Outcome):
            return interrupts.hard_stop() or said
        if _TOO_HARD.search(said) or (tool.category == "wands" and level.terrain[at] is before):
            level.undiggable.update(_wall_through(level, at))
            hard_walls.append(at)
        else:
            hero.effects.append("dug")
        return None

    stop = breach(hero, plan, work, lambda: interrupts)
    if stop and stop.code == Code.NO_PATH:
        why = "Water, traps, undiggable walls, or the walls of a shop or town are in the way."
        why = f"The walls here are too hard to dig, as at {coords(hard_walls[-1])}." if hard_walls else why
        return Outcome.failed(Code.NO_PATH, f"No way can be dug to {coords(goal)}. {why}", Action("explore"))
    return stop


def _digging_costs(hero: Hero, tool: Item) -> dict[int, int]:
    """The cost of each square that the hero may dig out. An unseen square is taken to be rock."""
    level = hero.level
    if level.branch in dungeon().hard_walls:
        return {}
    is_wand = tool.category == "wands"
    cost = _WAND_COST if is_wand else _DWARF_COST if "dwarven" in hero.character else _PICK_COST
    solid = (Terrain.BLANK,) if level.is_town else (Terrain.BLANK, Terrain.WALL)
    squares = {at for at in _INNER_SQUARES if level.terrain[at] in solid}
    if not level.is_town:
        squares |= level.locked - level.doors_to_leave
    squares.difference_update(near for at in level.shop_floor for near in NEIGHBOURS[at])
    if not is_wand:
        squares.update(at for at in level.objects if has_boulder(level, at) and at not in level.shop_floor)
    return dict.fromkeys(squares - level.undiggable, cost)


def _wall_through(level: Level, at: int) -> set[int]:
    """The square `at` and, if it is a wall, the straight lengths of wall that it is part of. They are equally hard."""
    wall = {at}
    for direction in (direction_to(at, near) for near in ORTHOGONAL[at] if level.terrain[at] is Terrain.WALL):
        further = neighbour(at, direction)
        while further is not None and level.terrain[further] is Terrain.WALL:
            wall.add(further)
            further = neighbour(further, direction)
    return wall


def _beam_meets_shop(level: Level, start: int, first: int) -> bool:
    """Whether a wand's beam from `start` through the adjacent square `first` could damage a shop or the town."""
    direction = direction_to(start, first)
    at: int | None = first
    for _ in range(_MAX_BEAM_SQUARES):
        if at is None:
            break
        is_built = level.is_town and level.terrain[at] in (Terrain.WALL, Terrain.CLOSED_DOOR)
        if is_built or not level.shop_floor.isdisjoint(NEIGHBOURS[at]):
            return True
        at = neighbour(at, direction)
    return False
