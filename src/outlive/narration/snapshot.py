"""Divides one terminal screen into panes, and describes it in words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from outlive.core.frame import PLAIN, Frame
from outlive.narration.key_bars import read_key_bar
from outlive.narration.tables import Table, find_tables
from outlive.terminal.highlights import Highlight, highlights, is_heading, selection
from outlive.terminal.screen import Screen, cells, row_text

_VERTICAL = set("│┃║├┤┼┬┴|")
_HORIZONTAL = set("─━═├┤┼┬┴┌┐└┘╭╮╰╯")
_MIN_PANE_ROWS = 3
# A line or bar divides an area if it crosses at least this fraction of it.
_MIN_COVERAGE = 0.8
_BOX_DRAWING = re.compile("[\u2500-\u259f]")
_REPEATED_SYMBOL = re.compile(r"([^\w\s])\1{3,}")
# Without Unicode, htop marks its sorted column with a plus or a minus.
_SORT_MARK = re.compile(r"[△▽▲▼]|-|(?<!TIME)\+")
# A table's heading and this many of its rows are kept, to name the cells of later rows once it has scrolled away.
_KEPT_ROWS = 5

CursorPlace = Literal["hidden", "shown", "on a bar", "on the last row", "at the end of the line"]


class Pane(NamedTuple):
    """A rectangle of the screen. `bottom` and `right` are the first row and column beyond it."""

    top: int
    left: int
    bottom: int
    right: int

    def holds(self, x: int, y: int) -> bool:
        return self.left <= x <= self.right and self.top <= y < self.bottom


class Layout:
    """Splits a screen into `panes`, at drawn lines and at `bars`: highlighted stretches such as status lines."""

    def __init__(self, frame: Frame, bars: Sequence[Highlight]) -> None:
        self._grid = [[text for text, _ in cells(row)] for row in frame.rows]
        self._bars = bars
        self.whole = Pane(0, 0, len(self._grid), len(self._grid[0]))
        self.panes = list(self._divide(self.whole)) or [self.whole]

    def lines(self, pane: Pane) -> list[str]:
        return ["".join(row[pane.left : pane.right]).rstrip() for row in self._grid[pane.top : pane.bottom]]

    def at(self, x: int, y: int) -> Pane:
        """The pane that holds the cell (x, y), or the whole screen if none does."""
        return next((pane for pane in self.panes if pane.holds(x, y)), self.whole)

    def _divide(self, area: Pane) -> Iterator[Pane]:
        """Split `area` at its vertical dividers, or else its horizontal ones, recursively. Slivers are dropped."""
        top, left, bottom, right = area
        if bottom - top < _MIN_PANE_ROWS or right - left < 2:
            return
        if columns := [x for x in range(left, right) if self._is_vertical_divider(x, area)]:
            for before, after in pairwise([left - 1, *columns, right]):
                yield from self._divide(Pane(top, before + 1, bottom, after))
        elif rows := [y for y in range(top, bottom) if self._is_horizontal_divider(y, area)]:
            for before, after in pairwise([top - 1, *rows, bottom]):
                yield from self._divide(Pane(before + 1, left, after, right))
        else:
            yield area

    def _is_vertical_divider(self, x: int, area: Pane) -> bool:
        """Whether column `x` is a dividing line within `area`."""
        count = sum(row[x] in _VERTICAL for row in self._grid[area.top : area.bottom])
        return count >= _MIN_COVERAGE * (area.bottom - area.top)

    def _is_horizontal_divider(self, y: int, area: Pane) -> bool:
        """Whether row `y` is a dividing line or a highlighted bar within `area`."""
        drawn = sum(cell in _HORIZONTAL for cell in self._grid[y][area.left : area.right])
        bars = [bar for bar in self._bars if bar.row == y and bar.start < area.right and bar.end > area.left]
        # A highlight that starts further in is no divider, but the selection of a list that has lost the focus.
        lit = sum(min(bar.end, area.right) - bar.start for bar in bars) if bars and bars[0].start <= area.left else 0
        return max(drawn, lit) >= _MIN_COVERAGE * (area.right - area.left)


class Snapshot:
    """A snapshot of a screen, with its panes, selection, cursor and tables.

    `before` is the previous snapshot. `printed` has the reading of table rows that were printed as plain output, by the
    part that fits on one row of the screen.
    """

    def __init__(self, screen: Screen, before: "Snapshot | None", printed: Mapping[str, str]) -> None:
        self.frame = frame = screen.snapshot()
        self.is_full_screen = screen.is_alternate
        self._highlights = found = highlights(frame)
        # A list's selection can have several colours: htop's is yellow after a search, and its menus' is not.
        earlier: list[Highlight] = before.selections if before else []
        colours = {each.background for each in found}
        like = next((each for each in earlier if each.background in colours), None)
        # The sorted column's name is highlighted like a selection.
        items = [each for each in found if not is_heading(row_text(frame.rows[each.row]))]
        self.selected = selection(frame, items, like, has_cursor=screen.shows_cursor)
        latest = [self.selected] if self.selected else []
        others = [each for each in earlier if not latest or each.background != latest[0].background]
        self.selections: list[Highlight] = latest + others
        """The last selection in each colour, newest first."""
        self.layout = Layout(frame, [each for each in found if each != self.selected])
        self.cursor = frame.cursor if screen.shows_cursor else None
        self._lines = [*map(self._without_sort_mark, range(len(frame.rows)))]
        self.rows = [*map(speakable, self._lines)]
        self._printed = {} if screen.is_alternate else printed
        self._above: list[str] = before.table_start if before and before.is_full_screen and screen.is_alternate else []

    def _without_sort_mark(self, y: int) -> str:
        """The text of a row, without the mark that joins the heading of htop's sorted column to the next one."""
        text = row_text(self.frame.rows[y])
        is_styled = any(style != PLAIN for style in self.frame.rows[y].styles)
        return _SORT_MARK.sub(" ", text) if self.is_full_screen and is_heading(text) and is_styled else text

    @cached_property
    def _tables(self) -> list[Table]:
        """The tables on the screen. Their lines are counted from the start of `_above`."""
        lines = self._lines.copy()
        if self.cursor and not self.selected and (not self.is_full_screen or self.cursor[1] == len(lines) - 1):
            lines[self.cursor[1]] = ""  # a prompt
        return [each for each in find_tables([*self._above, *lines]) if max(each.rows) >= len(self._above)]

    @property
    def table_start(self) -> list[str]:
        """The first lines of the last table on the screen."""
        start = self._tables[-1].heading if self._tables else None
        return (
            [] if start is None else [*self._above, *self._lines][start : max(self._tables[-1].rows) + 1][:_KEPT_ROWS]
        )

    @property
    def columns(self) -> list[str]:
        """The column names of the last table on the screen."""
        return [name for table in self._tables[-1:] for name in table.names if name]

    @cached_property
    def key_bars(self) -> dict[int, str]:
        """The reading of each row that lists keys, by its index."""
        rows = sorted({each.row for each in self._highlights})
        return {y: bar for y in rows if (bar := read_key_bar(self.frame.rows[y]))}

    @cached_property
    def readings(self) -> list[str]:
        """What to say for each row: a table's row has its column names, and a bar's keys are apart."""
        said = {y - len(self._above): text for table in self._tables for y, text in table.readings().items()}
        said |= {y: self._printed[line] for y, line in enumerate(self._lines) if line in self._printed}
        said |= self.key_bars
        return [speakable(said.get(y, line)) for y, line in enumerate(self._lines)]

    @property
    def current_line(self) -> str:
        """The reading of the cursor's line or, where there is no cursor, of the selection."""
        if self.selected and not self.cursor:
            return self._read_part(self.selected.row, self.selected.text)
        return self._read_part(self.frame.cursor[1], self.cursor_line)

    def _read_part(self, y: int, text: str) -> str:
        return self.readings[y] if speakable(text) == self.rows[y] else speakable(text)

    @property
    def first_row(self) -> str:
        """The reading of the top row or, under a highlighted heading such as top's, of the table's first row."""
        lit = {each.row + len(self._above) for each in self._highlights if is_heading(each.text)}
        firsts = (min(table.rows) - len(self._above) for table in self._tables if table.heading in lit)
        return self.readings[next(firsts, 0)]

    def rows_with(self, text: str) -> list[str]:
        """The readings of the rows that contain `text`, in capitals or not."""
        return [said for said, line in zip(self.readings, self._lines, strict=True) if text.lower() in line.lower()]

    def shows(self, pattern: str) -> bool:
        """Whether the screen's text matches a regular expression, in which `^` and `$` match on each row."""
        return bool(re.search(pattern, "\n".join(self._lines), re.MULTILINE))

    def menu_item(self, title: str) -> str | None:
        """The first word of what is selected in the menu whose title matches the pattern `title`."""
        top = next((y for y, line in enumerate(self._lines) if re.search(title, line)), len(self._lines))
        lit = [each for each in self._highlights if each.row > top and each.row not in self.key_bars]
        # A list beside the menu may have a selection too.
        item = min(lit, key=lambda each: each.start, default=None)
        return item.text.lstrip("* ").partition(" ")[0] if item else None

    def cursor_places(self) -> Iterator[CursorPlace]:
        """Yield each description that fits the cursor, by which a program's modes are told apart."""
        if not self.cursor:
            yield "hidden"
            return
        yield "shown"
        x, y = self.cursor
        if y == len(self.rows) - 1:
            yield "on the last row"
        if any(
            each.row == y and each.start == 0 and each.end == len(self.frame.rows[y].text) for each in self._highlights
        ):
            yield "on a bar"
        if not "".join(text for text, _ in cells(self.frame.rows[y])[x:]).strip():
            yield "at the end of the line"

    def word_at_cursor(self) -> tuple[int, int]:
        """How many letters of the word at the cursor come before it, and how many from it on."""
        x, y = self.frame.cursor
        letters = [text[:1] for text, _ in cells(self.frame.rows[y])]
        before, rest = (re.split(r"\W", "".join(side))[0] for side in (reversed(letters[:x]), letters[x:]))
        return len(before), len(rest)

    def has_recoloured(self, length: int) -> bool:
        """Whether the text just typed, of `length` characters, has another style than the prompt before it."""
        x, y = self.frame.cursor
        styles = [style for text, style in cells(self.frame.rows[y])[:x] if text]
        return len(set(styles[-length - 1 :])) > 1

    @property
    def cursor_line(self) -> str:
        """The text of the cursor's row, within the cursor's pane."""
        x, y = self.frame.cursor
        pane = self.layout.at(x, y)
        return speakable(self.key_bars.get(y) or self.layout.lines(pane)[y - pane.top])

    def describe_position(self, *, with_line: bool = True) -> Iterator[str]:
        """Say where the user is: the selection, or else the cursor's row and column.

        Without `with_line`, it gives only the column and the character under the cursor.
        """
        if self.selected:
            yield f"Selected: {self._read_part(self.selected.row, self.selected.text)}"
        elif self.cursor and with_line:
            yield f"Row {self.cursor[1] + 1}, column {self.cursor[0] + 1}: {self.cursor_line or 'blank'}"
        elif self.cursor:
            x, y = self.cursor
            under = "".join(text for text, _ in cells(self.frame.rows[y])[x : x + 1])
            yield f"Column {x + 1}: {under.strip() or 'space'}"

    def panes(self) -> Iterator[str]:
        """Say how many panes there are and, if there are several, where each lies and how it begins."""
        panes = self.layout.panes
        if len(panes) == 1:
            yield "1 pane."
            return
        yield f"{len(panes)} panes."
        for number, pane in enumerate(panes, 1):
            is_narrow = pane.right - pane.left < self.layout.whole.right
            side = f", columns {pane.left + 1} to {pane.right}" if is_narrow else ""
            first = next((f"begins: {line}" for line in self.read(pane)), "is empty.")
            if pane.top and is_heading(self.rows[pane.top - 1]):
                first = f"is headed: {self.rows[pane.top - 1]}"
            yield f"Pane {number}, rows {pane.top + 1} to {pane.bottom}{side}, {first}"

    @property
    def pane_number(self) -> int | None:
        """The number, from 1, of the pane that has the cursor, if any has."""
        pane = self.layout.at(*self.cursor) if self.cursor else None
        return self.layout.panes.index(pane) + 1 if pane in self.layout.panes else None

    def read_all(self) -> Iterator[str]:
        """Yield the whole screen's text. Panes that stand side by side are read one after the other."""
        panes = self.layout.panes
        if not any(pane.left for pane in panes):
            yield from self.read()
            return
        for number, pane in enumerate(panes, 1):
            yield from (f"Pane {number}:", *self.read(pane))
        yield from (row for y, row in enumerate(self.rows) if row and not any(p.top <= y < p.bottom for p in panes))

    def read(self, pane: Pane | None = None) -> list[str]:
        """The non-empty lines of `pane`, or of the whole screen."""
        top, left, bottom, right = pane = pane or self.layout.whole
        is_narrow = right - left < self.layout.whole.right
        return [
            line for line in (read_lines(self.layout.lines(pane)) if is_narrow else self.readings[top:bottom]) if line
        ]


def read_lines(lines: Sequence[str]) -> list[str]:
    """What to say for each of `lines`, with column names for those that are a table's rows."""
    said = {y: text for table in find_tables(lines) for y, text in table.readings().items()}
    return [speakable(said.get(y, line)) for y, line in enumerate(lines)]


def speakable(text: str) -> str:
    """Strip the box drawing, meters and filler, such as Vim's tildes, that a voice would spell out."""
    words = " ".join(_REPEATED_SYMBOL.sub(" ", _BOX_DRAWING.sub(" ", text)).split())
    return words if words.strip("~| ") else ""
