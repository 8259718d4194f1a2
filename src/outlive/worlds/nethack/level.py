"""The hero's map of one dungeon level, kept up to date from the screen."""

from collections import Counter
from collections.abc import Callable
from itertools import compress
from operator import ne

from outlive.core.frame import PLAIN, Frame, Row
from outlive.worlds.nethack.dungeon import PLANES, PORTAL
from outlive.worlds.nethack.glyphs import BOULDER, Colour, Glyph, Terrain, classify
from outlive.worlds.nethack.grid import HEIGHT, MAP_TOP, NEIGHBOURS, ORTHOGONAL, SQUARES, WIDTH, distance, square, xy

Look = Callable[[int], str]
"""A function that asks the game for the name of what is on a square."""

_MAX_SHOP_SQUARES = 120
_EEL_RANGE = 8  # how far an eel is expected to swim from where it was seen
UNNAMED = "a creature that the game did not name"
MIRAGE = "something seen while hallucinating"
_SHOP_TERRAIN = (Terrain.FLOOR, Terrain.COVERED, Terrain.TRAP)
_DOORWAYS = (Terrain.BLANK, Terrain.WALL, Terrain.OPEN_DOOR, Terrain.CLOSED_DOOR)  # what a closed door can have been
_IMPASSABLE = (Terrain.BLANK, Terrain.WALL, Terrain.WATER, Terrain.LAVA, Terrain.TREE, Terrain.BARS)
# Each cost is the detour, in steps, that is worth making to avoid the square. 0 means that it cannot be entered.
_COSTS = dict.fromkeys((*_IMPASSABLE, Terrain.RAISED_BRIDGE), 0) | {
    Terrain.CLOSED_DOOR: 2,
    Terrain.TRAP: 200,
    Terrain.GAS: 200,
}
_BLANK_ROW = Row(" " * WIDTH, (PLAIN,) * WIDTH)


