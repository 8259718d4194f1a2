"""Runs a narrated program: reads instructions from standard input, and prints or speaks the narration."""

import contextlib
import math
import os
import select
import shutil
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from outlive.core.errors import InputError
from outlive.core.text import plain
from outlive.narration import voice
from outlive.narration.narrator import Narrator
from outlive.narration.speech_to_text import Transcriber

_POLL_S = 0.1
# An instruction from a file waits at most this long for the program to become idle.
_MAX_WAIT_S = 10


@dataclass(frozen=True)
class Options:
    """The flags of `outlive narrate`."""

    speak: bool
    audio: Path | None
    model: str | None
    base_url: str | None
    whisper: str


class _Input:
    """The user's instructions, from standard input."""

    def __init__(self) -> None:
        self.is_interactive = os.isatty(0)
        self.is_open = True
        self._unread = b""

    @property
    def has_line(self) -> bool:
        return b"\n" in self._unread or (bool(self._unread) and not self.is_open)

    def take_line(self) -> str:
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace").removeprefix("\ufeff").removesuffix("\r")

    def read(self) -> None:
        typed = os.read(0, 4096)
        self._unread += typed
        self.is_open = bool(typed)

    def lines_ahead(self) -> float:
        """How many lines are written already, and so cannot take account of what is said next. In a pipe, all are."""
        if not self.is_interactive:
            return math.inf
        while self.is_open and select.select([0], [], [], 0)[0]:
            self.read()
        return len(self._unread.splitlines())


def run_console(command: Sequence[str], options: Options) -> None:
    """Run `command` and narrate it, until it ends or the instructions run out."""
    if options.speak or options.audio:
        voice.require_espeak()
    if not shutil.which(command[0]):  # checked before the audio file is created
        raise InputError(f"Cannot run {command[0]}: there is no such program.")
    speaker = voice.Loudspeaker()
    user = _Input()
    voices: list[Callable[[str], None]] = []

    def say(line: str) -> None:
        line = plain(line)
        print(line, flush=True)
        for each in voices:
            each(line)

    with contextlib.ExitStack() as stack:
        stack.callback(speaker.stop)
        interpret = None
        if options.model:
            from outlive.narration.interpreter import Interpreter

            interpret = stack.enter_context(contextlib.closing(Interpreter(options.model, options.base_url))).strokes
        if options.speak:
            voices.append(speaker.say)
        if options.audio:
            voices.append(stack.enter_context(contextlib.closing(voice.Recording(options.audio))).say)
        narrator = stack.enter_context(
            contextlib.closing(Narrator(command, say, Transcriber(options.whisper), user.lines_ahead, interpret))
        )
        _converse(narrator, user, speaker, stack.enter_context(_echo_switch()), say)
        while speaker.poll():
            time.sleep(_POLL_S)


def _converse(
    narrator: Narrator,
    user: _Input,
    speaker: voice.Loudspeaker,
    echo: Callable[[bool], None],
    say: Callable[[str], None],
) -> None:
    """Narrate and obey instructions in turn, until the program ends or is idle with no instructions left.

    `echo` turns the user's terminal echo on or off, to hide a password.
    """
    screen = narrator.bridge.process.fileno()
    is_interactive = user.is_interactive
    if is_interactive:
        say("Type an instruction, or help. Control D ends.")
    deadline_s = time.monotonic() + _MAX_WAIT_S
    while not narrator.is_over:
        is_idle = narrator.report_changes()
        echo(not narrator.wants_secret)
        speaker.poll()
        if narrator.is_over:
            return
        if user.has_line:
            # Instructions from a file wait until the program is idle, as a person would.
            if is_interactive or is_idle or time.monotonic() > deadline_s:
                if is_interactive:
                    speaker.stop()
                narrator.obey(user.take_line())
                deadline_s = time.monotonic() + _MAX_WAIT_S
        elif not user.is_open:
            if is_interactive or is_idle:
                return
        elif 0 in select.select([0, screen], [], [], _POLL_S)[0]:
            user.read()


@contextlib.contextmanager
def _echo_switch() -> Iterator[Callable[[bool], None]]:
    """Yield a function that turns the user's terminal echo on or off, for passwords. Echo is restored on exit."""
    if not os.isatty(0):
        yield lambda _: None
        return
    before = termios.tcgetattr(0)
    was_on = True

    def echo(is_on: bool) -> None:
        nonlocal was_on
        if is_on != was_on:
            # Flush on turning it back on: if the program gave up waiting, half a password must not be an instruction.
            when, modes = (termios.TCSAFLUSH, before[3]) if is_on else (termios.TCSANOW, before[3] & ~termios.ECHO)
            termios.tcsetattr(0, when, [*before[:3], modes, *before[4:]])
        was_on = is_on

    try:
        yield echo
    finally:
        echo(True)
