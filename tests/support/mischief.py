"""`py:` agents that search as in NetHack, and at their fifth decision may do harm to their process."""

import os
import signal
import time
from pathlib import Path


def _is_first_time(observation):
    mark = Path(f"mark-{observation.state.position}".replace("/", "-"))
    return observation.decision == 5 and not mark.exists() and not mark.touch()


def steady(observation, outcome):
    return "search 2"


def killed_once(observation, outcome):
    if _is_first_time(observation):
        os.kill(os.getpid(), signal.SIGKILL)
    return "search 2"


def killed(observation, outcome):
    if observation.decision == 5:
        os.kill(os.getpid(), signal.SIGKILL)
    return "search 2"


def hanging(observation, outcome):
    if observation.decision == 5:
        time.sleep(3600)
    return "search 2"


def broken(observation, outcome):
    return "search 2" if observation.decision < 5 else 1 / 0


class Counting:
    """Its replies depend on all that it has seen, and it notes each one that it pays for."""

    def __init__(self):
        self.seen = 0

    def recall(self, observation, outcome, text):
        self.seen += 1

    def reply(self, observation, outcome):
        self.seen += 1
        with Path("paid").open("a") as paid:
            paid.write(".")
        return f"search {self.seen % 3 + 1}"
