"""Writes an episode's journal, and keeps the running totals that go in its last line."""

import hashlib
import json
from collections import Counter

import outlive
from outlive.core.action import Source
from outlive.core.guard import Intent
from outlive.core.json import Json, JsonObject, compact
from outlive.core.observation import Observation, State
from outlive.core.outcome import Code, Outcome
from outlive.core.reply import Reply, Tokens
from outlive.core.world import Score, Verdict, World
from outlive.engine.view import View
from outlive.journal.differences import frame_change, state_change
from outlive.journal.lines import FORMAT, EpisodeRow, EpisodeSettings
from outlive.journal.writer import Journal


class Recorder:
    def __init__(self, journal: Journal, settings: EpisodeSettings) -> None:
        self._journal, self._settings = journal, settings
        self._digest = hashlib.sha256()
        self._last: dict[str, View] = {}
        self._sources = Counter[Source]()
        self._tokens = Tokens()
        self._cost_usd: float | None = 0.0
        self._replies = self._repaired = self._invalid = 0

    def start(self, world: World | None) -> None:
        self._journal.write(
            {
                "type": "start",
                "format": FORMAT,
                "outlive_version": outlive.__version__,
                "world_version": world.version if world else None,
                "repeatable": bool(world and world.repeatable),
                "time_unit": world.rulebook.time_unit if world else None,
                **self._settings.model_dump(mode="json"),
            }
        )

    def observation(self, shown: Observation[State], view: View, line_type: str = "observation") -> None:
        last, self._last[shown.actor] = self._last.get(shown.actor), view
        if not last:
            self.reached(view)
        fields: JsonObject = {
            "time": shown.time,
            "text": shown.text,
            "state": state_change(last.state if last else {}, view.state),
            "frame": frame_change(last.observation.frame if last else None, shown.frame),
            "key": view.key,
            "query": shown.goal,
        }
        self._write(line_type, shown.decision, shown.actor, fields)

    def reply(self, decision: int, actor: str, reply: Reply, repairs: tuple[str, ...]) -> None:
        self._replies += 1
        self._repaired += bool(repairs)
        self._tokens += reply.tokens
        self._cost_usd = None if reply.cost_usd is None or self._cost_usd is None else self._cost_usd + reply.cost_usd
        fields: dict[str, Json] = {
            "text": reply.text,
            "repairs": repairs,
            "tokens": vars(reply.tokens),
            "cost_usd": reply.cost_usd,
            "latency_s": round(reply.latency_s, 4),
        }
        if reply.failure:
            fields["failure"] = reply.failure
        if reply.warnings:
            fields["warnings"] = reply.warnings
        self._write("reply", decision, actor, fields)

    def action(self, decision: int, actor: str, intent: Intent) -> None:
        self._write("action", decision, actor, _intent_fields(intent))
        self._sources[intent.source] += 1
        self._digest.update(compact([actor, intent.action.verb, intent.action.params]).encode())

    def outcome(self, decision: int, actor: str, outcome: Outcome, refused: Intent | None = None) -> None:
        self._invalid += outcome.code == Code.INVALID_SCHEMA
        fields: dict[str, Json] = {
            "status": outcome.status,
            "code": outcome.code,
            "message": outcome.message,
            "duration": outcome.duration,
            "changes": vars(outcome.changes),
            "alternatives": [action.to_json() for action in outcome.alternatives],
            "refused_by": outcome.refused_by,
        }
        if refused:
            fields["refused"] = _intent_fields(refused)
        self._write("outcome", decision, actor, fields)

    def reached(self, view: View) -> None:
        """The world is now in this state."""
        self._digest.update(compact([view.observation.time, view.key]).encode())

    def row(self, verdict: Verdict, score: Score) -> EpisodeRow:
        admitted, by_harness = (
            self._sources.total(),
            self._sources[Source.FALLBACK] + self._sources[Source.IDLE],
        )
        return EpisodeRow.model_validate(
            {
                **self._settings.model_dump(include={"world", "agent", "guards", "seed"}),
                "ending": verdict.ending,
                "cause": verdict.cause,
                "survived": score.survived,
                "progress": score.progress,
                "decisions": self._replies,
                "harness_share": by_harness / admitted if admitted else 0.0,
                "tokens": self._tokens,
                "cost_usd": self._cost_usd,
                "journal": str(self._journal.path) if self._journal.path else None,
                "digest": self._digest.hexdigest(),
                "metrics": {
                    **json.loads(compact(dict(score.metrics))),  # pydantic's JSON has no tuples
                    "invalid_replies": self._invalid,
                    "repaired_replies": self._repaired,
                },
            }
        )

    def end(self, row: EpisodeRow, traceback: str | None) -> None:
        try:
            extra = {"traceback": traceback} if traceback else {}
            self._journal.write({"type": "end", **row.model_dump(mode="json"), **extra})
        finally:
            self._journal.close()

    def _write(self, line_type: str, decision: int, actor: str, fields: JsonObject) -> None:
        self._journal.write({"type": line_type, "decision": decision, "actor": actor, **fields})


def _intent_fields(intent: Intent) -> JsonObject:
    return {**intent.action.to_json(), "source": intent.source}
