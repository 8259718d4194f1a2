"""Estimates the hero's Luck, the god's anger and the prayer timeout, from messages. The facts are in data/luck.yaml."""

import re
from functools import cache, lru_cache
from typing import Literal

from pydantic import BaseModel

from outlive.files.yaml import read_shipped
from outlive.worlds.nethack.bestiary import DATA
from outlive.worlds.nethack.gear import count_of, is_cursed
from outlive.worlds.nethack.state import Item
from outlive.worlds.nethack.traits import is_crowning

FIRST_SAFE_PRAYER = 301
PRAYER_GAP_TURNS = 1000
"""The timeout after a prayer is random. After this long, a prayer in great trouble is heard about 19 times in 20."""
_GAP_PER_HONOUR_TURNS = 3000  # crowning, and killing the Wizard or the invocation, each lengthen the timeout
_SURE_GAP_TURNS = 2000
_MAX_LUCK = 10
_STONE_BONUS = 3
_FADE_TURNS = 600
_LUCKY_ITEM = re.compile(r"luckstone|Heart of Ahriman|Orb of Fate|Tsurugi of Muramasa")
_WRATH = re.compile(
    r'^You feel that \w[\w -]+ is (displeased|bummed)|"Thou (art arrogant|hast (angered|strayed)|durst)'
)
_FAVOUR = re.compile(r"You feel that \w[\w -]+ is (well-pleased|pleased|satisfied|ticklish|full)")
_DEMIGOD = re.compile(r"You (kill|destroy) the Wizard of Yendor|You are standing at the top of a stairwell")
_CALENDAR = {"Full moon tonight.": 1, "Bad things can happen on Friday the 13th.": -1}


class _Omen(BaseModel):
    """One entry of data/luck.yaml, which explains the fields."""

    message: re.Pattern[str]
    luck: tuple[int, int] = (0, 0)
    mends: Literal["some", "all"] | None = None
    angry: bool | None = None
    timeout: Literal["over", "running", "reset"] | None = None
    delay: int = 0
    cheat: bool = False
    cause: str = ""


