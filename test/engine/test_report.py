"""The report's formats, and its figures against fio's log of every I/O."""

import base64
import csv
import json
import math
import os
import re
import signal
import threading

import pytest

from engine.jobs import MIX, NULL, assert_agrees_with_fio, counted
from harness import paths
from harness.fio import section
from harness.process import wait_until

SHORT = {"nvmf_target": NULL, "stream_mix": MIX, "number_ios": 1000}


def test_percentiles_of_merged_jobs_against_fios_log(fio, target):
    """A slow and a fast job: an average of their percentiles would be far off."""
    slow = target.add_slow_bdev(2000)
    subsystem = target.add_subsystem(slow, target.add_bdev("null"))
    shared = {"stream_mix": "4k:randread:1", "iodepth": 8, "group_reporting": True}
    run = fio.run(
        section("global", write_lat_log="log", percentile_list="25:75:90", **shared),
        section("slow", nvmf_target=subsystem.uri(1), number_ios=2000),
        section("fast", nvmf_target=subsystem.uri(2), number_ios=3000),
    )
    logs = fio.folder.glob("log_lat.*.log")
    samples = sorted(int(row.split(",")[1]) / 1000 for log in logs for row in log.open())
    figures = run.streams["4k:randread"]["lat_us"]
    assert len(samples) == run.group["total"]["ios"] == 5000
    for percent in 25, 50, 75, 90:
        exact = samples[math.ceil(percent * 50) - 1]
        assert figures[f"p{percent}"] == pytest.approx(exact, rel=0.02, abs=1)
    assert figures["p99.9"] > 2000
    assert figures["p99.99"] is figures["p99.999"] is None
    bins = run.streams["4k:randread"]["histogram"]["bins"]
    assert sum(count for _, _, count in bins) == 5000
    assert bins[0][0] <= round(figures["min"] * 1000) <= round(figures["max"] * 1000) < bins[-1][1]


def test_the_last_ios_of_a_job_each_have_their_own_time(fio, target):
    """A cap of 1,000 IOPS takes half a second over them, which is no stall."""
    bdev = target.add_bdev("null")
    target.rpc("bdev_set_qos_limit", name=bdev, rw_ios_per_sec=1000)
    job = {"stream_mix": "4k:read:1", "iodepth": 512, "number_ios": 511, "nvmf_queue_pairs": 5}
    run = fio.run(nvmf_target=target.add_subsystem(bdev).uri(), **job)
    latency = run.group["total"]["lat_us"]
    assert latency["min"] < latency["p50"] < latency["max"] - 100_000
    assert run.job["read"]["total_ios"] == run.group["total"]["ios"] == 511


def test_groups_are_fios(fio):
    run = fio.run(
        section("global", **SHORT),
        section("apart", numjobs=2),
        section("a", numjobs=2, new_group=True, group_reporting=True),
        section("b", stream_mix="4k:randread:1,8k:read:1", group_reporting=True),
    )
    groups = run.report["groups"]
    assert [(g["name"], g["jobs"]) for g in groups] == [("apart", 1), ("apart", 1), ("a", 3)]
    for job, group in zip(run.json["jobs"], groups, strict=True):
        assert_agrees_with_fio(job, group)
    asked = {stream["name"]: stream["asked_share"] for stream in groups[2]["streams"]}
    assert asked["4k:randread"] == pytest.approx((0.4 * 2 + 0.5) / 3)
    assert sum(asked.values()) == pytest.approx(1)


def test_the_documented_example_has_the_reports_keys(fio):
    def keys(value):
        if isinstance(value, list):
            return keys(value[0]) if value else None
        return {key: keys(one) for key, one in value.items()} if isinstance(value, dict) else None

    page = (paths.ROOT / "docs/engine-report.md").read_text()
    example = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    assert keys(example) == keys(fio.run(**SHORT).report)


def test_the_table_has_the_reports_figures(fio):
    run = fio.run(**SHORT)
    rows = {row[0]: row for row in map(str.split, run.stderr.splitlines()) if row}
    for name, stream in run.streams.items():
        shown = [float(cell) for cell in rows[name][1:4]]
        figures = [100 * stream["asked_share"], 100 * stream["share"], stream["iops"]]
        assert shown == pytest.approx(figures, abs=0.51)
    assert run.stdout.startswith("{")


def test_csv_keeps_names_as_text(fio):
    mix = "4k:write:1:name==1+2,8k:write:1:name=é"
    job = {"nvmf_target": f"{NULL},null://2g", "number_ios": 100, "fsync": 10}
    run = fio.run(section('@a,"b"', stream_mix=mix, stream_report="report.CSV", **job))
    rows = list(csv.DictReader((fio.folder / "report.CSV").open(newline="")))
    assert {row["group"] for row in rows} == {'\'@a,"b"'}
    assert [row["name"] for row in rows] == ["'=1+2", "é", "total", NULL, "null://2g", "flushes"]
    assert [row["size"] for row in rows[:3]] == ["4096", "8192", ""]
    assert int(rows[2]["bytes"]) == run.job["write"]["io_bytes"]
    assert all(None not in row and None not in row.values() for row in rows)


def test_a_job_name_that_is_not_utf8(fio):
    assert fio.run(section("caf\udce9", **SHORT)).group["name"] == "caf?"


def test_a_report_replaces_the_old_one_whole_and_through_a_link(fio):
    real, link = fio.folder / "real.json", fio.folder / "link.json"
    real.write_text("old")
    link.symlink_to(real)
    with real.open() as reader:
        fio.run(**SHORT, stream_report=link)
        assert reader.read() == "old"
    assert link.is_symlink()
    assert json.loads(real.read_text())["format"] == 1
    assert not list(fio.folder.glob("*.part"))


def test_a_report_into_a_pipe(fio):
    pipe, received = fio.folder / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    fio.run(**SHORT, stream_report=pipe)
    reader.join()
    assert json.loads(received[0])["groups"][0]["total"]["ios"] == 1000


def test_a_report_that_cannot_be_written_fails_the_run(fio):
    assert "No space left" in fio.refusal(**SHORT, stream_report="/dev/full")


def test_mix_and_report_without_files(fio):
    data = base64.b64encode(b"# a comment\n4k:read:1\n8k:write:3\n").decode()
    job = SHORT | {"stream_mix": None, "stream_mix_data": [data[:10], data[10:]]}
    lines = fio.run(**job, stream_report="-").stderr.splitlines()
    pieces = [line.split()[1] for line in lines if line.startswith("streammix-report ")]
    (group,) = json.loads(base64.b64decode("".join(pieces)))["groups"]
    assert [stream["asked_share"] for stream in group["streams"]] == [0.25, 0.75]
    assert lines[-1] == "streammix-report-end"


def test_ctrl_c_leaves_the_results_so_far(fio, subsystem, counters):
    job = {"stream_mix": MIX, "iodepth": 8, "time_based": True, "runtime": 100}
    never = section("never", nvmf_target=NULL, stonewall=True)
    run = fio.start(never, nvmf_target=subsystem.uri(), **job)
    wait_until(lambda: counters()["write"][0] > 100, "I/O")
    run.process.send_signal(signal.SIGINT)
    run.wait()
    assert run.group["interrupted"]
    assert counted(run.group) == counters()
    assert "incomplete: the run was interrupted" in run.stderr
