"""Send keys to a program, wait until it wants more, and read its screen."""

import codecs
import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from outlive.terminal.cast import Cast
from outlive.terminal.process import PtyProcess
from outlive.terminal.readiness import BlockedRead, Marker, QuietPeriod, Readiness
from outlive.terminal.screen import Screen

# The kernel holds 4,096 bytes of input; a longer write could block while the program blocks on its output.
_MAX_BURST = 256


class TerminalTimeoutError(Exception):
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


class Terminal:
    """A running program. Whenever a method returns, the program waits for input or has ended."""

    def __init__(self, program: Program, cast: Path | None = None) -> None:
        self.screen = Screen(program.columns, program.rows)
        self.ended = False
        self._printed = False
        self._program = program
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.ExitStack() as stack:
            self._process = PtyProcess(program.command, program.env, program.columns, program.rows)
            stack.callback(self._process.close)
            self._cast = Cast(cast, program.columns, program.rows) if cast else None
            if self._cast:
                stack.callback(self._cast.close)
            self._readiness = self._choose_readiness()
            self._wait()
            self._resources = stack.pop_all()

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, keys: str) -> bool:
        """Whether the program printed anything in answer. Keys sent after it has ended are dropped."""
        self._printed = False
        if self._cast and not self.ended:
            self._cast.input(keys)
        data = keys.encode()
        burst = 1 if self._readiness.one_key_at_a_time else _MAX_BURST
        for start in range(0, len(data), burst):
            if self.ended:
                break
            chunk = data[start : start + burst]
            self._readiness.expect(len(chunk))
            self._process.write(chunk)
            self._wait()
        return self._printed

    def close(self) -> None:
        self.ended = True
        self._resources.close()

    def _choose_readiness(self) -> Readiness:
        if self._program.marker:
            return Marker(self._program.marker)
        blocked_read = BlockedRead(self._process.pid)
        return blocked_read if blocked_read.usable() else QuietPeriod()

    def _wait(self) -> None:
        deadline = time.monotonic() + self._program.timeout_s
        while not self.ended and not self._readiness.ready():
            # Reading comes first, so that our own suspension (Ctrl-Z, a laptop's lid) is not the program's fault.
            overdue = time.monotonic() > deadline
            self._read(self._readiness.poll_s)
            if overdue and not self.ended and not self._readiness.ready():
                name, limit = Path(self._program.command[0]).name, self._program.timeout_s
                raise TerminalTimeoutError(f"{name} did not ask for input within {limit:g} s.")
        # A marker comes after the output that it vouches for. The other ways leave some unread.
        while not self._program.marker and self._read(0) and time.monotonic() < deadline:
            pass

    def _read(self, timeout_s: float) -> bool:
        output = self._process.read(timeout_s)
        if output is None:
            self.ended = True
        elif output and (text := self._decoder.decode(self._readiness.filter(output))):
            self._printed = True
            self.screen.feed(text)
            if self._cast:
                self._cast.output(text)
        return bool(output)
