"""Recognises notable places from messages, the map and the game's overview. The wordings are in data/places.yaml."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache

from pydantic import BaseModel

from outlive.files.yaml import read_shipped
from outlive.worlds.nethack import queries
from outlive.worlds.nethack.bestiary import DATA
from outlive.worlds.nethack.dungeon import GEHENNOM, MINES, PORTAL, SOKOBAN, VLADS_TOWER
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import WIDTH, distance, xy
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.player import Player
from outlive.worlds.nethack.queries import MAIN_BRANCH
from outlive.worlds.nethack.state import Item

_MINES_ENTRANCE_DEPTHS = range(2, 5)
_SOKOBAN_ENTRANCE_DEPTHS = range(6, 11)
_ORACLE_DEPTHS = range(5, 10)
_MIN_MINES_END_DEPTH = 10
_MAX_MINES_LEVELS = 9
_MIN_MEDUSA_DEPTH = 21
_MIN_CASTLE_DEPTH = 25
_MIN_SANCTUM_DEPTH = 45  # no other altar in Gehennom lies this deep
_MOAT_SQUARES = 5  # no swamp or overflowing fountain puts this much water in a line
_TOWER_MOAT_WIDTH = 7
_TEMPLE_RADIUS = 8
_BUILT = (Terrain.OPEN_DOOR, Terrain.CLOSED_DOOR, Terrain.FOUNTAIN, Terrain.ALTAR, Terrain.BARS)
_PRIEST = re.compile(r"priest(ess)? of ")
_PUT_AWAY = re.compile(r"You put .+ into (?:the|your) .*?(chest|box|sack|bag)")
_ALTAR_CHANGED = re.compile(r"You feel the power of .+ increase|The altar is stained")
_WELCOME = re.compile(r"Welcome (again )?to |^You enter .+'s? ")


class _Trade(BaseModel):
    """What one kind of shop buys. data/places.yaml explains the fields."""

    categories: frozenset[str] = frozenset()
    names: re.Pattern[str] | None = None


class _Table(BaseModel):
    """The contents of data/places.yaml."""

    shops: dict[str, re.Pattern[str]]
    trades: dict[str, _Trade]
    on_the_level: dict[str, re.Pattern[str]]
    underfoot: dict[str, re.Pattern[str]]
    overview: dict[str, re.Pattern[str]]


@dataclass
class Landmarks:
    """What has been learnt of one level."""

    found: dict[str, int | None] = field(default_factory=dict)
    """Each place that the level is, or has, with its square if that is known."""
    shops: dict[int, str] = field(default_factory=dict)
    """The kind of each shop that has been entered, by its door."""
    altars: dict[int, str] = field(default_factory=dict)
    """The alignment of each altar that the game has told."""
    overview: str = ""
    """The game's own notes on the level."""

    def add(self, name: str, at: int | None = None) -> None:
        """Record a place. A square that is known already is kept unless another is given."""
        if at is not None or name not in self.found:
            self.found[name] = at


