"""The `trust` guard."""

from typing import ClassVar

from outlive.core.guard import Intent, Situation
from outlive.core.mpwi import Trust
from outlive.core.observation import Observation, State
from outlive.core.outcome import Code, Outcome
from outlive.core.text import listed

_MAX_LISTED = 4


class TrustGuard:
    """Say which facts are estimates, and refuse a costly action that rests on one."""

    name: ClassVar[str] = "trust"

    def annotate(self, observation: Observation[State], situation: Situation) -> Observation[State]:
        groups: dict[str | None, list[str]] = {}
        for thing, fact in observation.facts.items():
            groups.setdefault(fact.doubt, []).append(thing)
        lines = []
        for doubt, things in groups.items():
            colour = f"{Trust.ESTIMATED} ({doubt})" if doubt else Trust.TRUSTED
            lines.append(f"{colour}: {listed(things, _MAX_LISTED)}")
        return observation.adding("\n".join(lines))

    def check(self, intent: Intent, situation: Situation) -> Outcome | None:
        action, observation = intent.action, situation.observation
        verb = situation.rulebook.verbs[action.verb]
        thing = verb.target_of(action, observation)
        fact = observation.facts.get(thing) if thing else None
        if not fact or not fact.doubt or not fact.check or not verb.cost_of(action, observation).costly:
            return None
        if not situation.rulebook.verbs.get(fact.check.verb):
            return None
        message = f"What you know of {thing} is an estimate ({fact.doubt}). Verify it before you {action.verb}."
        return Outcome.blocked(Code.UNVERIFIED, message, fact.check)
