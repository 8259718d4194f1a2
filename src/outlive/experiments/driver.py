"""Drives an episode with agents."""

import asyncio
from collections.abc import Callable
from functools import cache

from outlive.core.agent import Agent
from outlive.core.errors import BudgetError, ProviderError
from outlive.core.observation import Observation, State
from outlive.core.reply import Reply
from outlive.core.world import Ending, Verdict
from outlive.engine.episode import Episode
from outlive.journal.lines import EpisodeRow
from outlive.models.secrets import redact


class Driver:
    """Each request starts when its actor observes, and is awaited when the world needs it."""

    def __init__(self, episode: Episode, seat: Callable[[str], Agent], pause_s: float = 0) -> None:
        self._episode, self._seat, self._pause_s = episode, cache(seat), pause_s
        self._thinking: dict[str, asyncio.Task[Reply]] = {}

    async def run(self, held: str | None = None) -> None:
        """Play to the end, or until the world needs a reply from `held`, whose seat is the caller's."""
        episode, thinking = self._episode, self._thinking
        try:
            while not episode.row and (due := episode.due) != held:
                for observation in episode.pending():
                    if (actor := observation.actor) not in thinking and actor != held:
                        thinking[actor] = asyncio.create_task(self._ask(self._seat(actor), observation))
                assert due is not None
                if self._pause_s:
                    await asyncio.sleep(self._pause_s)
                episode.submit(due, await thinking[due])
                del thinking[due]
        except ProviderError as error:
            episode.end(Verdict(Ending.PROVIDER_ERROR, str(error)))
        except BudgetError as error:
            episode.end(Verdict(Ending.BUDGET, str(error)))
        except Exception as error:
            episode.fail(error, redact)  # the user's agent may quote its key

    async def _ask(self, agent: Agent, observation: Observation[State]) -> Reply:
        if pause_s := self._episode.pause_s(observation.actor):
            await asyncio.sleep(pause_s)
        return await agent.reply(observation, self._episode.outcome(observation.actor))

    async def stop(self) -> EpisodeRow:
        row = self._episode.end(Verdict(Ending.STOPPED, "interrupted"))
        for task in self._thinking.values():
            task.cancel()
        await asyncio.gather(*self._thinking.values(), return_exceptions=True)
        return row


async def drive(episode: Episode, seat: Callable[[str], Agent], pause_s: float = 0) -> EpisodeRow:
    """Play to the end. If cancelled, the episode ends as `stopped`, between two decisions."""
    driver = Driver(episode, seat, pause_s)
    try:
        await driver.run()
    finally:
        row = await driver.stop()
    return row
