"""What a model changed to mend an error, as a template that fits other scripts.

In a template, `#1` stands for a value or a variable that the change only carried along:
`bot.search(#1)` becomes `bot.search({turns: #1})`.
"""

from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from outlive.scripts.tokens import CLOSERS, Token, depths, tokenise

_MIN_SHARE_KEPT = 0.5
_MAX_TOKENS, _MAX_TEMPLATE_TOKENS, _MAX_EXAMPLE_CHARS = 2000, 30, 300
_WORDS = frozenset(
    "async await break const continue else false for function if in instanceof let new null of return true typeof "  # noqa: SIM905
    "undefined var while".split()
)
_DOTS = (".", "?.")


class Change(NamedTuple):
    """`before` and `after` are the lines themselves. A change with no `pattern` can only be a hint."""

    before: str
    after: str
    pattern: str | None = None
    replacement: str | None = None


def find_change(failed: str, line: int | None, working: str, given: Collection[str]) -> Change | None:
    """None if the working script is another one altogether. `given` are the names that every script has."""
    old, new = tokenise(failed), tokenise(working)
    if max(len(old), len(new)) > _MAX_TOKENS:  # comparing takes the square of this
        return None
    matcher = SequenceMatcher(None, [each.text for each in old], [each.text for each in new], autojunk=False)
    old_words, new_words = (sum(each.kind != "mark" for each in side) for side in (old, new))
    shared = sum(each.kind != "mark" for at, _, size in matcher.get_matching_blocks() for each in old[at : at + size])
    hunks = [opcode[1:] for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    if not hunks or shared < _MIN_SHARE_KEPT * old_words:
        return None
    region = _region(old, line)
    # Whole lines that were added next to it are not a change to it.
    near = [
        (i1, i2, j1, j2)
        for i1, i2, j1, j2 in hunks
        if (i1 < region.stop and i2 > region.start) or (i1 == i2 and _joins(region, i1, new, j1, j2))
    ]
    chosen = near or hunks
    (i1, _, j1, _), (_, i2, _, j2) = chosen[0], chosen[-1]
    example = Change(_lines(failed, old[i1:i2] or old[region.start : region.stop]), _lines(working, new[j1:j2]))
    if shared < _MIN_SHARE_KEPT * new_words:  # it may have been a change of mind
        return example
    if not near or i1 < region.start or i2 > region.stop or (j1 < j2 and new[j2 - 1].line > new[j1].line):
        return example
    left, right = _context(old, region, i1, i2)
    if j1 < left or [each.text for each in old[i1 - left : i1]] != [each.text for each in new[j1 - left : j1]]:
        return example
    example = example._replace(after=_lines(working, new[j1 - left : j2 + right]))
    template = _template(old, range(i1 - left, i2 + right), new, range(j1 - left, j2 + right), given)
    return Change(example.before, example.after, *template) if template else example


def _region(tokens: Sequence[Token], line: int | None) -> range:
    """The tokens of a line, and of any call or list that it leaves open."""
    own = [index for index, token in enumerate(tokens) if token.line == line]
    if not own:
        return range(0)
    stop = own[-1] + 1
    if "(" in (token.text for token in tokens[own[0] : stop]) and tokens[stop - 2].text not in (")", "=>"):
        closed = (own[0] + count for count, depth in enumerate(depths(tokens[own[0] :]), 1) if depth <= 0)
        stop = next((end for end in closed if end >= stop), stop)
    return range(own[0], stop)


def _joins(region: range, at: int, new: Sequence[Token], start: int, stop: int) -> bool:
    """Whether an insertion at an end of the region is on the region's own line."""
    if region and at == region.start:
        return stop < len(new) and new[stop].line == new[stop - 1].line
    return bool(region) and at == region.stop and new[start].line == new[start - 1].line


def _context(tokens: Sequence[Token], region: range, start: int, stop: int) -> tuple[int, int]:
    """How many unchanged tokens on each side keep a pattern from fitting just anywhere."""
    first = start
    while first > region.start and (first == stop or _leans(tokens, first, start)):
        first -= 1
    if stop >= region.stop:
        return start - first, 0
    after, is_whole = tokens[stop], start < stop and tokens[stop - 1].text in CLOSERS.values()
    binds = after.text in ("(", ":") or (after.kind != "mark" and (start == stop or tokens[stop - 1].kind == "mark"))
    return start - first, int(binds or (after.text in (",", *CLOSERS.values()) and not is_whole))


def _leans(tokens: Sequence[Token], index: int, start: int) -> bool:
    token, before = tokens[index], tokens[index - 1]
    is_value = token.kind in ("number", "string") and index == start
    return token.kind == "mark" or is_value or before.text in _DOTS


def _template(
    old: Sequence[Token],
    before: range,
    new: Sequence[Token],
    after: range,
    given: Collection[str],
) -> tuple[str, str] | None:
    if not before or max(len(before), len(after)) > _MAX_TEMPLATE_TOKENS:
        return None
    had, has = (
        {side[at].text for at in span if _is_local(side, at, given)} for side, span in ((old, before), (new, after))
    )
    # A variable that only the working script has would mean nothing in another.
    if any(new[at].kind == "name" and new[at].text in has - had and _is_local(new, at, given) for at in after):
        return None
    carried = dict.fromkeys(old[at].text for at in before if old[at].text in had & has)
    holes = {text: f"#{number}" for number, text in enumerate(carried, 1)}

    def spell(tokens: Sequence[Token], span: range) -> str:
        return "".join(
            (" " if at > span.start and tokens[at].start > tokens[at - 1].end else "")
            + (holes.get(tokens[at].text, tokens[at].text) if _is_local(tokens, at, given) else tokens[at].text)
            for at in span
        )

    pattern = spell(old, before)
    is_anchored = any(token.kind != "hole" for token in tokenise(pattern))
    return (pattern, spell(new, after)) if is_anchored else None


def _is_local(tokens: Sequence[Token], at: int, given: Collection[str]) -> bool:
    """A literal or a variable of the script's own, and not a property, a keyword or a name that all scripts have."""
    token = tokens[at]
    if token.kind != "name":
        return token.kind in ("number", "string")
    before, after = (tokens[index].text if 0 <= index < len(tokens) else "" for index in (at - 1, at + 1))
    is_property = before in _DOTS or (after == ":" and before in ("{", ","))
    return not is_property and token.text not in given and token.text not in _WORDS


def _lines(code: str, tokens: Sequence[Token]) -> str:
    lines = code.split("\n")[tokens[0].line - 1 : tokens[-1].line] if tokens else []
    text = " ".join(line.strip() for line in lines)
    return text if len(text) <= _MAX_EXAMPLE_CHARS else f"{text[:_MAX_EXAMPLE_CHARS]}..."


def apply_change(code: str, line: int | None, pattern: str, replacement: str, *, everywhere: bool) -> str | None:
    """None unless the pattern fits on the failing line. No line moves."""
    tokens, wanted = tokenise(code), tokenise(pattern)
    region, fits = _region(tokens, line), list(_fits(tokens, wanted, code))
    if not any(start in region for start, _, _ in fits):
        return None
    for start, stop, values in reversed(fits):
        if everywhere or start in region:
            text, (begin, end) = replacement, (tokens[start].start, tokens[stop - 1].end)
            for hole in reversed([each for each in tokenise(replacement) if each.kind == "hole"]):
                text = text[: hole.start] + values.get(hole.text, hole.text) + text[hole.end :]
            lost_lines = code.count("\n", begin, end) - text.count("\n")
            code = code[:begin] + text + "\n" * lost_lines + code[end:]
    return code


def _fits(tokens: Sequence[Token], pattern: Sequence[Token], code: str) -> Iterator[tuple[int, int, dict[str, str]]]:
    start = 0
    while start < len(tokens):
        at, values = start, dict[str, str]()
        is_property = start > 0 and tokens[start - 1].text in _DOTS
        for index, wanted in enumerate(pattern):
            size = _hole_size(tokens, at, pattern, index) if wanted.kind == "hole" else 1
            if not size or at + size > len(tokens) or (is_property and wanted.kind == "name" and not index):
                break
            found = code[tokens[at].start : tokens[at + size - 1].end]
            if _plain(found) != _plain(values.setdefault(wanted.text, found) if wanted.kind == "hole" else wanted.text):
                break
            at += size
        else:
            yield start, at, values
            start = at - 1
        start += 1


def _hole_size(tokens: Sequence[Token], at: int, pattern: Sequence[Token], index: int) -> int:
    """A hole that is a whole argument takes any expression but an object. Any other takes one token."""
    if at >= len(tokens) or tokens[at].text == "{":
        return 0
    ends = (",", *CLOSERS.values())
    if 0 < index < len(pattern) - 1 and pattern[index - 1].text in "([,:" and pattern[index + 1].text in ends:
        ahead = tokens[at : at + _MAX_TEMPLATE_TOKENS]
        return next(
            (n for n, depth in enumerate(depths(ahead)) if depth < 0 or (not depth and ahead[n].text == ",")), 0
        )
    return int(tokens[at].kind != "mark")


def _plain(text: str) -> str:
    return text.replace("'", '"')
