"""A figure is the target's: ramps, pauses, stragglers and the initiator's own limits stay out."""

import signal
import time

import pytest

from engine.jobs import NULL
from harness.fio import section
from harness.process import wait_until
from harness.traces import Row, replay_of

READS = "4k:randread:1"
TIMED = {"time_based": True, "iodepth": 8}


def stages(span, key="tail_us"):
    return {one["stage"]: one[key] for one in span["stages"]}


def test_a_stall_that_begins_in_the_ramp_shows(fio, target, subsystem, counters):
    job = {"stream_iops": 2000, "ramp_time": "600ms", "runtime": "600ms", **TIMED}
    run = fio.start(nvmf_target=subsystem.uri(), stream_mix=READS, **job)
    wait_until(lambda: counters()["read"][0] > 10, "the first I/Os")
    target.process.send_signal(signal.SIGSTOP)
    time.sleep(0.9)
    target.process.send_signal(signal.SIGCONT)
    group = run.wait().group
    assert group["stall_s"] > 0.85
    assert group["total"]["due_lat_us"]["p99"] > 400_000
    assert stages(group)["target"] > 400_000
    assert not group["initiator_limited"]
    assert group["total"]["iops"] < 1.01 * group["offered_iops"]
    assert group["offered_iops"] == pytest.approx(2000, rel=0.15)


def test_a_replays_backlog_from_the_ramp_is_neither_iops_nor_lag(fio, target, tmp_path):
    """The target needs 400 ms for the burst that the ramp of 200 ms starts with."""
    times = [0] * 80 + list(range(210_000, 800_000, 10_000))
    replay = replay_of(tmp_path, [Row(us + 1, "R", 4096 * n, 4096) for n, us in enumerate(times)])
    uri = target.add_subsystem(target.add_slow_bdev(10_000)).uri()
    group = fio.run(nvmf_target=uri, stream_replay=replay, iodepth=2, ramp_time="200ms").group
    assert group["ramp_backlog"] >= 20
    assert group["total"]["iops"] < 1.01 * group["offered_iops"] < 105
    assert group["total"]["due_lat_us"]["max"] > 390_000
    assert not group["initiator_limited"]


def test_a_replays_ramp_is_in_the_traces_time(fio, tmp_path):
    times = [0, *range(3_000_000, 3_001_000, 10), 4_000_000]
    replay = replay_of(tmp_path, [Row(us + 1, "R", 4096 * n, 4096) for n, us in enumerate(times)])
    run = fio.run(nvmf_target=NULL, stream_replay=replay, stream_speed=10, ramp_time=1, iodepth=8)
    assert run.group["total"]["ios"] == 101


def test_a_mix_with_bursts_reports_its_rate_and_period(fio):
    mix = "bursts=4000/93/93/93/93,4k:randread:1"
    job = {"stream_iops": 10_000, "ramp_time": "130ms", "runtime": "400ms", **TIMED}
    run = fio.run(nvmf_target=NULL, stream_mix=mix, **job)
    assert (run.group["asked_iops"], run.group["period_s"]) == pytest.approx((10_000, 0.4))
    assert "even out" not in run.stderr


def test_stragglers_do_not_stretch_the_time(fio, target):
    slow, fast = target.add_slow_bdev(600_000), target.add_bdev("null")
    both = target.add_subsystem(slow, fast)
    shared = section("global", stream_mix=READS, runtime="300ms", group_reporting=True, **TIMED)
    run = fio.run(
        shared,
        section("steady", nvmf_target=both.uri(2), stream_iops=3000, stream_arrival="even"),
        section("late", nvmf_target=both.uri(1), stream_iops=10, stream_arrival="even"),
    )
    assert run.group["elapsed_s"] > 0.7
    assert run.group["total"]["iops"] > 0.6 * run.group["offered_iops"]


def test_a_last_thinktime_does_not_stretch_the_time(fio):
    shared = section("global", nvmf_target=NULL, runtime="200ms", group_reporting=True, **TIMED)
    batch = section("batch", thinktime="700ms", thinktime_blocks=10)
    group = fio.run(shared, section("reader", rate_iops=1000), batch).group
    assert group["runtime_s"] < 0.4


def test_a_jobs_own_thinktime_is_no_latency(fio):
    job = {"rate_iops": 400, "thinktime": "400ms", "thinktime_blocks": 20, "runtime": "700ms"}
    group = fio.run(nvmf_target=NULL, **job, **TIMED).group
    assert group["total"]["due_lat_us"]["max"] < 200_000
    assert group["asked_iops"] is None


def test_jobs_that_never_overlap_are_not_added_up(fio):
    job = {"rate_iops": 1000, "runtime": "200ms", "group_reporting": True, **TIMED}
    shared = section("global", nvmf_target=NULL, **job)
    group = fio.run(shared, section("early"), section("late", startdelay="500ms")).group
    assert group["total"]["iops"] < 1050
    assert (group["asked_iops"], group["offered_iops"]) == pytest.approx((1000, 1000), rel=0.03)
    assert group["elapsed_s"] > group["runtime_s"]


def test_a_full_queue_on_an_initiator_out_of_cpu(fio, target):
    job = {"stream_mix": READS, "runtime": "100ms", **TIMED}
    group = fio.run(nvmf_target=NULL, **job).group
    assert group["initiator_limited"]
    assert "iops" in group["initiator_limits"]
    uri = target.add_subsystem(target.add_slow_bdev(100_000)).uri()
    assert "iops" not in fio.run(nvmf_target=uri, **job).group["initiator_limits"]
    assert "iops" not in fio.run(nvmf_target=NULL, thinktime=1000, **job).group["initiator_limits"]


def test_a_depth_that_is_too_low_and_the_stages_sum(fio, target):
    uri = target.add_subsystem(target.add_slow_bdev(10_000)).uri()
    job = {"stream_iops": 400, "stream_interval": "100ms", "time_based": True, "runtime": "500ms"}
    group = fio.run(nvmf_target=uri, stream_mix=READS, iodepth=2, **job).group
    tail = stages(group)
    assert max(tail, key=tail.get) == "queue"
    for span in (group, *(one for one in group["intervals"] if one["stages"])):
        shown = span["total"]["due_lat_us"]["mean"]
        assert sum(stages(span, "mean_us").values()) == pytest.approx(shown)


def test_gtod_reduce_is_named(fio):
    run = fio.run(nvmf_target=NULL, gtod_reduce=1, number_ios=10)
    assert (run.group["latency_off"], run.group["stages"]) == ("gtod_reduce", None)
    assert "none under gtod_reduce" in run.stderr


def test_a_slow_namespace_stands_out_and_is_not_the_networks_fault(fio, target):
    both = target.add_subsystem(target.add_bdev("null"), target.add_slow_bdev(300_000))
    job = {"stream_mix": READS, "stream_spread": "independent", "number_ios": 2000, "iodepth": 8}
    group = fio.run(nvmf_target=f"{both.uri(1)},{both.uri(2)}", **job).group
    fast, slow = group["namespaces"]
    assert slow["slow_ios"] / slow["ios"] >= fast["slow_ios"] / fast["ios"]
    assert slow["slow_ios"] + fast["slow_ios"] <= 20
    assert slow["paths"][0]["network"]["min_rtt_us"] > 0
    assert 0 < stages(group)["network"] < stages(group)["target"] / 4
