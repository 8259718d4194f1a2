"""Turns common instructions into keystrokes without a model, using the table in phrases.yaml."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import Field

from outlive.core.settings import Settings
from outlive.core.text import nearest
from outlive.files.yaml import read_shipped
from outlive.terminal.keys import encode

_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNTED = re.compile(rf"(.+?)(?: by)? ([0-9]{{1,3}}|{'|'.join(_NUMBERS)})(?: (?:time|line|row|page|column)s?)?")
_FILLER = {"please", "the", "a"}
_SEARCH = re.compile(r"(?i)(?:please,? +)?(?:search(?: +for)?|find|look +for)(?:[:,]? +(.*)|[.:]?)")
_SORT = re.compile(r"(?i)(?:please,? +)?(?:sort(?: +by| +on)?|order +by)(?: +(?:the +)?(.*?)(?: +column)?)?[.!]?")
_NEXT_MATCH = ("next match", "search again", "search next", "find next", "find again")
# Only words and closing punctuation: "delete *" and "delete a" name something that `normalise` would drop.
_PLAIN_WORDS = re.compile(r"(?i)[\w ,]+(?<!\ba)(?<!\bthe)(?<![ ,])[.!]?")


@dataclass(frozen=True)
class Keystrokes:
    """Text to type, and then keys to press. Raises `ValueError` for an unknown key."""

    text: str = ""
    keys: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key in self.keys:
            encode(key)

    def __str__(self) -> str:
        parts = []
        if self.text:
            text = self.text.replace("\n", " (Enter) ").strip()
            parts.append(f'type "{text}"')
        if self.keys:
            parts.append(f"press {', '.join(self.keys)}")
        return ", then ".join(parts)


@dataclass(frozen=True)
class Edit:
    """An everyday word, such as "undo", whose keys depend on the state of the program."""

    word: str
    times: int = 1

    @property
    def deletes(self) -> bool:
        return self.word.startswith("delete")


@dataclass(frozen=True)
class Find:
    """A search for `text`. That is empty if it has yet to be given, and None for the next match of the last search."""

    text: str | None


@dataclass(frozen=True)
class SortBy:
    column: str


class _Phrase(Settings):
    """One entry of phrases.yaml: the ways to `say` an instruction, and the `keys` that carry it out.

    `within` gives other keys for certain programs. If `counted`, the user may add a number of repeats.
    If `by_mode`, the keys are in programs.yaml.
    """

    say: tuple[str, ...]
    keys: str = ""
    counted: bool = False
    by_mode: bool = False
    within: Mapping[str, str] = Field(default_factory=dict)


class _Column(Settings):
    say: tuple[str, ...]
    headings: tuple[str, ...]


@dataclass(frozen=True)
class _Table:
    phrases: tuple[_Phrase, ...]
    columns: tuple[_Column, ...]


def normalise(instruction: str) -> str:
    """Reduce an instruction to lower-case words, without filler or punctuation, as the phrase table spells them."""
    return " ".join(word for word in re.findall(r"\w+", instruction.lower()) if word not in _FILLER)


def parse_dictation(instruction: str) -> Keystrokes | None:
    """Parse `type TEXT`, `run TEXT` or `press KEYS`, or return None. Raises `ValueError` for an unknown key."""
    verb, _, rest = instruction.lstrip().partition(" ")
    match verb.lower() if rest else "":
        case "type":
            return Keystrokes(rest)
        case "run":
            return Keystrokes(rest, ("Enter",))
        case "press":
            joined = re.sub(r"(?i)\b(control|ctrl|alt|shift) +(?=\S)", r"\1-", rest)
            joined = re.sub(r"(?i)\b(page|arrow) +(?=up|down|left|right)| +arrow\b", r"\1", joined)
            return Keystrokes(keys=tuple(joined.split()))
    return None


def parse_request(instruction: str) -> Find | SortBy | None:
    """Parse `search TEXT`, `next match` or `sort by COLUMN`, or return None."""
    if normalise(instruction) in _NEXT_MATCH:
        return Find(None)
    if search := _SEARCH.fullmatch(instruction.strip()):
        return Find(re.sub(r"""^(["'])(.+)\1$""", r"\2", search[1] or ""))
    sort = _SORT.fullmatch(instruction.strip())
    return SortBy(sort[1] or "") if sort else None


def from_table(instruction: str, program: str) -> Keystrokes | Edit | None:
    """Look up an instruction such as "down five lines", for a `program` as programs.yaml names it, or return None."""
    words = normalise(instruction)
    times = 1
    if counted := _COUNTED.fullmatch(words):
        # "delete 3 lines" is a count, but "delete line 3" is a place, and matches no phrase.
        if re.fullmatch(r"delete \w+ lines?", words):
            words, times, counted = "delete line", _number(counted[2]), None
        else:
            words, times = counted[1], _number(counted[2])
    for phrase in _table().phrases:
        if times and words in phrase.say and (phrase.counted or not counted):
            if phrase.by_mode:
                return Edit(phrase.say[0], times) if _PLAIN_WORDS.fullmatch(instruction.strip()) else None
            keys = phrase.within.get(program, phrase.keys).split()
            return Keystrokes(keys=tuple(keys) * times) if keys else Edit(phrase.say[0])
    return None


def _number(word: str) -> int:
    return int(word) if word.isdecimal() else _NUMBERS.index(word) + 1


def column_names(everyday_name: str) -> list[str]:
    """The headings, in lower case, that a name such as "memory" may mean."""
    words = normalise(everyday_name)
    return [heading.lower() for column in _table().columns if words in column.say for heading in column.headings]


def nearest_phrase(instruction: str, more: Iterable[str]) -> str | None:
    """The known phrase, from the table or `more`, that is closest in spelling to `instruction`, if any is close."""
    return nearest(normalise(instruction), [*(words for phrase in _table().phrases for words in phrase.say), *more])


def phrases() -> list[str]:
    """List the instructions that work without a model, such as "down", each in its main wording."""
    return [phrase.say[0] for phrase in _table().phrases]


@cache
def _table() -> _Table:
    return read_shipped(Path(__file__).with_name("phrases.yaml"), _Table)
