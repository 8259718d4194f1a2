"""Episodes in which the calling program plays, as in `play`, MCP, the adapters and `Guarded`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from outlive.config.agents import AgentFactory, LoadedAgent, fingerprints
from outlive.config.episode import EpisodeConfig, cannot_write, journal_stem
from outlive.config.permissions import Permissions, servers_of, uploads
from outlive.config.scenarios import model_settings
from outlive.config.seal import sealed
from outlive.core.agent import Agent, Seat
from outlive.core.imports import PREFIX
from outlive.engine.session import Session
from outlive.journal.writer import Journal, Listener
from outlive.models.budget import Budget


def caller_config(
    world: str,
    guards: str,
    overrides: Mapping[str, object],
    caller: str,
    tell: Callable[[str], None],
    *,
    trust: bool = False,
    every_seat: bool = False,
) -> EpisodeConfig:
    """Check the input, get the world ready, and return the configuration of episodes that outside code will play.

    `caller`, such as "mcp", is recorded as the agent. It takes the first seat, or all of them with `every_seat`.
    """
    config = EpisodeConfig.load(world, guards, overrides).with_fixes()
    config = config.played_by(caller, first_seat_only=not every_seat)
    permissions = Permissions.given(overrides, trust=trust)
    permissions.check_host_access(world, config)
    config = permissions.allow_keys(config).with_model(model_settings(overrides))
    others = AgentFactory().load(config, [seat for seat in config.scenario.seat_agents if seat.agent != caller])
    permissions.require(world, uploads(config))
    config.prepare(tell)
    for server in dict.fromkeys(servers_of(config)):
        tell(str(server))
    model = config.settings.model if any(agent.model for agent in others) else None
    return config.with_settings(model=model, fingerprints=fingerprints(others))


def open_session(
    config: EpisodeConfig,
    seed: int,
    folder: Path | None,
    *,
    repeat: int = 1,
    own_agent: Agent | None = None,
    listener: Listener | None = None,
    budget: Budget | None = None,
    wrap: Callable[[Agent], Agent] = lambda agent: agent,
) -> Session:
    """Start an episode, with its journal in `folder`, or with no journal if that is None.

    The caller's seats wait for `Session.act`, unless it gives an `own_agent` to fill them. `listener` is given each
    line of the journal. The other seats' agents draw on `budget`, and each is passed through `wrap`.
    """
    caller, factory = config.settings.agent, AgentFactory(budget)
    seats = config.scenario.seat_agents
    others = [seat for seat in dict.fromkeys(seats) if seat.agent != caller]
    loaded = dict(zip(others, factory.load(config, others), strict=True))
    if folder:
        config = config.with_settings(seal=sealed(config.settings).seal)
        try:
            journal = Journal.create(folder.absolute(), journal_stem(caller, seed), listener)
        except OSError as error:
            raise cannot_write(folder, error) from None
    else:
        journal = Journal(None, listener)
    parent = config.parent
    episode = config.start(journal, seed, repeat, recorded=parent.scripts if parent else ())

    def seated(agent: LoadedAgent, seat: Seat) -> Agent:
        return wrap(agent.seat(seat))

    agents: dict[str, Callable[[], Agent]] = {}
    for index, actor in enumerate(episode.actors):
        if agent := loaded.get(seats[min(index, len(seats) - 1)]):
            seat = Seat(actor, seed, config.rulebook, config.scenario.agent_timeout_s, episode.shares_a_real_clock)
            agents[actor] = partial(seated, agent, seat)
        elif own_agent:
            agents[actor] = lambda: own_agent
    # An agent of the user's own may call a model too.
    are_slow = any(agent.model or agent.spec.startswith(PREFIX) for agent in loaded.values())
    recorded = parent.replies if parent else {}
    return Session(episode, config.rulebook, journal.path, agents, factory.aclose, recorded, others_are_slow=are_slow)
