"""Follows the agent's shell by the marks that data/bashrc prints, and keeps what its commands print."""

import re
import secrets
from pathlib import Path

from outlive.terminal.printed import Printed

# Readline prints this as it accepts a line, and so before a syntax error, which gets no mark.
_ACCEPTED = "\x1b[?2004l"
_LONGEST_MARK = 1100
_RECENT = 2**16


class Marks:
    def __init__(self, kept_chars: int) -> None:
        self.at_prompt = False
        self.wants_more = False
        """The line is not a whole command."""
        self.prompts = 0
        self.exit_status: int | None = None
        self.folder = ""
        self.printed = Printed(kept_chars)
        """By the last command."""
        self.recent = ""
        """The end of all output since the last command began, a background job's too."""
        self.size = 0
        self._kept_chars, self._has_ended, self._held = kept_chars, False, ""
        self._nonce = secrets.token_hex(6)
        self._mark = re.compile(rf"\x1b\]133;([BCDP]);{self._nonce};([^\a]{{0,{_LONGEST_MARK}}})\a|\x1b\[\?2004l")

    @property
    def rc(self) -> str:
        return (Path(__file__).parent / "data" / "bashrc").read_text(encoding="utf-8").replace("NONCE", self._nonce)

    def hear(self, text: str) -> None:
        self.size += len(text)
        text, start = self._held + text, 0
        for mark in self._mark.finditer(text):
            self._keep(text[start : mark.start()])
            self._heed(mark[1] or "C", mark[2])
            start = mark.end()
        cut = text.rfind("\x1b", max(start, len(text) - _LONGEST_MARK))
        if cut < 0 or not (_ACCEPTED.startswith(end := text[cut:]) or self._may_be_a_mark(end)):
            cut = len(text)
        self._keep(text[start:cut])
        self._held = text[cut:]

    def lose_shell(self) -> None:
        self.at_prompt, self.wants_more, self._has_ended = False, False, True

    def _may_be_a_mark(self, end: str) -> bool:
        return "\x1b]133;".startswith(end[:6]) and "\a" not in end and "\n" not in end

    def _keep(self, text: str) -> None:
        self.recent = (self.recent + text)[-_RECENT:]
        if not (self._has_ended or self.at_prompt or self.wants_more):
            self.printed.add(text)

    def _heed(self, kind: str, details: str) -> None:
        if kind == "C":
            if self.at_prompt:
                self.printed, self.recent, self.exit_status = Printed(self._kept_chars), "", None
                self._has_ended = False
            self.at_prompt = self.wants_more = False
        elif kind == "D":
            status, _, self.folder = details.partition(";")
            self.exit_status = int(status) if re.fullmatch("[0-9]{1,3}", status) else None
            self.at_prompt, self.wants_more, self._has_ended = False, False, True
        elif kind == "P":
            self.wants_more = True
        elif not self.at_prompt:
            self.at_prompt, self.prompts = True, self.prompts + 1
