from pathlib import Path

import pytest


@pytest.fixture
def sample():
    """Eight decisions of NetHack in format 1, which every later release must still open."""
    return Path(__file__).parents[1] / "samples" / "format-1.jsonl"