class Atlas:
    """The notable places of every level visited.

    `places[level]` gives each one's square by its name, or None if the place is the whole level or has not been seen.
    A shop or altar is there both by its plain name and by its full one, such as `wand shop` or `lawful altar`.
    """

    def __init__(self) -> None:
        self.places: dict[Level, dict[str, int | None]] = {}
        self.landmarks: dict[Level, Landmarks] = {}
        self.labels: dict[Level, tuple[str, ...]] = {}
        """Each level's places as an observation names them."""
        self._level: Level | None = None
        self._unplaced: list[str] = []
        self._overview_cue: object = None

    def hear(self, hero: Player, messages: list[str]) -> None:
        """Learn from the messages of one key."""
        self._unplaced += messages
        if self._level and not hero.awaits_command:  # the hero's level and square are not yet known
            return
        if hero.level is not self._level:
            self._arrive(hero)
        marks = self.landmarks[hero.level]
        for message in self._unplaced:
            self._learn_from(message, hero, marks)
        self._unplaced.clear()

    def refresh(self, hero: Player) -> None:
        """Look over the level, and ask the game about anything new."""
        level = hero.level
        marks = self.landmarks[level]
        for monster in hero.monsters.visible.values():
            if monster.name == "Oracle" or (monster.name == "Medusa" and level.branch == MAIN_BRANCH):
                marks.add(monster.name, monster.at if monster.name == "Oracle" else None)
            elif monster.attitude == "peaceful" and _PRIEST.search(monster.name) and not marks.found.get("temple"):
                marks.add("temple", monster.at)
        if not hero.engulfed:
            self._ask_about_altars(hero, marks)
        self._read_overview(hero)
        self._survey(level)

    def find(self, name: str) -> Level | None:
        """The first level visited that has this place."""
        return next((level for level, places in self.places.items() if name in places), None)

    def shop_kinds(self, level: Level) -> dict[int, str]:
        """The kind of shop that each square of shop floor is in, where that is known."""
        marks = self.landmarks[level]
        kinds = {at: kind for kind, at in _shops(level, marks).items() if at is not None and kind != "shop"}
        return {at: kind for door, kind in (kinds | marks.shops).items() for at in level.shop_at(door)}

    def has_sokoban_rules(self, level: Level) -> bool:
        """Whether this is a level of Sokoban that is not known to be solved, where cheating costs Luck."""
        return level.branch == SOKOBAN and "Solved" not in self.landmarks[level].overview

    def branch_stairs(self, level: Level) -> dict[str, int | None]:
        """Each side branch that starts on this level, with the square of its stairs if it is known which they are."""
        is_trunk = level.branch in (MAIN_BRANCH, GEHENNOM)
        known = {to: at for at, to in level.stair_branches.items() if to not in (level.branch, MAIN_BRANCH, GEHENNOM)}
        if known or not is_trunk:
            return {**known} if is_trunk else {}
        depth = level.number
        if level.branch == GEHENNOM:
            branch, terrain = VLADS_TOWER, Terrain.STAIRS_UP
        elif depth in _MINES_ENTRANCE_DEPTHS:
            branch, terrain = MINES, Terrain.STAIRS_DOWN
        elif depth in _SOKOBAN_ENTRANCE_DEPTHS:
            branch, terrain = SOKOBAN, Terrain.STAIRS_UP
        else:
            return {}
        stairs = level.squares[terrain] - level.ladders
        return {branch: None} if len(stairs) > 1 else {}

    def _arrive(self, hero: Player) -> None:
        """Finish with the level that the hero has left, since a skill may cross many, and begin the new one."""
        left = self._level
        level = self._level = hero.level
        marks = self.landmarks.setdefault(level, Landmarks())
        if left:
            has_used_portal = "You activated a magic portal!" in self._unplaced
            if has_used_portal and left.branch == level.branch == GEHENNOM and "portal" not in marks.found:
                marks.add("Wizard's Tower")
            if "vibrating square" in self.landmarks[left].found and level.number > left.number:
                marks.add("Sanctum")
            self._survey(left)
        self._publish(level)

    def _learn_from(self, message: str, hero: Player, marks: Landmarks) -> None:
        somewhere, underfoot, shop = _places_in(message)
        for name in somewhere:
            marks.add(name)
        for name in underfoot:
            marks.add(name, hero.at)
        if shop:
            marks.shops[hero.at] = shop
        if _ALTAR_CHANGED.match(message):
            marks.altars.pop(hero.at, None)
        container = _PUT_AWAY.match(message)
        is_stash = container and not any(container[1] in item.name for item in hero.inventory)
        if is_stash:
            marks.add("stash", hero.at)
        if somewhere or underfoot or shop or is_stash:
            self._publish(hero.level)

    def _ask_about_altars(self, hero: Player, marks: Landmarks) -> None:
        level = hero.level
        for at in sorted(level.squares[Terrain.ALTAR].difference(marks.altars)):
            # Feeling the floor takes a turn, and the Astral Plane's altars look alike from afar.
            is_shown = "Blind" not in hero.vitals.conditions if at == hero.at else level.glyph(at).symbol == "_"
            if is_shown and (level.label != "Astral Plane" or distance(at, hero.at) <= 1):
                alignment = queries.read_altar(hero.console, hero.at, at)
                if alignment:
                    marks.altars[at] = alignment

    def _read_overview(self, hero: Player) -> None:
        """Read the game's overview if something has happened that may have changed it."""
        level = hero.level
        squares = level.squares
        progress = 0
        if level.branch == SOKOBAN:
            progress = len(squares[Terrain.TRAP])
        elif level.label == "Home 1" or "Castle" in self.landmarks[level].found:  # the leader, or the tune
            progress = hero.turn // 20
        cue = (level, progress, len(squares[Terrain.RAISED_BRIDGE]), hero.at in level.shop_floor)
        if cue == self._overview_cue:
            return
        self._overview_cue = cue
        overview = queries.read_overview(hero.console)
        for each, marks in self.landmarks.items():
            # Seen from outside Sokoban, the overview leaves out the levels that are solved.
            unlisted = "Solved." if each.branch == SOKOBAN and level.branch != SOKOBAN else marks.overview
            notes = overview.get((each.branch, each.label), unlisted).replace("<- You are here.", "").strip()
            if notes != marks.overview:
                marks.overview = notes
                for name in _matching(_table().overview, notes):
                    marks.add(name)
                self._publish(each)

    def _survey(self, level: Level) -> None:
        """Recognise what the level's map shows."""
        marks = self.landmarks[level]
        for at in level.find_traps("vibrating square"):
            marks.add("vibrating square", at)
        for at in level.find_traps(PORTAL):
            marks.add("Quest portal" if "Quest portal" in marks.found else "portal", at)
        if level.branch == MAIN_BRANCH:
            _survey_main_branch(level, marks)
        elif level.branch == GEHENNOM:
            _survey_gehennom(level, marks)
        elif level.branch == MINES:
            _survey_mines(level, marks, min(each.number for each in self.landmarks if each.branch == MINES))
        self._publish(level)

    def _publish(self, level: Level) -> None:
        """Rebuild the level's `places` and `labels`."""
        marks = self.landmarks[level]
        named = {name: at for name, at in marks.found.items() if name not in ("temple", "unseen shop")}
        shops = _shops(level, marks)
        altars = _altars(level, marks)
        stairs = {}
        for branch, at in self.branch_stairs(level).items():
            stairs[f"stairs to {'the ' if branch == MINES else ''}{branch}"] = at
        labels = [*named, *shops, *altars]
        labels += [name if at in level.exits else f"{name} (not taken)" for name, at in stairs.items()]
        if "unseen shop" in marks.found and not shops:
            labels.append("unseen shop")
        if level.branch == SOKOBAN:
            labels.insert(0, "unsolved" if self.has_sokoban_rules(level) else "solved")
        places = named | shops | altars | stairs
        if level.branch in (SOKOBAN, VLADS_TOWER):
            places[level.branch] = None
        if shops:
            places.setdefault("shop", next(iter(shops.values())))
        for name, at in altars.items():
            if name.endswith("temple"):
                places.setdefault("temple", at)
            if at in level.squares[Terrain.ALTAR]:
                places.setdefault("altar", at)
        self.places[level] = places
        self.labels[level] = tuple(labels)


