import json

import pytest

from outlive.terminal.screen import Screen

PAINTER = """
    show('\\x1b[1;31mhi\\x1b[m\\r\\n'); key()
    show(b'\\xe6\\xbc'); key()
    show(b'\\xa2\\xff\\x1b[3;4H\\x1b[44m!'); key()
"""


def test_a_recording_is_asciicast_v2_and_reproduces_the_screen(start, python, tmp_path):
    terminal = start(python(PAINTER, columns=20, rows=5), tmp_path / "a.cast")
    terminal.send("x")
    terminal.send("\x1b")
    terminal.close()

    header, *events = map(json.loads, (tmp_path / "a.cast").read_text().splitlines())
    assert header == {"version": 2, "width": 20, "height": 5}
    times = [time for time, _, _ in events]
    assert times == sorted(times)
    assert [text for _, kind, text in events if kind == "i"] == ["x", "\x1b"]
    output = "".join(text for _, kind, text in events if kind == "o")
    assert "key" not in output  # the marker
    replayed = Screen(header["width"], header["height"])
    replayed.feed(output)
    assert replayed.snapshot() == terminal.screen.snapshot()
    assert replayed.line(1).startswith("漢")


def test_a_recording_is_never_overwritten(start, python, tmp_path):
    (tmp_path / "a.cast").write_text("kept")
    with pytest.raises(FileExistsError):
        start(python("key()"), tmp_path / "a.cast")
    assert (tmp_path / "a.cast").read_text() == "kept"


def test_keys_after_the_close_are_not_recorded(start, python, tmp_path):
    terminal = start(python("key()"), tmp_path / "a.cast")
    terminal.close()
    assert terminal.send("x") is False
    assert len((tmp_path / "a.cast").read_text().splitlines()) == 1
