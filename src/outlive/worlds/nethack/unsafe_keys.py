"""The world's one rule: no key may leave the game, stop it, or change how it is shown."""

import re

from outlive.worlds.nethack.console import ESCAPE
from outlive.worlds.nethack.state import Prompt

_ANYWHERE = {
    "\x03": "Ctrl-C interrupts the game",
    "\x1c": "Ctrl-\\ kills the game",
    "\x1a": "Ctrl-Z suspends the game",
    "\x19": "Ctrl-Y suspends the game",
    "\x13": "Ctrl-S stops the terminal",
    "\x11": "Ctrl-Q is for the terminal",
}
_COMMANDS = {
    "save": "saves and exits",
    "quit": "quits",
    "shell": "opens a shell",
    "suspend": "suspends the game",
    "exploremode": "enters explore mode",
    "options": "changes options",
    "autopickup": "changes an option",
}
_KEYS = {"S": "save", "!": "shell", "O": "options", "@": "autopickup"}
_ERASE, _KILL = "\b\x7f", "\x15"


def danger(keys: str, prompt: Prompt | None) -> str | None:
    """Why these keys are unsafe, given the prompt that the first of them will meet.

    What a later key meets cannot be known beforehand, so it is taken for a command unless it must be text.
    """
    for key in keys:
        if not key.isascii():
            return f"{key!r} is not ASCII, and the game would read it as a Meta command"
        if key in _ANYWHERE:
            return _ANYWHERE[key]
    kind = prompt.kind if prompt else None
    if prompt and kind == "command":
        keys = "#" + prompt.text[2:] + keys
    elif kind == "text":
        keys = re.sub(f"^[^\r\n{ESCAPE}]*", "", keys)
    elif kind:
        keys = keys[1:]
    for match in re.finditer(f"#([^\r\n{ESCAPE}]*)|.", keys, re.DOTALL):
        if name := _unsafe_command(match[0]):
            return f"#{name} {_COMMANDS[name]}" if match[0][0] == "#" else f"{match[0]} {_COMMANDS[name]}"
    return None


def _unsafe_command(keys: str) -> str | None:
    if not keys.startswith("#"):
        return _KEYS.get(keys)
    typed = ""
    for key in keys[1:]:
        typed = typed[:-1] if key in _ERASE else "" if key == _KILL else typed + key * key.isprintable()
    typed = typed.strip().lower()
    if typed and "quit".startswith(typed):  # the game completes this one
        return "quit"
    return typed if typed in _COMMANDS else None
