import pytest

from harness.fio import Fio
from harness.target import Target


@pytest.fixture(scope="session", autouse=True)
def _state(tmp_path_factory):
    """What a killed command leaves for the next stays out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="module")
def target():
    """A target for the tests of one file, each of which adds subsystems of its own."""
    with Target() as running:
        yield running


@pytest.fixture
def fio(tmp_path):
    return Fio(tmp_path)
