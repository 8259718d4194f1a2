"""Writes an episode's journal, and keeps each actor's latest decision and the totals that go in the last line."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from outlive.core.action import Action, Outcome
from outlive.core.agent import Reply, Tokens
from outlive.core.codes import Code, Source, Status
from outlive.core.guard import Intent
from outlive.core.json import Json, JsonObject, compact
from outlive.core.keys import json_without_keys
from outlive.core.observation import Observation, State, View
from outlive.core.text import abridged
from outlive.core.world import Ending, Score, Table, Verdict, World
from outlive.journal.charges import Charges
from outlive.journal.differences import frame_change
from outlive.journal.ledger import LEDGER, Ledger
from outlive.journal.lines import EpisodeRow, EpisodeSettings, ScriptLine, keys_checksum, start_fields
from outlive.journal.script_metrics import count, script_metrics
from outlive.journal.writer import Journal

_MAX_REASONING_CHARACTERS = 20_000
_MAX_WARNING_CHARACTERS = 200
_REASONING_GAP = "\n[The middle is left out.]\n"
_LOST_IN_CRASH = Outcome(Status.UNKNOWN, Code.NO_ANSWER, "The program ended while this ran.")
_COUNTED_EVEN_IF_ZERO = ("input", "cached", "output")


@dataclass
class PlayedAction:
    """An action that was tried in a decision, who chose it, and its outcome.

    `action` is None for an invalid reply, and `outcome` is None while the action runs.
    """

    action: Action | None
    source: Source
    outcome: Outcome | None = None


@dataclass
class PlayedDecision:
    """What an actor was shown for one decision, and the actions and scripts that have followed so far."""

    shown: Observation[State]
    encoded_state: str
    actions: list[PlayedAction] = field(default_factory=list)
    scripts: list[ScriptLine] = field(default_factory=list)

    @property
    def state(self) -> JsonObject:
        """A new copy of the observation's state, as plain dicts and lists."""
        state: JsonObject = json.loads(self.encoded_state)
        return state

    @property
    def told_actions(self) -> list[PlayedAction]:
        """The actions to tell the agent of. A script's error is left out, as the next observation reports it."""
        return [each for each in self.actions if not each.outcome or each.outcome.code != Code.SCRIPT_ERROR]

    def outcomes_json(self) -> list[JsonObject]:
        """Return each action with its outcome, in the form that programs are given."""
        outcomes: list[JsonObject] = json.loads(compact([self._outcome_json(each) for each in self.actions]))
        return outcomes

    def _outcome_json(self, played: PlayedAction) -> JsonObject:
        action = played.action.to_json() if played.action else {"action": None}
        fields: dict[str, Json] = {**action, "source": played.source}
        if outcome := played.outcome:
            fields |= {"decision": self.shown.decision, "actor": self.shown.actor, **outcome.to_json()}
            fields |= {"refused_by": outcome.refused_by, "value": outcome.value}
        return fields


@dataclass
class _Tally:
    """The running totals of one actor, or of several added together."""

    ledger: Ledger
    counts: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    cost_usd: float | None = 0.0
    given_up: Verdict | None = None

    def spend(self, tokens: Mapping[str, int], cost_usd: float | None) -> None:
        self.tokens.update(tokens)
        self.cost_usd = None if cost_usd is None or self.cost_usd is None else self.cost_usd + cost_usd

    def result(self, verdict: Verdict, score: Score, *, scripts: bool) -> dict[str, object]:
        """Return the fields that an episode's row and an actor's row have in common."""
        counts = self.counts
        admitted = sum(counts[source] for source in Source)
        return {
            "ending": verdict.ending,
            "cause": verdict.cause,
            "survived": score.survived,
            "progress": score.progress,
            "decisions": counts["replies"],
            "harness_share": (counts[Source.FALLBACK] + counts[Source.IDLE]) / admitted if admitted else 0.0,
            "tokens": Tokens(**self.tokens),
            "cost_usd": self.cost_usd,
            "metrics": {
                **json.loads(json.dumps(dict(score.metrics))),  # pydantic's JSON has no tuples
                "invalid_replies": counts["invalid"],
                "repaired_replies": counts["repaired"],
                LEDGER: self.ledger.to_json(),
                **(script_metrics(counts) if scripts else {}),
            },
        }


class Earlier(NamedTuple):
    """What a journal of real tools held when it was reopened. Such an episode goes on, and is not played again.

    `decisions` is the last decision's number, `counts` has the replies and the actions from each source, and
    `unanswered` is the actor and the decision of an action that has no outcome. `ledger` has what the guards did.
    """

    decisions: int
    counts: Counter[str]
    unanswered: tuple[str, int] | None
    ledger: Ledger


