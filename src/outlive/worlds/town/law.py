"""A town's rules at work."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from outlive.conditions.condition import Condition, ConditionError
from outlive.worlds.town.kernel import HOUR_MS, Kernel
from outlive.worlds.town.names import VERBS
from outlive.worlds.town.pool import Pool
from outlive.worlds.town.resident import Resident
from outlive.worlds.town.rules import Enforce, Penalty, Rule, Rules

# A condition that reads no more than these can change only when a resident moves or dies.
_WHEREABOUTS = frozenset(("agent_registry", "location", "id", "model_name"))


class _Law(NamedTuple):
    rule: Rule
    condition: Condition
    personal: bool


class Law:
    """Conditions are given the kernel's own data, since the language cannot change any."""

    def __init__(self, rules: Rules, pool: Pool, residents: Sequence[Resident], kernel: Kernel) -> None:
        self.errors: dict[str, str] = {}
        """For each rule whose condition could not be worked out, and so did not hold, the first cause."""
        self._kernel = kernel
        self._laws = [
            _Law(rule, Condition(rule.condition), personal)
            for personal, group in ((False, rules.global_rules), (True, rules.agent_rules))
            for rule in group
        ]
        self._bans = {verb: [law for law in self._laws if law.rule.action.forbids(verb)] for verb in VERBS}
        self._triggers = [law for law in self._laws if law.rule.action.trigger_event]
        self._restless = [law for law in self._triggers if not law.condition.ends <= _WHEREABOUTS]
        self._penalties = [(law, penalty) for law in self._laws if (penalty := law.rule.action.penalty)]
        self._agents = {
            each.name: {
                "id": each.name,
                "model_name": each.model_name,
                "state": each.state,
                "action_history": each.action_history,
            }
            for each in residents
        }
        self._living = list(self._agents.values())
        self._facts: dict[str, object] = {"resource_pool": pool.entries, "agent_registry": self._living}
        self._held: set[tuple[str, str | None]] = set()

    def bury(self, resident: Resident) -> None:
        self._living.remove(self._agents[resident.name])

    def forbidding(self, resident: Resident, verb: str, steps: Sequence[str]) -> Rule | None:
        """A rule that names one of its `steps` in `block` forbids a compound verb too."""
        bans = self._bans[verb]
        if steps:
            bans = bans + [law for step in steps for law in self._bans[step] if step in (law.rule.action.block or ())]
        for law in bans:
            if self._holds(law, resident):
                return law.rule
        return None

    def triggered(self, residents: Sequence[Resident], *, moved: bool) -> Iterator[str]:
        """The event of each rule whose condition has turned true, in the town or for one of its residents."""
        for law in self._triggers if moved else self._restless:
            for resident in residents if law.personal else (None,):
                key = law.rule.id, resident.name if resident else None
                if not self._holds(law, resident):
                    self._held.discard(key)
                elif key not in self._held:
                    self._held.add(key)
                    yield str(law.rule.action.trigger_event)

    def penalties(self, residents: Sequence[Resident]) -> list[tuple[Resident, Penalty]]:
        """All judged before any is applied, so that neither the order of rules nor of residents matters."""
        due = []
        for law, penalty in self._penalties:
            if law.personal:
                due += [(resident, penalty) for resident in residents if self._holds(law, resident)]
            elif self._holds(law, None):
                due += [(resident, penalty) for resident in residents]
        return due

    def hunger_penalty(self, hunger: int) -> int:
        """The hunger that is added each hour by those rules which need to know nothing but this."""
        facts, total = {"agent": {"state": {"hunger": hunger}}}, 0
        for law, penalty in self._penalties:
            try:
                total += penalty.hunger * law.condition.holds(facts)
            except ConditionError:
                continue
        return total

    def enforced(self, resident: Resident) -> Mapping[str, int]:
        """Later rules win."""
        found: list[Enforce] = [
            e for law in self._laws if (e := law.rule.action.enforce) and self._holds(law, resident)
        ]
        return {key: value for each in found for key, value in each.model_dump(exclude_none=True).items()}

    def _holds(self, law: _Law, resident: Resident | None) -> bool:
        facts = self._facts
        facts["hour"], facts["agent"] = self._kernel.now / HOUR_MS, resident and self._agents[resident.name]
        try:
            return law.condition.holds(facts)
        except ConditionError as error:
            self.errors.setdefault(law.rule.id, str(error))
            return False
