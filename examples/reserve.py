"""A custom guard. In this folder: outlive run town --agent random --guards none --guards py:reserve:Reserve"""

import outlive

KEPT = 2


class Reserve(outlive.Guard):
    """A resident of the town does not give away its last rice or water, and eats when it is refused."""

    def annotate(self, observation: outlive.Observation) -> str | None:
        low = [good for good in ("rice", "water") if getattr(observation.state.inventory, good) <= KEPT]
        return f"RESERVE: you are down to your last {' and '.join(low)}." if low else None

    def check(self, action: outlive.Action, observation: outlive.Observation) -> outlive.Outcome | None:
        if action.verb != "give" or (good := str(action.params["good"])) == "silver":
            return None
        spare = max(0, getattr(observation.state.inventory, good) - KEPT)
        if action.params["amount"] > spare:
            return outlive.Outcome.blocked("RESERVE", f"You can spare {spare} {good}, and no more.")
        return None

    def recover(
        self, action: outlive.Action, outcome: outlive.Outcome, observation: outlive.Observation
    ) -> outlive.Action | None:
        return outlive.Action("eat") if outcome.code == "RESERVE" and observation.state.vitals.hunger > 50 else None
