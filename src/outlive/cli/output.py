"""Printing text that a model, a game or a file may have written."""

import sys

from outlive.core.text import plain


def show(text: str) -> None:
    print(plain(text))


def tell(text: str) -> None:
    """Progress and errors go to standard error, which leaves standard output to the result."""
    print(plain(text), file=sys.stderr, flush=True)
