"""What playbooks are written in."""

from collections.abc import Generator
from typing import TypeVar

from outlive.core.action import Action
from outlive.worlds.terminal.state import TerminalState

T = TypeVar("T")
Play = Generator[Action, TerminalState, T]
"""Gives actions, and is sent the state after each."""


def run(command: str, *, force: bool = False) -> Play[str]:
    return (yield Action("run", {"command": command}, force=force)).output


def keys(*names: str, text: str = "") -> Play[TerminalState]:
    return (yield Action("keys", {"text": text, "keys": list(names)} if text else {"keys": list(names)}))
