"""Writes the typed state of an observation as the text that a model reads."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from outlive.worlds.nethack.keyboard import HOW_TO_ANSWER
from outlive.worlds.nethack.luck import FIRST_SAFE_PRAYER, PRAYER_GAP_TURNS
from outlive.worlds.nethack.queries import MAIN_BRANCH
from outlive.worlds.nethack.state import Entity, Memory, NetHackState

_MAX_MESSAGES = 80
MAX_LISTED = 12
_MAX_DOOR_DISTANCE = 2  # open doors and boulders further away are not listed
_MAX_SHOP_ITEM_DISTANCE = 12
_FEW_SLOTS = 12
_LEVELS_BEFORE_NEEDS = 6  # what wins the game cannot change a choice until the hero is well on the way
_DEPTH_BEFORE_NEEDS = 10
_LANDMARKS = ("staircase", "magic portal", "vibrating square", "drawbridge", "altar", "fountain", "throne")
_MAX_OF_A_LANDMARK = 4
_TITLES = {
    "item": "Items",
    "feature": "Features",
    "unknown": "Unknown symbols (safe to look at or walk round; skills do not step on them)",
    "monster": "Monsters",
}


def describe(state: NetHackState, turn: int, around: Mapping[str, str]) -> str:
    """The text of an observation: status, messages, map, surroundings, inventory and any open question.

    `around` names what is next to the hero in each compass direction, which a model cannot reliably read off the map.
    """
    return "\n".join(filter(None, _sections(state, turn, around)))


def steady_lines(state: NetHackState) -> tuple[str, ...]:
    """Return the lines of the text that seldom change, the steadiest first."""
    memory = state.memory
    lines = (_needs(state), _identified(memory), _standing(state), _levels(memory), _guesses(memory), _inventory(state))
    return tuple(filter(None, lines))


def tally(messages: Sequence[str]) -> list[str]:
    """Merge repeated messages into one with a count, such as `You miss. (x3)`, in order of last appearance."""
    counts = Counter(reversed(messages))
    return [message if count == 1 else f"{message} (x{count})" for message, count in reversed(counts.items())]


def _sections(state: NetHackState, turn: int, around: Mapping[str, str]) -> Iterator[str]:
    """Yield each part of an observation's text, in order. A part with nothing to say is empty."""
    vitals = state.vitals
    here = state.underfoot
    form = f" into {state.memory.form}" if state.memory.form else ""
    level = f"Xp level {vitals.xp_level}" if vitals.hit_dice is None else f"polymorphed (HD {vitals.hit_dice}){form}"
    flags = " ".join(filter(None, (vitals.hunger, vitals.encumbrance, *vitals.conditions)))
    position = state.position
    memory = state.memory
    where = f"{position.level}{_bracketed(_places(memory))}"
    status = f" Status: {flags}." if flags else ""
    yield f"Turn {turn}, {where}. You are at ({position.x},{position.y})."
    yield (
        f"HP {vitals.hp}/{vitals.max_hp}, Pw {vitals.power}/{vitals.max_power}, AC {vitals.armor_class}, {level}, "
        f"St {vitals.strength}, gold {vitals.gold}. Weight about {memory.load.weight}/{memory.load.capacity}.{status}"
    )
    yield _messages(state.messages)
    yield from _map(state.map)
    engraving = [f'the words "{here.engraving}"'] if here.engraving else []
    yield f"Under you: {'; '.join([here.terrain, *_truncated(here.items), *engraving])}{_bracketed(here.note)}"
    yield _around(around)
    yield from _entities(state.entities)
    yield "" if state.unexplored else "No unexplored ground is in reach."
    yield _inventory(state)
    yield _guesses(memory)
    yield _levels(memory)
    yield _identified(memory)
    yield _standing(state)
    yield _needs(state)
    yield f"On this level since turn {memory.since}."
    if prompt := state.prompt:
        yield "\n".join([f"THE GAME ASKS: {prompt.text}", *prompt.lines])
        yield f"Use answer: {HOW_TO_ANSWER[prompt.kind]}. Any other action cancels it."


def _places(memory: Memory) -> str:
    """Text such as `Gnomish Mines, town, in a shop`, which says where the hero is. Empty if none of these applies."""
    places = []
    if memory.branch != MAIN_BRANCH:
        places.append(memory.branch)
    if memory.in_town:
        places.append("town")
    if memory.shop:
        places.append("in a shop")
    return ", ".join(places)


