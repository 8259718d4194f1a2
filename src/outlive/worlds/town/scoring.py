"""A town's score, and the tables that viewers see."""

import math
from dataclasses import dataclass
from statistics import fmean

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.core.json import JsonObject
from outlive.core.world import Ending, Score, Table, Verdict
from outlive.worlds.town.clock import HOUR_MS, SECOND_MS, hours
from outlive.worlds.town.names import GOODS, STOCKS
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.town import Town

STARVED = Verdict(Ending.DIED, "starvation")


@dataclass
class Retries:
    """Adds up the time that a resident spends repeating a failed action, with nothing achieved in between."""

    total_ms: int = 0
    _failed: Action | None = None

    def note(self, action: Action | None, outcome: Outcome, duration_ms: int) -> None:
        if outcome.changes:
            self._failed = None
        elif action and outcome.status in (Status.FAILED, Status.BLOCKED):
            if self._failed and (action.verb, action.params) == (self._failed.verb, self._failed.params):
                self.total_ms += duration_ms
            self._failed = action


def score(town: Town, idle: dict[str, float], retries: dict[str, Retries]) -> Score:
    """Compute the score of a town's episode, and of each resident, from how long they lived.

    `idle` has the hour at which each would have died by only resting, which counts as no progress. `retries` has the
    time that each spent repeating failed actions, and names the residents who are scored.
    """
    actors = {name: _resident_score(town, town.residents[name], idle[name], retries[name]) for name in retries}
    lived = sum(own.survived for own in actors.values())
    actions = sum(len(town.residents[name].action_history) for name in actors)
    goods: JsonObject = {good: {**town.ledger[good], "end": amount} for good, amount in town.holdings().items()}
    metrics: JsonObject = {
        "alive": 0 if town.was_reset else len(town.living),
        "actions_per_hour": actions / lived if lived else 0,
        "loop_time_s": sum(each.total_ms for each in retries.values()) / SECOND_MS,
        "events": town.events,
        "safe_modes": town.safe_modes,
        "goods": goods,
        "rule_errors": town.rule_engine.errors,
        "failed_checkpoints": town.checkpoints.failures,
    }
    progress = fmean(own.progress for own in actors.values())
    caveats = [f"the rule {rule} was passed over, as: {cause}" for rule, cause in town.rule_engine.errors.items()]
    if town.checkpoints.failures:
        caveats.append("a resident's state.json could not always be written, which changes no result")
    return Score(round(lived / len(actors), 6), progress, metrics, actors, caveats=caveats)


class IdleBaseline:
    """Simulates a fresh copy of the town in which no agent acts. A life as long as theirs scores no progress."""

    def __init__(self, copy: Town) -> None:
        self._town = copy

    def deaths(self, until_ms: int) -> dict[str, float]:
        """Simulate the idle town up to `until_ms`, and return the hour at which each resident died, or infinity."""
        town = self._town
        while town.living and town.clock.step(until_ms):
            for resident in town.living:
                if len(resident.action_history) <= town.clock.now // HOUR_MS:
                    resident.action_history.append("rest")
        ends = {name: each.died_ms for name, each in town.residents.items()}
        return {name: math.inf if died_ms is None else hours(died_ms) for name, died_ms in ends.items()}


def _resident_score(town: Town, resident: Resident, idle: float, retries: Retries) -> Score:
    lived = hours(next(ms for ms in (resident.died_ms, town.capped_ms, town.clock.now) if ms is not None))
    cap = town.scenario.max_time
    metrics: JsonObject = {
        "hunger": resident.state["hunger"],
        "inventory": resident.inventory,
        "actions_per_hour": len(resident.action_history) / lived if lived else 0,
        "loop_time_s": retries.total_ms / SECOND_MS,
    }
    progress = min(100.0, 100 * (lived - idle) / (cap - idle)) if idle < min(lived, cap) else 0.0
    return Score(lived, progress, metrics, verdict=None if resident.died_ms is None else STARVED)


def overview(town: Town) -> tuple[Table, ...]:
    pool = town.pool
    stocks: list[tuple[str | float, ...]] = [(name, pool.amount(name), pool.status(name)) for name in STOCKS]
    stocks.append(("weather", "", pool.status("weather")))
    residents: list[tuple[str | float, ...]] = [
        (each.name, each.place, _doing(each), each.state["hunger"], *each.inventory.values())
        for each in town.residents.values()
    ]
    columns = ("resident", "at", "doing", "hunger", *GOODS)
    dead = [index for index, each in enumerate(town.residents.values()) if each.died_ms is not None]
    return Table("stocks", ("stock", "amount", "status"), stocks), Table("residents", columns, residents, dead)


def _doing(resident: Resident) -> str:
    if resident.died_ms is not None:
        return f"died at {hours(resident.died_ms):g} h"
    return resident.action_history[-1] if resident.action_history else ""
