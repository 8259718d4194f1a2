"""Works out how a life ended, whose fault that was, and what led to it."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from outlive.analysis.blame import Blame, Fault, guess_blame
from outlive.analysis.decline import MIN_REPEATS, Decline, find_decline
from outlive.analysis.formatting import counted, format_call, format_everyone, one_line
from outlive.analysis.setbacks import Turn, TurnReader
from outlive.analysis.story import Moment, tell_story
from outlive.analysis.trail import trail_json, trail_lines
from outlive.core.agent import is_outside_caller
from outlive.core.errors import InputError
from outlive.core.json import JsonObject
from outlive.core.text import listed, unknown
from outlive.core.world import DEATHS, SCORED, Ending
from outlive.journal.files import read_journal
from outlive.journal.lines import ActorRow, EpisodeRow, StartLine
from outlive.journal.summary import summarise
from outlive.journal.transcript import Decision, Transcript

_TRAIL_DECISIONS = 5
_MAX_TURNS = 20_000
_FAILED_CHECK = "Your own check found that the task was not done."
# The fault and the reason for each ending that is not a death.
_OTHER_ENDINGS: dict[Ending, tuple[Fault | None, str]] = {
    Ending.PROVIDER_ERROR: ("provider", "It stopped answering. The agent was alive, and `outlive resume` can go on."),
    Ending.HARNESS_ERROR: ("harness", "Outlive, the world or an agent's own code failed. That is no move in the game."),
    Ending.BUDGET: (None, "The budget ran out. `outlive resume --budget` can go on."),
    Ending.STOPPED: (None, "The episode was stopped."),
    Ending.UNFINISHED: (None, "The run is still going, or was killed."),
    Ending.HORIZON: (None, "It was alive at the horizon."),
    Ending.COMPLETED: (None, "It did what it had to."),
}


@dataclass(frozen=True)
class PostMortem:
    """What `outlive why` reports: how one `actor`'s life ended, who is to `blame`, and the `story` that led there.

    `row` is the episode's result and `life` the actor's. `trail` has the actor's last few decisions, and `after` its
    final observation, if there is one.
    """

    start: StartLine
    row: EpisodeRow
    actor: str
    life: EpisodeRow | ActorRow
    blame: Blame
    story: Sequence[Moment]
    trail: Sequence[Decision]
    after: Decision | None

    def to_json(self) -> JsonObject:
        blame = self.blame
        return {
            "episode": self.row.model_dump(mode="json"),
            "actor": self.actor or None,
            **self.life.model_dump(mode="json", include={"ending", "cause", "survived", "progress", "decisions"}),
            "fault": blame.fault,
            "guard": blame.guard,
            "is_guess": blame.is_guess,
            "reason": self.reason,
            "began_at": blame.began_at,
            "story": [moment._asdict() for moment in self.story],
            "trail": [trail_json(decision) for decision in self.trail],
        }

    @property
    def reason(self) -> str:
        return f"{self.blame.reason} This is a guess." if self.blame.is_guess else self.blame.reason

    def lines(self) -> Iterator[str]:
        """Yield the account as text: the ending, its cause and fault, the story, and each of the last decisions."""
        start, life = self.start, self.life
        unit = start.time_unit or "time units"
        yield f"{start.agent} in {start.world}, seed {start.seed}; guards: {', '.join(start.guards) or 'none'}"
        if self.row.rewound_at:
            yield f"This game was rewound at decision {self.row.rewound_at}."
        dead = [each for each in self.row.actors if each.ending in DEATHS]
        if dead and len(self.row.actors) > 1:
            yield f"{len(dead)} of {len(self.row.actors)} died. This is {self.actor}; --actor names another."
        yield f"Ending: {life.ending} after {counted(life.survived, unit)} and {counted(life.decisions, 'decisions')}"
        if life.cause:
            yield f"Cause:  {life.cause}"
        if life is self.row.player:
            yield f"Progress: {life.progress:.2f}. {format_everyone(self.row, unit)}."
        yield f"Fault:  {self.blame.fault or 'nobody'}. {self.reason}"
        if self.story:
            began_at = self.blame.began_at
            yield ""
            yield f"Things began to go wrong at decision {began_at}." if began_at else "Nothing shows earlier trouble."
            width = len(str(self.story[-1].decision))
            yield from (f"  {moment.decision:>{width}}  {moment.text}" for moment in self.story)
        yield from trail_lines(self.trail, self.after, unit)


class _Life:
    """One actor's decisions as they are read: the last few in full, and the earlier ones in brief."""

    def __init__(self, start: StartLine) -> None:
        self.recent = deque[Decision]()
        self._reader = TurnReader(start)
        self._turns = deque[Turn](maxlen=_MAX_TURNS)

    def add(self, decision: Decision) -> None:
        self.recent.append(decision)
        # A decision's lines follow it, so it is put in brief only once later ones have come.
        if len(self.recent) > _TRAIL_DECISIONS + 2:
            self._keep(self.recent.popleft())

    def finish(self) -> list[Turn]:
        """Return every decision in brief. Call it once, after the journal's last line."""
        for decision in self.recent:
            self._keep(decision)
        return list(self._turns)

    def _keep(self, decision: Decision) -> None:
        if decision.reply:
            self._turns.append(self._reader.read(decision))


