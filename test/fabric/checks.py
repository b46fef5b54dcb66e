"""What must hold on every path to a namespace. `where` is the job's options that name it."""

import ctypes
import math
import os
import socket
import struct
from contextlib import contextmanager
from pathlib import Path

from fabric.fabrics import DIRECTIONS, extents
from harness.process import wait_until

# No direction has more than two sizes, so its count of I/Os and of bytes fixes each stream's count.
MIX = {
    "4k:randread": 40,
    "64k:read": 10,
    "512:write": 25,
    "16k:randwrite": 15,
    "8k:randtrim": 10,
}
MIX_TEXT = ",".join(f"{stream}:{weight}" for stream, weight in MIX.items())
MIX_IOS = 600
SYS_PIDFD_GETFD = 438


def run_mix(fio, **where):
    """Run MIX, and check its shares in the report."""
    run = fio.run(stream_mix=MIX_TEXT, number_ios=MIX_IOS, iodepth=8, randseed=1, **where)
    assert run.group["errors"] == 0
    assert run.group["total"]["ios"] == MIX_IOS
    for name, weight in MIX.items():
        share = weight / sum(MIX.values())
        deviation = math.sqrt(MIX_IOS * share * (1 - share))
        assert abs(run.streams[name]["ios"] - share * MIX_IOS) < 3 * deviation, name
    return run


def assert_counted(run, counters):
    """The report has exactly the I/Os and bytes that the other side counted."""
    for direction, (ios, size) in DIRECTIONS.items():
        streams = [s for s in run.group["streams"] if s["pattern"].endswith(direction)]
        reported = sum(s["ios"] for s in streams), sum(s["ios"] * s["size"] for s in streams)
        assert reported == (counters[ios], counters[size]), direction
        assert run.job[direction]["io_bytes"] == counters[size], direction


def run_verified(fio, **where):
    """Write three sizes (within a capsule, above it, many packets) and read them back."""
    mix = "512:write:4:range=0-10%,12k:write:3:range=10-30%,128k:write:1:range=30-100%"
    run = fio.run(
        stream_mix=mix, number_ios=120, iodepth=8, verify="crc32c", verify_state_save=0, **where
    )
    assert run.job["read"]["io_bytes"] == run.job["write"]["io_bytes"] > 1 << 20
    return run


def assert_in_place(run, file):
    """Each block lies at the offset in its fio header, which reading it back cannot show."""
    header = struct.Struct("<HHIQQ")
    found = 0
    for start, data in extents(file):
        at = 0
        while at < len(data):
            magic, _, length, _, offset = header.unpack_from(data, at)
            if magic == 0xACCA:
                assert offset == start + at
                found += length
            at += length if magic == 0xACCA else 512
    assert found == run.job["write"]["io_bytes"]


def sockets_of(process, read):
    """What `read` makes of each TCP connection of a child process."""
    syscall, handle, found = ctypes.CDLL(None).syscall, os.pidfd_open(process.pid), []
    for descriptor in Path("/proc", str(process.pid), "fd").iterdir():
        if descriptor.is_socket():
            copied = syscall(SYS_PIDFD_GETFD, handle, int(descriptor.name), 0)
            with socket.socket(fileno=copied) as copy:
                if copy.family == socket.AF_INET:
                    found.append(read(copy))
    os.close(handle)
    return found


@contextmanager
def under_way(fio, namespace, *sections, **options):
    """Yields a run whose I/O has reached the namespace, and which goes on until it is stopped."""

    def ios():
        counters = namespace.counters()
        return counters["num_read_ops"] + counters["num_write_ops"]

    before = ios()
    job = {"nvmf_target": namespace.uri, "stream_mix": "4k:randread:1", "iodepth": 8}
    run = fio.start(*sections, **{**job, "time_based": True, "runtime": 100, **options})
    try:
        wait_until(lambda: run.process.poll() is not None or ios() > before + 50, "the first I/Os")
        assert run.status is None, run.stderr
        yield run
    finally:
        run.process.kill()
        run.process.wait()
