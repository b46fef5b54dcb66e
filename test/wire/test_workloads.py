"""The shipped workloads and job files, as the target receives them."""

import os
import re
from collections import Counter, defaultdict, deque

import pytest

from harness import paths
from harness.fio import Fio
from harness.target import Target
from harness.wire import Relay

IOS = 12_700
SHIPPED = sorted((paths.TEMPLATES / "workloads").glob("*.mix"))
WORKLOADS = [path for path in SHIPPED if "Source: the SNIA" in path.read_text()]
JOB_FILES = sorted(paths.TEMPLATES.glob("*.fio"))


K = 1024
CAPACITY = 64 << 30
ANYWHERE = {(0, 100): 100}
INSIDE = {(1, 99): 100}
HIT_AREA = {(0, 100 * K * K / CAPACITY): 100}
FLEET = {(0, 5): 95, (5, 15): 4, (15, 100): 1}


def vdbench(size, hits, reads, writes, long_size, long_reads, long_writes):
    return [
        (False, size * K, "read", hits, HIT_AREA),
        (False, size * K, "read", reads, INSIDE),
        (False, size * K, "write", writes, INSIDE),
        (True, long_size * K, "read", long_reads, INSIDE),
        (True, long_size * K, "write", long_writes, INSIDE),
    ]


# The sources' own figures: is sequential, size, direction, weight, percent by band of the range.
SOURCES = {
    "vmfleet-sql": [
        (False, 8 * K, "read", 4 * 1500 * 0.7, FLEET),
        (False, 8 * K, "write", 4 * 1500 * 0.3, FLEET),
        (True, 32 * K, "write", 300, ANYWHERE),
    ],
    "vmfleet-vdi": [
        (False, 8 * K, "read", 80, FLEET),
        (True, 8 * K, "read", 20, ANYWHERE),
        (False, 32 * K, "write", 20, FLEET),
        (True, 32 * K, "write", 80, ANYWHERE),
    ],
    "oltp1": vdbench(4, 10, 35, 35, 4, 5, 15),
    "oltp2": vdbench(8, 20, 45, 15, 64, 10, 10),
    "oltphw": vdbench(8, 10, 35, 35, 64, 5, 15),
    "odss2": vdbench(4, 0, 15, 5, 64, 70, 10),
    "odss128": vdbench(4, 18, 18, 4, 64, 48, 12),
    "jesd219": [
        (False, size, op, of_op * weight, {(0, 5): 50, (5, 20): 30, (20, 100): 20})
        for op, of_op in (("read", 40), ("write", 60))
        for size, weight in (
            dict.fromkeys(range(K, 4 * K, 512), 1)
            | {512: 4, 4 * K: 67, 8 * K: 10, 16 * K: 7, 32 * K: 3, 64 * K: 3}
        ).items()
    ],
    "cold-storage": [
        (is_sequential, kib * K, op, of_op * weight * of_order, ANYWHERE)
        for op, of_op, random, sizes in (
            ("read", 94, 9, {4: 11, 8: 4, 16: 1, 64: 2, 128: 1, 256: 2, 512: 29, K: 50}),
            ("write", 6, 27, {4: 29, 8: 3, 64: 1, 128: 1, 256: 4, 512: 21, K: 41}),
        )
        for is_sequential, of_order in ((False, random), (True, 100 - random))
        for kib, weight in sizes.items()
    ],
}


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


def test_each_workload_is_checked_and_has_a_job_file():
    assert len(WORKLOADS) == 7
    assert {path.stem for path in SHIPPED} == {path.stem for path in WORKLOADS} | set(SOURCES)
    assert {path.stem for path in SHIPPED} < {path.stem for path in JOB_FILES}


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


@pytest.fixture(scope="module")
def takes_a_megabyte():
    with Target("--interrupt-mode") as target:
        target.rpc("nvmf_create_transport", trtype="TCP", max_io_size=K * K)
        yield target.add_subsystem(target.add_bdev("null", CAPACITY >> 20))


@pytest.mark.parametrize("name", SOURCES)
def test_workload_has_its_sources_shares_and_bands(takes_a_megabyte, fio, name):
    path = paths.TEMPLATES / "workloads" / f"{name}.mix"
    ios = 3072 if name == "cold-storage" else 5120
    with Relay(takes_a_megabyte) as relay:
        fio.run(nvmf_target=relay.uri(), stream_mix_file=path, iodepth=32, number_ios=ios)
    whole = sum(weight for *_, weight, _ in SOURCES[name])
    asked = {
        (*stream, band): weight / whole * percent / 100
        for *stream, weight, bands in SOURCES[name]
        for band, percent in bands.items()
    }
    seen = Counter()
    for command, (follows, *shape) in zip(relay.commands, classify(relay.commands), strict=True):
        place = 100 * command.offset / CAPACITY
        there = [key for key in asked if [*key[1:3]] == shape and key[3][0] <= place < key[3][1]]
        # In the first MiB, random I/Os follow each other by chance.
        is_sequential = follows and not any(key[3] in HIT_AREA for key in there)
        key = next((key for key in there if key[0] == is_sequential), None)
        seen[key] += 1

    distance = sum(abs(seen[key] / ios - asked.get(key, 0)) for key in {*seen, *asked}) / 2
    print(f"{name}: total-variation distance {distance:.3%}")
    assert distance < 0.01


@pytest.mark.parametrize(
    ("path", "block_size"),
    [
        pytest.param(path, size, id=f"{path.stem}-{size}")
        for path in JOB_FILES
        for size in ([4096] if path.stem in SOURCES else [512, 4096])
    ],
)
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
    commands = sum(s["ios"] * -(-s["size"] // (128 * K)) for s in run.group["streams"])
    assert commands == sum(done[n] - before[n] for n in ("num_read_ops", "num_write_ops")) > 0
    assert total["bytes"] == sum(done[n] - before[n] for n in ("bytes_read", "bytes_written"))
    streams = run.group["streams"]
    assert all(s["size"] == -(-s["asked_size"] // block_size) * block_size for s in streams)
    is_rounded = any(s["size"] != s["asked_size"] for s in streams)
    assert ("stream_round=up rounded" in run.stderr) == is_rounded, run.stderr
    if is_timeline:
        assert len(run.group["steps"]) == 96
    else:
        assert all(s["share"] == pytest.approx(s["asked_share"], abs=0.01) for s in streams)
