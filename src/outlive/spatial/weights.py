"""Saves and reads a model's weights, with a checksum. This is separate from folder.py, which must not import NumPy."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from outlive.files.errors import FileError
from outlive.spatial.folder import CARD, WEIGHTS, ModelCard, read_card, weights_file, write_whole
from outlive.spatial.vocabulary import TOKENS

Floats = NDArray[np.float32]


def save(folder: Path, card: ModelCard, weights: Mapping[str, Floats]) -> None:
    """Write a model to `folder`: its weights with their checksum, and then its `spatial.json`."""
    write_whole(folder / WEIGHTS, safetensors.numpy.save(dict(weights), {"sha256": _checksum(weights)}))
    write_whole(folder / CARD, f"{card.model_dump_json(indent=1)}\n".encode())


def read_weights(folder: Path) -> dict[str, Floats]:
    """Read the weights in a model's folder, with an embedding of zeros for each token that is newer than the model.

    Raises `FileError` if they are damaged or are for another vocabulary than its card lists.
    """
    path = weights_file(folder)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            weights = {name: file.get_tensor(name) for name in list(file.keys())}
            checksum = (file.metadata() or {}).get("sha256")
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise FileError(path, f"the weights are damaged or unreadable: {error}.") from None
    except MemoryError:
        raise FileError(path, "there is not enough memory to read it.") from None
    if checksum != _checksum(weights):
        raise FileError(path, "the weights are damaged: they do not match their checksum.")
    rows = len(weights.get("tokens", ()))
    listed = len(read_card(folder).vocabulary)
    if rows != listed:
        raise FileError(path, f"vocabulary mismatch: it embeds {rows} tokens, and {CARD} lists {listed}.")
    return {**weights, "tokens": with_newer_tokens(weights["tokens"])}


def with_newer_tokens(rows: Floats) -> Floats:
    """An array that has a row for each token of an older vocabulary, with a row of zeros for each token added since."""
    return np.concatenate([rows, np.zeros((len(TOKENS) - len(rows), *rows.shape[1:]), rows.dtype)])


def check_weight_shapes(folder: Path, weights: Mapping[str, Floats], shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Raise `FileError` unless the weights have exactly the names and dimensions in `shapes`."""
    for name in sorted({*weights, *shapes}):
        found = weights[name].shape if name in weights else None
        if found != shapes.get(name):
            wanted = shapes.get(name, "nothing")
            raise FileError(folder / WEIGHTS, f"it does not fit {CARD}: {name} is {found or 'absent'}, not {wanted}.")


def _checksum(weights: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}{weights[name].dtype}".encode() + weights[name].tobytes())
    return digest.hexdigest()
