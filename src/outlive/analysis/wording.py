"""What happened in an episode, in words, for every command that shows it."""

import json
from collections.abc import Iterator

from outlive.analysis.quantities import counted, table_lines
from outlive.core.action import Action
from outlive.journal.lines import EpisodeRow, OverviewLine, ScriptLine
from outlive.journal.transcript import Attempt, Decision


def overview_words(overview: OverviewLine) -> str:
    return "\n\n".join("\n".join(table_lines(table)) for table in overview.tables)


def decision_words(decision: Decision) -> str:
    """Its number, and whose it was if there are several actors."""
    seen = decision.observation
    return f"{seen.decision} {seen.actor}" if decision.overview else str(seen.decision)


def call_words(action: Action) -> str:
    return f"{action.verb}({', '.join(f'{name}={value!r}' for name, value in action.params.items())})"


def action_words(attempt: Attempt) -> str:
    if not attempt.action:
        return "(no valid action)"
    return call_words(attempt.action) + ("" if attempt.source == "agent" else f" [{attempt.source}]")


def outcome_words(attempt: Attempt) -> str:
    if not (outcome := attempt.outcome):
        return "..."
    return f"{outcome.status}{'' if outcome.code == 'OK' else f' {outcome.code}'}: {outcome.message}"


def script_words(script: ScriptLine) -> str:
    repairs = f" ({', '.join(script.repairs)})" if script.repairs else ""
    if error := script.error:
        return f"script{repairs} {error.kind}{f' at line {error.line}' if error.line else ''}: {error.message}"
    value = "" if script.value is None else f" and returned {json.dumps(script.value, ensure_ascii=False)[:200]}"
    return f"script{repairs} ended{value}"


def in_order(decision: Decision) -> Iterator[Attempt | ScriptLine]:
    """What a decision led to. Only the last run of a script can have acted, so it alone follows the actions."""
    yield from decision.scripts[:-1]
    yield from (attempt for attempt in decision.attempts if not attempt.is_script_error)
    yield from decision.scripts[-1:]


def step_words(step: Attempt | ScriptLine) -> str:
    return script_words(step) if isinstance(step, ScriptLine) else f"{action_words(step)} {outcome_words(step)}"


def result_words(row: EpisodeRow, time_unit: str | None) -> str:
    cause = f" ({row.cause})" if row.cause else ""
    lasted = f"{counted(row.survived, time_unit or 'time units')} and {counted(row.decisions, 'decisions')}"
    return f"{row.ending}{cause} after {lasted}; progress {row.progress:.2f}"


def vitals_of(decision: Decision) -> dict[str, str]:
    """Those that have a value, with `hp` and `max_hp` as one."""
    vitals = found if isinstance(found := decision.state.get("vitals"), dict) else {}
    words = {}
    for name, value in vitals.items():
        if value not in (None, [], "") and not (name.startswith("max_") and name[4:] in vitals):
            most = f"/{vitals[f'max_{name}']}" if f"max_{name}" in vitals else ""
            words[name] = ", ".join(map(str, value)) if isinstance(value, list) else f"{value}{most}"
    return words
