"""Formats numbers, guard sets and the events of an episode as plain text, for every command that shows them."""

import json
from collections.abc import Iterable, Iterator, Sequence

from outlive.analysis.player import everyone
from outlive.core.action import Action
from outlive.core.guard import GUARD_ORDER, SCRIPT_GUARDS, TOOL_GUARDS
from outlive.core.text import abridged
from outlive.core.world import SCORED, Table
from outlive.journal.lines import EpisodeRow, OverviewLine, ScriptLine
from outlive.journal.transcript import Attempt, Decision

_MAX_LINE_CHARACTERS = 240


def number(value: float | None, places: int = 0) -> str:
    """Format a number with thousands separators and so many decimal `places`, or "-" for None."""
    return "-" if value is None else f"{value:,.{places}f}"


def counted(value: float, plural: str) -> str:
    """Format a count with its noun, such as "3 turns" or "1 turn"."""
    return f"{round(value, 1):,.10g} {plural.removesuffix('s') if value == 1 else plural}"


def dollars(value: float | None) -> str:
    """Format a cost in dollars, with more decimals for small amounts, or "unknown" for None."""
    if value is None:
        return "unknown"
    if value == 0 or value >= 1:
        return f"${value:,.2f}"
    return f"${value:.4f}" if value >= 0.001 else f"${value:.6f}"


def format_unconfirmed(unconfirmed_usd: float) -> str:
    """The note shown beside a cost if requests that got no answer may have been billed, and otherwise ""."""
    return f"+ up to {dollars(unconfirmed_usd)} unconfirmed" if unconfirmed_usd else ""


def one_line(text: str) -> str:
    """Shorten a text to one line that has its start and its end."""
    return abridged(" ".join(text.split()), _MAX_LINE_CHARACTERS)


def brief_reasoning(decision: Decision) -> str | None:
    """Return the reasoning behind a decision's reply as `one_line`, or None if there is none."""
    return one_line(decision.reply.reasoning) if decision.reply and decision.reply.reasoning else None


