"""Files that hold one JSON string a line."""

import json
from pathlib import Path

from outlive.files.errors import FileError
from outlive.files.text import read_text

_EXAMPLE = '{"action": "search"}'
_MAX_SHOWN = 200


def read_strings(path: Path) -> list[str]:
    """The strings in order. Blank lines are passed over, and there must be one string at least."""
    # splitlines() would also split at U+2028 and its like, which a JSON string may hold as they are.
    lines = enumerate((line.strip() for line in read_text(path).split("\n")), start=1)
    strings = [_string(path, number, line) for number, line in lines if line]
    if not strings:
        raise FileError(path, f"the file is empty. {_advice(_EXAMPLE)}")
    return strings


def _string(path: Path, number: int, line: str) -> str:
    if not line.startswith('"'):
        raise FileError(path, f"this is not a JSON string. {_advice(line)}", number)
    try:
        return str(json.loads(line))
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise FileError(path, f"this is not a JSON string: {fault}. {_advice(_EXAMPLE)}", number) from None


def _advice(line: str) -> str:
    shown = line if len(line) <= _MAX_SHOWN else _EXAMPLE
    return f"Write each line as one string in double quotes, like this: {json.dumps(shown)}"
