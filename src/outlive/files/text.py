"""Text files, as people's editors and shells save them."""

import codecs
from pathlib import Path

from outlive.files.errors import FileError

MAX_BYTES = 16 * 2**20

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
    (codecs.BOM_UTF8, "UTF-8"),
)


def user_path(text: str) -> Path:
    """With `~` expanded, where it names a user who exists."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        return Path(text)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8 or UTF-16 file, with no byte-order mark and every line ending in a line feed."""
    return decode(path, _read_bytes(path, max_bytes))


def decode(path: Path, data: bytes) -> str:
    """As `read_text`, for bytes that came from there."""
    encoding, data = _encoding(data)
    try:
        text = _unify_newlines(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = _unify_newlines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise FileError(path, f"this is not valid {encoding} text. Save the file as UTF-8.", line) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FileError(path, "this is binary data, not text. Save the file as UTF-8.", line)
    return text


def check_size(path: Path, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise FileError(path, f"the file is larger than the limit of {max_bytes:,} bytes.")


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if path.is_dir():
            raise FileError(path, "this is a folder, not a file.")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)  # a pipe has no size to ask for
    except (FileNotFoundError, NotADirectoryError):
        raise FileError(path, "there is no such file.") from None
    except OSError as error:
        raise FileError(path, f"the file cannot be read: {error.strerror}.") from None
    except ValueError:
        raise FileError(path, "this is not a valid file name.") from None
    check_size(path, len(data), max_bytes)
    return data


def _encoding(data: bytes) -> tuple[str, bytes]:
    """The encoding, and the data without its mark."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding, data[len(mark) :]
    # Unmarked UTF-16 shows in its ASCII characters, each of which has a zero byte on the same side.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if len(data) % 2 == 0 and abs(even - odd) * 20 > len(data):
        return ("UTF-16-BE" if even > odd else "UTF-16-LE"), data
    return "UTF-8", data


def _unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
