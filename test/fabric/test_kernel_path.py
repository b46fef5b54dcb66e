"""The kernel's path, on its initiator's namespaces and on files."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from fabric.checks import assert_counted, assert_in_place, run_mix, run_verified, under_way
from fabric.fabrics import since_now, sparse_file
from fabric.places import KERNEL, over
from harness.process import wait_until
from vm import guest, nvmet

MIB = 1 << 20


@pytest.fixture
def file(tmp_path):
    return sparse_file(tmp_path, size_mb=64)


@over(*KERNEL)
def test_kernel_initiator(fio, fabric):
    namespace = fabric.export()
    with nvmet.connect(namespace.subsystem) as device:
        assert_in_place(run_verified(fio, filename=device), namespace.file)
        nvmet.forbid_merges("nvme*")
        counters = since_now(namespace.counters)
        assert_counted(run_mix(fio, filename=device), counters())


@over("tcp-kernel")
def test_a_device_that_goes_away(fio, fabric):
    namespace = fabric.export()
    with (
        nvmet.connect(namespace.subsystem) as device,
        under_way(fio, namespace, nvmf_target=None, filename=device) as run,
    ):
        guest.run("nvme", "disconnect", "-n", namespace.subsystem.nqn)
        run.wait(10)
    assert run.status > 0
    assert len(run.messages) == 1, run.stderr
    assert str(device) in run.messages[0]
    assert run.group["errors"] > 0
    assert run.group["total"]["ios"] <= namespace.counters()["num_read_ops"]


def test_shares_on_a_file(fio, file):
    run = run_mix(fio, filename=file)
    for direction in "read", "write", "trim":
        streams = [s for s in run.group["streams"] if s["pattern"].endswith(direction)]
        assert run.job[direction]["io_bytes"] == sum(s["bytes"] for s in streams)


def test_verified_data_on_a_file(fio, file):
    assert_in_place(run_verified(fio, filename=file), file)


def test_trim_frees_its_range_and_no_more(fio, file):
    file.write_bytes(b"\xff" * 4 * MIB)
    fio.run(filename=file, stream_mix="64k:trim:1:range=25-50%", number_ios=16, iodepth=4)
    assert file.read_bytes() == b"\xff" * MIB + bytes(MIB) + b"\xff" * 2 * MIB


def open_flags(process, file):
    """The flags with which a process has a file open, if it has."""
    for descriptor in Path("/proc", str(process.pid), "fd").iterdir():
        with suppress(OSError):
            if descriptor.readlink() == file:
                info = (descriptor.parent.with_name("fdinfo") / descriptor.name).read_text()
                return int(info.split("flags:")[1].split()[0], 8)
    return None


def test_io_is_direct_without_being_asked(fio, file):
    run = fio.start(filename=file, stream_mix="4k:randread:1", time_based=1, runtime=100)
    try:
        wait_until(lambda: (open_flags(run.process, file) or 0) & os.O_DIRECT, "O_DIRECT", 20)
    finally:
        run.process.terminate()
        run.wait()


def test_a_file_cut_short_is_an_error_and_no_io(fio, file):
    run = fio.start(
        filename=file, stream_mix="4k:randread:1", time_based=1, runtime=100, write_iolog="log"
    )
    wait_until(
        lambda: (fio.folder / "log").exists() and (fio.folder / "log").stat().st_size > 1000, "I/O"
    )
    os.truncate(file, 0)
    run.wait(10)
    assert run.status > 0
    assert len(run.messages) == 1, run.stderr
    assert run.group["errors"] > 0
    assert run.job["read"]["io_bytes"] == run.group["total"]["bytes"]