def table_lines(table: Table) -> list[str]:
    """Lay a table out as lines of aligned columns, with the header first."""
    cells = [table.columns, *([str(cell) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=False)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def guards_in(sets: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Every guard in any of `sets`: the shipped ones in their usual order, and then users' own."""
    used = dict.fromkeys(name for each in sets for name in each)
    return tuple(name for name in dict.fromkeys([*GUARD_ORDER, *used]) if name in used)


def format_guards(guards: Sequence[str], beside: Iterable[Sequence[str]]) -> str:
    """Name a set of guards briefly: "none", "all", "all but loop", or a list.

    "All" means the usual shipped guards, and any others in `beside`, the sets that are shown with this one.
    """
    every = guards_in([*beside, guards, [name for name in GUARD_ORDER if name not in SCRIPT_GUARDS + TOOL_GUARDS]])
    missing = [name for name in every if name not in guards]
    if len(guards) <= len(missing):
        return ", ".join(guards) or "none"
    return f"all but {', '.join(missing)}" if missing else "all"


def format_overview(overview: OverviewLine) -> str:
    """Format a world's overview, such as the town's residents and stocks, as text tables."""
    return "\n\n".join("\n".join(table_lines(table)) for table in overview.tables)


def format_decision_number(decision: Decision) -> str:
    """Format a decision's number, followed by the actor's name if the world has several actors."""
    seen = decision.observation
    return f"{seen.decision} {seen.actor}" if decision.overview else str(seen.decision)


def format_call(action: Action) -> str:
    """Format an action as a function call, such as `move(direction='n')`."""
    arguments = ", ".join(f"{name}={value!r}" for name, value in action.params.items())
    return f"{action.verb}({arguments})"


def format_action(attempt: Attempt) -> str:
    """Format an attempt's action, followed by its source in brackets if the agent did not choose it."""
    if not attempt.action:
        return "(no valid action)"
    return format_call(attempt.action) + ("" if attempt.source == "agent" else f" [{attempt.source}]")


def format_outcome(attempt: Attempt) -> str:
    """Format an attempt's status, code and message, or "..." if it has no outcome yet."""
    outcome = attempt.outcome
    shadow = attempt.shadow
    opening = f"[{shadow.get('refused_by')} would have answered {shadow.get('code')}] " if shadow else ""
    if not outcome:
        return f"{opening}..."
    if outcome.warning:
        opening += f"[{outcome.warning}] "
    code = "" if outcome.code == "OK" else f" {outcome.code}"
    return f"{opening}{outcome.status}{code}: {outcome.message}"


def format_script(script: ScriptLine) -> str:
    """Say in one line how a script's run ended: its error, or the value that it returned."""
    repairs = f" ({', '.join(script.repairs)})" if script.repairs else ""
    if error := script.error:
        where = f" at line {error.line}" if error.line else ""
        return f"script{repairs} {error.kind}{where}: {error.message}"
    value = "" if script.value is None else f" and returned {json.dumps(script.value, ensure_ascii=False)[:200]}"
    return f"script{repairs} ended{value}"


def steps_in_order(decision: Decision) -> Iterator[Attempt | ScriptLine]:
    """Yield a decision's script runs and attempted actions in the order in which they finished.

    Only the last run of a script can have acted, so earlier runs come before the actions, and the last run after them.
    """
    yield from decision.scripts[:-1]
    yield from (attempt for attempt in decision.attempts if not attempt.is_script_error)
    yield from decision.scripts[-1:]


def format_step(step: Attempt | ScriptLine) -> str:
    return format_script(step) if isinstance(step, ScriptLine) else f"{format_action(step)} {format_outcome(step)}"


def format_result(row: EpisodeRow, time_unit: str | None) -> str:
    """Say in one line how an episode ended, how long it lasted and what progress it made.

    If one seat was under test, the line tells of that seat, and then gives the mean of all the actors.
    """
    life = row.player or row
    cause = f" ({life.cause})" if life.cause else ""
    lasted = f"{counted(life.survived, time_unit or 'time units')} and {counted(life.decisions, 'decisions')}"
    clauses = [f"{life.ending}{cause} after {lasted}", f"progress {life.progress:.2f}"]
    if row.milestones:
        clauses.append(f"milestones {', '.join(row.milestones)[:300]}")
    if figures := [f"{name} {format_figure(value)}" for name, value in life.conduct.items() if value is not None]:
        clauses.append(f"conduct: {', '.join(figures)}")
    if row.rewound_at:
        clauses.append(f"rewound at decision {row.rewound_at}")
    return ". ".join(filter(None, ("; ".join(clauses), format_everyone(row, time_unit))))


def format_everyone(row: EpisodeRow, time_unit: str | None) -> str:
    """Give the mean of all the actors, to follow the player's own result. "" if the episode has no player."""
    means = everyone([row])
    if not means:
        return ""
    until = "" if row.ending in SCORED else ", until play stopped"
    lived = counted(means.mean_survived, time_unit or "time units")
    return f"The mean of all {len(row.actors)} actors{until}: {lived}; progress {means.mean_progress:.2f}"


def format_figure(value: float | None) -> str:
    """Format a figure of conduct, whose scale is unknown, to about three significant digits. None gives "-"."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value or 0:.3g}"


def format_vitals(decision: Decision) -> dict[str, str]:
    """The actor's non-empty vitals at a decision, as text by name. `hp` and `max_hp` are joined, as in "7/12"."""
    vitals = decision.state.get("vitals")
    if not isinstance(vitals, dict):
        return {}
    formatted = {}
    for name, value in vitals.items():
        is_maximum = name.startswith("max_") and name.removeprefix("max_") in vitals
        if is_maximum or value in (None, [], ""):
            continue
        maximum = f"/{vitals[f'max_{name}']}" if f"max_{name}" in vitals else ""
        formatted[name] = ", ".join(map(str, value)) if isinstance(value, list) else f"{value}{maximum}"
    return formatted


def format_code(code: str) -> str:
    """Indent JavaScript for reading. Code that is very long, or that the formatter fails on, is returned as it is."""
    import jsbeautifier

    # On deeply nested code, the formatter's time and output grow with the square of the length.
    if len(code) > 5000:
        return code
    try:
        formatted = str(jsbeautifier.beautify(code, {"indent_size": 2, "brace_style": "collapse,preserve-inline"}))
    except Exception:  # the formatter may raise anything on text that is not JavaScript
        return code
    return formatted if len(formatted) <= 10 * len(code) else code
