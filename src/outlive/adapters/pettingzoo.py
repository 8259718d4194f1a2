"""The town as a PettingZoo environment."""

import os
from pathlib import Path
from typing import Any

from outlive.core.extras import require_extra

require_extra("outlive.adapters.pettingzoo", "gym", "gymnasium", "pettingzoo")

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from outlive.adapters._spaces import TERMINAL, AnyText, Replies
from outlive.agents.prompt import instructions
from outlive.agents.python import reply_text
from outlive.config import arguments
from outlive.config.caller import open_session
from outlive.core.agent import Reply
from outlive.core.blocking import Blocking
from outlive.core.errors import InputError
from outlive.engine.recorder import PlayedDecision
from outlive.engine.session import Session
from outlive.tools.session_text import decision_lines

__all__ = ["TownEnv"]


class TownEnv(AECEnv[str, dict[str, Any], Any]):
    """The town as a turn-based PettingZoo environment, in which you play every resident.

    An observation has the `text`, and as `observation` the numbers that `features` names. An action is a reply, and
    the reward is the resident's gain in progress.

    Args:
        world: The town and its scenario, such as "town:burned-granary".
        guards: The guards that are on: a text as for `--guards`, or a list of names and classes.
        scripts: Whether a reply may be a JavaScript program.
        settings: Further settings, as for `--set`, such as `{"max_decisions": 100}`.
        out: The folder in which each episode leaves a journal. By default, none is kept.
    """

    metadata = {"name": "outlive_town_v0", "render_modes": [], "is_parallelizable": False}  # noqa: RUF012

    def __init__(
        self,
        world: str = "town",
        *,
        guards: arguments.Guards = "all",
        scripts: bool = False,
        settings: arguments.Settings = None,
        out: str | os.PathLike[str] | None = None,
    ) -> None:
        overrides = arguments.overrides(settings, scripts)
        self._config = arguments.adapter_config(world, guards, overrides, "pettingzoo", trust=False, every_seat=True)
        self.render_mode = None
        self._out = Path(out) if out else None
        self._random = np.random.default_rng()
        self.instructions = instructions(self._config.rulebook)
        """The rules and verbs, for a system prompt."""
        self._blocking = Blocking()
        self._session = self._open(0, None)  # only a world can name its actors
        self.possible_agents = list(self._session.held)
        self.close()
        count = len(self._session.episode.actors)
        if self._config.scenario.max_decisions < count:
            raise InputError(f"max_decisions must be at least {count}, so that each resident is shown the town.")
        self.features = list(_numbers(self._latest(self.possible_agents[0])))
        """The name of each number in an observation."""
        box = (-np.inf, np.inf, (len(self.features),))
        self._observations = {
            name: spaces.Dict(observation=spaces.Box(*box), text=AnyText()) for name in self.possible_agents
        }
        self._actions = {name: Replies(self._config.rulebook) for name in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of a resident's observations.

        Args:
            agent: The resident's name.
        """
        return self._observations[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of a resident's replies, whose samples are valid actions.

        Args:
            agent: The resident's name.
        """
        return self._actions[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new episode.

        Args:
            seed: The town's seed, as in `outlive run --seeds`. By default, a random one.
            options: Not read.
        """
        self._blocking.run(self._session.close("reset"))
        if seed is None:
            seed = int(self._random.integers(2**31))
        else:
            self._random = np.random.default_rng(seed)
        self._session = self._open(seed, self._out)
        self._blocking.run(self._session.settle())
        self.agents = self.possible_agents[:]
        self._progress = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._answered: dict[str, PlayedDecision] = {}
        self._update_from_episode()

    def observe(self, agent: str) -> dict[str, Any]:
        """Return a resident's observation: its numbers, and text that starts with the outcome of its last reply.

        Args:
            agent: The resident's name.
        """
        latest = self._latest(agent)
        numbers = _numbers(latest)
        values = np.array([numbers.get(name, 0) for name in self.features], dtype=np.float32)
        last = self._answered.get(agent)
        told = [*decision_lines(last), ""] if last else []
        return {"observation": values, "text": "\n".join([*told, latest.shown.text])}

    def step(self, action: Any) -> None:
        """Play the reply of the resident in `agent_selection`, and run the town until the next is due.

        Args:
            action: The reply: text, an `Action`, or a list of them. None for a resident whose episode has ended.
        """
        if not self.agents:
            raise ResetNeeded("No episode is under way. Call reset().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[agent] = 0.0
        self._answered[agent] = self._blocking.run(self._session.act(Reply(reply_text(action), cost_usd=None)))
        self._session.episode.raise_if_faulty()
        self._update_from_episode()

    def close(self) -> None:
        """End the episode, if one is under way."""
        self._blocking.run(self._session.close("closed"))
        self._blocking.close()
        self._blocking = Blocking()
        self.agents = []

    def _open(self, seed: int, out: Path | None) -> Session:
        session = open_session(self._config, seed, out)
        session.episode.raise_if_faulty()
        return session

    def _latest(self, agent: str) -> PlayedDecision:
        latest = self._session.episode.latest(agent)
        assert latest
        return latest

    def _update_from_episode(self) -> None:
        """Set the rewards, endings, infos and selected resident that PettingZoo reads."""
        score = self._session.episode.score()
        row = self._session.episode.row
        own = {name: score.actors.get(name, score) for name in self.agents}
        self.rewards = {name: each.progress - self._progress[name] for name, each in own.items()}
        self._progress = {name: each.progress for name, each in own.items()}
        endings = {name: each.verdict or row for name, each in own.items()}
        self.terminations = {name: bool(end and end.ending in TERMINAL) for name, end in endings.items()}
        self.truncations = {name: bool(row) and not self.terminations[name] for name in self.agents}
        result = {"result": row.model_dump(mode="json")} if row else {}
        self.infos = {name: {"state": self._latest(name).state, **result} for name in self.agents}
        self._accumulate_rewards()
        self.agent_selection = self.agents[0] if row else self._session.actor
        self._deads_step_first()


def _numbers(decision: PlayedDecision) -> dict[str, float]:
    """Return the time, and the numbers among a resident's vitals and inventory, by name."""
    state = decision.state
    named: dict[str, object] = {"time": decision.shown.time}
    for name in ("vitals", "inventory"):
        group = state[name]
        if isinstance(group, dict):
            named |= {f"{name}.{key}": value for key, value in group.items()}
    return {name: value for name, value in named.items() if isinstance(value, int | float)}
