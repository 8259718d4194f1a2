"""A model's folder: `spatial.json` describes it, and `model.safetensors` holds its weights."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, JsonValue, model_validator

from outlive.core.settings import SettingError, Settings, validate
from outlive.files.errors import FileError, check_format
from outlive.files.nesting import is_deeper
from outlive.files.text import check_size, read_text
from outlive.files.writing import drafted
from outlive.spatial.tokenizer import Coordinates
from outlive.spatial.vocabulary import TOKENS

FORMAT = 1
MAX_CARD_BYTES, MAX_CARD_DEPTH, MAX_WEIGHTS_BYTES = 2**20, 50, 2**32
CARD, WEIGHTS = "spatial.json", "model.safetensors"
SHIPPED = Path(__file__).parent / "shipped"
Floats = NDArray[np.float32]


class Shape(Settings):
    """With a `base`, which is a Hugging Face model, its own size takes the place of `width`, `layers` and `heads`."""

    coordinates: Coordinates = "window"
    width: int = Field(default=144, ge=8, le=4096)
    layers: int = Field(default=4, ge=1, le=64)
    heads: int = Field(default=4, ge=1)
    base: str | None = None
    lora_rank: int = Field(default=8, ge=1, le=256)

    @model_validator(mode="after")
    def _heads_fit(self) -> "Shape":
        if self.width % (2 * self.heads):
            raise ValueError(f"width ({self.width}) must be a multiple of twice heads ({self.heads}).")
        return self


class Card(Settings):
    """`training` is for people to read."""

    format: int = FORMAT
    shape: Shape
    training: dict[str, JsonValue] = Field(default_factory=dict)
    vocabulary: tuple[str, ...] = TOKENS


def write_whole(path: Path, data: bytes) -> None:
    try:
        with drafted(path) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}.") from None


def save(folder: Path, card: Card, weights: Mapping[str, Floats]) -> None:
    write_whole(folder / WEIGHTS, safetensors.numpy.save(dict(weights), {"sha256": _checksum(weights)}))
    write_whole(folder / CARD, f"{card.model_dump_json(indent=1)}\n".encode())


def read_card(folder: Path) -> Card:
    if not (path := folder / CARD).exists():
        cause = f"it has no {CARD}" if folder.is_dir() else "it is a file" if folder.exists() else "it does not exist"
        raise FileError(folder, f"not a model's folder: {cause}. `outlive train --out DIR` makes one.")
    try:
        fields = json.loads(read_text(path, MAX_CARD_BYTES))
        if is_deeper(fields, MAX_CARD_DEPTH):
            raise RecursionError
        if isinstance(fields, dict):
            check_format(path, "model", fields.get("format"), FORMAT)
        card = validate(Card, fields)
    except json.JSONDecodeError as error:
        raise FileError(path, f"damaged: {error.msg}.", error.lineno) from None
    except ValueError:
        raise FileError(path, "damaged: a number has too many digits.") from None
    except RecursionError:
        raise FileError(path, f"damaged: it is nested more than {MAX_CARD_DEPTH} levels deep.") from None
    except SettingError as error:
        raise FileError(path, str(error)) from None
    if card.vocabulary != TOKENS:
        raise FileError(path, f"vocabulary mismatch: {_difference(card.vocabulary)}. Restore the file, or train again.")
    return card


def read_weights(folder: Path) -> dict[str, Floats]:
    if not (path := folder / WEIGHTS).is_file():
        raise FileError(path, "there is no such file.")
    check_size(path, path.stat().st_size, MAX_WEIGHTS_BYTES)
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


def _difference(vocabulary: tuple[str, ...]) -> str:
    if lacking := [name for name in TOKENS if name not in vocabulary]:
        return f"the model lacks {len(lacking)} of this Outlive's tokens, such as {lacking[0]}"
    if foreign := [name for name in vocabulary if name not in TOKENS]:
        return f"this Outlive lacks {len(foreign)} of the model's tokens, such as {foreign[0]}"
    return "the tokens are repeated or out of order"


def _checksum(weights: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}{weights[name].dtype}".encode() + weights[name].tobytes())
    return digest.hexdigest()
