"""A model's weights, saved with a checksum."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from outlive.files.errors import FileError
from outlive.spatial.folder import CARD, WEIGHTS, Card, weights_file, write_whole
from outlive.spatial.vocabulary import TOKENS

Floats = NDArray[np.float32]


def save(folder: Path, card: Card, weights: Mapping[str, Floats]) -> None:
    write_whole(folder / WEIGHTS, safetensors.numpy.save(dict(weights), {"sha256": _checksum(weights)}))
    write_whole(folder / CARD, f"{card.model_dump_json(indent=1)}\n".encode())


def read_weights(folder: Path) -> dict[str, Floats]:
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
    if (rows := len(weights.get("tokens", ()))) != len(TOKENS):
        raise FileError(path, f"vocabulary mismatch: it embeds {rows} tokens, and {CARD} lists {len(TOKENS)}.")
    return weights


def check_fit(folder: Path, weights: Mapping[str, Floats], shapes: Mapping[str, tuple[int, ...]]) -> None:
    for name in sorted({*weights, *shapes}):
        if (found := weights[name].shape if name in weights else None) != shapes.get(name):
            wanted = shapes.get(name, "nothing")
            raise FileError(folder / WEIGHTS, f"it does not fit {CARD}: {name} is {found or 'absent'}, not {wanted}.")


def _checksum(weights: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}{weights[name].dtype}".encode() + weights[name].tobytes())
    return digest.hexdigest()