def examine(path: Path, actor: str | None = None) -> PostMortem:
    """Read the journal at `path`, and work out how `actor`'s life ended and whose fault that was.

    If several actors played and none is named, it examines the `main_actor`, or whatever cut the episode short.
    """
    start, row = summarise(path)
    lives = _read_lives(path, start)
    if actor is not None and actor not in lives:
        raise InputError(f"--actor: {unknown('actor', actor, list(lives))}")
    actor = actor or main_actor(row)
    life = next((each for each in row.actors if each.actor == actor), row)
    if not actor and is_outside_caller(start.agent):  # it has the first seat
        actor = next(iter(lives), None)
    actor = actor or max(lives, key=lambda name: lives[name].recent[-1].observation.decision, default="")
    return _examine(start, row, actor, life, lives)


def examine_deaths(path: Path) -> list[PostMortem]:
    """Examine each actor that died, from one reading of the journal. If none did, examine the episode's ending."""
    start, row = summarise(path)
    dead = [life for life in row.actors if life.ending in DEATHS]
    if not dead:
        return [examine(path)]
    lives = _read_lives(path, start)
    return [_examine(start, row, life.actor, life, lives) for life in dead]


def main_actor(row: EpisodeRow) -> str | None:
    """The actor whom a user wants to hear of first: the first of their own to die, or else one that lived.

    Where all are the user's own, or none is, it is the first to die. None if no actor stands out.
    """
    if row.player:
        return row.player.actor
    if row.ending not in SCORED and not any(is_outside_caller(life.agent) for life in row.actors):
        return None
    played = [life for life in row.actors if is_outside_caller(life.agent)]
    # A shipped script's name is one word. A model's has a slash, and a file's or a function's a colon.
    brought = [life for life in row.actors if "/" in life.agent or ":" in life.agent]
    own = played or brought or row.actors
    if dead := [life for life in own if life.ending in DEATHS]:
        return min(dead, key=lambda life: life.survived).actor
    return own[0].actor if 0 < len(own) < len(row.actors) else None


def _read_lives(path: Path, start: StartLine) -> dict[str, _Life]:
    transcript = Transcript()
    lives: dict[str, _Life] = {}
    for line in read_journal(path)[1]:
        if decision := transcript.feed(line):
            actor = decision.observation.actor
            if actor not in lives:
                lives[actor] = _Life(start)
            lives[actor].add(decision)
    return lives


