"""Who the monsters on the screen are. Each is asked about once, and then followed as it moves."""

import re
from dataclasses import dataclass

from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.glyphs import Glyph
from outlive.worlds.nethack.grid import distance
from outlive.worlds.nethack.level import Level, Look
from outlive.worlds.nethack.state import Attitude

NEARBY = 7
"""Only a hostile this close interrupts a skill."""
_MEMORY_TURNS, _GRUDGE_TURNS = 20, 5
UNSEEN, MIMIC = "unseen creature", "mimic in disguise"


@dataclass(eq=False)
class Monster:
    at: int
    glyph: Glyph
    name: str
    attitude: Attitude
    seen_turn: int
    announced: bool = False
    """The agent has been told that it is nearby."""
    felt_turn: int | None = None
    """When a search last showed that something unseen is really there."""
    struck_turn: int | None = None
    """When something unseen last attacked while this was next to the hero."""

    @property
    def passive(self) -> bool:
        if self.name == UNSEEN:  # an I only marks where something was last felt, and that may be a pet
            return self.struck_turn is None or self.seen_turn - self.struck_turn > _GRUDGE_TURNS
        return self.name == MIMIC or bool((species := species_of(self.name)) and species.passive)

    @property
    def is_shopkeeper(self) -> bool:
        """The game gives only a shopkeeper's own name."""
        return self.glyph.symbol == "@" and self.name[:1].isupper() and not species_of(self.name)

    @property
    def is_thief(self) -> bool:
        return "nymph" in self.name

    @property
    def threat(self) -> bool:
        return self.attitude == "hostile" and not self.passive


class Monsters:
    def __init__(self) -> None:
        self.shown: dict[int, Monster] = {}
        self._recent: list[Monster] = []

    def follow(self, level: Level, turn: int, look: Look | None, *, doubt: bool) -> None:
        """`look` is None when the game's answers mean nothing. `doubt` asks again about the peaceful."""
        before = set(self.shown.values())
        free = [monster for monster in self._recent if monster in before or turn - monster.seen_turn <= _MEMORY_TURNS]
        # Those that have not moved go first, or a neighbour could take their identity.
        order = sorted(level.creatures, key=lambda at: (at not in self.shown, at))
        self.shown = {}
        for at in order:
            glyph = level.creatures[at]
            near = [m for m in free if distance(m.at, at) <= 2 * (turn - m.seen_turn) + 2]
            like = [m for m in near if m.glyph == glyph or (not look and m.glyph.marked == glyph.marked)]
            known = min(like, key=lambda m: distance(m.at, at), default=None)
            certain = known in before and len({(m.name, m.attitude) for m in like}) == 1
            if not known or (look and (not certain or (doubt and known.attitude == "peaceful"))):
                name, attitude = _identify(at, glyph, look)
                if name.startswith(("statue", "a statue")):
                    level.mark_statue(at, name)
                    continue
                same = (m for m in like if (m.name, m.attitude) == (name, attitude))
                known = min(same, key=lambda m: distance(m.at, at), default=None)
                known = known or Monster(at, glyph, name, attitude, turn)
            if known in free:
                free.remove(known)
            known.at, known.seen_turn = at, turn
            self.shown[at] = known
        self._recent = [*self.shown.values(), *free]
        for monster in self.shown.values():
            if monster.attitude == "hostile" and monster.name != UNSEEN and monster.passive:
                level.lurkers[monster.at] = turn

    def blame_unseen(self, hero: int) -> None:
        for monster in self.shown.values():
            if monster.name == UNSEEN and distance(monster.at, hero) == 1:
                monster.struck_turn = monster.seen_turn

    def announce(self, hero: int) -> None:
        for monster in self.threats(hero):
            monster.announced = True

    def threats(self, hero: int, within: int = NEARBY) -> list[Monster]:
        """Nearest first."""
        near = (m for m in self.shown.values() if m.threat and distance(m.at, hero) <= within)
        return sorted(near, key=lambda m: distance(m.at, hero))


def _identify(at: int, glyph: Glyph, look: Look | None) -> tuple[str, Attitude]:
    if glyph.symbol == "I":
        return UNSEEN, "hostile"
    if not look:
        return "hallucinated creature", "tame" if glyph.marked else "hostile"
    if glyph.symbol == "]":
        return MIMIC, "hostile"
    name = re.sub(r"(?<=coyote) - [\w -]+", "", look(at)) or "creature"
    if match := re.fullmatch(r"(.*?)\b(tame|peaceful) (.+)", name):
        return match[1] + match[3], "tame" if match[2] == "tame" else "peaceful"
    return name, "hostile"
