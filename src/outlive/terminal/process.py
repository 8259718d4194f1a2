"""A program running on a pseudo-terminal of its own."""

import contextlib
import fcntl
import os
import select
import signal
import struct
import termios
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

_DEFAULT_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGQUIT, signal.SIGTERM)


class PtyProcess:
    """Leads a new session, all of which `close` ends.

    If we are killed, the hang-up ends the program and its process group, unless they ignore it.
    """

    def __init__(self, command: Sequence[str], env: Mapping[str, str], columns: int, rows: int) -> None:
        self._fd, slave = os.openpty()
        try:
            fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
            modes = termios.tcgetattr(slave)
            modes[0] &= ~termios.IXON  # or Ctrl-S would freeze the output, and with it the episode
            termios.tcsetattr(slave, termios.TCSANOW, modes)
            self.pid = _spawn(command, env, os.ttyname(slave))
        except BaseException:
            os.close(self._fd)
            raise
        finally:
            os.close(slave)
        self._poll = select.poll()
        self._poll.register(self._fd, select.POLLIN)
        self._finalizer = weakref.finalize(self, _end, self.pid, self._fd)

    def write(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._fd, data) :]

    def read(self, timeout_s: float) -> bytes | None:
        """Some output; empty if none came in time; None once the program has closed its terminal."""
        if not self._poll.poll(timeout_s * 1000):
            return b""
        try:
            return os.read(self._fd, 65536) or None
        except OSError:  # Linux reports the far end's closing as EIO
            return None

    def close(self) -> None:
        self._finalizer()


def _spawn(command: Sequence[str], env: Mapping[str, str], terminal: str) -> int:
    # A session leader that opens a terminal by name takes it as its controlling terminal.
    attach = [
        (os.POSIX_SPAWN_OPEN, 0, terminal, os.O_RDWR, 0),
        (os.POSIX_SPAWN_DUP2, 0, 1),
        (os.POSIX_SPAWN_DUP2, 0, 2),
    ]
    return os.posix_spawnp(
        command[0],
        list(command),
        env,
        file_actions=attach,
        setsid=True,
        setsigdef=_DEFAULT_SIGNALS,
        setsigmask=(),
    )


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
