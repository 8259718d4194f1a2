import itertools

import pytest

from outlive.terminal import readiness
from outlive.terminal.bridge import TerminalTimeoutError
from outlive.terminal.readiness import Marker, QuietPeriod

exact = pytest.mark.parametrize("marked", [True, False], ids=["marker", "proc"])


def top(terminal):
    return terminal.screen.line(0).rstrip()


@exact
def test_a_key_that_prints_nothing_is_known_to_be_dealt_with(start, python, marked, tmp_path):
    witness = tmp_path / "witness"
    terminal = start(python(f"key(); time.sleep(0.15); os.mkdir({str(witness)!r}); key()", marked))
    assert terminal.send("a") is False
    assert witness.exists()
    assert not terminal.ended


@exact
def test_waits_for_a_program_that_sleeps_before_it_answers(start, python, marked):
    source = "time.sleep(0.15); show('>'); key(); show('slow'); time.sleep(0.15); show('ly'); key()"
    terminal = start(python(source, marked))
    assert top(terminal) == ">"
    assert terminal.send("a") is True
    assert top(terminal) == ">slowly"


@exact
def test_the_screen_is_never_behind_the_keys(start, python, marked):
    terminal = start(python("for n in range(1, 999): key(); show(f'\\r{n}')", marked))
    for count in range(1, 201):
        terminal.send("a")
        assert top(terminal) == str(count)


@exact
def test_a_key_is_counted_by_its_bytes(start, python, marked):
    terminal = start(python("while True: show(key())", marked))
    terminal.send("é€!")
    assert top(terminal) == "é€!"


@exact
def test_more_output_than_the_kernel_holds_is_read_whole(start, python, marked):
    terminal = start(python("key(); show('x' * 200_000 + '\\x1b[H\\x1b[2Jend'); key()", marked))
    terminal.send("a")
    assert terminal.screen.snapshot().text.strip() == "end"


def test_more_keys_than_the_kernel_holds_do_not_deadlock(start, python):
    terminal = start(python("for n in range(1, 9999): key(); show(f'\\r{n:<60}')"))
    terminal.send("a" * 6000)
    assert top(terminal) == "6000"


def test_a_read_of_another_file_is_not_a_wait_for_keys(start, python):
    source = """
        key()
        reader, writer = os.pipe()
        if not os.fork():
            time.sleep(0.15); os.write(writer, b'late'); os._exit(0)
        show(os.read(reader, 9)); key()
    """
    terminal = start(python(source, marked=False))
    terminal.send("a")
    assert top(terminal) == "late"


def test_a_marker_written_in_pieces_is_seen_and_never_shown(start, python):
    source = """
        key(); show('a')
        for byte in MARKER: show(bytes([byte])); time.sleep(0.02)
        os.read(0, 1)
    """
    terminal = start(python(source, timeout_s=10))
    terminal.send("a")
    assert terminal.screen.snapshot().text.strip() == "a"


@pytest.mark.parametrize("marker", [b"\x1b[?7777z", b"\x1b_key\x1b\\", b"<<<a", b"\x07"])
def test_a_marker_is_found_wherever_reads_split_it(marker):
    output = b"one" + marker[:-1] + b"." + marker + b"two" + marker
    for first, second in itertools.combinations(range(len(output)), 2):
        watcher = Marker(marker)
        watcher.expect(1)
        shown = watcher.filter(output[:first]) + watcher.filter(output[first:second])
        assert not watcher.ready()
        assert shown + watcher.filter(output[second:]) == b"one" + marker[:-1] + b".two"
        assert watcher.ready()


def test_the_quiet_period_starts_again_with_each_key_and_each_output(monkeypatch):
    now = 0
    monkeypatch.setattr(readiness.time, "monotonic", lambda: now)
    quiet = QuietPeriod(quiet_s=10)
    now = 10
    assert quiet.ready()
    quiet.expect(1)
    now = 19
    assert not quiet.ready()
    assert quiet.filter(b"x") == b"x"
    now = 28
    assert not quiet.ready()
    now = 29
    assert quiet.ready()


def test_without_an_exact_way_silence_is_taken_for_readiness(start, python, monkeypatch):
    monkeypatch.setattr(readiness, "_READ_SYSCALL", None)  # an unknown processor
    terminal = start(python("show('busy'); signal.pause()", marked=False))
    for _ in range(600):  # the guess may come before the program has even started
        terminal.send("a")
        if "busy" in terminal.screen.snapshot().text:
            break
    assert "busy" in terminal.screen.snapshot().text
    assert not terminal.ended


@exact
@pytest.mark.parametrize("source", ["signal.pause()", "while True: show('x')"], ids=["silent", "chatty"])
def test_a_program_that_never_asks_times_out(start, python, marked, source):
    program = python(source, marked, timeout_s=0.2)
    with pytest.raises(TerminalTimeoutError, match=r"^python\S* did not ask for input within 0.2 s"):
        start(program)


@exact
def test_the_last_words_of_a_program_are_kept_and_later_keys_dropped(start, python, marked):
    terminal = start(python("key(); show('bye')", marked))
    assert terminal.send("abc") is True
    assert terminal.ended
    assert top(terminal) == "bye"
    assert terminal.send("d") is False
