import pytest

from engine.jobs import watch


@pytest.fixture
def subsystem(target):
    """With one namespace of 64 MiB in memory."""
    made = target.add_subsystem()
    target.rpc("bdev_wait_for_examine")
    yield made
    target.rpc("nvmf_delete_subsystem", nqn=made.nqn)
    target.rpc("bdev_malloc_delete", name=made.bdevs[0])


@pytest.fixture
def counters(target, subsystem):
    return watch(target, subsystem.bdevs[0])
