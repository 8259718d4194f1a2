"""A model's folder: `spatial.json` describes it, and `model.safetensors` holds its weights."""

import json
from pathlib import Path

from pydantic import Field, JsonValue, model_validator

from outlive.core.settings import SettingError, Settings, validate
from outlive.files.errors import FileError, check_format, check_size, is_deeper
from outlive.files.text import atomic_write, read_text
from outlive.spatial.vocabulary import FORMAT_1_TOKENS, TOKENS, Coordinates

FORMAT = 2
_VOCABULARIES = {1: FORMAT_1_TOKENS, 2: TOKENS}
MAX_CARD_BYTES = 2**20
MAX_CARD_DEPTH = 50
MAX_WEIGHTS_BYTES = 2**32
CARD = "spatial.json"
WEIGHTS = "model.safetensors"
SHIPPED = Path(__file__).parent / "shipped"


class ModelShape(Settings):
    """A model's architecture: how it is given coordinates, and the size of its transformer.

    If `base` names a Hugging Face model, that is adapted with LoRA of `lora_rank`, and `width`, `layers` and `heads`
    are not used.
    """

    coordinates: Coordinates = "window"
    width: int = Field(default=144, ge=8, le=4096)
    layers: int = Field(default=4, ge=1, le=64)
    heads: int = Field(default=4, ge=1)
    base: str | None = None
    lora_rank: int = Field(default=8, ge=1, le=256)

    @model_validator(mode="after")
    def _heads_fit(self) -> "ModelShape":
        if self.width % (2 * self.heads):
            raise ValueError(f"width ({self.width}) must be a multiple of twice heads ({self.heads}).")
        return self


class ModelCard(Settings):
    """The contents of `spatial.json`: a model's shape and vocabulary, and a readable record of its training."""

    format: int = Field(default=FORMAT, ge=1)
    shape: ModelShape
    training: dict[str, JsonValue] = Field(default_factory=dict)
    vocabulary: tuple[str, ...] = TOKENS


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically, so that it is never seen half written. Raises `FileError` if that fails."""
    try:
        with atomic_write(path) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}.") from None


def read_card(folder: Path) -> ModelCard:
    """Read and check the `spatial.json` in a model's folder.

    Raises `FileError` if it is missing, damaged or incompatible.
    """
    path = folder / CARD
    if not path.exists():
        if folder.is_dir():
            cause = f"it has no {CARD}"
        elif folder.exists():
            cause = "it is a file"
        else:
            cause = "it does not exist"
        raise FileError(folder, f"not a model's folder: {cause}. `outlive train --out DIR` makes one.")
    try:
        fields = json.loads(read_text(path, MAX_CARD_BYTES))
        if is_deeper(fields, MAX_CARD_DEPTH):
            raise RecursionError
        if isinstance(fields, dict):
            check_format(path, "model", fields.get("format"), FORMAT)
        card = validate(ModelCard, fields)
    except json.JSONDecodeError as error:
        raise FileError(path, f"damaged: {error.msg}.", error.lineno) from None
    except ValueError:
        raise FileError(path, "damaged: a number has too many digits.") from None
    except RecursionError:
        raise FileError(path, f"damaged: it is nested more than {MAX_CARD_DEPTH} levels deep.") from None
    except SettingError as error:
        raise FileError(path, str(error)) from None
    expected = _VOCABULARIES[card.format]
    if card.vocabulary != expected:
        difference = _difference(card.vocabulary, expected)
        raise FileError(path, f"vocabulary mismatch: {difference}. Restore the file, or train again.")
    return card


def weights_file(folder: Path) -> Path:
    """The path of the weights in a model's folder. Raises `FileError` if the file is missing or too large."""
    path = folder / WEIGHTS
    if not path.is_file():
        raise FileError(path, "there is no such file.")
    check_size(path, path.stat().st_size, MAX_WEIGHTS_BYTES)
    return path


def _difference(vocabulary: tuple[str, ...], expected: tuple[str, ...]) -> str:
    """Say how a stored model's vocabulary differs from the `expected` one of its format."""
    if lacking := [name for name in expected if name not in vocabulary]:
        return f"the model lacks {len(lacking)} of this Outlive's tokens, such as {lacking[0]}"
    if foreign := [name for name in vocabulary if name not in expected]:
        return f"this Outlive lacks {len(foreign)} of the model's tokens, such as {foreign[0]}"
    return "the tokens are repeated or out of order"
