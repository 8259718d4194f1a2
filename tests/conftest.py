import signal

import pytest

from support import command


def pytest_configure():
    """A shell starts a background job deaf to Ctrl-C, and the commands that tests interrupt would inherit that."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def patience(request, monkeypatch):
    """One command of a long campaign can take an hour beside other tests."""
    if request.node.get_closest_marker("soak"):
        monkeypatch.setattr(command, "HUNG_S", 4 * 3600)
