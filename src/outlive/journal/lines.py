"""A record for each type of line in a journal. Unknown fields are ignored, so later releases can add some."""

import math
import sys
import zlib
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationInfo
from pydantic_core import PydanticCustomError

from outlive.core.agent import Tokens
from outlive.core.codes import Code
from outlive.core.json import JsonObject
from outlive.core.version import __version__
from outlive.core.world import Ending, Table
from outlive.journal.writer import FORMAT

FROM_A_FILE = "from a file"
"""The validation context that checks the range of numbers. Lines that an episode is writing are never refused."""
MAX_FIGURE = 1e30
CONDUCT = "conduct"
MAX_CONDUCT_FIGURES = 20
_MAX_CONDUCT_NAME = 40


def _figure(value: float, info: ValidationInfo) -> float:
    if info.context == FROM_A_FILE and not abs(value) <= MAX_FIGURE:
        raise PydanticCustomError("figure", f"Input should be a number within ±{MAX_FIGURE:g}")
    return value


def _time(value: float, info: ValidationInfo) -> float:
    """Validate a time in a journal line. Only an integer too large for a float is refused, so infinity is allowed."""
    if info.context == FROM_A_FILE and isinstance(value, int) and abs(value) > sys.float_info.max:
        raise PydanticCustomError("time", "Input has too many digits")
    return value


def _token_counts(tokens: Tokens, info: ValidationInfo) -> Tokens:
    _figure(max(map(abs, vars(tokens).values())), info)
    return tokens


def _metrics(metrics: dict[str, JsonValue], info: ValidationInfo) -> dict[str, JsonValue]:
    """Validate that `script_counts`, in metrics read from a file, holds only integers of a sane size."""
    counts = metrics.get("script_counts")
    if info.context == FROM_A_FILE and isinstance(counts, dict):
        for count in counts.values():
            _figure(count if isinstance(count, int) else math.nan, info)
    return metrics


def _conduct(metrics: Mapping[str, JsonValue]) -> dict[str, float | None]:
    """The figures under `conduct`, by name. A journal may hold anything, so the malformed ones are left out."""
    given = metrics.get(CONDUCT)
    figures: dict[str, float | None] = {}
    for name, value in given.items() if isinstance(given, dict) else ():
        if len(figures) == MAX_CONDUCT_FIGURES:
            break
        if not 0 < len(name) <= _MAX_CONDUCT_NAME or not name.isprintable() or isinstance(value, bool):
            continue
        if value is None or (isinstance(value, int | float) and abs(value) <= MAX_FIGURE):
            figures[name] = value
    return figures


def _known_fields(table: object) -> object:
    """Drop a table's unknown fields, which pydantic would refuse in a named tuple."""
    return {name: table[name] for name in Table._fields if name in table} if isinstance(table, dict) else table


Number = Annotated[int | float, AfterValidator(_figure)]
Time = Annotated[int | float, AfterValidator(_time)]
Amount = Annotated[float, AfterValidator(_figure)]
Count = Annotated[int, AfterValidator(_figure)]
TokenCounts = Annotated[Tokens, AfterValidator(_token_counts)]
Metrics = Annotated[dict[str, JsonValue], AfterValidator(_metrics)]
Span = tuple[str, dict[str, bool | int | str]]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class GuardsUntil(Record):
    """The guards that were on for a fork's decisions before the decision `until`."""

    guards: tuple[str, ...]
    until: int


class Fork(Record):
    """Where a fork came from. Before decision `at`, it repeats the parent's `journal`, which `agent` played.

    `earlier` has the guards that were on for those decisions. `took_back` is False if the parent had played nothing
    beyond them, and `parent_rewound_at` is the parent's own `rewound_at`.
    """

    journal: str
    at: int
    agent: str
    earlier: tuple[GuardsUntil, ...]
    took_back: bool = Field(default=True, exclude_if=bool)
    parent_rewound_at: int | None = Field(default=None, exclude_if=lambda given: given is None)


