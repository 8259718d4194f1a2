"""Answers the user's questions about the screen. None of them sends a key."""

import re
from collections.abc import Callable, Iterable

from outlive.narration.instructions import phrases
from outlive.narration.programs import Profile
from outlive.narration.snapshot import Snapshot

QUESTIONS = ("read screen", "read line", "where am i", "columns", "keys", "panes", "repeat", "help")
_OTHER_WORDINGS = {
    "read": "read screen",
    "where": "where am i",
    "read columns": "columns",
    "read keys": "keys",
    **{f"read {which}{what}": "read line" for which in ("", "this ", "current ") for what in ("line", "row")},
}


def answer(words: str, now: Snapshot, profile: Profile, last_said: list[str]) -> list[str] | None:
    """Answer a question such as "read row 3". None if `words` are no question."""
    if part := re.fullmatch(r"read (row|line|pane) ([0-9]{1,4})", words):
        parts = [*map(now.read, now.layout.panes)] if part[1] == "pane" else [[row] for row in now.readings]
        if not 1 <= int(part[2]) <= len(parts):
            return [f"There are {part[1]}s 1 to {len(parts)}."]
        return [line for line in parts[int(part[2]) - 1] if line]
    answers: dict[str, Callable[[], Iterable[str]]] = {
        "read screen": now.read_all,
        "read line": lambda: [(now.first_row if profile.current_line == "first row" else now.current_line) or "blank"],
        "where am i": lambda: [*now.describe_position()] or [f"There is no cursor. The first row is: {now.first_row}"],
        "columns": lambda: [f"Columns: {', '.join(now.columns)}" if now.columns else "I see no table."],
        "keys": lambda: now.key_bars.values() or ["The screen lists no keys."],
        "panes": now.panes,
        "repeat": last_said.copy,
        "help": _help,
    }
    found = answers.get(_OTHER_WORDINGS.get(words, words))
    return list(found()) if found else None


def _help() -> list[str]:
    return [
        f"To move and act, say: {', '.join(phrases())}. Add a number to repeat a move.",
        "Say search and some text, and then next match; or sort by and a column, such as memory.",
        "Say type and some text; run and a command; or press and keys, such as F9 or control x.",
        "To hear more, say: read line, read screen, read row 3, columns, keys, panes, read pane 2, where am I, repeat.",
        "Say listen and a file's name to give an instruction that you recorded.",
    ]
