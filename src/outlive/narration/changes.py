"""Describes what a program has changed on its screen since the last description."""

import re
from collections import Counter
from collections.abc import Iterator

from outlive.narration.snapshot import Snapshot, read_lines, speakable
from outlive.narration.tables import find_tables
from outlive.terminal.highlights import Highlight, has_live_figure, without_live_figures
from outlive.terminal.output import OutputBuffer
from outlive.terminal.screen import Screen

_MAX_CHARS = 2000
_LEFT_OUT = re.compile(r"\[about [\d,]+ characters left out\]")
_KEPT_LINES = 100
# Enough for several screens, of which only the start and the end are read out.
_KEPT_CHARS = 16_000
# Some programs, such as top, draw all over the screen without asking for the alternate one.
_CURSOR_JUMP = re.compile(r"\x1b\[(?:\d*;\d*)?H")


class ChangeReporter:
    """Follows a program's output, and describes what is new: printed lines, or changes to a full screen."""

    def __init__(self) -> None:
        self._before: Snapshot | None = None
        self._was_full = False
        # Earlier plain output, which may hold the heading of a table that is still being printed.
        self._earlier: list[str] = []
        self._printed_rows: dict[str, str] = {}
        self._forget_output()

    def _forget_output(self) -> None:
        self._printed = OutputBuffer(_MAX_CHARS)
        self.latest_output = ""
        """The end of the raw output since the last description."""
        self._has_output = False
        self._has_lines = False
        self._has_drawn = False

    def on_output(self, text: str) -> str:
        """Take note of the program's raw output, and return it unchanged."""
        self._printed.add(text)
        self.latest_output = (self.latest_output + text)[-_KEPT_CHARS:]
        self._has_output = True
        self._has_lines |= "\n" in text
        self._has_drawn |= bool(_CURSOR_JUMP.search(text))
        return text

    def snapshot(self, screen: Screen) -> Snapshot:
        return Snapshot(screen, self._before, self._printed_rows)

    def describe_changes(self, screen: Screen, *, asked: bool) -> list[str]:
        """Return lines of narration for what has changed on `screen` since the last call.

        `asked` means that the user has just sent keys. Without it, a change in numbers alone, as on a clock, is left
        out.
        """
        if not self._has_output:
            return []
        now, before = self.snapshot(screen), self._before
        if screen.is_alternate and not self._was_full:
            lines = [*_opening(now)]
        elif self._was_full and not screen.is_alternate:
            lines = ["The full screen has closed.", *self._output(now, None)]
        elif screen.is_alternate or self._has_drawn:
            lines = [*(_changes(before, now, asked=asked) if before else _opening(now))]
        else:
            lines = [*self._output(now, before)]
        self._before = now
        self._was_full = screen.is_alternate
        self._forget_output()
        if screen.is_alternate:
            # Mark the output that follows as the full screen's, so that it is not read out as printed lines.
            self._printed.add("\x1b[?1049h")
        return lines

    def _output(self, now: Snapshot, before: Snapshot | None) -> Iterator[str]:
        """Describe plain output: new lines, or else an edit or a cursor move on the current line."""
        if self._has_lines or not before:
            yield from filter(None, self._read_printed(now.layout.whole.right))
        elif now.cursor_line != before.cursor_line:
            yield now.cursor_line or "blank"
        elif now.cursor != before.cursor:
            yield from now.describe_position(with_line=False)

    def _read_printed(self, width: int) -> list[str]:
        """Word the lines just printed. Note the table rows, which may wrap or lose their heading on the screen."""
        new = self._printed.text(_KEPT_CHARS).expandtabs().split("\n")
        lines = [*self._earlier, *(line for line in new if not _LEFT_OUT.fullmatch(line))]
        said = dict(zip(lines, read_lines(lines), strict=True))
        self._printed_rows = {line[:width].rstrip(): text for line, text in said.items() if text != speakable(line)}
        starts = [table.heading for table in find_tables(lines) if table.heading < len(lines) - _KEPT_LINES]
        heading = lines[starts[-1] : len(lines) - _KEPT_LINES][:2] if starts else []
        self._earlier = [*heading, *lines[-_KEPT_LINES:]]
        told = self._printed.text(_MAX_CHARS).expandtabs().split("\n")
        return [said.get(line) or speakable(line) for line in told]


def _opening(now: Snapshot) -> Iterator[str]:
    """Describe a full screen that has just opened: its top, panes, bottom and cursor."""
    rows = now.read()
    yield f"Full screen. At the top: {rows[0]}" if rows else "Full screen, empty."
    if len(now.layout.panes) > 1:
        yield from now.panes()
    if len(rows) > 1:
        yield f"At the bottom: {', '.join(now.key_bars.values()) or rows[-1]}"
    yield from now.describe_position()


def _changes(before: Snapshot, now: Snapshot, *, asked: bool) -> Iterator[str]:
    """Describe how a full screen has changed: its panes, the selection or cursor, and any new rows."""
    is_divided_anew = len(now.layout.panes) != len(before.layout.panes)
    if is_divided_anew:
        yield from now.panes()
    if len(now.layout.panes) > 1 and now.pane_number not in (None, before.pane_number):
        yield f"In pane {now.pane_number}."
    yield from _moves(before, now, asked=asked)
    if not is_divided_anew:
        yield from _new_rows(before, now, with_numbers=asked and not now.selected)


def _moves(before: Snapshot, now: Snapshot, *, asked: bool) -> Iterator[str]:
    """Yield a sentence on where the selection or the cursor now is, if it has moved or its line has changed.

    A change only in that line's numbers counts if `asked`, which means that the user has just sent keys.
    """
    if now.selected:
        if _identity(now.selected) != _identity(before.selected):
            yield from now.describe_position()
    elif now.cursor:
        is_on_another_row = not before.cursor or now.cursor[1] != before.cursor[1]
        is_rewritten = _shape(now.cursor_line, exact=asked) != _shape(before.cursor_line, exact=asked)
        if is_on_another_row or is_rewritten or now.cursor != before.cursor:
            yield from now.describe_position(with_line=is_on_another_row or is_rewritten)


def _new_rows(before: Snapshot, now: Snapshot, *, with_numbers: bool) -> Iterator[str]:
    """Yield the rows that were nowhere on the screen before, so that after a scroll only the new rows are read.

    Unless `with_numbers`, a row is left out if only its numbers are new, or if it has a figure such as a clock.
    """
    known = Counter(_shape(row, exact=with_numbers) for row in before.rows)
    cursor_row = now.cursor[1] if now.cursor else None
    own_row = now.selected.row if now.selected else cursor_row
    for y, row in enumerate(now.rows):
        shape = _shape(row, exact=with_numbers)
        known[shape] -= 1
        if row and known[shape] < 0 and y != own_row and (with_numbers or not has_live_figure(row)):
            yield now.readings[y]


def _shape(row: str, *, exact: bool) -> str:
    """Return a screen row with every number replaced by 0, so that comparing rows ignores numbers, unless `exact`."""
    return row if exact else re.sub(r"\d+", "0", row)


def _identity(selected: Highlight | None) -> str | None:
    """The selection's text without its changing numbers, to tell whether the selection has moved."""
    return without_live_figures(selected.text) if selected else None