class EpisodeSettings(Record):
    """An episode's settings as its journal stores them. `scenario` is complete, so replaying needs no other file.

    `fingerprints` has, for each agent that is read from files (replies or weights), a hash of their contents.
    `keyed_servers` are the base URLs that the user allowed a key to go to. `seal` shows which installation wrote them.
    """

    world: str
    agent: str
    guards: tuple[str, ...]
    seed: int
    scenario: dict[str, JsonValue]
    repeat: int = 1
    model: dict[str, JsonValue] | None = None
    base_url: str | None = None
    budget_usd: float | None = None
    fixes_snapshot: str | None = None
    prompt: str | None = None
    chaos: float = 0
    fork: Fork | None = None
    replaces: str | None = None
    fingerprints: dict[str, str] = Field(default_factory=dict)
    keyed_servers: tuple[str, ...] = ()
    seal: str | None = None

    @property
    def every_guard(self) -> tuple[str, ...]:
        """The episode's guards, together with any that a fork's earlier decisions had."""
        earlier = [name for phase in self.fork.earlier for name in phase.guards] if self.fork else []
        return tuple(dict.fromkeys([*self.guards, *earlier]))

    @property
    def rewound_at(self) -> int | None:
        """The decision to which this game, or else its nearest ancestor, was rewound. None if none ever was."""
        if not self.fork:
            return None
        return self.fork.at if self.fork.took_back else self.fork.parent_rewound_at


class StartLine(EpisodeSettings):
    """A journal's first line: the episode's settings, and the versions of what played it.

    `world_version` is None if the world failed to start. A guard that `guard_versions` lacks is at version 1.
    """

    format: int
    outlive_version: str
    world_version: str | None
    repeatable: bool
    time_unit: str | None
    guard_versions: dict[str, str] = Field(default_factory=dict)


def start_fields(
    settings: EpisodeSettings, world_version: str | None, *, repeatable: bool, time_unit: str | None
) -> JsonObject:
    """Return the fields of a new journal's start line."""
    versions: JsonObject = {"format": FORMAT, "outlive_version": __version__, "world_version": world_version}
    world: JsonObject = {"repeatable": repeatable, "time_unit": time_unit}
    return {"type": "start", **versions, **world, **settings.model_dump(mode="json")}


class DecisionLine(Record):
    """The base of the lines that belong to one decision of one actor."""

    decision: int
    actor: str


class FrameChange(Record):
    """The rows of a screen that changed since the actor's last one. `height` is set if the screen shrank."""

    rows: dict[int, list[Span]]
    cursor: tuple[int, int]
    height: int | None = None


class ObservationLine(DecisionLine):
    """What an actor was shown. `state` and `frame` hold only what changed since its last observation.

    `warnings` has, for each guard that warned the actor, the line that it added or a short form of that.
    `keys_sent` are the keys that the world sent to its program since the last such line, if it keeps them.
    """

    time: Time
    text: str
    state: dict[str, JsonValue]
    frame: FrameChange | None
    key: str
    query: str | None
    warnings: dict[str, str] = Field(default_factory=dict, exclude_if=lambda given: not given)
    keys_sent: str | None = Field(default=None, exclude_if=lambda given: given is None)
    keys_crc32: int | None = Field(default=None, exclude_if=lambda given: given is None)


def keys_checksum(keys: str) -> int:
    return zlib.crc32(keys.encode(errors="surrogatepass"))


class FinalLine(ObservationLine):
    """The world as the episode left it. No agent saw this."""


class ReplyLine(DecisionLine):
    """What an agent replied, and what the reply cost."""

    text: str
    repairs: tuple[str, ...]
    tokens: TokenCounts
    cost_usd: Amount | None
    latency_s: Amount
    failure: str | None = None
    warnings: tuple[str, ...] = ()
    given_up: bool = False
    chaos: tuple[str, ...] = ()
    intended: str | None = None
    provider_fault: str | None = None
    reasoning: str | None = None
    repaired_by: tuple[str, ...] = Field(default=(), exclude_if=lambda given: not given)


class ActionLine(DecisionLine):
    """An action that is about to run. `source` says who chose it, and `shadow` what a guard would have answered.

    `chosen_by` names the guard that chose it, as a fallback, the idle action or a verification.
    """

    action: str
    params: dict[str, JsonValue]
    source: str
    fallback: JsonValue = None
    force: bool = False
    shadow: dict[str, str] | None = None
    chosen_by: str | None = Field(default=None, exclude_if=lambda given: given is None)


class OutcomeLine(DecisionLine):
    """The result of an action. A refused action has no action line, so `refused` holds it, if it was valid."""

    status: str
    code: str
    message: str
    duration: Time
    changes: dict[str, tuple[str, ...]]
    alternatives: tuple[dict[str, JsonValue], ...]
    refused_by: str | None
    refused: dict[str, JsonValue] | None = None
    source: str | None = None
    value: JsonValue = None
    warning: str | None = Field(default=None, exclude_if=lambda given: given is None)


class ScriptError(Record):
    """Why a script failed, and where."""

    kind: str
    stage: str
    message: str
    line: int | None
    source: str | None
    stack: tuple[str, ...]
    mistake: bool
    limit: bool
    machine: bool


