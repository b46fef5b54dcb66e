import pytest

from module.tuning import Tuned, reactors


@pytest.fixture
def fresh():
    """A target of the test's own on two cores, without a transport."""
    with Tuned(*reactors(2)) as target:
        yield target


@pytest.fixture
def small():
    """The same on one core, which leaves the other to rpc.py and fio."""
    with Tuned() as target:
        yield target


@pytest.fixture
def waiting():
    """On two cores, under --wait-for-rpc."""
    with Tuned(*reactors(2), "--wait-for-rpc") as target:
        yield target
