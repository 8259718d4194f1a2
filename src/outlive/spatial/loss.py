"""The three terms of the loss."""

from typing import NamedTuple

import torch
from torch.nn import functional

from outlive.spatial.batches import Batch
from outlive.spatial.network import Network
from outlive.spatial.tokenizer import FIRST_SQUARE


class Terms(NamedTuple):
    """`is_right` is for each target: whether it was the likeliest of all tokens."""

    cross_entropy: torch.Tensor
    alignment: torch.Tensor
    coherence: torch.Tensor
    is_right: torch.Tensor


def terms_of(network: Network, batch: Batch) -> Terms:
    ids, cells, kept = map(network.tensor, (batch.ids, batch.cells, batch.kept))
    return terms_from(network(ids, cells, batch.size, kept), batch)


def terms_from(logits: torch.Tensor, batch: Batch) -> Terms:
    """Each is a mean over its own targets, and zero if the batch has none."""
    targets, later, fits = (
        torch.from_numpy(each).to(logits.device) for each in (batch.targets, batch.later, batch.fits)
    )
    surprise = functional.cross_entropy(logits, targets, reduction="none")
    # Chains are rare, so in the mean over all tokens their later steps count for almost nothing.
    coherence = surprise[later].sum() / max(1, len(later))
    return Terms(surprise.mean(), _alignment(logits, fits), coherence, logits.argmax(1) == targets)


def _alignment(logits: torch.Tensor, fits: torch.Tensor) -> torch.Tensor:
    """-log(1 - p), where p is the share of the probability for squares that goes to those where nothing fits."""
    rows, places = fits[:, 0].unique(return_inverse=True)
    squares = logits[rows, FIRST_SQUARE:]
    is_misfit = torch.ones_like(squares, dtype=torch.bool)
    is_misfit[places, fits[:, 1] - FIRST_SQUARE] = False
    fitting = squares.masked_fill(is_misfit, -torch.inf)
    return (squares.logsumexp(1) - fitting.logsumexp(1)).sum() / max(1, len(rows))
