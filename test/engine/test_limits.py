"""fio's counts, limits and logs are right with a mix."""

import math
import signal
from collections import Counter
from itertools import pairwise

import pytest

from engine.jobs import MIX, NULL, assert_agrees_with_fio, counted, logged
from harness.fio import section
from harness.process import wait_until

MIB = 1 << 20
WITH_TRIMS = ["4k:write:1,8k:trim:1", "4k:read:1,8k:trim:1", "4k:read:1,4k:write:1,8k:randtrim:1"]


def test_fio_the_report_and_the_target_count_the_same(fio, subsystem, counters):
    mix = f"{MIX},8k:trim:1,32k:randtrim:1"
    run = fio.run(nvmf_target=subsystem.uri(), stream_mix=mix, iodepth=16, number_ios=3000)
    assert run.group["total"]["ios"] == 3000
    assert counted(run.group) == counters()
    assert_agrees_with_fio(run.job, run.group)
    assert sum(run.job[way]["iops"] for way in counters()) == pytest.approx(
        run.group["total"]["iops"]
    )


@pytest.mark.parametrize("mix", [MIX, "4k:trim:1", *WITH_TRIMS])
def test_number_ios(fio, mix):
    run = fio.run(nvmf_target=NULL, stream_mix=mix, iodepth=7, number_ios=1001)
    assert run.group["total"]["ios"] == 1001
    assert_agrees_with_fio(run.job, run.group)


@pytest.mark.parametrize("mix", [MIX, *WITH_TRIMS])
@pytest.mark.parametrize(
    ("limit", "mib"),
    [
        ({"size": "4m"}, 4),
        ({"size": "4m", "io_size": "9m"}, 9),
        ({"size": "4m", "io_size": "1m"}, 1),
        ({"size": "2m", "loops": 3}, 6),
    ],
)
def test_size_limits_end_within_one_io(fio, mix, limit, mib):
    run = fio.run(nvmf_target=NULL, stream_mix=mix, iodepth=4, **limit)
    assert mib * MIB <= run.group["total"]["bytes"] < mib * MIB + 65536
    assert_agrees_with_fio(run.job, run.group)


def test_a_job_without_limits_covers_the_capacity(fio):
    run = fio.run(nvmf_target="null://8m", stream_mix="4k:randread:1")
    assert run.group["total"]["bytes"] == 8 * MIB


def test_offset_and_size_bound_every_stream(fio):
    job = {"offset": "8m", "size": "1m", "io_size": "64m", "write_iolog": "log"}
    run = fio.run(nvmf_target=NULL, stream_mix=MIX, **job)
    ios = logged(fio.folder / "log")
    assert len(ios) == run.group["total"]["ios"]
    assert min(offset for _, _, offset, _ in ios) == 8 * MIB
    assert max(offset + length for _, _, offset, length in ios) == 9 * MIB


