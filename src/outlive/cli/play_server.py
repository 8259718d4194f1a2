"""The background process of `outlive play`: a driver whose replies come from a socket."""

import contextlib
import json
import os
import signal
import socket
import sys
from pathlib import Path

from outlive.agents.prompt import instructions, notes_text
from outlive.cli.output import tell
from outlive.cli.play_client import Start, private_folder
from outlive.cli.wording import action_words, outcome_words, result_words
from outlive.core.action import Action
from outlive.core.errors import InputError
from outlive.core.json import Json, JsonObject
from outlive.core.reply import Reply
from outlive.core.world import Ending, Verdict
from outlive.experiments.settings import parse_assignments
from outlive.experiments.stage import Stage, create_journal
from outlive.files.errors import FileError
from outlive.journal.reader import parse_line
from outlive.journal.transcript import Attempt, Decision, Transcript

_CLIENT_TIMEOUT_S = 10
_LOOK_BACK_STEPS = 5


class Table:
    """An episode, and the answers to its player's commands."""

    def __init__(self, id_: str, request: Start) -> None:
        self._id = id_
        self._stage = Stage.build(request.world, request.guards, parse_assignments(request.assignments))
        self._stage.kind.prepare(tell)
        self._transcript = Transcript()
        self._now: Decision | None = None
        settings = self._stage.settings("play", request.seed)
        journal = create_journal(Path(request.out) if request.out else self._stage.new_folder(), settings, self._hear)
        self._journal = str(journal.path)
        self.episode = self._stage.begin(settings, journal)

    def welcome(self) -> JsonObject:
        rules = instructions(self._stage.rulebook)
        short = (
            "\nShort forms work too, such as 'search', 'search 5' or 'search(turns=5)'."
            if "repair" in self._stage.guards
            else ""
        )
        usage = f"Episode {self._id}. Next: outlive play act {self._id} '{self._stage.rulebook.idle}'{short}"
        return self._answer(before=[rules, ""], after=["", usage], more={"instructions": rules})

    def act(self, text: str) -> JsonObject:
        decision = self._now
        assert decision is not None and self.episode.due is not None
        self.episode.submit(self.episode.due, Reply(text))
        outcomes = [_outcome_fields(attempt) for attempt in decision.attempts]
        more: JsonObject = {"outcome": outcomes[-1] if outcomes else None, "outcomes": outcomes}
        return self._answer(before=[*map(_attempt_text, decision.attempts), ""], more=more)

    def look(self) -> JsonObject:
        steps = [str(step) for shown in self.episode.pending() for step in shown.history[-_LOOK_BACK_STEPS:]]
        return self._answer(before=["Your last actions, oldest first:", *steps, ""] if steps else [])

    def _hear(self, line: JsonObject) -> None:
        if parsed := parse_line(line):
            self._now = self._transcript.feed(parsed) or self._now

    def _answer(self, before: list[str], after: list[str] | None = None, more: JsonObject | None = None) -> JsonObject:
        row, now = self.episode.row, self._now
        notes = [text for shown in self.episode.pending() if (text := notes_text(shown))]
        lines = [*before, *notes, now.observation.text if now else ""]
        if row:
            result = result_words(row, self._stage.rulebook.time_unit)
            lines += ["", f"The episode is over: {result}.", f"Journal: {self._journal}"]
        fields: JsonObject = {
            "id": self._id,
            "decision": now.observation.decision if now else 0,
            "observation": now.observation.text if now else None,
            "state": now.state if now else None,
            **(more or {}),
            "done": row is not None,
            "episode": row.model_dump(mode="json") if row else None,
            "journal": self._journal,
        }
        status = int(row is not None and row.ending is Ending.HARNESS_ERROR)
        return {"json": fields, "text": "\n".join([*lines, *([] if row else after or [])]), "status": status}


def _attempt_text(attempt: Attempt) -> str:
    offers = attempt.outcome.alternatives if attempt.outcome else ()
    tries = [
        str(Action(str(offer["action"]), params)) for offer in offers if isinstance(params := offer["params"], dict)
    ]
    return f"{action_words(attempt)} -> {outcome_words(attempt)}" + (f" Try: {' or '.join(tries)}" if tries else "")


def _outcome_fields(attempt: Attempt) -> Json:
    outcome = attempt.outcome.model_dump(mode="json", exclude={"refused"}) if attempt.outcome else {}
    return {
        **(attempt.action.to_json() if attempt.action else {"action": None}),
        "source": attempt.source,
        **outcome,
    }


def _serve(table: Table, listener: socket.socket, address: Path) -> None:
    while not table.episode.row:
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            table.episode.end(Verdict(Ending.STOPPED, "left idle"))
            return
        # A client that goes away, or sends nonsense, must not end the episode.
        with (
            connection,
            contextlib.suppress(OSError, ValueError, KeyError),
            connection.makefile("rb") as requests,
        ):
            connection.settimeout(_CLIENT_TIMEOUT_S)
            request = json.loads(requests.readline())
            if request["command"] == "stop":
                table.episode.end(Verdict(Ending.STOPPED, "stopped by the player"))
            answer = table.act(request["reply"]) if request["command"] == "act" else table.look()
            if table.episode.row:
                _retire(table, address)
            connection.sendall(json.dumps(answer).encode() + b"\n")


def _retire(table: Table, address: Path) -> None:
    """Leave the result for a later `look`."""
    if address.exists():
        address.with_suffix(".json").write_text(json.dumps(table.look()))
        address.unlink()


def main(id_: str) -> None:
    request = Start(**json.loads(sys.stdin.readline()))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        address = private_folder() / id_
        table = Table(id_, request)
    except (InputError, FileError) as error:
        print(json.dumps({"error": str(error)}))
        return
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen()
            listener.settimeout(min(request.idle_s, 1e9))
            print(json.dumps(table.welcome()), flush=True)
            for stream in (0, 1, 2):  # or a caller that captures our output would wait for us to end
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            _serve(table, listener, address)
    finally:
        table.episode.end(Verdict(Ending.STOPPED, "interrupted"))
        _retire(table, address)


if __name__ == "__main__":
    main(sys.argv[1])
