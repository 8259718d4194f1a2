"""The terminal as a `World`. Its programs keep running while the agent thinks, and its time is counted in commands."""

import contextlib
from dataclasses import replace
from functools import cached_property

from outlive.core.action import Action, Changes, Outcome
from outlive.core.codes import Code, Status
from outlive.core.errors import InputError
from outlive.core.observation import Observation, Revision
from outlive.core.rulebook import Rulebook
from outlive.core.text import gist
from outlive.core.world import Busy, Ended, Ending, Event, Score, Verdict, World
from outlive.terminal.screen import row_text
from outlive.worlds.notes import NOTE, Notebook
from outlive.worlds.terminal.actions import ShellActions
from outlive.worlds.terminal.background_shell import MachineLostError, Steps, run_to_end
from outlive.worlds.terminal.consent import ConsentGate
from outlive.worlds.terminal.observer import Observer
from outlive.worlds.terminal.referee import Referee
from outlive.worlds.terminal.scenario import TerminalScenario
from outlive.worlds.terminal.shell import NEED_INFO_FACTOR, Shell
from outlive.worlds.terminal.state import TerminalState
from outlive.worlds.terminal.verbs import TerminalCode, key_names

_PROMPTS_CHARS = 100  # about what the prompts before and after a command add to the screen
_ACTOR = "agent"


