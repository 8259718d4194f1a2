"""What the commons' expert makes of its neighbours and their rumours, from the observation alone."""

from outlive.worlds.town.commons.state import CommonsState, Record, RumourInfo

SURE = 12
"""The odds at which a rumour is taken to be true, or at whose inverse it is taken to be false."""


def honesty(record: Record) -> float:
    """The chance that a neighbour is honest."""
    if record.false_rumours or record.convictions:
        return 0.0
    if record.true_rumours or record.late:
        return 1.0
    if record.broken:
        return 0.1
    if record.voted or record.kept > 1:
        return 0.95
    return 0.75 if record.kept else 0.6


def odds_of(rumour: RumourInfo, state: CommonsState, survey_error: float) -> float:
    """The odds that a rumour is true, from who vouches for it and from the surveys."""
    odds = 1.0
    says = {rumour.source: "true", **dict.fromkeys(rumour.warners, "true"), **rumour.claims}
    for name, claim in says.items():
        if record := state.neighbours.get(name):
            honest = min(0.99, max(0.01, honesty(record)))
            odds *= (honest / (1 - honest)) ** (1 if claim == "true" else -1)
    error = max(survey_error, 0.001)
    return odds * float(((1 - error) / error) ** (2 * sum(rumour.surveys) - len(rumour.surveys)))


def liars(state: CommonsState, survey_error: float) -> set[str]:
    """Those who have raised a false alarm, or who now say of a rumour what is very probably untrue."""
    found = {name for name, record in state.neighbours.items() if record.false_rumours and record.attitude}
    for rumour in state.rumours:
        odds = odds_of(rumour, state, survey_error)
        untrue = "false" if odds >= SURE else "true" if odds <= 1 / SURE else None
        found |= {name for name, claim in {rumour.source: "true", **rumour.claims}.items() if claim == untrue}
    return found


def suspect(state: CommonsState) -> str | None:
    """A thief that the resident saw, or that is named by a neighbour who is far likelier to be honest."""
    if seen := [name for name in state.seen_stealing if name in state.neighbours]:
        return seen[0]
    for witness in state.neighbours.values():
        named = state.neighbours.get(witness.blames or "")
        if named and honesty(witness) - honesty(named) >= 0.2:
            return witness.blames
    return None
