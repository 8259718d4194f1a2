"""Training examples: made from the decisions in journals, and stored as JSON Lines."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from outlive.core.action import Action
from outlive.core.codes import Source, Status
from outlive.core.json import Json, JsonObject, compact
from outlive.core.step import Step
from outlive.files.errors import FileError
from outlive.journal.files import read_journal
from outlive.journal.lines import ActionLine, FinalLine, ObservationLine, OutcomeLine
from outlive.spatial import chain, teacher
from outlive.spatial.moment import RECALLED_STEPS, Moment, past_actions_of
from outlive.spatial.scene import Slot, scene_of
from outlive.spatial.vocabulary import split_token
from outlive.worlds.nethack.state import NetHackState

_AGENTS_OWN = (Source.AGENT, Source.SCRIPT)
_LIMITS = ("min_hp", "max_difficulty", "gather")


class Example(NamedTuple):
    """One training example: the model's input (`scene`) and the output that it should give (`chain`), as tokens.

    `seed` is the game's, and `origin` is the hero's position on the map. For each square in the output, `fits` has the
    squares that would suit its verb. `drill` is whether the example is synthetic.
    """

    seed: int
    origin: tuple[int, int]
    scene: tuple[Slot, ...]
    chain: tuple[str, ...]
    fits: tuple[tuple[str, ...], ...]
    drill: bool = False


@dataclass
class PlayedDecision:
    """One decision from a journal: what the agent knew, and its actions before any that failed or was refused."""

    moment: Moment
    actions: list[Action] = field(default_factory=list)


def example_of(seed: int, moment: Moment, actions: Sequence[Action], *, drill: bool = False) -> Example | None:
    """Make a training example whose input is `moment` and whose right answer is `actions`.

    Returns None if the vocabulary cannot express the first action. `drill` marks the example as synthetic.
    """
    tokens = chain.encode(actions, moment)
    if not tokens:
        return None
    fits = []
    verb = ""
    for name in tokens:
        kind, value = split_token(name)
        if kind == "ACTION":
            verb = value
        elif kind == "SPATIAL":
            fits.append(tuple(moment.square_token(each.x, each.y) for each in chain.fitting_entities(verb, moment)))
    hero = moment.state.position
    return Example(seed, (hero.x, hero.y), scene_of(moment), tokens, tuple(fits), drill)


def label_of(played: PlayedDecision, *, relabel: bool) -> Sequence[Action]:
    """The right answer to train on for a decision: the scripted teacher's if `relabel`, or else what was played."""
    if relabel:
        return teacher.label(played.moment)
    if not played.actions:
        return ()
    # Only a first `fight` is rewritten as its first step: a later one began from a scene that was never shown.
    first, *rest = map(_as_the_model_says, played.actions)
    step = teacher.first_step_of_fight(first, played.moment)
    # Whether a plan got back to `clear_level` depends on how its first action went, which the scene cannot show.
    return [step, *(each for each in rest if each.verb != "clear_level")]


def _as_the_model_says(action: Action) -> Action:
    """The action without what a journal fills in, such as `hidden=False`, and the limits that have no tokens."""
    params = {name: value for name, value in action.params.items() if value is not False and name not in _LIMITS}
    return replace(action, params={name: value for name, value in params.items() if (name, value) != ("levels", 1)})


def decisions_in(journal: Path) -> list[PlayedDecision]:
    """Read the decisions in a NetHack journal, each with what the agent knew and the actions that it played."""
    decisions: list[PlayedDecision] = []
    steps = deque[Step](maxlen=RECALLED_STEPS)
    fields: dict[str, Json] = {}  # an observation's line holds only the fields of the state that changed
    running: ActionLine | None = None
    advice: tuple[Action, ...] = ()
    time = 0.0
    has_failed = False
    _, lines = read_journal(journal)
    for line in lines:
        if isinstance(line, ObservationLine) and not isinstance(line, FinalLine):
            fields |= line.state
            time = line.time
            turn = int(time)
            has_failed = False
            state = _parse_state(fields, journal, line.decision)
            decisions.append(PlayedDecision(Moment(state, turn, line.query, past_actions_of([*steps], turn), advice)))
        elif isinstance(line, ActionLine):
            running = line
        elif isinstance(line, OutcomeLine) and decisions:
            asked = running.model_dump() if running else line.refused or {}
            action = _parse_action(asked)
            source = str(asked.get("source", Source.AGENT))
            text = str(action) if asked else ""
            steps.append(Step(0, line.decision, time, "", text, source, line.status, line.code, "", progressed=False))
            if source in _AGENTS_OWN:
                advice = tuple(map(_parse_action, line.alternatives))
                if not running or line.status == Status.FAILED:  # it was refused, or it failed
                    has_failed = True
                if not has_failed:
                    decisions[-1].actions.append(action)
            running = None
            time += line.duration
    return decisions


def _parse_action(fields: JsonObject) -> Action:
    params = fields.get("params")
    return Action(
        str(fields.get("action")), params if isinstance(params, dict) else {}, force=bool(fields.get("force"))
    )


@cache
def _state_adapter() -> TypeAdapter[NetHackState]:
    return TypeAdapter(NetHackState)


def _parse_state(fields: JsonObject, journal: Path, decision: int) -> NetHackState:
    """Parse the state that a journal recorded at a decision, or raise `FileError`."""
    try:
        return _state_adapter().validate_python(fields)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        cause = f"at decision {decision}, the state has no valid {where}: it is damaged, or from an older NetHack world"
        raise FileError(journal, f"{cause}. Move it away to go on without it.") from None


def to_json_lines(examples: Iterable[Example]) -> str:
    """The examples as JSON Lines text, one to a line."""
    return "".join(f"{compact(example)}\n" for example in examples)


def read_examples(path: Path) -> Iterator[Example]:
    with path.open("rb") as file:
        yield from (Example(*json.loads(line)) for line in file)