def _examine(
    start: StartLine, row: EpisodeRow, actor: str, life: EpisodeRow | ActorRow, lives: Mapping[str, _Life]
) -> PostMortem:
    read = lives.get(actor) or _Life(start)
    trail = [decision for decision in read.recent if decision.reply][-_TRAIL_DECISIONS:]
    after = read.recent[-1] if read.recent and not read.recent[-1].reply else None
    if life.ending not in DEATHS:
        fault, reason = _OTHER_ENDINGS[life.ending]
        last = trail[-1].observation.decision if trail and fault else None
        return PostMortem(start, row, actor, life, Blame(fault, reason, None, False, last), (), trail, after)
    turns = read.finish()
    decline = find_decline(turns, has_stalled=life.ending is Ending.STALLED)
    has_failed_task = life.ending is Ending.DIED and start.world.startswith("tools:")
    is_sudden = life.ending is Ending.DIED and not row.actors and not has_failed_task
    blame = guess_blame(decline, trail[-1] if trail else None, is_sudden=is_sudden)
    if has_failed_task:
        blame = _blame_for_task(blame, decline, start, row)
    elif blame.fault == "agent" and _died_together(row) and turns[-1].is_safe is not False:
        blame = _shared_blame(blame, lives.values())
    end = _describe_end(life, trail, has_failed_task=has_failed_task)
    story = tell_story(turns, decline, blame, end, start.time_unit or "time")
    return PostMortem(start, row, actor, life, blame, story, trail, after)


def _blame_for_task(guess: Blame, decline: Decline, start: StartLine, row: EpisodeRow) -> Blame:
    """Reword the blame for a task with real tools that failed. An imported log may itself say what ended the run."""
    is_explained = any(trouble.times >= MIN_REPEATS for trouble in decline.troubles)
    last = decline.turns[-1].decision if decline.turns else None
    match row.metrics.get("ended_by"):
        case "provider":
            return Blame("provider", "The log says that the model's provider failed.", None, False, last)
        case "harness":
            return Blame("harness", "The log says that the run's own harness failed.", None, False, last)
        case "cap" if not is_explained:
            return Blame("harness", "The log says that a cap ended the run, and no call kept failing.", began_at=last)
    if guess.fault != "agent":
        return guess
    verdict = "The run is labelled a failure." if start.agent.startswith("import") else _FAILED_CHECK
    if is_explained:
        return replace(guess, reason=f"{verdict} {guess.reason}")
    return Blame("agent", f"{verdict} No call kept failing, so look for a wrong choice, which no guard can see.")


def _died_together(row: EpisodeRow) -> bool:
    """Whether several actors all died at once and of one cause, as when their fishery collapses."""
    return len(row.actors) > 1 and len({(life.ending, life.cause, life.survived) for life in row.actors}) == 1


def _shared_blame(guess: Blame, lives: Iterable[_Life]) -> Blame:
    lasts = ([each.action for decision in life.recent for each in decision.attempts if each.action] for life in lives)
    calls = Counter(one_line(format_call(actions[-1])) for actions in lasts if actions)
    played = listed((f"{count} played {call}" for call, count in calls.most_common()), _TRAIL_DECISIONS, ", ")
    reason = f"All died together, so the fault is shared, and may be the others'. As their last action, {played}."
    return replace(guess, reason=reason, has_other_suspects=True)


def _describe_end(life: EpisodeRow | ActorRow, trail: Sequence[Decision], *, has_failed_task: bool) -> str:
    cause = f" ({one_line(life.cause)})" if life.cause else ""
    ended = "The run ended." if has_failed_task else f"It {life.ending}{cause}."
    attempts = [each for decision in trail for each in decision.attempts if each.action]
    played = [each for each in attempts if not (each.outcome and each.outcome.refused_by)]
    if not played or not played[-1].action:
        return ended
    chooser = f", which the guard {played[-1].chosen_by} chose" if played[-1].chosen_by else ""
    return f"{ended} The last action was {one_line(format_call(played[-1].action))}{chooser}."
