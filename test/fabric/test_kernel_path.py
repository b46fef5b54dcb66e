"""The kernel's path, on its initiator's namespaces and on files."""

import os
import re
import subprocess
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from fabric.checks import assert_counted, assert_in_place, run_mix, run_verified, under_way
from fabric.fabrics import since_now, sparse_file
from fabric.places import KERNEL, over
from harness import seccomp
from harness.process import spawn, wait_until
from vm import guest, nvmet

MIB = 1 << 20


@pytest.fixture
def file(tmp_path):
    return sparse_file(tmp_path, size_mb=64)


def deny(monkeypatch, calls):
    forbidding = partial(spawn, preexec_fn=partial(seccomp.deny, calls))
    monkeypatch.setattr("harness.fio.spawn", forbidding)


@pytest.fixture(params=["io_uring", "aio"])
def kernel_io(request, monkeypatch):
    """The engine takes AIO by itself, under a seccomp filter that denies io_uring."""
    if request.param == "aio":
        deny(monkeypatch, seccomp.IO_URING)
    return request.param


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


def test_shares_on_a_file(fio, file, kernel_io):
    run = run_mix(fio, filename=file)
    assert run.group["kernel_io"] == kernel_io
    for direction in "read", "write", "trim":
        streams = [s for s in run.group["streams"] if s["pattern"].endswith(direction)]
        assert run.job[direction]["io_bytes"] == sum(s["bytes"] for s in streams)


def test_verified_data_on_a_file(fio, file, kernel_io):
    assert_in_place(run_verified(fio, filename=file), file)


def test_trim_frees_its_range_and_no_more(fio, file, kernel_io):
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


def test_a_file_cut_short_is_an_error_and_no_io(fio, file, kernel_io):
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


@pytest.mark.parametrize("keys", ["", ":fua=1"])
def test_zeroes_cover_their_range_and_no_more(fio, file, keys, kernel_io):
    file.write_bytes(b"\xff" * 4 * MIB)
    mix = f"64k:zero:1:range=25-50%{keys}"
    run = fio.run(filename=file, stream_mix=mix, number_ios=16, iodepth=4)
    assert file.read_bytes() == b"\xff" * MIB + bytes(MIB) + b"\xff" * 2 * MIB
    assert run.group["wire_qd"] == 1
    assert "one at a time" in run.stderr


def test_aio_through_the_page_cache_claims_no_depth(fio, file, monkeypatch):
    deny(monkeypatch, seccomp.IO_URING)
    job = {"filename": file, "stream_mix": "4k:randread:1", "number_ios": 64, "iodepth": 8}
    assert fio.run(**job).group["wire_qd"] == 8
    run = fio.run(direct=0, **job)
    assert run.group["wire_qd"] == 1
    assert "one I/O at a time" in run.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="io_setup has x86's number here")
def test_neither_io_uring_nor_aio(fio, file, monkeypatch):
    deny(monkeypatch, (*seccomp.IO_URING, 206))
    assert "so is Linux AIO" in fio.refusal(filename=file, stream_mix="4k:randread:1")


@pytest.fixture
def loop(file):
    """A block device on the file, and the kernel's counters of it."""
    attach = ["losetup", "--find", "--show", "--partscan", file]
    made = subprocess.run(attach, capture_output=True, text=True)
    if made.returncode:
        pytest.skip(f"needs a loop device: {made.stderr.strip()}")
    device = Path(made.stdout.strip())

    def counters():
        fields = Path("/sys/block", device.name, "stat").read_text().split()
        return {"written": int(fields[6]), "trimmed": int(fields[13]), "flushes": int(fields[15])}

    before = counters()
    yield device, lambda: {name: count - before[name] for name, count in counters().items()}
    subprocess.run(["losetup", "--detach", device], check=True)


def test_trims_on_a_device_claim_the_depth_that_the_kernel_allows(fio, loop, kernel_io):
    device, counters = loop
    run = fio.run(filename=device, stream_mix="64k:randtrim:1", number_ios=64, iodepth=8)
    assert counters()["trimmed"] == 64 * 128
    is_queued = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 12)
    assert run.group["wire_qd"] == (8 if is_queued and kernel_io == "io_uring" else 1)


@pytest.mark.parametrize("stream", ["flush:1", "4k:write:1:fua=1", "4k:zero:1:fua=1"])
def test_flushes_and_fua_reach_a_device(fio, loop, stream, kernel_io):
    """A loop device has a cache and no FUA, so the kernel flushes it for each."""
    device, counters = loop
    run = fio.run(filename=device, stream_mix=f"{stream},8k:randwrite:1", number_ios=40)
    assert counters()["flushes"] == run.group["streams"][0]["ios"] > 0
    assert counters()["written"] == run.group["total"]["bytes"] // 512


@contextmanager
def mounted(device, folder):
    subprocess.run(["/sbin/mkfs.ext4", "-q", device], check=True)
    folder.mkdir()
    subprocess.run(["mount", "-r", device, folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def test_a_disk_whose_partition_is_mounted_is_not_written(fio, loop, tmp_path):
    disk, counters = loop
    for number in 1, 2:
        subprocess.run(["addpart", disk, str(number), str(number * 16384), "16384"], check=True)
    (log := tmp_path / "log").write_text(
        f"fio version 2 iolog\n{disk} add\n{disk} open\n{disk} write 0 4096\n{disk} close\n"
    )
    writing = {"stream_mix": "4k:write:1", "number_ios": 4}
    with mounted(f"{disk}p1", tmp_path / "mounted"):
        before = counters()
        for job in writing, {"rw": "trim"}, {"read_iolog": log}:
            assert f"{disk} is in use" in fio.refusal(filename=disk, **job)
        fio.run(filename=disk, stream_mix="4k:randread:1", number_ios=4)
        assert counters() == before
        fio.run(filename=f"{disk}p2", numjobs=4, **writing)
        fio.run(filename=disk, allow_mounted_write=1, **writing)
        assert counters()["written"] - before["written"] == 5 * 4 * 8
