"""What a program printed, as plain lines of bounded length."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_X][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)")
_FULL_SCREEN = re.compile(r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL)
_ERASE = "\x0b"
_CONTROL = re.compile(r"[\x00-\x07\x0c\x0e-\x1f\x7f-\x9f]")
# Escapes can be most of a coloured line.
_RAW_PER_SHOWN = 8


class Printed:
    """Keeps the start and the end of any amount of output."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._room = limit * _RAW_PER_SHOWN // 2
        self._head = self._tail = ""

    def add(self, text: str) -> None:
        self.size += len(text)
        room = self._room - len(self._head)
        self._head, self._tail = self._head + text[:room], (self._tail + text[room:])[-self._room :]

    def text(self, limit: int) -> str:
        """At most about `limit` characters, with a line that says how many are left out."""
        if lost := self.size - len(self._head) - len(self._tail):
            head, tail = plain_lines(self._head), plain_lines(self._tail.partition("\n")[2] or self._tail)
            whole = len(head) + len(tail) + lost
        else:
            head = tail = plain_lines(self._head + self._tail).strip("\n")
            if (whole := len(head)) <= limit:
                return head
        head, tail = head[: limit // 2], tail[-(limit // 2) :]
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        return f"{head}\n[about {whole - len(head) - len(tail):,} characters left out]\n{tail}".strip("\n")


def plain_lines(output: str) -> str:
    """Without escapes or full-screen drawing, and with a progress bar's lines as they were left."""
    text = _FULL_SCREEN.sub("", output).replace(_ERASE, "\n")
    text = _CONTROL.sub("", _ESCAPE.sub("", re.sub(r"\x1b\[[02]?K", _ERASE, text)))
    return "\n".join(_overtyped(line.rstrip("\r")).rstrip() for line in text.split("\n"))


def _overtyped(line: str) -> str:
    shown, x = "", 0
    for part in re.split(f"([\r\b{_ERASE}])", line):
        if part == _ERASE:
            shown = shown[:x]
        elif part in ("\r", "\b"):
            x = max(0, x - 1) if part == "\b" else 0
        else:
            shown, x = shown[:x] + part + shown[x + len(part) :], x + len(part)
    return shown
