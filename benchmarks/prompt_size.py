"""How long a model's prompts are, and how much of each a provider could take from its cache."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from episodes import play
from figures import Figure, report
from patrol import Patrol

from outlive.core.agent import Agent, Seat
from outlive.models.prompt import Prompt
from outlive.models.window import shared_prefix
from outlive.worlds.nethack.expert import Expert

EXPERT_SEEDS, LONG_SEED, LONG_DECISIONS = range(1, 9), 1, 2000
MAX_CHARACTERS, MIN_SHARED = 12_000, 0.7


def prompts_of(agent: Callable[[Seat], Agent], seeds: Iterable[int], **overrides: object) -> Iterator[list[Prompt]]:
    for seed in seeds:
        prompts: list[Prompt] = []
        with tempfile.TemporaryDirectory() as folder:
            play(agent, seed, Path(folder), prompts.append, **overrides)
        yield prompts


def figures(name: str, games: list[list[Prompt]]) -> Iterator[Figure]:
    """A game's first request counts, with nothing shared."""
    prompts = [prompt for game in games for prompt in game]
    characters = [prompt.characters for prompt in prompts]
    shared = sum(shared_prefix(a.system + a.user, b.system + b.user) for game in games for a, b in pairwise(game))
    growth = fmean(prompt.estimated_tokens - game[0].estimated_tokens for game in games for prompt in game)
    yield Figure(f"{name}: requests", len(prompts), "{:,}")
    yield Figure(f"{name}: mean characters", fmean(characters), "{:,.0f}", at_most=MAX_CHARACTERS)
    yield Figure("  rules and verbs", fmean(len(prompt.system) for prompt in prompts), "{:,.0f}")
    yield Figure("  notes and history", fmean(len(p.user) - len(p.current) for p in prompts), "{:,.0f}")
    yield Figure("  observation", fmean(len(prompt.current) for prompt in prompts), "{:,.0f}")
    yield Figure(f"{name}: longest", max(characters), "{:,}")
    yield Figure(f"{name}: prefix shared with the last request", shared / sum(characters), "{:.1%}", MIN_SHARED)
    yield Figure(f"{name}: mean tokens more than the first prompt", growth, "{:,.0f}")


def measure() -> Iterator[Figure]:
    yield from figures("expert", list(prompts_of(Expert, EXPERT_SEEDS)))
    yield from figures("long game", list(prompts_of(Patrol, [LONG_SEED], max_decisions=LONG_DECISIONS)))


if __name__ == "__main__":
    sys.exit(report("Prompts", measure()))
