import contextlib
import gc
import os
import select
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from outlive.terminal.bridge import Bridge, Program, TerminalTimeoutError

FAMILY = """
    reader, writer = os.pipe()
    if not os.fork():
        {child}
        if not os.fork():
            os.write(writer, f'{{os.getppid()}} {{os.getpid()}}'.encode())
        time.sleep(120); os._exit(0)
    show(os.read(reader, 99)); key(); time.sleep(120)
"""
DEAF = "signal.signal(signal.SIGHUP, signal.SIG_IGN); signal.signal(signal.SIGTERM, signal.SIG_IGN)"


@pytest.fixture
def watch():
    """Takes living processes, and gives a function that says whether they have all ended. Kills those that have not."""
    handles = []

    def watch(*pids):
        handles.extend(os.pidfd_open(int(pid)) for pid in pids)
        assert not select.select(handles, [], [], 0)[0]
        return lambda: all(select.select([handle], [], [], 20)[0] for handle in handles)

    yield watch
    for handle in handles:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


def open_files():
    gc.collect()
    return len(list(Path("/proc/self/fd").iterdir()))


def test_the_program_has_a_controlling_terminal_of_the_size_given(start, python):
    source = "show([*os.get_terminal_size(os.open('/dev/tty', os.O_RDWR)), os.isatty(2)]); key()"
    assert start(python(source, columns=33, rows=7)).screen.line(0).rstrip() == "[33, 7, True]"


def test_the_program_gets_no_variable_but_its_own(start, monkeypatch):
    monkeypatch.setenv("SECRET", "s")
    terminal = start(Program(["env"], {"ONLY": "this"}, marker=b"never"))
    assert terminal.screen.snapshot().text.strip() == "ONLY=this"


def test_control_s_is_a_key_like_any_other(start, python):
    program = python("tty.tcsetattr(0, tty.TCSANOW, modes); tty.setcbreak(0); show(key().hex()); key()")
    *interpreter, code = program.command
    terminal = start(replace(program, command=[*interpreter, f"import tty; modes = tty.tcgetattr(0)\n{code}"]))
    terminal.send("\x13")
    assert terminal.screen.line(0).rstrip() == "13"


@pytest.mark.parametrize("marked", [True, False], ids=["marker", "proc"])
@pytest.mark.parametrize("reaped", [False, True], ids=["zombie", "reaped"])
def test_a_program_killed_between_keys_has_ended(start, python, marked, reaped):
    terminal = start(python("key()", marked))
    os.kill(terminal.pid, signal.SIGKILL)
    os.waitid(os.P_PID, terminal.pid, os.WEXITED | (0 if reaped else os.WNOWAIT))
    assert terminal.send("a") is False
    assert terminal.ended


def test_close_leaves_no_process_and_no_open_file(python):
    before = open_files()
    terminal = Bridge(python(f"{DEAF}; key(); time.sleep(120)"))
    terminal.close()
    terminal.close()
    assert not Path(f"/proc/{terminal.pid}").exists()
    assert open_files() == before


def test_a_terminal_that_is_dropped_ends_its_program(python):
    terminal = Bridge(python(f"{DEAF}; key(); time.sleep(120)"))
    process = Path(f"/proc/{terminal.pid}")
    assert process.exists()
    del terminal
    gc.collect()
    assert not process.exists()


@pytest.mark.parametrize("child", [DEAF, f"os.setpgid(0, 0); {DEAF}"], ids=["same group", "background job"])
def test_close_ends_children_and_grandchildren(start, python, watch, child):
    terminal = start(python(FAMILY.format(child=child)))
    all_ended = watch(terminal.pid, *terminal.screen.line(0).split())
    terminal.close()
    assert all_ended()


def test_close_spares_another_terminal(start, python):
    first, second = start(python("key()")), start(python("key(); show('alive'); key()"))
    first.close()
    second.send("a")
    assert second.screen.line(0).rstrip() == "alive"


def test_killing_the_owner_outright_ends_the_program_and_its_children(python, watch):
    code = f"""
from outlive.terminal.bridge import Program, Bridge
terminal = Bridge({python(FAMILY.format(child="pass"))!r})
print(terminal.pid, terminal.screen.line(0), flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        try:
            pids = owner.stdout.readline().split()
            all_ended = watch(*pids)
        finally:
            owner.kill()
    assert len(pids) == 3
    assert all_ended()


def test_a_start_that_fails_leaves_nothing(python):
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    before = open_files(), children.read_text()
    with pytest.raises(FileNotFoundError):
        Bridge(Program(["/no/such/program"], {}))
    with pytest.raises(TerminalTimeoutError):
        Bridge(python("signal.pause()", marked=False, timeout_s=0.05))
    assert (open_files(), children.read_text()) == before
