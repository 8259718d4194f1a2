"""Writes the facts of one decision (a moment) as the tokens that are the model's input (a scene)."""

from collections.abc import Iterator

from outlive.spatial.moment import Moment, is_dwarf, is_free_healing
from outlive.spatial.vocabulary import ACT, ADVICE, HERE, WORDS, bucket_token, token
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.expert.view import difficulty, shows_digging
from outlive.worlds.nethack.hazards import is_near_death
from outlive.worlds.nethack.queries import MAIN_BRANCH
from outlive.worlds.nethack.state import Entity, Item

Slot = tuple[str, ...]
"""The tokens at one position of the input. They describe one thing, and their embeddings are summed."""

_HEAD_START_TURNS = 700  # a new game starts as if the last prayer were this many turns ago
_EFFECTS = {
    "Stone": "STONE", "Slime": "SLIME", "Strngl": "STRANGLED", "FoodPois": "POISONED", "TermIll": "ILL",
    "Blind": "BLIND", "Stun": "STUNNED", "Conf": "CONFUSED", "Hallu": "HALLUCINATING", "Lev": "LEVITATING",
    "Satiated": "SATIATED", "Hungry": "HUNGRY", "Weak": "WEAK", "Fainting": "FAINTING", "Fainted": "FAINTING",
    "lycanthropy": "LYCANTHROPY", "an angry god": "FORSAKEN", "lawful": "LAWFUL",
}  # fmt: skip
_TILES = {
    "staircase up": "STAIRS_UP", "staircase down": "STAIRS_DOWN", "fountain": "FOUNTAIN", "trap door": "HOLE",
    "hole": "HOLE", "magic portal": "PORTAL", "locked door": "LOCKED_DOOR", "open door": "DOOR", "closed door": "DOOR",
}  # fmt: skip
_NOTES = {
    "useful": "USEFUL", "safe to eat": "EDIBLE", "in a shop": "SHOP", "fast": "FAST", "slow": "SLOW", "hard": "HARD",
    "ignores Elbereth": "FEARLESS", "steals": "THIEF", "to stone": "PETRIFIES", "paralyses": "PARALYSES",
    "explodes": "EXPLODES",
}  # fmt: skip
_BRANCHES = {"Gnomish Mines": "MINES", "Sokoban": "SOKOBAN"}


def scene_of(moment: Moment) -> tuple[Slot, ...]:
    """Build the model's input tokens for one decision: the hero, recent actions, inventory and entities, then <ACT>.

    Each `Slot` holds the tokens that share one position of the input.
    """
    slots = (
        *_hero_slots(moment),
        *_history_slots(moment),
        *(tuple(_item_tokens(kind, item)) for kind, item in moment.items_by_kind.items()),
        *((moment.square_token(each.x, each.y), *_entity_tokens(each)) for each in moment.entities),
        (ACT,),
    )
    return tuple(filter(None, slots))


def _hero_slots(moment: Moment) -> Iterator[Slot]:
    """Yield the groups of input tokens about the hero: health, conditions, place, ground, goal and any open prompt."""
    state = moment.state
    vitals = state.vitals
    memory = state.memory
    health = 100 * vitals.hp / max(1, vitals.max_hp)
    yield bucket_token("HEALTH", health), bucket_token("HP", vitals.hp), bucket_token("AC", vitals.armor_class)

    prayed = -_HEAD_START_TURNS if memory.last_prayer is None else memory.last_prayer
    words = (*vitals.conditions, vitals.hunger, *memory.traits, vitals.alignment)
    effects = [_EFFECTS[word] for word in words if word in _EFFECTS]
    if vitals.encumbrance:
        effects.append("BURDENED")
    if vitals.hit_dice is not None:
        effects.append("POLYMORPHED")
    effects += [effect for effect, holds in (("HAS_PICK", moment.has_pick), ("LADEN", moment.is_laden)) if holds]
    if is_near_death(state):
        effects.append("NEAR_DEATH")
    yield bucket_token("PRAYED", moment.turn - prayed), *(token("EFFECT", effect) for effect in effects)

    places = [] if memory.branch == MAIN_BRANCH else [_BRANCHES.get(memory.branch, "ELSEWHERE")]
    flags = {"TOWN": memory.in_town, "SHOP": bool(memory.shop), "UNEXPLORED": state.unexplored}
    flags |= {
        "TUNNELS": shows_digging(state),
        "MINES_AHEAD": moment.has_mines_ahead,
        "MINES_HIDDEN": moment.may_hide_mines,
    }
    places += [place for place, holds in flags.items() if holds]
    levels = (
        bucket_token("XL", vitals.xp_level),
        bucket_token("DEPTH", vitals.depth),
        bucket_token("STAY", moment.turn - memory.since),
    )
    yield *levels, *(token("PLACE", place) for place in places)

    yield tuple(_underfoot_tokens(moment))
    if moment.goal in WORDS["GOAL"]:
        yield (token("GOAL", moment.goal),)
    if prompt := state.prompt:
        if "who are you" in prompt.text.lower():
            yield (token("PROMPT", "name"),)
        else:
            yield (token("PROMPT", "choice" if prompt.kind == "choice" else "other"),)


