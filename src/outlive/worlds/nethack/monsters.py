"""Tracks the monsters on the screen. The game is asked once what each is, and it is then followed as it moves."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from outlive.worlds.nethack.bestiary import species_of
from outlive.worlds.nethack.glyphs import Glyph
from outlive.worlds.nethack.grid import distance
from outlive.worlds.nethack.level import Level, Look
from outlive.worlds.nethack.state import Attitude

NEARBY = 7
"""A hostile monster interrupts a skill only within this many steps."""
_MEMORY_TURNS = 20  # for how long a monster that left the screen can be recognised again
_UNSEEN_THREAT_TURNS = 5  # for how long an unseen creature counts as a threat after it attacked
UNSEEN = "unseen creature"
MIMIC = "mimic in disguise"


@dataclass(eq=False)
class Monster:
    """One monster that is or was on the screen. It stays the same object as it moves."""

    at: int
    glyph: Glyph
    name: str
    attitude: Attitude
    seen_turn: int
    met_turn: int
    """The turn on which it was first seen."""
    announced: bool = False
    """Whether the agent has been told that it is nearby."""
    felt_turn: int | None = None
    """For an unseen creature, the turn on which a search last confirmed that it is there."""
    struck_turn: int | None = None
    """For an unseen creature, the last turn on which something unseen attacked while it was next to the hero."""

    @property
    def passive(self) -> bool:
        """Whether this monster is not expected to come after the hero."""
        if self.name == UNSEEN:  # an I only marks where something was last felt, and that may be a pet
            return self.struck_turn is None or self.seen_turn - self.struck_turn > _UNSEEN_THREAT_TURNS
        if self.name == MIMIC:
            return True
        species = species_of(self.name)
        return species is not None and species.passive

    @property
    def is_shopkeeper(self) -> bool:
        """Whether this is a shopkeeper, whom the game calls by a personal name and not by a species."""
        return self.glyph.symbol == "@" and self.name[:1].isupper() and not species_of(self.name)

    @property
    def title(self) -> str:
        """Its name within a sentence: `the jackal`, but `Vlad the Impaler`."""
        return self.name if self.name[:1].isupper() else f"the {self.name}"

    @property
    def is_thief(self) -> bool:
        return "nymph" in self.name

    @property
    def is_covetous(self) -> bool:
        """Whether it teleports to the hero to attack, and to the stairs to heal."""
        species = species_of(self.name)
        return species is not None and "covetous" in species.dangers

    @property
    def is_threat(self) -> bool:
        """Whether this monster is hostile and will come after the hero."""
        return self.attitude == "hostile" and not self.passive


class MonsterTracker:
    """Keeps each monster's identity from one screen to the next. `visible` has those on the screen, by square."""

    def __init__(self) -> None:
        self.visible: dict[int, Monster] = {}
        self.max_difficulty = math.inf
        """No monster that is harder than this counts as trivial."""
        self.is_sought: Callable[[Monster], bool] | None = None
        """Tells the monsters at whose sight a skill is to stop."""
        self.lured_turn: int | None = None
        """The last turn on which the hero backed away from a pack that did not follow."""
        self._recent: list[Monster] = []

    def update(self, level: Level, turn: int, look: Look | None, *, recheck_peaceful: bool) -> None:
        """Refresh `visible` from the level's map, matching each monster shown to one that was seen before if possible.

        `look` asks the game what is on a square, and is None while the hero hallucinates. With `recheck_peaceful`,
        peaceful monsters are asked about again, in case they have turned hostile.
        """
        before = set(self.visible.values())
        unmatched = [m for m in self._recent if m in before or m.is_covetous or turn - m.seen_turn <= _MEMORY_TURNS]
        # Those that have not moved go first, or a neighbour could take their identity.
        order = sorted(level.monster_glyphs, key=lambda at: (at not in self.visible, at))
        self.visible = {}
        for at in order:
            glyph = level.monster_glyphs[at]
            near = [m for m in unmatched if distance(m.at, at) <= 2 * (turn - m.seen_turn) + 2 or m.is_covetous]
            alike = [m for m in near if m.glyph == glyph or (not look and _may_be_imagined(m.glyph, glyph))]
            if not look:  # with no glyph to go by, an enemy that left the screen cannot be told from a newcomer
                alike = [m for m in alike if m in before or m.attitude != "hostile" or (m.passive and m.at == at)]
            match = _nearest(alike, at)
            is_certain = match in before and len({(m.name, m.attitude) for m in alike}) == 1
            is_certain = is_certain and not (match and _may_be_another_human(match, at, level))
            if not match or (look and (not is_certain or (recheck_peaceful and match.attitude == "peaceful"))):
                name, attitude = _identify(at, glyph, look)
                if name.startswith(("statue", "a statue")):
                    level.mark_statue(at, name)
                    continue
                same = [m for m in alike if (m.name, m.attitude) == (name, attitude)]
                match = _nearest(same, at) or Monster(at, glyph, name, attitude, turn, turn)
            if match in unmatched:
                unmatched.remove(match)
            match.at = at
            match.seen_turn = turn
            self.visible[at] = match
        self._recent = [*self.visible.values(), *unmatched]
        for monster in self.visible.values():
            if monster.attitude == "hostile" and monster.name != UNSEEN and monster.passive:
                level.passive_seen[monster.at] = turn

    @property
    def sees_the_watch(self) -> bool:
        """Whether a town's watchman is in view, and so would see a crime."""
        return any(monster.name.startswith("watch") for monster in self.visible.values())

    def sought(self) -> Monster | None:
        """A monster in view that `is_sought`."""
        return next(filter(self.is_sought, self.visible.values()), None) if self.is_sought else None

    def forget(self, monster: Monster) -> None:
        """Drop a monster that is known to be dead."""
        self._recent = [each for each in self._recent if each is not monster]

    def covetous(self) -> Monster | None:
        """A hostile covetous monster that was seen on this level, and is not known to be dead."""
        return next((each for each in self._recent if each.is_covetous and each.is_threat), None)

    def blame_unseen(self, hero: int) -> None:
        """After an attack by something unseen, mark each unseen creature next to the square `hero` as the attacker."""
        for monster in self.visible.values():
            if monster.name == UNSEEN and distance(monster.at, hero) == 1:
                monster.struck_turn = monster.seen_turn

    def announce(self, hero: int) -> None:
        """Mark the hostile monsters near the square `hero` as already shown to the agent.

        The sight of them then does not interrupt an action.
        """
        for monster in self.threats(hero):
            monster.announced = True

    def threats(self, hero: int, within: int = NEARBY) -> list[Monster]:
        """The hostile monsters, passive ones excepted, within that many steps of the square `hero`. Nearest first."""
        near = (m for m in self.visible.values() if m.is_threat and distance(m.at, hero) <= within)
        return sorted(near, key=lambda m: distance(m.at, hero))


