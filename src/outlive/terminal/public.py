"""The bridge on its own, as `outlive.Terminal`."""

import errno
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from outlive.core.frame import Frame
from outlive.terminal import keys
from outlive.terminal.bridge import Bridge, Program
from outlive.terminal.highlights import Highlight, highlights, selection
from outlive.terminal.kept import Keeping
from outlive.terminal.screen import cells, row_text

_MAX_SIDE = 1000


class Cell(NamedTuple):
    """`text` is empty in the second half of a wide character. A colour is 0 to 255, `#rrggbb`, or None."""

    text: str
    fg: int | str | None
    bg: int | str | None
    bold: bool
    faint: bool
    italic: bool
    underline: bool
    strikethrough: bool
    blink: bool
    inverse: bool


class Snapshot:
    """A screen at one moment. Columns and rows count from 0. Only `Terminal` makes one."""

    def __init__(self, frame: Frame, selected: str | None) -> None:
        self._frame = frame
        self.lines = tuple(map(row_text, frame.rows))
        self.cursor = min(frame.cursor[0], len(cells(frame.rows[0])) - 1), frame.cursor[1]
        """(column, row)"""
        self.selected = selected
        """The text of what looks like a list's selected row."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).rstrip("\n")

    def cell(self, column: int, row: int) -> Cell:
        text, style = cells(self._frame.rows[row])[column]
        return Cell(text, *style)

    def __str__(self) -> str:
        return self.text


class Terminal:
    """Runs a program on a pseudo-terminal, unconfined. Closing it ends the program and all that it started.

    `env` is the whole environment, and by default a copy of ours. `TERM` is set unless `env` has it.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        columns: int = 80,
        rows: int = 24,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] = ".",
    ) -> None:
        words = [] if isinstance(command, str) else [os.fspath(word) for word in command]
        if not words or any("\0" in word for word in words):
            raise ValueError(f"Give the command as a list of words, such as ['ls', '-l'], not {command!r}.")
        _check_size(columns, rows)
        if not Path(cwd).is_dir():
            raise NotADirectoryError(errno.ENOTDIR, "No such folder", os.fspath(cwd))
        program = Program(words, environment(env), None, columns, rows, keeping=Keeping(os.fspath(cwd)))
        self._bridge, self._name = Bridge(program, wait=False), Path(words[0]).name
        self._selection: Highlight | None = None
        self._is_closed = False

    def send(self, text: str) -> None:
        """Type this text. A newline is the Enter key."""
        self._open_bridge().type(text)

    def press(self, *names: str) -> None:
        """Press keys by name: `Enter`, `Down`, `F9`, `C-c`, `M-x`, or any one character."""
        for name in names:
            keys.encode(name)  # so that none is pressed if one is wrong
        for name in names:
            self._open_bridge().press(name)

    def wait(self, pattern: str | re.Pattern[str] | None = None, *, timeout_s: float = 10) -> Snapshot:
        """Until the program waits for input or has ended; or, given a regular expression, until the screen has it.

        Raises `TimeoutError`, and leaves the program running; or `EOFError`, if it ends with no match.
        """
        bridge, deadline = self._bridge, time.monotonic() + timeout_s
        if pattern is None:
            if not bridge.settle(timeout_s):
                raise TimeoutError(f"{self._name} did not ask for input within {timeout_s:g} s.")
            return self.snapshot()
        wanted = re.compile(pattern, re.MULTILINE) if isinstance(pattern, str) else pattern
        while True:
            is_idle = bridge.settle(0.02)
            if wanted.search((snapshot := self.snapshot()).text):
                return snapshot
            if bridge.ended:
                raise EOFError(f"{self._name} ended, and never showed {wanted.pattern!r}. It left:\n{snapshot}")
            if (left_s := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"{self._name} did not show {wanted.pattern!r} within {timeout_s:g} s:\n{snapshot}")
            if is_idle:
                bridge.read(min(left_s, 1))

    def snapshot(self) -> Snapshot:
        """The screen as it is now, without waiting."""
        self._bridge.catch_up()
        screen = self._bridge.screen
        frame = screen.snapshot()
        self._selection = selection(frame, highlights(frame), self._selection, has_cursor=screen.shows_cursor)
        return Snapshot(frame, self._selection.text if self._selection else None)

    def resize(self, columns: int, rows: int) -> None:
        _check_size(columns, rows)
        self._open_bridge().resize(columns, rows)

    @property
    def exit_status(self) -> int | None:
        """None while the program runs, and minus the signal if one ended it."""
        self._bridge.catch_up()
        return self._bridge.exit_status

    def close(self) -> None:
        self._is_closed = True
        self._bridge.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_bridge(self) -> Bridge:
        if self._is_closed:
            raise ValueError("The terminal is closed.")
        return self._bridge


def environment(given: Mapping[str, str] | None) -> dict[str, str]:
    """Ours, less what describes our own terminal, unless one is given."""
    ours = {name: value for name, value in os.environ.items() if name not in ("TERM", "COLUMNS", "LINES")}
    return {"TERM": "xterm-256color", **(ours if given is None else given)}


def _check_size(columns: int, rows: int) -> None:
    if not (2 <= columns <= _MAX_SIDE and 1 <= rows <= _MAX_SIDE):
        raise ValueError(f"A terminal has 2 to {_MAX_SIDE} columns and 1 to {_MAX_SIDE} rows, not {columns} by {rows}.")
