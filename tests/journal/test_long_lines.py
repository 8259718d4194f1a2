import io
from pathlib import Path

import pytest

from outlive.files.errors import FileError
from outlive.journal import reader

PIECE, LIMIT = 4, 18


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("kind", [io.BytesIO, Pipe])
@pytest.mark.parametrize("after", [[b"ok\n"], []], ids=["whole", "torn"])
def test_a_line_of_any_length_is_read_whole_or_refused(monkeypatch, kind, after):
    monkeypatch.setattr(reader, "_PIECE_BYTES", PIECE)
    monkeypatch.setattr(reader, "MAX_LINE_BYTES", LIMIT)
    for length in range(1, LIMIT * 2):
        lines = [b"first\n", b"x" * (length - 1) + (b"\n" if after else b"x"), *after]
        read = reader.raw_lines(Path("journal"), kind(b"".join(lines)))
        if length <= LIMIT:
            assert list(read) == lines
        else:
            with pytest.raises(FileError, match="line 2: the line is longer"):
                list(read)
