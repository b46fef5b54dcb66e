"""nvmf_tune_get_latency against planted delays and SPDK's counters, and the arithmetic on it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.process import wait_until
from module.host import Host
from module.tuning import Tuned, verify_io
from streammix_rpc import Stage, latency


@pytest.fixture(scope="module")
def target():
    with Tuned() as running:
        yield running


def timed(target, work):
    before = target.rpc("nvmf_tune_get_latency")
    work()
    return latency(before, target.rpc("nvmf_tune_get_latency"))


def means(requests):
    return {stage.stage: stage.mean_us for stage in requests.stages}


def iostat_mean_us(target, bdev, direction):
    stats, ticks_per_s = target.iostat(bdev), target.rpc("bdev_get_iostat")["tick_rate"]
    return stats[f"{direction}_latency_ticks"] / stats[f"num_{direction}_ops"] * 1e6 / ticks_per_s


def test_sizes_and_directions_agree_with_the_bdevs_counters(target, fio):
    delays = {"avg_read": 2000, "p99_read": 2000, "avg_write": 6000, "p99_write": 6000}
    delays = {f"{kind}_latency": us for kind, us in delays.items()}
    bdev = target.rpc("bdev_delay_create", base_bdev_name=target.add_bdev(), name="d", **delays)
    job = {"stream_mix": "4k:randread:1,48k:randwrite:1", "iodepth": 8, "number_ios": 400}
    uri, runs = target.add_subsystem(bdev).uri(), []
    found = timed(target, lambda: runs.append(fio.run(nvmf_target=uri, **job)))

    reads, writes = found.requests
    assert [(one.direction, one.size) for one in (reads, writes)] == [
        ("read", 4096),
        ("write", 65536),
    ]
    assert found.total.ios == 400
    for kind in reads, writes:
        assert kind.ios == runs[0].job[kind.direction]["total_ios"]
        assert kind.bdev_us == pytest.approx(iostat_mean_us(target, bdev, kind.direction), rel=0.05)
        assert means(kind)["backend"] == pytest.approx(
            delays[f"avg_{kind.direction}_latency"], rel=0.5
        )
        assert means(kind)["qos"] == 0
    assert means(reads)["network"] == 0 < means(writes)["network"]


def test_a_rate_limit_is_told_from_the_disk_behind_it(target, fio):
    bdev = target.add_slow_bdev(2000)
    uri = target.add_subsystem(bdev).uri()
    target.rpc("bdev_set_qos_limit", name=bdev, rw_ios_per_sec=1000)
    found = timed(target, lambda: fio.run(nvmf_target=uri, iodepth=64, number_ios=400))
    spent = means(found.requests[0])
    assert spent["qos"] > 5 * spent["backend"] > 5000
    in_bdev_us = iostat_mean_us(target, bdev, "read")
    assert spent["qos"] + spent["backend"] == pytest.approx(in_bdev_us, rel=0.1)


@pytest.mark.parametrize("flags", [(), ("--interrupt-mode",)], ids=["polling", "interrupts"])
def test_zero_copy_data_is_whole_and_counted(fio, flags):
    with Tuned(*flags) as own:
        own.rpc("nvmf_create_transport", trtype="TCP", zcopy=True)
        subsystem = own.add_subsystem()
        found = timed(own, lambda: verify_io(fio, subsystem))
        counted = own.iostat(subsystem.bdevs[0])
    writes = sum(kind.ios for kind in found.requests if kind.direction == "write")
    assert writes == pytest.approx(counted["num_write_ops"], rel=0.3)
    assert (found.polls, found.missed) == (not flags, 0)


def test_rpc_py_times_any_hosts_load(target):
    subsystem = target.add_subsystem(target.add_slow_bdev(1000))
    with Host(subsystem) as host, host.io_queue() as queue, ThreadPoolExecutor() as pool:
        as_json = pool.submit(target.tune, "nvmf_tune_get_latency", "-i", 0.3)
        as_table = pool.submit(target.rpc_py, "nvmf_tune_get_latency", "-i", 0.3, "--table")
        while not (as_json.done() and as_table.done()):
            queue.read()
    (reads,) = as_json.result()["requests"]
    assert (reads["size"], reads["bdev_us"] >= 1000) == (512, True)
    head, row, *_ = as_table.result().stdout.splitlines()
    assert (head.split()[-1], row.split()[:2]) == ("backend", ["0.5k", "read"])


def test_timing_begins_with_a_call_and_ends_by_itself(small):
    def is_timing():
        return "tune_latency" in json.dumps(small.rpc("thread_get_pollers"))

    assert not is_timing()
    first = small.rpc("nvmf_tune_get_latency", keep_ms=1)
    wait_until(lambda: not is_timing(), "the timing to end")
    with pytest.raises(ValueError, match="stopped timing"):
        latency(first, small.rpc("nvmf_tune_get_latency"))
    assert is_timing()


def sample(seconds, *buckets):
    reads = {"direction": "read", "size": 4096, "buckets": list(buckets)}
    head = {"since_us": 5, "elapsed_us": seconds * 1e6, "polls": True, "missed": 0}
    return head | {"stages": ["qos", "backend"], "requests": [reads]}


def test_the_mean_and_the_slowest_hundredth_by_hand():
    before = sample(1, [10, 5, 500, 0, 500], [90, 1, 9e6, 9e6, 0])
    after = sample(3, [10, 1000, 1e5, 0, 1e5], [50, 5, 25500, 25000, 500], [90, 1, 9e6, 9e6, 0])
    found = latency(before, after)
    assert (found.seconds, found.total.ios, found.total.mean_us) == (2, 1000, 125)
    assert found.total.stages == [Stage("qos", 25, 2500), Stage("backend", 100, 100)]
    assert latency(after, after | {"elapsed_us": 4e6}).total is None
