"""What is known about each program, from programs.yaml, and which of them the user is talking to."""

import contextlib
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from outlive.core.settings import Settings
from outlive.files.yaml import read_shipped
from outlive.narration.snapshot import CursorPlace, Snapshot
from outlive.terminal.process import PtyProcess
from outlive.terminal.supervisor import read_proc, threads


class Mode(Settings):
    """A state of a program, known by its `cursor`, and by patterns for the cursor's `line` and for the `screen`.

    Its `ready` and `keys` replace the program's. If it is `busy`, every other everyday word is refused with that text.
    `redraw` is pressed if a message has covered the sign of this mode, which the next instruction will need.
    """

    cursor: CursorPlace | None = None
    line: str = ""
    screen: str = ""
    ready: str = ""
    keys: Mapping[str, str] = Field(default_factory=dict)
    busy: str = ""
    redraw: str = ""

    def matches(self, now: Snapshot) -> bool:
        is_placed = self.cursor is None or self.cursor in now.cursor_places()
        return is_placed and bool(re.search(self.line, now.cursor_line)) and now.shows(self.screen)


class Search(Settings):
    """How to search: press `open`, wait until the cursor's line matches `prompt`, and type the text in its `syntax`.

    A failure is known by the pattern `missing`, or because the typed text changes colour. Then `dismiss` is pressed,
    and the user is given the `hint`. The next match is reached by the keys `again`, or by the key `step` at the prompt,
    or else by the same search. `after` is pressed once the text is found.
    """

    open: str
    prompt: str
    syntax: Literal["plain", "vim", "regex"] = "plain"
    missing: str = ""
    missing_changes_colour: bool = False
    dismiss: str = ""
    hint: str = ""
    again: str = ""
    step: str = ""
    after: str = ""


class Sort(Settings):
    """How to sort: press `open`, wait for the pattern `menu`, select a column, and press `choose` or else `cancel`.

    `headings` gives the menu's name for a column, where that differs from the table's.
    """

    open: str
    menu: str
    choose: str
    cancel: str
    headings: Mapping[str, str] = Field(default_factory=dict)


class Toggle(Settings):
    """A `key` that switches something on and off, to be pressed `until` the screen matches a pattern."""

    key: str
    until: str


class Profile(Settings):
    """One entry of programs.yaml, for the programs whose name matches the pattern `names`.

    `keys` carries out each everyday word. `ready` makes the program take a command, and `resume` returns to typing if
    that moved the cursor back. `unmark` is done before a line is deleted. The first of the `modes` that matches holds.
    """

    names: str = ""
    is_prompt: bool = False
    current_line: Literal["cursor", "first row"] = "cursor"
    ready: str = ""
    resume: str = ""
    keys: Mapping[str, str] = Field(default_factory=dict)
    unmark: Toggle | None = None
    search: Search | None = None
    sort: Sort | None = None
    modes: tuple[Mode, ...] = ()

    def mode(self, now: Snapshot) -> Mode:
        return next((mode for mode in self.modes if mode.matches(now)), Mode())


def family(program: str) -> str:
    """The entry of programs.yaml that covers `program`, such as "vim" for "nvim", or else `program` itself."""
    return next((name for name, each in _profiles().items() if re.fullmatch(each.names, program)), program)


def profile(program: str, now: Snapshot, *, reads_lines: bool) -> Profile:
    """What is known about `program`, which shows `now`. `reads_lines` means that the terminal is in canonical mode."""
    if reads_lines:
        return _profiles()["plain prompt"]
    found = _profiles().get(family(program), Profile())
    # Python also runs full-screen programs, in which the same keys could do anything.
    is_at_a_prompt = now.cursor and now.cursor_line and not now.is_full_screen
    return Profile() if found.is_prompt and not is_at_a_prompt else found


def foreground_program(process: PtyProcess) -> str | None:
    """The name of the newest process in the foreground. Under `git log`, that is `less`."""
    name = None
    for pid, _ in threads(process.root):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == process.foreground:
                name = read_proc(f"{pid}/comm").decode(errors="replace").strip()
                if name in ("editor", "pager"):  # links to whichever one the system prefers
                    name = Path(f"/proc/{pid}/exe").readlink().name
    return name


@cache
def _profiles() -> dict[str, Profile]:
    return read_shipped(Path(__file__).with_name("programs.yaml"), dict[str, Profile])
