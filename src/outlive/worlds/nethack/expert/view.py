"""What the expert knows at one decision: the observation, cut down to what its text shows, and its own notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.bestiary import fears_elbereth, species_of
from outlive.worlds.nethack.describe import MAX_LISTED, listed_entities
from outlive.worlds.nethack.dungeon import MINES
from outlive.worlds.nethack.queries import MAIN_BRANCH
from outlive.worlds.nethack.state import Entity, Item, NetHackState
from outlive.worlds.nethack.threats import worst_damage

_UNKNOWN_DIFFICULTY = 5
_BLOW, _BLOW_WITH_EXCALIBUR = 8, 14
_HP_PER_LEVEL = 4.5
_DEADLY_SHARE = 0.8
_DIGGING = re.compile("You hear crashing rock|dwarf.* wields a (pick-axe|broad pick|dwarvish mattock)")
_OVERDUE_TURNS = 1000
_MAX_CLEARING_TURNS = 1500
Place = tuple[str, int]
"""A level, by its branch and depth."""


def aimed_at(verb: str, entity: Entity, *, force: bool = False, **more: str | bool) -> Action:
    """Build an `Action` for `verb`, with the entity's `x` and `y`, and any `more`, as its parameters.

    With `force`, the action is to be run even if the `hazards` guard would refuse it.
    """
    return Action(verb, {"x": entity.x, "y": entity.y, **more}, force=force)


def difficulty(monster: Entity) -> int:
    """NetHack's rating of how hard the monster is to beat, or a middling one if its species is not known."""
    species = species_of(monster.name)
    return species.difficulty if species else _UNKNOWN_DIFFICULTY


def shows_digging(state: NetHackState) -> bool:
    """Whether something has just been heard or seen to dig on this level, or has left tunnels in a cave."""
    is_cave = state.memory.branch == MINES and not state.memory.in_town
    return any(map(_DIGGING.search, state.messages)) or (is_cave and any("#" in row for row in state.map))


@dataclass
class ExpertMemory:
    """What the scripted expert remembers between decisions, such as the wands tried and the levels with thieves."""

    zapped: set[str] = field(default_factory=set)
    """The names or letters of wands that are not worth zapping again."""
    tested: set[str] = field(default_factory=set)
    """The names of wands that were engraved with, and of gear that could not be put on."""
    nymph_levels: set[str] = field(default_factory=set)
    """The levels on which a nymph has been met and not killed."""
    retreats: Counter[str] = field(default_factory=Counter)
    """For each level, how often a retreat by the stairs has been proposed."""
    climbs: int = 0
    """The levels climbed in search of a fountain."""
    no_path_turn: int = 0
    """The turn on which `descend` last found no route."""
    prefers_mines: bool = False
    dead_end_depth: int = 0
    """The depth of the last level that had no way down, or 0."""
    dead_end_turn: int = 0
    max_depth: int = 0
    max_xp_level: int = 0
    best_turn: int = 0
    """The turn on which the hero last reached a new depth or experience level."""

    max_main_depth: int = 0
    cleared: set[Place] = field(default_factory=set)
    hard_floors: set[Place] = field(default_factory=set)
    spent: Counter[Place] = field(default_factory=Counter)
    """The turns spent clearing each level."""
    searched: Counter[int] = field(default_factory=Counter)
    """The turns spent looking for hidden stairs at each depth."""
    turns_at: Counter[Place] = field(default_factory=Counter)
    """The turns spent on each level."""
    dug_levels: set[Place] = field(default_factory=set)
    """The levels on which something was heard to dig, or has left tunnels."""
    deadly_levels: set[Place] = field(default_factory=set)
    """The levels on which a monster was met that the hero cannot beat."""
    failures: Counter[str] = field(default_factory=Counter)
    """For each verb, how often it has failed since it last succeeded."""
    past_stages: set[str] = field(default_factory=set)
    is_diving: bool = False

    def turns_in(self, branch: str) -> int:
        return sum(turns for (each, _), turns in self.turns_at.items() if each == branch)

    def record_action(self, place: Place, action: Action, outcome: Outcome) -> None:
        """Note what an action that began at `place` came to."""
        turns = max(1, int(outcome.duration))
        self.turns_at[place] += turns
        if outcome.status is not Status.INTERRUPTED:
            self.failures[action.verb] = 0 if outcome.status is Status.SUCCESS else self.failures[action.verb] + 1
        if action.verb == "clear_level":
            self.spent[place] += turns
            if outcome.code == "EXPLORED":
                self.cleared.add(place)
        elif action.params.get("hidden"):
            self.searched[place[1]] += turns

    def record(self, state: NetHackState, turn: int) -> None:
        """Note from a new observation whether the level has a nymph, and any new best depth or experience level."""
        said = " ".join(state.messages)
        sees_nymph = any(each.attitude == "hostile" and "nymph" in each.name for each in state.entities)
        if sees_nymph or re.search("(nymph|She) (stole|steals) ", said):
            self.nymph_levels.add(state.position.level)
        elif re.search("You kill the .*nymph", said):
            self.nymph_levels.discard(state.position.level)
        vitals = state.vitals
        if shows_digging(state):
            self.dug_levels.add((state.memory.branch, vitals.depth))
        if state.memory.branch == MAIN_BRANCH:
            self.max_main_depth = max(self.max_main_depth, vitals.depth)
        if vitals.depth > self.max_depth or vitals.xp_level > self.max_xp_level:
            self.max_depth = max(self.max_depth, vitals.depth)
            self.max_xp_level = max(self.max_xp_level, vitals.xp_level)
            self.best_turn = turn


