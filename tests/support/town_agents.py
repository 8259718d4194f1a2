"""`py:` agents that play at random and, as their luck has it, dawdle, hang or are killed."""

import asyncio
import os
import random
import signal
import time

from outlive import Action

PLACES = ["well", "farm", "west_granary", "east_granary", "market"]


def steady(observation, outcome):
    """A function of the observation alone, so that it is the same in any process."""
    dice = random.Random(observation.text)
    return dice.choice(
        [
            [Action("move", {"to": "well"}), *[Action("draw_water", {"amount": 2})] * dice.randint(1, 25)],
            [Action("move", {"to": "farm"}), Action("work_at_farm")],
            Action("move", {"to": dice.choice(PLACES)}),
            Action("buy_rice", {"granary": dice.choice(PLACES[2:4])}),
            Action("give", {"to": f"resident{dice.randint(1, 4)}", "good": dice.choice(["rice", "water", "silver"])}),
            Action("verify_state", {"stock": "west_granary"}),
            Action("eat"),
            Action("rest"),
        ]
    )


async def dawdling(observation, outcome):
    await asyncio.sleep(random.SystemRandom().uniform(0, 0.01))
    return steady(observation, outcome)


def _doomed(observation):
    return random.Random(observation.text + "doom").random() < 0.03


def killed(observation, outcome):
    if _doomed(observation):
        os.kill(os.getpid(), signal.SIGKILL)
    return steady(observation, outcome)


def hanging(observation, outcome):
    if _doomed(observation):
        time.sleep(3600)
    return steady(observation, outcome)


def broken(observation, outcome):
    raise ValueError("No idea.")


def blabbing(observation, outcome):
    raise ValueError(f"Bad key {os.environ['OPENAI_API_KEY']}")


def telling(observation, outcome):
    return Action("say", {"text": str(os.getpid())})
