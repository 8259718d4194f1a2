"""The data files that Outlive ships beside the code that reads them."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from outlive.files.yaml import read_yaml

T = TypeVar("T")


def read_shipped(path: Path, shape: type[T], key: str | None = None) -> T:
    """A YAML file, or one `key` of it, as that type."""
    data = read_yaml(path).data
    return TypeAdapter(shape).validate_python(data if key is None else data[key])
