"""The `World` protocol: what the engine asks of a world, and the factory that starts one for each episode."""

import inspect
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from pydantic import create_model

from outlive.core.action import Action, Outcome
from outlive.core.agent import Agent, Seat
from outlive.core.errors import InputError
from outlive.core.json import JsonObject
from outlive.core.observation import Observation, Revision, State
from outlive.core.rulebook import Rulebook
from outlive.core.scenario import FirstSeatScenario, Scenario


class Ending(StrEnum):
    """The ways in which an episode can end. A world gives `DIED` or `COMPLETED`, and the engine gives the others."""

    DIED = "died"
    COMPLETED = "completed"
    STALLED = "stalled"
    HORIZON = "horizon"
    BUDGET = "budget"
    STOPPED = "stopped"
    PROVIDER_ERROR = "provider_error"
    HARNESS_ERROR = "harness_error"
    UNFINISHED = "unfinished"


# The other endings say nothing of the agent: an outage must never look like a short life.
SCORED = frozenset({Ending.DIED, Ending.COMPLETED, Ending.STALLED, Ending.HORIZON})
DEATHS = frozenset({Ending.DIED, Ending.STALLED})


@dataclass(frozen=True)
class Due:
    """An event: the world is ready to act on an actor's reply.

    Args:
        actor: The actor whose turn it is.
    """

    actor: str


@dataclass(frozen=True)
class Ended:
    """An event: an actor's action is over.

    Args:
        actor: The actor that acted.
        outcome: The action's result.
    """

    actor: str
    outcome: Outcome


@dataclass(frozen=True)
class Freed:
    """An event: the time that an actor lost to a refused action has passed.

    Args:
        actor: The actor that may decide again.
    """

    actor: str


@dataclass(frozen=True)
class Gone:
    """An event: an actor has died or left, and takes no further part in the episode.

    Args:
        actor: The actor that has gone.
        outcome: The result of its action, if one was running.
    """

    actor: str
    outcome: Outcome


@dataclass(frozen=True)
class Busy:
    """What `World.advance` returns when real time is passing and nothing has happened yet.

    Args:
        wait_s: How long the engine waits before it calls `advance` again. A reply cuts the wait short.
    """

    wait_s: float = 0.01


Event = Due | Ended | Freed | Gone | Busy
PartCheck = Callable[[Action, Observation[State]], Outcome | None]
"""Asks the guards about one part of an action, given what the actor sees just then. Returns a refusal or None."""


@dataclass(frozen=True)
class Verdict:
    """How an episode ended, and why.

    Args:
        ending: The kind of ending.
        cause: The reason in a few words, such as "starvation".
        can_wait: Whether a running script may finish first, so that it counts as having run cleanly.
    """

    ending: Ending
    cause: str | None = None
    can_wait: bool = False


@dataclass(frozen=True)
class Score:
    """The result of an episode, or of one actor in it.

    Args:
        survived: How long it lasted, in world time.
        progress: How far it got, from 0 to 100. Idling must earn none.
        metrics: The world's own figures, which go into the results. A list of names under `milestones`, in the
            world's own order, is shown beside progress. Under `conduct`, a flat mapping from names to numbers, or
            to None where one does not apply, is averaged for each agent: up to 20 names of up to 40 characters.
        actors: Each actor's own score, in a world with several. It is the result of a player who has that one seat,
            and its metrics have the actor's own `conduct`.
        verdict: In an actor's score, how it ended, if it left before the episode did.
        caveats: Clauses to show beside the results.
    """

    survived: float
    progress: float
    metrics: JsonObject = field(default_factory=dict)
    actors: Mapping[str, "Score"] = field(default_factory=dict)
    verdict: Verdict | None = None
    caveats: Sequence[str] = ()


class Table(NamedTuple):
    """A table that shows the whole world to a person who watches or replays an episode.

    Args:
        title: The table's heading.
        columns: The heading of each column.
        rows: The cells, row by row.
        dead: The indices of the rows that show an actor who has died.
    """

    title: str
    columns: tuple[str, ...]
    rows: Sequence[Sequence[str | int | float]]
    dead: Sequence[int] = ()


