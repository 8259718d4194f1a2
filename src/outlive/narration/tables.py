"""Finds tables in lines of text, and words each row with its column names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from outlive.terminal.screen import WIDE_FILLER

# A number and its unit, such as "1.5 MB", count as one word.
_WORD = re.compile(r"[\d.]+ [KMGTk]?i?B(?:/s)?(?!\S)|\S+")
_NAME = re.compile(r"[%#(]?\d*[^\W\d_][\w%/+#()-]*(?:[.:][\w%]+)?|%|#|/")
_NUMBER = re.compile(r"[-+$]?\d[\d.,:]* ?[A-Za-z%/]{0,4}")
# Text that starts with a word. Neither "3 (2d ago)" nor "v2" does, nor a stand-in such as "-", "?" or "N/A".
_WORDY = re.compile(r"(?!(?i:n/a)$)[^\w\s]*[^\W\d_][^\d\s]*(?: |$)")
_RULE = re.compile(r"[ |+:]*[-=\u2500-\u257f]{3}[-=|+: \u2500-\u257f]*")
_BORDER = re.compile("[|│┃]")
_MAX_NAME_WORDS = 3
# How far a long value may push the values after it, as happens in `ps`.
_MAX_SHIFT = 10
_MIN_ALIGNED = 0.6
_SAMPLE_ROWS = 12


class _Span(NamedTuple):
    """Some text of a line. `end` is the first screen column after it."""

    start: int
    end: int
    text: str

    def overlaps(self, other: "_Span") -> bool:
        return self.start < other.end and other.start < self.end

    def lines_up_with(self, other: "_Span", slack: int) -> bool:
        return min(abs(self.start - other.start), abs(self.end - other.end)) <= slack

    def join(self, later: "_Span") -> "_Span":
        return _Span(self.start, later.end, f"{self.text} {later.text}")


@dataclass(frozen=True)
class Table:
    """The `names` of a table's columns, the index of its `heading` line, and each row's cells by its line's index."""

    heading: int
    names: list[str]
    rows: dict[int, list[str]]

    def readings(self) -> dict[int, str]:
        """What to say for each of the table's lines, by its index. Empty cells are left out."""
        said = {self.heading: f"Columns: {', '.join(filter(None, self.names))}"}
        for y, row in self.rows.items():
            cells = (
                f"{name} {cell}" if name else cell.rstrip(":")
                for name, cell in zip(self.names, row, strict=True)
                if cell
            )
            said[y] = ", ".join(cells)
        return said


def find_tables(lines: Sequence[str]) -> Iterator[Table]:
    """Yield each table in `lines`: a heading, and under it one or more rows that line up with it."""
    y = 0
    while y < len(lines) - 1:
        table = _bordered_table(lines, y) or _spaced_table(lines, y)
        if table:
            yield table
        y = (max(table.rows) if table else y) + 1


def _bordered_table(lines: Sequence[str], heading: int) -> Table | None:
    """The table that starts at `heading`, if it has a rule under that and lines between its columns, as psql draws."""

    def split(line: str) -> list[str]:
        cells = [cell.strip() for cell in _BORDER.split(line)]
        return cells[1:-1] if _BORDER.match(lines[heading].lstrip()) else cells

    names = split(lines[heading])
    if len(names) < 2 or not all(names[1:]) or not _RULE.fullmatch(lines[heading + 1]):
        return None
    body = takewhile(lambda row: len(row) == len(names), map(split, lines[heading + 2 :]))
    rows = dict(enumerate(body, heading + 2))
    return Table(heading, names, rows) if rows else None


