"""Building a model's prompt: the constant rules, then its notes, its history and the observation."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from outlive.core.codes import Code
from outlive.core.json import JsonObject, compact
from outlive.core.observation import Observation, State
from outlive.core.reply_schema import PLAN_KEY, ReplySchema
from outlive.core.rulebook import Rulebook
from outlive.core.step import Step
from outlive.core.verb import Verb, Verbs
from outlive.models.prompt import Prompt

# Dropping old steps ten at a time leaves the prefix alone for nine requests in ten.
_BLOCK_STEPS = 10
_ALTERNATIVES = re.compile(r' Try: \{"action": .*\}\Z')
_STEADY_HEADING = "True now, after all your actions so far:"


@cache
def _reply_format() -> str:
    return Path(__file__).with_name("reply_format.md").read_text(encoding="utf-8")


def instructions(rulebook: Rulebook) -> str:
    """Return the system prompt: the world's briefing, its actions, the reply format and the guards' advice."""
    guidance = "".join(f"{line}\n" for line in rulebook.guidance)
    if rulebook.script_help:
        return f"{rulebook.briefing}\n\n{rulebook.script_help}{guidance}".rstrip()
    form = _reply_format() + guidance
    example = json.dumps({PLAN_KEY: [{"action": rulebook.idle.verb, "params": rulebook.idle.params}]})
    return f"{rulebook.briefing}\n\nActions:\n{rulebook.verbs.help}\n\n{form}Example: {example}"


def notes_text(observation: Observation[State]) -> str:
    """Return the actor's notes under a heading, each after its key, or an empty string if it has none."""
    bullets = [f"[{key}]" for key in observation.note_keys] or ["-"] * len(observation.notes)
    entries = [f"{bullet} {note}" for bullet, note in zip(bullets, observation.notes, strict=True)]
    indented = [entry.replace("\n", "\n  ") for entry in entries]
    return "\n".join(["Your notes:", *indented]) if entries else ""


def build_prompt(rulebook: Rulebook, observation: Observation[State]) -> Prompt:
    """Build the prompt that asks a model for its next action, or its next script if scripts are on."""
    steady, changing = _split_text(observation)
    wanted = "script" if rulebook.script_help else "action"
    # A model that is held to the schema of an action could never write a script.
    schema = None if rulebook.script_help else _schema(rulebook, observation.history)
    return Prompt(
        system=instructions(rulebook),
        notes=notes_text(observation),
        steady="\n".join([_STEADY_HEADING, *steady]) if steady else "",
        history=_history(observation.history, rulebook.verbs),
        current=f"\nNow:\n{changing}\n\nYour {wanted}:",
        schema=schema,
    )


def _split_text(observation: Observation[State]) -> tuple[list[str], str]:
    """Split an observation's text into its steady lines and the rest.

    A steady line that is not in the text is ignored, so that a model is shown exactly what the journal records.
    """
    steady = []
    rest = f"\n{observation.text}\n"
    for line in observation.steady:
        if line and f"\n{line}\n" in rest:
            steady.append(line)
            rest = rest.replace(f"\n{line}\n", "\n", 1)
    return steady, rest[1:-1]


def _history(steps: Sequence[Step], verbs: Verbs) -> tuple[str, ...]:
    """Return a heading and the recent steps, with one item for each decision, however many steps it led to.

    The decisions that ended before the newest block of steps are abridged. That changes their text only when old steps
    are dropped, which costs the history's cache anyway.
    """
    if not steps:
        return ()
    newest_block = steps[-1].number // _BLOCK_STEPS * _BLOCK_STEPS
    shown = (step for step in steps if step.number >= newest_block - _BLOCK_STEPS)
    older: list[str] = []
    newer: list[str] = []
    for _, group in groupby(shown, key=lambda step: step.decision):
        decision = list(group)
        if decision[-1].number < newest_block:
            older += [_step_line(_without_alternatives(step), verbs) for step in decision]
        else:
            newer.append("\n".join(_step_line(step, verbs) for step in decision))
    return "Your last actions, oldest first:", *_with_repeats_counted(older), *newer


def _without_alternatives(step: Step) -> Step:
    """Return an old step without the actions that its outcome proposed, which suited only that moment."""
    return step._replace(message=_ALTERNATIVES.sub("", step.message))


def _with_repeats_counted(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines, with each run of equal ones written once and counted."""
    for line, run in groupby(lines):
        count = len(list(run))
        yield line if count == 1 else f"{line} ({count} times in a row)"


@lru_cache(maxsize=256)  # a step is in up to 20 prompts
def _step_line(step: Step, verbs: Verbs) -> str:
    """Write a step with its action as the shortest JSON that is still valid: no spaces, defaults or empty `params`."""
    if not step.action:
        return str(step)
    fields = json.loads(step.action)
    verb = verbs.get(fields["action"])
    # An action that was refused as invalid is shown whole, since any part of it may be the fault.
    if verb and step.code != Code.INVALID_SCHEMA:
        fields["params"] = _without_defaults(fields["params"], verb)
    return str(step._replace(action=compact({name: value for name, value in fields.items() if value})))


def _without_defaults(params: JsonObject, verb: Verb) -> JsonObject:
    """Return the parameters without those that the verb would fill in with the same value."""
    optional = (each for each in verb.parameters.values() if not each.required)
    defaults = {each.name: each.default for each in optional if each.default is not None}
    return {name: value for name, value in params.items() if name not in defaults or value != defaults[name]}


def _schema(rulebook: Rulebook, steps: Sequence[Step]) -> ReplySchema:
    """Return the schema of the next reply. It offers `force` only just after an action was refused as a hazard.

    If `force` were always offered, a model that fills in every field would never be warned.
    """
    refused = [step for step in steps if step.decision == steps[-1].decision and step.code == Code.HAZARD]
    return rulebook.schema_to_insist_on(json.loads(refused[0].action)["action"]) if refused else rulebook.schema
