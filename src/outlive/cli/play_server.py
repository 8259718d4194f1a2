"""The background process of `outlive play`: a driver whose replies come from a socket."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from pathlib import Path

from outlive.agents.prompt import instructions, notes_text
from outlive.analysis.wording import action_words, outcome_words, result_words
from outlive.cli.output import tell
from outlive.cli.play_client import Start, private_folder
from outlive.core.action import Action
from outlive.core.agent import Seat
from outlive.core.errors import InputError
from outlive.core.json import Json, JsonObject
from outlive.core.observation import Observation, State
from outlive.core.reply import Reply
from outlive.core.world import Ending, Verdict
from outlive.experiments.cast import Troupe
from outlive.experiments.driver import Driver
from outlive.experiments.settings import model_settings, parse_assignments
from outlive.experiments.stage import Stage, create_journal, new_folder
from outlive.files.errors import FileError
from outlive.journal.reader import parse_line
from outlive.journal.transcript import Attempt, Decision, Transcript

_CLIENT_TIMEOUT_S = 10
_LOOK_BACK_STEPS = 5


class Table:
    """An episode, and the answers to its player's commands."""

    def __init__(self, id_: str, request: Start) -> None:
        self._id = id_
        overrides = parse_assignments(request.assignments)
        stage = Stage.build(request.world, request.guards, overrides).with_fixes()
        self._stage = stage = stage.played_by("play", first_seat_only=True)
        self._troupe = Troupe(model_settings(overrides))
        others = self._troupe.line_up(stage, stage.scenario.cast[1:]).players
        stage.prepare(tell)
        self._transcript = Transcript()
        settings = stage.settings("play", request.seed)
        journal = create_journal(Path(request.out) if request.out else new_folder(stage.world), settings, self._hear)
        self._journal = str(journal.path)
        self.episode = episode = stage.begin(settings, journal)
        self._me = next(iter(episode.actors), "")
        seats = dict(zip(episode.actors[1:], others, strict=False))
        self._driver = Driver(episode, lambda actor: seats[actor].seat(Seat(actor, request.seed, stage.rulebook)))
        self._runner = asyncio.Runner()
        self._runner.run(self._driver.run(self._me))

    @property
    def _now(self) -> Decision | None:
        return self._transcript.latest(self._me)

    @property
    def _shown(self) -> list[Observation[State]]:
        return [observation for observation in self.episode.pending() if observation.actor == self._me]

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._driver.stop())
            self._runner.run(self._troupe.aclose())

    def welcome(self) -> JsonObject:
        rules = instructions(self._stage.rulebook)
        short = "\nShort forms work too: VERB, or VERB(VALUE, NAME=VALUE)." if "repair" in self._stage.guards else ""
        if self._stage.rulebook.script_help:
            short += f"\nFor a script: outlive play act {self._id} - < FILE"
        usage = f"Episode {self._id}. Next: outlive play act {self._id} '{self._stage.rulebook.idle}'{short}"
        return self._answer(before=[rules, ""], after=["", usage], more={"instructions": rules})

    def act(self, text: str) -> JsonObject:
        decision = self._now
        assert decision is not None
        self.episode.submit(self._me, Reply(text))
        self._runner.run(self._driver.run(self._me))
        outcomes = [_outcome_fields(attempt) for attempt in decision.attempts]
        more: JsonObject = {"outcome": outcomes[-1] if outcomes else None, "outcomes": outcomes}
        if decision.scripts:
            more = {**more, "script": decision.scripts[-1].model_dump(mode="json")}
        # The observation ends with the script's report.
        texts = [_attempt_text(attempt) for attempt in decision.attempts if not attempt.is_script_error]
        return self._answer(before=[*texts, ""], more=more)

    def look(self) -> JsonObject:
        steps = [str(step) for shown in self._shown for step in shown.history[-_LOOK_BACK_STEPS:]]
        return self._answer(before=["Your last actions, oldest first:", *steps, ""] if steps else [])

    def _hear(self, line: JsonObject) -> None:
        if parsed := parse_line(line):
            self._transcript.feed(parsed)

    def _answer(self, before: list[str], after: list[str] | None = None, more: JsonObject | None = None) -> JsonObject:
        row, now = self.episode.row, self._now
        notes = [text for shown in self._shown if (text := notes_text(shown))]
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
        status = int(row is not None and row.ending in (Ending.HARNESS_ERROR, Ending.PROVIDER_ERROR))
        return {"json": fields, "text": "\n".join([*lines, *([] if row else after or [])]), "status": status}


def _attempt_text(attempt: Attempt) -> str:
    offers = attempt.outcome.alternatives if attempt.outcome else ()
    tries = [
        str(Action(str(offer["action"]), params)) for offer in offers if isinstance(params := offer["params"], dict)
    ]
    return f"{action_words(attempt)} -> {outcome_words(attempt)}" + (f" Try: {' or '.join(tries)}" if tries else "")


def _outcome_fields(attempt: Attempt) -> Json:
    outcome = attempt.outcome.model_dump(mode="json", exclude={"refused", "source"}) if attempt.outcome else {}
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
        table.close()
        _retire(table, address)


if __name__ == "__main__":
    main(sys.argv[1])
