"""Keeps prompts inside a context window whose size shows only in what a server does with them."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from outlive.models.prompt import CHARACTERS_PER_TOKEN, Prompt

_RUN = re.compile(r"(.)\1+")
# Prose takes up to about five characters a token. A count that implies six or more is short.
_LEAST_PLAUSIBLE_SHARE = 0.6
_DENSE_CHARACTERS_PER_TOKEN = 2.5
_TEMPLATE_TOKENS = 32


class Window:
    """What has been learnt of one model's context."""

    def __init__(self) -> None:
        self._characters: int | None = None
        self._previous = ""

    def fit(self, prompt: Prompt) -> Prompt:
        """The prompt without as many of its oldest history blocks as must go."""
        if self._characters is None or prompt.characters <= self._characters:
            return prompt
        # Cutting in strides keeps the prefix the same for several requests, so that it is still cached.
        stride = max((self._characters - len(prompt.system)) // 4, 1)
        excess = math.ceil((prompt.characters - self._characters) / stride) * stride
        dropped = 0
        while excess > 0 and dropped < len(prompt.history):
            excess -= len(prompt.history[dropped]) + 1
            dropped += 1
        return replace(prompt, history=prompt.history[dropped:])

    def shrink(self, overflowed: Prompt) -> None:
        """From now on, allow half of the history that this prompt had."""
        halfway = (overflowed.characters + replace(overflowed, history=()).characters) // 2
        self._characters = min(halfway, self._characters or halfway)

    def was_cut(self, prompt: Prompt, reported_tokens: int) -> bool:
        """Whether a server counted too few tokens to have read the whole prompt. Call it with each one."""
        previous, self._previous = self._previous, prompt.system + prompt.user
        most_characters = (reported_tokens + _TEMPLATE_TOKENS) * CHARACTERS_PER_TOKEN / _LEAST_PLAUSIBLE_SHARE
        # A map's runs of spaces and walls take hardly any tokens. Finding them is slow, and seldom needed.
        if len(self._previous) <= most_characters or len(text := _RUN.sub(r"\1", self._previous)) <= most_characters:
            return False
        # Some servers count only what their cache lacked, and do not say so.
        fresh = len(text) - shared_prefix(_RUN.sub(r"\1", previous), text)
        is_mostly_cached = fresh < len(text) * _LEAST_PLAUSIBLE_SHARE
        fits_fresh_part = reported_tokens <= fresh / _DENSE_CHARACTERS_PER_TOKEN + _TEMPLATE_TOKENS
        return not (is_mostly_cached and fits_fresh_part)


def shared_prefix(one: Sequence[object], other: Sequence[object]) -> int:
    """How many leading items are the same in both."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(len(one), len(other)))
