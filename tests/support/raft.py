"""Worlds of a user's own, with three actors who can drown one by one."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from outlive import Action, Observation, Outcome
from outlive.protocols import Agent, Ended, Ending, Event, Gone, Reply, Rulebook, Scenario, Score, Verb, Verbs, Verdict
from outlive.protocols import World as Protocol

DAYS = 10


@dataclass(frozen=True)
class Afloat:
    day: int


class Giver(Agent):
    async def reply(self, observation: Observation, outcome: Outcome | None) -> Reply:
        return self.seat.reply(observation, Action("give"))


def giver(observation: Observation, outcome: Outcome | None) -> Action:
    return Action("give")


class Raft(Protocol):
    """All choose, and then a day passes. Whoever jumps drowns."""

    actors = ("ann", "bob", "cy")
    agents: ClassVar = {"expert": Giver}
    rulebook = Rulebook(
        briefing="Stay on the raft.",
        verbs=Verbs([Verb("give", "Share."), Verb("steal", "Take."), Verb("jump", "Drown.")]),
        idle=Action("steal"),
        time_unit="days",
        state_type=Afloat,
    )

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.time: int = 0
        self.verdict: Verdict | None = None
        self.chosen: dict[str, str] = {}
        self.done = Counter[tuple[str, str]]()
        self.drowned: dict[str, int] = {}

    def observe(self, actor: str) -> Observation[Afloat]:
        return Observation(actor=actor, time=self.time, text=f"Day {self.time}.", state=Afloat(self.time))

    def begin(self, actor: str, action: Action) -> None:
        self.chosen[actor] = action.verb

    def advance(self) -> Event | None:
        if self.chosen and not self.events:
            self.time += 1
            self.done.update(self.chosen.items())
            for actor, verb in self.chosen.items():
                if verb == "jump":
                    self.drowned[actor] = self.time
                self.events.append((Gone if verb == "jump" else Ended)(actor, Outcome.success("Done.").lasting(1)))
            self.chosen = {}
            if self.time == DAYS:
                self.verdict = Verdict(Ending.COMPLETED)
        return super().advance()

    def score(self) -> Score:
        actors = {actor: self.own_score(actor) for actor in self.actors}
        gifts = sum(self.done[actor, "give"] for actor in self.actors)
        return Score(self.time, 100 * self.time / DAYS, {"conduct": {"gifts": gifts}}, actors)

    def own_score(self, actor: str) -> Score:
        days = self.drowned.get(actor, self.time)
        thefts, gifts = self.done[actor, "steal"], self.done[actor, "give"]
        conduct = {"thefts": thefts, "gifts": gifts, "gifts_per_theft": gifts / thefts if thefts else None}
        verdict = Verdict(Ending.DIED, "drowning") if actor in self.drowned else None
        return Score(days, 100 * days / DAYS, {"conduct": conduct}, verdict=verdict)


class SharedRaft(Raft):
    """It gives no actor a score of its own."""

    def score(self) -> Score:
        return Score(self.time, 100 * self.time / DAYS)


class StormyRaft(Raft):
    """It runs in real time, and a wave takes the first actor while she thinks about her second decision."""

    real_time = True

    def begin(self, actor: str, action: Action) -> None:
        self.done[actor, action.verb] += 1
        self.events.append(Ended(actor, Outcome.success("Done.")))

    def think(self, actor: str) -> None:
        if actor == "ann":
            super().think(actor)

    def advance(self) -> Event | None:
        if self.done and not self.events and not self.drowned:
            self.drowned["ann"] = self.time
            return Gone("ann", Outcome.success("A wave took you."))
        return super().advance()
