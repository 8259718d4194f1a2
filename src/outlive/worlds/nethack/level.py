"""What is remembered of one level, kept up to date from the screen."""

from collections import Counter
from collections.abc import Callable
from itertools import compress
from operator import ne

from outlive.core.frame import PLAIN, Frame, Row
from outlive.worlds.nethack.glyphs import BOULDER, Glyph, Terrain, classify
from outlive.worlds.nethack.grid import AROUND, HEIGHT, MAP_TOP, SQUARES, STRAIGHT, WIDTH, square, xy

Look = Callable[[int], str]
"""Asks the game what is on a square."""

_MAX_SHOP = 120
_SHOP_FLOOR = (Terrain.FLOOR, Terrain.COVERED, Terrain.TRAP)
_IMPASSABLE = (Terrain.BLANK, Terrain.WALL, Terrain.WATER, Terrain.LAVA, Terrain.TREE, Terrain.BARS)
# Each cost is the detour, in steps, that is worth making to avoid the square.
_COSTS = dict.fromkeys((*_IMPASSABLE, Terrain.RAISED_BRIDGE), 0) | {
    Terrain.CLOSED_DOOR: 2,
    Terrain.TRAP: 200,
    Terrain.GAS: 200,
}
_BLANK_ROW = Row(" " * WIDTH, (PLAIN,) * WIDTH)


