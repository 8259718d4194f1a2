"""Works out what an action would attack, eat or step on, for the rules in data/hazards.yaml.

Everything here is read from the observation, so the guard knows no more than the agent does.
"""

import math
import re
from difflib import SequenceMatcher

from outlive.core.action import Action
from outlive.core.json import JsonObject
from outlive.core.observation import Observation, State
from outlive.worlds.nethack import meals, missiles
from outlive.worlds.nethack.bestiary import elbereth_works, fears_elbereth, species_called, species_of
from outlive.worlds.nethack.glyphs import Terrain, classify
from outlive.worlds.nethack.grid import MAP_TOP, OFFSETS
from outlive.worlds.nethack.state import Entity, NetHackState

_GRACE_TURNS = 200  # a hero in great trouble may pray this much sooner
# Hit points count as low at a fifth of the maximum. From each of these experience levels it is a sixth, a seventh...
_LOW_HP_LEVELS = (6, 14, 22, 30)
_GUARD_DISTANCE = 2  # a hostile this close to a square guards it
_STUMBLING_DISTANCE = 3  # a blind walk that starts this close to a corpse may well cross it
_SHOP_SIGN = "Closed for inventory"
_SIGN_LIKENESS = 0.4  # the sign is in dust, and wears away
_STONING_CORPSE = re.compile(r"c(ock|hick)atrice corpse")
_WIELDED = re.compile(r"\((tethered )?(weapon in |wielded\))")
_PRICE = re.compile(r"(?:unpaid|for sale), (\d+) zorkmid")
_ALTAR = re.compile(r"(lawful|neutral|chaotic|unaligned) (?:altar|temple)")
_ALTAR_HERE = re.compile(r"altar to .+ \((lawful|neutral|chaotic|unaligned)\)")
_KEEPERS_OF_THE_PEACE = re.compile(r"watch|priest|guard$")
_SPECIES_OF_RACE = {"human": "human", "elven": "elf", "dwarven": "dwarf", "gnomish": "gnome", "orcish": "orc"}
_CLASS_NAMES = {"humanoid": "h", "human or elf": "@"}
DEADLY = frozenset({"Stone", "Slime", "Strngl", "FoodPois", "TermIll"})
"""The conditions that kill within a few turns."""
DAZED = frozenset({"Hallu", "Conf", "Stun"})
"""The conditions in which the game does not ask before attacking a peaceful monster."""

Square = tuple[int, int]


def is_near_death(state: NetHackState) -> bool:
    """Whether the hero has a deadly condition, or so few hit points that NetHack's gods count it as great trouble."""
    vitals = state.vitals
    divisor = 5 + sum(vitals.xp_level >= level for level in _LOW_HP_LEVELS)
    is_low = vitals.hp <= 5 or divisor * vitals.hp <= min(vitals.max_hp, 15 * vitals.xp_level)
    return (is_low and vitals.hp < vitals.max_hp) or not DEADLY.isdisjoint(vitals.conditions)


def turns_until_prayer(state: NetHackState, turn: float) -> int:
    """How many turns remain until praying is fairly safe. The game's real delay is random, and sometimes longer."""
    in_trouble = (
        is_near_death(state) or state.vitals.hunger in ("Weak", "Fainting") or "lycanthropy" in state.memory.traits
    )
    safe_turn = state.memory.safe_prayer
    if in_trouble:
        safe_turn -= _GRACE_TURNS
    return max(0, int(safe_turn - turn))


def why_not_pray(state: NetHackState, turn: float) -> str:
    """Why a prayer now would do harm and no good, or "" if it is safe or the hero's last hope."""
    memory = state.memory
    if memory.branch == "Gehennom":
        return "Your god cannot help you in Gehennom, and may be angered."
    if memory.luck < 0:
        return (
            f"Your Luck may be as low as {memory.luck}, and a prayer below 0 is punished. "
            "It mends by 1 in 600 turns, or by sacrifice."
        )
    if is_on_foreign_altar(state):
        return "This is another god's altar, where a prayer gets no help. Step off it first."
    has_food = any(item.category == "comestibles" and "corpse" not in item.name for item in state.inventory)
    if is_near_death(state) or (state.vitals.hunger in ("Fainting", "Fainted") and not has_food):
        return ""
    if "an angry god" in memory.traits:
        return "Your god is angry, and time does not mend that. Another prayer would only be punished."
    if "bad alignment" in memory.traits:
        return "Your alignment may be below 0, and a prayer then is punished. Killing hostile monsters mends it."
    if wait := turns_until_prayer(state, turn):
        return (
            f"It is too soon to pray, by some {wait} turns. "
            "Your god may be angry, and then would not help when you need it."
        )
    return ""


