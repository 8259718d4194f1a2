import pytest

from outlive.spatial.examples import decisions_in
from support.command import run_json


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    """A folder of the expert's journals."""
    folder = tmp_path_factory.mktemp("games")
    run_json("nethack", "--seeds", "1-3", "--max-decisions", 120, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def played(games):
    return [each for journal in sorted(games.glob("*.jsonl")) for each in decisions_in(journal)]
