import pytest

from vm import drive, guest, network


@pytest.fixture(scope="session", autouse=True)
def _only_in_the_guest():
    if not guest.INSIDE:
        pytest.skip(guest.ELSEWHERE)


@pytest.fixture
def links():
    """The Links `tcp`, `roce` and `iwarp`. Ask for them before a target starts."""
    return network.links()


@pytest.fixture
def nvme_drive():
    """The path of the emulated drive's block device."""
    with drive.block_device() as device:
        yield device
