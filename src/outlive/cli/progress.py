"""What a run shows while it plays. It listens to the journal, and writes to standard error."""

from collections import deque

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from outlive.cli.output import plain
from outlive.cli.scene import scene
from outlive.cli.wording import counted, decision_words, overview_words, result_words, step_words
from outlive.core.json import JsonObject
from outlive.journal.lines import EpisodeRow, Line, OutcomeLine, OverviewLine, ScriptLine
from outlive.journal.reader import parse_line
from outlive.journal.transcript import Decision, Transcript


class Progress:
    """On a terminal, a live line or with `watch` the whole scene. Elsewhere, plain lines."""

    def __init__(self, episodes: int, time_unit: str, *, watch: bool) -> None:
        self._console = Console(stderr=True, highlight=False)
        self._episodes, self._time_unit, self._watch = episodes, time_unit, watch
        self._started = 0
        self._title = self._state = ""
        self._transcript = Transcript()
        self._decisions: deque[Decision] = deque(maxlen=40)
        self.live = Live(
            console=self._console,
            get_renderable=self._render,
            transient=True,
            refresh_per_second=10 if watch else 4,
        )

    @property
    def animated(self) -> bool:
        return self._watch and self._console.is_terminal

    def hear(self, line: JsonObject) -> None:
        match line["type"]:
            case "start":
                self._started += 1
                self._title = f"[{self._started}/{self._episodes}] {line['agent']}, seed {line['seed']}"
                self._transcript, self._decisions = Transcript(), deque(maxlen=40)
            case "observation":
                self._state = f"decision {line['decision']}, {counted(float(str(line['time'])), self._time_unit)}"
            case "reply" if isinstance(warnings := line.get("warnings"), tuple):
                self._print("\n".join(f"Warning: {warning}" for warning in warnings))
            case "end":
                self._print(f"{self._title}: {result_words(EpisodeRow.model_validate(line), self._time_unit)}")
        if self._watch and (parsed := parse_line(line)):
            if decision := self._transcript.feed(parsed):
                self._decisions.append(decision)
            if not self.animated:
                self._narrate(parsed)

    def _narrate(self, line: Line) -> None:
        if isinstance(line, OverviewLine):
            self._print(f"At {counted(line.time, self._time_unit)}:\n{overview_words(line)}")
        elif isinstance(line, OutcomeLine | ScriptLine) and (decision := self._transcript.latest(line.actor)):
            step = line if isinstance(line, ScriptLine) else decision.attempts[-1]
            if isinstance(step, ScriptLine) or not step.is_script_error:
                self._print(f"{decision_words(decision)} {step_words(step)}")

    def _render(self) -> RenderableType:
        if self._watch and (decisions := list(self._decisions)):
            return scene(self._console, self._title, decisions, f"{self._state}. Ctrl-C stops.")
        return Text(plain(f"{self._title}: {self._state}") if self._title else "", no_wrap=True)

    def _print(self, text: str) -> None:
        self._console.print(Text(plain(text)), soft_wrap=True)
