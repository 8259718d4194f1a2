"""The parts into which lines and bars divide a screen."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from outlive.core.frame import Frame
from outlive.terminal.highlights import Highlight
from outlive.terminal.screen import cells

_UPRIGHT, _LEVEL = set("│┃║├┤┼┬┴|"), set("─━═├┤┼┬┴┌┐└┘╭╮╰╯")
_LEAST_ROWS, _MOST = 3, 0.8


class Pane(NamedTuple):
    """`bottom` and `right` are the first row and column beyond it."""

    top: int
    left: int
    bottom: int
    right: int

    def holds(self, x: int, y: int) -> bool:
        return self.left <= x <= self.right and self.top <= y < self.bottom


class Layout:
    def __init__(self, frame: Frame, bars: Sequence[Highlight]) -> None:
        """`bars` are the highlights other than the selection."""
        self._grid = [[text for text, _ in cells(row)] for row in frame.rows]
        self._bars = bars
        self.whole = Pane(0, 0, len(self._grid), len(self._grid[0]))
        self.panes = list(self._divide(self.whole)) or [self.whole]

    def lines(self, pane: Pane) -> list[str]:
        return ["".join(row[pane.left : pane.right]).rstrip() for row in self._grid[pane.top : pane.bottom]]

    def at(self, x: int, y: int) -> Pane:
        return next((pane for pane in self.panes if pane.holds(x, y)), self.whole)

    def _divide(self, area: Pane) -> Iterator[Pane]:
        top, left, bottom, right = area
        if bottom - top < _LEAST_ROWS or right - left < 2:
            return
        if columns := [x for x in range(left, right) if self._is_upright(x, area)]:
            for before, after in pairwise([left - 1, *columns, right]):
                yield from self._divide(Pane(top, before + 1, bottom, after))
        elif rows := [y for y in range(top, bottom) if self._is_level(y, area)]:
            for before, after in pairwise([top - 1, *rows, bottom]):
                yield from self._divide(Pane(before + 1, left, after, right))
        else:
            yield area

    def _is_upright(self, x: int, area: Pane) -> bool:
        count = sum(row[x] in _UPRIGHT for row in self._grid[area.top : area.bottom])
        return count >= _MOST * (area.bottom - area.top)

    def _is_level(self, y: int, area: Pane) -> bool:
        drawn = sum(cell in _LEVEL for cell in self._grid[y][area.left : area.right])
        bars = [bar for bar in self._bars if bar.row == y and bar.start < area.right and bar.end > area.left]
        # One that starts further in is the selection of a list that has lost the focus.
        lit = sum(min(bar.end, area.right) - bar.start for bar in bars) if bars and bars[0].start <= area.left else 0
        return max(drawn, lit) >= _MOST * (area.right - area.left)