def is_on_foreign_altar(state: NetHackState) -> bool:
    """Whether the hero stands on an altar that is known to be of another alignment."""
    if "altar" not in state.underfoot.terrain:
        return False
    places = _places_at(state, state.position.level)
    alignments = _ALTAR_HERE.findall("\n".join(state.messages))[-1:] or _ALTAR.findall("\n".join(places))
    return bool(alignments) and state.vitals.alignment not in alignments


def _places_at(state: NetHackState, level: str) -> tuple[str, ...]:
    """The notable places of the level with this label in the hero's branch."""
    floors = state.memory.floors
    return next((each.places for each in floors if (each.branch, each.level) == (state.memory.branch, level)), ())


def is_engulfed(state: NetHackState) -> bool:
    return any(entity.kind == "monster" and not entity.distance for entity in state.entities)


def wears(state: NetHackState, names: str) -> bool:
    """Whether the hero wears an item whose name matches the regular expression `names`."""
    return any(_is_worn(item.name) and re.search(names, item.name) for item in state.inventory)


def _is_worn(name: str) -> bool:
    return "(being worn" in name or bool(re.search(r"\(on (left|right) ", name))


def hazard_context(action: Action, observation: Observation[State]) -> JsonObject:
    """Work out what an action would hit, step on, touch or eat, as data for the hazard rules.

    The head of data/hazards.yaml explains each name.
    """
    state = observation.state
    assert isinstance(state, NetHackState)
    square = _aimed_square(action, state)
    things = [each.name for each in state.entities if (each.x, each.y) == square and each.kind != "monster"]
    letter = str(action.params.get("item", ""))
    used = next((item.name for item in state.inventory if item.letter == letter), "")
    confirmed = str(action.params.get("confirmed", ""))
    food, harm = meals.judge(action, state, confirmed)
    price = _PRICE.search(food or used)
    wielded = next((item.name for item in state.inventory if _WIELDED.search(item.name)), "")
    engraving = state.underfoot.engraving or ""
    return {
        "verb": action.verb,
        "target": _describe(_target(action, state, square, used), state),
        "ground": _ground(action, observation, square),
        "brink": _brink(observation),
        "things": things,
        "used": used,
        "is_gloved": wears(state, "gloves|gauntlets"),
        "is_shod": wears(state, "boots|shoes"),
        "is_armed": bool(wielded),
        "is_buoy": _is_buoy(state, used),
        "wields_stoning": bool(_STONING_CORPSE.search(wielded)),
        "touches_stoning": _touches_stoning(action, state, things, used),
        "backfire": missiles.backfire(state, letter, _aim(action, state)) if action.verb in ("zap", "shoot") else "",
        "breaks_elbereth": _breaks_elbereth(action, state, square, used),
        "is_below_medusa": "Medusa" in _places_at(state, f"Dlvl:{state.vitals.depth - 1}"),
        "is_on_drawbridge": _is_on_drawbridge(state),
        "is_guarded": _is_guarded(state, square),
        "is_at_shop_sign": SequenceMatcher(None, engraving, _SHOP_SIGN).ratio() > _SIGN_LIKENESS,
        "leaves_shop": _leaves_shop(action, state, square),
        "cannot_pay": price is not None and state.vitals.gold < max(int(price[1]), state.memory.debt),
        "food": {"name": food, "harm": harm, "is_worth_choking": meals.is_worth_choking(food, state)},
        "why_not_pray": why_not_pray(state, observation.time),
        "genocides_self": _genocides_self(action, state),
        "confirmed": confirmed,
    }


def _target(action: Action, state: NetHackState, square: Square | None, used: str) -> Entity | None:
    """The monster that the action would harm, if any. `square` is where it is aimed, and `used` the item's name."""
    monsters = {(each.x, each.y): each for each in state.entities if each.kind == "monster"}
    if not square:
        threats = (each for each in monsters.values() if each.attitude == "hostile" and not each.passive)
        return next(threats, None) if action.verb == "fight" else None
    if action.verb in ("throw", "zap"):
        step = (square[0] - state.position.x, square[1] - state.position.y)
        struck = missiles.struck(state, used, step, is_zap=action.verb == "zap")
        return next(filter(_keeps_the_peace, struck), struck[0] if struck else None)
    monster = monsters.get(square)
    if action.verb == "move" and monster:
        # A pet swaps places, and the game asks before attacking a peaceful monster unless the hero is dazed.
        is_dazed = not DAZED.isdisjoint(state.vitals.conditions)
        is_attack = monster.attitude == "hostile" or (monster.attitude == "peaceful" and is_dazed)
        return monster if monster.distance == 1 and is_attack else None
    return monster


