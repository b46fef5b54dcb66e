import pytest

from module.tuning import Tuned, reactors


@pytest.fixture
def fresh():
    """A target of the test's own on two cores, without a transport."""
    with Tuned(*reactors(2)) as target:
        yield target


@pytest.fixture
def waiting():
    """The same under --wait-for-rpc."""
    with Tuned(*reactors(2), "--wait-for-rpc") as target:
        yield target
