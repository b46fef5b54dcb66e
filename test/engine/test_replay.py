"""A replay's file and options, on null://. test/wire/test_replay.py has what goes on the wire."""

import os

import pytest

from harness.process import wait_until
from harness.traces import Row, replay_of

ROWS = [Row(100 * n, "RW"[n % 2], 4096 * n, 4096) for n in range(2000)]


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    return replay_of(tmp_path_factory.mktemp("replay"), ROWS)


def flipped(at):
    return lambda data: data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"time,op,offset,size\n", "no replay file; make one with streammix import"),
        (lambda data: data[:30], "cut off in its header"),
        (lambda data: data[:-40], "it is cut off: it has"),
        (flipped(16), "it has version 65 of the format"),
        (flipped(23), "its header makes no sense"),
        (flipped(81), "its list of streams cannot be read"),
        (flipped(-4 - 32 + 10), "its checksum is wrong"),
        (flipped(-4 - 32 + 29), "an I/O in it makes no sense"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_refused_with_the_cause(fio, replay, tmp_path, change, cause):
    (tmp_path / "bad").write_bytes(change(replay.read_bytes()))
    message = fio.refusal(nvmf_target="null://1g", stream_replay=tmp_path / "bad")
    assert f"{tmp_path}/bad: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stream_speed": "-1"}, "give a factor"),
        ({"stream_replay_part": "3/2"}, "give K/N"),
        ({"stream_iops": 10}, "stream_speed"),
        ({"loops": 2}, "played once"),
        ({"args": ["--readonly"]}, "--readonly forbids"),
    ],
    ids=range(5),
)
def test_options_that_do_not_go_with_it(fio, replay, options, cause):
    assert cause in fio.refusal(nvmf_target="null://1g", stream_replay=replay, **options)


def test_a_runtime_cuts_it_and_intervals_add_up(fio, replay):
    run = fio.run(
        nvmf_target="null://1g",
        stream_replay=replay,
        stream_speed=0.001,
        runtime="550ms",
        stream_interval="200ms",
    )
    total = run.group["total"]["ios"]
    assert 1 <= total < 200
    assert sum(interval["total"]["ios"] for interval in run.group["intervals"]) == total


def test_a_file_that_shrinks_while_it_plays_fails_the_job(fio, replay, tmp_path):
    rows = [row._replace(us=row.us + 1_500_000 * (n > 0)) for n, row in enumerate(ROWS)]
    own = replay_of(tmp_path, rows)
    run = fio.start(nvmf_target="null://1g", stream_replay=own)
    wait_until(lambda: "replays 2000 I/Os" in run.stderr, "the start")
    os.truncate(own, 100)
    assert run.wait().status
    assert "changed, or could not be read, while it was played" in run.messages[0]


def test_one_huge_io_does_not_give_each_io_a_huge_buffer(fio, subsystem, counters, tmp_path):
    """At this depth that would be 64 GiB."""
    huge = [Row(300_000 + n, op, 0, 64 << 20) for n, op in enumerate("WR")]
    replay = replay_of(tmp_path, [*ROWS[:100], *huge])
    run = fio.run(nvmf_target=subsystem.uri(), stream_replay=replay, iodepth=1024, stream_speed=0)
    assert "needs 268 MB" in run.stderr
    each_way = 50 * 4096 + (64 << 20)
    assert counters()["read"][1] == counters()["write"][1] == each_way
