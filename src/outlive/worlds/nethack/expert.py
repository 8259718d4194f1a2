"""A scripted player. It sees what a model sees, and acts through the same verbs."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from outlive.core.action import Action
from outlive.core.agent import Seat
from outlive.core.errors import InputError
from outlive.core.observation import Observation, State
from outlive.core.outcome import Outcome, Status
from outlive.core.reply import Reply
from outlive.files.yaml import read_yaml
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.state import Entity, NetHackState

_FIRST_PRAYER_TURN, _PRAYER_GAP_TURNS, _DESPERATE_GAP_TURNS = 150, 900, 200
_SEASONED_LEVEL = 5
_SPORE_DAMAGE = 24
_FRESH_TURNS = 25
_SHUN_TURNS = 15
_WAIT, _PATIENCE_DECISIONS = Action("search", {"turns": 20}), 8
_DEADLY = {"Stone", "Slime", "Strngl", "FoodPois", "TermIll"}
Place = tuple[str, int, int]


class _Lore(BaseModel):
    food_to_carry: re.Pattern[str]
    bad_corpses: re.Pattern[str]
    armor: Mapping[str, re.Pattern[str]]


@cache
def _lore() -> _Lore:
    return _Lore.model_validate(read_yaml(Path(__file__).parent / "data/expert.yaml").data)


def _at(verb: str, entity: Entity) -> Action:
    return Action(verb, {"x": entity.x, "y": entity.y})


class Expert:
    """Each concern, in order of urgency, offers actions; the first that has not lately failed is played."""

    def __init__(self, seat: Seat) -> None:
        if not seat.rulebook.verbs.get("explore"):
            raise InputError("The expert plays by the skills. With skills=false, choose another --agent.")
        self._seat = seat
        self._turn = self._idled = 0
        self._prayed = _FIRST_PRAYER_TURN - _PRAYER_GAP_TURNS
        self._last = Action("search")
        self._failed: dict[str, int] = {}
        self._advice: tuple[Action, ...] = ()
        self._corpses: dict[tuple[Place, str], int] = {}
        self._done: set[tuple[Place, str]] = set()
        self._tried_on: set[str] = set()

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        state = observation.state
        assert isinstance(state, NetHackState)
        self._turn = int(observation.time)
        self._learn(state, outcome)
        concerns: tuple[Callable[[NetHackState], Iterator[Action]], ...] = (
            self._answer, self._survive, self._fight, self._eat, self._heal, self._gather, self._go_on,
        )  # fmt: skip
        offers = (action for concern in concerns for action in concern(state))
        self._last = next((action for action in offers if str(action) not in self._failed), _WAIT)
        self._idled += self._last is _WAIT
        if self._last.verb == "pray":
            self._prayed = self._turn
        return self._seat.reply(observation, self._last)

    def _learn(self, state: NetHackState, outcome: Outcome | None) -> None:
        self._failed = {action: turn for action, turn in self._failed.items() if self._turn - turn < _SHUN_TURNS}
        if outcome and outcome.status in (Status.FAILED, Status.BLOCKED):
            self._failed[str(self._last)] = self._turn
        if outcome and "saw new ground" in outcome.changes.effects:
            self._idled = 0
        if outcome and self._last.verb == "explore":
            self._advice = outcome.alternatives if outcome.code == Code.DOOR_LOCKED else ()
        # Only a corpse that first shows just after a kill is known to be fresh.
        killed = " ".join(state.messages)
        for entity in state.entities:
            if entity.name.removesuffix(" (top of a pile)").endswith("corpse"):
                species = entity.name.split(" corpse")[0].partition(" ")[2]
                fresh = entity.distance <= 2 and f"You kill the {species}" in killed
                key = (_place(state, entity), species)
                self._corpses.setdefault(key, self._turn if fresh else -_FRESH_TURNS)

    def _answer(self, state: NetHackState) -> Iterator[Action]:
        if state.prompt:
            name_asked = "Who are you" in state.prompt.text
            yield Action(
                "answer",
                {"text": "Agent" if name_asked else "n" if state.prompt.kind == "choice" else "cancel"},
            )

    def _survive(self, state: NetHackState) -> Iterator[Action]:
        vitals, since_prayer = state.vitals, self._turn - self._prayed
        dying = vitals.hp < vitals.max_hp and (vitals.hp <= 5 or 7 * vitals.hp <= vitals.max_hp)
        starving = vitals.hunger in ("Weak", "Fainting")
        if starving:
            yield from self._eat_from_pack(state)
        if since_prayer >= _PRAYER_GAP_TURNS and (dying or starving or vitals.hit_dice is not None):
            yield Action("pray")
        if _DEADLY & set(vitals.conditions) or (vitals.hunger == "Fainting" and since_prayer > 400):
            yield Action("pray")
        threats = _threats(state, 6)
        if not threats or 5 * vitals.hp > 2 * vitals.max_hp:
            return
        if 3 * vitals.hp <= vitals.max_hp:
            yield from (Action("quaff", {"item": i.letter}) for i in state.inventory if "healing" in i.name)
        if dying and since_prayer > _DESPERATE_GAP_TURNS:
            yield Action("pray")
        if state.underfoot.terrain == "staircase down":
            yield Action("descend")
        if not vitals.conditions and all(m.symbol != "@" and m.distance for m in threats):
            if (state.underfoot.engraving or "").lower() == "elbereth":
                yield Action("rest", {"turns": 10})
            else:
                yield Action("engrave", {"text": "Elbereth"})

    def _fight(self, state: NetHackState) -> Iterator[Action]:
        if "Hallu" in state.vitals.conditions and state.vitals.hp == state.vitals.max_hp:
            return  # it may be a shopkeeper
        if _threats(state, 1):
            yield Action("fight")
            yield from (_at("attack", monster) for monster in _threats(state, 1))
        elif any("mimic" not in monster.name for monster in _threats(state, 5)):
            yield Action("fight")

    def _eat(self, state: NetHackState) -> Iterator[Action]:
        if state.vitals.hunger != "Satiated":
            for (place, species), turn in list(self._corpses.items()):
                if self._turn - turn >= _FRESH_TURNS or place[0] != state.position.level:
                    continue
                if _lore().bad_corpses.search(species):
                    continue
                if place != _place(state):
                    yield Action("travel", {"x": place[1], "y": place[2]})
                    continue
                self._corpses[place, species] = -_FRESH_TURNS
                foods = [item for item in state.underfoot.items if "corpse" in item]
                if len(foods) == 1 and species in foods[0] and "for sale" not in foods[0]:
                    yield Action("eat")
        if state.vitals.hunger == "Hungry":
            yield from self._eat_from_pack(state)

    def _eat_from_pack(self, state: NetHackState) -> Iterator[Action]:
        for item in state.inventory:
            if item.category == "comestibles" and _lore().food_to_carry.search(item.name):
                yield Action("eat", {"item": item.letter})

    def _heal(self, state: NetHackState) -> Iterator[Action]:
        vitals = state.vitals
        if 7 * vitals.hp < 6 * vitals.max_hp or {"Blind", "Conf", "Stun", "Hallu"} & set(vitals.conditions):
            yield Action("rest")

    def _gather(self, state: NetHackState) -> Iterator[Action]:
        held = [item for item in state.inventory if item.category == "armor"]
        lacking = [kind for kind in _lore().armor.values() if not any(kind.search(item.name) for item in held)]
        wanted = [_lore().food_to_carry, *lacking]
        for item in held:
            if "being worn" not in item.name and item.name not in self._tried_on:
                self._tried_on.add(item.name)
                yield Action("wear", {"item": item.letter})
        for name in state.underfoot.items:
            match = next(filter(None, (kind.search(name) for kind in wanted)), None)
            if match and "for sale" not in name and (_place(state), name) not in self._done:
                self._done.add((_place(state), name))
                yield Action("pickup", {"name": name[-60:]})
        self._done.add((_place(state), ""))
        if state.vitals.encumbrance or any(e.symbol == "@" and e.attitude == "peaceful" for e in state.entities):
            return  # a peaceful human is likely a shopkeeper
        for entity in state.entities:
            near = entity.kind == "item" and entity.distance <= 15 and (_place(state, entity), "") not in self._done
            if near and entity.symbol in "%[" and any(kind.search(entity.name) for kind in wanted):
                if str(_at("travel", entity)) in self._failed:
                    self._done.add((_place(state, entity), ""))
                yield _at("travel", entity)

    def _go_on(self, state: NetHackState) -> Iterator[Action]:
        # Whole levels give a beginner food, armour and experience. Later they cost more blood than they teach.
        ready = not state.unexplored or state.vitals.xp_level >= _SEASONED_LEVEL
        if ready and "staircase down" in (state.underfoot.terrain, *(e.name for e in state.entities)):
            yield Action("descend")
        doors = [e for e in state.entities if e.name == "locked door" and abs(e.dx) + abs(e.dy) == 1]
        desperate = self._idled >= _PATIENCE_DECISIONS
        # Words in the dust before a locked door are a shop's "Closed for inventory".
        guarded = state.underfoot.engraving or any("watch" in entity.name for entity in state.entities)
        if doors and not state.unexplored and (desperate or not guarded):
            yield _at("kick", doors[0])
        advice, self._advice = self._advice, ()
        yield from (action for action in advice if action.verb == "travel")
        yield Action("explore")
        yield Action("descend")
        for monster in state.entities:  # both have failed, so one of these may be in the way
            risky = monster.name == "floating eye" or (monster.name == "gas spore" and state.vitals.hp <= _SPORE_DAMAGE)
            if monster.attitude == "hostile" and monster.distance <= 1 and (desperate or not risky):
                yield _at("fight", monster)


def _place(state: NetHackState, entity: Entity | None = None) -> Place:
    spot = entity or state.position
    return state.position.level, spot.x, spot.y


def _threats(state: NetHackState, within: int) -> list[Entity]:
    return [e for e in state.entities if e.attitude == "hostile" and not e.passive and e.distance <= within]
