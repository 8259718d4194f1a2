"""The player's side of a game: it presses keys, and remembers all that the screen has shown."""

import re
from collections import Counter
from dataclasses import replace

from outlive.core.world import PartCheck
from outlive.worlds.nethack import queries, surveying
from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.console import Console
from outlive.worlds.nethack.dungeon import GEHENNOM, PLANES, PORTAL
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import MAP_TOP, NEIGHBOURS, distance, key_to, on_map, square
from outlive.worlds.nethack.item_names import count_of
from outlive.worlds.nethack.keystrokes import LastCommand
from outlive.worlds.nethack.level import UNNAMED, Level
from outlive.worlds.nethack.monsters import UNSEEN, Monster, MonsterTracker
from outlive.worlds.nethack.state import Item, Prompt, Underfoot, Vitals
from outlive.worlds.notes import Notebook

# The inventory changes only with a message, and never with one of these common ones.
_LEAVES_INVENTORY_ALONE = re.compile(
    r"You (hit|miss|kill|destroy|hear|see here|swap places|stop)\b|The door (opens|resists)"
    r"|(The [\w -]+|It) (just )?(bites|hits|misses|is killed|picks up|drops|eats)\b|It's (a wall|solid stone)"
)
_MINES_END_DEPTH = 10  # the last level of the Gnomish Mines is at least this deep
_RECENT_NOTES = 10
_HISTORY_TITLE = "Message History"
_PERISHABLE = (Terrain.FOUNTAIN, Terrain.THRONE)  # they can vanish from under the hero
_PLAIN_GROUND = (Terrain.FLOOR, Terrain.CORRIDOR)
# A trap that is found under an item, or that drops one on itself, is never drawn.
_HINTS_AT_A_TRAP = re.compile(
    r"\b(trap|trapped|pit|hole|web|board|land mine|portal|teleporter|anti-magic field|vibration|gush of water"
    r"|cloud of gas|tower of flame|shoots out|map coalesces|disappears|wrenching sensation|sluggish|lethargic)\b"
)
_UNLOCKED = re.compile(r"You succeed in (unlocking the door|picking the lock)|The door unlocks")
_OTHER_END = {"<": Terrain.STAIRS_DOWN, ">": Terrain.STAIRS_UP}
_UNSEEN_ATTACK = re.compile(r"It (just )?(hits|bites|stings|kicks|butts|touches|misses|swings|thrusts)\b")


