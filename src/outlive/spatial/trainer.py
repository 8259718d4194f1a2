"""The optimiser, its schedule and its checkpoints."""

import io
import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from outlive.core.errors import InputError
from outlive.files.errors import FileError
from outlive.spatial.batches import Batch, Row, pack
from outlive.spatial.folder import Shape, write_whole
from outlive.spatial.loss import terms_of
from outlive.spatial.network import Network
from outlive.spatial.recipe import Tuning

_WARM_UP, _COOL_DOWN = 0.02, 0.5
_MOST_SCORED = 2000


class Score(NamedTuple):
    """The mean cross-entropy of a token, and the share of chains that are right in every token."""

    cross_entropy: float
    exact: float


class Trainer:
    def __init__(self, shape: Shape, tuning: Tuning, seed: int) -> None:
        torch.manual_seed(seed)
        self.network, self.step, self._tuning = Network(shape), 0, tuning
        trained = list(self.network.trained().values())
        groups = [
            {"params": [each for each in trained if each.ndim > 1], "weight_decay": 0.05},
            {"params": [each for each in trained if each.ndim == 1], "weight_decay": 0},
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def learn(self, batch: Batch, done: float) -> float:
        """One step, which gives its loss. `done` is the share of the whole training that it completes."""
        tuning, terms = self._tuning, terms_of(self.network, batch)
        loss = (
            tuning.cross_entropy * terms.cross_entropy
            + tuning.alignment * terms.alignment
            + tuning.coherence * terms.coherence
        )
        if not math.isfinite(value := float(loss.item())):
            raise InputError(
                f"The loss became {value} at step {self.step + 1}. Train in a new folder, at a lower learning_rate."
            )
        for group in self._optimiser.param_groups:
            group["lr"] = tuning.learning_rate * min(1, done / _WARM_UP, max(0.02, (1 - done) / _COOL_DOWN))
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.trained().values(), 1)
        self._optimiser.step()
        self.step += 1
        return value

    def score(self, rows: Sequence[Row]) -> Score:
        """On at most 2,000 of them, evenly spread."""
        rows = sorted(rows[:: math.ceil(len(rows) / _MOST_SCORED)], key=lambda row: row.slots[-1])
        surprise, tokens, wrong = 0.0, 0, 0
        for at in range(0, len(rows), self._tuning.batch):
            batch = pack(rows[at : at + self._tuning.batch], self.network.tokenizer)
            with torch.inference_mode():
                terms = terms_of(self.network, batch)
            surprise, tokens = surprise + terms.cross_entropy.item() * len(batch.targets), tokens + len(batch.targets)
            wrong += len(np.unique(batch.owners[~terms.is_right.cpu().numpy()]))
        return Score(surprise / tokens, 1 - wrong / len(rows))

    def save(self, path: Path) -> None:
        weights = {name: each.detach() for name, each in self.network.trained().items()}
        torch.save(
            {"step": self.step, "weights": weights, "optimiser": self._optimiser.state_dict()}, data := io.BytesIO()
        )
        write_whole(path, data.getvalue())

    def restore(self, path: Path) -> None:
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            self.network.restore({name: each.numpy() for name, each in saved["weights"].items()})
            self._optimiser.load_state_dict(saved["optimiser"])
            self.step = saved["step"]
        except (OSError, RuntimeError, ValueError, KeyError, EOFError, pickle.UnpicklingError):
            raise FileError(path, "the checkpoint is damaged. Delete it to train from the first step.") from None
