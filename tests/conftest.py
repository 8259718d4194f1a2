import pytest

from support import command


@pytest.fixture(autouse=True)
def patience(request, monkeypatch):
    """One command of a long campaign can take an hour beside other tests."""
    if request.node.get_closest_marker("soak"):
        monkeypatch.setattr(command, "HUNG_S", 4 * 3600)