def buys(shop: str, item: Item) -> bool:
    """Whether a shop of this kind, such as `wand shop`, deals in the item."""
    trade = _table().trades.get(shop)
    return not trade or item.category in trade.categories or bool(trade.names and trade.names.search(item.name))


def _survey_main_branch(level: Level, marks: Landmarks) -> None:
    depth = level.number
    water = level.squares[Terrain.WATER]
    if depth in _ORACLE_DEPTHS and sum("statue" in name and "centaur" in name for name in level.names.values()) > 2:
        marks.add("Oracle")
    if depth < _MIN_MEDUSA_DEPTH or "Medusa" in marks.found:
        return
    bridges = level.squares[Terrain.RAISED_BRIDGE] | level.squares[Terrain.BRIDGE]
    if bridges:
        marks.add("Castle")
    # The Castle's moat is one square wide, and a swamp's pools touch only at their corners.
    elif "Castle" not in marks.found and any({at + 1, at + WIDTH, at + WIDTH + 1} <= water for at in water):
        marks.add("Medusa")
    elif depth >= _MIN_CASTLE_DEPTH and _has_moat(water):
        marks.add("Castle")


def _survey_gehennom(level: Level, marks: Landmarks) -> None:
    water = level.squares[Terrain.WATER]
    if level.squares[Terrain.ALTAR] and level.number >= _MIN_SANCTUM_DEPTH:
        marks.add("Sanctum")
    if level.ladders:
        marks.add("Wizard's Tower")
    if "Wizard's Tower" not in marks.found and _has_moat(water) and _span(water) <= _TOWER_MOAT_WIDTH:
        marks.add("false tower")
    else:
        marks.found.pop("false tower", None)


