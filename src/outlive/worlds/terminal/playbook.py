"""The base of the terminal world's scripted agents, which each follow a playbook."""

from abc import abstractmethod
from collections.abc import Generator
from dataclasses import replace
from typing import TypeVar

from outlive.core.action import Action, Outcome
from outlive.core.agent import Agent, Reply, Seat
from outlive.core.codes import Status
from outlive.core.observation import Observation, State
from outlive.worlds.terminal.rulebook import TerminalRulebook
from outlive.worlds.terminal.state import TerminalState

T = TypeVar("T")
Play = Generator[Action, TerminalState, T]
"""A playbook, or part of one: a generator that yields actions, and is sent the state that follows each."""


class PlaybookAgent(Agent):
    """Follows `play` for each chore, and says `done` when that ends.

    It starts the current chore again if an action was refused or its outcome is unknown.
    """

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        assert isinstance(seat.rulebook, TerminalRulebook)
        self.task = seat.rulebook.task
        self._play: Play[None] | None = None

    @abstractmethod
    def play(self, state: TerminalState) -> Play[None]:
        """Yield the actions for the chore that `state` shows."""

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        state = observation.state
        assert isinstance(state, TerminalState)
        try:
            if self._play and outcome and outcome.status not in (Status.BLOCKED, Status.UNKNOWN):
                action = self._play.send(state)
            else:
                self._play = self.play(state)
                action = next(self._play)
        except StopIteration:
            self._play = None
            action = Action("done")
        if action.verb == "run" and not state.at_prompt:
            action = replace(action, params={**action.params, "kill": True})
        return self.seat.reply(observation, action)


def run(command: str, *, force: bool = False, timeout_s: float | None = None) -> Play[str]:
    """Yield the action that runs `command`, and return the command's output. `force` overrides the `hazards` guard."""
    timeout = {"timeout_s": timeout_s} if timeout_s else {}
    state = yield Action("run", {"command": command, **timeout}, force=force)
    return state.output
