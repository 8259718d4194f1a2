"""Each actor's last steps, in SQLite. Feeds the prompt's history and the loop guard."""

import sqlite3
from collections import defaultdict

from outlive.core.observation import Step

KEPT_STEPS = 20
_SCHEMA = """
CREATE TABLE steps (
    slot INTEGER PRIMARY KEY, actor TEXT, state TEXT,
    number INTEGER, decision INTEGER, time NUMERIC,
    position TEXT, action TEXT, source TEXT, status TEXT, code TEXT, message TEXT, progressed INTEGER
)
"""
_INSERT = f"REPLACE INTO steps VALUES ({','.join('?' * 13)})"
_SELECT = f"SELECT {', '.join(Step._fields)} FROM steps WHERE slot >= ? AND slot < ? AND number > ? ORDER BY number"


class StateCache:
    """Each actor has a ring of slots, in which a new step goes over the oldest."""

    def __init__(self) -> None:
        # A driver may step its episode from any thread, one call at a time.
        self._db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._db.execute(_SCHEMA)
        self._first_slot: defaultdict[str, int] = defaultdict(lambda: KEPT_STEPS * len(self._first_slot))
        self._read: dict[str, tuple[Step, ...]] = {}

    def add(self, actor: str, step: Step, state: str) -> None:
        """The state in which the step began, with its vitals, entities and inventory, goes in the same transaction."""
        # A refusal may quote the agent, whose text SQLite would reject if it held a lone surrogate.
        if not step.message.isascii():
            step = step._replace(message=step.message.encode(errors="replace").decode())
        self._db.execute(_INSERT, (self._first_slot[actor] + step.number % KEPT_STEPS, actor, state, *step))

    def history(self, actor: str) -> tuple[Step, ...]:
        """Oldest first. Only the steps that are new since the last call are read."""
        known, first = self._read.get(actor, ()), self._first_slot[actor]
        rows = self._db.execute(_SELECT, (first, first + KEPT_STEPS, known[-1].number if known else -1)).fetchall()
        self._read[actor] = (*known, *[Step._make((*row[:-1], bool(row[-1]))) for row in rows])[-KEPT_STEPS:]
        return self._read[actor]

    def close(self) -> None:
        self._db.close()
