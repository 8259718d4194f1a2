"""Runs a terminal program, says what it shows, and carries out the user's instructions."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from outlive.core.errors import InputError
from outlive.core.text import nearest
from outlive.files.text import user_path
from outlive.narration.changes import ChangeReporter
from outlive.narration.controls import Controls, NoMeaningError, RefusalError
from outlive.narration.instructions import (
    Edit,
    Find,
    Keystrokes,
    SortBy,
    from_table,
    nearest_phrase,
    normalise,
    parse_dictation,
    parse_request,
    phrases,
)
from outlive.narration.programs import Profile, family, foreground_program, profile
from outlive.narration.questions import QUESTIONS, answer
from outlive.narration.speech_to_text import SUFFIXES, Transcriber
from outlive.terminal.bridge import Bridge, Program
from outlive.terminal.public import environment
from outlive.terminal.supervised import Supervision

# Turns an instruction, the program's name and its screen into keystrokes.
Interpret = Callable[[str, str, str], Keystrokes]
# How long to wait for the program to become idle: after the user's keys, and when it prints by itself.
_SETTLE_AFTER_KEYS_S = 2
_SETTLE_S = 0.3
_ASKS_FOR_A_SECRET = re.compile(r"(?i)\b(password|passphrase|pin)\b.*:[ *]*$")
_YES, _NO = ("yes", "y", "yeah"), ("no", "n")
_ENTER = Keystrokes(keys=("Enter",))
_CONTINUE = "continue"


class Narrator:
    """Runs `command` on a pseudo-terminal for a user who cannot see it: describes its screen, and obeys instructions.

    `say` is called with each line of description. `transcriber` turns audio into text, and `interpret` turns an unknown
    instruction into keys. `lines_ahead` counts the lines that the user has written but that have not been obeyed yet.
    """

    def __init__(
        self,
        command: Sequence[str],
        say: Callable[[str], None],
        transcriber: Transcriber,
        lines_ahead: Callable[[], float],
        interpret: Interpret | None = None,
    ) -> None:
        self._say = say
        self._transcriber = transcriber
        self._lines_ahead = lines_ahead
        self._interpret = interpret
        self._changes = ChangeReporter()
        self._name = Path(command[0]).name
        # As in a real terminal, a daemon that the user has started is left running.
        program = Program(command, environment(None), supervision=Supervision(kill_on_close=False))
        try:
            self.bridge = Bridge(program, tap=self._changes.on_output, wait=False)
        except OSError as error:
            raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from None
        # What a "yes" would confirm: keystrokes to send, or a guess at the instruction that was meant.
        self._offer: Keystrokes | str | None = None
        # How many more lines were written before the last refusal was heard, and whether the present line was.
        self._held_lines = 0.0
        self._is_held = False
        self._is_after_refusal = False
        self._wants_search_text = False
        self._expects_enter = False
        # The last search's text, and how many times in a row it has been found.
        self._search = ("", 0)
        self._last: list[str] = []
        self._was_hidden = False
        self.is_over = False

    @property
    def wants_secret(self) -> bool:
        """Whether the program is asking for a password: it has turned echo off or, as over ssh, its prompt says so."""
        screen = self.bridge.screen
        is_asked_for = not screen.is_alternate and _ASKS_FOR_A_SECRET.search(screen.line(screen.cursor[1]))
        return not self.bridge.ended and (self.bridge.process.hides_typing or bool(is_asked_for))

    def report_changes(self, *, asked: bool = False) -> bool:
        """Wait briefly for the program to become idle, and say what has changed. Return whether it is idle.

        `asked` means that the user has just sent keys, so it waits longer and answers even if nothing changed.
        """
        is_idle = self.bridge.settle(_SETTLE_AFTER_KEYS_S if asked else _SETTLE_S)
        lines = self._changes.describe_changes(self.bridge.screen, asked=asked)
        if self.wants_secret and (lines or not self._was_hidden):
            lines.append("Hidden input. Your next line goes to the program alone, unless it is the word cancel.")
        self._was_hidden = self.wants_secret
        if self.bridge.ended:
            self.is_over = True
            status = self.bridge.exit_status or 0
            how = f"by signal {-status}" if status < 0 else f"with status {status}"
            lines.append(f"{self._name} has ended, {how}.")
        if asked and not lines:
            lines.append("No change." if is_idle else "Still at work.")
        self._tell(lines)
        return is_idle

    def obey(self, line: str) -> None:
        """Act on one line from the user: send it as a password, obey the audio file that it names, or do as it says."""
        self._is_held = self._held_lines > 0
        self._held_lines = max(0, self._held_lines - 1)
        try:
            if self._is_held and normalise(line) == _CONTINUE:
                self._resume()
            elif self.wants_secret:
                self._check_hold()
                self._send(Keystrokes(keys=("C-c",)) if line == "cancel" else Keystrokes(line, ("Enter",)))
            elif path := _recording(line, is_text=self._wants_search_text):
                likely = [*QUESTIONS, *reversed(phrases())]
                words = self._transcriber.transcribe(user_path(path), likely)
                self._say(f"Heard: {words}")
                self._carry_out(words.rstrip(".!?"), is_heard=True)
            else:
                self._carry_out(line, is_heard=False)
        except ValueError as error:
            self._offer = None
            self._refuse(str(error))

    def close(self) -> None:
        self.bridge.close()

    def _carry_out(self, instruction: str, *, is_heard: bool) -> None:
        """Act on an instruction. `is_heard` means that it was transcribed from speech, and not typed.

        The user is first asked to confirm text or a deletion that was spoken, and keystrokes that a model chose.
        """
        offer, self._offer = self._offer, None
        expects_enter, self._expects_enter = self._expects_enter, False
        words = normalise(instruction)
        if self._wants_search_text:
            return self._take_search_text(instruction, is_heard=is_heard)
        if offer and words in _YES:
            return self._accept(offer)
        if offer and (words in _NO or not words):
            return self._say("Nothing was pressed.")
        if words == _CONTINUE:
            return self._resume()
        program = self._program()
        wish = self._parse(instruction, program, is_heard=is_heard)
        if expects_enter and wish == _ENTER:
            return self._say("The search is done already.")
        if isinstance(wish, Keystrokes):
            self._check_hold()
            is_dictated_aloud = is_heard and parse_dictation(instruction)
            return self._propose(wish) if is_dictated_aloud or self._may_be_a_leftover(wish) else self._send(wish)
        if is_heard and ((isinstance(wish, Edit) and wish.deletes) or (isinstance(wish, Find) and wish.text)):
            self._check_hold()
            return self._ask(instruction, f"Did you mean: {instruction}?")
        if wish:
            return self._work(wish, instruction, program)
        said = answer(words, self._changes.snapshot(self.bridge.screen), self._profile(), self._last)
        if said is not None:
            return self._tell(said or ["Nothing."])
        self._check_hold()
        if self._interpret and words:
            return self._propose(self._interpret(instruction, program, self.bridge.screen.snapshot().text))
        if words.startswith(("delete", "erase")):  # a guess could delete something else
            raise RefusalError("Nothing was deleted. Say delete, delete word, delete line, or delete 3 lines.")
        guess = nearest_phrase(instruction, (*QUESTIONS, "search", "next match"))
        if guess in (None, "search"):
            guess = _mend_verb(instruction) or guess
        if guess and guess != words:
            return self._ask(guess, f"Did you mean: {guess}?")
        raise RefusalError("I do not know how to do that here. Say help, or start me with --model.")

    def _parse(self, instruction: str, program: str, *, is_heard: bool) -> Keystrokes | Edit | Find | SortBy | None:
        """What an instruction asks the program to do. None if it is a question, or unknown."""
        if not instruction.strip():
            return None if is_heard else _ENTER
        words = normalise(instruction)
        if words in (*_YES, *_NO):
            return Keystrokes(words[0], ("Enter",) if self.bridge.process.reads_lines else ())
        return parse_dictation(instruction) or parse_request(instruction) or from_table(instruction, family(program))

    def _work(self, wish: Edit | Find | SortBy, instruction: str, program: str) -> None:
        """Carry out an instruction whose keys depend on the program's state. A model may know what we do not."""
        self._check_hold()
        self.bridge.settle(_SETTLE_AFTER_KEYS_S)
        controls = Controls(self.bridge, self._changes, program, self._profile())
        try:
            if isinstance(wish, Edit):
                controls.edit(wish.word, wish.times)
                self.report_changes(asked=True)
            elif isinstance(wish, SortBy):
                self._tell(controls.sort(wish.column))
            else:
                self._find(wish, controls)
        except NoMeaningError:
            # To a model, "delete" in htop could mean ending a process.
            if not self._interpret or (isinstance(wish, Edit) and wish.deletes):
                raise
            return self._propose(self._interpret(instruction, program, self.bridge.screen.snapshot().text))
        self._is_after_refusal = False
        return None

    def _find(self, wish: Find, controls: Controls) -> None:
        controls.check_search()
        text, found = self._search if wish.text is None else (wish.text, 0)
        if not text:
            self._wants_search_text = True
            return self._say("Search for what? Give the text, or say cancel.")
        self._search = (text, 0)
        said = controls.search(text, found)
        self._search = (text, found + 1)
        return self._tell(said)

    def _take_search_text(self, line: str, *, is_heard: bool) -> None:
        """Take the line after a bare `search` as its text, whether or not it begins with `type`."""
        self._wants_search_text = False
        if normalise(line) in ("cancel", "escape") or not line.strip():
            raise RefusalError("Nothing was searched for.")
        dictated = re.fullmatch(r"(?i)\s*type (.+)", line)
        text = dictated[1] if dictated else line.strip()
        self._carry_out(f'search "{text}"', is_heard=is_heard)
        # Whoever says `type` will say `enter` next, which by now would break a line in an editor.
        self._expects_enter = bool(dictated)

    def _refuse(self, message: str) -> None:
        """Say why an instruction was not carried out, and hold back the lines that were written counting on it."""
        self._held_lines = self._lines_ahead()
        self._is_after_refusal = True
        self._tell([message])

    def _check_hold(self) -> None:
        if self._is_held:
            advice = " To go on, put continue before it." if math.isinf(self._held_lines) else ""
            raise RefusalError(f"Skipped, because an earlier instruction was not carried out.{advice}")

    def _resume(self) -> None:
        self._held_lines = 0
        self._offer = None
        self._is_after_refusal = False
        self._say("Going on.")

    def _may_be_a_leftover(self, strokes: Keystrokes) -> bool:
        """Whether `strokes` may be meant for a prompt that a refused instruction never opened.

        The user may have been typing, and missed the refusal. Outside a shell, each letter could be a command.
        """
        return self._is_after_refusal and (bool(strokes.text) or strokes == _ENTER) and not self._profile().is_prompt

    def _propose(self, strokes: Keystrokes) -> None:
        self._ask(strokes, f"Shall I {strokes}?")

    def _ask(self, action: Keystrokes | str, question: str) -> None:
        """Offer an action. Until it is accepted, the instruction counts as refused."""
        self._offer = action
        self._refuse(f"{question} Say yes or no.")

    def _accept(self, offer: Keystrokes | str) -> None:
        self._held_lines = 0
        self._is_held = self._is_after_refusal = False
        if isinstance(offer, Keystrokes):
            self._send(offer)
        else:
            self._carry_out(offer, is_heard=False)

    def _send(self, strokes: Keystrokes) -> None:
        self._was_hidden = self._is_after_refusal = False
        if strokes.text:
            self.bridge.type(strokes.text)
        for key in strokes.keys:
            self.bridge.press(key)
        self.report_changes(asked=True)

    def _tell(self, lines: Iterable[str]) -> None:
        told = list(lines)
        self._last = told or self._last
        for line in told:
            self._say(line)

    def _program(self) -> str:
        return foreground_program(self.bridge.process) or self._name

    def _profile(self) -> Profile:
        now = self._changes.snapshot(self.bridge.screen)
        return profile(self._program(), now, reads_lines=self.bridge.process.reads_lines)


def _recording(line: str, *, is_text: bool) -> str | None:
    """The path of the sound file that `line` names, if it does. In text, as for a search, a path is only text."""
    path = re.sub(r"(?i)^listen +", "", line.strip())
    is_bare_path = path.lower().endswith(SUFFIXES) and not (is_text or parse_dictation(line) or parse_request(line))
    return path.strip("'\"") if path != line.strip() or is_bare_path else None


def _mend_verb(instruction: str) -> str | None:
    """Correct a misspelt `search` or `sort`, keeping the words after it."""
    verb, _, rest = instruction.strip().partition(" ")
    meant = nearest(verb, ("search", "sort"))
    return f"{meant} {rest}" if meant and rest else None
