"""What the game is waiting for, told from where it has left the cursor."""

import re
from collections.abc import Callable

from outlive.worlds.nethack.state import Prompt, PromptKind

Lines = Callable[[int], str]
Cursor = tuple[int, int]

MORE = "--More--"
# Picking a square leaves the cursor on the map, as ordinary play does, so only the words tell them apart.
PICK_A_SQUARE = re.compile(r"(?:^|  )(?:\(For instructions type a '?\?'?\)|Pick an object\.|Move cursor to .*:)$")
_FULL_ROW = 79
_MENU_END = re.compile(r"\((?:end|\d+ of \d+)\) ?$")
_KINDS: tuple[tuple[PromptKind, re.Pattern[str]], ...] = (
    ("command", re.compile(r"#( |$)")),
    ("item", re.compile(r".*\[(?:[^\]]* or )?\??\*\]$")),
    ("direction", re.compile(r".*\b(?:what|which) direction\b[^\[]*(?:\[[hjklyubn<>.]+\])?$")),
    ("choice", re.compile(r".*\? \[[\w#$-]+\](?: \(.\))?(?: \d*)?$|What command\?$")),
)


def split_messages(text: str) -> list[str]:
    """The game puts two spaces between messages that share a line."""
    return [message for message in re.split(r"(?<=[.!?\")]) {2,}", text.strip()) if message]


def read_page(lines: Lines, cursor: Cursor) -> list[str] | None:
    """The messages, or the lines of a text window, that wait behind --More--. None if there is none."""
    x, y = cursor
    last = lines(y)[:x].rstrip()
    if not last.endswith(MORE):
        return None
    left = len(last) - len(MORE)
    if y and left > 1 and not lines(0)[:left].strip():  # a window at the right, over the map
        return [text for row in range(y) if (text := lines(row)[left:].strip())]
    rows = [*(lines(row).strip() for row in range(y)), last[:left].strip()]
    if y > 4:  # a message is at most 255 characters, so this is a window that fills the screen
        return [row for row in rows if row]
    return split_messages(" ".join(rows))


def read_prompt(lines: Lines, cursor: Cursor) -> Prompt | None:
    """None when the cursor is on the map."""
    x, y = cursor
    line = lines(y)
    if end := _MENU_END.search(line[:x]):
        rows = [text for row in range(y) if (text := lines(row)[end.start() :].strip())]
        pages = () if "end" in end[0] else (end[0].strip(),)
        return Prompt("menu", rows[0] if rows else "", (*rows[1:], *pages))
    if PICK_A_SQUARE.search(lines(0).rstrip()):
        return None
    if y and not (y <= 3 and not line[x:].strip() and all(len(lines(row).rstrip()) > 50 for row in range(y))):
        return None
    # A full row was cut where it ended, perhaps inside a word.
    text = "".join((cut := lines(row).rstrip()) + " " * (len(cut) < _FULL_ROW) for row in range(y + 1)).strip()
    if text.startswith("Count: "):
        return None
    return Prompt(next((kind for kind, pattern in _KINDS if pattern.match(text)), "text"), text)
