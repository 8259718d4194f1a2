"""An episode that the calling program plays one reply at a time."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from outlive.core.action import Action
from outlive.core.agent import Agent, Reply
from outlive.core.rulebook import Rulebook
from outlive.core.world import Ending, Verdict
from outlive.engine.driver import Driver
from outlive.engine.episode import Episode
from outlive.engine.recorder import PlayedDecision


class Session:
    """An episode that outside code, such as an MCP server, plays one reply at a time.

    That caller replies for every actor that is not in `agents`. Await `settle` once, and then `act` until
    `episode.row` is set. A caller that holds every seat needs no `settle`.
    `actor` is whom the caller plays next. `close_agents` releases the other seats' models.
    `recorded` has the replies, by decision, that `play_again` begins the episode with.

    Once the caller's actors have died, the others play to the end. If `others_are_slow`, or the clock is real, the
    episode stops instead, so that the caller hears of its death at once and pays for no more.
    """

    def __init__(
        self,
        episode: Episode,
        rulebook: Rulebook,
        journal: Path | None,
        agents: Mapping[str, Callable[[], Agent]] = {},
        close_agents: Callable[[], Awaitable[None]] | None = None,
        recorded: Mapping[int, Reply] = {},
        *,
        others_are_slow: bool = False,
    ) -> None:
        self.episode = episode
        self.rulebook = rulebook
        self.journal = journal
        self.held = [actor for actor in episode.actors if actor not in agents]
        """The actors that the caller plays."""
        self.actor = next(iter(self.held), "")
        self._driver = Driver(episode, lambda actor: agents[actor](), recorded=recorded)
        self._recorded = recorded
        self._close_agents = close_agents
        if agents and self.held and (others_are_slow or episode.real_time):
            self._driver.stop_when(self._verdict_without_caller)
        self._turn_to_due_actor()

    @property
    def now(self) -> PlayedDecision | None:
        """The caller's current decision, or its last view if the episode is over."""
        return self.episode.latest(self.actor)

    async def settle(self) -> None:
        """Run the episode until it needs a reply from the caller, or has ended."""
        await self._driver.run(self.held)
        self._turn_to_due_actor()

    async def play_again(self, mismatch: Callable[[], str | None]) -> None:
        """Do as `settle`, and play the caller's recorded replies for it. Stop if `mismatch` names a difference."""
        self._driver.stop_when(lambda: Verdict(Ending.HARNESS_ERROR, mismatch()) if mismatch() else None)
        await self.settle()
        while not self.episode.row and not mismatch() and self.now and self.now.shown.decision in self._recorded:
            await self.act(self._recorded[self.now.shown.decision])

    async def act(self, reply: Reply, action: Action | None = None) -> PlayedDecision:
        """Play the caller's reply, and return that decision with its outcomes.

        `action` is what the reply spells, if the caller has it already.
        """
        if self.episode.real_time:  # the episode may have ended while the caller thought
            await self._driver.catch_up()
            if self.episode.has_gone(self.actor):
                await self.settle()
            if self.episode.row and self.now:
                return self.now
        decision = self.now
        assert decision is not None
        self.episode.submit(self.actor, reply, wait=False, action=action)
        await self.settle()
        return decision

    async def close(self, cause: str = "interrupted") -> None:
        """End the episode as `stopped`, unless it is over already, and release the other seats' agents."""
        await self._driver.stop(cause)
        if self._close_agents:
            await self._close_agents()

    def _verdict_without_caller(self) -> Verdict | None:
        """Return `stopped` once the world has given its verdict on each of the caller's actors."""
        episode = self.episode
        if not all(map(episode.has_gone, self.held)):
            return None
        if any(shown.decision in self._recorded for shown in episode.pending()):
            return None
        scores = episode.score().actors
        is_final = all(actor in scores and scores[actor].verdict for actor in self.held)
        return Verdict(Ending.STOPPED, "the player's game was over") if is_final else None

    def _turn_to_due_actor(self) -> None:
        self.actor = next((actor for actor in self.episode.due_actors if actor in self.held), self.actor)
