"""What `run`, `keys` and `wait_for` do."""

import contextlib
import time
from collections.abc import Callable

from pydantic_core import SchemaError, SchemaValidator, core_schema

from outlive.core.outcome import Outcome
from outlive.terminal.keys import encode, typed
from outlive.terminal.printed import plain_lines
from outlive.terminal.screen import row_text
from outlive.worlds.terminal.errands import Steps
from outlive.worlds.terminal.scenario import Limits
from outlive.worlds.terminal.shell import Shell, Stop
from outlive.worlds.terminal.verbs import TerminalCode

# Some programs redraw for ever, and look for keys without waiting for them.
_ANIMATION_S = 2
_BETWEEN_KEYS_S = 2
_NEXT = "Use wait_for or keys, or end it with the key C-c."


class Deeds:
    def __init__(self, shell: Shell, limits: Limits) -> None:
        self._shell, self._marks, self._limits = shell, shell.marks, limits

    def run(self, command: str, timeout_s: float) -> Steps[Outcome]:
        shell = self._shell
        prompts = yield from shell.enter(command)
        stop = yield from self._follow(prompts, timeout_s)
        if stop is Stop.INPUT and self._marks.wants_more:
            yield from shell.reclaim()
            message = "The command is not whole, and was dropped: a quote, bracket, block or here-document is open."
            return Outcome.failed(TerminalCode.INCOMPLETE, self._with_output(message))
        return (yield from self._outcome(stop, timeout_s))

    def keys(self, text: str, names: list[str], timeout_s: float) -> Steps[Outcome]:
        shell, prompts = self._shell, self._marks.prompts
        strokes = [(typed(text), False)] * bool(text) + [(name, True) for name in names]
        stop = Stop.INPUT
        for number, (stroke, is_name) in enumerate(strokes, 1):
            shell.write(encode(stroke, application=shell.bridge.screen.application_keys) if is_name else stroke)
            # A program may discard keys that come before it is ready; but one that is never ready gets the rest.
            patience_s = timeout_s if number == len(strokes) else min(timeout_s, _BETWEEN_KEYS_S) * (stop is Stop.INPUT)
            if (stop := (yield from self._follow(None, patience_s))) in (Stop.FLOOD, Stop.NEW_SHELL):
                break
        if unread := shell.bridge.drop_unsent():
            return Outcome.failed(TerminalCode.TIMEOUT, f"The program reads no keys: {unread} were not typed. {_NEXT}")
        if stop is Stop.INPUT and self._marks.prompts > prompts and self._marks.at_prompt:
            return Outcome.success(self._with_output(f"Back at the prompt. Exit status {self._marks.exit_status}."))
        if stop in (Stop.FLOOD, Stop.NEW_SHELL):
            return (yield from self._outcome(stop, timeout_s))
        if stop is Stop.INPUT:
            return Outcome.success("Typed.")
        return Outcome.success("Typed. The program is still at work.", code=TerminalCode.STILL_RUNNING)

    def wait_for(self, pattern: str | None, timeout_s: float) -> Steps[Outcome]:
        shell, marks = self._shell, self._marks
        shell.bridge.catch_up()
        if not pattern and marks.at_prompt:
            return Outcome.success("The shell is at its prompt.")
        if not pattern:
            stop = yield from shell.wait(timeout_s, prompts=marks.prompts, for_input=True)
            return (yield from self._outcome(stop, timeout_s))
        matches = _matcher(pattern)
        stop = yield from shell.wait(timeout_s, prompts=marks.prompts, found=lambda: matches(self._shown()))
        if stop is Stop.FOUND:
            return Outcome.success("It is shown.")
        if stop is Stop.PROMPT:
            message = f"The command ended, with exit status {marks.exit_status}, and never showed it."
            return Outcome.failed(TerminalCode.NOT_SHOWN, self._with_output(message))
        if stop is Stop.DEADLINE:
            return Outcome.failed(TerminalCode.TIMEOUT, f"It was not shown within {timeout_s:g} s.")
        return (yield from self._outcome(stop, timeout_s))

    def _follow(self, prompts: int | None, timeout_s: float) -> Steps[Stop]:
        shell, animated_from = self._shell, time.monotonic() + _ANIMATION_S
        screen = shell.bridge.screen

        def is_animation() -> bool:
            return screen.is_alternate and time.monotonic() > animated_from

        return (yield from shell.wait(timeout_s, prompts=prompts, for_input=True, found=is_animation))

    def _outcome(self, stop: Stop, timeout_s: float) -> Steps[Outcome]:
        bridge, status = self._shell.bridge, self._marks.exit_status
        if stop is Stop.PROMPT:
            message = self._with_output(f"Exit status {status}.")
            return Outcome.failed(TerminalCode.EXIT_STATUS, message) if status else Outcome.success(message)
        if stop is Stop.FLOOD:
            yield from self._shell.reclaim()
            message = f"It printed more than {self._limits.output_mb:g} MB, and was ended."
            return Outcome.failed(TerminalCode.OUTPUT_LIMIT, self._with_output(message))
        if stop is Stop.NEW_SHELL:
            message = "The shell ended. You have a new one, in the scratch folder."
            return Outcome.failed(TerminalCode.SHELL_ENDED, self._with_output(message))
        if stop is Stop.DEADLINE:
            message = f"It is still running after {timeout_s:g} s. {_NEXT}"
            return Outcome.failed(TerminalCode.TIMEOUT, self._with_output(message))
        if stop is Stop.FOUND:
            return Outcome.success("It fills the screen, and goes on drawing.", code=TerminalCode.STILL_RUNNING)
        wanted = "a password, or other hidden input" if bridge.process.hides_typing else "input"
        return Outcome.success(
            self._with_output(f"It waits for {wanted}. Use keys."), code=TerminalCode.WAITING_FOR_INPUT
        )

    def _with_output(self, message: str) -> str:
        return f"{message}\n{self._marks.printed.text(self._limits.shown_chars)}".rstrip()

    def _shown(self) -> str:
        """Not the whole screen of a shell, where the command itself would match."""
        screen = self._shell.bridge.screen
        if screen.is_alternate:
            return "\n".join(map(row_text, screen.snapshot().rows))
        return plain_lines(self._marks.recent) + ("" if self._marks.at_prompt else f"\n{screen.line(screen.cursor[1])}")


def _matcher(pattern: str) -> Callable[[str], bool]:
    """By pydantic's engine, which takes linear time. With `re`, one pattern could hang the episode."""
    with contextlib.suppress(SchemaError):
        validator = SchemaValidator(core_schema.str_schema(pattern=f"(?m){pattern}", regex_engine="rust-regex"))
        return lambda text: pattern in text or validator.isinstance_python(text)
    return lambda text: pattern in text
