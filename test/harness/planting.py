"""Causes of slowness with a known size, planted in a real target for `streammix run` to find.

with planting.target() as target, planting.slow_media(target, us=2000) as plant:
    why = plant.run(folder).why
"""

import os
import signal
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import streammix
from harness import paths
from harness.model_array import ArrayTarget
from harness.wire import Relay

READS = "4k:randread:100"
LARGE_READS = "16k:randread:100"
# The bdev and accel layers keep 16 each for the poll group's thread.
LARGE_POOL, TAKEN_BY_CACHES = 64, 32
NO_CACHES = {"buf_cache_size": 0}
if paths.spdk_is_since("26.05"):  # with no cache at all, it would take no buffers
    NO_CACHES = {"iobuf_small_cache_size": 1, "iobuf_large_cache_size": 0}


@contextmanager
def target(large_pool=LARGE_POOL):
    with ArrayTarget("--wait-for-rpc") as running:
        running.rpc("iobuf_set_options", large_pool_count=large_pool)
        running.rpc("framework_start_init")
        running.rpc("nvmf_create_transport", trtype="TCP", max_queue_depth=512, **NO_CACHES)
        try:
            yield running
        finally:
            running.process.kill()  # SPDK spends a second on stopping in order


@dataclass
class Plant:
    """`truth` gives the µs that each planted stage took in `column`, from the run's point."""

    target: object
    uri: str
    flags: dict
    truth: Callable = lambda _: {}
    column: str = "mean_us"
    workload: str = READS
    result: object = field(default=None, init=False)

    def run(self, out, **changes):
        """The product is told the load and the limit, and nothing of what was planted."""
        flags = {"target": self.uri, "rpc": self.target.socket, "runtime": 1} | self.flags | changes
        self.result = streammix.run(self.workload, out=out, **flags)
        (point,) = self.result.results.points
        return point


def _limit(us, statistic="p99"):
    return f"{statistic}={us:.0f}us"


def _media(target, us, **more):
    return target.add_array(read_us=round(us), channels=1024, **more)


@contextmanager
def healthy(target, iops=2000):
    yield Plant(target, _media(target, 0).uri, {"iops": iops, "qd": 64})


@contextmanager
def slow_media(target, us):
    flags = {"iops": 2000, "qd": 128, "limit": _limit(us / 2, "mean")}
    yield Plant(target, _media(target, us).uri, flags, lambda _: {"backend": us})


@contextmanager
def pauses(target, us, share):
    """The slowest 1% are those that came in the first part of a pause."""
    array = _media(target, 100, pause_us=round(us), pause_every_us=round(us / share))
    flags = {"iops": 5000, "qd": 256, "limit": _limit(us / 20), "runtime": 3 * us / share / 1e6}
    truth = {"backend": us * (1 - 0.005 / share)}
    yield Plant(target, array.uri, flags, lambda _: truth, "tail_us")


@contextmanager
def starved_buffers(target, us, depth):
    """Each I/O waits until those ahead of it have had their turn with the few buffers."""
    turns = depth / (LARGE_POOL - TAKEN_BY_CACHES) - 1
    flags = {"qd": depth, "limit": _limit(1.8 * us, "mean")}
    truth = {"target_buffers": us * turns}
    yield Plant(target, _media(target, us).uri, flags, lambda _: truth, workload=LARGE_READS)


@contextmanager
def cap(target, iops, depth):
    array = _media(target, 0)
    target.rpc("bdev_set_qos_limit", name=array.name, rw_ios_per_sec=iops)
    flags = {"qd": depth, "limit": f"iops={2 * iops}"}
    yield Plant(target, array.uri, flags, lambda _: {"qos": depth / iops * 1e6})


@contextmanager
def delaying_relay(target, us, media_us=0):
    """One I/O at a time, as the relay holds back one answer at a time."""
    with Relay(_media(target, media_us).subsystem, delay=us / 1e6) as relay:

        def truth(_):
            held = {"network": statistics.fmean(relay.delays_s) * 1e6}
            return held | ({"backend": media_us} if media_us else {})

        yield Plant(target, relay.uri(), {"qd": 1, "limit": _limit(us / 2, "mean")}, truth)


@contextmanager
def low_depth(target, us, depth):
    """Three times as much is offered as that depth can carry. The wait is that before sending."""
    flags = {"iops": round(3 * depth / us * 1e6), "qd": depth, "limit": _limit(2 * us, "mean")}

    def truth(point):
        return {"queue": point.total.latency["mean"] - point.total.once_sent["mean"]}

    yield Plant(target, _media(target, us).uri, flags, truth)


@contextmanager
def _taken_away(find_pids, us):
    """Stops processes for `us`, half of the time. Yields the mean wait of a steady load."""
    stops_s, periods_s, is_over = [], [], threading.Event()

    def send(pids, number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return time.monotonic()

    def work():
        while not is_over.wait(us / 1e6):
            if pids := find_pids():
                stopped = send(pids, signal.SIGSTOP)
                time.sleep(us / 1e6)
                stops_s.append(send(pids, signal.SIGCONT) - stopped)
                periods_s.append(stopped)

    def mean_wait_us():
        period_s = (periods_s[-1] - periods_s[0]) / (len(periods_s) - 1)
        return statistics.fmean(seconds**2 for seconds in stops_s) / 2 / period_s * 1e6

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield mean_wait_us
    finally:
        is_over.set()
        thread.join()


def _own_fios():
    found = []
    with suppress(OSError):
        for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
            if Path(f"/proc/{pid}/comm").read_text() == "fio\n":
                found.append(int(pid))
    return found


@contextmanager
def _busy(target, stage, find_pids, us):
    flags = {"iops": 2000, "qd": 128, "limit": _limit(us / 20, "mean")}
    uri = _media(target, 0).uri
    with _taken_away(find_pids, us) as wait_us:
        yield Plant(target, uri, flags, lambda _: {stage: wait_us()})


def busy_core(target, us):
    return _busy(target, "target_cpu", lambda: [target.process.pid] if _own_fios() else [], us)


def busy_initiator(target, us):
    return _busy(target, "initiator", _own_fios, us)
