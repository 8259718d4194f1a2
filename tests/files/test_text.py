import codecs
import pickle
from pathlib import Path

import pytest

from outlive.files.errors import FileError
from outlive.files.text import read_text

TEXT = "name: Zoë 一\nsign: 🙂\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_reads_text_however_it_was_saved(tmp_path, encoding, mark, newline):
    path = tmp_path / "file"
    path.write_bytes((mark + TEXT.replace("\n", newline)).encode(encoding))
    assert read_text(path) == TEXT


def test_utf_32_is_not_taken_for_utf_16(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(codecs.BOM_UTF32_LE + TEXT.encode("utf-32-le"))
    assert read_text(path) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a\r\nb\r\ncafé\r\n".encode("cp1252"), "line 3: this is not valid UTF-8 text"),
        ("a\nb".encode("utf-16")[:-1], "line 2: this is not valid UTF-16"),
        (b"some text\nand then \0 a zero", "line 2: this is binary data"),
        (bytes(64), "line 1: this is binary data"),
    ],
)
def test_names_the_line_that_is_not_text(tmp_path, data, message):
    path = tmp_path / "file"
    path.write_bytes(data)
    with pytest.raises(FileError, match=message):
        read_text(path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "there is no such file"),
        ("file/below", "there is no such file"),
        (".", "this is a folder"),
        ("loop", "the file cannot be read: "),
        ("x" * 5000, "the file cannot be read: "),
        ("a\0b", "this is not a valid file name"),
    ],
    ids=["absent", "below a file", "folder", "link to itself", "long name", "zero in name"],
)
def test_says_why_a_path_cannot_be_read(tmp_path, name, cause):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(FileError) as caught:
        read_text(tmp_path / name)
    assert str(caught.value).startswith(f"{tmp_path / name}: {cause}")


def test_refuses_a_file_past_the_limit(tmp_path):
    path = tmp_path / "file"
    path.write_text("x" * 1001)
    assert len(read_text(path, max_bytes=1001)) == 1001
    with pytest.raises(FileError, match="limit of 1,000 bytes"):
        read_text(path, max_bytes=1000)


def test_an_error_survives_the_trip_from_a_worker():
    assert str(pickle.loads(pickle.dumps(FileError(Path("a.yaml"), "bad.", 3)))) == "a.yaml, line 3: bad."
