"""Carries out the everyday words that depend on the program and its state: editing, searching and sorting.

Each step is checked on the screen before the next is taken, because text that misses a prompt becomes commands.
"""

import re
import time
from collections.abc import Callable, Iterator

from outlive.narration.changes import ChangeReporter
from outlive.narration.instructions import column_names, normalise
from outlive.narration.programs import Mode, Profile, Search, Sort
from outlive.narration.snapshot import Snapshot
from outlive.terminal.bridge import Bridge
from outlive.terminal.keys import encode

# How long a busy program may take over one step, and how long an idle one gets to show a prompt after all.
_STEP_S = 20
_LATE_S = 2
_MAX_MENU_ITEMS = 200
_MAX_SEARCH_CHARS = 60


class RefusalError(ValueError):
    """An instruction was not carried out. The message tells the user why."""


class NoMeaningError(RefusalError):
    """No way is known to do an instruction in this program."""


class Controls:
    """Works the program called `name`, which `profile` describes, for the length of one instruction."""

    def __init__(self, bridge: Bridge, changes: ChangeReporter, name: str, profile: Profile) -> None:
        self._bridge = bridge
        self._changes = changes
        self._name = name
        self._profile = profile
        self._mode = profile.mode(self._now())

    def edit(self, word: str, times: int) -> None:
        """Press the keys for an everyday word, such as "undo"."""
        if word not in self._mode.keys:
            self._require(word in self._profile.keys, word)
        keys = self._mode.keys.get(word) or self._profile.keys[word]
        if word == "delete line":
            self._unmark()
        for _ in range(1 if "count" in keys else times):
            self._press(keys.replace("count", " ".join(str(times))))
        self._show_mode()

    def check_search(self) -> None:
        """Raise `RefusalError` unless it is possible to search now."""
        self._require(bool(self._profile.search) or self._profile.is_prompt, "search")

    def search(self, text: str, repeats: int) -> list[str]:
        """Go to `text`, which has just been found `repeats` times, and return what to say."""
        self.check_search()
        if not text.isprintable() or len(text) > _MAX_SEARCH_CHARS:
            raise RefusalError(f"Search for up to {_MAX_SEARCH_CHARS} characters, with no tabs or control keys.")
        how = self._profile.search
        if not how:  # a prompt, where what has been printed is all there is to search
            rows = self._now().rows_with(text)
            if not rows:
                raise RefusalError(f"Not on the screen: {text}.")
            return rows
        if not self._find(how, text, repeats):
            self._press(how.dismiss)
            self._show_mode()
            self._skip_changes()
            raise RefusalError(f"No more matches: {text}." if repeats else f"Not found: {text}. {how.hint}".strip())
        self._press(how.after)
        self._show_mode()
        self._skip_changes()
        now = self._now()
        if self._profile.current_line == "first row":
            return [f"Found: {next(iter(now.rows_with(text)), now.first_row)}"]
        return [f"Found {text}.", *now.describe_position()]

    def sort(self, column: str) -> list[str]:
        """Sort by the column that the user calls `column`, and return what to say."""
        how = self._profile.sort
        self._require(bool(how), "sort")
        assert how
        self._press(how.open)
        if not self._wait_for(lambda now: now.shows(how.menu)):
            raise RefusalError(f"{self._name} did not offer its columns, so I went no further.")
        items = list(self._menu_items(how))
        chosen = _match_column(column, items, how)
        # A second walk through the menu stops on the chosen item.
        is_selected = chosen is not None and chosen in self._menu_items(how)
        self._press(how.choose if is_selected else how.cancel)
        self._wait_for(lambda now: not now.shows(how.menu) and bool(now.columns))
        self._skip_changes()
        now = self._now()
        if not is_selected:
            problem = f"{self._name} has no column called {column}." if column else "Say sort by and a column."
            raise RefusalError(f"{problem} The columns are: {', '.join(now.columns or items)}.")
        return [f"Sorted by {column}.", *(now.describe_position() if now.selected else [f"First: {now.first_row}"])]

    def _require(self, is_known: bool, word: str) -> None:
        if not is_known:
            raise NoMeaningError(f"I have no way to {word} in {self._name}. Nothing was pressed.")
        if self._mode.busy:
            raise RefusalError(f"Nothing was pressed. {self._mode.busy}")

    def _show_mode(self) -> None:
        if self._mode.redraw and not self._mode.matches(self._now()):
            self._press(self._mode.redraw)

    def _unmark(self) -> None:
        toggle = self._profile.unmark
        if not toggle:
            return
        for _ in range(2):
            self._press(toggle.key)
            if self._now().shows(toggle.until):
                self._skip_changes()
                return
        raise RefusalError("I cannot tell whether more text is marked, so nothing was deleted.")

    def _find(self, how: Search, text: str, repeats: int) -> bool:
        """Run the program's search, and return whether it found `text`."""
        if repeats and how.again:
            self._skip_changes()
            self._press(how.again)
            return not self._has_said(how.missing)
        self._press(how.open)
        if not self._wait_for(lambda now: bool(re.search(how.prompt, now.cursor_line))):
            if len(how.open) == 1:  # it was typed into some other prompt
                self._press("Backspace")
            self._skip_changes()
            raise RefusalError(f"{self._name} did not open its search, so the text was not typed.")
        self._bridge.type(_escape(text, how))
        self._press(f"{how.step} " * repeats)
        is_found = not (how.missing_changes_colour and self._now().has_recoloured(len(text)))
        self._skip_changes()
        self._press("Enter")
        return is_found and not self._has_said(how.missing)

    def _has_said(self, pattern: str) -> bool:
        """Whether a message is on the screen, or was just shown and is gone again."""
        return bool(pattern) and (self._now().shows(pattern) or bool(re.search(pattern, self._changes.latest_output)))

    def _menu_items(self, how: Sort) -> Iterator[str]:
        """Select each item of the open menu in turn, from the first, and yield its name."""
        self._press("Home")
        seen: set[str] = set()
        while len(seen) < _MAX_MENU_ITEMS:
            item = self._now().menu_item(how.menu)
            if not item or item in seen:
                return
            seen.add(item)
            yield item
            self._press("Down")

    def _press(self, keys: str) -> None:
        """Press keys as programs.yaml spells them, and wait until the program has dealt with them."""
        before, rest = self._now().word_at_cursor() if "*" in keys else (0, 0)
        for each in keys.split():
            if each == "ready":
                self._get_ready()
                continue
            key, _, length = each.partition("*")
            for _ in range({"": 1, "rest": rest, "word": before + rest}[length]):
                self._bridge.press(key)
        self._settle()

    def _settle(self) -> None:
        if not self._bridge.settle(_STEP_S):
            raise RefusalError(f"{self._name} is still at work, so I went no further.")

    def _get_ready(self) -> None:
        x, y = self._bridge.screen.cursor
        # Sent as one: after an unfinished r, vim would take a lone first key as the character to put in.
        self._settle()
        self._bridge.write("".join(map(encode, (self._mode.ready or self._profile.ready).split())))
        self._settle()
        if self._mode == Mode() and self._profile.resume and self._bridge.screen.cursor == (x - 1, y):
            # The user was typing, in a vi that does not show its mode.
            self._press(self._profile.resume)
            self._mode = next(mode for mode in self._profile.modes if mode.ready)
            self._press(self._mode.ready)

    def _wait_for(self, is_shown: Callable[[Snapshot], bool]) -> bool:
        deadline_s = time.monotonic() + _LATE_S
        while not self._bridge.ended and not is_shown(self._now()) and time.monotonic() < deadline_s:
            self._bridge.read(0.05)
            self._bridge.settle(_STEP_S)
        return not self._bridge.ended and is_shown(self._now())

    def _skip_changes(self) -> None:
        """Leave untold what the steps so far have drawn, such as a menu that the user never asked for."""
        self._changes.describe_changes(self._bridge.screen, asked=False)

    def _now(self) -> Snapshot:
        return self._changes.snapshot(self._bridge.screen)


def _escape(text: str, how: Search) -> str:
    """Spell `text` so that a search takes it literally, and ignores case, which a listener cannot hear."""
    if how.syntax == "vim":
        return r"\V\c" + re.sub(r"[\\/]", r"\\\g<0>", text)
    if how.syntax == "regex":
        # In less, a leading ! or @ would change the kind of search.
        literal = re.sub(r"[!@]", r"[\g<0>]", re.sub(r"[\\.*+?^$|(){}\[]", r"\\\g<0>", text))
        return re.sub(r"[A-Za-z]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", literal)
    return text


def _match_column(column: str, items: list[str], how: Sort) -> str | None:
    """The item of a sort menu that is meant by `column`: its own name, its heading, or an everyday name."""
    names = {heading.lower(): item for heading, item in how.headings.items() if item in items}
    names |= {item.lower(): item for item in items}
    without_signs = {normalise(name).replace("_", " "): item for name, item in reversed(names.items())}
    for wanted in (column.lower(), *column_names(column)):
        if wanted in names:
            return names[wanted]
    return without_signs.get(normalise(column))
