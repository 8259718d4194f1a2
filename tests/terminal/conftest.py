import sys
import textwrap

import pytest

from outlive.terminal.bridge import Bridge, Program

MARKER = b"\x1b_key\x1b\\"
PRELUDE = """
import os, signal, sys, time, tty
tty.setraw(0)
def show(data):
    os.write(1, data if isinstance(data, bytes) else str(data).encode())
def key():
    show(MARKER)
    return os.read(0, 1) or sys.exit()
"""


@pytest.fixture
def python():
    """A program in Python, in raw mode, which may `show` something and wait for a `key`."""

    def python(source, marked=True, **settings):
        code = f"MARKER = {MARKER if marked else b''!r}{PRELUDE}{textwrap.dedent(source)}"
        return Program([sys.executable, "-ISc", code], {}, MARKER if marked else None, **settings)

    return python


@pytest.fixture
def start():
    terminals = []

    def start(program, cast=None):
        terminals.append(Bridge(program, cast))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()
