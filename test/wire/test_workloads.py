"""The shipped workloads and job files, as the target receives them."""

import os
import re
from collections import Counter, defaultdict, deque

import pytest

from harness import paths
from harness.fio import Fio

IOS = 200_000
WORKLOADS = sorted((paths.TEMPLATES / "workloads").glob("*.mix"))
JOB_FILES = sorted(paths.TEMPLATES.glob("*.fio"))


def published_shares(path):
    """By (is sequential, size, direction), and not through the engine's parser."""
    lines = re.findall(r"^(RND|SEQ) +([\d.]+)K ([RW]) ([\d.]+)%$", path.read_text(), re.MULTILINE)
    whole = sum(float(weight) for *_, weight in lines)
    return {
        (order == "SEQ", int(float(kib) * 1024), {"R": "read", "W": "write"}[op]): float(w) / whole
        for order, kib, op, w in lines
    }


def classify(commands):
    """Sequential: it starts where one of the last 64 of its size and direction ended."""
    ends = defaultdict(lambda: deque(maxlen=64))
    for command in commands:
        recent = ends[command.length, command.op]
        yield command.offset in recent, command.length, command.op
        recent.append(command.offset + command.length)


@pytest.fixture
def off_the_targets_core():
    """The target polls while it has I/Os, and unlike fio does not yield to the relay."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus - {max(cpus)} or cpus)
    yield
    os.sched_setaffinity(0, cpus)


def test_there_are_seven_workloads_and_each_has_a_job_file():
    assert len(WORKLOADS) == 7
    assert {path.stem for path in WORKLOADS} < {path.stem for path in JOB_FILES}


@pytest.mark.parametrize("path", WORKLOADS, ids=lambda path: path.stem)
def test_workload_has_its_shares_on_the_wire(watch, off_the_targets_core, path):
    run, relay = watch(stream_mix_file=path, iodepth=127, number_ios=IOS)
    commands = relay.commands
    seen, asked = Counter(classify(commands)), published_shares(path)

    distance = sum(abs(seen[key] / IOS - asked.get(key, 0)) for key in {*seen, *asked}) / 2
    print(f"{path.stem}: total-variation distance {distance:.3%}")
    assert distance < 0.005

    assert len(commands) == run.group["total"]["ios"] == IOS
    assert {command.status for command in commands} == {0}
    for op in "read", "write":
        lengths = [command.length for command in commands if command.op == op]
        assert (run.job[op]["total_ios"], run.job[op]["io_bytes"]) == (len(lengths), sum(lengths))
    reported = Counter()
    for stream in run.group["streams"]:
        key = stream["size"], stream["pattern"].removeprefix("rand")
        reported[key] += stream["ios"]
        # The rule mistakes a cursor's first I/O, and a random one that happens to follow on.
        assert stream["ios"] == pytest.approx(seen["rand" not in stream["pattern"], *key], abs=20)
    assert reported == Counter((command.length, command.op) for command in commands)


@pytest.mark.parametrize("block_size", [512, 4096])
@pytest.mark.parametrize("path", JOB_FILES, ids=lambda path: path.stem)
def test_job_file_runs(target, tmp_path, monkeypatch, path, block_size):
    bdev = target.add_bdev("null", 65536, block_size)
    monkeypatch.setenv("STREAMMIX_TARGET", target.add_subsystem(bdev).uri())
    (tmp_path / "build").symlink_to(paths.BUILD)
    (tmp_path / "job_templates").symlink_to(paths.TEMPLATES)
    text = path.read_text().replace("# stream_report=", "stream_report=")
    is_timeline = "stream_timeline=" in text
    shorter = "timeline_step=15ms\n" if is_timeline else "time_based=0\nnumber_ios=2048\n"
    before = target.iostat(bdev)

    run = Fio(tmp_path).run(text + shorter, stream_report=None)
    (tmp_path / f"{path.stem}.json").rename(run.report_path)

    done = target.iostat(bdev)
    total = run.group["total"]
    assert total["ios"] == sum(done[n] - before[n] for n in ("num_read_ops", "num_write_ops")) > 0
    assert total["bytes"] == sum(done[n] - before[n] for n in ("bytes_read", "bytes_written"))
    streams = run.group["streams"]
    assert all(s["size"] == -(-s["asked_size"] // block_size) * block_size for s in streams)
    is_rounded = any(s["size"] != s["asked_size"] for s in streams)
    assert ("stream_round=up rounded" in run.stderr) == is_rounded, run.stderr
    if is_timeline:
        assert len(run.group["steps"]) == 96
    else:
        assert all(s["share"] == pytest.approx(s["asked_share"], abs=0.01) for s in streams)