def _spaced_table(lines: Sequence[str], heading: int) -> Table | None:
    """The table that starts at `heading`, if its columns are set out with spaces alone."""
    words = _words(lines[heading])
    if len(words) < 2 or not all(_NAME.fullmatch(word.text) for word in words):
        return None
    is_ruled = bool(_RULE.fullmatch(lines[heading + 1]))
    widest_gap = max(right.start - left.end for left, right in pairwise(words))
    if widest_gap == 1 and not (is_ruled or lines[heading].isupper()):
        return None
    first = heading + 1 + is_ruled
    body = takewhile(lambda row: len(row) > 1 and row != words, map(_words, lines[first:]))
    sample = list(islice(body, _SAMPLE_ROWS))
    if not sample:
        return None
    underlines = _words(lines[heading + 1]) if is_ruled else []
    columns = _underlined(words, underlines) or _columns(words, sample)
    rows = enumerate(_rows(chain(sample, body), columns), first)
    # Judged on its first rows alone, or a long list would be read to its end from every line.
    table = Table(heading, [column.text for column in columns], dict(islice(rows, _SAMPLE_ROWS)))
    if table.rows and (len(underlines) > 1 or _is_convincing(table, widest_gap)):
        return replace(table, rows=table.rows | dict(rows))
    return None


def _words(line: str) -> list[_Span]:
    if not line.isascii():
        line = "".join(each + WIDE_FILLER * (unicodedata.east_asian_width(each) in "WF") for each in line)
    return [_Span(*word.span(), word[0].replace(WIDE_FILLER, "")) for word in _WORD.finditer(line)]


def _underlined(words: list[_Span], underlines: list[_Span]) -> list[_Span]:
    """The columns of a heading in which each name has an underline of its own, as pip draws. Otherwise none."""
    names = [" ".join(word.text for word in words if word.overlaps(underline)) for underline in underlines]
    columns = [underline._replace(text=name) for underline, name in zip(underlines, names, strict=True)]
    return columns if len(columns) > 1 else []


def _columns(words: list[_Span], body: list[list[_Span]]) -> list[_Span]:
    """Group a heading's words into column names, such as "Mounted on", judging by the rows under them."""
    if len(body[0]) == len(words) and all(_NUMBER.fullmatch(word.text) for word in body[0]):
        return words  # however far the numbers have strayed from their names, as in vmstat
    gaps = [right.start - left.end for left, right in pairwise(words)]
    # As in docker's tables, where a single space is never the gap between two columns.
    is_airy = 2 not in gaps and gaps.count(1) <= len(gaps) / 3
    columns = [words[0]]
    for (left, right), gap in zip(pairwise(words), gaps, strict=True):
        if gap == 1 and _is_one_name(left, right, body, is_airy=is_airy):
            columns[-1] = columns[-1].join(right)
        else:
            columns.append(right)
    # The rows of `free` begin with a label that has no heading.
    label = body[0][0]
    return [_Span(label.start, label.end, ""), *columns] if label.end < words[0].start - 1 else columns


def _is_one_name(left: _Span, right: _Span, body: list[list[_Span]], *, is_airy: bool) -> bool:
    if right.text.islower() and not left.text.islower():
        return True
    across = apart = 0
    is_left_empty = True
    for row in body:
        under_left, under_right = ({word for word in row if word.overlaps(name)} for name in (left, right))
        is_left_empty &= not under_left
        if under_left & under_right:
            across += 1
        elif under_left and under_right:
            word = min(under_right)
            # In "2 days ago" under "CREATED AT", the space falls under the heading's by chance.
            apart += not is_airy or word.start == right.start or bool(_NUMBER.fullmatch(word.text))
    return across > apart or (is_airy and not apart) or (is_left_empty and left.text.istitle())


def _rows(body: Iterable[list[_Span]], columns: list[_Span]) -> Iterator[list[str]]:
    """Yield the cells of each line of `body`, as far as the first line that is not a row."""
    # By each column's index, whether its values so far are all numbers.
    is_numeric: dict[int, bool] = {}
    for row in body:
        cells = _cells(row, columns)
        filled = {x: cell for x, cell in enumerate(cells) if cell}
        if not filled or _is_prose(row, [(cell, columns[x], is_numeric.get(x, False)) for x, cell in filled.items()]):
            return
        for x, cell in filled.items():
            if cell.text not in ("-", "?"):
                is_numeric[x] = is_numeric.get(x, True) and bool(_NUMBER.fullmatch(cell.text))
        yield [cell.text if cell else "" for cell in cells]