def _messages(messages: Sequence[str]) -> str:
    """The line that shows the game's messages. If there are very many, those in the middle are left out."""
    lines = tally(messages)
    if len(lines) > _MAX_MESSAGES:
        half = _MAX_MESSAGES // 2
        lines = [*lines[:half], f"[{len(lines) - _MAX_MESSAGES} more lines]", *lines[-half:]]
    return f"Messages: {' | '.join(lines)}" if lines else ""


def _map(rows: Sequence[str]) -> Iterator[str]:
    """Yield the numbered rows of the known part of the map, under a ruler that marks every tenth column."""
    used = [y for y, row in enumerate(rows) if row]
    if not used:
        return
    left = min(len(rows[y]) - len(rows[y].lstrip()) for y in used) // 10 * 10
    right = max(len(rows[y]) for y in used)
    yield "x= " + "".join(f"{x:<10}" for x in range(left, right, 10)).rstrip()
    for y in range(used[0], used[-1] + 1):
        yield f"{y:>2} {rows[y][left:]}".rstrip()


def _around(around: Mapping[str, str]) -> str:
    """The line that says what is next to the hero, with the directions grouped by what is there."""
    grouped: dict[str, list[str]] = {}
    for direction, name in around.items():
        grouped.setdefault(name, []).append(direction)
    if len(grouped) == 1:
        return f"Next to you: {next(iter(grouped))} on all sides"
    return "Next to you: " + "; ".join(f"{name} {', '.join(ways)}" for name, ways in grouped.items())


def listed_entities(entities: Sequence[Entity]) -> dict[str, list[Entity]]:
    """Choose the monsters, items and features that an observation's text names, by kind and most important first.

    Distant open doors, boulders and shop goods are left out. The caller cuts each list to `MAX_LISTED`.
    """
    kinds: dict[str, list[Entity]] = {kind: [] for kind in _TITLES}
    for entity in entities:
        reach = math.inf
        if "boulder" in entity.name or entity.name == "open door":
            reach = _MAX_DOOR_DISTANCE
        elif entity.note == "in a shop":
            reach = _MAX_SHOP_ITEM_DISTANCE
        if entity.distance <= reach:
            kinds[entity.kind].append(entity)
    kinds["item"].sort(key=lambda entity: entity.note in ("", "in a shop"))
    kinds["feature"] = _landmarks_first(kinds["feature"])
    return kinds


def _landmarks_first(features: Sequence[Entity]) -> list[Entity]:
    """Put the nearest few of each kind of landmark, such as stairs and altars, before the doors and traps."""
    first: list[Entity] = []
    for landmark in _LANDMARKS:
        first += [feature for feature in features if landmark in feature.name][:_MAX_OF_A_LANDMARK]
    squares = {(feature.x, feature.y) for feature in first}
    return first + [feature for feature in features if (feature.x, feature.y) not in squares]


def _entities(entities: Sequence[Entity]) -> Iterator[str]:
    """Yield the lines of an observation that list items, features and monsters, and then facts about the monsters."""
    for kind, chosen in listed_entities(entities).items():
        descriptions = _truncated([_entity(entity) for entity in chosen])
        yield f"{_TITLES[kind]}: {'; '.join(descriptions)}" if chosen else ""
    monsters = (entity for entity in entities if entity.kind == "monster")
    facts = {entity.name: entity.note for entity in islice(monsters, MAX_LISTED) if entity.note}
    yield "\n".join(f"  {name}: {note}" for name, note in facts.items())


def _inventory(state: NetHackState) -> str:
    """Return the inventory's line. It is a steady line, so the amount of gold and the load stand in the status line."""
    items = "; ".join(f"{item.letter} - {'gold' if item.letter == '$' else item.name}" for item in state.inventory)
    free_slots = state.memory.load.free_slots
    slots = f" Free slots: {free_slots}." if free_slots <= _FEW_SLOTS else ""
    return f"Inventory: {items or 'nothing'}.{slots}"


def _guesses(memory: Memory) -> str:
    return f"Unidentified: {'; '.join(memory.guesses)}" if memory.guesses else ""