class World(ABC):
    """The world of one episode. A subclass sets `rulebook` and `actors`, and writes `observe`, `begin` and `score`.

    The engine shows an actor its observation and calls `think`. After a `Due` event it calls `begin` with the
    actor's action, and after an `Ended` event it shows the next observation.

    A subclass whose `rulebook` is a class attribute needs no `WorldFactory`: it is called with the scenario
    and the seed.

    Attributes:
        rulebook: The briefing, the verbs and the other rules that agents and guards are told.
        actors: The actors' names.
        time: The world's clock, in the rulebook's `time_unit`.
        verdict: None until the world itself ends the episode.
        version: Raise it when the same seed and replies could play out differently.
        repeatable: Whether the same seed and replies give the same episode. A real-time world's never do.
        real_time: Whether the world goes on while actors think. If so, `advance` runs on another thread,
            though never during another call.
        stops_at_horizon: Whether `advance` returns None at `max_time`, after the events of that moment. If not,
            the engine ends the episode as soon as `time` gets there.
        scenario_type: The class of the world's settings, if it has no factory.
        agents: The world's scripted agents by name, if it has no factory.
    """

    rulebook: Rulebook
    actors: tuple[str, ...]
    version: str = "1"
    repeatable: bool = True
    real_time: bool = False
    stops_at_horizon: bool = False
    scenario_type: ClassVar[type[Scenario]] = Scenario
    agents: ClassVar[Mapping[str, Callable[[Seat], Agent]]] = {}

    if TYPE_CHECKING:  # declared read-only, so that a subclass may use either an attribute or a property

        @property
        def time(self) -> float: ...
        @property
        def verdict(self) -> Verdict | None: ...
    else:
        time = 0
        verdict = None

    @abstractmethod
    def observe(self, actor: str) -> Observation[State]:
        """Return what an actor perceives now, without changing anything.

        Args:
            actor: The actor's name.
        """

    @abstractmethod
    def begin(self, actor: str, action: Action) -> None:
        """Start an action that the rules and the guards have allowed. An `Ended` event must follow, now or later.

        Args:
            actor: The actor that acts.
            action: A valid action, with its default parameters filled in.
        """

    @abstractmethod
    def score(self) -> Score:
        """Return the score so far, without changing anything."""

    @cached_property
    def events(self) -> deque[Event]:
        """The events that the default `advance` has yet to return. Append to it."""
        return deque()

    def advance(self) -> Event | None:
        """Run the world until its next event, and return that. None means that the episode is over.

        A real-time world returns `Busy` if there is no event within a fraction of a second.
        """
        if self.events:
            return self.events.popleft()
        return Busy(wait_s=0.05) if self.real_time else None

    def think(self, actor: str) -> None:
        """Note that an actor has been shown its observation. A `Due` event must follow, and by default is queued now.

        Args:
            actor: The actor that is thinking.
        """
        self.events.append(Due(actor))

    def check(self, actor: str, action: Action) -> Outcome | None:
        """Return a refusal if a rule of the world forbids an action, or else None. It must change nothing.

        Args:
            actor: The actor that wants to act.
            action: A valid action, with its default parameters filled in.
        """
        return None

    def close(self) -> Score:
        """Release what the world holds, in whatever state it is, and return the final score."""
        return self.score()

    def revision(self, thing: str) -> Revision | None:
        """Return a thing's true revision, or None if there is no such thing. By default, it is the one observed now.

        Args:
            thing: A key of an observation's `facts`.
        """
        for actor in self.actors:
            if fact := self.observe(actor).facts.get(thing):
                return fact.revision
        return None

    def delay(self, actor: str, latency_s: float) -> bool:
        """Return True to hold a reply back, so that slow thinking costs world time. Another `Due` must then follow.

        Args:
            actor: The actor whose reply is about to be acted on.
            latency_s: The real time that the reply took.
        """
        return False

    def refusal_cost(self, actor: str, action: Action | None, refusal: Outcome) -> float:
        """Return the world time that an actor loses to a refusal. Unless that is 0, a `Freed` event must follow.

        Args:
            actor: The actor that was refused.
            action: The refused action, or None if the reply held no valid one.
            refusal: What the actor is told.
        """
        return 0

    def wind_down(self) -> None:  # noqa: B027
        """Note that `max_decisions` is reached. Running actions should end soon, and nobody should die of waiting."""

    def overview(self, *, final: bool) -> Sequence[Table]:
        """Return tables of the whole world for the journal, or none if little has changed. Agents never see them.

        Args:
            final: Whether the episode is ending.
        """
        return ()

    def present(self, actor: str) -> Observation[State] | None:
        """Return a fresh observation for the guards to judge an action by, or None to use the actor's last one.

        It is for a world that hides nothing and changes by itself. A fact that has changed since the actor saw it
        must be given a revision other than its true one, so that the `anchors` guard notices the change.

        Args:
            actor: The actor that wants to act.
        """
        return None

    def check_parts(self, actor: str, action: Action, check: PartCheck | None) -> Outcome | None:
        """Return the guards' refusal of an action's first part, or None. It is called just before `begin`.

        It is for a world that learns only as an action runs what each part would do, as with a string of keys.

        Args:
            actor: The actor that wants to act.
            action: The whole action.
            check: Asks the guards about one part. Keep it for the later parts. None if no guard checks parts.
        """
        return None

    def take_keys(self) -> str | None:
        """Return the keys that were sent to the world's program since the last call, or None if it keeps none.

        The journal stores them with each observation, for the factory's `key_player`.
        """
        return None

    @classmethod
    def __world_factory__(cls) -> "WorldFactory[Scenario]":
        """Return the factory that the registry uses when it is given this class in place of one."""
        return _ClassFactory(cls)