class TerminalWorld(World):
    # Raise the version with any change to the verbs or the shipped tasks that could alter a score.
    version = "2"
    actors = (_ACTOR,)
    repeatable = False
    real_time = True
    stops_at_horizon = True

    def __init__(self, scenario: TerminalScenario, rulebook: Rulebook, seed: int) -> None:
        self.rulebook = rulebook
        self.time: int = 0
        self._scenario = scenario
        self._shell = shell = Shell(scenario, seed)
        self._referee = Referee(scenario, seed, shell.machine)
        self._actions = ShellActions(shell, scenario.limits)
        self._observer = Observer(shell, self._referee, scenario.limits.shown_chars)
        self._gate = None if scenario.confine else ConsentGate(scenario.allow)
        self._counted_rows = set[str]()
        self._notebook = Notebook()
        self._running: Steps[Outcome] | None = None
        self._streak = self._longest_streak = 0
        self._last_run: tuple[object, ...] = ()
        with contextlib.ExitStack() as stack:
            stack.callback(shell.machine.close)
            try:
                run_to_end(self._set_up())
            except MachineLostError as error:
                raise InputError(f"The task's machine was lost as it was set up: {error}") from None
            stack.pop_all()

    @property
    def verdict(self) -> Verdict | None:
        return None if self._running else self._referee.verdict

    def observe(self, actor: str) -> Observation[TerminalState]:
        return self._observation

    def revision(self, thing: str) -> Revision | None:
        return self._observer.revision()

    def check(self, actor: str, action: Action) -> Outcome | None:
        if action.verb == "keys" and not (action.params.get("text") or key_names(action.params)):
            return Outcome.blocked(Code.INVALID_SCHEMA, "Give text, keys, or both.")
        if action.verb == "run" and not action.params.get("kill") and self._shell.has_program_running:
            message = 'A program has the terminal. Use keys or wait_for, or end it by adding "kill": true.'
            return Outcome.blocked(TerminalCode.BUSY, message)
        if not self._gate:
            return None
        return self._gate.refusal(action, self._shell.bridge.screen, self._shell.marks.folder)

    def begin(self, actor: str, action: Action) -> None:
        self._running = self._act(action)

    def advance(self) -> Event | None:
        if not self._running:
            return None if self.verdict or self.time >= self._scenario.max_time else super().advance()
        try:
            next(self._running)
        except StopIteration as done:
            self._running = None
            self._clear_observation()
            return Ended(_ACTOR, done.value)
        return Busy(wait_s=0)  # the step itself has waited

    def refusal_cost(self, actor: str, action: Action | None, refusal: Outcome) -> float:
        self._clear_observation()  # so that the agent is next shown the screen as it is now
        return 0

    def score(self) -> Score:
        """Return a placeholder score of zero. The real score is returned by `close`."""
        return Score(0, 0)

    def close(self) -> Score:
        self._shell.machine.close()
        return self._referee.score(self.time, {"longest_streak": self._longest_streak})

    @cached_property
    def _observation(self) -> Observation[TerminalState]:
        return self._notebook.add_to(self._observer.observe(_ACTOR, self.time))

    def _clear_observation(self) -> None:
        vars(self).pop("_observation", None)

    def _set_up(self) -> Steps[None]:
        yield from self._referee.begin()
        yield from self._shell.open()
        if self._scenario.start:
            outcome = yield from self._actions.run(self._scenario.start.strip(), self._scenario.timeout_s)
            if outcome.status is not Status.SUCCESS and outcome.code != TerminalCode.TIMEOUT:
                raise InputError(f"start failed. {outcome.message}")

    def _act(self, action: Action) -> Steps[Outcome]:
        """Carry out an action, count it as one command, check whether it ended the episode, and return its outcome."""
        if action.verb == NOTE.name:
            return self._notebook.perform(action.params)
        if action.verb == "need_info":
            output = self._shell.marks.printed.text(self._scenario.limits.shown_chars * NEED_INFO_FACTOR)
            self._referee.count_reading(len(output))
            return Outcome.success(output or "The last command printed nothing.")
        before = self._observation
        referee = self._referee
        self.time += 1
        try:
            outcome = yield from self._dispatch(action, before.state)
            yield from referee.count_command(_typed_chars(action), self._shown_chars(action, outcome))
        except MachineLostError as error:
            outcome = Outcome.failed(TerminalCode.DIED, "The machine is lost.")
            referee.verdict = Verdict(Ending.DIED, f"wrecked its machine: {error}")
        if action.verb in ("run", "done"):
            if outcome.status is not Status.SUCCESS:
                self._streak = 0
            elif action.verb == "run":
                self._streak += 1
            self._longest_streak = max(self._longest_streak, self._streak)
        if referee.verdict and referee.verdict.ending is Ending.DIED:
            message = f"{outcome.message}\nIt is over: you {referee.verdict.cause}."
            outcome = Outcome(Status.INTERRUPTED, TerminalCode.DIED, message)
        return replace(outcome, duration=1, changes=self._changes(action, outcome, before))

    def _dispatch(self, action: Action, seen: TerminalState) -> Steps[Outcome]:
        params = action.params
        given_s = params.get("timeout_s")
        timeout_s = given_s if isinstance(given_s, int | float) else self._scenario.timeout_s
        if action.verb == "run":
            return self._actions.run(str(params["command"]), timeout_s)
        if action.verb == "keys":
            text = str(params.get("text", ""))
            return self._actions.keys(text, key_names(params), timeout_s, for_shell=seen.at_prompt)
        if action.verb == "wait_for":
            return self._actions.wait_for(str(params.get("pattern", "")), timeout_s)
        return self._referee.judge_done()

    def _shown_chars(self, action: Action, outcome: Outcome) -> int:
        """How much output an action showed: below the first line of its outcome, or else in new rows of the screen.

        Rows are new since the last action ended, so what a background job prints in between is counted too.
        """
        in_outcome = len(outcome.message.partition("\n")[2])
        rows = list(map(row_text, self._shell.bridge.screen.snapshot().rows))
        on_screen = sum(len(row) for row in rows if row not in self._counted_rows)
        self._counted_rows = set(rows)
        if action.verb == "run" and self._shell.marks.at_prompt:
            on_screen -= _typed_chars(action) + _PROMPTS_CHARS
        return max(in_outcome, on_screen)

    def _changes(self, action: Action, outcome: Outcome, before: Observation[TerminalState]) -> Changes:
        """Guess whether an action changed anything, so that guards can tell progress from a loop.

        A successful command counts as a change unless it and its output repeat the last one. Keys count if the screen
        differs from that in `before`.
        """
        if outcome.status is not Status.SUCCESS or action.verb == "wait_for":
            return Changes()
        if action.verb == "run":
            previous = self._last_run
            self._last_run = (action.params["command"], gist(outcome.message))
            return Changes() if previous == self._last_run else Changes(("ran",))
        self._last_run = ()
        if action.verb == "done":
            return Changes(("chore done",))
        has_changed = self._shell.bridge.screen.snapshot() != before.frame
        return Changes(("screen changed",)) if has_changed else Changes()


def _typed_chars(action: Action) -> int:
    """How many characters an action types. A named key counts as one."""
    params = action.params
    return len(str(params.get("command") or params.get("text") or "")) + len(key_names(params))
