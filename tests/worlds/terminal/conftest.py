import pytest

from support.tasks import at_work


@pytest.fixture
def shell(tmp_path):
    with at_work(tmp_path) as played:
        yield played