class FoundFix(Record):
    """A fix from the knowledge base that matched a script's error."""

    id: str
    world: str
    signature: str
    before: str
    after: str
    pattern: str | None
    replacement: str | None
    worked: int
    failed: int
    misses: int


class ScriptLine(DecisionLine):
    """One run of a script, written after its actions. A `trial` above 1 is the same script with a known `fix`."""

    ok: bool
    value: JsonValue
    repairs: tuple[str, ...]
    error: ScriptError | None
    code: str
    output: str
    calls: int
    retry: int
    trial: int
    fix: str | None
    found: tuple[FoundFix, ...]
    recovery_s: Amount | None
    repaired_by: tuple[str, ...] = Field(default=(), exclude_if=lambda given: not given)


class OverviewLine(DecisionLine):
    """Tables that describe the whole of a world with several actors. No agent saw them."""

    time: Time
    tables: tuple[Annotated[Table, BeforeValidator(_known_fields)], ...]


class ActorRow(Record):
    """One actor's part of an episode's result."""

    actor: str
    agent: str
    ending: Ending
    cause: str | None
    survived: Number
    progress: Amount
    decisions: Count
    harness_share: Amount
    tokens: TokenCounts
    cost_usd: Amount | None
    metrics: Metrics

    @property
    def conduct(self) -> dict[str, float | None]:
        return _conduct(self.metrics)


class EpisodeRow(Record):
    """An episode's result: its `end` line, and its row in `--json`.

    `unconfirmed_usd` is the most that requests with no answer may have been billed, on top of `cost_usd`.
    `rewound_at` is as in the episode's settings.
    """

    world: str
    agent: str
    guards: tuple[str, ...]
    seed: int
    ending: Ending
    cause: str | None
    survived: Number
    progress: Amount
    decisions: Count
    harness_share: Amount
    tokens: TokenCounts
    cost_usd: Amount | None
    journal: str | None
    digest: str
    metrics: Metrics
    actors: tuple[ActorRow, ...] = ()
    caveats: tuple[str, ...] = ()
    unconfirmed_usd: Amount = 0
    rewound_at: Count | None = None

    @property
    def player(self) -> ActorRow | None:
        """The seat under test, as in `play`: the only one of several actors that the episode's `agent` played."""
        own = [life for life in self.actors if life.agent == self.agent]
        return own[0] if len(own) == 1 < len(self.actors) else None

    @property
    def conduct(self) -> dict[str, float | None]:
        return _conduct(self.metrics)

    @property
    def milestones(self) -> tuple[str, ...] | None:
        """The names in `metrics.milestones`, each once. None if the world gave no list of strings there."""
        names = self.metrics.get("milestones")
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            return None
        return tuple(dict.fromkeys(map(str, names)))

    def noting_rewind(self, settings: EpisodeSettings) -> "EpisodeRow":
        """Return the row with `rewound_at` and a caveat, if the episode's `settings` say that it was rewound."""
        if settings.rewound_at is None or self.rewound_at is not None:
            return self
        caveat = f"a game was rewound at decision {settings.rewound_at}, so it had a second try from there"
        return self.model_copy(update={"rewound_at": settings.rewound_at, "caveats": (*self.caveats, caveat)})


Line = StartLine | ObservationLine | ReplyLine | ActionLine | OutcomeLine | ScriptLine | OverviewLine | EpisodeRow
LINE_TYPES: dict[str, type[Line]] = {
    "start": StartLine,
    "observation": ObservationLine,
    "reply": ReplyLine,
    "action": ActionLine,
    "outcome": OutcomeLine,
    "script": ScriptLine,
    "overview": OverviewLine,
    "final": FinalLine,
    "end": EpisodeRow,
}


def parse_line(fields: Mapping[str, object], context: str | None = None) -> Line | None:
    """Validate a line's fields as the record that its `type` names. Returns None for an unknown type."""
    line_type = LINE_TYPES.get(str(fields.get("type")))
    return line_type.model_validate(fields, context=context) if line_type else None


def is_closing(line: Line | None) -> bool:
    """Whether the line is of a kind that is written as an episode ends, such as the final state or the result.

    Readers drop such lines if the episode was resumed after them.
    """
    if isinstance(line, OutcomeLine):
        return line.code == Code.EPISODE_OVER
    if isinstance(line, ScriptLine):
        return line.error is not None and line.error.kind == "EpisodeOver"
    return isinstance(line, FinalLine | OverviewLine | EpisodeRow)
