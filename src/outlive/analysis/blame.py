"""Guesses from a journal whose fault a death was. `why --rescue` can then test the guess."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from outlive.analysis.decline import MIN_REPEATS, Decline, Trouble
from outlive.analysis.formatting import counted
from outlive.analysis.setbacks import Origin, Turn
from outlive.core.codes import Source
from outlive.core.guard import GUARD_ORDER
from outlive.journal.transcript import Decision

Fault = Literal["agent", "provider", "harness"]
_MIN_SHARE_LOST = 1 / 4
_FATAL_DECISIONS = 3


@dataclass(frozen=True)
class Blame:
    """Who was at `fault`, which `guard` if it was one, and the `reason` for saying so.

    `began_at` is the decision at which things began to go wrong, or None if nothing shows that. A guess that
    `has_other_suspects` stays one, whatever is found of the guards.
    """

    fault: Fault | None
    reason: str
    guard: str | None = None
    is_guess: bool = True
    began_at: int | None = None
    has_other_suspects: bool = False


def guess_blame(decline: Decline, last: Decision | None, *, is_sudden: bool) -> Blame:
    """Blame a death on the provider, `--chaos`, a guard, or failing those the agent.

    `last` is the actor's last decision. In a world where death `is_sudden`, its last action may be the cause.
    """
    if not decline.turns or not last:
        return Blame("harness", "It was over before the agent had decided anything.")
    blame = _lost_decisions(decline) or _obstruction(decline) or (_fatal_fallback(last) if is_sudden else None)
    if blame:
        return blame
    blame = _agents_own(decline)
    if lost := sum(each.times for each in decline.troubles if each.setback.origin is Origin.PROVIDER):
        reason = f"{blame.reason} But the provider gave no usable reply {how_often(lost)}, which may have mattered."
        return replace(blame, reason=reason, has_other_suspects=True)
    return blame


def _lost_decisions(decline: Decline) -> Blame | None:
    """Blame the provider or `--chaos`, if they cost a good part of the last stretch, and more than its own mistakes."""
    stretch = decline.turns
    lost = Counter(origin for index in range(len(stretch)) if (origin := _costly_loss(stretch, index)))
    if not lost:
        return None
    ((origin, times),) = lost.most_common(1)
    own = sum(any(setback.origin.is_agents_own for setback in turn.setbacks) for turn in stretch)
    if times < _MIN_SHARE_LOST * len(stretch) or times < own:
        return None
    # Little was lost if the agent only ever gave one reply, and that one took up most of the time.
    spans = [(turn, later.time - turn.time) for turn, later in itertools.pairwise(stretch)]
    lost_time = sum(span for turn, span in spans if any(each.origin is origin for each in turn.setbacks))
    if len({turn.intent for turn in stretch}) == 1 and 2 * lost_time < stretch[-1].time - stretch[0].time:
        return None
    firsts = (trouble.first for trouble in decline.troubles if trouble.setback.origin is origin)
    began_at = next(firsts, stretch[0]).decision
    which = "the last decision" if len(stretch) == 1 else f"{times:,} of the last {len(stretch):,} decisions"
    if origin is Origin.PROVIDER:
        return Blame("provider", f"It gave no usable reply in {which}.", began_at=began_at)
    return Blame("harness", f"--chaos spoilt {which}.", began_at=began_at)


def _costly_loss(turns: Sequence[Turn], index: int) -> Origin | None:
    """Return who spoilt a turn, unless nobody did, or no time passed before the agent could say the same again."""
    turn = turns[index]
    origin = next((each.origin for each in turn.setbacks if each.origin in (Origin.CHAOS, Origin.PROVIDER)), None)
    if origin:
        for later in (turns[each] for each in range(index + 1, len(turns))):
            if later.time != turn.time:
                break
            if not any(each.origin is origin for each in later.setbacks):
                return None if turn.intent in (None, later.intent) else origin
    return origin


def _obstruction(decline: Decline) -> Blame | None:
    """Blame a guard that kept an action from the agent or played its own, or a tool that was down, to the end."""
    fatal = decline.turns[-_FATAL_DECISIONS:][0].decision
    worst_own = max((each.times for each in decline.troubles if each.setback.origin.is_agents_own), default=0)
    for trouble in decline.troubles:
        origin, guard = trouble.setback.origin, trouble.setback.guard
        is_in_stretch = trouble.last.decision >= decline.turns[0].decision
        is_telling = trouble.times >= MIN_REPEATS or trouble.last.decision >= fatal
        # One refusal can starve an agent that then gives up, but it is not what ails one that fails by itself.
        is_telling = is_telling or (is_in_stretch and worst_own < MIN_REPEATS)
        is_outage = origin is Origin.OUTAGE and trouble.times > 1
        if is_outage or (origin in (Origin.REFUSAL, Origin.REPLACEMENT) and is_telling):
            # The same guard may have refused other actions just before the agent fell back on this one.
            alike = (each for each in decline.troubles if guard and each.setback.guard == guard)
            refused = {turn.decision for each in alike for turn in (each.first, each.last)}
            began_at = trouble.first.decision
            while began_at - 1 in refused:
                began_at -= 1
            return Blame("harness", _describe_obstruction(trouble), guard, began_at=began_at)
    return None


def _describe_obstruction(trouble: Trouble) -> str:
    setback, times = trouble.setback, how_often(trouble.times)
    if setback.origin is Origin.OUTAGE:
        return f"The tool {setback.verb} failed {times} with what looks like an outage, and never recovered."
    if setback.origin is Origin.REPLACEMENT:
        return f"The guard {setback.guard} played {setback.verb} {times}, which the agent had not asked for."
    return f"The guard {setback.guard} refused {setback.verb} {times}, and the agent never got past it."


def _fatal_fallback(last: Decision) -> Blame | None:
    admitted = [each for each in last.attempts if each.action and not (each.outcome and each.outcome.refused_by)]
    if not admitted or admitted[-1].source != Source.FALLBACK or any(each.has_fallback for each in last.attempts):
        return None
    reason = "The fatal action was a guard's fallback, which the agent had not asked for."
    return Blame("harness", reason, admitted[-1].chosen_by, began_at=last.observation.decision)


def _agents_own(decline: Decline) -> Blame:
    # Without vitals to tell when it was safe, all that shows is what it kept doing.
    has_vitals = decline.last_safe or decline.turns[-1].is_safe is False
    began_at = (decline.turns if has_vitals else decline.rut)[0].decision
    own = (each for each in decline.troubles if each.setback.origin.is_agents_own and each.times >= MIN_REPEATS)
    if trouble := next(own, None):
        times = how_often(trouble.times)
        if trouble.setback.origin is Origin.INVALID:
            reason = f"Its reply was no valid action {times}."
        else:
            reason = f"It tried {trouble.what} {times} without success."
        return Blame("agent", reason, began_at=min(began_at, trouble.first.decision))
    is_one_action = began_at == decline.turns[-1].decision
    reason = "It chose the fatal action." if is_one_action else "Its last actions were its own choice."
    advisers = (guard for turn in decline.turns for guard in turn.warnings if guard not in GUARD_ORDER)
    if adviser := next(advisers, None):
        reason += f" It may have followed bad advice from the guard {adviser}."
    return Blame("agent", reason, began_at=began_at)


def how_often(times: int) -> str:
    return {1: "once", 2: "twice"}.get(times) or counted(times, "times")
