"""Keeps the keys in our own environment off the screen, should a command find them elsewhere."""

import os
import re

_SECRET_NAME = re.compile(r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST = 8


class Mask:
    """Holds nothing back, so of a key that is split between two reads the first few characters may show."""

    def __init__(self) -> None:
        values = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
        self._keys = [value for value in values if len(value) >= _SHORTEST]
        self._longest = max(map(len, self._keys), default=0)
        self._before = ""

    def __call__(self, text: str) -> str:
        if not self._keys:
            return text
        whole = masked = self._before + text
        for key in self._keys:
            for start in re.finditer(re.escape(key[:_SHORTEST]), whole):
                if key.startswith(found := whole[start.start() : start.start() + len(key)]):
                    masked = masked[: start.start()] + "*" * len(found) + masked[start.start() + len(found) :]
        self._before = whole[-self._longest :]
        return masked[len(whole) - len(text) :]
