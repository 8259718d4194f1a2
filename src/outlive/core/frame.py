"""A grid of styled characters: a terminal's screen at one moment."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple


class Style(NamedTuple):
    """A colour is an index in the 256-colour palette, `#rrggbb`, or None for the terminal's default."""

    fg: int | str | None = None
    bg: int | str | None = None
    bold: bool = False
    faint: bool = False
    italic: bool = False
    underline: bool = False
    strikethrough: bool = False
    blink: bool = False
    inverse: bool = False


PLAIN = Style()


class Row(NamedTuple):
    """One line of cells: `styles[x]` belongs to `text[x]`, and x is the column unless a combining mark comes first."""

    text: str
    styles: tuple[Style, ...]

    def spans(self) -> Iterator[tuple[str, Style]]:
        """The row as runs of one style."""
        start = 0
        for style, run in groupby(self.styles):
            end = start + len(tuple(run))
            yield self.text[start:end], style
            start = end


class Frame(NamedTuple):
    """`cursor` is (column, row), from 0."""

    rows: tuple[Row, ...]
    cursor: tuple[int, int]

    @property
    def text(self) -> str:
        return "\n".join(row.text.rstrip() for row in self.rows)
