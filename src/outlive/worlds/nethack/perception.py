"""Builds the typed state of an observation from what the hero knows."""

from collections.abc import Iterator
from dataclasses import replace

from outlive.worlds.nethack.actions.exploring import unexplored
from outlive.worlds.nethack.actions.items import is_worth_a_visit, safe_corpse_squares
from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.glyphs import ITEM_CLASSES, Terrain
from outlive.worlds.nethack.grid import ORTHOGONAL, distance, xy
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.load import load_of
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.needs import needs_of
from outlive.worlds.nethack.queries import MAIN_BRANCH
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
    """Build the `NetHackState` that an agent is given, from what the hero sees and remembers. Presses no key."""
    edible = safe_corpse_squares(hero)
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
        notes=hero.recent_notes,
        memory=_memory(hero),
    )


def _memory(hero: Hero) -> Memory:
    """Gather what the hero remembers beyond this screen: levels, discoveries, prayer, traits and the current shop."""
    level = hero.level
    knowledge = hero.knowledge
    labels = knowledge.atlas.labels
    shop = None
    if not level.shop_floor.isdisjoint((hero.at, *ORTHOGONAL[hero.at])):
        xs, ys = zip(*map(xy, level.shop_at(hero.at)), strict=True)
        shop = Box(min(xs), min(ys), max(xs), max(ys))
    return Memory(
        branch=level.branch,
        floors=tuple(Floor(each.branch, each.label, _features(each), labels[each]) for each in hero.levels),
        identified=hero.identified,
        last_prayer=knowledge.prayed_turn,
        traits=knowledge.traits,
        in_town=level.is_town,
        shop=shop,
        since=level.entered_turn,
        debt=hero.debt,
        luck=knowledge.luck,
        form=knowledge.form,
        were=knowledge.were,
        guesses=hero.clues.guesses(hero),
        safe_prayer=knowledge.fortune.safe_prayer_turn,
        load=load_of(hero.inventory, hero.vitals, knowledge.form),
        needs="; ".join(need.what for need in needs_of(hero)),
    )


def _features(level: Level) -> tuple[str, ...]:
    """Name what is worth remembering about a level: a town, a shop, an altar, a fountain or stairs to a branch."""
    features = []
    if level.is_town:
        features.append("town")
    if level.shop_floor:
        features.append("shop")
    features += [str(terrain) for terrain in (Terrain.ALTAR, Terrain.FOUNTAIN) if level.squares[terrain]]
    branches = (branch for branch in level.stair_branches.values() if branch not in (level.branch, MAIN_BRANCH))
    features += [f"stairs to the {branch}" for branch in branches]
    return tuple(features)


def _underfoot(hero: Hero, edible: set[int]) -> Underfoot:
    """Describe the hero's square for an observation: its terrain and items, a note on them, and any corpse's age.

    `edible` are the squares that have a corpse which is safe to eat.
    """
    corpses = [name for name in hero.underfoot.items if "corpse" in name]
    age = hero.level.corpse_age(hero.at, corpses[0], hero.turn) if len(corpses) == 1 else None
    note = _item_note(hero, hero.at, edible) if hero.underfoot.items else ""
    return replace(hero.underfoot, corpse_age=age, note=note)


def _item_note(hero: Hero, at: int, edible: set[int]) -> str:
    """The label shown beside the items on the square `at`: any of `in a shop`, `safe to eat` and `useful`.

    `edible` are the squares that have a corpse which is safe to eat.
    """
    useful = "the pile may be useful" if hero.level.item_names(at) is None else "useful"
    notes = {"in a shop": at in hero.level.shop_floor, "safe to eat": at in edible, useful: is_worth_a_visit(hero, at)}
    return ", ".join(note for note, holds in notes.items() if holds)


def _monster_note(monster: Monster) -> str:
    """The note shown beside a monster: facts about its species if it is hostile, or that it is a shopkeeper."""
    species = species_of(monster.name) if monster.attitude == "hostile" else None
    if species:
        return species.facts(monster.glyph.symbol)
    return "shopkeeper" if monster.is_shopkeeper else ""


def _entities(hero: Hero, edible: set[int]) -> Iterator[Entity]:
    """Yield an `Entity` for each monster, item and feature known on this level. While engulfed, only the engulfer.

    `edible` are the squares that have a corpse which is safe to eat.
    """
    level = hero.level
    hero_x, hero_y = xy(hero.at)

    def entity(kind: EntityKind, name: str, symbol: str, at: int, note: str, monster: Monster | None = None) -> Entity:
        x, y = xy(at)
        attitude = monster.attitude if monster else None
        passive = monster.passive if monster else False
        return Entity(kind, name, symbol, x, y, x - hero_x, y - hero_y, distance(at, hero.at), attitude, passive, note)

    if hero.engulfed:
        yield Entity("monster", "engulfing monster", "?", hero_x, hero_y, 0, 0, 0, "hostile")
        return
    for at, monster in hero.monsters.visible.items():
        yield entity("monster", monster.name, level.glyph(at).symbol, at, _monster_note(monster), monster)
    for at, glyph in level.objects.items():
        name = level.names.get(at) or ITEM_CLASSES.get(glyph.symbol, "unknown")
        pile = " (top of a pile)" if glyph.marked else ""
        yield entity(
            "unknown" if glyph.kind == "unknown" else "item",
            name + pile,
            glyph.symbol,
            at,
            _item_note(hero, at, edible),
        )
    altars = hero.knowledge.atlas.landmarks[level].altars
    for terrain in _FEATURE_SYMBOLS:
        for at in level.squares[terrain] - {hero.at}:
            name = level.terrain_name(at)
            branch = level.stair_branches.get(at, level.branch)
            note = "" if branch == level.branch else f"to the {branch}"
            if terrain is Terrain.ALTAR:
                note = altars.get(at, "")
            yield entity("feature", name, _FEATURE_SYMBOLS[terrain], at, note)
