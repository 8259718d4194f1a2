"""Each actor's last steps, in SQLite. Feeds the prompt's history and the loop guard."""

import sqlite3

from outlive.core.json import JsonObject, compact
from outlive.core.observation import Step

KEPT_STEPS = 20
STATE_FIELDS = ("position", "vitals", "entities", "inventory")
_SCHEMA = """
CREATE TABLE steps (
    actor TEXT, number INTEGER, decision INTEGER, time NUMERIC,
    position TEXT, action TEXT, source TEXT, status TEXT, code TEXT, message TEXT, progressed INTEGER,
    vitals TEXT, entities TEXT, inventory TEXT,
    slot INTEGER,
    PRIMARY KEY (actor, slot)
) WITHOUT ROWID
"""
_INSERT = f"REPLACE INTO steps VALUES ({','.join('?' * 15)})"  # over the oldest
_SELECT = f"SELECT {', '.join(Step._fields)} FROM steps WHERE actor = ? AND number > ? ORDER BY number"


class StateCache:
    def __init__(self) -> None:
        # A driver may step its episode from any thread, one call at a time.
        self._db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._db.execute(_SCHEMA)
        self._read: dict[str, tuple[Step, ...]] = {}

    def add(self, actor: str, step: Step, state: JsonObject) -> None:
        """The state in which a step began goes in with it, in one transaction."""
        # A refusal may quote the agent, whose text SQLite would reject if it held a lone surrogate.
        if not step.message.isascii():
            step = step._replace(message=step.message.encode(errors="replace").decode())
        rest = [compact(state[field]) for field in STATE_FIELDS[1:]]
        self._db.execute(_INSERT, (actor, *step, *rest, step.number % KEPT_STEPS))

    def history(self, actor: str) -> tuple[Step, ...]:
        """Oldest first. Only the steps that are new since the last call are read."""
        known = self._read.get(actor, ())
        rows = self._db.execute(_SELECT, (actor, known[-1].number if known else -1)).fetchall()
        self._read[actor] = (*known, *[Step._make((*row[:-1], bool(row[-1]))) for row in rows])[-KEPT_STEPS:]
        return self._read[actor]

    def close(self) -> None:
        self._db.close()
