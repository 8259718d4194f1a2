"""Writing a journal."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path

from outlive.core.json import JsonObject, compact

Listener = Callable[[JsonObject], None]


class Journal:
    """Each line reaches the operating system before `write` returns, so a killed process loses none.

    With no path, lines go to the listener alone.
    """

    def __init__(self, path: Path | None, listener: Listener | None = None) -> None:
        self.path = path
        self._file = path.open("xb", buffering=0) if path else None
        self._listener = listener
        self._size = 0

    @classmethod
    def create(cls, folder: Path, name: str, listener: Listener | None = None) -> "Journal":
        """A new file in `folder`. A name that is taken gets a number: a journal is never overwritten."""
        folder.mkdir(parents=True, exist_ok=True)
        for attempt in itertools.count(1):
            try:
                return cls(folder / (f"{name}.jsonl" if attempt == 1 else f"{name}-{attempt}.jsonl"), listener)
            except FileExistsError:
                continue
        raise AssertionError

    def write(self, line: JsonObject) -> None:
        if self._file:
            data, written = (compact(line) + "\n").encode(), 0
            try:
                while written < len(data):
                    written += self._file.write(data[written:])
            except OSError:  # a half line must not end up in the middle, should a later write succeed
                self._file.truncate(self._size)
                self._file.seek(self._size)
                raise
            self._size += written
        if self._listener:
            self._listener(line)

    def close(self) -> None:
        if self._file and not self._file.closed:
            with self._file:
                os.fsync(self._file.fileno())