def _breaks_elbereth(action: Action, state: NetHackState, square: Square | None, used: str) -> bool:
    """Whether the action would attack, from Elbereth, a monster that respects it."""
    is_on_it = (state.underfoot.engraving or "").lower() == "elbereth" and elbereth_works(state.memory.branch)
    # A blow, a kick or a throw spoils a word in the dust before it lands, and so costs nothing more.
    is_spoilt_first = not state.underfoot.is_lasting and action.verb != "zap" and "wand" not in used
    if not is_on_it or not square or is_spoilt_first:
        return False
    if action.verb == "zap":
        step = (square[0] - state.position.x, square[1] - state.position.y)
        targets = missiles.struck(state, used, step, is_zap=True)
    else:
        target = _target(action, state, square, used)
        reach = {"throw": math.inf, "shoot": missiles.SHOOTING_RANGE}.get(action.verb, 1)
        # `shoot` walks off the square if it is not in line already.
        targets = [target] if target and target.distance <= reach and _aim(action, state) else []
    return any(each.attitude == "hostile" and fears_elbereth(each.name, each.symbol) for each in targets)


def _describe(monster: Entity | None, state: NetHackState) -> JsonObject:
    if not monster:
        return {"name": "", "attitude": None, "note": "", "distance": 0, "is_beside_keeper": False}
    species = species_of(monster.name)
    beside = (each for each in state.entities if _gap(each, (monster.x, monster.y)) == 1)
    return {
        "name": species.name if species else monster.name,
        "attitude": monster.attitude,
        "note": monster.note,
        "distance": monster.distance,
        "is_beside_keeper": any(map(_keeps_the_peace, beside)),
    }


def _keeps_the_peace(entity: Entity) -> bool:
    """Whether this is a peaceful shopkeeper, priest, guard or watchman, whose anger is deadly."""
    is_keeper = entity.note == "shopkeeper" or bool(_KEEPERS_OF_THE_PEACE.search(entity.name))
    return entity.attitude == "peaceful" and is_keeper


def _gap(entity: Entity, square: Square) -> int:
    return max(abs(entity.x - square[0]), abs(entity.y - square[1]))


def _aimed_square(action: Action, state: NetHackState) -> Square | None:
    """The column and row that the action is aimed at, from its `x` and `y` or its `direction`.

    None if it has neither.
    """
    x, y = action.params.get("x"), action.params.get("y")
    offset = OFFSETS.get(str(action.params.get("direction")))
    if isinstance(x, int) and isinstance(y, int):
        return x, y
    return (state.position.x + offset[0], state.position.y + offset[1]) if offset else None


def _aim(action: Action, state: NetHackState) -> str:
    """The action's `direction`, or else the direction of its square if that is in line with the hero, or else ""."""
    square = _aimed_square(action, state)
    if "direction" in action.params or not square:
        return str(action.params.get("direction", ""))
    dx = square[0] - state.position.x
    dy = square[1] - state.position.y
    steps = max(abs(dx), abs(dy))
    return next((name for name, (x, y) in OFFSETS.items() if steps and (x * steps, y * steps) == (dx, dy)), "")


def _ground(action: Action, observation: Observation[State], square: Square | None) -> str:
    """`water` or `lava` if the action would step straight into that and sink, and otherwise "".

    A distant goal does not count, since the route to it avoids dangerous ground.
    """
    state = observation.state
    assert isinstance(state, NetHackState)
    if not square:
        return ""
    is_distant = max(abs(square[0] - state.position.x), abs(square[1] - state.position.y)) > 1
    return "" if is_distant and "passing" not in action.params else _liquid(observation, square)


def _brink(observation: Observation[State]) -> str:
    """`lava` or `water` if that is next to the hero, who would sink in it, and otherwise ""."""
    assert isinstance(observation.state, NetHackState)
    here = observation.state.position
    liquids = [_liquid(observation, (here.x + dx, here.y + dy)) for dx, dy in OFFSETS.values()]
    return next((liquid for liquid in ("lava", "water") if liquid in liquids), "")


