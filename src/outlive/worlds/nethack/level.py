"""What is remembered of one level, kept up to date from the screen."""

from collections import Counter
from collections.abc import Callable

from outlive.core.frame import PLAIN, Frame, Row
from outlive.worlds.nethack.glyphs import Glyph, Terrain, classify
from outlive.worlds.nethack.grid import AROUND, HEIGHT, MAP_TOP, SQUARES, STRAIGHT, WIDTH, square, xy

Look = Callable[[int], str]
"""Asks the game what is on a square."""

_BLANK_ROW = Row(" " * WIDTH, (PLAIN,) * WIDTH)


class Level:
    def __init__(self, label: str) -> None:
        self.label = label
        self.terrain = [Terrain.BLANK] * SQUARES
        self.things: dict[int, Glyph] = {}
        """Items, statues and unknown symbols, also those under a monster."""
        self.creatures: dict[int, Glyph] = {}
        """Monster glyphs now shown, less the hero's and those known to be statues."""
        self.names: dict[int, str] = {}
        """What the game called a thing or trap when asked."""
        self.neared: set[int] = set()
        """Squares that the hero has seen from beside them: if still blank, they are rock."""
        self.searched = Counter[int]()
        self.locked: set[int] = set()
        self.refused: dict[tuple[int, int], int] = {}
        """Steps that the game would not allow, with the turn on which it last said so."""
        self.known = 0
        self.rows = [_BLANK_ROW] * HEIGHT
        self._hero: int | None = None

    def read(self, frame: Frame, hero: int, look: Look) -> None:
        changed = [self._hero, hero] if self._hero is not None and self._hero != hero else [hero]
        for y in range(HEIGHT):
            row, old = frame.rows[MAP_TOP + y], self.rows[y]
            if row is not old:
                self.rows[y] = row
                cells = zip(row.text, old.text, row.styles, old.styles, strict=True)
                changed += [y * WIDTH + x for x, (a, b, c, d) in enumerate(cells) if a != b or c != d]
        self._hero = hero
        for at in changed:
            self._note(at, self.glyph(at))
        for at in changed:  # after all the rest, as these need their neighbours
            self._resolve(at, look)

    def glyph(self, at: int) -> Glyph:
        row = self.rows[at // WIDTH]
        return classify(row.text[at % WIDTH], row.styles[at % WIDTH])

    def set_terrain(self, at: int, terrain: Terrain) -> None:
        self.known += self.terrain[at] is Terrain.BLANK
        self.terrain[at] = terrain
        if terrain is not Terrain.CLOSED_DOOR:
            self.locked.discard(at)

    def terrain_name(self, at: int) -> str:
        if at in self.locked:
            return "locked door"
        return self.terrain[at].removesuffix(" or unseen" if at in self.neared else "")

    def mark_statue(self, at: int, name: str) -> None:
        self.things[at], self.names[at] = self.creatures.pop(at), name

    def find(self, terrain: Terrain) -> list[int]:
        return [at for at, found in enumerate(self.terrain) if found is terrain]

    def resembles(self, frame: Frame) -> bool:
        """Whether the screen shows this level's walls. Two branches have levels of the same number."""
        walls = self.find(Terrain.WALL)
        shown = sum(frame.rows[MAP_TOP + at // WIDTH].text[at % WIDTH] in "|-" for at in walls)
        return shown >= 0.9 * len(walls)

    def _note(self, at: int, glyph: Glyph) -> None:
        self.creatures.pop(at, None)
        if glyph.kind == "terrain" and at != self._hero:
            if self.things.pop(at, None) or glyph.terrain is not self.terrain[at]:
                self.names.pop(at, None)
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
            self.things[at] = glyph
            self.names.pop(at, None)

    def _resolve(self, at: int, look: Look) -> None:
        """Tell a door from a brown spellbook, and a corridor from a sink."""
        terrain = self.terrain[at]
        if terrain is Terrain.CLOSED_DOOR and not self._in_wall(at):
            if "book" in (name := look(at)):
                self.terrain[at] = Terrain.COVERED
                self.things[at], self.names[at] = self.glyph(at)._replace(kind="item"), name
        elif terrain is Terrain.CORRIDOR and self.glyph(at).symbol == "#":
            floor = sum(self.terrain[near] in (Terrain.FLOOR, Terrain.COVERED) for near in AROUND[at])
            if floor >= 3 and look(at) == "sink":
                self.terrain[at] = Terrain.SINK

    def _in_wall(self, at: int) -> bool:
        walls = {near for near in STRAIGHT[at] if self.terrain[near] is Terrain.WALL}
        x, y = xy(at)
        return walls >= {square(x - 1, y), square(x + 1, y)} or walls >= {square(x, y - 1), square(x, y + 1)}
