import pytest

from harness.fio import Fio
from harness.target import Target


@pytest.fixture(scope="module")
def target():
    """A target for the tests of one file, each of which adds subsystems of its own."""
    with Target() as running:
        yield running


@pytest.fixture
def fio(tmp_path):
    return Fio(tmp_path)
