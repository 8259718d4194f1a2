"""A terminal emulator: text in, styled cells and answers out. Does no I/O."""

import re

import avt

from outlive.core.frame import PLAIN, Frame, Row, Style
from outlive.terminal.clusters import Clusters, is_mark

# Stands in the second cell of a wide character, so that a row can be both indexed by column and printed.
WIDE_FILLER = "\u200b"
# avt draws the DEC line-drawing dot as U+22C5, where xterm draws a middle dot.
_DEC_DOT, _MIDDLE_DOT = "\u22c5", "\u00b7"
# Questions, changes of mode, and the reset: what avt does not answer or tell.
_NOTABLE = re.compile(r"\x1b(?:\[(>?0?[cq]|\??[56]n|18t|\??\d{1,5}\$p|[?\d;]{1,30}[hl])|(\]1[01];\?)|(c))")
_UNFINISHED = re.compile(r"\x1b(?:\[[ -?]{0,32}|[\]P^_X][^\x07\x18\x1a]*)?")
_ALTERNATE = {"47", "1047", "1049"}
_FIXED_ANSWERS = {
    "c": "\x1b[?1;2c",
    ">c": "\x1b[>0;0;0c",
    ">q": "\x1bP>|Outlive\x1b\\",
    "5n": "\x1b[0n",
    "]10;?": "\x1b]10;rgb:e5e5/e5e5/e5e5\x1b\\",
    "]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\",
}


class Screen:
    def __init__(self, columns: int, rows: int) -> None:
        self.is_alternate = False
        self._inserts = False
        self._unfinished = ""
        """The start of an escape sequence whose end has yet to come."""
        self._clusters = Clusters()
        self._vt = avt.Vt(columns, rows, 0)
        self._read_all()

    def feed(self, text: str) -> str:
        """Gives the answers to what the text asks of the terminal."""
        answers, held, start = "", len(self._unfinished), 0
        for match in _NOTABLE.finditer(self._unfinished + text):
            if (end := match.end() - held) > 0:
                self._draw(text[start:end])
                answers, start = answers + self._heed(match[1] or match[2] or "reset"), end
        self._draw(text[start:])
        return answers

    def resize(self, columns: int, rows: int) -> None:
        self._vt.resize(columns, rows)
        self._read_all()

    @property
    def cursor(self) -> tuple[int, int]:
        cursor = self._vt.cursor
        return cursor.col, cursor.row

    @property
    def shows_cursor(self) -> bool:
        return self._vt.cursor.visible

    @property
    def application_keys(self) -> bool:
        """Whether the program has asked for the arrow keys' other spelling."""
        return self._vt.cursor_key_app_mode

    def line(self, y: int) -> str:
        """One row's text, at a small part of a snapshot's cost."""
        return "".join(map(self._spell, text)) if self._has_marks(text := _text(self._vt[y])) else text

    def snapshot(self) -> Frame:
        """A row that has not changed is the same object as in the last snapshot."""
        for y in self._touched:
            line = self._vt[y]
            if line != self._lines[y]:
                self._lines[y], self._rows[y] = line, self._row(line)
        self._touched.clear()
        return Frame(tuple(self._rows), self.cursor)

    def _read_all(self) -> None:
        self._lines = self._vt.view()
        self._rows = [self._row(line) for line in self._lines]
        self._touched: set[int] = set()

    def _heed(self, sequence: str) -> str:
        (columns, rows), (x, y) = self._vt.size, self.cursor
        if sequence == "reset":
            self.is_alternate = self._inserts = False
        elif sequence[-1] in "hl":
            modes, is_on = set(sequence[:-1].lstrip("?").split(";")), sequence[-1] == "h"
            if sequence[0] == "?" and modes & _ALTERNATE:
                self.is_alternate = is_on
            elif sequence[0] != "?" and "4" in modes:
                self._inserts = is_on
        elif sequence.endswith("6n"):
            return f"\x1b[{sequence[:-2]}{y + 1};{min(x + 1, columns)}R"
        elif sequence.endswith("$p"):
            return f"\x1b[{sequence[:-2]};0$y"
        elif sequence == "18t":
            return f"\x1b[8;{rows};{columns}t"
        return _FIXED_ANSWERS.get(sequence.replace("0c", "c").replace("0q", "q"), "")

    def _draw(self, text: str) -> None:
        if text.isascii() or not (marks := "".join(filter(is_mark, set(text)))):
            self._pass_on(text)
            return
        for index, part in enumerate(re.split(f"([{marks}]+)", text)):
            if index % 2:
                self._mark(part.replace(WIDE_FILLER, ""))
            else:
                self._pass_on(part)

    def _mark(self, marks: str) -> None:
        x, y = self.cursor
        if marks and x and not self._unfinished:
            cells = self._vt[y].cells
            x -= 1 if cells[x - 1].width or x == 1 else 2
            drawn = self._clusters.join(cells[x].char, marks, max(1, cells[x].width))
            self._pass_on(f"\x1b[{x + 1}G" + (f"\x1b[4l{drawn}\x1b[4h" if self._inserts else drawn))

    def _pass_on(self, text: str) -> None:
        touched = self._vt.feed_str(text)[0]
        self._touched.update(touched)
        if not text.isascii():  # a wide character that wraps blanks the cell it leaves, and avt does not say so
            self._touched.update(y - 1 for y in touched if y)
        text = self._unfinished + text
        unfinished = _UNFINISHED.fullmatch(text, max(0, text.rfind("\x1b")))
        self._unfinished = unfinished[0][:34] if unfinished else ""

    def _row(self, line: avt.Line) -> Row:
        text = _text(line)
        styles = [PLAIN if (pen := cell.pen).is_default() else _style(pen) for cell in line.cells]
        if self._has_marks(text):
            cells = list(map(self._spell, text))
            text, styles = "".join(cells), [style for cell, style in zip(cells, styles, strict=True) for _ in cell]
        return Row(text, tuple(styles))

    def _has_marks(self, text: str) -> bool:
        return bool(self._clusters.spellings) and not text.isascii()

    def _spell(self, drawn: str) -> str:
        return self._clusters.spellings.get(drawn, drawn)


def cells(row: Row) -> list[tuple[str, Style]]:
    """One for each column: a character with its marks, or nothing in the second half of a wide one."""
    found: list[tuple[str, Style]] = []
    for character, style in zip(row.text, row.styles, strict=True):
        if character == WIDE_FILLER:
            found.append(("", style))
        elif found and is_mark(character):
            found[-1] = found[-1][0] + character, found[-1][1]
        else:
            found.append((character, style))
    return found


def row_text(row: Row) -> str:
    """As a person would copy it."""
    return row.text.replace(WIDE_FILLER, "").rstrip()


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
