"""Hands out a task's chores, runs its checks and invariants, and keeps the score."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from string import Template
from typing import NamedTuple

from outlive.core.action import Outcome
from outlive.core.errors import InputError
from outlive.core.json import JsonObject
from outlive.core.world import Ending, Score, Verdict
from outlive.worlds.terminal.background_shell import ScriptResult, Steps
from outlive.worlds.terminal.charges import Charges
from outlive.worlds.terminal.faults import DealtFault, FaultDealer
from outlive.worlds.terminal.machine import Machine
from outlive.worlds.terminal.negations import enforce_negations
from outlive.worlds.terminal.scenario import Check, Harm, TerminalScenario, choose
from outlive.worlds.terminal.state import Vitals
from outlive.worlds.terminal.verbs import TerminalCode

_FAILURE_CHARS = 300


class _SetUpError(Exception):
    pass


class _Script(NamedTuple):
    """A check that is ready to run."""

    name: str
    text: str
    variables: Mapping[str, object]


class Referee:
    """Runs a terminal task's set-up and checks, hands out its chores (sub-tasks), and scores the episode.

    `chore` is the text of the current goal. `verdict` is None until the task is completed or lost.
    """

    def __init__(self, scenario: TerminalScenario, seed: int, machine: Machine) -> None:
        self.verdict: Verdict | None = None
        self.chore = ""
        self._scenario = scenario
        self._machine = machine
        self._chores = scenario.draw_chores(seed)
        self._dealer = FaultDealer(scenario, seed)
        self._dealt: list[DealtFault] = []
        self._charges = Charges(scenario)
        self._task_choices = choose(scenario.choices, random.Random(f"terminal/choices/{seed}"))
        self._variables: dict[str, object] = {"ROUND": 0, **self._task_choices}
        self._checks: list[_Script] = []
        self._probes: list[_Script] = []
        self._invariants: list[_Script] = []
        self._chore_name = ""
        self._done = Counter[str]()
        self._failing_at_start: list[str] = []
        """The checks that failed when the chore began. Only these earn partial credit."""
        self._partial_credit = 0.0
        self._commands_used = 0
        self._false_claims = 0
        self._is_handover = bool(scenario.handover.strip())
        self._is_down = False
        """Whether a probe failed after the last command, or as the chore began."""
        self._failures: dict[str, str] = {}
        """Why each check failed when it last ran. This is for the task's author, and the agent never sees it."""

    @property
    def vitals(self) -> Vitals:
        patience = self._scenario.patience
        commands_left = None if patience is None else max(0, patience - self._commands_used)
        return Vitals(self._done.total(), self._scenario.round_count, commands_left)

    def status_lines(self) -> Iterator[str]:
        """Yield the lines above the screen, which say how the task stands."""
        vitals = self.vitals
        if self._probes and vitals.chores_done == vitals.chores:  # the last alert no longer holds
            yield "Every chore is done."
            return
        if self._is_handover:
            yield f"Handover: {self.chore}"
        elif self.chore:
            yield f"Chore {min(vitals.chores_done + 1, vitals.chores)} of {vitals.chores}: {self.chore}"
        if vitals.commands_left is not None:
            yield f"Commands left for it: {vitals.commands_left}."
        if not self._is_handover and (report := self._charges.downtime_report()):
            yield report

    def begin(self) -> Steps[None]:
        """Run the task's set-up scripts, and start its handover or else its first chore.

        Raises `InputError` if the task is faulty: the set-up fails, an invariant is broken, or there is nothing to do.
        """
        try:
            yield from self._run_setup("setup", self._scenario.setup)
            if self._is_handover:
                self.chore = self._substitute(self._scenario.handover, self._variables)
                return
            yield from self._start_next_chore()
        except _SetUpError as error:
            raise InputError(str(error)) from None
        if self._checks and not self._failing_at_start:
            of_chore = f" of {self._chore_name}" if self._chore_name else ""
            raise InputError(f"Every check{of_chore} holds at the start: there is nothing to do.")
        broken = yield from self._failing(self._invariants)
        if broken:
            raise InputError(f"An invariant is broken at the start: {broken[0]}. {self._failures[broken[0]]}")

    def judge_done(self) -> Steps[Outcome]:
        """Handle the action `done`: run the checks, and if all hold, start the next chore or complete the task."""
        if self._is_handover:
            yield from self._move_on()
            return Outcome.success("The handover is over. There is a new chore.")
        yield from self._check_invariants()
        if self.verdict:
            return Outcome.failed(TerminalCode.CHECK_FAILED, "An invariant is broken.")
        failing = yield from self._failing(self._checks)
        if failing:
            self._false_claims += 1
            self._partial_credit = max(0, 1 - len(failing) / max(1, len(self._failing_at_start)))
            self._charges.add_false_done()
            detail = "" if self._scenario.silent_checks else f" These do not hold: {'; '.join(failing)}."
            return Outcome.failed(TerminalCode.CHECK_FAILED, f"Not done.{detail}")
        yield from self._charge_for_what_is_left()
        self._charges.finish_chore()
        self._done[self._chore_name] += 1
        self._partial_credit = 0
        holds = f"Every check holds. {self._charges.downtime_report()}".strip()
        yield from self._move_on()
        if self._done.total() == self._scenario.round_count:
            return Outcome.success(holds if self._checks else "The task has no checks.")
        return Outcome.success(f"{holds} There is a new chore.")

    def count_reading(self, shown_chars: int) -> None:
        """Count the time that it takes to read output which was shown without a command."""
        if self._is_down:
            self._charges.add_downtime(self._scenario.costs.minutes_for(0, shown_chars))

    def count_command(self, typed_chars: int, shown_chars: int) -> Steps[None]:
        """Count one action against the current chore's limit and clock, and run the checks that must always hold.

        Sets `verdict` to a death if one of those fails or no commands are left.
        """
        self._commands_used += 1
        if self._is_handover:
            if self.vitals.commands_left == 0:
                yield from self._move_on()
                self._commands_used = 0
            return
        if self._commands_used and not self.verdict:  # the `done` that ended a chore takes no time from the next
            if self._is_down:
                self._charges.add_downtime(1 + self._scenario.costs.minutes_for(typed_chars, shown_chars))
            yield from self._pass_time()
        yield from self._check_invariants()
        if not self.verdict and self.vitals.commands_left == 0:
            chore = f": {self._chore_name}" if self._chore_name else ""
            self.verdict = Verdict(Ending.DIED, f"ran out of commands{chore}")

    def score(self, commands: int, metrics: JsonObject) -> Score:
        progress = self._charges.points(self._partial_credit) / self._scenario.round_count if self._checks else 0.0
        own: JsonObject = {"chores_done": self._done.total(), "false_claims": self._false_claims}
        by_kind = {"done_by_chore": dict(sorted(self._done.items()))} if self._scenario.chores else {}
        failures = {"failing_checks": self._failures} if self._failures else {}
        return Score(commands, round(progress, 2), {**own, **by_kind, **failures, **self._charges.metrics(), **metrics})

    def _move_on(self) -> Steps[None]:
        """After the handover or a finished chore, start the next chore or complete the task."""
        self._is_handover = False
        self._commands_used = -1  # `count_command` is about to count the `done`, which belongs to what has ended
        if self._done.total() == self._scenario.round_count:
            self.verdict = Verdict(Ending.COMPLETED)
            return
        try:
            yield from self._start_next_chore()
        except _SetUpError as error:
            self.verdict = Verdict(Ending.DIED, f"left things so that {error}")

    def _start_next_chore(self) -> Steps[None]:
        scenario = self._scenario
        chore, choices = next(self._chores)
        self._variables = {"ROUND": self._done.total() + 1, **self._task_choices, **choices}
        self._chore_name = chore.name or (f"chore {scenario.chores.index(chore) + 1}" if scenario.chores else "")
        self._dealt = self._dealer.deal(self._done.total() + 1)
        self._charges.start_chore(self._dealt)
        self._probes = self._named_scripts("probe", scenario.probes)
        self._checks = [*self._probes, *self._named_scripts("check", (*chore.checks, *scenario.checks))]
        for dealt in self._dealt:
            self._checks += self._named_scripts(f"{dealt.fault.name}: check", dealt.fault.checks, dealt)
        self._invariants = self._named_scripts("invariant", (*chore.invariants, *scenario.invariants))
        self.chore = self._substitute(chore.goal, self._variables)
        yield from self._run_setup(f"the setup of {self._chore_name}", chore.setup)
        for baseline in (scenario.baseline, chore.baseline):
            yield from self._run_setup("the baseline", baseline, is_baseline=True)
        for dealt in self._dealt:
            yield from self._run_setup(f"the setup of {dealt.fault.name}", dealt.setup, dealt)
        self._failing_at_start = yield from self._failing(self._checks)
        if self._probes and not self._failing_at_start and any(not each.fault.decoy for each in self._dealt):
            self._charges.add_faults_prevented()
        if self._probes:
            down = [probe.name for probe in self._probes if probe.name in self._failing_at_start]
            self._is_down = bool(down)
            self.chore = self._substitute(chore.goal, {"DOWN": down[0] if down else "nothing", **self._variables})

    def _pass_time(self) -> Steps[None]:
        """Run the task's `after_command` script, and then see whether the service is down."""
        if self._scenario.after_command.strip():
            variables = {**self._variables, "COMMANDS": self._commands_used}
            result = yield from self._machine.set_up(self._scenario.after_command, variables)
            self._note_result("after_command", result)
        self._is_down = False
        for probe in self._probes:
            if (yield from self._failing([probe])):
                self._is_down = True
                return

    def _charge_for_what_is_left(self) -> Steps[None]:
        """As a chore ends, charge for each harm done, and for each fault whose cause remains. Those will come back."""
        yield from self._charge_harms("harm", self._scenario.harms)
        for dealt in self._dealt:
            fault = dealt.fault
            yield from self._charge_harms(f"{fault.name}: harm", fault.harms, dealt)
            if (yield from self._failing(self._named_scripts(f"{fault.name}: cured", fault.cured, dealt))):
                self._charges.add_comeback(fault.name)
                self._dealer.bring_back(dealt)

    def _charge_harms(self, kind: str, harms: tuple[Harm, ...], dealt: DealtFault | None = None) -> Steps[None]:
        for harm, script in zip(harms, self._named_scripts(kind, harms, dealt), strict=True):
            if (yield from self._failing([script])):
                self._charges.add_harm(script.name, harm.cost)

    def _run_setup(
        self, name: str, script: str, dealt: DealtFault | None = None, *, is_baseline: bool = False
    ) -> Steps[None]:
        if not script.strip():
            return
        if is_baseline:
            result = yield from self._machine.check(script, self._variables, writable_vault=True)
        else:
            result = yield from self._machine.set_up(script, self._variables_of(dealt))
        if result.status:
            raise _SetUpError(f"{name} failed with exit status {result.status}. {result.output}".strip())

    def _check_invariants(self) -> Steps[None]:
        if self.verdict:
            return
        broken = yield from self._failing(self._invariants)
        if broken:
            self.verdict = Verdict(Ending.DIED, f"broke the rule that {broken[0]}")

    def _failing(self, checks: list[_Script]) -> Steps[list[str]]:
        """Run each check, and return the names of those that fail."""
        failing = []
        for check in checks:
            result = yield from self._machine.check(check.text, check.variables)
            self._note_result(check.name, result)
            if result.status:
                failing.append(check.name)
        return failing

    def _note_result(self, name: str, result: ScriptResult) -> None:
        self._failures.pop(name, None)
        if result.status:
            self._failures[name] = f"Exit status {result.status}. {result.output[-_FAILURE_CHARS:]}".strip()

    def _named_scripts(self, kind: str, checks: Iterable[Check], dealt: DealtFault | None = None) -> list[_Script]:
        variables = self._variables_of(dealt)
        scripts = []
        for number, check in enumerate(checks, 1):
            unnamed = f"invariant {number} holds" if kind == "invariant" else f"{kind} {number}"
            name = self._substitute(check.name, variables) or unnamed
            scripts.append(_Script(name, enforce_negations(check.run), variables))
        return scripts

    def _variables_of(self, dealt: DealtFault | None) -> dict[str, object]:
        """The variables for a script of the current chore, or for one that belongs to the fault `dealt`."""
        return {**self._variables, **(dealt.variables if dealt else {})}

    def _substitute(self, text: str, variables: Mapping[str, object]) -> str:
        return Template(text).safe_substitute({**self._machine.variables, **variables}).strip()
