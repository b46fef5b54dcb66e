"""Offered load, and the latency from when an I/O was due. `make bench` has the exact figures."""

import json
import signal
import time

import pytest

from engine.jobs import NULL, assert_agrees_with_fio
from harness.fio import section
from harness.process import wait_until

READS = "4k:randread:1"
FORMS = {
    "stream_iops": {"stream_mix": READS, "stream_iops": "2k"},
    "rate_iops": {"stream_mix": READS, "rate_iops": 2000},
    "plain": {"rw": "randread", "rate": "8000k"},
    "timeline": {"stream_timeline": "t.csv"},
}


def samples(histogram):
    return sum(count for _, _, count in histogram["bins"])


def logged(fio):
    log = fio.folder / "log"
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def with_a_stop(fio, process_of, **options):
    """Stops a process for half a second, in a run of two. Returns the group, and the real time."""
    (fio.folder / "t.csv").write_text("seconds,qd,iops,4k:randread\n2,32,2000,1\n")
    watched = {"stream_log": "log", "stream_interval": "100ms"}
    run = fio.start(iodepth=32, time_based=True, runtime=2, **watched, **options)
    wait_until(lambda: logged(fio), "the first interval")
    process_of(run).send_signal(signal.SIGSTOP)
    start = time.monotonic()
    time.sleep(0.5)
    process_of(run).send_signal(signal.SIGCONT)
    stopped_s = time.monotonic() - start
    assert run.wait().status == 0, run.stderr
    return run, stopped_s


@pytest.mark.parametrize("form", FORMS)
def test_a_stalled_target_shows_in_the_due_latency(fio, target, subsystem, form):
    run, stopped_s = with_a_stop(
        fio, lambda _: target.process, nvmf_target=subsystem.uri(), **FORMS[form]
    )
    group, total = run.group, run.group["total"]
    # The worst hundredth fell due in the stall's first 20 ms. Noise can only add.
    assert 0.4 < total["due_lat_us"]["p99"] / 1e6 < stopped_s + 1
    assert total["lat_us"]["p50"] < total["due_lat_us"]["p99"] / 10
    assert group["stall_s"] > 0.4
    assert not group["initiator_limited"]
    assert group["offered_iops"] == pytest.approx(2000, rel=0.08)
    assert samples(total["due_histogram"]) == total["ios"] + group["unsent"]
    idle = [one for one in group["intervals"] if not one["total"]["ios"]]
    assert len(idle) >= 3
    assert sum(one["offered_iops"] for one in idle) / len(idle) == pytest.approx(2000, rel=0.2)
    assert "from when each I/O was due" in run.stderr
    assert_agrees_with_fio(run.job, group)


def test_a_stalled_initiator_takes_the_blame(fio):
    run, _ = with_a_stop(fio, lambda run: run.process, nvmf_target=NULL, **FORMS["stream_iops"])
    assert run.group["initiator_limited"]
    assert run.group["send_lag_us"]["p99"] > 400_000
    assert "the initiator limited this run" in run.stderr


def test_an_initiator_that_is_away_at_the_end_leaves_ios_unsent(fio):
    job = {"time_based": True, "runtime": 1, "stream_log": "log", "stream_interval": "10ms"}
    run = fio.start(nvmf_target=NULL, **FORMS["rate_iops"], **job)
    wait_until(lambda: logged(fio), "the first interval")
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(1)
    run.process.send_signal(signal.SIGCONT)
    group = run.wait().group
    assert group["total"]["ios"] + group["unsent"] >= 1990


def test_more_than_one_core_can_offer(fio):
    job = {"stream_iops": 1e9, "time_based": True, "runtime": "200ms"}
    group = fio.run(nvmf_target=NULL, stream_mix=READS, iodepth=8, **job).group
    assert group["initiator_limited"]
    assert group["offered_iops"] == pytest.approx(1e9, rel=0.01)
    assert group["unsent"] > 10 * group["total"]["ios"]


@pytest.mark.parametrize("load", [{"stream_mix": READS}, {"rw": "randrw"}], ids=["mix", "plain"])
def test_what_a_slow_target_leaves_unsent(fio, target, load):
    uri = target.add_subsystem(target.add_slow_bdev(50000)).uri()
    job = {"stream_iops": 1000, "stream_arrival": "even", "time_based": True, "runtime": 1}
    run = fio.run(nvmf_target=uri, numjobs=2, group_reporting=True, **load, **job)
    group, total = run.group, run.group["total"]
    assert total["ios"] <= 42
    assert total["ios"] + group["unsent"] == pytest.approx(1000, abs=10)
    assert total["due_lat_us"]["p50"] == pytest.approx(500_000, rel=0.1)
    assert not group["initiator_limited"]
    assert "never sent" in run.stderr


def test_a_timelines_backlog_lapses_unless_it_is_a_demand(fio, target):
    uri = target.add_subsystem(target.add_slow_bdev(10000)).uri()
    (fio.folder / "t.csv").write_text("seconds,qd,iops,4k:read\n0.05,1,200,1\n0.95,0,,0\n")
    capped = fio.run(nvmf_target=uri, stream_timeline="t.csv").group
    assert capped["total"]["ios"] + capped["steps"][0]["unsent"] == 10
    assert capped["unsent"] >= 5
    demanded = fio.run(nvmf_target=uri, stream_timeline="t.csv", stream_arrival="even").group
    assert (demanded["total"]["ios"], demanded["unsent"]) == (10, 0)
    assert [step["offered_iops"] for step in demanded["steps"]] == [200, 0]
    assert demanded["streams"][0]["asked_share"] == 1


def test_a_job_with_a_size_leaves_nothing_unsent(fio):
    job = {"stream_iops": 1e8, "number_ios": 20000, "stream_arrival": "even"}
    group = fio.run(nvmf_target=NULL, stream_mix=READS, **job).group
    assert (group["total"]["ios"], group["unsent"]) == (20000, 0)
    assert group["offered_iops"] == pytest.approx(1e8, rel=0.01)


def test_each_direction_of_a_plain_job_keeps_its_own_rate_as_in_fio(fio):
    job = {"rw": "randrw", "rate_iops": "300,3000", "time_based": True, "runtime": "500ms"}
    run = fio.run(nvmf_target=NULL, **job)
    assert run.job["write"]["total_ios"] / run.job["read"]["total_ios"] == pytest.approx(10, abs=1)
    assert run.group["offered_iops"] == pytest.approx(3300, rel=0.02)


def test_without_a_pace_nothing_is_due(fio):
    shared = section("global", nvmf_target=NULL, number_ios=100)
    run = fio.run(shared, section("free"), section("half", rw="rw", rate_iops=",100000"))
    for group in run.report["groups"]:
        assert group["total"]["due_lat_us"] is group["streams"][0]["due_lat_us"] is None
        assert group["offered_iops"] is group["unsent"] is group["send_lag_us"] is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stream_iops": 0}, "stream_iops=0"),
        ({"stream_iops": "fast"}, "stream_iops=fast"),
        ({"stream_iops": 10, "rate_iops": 10}, "keep one"),
        ({"stream_iops": 10, "stream_arrival": "often"}, "poisson"),
    ],
    ids=str,
)
def test_refusals(fio, options, words):
    assert words in fio.refusal(nvmf_target=NULL, **options)