def test_offset_increment_gives_each_job_its_part(fio):
    job = {"numjobs": 3, "size": "1m", "offset_increment": "1m", "write_lat_log": "log"}
    fio.run(nvmf_target=NULL, stream_mix=MIX, log_offset=1, **job)
    parts = [
        {int(line.split(",")[4]) // MIB for line in log.read_text().splitlines()}
        for log in fio.folder.glob("log_lat.*.log")
    ]
    assert sorted(map(list, parts)) == [[0], [1], [2]]


def test_jobs_start_a_sequential_stream_apart(fio):
    job = {"numjobs": 4, "number_ios": 1, "write_lat_log": "log", "log_offset": 1}
    fio.run(nvmf_target=NULL, stream_mix="4k:read:1", **job)
    starts = sorted(int(log.read_text().split(",")[4]) for log in fio.folder.glob("log_lat.*"))
    assert len(starts) == 4
    assert all(b - a > 100 * MIB for a, b in pairwise(starts))


@pytest.mark.parametrize("depth", [1, 32])
def test_ramp_time_is_in_no_count(fio, subsystem, counters, depth):
    job = {"time_based": True, "runtime": "300ms", "ramp_time": "300ms", "iodepth": depth}
    run = fio.run(nvmf_target=subsystem.uri(), stream_mix=MIX, **job)
    assert_agrees_with_fio(run.job, run.group)
    assert 0 < run.group["total"]["ios"] < sum(ios for ios, _ in counters().values())
    assert 0.299 <= run.group["runtime_s"] <= run.job["read"]["runtime"] / 1000


def test_latency_is_fios(fio, subsystem):
    job = {"iodepth": 8, "number_ios": 5000, "lat_percentiles": 1}
    run = fio.run(nvmf_target=subsystem.uri(), stream_mix="4k:randread:1", **job)
    fios, ours = run.job["read"]["lat_ns"], run.group["total"]["lat_us"]
    # fio reads the clock a moment after we do, and may be preempted in between.
    assert ours["mean"] * 1000 <= fios["mean"]
    assert ours["p50"] * 1000 == pytest.approx(fios["percentile"]["50.000000"], rel=0.04)
    slat, clat = (run.job["read"][part]["mean"] for part in ("slat_ns", "clat_ns"))
    assert slat + clat == pytest.approx(fios["mean"])
    assert run.job["iodepth_level"]["8"] > 99


def test_logs_have_every_io_as_it_was_done(fio):
    logs = {f"write_{kind}_log": "log" for kind in ("lat", "bw", "iops")}
    run = fio.run(
        nvmf_target=NULL, stream_mix=MIX, iodepth=8, number_ios=5000, write_iolog="ios", **logs
    )
    asked = {(s["pattern"].removeprefix("rand"), s["size"]): s["ios"] for s in run.streams.values()}
    assert Counter((op, size) for _, op, _, size in logged(fio.folder / "ios")) == asked
    for kind in "lat", "slat", "clat", "bw", "iops":
        rows = [row.split(", ") for row in (fio.folder / f"log_{kind}.1.log").open()]
        assert Counter((("read", "write")[int(row[2])], int(row[3])) for row in rows) == asked


def test_randseed_repeats_a_run(fio):
    for name, seed in ("a", 7), ("b", 7), ("c", 8):
        fio.run(nvmf_target=NULL, stream_mix=MIX, number_ios=200, randseed=seed, write_iolog=name)
    a, b, c = (logged(fio.folder / name) for name in "abc")
    assert a == b != c


def test_a_mix_overrides_rw_and_bs_wherever_they_stand(fio):
    other = {"rw": "randrw", "bssplit": "8k/50:32k/50"}
    common = {"nvmf_target": NULL, "number_ios": 500}
    run = fio.run(
        section("own", stream_mix="512:write:1", **other, **common),
        section("global", stream_mix="512:write:1"),
        section("inherited", **other, **common),
    )
    for job in run.json["jobs"]:
        assert (job["write"]["io_bytes"], job["read"]["io_bytes"]) == (500 * 512, 0)


def test_a_jobs_mix_replaces_an_inherited_one(fio):
    (fio.folder / "own.mix").write_text("8k:read:1\n")
    shared = section("global", stream_mix=MIX, nvmf_target=NULL, number_ios=10)
    run = fio.run(shared, section("job", stream_mix_file="own.mix"))
    assert list(run.streams) == ["8k:read"]


@pytest.mark.parametrize("option", ["fsync", "fdatasync"])
def test_a_flush_follows_every_nth_write(fio, option):
    job = {"iodepth": 8, "number_ios": 2000, "write_iolog": "log", option: 5}
    run = fio.run(nvmf_target=f"{NULL},null://2g", stream_mix=MIX, **job)
    ios = logged(fio.folder / "log")
    writes = 0
    for (file, op, *_), (next_file, next_op, *_) in pairwise(ios):
        writes += op == "write"
        assert next_op.endswith("sync") == (op == "write" and writes % 5 == 0)
        assert next_file == file or not next_op.endswith("sync")
    assert run.group["flushes"]["ios"] in {writes // 5, (writes + 1) // 5}
    assert [one["ios"] for one in run.group["namespaces"]] == [1000, 1000]


@pytest.mark.parametrize("option", ["end_fsync", "fsync_on_close"])
def test_a_flush_at_the_end(fio, subsystem, option):
    run = fio.run(nvmf_target=subsystem.uri(), stream_mix=MIX, number_ios=50, **{option: 1})
    assert run.group["flushes"]["ios"] == 1


@pytest.mark.parametrize(
    "options",
    [
        {"iodepth_batch_submit": 1, "iodepth_batch_complete_max": 1},
        {"iodepth_batch_submit": 4, "iodepth_batch_complete_min": 4},
        {"iodepth_batch_complete": 0},
        {"iodepth_low": 2},
        {"thinktime": "100us", "thinktime_blocks": 50},
        {"flow": 1},
    ],
)
def test_fios_own_batching_and_pauses(fio, subsystem, counters, options):
    job = {"stream_mix": MIX, "iodepth": 16, "number_ios": 1000}
    run = fio.run(nvmf_target=subsystem.uri(), **job, **options)
    assert counted(run.group) == counters()
    assert run.group["total"]["ios"] == 1000
    assert_agrees_with_fio(run.job, run.group)


def test_without_latencies_the_report_has_none(fio):
    run = fio.run(nvmf_target=NULL, stream_mix=MIX, number_ios=100, gtod_reduce=1)
    assert run.group["total"]["ios"] == 100
    assert set(run.group["total"]["lat_us"].values()) == {None}


def test_steadystate_ends_the_job(fio):
    job = {"time_based": True, "runtime": 100, "steadystate": "iops:100%", "ss_dur": 2}
    run = fio.run(nvmf_target=NULL, stream_mix=MIX, rate_iops=1000, **job)
    assert run.job["steadystate"]["attained"] == 1
    assert not run.group["interrupted"]
    assert_agrees_with_fio(run.job, run.group)


def test_status_is_served_while_a_job_waits(fio):
    job = {"time_based": True, "runtime": 100, "rate_iops": 1, "write_iolog": "log"}
    run = fio.start(nvmf_target=NULL, stream_mix=MIX, args=["--status-interval=1"], **job)
    wait_until(lambda: '"usr_cpu"' in run.stdout, "fio's first status")
    run.process.send_signal(signal.SIGINT)
    assert run.wait().group["interrupted"]


def assert_shares_hold(group):
    for stream in group["streams"]:
        share = stream["asked_share"]
        assert abs(stream["share"] - share) < 4 * math.sqrt(share / group["total"]["ios"])


# A stall can only slow a job down, and it catches up: so the cap is exact, the floor generous.
@pytest.mark.parametrize(
    ("cap", "direction", "figure", "limit"),
    [
        ({"rate_iops": 1000}, "read", "iops", 1000),
        ({"rate_iops": ",500"}, "write", "iops", 500),
        ({"rate_iops": "4000,500"}, "write", "iops", 500),
        ({"rate": "16m"}, "read", "bw_bytes", 16 * MIB),
        ({"rate": ",4m"}, "write", "bw_bytes", 4 * MIB),
    ],
)
def test_a_rate_caps_its_direction_and_the_shares_hold(fio, cap, direction, figure, limit):
    job = {"number_ios": 1000, "iodepth": 8, "write_lat_log": "log"}
    run = fio.run(nvmf_target=NULL, stream_mix=MIX, **job, **cap)
    assert limit * 0.3 < run.job[direction][figure] < limit * 1.02
    assert_shares_hold(run.group)
    assert run.group["total"]["lat_us"]["p50"] < 200  # the gaps are 500 us and more


def test_poisson_arrivals(fio):
    job = {"rate_iops": 500, "rate_process": "poisson", "number_ios": 400, "write_iolog": "log"}
    run = fio.run(nvmf_target=NULL, stream_mix="4k:read:1,4k:randread:1", **job)
    times = [int(row.split()[0]) for row in (fio.folder / "log").open() if " read " in row]
    gaps = [b - a for a, b in pairwise(times)]
    assert run.job["read"]["iops"] < 600
    assert sum(gap > 4000 for gap in gaps) > 10  # e^-2 of them; even gaps are 2,000 us
