"""The guards that are in force for a stretch of an episode."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from outlive.core.guard import Annotates, Checks, Guard, Reads, Recovers
from outlive.core.reply import Reading
from outlive.core.rulebook import Rulebook
from outlive.replies.exact import read_exact

if TYPE_CHECKING:
    from outlive.scripts.scripting import Scripting

OpenScripting = Callable[[Rulebook, Sequence[str], tuple[str, ...], "Scripting | None"], "Scripting"]
"""From the rulebook, the guards' names, the state's fields, and the last regime's."""


class Era(NamedTuple):
    """In a fork, the guards of the decisions before number `until`."""

    guards: Sequence[Guard]
    until: float = math.inf


class Regime:
    """`watchers` come into force later. They see all that the guards do, and their answers are thrown away."""

    def __init__(self, era: Era, rulebook: Rulebook, scripting: "Scripting | None", watchers: Sequence[Guard]) -> None:
        self.until, self.rulebook, self.scripting = era.until, rulebook, scripting
        guards = [*era.guards, scripting] if scripting else era.guards
        self._read = next((guard.read for guard in guards if isinstance(guard, Reads)), read_exact)
        self.annotators = [guard for guard in guards if isinstance(guard, Annotates)]
        self.checkers = [guard for guard in guards if isinstance(guard, Checks)]
        self.recoverers = [guard for guard in guards if isinstance(guard, Recovers)]
        self.watching_annotators = [guard for guard in watchers if isinstance(guard, Annotates)]
        self.watching_checkers = [guard for guard in watchers if isinstance(guard, Checks)]

    def read(self, text: str) -> Reading:
        script = self.scripting.read_script(text) if self.scripting else None
        return script or self._read(text, self.rulebook.verbs)
