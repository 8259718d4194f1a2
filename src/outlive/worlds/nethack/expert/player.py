"""The expert's choice of action: it asks its tactics by urgency, and plays the first proposal that has not failed."""

from collections.abc import Callable, Iterator
from itertools import chain

from outlive.core.action import Action, Outcome
from outlive.core.agent import Agent, Reply, Seat
from outlive.core.codes import Status
from outlive.core.observation import Observation, State
from outlive.worlds.nethack.expert import descent, diving, equipment, plan, survival
from outlive.worlds.nethack.expert.view import ExpertMemory, View
from outlive.worlds.nethack.routine import require_skills
from outlive.worlds.nethack.state import NetHackState

_TACTICS: tuple[Callable[[View], Iterator[Action]], ...] = (
    survival.answer,
    survival.pray,
    diving.dig_past,
    survival.retreat,
    plan.delegate,
    survival.fight,
    survival.eat,
    survival.heal,
    equipment.improve_inventory,
    equipment.travel_light,
    equipment.seek_excalibur,
    plan.follow_plan,
    descent.hurry,
    descent.make_progress,
)
"""The expert's tactics, most urgent first. Each yields the actions that it proposes, best first."""
_SKIP_FAILED_TURNS = 25
_MAX_REPEATS_IN_A_TURN = 6
_LONG_WAIT = Action("search", {"turns": 50})
_SHORT_WAIT = Action("search")


class Expert(Agent):
    """A scripted agent that plays NetHack competently, by taking the most urgent action that its tactics propose.

    An action that has failed is skipped for the next 25 turns, or until a find or another level.
    """

    def __init__(self, seat: Seat) -> None:
        require_skills(seat, "expert")
        self._seat = seat
        self._last = _LONG_WAIT
        self._next: list[Action] = []
        """What was to follow the last action, in the same plan."""
        self._notebook = ExpertMemory()
        self._failed: dict[str, int] = {}
        """Each action that failed lately, as text, and the turn on which it did."""
        self._turn = 0
        self._place = ("", 0)
        self._repeats = 0

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        assert isinstance(observation.state, NetHackState)
        turn = int(observation.time)
        if self._next and observation.history and self._next[0].verb in observation.history[-1].action:
            self._last = self._next[0]
        self._repeats = self._repeats + 1 if turn == self._turn else 0
        self._turn = turn
        self._failed = {action: when for action, when in self._failed.items() if turn - when < _SKIP_FAILED_TURNS}
        # An action that keeps succeeding without taking a turn is treated as failed too.
        has_failed = outcome and outcome.status in (Status.FAILED, Status.BLOCKED)
        is_asked_for_again = outcome and any(each.verb == "explore" for each in outcome.alternatives[:1])
        was_cleared = outcome and outcome.code == "PATH_BLOCKED" and "You kill" in " ".join(observation.state.messages)
        if (
            has_failed and not was_cleared and not (is_asked_for_again and outcome and outcome.code == "NOT_READY")
        ) or self._repeats >= _MAX_REPEATS_IN_A_TURN:
            self._failed[str(self._last)] = turn
        if outcome:
            self._notebook.record_action(self._place, self._last, outcome)
        self._notebook.record(observation.state, turn)
        view = View.of(observation.state, turn, self._last, outcome, self._notebook)
        if view.place != self._place or view.last_code == "FOUND":
            self._failed.clear()
        self._place = view.place
        candidates = (action for tactic in _TACTICS for action in tactic(view))
        self._last = next(
            (action for action in chain(candidates, [_LONG_WAIT]) if str(action) not in self._failed), _SHORT_WAIT
        )
        self._next = [each for each in plan.resumption(view, self._last) if str(each) not in self._failed]
        return self._seat.reply(observation, self._last, *self._next)
