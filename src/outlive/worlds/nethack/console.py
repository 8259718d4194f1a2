"""Keys in; messages, the status and any open prompt out. --More-- never reaches the caller."""

from typing import TYPE_CHECKING

from outlive.worlds.nethack.prompts import MORE, PICK_A_SQUARE, read_page, read_prompt, split_messages
from outlive.worlds.nethack.state import Prompt
from outlive.worlds.nethack.status_line import StatusLine, parse_status

if TYPE_CHECKING:  # the verbs import this module, and must be listed on platforms with no pseudo-terminals
    from outlive.terminal.bridge import Bridge

ESCAPE, ENTER = "\x1b", "\r"
_MAX_PAGES = 2000
_PICKED = frozenset(".,;:" + ESCAPE)


class GameError(Exception):
    """The game is in a state that we cannot read, or cannot get out of."""


class Console:
    def __init__(self, terminal: "Bridge") -> None:
        self.terminal = terminal
        self.prompt: Prompt | None = None
        self.hp_lost = 0
        """The sum of every drop seen, page by page, since healing can hide damage."""
        self.last_page = terminal.screen.snapshot()
        """The screen at the latest message that had to be paged: at the end, the death."""
        self._status_text = ("", "")
        self._status: StatusLine | None = None
        self._top = ""
        self.greeting = self._settle("")
        if self._status is None:
            raise GameError(f"NetHack did not start: {' '.join(terminal.screen.snapshot().text.split())}")

    @property
    def status(self) -> StatusLine:
        assert self._status is not None
        return self._status

    @property
    def ended(self) -> bool:
        return self.terminal.ended

    def press(self, keys: str) -> list[str]:
        """The messages that follow. Only the last of several keys may be one that brings any."""
        if not self.terminal.send(keys) and not self.ended and not self._picking:
            return []
        return self._settle(keys[-1])

    def cancel(self) -> list[str]:
        """Back out of any prompt, and of a count or prefix that waits for its command."""
        messages = self.press(ESCAPE)
        for _ in range(20):
            if not self.prompt:
                return messages
            # A few prompts will not take no for an answer, but any will take its default or a square.
            messages += self.press(ESCAPE) or (self.press(ENTER) if self.prompt else [])
        return messages

    @property
    def _picking(self) -> bool:
        return self.prompt is not None and self.prompt.kind == "position"

    def _settle(self, key: str) -> list[str]:
        screen, asked = self.terminal.screen, self.prompt
        messages = self._page_through()
        if self.ended:
            self.prompt = None
            return messages
        self.prompt = read_prompt(screen.line, screen.cursor)
        top, last_top = screen.line(0).rstrip(), self._top
        self._top = top
        if self.prompt:
            return messages
        was_picking = asked is not None and asked.kind == "position"
        if was_picking:
            stale = top == last_top and key not in _PICKED
        else:  # an answered question stays on the line until the next message
            stale = asked is not None and asked.kind != "menu" and top.startswith(asked.text[:60])
        fresh = [] if stale or top.endswith(MORE) or top.startswith("Count: ") else split_messages(top)
        messages += fresh
        if fresh and PICK_A_SQUARE.search(top):
            self.prompt = Prompt("position", " ".join(messages[-2:]))
        elif was_picking and key not in _PICKED and "Done." not in messages:
            self.prompt = asked
        return messages

    def _page_through(self) -> list[str]:
        screen, messages = self.terminal.screen, list[str]()
        for _ in range(_MAX_PAGES):
            shows_status = self._read_status()
            if self.ended or (page := read_page(screen.line, screen.cursor)) is None:
                return messages
            messages += page
            if shows_status and screen.cursor[1] < 2:
                self.last_page = screen.snapshot()
            self.terminal.send(" ")
        raise GameError(f"NetHack showed more than {_MAX_PAGES} pages without taking a command.")

    def _read_status(self) -> bool:
        text = (self.terminal.screen.line(22), self.terminal.screen.line(23))
        if text == self._status_text:
            return True
        if not (status := parse_status(*text, self._status)):
            return False
        if self._status and status.vitals.max_hp >= self._status.vitals.max_hp:
            self.hp_lost += max(0, self._status.vitals.hp - status.vitals.hp)
        self._status_text, self._status = text, status
        return True
