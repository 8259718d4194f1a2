"""A loaded model, and how it writes a chain, one token at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from outlive.core.extras import require_extra
from outlive.spatial.folder import read_card
from outlive.spatial.inference import NumpyNetwork, shapes_of
from outlive.spatial.scene import Slot
from outlive.spatial.tokenizer import NAMES, Ids, Origin, Tokenizer, flatten, of_kind
from outlive.spatial.vocabulary import END
from outlive.spatial.weights import Floats, check_fit, read_weights

Choices = Callable[[Sequence[str]], Ids]
"""For the tokens so far, the numbers of those that may come next."""


class Predictor(Protocol):
    def logits(self, ids: Ids, slots: Ids, known: int = 0) -> Floats: ...


@dataclass(frozen=True)
class SpatialModel:
    network: Predictor
    tokenizer: Tokenizer

    @classmethod
    def load(cls, folder: Path) -> "SpatialModel":
        """Raises `FileError` or `InputError`. Only a model on a Hugging Face base needs PyTorch."""
        shape, weights = read_card(folder).shape, read_weights(folder)
        if not shape.base:
            check_fit(folder, weights, shapes_of(shape))
            return cls(NumpyNetwork(shape, weights), Tokenizer(shape.coordinates))
        need_torch(f"{folder} adapts {shape.base}, so it")
        from outlive.spatial.network import Network

        network = Network(shape)
        check_fit(folder, weights, {name: each.shape for name, each in network.weights().items()})
        network.restore(weights)
        return cls(network, network.tokenizer)

    def write(
        self,
        scene: Sequence[Slot],
        origin: Origin,
        choices: Choices,
        random: np.random.Generator | None = None,
    ) -> list[str]:
        """The likeliest token at each step or, with `random`, one drawn by its probability."""
        ids, slots = self.tokenizer.encode(*flatten(scene), origin)
        tokens, known = list[str](), 0
        while END not in tokens:
            numbers = choices(tokens)
            spellings = self._spellings(numbers, origin)
            for place in range(spellings.shape[1]):  # one, but for a position as text
                if spellings[0, place] < 0:
                    break
                options = np.unique(spellings[:, place])
                if len(options) > 1:
                    scores, known = self.network.logits(ids, slots, known)[options], int(slots[-1]) + 1
                    options = options[[np.argmax(scores + random.gumbel(size=len(scores)) if random else scores)]]
                is_left = spellings[:, place] == options[0]
                numbers, spellings = numbers[is_left], spellings[is_left]
                ids, slots = np.append(ids, options[0]), np.append(slots, slots[-1] + 1)
            tokens.append(NAMES[numbers[0]])
        return tokens

    def _spellings(self, numbers: Ids, origin: Origin) -> Ids:
        """A row of ids for each token, padded with -1."""
        is_square = numbers >= of_kind("SPATIAL")[0]
        squares = self.tokenizer.squares(numbers[is_square], origin)
        spellings = np.full((len(numbers), squares.shape[1]), -1)
        spellings[:, 0], spellings[is_square] = numbers, squares
        return spellings


def need_torch(who: str) -> None:
    require_extra(who, "torch", "torch", "transformers", "peft")
