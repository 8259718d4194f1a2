import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    """`py:mischief:NAME` can be found there."""
    shutil.copy(Path(__file__).parents[1] / "support" / "mischief.py", tmp_path)
    monkeypatch.chdir(tmp_path)
