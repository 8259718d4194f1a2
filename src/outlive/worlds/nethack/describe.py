"""From the typed state to the text that a model reads."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from outlive.worlds.nethack.keyboard import HOW_TO_ANSWER
from outlive.worlds.nethack.look import MAIN_BRANCH
from outlive.worlds.nethack.state import Entity, Floor, Memory, NetHackState

_MAX_MESSAGES = 80
MAX_LISTED = 12
_MAX_DOOR_DISTANCE, _MAX_WARE_DISTANCE = 2, 12
_TITLES = {
    "item": "Items",
    "feature": "Features",
    "unknown": "Unknown symbols (safe to look at or walk round; skills do not step on them)",
    "monster": "Monsters",
}


def describe(state: NetHackState, turn: int, around: Mapping[str, str]) -> str:
    """`around` names what lies in each direction, which a model cannot reliably read off the map."""
    return "\n".join(filter(None, _sections(state, turn, around)))


def tally(messages: Sequence[str]) -> list[str]:
    """Each message once, in order of its last appearance, with a count if it came again."""
    counts = Counter(reversed(messages))
    return [message if count == 1 else f"{message} (x{count})" for message, count in reversed(counts.items())]


def _sections(state: NetHackState, turn: int, around: Mapping[str, str]) -> Iterator[str]:
    vitals, here = state.vitals, state.underfoot
    level = f"Xp level {vitals.xp_level}" if vitals.hit_dice is None else f"polymorphed (HD {vitals.hit_dice})"
    flags = " ".join(filter(None, (vitals.hunger, vitals.encumbrance, *vitals.conditions)))
    position = state.position
    memory = state.memory
    places = (
        [memory.branch] * (memory.branch != MAIN_BRANCH) + ["town"] * memory.in_town + ["in a shop"] * bool(memory.shop)
    )
    where = f"{position.level}{_aside(', '.join(places))}"
    yield f"Turn {turn}, {where}. You are a {state.character} at ({position.x},{position.y})."
    yield (
        f"HP {vitals.hp}/{vitals.max_hp}, Pw {vitals.power}/{vitals.max_power}, AC {vitals.armor_class}, {level}, "
        f"St {vitals.strength}, gold {vitals.gold}.{f' Status: {flags}.' if flags else ''}"
    )
    yield _messages(state.messages)
    yield from _map(state.map)
    engraving = [f'the words "{here.engraving}"'] if here.engraving else []
    yield f"Under you: {'; '.join([here.terrain, *_bounded(here.items), *engraving])}{_aside(here.note)}"
    yield _around(around)
    yield from _entities(state.entities)
    yield "" if state.unexplored else "No unexplored ground is in reach."
    yield f"Inventory: {'; '.join(f'{item.letter} - {item.name}' for item in state.inventory) or 'nothing'}"
    yield from _memory(memory)
    if prompt := state.prompt:
        yield "\n".join([f"THE GAME ASKS: {prompt.text}", *prompt.lines])
        yield f"Use answer: {HOW_TO_ANSWER[prompt.kind]}. Any other action cancels it."


def _messages(messages: Sequence[str]) -> str:
    lines = tally(messages)
    if len(lines) > _MAX_MESSAGES:
        half = _MAX_MESSAGES // 2
        lines = [*lines[:half], f"[{len(lines) - _MAX_MESSAGES} more lines]", *lines[-half:]]
    return f"Messages: {' | '.join(lines)}" if lines else ""


def _map(rows: Sequence[str]) -> Iterator[str]:
    """Cropped to what is known, under a ruler that marks every tenth column."""
    used = [y for y, row in enumerate(rows) if row]
    if not used:
        return
    left = min(len(rows[y]) - len(rows[y].lstrip()) for y in used) // 10 * 10
    right = max(len(rows[y]) for y in used)
    yield "x= " + "".join(f"{x:<10}" for x in range(left, right, 10)).rstrip()
    for y in range(used[0], used[-1] + 1):
        yield f"{y:>2} {rows[y][left:]}".rstrip()


def _around(around: Mapping[str, str]) -> str:
    grouped: dict[str, list[str]] = {}
    for direction, name in around.items():
        grouped.setdefault(name, []).append(direction)
    if len(grouped) == 1:
        return f"Next to you: {next(iter(grouped))} on all sides"
    return "Next to you: " + "; ".join(f"{name} {', '.join(ways)}" for name, ways in grouped.items())


def shown(entities: Sequence[Entity]) -> dict[str, list[Entity]]:
    """By kind, all that is worth listing, the most pressing first. The text has the first `MAX_LISTED` of each."""
    kinds: dict[str, list[Entity]] = {kind: [] for kind in _TITLES}
    for entity in entities:
        is_plain = "boulder" in entity.name or entity.name == "open door"
        reach = _MAX_DOOR_DISTANCE if is_plain else _MAX_WARE_DISTANCE if entity.note == "in a shop" else math.inf
        if entity.distance <= reach:
            kinds[entity.kind].append(entity)
    kinds["item"].sort(key=lambda entity: entity.note in ("", "in a shop"))
    kinds["feature"].sort(key=lambda entity: ("staircase" not in entity.name, entity.name != "fountain"))
    return kinds


def _entities(entities: Sequence[Entity]) -> Iterator[str]:
    for kind, chosen in shown(entities).items():
        yield f"{_TITLES[kind]}: {'; '.join(_bounded(list(map(_entity, chosen))))}" if chosen else ""
    monsters = (entity for entity in entities if entity.kind == "monster")
    facts = {entity.name: entity.note for entity in islice(monsters, MAX_LISTED) if entity.note}
    yield "\n".join(f"  {name}: {note}" for name, note in facts.items())


def _memory(memory: Memory) -> Iterator[str]:
    def name(floor: Floor) -> str:
        return floor.level + f" ({floor.branch})" * (floor.branch != MAIN_BRANCH)

    notable = [f"{name(floor)} {', '.join(floor.features)}" for floor in memory.floors if floor.features]
    yield f"Levels: {'; '.join(notable[-MAX_LISTED:])}" if notable else ""
    yield f"Identified: {'; '.join(_bounded(memory.identified))}" if memory.identified else ""
    prayer = "You have not prayed." if memory.last_prayer is None else f"You last prayed on turn {memory.last_prayer}."
    traits = f" You have {' and '.join(memory.traits)}." if memory.traits else ""
    debt = f" You owe a shopkeeper {memory.debt} gold." if memory.debt else ""
    yield f"{prayer}{traits}{debt} You came to this level on turn {memory.since}."


def _entity(entity: Entity) -> str:
    where = f"({entity.x},{entity.y})"
    if entity.kind != "monster":
        return (
            f"{entity.name} {entity.symbol} {where}"
            if entity.kind == "unknown"
            else f"{entity.name} {where}{_aside(entity.note)}"
        )
    ways = ((entity.dy, "south", "north"), (entity.dx, "east", "west"))
    offset = " ".join(f"{abs(delta)} {more if delta > 0 else less}" for delta, more, less in ways if delta)
    if entity.symbol == "I" and entity.passive:
        return f"something was last felt at I {where} {offset}; it may be gone, or friendly"
    remarks = [offset, "adjacent" * (entity.distance == 1), "passive" * entity.passive]
    return f"{entity.attitude} {entity.name} {entity.symbol} {where} {', '.join(filter(None, remarks))}".rstrip()


def _bounded(names: Sequence[str]) -> list[str]:
    more = len(names) - MAX_LISTED
    return [*names[:MAX_LISTED], *([f"and {more} more"] if more > 0 else [])]


def _aside(note: str) -> str:
    return f" [{note}]" if note else ""
