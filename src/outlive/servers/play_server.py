"""The background process of `outlive play`: it holds one session, whose replies come from a socket."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from outlive.agents.prompt import instructions
from outlive.analysis.player import player_json
from outlive.config.arguments import tell
from outlive.config.caller import caller_config, open_session
from outlive.config.episode import new_folder
from outlive.config.scenarios import parse_assignments
from outlive.core.agent import Reply
from outlive.core.blocking import Blocking
from outlive.core.errors import InputError
from outlive.core.json import JsonObject
from outlive.core.step import KEPT_STEPS
from outlive.core.world import Ending, Verdict
from outlive.journal.files import read_journal
from outlive.servers.play_client import MAX_REPLY_BYTES, Start, how_to_go_on, journal_note, private_folder
from outlive.tools.script_summary import last_output
from outlive.tools.session_text import decision_lines, session_text

_CLIENT_TIMEOUT_S = 10
_MAX_REQUEST_BYTES = 8 * MAX_REPLY_BYTES  # JSON spells a byte in six at most
_LOOK_BACK_STEPS = 5
_PLAYER = "play"


class Game:
    """An episode, and the answers to its player's commands."""

    def __init__(self, id_: str, request: Start) -> None:
        self._id = id_
        self._blocking = Blocking()
        overrides = parse_assignments(request.assignments)
        self._take_over = None
        if request.journal:
            from outlive.replay.take_over import TakeOver  # it loads the runner, which a new game does not need

            path = Path(request.journal)
            self._take_over = TakeOver(path, request.at, _PLAYER, request.guards, overrides, tell, trust=request.trust)
            self._config = self._take_over.config
        else:
            guards = "all" if request.guards is None else request.guards
            self._config = caller_config(request.world or "", guards, overrides, _PLAYER, tell, trust=request.trust)
        folder = Path(request.out) if request.out else new_folder(self._config.settings.world)
        if self._take_over:
            self._session = self._blocking.run(self._take_over.open(folder))
        else:
            self._session = open_session(self._config, request.seed, folder)
            self._blocking.run(self._session.settle())
        self.episode = self._session.episode
        self.journal = str(self._session.journal)
        self.can_go_on = not self.episode.has_fault and read_journal(Path(self.journal))[0].repeatable
        """Whether `--from` could take over its journal."""

    def close(self) -> None:
        with contextlib.closing(self._blocking):
            self._blocking.run(self._session.close())

    def accept(self, listener: socket.socket, idle_s: float) -> socket.socket:
        """Wait for the next command, while any other actors of a real-time world play on. Raises `TimeoutError`."""

        async def accept() -> socket.socket:
            async with asyncio.timeout(idle_s):
                return (await asyncio.get_running_loop().sock_accept(listener))[0]

        return self._blocking.run(accept())

    def welcome(self) -> JsonObject:
        """Answer `start`, with the rules, the first observation, and how to act."""
        rulebook = self._config.rulebook
        rules = instructions(rulebook)
        usage = [f"Episode {self._id}. Next: outlive play act {self._id} '{rulebook.idle}'"]
        if "repair" in self._config.settings.guards:
            usage.append("Short forms work too: VERB, or VERB(VALUE, NAME=VALUE).")
        if rulebook.script_help:
            usage.append(f"For a script: outlive play act {self._id} - < FILE")
        before = [rules, ""]
        more: JsonObject = {"instructions": rules}
        if take_over := self._take_over:
            steps = self._last_steps(KEPT_STEPS)
            decision = self._session.now.shown.decision if self._session.now else take_over.at
            opening = f"You take over at decision {decision}. So far, {take_over.start.agent} has played this game."
            if take_over.start.agent == _PLAYER:
                opening = f"The game goes on at decision {decision}."
            before += [opening, *take_over.notices, "", *_under_heading(steps)]
            notes = self._session.now.shown.notes if self._session.now else ()
            more = {**more, "history": steps, "notes": notes, "notices": take_over.notices}
        return self._answer(before=before, after=["", *usage], more=more)

    def act(self, text: str) -> JsonObject:
        """Play a reply, and answer with its outcomes and the next observation."""
        decision = self._blocking.run(self._session.act(Reply(text)))
        outcomes = decision.outcomes_json()
        more: JsonObject = {"outcome": outcomes[-1] if outcomes else None, "outcomes": outcomes}
        if decision.scripts:
            more = {**more, "script": decision.scripts[-1].model_dump(mode="json")}
        told = [*decision_lines(decision), *last_output(self._session, decision), ""]
        return self._answer(before=told, more=more)

    def look(self) -> JsonObject:
        """Answer with the last steps and the present observation."""
        return self._answer(before=_under_heading(self._last_steps(_LOOK_BACK_STEPS)))

    def _last_steps(self, count: int) -> list[str]:
        now = self._session.now
        return [str(step) for step in now.shown.history[-count:]] if now else []

    def _answer(self, before: Sequence[str], after: Sequence[str] = (), more: JsonObject | None = None) -> JsonObject:
        """Build an answer: the observation with lines `before` and `after` it, and its data with `more` fields."""
        row = self.episode.row
        now = self._session.now
        rewound_at = self._config.settings.rewound_at
        if row:  # the line of its result tells of any rewind
            is_paused = (row.player or row).ending is Ending.STOPPED and self.can_go_on
            after = [f"Journal: {self.journal}", *([how_to_go_on(self.journal)] if is_paused else [])]
        elif rewound_at:
            after = ["", f"This game was rewound at decision {rewound_at}.", *after]
        lines = [*before, session_text(self._session), *after]
        fields: JsonObject = {
            "id": self._id,
            "decision": now.shown.decision if now else 0,
            "observation": now.shown.text if now else None,
            "state": now.state if now else None,
            **(more or {}),
            "done": row is not None,
            "player": player_json(row) if row else None,
            "episode": row.model_dump(mode="json") if row else None,
            "journal": self.journal,
            "rewound_at": rewound_at,
        }
        return {"json": fields, "text": "\n".join(lines), "status": int(self.episode.has_fault)}