def _underfoot_tokens(moment: Moment) -> Iterator[str]:
    here = moment.state.underfoot
    yield from (HERE, token("TILE", _TILES.get(here.terrain, "GROUND")), *_note_tokens(here.note))
    if any(is_free_healing(name, here.note) for name in here.items):
        yield token("TILE", "HEALING_POTION")
    if (here.engraving or "").lower() == "elbereth":
        yield token("NOTE", "ELBERETH")


def _history_slots(moment: Moment) -> Iterator[Slot]:
    """Yield the groups of input tokens for the last three actions, failed verbs, and advice after a blocked walk."""
    past_actions = [past for past in moment.past_actions if past.verb in WORDS["ACTION"]]
    for ago, past in zip(WORDS["AGO"], reversed(past_actions), strict=False):
        code = past.code if past.code in WORDS["CODE"] else "OTHER"
        yield token("AGO", ago), token("ACTION", past.verb), token("STATUS", past.status), token("CODE", code)
    yield tuple(token("FAILED", verb) for verb in WORDS["FAILED"] if verb in moment.failed)
    if not past_actions or past_actions[-1].code != Code.PATH_BLOCKED:
        return
    for action in moment.advice:
        x, y = action.params.get("x"), action.params.get("y")
        square = [moment.square_token(x, y)] if isinstance(x, int) and isinstance(y, int) else []
        if action.verb in WORDS["ACTION"]:
            yield (*square, ADVICE, token("ACTION", action.verb))


def _item_tokens(kind: str, item: Item) -> Iterator[str]:
    """Yield the tokens of an inventory item: its kind, its letter and, for the weapon, its type and use."""
    yield token("KIND", kind)
    if item.letter in WORDS["ITEM"]:
        yield token("ITEM", item.letter)
    if kind == "WEAPON":
        marks = {
            "WIELDED": gear.is_in_use(item),
            "LONG_SWORD": "long sword" in item.name,
            "EXCALIBUR": "Excalibur" in item.name,
        }
        yield from (token("KIND", mark) for mark, holds in marks.items() if holds)


def _entity_tokens(entity: Entity) -> Iterator[str]:
    """Yield the tokens that say what a monster, item or feature is. Its square is not among them."""
    yield from (token("TILE", _tile(entity)), *_note_tokens(entity.note))
    if entity.attitude == "hostile":
        yield bucket_token("DIFFICULTY", difficulty(entity))
        if entity.symbol in WORDS["CLASS"]:
            yield token("CLASS", entity.symbol)
        yield from (token("NOTE", word.upper()) for word in ("unseen", "hallucinated") if word in entity.name)
    elif is_dwarf(entity):
        yield token("NOTE", "DWARF")
    elif entity.kind == "feature" and entity.note:
        yield token("NOTE", "BRANCH")
    elif "useful" in entity.note and gear.gear_of(entity.name) and not gear.supply_of(entity.name):
        yield token("NOTE", "GEAR")


def _tile(entity: Entity) -> str:
    """The value of the TILE token for an entity, such as `HOSTILE` or `STAIRS_DOWN`."""
    if entity.kind == "monster":
        calm = {"tame": "PET", "peaceful": "PEACEFUL"}
        return calm.get(entity.attitude or "", "PASSIVE" if entity.passive else "HOSTILE")
    if entity.kind == "feature":
        return _TILES.get(entity.name, "TRAP" if entity.symbol == "^" else "FEATURE")
    if is_free_healing(entity.name, entity.note):
        return "HEALING_POTION"
    return "BOULDER" if "boulder" in entity.name else "ITEM"


def _note_tokens(note: str) -> Iterator[str]:
    """A NOTE token for each known phrase in an entity's note, such as `fast` or `safe to eat`."""
    return (token("NOTE", name) for words, name in _NOTES.items() if words in note)
