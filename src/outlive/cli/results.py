"""Prints the statistics of a run as tables and notes in the terminal."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from outlive.analysis import conclusions, conduct, findings, milestones
from outlive.analysis.formatting import dollars, format_figure, format_unconfirmed, number
from outlive.analysis.groups import GroupStats
from outlive.analysis.intervals import Estimate
from outlive.analysis.ledger import Ledger
from outlive.analysis.outages import outages
from outlive.analysis.residents import residents
from outlive.analysis.study import Study, WorldStats
from outlive.cli.output import show
from outlive.core.text import plain

_MAX_ACTORS = 20
_MAX_CAUSES = 3
_MAX_K = 8
_MAX_LEDGER_ROWS = 20
_FEW_GROUPS = 4
_CONDUCT_COLUMNS = 4


def print_results(study: Study, page: Path | None, *, as_json: bool) -> None:
    """Print the statistics in `study`, and `page`, the path of the HTML report.

    With many groups, the details are left to the report.
    """
    if as_json:
        print(json.dumps({**study.to_json(), "report": page and str(page.absolute())}))
        return
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200  # output to a pipe need not be folded to a window's width
    for world in study.worlds:
        detailed = world.groups if len(world.groups) <= (2 if world.effects else _FEW_GROUPS) else ()
        tables = [
            _ranking_table(world),
            _milestones_table(world),
            *_conduct_tables(world),
            _pass_k_table(world.groups),
            _scripts_table(world.groups),
            *(_actors_table(group, detailed) for group in detailed),
            *_effect_tables(world),
            _ledger_table(world.ledger) if _shows_ledger(world) else None,
        ]
        for table in filter(None, tables):
            console.print(table)
        for lines, style in ((_findings(world, detailed), ""), (_notes(world, detailed), "dim")):
            for line in filter(None, lines):
                console.print(Text(plain(line), style), soft_wrap=not console.is_terminal)
    if page:
        show(f"The report is {page}")


def _findings(world: WorldStats, detailed: Sequence[GroupStats]) -> Iterator[str]:
    """Yield the warnings and the conclusions, and the causes of death of the `detailed` groups."""
    yield findings.too_few_warning(world)
    yield findings.cut_short_warning(world)
    for outage in outages(world):
        yield " To go on: ".join([outage.sentence, *outage.commands[:1]])
    yield from map(str, conclusions.on_progress(world))
    yield from map(str, conclusions.on_survival(world))
    yield from (conclusion.claim for conclusion in conclusions.on_guards(world))  # the table has the figures
    for group in detailed:
        if group.causes and len(group.cohort.rows) > 1:
            causes = ", ".join(f"{cause.deaths} {cause.cause}" for cause in group.causes[:_MAX_CAUSES])
            others = sum(cause.deaths for cause in group.causes[_MAX_CAUSES:])
            kind = "Failures" if world.has_real_tools else "Deaths"
            yield f"{kind} of {group.label}: {causes}{f', and {others} more' if others else ''}."


def _notes(world: WorldStats, detailed: Sequence[GroupStats]) -> Iterator[str]:
    yield f"{world.world}. {findings.guards_note(world)}"
    yield f"Progress is out of 100. Hardfought is the geometric mean of {world.time_unit} survived. Intervals are 95%."
    if world.effects:
        yield findings.EFFECTS_NOTE
    if any(group.pass_k for group in world.groups):
        yield findings.PASS_K_NOTE
    if _shows_ledger(world):
        yield f"{findings.LEDGER_NOTE} {findings.not_recorded_note(world)}".rstrip()
    for group in world.groups:
        has_unscored = len(group.cohort.measured_rows) < len(group.cohort.rows)
        caveats = findings.caveats(group) if detailed or has_unscored or group.everyone else ""
        if caveats:
            yield f"{group.label}: {caveats}."


def _ranking_table(world: WorldStats) -> Table:
    table = _new_table(["agent"], ["n", "progress", "hardfought", "decisions", "cost"], ["endings"])
    for group in world.groups:
        unconfirmed = format_unconfirmed(group.unconfirmed_usd)
        estimates = [
            Text.assemble(findings.bound_mark(group, name), _estimate_cell(group.measures.get(name)))
            for name in ("mean_progress", "hardfought")
        ]
        cost = f"{dollars(group.cost_usd)} {unconfirmed}".rstrip()
        decisions = number(group.value("mean_decisions"))
        _add_row(
            table, group.label, str(len(group.cohort.rows)), *estimates, decisions, cost, findings.format_endings(group)
        )
    return table


def _milestones_table(world: WorldStats) -> Table | None:
    """Return a table of how many of each group's games reached each milestone, or None if no game reached any."""
    reached = milestones.reached(world.groups)
    table = _new_table(["agent"], ["games", "progress"], ["games that reached each milestone"])
    for group, (games, counts) in reached.items():
        progress = findings.bound_mark(group, "mean_progress") + findings.format_value(group.measures["mean_progress"])
        listed = ", ".join(f"{name[:40]} {count}" for name, count in counts.items() if count)
        _add_row(table, group.label, str(games), progress, listed or "none")
    return table if any(each.counts for each in reached.values()) else None


def _conduct_tables(world: WorldStats) -> Iterator[Table]:
    """Yield tables of each agent's mean conduct. The figures' names are long, so they are the rows."""
    agents = [
        (conduct.label(group, each, own), each) for group, own in conduct.by_agent(world.groups).items() for each in own
    ]
    for first in range(0, len(agents), _CONDUCT_COLUMNS):
        labels, columns = zip(*agents[first : first + _CONDUCT_COLUMNS], strict=True)
        table = _new_table(["conduct, mean of a life"], labels)
        for name in columns[0].means:
            _add_row(table, name, *(format_figure(each.means[name]) for each in columns))
        yield table


