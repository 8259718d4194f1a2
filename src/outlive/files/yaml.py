"""YAML settings files, and the values of `--set`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outlive.files.errors import FileError
from outlive.files.text import read_text
from outlive.files.yaml_limits import MAX_BYTES
from outlive.files.yaml_scalars import plain_scalar


@dataclass(frozen=True)
class Document:
    """A file's settings as plain data, every key a string, and the line on which each was written."""

    path: Path
    data: dict[str, object]
    lines: Mapping[tuple[str | int, ...], int] = field(default_factory=dict, repr=False)

    def error(self, location: Sequence[str | int], cause: str) -> FileError:
        """An error at the line of this path of keys and indexes, or else of its nearest parent."""
        for length in range(len(location), 0, -1):
            if line := self.lines.get(tuple(location[:length])):
                return FileError(self.path, cause, line)
        return FileError(self.path, cause)


def read_yaml(path: Path) -> Document:
    """Read one YAML 1.2 document, which must be a mapping or empty."""
    from outlive.files.yaml_tree import Tree, YamlError

    try:
        tree = Tree(read_text(path, MAX_BYTES))
    except YamlError as error:
        raise FileError(path, error.cause, error.line) from None
    if tree.value is None:
        return Document(path, {})
    if not isinstance(tree.value, dict):
        found = "a list" if isinstance(tree.value, list) else "a single value"
        raise FileError(path, f"expected lines of `key: value`, but found {found}.", tree.lines[()])
    return Document(path, tree.value, tree.lines)


def parse_value(text: str) -> object:
    """A YAML scalar or flow collection. Any other text, such as `a: b` or `room #3`, stays as it is.

    Raises `ValueError` past a limit.
    """
    if len(text) > MAX_BYTES:
        raise ValueError(f"this is longer than {MAX_BYTES:,} characters.")
    value = text.strip()
    if not value.startswith(("[", "{", '"', "'")):
        scalar = plain_scalar(value) if value else text
        return text if isinstance(scalar, str) else scalar

    from outlive.files.yaml_tree import LimitError, Tree, YamlError

    try:
        tree = Tree(value)
    except LimitError as error:
        raise ValueError(error.cause) from None
    except YamlError:
        return text
    return text if tree.has_block else tree.value
