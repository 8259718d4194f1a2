"""Send keys to a program, wait until it wants more, and read its screen."""

import codecs
import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from outlive.terminal.cast import Cast
from outlive.terminal.kept import Keeping, KeptProcess
from outlive.terminal.keys import encode, typed
from outlive.terminal.process import PtyProcess
from outlive.terminal.readiness import Idle, Marker, Readiness
from outlive.terminal.screen import Screen

# More than the kernel holds of output, so all that was printed before some moment.
_BACKLOG_BYTES = 2**17
_BETWEEN_KEYS_S, _AFTER_START_OR_ESCAPE_S = 0.25, 2.0


class TerminalTimeoutError(TimeoutError):
    """The program neither asked for input nor ended."""


@dataclass(frozen=True)
class Program:
    """`env` is its whole environment. `marker` is what it prints whenever it asks for a key, if anything."""

    command: Sequence[str]
    env: Mapping[str, str]
    marker: bytes | None = None
    columns: int = 80
    rows: int = 24
    timeout_s: float = 30.0
    keeping: Keeping | None = None


class Bridge:
    """A running program. `tap` hears all that it prints, and gives back what the screen is to show."""

    def __init__(
        self, program: Program, cast: Path | None = None, tap: Callable[[str], str] = str, *, wait: bool = True
    ) -> None:
        self.screen = Screen(program.columns, program.rows)
        self.ended = False
        self.answers = 0
        """How many times the terminal has answered the program's questions about it."""
        self._printed = False
        self._unsent = b""
        self._patience_s = _AFTER_START_OR_ESCAPE_S
        self._program, self._tap = program, tap
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        start = (program.command, program.env, program.columns, program.rows)
        with contextlib.ExitStack() as stack:
            self.process = KeptProcess(*start, program.keeping) if program.keeping else PtyProcess(*start)
            stack.callback(self.process.close)
            self._cast = Cast(cast, program.columns, program.rows) if cast else None
            if self._cast:
                stack.callback(self._cast.close)
            self._readiness: Readiness = Marker(program.marker) if program.marker else Idle(self.process)
            if wait:
                self._wait()
            self._resources = stack.pop_all()

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def exit_status(self) -> int | None:
        """Known only for a kept program."""
        return self.process.exit_status if isinstance(self.process, KeptProcess) else None

    def send(self, keys: str) -> bool:
        """Write, and wait until the program wants more. Whether it printed anything in answer."""
        self._printed = False
        self.write(keys)
        self._wait()
        return self._printed

    def type(self, text: str) -> None:
        """As a person would: after a moment for the program to finish, since it may discard keys that come early."""
        self.settle(self._patience_s)
        self.write(typed(text))

    def press(self, key: str) -> None:
        """Like `type`, for a key by name. Raises `ValueError`."""
        self.settle(self._patience_s)
        self.write(encode(key, application=self.screen.application_keys))

    def write(self, keys: str) -> None:
        """What the program has no room for follows during `settle`. Keys sent after it has ended are dropped."""
        if not self.ended:
            if self._cast:
                self._cast.input(keys)
            self._unsent += keys.encode()
            self._patience_s = _AFTER_START_OR_ESCAPE_S if keys.endswith("\x1b") else _BETWEEN_KEYS_S
            self._flush()

    def drop_unsent(self) -> int:
        """Give up the keys that the program has had no room for, and count their bytes."""
        unsent, self._unsent = self._unsent, b""
        return len(unsent)

    def settle(self, timeout_s: float) -> bool:
        """Read until the program waits for input or has ended. False if it is still at work after so long."""
        deadline = time.monotonic() + timeout_s
        while not self.ended:
            self._flush()
            if not self._unsent and self._readiness.ready():
                answers = self.answers
                # A marker comes after the output that it vouches for.
                if not self._program.marker:
                    self.catch_up()
                if answers == self.answers:
                    return True
                if time.monotonic() > deadline:
                    return False
                continue
            # Reading comes first, so that our own suspension (Ctrl-Z, a laptop's lid) is not the program's fault.
            left_s = deadline - time.monotonic()
            if self.read(max(0, min(left_s, self._readiness.poll_s))) and not self._program.marker:
                self.catch_up()
            if left_s < 0 and not self.ended and (self._unsent or not self._readiness.ready()):
                return False
        return True

    def catch_up(self) -> None:
        """Take in all that has been printed so far."""
        taken = 0
        while taken < _BACKLOG_BYTES and (size := self.read(0)):
            taken += size

    def read(self, timeout_s: float) -> int:
        """Take in some output, if any comes in time, and count its bytes."""
        output = None if self.ended else self.process.read(timeout_s)
        if output is None:
            self.ended = True
        elif output and (text := self._tap(self._decoder.decode(self._readiness.filter(output)))):
            self._printed = True
            if self._cast:
                self._cast.output(text)
            # Answers are not queued, or a program that asks and never listens would fill our memory.
            if answer := self.screen.feed(text).encode():
                self._readiness.expect(answer[: self.process.write(answer)])
                self.answers += 1
        return len(output or b"")

    def resize(self, columns: int, rows: int) -> None:
        self.settle(self._patience_s)  # what it has printed was laid out for the old size
        self.screen.resize(columns, rows)
        if not self.ended:
            self.process.resize(columns, rows)
            self._readiness.expect(b"")

    def close(self) -> None:
        self.ended = True
        self._resources.close()

    def _flush(self) -> None:
        if self._unsent and (taken := self.process.write(self._unsent)):
            self._readiness.expect(self._unsent[:taken])
            self._unsent = self._unsent[taken:]

    def _wait(self) -> None:
        if not self.settle(limit_s := self._program.timeout_s):
            name = Path(self._program.command[0]).name
            raise TerminalTimeoutError(f"{name} did not ask for input within {limit_s:g} s.")
