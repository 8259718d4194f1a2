"""The facts of one decision, cut down to what the model is shown. A live game and its journal give the same."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from outlive.core.action import Action, Outcome
from outlive.core.codes import Source, Status
from outlive.core.observation import Observation, State
from outlive.core.step import Step
from outlive.spatial.vocabulary import REACH, offset_token
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.dungeon import MINES
from outlive.worlds.nethack.expert import diving, plan
from outlive.worlds.nethack.expert.view import difficulty
from outlive.worlds.nethack.queries import MAIN_BRANCH
from outlive.worlds.nethack.state import Entity, Item, NetHackState

RECALLED_STEPS = 12
_FAILURE_TURNS = 25  # for how long a failed verb is remembered
_MAX_ACTIONS_IN_A_TURN = 4
_MAX_THREATS = 6
_MAX_BYSTANDERS = 2
_MEAL_DISTANCE = 20
_MAX_WEIGHT = 600
_TO_THE_MINES = "stairs to the Gnomish Mines"
_HEALING = re.compile(r"potions? of (extra |full )?healing")
_LANDMARKS = ("fountain", "trap door", "hole", "magic portal", "staircase down", "staircase up", "locked door")


class PastAction(NamedTuple):
    """An action that the agent chose earlier: its verb, how it ended, and the turns on which it began and ended."""

    verb: str
    status: str
    code: str
    began_turn: int
    ended_turn: int


@dataclass(frozen=True)
class Moment:
    """The facts of one NetHack decision from which the model's input is built: the state, turn, goal and history.

    `past_actions` are the agent's recent actions, oldest first. `advice` has the alternatives that the last outcome
    proposed.
    """

    state: NetHackState
    turn: int
    goal: str | None = None
    past_actions: tuple[PastAction, ...] = ()
    advice: tuple[Action, ...] = ()

    @classmethod
    def of(cls, observation: Observation[State], outcome: Outcome | None) -> "Moment":
        assert isinstance(observation.state, NetHackState)
        turn = int(observation.time)
        advice = outcome.alternatives if outcome else ()
        return cls(observation.state, turn, observation.goal, past_actions_of(observation.history, turn), advice)

    @cached_property
    def failed(self) -> frozenset[str]:
        """The verbs not worth trying now: they failed lately when last tried, or they keep taking no game time."""
        latest = {past.verb: past for past in self.past_actions if self.turn - past.ended_turn < _FAILURE_TURNS}
        verbs = {verb for verb, past in latest.items() if past.status in (Status.FAILED, Status.BLOCKED)}
        this_turn = [past.verb for past in self.past_actions if past.began_turn == self.turn]
        if len(this_turn) >= _MAX_ACTIONS_IN_A_TURN:
            verbs.update(this_turn)
        return frozenset(verbs)

    @cached_property
    def threats(self) -> list[Entity]:
        """The six nearest active hostile monsters within ten squares. At the same distance, the strongest is first."""
        near = (each for each in self.state.entities if is_threat(each) and each.distance <= REACH)
        return sorted(near, key=lambda each: (each.distance, -difficulty(each)))[:_MAX_THREATS]

    @cached_property
    def entities(self) -> list[Entity]:
        """The entities that the model is shown: nearby enemies, and the nearest of each other sort, such as stairs."""

        def nearest(kind: str, is_wanted: Callable[[Entity], object], most: int = 1) -> Iterator[Entity]:
            return islice((each for each in self.state.entities if each.kind == kind and is_wanted(each)), most)

        landmarks = {(each.name, bool(each.note)): each for each in self.state.entities[::-1] if each.kind == "feature"}
        entities = [
            *self.threats,
            *nearest("monster", lambda each: not is_threat(each) and each.distance <= REACH, _MAX_BYSTANDERS),
            *nearest("monster", is_dwarf),
            *nearest("item", lambda each: is_free_healing(each.name, each.note) and each.distance <= REACH),
            *nearest("item", lambda each: "safe to eat" in each.note and each.distance <= _MEAL_DISTANCE),
            *nearest("item", lambda each: "useful" in each.note),
            *nearest("item", lambda each: each.distance <= REACH),
            *(landmarks[key] for name in _LANDMARKS for key in ((name, False), (name, True)) if key in landmarks),
            *nearest("feature", lambda each: each.distance <= REACH),
        ]
        return list(dict.fromkeys(entities))

    @cached_property
    def items_by_kind(self) -> dict[str, Item]:
        """The inventory as the model is shown it: one item for each kind, such as `FOOD` or `WAND`, by that kind.

        `WEAPON` is the wielded or else the best weapon, and `BETTER` is gear that beats what is in use.
        """
        state = self.state
        items_by_kind: dict[str, Item] = {}
        for item in gear.upgrades(state.inventory, state.character):
            items_by_kind.setdefault("BETTER", item)
        weapons = gear.in_slot(state.inventory, "weapon")
        weapon = next(filter(gear.is_in_use, weapons), weapons[0] if weapons else None)
        if weapon:
            items_by_kind["WEAPON"] = weapon
        for item in sorted(state.inventory, key=lambda item: gear.supply_of(item.name) != "snack"):
            kind = None if item in diving.picks(state) else _item_kind(item)
            if item != weapon and kind and (kind != "SPARE" or state.vitals.encumbrance or self.is_laden):
                items_by_kind.setdefault(kind, item)
        return items_by_kind

    @cached_property
    def visible_state(self) -> NetHackState:
        """A copy of the state with only the entities and items that the model is shown, and the gear in use."""
        items = (item for item in self.state.inventory if gear.is_in_use(item) or item in self.items_by_kind.values())
        return replace(self.state, entities=tuple(self.entities), inventory=tuple(items))

    @cached_property
    def has_pick(self) -> bool:
        return bool(diving.picks(self.state))

    @property
    def is_laden(self) -> bool:
        """Whether the hero carries too much to squeeze through a diagonal gap, or to lift a pick."""
        return self.state.memory.load.weight > _MAX_WEIGHT

    @cached_property
    def has_mines_ahead(self) -> bool:
        """Whether the stairs to the Mines are known, and the hero has yet to search them to their depths."""
        floors = self.state.memory.floors
        depths = (int(each.level.removeprefix("Dlvl:")) for each in floors if each.branch == MINES)
        is_done = max(depths, default=0) >= plan.LAST_MINES_DEPTH
        return not is_done and any(_TO_THE_MINES in each.places for each in floors)

    @cached_property
    def may_hide_mines(self) -> bool:
        """Whether the stairs to the Mines can be on this level, and have not been seen on any."""
        state = self.state
        stairs = sum(each.name == "staircase down" for each in state.entities)
        stairs += state.underfoot.terrain == "staircase down"
        is_known = stairs > 1 or any(_TO_THE_MINES in each.places for each in state.memory.floors)
        return not is_known and state.memory.branch == MAIN_BRANCH and state.vitals.depth in plan.MINES_ENTRANCE_DEPTHS

    def square_token(self, x: int, y: int) -> str:
        """The model's token for the map position (x, y), which gives that position relative to the hero."""
        return offset_token(x - self.state.position.x, y - self.state.position.y)


