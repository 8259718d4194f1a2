"""What stands out on a screen, and which of it is the selection. Programs say neither, so this goes by looks."""

import re
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from outlive.core.frame import Frame, Style
from outlive.terminal.screen import WIDE_FILLER

Ground = int | str | None
_MIN_SELECTION = 6
_BAR_PARTS = 3
_RED = (1, 9, 124, 160, 196)
# Clocks, loads and shares, which change on their own. An address or a version is none.
_READING = re.compile(r"\d:\d\d\b|(?<![\d.])\d+\.\d+(?![\d.])|\d ?%")
_CLOCK = re.compile(r"\b\d\d?:\d\d:\d\d\b")
_ROWS_OF_A_MONITOR = 4
_TAB = re.compile(r"\[.*\]")


class Highlight(NamedTuple):
    """A run of one background that is not the screen's. `start` and `end` index the row's text."""

    row: int
    start: int
    end: int
    ground: Ground
    text: str


def highlights(frame: Frame) -> list[Highlight]:
    grounds = [list(map(_ground, row.styles)) for row in frame.rows]
    usual = Counter(ground for row in grounds for ground in row).most_common(1)[0][0]
    found = []
    for y, row in enumerate(grounds):
        start = 0
        for ground, run in groupby(row):
            end = start + len(list(run))
            if ground != usual and (text := frame.rows[y].text[start:end].replace(WIDE_FILLER, "").strip()):
                found.append(Highlight(y, start, end, ground, text))
            start = end
    # A dialog's box is a background of its own, and no highlight.
    heights = Counter((each.start, each.ground) for each in found if each.end - each.start >= _MIN_SELECTION)
    return [each for each in found if not _is_in_a_box(each, grounds, heights)]


def selection(frame: Frame, found: list[Highlight], before: Highlight | None, *, has_cursor: bool) -> Highlight | None:
    """A wide highlight that is no title, heading or bar. One that looks like the last selection is preferred."""
    parts, (x, y) = Counter(each.row for each in found), frame.cursor
    candidates = [
        each
        for each in found
        if each.row < len(frame.rows) - 1
        and parts[each.row] < _BAR_PARTS
        and not is_heading(each.text)
        and not (parts[each.row] > 1 and _TAB.fullmatch(each.text))
        # With a cursor elsewhere it is an editor or a pager, and this a status line or a match.
        and (each.row == y or not has_cursor)
        and (each.end - each.start >= _MIN_SELECTION or (has_cursor and each.start <= x < each.end))
    ]
    return max(
        candidates,
        key=lambda each: (bool(before and each.ground == before.ground), each.row > 0, each.end - each.start),
        default=None,
    )


def in_red(frame: Frame) -> list[str]:
    """The colour in which programs complain."""
    found = []
    for row in frame.rows:
        for is_red, run in groupby(row.spans(), lambda span: span[1].fg in _RED and not span[1].inverse):
            if is_red and re.search(r"\w\w", text := "".join(part for part, _ in run).replace(WIDE_FILLER, "")):
                found.append(text.strip())
    return found


def is_reading(text: str) -> bool:
    return bool(_READING.search(text))


def steady_rows(rows: list[str], cursor_row: int | None) -> list[str]:
    """A full screen less its clocks, and less its figures if it is a monitor. In a dialog they are the question."""
    is_monitor = sum(map(is_reading, rows)) >= _ROWS_OF_A_MONITOR
    kept = (text for y, text in enumerate(rows) if y == cursor_row or not (is_monitor and is_reading(text)))
    return [_CLOCK.sub("", text) for text in kept if text]


def without_readings(text: str) -> str:
    """Of a row of figures, only what names it: its first word and its last."""
    words = text.split()
    return " ".join((words[0], words[-1]) if is_reading(text) else words)


def _ground(style: Style) -> Ground:
    return ("inverse" if style.fg is None else style.fg) if style.inverse else style.bg


def _is_in_a_box(each: Highlight, grounds: list[list[Ground]], heights: Counter[tuple[int, Ground]]) -> bool:
    around = [row[each.start : each.end] for row in grounds[max(0, each.row - 1) : each.row + 2]]
    return heights[each.start, each.ground] > 1 and sum(each.ground in row for row in around) == 3


def is_heading(text: str) -> bool:
    words = text.split()
    return sum(map(str.isupper, words)) >= max(3, len(words) - 1) and not any(word[0].isdigit() for word in words)
