"""Printing text that a model, a game or a file may have written."""

import re
import sys

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """With control characters spelt out, so that none acts on the user's terminal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def show(text: str) -> None:
    print(plain(text).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def tell(text: str) -> None:
    """Progress and errors go to standard error, which leaves standard output to the result."""
    print(plain(text), file=sys.stderr, flush=True)