def _levels(memory: Memory) -> str:
    """Return the line that lists every notable place by branch and level, or an empty string if there is none."""
    branches: dict[str, list[str]] = {MAIN_BRANCH: []}
    fountains = []
    for floor in sorted(memory.floors, key=lambda floor: (len(floor.level), floor.level)):
        if floor.places or floor.branch == "Vlad's Tower":
            branches.setdefault(floor.branch, []).append(f"{floor.level} {', '.join(floor.places)}".rstrip())
        if floor.branch == MAIN_BRANCH and "fountain" in floor.features:
            fountains.append(floor.level.removeprefix("Dlvl:"))
    if fountains:
        branches[MAIN_BRANCH].append(f"fountains on Dlvl {', '.join(fountains)}")
    parts = [
        ("" if branch == MAIN_BRANCH else f"{branch}: ") + "; ".join(floors)
        for branch, floors in branches.items()
        if floors
    ]
    return f"Levels: {'. '.join(parts)}." if parts else ""


def _identified(memory: Memory) -> str:
    """Return the line of identified kinds. A known item goes by its true name, so appearances are left out."""
    kinds: dict[str, list[str]] = {}
    for discovery in memory.identified:
        kind, _, name = discovery.partition(" (")[0].partition(" ")
        kinds.setdefault(kind, []).append(name.removeprefix("of "))
    if len(memory.identified) > 2 * MAX_LISTED:
        counts = ", ".join(f"{len(names)} {kind}{'s' if len(names) > 1 else ''}" for kind, names in kinds.items())
        return f"Identified: {counts}; recall items lists them."
    lists = "; ".join(f"{kind}s: {', '.join(names)}" for kind, names in kinds.items())
    return f"Identified {lists}" if lists else ""


def _standing(state: NetHackState) -> str:
    """Return the line about the hero's character, prayer, Luck, traits and debt."""
    memory = state.memory
    last = memory.last_prayer
    sentences = [
        f"You are a {state.character}.",
        "You have not prayed." if last is None else f"You last prayed on turn {last}.",
    ]
    if memory.safe_prayer != (FIRST_SAFE_PRAYER if last is None else last + PRAYER_GAP_TURNS):
        sentences.append(f"Your prayer timeout should be over from turn {memory.safe_prayer}.")
    if memory.luck:
        sentences.append(
            f"Luck is at least {memory.luck}."
            if memory.luck > 0
            else f"Luck may be {memory.luck}, which spoils prayer."
        )
    resisted = [trait.removesuffix(" resistance") for trait in memory.traits if trait.endswith(" resistance")]
    others = [trait for trait in memory.traits if not trait.endswith(" resistance")]
    if resisted:
        sentences.append(f"You resist {', '.join(resisted)}.")
    if others:
        named = (f"{trait} ({memory.were})" if trait == "lycanthropy" and memory.were else trait for trait in others)
        sentences.append(f"You have {', '.join(named)}.")
    if memory.debt:
        sentences.append(f"You owe a shopkeeper {memory.debt} gold.")
    return " ".join(sentences)


def _needs(state: NetHackState) -> str:
    is_early = len(state.memory.floors) < _LEVELS_BEFORE_NEEDS and state.vitals.depth < _DEPTH_BEFORE_NEEDS
    return "" if is_early else f"To win you need: {state.memory.needs}."


def _entity(entity: Entity) -> str:
    """Describe one entity: its name and square and, for a monster, its attitude and where it is from the hero."""
    where = f"({entity.x},{entity.y})"
    if entity.kind == "unknown":
        return f"{entity.name} {entity.symbol} {where}"
    if entity.kind != "monster":
        return f"{entity.name} {where}{_bracketed(entity.note)}"
    ways = ((entity.dy, "south", "north"), (entity.dx, "east", "west"))
    offset = " ".join(f"{abs(delta)} {more if delta > 0 else less}" for delta, more, less in ways if delta)
    if entity.symbol == "I" and entity.passive:
        return f"something was last felt at I {where} {offset}; it may be gone, or friendly"
    remarks = [offset]
    if entity.distance == 1:
        remarks.append("adjacent")
    if entity.passive:
        remarks.append("passive")
    return f"{entity.attitude} {entity.name} {entity.symbol} {where} {', '.join(filter(None, remarks))}".rstrip()


def _truncated(names: Sequence[str]) -> list[str]:
    """The first `MAX_LISTED` names, followed by a count of any that were left out."""
    if len(names) <= MAX_LISTED:
        return list(names)
    return [*names[:MAX_LISTED], f"and {len(names) - MAX_LISTED} more"]


def _bracketed(note: str) -> str:
    return f" [{note}]" if note else ""