class Recorder:
    """Writes each line of one episode's journal, and computes its digest and its result.

    `charges` are those that the journal holds already, if it is being resumed.
    """

    def __init__(
        self,
        journal: Journal,
        settings: EpisodeSettings,
        *,
        scripts: bool = False,
        guard_versions: Mapping[str, str] | None = None,
        charges: Charges | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        self.earlier = earlier
        self.latest: dict[str, PlayedDecision] = {}
        """Each actor's latest decision, or its last view once the episode is over."""
        self._journal = journal
        self._settings = settings
        self._scripts = scripts
        self._guard_versions = guard_versions or {}
        self._charges = charges
        self._digest = hashlib.sha256()
        self._last: dict[str, View] = {}
        self._tallies = defaultdict[str, _Tally](lambda: _Tally(Ledger(settings.every_guard)))
        self._agents: dict[str, str] = {}
        self._world: World | None = None

    def start(self, world: World | None, agents: Sequence[str] = ()) -> None:
        """Write the first line. `world` is None if it failed to start, and `agents` has the agent of each actor.

        The last of the `agents` also plays any actors that are left.
        """
        self._world = world
        actors = world.actors if world and agents else ()
        self._agents = {actor: agents[min(index, len(agents) - 1)] for index, actor in enumerate(actors)}
        if self.earlier:
            self._go_on_from(self.earlier)
            return
        version, time_unit = (world.version, world.rulebook.time_unit) if world else (None, None)
        repeatable = bool(world and world.repeatable and not world.real_time)
        fields = start_fields(self._settings, version, repeatable=repeatable, time_unit=time_unit)
        self._journal.write({**fields, "guard_versions": self._guard_versions})

    def observation(
        self, shown: Observation[State], view: View, line_type: str = "observation", warnings: Mapping[str, str] = {}
    ) -> None:
        """Write what an actor is `shown`. `view` is the world's observation before the guards added to it.

        The state and the screen are stored as changes from the actor's last observation. `warnings` has what each
        guard warned of.
        """
        last = self._last.get(shown.actor)
        self._last[shown.actor] = view
        self.latest[shown.actor] = PlayedDecision(shown, view.encoded)
        if not last:
            self.reached(view)
        fields: dict[str, Json] = {
            "time": shown.time,
            "text": shown.text,
            "state": view.changes_since(last),
            "frame": frame_change(last.observation.frame if last else None, shown.frame) if shown.frame else None,
            "key": view.key,
            "query": shown.goal,
        }
        if warnings:
            fields["warnings"] = {guard: _cut(warning) for guard, warning in warnings.items()}
        if self._world and (keys := self._world.take_keys()) is not None:
            fields |= {"keys_sent": keys, "keys_crc32": keys_checksum(keys)}
        self._write(line_type, shown.decision, shown.actor, fields)

    def note(self, line: JsonObject) -> None:
        self._journal.write(line)
        self._tallies[""].ledger.hear(line)

    def charge(self, decision: int, actor: str, usd: float) -> None:
        self._write("charge", decision, actor, {"usd": usd})
        self._charges = self._charges or Charges()
        self._charges.add(decision, usd)

    def reply(
        self, decision: int, actor: str, reply: Reply, repairs: tuple[str, ...], read_by: str | None = None
    ) -> None:
        """Write a reply. `read_by` is the guard that read it, and so made any `repairs`."""
        tally = self._tallies[actor]
        tally.counts["replies"] += 1
        tally.counts["repaired"] += bool(repairs)
        tally.spend(vars(reply.tokens), reply.cost_usd)
        if self._charges:
            self._charges.answer(decision, reply.cost_usd)
        fields: dict[str, Json] = {
            "text": reply.text,
            "repairs": repairs,
            "tokens": _token_fields(reply.tokens),
            "cost_usd": reply.cost_usd,
            "latency_s": round(reply.latency_s, 4),
        }
        if repairs and read_by:
            fields["repaired_by"] = [read_by]
        if reply.reasoning:
            fields["reasoning"] = abridged(reply.reasoning, _MAX_REASONING_CHARACTERS, _REASONING_GAP)
        if reply.failure:
            fields["failure"] = reply.failure
        if reply.provider_fault:
            fields["provider_fault"] = reply.provider_fault
        if reply.warnings:
            fields["warnings"] = reply.warnings
        if reply.chaos:
            fields["chaos"], fields["intended"] = reply.chaos, reply.intended
        if reply.given_up:
            fields["given_up"] = True
            tally.given_up = Verdict(Ending.HARNESS_ERROR, reply.failure)
        self._write("reply", decision, actor, fields)

    def action(self, decision: int, actor: str, intent: Intent) -> None:
        self._write("action", decision, actor, _intent_fields(intent))
        self.latest[actor].actions.append(PlayedAction(_bare(intent), intent.source))
        self._tallies[actor].counts[intent.source] += 1
        self._digest.update(compact([actor, intent.action.verb, intent.action.params]).encode())

    def outcome(
        self, decision: int, actor: str, outcome: Outcome, refused: Intent | None = None, source: Source = Source.AGENT
    ) -> None:
        """Write an outcome. A refusal's line also holds the `refused` action, which has no line of its own."""
        fields = outcome.to_json()
        fields["refused_by"] = outcome.refused_by
        if refused:
            fields["refused"] = _intent_fields(refused)
        elif source is Source.SCRIPT:
            fields["source"] = str(source)
        if outcome.code == Code.INVALID_SCHEMA and source is not Source.SCRIPT:
            self._tallies[actor].counts["invalid"] += 1
        self._write("outcome", decision, actor, fields)
        played = self.latest[actor].actions
        if played and not played[-1].outcome:
            played[-1].outcome = outcome
        else:
            played.append(PlayedAction(_bare(refused) if refused else None, source, outcome))

    def script(self, decision: int, actor: str, fields: JsonObject) -> None:
        line = ScriptLine.model_validate({"decision": decision, "actor": actor, **fields})
        self._tallies[actor].counts.update(count(line))
        self._write("script", decision, actor, fields)
        self.latest[actor].scripts.append(line)

    def reached(self, view: View) -> None:
        """Add a state that the world has reached to the digest."""
        self._digest.update(compact([view.observation.time, view.key]).encode())

    def overview(self, decision: int, actor: str, time: float, tables: Sequence[Table]) -> None:
        self._write("overview", decision, actor, {"time": time, "tables": [table._asdict() for table in tables]})

    def row(self, verdict: Verdict, score: Score) -> EpisodeRow:
        """Return the episode's result, without writing it."""
        total = _Tally(Ledger())
        for tally in self._tallies.values():
            total.counts.update(tally.counts)
            total.ledger.add(tally.ledger)
            total.spend(tally.tokens, tally.cost_usd)
        actors = [self._actor_row(actor, own, verdict) for actor, own in self._own_scores(score).items()]
        # An agent's outage must not look like a short life.
        played = [own for actor, own in score.actors.items() if not self._tallies[actor].given_up]
        if 0 < len(played) < len(actors):
            survived, progress = fmean(own.survived for own in played), fmean(own.progress for own in played)
            score = replace(score, survived=survived, progress=progress)
        row = EpisodeRow.model_validate(
            {
                **self._settings.model_dump(include={"world", "agent", "guards", "seed"}),
                **total.result(verdict, score, scripts=self._scripts),
                "journal": self._journal.name,
                "digest": self._digest.hexdigest(),
                "actors": actors,
                "caveats": score.caveats,
                "unconfirmed_usd": self._charges.unconfirmed_usd if self._charges else 0.0,
            }
        ).noting_rewind(self._settings)
        # A run's report and `--json` take the row from here, and not from the file.
        return EpisodeRow.model_validate(json_without_keys(row.model_dump(mode="json")))

    def end(self, row: EpisodeRow, traceback: str | None) -> None:
        """Write the last line, and close the journal."""
        try:
            extra = {"traceback": traceback} if traceback else {}
            self._journal.write({"type": "end", **row.model_dump(mode="json"), **extra})
        finally:
            self._journal.close()

    def _go_on_from(self, earlier: Earlier) -> None:
        self._journal.write({"type": "resume", "base_url": None})
        self._tallies[""].counts.update(earlier.counts)
        self._tallies[""].ledger.add(earlier.ledger)
        if earlier.unanswered:
            actor, decision = earlier.unanswered
            self._write("outcome", decision, actor, {**_LOST_IN_CRASH.to_json(), "refused_by": None})

    def _own_scores(self, score: Score) -> Mapping[str, Score]:
        """Return each actor's score. If the world gives none, a player shares the world's, but not its decisions."""
        agents = list(self._agents.values())
        if score.actors or len(agents) == 1 or agents.count(self._settings.agent) != 1:
            return score.actors
        return dict.fromkeys(self._agents, Score(score.survived, score.progress))

    def _actor_row(self, actor: str, score: Score, episode_verdict: Verdict) -> dict[str, object]:
        tally = self._tallies[actor]
        verdict = tally.given_up or score.verdict or episode_verdict
        agent = self._agents.get(actor, self._settings.agent)
        return {"actor": actor, "agent": agent, **tally.result(verdict, score, scripts=self._scripts)}

    def _write(self, line_type: str, decision: int, actor: str, fields: JsonObject) -> None:
        line = {"type": line_type, "decision": decision, "actor": actor, **fields}
        self._journal.write(line)
        self._tallies[actor].ledger.hear(line)


def _cut(warning: str) -> str:
    """Shorten a long warning, which the observation's text has in full."""
    return warning if len(warning) <= _MAX_WARNING_CHARACTERS else f"{warning[: _MAX_WARNING_CHARACTERS - 3]}..."


def _token_fields(tokens: Tokens) -> JsonObject:
    return {name: number for name, number in vars(tokens).items() if number or name in _COUNTED_EVEN_IF_ZERO}


def _bare(intent: Intent) -> Action:
    """The intent's verb and parameters, without its anchor, cost or fallbacks."""
    return Action(intent.action.verb, intent.action.params)


def _intent_fields(intent: Intent) -> JsonObject:
    chooser = {"chosen_by": intent.chosen_by} if intent.chosen_by else {}
    return {**intent.action.to_json(), "source": str(intent.source), **chooser}
