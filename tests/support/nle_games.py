"""Seeded games of NLE, recorded as the bytes that it printed beside what it knew to be true."""

import bz2
import contextlib
import random
import re
import struct
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from nle import nethack

from outlive.terminal.screen import Screen

# Those of our own games that bear on what is drawn.
_OPTIONS = (
    "color,time,showexp,!autopickup,!sparkle,runmode:teleport,hilite_pet,hilite_pile,!legacy,!bones,!tombstone,"
    "menustyle:full,!cmdassist,mention_walls,race:random,gender:random,align:random"
)
_OBSERVED = ("glyphs", "specials", "blstats", "misc", "screen_descriptions", "tty_chars", "message")
_HEADER = struct.Struct("<iiiB")
_OUTPUT, _KEY = 0, 1
_STEPS = {"h": (-1, 0), "j": (0, 1), "k": (0, -1), "l": (1, 0), "y": (-1, -1), "u": (1, -1), "b": (-1, 1), "n": (1, 1)}
_ESCAPE, _ENTER = "\x1b", "\r"

FEATURES = {
    nethack.GLYPH_CMAP_OFF + index: nethack.symdef.from_idx(index).explanation for index in range(nethack.MAXPCHARS)
}
"""NetHack's own name for each glyph of the dungeon's furniture."""


def _named(*names: str) -> set[int]:
    return {glyph for glyph, name in FEATURES.items() if name in names}


_SOLID = {nethack.GLYPH_CMAP_OFF, *_named("wall", "tree", "iron bars", "water", "molten lava")}
_FLOORS, _DOWN = _named("floor of a room", "dark part of a room"), _named("staircase down")
_PLACE = [nethack.NLE_BL_DNUM, nethack.NLE_BL_DLEVEL, nethack.NLE_BL_X, nethack.NLE_BL_Y]


@dataclass(frozen=True)
class Truth:
    """What NLE knew when it next wanted a key. The arrays are indexed [y, x]."""

    glyphs: np.ndarray
    piles: np.ndarray
    stats: list[int]
    names: dict[tuple[int, int], str]
    """What the look command would say of each square that is not bare wall, floor or corridor."""
    asking: bool
    """A question, a menu or --More-- is open."""
    on_rogue_level: bool


@dataclass(frozen=True)
class Exchange:
    key: str
    output: str
    truth: Truth


class Replay:
    """Stands where a `Bridge` would, and prints into our emulator what NLE printed for each key."""

    def __init__(self, exchanges: list[Exchange]) -> None:
        self.screen = Screen(80, 24)
        self.ended = False
        self._exchanges = deque(exchanges)
        self.send("")

    @property
    def next_key(self) -> str | None:
        return self._exchanges[0].key if self._exchanges else None

    def send(self, key: str) -> bool:
        exchange = self._exchanges.popleft()
        assert key == exchange.key, f"Pressed {key!r}, not {exchange.key!r}, at:\n{self.screen.snapshot().text}"
        self.screen.feed(exchange.output.replace("\n", "\r\n"))  # as a pseudo-terminal does, and NLE does not
        self.truth = exchange.truth
        return bool(exchange.output)


class _GameOverError(Exception):
    pass