class Level:
    def __init__(self, label: str, branch: str, since: int) -> None:
        self.label, self.branch, self.since = label, branch, since
        self.is_town = False
        self.shop: set[int] = set()
        """The floor of every shop."""
        self.leads: dict[int, str] = {}
        """The branch that a staircase was found to lead to."""
        self.piles: dict[int, tuple[str, ...]] = {}
        """All that lay on a square when the hero last stood there, while it looks the same."""
        self.deaths: dict[int, tuple[str, int]] = {}
        """What was seen to die on a square that had no corpse, and on which turn."""
        self.spurned: set[int] = set()
        """Squares whose items proved useless or too heavy."""
        self.lurkers: dict[int, int] = {}
        """Where passive monsters were last seen, and when. They hardly move, but a dark corridor hides them."""
        self.crowded: dict[int, int] = {}
        """Squares of peaceful creatures who will not make way, and until which turn routes avoid them."""
        self.postponed: dict[int, int] = {}
        """Squares whose items were out of reach, and the turn on which to try again."""
        self.guarded: set[int] = set()
        """Locked doors that are not to be forced."""
        self.terrain = [Terrain.BLANK] * SQUARES
        self.squares: dict[Terrain, set[int]] = {terrain: set() for terrain in Terrain}
        """The same by kind, but for what is still blank."""
        self.costs = [0] * SQUARES
        """Of a step onto each square, by its terrain; 0 where there can be none."""
        self.things: dict[int, Glyph] = {}
        """Items, statues and unknown symbols, also those under a monster."""
        self.creatures: dict[int, Glyph] = {}
        """Monster glyphs now shown, less the hero's and those known to be statues."""
        self.names: dict[int, str] = {}
        """What the game called a thing or trap when asked."""
        self.neared: set[int] = set()
        """Squares that the hero has seen from beside them: if still blank, they are rock."""
        self.unseen = set(range(SQUARES))
        """Those that are blank, and not neared."""
        self.searched = Counter[int]()
        self.locked: set[int] = set()
        self.refused: dict[tuple[int, int], int] = {}
        """Steps that could not be made, with the turn on which to try again."""
        self.known = 0
        self.rows = [_BLANK_ROW] * HEIGHT
        self._hero: int | None = None
        self._frontier: frozenset[int] | None = None

    def read(self, frame: Frame, hero: int, look: Look, *, hallucinating: bool = False) -> None:
        changed = [self._hero, hero] if self._hero is not None and self._hero != hero else [hero]
        for y in range(HEIGHT):
            row, old = frame.rows[MAP_TOP + y], self.rows[y]
            if row is not old:
                self.rows[y] = row
                squares = range(y * WIDTH, (y + 1) * WIDTH)
                differ = {*compress(squares, map(ne, row.text, old.text))}
                changed += sorted(differ.union(compress(squares, map(ne, row.styles, old.styles))))
        self._hero = hero
        if hallucinating:  # a statue then shows as a new monster each turn
            changed = [at for at in changed if at == hero or "statue of" not in self.names.get(at, "")]
        for at in changed:
            self._note(at, self.glyph(at))
        for at in changed:  # after all the rest, as these need their neighbours
            self._resolve(at, look)

    def glyph(self, at: int) -> Glyph:
        row = self.rows[at // WIDTH]
        return classify(row.text[at % WIDTH], row.styles[at % WIDTH])

    def set_terrain(self, at: int, terrain: Terrain) -> None:
        if terrain is not self.terrain[at] or at in self.unseen:
            self._frontier = None
        self.known += self.terrain[at] is Terrain.BLANK
        self.squares[self.terrain[at]].discard(at)
        self.squares[terrain].add(at)
        self.terrain[at], self.costs[at] = terrain, _COSTS.get(terrain, 1)
        self.unseen.discard(at)
        if terrain is not Terrain.CLOSED_DOOR:
            self.locked.discard(at)
        if terrain in (Terrain.OPEN_DOOR, Terrain.CORRIDOR):  # taken for floor while a creature covered it
            self.shop.discard(at)

    def terrain_name(self, at: int) -> str:
        if at in self.locked:
            return "locked door"
        return self.terrain[at].removesuffix(" or unseen" if at in self.neared else "")

    def mark_statue(self, at: int, name: str) -> None:
        self.things[at], self.names[at] = self.creatures.pop(at), name

    def find(self, terrain: Terrain) -> list[int]:
        return sorted(self.squares[terrain])

    def come_near(self, at: int) -> None:
        self.neared.update(AROUND[at])
        if not self.unseen.isdisjoint(AROUND[at]):
            self.unseen.difference_update(AROUND[at])
            self._frontier = None
        for near in self.lurkers.keys() & AROUND[at] if self.lurkers else ():
            del self.lurkers[near]

    def frontier(self) -> frozenset[int]:
        """Ground with an unseen square beside it. Kept, since every observation asks and few steps change it."""
        if self._frontier is None:
            ground = compress(range(SQUARES), self.costs)
            self._frontier = frozenset(filter(self.borders_unseen, ground))
        return self._frontier

    def borders_unseen(self, at: int) -> bool:
        return not self.unseen.isdisjoint(AROUND[at])

    def names_at(self, at: int) -> tuple[str, ...] | None:
        """The items there, or None for a pile that has not been looked through."""
        if at in self.piles or at not in self.things:
            return self.piles.get(at, ())
        return None if self.things[at].marked and self.things[at].symbol != BOULDER else (self.names.get(at, ""),)

    def age_of(self, at: int, corpse: str, turn: int) -> int | None:
        name, died = self.deaths.get(at, ("", 0))
        return turn - died if name and f"{name} corpse" in corpse else None

    def note_death(self, at: int, name: str, turn: int, *, was_bare: bool) -> None:
        """Where food lay already, the new corpse could not be told from an old one."""
        self.piles.pop(at, None)
        self.lurkers.pop(at, None)
        self.spurned.discard(at)
        if was_bare:
            self.deaths[at] = name, turn

    def mark_shop(self, keeper: int) -> None:
        """The room that a shopkeeper stands in. One that is not closed in is no shop, and its keeper is abroad."""
        floor, edge = {keeper}, [keeper]
        while edge and len(floor) <= _MAX_SHOP:
            more = {
                near for near in STRAIGHT[edge.pop()] if self.terrain[near] in _SHOP_FLOOR and not self._in_wall(near)
            }
            edge += more - floor
            floor |= more
        if not edge and not self._in_wall(keeper):
            self.shop |= floor

    def shop_at(self, at: int) -> set[int]:
        """The floor of the shop that this square is in, or is the door of."""
        floor, edge = set[int](), [at]
        while edge:
            edge += (more := self.shop.intersection((*STRAIGHT[next_ := edge.pop()], next_)) - floor)
            floor |= more
        return floor

    def _note(self, at: int, glyph: Glyph) -> None:
        self.creatures.pop(at, None)
        if glyph.kind == "terrain" and at != self._hero:
            if self.things.pop(at, None) or glyph.terrain is not self.terrain[at]:
                self.names.pop(at, None)
            self.piles.pop(at, None)
            if glyph.terrain is not Terrain.BLANK:  # ground that goes dark is still there
                self.set_terrain(at, glyph.terrain)
            return
        if self.terrain[at] is Terrain.BLANK:
            self.set_terrain(at, Terrain.COVERED)
        elif self.terrain[at] is Terrain.CLOSED_DOOR:
            self.set_terrain(at, Terrain.OPEN_DOOR)
        if at == self._hero:
            if self.things.pop(at, None):
                self.names.pop(at, None)
        elif glyph == self.things.get(at):
            pass
        elif glyph.kind == "monster":
            self.creatures[at] = glyph
        else:
            if at in self.things or glyph.marked != (len(self.piles.get(at, ())) > 1):
                self.piles.pop(at, None)
            self.things[at] = glyph
            self.names.pop(at, None)

    def _resolve(self, at: int, look: Look) -> None:
        """Tell a door from a brown spellbook, and a corridor from a sink."""
        terrain = self.terrain[at]
        if terrain is Terrain.CLOSED_DOOR and not self._in_wall(at):
            if "book" in (name := look(at)):
                self.set_terrain(at, Terrain.COVERED)
                self.things[at], self.names[at] = self.glyph(at)._replace(kind="item"), name
        elif terrain is Terrain.CORRIDOR and self.glyph(at).symbol == "#":
            floor = sum(self.terrain[near] in (Terrain.FLOOR, Terrain.COVERED) for near in AROUND[at])
            if floor >= 3 and look(at) == "sink":
                self.set_terrain(at, Terrain.SINK)

    def _in_wall(self, at: int) -> bool:
        walls = {near for near in STRAIGHT[at] if self.terrain[near] is Terrain.WALL}
        x, y = xy(at)
        return walls >= {square(x - 1, y), square(x + 1, y)} or walls >= {square(x, y - 1), square(x, y + 1)}
