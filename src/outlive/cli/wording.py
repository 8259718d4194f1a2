"""Decisions and results in words, for every command that shows them."""

from outlive.journal.lines import EpisodeRow
from outlive.journal.transcript import Attempt


def number(value: float | None, places: int = 0) -> str:
    return "-" if value is None else f"{value:,.{places}f}"


def counted(value: float, plural: str) -> str:
    return f"{round(value, 1):,.10g} {plural.removesuffix('s') if value == 1 else plural}"


def dollars(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"${value:,.2f}" if value == 0 or value >= 1 else f"${value:.{4 if value >= 0.001 else 6}f}"


def action_words(attempt: Attempt) -> str:
    if not (action := attempt.action):
        return "(no valid action)"
    params = ", ".join(f"{name}={value!r}" for name, value in action.params.items())
    return f"{action.verb}({params})" + ("" if attempt.source == "agent" else f" [{attempt.source}]")


def outcome_words(attempt: Attempt) -> str:
    if not (outcome := attempt.outcome):
        return "(no outcome)"
    return f"{outcome.status}{'' if outcome.code == 'OK' else f' {outcome.code}'}: {outcome.message}"


def result_words(row: EpisodeRow, time_unit: str | None) -> str:
    cause = f" ({row.cause})" if row.cause else ""
    lasted = f"{counted(row.survived, time_unit or 'time units')} and {counted(row.decisions, 'decisions')}"
    return f"{row.ending}{cause} after {lasted}; progress {row.progress:.2f}"
