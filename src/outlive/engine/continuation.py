"""What an actor does next without a new decision."""

from collections.abc import Callable, Generator, Sequence

from outlive.core.action import Action, Source
from outlive.core.guard import Intent
from outlive.core.outcome import Outcome, Status

MAX_FALLBACK_DEPTH = 3

Continuation = Generator[Intent, Outcome, Outcome]
"""Yields each action to route, is sent its outcome, and returns the outcome to tell the agent."""
Recover = Callable[[Intent, Outcome], Intent | None]


def follow_plan(actions: Sequence[Action], recover: Recover) -> Continuation:
    for action in actions:
        outcome = yield from attempt(Intent(action, Source.AGENT), recover)
        if outcome.status is not Status.SUCCESS:
            break
    return outcome


def attempt(intent: Intent, recover: Recover) -> Continuation:
    """An action and its fallbacks. The outcome is that of the action itself, which is what its chooser must hear."""
    own = outcome = yield intent
    for _ in range(MAX_FALLBACK_DEPTH):
        if outcome.status is Status.SUCCESS or not (fallback := recover(intent, outcome)):
            break
        intent = fallback
        outcome = yield intent
    return own