def _liquid(observation: Observation[State], square: Square) -> str:
    """`water` or `lava` if the square has that and the hero would sink in it, and otherwise ""."""
    state = observation.state
    assert isinstance(state, NetHackState)
    x, y = square
    is_liquid = x >= 0 and 0 <= y < len(state.map) and state.map[y][x : x + 1] == "}"
    if not is_liquid or {"Lev", "Fly"} & set(state.vitals.conditions):
        return ""
    row = observation.frame.rows[MAP_TOP + y] if observation.frame else None
    if not row or classify(row.text[x], row.styles[x]).terrain is not Terrain.WATER:  # only the colour tells them apart
        return "lava"
    return "" if {"water walking", "magical breathing"} & set(state.memory.traits) else "water"


def _is_buoy(state: NetHackState, used: str) -> bool:
    """Whether the item named `used` is all that would keep the hero out of water."""
    if "Lev" not in state.vitals.conditions:
        return _is_worn(used) and "boots" in used
    sources = [item.name for item in state.inventory if _is_worn(item.name) and "levitation" in item.name]
    walks_on_it = state.underfoot.terrain == Terrain.WATER and "water walking" in state.memory.traits
    return sources == [used] and not walks_on_it


def _touches_stoning(action: Action, state: NetHackState, things: list[str], used: str) -> bool:
    """Whether the action would touch a cockatrice's corpse. `things` lie on its square, and `used` is its item."""
    conditions = state.vitals.conditions
    if action.verb == "pickup":
        wanted = str(action.params.get("name", "")).lower()
        names = [name for name in state.underfoot.items if wanted in name.lower()]
    elif action.verb in ("wield", "throw", "shoot"):
        names = [used]
    elif action.verb == "kick":
        names = things
    elif "Blind" not in conditions or "Lev" in conditions:
        names = []
    elif action.verb == "move":  # a blind hero feels whatever lies on each square
        is_attack = _target(action, state, _aimed_square(action, state), used) is not None
        names = [] if is_attack else things
    else:
        names = [*things, *(each.name for each in state.entities if 0 < each.distance <= _STUMBLING_DISTANCE)]
    return any(map(_STONING_CORPSE.search, names))


def _is_on_drawbridge(state: NetHackState) -> bool:
    """Whether the hero is where a drawbridge would crush it: on it, in its gateway, or in the moat where it falls."""
    terrain = state.underfoot.terrain
    if "drawbridge" in terrain:
        return True
    for bridge in state.entities:
        if "drawbridge" not in bridge.name or abs(bridge.dx) + abs(bridge.dy) != 1:
            continue
        if "raised" in bridge.name:
            return terrain == Terrain.WATER
        here = state.position
        sides = ((here.x + bridge.dy, here.y + bridge.dx), (here.x - bridge.dy, here.y - bridge.dx))
        return all(missiles.symbol_at(state, side) in ("|", "-") for side in sides)
    return False


def _is_guarded(state: NetHackState, square: Square | None) -> bool:
    """Whether the hostile monsters beside `square` could kill the hero in two moves. A square that one is on is not."""
    if not square:
        return False
    hostiles = [each for each in state.entities if each.attitude == "hostile" and not each.passive]
    guards = [each for each in hostiles if _gap(each, square) <= _GUARD_DISTANCE]
    if any((each.x, each.y) == square for each in guards):
        return False
    kinds = filter(None, (species_of(each.name) for each in guards))
    return 2 * sum(species.max_damage for species in kinds) >= state.vitals.hp


def _leaves_shop(action: Action, state: NetHackState, square: Square | None) -> bool:
    """Whether the action would take a hero who is in a shop beyond its floor and its door."""
    if not square:
        return action.verb != "move"
    doors = {(entity.x, entity.y) for entity in state.entities if entity.name.endswith("door")}
    shop = state.memory.shop
    x, y = square
    is_on_shop_floor = shop is not None and shop.left <= x <= shop.right and shop.top <= y <= shop.bottom
    return square not in doors and not is_on_shop_floor


def _genocides_self(action: Action, state: NetHackState) -> bool:
    """Whether the action answers the game's question about genocide with the hero's own race, role or class."""
    if not state.prompt or "genocide" not in state.prompt.text:
        return False
    text = str(action.params.get("text", "")).strip()
    named = species_called(text)
    words = state.character.split()
    own = [species for word in words if (species := species_called(_SPECIES_OF_RACE.get(word, word)))]
    if "class" not in state.prompt.text:
        return named in own
    symbol = named.symbol if named else _CLASS_NAMES.get(text.lower(), text)
    return symbol == "@" or any(species.symbol == symbol for species in own)
