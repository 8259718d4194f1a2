"""Terminal tasks, written as a user would write them."""

import json
import uuid

from support.sitting import sitting


def task_file(folder, **settings):
    path = folder / "task.yaml"
    path.write_text(json.dumps({"goal": "Do as the test says.", **settings}))
    return f"terminal:{path}"


def at_work(folder, guards="none", seed=1, **settings):
    return sitting(task_file(folder, **settings), seed, guards)


def nap():
    """The seconds of a `sleep` by which no other process goes."""
    return f"9999.{uuid.uuid4().int % 10**12}"