class KeyPlayer(ABC):
    """Plays a journal's keys into a new game, so that the journal can be verified after the world's verbs have changed.

    The journal may be anyone's, so no key may reach anything outside the game, and every call must end.
    """

    @abstractmethod
    def play(self, keys: str, time: float, state: JsonObject) -> str | None:
        """Send keys to the game. Return a clause that says how it then differs from the journal, or None.

        Args:
            keys: What `World.take_keys` gave for one observation.
            time: That observation's time.
            state: Its whole state, as the journal has it. It is not validated.
        """

    @abstractmethod
    def finish(self, verdict: Verdict | None, score: Score) -> str | None:
        """End the game. Return a clause that says how its result differs from the journal's, or None.

        Args:
            verdict: The journal's ending, or None if it was not the world that ended the episode.
            score: The journal's score. Its metrics include the engine's.
        """

    @abstractmethod
    def close(self) -> None:
        """Release the game, in whatever state it is."""


@dataclass(frozen=True)
class Finding:
    """One line of `outlive doctor`.

    Args:
        subject: What was checked.
        ok: Whether it is in order.
        detail: What was found, or how to mend it.
        required: Whether the world cannot run without it.
    """

    subject: str
    ok: bool
    detail: str
    required: bool = False


ScenarioT = TypeVar("ScenarioT", bound=Scenario)


class WorldFactory(ABC, Generic[ScenarioT]):
    """Starts a `World` for each episode. It is made once, with no arguments.

    A world needs one if it has scenario files, something to install, or a rulebook that depends on its settings.

    Attributes:
        summary: One line for `outlive worlds`.
        scenario_folder: The folder that holds the world's scenarios, each as `NAME.yaml`.
        default_scenario: The name of the scenario that is played when the user names none.
        slow_start: Whether `start` takes seconds, and may be called on another thread so that other episodes go on.
    """

    summary: str = ""
    scenario_folder: Path = Path(__file__).parent / "scenarios"
    default_scenario: str = "default"
    slow_start: bool = False

    @abstractmethod
    def scenario_type(self, settings: Mapping[str, object]) -> type[ScenarioT]:
        """Return the `Scenario` subclass that declares the world's settings.

        Args:
            settings: The user's settings, not yet validated, in case one of them chooses the class.
        """

    @abstractmethod
    def rulebook(self, scenario: ScenarioT) -> Rulebook:
        """Return the rulebook that a world will have, without starting one.

        Args:
            scenario: The world's settings.
        """

    @abstractmethod
    def start(self, scenario: ScenarioT, seed: int, journal: Path | None) -> World:
        """Return a new world for one episode.

        Args:
            scenario: The world's settings.
            seed: The source of all the world's randomness.
            journal: The episode's journal, beside which the world may keep files. None if no journal is kept.
        """

    @property
    def agents(self) -> Mapping[str, Callable[[Seat], Agent]]:
        """The world's scripted agents, by name."""
        return {}

    def prepare(self, tell: Callable[[str], None]) -> None:
        """Fetch or build what the world needs, before a run. Raises `InputError` if that fails.

        Args:
            tell: Shows the user a line about a slow step.
        """

    def require(self, scenario: ScenarioT) -> None:
        """Raise `InputError`, before a run, if this machine cannot play a scenario.

        Args:
            scenario: The world's settings.
        """

    def doctor(self) -> Iterator[Finding]:
        """Check what the world needs of this machine, for `outlive doctor`."""
        return iter(())

    def key_player(self, scenario: ScenarioT, seed: int, journal: Path, version: str) -> KeyPlayer | None:
        """Start a game to play a journal's keys into. Return None if this world cannot play those of that version.

        Args:
            scenario: The journal's settings.
            seed: Its seed.
            journal: Its path, beside which the world may have kept files.
            version: The `version` of the world that wrote it.
        """
        return None


class _ClassFactory(WorldFactory[Scenario]):
    """The factory of a `World` subclass that has none of its own."""

    def __init__(self, world_class: type[World]) -> None:
        name = world_class.__name__
        if missing := sorted(world_class.__abstractmethods__):
            raise InputError(f"{name} must define {' and '.join(missing)}.")
        if not isinstance(getattr(world_class, "rulebook", None), Rulebook):
            raise InputError(f"{name} needs a Rulebook as its class attribute `rulebook`, or else a WorldFactory.")
        try:
            inspect.signature(world_class).bind("scenario", "seed")
        except TypeError:
            raise InputError(f"{name}.__init__ must take the scenario and the seed.") from None
        self._class = world_class
        self.summary = world_class.rulebook.briefing.partition("\n")[0]
        own = world_class.scenario_type
        bases = (FirstSeatScenario,) if own is Scenario else (own, FirstSeatScenario)
        self._scenario_type: type[Scenario] = create_model(own.__name__, __base__=bases)
        if "expert" not in self.agents and self._scenario_type.model_fields["agent"].default == "expert":
            self._scenario_type = self._scenario_type.with_default_agent("random")

    @property
    def agents(self) -> Mapping[str, Callable[[Seat], Agent]]:
        return self._class.agents

    def scenario_type(self, settings: Mapping[str, object]) -> type[Scenario]:
        return self._scenario_type

    def rulebook(self, scenario: Scenario) -> Rulebook:
        return self._class.rulebook

    def start(self, scenario: Scenario, seed: int, journal: Path | None) -> World:
        return cast(Callable[[Any, int], World], self._class)(scenario, seed)
