"""A terminal emulator: text in, styled cells out. Does no I/O."""

import avt

from outlive.core.frame import PLAIN, Frame, Row, Style

# Stands in the second cell of a wide character, so that a row can be both indexed by column and printed.
WIDE_FILLER = "\u200b"
# avt draws the DEC line-drawing dot as U+22C5, where xterm draws a middle dot.
_DEC_DOT, _MIDDLE_DOT = "\u22c5", "\u00b7"


class Screen:
    def __init__(self, columns: int, rows: int) -> None:
        self._vt = avt.Vt(columns, rows, 0)
        self._lines = self._vt.view()
        self._rows = [_row(line) for line in self._lines]
        self._touched: set[int] = set()

    def feed(self, text: str) -> None:
        touched = self._vt.feed_str(text)[0]
        self._touched.update(touched)
        if not text.isascii():  # a wide character that wraps blanks the cell it leaves, and avt does not say so
            self._touched.update(y - 1 for y in touched if y)

    @property
    def cursor(self) -> tuple[int, int]:
        cursor = self._vt.cursor
        return cursor.col, cursor.row

    def line(self, y: int) -> str:
        """One row's text, at a small part of a snapshot's cost."""
        return _text(self._vt[y])

    def snapshot(self) -> Frame:
        """A row that has not changed is the same object as in the last snapshot."""
        for y in self._touched:
            line = self._vt[y]
            if line != self._lines[y]:
                self._lines[y], self._rows[y] = line, _row(line)
        self._touched.clear()
        return Frame(tuple(self._rows), self.cursor)


def _row(line: avt.Line) -> Row:
    return Row(_text(line), tuple([PLAIN if (pen := cell.pen).is_default() else _style(pen) for cell in line.cells]))


def _text(line: avt.Line) -> str:
    if (text := line.text).isascii():
        return text
    return "".join(cell.char if cell.width else WIDE_FILLER for cell in line.cells).replace(_DEC_DOT, _MIDDLE_DOT)


def _style(pen: avt.Pen) -> Style:
    return Style(
        _colour(pen.foreground),
        _colour(pen.background),
        pen.bold,
        pen.faint,
        pen.italic,
        pen.underline,
        pen.strikethrough,
        pen.blink,
        pen.inverse,
    )


def _colour(colour: avt.Color | None) -> int | str | None:
    if isinstance(colour, avt.Color.Indexed):
        return colour[0]
    if isinstance(colour, avt.Color.RGB):
        return f"#{colour[0]:02x}{colour[1]:02x}{colour[2]:02x}"
    return None
