"""One screen, in words."""

import re
from collections.abc import Iterator

from outlive.narration.panes import Layout, Pane
from outlive.terminal.highlights import Highlight, highlights, is_heading, selection
from outlive.terminal.screen import Screen, cells, row_text

_DRAWING = re.compile("[\u2500-\u259f]")
_RUN = re.compile(r"([^\w\s])\1{3,}")


class Picture:
    def __init__(self, screen: Screen, before: Highlight | None) -> None:
        self.frame = frame = screen.snapshot()
        found = highlights(frame)
        self.selected = selection(frame, found, before, has_cursor=screen.shows_cursor)
        self.layout = Layout(frame, [each for each in found if each != self.selected])
        self.cursor = frame.cursor if screen.shows_cursor else None
        self.rows = [sayable(row_text(row)) for row in frame.rows]

    @property
    def cursor_line(self) -> str:
        """Within the cursor's pane."""
        x, y = self.frame.cursor
        pane = self.layout.at(x, y)
        return sayable(self.layout.lines(pane)[y - pane.top])

    def place(self, *, with_line: bool = True) -> Iterator[str]:
        if self.selected:
            yield f"Selected: {sayable(self.selected.text)}"
        elif self.cursor and with_line:
            yield f"Row {self.cursor[1] + 1}, column {self.cursor[0] + 1}: {self.cursor_line or 'blank'}"
        elif self.cursor:
            x, y = self.cursor
            under = "".join(text for text, _ in cells(self.frame.rows[y])[x : x + 1])
            yield f"Column {x + 1}: {under.strip() or 'space'}"

    def panes(self) -> Iterator[str]:
        panes = self.layout.panes
        yield f"{len(panes)} pane{'s' * (len(panes) > 1)}."
        for number, pane in enumerate(panes if len(panes) > 1 else (), 1):
            side = f", columns {pane.left + 1} to {pane.right}" * (pane.right - pane.left < self.layout.whole.right)
            first = next((f"begins: {line}" for line in self.read(pane)), "is empty.")
            if pane.top and is_heading(above := self.rows[pane.top - 1]):
                first = f"is headed: {above}"
            yield f"Pane {number}, rows {pane.top + 1} to {pane.bottom}{side}, {first}"

    @property
    def pane_number(self) -> int | None:
        """Of the one that has the cursor."""
        pane = self.layout.at(*self.cursor) if self.cursor else None
        return self.layout.panes.index(pane) + 1 if pane in self.layout.panes else None

    def read_all(self) -> Iterator[str]:
        """Panes that stand side by side are read one after the other."""
        panes = self.layout.panes
        if not any(pane.left for pane in panes):
            yield from self.read()
            return
        for number, pane in enumerate(panes, 1):
            yield from (f"Pane {number}:", *self.read(pane))
        yield from (row for y, row in enumerate(self.rows) if row and not any(p.top <= y < p.bottom for p in panes))

    def read(self, pane: Pane | None = None) -> list[str]:
        return [line for line in map(sayable, self.layout.lines(pane or self.layout.whole)) if line]


def sayable(text: str) -> str:
    """Without the frames, meters and filler that a voice would spell out, such as Vim's tildes."""
    words = " ".join(_RUN.sub(" ", _DRAWING.sub(" ", text)).split())
    return words if words.strip("~| ") else ""
