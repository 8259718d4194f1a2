"""The results of a run, as a table or as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from outlive.analysis.groups import SCORED, Group, group
from outlive.cli.output import plain
from outlive.cli.wording import counted, dollars, number
from outlive.core.json import JsonObject
from outlive.core.world import Ending
from outlive.journal.lines import ActorRow, EpisodeRow

_MAX_RESIDENTS = 20


def results_json(rows: Sequence[EpisodeRow]) -> JsonObject:
    return {
        "episodes": [row.model_dump(mode="json") for row in rows],
        "groups": list(map(asdict, group(rows))),
    }


def print_results(rows: Sequence[EpisodeRow], time_unit: str) -> None:
    groups = group(rows)
    figures = ("n", "progress", "hardfought", "decisions", "cost")
    table = _table(
        Column("agent", overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in figures),
        Column("endings", overflow="fold"),
    )
    for summary in groups:
        table.add_row(*(Text(plain(cell)) for cell in _cells(summary)))
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200  # a pipe has no edge to fold at
    console.print(table)
    if any(summary.scripts for summary in groups):
        console.print(_scripts(groups))
    for summary in groups:
        if residents := _residents([row for row in rows if row.agent == summary.agent], time_unit):
            console.print(residents)
    notes = [
        f"{groups[0].world}, guards: {', '.join(groups[0].guards) or 'none'}.",
        f"Progress is out of 100, ± one standard error. Hardfought is the geometric mean of {time_unit} survived.",
        *filter(None, (_caveats(summary, rows) for summary in groups)),
    ]
    console.print(Text(plain("\n".join(notes)), "dim"), soft_wrap=True)


def _scripts(groups: Sequence[Group]) -> Table:
    rates = {
        "interception_rate": ("intercepted", "{:.0%}"),
        "first_pass_rate": ("first pass", "{:.0%}"),
        "mean_recovery_s": ("recovery", "{:.2f} s"),
        "fix_hit_rate": ("fix hits", "{:.0%}"),
    }
    titles = ("scripts", *(title for title, _ in rates.values()))
    table = _table(Column("agent", overflow="fold"), *(Column(title, justify="right") for title in titles))
    for summary in groups:
        if (metrics := summary.scripts) and isinstance(counts := metrics["script_counts"], dict):
            cells = ("-" if metrics[name] is None else form.format(metrics[name]) for name, (_, form) in rates.items())
            table.add_row(Text(plain(summary.agent)), f"{counts['scripts']:,}", *cells)
    return table


def _residents(rows: Sequence[EpisodeRow], time_unit: str) -> Table | None:
    """One agent's episodes, seat by seat."""
    seats = list(zip(*(row.actors for row in rows if row.ending in SCORED), strict=False))
    figures = (Column(name, justify="right") for name in (time_unit, "progress", "decisions", "cost"))
    table = _table("resident", "agent", *figures, "endings")
    for lives in seats[:_MAX_RESIDENTS]:
        costs = [life.cost_usd for life in lives]
        endings = Counter(map(_fate, lives))
        cells = (
            lives[0].actor,
            lives[0].agent,
            number(fmean(life.survived for life in lives), 1),
            number(fmean(life.progress for life in lives), 2),
            number(fmean(life.decisions for life in lives)),
            dollars(None if None in costs else sum(filter(None, costs))),
            ", ".join(f"{count} {ending}" for ending, count in endings.most_common()),
        )
        table.add_row(*(Text(plain(cell)) for cell in cells))
    if len(seats) > _MAX_RESIDENTS:
        table.caption = f"--json has the other {len(seats) - _MAX_RESIDENTS}."
    return table if seats else None


def _fate(life: ActorRow) -> str | None:
    return life.cause if life.ending is Ending.DIED else "alive" if life.ending in SCORED else "given up"


def _table(*columns: Column | str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def _cells(summary: Group) -> tuple[str, ...]:
    error = summary.progress_standard_error
    return (
        summary.agent,
        str(summary.n),
        number(summary.mean_progress, 2) + ("" if error is None else f" ± {error:.2f}"),
        number(summary.hardfought),
        number(summary.mean_decisions),
        dollars(summary.cost_usd),
        ", ".join(f"{count} {ending}" for ending, count in summary.endings.items()),
    )


def _caveats(summary: Group, rows: Sequence[EpisodeRow]) -> str:
    own = [row for row in rows if row.agent == summary.agent]
    decisions = sum(row.decisions for row in own)
    invalid = sum(count for row in own if isinstance(count := row.metrics.get("invalid_replies"), int))
    caveats = []
    if summary.scored < summary.n:
        caveats.append(
            f"{summary.n - summary.scored} of {summary.n} episodes were cut short, and are left out of the means"
        )
    if lost := sum(life.ending not in SCORED for row in own if row.ending in SCORED for life in row.actors):
        caveats.append(f"the means leave out {counted(lost, 'residents')} whose process was given up")
    if invalid:
        caveats.append(f"{invalid:,} of {decisions:,} replies were invalid")
    if summary.mean_harness_share and summary.mean_harness_share >= 0.005:
        caveats.append(f"the harness chose {summary.mean_harness_share:.0%} of the actions")
    for row in own:
        if isinstance(errors := row.metrics.get("rule_errors"), dict):
            caveats += (f"the rule {rule} was passed over, as: {cause}" for rule, cause in errors.items())
    if summary.tokens.input:
        tokens = summary.tokens
        caveats.append(f"{tokens.input:,} input tokens ({tokens.cached:,} cached) and {tokens.output:,} output")
    return f"{summary.agent}: {'; '.join(dict.fromkeys(caveats)).removesuffix('.')}." if caveats else ""
