"""A terminal emulator, built on avt. It turns a program's output into rows of styled text, and does no I/O."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

import avt

from outlive.core.frame import PLAIN, Frame, Row, Style

# By cell width, where the placeholders start: private use characters, and unassigned ideographs, which count as wide.
_FIRST_PLACEHOLDER = {1: 0x10E000, 2: 0x3E000}
_MAX_CLUSTERS = 8000
_MAX_CLUSTER_CHARS = 8
# Fills the second cell of a wide character, so that a row can be both indexed by column and printed.
WIDE_FILLER = "\u200b"
# avt draws the DEC line-drawing dot as U+22C5, where xterm draws a middle dot.
_DEC_DOT, _MIDDLE_DOT = "\u22c5", "\u00b7"
# The sequences that avt neither answers nor reports: queries, changes of mode, and the reset.
_HANDLED_HERE = re.compile(r"\x1b(?:\[(>?0?[cq]|\??[56]n|18t|\??\d{1,5}\$p|[?\d;]{1,30}[hl])|(\]1[01];\?)|(c))")
_UNFINISHED = re.compile(r"\x1b(?:\[[ -?]{0,32}|[\]P^_X][^\x07\x18\x1a]*)?")
_PEN = attrgetter("pen")
_ALTERNATE = {"47", "1047", "1049"}
_FIXED_ANSWERS = {
    "c": "\x1b[?1;2c",
    ">c": "\x1b[>0;0;0c",
    ">q": "\x1bP>|Outlive\x1b\\",
    "5n": "\x1b[0n",
    "]10;?": "\x1b]10;rgb:e5e5/e5e5/e5e5\x1b\\",
    "]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\",
}


@lru_cache(maxsize=4096)
def is_mark(character: str) -> bool:
    """Whether a character, such as a combining accent, is drawn on the one before it and takes no cell of its own."""
    category = unicodedata.category(character)
    return (category in ("Mn", "Me", "Cf") and character != "\u00ad") or "\u1160" <= character <= "\u11ff"


class Clusters:
    """Maps a character with combining accents to one placeholder, so that the emulator avt gives it one cell.

    `spellings` maps each placeholder back to its text.
    """

    def __init__(self) -> None:
        self.spellings: dict[str, str] = {}
        self._placeholders: dict[str, str] = {}

    def join(self, drawn: str, marks: str, width: int) -> str:
        """Return the placeholder for the character `drawn`, which is `width` cells wide, with combining `marks` added.

        If no placeholder is left, return `drawn` without them.
        """
        cluster = (self.spellings.get(drawn, drawn) + marks)[:_MAX_CLUSTER_CHARS]
        if cluster not in self._placeholders and len(self._placeholders) < _MAX_CLUSTERS:
            placeholder = chr(_FIRST_PLACEHOLDER[width] + len(self._placeholders))
            self._placeholders[cluster] = placeholder
            self.spellings[placeholder] = cluster
        return self._placeholders.get(cluster, drawn)


class Screen:
    """An emulated screen. `is_alternate` is true while a full-screen program uses the alternate screen."""

    def __init__(self, columns: int, rows: int) -> None:
        self.is_alternate = False
        self._insert_mode = False
        self._unfinished = ""
        """The start of an escape sequence whose end has not arrived yet."""
        self._clusters = Clusters()
        self._vt = avt.Vt(columns, rows, 0)
        self._read_all()

    def feed(self, text: str) -> str:
        """Draw a program's output. Return the answers to any queries in it, to be sent back to the program."""
        answers = ""
        held = len(self._unfinished)
        start = 0
        for match in _HANDLED_HERE.finditer(self._unfinished + text):
            end = match.end() - held
            if end > 0:
                self._draw(text[start:end])
                answers += self._handle_sequence(match[1] or match[2] or "reset")
                start = end
        self._draw(text[start:])
        return answers

    def resize(self, columns: int, rows: int) -> None:
        self._vt.resize(columns, rows)
        self._read_all()

    @property
    def cursor(self) -> tuple[int, int]:
        """The cursor's position, as (column, row)."""
        cursor = self._vt.cursor
        return cursor.col, cursor.row

    @property
    def shows_cursor(self) -> bool:
        return self._vt.cursor.visible

    @property
    def application_keys(self) -> bool:
        """Whether the program has switched the cursor keys to application mode, in which they send other codes."""
        return self._vt.cursor_key_app_mode

    def line(self, y: int) -> str:
        """The text of row `y`. Much cheaper than a snapshot."""
        text = _text(self._vt[y])
        return "".join(map(self._expand, text)) if self._has_marks(text) else text

    def snapshot(self) -> Frame:
        """Return the whole screen. A row that has not changed is the same object as in the previous snapshot."""
        for y in self._touched:
            line = self._vt[y]
            if line != self._lines[y]:
                self._lines[y] = line
                self._rows[y] = self._row(line)
        self._touched.clear()
        return Frame(tuple(self._rows), self.cursor)

    def _read_all(self) -> None:
        self._lines = self._vt.view()
        self._rows = [self._row(line) for line in self._lines]
        self._touched: set[int] = set()

    def _handle_sequence(self, sequence: str) -> str:
        """Handle an escape sequence that the emulator leaves to us, and return the answer to send to the program.

        A query, such as for the cursor's position, has an answer. A change of mode is only recorded, and returns "".
        """
        columns, rows = self._vt.size
        x, y = self.cursor
        if sequence == "reset":
            self.is_alternate = self._insert_mode = False
        elif sequence[-1] in "hl":
            modes = set(sequence[:-1].lstrip("?").split(";"))
            is_on = sequence[-1] == "h"
            if sequence[0] == "?" and modes & _ALTERNATE:
                self.is_alternate = is_on
            elif sequence[0] != "?" and "4" in modes:
                self._insert_mode = is_on
        elif sequence.endswith("6n"):
            return f"\x1b[{sequence[:-2]}{y + 1};{min(x + 1, columns)}R"
        elif sequence.endswith("$p"):
            return f"\x1b[{sequence[:-2]};0$y"
        elif sequence == "18t":
            return f"\x1b[8;{rows};{columns}t"
        return _FIXED_ANSWERS.get(sequence.replace("0c", "c").replace("0q", "q"), "")

    def _draw(self, text: str) -> None:
        marks = "" if text.isascii() else "".join(filter(is_mark, set(text)))
        if not marks:
            self._feed_avt(text)
            return
        for index, part in enumerate(re.split(f"([{marks}]+)", text)):
            if index % 2:
                self._attach_marks(part.replace(WIDE_FILLER, ""))
            else:
                self._feed_avt(part)

    def _attach_marks(self, marks: str) -> None:
        """Attach combining marks to the character before the cursor."""
        x, y = self.cursor
        if marks and x and not self._unfinished:
            cells = self._vt[y].cells
            x -= 1 if cells[x - 1].width or x == 1 else 2
            drawn = self._clusters.join(cells[x].char, marks, max(1, cells[x].width))
            self._feed_avt(f"\x1b[{x + 1}G" + (f"\x1b[4l{drawn}\x1b[4h" if self._insert_mode else drawn))

    def _feed_avt(self, text: str) -> None:
        touched = self._vt.feed_str(text)[0]
        self._touched.update(touched)
        if not text.isascii():  # a wide character that wraps blanks the cell it leaves, which avt does not report
            self._touched.update(y - 1 for y in touched if y)
        text = self._unfinished + text
        unfinished = _UNFINISHED.fullmatch(text, max(0, text.rfind("\x1b")))
        self._unfinished = unfinished[0][:34] if unfinished else ""

    def _row(self, line: avt.Line) -> Row:
        text = _text(line)
        styles: list[Style] = []
        for pen, run in groupby(map(_PEN, line.cells)):
            styles += [PLAIN if pen.is_default() else _style(pen)] * len(list(run))
        if self._has_marks(text):
            cells = list(map(self._expand, text))
            text = "".join(cells)
            styles = [style for cell, style in zip(cells, styles, strict=True) for _ in cell]
        return Row(text, tuple(styles))

    def _has_marks(self, text: str) -> bool:
        return bool(self._clusters.spellings) and not text.isascii()

    def _expand(self, drawn: str) -> str:
        return self._clusters.spellings.get(drawn, drawn)


def cells(row: Row) -> list[tuple[str, Style]]:
    """Split a row into one (text, style) for each column. The second cell of a wide character has no text."""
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
    """A row's text as a user would copy it, without trailing spaces or the filler after each wide character."""
    return row.text.replace(WIDE_FILLER, "").rstrip()


def _text(line: avt.Line) -> str:
    text = line.text
    if text.isascii():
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
