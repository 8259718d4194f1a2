"""The verbs `recall` and `need_info`, which tell what the hero knows and an observation has no room for."""

from collections.abc import Callable, Iterator
from typing import Literal

from outlive.core.action import Outcome
from outlive.worlds.nethack.dungeon import MINES
from outlive.worlds.nethack.glyphs import BOULDER, Terrain
from outlive.worlds.nethack.grid import coords, distance
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.load import load_of, weight_of
from outlive.worlds.nethack.needs import needs_of
from outlive.worlds.nethack.queries import MAIN_BRANCH

Topic = Literal["levels", "hero", "items", "needs"]

_LISTED_IN_OBSERVATION = 12
_MAX_FURTHER_THINGS = 20
_HEAVIEST = 6
_FURNITURE = (Terrain.FOUNTAIN, Terrain.THRONE, Terrain.SINK)
_OVERVIEW_NEWS = ("Given quest", "Completed quest", "Sealed portal", "The castle (play", "A very big", "A primitive")


def recall(hero: Hero, topic: Topic) -> Outcome:
    """Report all that the hero knows about one topic. It presses no key."""
    return Outcome.success(" ".join(_TOPICS[topic](hero)))


def need_info(hero: Hero) -> Outcome:
    """Report what is known of the hero, and the items that are too far off for an observation to list."""
    return Outcome.success(" ".join((*_hero(hero), *_further_items(hero))))


def _hero(hero: Hero) -> Iterator[str]:
    vitals = hero.vitals
    knowledge = hero.knowledge
    yield (
        f"St {vitals.strength}, Dx {vitals.dexterity}, Co {vitals.constitution}, In {vitals.intelligence}, "
        f"Wi {vitals.wisdom}, Ch {vitals.charisma}; {vitals.xp_points} experience points; {vitals.alignment}."
    )
    if knowledge.form:
        yield f"Your form is {knowledge.form}."
    if knowledge.has_lycanthropy:
        yield f"You are a {knowledge.were or 'lycanthrope'}; prayer, holy water or wolfsbane cures that."
    sources: dict[str, list[str]] = {}
    for trait, source in knowledge.powers.sources.items():
        sources.setdefault(source, []).append(trait)
    for source, traits in sources.items():
        yield f"{source[0].upper()}{source[1:]}: {', '.join(traits)}."
    yield f"You have been {vitals.hunger or 'not hungry'} since turn {hero.hunger_since}."
    yield from _fortune(hero)
    load = load_of(hero.inventory, vitals, knowledge.form)
    heaviest = sorted(hero.inventory, key=weight_of, reverse=True)[:_HEAVIEST]
    yield f"You carry about {load.weight} of {load.capacity}, with {load.free_slots} slots free."
    if heaviest:
        yield f"Heaviest items: {', '.join(f'{item.letter} {weight_of(item)}' for item in heaviest)}."
    yield f"Your deepest level is {hero.max_depth}."


def _fortune(hero: Hero) -> Iterator[str]:
    fortune = hero.knowledge.fortune
    least, most = fortune.estimate, fortune.most + fortune.stone_bonus
    causes = [f"{cause} on turn {turn}" for cause, turn in fortune.causes.items()]
    if fortune.stone_bonus:
        causes.append(f"{fortune.stone_bonus:+} from a luckstone")
    amount = f"{least}" if least == most else f"between {least} and {most}"
    yield f"Luck is {amount} ({'; '.join(causes)})." if causes else f"Luck is {amount}, as far as you know."
    if fortune.least < 0:
        yield "Bad Luck mends by 1 in 600 turns, unless you carry a luckstone that is not blessed, or by a sacrifice."
    alignment = hero.knowledge.alignment.least
    yield f"Your alignment is at least {alignment}."
    yield f"You last prayed on turn {fortune.prayed_turn}." if fortune.prayed_turn else "You have not prayed."
    obstacles = {
        "your god is angry, until a sacrifice mollifies it": fortune.god_is_angry,
        "Luck may be below zero": least < 0,
        "your alignment may be below zero, until you kill more hostile monsters": alignment < 0,
        f"the timeout may run until turn {fortune.safe_prayer_turn}": hero.turn < fortune.safe_prayer_turn,
        "your god cannot hear you in Gehennom": hero.level.branch == "Gehennom",
    }
    reasons = [reason for reason, holds in obstacles.items() if holds]
    yield f"Prayer is unsafe: {'; '.join(reasons)}." if reasons else "A prayer in great trouble should be heard."


