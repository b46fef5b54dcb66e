"""Run a timeline, record it, import the record: every step comes back."""

import math

import pytest

from harness.wire import Relay
from streammix import mixes

STREAMS = "4k:randread,64k:read,512:write,8k:randwrite,4k:write"
STEPS = [
    (4, 3000, (70, 30, 0, 0, 0)),
    (1, 1500, (0, 0, 50, 25, 25)),
    (8, 4000, (5, 10, 20, 30, 35)),
]
# With these every step has I/O, and the import cuts between the steps, even if the machine stalls
# for a second. The import's clock starts with the first I/O, which a lead-in provides.
BUSY_S, PAUSE_S = 1.3, 2.1


@pytest.fixture
def timeline(importer):
    rows = [f"seconds,qd,iops,{STREAMS}", f"{BUSY_S},1,100,1,0,0,0,0"]
    for qd, iops, weights in STEPS:
        rows += [f"{PAUSE_S},0,,0,0,0,0,0", f"{BUSY_S},{qd},{iops},{','.join(map(str, weights))}"]
    return importer.save("\n".join(rows) + "\n", "asked.csv")


def imported_steps(importer, *args):
    cuts = ("--from", f"{BUSY_S + PAUSE_S / 2:g}", "--step", f"{BUSY_S + PAUSE_S:g}")
    found = importer.json(*args, *cuts, "--top", 0, "--timeline", "back.csv")
    back = mixes.read_timeline("back.csv")
    assert len(back.steps) == len(STEPS)
    for step, (_, _, weights) in zip(back.steps, STEPS, strict=True):
        count = step.iops * step.seconds
        assert count > 50
        shares = {
            stream.name: share for stream, share in zip(back.streams, step.shares, strict=True)
        }
        for name, weight in zip(STREAMS.split(","), weights, strict=True):
            error = 5 * math.sqrt(weight * (100 - weight) / count) / 100
            # A sequential stream's first I/O in each job continues nothing, so it is random.
            assert shares.get(name, 0) == pytest.approx(weight / 100, abs=error + 4 / count)
    return found, back.steps


def test_through_an_iolog_and_through_the_wire(importer, fio, timeline, target):
    disk = target.rpc("bdev_null_create", name="round_trip", num_blocks=1 << 31, block_size=512)
    logged = fio.start(nvmf_target="null://1t", stream_timeline=timeline, write_iolog="log")
    with Relay(target.add_subsystem(disk)) as relay:
        fio.run(nvmf_target=relay.uri(), stream_timeline=timeline, numjobs=2, group_reporting=True)
    assert logged.wait().status == 0, logged.stderr

    found, _ = imported_steps(importer, "log", "--qd", 4)
    assert found["ios"] + found["filtered"] == logged.group["total"]["ios"]

    rows = [
        f"{c.sent:.9f},{c.completed:.9f},{c.op},{c.offset},{c.length}\n" for c in relay.commands
    ]
    record = importer.save("time_s,end_s,op,offset,size\n" + "".join(rows), "wire.csv")
    found, steps = imported_steps(importer, record)
    assert all(1 <= step.qd <= qd for step, (qd, _, _) in zip(steps, STEPS, strict=True))

    again = fio.run(nvmf_target="null://1t", stream_timeline="back.csv", timeline_step="100ms")
    assert [step["asked_qd"] for step in again.group["steps"]] == [step.qd for step in steps]
    assert set(again.streams) == {stream["name"] for stream in found["streams"]}
