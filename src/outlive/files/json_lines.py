"""Files that hold one JSON string a line."""

import json
import re
from pathlib import Path

from outlive.files.errors import FileError
from outlive.files.text import read_text

_EXAMPLE = '{"action": "search"}'
_MAX_SHOWN = 200
# Lines that were not meant as replies, so that it would be bad advice to put them in quotes.
_SLIPS = (
    (r"```\w*$", "this is a Markdown code fence. Remove the lines that start with ```."),
    (r"#|//", "this is a comment, and a replies file can have none. Remove it."),
    (r'\[\s*("|$)', "this starts a JSON list. Write one string a line, with no brackets or commas between them."),
    ("[\u201c\u201d\u201e]", 'this starts with a curly quote. Use straight ones: ".'),
)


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
        slip = next((cause for pattern, cause in _SLIPS if re.match(pattern, line)), None)
        raise FileError(path, slip or f"this is not a JSON string. {_advice(line)}", number)
    try:
        return str(json.loads(line))
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise FileError(path, f"this is not a JSON string: {fault}. {_advice(_EXAMPLE)}", number) from None


def _advice(line: str) -> str:
    shown = line if len(line) <= _MAX_SHOWN else _EXAMPLE
    return f"Write each line as one string in double quotes, like this: {json.dumps(shown)}"
