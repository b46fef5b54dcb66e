"""What is taken from a target's counters, and when they are not of our load."""

from types import SimpleNamespace

import pytest

from streammix.analysis.advice import Pool
from streammix.analysis.figures import Stream
from streammix.analysis.stages import Counted, times
from streammix.targets.counters import Counters, Reading
from streammix.targets.inside import Inside

STAGES = ["target_cpu", "target_buffers", "network", "qos", "backend"]


def stream(size, pattern, ios):
    figures = {"ios": ios, "bytes": ios * size, "iops": ios, "bytes_per_s": ios * size}
    return Stream(name=f"{size}:{pattern}", size=size, pattern=pattern, **figures)


def reading(reads, is_timed, retries=0):
    """`reads` has the count and the µs in the bdev of each size. A tick is a microsecond."""
    ios = sum(count for count, _ in reads.values())
    ticks = sum(count * us for count, us in reads.values())
    idle = {"num_write_ops": 0, "num_unmap_ops": 0, "bytes_read": 0, "bytes_written": 0}
    for kind in "read", "write", "unmap":
        idle |= {f"{kind}_latency_ticks": 0, f"max_{kind}_latency_ticks": 0}
    bdev = idle | {"num_read_ops": ios, "read_latency_ticks": ticks}
    core = {"lcore": 0, "busy": 10 * ios, "lw_threads": [{"name": "nvmf_tgt_poll_group_000"}]}
    kinds = [
        {"direction": "read", "size": size, "buckets": [[1, n, n * us, 0, 0, 0, 0, n * us]]}
        for size, (n, us) in reads.items()
    ]
    head = {"since_us": 1, "elapsed_us": 1 + ios, "polls": True, "missed": 0, "stages": STAGES}
    return Reading(
        iostat={"tick_rate": 1e6, "bdevs": [bdev | {"name": name} for name in ("top", "base")]},
        reactors={"tick_rate": 1e6, "reactors": [core]},
        iobuf=[
            {"module": "nvmf_TCP", "small_pool": {"retry": 0}, "large_pool": {"retry": retries}}
        ],
        latency=head | {"requests": kinds} if is_timed else None,
    )


def inside(reads, is_timed=True, retries=0, cap=0, early_s=0):
    limits = {"assigned_rate_limits": {"rw_ios_per_sec": cap}}
    counters = Counters(
        before=reading({}, is_timed),
        after=reading(reads, is_timed, retries),
        early_s=early_s,
        subsystems=[{"nqn": "discovery"}, {"namespaces": [{"bdev_name": "top"}]}],
        transports=[{"max_io_size": 131072, "io_unit_size": 32768}],
        iobuf={"small_bufsize": 8192, "small_pool_count": 8192, "large_pool_count": 64},
        rpc=SimpleNamespace(call=lambda *_, **__: [limits]),
    )
    return Inside(counters, cpu_taken=0)


def test_a_neighbours_ios_of_another_size_are_left_out():
    seen, clues = inside({4096: (1000, 50), 131072: (9000, 7000)}).of(
        [stream(3072, "read", 1000)], 1
    )
    assert (times(seen.stages, "mean_us")["backend"], clues.seen) == (50, "stages")


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize(("theirs", "is_ours"), [(500, False), (1100, True), (2000, False)])
def test_counts_that_are_not_of_our_load_give_no_stages(is_timed, theirs, is_ours):
    seen, clues = inside({4096: (theirs, 50)}, is_timed).of([stream(4096, "randread", 1000)], 1)
    assert (seen is not None, clues.seen != "shared") == (is_ours, is_ours)


def test_the_end_of_a_ramp_and_the_pieces_of_large_ios_are_ours():
    assert inside({4096: (2000, 50)}, early_s=1).of([stream(4096, "read", 1000)], 1)[0]
    seen, clues = inside({131072: (8000, 50)}).of([stream(1 << 20, "read", 1000)], 1)
    assert seen and clues.pool == Pool("large_pool_count", 64, per_io=32)


def test_a_stock_targets_stacked_bdevs_count_once():
    ours = [stream(16384, "read", 1000)]
    seen, clues = inside({16384: (1000, 300)}, is_timed=False, cap=5000).of(ours, 1)
    assert (seen, clues.bdev, clues.busy) == (Counted(bdev_us=300), "top", [0.01])
    seen, clues = inside({16384: (1000, 300)}, is_timed=False, retries=50, cap=1000).of(ours, 1)
    assert (seen.is_capped, seen.lacks_buffers, clues.cap) == (True, True, "rw_ios_per_sec=1000")


def test_a_very_short_run_shows_no_full_core():
    seen, clues = inside({4096: (1000, 50)}).of([stream(4096, "read", 1000)], 0.01)
    assert (seen.is_core_full, clues.busy, clues.sleeping_cores) == (False, [], 0)
