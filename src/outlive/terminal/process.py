"""A program running on a pseudo-terminal of its own."""

import contextlib
import fcntl
import os
import select
import signal
import struct
import termios
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

_DEFAULT_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGQUIT, signal.SIGTERM)
_IUTF8 = 0o40000  # termios has no name for it before Python 3.13


class PtyProcess:
    """Leads a new session, all of which `close` ends. `root` is the ancestor of all that it starts.

    If we are killed, the hang-up ends the program and its process group, unless they ignore it.
    """

    pid: int
    root: int

    def __init__(self, command: Sequence[str], env: Mapping[str, str], columns: int, rows: int) -> None:
        self._fd, slave = os.openpty()
        self._poll = select.poll()
        try:
            self._name, self.device = os.ttyname(slave), os.fstat(slave)
            self.resize(columns, rows)
            modes = termios.tcgetattr(slave)
            modes[0] = modes[0] & ~termios.IXON | _IUTF8  # with IXON, Ctrl-S would freeze the output and the episode
            termios.tcsetattr(slave, termios.TCSANOW, modes)
            os.set_blocking(self._fd, False)
            self._finalizer = weakref.finalize(self, self._start(command, env, slave))
        except BaseException:
            os.close(self._fd)
            raise
        finally:
            os.close(slave)
        self._poll.register(self._fd, select.POLLIN)

    def fileno(self) -> int:
        return self._fd

    def write(self, data: bytes) -> int:
        """How much was taken. A program that reads nothing soon leaves no room."""
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0

    def read(self, timeout_s: float) -> bytes | None:
        """Some output; empty if none came in time; None once the program has ended."""
        if not self._poll.poll(timeout_s * 1000):
            return b""
        try:
            return os.read(self._fd, 65536) or None
        except BlockingIOError:
            return b""
        except OSError:  # Linux reports the far end's closing as EIO
            return None

    def resize(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    @property
    def foreground(self) -> int:
        """The process group that has the keyboard, or 0."""
        return os.tcgetpgrp(self._fd)

    @property
    def has_unread_input(self) -> bool:
        """Asking also makes the kernel deliver what was written, which it otherwise does a little later."""
        try:
            with self._far_end() as slave:
                poll = select.poll()
                poll.register(slave, select.POLLIN)
                return bool(poll.poll(0))
        except OSError:  # the program has claimed its terminal for itself alone
            return False

    def discard_input(self) -> None:
        """As Ctrl-C does."""
        with contextlib.suppress(OSError, termios.error), self._far_end() as slave:
            termios.tcflush(slave, termios.TCIFLUSH)

    @property
    def reads_lines(self) -> bool:
        return bool(termios.tcgetattr(self._fd)[3] & termios.ICANON)

    @property
    def hides_typing(self) -> bool:
        """It reads a line and shows none of it, as for a password."""
        modes: int = termios.tcgetattr(self._fd)[3]
        return modes & (termios.ICANON | termios.ECHO) == termios.ICANON

    def close(self) -> None:
        self._finalizer()

    @contextlib.contextmanager
    def _far_end(self) -> Iterator[int]:
        slave = os.open(self._name, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            yield slave
        finally:
            os.close(slave)

    def _start(self, command: Sequence[str], env: Mapping[str, str], slave: int) -> Callable[[], None]:
        """Gives what ends it. That must not refer to `self`, or a dropped process would never be ended."""
        # A session leader that opens a terminal by name takes it as its controlling terminal.
        attach = [
            (os.POSIX_SPAWN_OPEN, 0, self._name, os.O_RDWR, 0),
            (os.POSIX_SPAWN_DUP2, 0, 1),
            (os.POSIX_SPAWN_DUP2, 0, 2),
        ]
        self.pid = self.root = os.posix_spawnp(
            command[0], list(command), env, file_actions=attach, setsid=True, setsigdef=_DEFAULT_SIGNALS, setsigmask=()
        )
        return partial(_end, self.pid, self._fd)


def _end(pid: int, fd: int) -> None:
    # The leader is reaped last, so its id cannot have passed to another group.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    _kill_session(pid)
    os.close(fd)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)


def _kill_session(leader: int) -> None:
    """A shell puts each job in a group of its own, which neither `killpg` nor a hang-up reaches."""
    killed = {leader}
    while members := _session(leader) - killed:  # again, as one may have forked meanwhile
        for pid in members:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        killed |= members


def _session(leader: int) -> set[int]:
    members = set()
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid := int(entry.name)) == leader:
                members.add(pid)
    return members
