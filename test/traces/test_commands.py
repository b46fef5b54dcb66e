"""Flushes, FUA, Write Zeroes and zone commands, from each format into the files that are run."""

import struct

import pytest

from streammix import mixes

# Bits of BLK_TC_* in <linux/blktrace_api.h>.
BITS = {"R": 0, "W": 1, "flush": 2, "fua": 15, "append": 16, "reset": 17, "zeroes": 22}
# Linux's letters, the same as bits, the sector, and the number of sectors.
ISSUED = [
    ("WS", "W", 800, 8),
    ("FN", "R flush", 0, 0),
    ("WFS", "W fua", 808, 8),
    ("WZS", "W zeroes", 4096, 2048),
    ("ZA", "W append", 1 << 20, 32),
    ("ZR", "W reset", 1 << 21, 0),
    ("RA", "R", 64, 16),
]
EXPECTED = {"4k:randwrite", "flush", "4k:write:fua", "1m:randzero", "16k:randwrite", "8k:randread"}


def version_8(order):
    """struct blk_io_trace2."""
    data = b""
    for n, (_, bits, sector, count) in enumerate(ISSUED):
        action = 7 | sum(1 << 16 + BITS[bit] for bit in bits.split())
        values = (0x65617408, n, 10**6 * n, sector, 512 * count, 9, action, 8 << 20, 0, 0, 0)
        data += struct.pack(order + "IIQQIIQIIHH12x", *values)
    return data


def each(line):
    return "".join(line(n, row[0], *row[2:]) + "\n" for n, row in enumerate(ISSUED))


FORMATS = {
    "blktrace": version_8("<"),
    "big-endian blktrace": version_8(">"),
    "blkparse": each(
        lambda n, op, at, count: f"8,0 0 {n} 0.00{n}000000 9 D {op} "
        + (f"{at} + {count} " if count else "")
        + "[db]"
    ),
    "biosnoop": each(lambda n, op, at, count: f"0.00{n}000 db 9 sda {op} {at} {512 * count} 0.1"),
    "CSV": "time_ms,rwbs,sector,sectors\n" + each(lambda *row: ",".join(map(str, row))),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_command_reaches_the_mix_and_the_timeline(importer, name):
    found = importer(FORMATS[name], "--mix", "m.mix", "--timeline", "t.csv", "--qd", 2)
    assert (found["ios"], found["flushes"], list(found["skipped"].values())) == (5, 1, [1])
    assert "zone appends count as writes" in found["warnings"][0]
    mix, timeline = mixes.read_mix("m.mix"), mixes.read_timeline("t.csv")
    assert {stream.name for stream in mix.streams} == EXPECTED
    assert {stream.name for stream in timeline.streams} == EXPECTED
    (step,) = timeline.steps
    assert step.shares == pytest.approx([1 / 6] * 6, 1e-4)
    assert step.iops * step.seconds == pytest.approx(6)


def test_rare_flushes_are_kept_beside_the_top_streams(importer):
    rows = [f"{n},W,{n << 20},{512 * (1 + n % 3)}\n" for n in range(99)]
    name = importer.save("time_ms,op,offset,size\n" + "".join(rows) + "99,flush,,\n")
    found = importer.json(name, "--top", 1, "--keep-range", "--mix", "m.mix")
    assert (found["flush_share"], found["covered"]) == (0.01, 0.34)
    assert [s.pattern for s in mixes.read_mix("m.mix").streams] == ["randwrite", "flush"]


def test_a_stacked_devices_write_that_asks_for_a_flush_is_two_commands(importer):
    found = importer("253,0 0 1 0.1 9 Q FWFS 8 + 8 [jbd2]\n253,0 0 2 0.2 9 Q FWS [db]\n")
    assert (found["ios"], found["flushes"], found["streams"][0]["keys"]) == (1, 2, ":fua=1")


def test_a_flush_under_way_counts_in_the_depth(importer):
    events = ["D W 8 + 8 [db]", "D FN [db]", "C FN 0 [0]", "C WS 0 [0]", "C W 8 + 8 [0]"]
    found = importer("".join(f"8,0 0 {n} 0.{n} 9 {event}\n" for n, event in enumerate(events)))
    assert (found["qd"]["max"], found["warnings"]) == (2, [])