def _survey_mines(level: Level, marks: Landmarks, first_depth: int) -> None:
    """Recognise the town and the last level, which are the only ones in the Mines where anything is built."""
    depth = level.number
    is_built = level.is_town or bool(level.shop_floor) or any(level.squares[terrain] for terrain in _BUILT)
    if depth < _MIN_MINES_END_DEPTH:
        if is_built:
            marks.add("Minetown")
    elif level.squares[Terrain.STAIRS_DOWN]:
        marks.found.pop("Mines' End", None)
    elif is_built or depth - first_depth + 1 == _MAX_MINES_LEVELS or not level.frontier():
        marks.add("Mines' End")


def _has_moat(water: set[int]) -> bool:
    return any(water.issuperset(range(at, at + _MOAT_SQUARES * step, step)) for at in water for step in (1, WIDTH))


def _span(squares: Iterable[int]) -> int:
    """The longer side of the smallest rectangle that holds these squares."""
    xs, ys = zip(*map(xy, squares), strict=True)
    return int(max(max(xs) - min(xs), max(ys) - min(ys))) + 1


def _shops(level: Level, marks: Landmarks) -> dict[str, int | None]:
    """The level's shops by kind. One that has not been entered is just a `shop`."""
    shops: dict[str, int | None] = {kind: door for door, kind in marks.shops.items()}
    unentered = level.shop_floor.difference(*map(level.shop_at, marks.shops))
    if unentered:
        kinds = () if shops else _matching(_table().shops, marks.overview)
        shops[kinds[0] if kinds else "shop"] = min(unentered)
    return shops


def _altars(level: Level, marks: Landmarks) -> dict[str, int | None]:
    """The level's altars and its temple, each named with its alignment if that is known."""
    squares = level.find(Terrain.ALTAR)
    altars: dict[str, int | None] = {}
    shrine = None
    if "temple" in marks.found:
        inside = marks.found["temple"]
        near = (at for at in squares if inside is None or distance(at, inside) <= _TEMPLE_RADIUS)
        shrine = next(near, None)
        if shrine is None:
            altars["temple"] = inside
    for at in squares:
        altars.setdefault(f"{marks.altars.get(at, '')} {'temple' if at == shrine else 'altar'}".strip(), at)
    return altars


@lru_cache(maxsize=2048)
def _places_in(message: str) -> tuple[tuple[str, ...], tuple[str, ...], str | None]:
    """What a message says is somewhere on the level, what it says is underfoot, and the kind of shop that it greets."""
    table = _table()
    shops = _matching(table.shops, message) if _WELCOME.search(message) else ()
    return _matching(table.on_the_level, message), _matching(table.underfoot, message), shops[0] if shops else None


def _matching(patterns: Mapping[str, re.Pattern[str]], text: str) -> tuple[str, ...]:
    return tuple(name for name, pattern in patterns.items() if pattern.search(text))


@cache
def _table() -> _Table:
    return read_shipped(DATA / "places.yaml", _Table)