def past_actions_of(history: Sequence[Step], turn: int) -> tuple[PastAction, ...]:
    """The actions that the agent or its script chose in the last steps of an observation's history, oldest first."""
    steps = history[-RECALLED_STEPS:]
    ends = [*(int(step.time) for step in steps[1:]), turn]
    return tuple(
        PastAction(json.loads(step.action)["action"], step.status, step.code, int(step.time), end)
        for step, end in zip(steps, ends, strict=False)
        if step.action and step.source in (Source.AGENT, Source.SCRIPT)
    )


def is_threat(entity: Entity) -> bool:
    return entity.attitude == "hostile" and not entity.passive


def is_dwarf(entity: Entity) -> bool:
    """Whether the entity is a peaceful dwarf, which may carry a pick."""
    return entity.attitude == "peaceful" and entity.name in ("dwarf", "dwarf lord")


def is_free_healing(name: str, note: str = "") -> bool:
    """Whether an item with this name and note is an identified healing potion that need not be paid for."""
    return bool(_HEALING.search(name)) and not re.search("for sale|unpaid", name) and "in a shop" not in note


def _item_kind(item: Item) -> str | None:
    """Classify an item for the model's input, as `FOOD`, `WAND` or the like, or else `SPARE`. None if it is in use."""
    if gear.is_in_use(item):
        return None
    if "(unpaid" in item.name:
        return "SPARE"
    if is_free_healing(item.name):
        return "HEALING"
    supply = gear.supply_of(item.name)
    if supply in ("meal", "snack"):
        return "TRIPE" if "tripe" in item.name else "FOOD"
    return supply.upper() if supply in ("lizard", "missile", "scroll", "wand") else "SPARE"