class Player:
    """Plays from NLE's own arrays, so that nothing under test has a say in the game."""

    def __init__(self, game: nethack.Nethack, seed: int) -> None:
        self.random = random.Random(seed)
        self._game = game
        self._seen = dict(zip(_OBSERVED, game.reset(), strict=True))  # NLE updates these arrays in place
        self._picking = self._spelling = False
        self._rogue_level: tuple[int, ...] = ()
        self._tried: set[tuple[int, ...]] = set()
        self.truths = [self._truth()]

    def type(self, keys: str) -> None:
        for key in keys:
            self._press(key)
            self.page()

    def page(self) -> None:
        """Through --More--, as our console does."""
        while "--More--" in self._text():
            self._press(" ")

    def command(self, keys: str) -> None:
        """Then backs out of whatever the game asks. In debug mode that also declines to die."""
        self.type(keys)
        while self._picking or self.truths[-1].asking:
            self._picking = False
            self.type(_ESCAPE)

    def choose(self, keys: str, entry: str) -> None:
        """Opens a menu, and picks the entry whose text starts so."""
        self.type(keys)
        for _ in range(4):
            if found := re.search(rf"([a-zA-Z]) - [* ]*{entry}", self._text()):
                self.type(found[1])
                return self.command(_ENTER if re.search(rf"{found[1]} \+ ", self._text()) else "")
            self.type(">")
        raise LookupError(f"No {entry} in the menu of {keys!r}.")

    def use_wish(self, wish: str, command: str) -> None:
        """Wishes for an item, and drops or eats it."""
        self.type(f"\x17{wish}")
        self._press(_ENTER)
        letter = self._text()[0]
        self.page()
        self.command(command + letter)

    def wander(self, moves: int) -> None:
        """Explores, takes the stairs down, picks things up, and fights whatever is in the way."""
        route: list[str] = []
        for _ in range(moves):
            start = self._place()
            route = route or self._route()
            self.command(key := route.pop(0))
            if b"You see here" in self._seen["message"].tobytes():
                self.command(",")
            if self._place() == start and self.random.random() < 0.2:  # doors resist, and monsters take blows
                route = [self.random.choice(tuple(_STEPS))]
            elif self._place() == start and key in _STEPS:
                route.insert(0, key)

    def _text(self) -> str:
        return self._seen["tty_chars"].tobytes().decode("latin-1")

    def _place(self) -> tuple[int, ...]:
        return tuple(self._seen["blstats"][_PLACE].tolist())

    def _route(self) -> list[str]:
        """To the stairs down, or else the nearest door, corridor or item not yet tried, or else anywhere."""
        glyphs, (*level, x, y) = self.truths[-1].glyphs.tolist(), self._place()
        routes, queue = {(x, y): ""}, deque([(x, y)])
        while queue:
            x, y = queue.popleft()
            for key in "hjkl":
                to_x, to_y = to = (x + _STEPS[key][0], y + _STEPS[key][1])
                if to not in routes and 0 <= to_x < 79 and 0 <= to_y < 21 and glyphs[to_y][to_x] not in _SOLID:
                    routes[to] = routes[x, y] + key
                    queue.append(to)
        goals = [(x, y) for x, y in routes if glyphs[y][x] not in _FLOORS and (*level, x, y) not in self._tried]
        if not goals:
            return [*self.random.choice(list(routes.values())), "s"]
        x, y = max(goals, key=lambda goal: glyphs[goal[1]][goal[0]] in _DOWN)
        self._tried.add((*level, x, y))
        return [*routes[x, y], *(">" if glyphs[y][x] in _DOWN else "")] or self._route()

    def _press(self, key: str) -> None:
        if self._game.step(ord(key))[1] or not self._game.in_normal_game():
            raise _GameOverError
        # NLE has no flag for two prompts: the name of a # command, and the square that a teleport trap asks for.
        self._spelling = key == "#" or (self._spelling and key != _ENTER)
        self._picking |= b"want to be teleported" in self._seen["message"].tobytes()
        self.truths.append(self._truth())

    def _truth(self) -> Truth:
        seen = self._seen
        glyphs, words = seen["glyphs"].copy(), seen["screen_descriptions"]
        notable = np.argwhere((glyphs < nethack.GLYPH_CMAP_OFF) | (glyphs > nethack.GLYPH_CMAP_OFF + 11)).tolist()
        names = {(x, y): words[y, x].tobytes().partition(b"\0")[0].decode() for y, x in notable}
        piles = (seen["specials"] & nethack.MG_OBJPILE) != 0
        level = self._place()[:2]
        if b"more primitive world" in seen["message"].tobytes():
            self._rogue_level = level
        asking = self._spelling or bool(seen["misc"].any())
        return Truth(glyphs, piles, seen["blstats"].tolist(), names, asking, level == self._rogue_level)


def record(role: str, seed: int, play: Callable[[Player], None], *, debug: bool) -> list[Exchange]:
    """The first exchange has no key, and the last is the last at which the hero was free to act."""
    options = [*_OPTIONS.split(","), f"role:{role}"]
    with tempfile.NamedTemporaryFile(suffix=".ttyrec.bz2") as ttyrec:
        game = nethack.Nethack(_OBSERVED, "Agent", ttyrec.name, options, wizard=debug, fix_moon_phase=True)
        with contextlib.closing(game), contextlib.suppress(_GameOverError):
            game.set_initial_seeds(seed, seed, False)
            player = Player(game, seed)
            player.page()
            play(player)
        pairs = zip(_printed(bz2.decompress(ttyrec.read())), player.truths, strict=False)
    exchanges = [Exchange(key, output, truth) for (key, output), truth in pairs]
    while exchanges[-1].truth.asking:
        exchanges.pop()
    return exchanges


def _printed(data: bytes) -> Iterator[tuple[str, str]]:
    """Each key, with all the output up to the next."""
    at, key, output = 0, b"", b""
    while at < len(data):
        _, _, size, channel = _HEADER.unpack_from(data, at)
        at += _HEADER.size + size
        if channel == _OUTPUT:
            output += data[at - size : at]
        elif channel == _KEY:
            yield key.decode(), output.decode()
            key, output = data[at - size : at], b""
    yield key.decode(), output.decode()
