"""Each resident's state.json, which only the kernel writes."""

import json
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

from outlive.worlds.town.resident import Resident

_LOCK_WAIT_S = 0.1


class StateFile:
    """The lock is on a file of its own, because a rename would take a lock on state.json away with the old file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "state.json"
        self.lock = FileLock(folder / "state.lock", timeout=_LOCK_WAIT_S, poll_interval=0.01)

    def write(self, state: object) -> None:
        """All or nothing: if this raises `OSError`, the last good state stands."""
        if not self.lock.is_locked:
            raise PermissionError(f"{self.path} is written only under its lock.")
        draft = self.path.with_suffix(".draft")
        try:
            with draft.open("wb") as file:
                file.write(json.dumps(state).encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise


class Registry:
    """Nothing in a town depends on these files, so a checkpoint that fails is counted and no more."""

    def __init__(self, folder: Path | None, interval_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.failures = 0
        self._folder, self._interval_s, self._clock = folder, interval_s, clock
        self._next_s = -math.inf
        self._files: dict[str, StateFile] = {}

    def refresh(self, residents: Iterable[Resident], hour: float) -> None:
        """A checkpoint, unless the last was a moment ago in real time: scripts live a thousand hours a second."""
        if self._clock() >= self._next_s:
            self.checkpoint(residents, hour)
            self._next_s = self._clock() + self._interval_s

    def checkpoint(self, residents: Iterable[Resident], hour: float, *, alive: bool = True) -> None:
        for resident in residents if self._folder else ():
            try:
                file = self._file_of(resident.name)
                with file.lock:
                    file.write({**resident.state, "alive": alive, "hour": hour})
            except OSError:  # a lock's time-out is one too
                self.failures += 1

    def _file_of(self, name: str) -> StateFile:
        if name not in self._files:
            assert self._folder is not None
            (self._folder / name).mkdir(parents=True, exist_ok=True)
            self._files[name] = StateFile(self._folder / name)
        return self._files[name]
