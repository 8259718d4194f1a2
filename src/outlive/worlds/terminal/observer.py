"""Builds the agent's observation from the screen and the state of its task."""

import hashlib
from collections.abc import Iterator
from time import monotonic

from outlive.core.frame import Frame
from outlive.core.observation import Fact, Observation
from outlive.terminal.highlights import Highlight, highlights, red_text, selection, steady_rows, without_live_figures
from outlive.terminal.screen import WIDE_FILLER, row_text
from outlive.worlds.terminal.referee import Referee
from outlive.worlds.terminal.shell import Shell
from outlive.worlds.terminal.state import Highlighted, TerminalState
from outlive.worlds.terminal.verbs import SCREEN

_MAX_RED = 8
_MAX_RED_CHARS = 60


class Observer:
    """Builds the agent's observations from the terminal's screen, the shell's state and the task's progress."""

    def __init__(self, shell: Shell, referee: Referee, shown_chars: int) -> None:
        self._shell = shell
        self._referee = referee
        self._shown_chars = shown_chars
        self._selected: Highlight | None = None

    def observe(self, actor: str, time: int) -> Observation[TerminalState]:
        bridge, marks = self._shell.bridge, self._shell.marks
        frame, found = self._read_screen()
        state = TerminalState(
            position=marks.folder,
            vitals=self._referee.vitals,
            entities=tuple(Highlighted(each.row, each.text) for each in found),
            chore=self._referee.chore,
            at_prompt=marks.at_prompt,
            full_screen=bridge.screen.is_alternate,
            hides_typing=not marks.at_prompt and bridge.process.hides_typing,
            exit_status=marks.exit_status,
            output=marks.printed.text(self._shown_chars),
            screen=tuple(map(row_text, frame.rows)),
            selected=self._selected.text if self._selected else None,
        )
        return Observation(
            actor=actor,
            time=time,
            text="\n".join([*self._referee.status_lines(), *self._screen_lines(state, frame, found)]),
            state=state,
            frame=frame,
            facts={SCREEN: Fact(self._revision(frame))},
            clock_s=monotonic(),
        )

    def revision(self) -> str:
        """A hash of the present screen and foreground process, to tell if they changed since the agent saw them."""
        return self._revision(self._read_screen()[0])

    def _read_screen(self) -> tuple[Frame, list[Highlight]]:
        bridge = self._shell.bridge
        bridge.catch_up()
        frame = bridge.screen.snapshot()
        found = highlights(frame)
        self._selected = selection(frame, found, self._selected, has_cursor=bridge.screen.shows_cursor)
        return frame, found

    def _revision(self, frame: Frame) -> str:
        """Hash the foreground process and the screen, leaving out clocks and meters that change by themselves."""
        bridge = self._shell.bridge
        at = frame.cursor[1] if bridge.screen.shows_cursor else None
        rows = list(map(row_text, frame.rows))
        if bridge.screen.is_alternate or at is None:
            rows = steady_rows(rows, at)
        seen = (bridge.process.foreground, rows, self._selected and without_live_figures(self._selected.text))
        return hashlib.blake2s(repr(seen).encode(), digest_size=8).hexdigest()

    def _screen_lines(self, state: TerminalState, frame: Frame, found: list[Highlight]) -> Iterator[str]:
        """Yield the screen as the agent reads it, with «» round highlights and `>` before the selected row."""
        used = [frame.cursor[1], *(y for y, line in enumerate(state.screen) if line)]
        first = 0 if state.full_screen else min(used)
        if state.at_prompt:
            yield "The shell is at its prompt. The screen:"
        else:
            x, y = frame.cursor
            cursor = f" The cursor is at row {y - first + 1}, column {x + 1}."
            if not self._shell.bridge.screen.shows_cursor:
                cursor = ""
            hides = ", and hides what is typed" if state.hides_typing else ""
            yield f"A program has the terminal{hides}.{cursor} The screen:"
        texts = [row.text for row in frame.rows]
        for each in reversed(found):
            text = texts[each.row]
            inside = text[each.start : each.end].rstrip()
            texts[each.row] = f"{text[: each.start]}«{inside}»{text[each.start + len(inside) :]}"
        at = self._selected.row if self._selected else None
        lines = [f"{'>' if y == at else '|'}{text.replace(WIDE_FILLER, '')}".rstrip() for y, text in enumerate(texts)]
        yield "\n".join(lines[first : max(used) + 1])
        if red := [text[:_MAX_RED_CHARS] for text in red_text(frame)[-_MAX_RED:]]:
            yield f"In red: {'; '.join(red)}"
