"""From what the hero knows to the typed state."""

from collections.abc import Iterator

from outlive.worlds.nethack.exploring import unexplored
from outlive.worlds.nethack.glyphs import ITEM_CLASSES, Terrain
from outlive.worlds.nethack.grid import distance, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.state import Entity, EntityKind, NetHackState, Position

_FEATURE_SYMBOLS = {
    Terrain.OPEN_DOOR: "|",
    Terrain.CLOSED_DOOR: "+",
    Terrain.STAIRS_UP: "<",
    Terrain.STAIRS_DOWN: ">",
    Terrain.ALTAR: "_",
    Terrain.FOUNTAIN: "{",
    Terrain.THRONE: "\\",
    Terrain.GRAVE: "|",
    Terrain.SINK: "#",
    Terrain.TRAP: "^",
    Terrain.BARS: "#",
    Terrain.BRIDGE: ".",
    Terrain.RAISED_BRIDGE: "#",
}


def perceive(hero: Hero, character: str) -> NetHackState:
    return NetHackState(
        character=character,
        position=Position(*xy(hero.at), hero.level.label),
        vitals=hero.vitals,
        underfoot=hero.underfoot,
        entities=tuple(sorted(_entities(hero), key=lambda entity: (entity.distance, entity.y, entity.x))),
        inventory=hero.inventory,
        messages=tuple(hero.messages),
        prompt=hero.prompt,
        map=tuple(row.text.rstrip() for row in hero.level.rows),
        unexplored=unexplored(hero),
        notes=tuple(hero.notes),
    )


def _entities(hero: Hero) -> Iterator[Entity]:
    level, (hero_x, hero_y) = hero.level, xy(hero.at)

    def entity(kind: EntityKind, name: str, symbol: str, at: int, monster: Monster | None = None) -> Entity:
        x, y = xy(at)
        attitude, passive = (monster.attitude, monster.passive) if monster else (None, False)
        return Entity(kind, name, symbol, x, y, x - hero_x, y - hero_y, distance(at, hero.at), attitude, passive)

    if hero.engulfed:
        yield Entity("monster", "engulfing monster", "?", hero_x, hero_y, 0, 0, 0, "hostile")
        return
    for at, monster in hero.monsters.shown.items():
        yield entity("monster", monster.name, monster.glyph.symbol, at, monster)
    for at, glyph in level.things.items():
        name = level.names.get(at) or ITEM_CLASSES.get(glyph.symbol, "unknown")
        pile = " (top of a pile)" if glyph.marked else ""
        yield entity("unknown" if glyph.kind == "unknown" else "item", name + pile, glyph.symbol, at)
    for at, terrain in enumerate(level.terrain):
        if terrain in _FEATURE_SYMBOLS and at != hero.at:
            name = level.terrain_name(at)
            if terrain is Terrain.TRAP and at not in level.things:
                name = level.names.get(at) or name
            yield entity("feature", name, _FEATURE_SYMBOLS[terrain], at)
