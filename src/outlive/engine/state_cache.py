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
    PRIMARY KEY (actor, number)
) WITHOUT ROWID
"""
_SELECT = f"SELECT {', '.join(Step._fields)} FROM steps WHERE actor = ? ORDER BY number"


class StateCache:
    def __init__(self) -> None:
        # A driver may step its episode from any thread, one call at a time.
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(_SCHEMA)

    def add(self, actor: str, step: Step, state: JsonObject) -> None:
        """The state in which a step began goes in with it, in one transaction."""
        # A refusal may quote the agent, whose text SQLite would reject if it held a lone surrogate.
        step = step._replace(message=step.message.encode(errors="replace").decode())
        rest = [compact(state[field]) for field in STATE_FIELDS[1:]]
        with self._db:
            self._db.execute("INSERT INTO steps VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)", (actor, *step, *rest))
            self._db.execute("DELETE FROM steps WHERE actor = ? AND number <= ?", (actor, step.number - KEPT_STEPS))

    def history(self, actor: str) -> tuple[Step, ...]:
        """Oldest first."""
        rows = self._db.execute(_SELECT, (actor,))
        return tuple([Step._make((*fields, bool(progressed))) for *fields, progressed in rows])

    def close(self) -> None:
        self._db.close()
