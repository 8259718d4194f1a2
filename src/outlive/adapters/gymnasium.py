"""Any world as a Gymnasium environment. Importing this registers `Outlive-v0`."""

import os
from collections import UserDict
from pathlib import Path
from typing import Any

from outlive.core.extras import require_extra

require_extra("outlive.adapters.gymnasium", "gym", "gymnasium")

import gymnasium

from outlive.adapters._spaces import TERMINAL, AnyText, Replies
from outlive.agents.prompt import instructions
from outlive.agents.python import reply_text
from outlive.analysis.player import player_json
from outlive.config import arguments
from outlive.config.caller import open_session
from outlive.core.agent import Reply
from outlive.core.blocking import Blocking
from outlive.engine.recorder import PlayedDecision
from outlive.engine.session import Session
from outlive.tools.session_text import session_text

__all__ = ["OutliveEnv"]


class OutliveEnv(gymnasium.Env[str, Any]):
    """A world as a Gymnasium environment, in which you play the first actor.

    An observation is text, an action is a reply, and the reward is that actor's gain in progress.

    Args:
        world: The world, as for `outlive run`, or a class of your own.
        guards: The guards that are on: a text as for `--guards`, or a list of names and classes.
        scripts: Whether a reply may be a JavaScript program.
        settings: Further settings, as for `--set`, such as `{"max_decisions": 100}`.
        out: The folder in which each episode leaves a journal. By default, none is kept.
        render_mode: "ansi" to have `render` return the observation's text.
        trust: Whether a scenario file may run commands on this machine and name servers for your keys, as `--trust`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        world: arguments.AnyWorld = "nethack",
        *,
        guards: arguments.Guards = "all",
        scripts: bool = False,
        settings: arguments.Settings = None,
        out: str | os.PathLike[str] | None = None,
        render_mode: str | None = None,
        trust: bool = False,
    ) -> None:
        overrides = arguments.overrides(settings, scripts)
        self._config = arguments.adapter_config(world, guards, overrides, "gymnasium", trust=trust, every_seat=False)
        self.instructions = instructions(self._config.rulebook)
        """The rules and verbs, for a system prompt."""
        self.observation_space = AnyText()
        self.action_space = Replies(self._config.rulebook)
        self.render_mode = render_mode
        self._out = Path(out) if out else None
        self._blocking = Blocking()
        self._progress = 0.0
        self._session: Session | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start a new episode, and return its first observation and `info`.

        Args:
            seed: The world's seed, as in `outlive run --seeds`. By default, a random one.
            options: Not read.
        """
        super().reset(seed=seed)
        if self._session:
            self._blocking.run(self._session.close("reset"))
        world_seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._session = session = open_session(self._config, world_seed, self._out)
        self._blocking.run(session.settle())
        session.episode.raise_if_faulty()
        self._progress = 0.0
        return session_text(session), _info(session, None)

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play one reply. Return the observation, the reward, `terminated`, `truncated` and `info`.

        Args:
            action: The reply: text, an `Action`, or a list of them.
        """
        session = self._session
        if not session or session.episode.row:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset().")
        decision = self._blocking.run(session.act(Reply(reply_text(action), cost_usd=None)))
        session.episode.raise_if_faulty()
        score = session.episode.score()
        own = score.actors.get(session.actor, score)
        reward = own.progress - self._progress
        self._progress = own.progress
        row = session.episode.row
        terminated = bool(row and (own.verdict or row).ending in TERMINAL)
        truncated = bool(row) and not terminated
        return session_text(session, decision), reward, terminated, truncated, _info(session, decision)

    def render(self) -> Any:
        """Return the present observation's text, or None if there is no `render_mode`."""
        return session_text(self._session) if self._session and self.render_mode else None

    def close(self) -> None:
        """End the episode, if one is under way, and release its world."""
        if self._session:
            self._blocking.run(self._session.close("closed"))
            self._blocking.close()
            self._blocking = Blocking()
            self._session = None


def _info(session: Session, decision: PlayedDecision | None) -> dict[str, Any]:
    now = session.now
    assert now
    outcomes = decision.outcomes_json() if decision else []
    # Gymnasium's vectors cannot batch a dict whose values change type, and leave a UserDict alone.
    info = {"time": float(now.shown.time), "state": UserDict(now.state), "outcomes": outcomes}
    if row := session.episode.row:
        info["player"] = UserDict(player_json(row))
        info["result"] = UserDict(row.model_dump(mode="json"))  # Gymnasium's own wrappers use the key `episode`
    return info


gymnasium.register("Outlive-v0", f"{__name__}:OutliveEnv")