@dataclass(frozen=True)
class View:
    """What the scripted expert knows at one decision: the state, its `last` action, that `outcome` and its notebook."""

    state: NetHackState
    turn: int
    last: Action
    outcome: Outcome | None
    notebook: ExpertMemory

    @classmethod
    def of(
        cls, state: NetHackState, turn: int, last: Action, outcome: Outcome | None, notebook: ExpertMemory
    ) -> "View":
        """Build a `View` without the entities that the observation's text omits, to see no more than a model does."""
        listed = tuple(entity for kind in listed_entities(state.entities).values() for entity in kind[:MAX_LISTED])
        return cls(replace(state, entities=listed), turn, last, outcome, notebook)

    @cached_property
    def health(self) -> float:
        """The hero's hit points as a share of the maximum, from 0 to 1."""
        return self.state.vitals.hp / self.state.vitals.max_hp

    @property
    def last_code(self) -> str | None:
        """The code of the last action's outcome, or None at the first decision."""
        return self.outcome.code if self.outcome else None

    @property
    def turns_since_prayer(self) -> int:
        """The turns since the hero last prayed. A new game starts as if the last prayer were 700 turns ago."""
        last = self.state.memory.last_prayer
        return self.turn + 700 if last is None else self.turn - last

    @property
    def turns_without_gain(self) -> int:
        """The turns since the hero last reached a new depth or experience level."""
        return self.turn - self.notebook.best_turn

    @property
    def is_overdue(self) -> bool:
        """Whether the hero has made no progress for so long that it should move on, before food and luck run out."""
        return self.turns_without_gain > _OVERDUE_TURNS

    @property
    def place(self) -> Place:
        return self.state.memory.branch, self.state.vitals.depth

    @property
    def is_overdue_here(self) -> bool:
        """Whether the hero has spent long enough on clearing this level."""
        return self.notebook.spent[self.place] > _MAX_CLEARING_TURNS

    @property
    def is_engulfed(self) -> bool:
        return any(not each.distance for each in self.threats(0))

    def is_at(self, place: str) -> bool:
        """Whether this level is, or has, the named place."""
        here = (self.state.memory.branch, self.state.position.level)
        return any(place in floor.places for floor in self.state.memory.floors if (floor.branch, floor.level) == here)

    def is_easy(self, monster: Entity) -> bool:
        """Whether the hero, as it is now, is well able to kill this monster."""
        return difficulty(monster) <= self.state.vitals.xp_level and self.health > 0.7 and len(self.threats(7)) < 3

    def cost_of_fight(self, monsters: Iterable[Entity]) -> float:
        """About how many hit points it would cost to kill these monsters, which all attack until they die."""
        vitals = self.state.vitals
        blow = _BLOW_WITH_EXCALIBUR if any("Excalibur" in each.name for each in self.state.inventory) else _BLOW
        damage_dealt = blow * min(0.9, 0.55 + 0.04 * vitals.xp_level)
        turns = cost = 0.0
        for species in sorted(filter(None, (species_of(each.name) for each in monsters)), key=lambda each: each.level):
            turns += max(1.3, _HP_PER_LEVEL * species.level / damage_dealt + 0.5)
            share_that_lands = min(1, max(0.15, (10 + vitals.armor_class + species.level) / 20))
            cost += turns * share_that_lands * 0.55 * worst_damage(species.name)
        return cost

    def is_deadly(self, monster: Entity) -> bool:
        """Whether a fight with this monster alone could well be lost, even from full health."""
        return "mind flayer" in monster.name or self.cost_of_fight([monster]) > _DEADLY_SHARE * self.state.vitals.max_hp

    @property
    def has_stairs_down(self) -> bool:
        """Whether the hero stands on stairs down, or knows of some that are not known to lead into another branch."""
        is_on_them = self.state.underfoot.terrain == "staircase down"
        return is_on_them or any(not each.note for each in self.features("staircase down"))

    @property
    def has_nymph(self) -> bool:
        """Whether a nymph, a monster that steals items, has been met on this level and not killed."""
        return self.state.position.level in self.notebook.nymph_levels

    def dig_down(self) -> Iterator[Action]:
        """Yield an action that zaps the floor with each wand of digging, to fall a level, if that is safe here.

        If the last zap did not change the level, the wands are marked in the notebook as spent instead.
        """
        is_spent = self.last.verb == "zap" and self.outcome is not None and self.outcome.code != "LEVEL_CHANGED"
        for wand in self.carried("wand"):
            if "digging" in wand.name and wand.letter not in self.notebook.zapped and not self.state.memory.shop:
                if is_spent:
                    self.notebook.zapped.add(wand.letter)
                elif self.state.underfoot.terrain in ("floor", "corridor") and not self._is_by_water():
                    yield Action("zap", {"item": wand.letter, "direction": "down"})

    def _is_by_water(self) -> bool:
        """Whether water is next to the hero, and would flood a hole that was dug here."""
        x, y = self.state.position.x, self.state.position.y
        return any("}" in row[max(0, x - 1) : x + 2] for row in self.state.map[max(0, y - 1) : y + 2])

    def has(self, *conditions: str) -> bool:
        """Whether the status line shows any of these conditions, such as `Blind`."""
        return any(condition in self.state.vitals.conditions for condition in conditions)

    def threats(self, within: int) -> list[Entity]:
        """The hostile monsters, passive ones excepted, within that many steps. Nearest first."""
        return [e for e in self.state.entities if e.attitude == "hostile" and not e.passive and e.distance <= within]

    def fearless(self, within: int) -> list[Entity]:
        """The hostile monsters within that many steps that are not scared off by Elbereth written on the floor."""
        return [each for each in self.threats(within) if not fears_elbereth(each.name, each.symbol)]

    def features(self, name: str) -> list[Entity]:
        """The known map features on this level, such as `fountain` or `staircase down`, that have this name."""
        return [each for each in self.state.entities if each.kind == "feature" and each.name == name]

    def has_item_noted(self, note: str, within: int = 80) -> bool:
        """Whether an item underfoot or within that many steps is labelled with `note`, such as `useful`."""
        items = (each for each in self.state.entities if each.kind == "item" and each.distance <= within)
        return note in self.state.underfoot.note or any(note in each.note for each in items)

    def carried(self, supply: str) -> list[Item]:
        """The inventory items of one kind of supply, such as `wand`, that are paid for and not in use."""
        return gear.carried(self.state.inventory, supply)
