"""Trains the network: the loss, the optimiser and its schedule, evaluation, and checkpoints."""

import io
import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from outlive.core.errors import InputError
from outlive.files.errors import FileError
from outlive.spatial.batches import Batch, EncodedExample, collate
from outlive.spatial.folder import ModelShape, write_whole
from outlive.spatial.network import Network
from outlive.spatial.recipe import Hyperparameters
from outlive.spatial.tokenizer import FIRST_SQUARE
from outlive.spatial.weights import with_newer_tokens

# The learning rate rises over the first of these shares of a training, and falls over the last.
_WARM_UP = 0.02
_COOL_DOWN = 0.5
_MAX_EVALUATED = 2000


class LossTerms(NamedTuple):
    """The three terms of the training loss for one batch, and whether each target was predicted.

    Attributes:
        cross_entropy: The mean cross-entropy of all the targets.
        alignment: A penalty for the probability that is given to squares where nothing suits the verb.
        coherence: The mean cross-entropy of the second and third actions alone.
        is_right: For each target, whether it was the likeliest of all tokens.
    """

    cross_entropy: torch.Tensor
    alignment: torch.Tensor
    coherence: torch.Tensor
    is_right: torch.Tensor


def loss_terms(network: Network, batch: Batch) -> LossTerms:
    """Run the network on a batch, and compute the terms of its loss."""
    ids, slots, output_slots = map(network.tensor, (batch.ids, batch.slots, batch.output_slots))
    return loss_terms_from_logits(network(ids, slots, batch.size, output_slots), batch)


def loss_terms_from_logits(logits: torch.Tensor, batch: Batch) -> LossTerms:
    """Compute the terms of the loss from a batch's logits. Each is a mean over its own targets, or 0 if it has none."""
    targets = torch.from_numpy(batch.targets).to(logits.device)
    later = torch.from_numpy(batch.later_targets).to(logits.device)
    fits = torch.from_numpy(batch.fits).to(logits.device)
    token_losses = functional.cross_entropy(logits, targets, reduction="none")
    # Chains of several actions are rare, so in the mean over all tokens their later actions count for almost nothing.
    coherence = token_losses[later].sum() / max(1, len(later))
    return LossTerms(token_losses.mean(), _alignment(logits, fits), coherence, logits.argmax(1) == targets)


def _alignment(logits: torch.Tensor, fits: torch.Tensor) -> torch.Tensor:
    """The loss term that penalises aiming at squares where nothing suits the verb, such as attacking empty floor.

    `fits` has pairs of (row of `logits`, id of a suitable square). The loss is the mean of -log(the share of the
    probability on squares that goes to suitable ones).
    """
    rows, row_of_fit = fits[:, 0].unique(return_inverse=True)
    squares = logits[rows, FIRST_SQUARE:]
    is_misfit = torch.ones_like(squares, dtype=torch.bool)
    is_misfit[row_of_fit, fits[:, 1] - FIRST_SQUARE] = False
    fitting = squares.masked_fill(is_misfit, -torch.inf)
    return (squares.logsumexp(1) - fitting.logsumexp(1)).sum() / max(1, len(rows))


class Evaluation(NamedTuple):
    """How well a model predicts examples: the mean cross-entropy of a token, and the share of answers wholly right."""

    cross_entropy: float
    exact: float


class Trainer:
    """A network with its optimiser. `step` counts the optimiser's steps so far."""

    def __init__(self, shape: ModelShape, tuning: Hyperparameters, seed: int) -> None:
        torch.manual_seed(seed)
        self.network = Network(shape)
        self.step = 0
        self._tuning = tuning
        trained = list(self.network.trainable_parameters().values())
        groups = [
            {"params": [each for each in trained if each.ndim > 1], "weight_decay": 0.05},
            {"params": [each for each in trained if each.ndim == 1], "weight_decay": 0},
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def train_step(self, batch: Batch, done: float) -> float:
        """Take one optimiser step on a batch, and return its loss.

        `done` is the share of the whole training that is complete after this step, and sets the learning rate.
        """
        tuning = self._tuning
        terms = loss_terms(self.network, batch)
        loss = (
            tuning.cross_entropy * terms.cross_entropy
            + tuning.alignment * terms.alignment
            + tuning.coherence * terms.coherence
        )
        value = float(loss.item())
        if not math.isfinite(value):
            raise InputError(
                f"The loss became {value} at step {self.step + 1}. Train in a new folder, at a lower learning_rate."
            )
        for group in self._optimiser.param_groups:
            group["lr"] = tuning.learning_rate * min(1, done / _WARM_UP, max(0.02, (1 - done) / _COOL_DOWN))
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.trainable_parameters().values(), 1)
        self._optimiser.step()
        self.step += 1
        return value

    def evaluate(self, rows: Sequence[EncodedExample]) -> Evaluation:
        """Measure how well the network predicts these examples, on at most 2,000 that are spread evenly over them."""
        stride = math.ceil(len(rows) / _MAX_EVALUATED)
        rows = sorted(rows[::stride], key=lambda row: row.slots[-1])
        total_loss = 0.0
        tokens = 0
        wrong = 0
        for start in range(0, len(rows), self._tuning.batch):
            batch = collate(rows[start : start + self._tuning.batch], self.network.tokenizer)
            with torch.inference_mode():
                terms = loss_terms(self.network, batch)
            total_loss += terms.cross_entropy.item() * len(batch.targets)
            tokens += len(batch.targets)
            wrong += len(np.unique(batch.target_rows[~terms.is_right.cpu().numpy()]))
        return Evaluation(total_loss / tokens, 1 - wrong / len(rows))

    def save(self, path: Path) -> None:
        """Write a checkpoint of the step, the weights and the optimiser's state."""
        weights = {name: each.detach() for name, each in self.network.trainable_parameters().items()}
        data = io.BytesIO()
        torch.save({"step": self.step, "weights": weights, "optimiser": self._optimiser.state_dict()}, data)
        write_whole(path, data.getvalue())

    def restore(self, path: Path) -> None:
        """Go back to the checkpoint in `path`, or raise `FileError` if it is damaged."""
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            weights = {name: each.numpy() for name, each in saved["weights"].items()}
            # A checkpoint of format 1 has fewer tokens. Their embeddings are the optimiser's first parameter.
            self.network.restore({**weights, "tokens": with_newer_tokens(weights["tokens"])})
            moments = saved["optimiser"]["state"].get(0, {})
            for name in moments.keys() - {"step"}:
                moments[name] = torch.from_numpy(with_newer_tokens(moments[name].numpy()))
            self._optimiser.load_state_dict(saved["optimiser"])
            self.step = saved["step"]
        except (OSError, RuntimeError, ValueError, KeyError, EOFError, pickle.UnpicklingError):
            raise FileError(path, "the checkpoint is damaged. Delete it to train from the first step.") from None