def _under_heading(steps: Sequence[str]) -> list[str]:
    return ["Your last actions, oldest first:", *steps, ""] if steps else []


def _serve(game: Game, listener: socket.socket, address: Path, idle_s: float) -> None:
    """Answer commands until the episode ends, or none has come for `idle_s` seconds."""
    while not game.episode.row:
        try:
            connection = game.accept(listener, idle_s)
        except TimeoutError:
            game.episode.end(Verdict(Ending.STOPPED, "left idle"))
            return
        # A client that goes away, or sends nonsense, must not end the episode.
        with (
            connection,
            contextlib.suppress(OSError, ValueError, KeyError),
            connection.makefile("rb") as requests,
        ):
            connection.settimeout(_CLIENT_TIMEOUT_S)
            request = json.loads(requests.readline(_MAX_REQUEST_BYTES))
            if request["command"] == "stop":
                game.episode.end(Verdict(Ending.STOPPED, "stopped by the player"))
            answer = game.act(request["reply"]) if request["command"] == "act" else game.look()
            if game.episode.row:
                _retire(game, address)
            connection.sendall(json.dumps(answer).encode() + b"\n")


def _retire(game: Game, address: Path) -> None:
    """Remove the socket of an episode that is over, and leave its result in a file for a later `look`."""
    if address.exists():
        address.with_suffix(".json").write_text(json.dumps(game.look()))
        address.unlink()
        journal_note(address).unlink(missing_ok=True)


def main(id_: str) -> None:
    """Start the episode that standard input asks for, print its welcome, and serve it under this id."""
    request = Start(**json.loads(sys.stdin.readline()))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        address = private_folder() / id_
        game = Game(id_, request)
    except InputError as error:
        print(json.dumps({"error": str(error)}))
        return
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            if game.can_go_on:
                journal_note(address).write_bytes(os.fsencode(game.journal))
            listener.listen()
            listener.setblocking(False)
            print(json.dumps(game.welcome()), flush=True)
            for stream in (0, 1, 2):  # or a caller that captures our output would wait for us to end
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            _serve(game, listener, address, request.idle_s)
    finally:
        game.close()
        _retire(game, address)


if __name__ == "__main__":
    main(sys.argv[1])