def _effect_tables(world: WorldStats) -> Iterator[Table]:
    for agent, effects in world.effects_by_agent.items():
        is_priced = any(effect.is_priced for effect in effects)
        figures = [world.time_unit, "progress", "cost" if is_priced else "decisions"]
        table = _new_table(["guard", "way"], figures, ["finding"], title=f"The effect of each guard on {agent}")
        for effect in effects:
            cost = (effect.cost_usd, "$") if is_priced else (effect.decisions, "")
            cells = [
                _estimate_cell(*each, signed=True) for each in ((effect.survived, ""), (effect.progress, ""), cost)
            ]
            finding = findings.format_verdict(effect, world.time_unit)
            _add_row(table, effect.guard, findings.WAYS[effect.way], *cells, finding)
            table.rows[-1].style = {"helps": "green", "harms": "red"}.get(effect.verdict)
        yield table


def _scripts_table(groups: Sequence[GroupStats]) -> Table | None:
    rates = {
        "interception_rate": ("intercepted", "{:.0%}"),
        "first_pass_rate": ("first pass", "{:.0%}"),
        "mean_recovery_s": ("recovery", "{:.2f} s"),
        "fix_hit_rate": ("fix hits", "{:.0%}"),
    }
    table = _new_table(["agent"], ["scripts", *(title for title, _ in rates.values())])
    for group in groups:
        metrics = group.scripts or {}
        counts = metrics.get("script_counts")
        if isinstance(counts, dict):
            cells = ("-" if metrics[name] is None else form.format(metrics[name]) for name, (_, form) in rates.items())
            _add_row(table, group.label, f"{counts['scripts']:,}", *cells)
    return table if table.rows else None


def _actors_table(group: GroupStats, beside: Sequence[GroupStats]) -> Table | None:
    """Return a table of each actor's mean results in a group, or None for a world with a single actor.

    `beside` are all the groups that get such a table. If there are several, the table has a title.
    """
    seats = residents(group.cohort)
    figures = [group.cohort.time_unit, "progress", "decisions", "cost"]
    table = _new_table(["actor", "agent"], figures, ["endings"], title=group.label if len(beside) > 1 else "")
    for each in seats[:_MAX_ACTORS]:
        bound = findings.AT_LEAST if each.is_cut_short else ""
        means = bound + number(each.survived, 1), bound + number(each.progress, 2), number(each.decisions)
        _add_row(table, each.actor, each.agent, *means, dollars(each.cost_usd), each.endings)
    if len(seats) > _MAX_ACTORS:
        table.caption = f"--json has the other {len(seats) - _MAX_ACTORS}."
    return table if seats else None


def _pass_k_table(groups: Sequence[GroupStats]) -> Table | None:
    repeated = [group for group in groups if group.pass_k]
    most = min(max((len(group.pass_k) for group in repeated), default=0), _MAX_K)
    table = _new_table(["agent"], ["tasks", *(f"pass^{k}" for k in range(1, most + 1))])
    for group in repeated:
        chances = [f"{each.chance.value:.3f}" for each in group.pass_k[:most]]
        _add_row(table, group.label, str(group.pass_k[0].tasks), *chances, *["-"] * (most - len(chances)))
    return table if repeated else None


def _shows_ledger(world: WorldStats) -> bool:
    """Whether a guard fired, and there is more than one episode to compare."""
    return bool(world.ledger.guards) and sum(len(group.cohort.rows) for group in world.groups) > 1


def _ledger_table(ledger: Ledger) -> Table:
    columns = ["episodes that failed", "that succeeded", *["with no verdict"] * ledger.has_others]
    table = _new_table(["guard fired in"], columns)
    for entry in ledger.guards[:_MAX_LEDGER_ROWS]:
        firings = (entry.failed, entry.succeeded, entry.other)[: len(columns)]
        _add_row(table, entry.guard, *map(findings.format_firings, firings))
    if len(ledger.guards) > _MAX_LEDGER_ROWS:
        table.caption = f"--json has the other {len(ledger.guards) - _MAX_LEDGER_ROWS}."
    return table


def _estimate_cell(estimate: Estimate | None, unit: str = "", *, signed: bool = False) -> Text:
    """Format an estimate for a cell. Its interval has no spaces, so that a narrow window wraps it whole."""
    interval = findings.format_interval(estimate, unit, signed=signed).replace(" to ", "..")
    return Text.assemble(
        findings.format_value(estimate, unit, signed=signed), (f" ({interval})" if interval else "", "dim")
    )


def _new_table(names: Sequence[str], figures: Sequence[str], words: Sequence[str] = (), title: str = "") -> Table:
    """Make an empty table. Its column headings are `names`, then `figures`, which are right-aligned, then `words`."""
    columns = [
        Column(Text(plain(name)), overflow="fold", justify="right" if name in figures else "left")
        for name in (*names, *figures, *words)
    ]
    heading = Text(plain(title), "bold") if title else None
    return Table(
        *columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, title=heading, title_justify="left"
    )


def _add_row(table: Table, *cells: str | Text) -> None:
    for column, cell in zip(table.columns, cells, strict=True):
        if column.justify == "right":  # a cell may wrap, but never inside a number
            column.min_width = max(column.min_width or 0, *map(len, str(cell).split()))
    table.add_row(*(Text(plain(cell)) if isinstance(cell, str) else cell for cell in cells))
