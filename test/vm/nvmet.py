"""The Linux kernel's NVMe-oF target, and its initiator."""

import itertools
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from harness.process import wait_until
from harness.target import Subsystem
from vm import guest

CONFIG = Path("/sys/kernel/config/nvmet")
_numbers = itertools.count(1)


def forbid_merges(pattern):
    """The block layer joins neighbouring requests, after which its counters count fewer."""
    for block in Path("/sys/block").glob(pattern):
        guest.write(block / "queue/nomerges", 2)


@contextmanager
def loop_device(file, block_size=512):
    """A block device on a file. It merges no requests, so its counters count commands."""
    guest.load_modules("loop")
    device = Path(guest.run("losetup", "--find", "--show", "-b", block_size, file).strip())
    try:
        forbid_merges(device.name)
        yield device
    finally:
        guest.run("losetup", "--detach", device)


def block_counters(device):
    """The kernel's counters of a block device, under the names that SPDK gives to a bdev's."""
    stat = [int(n) for n in Path("/sys/class/block", device.name, "stat").read_text().split()]
    return {
        "num_read_ops": stat[0],
        "bytes_read": stat[2] * 512,
        "num_write_ops": stat[4],
        "bytes_written": stat[6] * 512,
        "num_unmap_ops": stat[11],
        "bytes_unmapped": stat[13] * 512,
    }


def _make(cleanup, folder, **attributes):
    folder.mkdir()
    cleanup.callback(lambda: folder.exists() and folder.rmdir())
    for name, value in attributes.items():
        guest.write(folder / name, value)
    return folder


def _link(cleanup, folder, entry):
    (folder / entry.name).symlink_to(entry)
    cleanup.callback((folder / entry.name).unlink)


@contextmanager
def export(device, link, only_for=None):
    """Yields a Subsystem of the kernel's target, with a block device as namespace 1."""
    guest.load_modules("nvmet_tcp", "nvmet_rdma")
    if not CONFIG.exists():
        guest.run("mount", "-t", "configfs", "config", CONFIG.parent)
    number = next(_numbers)
    nqn = f"nqn.2014-08.org.example:kernel{number}"
    made = Subsystem(nqn, link.trtype, link.target.address, 4420 + number, (device,))
    address = {f"addr_{key}": value.lower() for key, value in made.address.items()}
    with ExitStack() as cleanup:
        subsystem = _make(
            cleanup, CONFIG / "subsystems" / nqn, attr_allow_any_host=0 if only_for else 1
        )
        if only_for:
            _link(cleanup, subsystem / "allowed_hosts", _make(cleanup, CONFIG / "hosts" / only_for))
        _make(cleanup, subsystem / "namespaces/1", device_path=device, enable=1)
        port = _make(cleanup, CONFIG / f"ports/{number}", **address)
        _link(cleanup, port / "subsystems", subsystem)
        yield made


@contextmanager
def second_port(subsystem, link):
    """Yields the Subsystem as it is reached by TCP on another cable."""
    number = next(_numbers)
    made = replace(subsystem, trtype="TCP", host=link.target.address, port=4420 + number)
    address = {f"addr_{key}": value.lower() for key, value in made.address.items()}
    with ExitStack() as cleanup:
        port = _make(cleanup, CONFIG / f"ports/{number}", **address)
        _link(cleanup, port / "subsystems", CONFIG / "subsystems" / made.nqn)
        yield made


@contextmanager
def referral(subsystem, to):
    """The port of one Subsystem refers to that of another."""
    address = {f"addr_{key}": value.lower() for key, value in to.address.items()}
    with ExitStack() as cleanup:
        _make(
            cleanup,
            CONFIG / f"ports/{subsystem.port - 4420}/referrals/{to.port}",
            **address,
            enable=1,
        )
        yield


def set_ana_state(subsystem, state):
    group = CONFIG / f"ports/{subsystem.port - 4420}/ana_groups/1"
    guest.write(group / "ana_state", state)


def remove_namespace(subsystem):
    """One that is only disabled would answer with a path error."""
    (CONFIG / "subsystems" / subsystem.nqn / "namespaces/1").rmdir()


def _namespace_of(nqn):
    for block in Path("/sys/block").glob("nvme*"):
        device = Path("/dev", block.name)
        if device.exists() and (block / "device/subsysnqn").read_text().strip() == nqn:
            return device
    return None


@contextmanager
def connect(subsystem):
    """Yields the block device that the kernel's initiator makes of a Subsystem's namespace."""
    trtype = subsystem.trtype.lower()
    guest.load_modules(f"nvme_{trtype}")
    place = ("-t", trtype, "-a", subsystem.host, "-s", subsystem.port)
    guest.run("nvme", "connect", *place, "-n", subsystem.nqn)
    try:
        yield wait_until(lambda: _namespace_of(subsystem.nqn), "the namespace's block device")
    finally:
        guest.run("nvme", "disconnect", "-n", subsystem.nqn)
