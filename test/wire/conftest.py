import pytest

from harness.target import Target
from harness.wire import Relay


@pytest.fixture(scope="package")
def target():
    """It sleeps when idle, which leaves its CPU to the relay."""
    with Target("--interrupt-mode") as running:
        yield running


@pytest.fixture
def tap(target):
    """Makes a relay to a new subsystem, whose namespaces discard what is written."""

    def make(size_mb=65536, block_size=512, namespaces=1, kind="null", **options):
        bdevs = [target.add_bdev(kind, size_mb, block_size) for _ in range(namespaces)]
        return Relay(target.add_subsystem(*bdevs), block_size, **options)

    return make


@pytest.fixture
def watch(tap, fio):
    """Runs a job through a new relay. Returns the run and the relay."""

    def run(*, wire=None, **options):
        with tap(**wire or {}) as relay:
            return fio.run(nvmf_target=relay.uri(), group_reporting=True, **options), relay

    return run
