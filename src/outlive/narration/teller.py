"""Tells what a program has changed since it was last told."""

import re
from collections import Counter
from collections.abc import Iterator

from outlive.narration.picture import Picture, sayable
from outlive.terminal.highlights import Highlight, is_reading, without_readings
from outlive.terminal.printed import Printed
from outlive.terminal.screen import Screen

_MOST_CHARS = 2000
# Some programs, such as top, draw all over the screen without asking for the alternate one.
_GOES_HOME = re.compile(r"\x1b\[(?:\d*;\d*)?H")


class Teller:
    def __init__(self) -> None:
        self._printed, self._has_lines, self._has_drawn = Printed(_MOST_CHARS), False, False
        self._before: Picture | None = None
        self._was_full = self._has_heard = False

    def hear(self, text: str) -> str:
        self._printed.add(text)
        self._has_heard = True
        self._has_lines |= "\n" in text
        self._has_drawn |= bool(_GOES_HOME.search(text))
        return text

    def picture(self, screen: Screen) -> Picture:
        return Picture(screen, self._before.selected if self._before else None)

    def news(self, screen: Screen, *, asked: bool) -> list[str]:
        """Unless it was `asked` for by a key, a change of figures alone is no news."""
        if not self._has_heard:
            return []
        now, before, self._has_heard = self.picture(screen), self._before, False
        if screen.is_alternate and not self._was_full:
            lines = [*_opening(now)]
        elif self._was_full and not screen.is_alternate:
            lines = ["The full screen has closed.", *self._output(now, None)]
        elif screen.is_alternate or self._has_drawn:
            lines = [*(_changes(before, now, asked=asked) if before else _opening(now))]
        else:
            lines = [*self._output(now, before)]
        self._before, self._was_full = now, screen.is_alternate
        # What comes next belongs to the full screen, until that closes.
        self._printed, self._has_lines, self._has_drawn = Printed(_MOST_CHARS), False, False
        self._printed.add("\x1b[?1049h" * screen.is_alternate)
        return lines

    def _output(self, now: Picture, before: Picture | None) -> Iterator[str]:
        if self._has_lines or not before:
            yield from filter(None, map(sayable, self._printed.text(_MOST_CHARS).split("\n")))
        elif now.cursor_line != before.cursor_line:
            yield now.cursor_line or "blank"
        elif now.cursor != before.cursor:
            yield from now.place(with_line=False)


def _opening(now: Picture) -> Iterator[str]:
    rows = now.read()
    yield f"Full screen. At the top: {rows[0]}" if rows else "Full screen, empty."
    if len(now.layout.panes) > 1:
        yield from now.panes()
    if len(rows) > 1:
        yield f"At the bottom: {rows[-1]}"
    yield from now.place()


def _changes(before: Picture, now: Picture, *, asked: bool) -> Iterator[str]:
    is_divided_anew = len(now.layout.panes) != len(before.layout.panes)
    if is_divided_anew:
        yield from now.panes()
    if len(now.layout.panes) > 1 and now.pane_number not in (None, before.pane_number):
        yield f"In pane {now.pane_number}."
    yield from _moves(before, now, asked=asked)
    if not is_divided_anew:
        yield from _new_rows(before, now, with_figures=asked and not now.selected)


def _moves(before: Picture, now: Picture, *, asked: bool) -> Iterator[str]:
    if now.selected:
        if _identity(now.selected) != _identity(before.selected):
            yield from now.place()
    elif now.cursor:
        is_on_another_row = not before.cursor or now.cursor[1] != before.cursor[1]
        is_rewritten = _shape(now.cursor_line, exact=asked) != _shape(before.cursor_line, exact=asked)
        if is_on_another_row or is_rewritten or now.cursor != before.cursor:
            yield from now.place(with_line=is_on_another_row or is_rewritten)


def _new_rows(before: Picture, now: Picture, *, with_figures: bool) -> Iterator[str]:
    """Wherever they were, so that of a scrolled screen only what came into view is read."""
    known = Counter(_shape(row, exact=with_figures) for row in before.rows)
    own_row = now.selected.row if now.selected else now.cursor[1] if now.cursor else None
    for y, row in enumerate(now.rows):
        known[shape := _shape(row, exact=with_figures)] -= 1
        if row and known[shape] < 0 and y != own_row and (with_figures or not is_reading(row)):
            yield row


def _shape(row: str, *, exact: bool) -> str:
    return row if exact else re.sub(r"\d+", "0", row)


def _identity(selected: Highlight | None) -> str | None:
    return without_readings(selected.text) if selected else None
