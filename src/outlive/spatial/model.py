"""A spatial model ready to play: loading it from its folder, and generating a chain one token at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from outlive.core.extras import require_extra
from outlive.spatial.folder import read_card
from outlive.spatial.numpy_network import NumpyNetwork, weight_shapes
from outlive.spatial.scene import Slot
from outlive.spatial.tokenizer import NAMES, NUMBERS, Ids, Origin, Tokenizer, flatten, numbers_of_kind
from outlive.spatial.vocabulary import END, TOKENS
from outlive.spatial.weights import Floats, check_weight_shapes, read_weights

Choices = Callable[[Sequence[str]], Ids]
"""A function from the tokens generated so far to the numbers of those that may come next."""


class Predictor(Protocol):
    """A network that scores the next token. It is implemented in both NumPy and PyTorch."""

    def logits(self, ids: Ids, slots: Ids, cached_slots: int = 0) -> Floats:
        """The logits of the token that follows the input `ids`. `slots[i]` is the input position (slot) of `ids[i]`.

        The first `cached_slots` slots are the same as in the previous call, so the work on them may be reused.
        """
        ...


@dataclass(frozen=True)
class SpatialModel:
    """A trained network together with its tokenizer. It neither reads nor writes the tokens in `unlearnt`."""

    network: Predictor
    tokenizer: Tokenizer
    unlearnt: frozenset[str] = frozenset()

    @classmethod
    def load(cls, folder: Path) -> "SpatialModel":
        """Load the model in `folder`, or raise `InputError`.

        Only a model adapted from a Hugging Face base needs PyTorch.
        """
        card = read_card(folder)
        shape, unlearnt = card.shape, frozenset(TOKENS).difference(card.vocabulary)
        weights = read_weights(folder)
        if not shape.base:
            check_weight_shapes(folder, weights, weight_shapes(shape))
            return cls(NumpyNetwork(shape, weights), Tokenizer(shape.coordinates), unlearnt)
        require_torch(f"{folder} adapts {shape.base}, so it")
        from outlive.spatial.network import Network

        network = Network(shape)
        check_weight_shapes(folder, weights, {name: each.shape for name, each in network.weights().items()})
        network.restore(weights)
        return cls(network, network.tokenizer, unlearnt)

    def generate(
        self,
        scene: Sequence[Slot],
        origin: Origin,
        choices: Choices,
        random: np.random.Generator | None = None,
    ) -> list[str]:
        """Run the model on the input tokens `scene`, and return the tokens that it writes, up to and including <END>.

        `choices` maps the tokens so far to those that may come next. Of these it takes the likeliest or, with `random`,
        samples one. `origin` is the hero's position on the map.
        """
        ids, slots = self.tokenizer.encode(*flatten(self.readable(scene)), origin)
        tokens: list[str] = []
        cached_slots = 0
        while END not in tokens:
            numbers = choices(tokens)
            if self.unlearnt:
                numbers = np.setdiff1d(numbers, [NUMBERS[name] for name in self.unlearnt], assume_unique=True)
            spellings = self._spellings(numbers, origin)
            # A token is one id, except that a square written as text is four, which are chosen one by one.
            for column in range(spellings.shape[1]):
                if spellings[0, column] < 0:
                    break
                options = np.unique(spellings[:, column])
                chosen = options[0]
                if len(options) > 1:
                    scores = self.network.logits(ids, slots, cached_slots)[options]
                    cached_slots = int(slots[-1]) + 1
                    # The largest logit after adding Gumbel noise is a sample from the softmax.
                    noise = random.gumbel(size=len(scores)) if random else 0
                    chosen = options[np.argmax(scores + noise)]
                still_matches = spellings[:, column] == chosen
                numbers = numbers[still_matches]
                spellings = spellings[still_matches]
                ids = np.append(ids, chosen)
                slots = np.append(slots, slots[-1] + 1)
            tokens.append(NAMES[numbers[0]])
        return tokens

    def readable(self, scene: Sequence[Slot]) -> list[Slot]:
        """The scene without the tokens that this model never learnt."""
        slots = (tuple(name for name in slot if name not in self.unlearnt) for slot in scene)
        return list(filter(None, slots))

    def _spellings(self, numbers: Ids, origin: Origin) -> Ids:
        """The model's ids for the tokens with these `numbers` in the vocabulary: a row for each, padded with -1.

        A token has one id, except that a square written as text has four.
        """
        is_square = numbers >= numbers_of_kind("SPATIAL")[0]
        squares = self.tokenizer.squares(numbers[is_square], origin)
        spellings = np.full((len(numbers), squares.shape[1]), -1)
        spellings[:, 0] = numbers
        spellings[is_square] = squares
        return spellings


def require_torch(who: str) -> None:
    """Raise `InputError` if the `torch` extra is not installed. The message says that `who` needs it."""
    require_extra(who, "torch", "torch", "transformers", "peft")
