"""An actor's kept context. It lives in this process, so no worker's death can harm it."""

from collections.abc import Container, Iterable
from typing import NamedTuple

# Built in, but far likelier to be a script's own.
_FREE_TO_TAKE = ("escape", "performance")


class _Entry(NamedTuple):
    """JSON, or a function's source."""

    text: str
    is_function: bool


class Kept:
    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars
        self._entries: dict[str, _Entry] = {}
        """The least recently used first."""

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    @property
    def labels(self) -> list[str]:
        return [f"{name}()" if entry.is_function else name for name, entry in self._entries.items()]

    def texts(self, *, functions: bool) -> dict[str, str]:
        return {name: entry.text for name, entry in self._entries.items() if entry.is_function == functions}

    def update(
        self, variables: Iterable[object], functions: Container[str], taken: Container[str], loadable: Container[str]
    ) -> tuple[str, ...]:
        """Take in what a script left, and name what could not be kept.

        A function is kept only if its source is among `functions`, or was kept before: a closure would not survive.
        """
        known, lost = set(self.texts(functions=True).values()), []
        for variable in variables:
            match variable:
                case [str(name), _] if name in taken and name not in _FREE_TO_TAKE:
                    lost += [name] if name not in loadable else []  # as from `require`, which is no loss
                case [str(name), dict(found)]:
                    self._entries.pop(name, None)
                    entry = _Entry(str(found.get("json") or found.get("source")), "json" not in found)
                    is_sound = "json" in found or entry.text in functions or entry.text in known
                    if is_sound and len(name) + len(entry.text) <= self._max_chars:
                        self._entries[name] = entry
                    elif found:  # and not `undefined`
                        lost.append(name)
        size = sum(len(name) + len(entry.text) for name, entry in self._entries.items())
        while size > self._max_chars:
            lost.append(name := next(iter(self._entries)))
            size -= len(name) + len(self._entries.pop(name).text)
        return tuple(dict.fromkeys(name for name in lost if name not in self._entries))
