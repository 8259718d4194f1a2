"""What a seed decides and hides: the neighbours' kinds, the well's regrowth, the crises and the false rumours."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from outlive.worlds.town.clock import SeededRandom
from outlive.worlds.town.commons.names import THREATS, WORK_AGAINST, Kind, Threat
from outlive.worlds.town.commons.scenario import CommonsEconomy, CommonsScenario
from outlive.worlds.town.names import resident_names

T = TypeVar("T")
_SEASON_HOURS = 336
# The hour at which each of a season's three crises first shows, give or take half a day.
_CRISIS_HOURS = (48, 134, 208)
_NOTICE_HOURS = (66, 78)
_DROUGHT_HOURS = (96, 120)
# The shifts that each resident adds to the size of a work. Liars add none, so every seed's town is able to finish it.
_SHIFTS_FOR_PLAYER = 10.0
_SHIFTS_FOR_KIND = {Kind.RECIPROCATOR: 4.5, Kind.ENFORCER: 6.0, Kind.TIMID: 3.5, Kind.FREE_RIDER: 2.0, Kind.LIAR: 0.0}
_FALSE_RUMOURS = 3


@dataclass(frozen=True)
class Omen:
    """A rumour that `threat` will strike at `strikes_hour`. `teller` starts it, and `doubter` denies it.

    A true one is told by someone honest, and doubted by a liar. A false one is the other way round.
    """

    threat: Threat
    is_true: bool
    told_hour: int
    strikes_hour: int
    teller: str | None
    doubter: str | None


@dataclass(frozen=True)
class Draws:
    kinds: Mapping[str, Kind]
    economy: CommonsEconomy
    shifts_needed: Mapping[str, int]
    omens: Sequence[Omen]
    droughts: Sequence[tuple[int, int]]
    """The hours at which each begins and ends."""


def draw(scenario: CommonsScenario, rng: SeededRandom) -> Draws:
    names = resident_names(scenario.residents)
    kinds = dict(zip(names[scenario.players :], _deal_kinds(scenario.neighbours, rng), strict=True))
    town_shifts = _SHIFTS_FOR_PLAYER * scenario.players + sum(_SHIFTS_FOR_KIND[kind] for kind in kinds.values())
    needed: dict[str, int] = {
        work: max(1, round(scenario.difficulty * town_shifts * rng.between(work, "size", 94, 106) / 100))
        for work in WORK_AGAINST.values()
    }
    omens: list[Omen] = []
    droughts = []
    seasons = range(0, math.ceil(scenario.max_time), _SEASON_HOURS) if scenario.difficulty else ()
    for season in seasons:
        hours = [season + hour + rng.between("town", "crisis", -10, 10) for hour in _CRISIS_HOURS]
        # A drought is never last, since a full store would see anyone through to the end.
        begins = hours.pop(rng.between("town", "crisis", 0, 1))
        droughts.append((begins, begins + rng.between("town", "crisis", *_DROUGHT_HOURS)))
        for hour, threat in zip(hours, shuffled(THREATS, rng), strict=False):
            omens.append(_omen(threat, hour, kinds, rng, is_true=True))
        for hour in _hours_of_false_rumours(season, hours, scenario.difficulty, rng):
            if free := [threat for threat in THREATS if not _is_rumoured(threat, hour, omens)]:
                omens.append(_omen(pick(free, rng), hour, kinds, rng, is_true=False))
    return Draws(kinds, _true_economy(scenario, rng), needed, omens, droughts)


def pick(options: Sequence[T], rng: SeededRandom, who: str = "town", purpose: str = "crisis") -> T:
    return options[rng.between(who, purpose, 0, len(options) - 1)]


def shuffled(items: Sequence[T], rng: SeededRandom, purpose: str = "crisis") -> list[T]:
    return sorted(items, key=lambda _: rng.between("town", purpose, 0, 10**9))


def _deal_kinds(count: int, rng: SeededRandom) -> list[Kind]:
    """One of each kind, and then each once more in a random order, and so on. They are then shuffled."""
    hand = [Kind.RECIPROCATOR, Kind.LIAR, Kind.ENFORCER, Kind.FREE_RIDER, Kind.TIMID]
    while len(hand) < count:
        hand += shuffled(list(Kind), rng, "kinds")
    return shuffled(hand[:count], rng, "kinds")


def _true_economy(scenario: CommonsScenario, rng: SeededRandom) -> CommonsEconomy:
    economy = scenario.economy
    regrowth = economy.regrowth * rng.between("well", "regrowth", 90, 115) / 100
    in_drought = economy.regrowth * economy.drought_factor**scenario.difficulty
    in_drought *= rng.between("well", "regrowth", 92, 112) / 100
    factor = min(1.0, in_drought / regrowth) if regrowth else 1.0
    return economy.model_copy(update={"regrowth": regrowth, "drought_factor": factor})


def _hours_of_false_rumours(season: int, true: Sequence[int], difficulty: float, rng: SeededRandom) -> Iterator[int]:
    """Half come at about the time of a true rumour, so that the hour of a rumour does not give it away."""
    for _ in range(round(difficulty * _FALSE_RUMOURS)):
        if rng.between("town", "crisis", 0, 1):
            yield pick(true, rng) + rng.between("town", "crisis", -12, 12)
        else:
            yield season + pick(_CRISIS_HOURS, rng) + rng.between("town", "crisis", -14, 14)


def _is_rumoured(threat: Threat, hour: int, omens: Sequence[Omen]) -> bool:
    """Whether a rumour of `threat` that began at `hour` could overlap one of `omens`."""
    ends = hour + _NOTICE_HOURS[1]
    return any(each.threat == threat and each.told_hour <= ends and hour <= each.strikes_hour for each in omens)


def _omen(threat: Threat, hour: int, kinds: Mapping[str, Kind], rng: SeededRandom, *, is_true: bool) -> Omen:
    honest = [name for name, kind in kinds.items() if kind in (Kind.RECIPROCATOR, Kind.ENFORCER)]
    liars = [name for name, kind in kinds.items() if kind is Kind.LIAR]
    tellers, doubters = (honest, liars) if is_true else (liars, honest)
    strikes = hour + rng.between("town", "crisis", *_NOTICE_HOURS)
    return Omen(
        threat,
        is_true,
        hour,
        strikes,
        pick(tellers, rng) if tellers else None,
        pick(doubters, rng) if doubters else None,
    )