class Player:
    """What a player reads off the screen: the hero's position and inventory, the levels, monsters and messages.

    Every key that acts in the game goes through `press`, which brings all of this up to date from the screen.
    """

    def __init__(self, console: Console, last_turn: float) -> None:
        self.console = console
        self.last_turn = last_turn
        """The turn on which the episode reaches its horizon. Skills stop there."""
        self.messages = list(console.greeting)
        self.effects: list[str] = []
        """Short phrases for what the running action has achieved, such as `ate`."""
        self.part_check: PartCheck | None = None
        """Asks the guards about each command, while an action types raw keys."""
        self.last_command = LastCommand()
        self.notebook = Notebook()
        self.frame = console.terminal.screen.snapshot()
        self.level = Level(console.status.level, queries.MAIN_BRANCH, console.status.turn)
        greeting = re.search(r"You are an? (.+?)\.", " ".join(self.messages))
        self.character = greeting[1] if greeting else "adventurer"
        self.at = self._cursor()
        """The square that the hero stands on."""
        self.monsters = MonsterTracker()
        self.inventory: tuple[Item, ...] = ()
        self.identified: tuple[str, ...] = ()
        """The kinds of magic item that the game lists as discovered."""
        self.underfoot = Underfoot(Terrain.COVERED)
        self.engulfed = False
        self.teleports = 0
        """How many times the hero has been moved within a level other than by walking."""
        self.is_too_wide = False
        """Whether the hero has proved too large or too laden to squeeze through a diagonal gap."""
        self.put_aside: dict[str, str] = {}
        """The letter of the weapon, shield, ring or boots that made way for a tool, and is to be put back."""
        self.empty_tools: list[Item] = []
        """The wands and horns that have proved to have no charges."""
        self.debt = 0
        self.max_depth = 1
        self.max_xp_level = 1
        self.hunger_since = 1
        self._hunger = self.vitals.hunger
        self.levels = [self.level]
        self._inventory_stale = True
        self._terrain_stale = False
        self._command_key = ""
        self._hp_lost = 0
        self._is_on_bare_ground = False
        self._has_new_messages = False

    @property
    def turn(self) -> int:
        return self.console.status.turn

    @property
    def vitals(self) -> Vitals:
        return self.console.status.vitals

    @property
    def prompt(self) -> Prompt | None:
        return self.console.prompt

    @property
    def recent_notes(self) -> tuple[str, ...]:
        """The newest of the agent's notes, which are part of the state. An observation has them all."""
        return self.notebook.texts[-_RECENT_NOTES:]

    @property
    def awaits_command(self) -> bool:
        """Whether the game is waiting for a new command, and not for an answer or the rest of a count."""
        return not self.prompt and self._cursor_on_map()

    def has_prompt(self, kind: str, words: str = "") -> bool:
        """Whether the game has a prompt of this kind open, with `words` in its text."""
        prompt = self.console.prompt
        return prompt is not None and prompt.kind == kind and words in prompt.text

    def press(self, keys: str, *, may_run: bool = False) -> list[str]:
        """Send keys to the game, update what is known from the screen, and return the game's messages.

        `may_run` says that the keys could cover many squares, so a long move is not taken for a teleport.
        """
        if not self.has_prompt("choice"):  # a yes only confirms the command before it
            self._command_key = "" if self.prompt else keys[-1:]
        messages = self.console.press(keys)
        self.messages += messages
        if _HISTORY_TITLE in messages:  # the lines after that title are old, and tell of other squares and turns
            self._see(messages[: messages.index(_HISTORY_TITLE)], may_run)
        else:
            self._see(messages, may_run)
        return messages

    def cancel(self) -> list[str]:
        """Close any open prompt, update what is known from the screen, and return the game's messages."""
        messages = self.console.cancel()
        self.messages += messages
        self._see(messages, may_run=False)
        return messages

    def look_at(self, at: int) -> str:
        """Ask the game for the name of what is on a square."""
        return queries.describe_square(self.console, self.at, at)

    def ask_branch(self) -> str:
        """Ask the game which dungeon branch the hero is in."""
        return queries.read_branch(self.console)

    def query_details(self, *, inventory: bool) -> None:
        """Ask the game for what the map does not show, and store it: inventory, debt, what is underfoot and item names.

        The inventory is read again only if `inventory` is true, or if a message suggests that it has changed.
        """
        self._inventory_stale |= inventory
        if self.console.ended or self.prompt:
            return
        if self._inventory_stale:
            before = self.inventory
            self.inventory = queries.read_inventory(self.console)
            self._inventory_stale = False
            self.is_too_wide &= _counts(before) <= _counts(self.inventory)
            if self.inventory != before:
                self.identified = queries.read_discoveries(self.console)
        is_shopping = self.debt or not self.level.shop_floor.isdisjoint(NEIGHBOURS[self.at])
        self.debt = queries.read_debt(self.console) if is_shopping else 0
        if "Blind" in self.vitals.conditions or self.engulfed:
            self.underfoot = Underfoot(self.level.terrain[self.at])
            return
        terrain, here = self._look_down()
        if terrain is Terrain.TRAP:
            self.level.set_trap(self.at, here.terrain)
        elif terrain or self.level.terrain[self.at] in _PERISHABLE:
            self.level.set_terrain(self.at, terrain or Terrain.FLOOR)
        self.underfoot = replace(here, terrain=here.terrain or self.level.terrain[self.at])
        if "Hallu" not in self.vitals.conditions:
            level = self.level
            level.piles[self.at] = here.items
            for at in sorted(level.objects.keys() - {*level.names, *level.monster_glyphs, self.at}):
                level.names[at] = self.look_at(at)

    def reveal_terrain(self) -> None:
        """Ask the game for the stairs and known traps that lie under items and monsters, and record them."""
        if self._can_survey():
            self._terrain_stale = False
            surveying.uncover(self.console, self.level, self.at)

    def _can_survey(self) -> bool:
        return not self.engulfed and {"Hallu", "Stun", "Conf"}.isdisjoint(self.vitals.conditions)

    def _look_down(self) -> tuple[Terrain | None, Underfoot]:
        """Ask the game what is on the hero's square, and return the terrain, if it is named, and what lies there.

        If the square is already known to be empty, the game is not asked, and the result is empty.
        """
        # A message may announce what lies here. Looking also makes the game show a repeated message again.
        if self._is_on_bare_ground and not self._has_new_messages:
            return None, Underfoot("")
        self._is_on_bare_ground = False
        self._has_new_messages = False
        return queries.look_down(self.console)

    def _see(self, messages: list[str], may_run: bool) -> None:
        """Update the hero's position, level, monsters and knowledge from the new `messages` and the current screen.

        A move of more than one square is counted as a teleport, unless `may_run` says that the keys could have caused
        it.
        """
        self._is_on_bare_ground = False
        self._has_new_messages |= bool(messages)
        self._terrain_stale |= any(map(_HINTS_AT_A_TRAP.search, messages))
        self.is_too_wide &= not any(message.startswith(("You return to", "You turn into")) for message in messages)
        self._inventory_stale |= not all(map(_LEAVES_INVENTORY_ALONE.match, messages))
        self.max_depth = max(self.max_depth, self.vitals.depth)
        self.max_xp_level = max(self.max_xp_level, self.vitals.xp_level)
        if self.vitals.hunger != self._hunger:
            self._hunger = self.vitals.hunger
            self.hunger_since = self.turn
        self.frame = self.console.last_page if self.console.ended else self.console.terminal.screen.snapshot()
        # At a prompt the map may be covered, and the cursor is not on the hero.
        if not self.console.ended and self.awaits_command:
            self._follow_hero(messages, may_run)

    def _follow_hero(self, messages: list[str], may_run: bool) -> None:
        at = self._cursor()
        left, start = self.level, self.at
        # An artifact's portal can lead to the level of the same depth in another branch.
        may_be_elsewhere = distance(at, start) > 1 and any(each.branch != left.branch for each in self.levels)
        if self.console.status.level != left.label or (may_be_elsewhere and self.ask_branch() != left.branch):
            self._change_level()
        elif distance(at, self.at) > 1 and not may_run and left.label != "Water":  # there, bubbles carry the hero
            self.teleports += 1
            self._terrain_stale = True
        elif at != self.at and not may_run:
            self._is_on_bare_ground = self._showed_bare(at)
        self.at = at
        self.engulfed = self._is_engulfed()
        if not self.engulfed:
            self._read_map(messages)
        if self.level is not left:
            self._link_levels(left, start, messages)

    def _showed_bare(self, at: int) -> bool:
        """Whether the map showed the square `at` as empty floor or corridor, just before the hero stepped onto it.

        It must also match the terrain that the hero came from, because a sink looks like a corridor.
        """
        glyph = self.level.glyph(at)
        left = self.level.terrain[self.at]
        return (
            glyph.kind == "terrain" and glyph.terrain is left and left in _PLAIN_GROUND and not self.vitals.conditions
        )

    def _read_map(self, messages: list[str]) -> None:
        """Update the level and its monsters from the map on the screen and from new messages."""
        level = self.level
        conditions = self.vitals.conditions
        before = list(self.monsters.visible.values())
        food = set(filter(self._may_hold_food, (*self.monsters.visible, *NEIGHBOURS[self.at])))
        slain = self._slain_by_a_blow(messages)
        if "Hallu" in conditions and slain in self.monsters.visible:  # or the next to step there would get its name
            self.monsters.forget(self.monsters.visible[slain])
        level.read(self.frame, self.at, self.look_at, hallucinating="Hallu" in conditions, blind="Blind" in conditions)
        if "Blind" not in conditions:
            level.mark_neighbours_seen(self.at)
        for terrain in filter(None, map(queries.terrain_named, messages)):
            level.set_terrain(self.at, terrain)
        if self._terrain_stale:
            self.reveal_terrain()
        if any(map(_UNLOCKED.match, messages)):
            level.locked.difference_update(NEIGHBOURS[self.at])
        recheck_peaceful = self.console.hp_lost > self._hp_lost or any("angry" in message for message in messages)
        self._hp_lost = self.console.hp_lost
        self.monsters.update(
            level, self.turn, None if "Hallu" in conditions else self.look_at, recheck_peaceful=recheck_peaceful
        )
        if any(map(_UNSEEN_ATTACK.match, messages)):
            self.monsters.blame_unseen(self.at)
        self._record_deaths(messages, before, food, slain)
        self._record_shops_and_town(messages)
        level.mark_eels({at for at, monster in self.monsters.visible.items() if self._lurks_in_water(monster)})
        surveying.infer_branches(level)

    def _lurks_in_water(self, monster: Monster) -> bool:
        """Whether the monster can drown the hero, and is in the water or on ground that it has always hidden."""
        if not monster.is_threat or self.level.terrain[monster.at] not in (Terrain.WATER, Terrain.COVERED):
            return False
        species = species_of(monster.name)
        return monster.glyph.symbol == ";" and species is not None and "drowns" in species.dangers

    def _may_hold_food(self, at: int) -> bool:
        thing = self.level.objects.get(at)
        return thing is not None and (thing.symbol == "%" or thing.marked)

    def _slain_by_a_blow(self, messages: list[str]) -> int | None:
        """The square that the last key struck, if that killed what was on it."""
        if not any(message.startswith(("You kill ", "You destroy ")) for message in messages):
            return None
        if not {"Conf", "Stun"}.isdisjoint(self.vitals.conditions):  # the blow may have gone astray
            return None
        return next((at for at in NEIGHBOURS[self.at] if key_to(self.at, at) == self._command_key), None)

    def _record_deaths(self, messages: list[str], before: list[Monster], food: set[int], slain: int | None) -> None:
        """Record on the level where and when monsters were killed, so that the age of each corpse is known.

        `before` are the monsters on the previous screen. `food` are the squares that may already have had food on them.
        `slain` is the square on which the hero's blow killed something, if it did.
        """
        said = " ".join(message for message in messages if "kill" in message)
        if not said:
            return
        gone = [monster for monster in before if self.monsters.visible.get(monster.at) is not monster]
        is_hallucinating = "Hallu" in self.vitals.conditions
        dead = {}
        for monster in gone:
            species = species_of(monster.name)
            if species and species.name in said and not is_hallucinating:
                dead[monster.at] = species.name
        # The undead leave corpses that are already old, but the game says that they are destroyed, not killed.
        if not dead and said.count("You kill ") == 1:
            unseen = [monster.at for monster in gone if monster.name == UNSEEN]
            if slain is not None:
                dead[slain] = UNNAMED
            elif len(unseen) == 1 and "You kill it!" in said:
                dead[unseen[0]] = UNNAMED
        for at, name in dead.items():
            is_known_ground = name != UNNAMED or self.level.terrain[at] not in (Terrain.BLANK, Terrain.COVERED)
            self.level.record_death(at, name, self.turn, was_bare=is_known_ground and at not in food)

    def _record_shops_and_town(self, messages: list[str]) -> None:
        """Record shops, the town, and doors that may be a closed shop's, from the monsters in view and new messages."""
        level = self.level
        for monster in self.monsters.visible.values():
            if (
                monster.is_shopkeeper
                and monster.attitude == "peaceful"
                and "Hallu" not in self.vitals.conditions
                and (monster.at not in level.shop_floor or messages)
            ):
                level.mark_shop(monster.at)
            if monster.name.startswith("watch") and not any(each.is_town for each in self.levels):
                level.is_town = True  # one that is met after the town has only strayed from it
        # A closed shop has words written in the dust before its door.
        if any(message.startswith("Something is written here in the dust") for message in messages):
            level.doors_to_leave.update(NEIGHBOURS[self.at])
        # The Mines have doors only in their town and on their last level.
        level.is_town |= bool(level.locked) and level.branch == "Gnomish Mines" and self.vitals.depth < _MINES_END_DEPTH

    def _change_level(self) -> None:
        """Switch to the level that the hero has arrived on."""
        label = self.console.status.level
        branch = self.ask_branch()
        known = next((level for level in self.levels if (level.label, level.branch) == (label, branch)), None)
        self.level = known or Level(label, branch, self.turn)
        self.monsters = MonsterTracker()
        self._terrain_stale = True
        if not known:
            self.levels.append(self.level)

    def _link_levels(self, left: Level, start: int, messages: list[str]) -> None:
        """If stairs or a portal brought the hero from the square `start` of the level `left`, link their ends."""
        level = self.level
        said = " ".join(messages)
        if "You activated a magic portal!" in said:
            stepped_on = (at for at in NEIGHBOURS[start] if key_to(start, at) == self._command_key)
            portal = next(stepped_on, None)
            if portal is not None and level.branch != PLANES:  # the portals of the Planes go one way
                left.set_trap(portal, PORTAL)
                near = [at for at in level.find_traps(PORTAL) if distance(at, self.at) <= 1]
                arrival = near[0] if near else self.at
                level.set_trap(arrival, PORTAL)
                left.exits[portal], level.exits[arrival] = (level, arrival), (left, portal)
            return
        if "You dig a hole through" in said:
            left.set_trap(start, "hole")
        other_end = _OTHER_END.get(self._command_key)
        is_diverted = "mysterious force" in said or level.branch == PLANES
        if not other_end or is_diverted or left.terrain[start] is Terrain.TRAP:
            return
        left.set_terrain(start, Terrain.STAIRS_UP if self._command_key == "<" else Terrain.STAIRS_DOWN)
        left.stair_branches[start] = level.branch
        # A monster on the stairs puts the hero beside them. The Castle has none at the end of the way from the Valley.
        near = [at for at in (self.at, *NEIGHBOURS[self.at]) if level.terrain[at] is other_end]
        is_one_way = (left.branch, level.branch) == (GEHENNOM, queries.MAIN_BRANCH)
        arrival = near[0] if near else self.at
        left.exits[start] = level, arrival
        if not is_one_way:
            level.set_terrain(arrival, other_end)
            level.stair_branches[arrival] = left.branch
            level.exits[arrival] = left, start
        surveying.infer_branches(left)
        surveying.infer_branches(level)

    def _cursor(self) -> int:
        return square(self.frame.cursor[0], self.frame.cursor[1] - MAP_TOP)

    def _cursor_on_map(self) -> bool:
        return on_map(self.frame.cursor[0], self.frame.cursor[1] - MAP_TOP)

    def _is_engulfed(self) -> bool:
        """Whether the screen shows the hero engulfed, which the game draws as a ring round the cursor."""
        x, y = self.frame.cursor
        above, below = (self.frame.rows[row].text[max(0, x - 1) : x + 2] for row in (y - 1, y + 1))
        return above == "/-\\" or below == "\\-/"


def _counts(inventory: tuple[Item, ...]) -> Counter[str]:
    return Counter({item.letter: count_of(item.name) for item in inventory})
