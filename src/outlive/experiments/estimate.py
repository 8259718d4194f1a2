"""`--dry-run`: the first prompt of a run, and what the run might cost."""

from collections import Counter
from dataclasses import dataclass

from outlive.agents.prompt import build_prompt
from outlive.core.errors import InputError
from outlive.core.reply import Tokens
from outlive.core.world import Ending, Verdict
from outlive.experiments.cast import Player
from outlive.experiments.run import Run
from outlive.journal.writer import Journal
from outlive.models.prompt import Prompt

# The first prompt has no history, and shows little of the world. docs/performance.md has a grown one's size.
_GROWTH_TOKENS = 800
_REPLY_TOKENS = 30


@dataclass(frozen=True)
class Estimate:
    """Costs are None when the price is unknown. None counts on the provider's cache.

    A `typical` decision has a bare action for a reply; the `most` has one as long as `model.max_tokens` allows.
    """

    agent: str
    episodes: int
    max_decisions: int
    input_tokens: int
    typical_usd_per_decision: float | None
    most_usd_per_decision: float | None
    typical_usd_at_horizon: float | None


def estimate(run: Run) -> tuple[Prompt, list[Estimate]]:
    """Starts the world to see it, but calls no model and writes nothing."""
    episode = run.stage.begin(run.stage.settings("", run.settings.seeds[0]), Journal(None))
    observations = episode.pending()
    row = episode.end(Verdict(Ending.STOPPED))
    if not observations:
        raise InputError(f"The episode ends before its first decision: {row.cause}")
    prompt = build_prompt(run.stage.rulebook, observations[0])
    tokens = prompt.estimated_tokens + _GROWTH_TOKENS
    shares = (Counter(lineup.players).items() for lineup in run.lineups)
    seats = len(run.lineups[0].players)
    return prompt, [_estimate(run, player, count / seats, tokens) for share in shares for player, count in share]


def _estimate(run: Run, player: Player, share_of_seats: float, input_tokens: int) -> Estimate:
    episodes, decisions = run.size // len(run.lineups), round(share_of_seats * run.stage.scenario.max_decisions)
    if not player.model:
        return Estimate(player.spec, episodes, decisions, 0, 0.0, 0.0, 0.0)
    if not (price := player.model.price):
        return Estimate(player.spec, episodes, decisions, input_tokens, None, None, None)
    typical, most = (price.cost(Tokens(input_tokens, 0, out)) for out in (_REPLY_TOKENS, player.model.max_tokens))
    return Estimate(player.spec, episodes, decisions, input_tokens, typical, most, typical * decisions * episodes)
