"""Drives an episode with agents."""

import asyncio
from collections.abc import Callable

from outlive.core.agent import Agent
from outlive.core.errors import BudgetError, ProviderError
from outlive.core.reply import Reply
from outlive.core.world import Ending, Verdict
from outlive.engine.episode import Episode
from outlive.journal.lines import EpisodeRow


async def drive(episode: Episode, seat: Callable[[str], Agent], pause_s: float = 0) -> EpisodeRow:
    """Play to the end. Each request starts when its actor observes, and is awaited when the world needs it.

    If cancelled, the episode ends as `stopped`, between two decisions.
    """
    agents: dict[str, Agent] = {}
    thinking: dict[str, asyncio.Task[Reply]] = {}
    try:
        while not episode.row:
            for observation in episode.pending():
                if (actor := observation.actor) not in thinking:
                    agent = agents[actor] = agents.get(actor) or seat(actor)
                    thinking[actor] = asyncio.create_task(agent.reply(observation, episode.outcome(actor)))
            assert episode.due is not None
            if pause_s:
                await asyncio.sleep(pause_s)
            reply = await thinking[episode.due]
            del thinking[episode.due]
            episode.submit(episode.due, reply)
        return episode.row
    except ProviderError as error:
        return episode.end(Verdict(Ending.PROVIDER_ERROR, str(error)))
    except BudgetError as error:
        return episode.end(Verdict(Ending.BUDGET, str(error)))
    except Exception as error:
        return episode.fail(error)
    finally:
        episode.end(Verdict(Ending.STOPPED, "interrupted"))
        for task in thinking.values():
            task.cancel()
        await asyncio.gather(*thinking.values(), return_exceptions=True)