class Level:
    """All that the hero knows of one dungeon level: its terrain, items and shops, and what has been tried where."""

    def __init__(self, label: str, branch: str, entered_turn: int) -> None:
        self.label = label
        self.branch = branch
        self.entered_turn = entered_turn
        """The turn on which the hero first came here."""
        self.is_town = False
        self.is_cut_off = False
        """Whether exploring has run out with no way to the stairs, so that a town's doors are worth forcing."""

        # The ground.
        self.rows = [_BLANK_ROW] * HEIGHT
        """The map as the screen last showed it."""
        self.terrain = [Terrain.BLANK] * SQUARES
        self.squares: dict[Terrain, set[int]] = {terrain: set() for terrain in Terrain}
        """The squares of each kind of terrain. Blank squares are not listed."""
        self.costs = [0] * SQUARES
        """The cost of stepping onto each square, by its terrain. 0 if it cannot be entered."""
        self.known_count = 0
        """How many squares are not blank."""
        self.seen_up_close: set[int] = set()
        """Squares that the hero has seen from next to them. If one is still blank, it is solid rock."""
        self.unseen = set(range(SQUARES))
        """Blank squares that the hero has not seen from next to them."""
        self.shop_floor: set[int] = set()
        """The floor squares of every shop."""
        self.stair_branches: dict[int, str] = {}
        """The dungeon branch that each staircase leads to, once it or its twin has been used."""
        self.exits: dict[int, tuple[Level, int]] = {}
        """For each staircase or portal that has been used, the level and the square that it leads to."""
        self.traps: dict[int, str] = {}
        """The kind of each trap, even under an item. A trap that was seen only while hallucinating has no entry."""
        self.ladders: set[int] = set()
        """Those of the stairs that are ladders, which only the towers have."""
        self.undiggable: set[int] = set()
        self.has_hard_floor = False
        self.locked: set[int] = set()
        """Doors that were found to be locked."""

        # What is on the ground.
        self.objects: dict[int, Glyph] = {}
        """Items, statues and unknown symbols, including those that a monster now stands on."""
        self.names: dict[int, str] = {}
        """The game's name for the object or trap on a square, once it has been asked."""
        self.piles: dict[int, tuple[str, ...]] = {}
        """Every item on a square when the hero last stood there. Forgotten when the square looks different."""
        self.monster_glyphs: dict[int, Glyph] = {}
        """The monsters on the screen, without the hero and known statues."""
        self.deaths: dict[int, tuple[str, int]] = {}
        """The species that was seen to die on a square with no food on it, or `UNNAMED`, and the turn."""
        self.passive_seen: dict[int, int] = {}
        """The turn on which a passive monster was last seen on a square. They hardly move, but darkness hides them."""
        self.eels: set[int] = set()
        """Where the monsters that can drown the hero were last seen in the water."""
        self.eel_shore: set[int] = set()
        """The squares in or next to water that they could have swum to."""

        # What skills have tried.
        self.trodden: set[int] = set()
        """The squares that the hero has stood on, which therefore hide no portal."""
        self.has_warned_of_guard = False
        self.reported: set[int] = set()
        """The obstacles that `explore` has stopped to tell of."""
        self.searched = Counter[int]()
        """For each square, the turns spent searching next to it."""
        self.rejected: set[int] = set()
        """Squares whose items proved useless or too heavy."""
        self.postponed_until: dict[int, int] = {}
        """Squares whose items were out of reach, and the turn on which to try again."""
        self.blocked_until: dict[int, int] = {}
        """Squares where a peaceful monster would not make way, and the turn until which routes avoid them."""
        self.failed_steps: dict[tuple[int, int], int] = {}
        """Steps (from, to) that could not be made, and the turn on which to try again."""
        self.refusals = Counter[int]()
        """How often a boulder or a peaceful monster on each square has turned the hero back."""
        self.doors_to_leave: set[int] = set()
        """Squares where a locked door must not be forced: it may be a shop's, or forcing it has failed."""

        self._hero: int | None = None
        self._trap_glyphs: dict[int, Glyph] = {}
        self._mirages: dict[int, Glyph] = {}
        """Items and traps as drawn while hallucinating. The game's map keeps these until they are seen again."""
        self._frontier: frozenset[int] | None = None

    @property
    def number(self) -> int:
        """The number in the level's label, which grows downwards. 0 if it has none, as on the Planes."""
        digits = self.label.removeprefix("Dlvl:").removeprefix("Home ")
        return int(digits) if digits.isdecimal() else 0

    def read(self, frame: Frame, hero: int, look: Look, *, hallucinating: bool = False, blind: bool = False) -> None:
        """Update the level from a new screen, on which the hero stands on the square `hero`.

        `look` asks the game what is on a square. While the hero is `hallucinating`, known items and traps are left
        as they were.
        """
        changed = [self._hero, hero] if self._hero is not None and self._hero != hero else [hero]
        for y in range(HEIGHT):
            row = frame.rows[MAP_TOP + y]
            old = self.rows[y]
            if row is not old:
                self.rows[y] = row
                squares = range(y * WIDTH, (y + 1) * WIDTH)
                new_symbols = compress(squares, map(ne, row.text, old.text))
                new_styles = compress(squares, map(ne, row.styles, old.styles))
                changed += sorted({*new_symbols, *new_styles})
        self._hero = hero
        self.trodden.add(hero)
        if hallucinating:  # a statue then shows as a new monster each turn
            changed = [at for at in changed if at == hero or "statue of" not in self.names.get(at, "")]
        elif self._mirages and not blind:  # by chance, the true glyph may be the one that was imagined
            for at in filter(self._mirages.__contains__, NEIGHBOURS[hero]):
                del self._mirages[at]
                changed.append(at)
        for at in changed:
            self._update_square(at, self.glyph(at), hallucinating=hallucinating)
        for at in changed:  # a second pass, because this step needs the neighbours to be up to date
            if at not in self._mirages:
                self._disambiguate(at, look)

    def glyph(self, at: int) -> Glyph:
        """What the screen last showed on a square."""
        row = self.rows[at // WIDTH]
        symbol = row.text[at % WIDTH]
        # Air is a cyan blank, but elsewhere the game leaves blanks in whatever colour it drew last, as beside ice.
        is_rock = symbol == " " and self.label not in ("Air", "Water")
        return classify(symbol, PLAIN if is_rock else row.styles[at % WIDTH])

    def set_terrain(self, at: int, terrain: Terrain) -> None:
        """Record a square's terrain, and update all that is derived from it."""
        if terrain is not self.terrain[at] or at in self.unseen:
            self._frontier = None
        self.known_count += (self.terrain[at] is Terrain.BLANK) - (terrain is Terrain.BLANK)
        self.squares[self.terrain[at]].discard(at)
        if terrain is not Terrain.BLANK:
            self.squares[terrain].add(at)
        if terrain is not Terrain.TRAP:
            self.traps.pop(at, None)
            self._trap_glyphs.pop(at, None)
        self.terrain[at] = terrain
        self.costs[at] = _COSTS.get(terrain, 1)
        self.unseen.discard(at)
        if terrain is not Terrain.CLOSED_DOOR:
            self.locked.discard(at)
        if terrain in (Terrain.OPEN_DOOR, Terrain.CORRIDOR):  # it passed for shop floor while a monster stood on it
            self.shop_floor.discard(at)

    def terrain_name(self, at: int) -> str:
        """The name of a square's terrain, as an agent is shown it."""
        if at in self.locked:
            return "locked door"
        return self.traps.get(at) or self.terrain[at].removesuffix(" or unseen" if at in self.seen_up_close else "")

    def set_trap(self, at: int, name: str) -> None:
        self.set_terrain(at, Terrain.TRAP)
        self.traps[at] = name

    def find_traps(self, *names: str) -> list[int]:
        """The squares of the traps of these kinds, row by row."""
        return sorted(at for at, name in self.traps.items() if name in names)

    def ways_out(self) -> list[int]:
        """The squares of the stairs, ladders and portals."""
        return [*self.find(Terrain.STAIRS_DOWN), *self.find(Terrain.STAIRS_UP), *self.find_traps(PORTAL)]

    def mark_eels(self, eels: set[int]) -> None:
        """Record that monsters which drown their victims are in view, in the water of these squares."""
        if eels <= self.eels:
            return
        self.eels = eels | {at for at in self.eels if all(distance(at, eel) > _EEL_RANGE for eel in eels)}
        for eel in eels:
            pool = {eel}
            for _ in range(_EEL_RANGE):
                pool |= {near for at in pool for near in NEIGHBOURS[at] if self.terrain[near] is Terrain.WATER}
            self.eel_shore.update(near for at in pool for near in NEIGHBOURS[at])

    def mark_statue(self, at: int, name: str) -> None:
        """Record that what looks like a monster on this square is a statue."""
        self.objects[at] = self.monster_glyphs.pop(at)
        self.names[at] = name

    def find(self, terrain: Terrain) -> list[int]:
        """The squares that have this terrain, row by row."""
        return sorted(self.squares[terrain])

    def mark_neighbours_seen(self, at: int) -> None:
        """Record that the hero, standing on `at`, has seen all the squares next to it."""
        self.seen_up_close.update(NEIGHBOURS[at])
        if not self.unseen.isdisjoint(NEIGHBOURS[at]):
            self.unseen.difference_update(NEIGHBOURS[at])
            self._frontier = None
        for near in NEIGHBOURS[at]:
            self.passive_seen.pop(near, None)

    def frontier(self) -> frozenset[int]:
        """The walkable squares that are next to an unseen one.

        Cached, as every observation asks and few steps change it.
        """
        if self._frontier is None:
            ground = compress(range(SQUARES), self.costs)
            self._frontier = frozenset(filter(self.borders_unseen, ground))
        return self._frontier

    def borders_unseen(self, at: int) -> bool:
        return not self.unseen.isdisjoint(NEIGHBOURS[at])

    def item_names(self, at: int) -> tuple[str, ...] | None:
        """The names of the items on a square, or None if it has a pile that the hero has not looked through."""
        if at in self.piles or at not in self.objects:
            return self.piles.get(at, ())
        if self.objects[at].marked and self.objects[at].symbol != BOULDER:
            return None
        return (self.names.get(at, ""),)

    def corpse_age(self, at: int, corpse: str, turn: int) -> int | None:
        """The age in turns of the named corpse on a square, or None if the monster was not seen to die there."""
        name, died = self.deaths.get(at, ("", 0))
        if name == UNNAMED:  # any corpse is its own, unless there are several
            is_its_own = sum("corpse" in each for each in self.piles.get(at, ())) <= 1
            return turn - died if is_its_own else None
        return turn - died if name and f"{name} corpse" in corpse else None

    def record_death(self, at: int, name: str, turn: int, *, was_bare: bool) -> None:
        """Record that a monster died on a square, so that the age of its corpse is known.

        `was_bare` is whether the square had no food on it. If it had, a new corpse cannot be told from an old one, so
        no age is kept.
        """
        self.piles.pop(at, None)
        self.passive_seen.pop(at, None)
        self.eels.discard(at)
        self.rejected.discard(at)
        if was_bare:
            self.deaths[at] = name, turn

    def mark_shop(self, keeper: int) -> None:
        """Add the room round `keeper`, the square of a shopkeeper, to `shop_floor`.

        Nothing is added if that square is a doorway or is not in an enclosed room, or if the room has an altar, since
        the shopkeeper has then left the shop.
        """
        floor = {keeper}
        pending = [keeper]
        while pending and len(floor) <= _MAX_SHOP_SQUARES:
            neighbours = ORTHOGONAL[pending.pop()]
            more = {near for near in neighbours if self.terrain[near] in _SHOP_TERRAIN and not self._in_wall(near)}
            pending += more - floor
            floor |= more
        has_altar = any(not floor.isdisjoint(ORTHOGONAL[altar]) for altar in self.squares[Terrain.ALTAR])
        if not pending and not self._in_wall(keeper) and not has_altar:
            self.shop_floor |= floor

    def shop_at(self, at: int) -> set[int]:
        """The floor squares of the shop that `at` is in, or is the door of."""
        floor: set[int] = set()
        pending = [at]
        while pending:
            current = pending.pop()
            more = self.shop_floor.intersection((*ORTHOGONAL[current], current)) - floor
            pending += more
            floor |= more
        return floor

    def _update_square(self, at: int, glyph: Glyph, *, hallucinating: bool) -> None:
        """Update the terrain, objects and monsters of one square from the glyph that it now shows."""
        self.monster_glyphs.pop(at, None)
        is_book = glyph.terrain is Terrain.CLOSED_DOOR and self.terrain[at] not in _DOORWAYS
        can_deceive = glyph.kind == "item" or glyph.terrain is Terrain.TRAP or is_book
        if can_deceive and at != self._hero and (hallucinating or self._mirages.get(at) == glyph):
            self._record_mirage(at, glyph)
            return
        if glyph.kind != "monster":
            self._mirages.pop(at, None)
            if self.names.get(at) == MIRAGE:
                del self.names[at]
        if glyph.kind == "terrain" and at != self._hero:
            if self.objects.pop(at, None) or glyph.terrain is not self.terrain[at]:
                self.names.pop(at, None)
            self.piles.pop(at, None)
            if glyph.terrain is not Terrain.BLANK:  # ground that goes dark is still there
                self.set_terrain(at, glyph.terrain)
            if glyph.symbol in "<>" and glyph.colour == Colour.BROWN:
                self.ladders.add(at)
            return
        # Water and lava hide what lies in them, so an item shows that they have been frozen or filled.
        has_dried = glyph.kind == "item" and self.terrain[at] in (Terrain.WATER, Terrain.LAVA) and self.label != "Water"
        was_dug = glyph.kind == "item" and self.terrain[at] is Terrain.WALL  # a tunneller leaves rocks, or its loot
        if self.terrain[at] is Terrain.BLANK or has_dried or was_dug:
            self.set_terrain(at, Terrain.COVERED)
        elif self.terrain[at] is Terrain.CLOSED_DOOR:
            self.set_terrain(at, Terrain.OPEN_DOOR)
        if at == self._hero:
            if self.objects.pop(at, None):
                self.names.pop(at, None)
        elif glyph == self.objects.get(at):
            pass
        elif glyph.kind == "monster":
            self.monster_glyphs[at] = glyph
        else:
            if at in self.objects or glyph.marked != (len(self.piles.get(at, ())) > 1):
                self.piles.pop(at, None)
            self.objects[at] = glyph
            self.names.pop(at, None)

    def _record_mirage(self, at: int, glyph: Glyph) -> None:
        """Record an item or trap that is drawn as some other. What was known of the square before is kept."""
        self._mirages[at] = glyph
        if glyph.terrain is Terrain.TRAP:
            self.set_terrain(at, Terrain.TRAP)
            self.objects.pop(at, None)
            self.names[at] = self.traps.get(at, MIRAGE)
            return
        if self.terrain[at] is Terrain.BLANK:
            self.set_terrain(at, Terrain.COVERED)
        if at not in self.objects:
            self.objects[at] = glyph._replace(kind="item")
            self.names[at] = MIRAGE
        self.names.setdefault(at, MIRAGE)

    def _disambiguate(self, at: int, look: Look) -> None:
        """If the glyph on this square is ambiguous, ask the game with `look` and correct the terrain.

        What seems a door may be a brown spellbook, what seems a corridor may be a sink, and many traps look alike.
        """
        terrain = self.terrain[at]
        if terrain is Terrain.TRAP and self.glyph(at).terrain is Terrain.TRAP:
            if self._trap_glyphs.get(at) != self.glyph(at):
                self._trap_glyphs[at] = self.glyph(at)
                self.traps[at] = look(at)
            self.names[at] = self.traps[at]
        elif terrain is Terrain.CLOSED_DOOR and not self._in_wall(at):
            name = look(at)
            if "book" in name:
                self.set_terrain(at, Terrain.COVERED)
                self.objects[at] = self.glyph(at)._replace(kind="item")
                self.names[at] = name
        elif terrain is Terrain.CORRIDOR and self.glyph(at).symbol == "#" and self.branch != PLANES:  # or a cloud
            floor = sum(self.terrain[near] in (Terrain.FLOOR, Terrain.COVERED) for near in NEIGHBOURS[at])
            if floor >= 3 and look(at) == "sink":
                self.set_terrain(at, Terrain.SINK)

    def _in_wall(self, at: int) -> bool:
        """Whether the square has walls on two opposite sides, as a doorway does."""
        walls = {near for near in ORTHOGONAL[at] if self.terrain[near] is Terrain.WALL}
        x, y = xy(at)
        return walls >= {square(x - 1, y), square(x + 1, y)} or walls >= {square(x, y - 1), square(x, y + 1)}
