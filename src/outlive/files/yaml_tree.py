"""Plain data from ruamel's stream of events.

Building from events, and not with ruamel's loader, applies the limits before the work is done, keeps each
key's line, and leaves no way to construct any other type.
"""

import re
import unicodedata
from collections.abc import Iterator

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from outlive.files.yaml_limits import MAX_DEPTH, MAX_VALUES
from outlive.files.yaml_scalars import plain_scalar

Location = tuple[str | int, ...]

_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep."
# Text copied from a web page or a word processor has these where it seems to have spaces.
_FALSE_SPACE = r"([\xa0\u2000-\u200b\u202f\u3000])"
_FALSE_INDENT_OR_GAP = re.compile(rf"(?:^ *-?|:){_FALSE_SPACE}", re.MULTILINE)


class YamlError(Exception):
    def __init__(self, cause: str, line: int | None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line


class LimitError(YamlError):
    """It may be YAML, but there is too much of it."""


class Tree:
    """One document's `value`, the `lines` of its parts, and whether any collection is in block style."""

    def __init__(self, text: str) -> None:
        self.value: object = None
        self.lines: dict[Location, int] = {}
        self.has_block = False
        self._anchors: dict[str, object] = {}
        self._count = 0
        self._events = _events(text)
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                if self.lines:
                    raise YamlError("a second document starts here. Keep one to a file.", _line(event))
                self.value = self._node(next(self._events), ())

    def _node(self, event: events.Event, location: Location) -> object:
        line = _line(event)
        self.lines.setdefault(location, line)
        assert isinstance(event, events.NodeEvent)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                cause = f"the alias *{event.anchor} follows no finished anchor. If it is text, quote it."
                raise YamlError(cause, line)
            return self._copy(self._anchors[event.anchor], len(location), line)
        self._spend(len(location), line)
        value = self._content(event, location)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    def _content(self, event: events.NodeEvent, location: Location) -> object:
        assert isinstance(event, events.ScalarEvent | events.CollectionStartEvent)
        if isinstance(event, events.ScalarEvent) and event.tag in (None, *_TEXT_TAGS):
            return event.value if event.style or event.tag else plain_scalar(event.value)
        if isinstance(event, events.ScalarEvent) or event.tag is not None:
            raise YamlError("tags are not allowed. If this is text that starts with !, quote it.", _line(event))
        self.has_block |= not event.flow_style
        if isinstance(event, events.MappingStartEvent):
            return self._mapping(location)
        return [self._node(item, (*location, index)) for index, item in enumerate(self._children())]

    def _mapping(self, location: Location) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        for event in self._children():
            line = _line(event)
            if not isinstance(event, events.ScalarEvent):
                raise YamlError("a key must be plain text. If this is a value with braces, quote it.", line)
            key = str(event.value)
            if not event.style and (found := _FALSE_INDENT_OR_GAP.search(key)):
                raise _false_space(found[1], line)
            place = (*location, key)
            if place in self.lines:
                raise YamlError(f"the key {key[:60]!r} is already set on line {self.lines[place]}.", line)
            self.lines[place] = line
            value = self._node(next(self._events), place)
            if key == "<<" and not event.style:
                merged = _merge(value, line)
            else:
                own[key] = value
        return merged | own

    def _children(self) -> Iterator[events.Event]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _copy(self, value: object, depth: int, line: int) -> object:
        """An alias is a copy, so that changing one setting cannot change another."""
        self._spend(depth, line)
        if isinstance(value, dict):
            return {key: self._copy(item, depth + 1, line) for key, item in value.items()}
        if isinstance(value, list):
            return [self._copy(item, depth + 1, line) for item in value]
        return value

    def _spend(self, depth: int, line: int) -> None:
        self._count += 1
        if depth > MAX_DEPTH:
            raise LimitError(_TOO_DEEP, line)
        if self._count > MAX_VALUES:
            raise LimitError(f"there are more than {MAX_VALUES:,} values, with aliases expanded.", line)


def _merge(value: object, line: int) -> dict[str, object]:
    merged: dict[str, object] = {}
    for source in value if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise YamlError("<< takes a mapping, or a list of mappings.", line)
        for key, item in source.items():
            merged.setdefault(key, item)
    return merged


def _line(event: events.Event) -> int:
    return int(event.start_mark.line) + 1


class _Scanner(Scanner):
    """It reads far ahead of the events, at a cost that grows with the square of the brackets left open."""

    def fetch_flow_collection_start(self, TokenClass: object, to_push: str) -> None:
        if self.flow_level > MAX_DEPTH:
            raise LimitError(_TOO_DEEP, self.reader.line + 1)
        super().fetch_flow_collection_start(TokenClass, to_push)


def _events(text: str) -> Iterator[events.Event]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    try:
        yield from yaml.parse(text)
    except MarkedYAMLError as error:
        raise _explain(error, text) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(f"the character U+{error.character:04X} is not allowed in YAML.", line) from None
    except (YAMLError, AssertionError, OverflowError, ValueError) as error:
        # ruamel lets the last three out for an unknown %YAML version or an escape beyond Unicode.
        raise YamlError(f"this is not valid YAML: {error}.", None) from None


def _false_space(character: str, line: int) -> YamlError:
    name = f"U+{ord(character):04X}, {unicodedata.name(character).lower()}"
    return YamlError(f"what looks like a space here is {name}. Type an ordinary space in its place.", line)


def _explain(error: MarkedYAMLError, text: str) -> YamlError:
    mark, opening = error.problem_mark, error.context_mark
    if text[mark.index : mark.index + 1] == "\t":
        return YamlError("YAML does not allow a tab here. Use spaces.", mark.line + 1)
    if text.startswith("```", mark.index):
        return YamlError(
            "this is a Markdown code fence, not YAML. Remove the lines that start with ```.", mark.line + 1
        )
    first = opening.line if opening is not None and "simple key" in (error.context or "") else max(mark.line - 1, 0)
    for number, line in enumerate(text.split("\n")[first : mark.line + 1], first + 1):
        if found := _FALSE_INDENT_OR_GAP.search(line):
            return _false_space(found[1], number)
    cause = f"this is not valid YAML: {error.problem}"
    if error.problem.startswith("mapping values are not allowed"):
        cause += ". Check the indentation, and quote any text that holds a colon"
    elif opening is not None and not text[mark.index :].strip():
        mark = opening  # what was left open is at fault, not the end of the file
        cause += f" {error.context}"
    elif opening is not None and opening.line != mark.line:
        cause += f" ({error.context} from line {opening.line + 1})"
    return YamlError(f"{cause}.", mark.line + 1)