def _items(hero: Hero) -> Iterator[str]:
    identified = hero.identified
    yield f"Identified: {'; '.join(identified)}." if identified else "You have identified no magic item."
    yield from (f"{line.removesuffix('.')}." for line in hero.clues.details(hero))
    yield from _further_items(hero)


def _further_items(hero: Hero) -> Iterator[str]:
    level = hero.level
    things = [at for at, glyph in level.objects.items() if glyph.symbol != BOULDER]
    things.sort(key=lambda at: (distance(at, hero.at), at))
    further = things[_LISTED_IN_OBSERVATION:][:_MAX_FURTHER_THINGS]
    if further:
        names = (f"{level.names.get(at) or 'item'} {coords(at)}" for at in further)
        yield f"Further items: {'; '.join(names)}."


def _levels(hero: Hero) -> Iterator[str]:
    for branch in dict.fromkeys(level.branch for level in hero.levels):
        levels = sorted((level for level in hero.levels if level.branch == branch), key=lambda level: level.number)
        yield f"{branch}: {'; '.join(_level(hero, level) for level in levels)}."
    missing = list(_not_found(hero))
    if missing:
        yield f"Not found yet: {'; '.join(missing)}."


def _level(hero: Hero, level: Level) -> str:
    """One level's label, with its places and their squares."""
    atlas = hero.knowledge.atlas
    parts = []
    for label in atlas.labels[level]:
        at = atlas.places[level].get(label.partition(" (")[0])
        parts.append(label if at is None else f"{label} {coords(at)}")
    parts += [f"{terrain} {coords(min(level.squares[terrain]))}" for terrain in _FURNITURE if level.squares[terrain]]
    notes = (note.strip(" .") for note in atlas.landmarks[level].overview.split(". "))
    parts += [note for note in notes if note.startswith(_OVERVIEW_NEWS)]
    if not level.squares[Terrain.STAIRS_DOWN] and level.branch != "Elemental Planes":
        parts.append("no stairs down known")
    return f"{level.label} {', '.join(parts)}".rstrip()


def _not_found(hero: Hero) -> Iterator[str]:
    """Say where to look for the branches and places that the hero has come deep enough to have met."""
    atlas = hero.knowledge.atlas
    branches = {level.branch for level in hero.levels}
    deepest = max((level.number for level in hero.levels if level.branch == MAIN_BRANCH), default=1)
    mines = [level.number for level in hero.levels if level.branch == MINES]
    if not mines and not atlas.find(f"stairs to the {MINES}"):
        yield "the Gnomish Mines, by second stairs down on one of Dlvl 2 to 4"
    if mines and not atlas.find("Minetown"):
        yield "Minetown, the third or fourth level of the Mines"
    if "Sokoban" not in branches and not atlas.find("stairs to Sokoban"):
        oracle = atlas.find("Oracle")
        where = f"Dlvl:{oracle.number + 1}" if oracle else "the level below the Oracle, who is on one of Dlvl 5 to 9"
        yield f"Sokoban, by second stairs up on {where}"
    portal = atlas.find("Quest portal")
    if portal and atlas.places[portal]["Quest portal"] is None:
        yield f"the Quest portal, a hidden trap in a room of {portal.label} that has no stairs, as a rule"
    elif not portal and deepest > 10:
        yield "the Quest portal, on one of Dlvl 11 to 16"
    valley = atlas.find("Valley")
    if valley and "Vlad's Tower" not in branches and not atlas.find("stairs to Vlad's Tower"):
        yield f"Vlad's Tower, by second stairs up on one of Dlvl {valley.number + 8} to {valley.number + 12}"


def _needs(hero: Hero) -> Iterator[str]:
    yield "To win you need:"
    for number, need in enumerate(needs_of(hero), start=1):
        yield f"{number}. {need.what[0].upper()}{need.what[1:]}. {need.how}"


_TOPICS: dict[Topic, Callable[[Hero], Iterator[str]]] = {
    "levels": _levels,
    "hero": _hero,
    "items": _items,
    "needs": _needs,
}