def _may_be_imagined(known: Glyph, shown: Glyph) -> bool:
    """Whether hallucination could draw a known monster so. It changes neither a pet's mark nor an unseen one's `I`."""
    return known.marked == shown.marked and "I" not in (known.symbol, shown.symbol)


def _nearest(monsters: list[Monster], at: int) -> Monster | None:
    return min(monsters, key=lambda monster: distance(monster.at, at), default=None)


def _may_be_another_human(monster: Monster, at: int, level: Level) -> bool:
    """Whether the square `at` may hold a stranger who came into view as `monster` left it.

    Shopkeepers and priests look alike, and to mistake one for the other would put a shop where none is.
    """
    if monster.glyph.symbol != "@" or monster.attitude != "peaceful" or monster.at == at:
        return False
    return distance(monster.at, at) > 1 or monster.is_shopkeeper != (at in level.shop_floor)


def _identify(at: int, glyph: Glyph, look: Look | None) -> tuple[str, Attitude]:
    """The name and attitude of the monster on a square. Unless the glyph tells, `look` is called to ask the game.

    `look` is None while the hero hallucinates. Any monster but a pet is then taken to be hostile.
    """
    if glyph.symbol == "I":
        return UNSEEN, "hostile"
    if not look:
        return "hallucinated creature", "tame" if glyph.marked else "hostile"
    if glyph.symbol == "]":
        return MIMIC, "hostile"
    name = (
        re.sub(r"(?<=coyote) - [\w -]+|, (holding you|being held|trapped in .+|leashed to you|hiding.*)", "", look(at))
        or "creature"
    )
    if match := re.fullmatch(r"(.*?)\b(tame|peaceful) (.+)", name):
        return match[1] + match[3], "tame" if match[2] == "tame" else "peaceful"
    return name, "hostile"
