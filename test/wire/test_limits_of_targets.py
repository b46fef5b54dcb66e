"""What a target says about itself is obeyed: its largest trim, and its optimal I/O boundary."""

import pytest

from harness import paths
from harness.wire import Relay

KIB = 1 << 10


@pytest.mark.parametrize("block_size", [512, 4096])
def test_a_trim_is_cut_at_the_targets_limit(fio, target, block_size):
    bdev = target.add_bdev("malloc", 16, block_size)
    is_in_blocks = paths.spdk_is_since("26.05")
    limit = {"dmrsl": 256 * KIB // block_size} if is_in_blocks else {"max_discard_size_kib": 256}
    with Relay(target.add_subsystem(bdev, **limit), block_size) as relay:
        run = fio.run(nvmf_target=relay.uri(), stream_mix="1m:trim:1", iodepth=4, number_ios=8)
    assert run.group["total"]["ios"] == 8
    assert sorted(command.ranges for command in relay.commands) == [
        ((at, 256 * KIB),) for at in range(0, 8192 * KIB, 256 * KIB)
    ]
    assert target.iostat(bdev)["bytes_unmapped"] == 8192 * KIB


def test_no_command_crosses_the_optimal_boundary(fio, target):
    bdev = target.add_bdev("malloc", 16, optimal_io_boundary=64)
    with Relay(target.add_subsystem(bdev)) as relay:
        job = {"rw": "write", "bs": "48k", "size": "96k", "verify": "crc32c", "iodepth": 2}
        fio.run(nvmf_target=relay.uri(), **job)
    for op in "write", "read":
        pieces = [(c.offset // KIB, c.length // KIB) for c in relay.commands if c.op == op]
        assert sorted(pieces) == [(0, 32), (32, 16), (48, 16), (64, 32)]
