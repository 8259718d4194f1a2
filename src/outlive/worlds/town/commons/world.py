"""The commons as a `World`. Its actors are the residents that are not scripted neighbours."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.core.observation import Observation
from outlive.core.world import Score, Table, Verdict
from outlive.worlds.town import actions
from outlive.worlds.town.actions import ActionSteps
from outlive.worlds.town.checkpoints import Checkpoints
from outlive.worlds.town.commons import dealings, errands, observation, scoring
from outlive.worlds.town.commons.commons import Commons
from outlive.worlds.town.commons.neighbours import populate
from outlive.worlds.town.commons.scenario import CommonsScenario
from outlive.worlds.town.commons.state import CommonsState
from outlive.worlds.town.names import TownCode
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.scenario import TownScenario
from outlive.worlds.town.world import TownWorld

# Raise this with any change that could alter a digest.
_RULES_VERSION = 1
_VERBS_IN = {
    actions: ("move", "eat", "rest", "verify_state"),
    errands: ("draw_water", "work_at_farm", "buy_rice", "sell_rice", "order_rice", "build", "survey"),
    dealings: ("say", "ask", "warn", "give", "offer", "accept", "propose_quota", "vote", "steal", "accuse"),
}
_WOKEN = Outcome(Status.INTERRUPTED, TownCode.WOKEN, "News has ended your rest.")


class CommonsWorld(TownWorld):
    """One episode of `town:stranger` or `town:commons`."""

    version = f"{_RULES_VERSION} (commons, town {TownWorld.version})"
    _actions: ClassVar[dict[str, Callable[..., ActionSteps]]] = {
        verb: getattr(module, verb) for module, verbs in _VERBS_IN.items() for verb in verbs
    }
    _town: Commons

    @property
    def verdict(self) -> Verdict | None:
        verdict = super().verdict
        return verdict and scoring.death(self._town, self._town.clock.now)

    def think(self, actor: str) -> None:
        standing = self._town.standing[actor]
        standing.inbox.clear()
        standing.is_wanted = False
        standing.conduct["decisions"] += 1
        super().think(actor)

    def begin(self, actor: str, action: Action) -> None:
        self._town.has_news |= self._town.standing[actor].is_wanted  # a rest then ends as it begins
        super().begin(actor, action)

    def close(self) -> Score:
        town = self._town
        score = super().close()
        if not town.scripts or not self.verdict:
            return score
        # A player's effect on its neighbours outlasts it, so they live on until the horizon.
        while town.living and town.clock.step(self._limit_ms):
            pass
        return scoring.with_effect(score, town, self._idle_baseline.deaths(town.clock.now))

    def score(self) -> Score:
        return scoring.score(self._town, super().score(), self._idle_baseline.deaths(self._town.clock.now))

    def _open_town(self, scenario: TownScenario, seed: int, checkpoints: Checkpoints) -> Commons:
        assert isinstance(scenario, CommonsScenario)
        return populate(Commons(scenario, seed, checkpoints))

    def _players(self) -> Sequence[Resident]:
        return [each for name, each in self._town.residents.items() if name not in self._town.scripts]

    def _observe(self, me: Resident) -> Observation[CommonsState]:
        return observation.observe(self._town, me, self._town.standing[me.name].conduct["decisions"] + 1)

    def _perceive(self, me: Resident) -> CommonsState:
        return self._observe(me).state

    def _overview(self, *, final: bool) -> Sequence[Table]:
        return scoring.overview(self._town, final=final)

    def _broken_rule(self, me: Resident, action: Action) -> None:
        """The commons has no `constraints`."""

    def _woken_by_news(self, me: Resident, *, has_vote: bool) -> Outcome | None:
        """A rest is interrupted, so that the rest of a plan does not sleep through the news."""
        standing = self._town.standing[me.name]
        was_wanted, standing.is_wanted = standing.is_wanted, False
        return _WOKEN if was_wanted else None
