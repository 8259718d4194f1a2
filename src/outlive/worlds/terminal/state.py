"""What the agent perceives, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vitals:
    """`commands_left` is for this chore, and None if patience has no end."""

    chores_done: int
    chores: int
    commands_left: int | None


@dataclass(frozen=True)
class Highlighted:
    row: int
    text: str


@dataclass(frozen=True)
class TerminalState:
    """`position` is the shell's folder. `exit_status` and `output` are the last command's."""

    position: str
    vitals: Vitals
    entities: tuple[Highlighted, ...]
    chore: str
    at_prompt: bool
    full_screen: bool
    hides_typing: bool
    exit_status: int | None
    output: str
    screen: tuple[str, ...]
    selected: str | None
    inventory: Mapping[str, int] = field(default_factory=dict)
