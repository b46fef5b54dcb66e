"""The direct-attached baseline: a local drive, through the kernel and through SPDK."""

import json
from contextlib import contextmanager

import pytest

from fabric.checks import assert_counted, run_mix, run_verified
from fabric.fabrics import since_now
from harness.fio import section
from vm import drive, guest, nvmet

PCIE = f"trtype=PCIe traddr={drive.ADDRESS.replace(':', '.')} ns=1"


def test_local_drive(fio, nvme_drive):
    run_verified(fio, filename=nvme_drive)
    nvmet.forbid_merges(nvme_drive.name)
    counters = since_now(lambda: nvmet.block_counters(nvme_drive))
    assert_counted(run_mix(fio, filename=nvme_drive), counters())


def test_trim_frees_its_range_of_a_device_and_no_more(fio, tmp_path):
    quarter = 1 << 20
    (file := tmp_path / "disk").write_bytes(b"\xff" * 4 * quarter)
    with nvmet.loop_device(file, block_size=4096) as device:
        assert "4096" in fio.refusal(filename=device, stream_mix="512:trim:1")
        fio.run(filename=device, stream_mix="64k:trim:1:range=25-50%", number_ios=16, iodepth=4)
    assert file.read_bytes() == b"\xff" * quarter + bytes(quarter) + b"\xff" * 2 * quarter


def test_a_mounted_device_is_not_written(fio, nvme_drive, tmp_path):
    guest.load_modules("crc32c_generic", "ext4")
    guest.run("mkfs.ext4", "-q", "-F", nvme_drive, "8M")
    (mounted := tmp_path / "mounted").mkdir()
    guest.run("mount", "-r", nvme_drive, mounted)
    try:
        counters = since_now(lambda: nvmet.block_counters(nvme_drive))
        job = {"filename": nvme_drive, "number_ios": 10}
        # A mix in [global] with rw=read in the job is the way round a guard that trusts rw=.
        for mix in "4k:randread:9,4k:randwrite:1", "4k:randtrim:1":
            run = fio.start(
                section("global", stream_mix=mix), section("job", rw="read", **job)
            ).wait()
            assert run.status > 0
            assert "mounted" in run.stderr
        assert counters()["num_write_ops"] == counters()["num_unmap_ops"] == 0
        fio.run(stream_mix="4k:randread:1", **job)
        fio.run(stream_mix="4k:write:1:range=50-100%", allow_mounted_write=1, **job)
        assert counters()["bytes_written"] == 10 * 4096
    finally:
        guest.run("umount", mounted)


def test_swap_is_not_written(fio, nvme_drive):
    guest.run("mkswap", "--force", nvme_drive, "1024")
    guest.run("swapon", nvme_drive)
    try:
        assert "is in use" in fio.refusal(filename=nvme_drive, stream_mix="4k:randwrite:1")
    finally:
        guest.run("swapoff", nvme_drive)


def writes_seen_by_the_drive():
    with drive.block_device() as device:
        log = json.loads(guest.run("nvme", "smart-log", "-o", "json", device))
    return int(log["host_write_commands"])


def test_pcie(fio):
    before = writes_seen_by_the_drive()
    with drive.bound_to("uio_pci_generic"):
        mixed = run_mix(fio, filename=PCIE)
        verified = run_verified(fio, filename=PCIE)
    writes = sum(run.job["write"]["total_ios"] for run in (mixed, verified))
    assert writes_seen_by_the_drive() - before == writes


def test_pcie_while_the_kernel_has_the_drive(fio, nvme_drive):
    assert "setup.sh" in fio.refusal(filename=PCIE)


@contextmanager
def formatted(*flags):
    """The drive in another format, for SPDK. It is left in the first."""

    def format_as(*words):
        with drive.block_device() as device:
            guest.run("nvme", "format", "--force", *words, device)

    format_as(*flags)
    try:
        with drive.bound_to("uio_pci_generic"):
            yield
    finally:
        format_as("--lbaf=0", "--pi=0", "--ms=0")


@pytest.mark.parametrize("is_interleaved", [0, 1])
def test_protection_information(fio, is_interleaved):
    """QEMU makes and checks it by itself: each side must accept what the other made."""
    job = {"filename": PCIE, "bs": "64k", "size": "256k", "pi_chk": "GUARD,REFTAG,APPTAG"}
    with formatted("--lbaf=1", "--pi=1", f"--ms={is_interleaved}"):
        for writer, reader in (1, 0), (0, 1):
            fio.run(rw="write", pi_act=writer, verify="crc32c", do_verify=0, **job)
            fio.run(rw="read", pi_act=reader, verify="crc32c", **job)
        fio.run(rw="write", pi_act=0, **job | {"pi_chk": "REFTAG"})
        assert "GUARD CHECK ERROR" in fio.refusal(rw="read", **job | {"pi_chk": "GUARD"})
