"""Three ways to tell that a program has dealt with its keys and waits for the next.

Waiting for the screen to change is not one of them: many keys print nothing.
"""

import contextlib
import platform
import time
from pathlib import Path
from typing import Protocol

_READ_SYSCALL = {"x86_64": "0", "aarch64": "63", "riscv64": "63"}.get(platform.machine())


class Readiness(Protocol):
    poll_s: float
    """How long to wait for output before asking again."""
    one_key_at_a_time: bool

    def expect(self, keys: int) -> None:
        """This many keys are about to be sent."""

    def filter(self, output: bytes) -> bytes:
        """See the program's output, and give back what is meant for the screen."""

    def ready(self) -> bool:
        """Whether it waits for input, and all its output is there to be read."""


class Marker:
    """Exact and fastest: the program prints `marker` each time it asks for a key."""

    poll_s = 0.1
    one_key_at_a_time = False

    def __init__(self, marker: bytes) -> None:
        self._marker = marker
        self._awaited = 1
        self._held = b""

    def expect(self, keys: int) -> None:
        self._awaited += keys

    def filter(self, output: bytes) -> bytes:
        *parts, tail = (self._held + output).split(self._marker)
        self._awaited -= len(parts)
        # A marker may be split between two reads, so hold back what could be its start.
        end = tail[-len(self._marker) :]
        while not self._marker.startswith(end):
            end = end[1:]
        self._held = end
        return b"".join(parts) + tail[: len(tail) - len(self._held)]

    def ready(self) -> bool:
        return self._awaited <= 0


class BlockedRead:
    """Exact, for a program that takes each key with its own `read`: Linux shows it asleep in a new one.

    One that waits in `select` or for a whole line, or leaves its keys to a child, needs a marker.
    """

    poll_s = 0.0
    one_key_at_a_time = True

    def __init__(self, pid: int) -> None:
        self._proc = Path(f"/proc/{pid}")
        self._reads_before = -1

    def usable(self) -> bool:
        try:
            self._reads()
            (self._proc / "syscall").read_text()
        except (OSError, IndexError):
            return False
        return _READ_SYSCALL is not None

    def expect(self, keys: int) -> None:
        with contextlib.suppress(OSError):  # it has ended, as the next read of its output will show
            self._reads_before = self._reads()

    def filter(self, output: bytes) -> bytes:
        return output

    def ready(self) -> bool:
        try:
            # In this order: the old read has returned, and then a read of standard input blocks.
            if self._reads() > self._reads_before and self._reads_input():
                return True
        except OSError:  # it has ended, as the next read of its output will show
            pass
        time.sleep(0.00005)  # yields the core, which the program may need
        return False

    def _reads(self) -> int:
        return int((self._proc / "io").read_bytes().split(b"syscr:")[1].split(None, 1)[0])

    def _reads_input(self) -> bool:
        return (self._proc / "syscall").read_text().split()[:2] == [_READ_SYSCALL, "0x0"]


class QuietPeriod:
    """The last resort, and a guess: nothing has been printed for a while."""

    one_key_at_a_time = False

    def __init__(self, quiet_s: float = 0.05) -> None:
        self.poll_s = quiet_s
        self._since = time.monotonic()

    def expect(self, keys: int) -> None:
        self._since = time.monotonic()

    def filter(self, output: bytes) -> bytes:
        self._since = time.monotonic()
        return output

    def ready(self) -> bool:
        return time.monotonic() - self._since >= self.poll_s
