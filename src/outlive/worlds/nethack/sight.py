"""From what the hero knows to the typed state."""

from collections.abc import Iterator
from dataclasses import replace

from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.exploring import unexplored
from outlive.worlds.nethack.glyphs import ITEM_CLASSES, Terrain
from outlive.worlds.nethack.grid import STRAIGHT, distance, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.look import MAIN_BRANCH
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.provisioning import is_worth_a_visit, meals
from outlive.worlds.nethack.state import Box, Entity, EntityKind, Floor, Memory, NetHackState, Position, Underfoot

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


def perceive(hero: Hero) -> NetHackState:
    edible = meals(hero)
    return NetHackState(
        character=hero.character,
        position=Position(*xy(hero.at), hero.level.label),
        vitals=hero.vitals,
        underfoot=_underfoot(hero, edible),
        entities=tuple(sorted(_entities(hero, edible), key=lambda entity: (entity.distance, entity.y, entity.x))),
        inventory=hero.inventory,
        messages=tuple(hero.messages),
        prompt=hero.prompt,
        map=tuple(row.text.rstrip() for row in hero.level.rows),
        unexplored=unexplored(hero),
        notes=tuple(hero.notes),
        memory=_memory(hero),
    )


def _memory(hero: Hero) -> Memory:
    level, lessons = hero.level, hero.lessons
    traits = ("poison resistance",) * lessons.resists_poison + ("lycanthropy",) * lessons.is_infected
    traits += ("an angry god",) * lessons.is_forsaken
    floors = tuple(Floor(each.branch, each.label, _features(each)) for each in hero.levels)
    shop = None
    if not level.shop.isdisjoint((hero.at, *STRAIGHT[hero.at])):
        xs, ys = zip(*map(xy, level.shop_at(hero.at)), strict=True)
        shop = Box(min(xs), min(ys), max(xs), max(ys))
    return Memory(
        level.branch,
        floors,
        lessons.identified,
        lessons.prayed_turn,
        traits,
        level.is_town,
        shop,
        level.since,
        hero.debt,
    )


def _features(level: Level) -> tuple[str, ...]:
    branches = (
        f"stairs to the {branch}" for branch in level.leads.values() if branch not in (level.branch, MAIN_BRANCH)
    )
    landmarks = (str(terrain) for terrain in (Terrain.ALTAR, Terrain.FOUNTAIN) if level.squares[terrain])
    return (*("town",) * level.is_town, *("shop",) * bool(level.shop), *landmarks, *branches)


def _underfoot(hero: Hero, edible: set[int]) -> Underfoot:
    corpses = [name for name in hero.underfoot.items if "corpse" in name]
    age = hero.level.age_of(hero.at, corpses[0], hero.turn) if len(corpses) == 1 else None
    return replace(
        hero.underfoot, corpse_age=age, note=_item_note(hero, hero.at, edible) if hero.underfoot.items else ""
    )


def _item_note(hero: Hero, at: int, edible: set[int]) -> str:
    useful = "the pile may be useful" if hero.level.names_at(at) is None else "useful"
    notes = {"in a shop": at in hero.level.shop, "safe to eat": at in edible, useful: is_worth_a_visit(hero, at)}
    return ", ".join(note for note, holds in notes.items() if holds)


def _entities(hero: Hero, edible: set[int]) -> Iterator[Entity]:
    level, (hero_x, hero_y) = hero.level, xy(hero.at)

    def entity(kind: EntityKind, name: str, symbol: str, at: int, note: str, monster: Monster | None = None) -> Entity:
        x, y = xy(at)
        attitude, passive = (monster.attitude, monster.passive) if monster else (None, False)
        return Entity(kind, name, symbol, x, y, x - hero_x, y - hero_y, distance(at, hero.at), attitude, passive, note)

    if hero.engulfed:
        yield Entity("monster", "engulfing monster", "?", hero_x, hero_y, 0, 0, 0, "hostile")
        return
    for at, monster in hero.monsters.shown.items():
        species = species_of(monster.name) if monster.attitude == "hostile" else None
        note = species.facts(monster.glyph.symbol) if species else "shopkeeper" * monster.is_shopkeeper
        yield entity("monster", monster.name, monster.glyph.symbol, at, note, monster)
    for at, glyph in level.things.items():
        name = level.names.get(at) or ITEM_CLASSES.get(glyph.symbol, "unknown")
        pile = " (top of a pile)" if glyph.marked else ""
        yield entity(
            "unknown" if glyph.kind == "unknown" else "item",
            name + pile,
            glyph.symbol,
            at,
            _item_note(hero, at, edible),
        )
    for terrain in _FEATURE_SYMBOLS:
        for at in level.squares[terrain] - {hero.at}:
            name = level.terrain_name(at)
            if terrain is Terrain.TRAP and at not in level.things:
                name = level.names.get(at) or name
            branch = level.leads.get(at, level.branch)
            yield entity("feature", name, _FEATURE_SYMBOLS[terrain], at, f"to the {branch}" * (branch != level.branch))
