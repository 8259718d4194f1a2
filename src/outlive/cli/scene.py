"""The screen beside the decisions, for `--watch` and `replay`."""

from collections.abc import Sequence
from functools import lru_cache

from rich.color import Color
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.style import Style as RichStyle
from rich.table import Table
from rich.text import Text

from outlive.analysis.quantities import table_lines
from outlive.analysis.wording import action_words, decision_words, in_order, outcome_words, script_words
from outlive.core.frame import Frame, Style
from outlive.core.text import plain
from outlive.journal.lines import ScriptLine
from outlive.journal.transcript import Attempt, Decision

_STATUS_COLOURS = {"SUCCESS": "green", "FAILED": "yellow", "BLOCKED": "magenta", "INTERRUPTED": "red"}
_MIN_LOG_WIDTH, _MIN_SCREEN_WIDTH = 30, 72


def scene(console: Console, title: str, decisions: Sequence[Decision], footer: str) -> RenderableType:
    """The last decision's screen, with the log beside it if there is room and below it if not."""
    now = decisions[-1]
    screen = frame_text(now.frame) if now.frame else _overview_text(now, console.height - 3)
    lines = screen.plain.split("\n")
    width, height = max(*map(len, lines), _MIN_SCREEN_WIDTH) + 2, len(lines) + 2
    log_width = console.width - width
    if log_width < _MIN_LOG_WIDTH:
        return _stacked(console, title, screen, decisions, footer)
    columns = Table.grid()
    columns.add_row(
        Panel(screen, title=Text(plain(title)), width=width, padding=0),
        Panel(
            _log(console, decisions, log_width - 4, height - 2),
            title="decisions",
            width=log_width,
            height=height,
        ),
    )
    return Group(columns, Text(plain(footer), "dim"))


def _stacked(console: Console, title: str, screen: Text, decisions: Sequence[Decision], footer: str) -> RenderableType:
    """In a window that only just holds the screen, the log displaces blank rows, then the title, then the top rows."""
    rows = list(screen.split())
    spare = max(0, len(rows) + 6 - console.height)
    blank = [y for y, row in enumerate(rows) if not row.plain.strip()][::-1][:spare]
    kept = [row for y, row in enumerate(rows) if y not in blank]
    log = _log(console, decisions, console.width, max(2, console.height - len(kept) - 2))
    lines = [Text(plain(title), "bold", no_wrap=True), *kept, *log.split(), Text(plain(footer), "dim", no_wrap=True)]
    return Group(*lines[-console.height :])


def _overview_text(decision: Decision, height: int) -> Text:
    if not decision.overview:
        return Text(plain(decision.observation.text))
    lines: list[Text] = []
    for table in decision.overview.tables:
        head, *rows = map(plain, table_lines(table))
        lines += [Text(head, "bold"), *(Text(row, "red" * (at in table.dead)) for at, row in enumerate(rows)), Text()]
    if len(lines) - 1 > height:
        lines[max(1, height) - 1 :] = [Text(f"and {len(lines) - height} more", "dim"), Text()]
    return Text("\n", no_wrap=True).join(lines[:-1])


def frame_text(frame: Frame) -> Text:
    rows = (Text.assemble(*((plain(text), _rich(style)) for text, style in row.spans())) for row in frame.rows)
    return Text("\n", no_wrap=True, overflow="crop").join(rows)


def _log(console: Console, decisions: Sequence[Decision], width: int, height: int) -> Text:
    lines: list[Text] = []
    for decision in decisions[-height:]:
        reply, is_odd = decision.reply, decision.scripts or not all(attempt.action for attempt in decision.attempts)
        if reply and (reply.repairs or is_odd):
            lines += Text(f"reply: {plain(' '.join(reply.text.split()))[:120]}", "dim").wrap(console, width)
        for step in list(in_order(decision))[-height:]:
            # With several actors, the newest actions are all still running, and would crowd out every outcome.
            if isinstance(step, ScriptLine) or step.outcome or not decision.overview:
                entry = Text.assemble((f"{plain(decision_words(decision))} ", "dim"), _entry(step, decision))
                lines += entry.wrap(console, width)
    return Text("\n").join(lines[-height:])


def _entry(step: Attempt | ScriptLine, decision: Decision) -> Text:
    if isinstance(step, ScriptLine):
        return Text(plain(script_words(step)), _STATUS_COLOURS["SUCCESS" if step.ok else "FAILED"])
    colour = _STATUS_COLOURS.get(step.outcome.status if step.outcome else "", "")
    goal = f" GOAL:{decision.observation.query}" if decision.observation.query else ""
    return Text.assemble(
        (plain(action_words(step)), "bold"), (plain(goal), "cyan"), (f" {plain(outcome_words(step))}", colour)
    )


@lru_cache(maxsize=1024)
def _rich(style: Style) -> RichStyle:
    def colour(value: int | str | None) -> Color | None:
        return None if value is None else Color.from_ansi(value) if isinstance(value, int) else Color.parse(value)

    # Bold black is how programs ask for dark grey, and many terminals would draw it as black on black.
    foreground = 8 if style.fg == 0 and style.bold else style.fg
    return RichStyle(
        color=colour(foreground),
        bgcolor=colour(style.bg),
        bold=style.bold,
        dim=style.faint,
        italic=style.italic,
        underline=style.underline,
        strike=style.strikethrough,
        reverse=style.inverse,
    )
