"""Recording in asciicast v2, which `asciinema play` reads."""

import json
import time
from pathlib import Path


class Cast:
    def __init__(self, path: Path, columns: int, rows: int) -> None:
        self._file = path.open("x", encoding="utf-8")
        self._start = time.monotonic()
        self._file.write(json.dumps({"version": 2, "width": columns, "height": rows}) + "\n")

    def output(self, text: str) -> None:
        self._event("o", text)

    def input(self, text: str) -> None:
        self._event("i", text)

    def close(self) -> None:
        self._file.close()

    def _event(self, kind: str, text: str) -> None:
        self._file.write(json.dumps([round(time.monotonic() - self._start, 6), kind, text]) + "\n")