def _is_prose(row: list[_Span], cells: list[tuple[_Span, _Span, bool]]) -> bool:
    """Whether a line that can be divided among the columns is a summary, a prompt or a message all the same.

    Each of its `cells` comes with its column, and whether that is a column of numbers.
    """
    is_padded = any(right.start - left.end > 1 for left, right in pairwise(row))
    words = [(cell, column, is_numeric) for cell, column, is_numeric in cells if _WORDY.match(cell.text)]
    # A long value pushes the next to the right. Only a right-aligned word starts to the left of its column's name.
    if not is_padded and any(
        cell.start < column.start and (" " in cell.text or cell.end != column.end) for cell, column, _ in words
    ):
        return True
    if any(is_numeric and _NUMBER.fullmatch(cell.text) for cell, _, is_numeric in cells):
        return False
    # One word that is set in its place, such as "unlimited", may stand for a number.
    return any(
        is_numeric and not (is_padded and " " not in cell.text and cell.lines_up_with(column, 0))
        for cell, column, is_numeric in words
    )


def _cells(row: list[_Span], columns: list[_Span]) -> Sequence[_Span | None]:
    """Divide a row's words among the columns. Empty if the row does not fit them."""
    placed = _by_position(row, columns)
    filled = [(cell, column) for cell, column in zip(placed, columns, strict=True) if cell]
    is_exact = all(cell.lines_up_with(column, 0) for cell, column in filled)
    is_within_columns = not any(
        cell and cell.end > following.start for cell, following in zip(placed, columns[1:], strict=False)
    )
    if not (is_exact and is_within_columns) and _is_shifted(row, columns):
        last = len(columns) - 1
        return [*row[:last], reduce(_Span.join, row[last:])]
    aligned = sum(cell.lines_up_with(column, 1) for cell, column in filled)
    if is_within_columns and aligned >= max(2, _MIN_ALIGNED * len(filled)):
        return placed
    return []


def _by_position(row: list[_Span], columns: list[_Span]) -> list[_Span | None]:
    """Put each word in the column whose name is over it. Any other goes with a word beside it, or the nearest name."""
    cells: list[_Span | None] = [None] * len(columns)
    index = 0
    for word in row:
        # Negative where they overlap.
        distances = [max(column.start - word.end, word.start - column.end) for column in columns]
        current = cells[index]
        continues_cell = current and word.start - current.end == 1 and min(distances) >= 0
        if not continues_cell:
            index = max(index, distances.index(min(distances)))
        current = cells[index]
        cells[index] = current.join(word) if current else word
    return cells


def _is_shifted(row: list[_Span], columns: list[_Span]) -> bool:
    """Whether a row has one word for each column in turn, although long values have pushed some to the right."""
    pairs = list(zip(row, columns, strict=False))
    return (
        len(pairs) == len(columns) > 2
        and sum(word.lines_up_with(column, 0) for word, column in pairs) >= 2
        and all(word.end > column.start and word.start < column.end + _MAX_SHIFT for word, column in pairs)
    )


def _is_convincing(table: Table, widest_gap: int) -> bool:
    """Whether lines that happen to line up are a table, and not prose, code, or a list of terms and their meanings.

    `widest_gap` is the most spaces between two words of the heading. Prose may have two.
    """
    names = [name for name in table.names if name]
    if len(names) < 2 or any(len(name.split()) > _MAX_NAME_WORDS for name in names):
        return False
    columns = ([cell for cell in column if cell not in ("", "-")] for column in zip(*table.rows.values(), strict=True))
    has_numbers = any(column and all(map(_NUMBER.fullmatch, column)) for column in columns)
    has_punctuation = any(re.search(r"\w[.,](?: |$)", cell) for row in table.rows.values() for cell in row[:-1])
    if has_punctuation and widest_gap <= 2:
        return False
    has_gap = widest_gap > 1
    if all(name == name.upper() for name in names):
        is_packed = all(" " not in name for name in names) and all(map(all, table.rows.values()))
        return has_gap or (has_numbers and is_packed)
    lower_case = sum(name[0].islower() for name in names)
    is_one_style = lower_case == 0 or (lower_case == len(names) and len(names) + len(table.rows) > 3)
    return has_gap and has_numbers and is_one_style
