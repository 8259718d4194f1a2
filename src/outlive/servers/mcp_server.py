"""An episode as an MCP server."""

import asyncio
import contextlib
import sys
import time
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations

from outlive.agents.tools import ToolSchema, tool_instructions, tool_schemas
from outlive.analysis.formatting import format_result
from outlive.analysis.player import player_json
from outlive.config.arguments import tell
from outlive.config.caller import open_session
from outlive.config.episode import EpisodeConfig, new_folder
from outlive.core.codes import Status
from outlive.core.verb import closed_object
from outlive.core.version import __version__
from outlive.core.world import Ending, Verdict
from outlive.engine.recorder import PlayedDecision
from outlive.engine.session import Session
from outlive.tools.calls import CallReader, result_text

_RULES = closed_object({"rules": {"type": "boolean", "description": "Show the rules again."}}, [])
_OBSERVE = "Show the rules, the first time, and how things stand. It takes no turn. Call it first."
_RESIGN = "End the episode for good, and show its score."


class EpisodeServer(MCPServer):
    """Serves one episode, with its verbs as tools.

    The episode begins with the first call, since clients start their servers whether or not they will use them.
    """

    def __init__(self, config: EpisodeConfig, seed: int, out: Path | None) -> None:
        self._config = config
        self._seed = seed
        self._out = out
        self._rulebook = config.rulebook
        self._reader = CallReader(config)
        self._is_self_contained = _is_self_contained(config)
        self._observe = "observe_" if self._rulebook.verbs.get("observe") else "observe"
        self._resign = "resign_" if self._rulebook.verbs.get("resign") else "resign"
        # Clients cut long instructions short, so the rules come from a tool.
        brief = f"{config.factory.summary} Call {self._observe} first, and then play until the episode is over."
        super().__init__("outlive", version=__version__, instructions=brief, log_level="WARNING")
        self.session: Session | None = None
        self.called_at_s: float | None = None
        """When the last call ended. It is None before the first call, and while one runs."""
        self._lock = asyncio.Lock()
        self._has_told_rules = False

    async def list_tools(self) -> list[Tool]:
        own = (
            ToolSchema(self._observe, _OBSERVE, _RULES, True),
            ToolSchema(self._resign, _RESIGN, closed_object({}, [])),
        )
        return [
            Tool(
                name=each.name,
                description=each.description,
                input_schema=dict(each.parameters),
                annotations=ToolAnnotations(
                    read_only_hint=each.read_only,
                    destructive_hint=not (each.read_only or self._is_self_contained),
                    open_world_hint=not self._is_self_contained,
                ),
            )
            for each in (*own, *tool_schemas(self._rulebook))
        ]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: object = None) -> CallToolResult:
        """Answer a call. The SDK's own validation is left out, so that a mistake reaches the Router and the journal."""
        # A call that the client cancels must still end its action.
        return await asyncio.shield(self._answer(name, arguments))

    def end(self, cause: str) -> int:
        """End the episode unless it is over, print its result, and return the command's exit status."""
        if not self.session:
            return 0
        with contextlib.redirect_stdout(sys.stderr):
            row = self.session.episode.end(Verdict(Ending.STOPPED, cause))
        with contextlib.suppress(OSError):  # the client may have taken our standard error with it
            tell(f"{format_result(row, self._rulebook.time_unit)}. The journal is {row.journal}")
        return int(self.session.episode.has_fault)

    async def _answer(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        async with self._lock:
            self.called_at_s = None
            try:
                with contextlib.redirect_stdout(sys.stderr):  # a user's world may print
                    return await self._play(name, arguments)
            finally:
                self.called_at_s = time.monotonic()

    async def _play(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        if not self.session:
            self.session = open_session(self._config, self._seed, self._out or new_folder(self._config.settings.world))
            await self.session.settle()
        session = self.session
        rules = ""
        if name == self._observe:
            if arguments.get("rules") or not self._has_told_rules:
                rules = f"{tool_instructions(self._rulebook)}\n\n"
                self._has_told_rules = True
            return _result(session, rules=rules)
        if name == self._resign:
            await session.close("stopped by the player")
            return _result(session)
        if session.episode.row:
            return _result(session, is_error=True)
        call = self._reader.read(name, arguments)
        decision = await session.act(call.reply, call.action)
        outcome = session.episode.outcome(session.actor)
        has_failed = outcome is not None and outcome.status in (Status.BLOCKED, Status.FAILED)
        return _result(session, decision, is_error=has_failed)


def _is_self_contained(config: EpisodeConfig) -> bool:
    """Whether no action can change anything but the game. Clients then run the tools without asking the user.

    Outlive knows this only of its own worlds, and not when they play on the user's machine or Minecraft server.
    """
    is_shipped = type(config.factory).__module__.startswith("outlive.worlds.")
    reaches_outside = any(config.scenario.host_access()) or config.settings.scenario.get("server")
    return is_shipped and not reaches_outside


def _result(
    session: Session, decision: PlayedDecision | None = None, *, rules: str = "", is_error: bool = False
) -> CallToolResult:
    """Build the answer to a call: text for the model, which starts with `rules` if given, and data for programs."""
    row = session.episode.row
    # The data is not sent as structured content, which some clients show their model in place of the text.
    data = {
        "outcomes": decision.outcomes_json() if decision else [],
        "done": bool(row),
        "player": player_json(row) if row else None,
        "episode": row.model_dump(mode="json") if row else None,
        "journal": str(session.journal),
    }
    return CallToolResult(
        content=[TextContent(type="text", text=rules + result_text(session, decision, sum_up=True))],
        is_error=is_error or session.episode.has_fault,
        _meta={"outlive": data},
    )
