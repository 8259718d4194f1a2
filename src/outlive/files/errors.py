"""What is wrong with a user's file."""

from pathlib import Path


class FileError(Exception):
    """Reads as one message: `PATH, line N: cause`."""

    def __init__(self, path: Path, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)  # all three, so that it can be pickled out of a worker
        self.path = path
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.cause}"


def check_format(path: Path, what: str, found: object, newest: int, line: int | None = None) -> None:
    """Refuses what a later release wrote."""
    if isinstance(found, int) and found > newest:
        raise FileError(path, f"the {what} has format {found}, and this Outlive reads up to {newest}. Upgrade.", line)