class Luck:
    """What is known of the hero's standing with fortune and the gods.

    The game hides Luck and often changes it by a random amount, so the `least` and the `most` that it can be are kept.
    Neither counts a luckstone.
    """

    def __init__(self) -> None:
        self.least = 0
        self.most = 0
        self.causes: dict[str, int] = {}
        """What has changed Luck since it was last at rest, and the turn on which each last did."""
        self.god_is_angry = False
        self.prayed_turn: int | None = None
        self.safe_prayer_turn = FIRST_SAFE_PRAYER
        """The turn from which the prayer timeout is unlikely to spoil a prayer in great trouble."""
        self._resting = 0
        self._turn = 1
        self._honours: set[str] = set()
        self._prayer: Literal["early", "late", "unheard"] | None = None
        """The prayer under way: whether the timeout may still have been running, or the hero is in Gehennom."""
        self._inventory: tuple[Item, ...] = ()
        self._stones: tuple[int, ...] = ()
        """For each item that acts as a luckstone: 1 if it is blessed, -1 if it is cursed, and otherwise 0."""
        self._has_amulet = False

    @property
    def stone_bonus(self) -> int:
        """What the known luckstones in the inventory add to Luck."""
        if not self._stones:
            return 0
        return _STONE_BONUS if sum(stone or 1 for stone in self._stones) >= 0 else -_STONE_BONUS

    @property
    def estimate(self) -> int:
        """The least that Luck can be, with any luckstone. A prayer fails if it is below zero, so hope is no guide."""
        return self.least + self.stone_bonus

    def update(self, turn: int, inventory: tuple[Item, ...]) -> None:
        """Let Luck fade for the turns that have passed, and then take account of the inventory."""
        period = _FADE_TURNS // 2 if self.god_is_angry or self._has_amulet else _FADE_TURNS
        for _ in range(turn // period - self._turn // period):
            self.least = self._faded(self.least)
            self.most = self._faded(self.most)
        self._turn = turn
        if self.least == self.most == self._resting:
            self.causes.clear()
        if inventory is not self._inventory:
            self._inventory = inventory
            names = [item.name for item in inventory]
            lucky = filter(_LUCKY_ITEM.search, names)
            self._stones = tuple(("blessed" in name) - is_cursed(name) for name in lucky for _ in range(count_of(name)))
            self._has_amulet = any("Amulet of Yendor" in name and "imitation" not in name for name in names)

    def hear(self, message: str, *, sokoban_rules: bool, has_strayed: bool = False) -> None:
        """Learn from one message.

        `sokoban_rules` is whether the hero is on an unsolved level of Sokoban, and `has_strayed` whether its alignment
        may be below zero.
        """
        if omen := _omen_in(message):
            if sokoban_rules or not omen.cheat:
                self._heed(omen)
        elif message.startswith("You begin praying"):
            self._begin_prayer()
        elif message.startswith("Since you are in Gehennom"):
            self._prayer = "unheard"
        elif _FAVOUR.match(message):
            self._prayer = None
            self.god_is_angry = False
            self.least = max(self.least, -self.stone_bonus)
            self.most = max(self.most, self.least)
        elif _WRATH.search(message):
            self._suffer_wrath(has_strayed=has_strayed)
        elif is_crowning(message):
            self._honours.add("crowned")
            self.safe_prayer_turn += _GAP_PER_HONOUR_TURNS
        elif _DEMIGOD.match(message):
            self._honours.add("demigod")
        elif message in _CALENDAR:
            self._resting += _CALENDAR[message]
            self.change(_CALENDAR[message], _CALENDAR[message], "the calendar")

    def change(self, least: int, most: int, cause: str) -> None:
        """Record that Luck has changed by an amount between `least` and `most`."""
        self.least = max(-_MAX_LUCK, min(_MAX_LUCK, self.least + least))
        self.most = max(-_MAX_LUCK, min(_MAX_LUCK, self.most + most))
        self.causes[cause] = self._turn

    def _faded(self, luck: int) -> int:
        """Luck one step nearer to where it rests, unless a luckstone holds it."""
        if luck > self._resting and (not self._stones or sum(self._stones) < 0):
            return luck - 1
        if luck < self._resting and (not self._stones or sum(self._stones) > 0):
            return luck + 1
        return luck

    def _heed(self, omen: _Omen) -> None:
        if omen.cause:
            self.change(*omen.luck, omen.cause)
        if omen.mends == "all":
            self.least = max(0, self.least)
            self.most = max(0, self.most)
        elif omen.mends == "some":
            self.least += self.least < 0
            self.most += self.most < 0
        if omen.angry is not None:
            self.god_is_angry = omen.angry
        if omen.timeout == "over":
            self.safe_prayer_turn = self._turn
        elif omen.timeout == "running":
            self.safe_prayer_turn = max(self.safe_prayer_turn, self._turn + 1)
        elif omen.timeout == "reset":
            self.safe_prayer_turn = self._turn + PRAYER_GAP_TURNS
        if omen.delay:
            self.safe_prayer_turn = max(self.safe_prayer_turn, self._turn) + omen.delay

    def _begin_prayer(self) -> None:
        margin = 0 if self.prayed_turn is None else _SURE_GAP_TURNS - PRAYER_GAP_TURNS
        self._prayer = "late" if self._turn >= self.safe_prayer_turn + margin else "early"
        self.prayed_turn = self._turn
        self.safe_prayer_turn = self._turn + PRAYER_GAP_TURNS + _GAP_PER_HONOUR_TURNS * len(self._honours)

    def _suffer_wrath(self, *, has_strayed: bool) -> None:
        """Work out what a god's rebuke means. A prayer leaves anger and bad Luck behind only if it came too soon."""
        prayer = self._prayer
        self._prayer = None
        had_other_cause = self.estimate < 0 or self.god_is_angry or has_strayed
        if prayer == "unheard" or (prayer == "late" and had_other_cause):
            return
        self.god_is_angry = True
        if prayer:
            self.change(-3, 0 if had_other_cause or prayer == "late" else -3, "praying too soon")


@lru_cache(maxsize=2048)
def _omen_in(message: str) -> _Omen | None:
    return next((omen for omen in _omens() if omen.message.search(message)), None)


@cache
def _omens() -> tuple[_Omen, ...]:
    return read_shipped(DATA / "luck.yaml", tuple[_Omen, ...], "omens")
