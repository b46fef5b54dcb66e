"""What `import --replay` writes, read as docs/replay.md describes it."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from streammix import mixes
from traces import writers as w
from traces.writers import Io

pytestmark = pytest.mark.usefixtures("tiny_buffers")


def records(importer, content, *args):
    """Time, offset, coarse grain, fine grain, size, stream and device."""
    found = importer.json(importer.save(content), "--replay", "out", *args)
    data = Path("out").read_bytes()
    devices, count, length_ns, mix_bytes = struct.unpack_from("<IQQI", data, 20)
    assert data[-4:] == struct.pack("<I", zlib.crc32(data[:-4]))
    rows = list(struct.iter_unpack("<QQIIIHH", data[56 + 24 * devices + mix_bytes :][: 32 * count]))
    assert (len(rows), rows[0][0], rows[-1][0]) == (count, 0, length_ns)
    return rows, found


@pytest.mark.parametrize("remembered", [0, 1 << 18], ids=["by lane", "by time"])
def test_every_io_has_its_time_place_and_stream(importer, monkeypatch, remembered):
    monkeypatch.setattr("streammix.traces.analysis.passes.MAX_REMEMBERED", remembered)
    ios = [replace(io, us=io.us // 50_000 * 50_000) for io in w.workload()]
    rows, _ = records(importer, w.msr(ios), "--top", 0)
    streams = mixes.read_replay(Path("out")).streams
    assert [(r[0], r[1], r[4], streams[r[5]].pattern) for r in rows] == [
        (1000 * io.us, io.offset, io.size, pattern) for io, pattern in w.patterns(ios)
    ]
    assert len({(row[6], io.device) for row, io in zip(rows, ios, strict=True)}) == 2


def test_with_too_many_gaps_the_grain_grows_and_nothing_collides(importer, monkeypatch):
    monkeypatch.setattr("streammix.traces.analysis.extents.MAX_EXTENTS", 20)
    ios = [Io(n, "read", (n % 10 << 30) + n % 7 * 12288, 4096) for n in range(300)]
    rows, _ = records(importer, w.msr(ios))
    (bits,) = struct.unpack_from("<I", Path("out").read_bytes(), 52)
    packed = {row[1]: row[3] << bits | row[1] % (1 << bits) for row in rows}
    assert bits == 14
    assert [packed[offset] for offset in sorted(packed)] == sorted(set(packed.values()))
    assert max(packed.values()) < 10 * 81920


def test_whole_seconds_get_random_arrivals_within_their_second(importer):
    counts = {0: 4, 1: 2000, 3: 1, 4: 2}
    ios = [Io(s * 10**6, "read", n << 20, 512) for s, count in counts.items() for n in range(count)]
    rows, found = records(importer, w.tencent(ios))
    assert [(row[0] // 10**9, row[1]) for row in rows] == [(i.us // 10**6, i.offset) for i in ios]
    gaps = np.diff([row[0] for row in rows[4:2004]])
    assert gaps.std() / gaps.mean() == pytest.approx(1, abs=0.1)  # as in a Poisson process
    assert "arrive at random" in found["warnings"][0]
    assert records(importer, w.tencent(ios))[0] == rows


def test_idle_stretches_are_cut(importer):
    times = [0, 100, *range(60_000, 60_200), 3_600_000, 3_600_400]
    ios = [Io(1000 * ms, "read", 0, 512) for ms in times]
    rows, found = records(importer, w.msr(ios), "--max-idle", "500ms")
    assert [row[0] // 10**6 for row in rows] == [0, 100, *range(600, 800), 1299, 1699]
    assert (found["seconds"], found["idle_cut_s"]) == (1.699, pytest.approx(3600.4 - 1.699))


@pytest.mark.parametrize("write", [w.msr, lambda ios: w.blkparse(w.block_events(ios))])
def test_the_busiest_stretch_of_the_chosen_device(importer, write):
    ios = [Io(n * 500_000, "read", n << 20, 512) for n in range(100)]
    ios += [Io(30_100_000 + n * 19_000, "write", 0, 512) for n in range(100)]
    ios += [Io(7_000_001 + n, "write", 0, 512, device=1) for n in range(150)]
    ios.sort(key=lambda io: io.us)
    device = "web_0" if write is w.msr else "8,0"
    rows, found = records(importer, write(ios), "--busiest", "2s", "--device", device)
    assert (len(rows), found["from_s"], found["warnings"]) == (104, 30, [])


def test_what_came_before_the_busiest_stretch_warms_up_for_it(importer, monkeypatch):
    monkeypatch.setattr("streammix.traces.analysis.warm_up.MOST_IOS", 12)
    before = [("read", 90 << 20, 4096), ("write", 8192, 12288), *[("read", 70 << 20, 4096)] * 30]
    ios = [Io(n * 500_000, *io) for n, io in enumerate(before)]
    ios += [Io(30_000_000 + n, "read", n << 13, 8192) for n in range(50)]
    records(importer, w.msr(ios), "--busiest", "1s")
    data = Path("out").read_bytes()
    assert (data[16], data[-108:-100]) == (2, struct.pack("<Q", 3))
    # The first is of no use to the stretch, and a write of 12k has only a stream of 8k to go to.
    warm_up = [(row[1], row[4]) for row in struct.iter_unpack("<QQIIIHH", data[-100:-4])]
    assert warm_up == [(8192, 8192), (16384, 4096), (70 << 20, 4096)]

    monkeypatch.setattr("streammix.traces.outputs.warm_up._ALWAYS_ALLOWED", 2)
    monkeypatch.setattr("streammix.traces.outputs.warm_up._MOST_TIMES", 0)
    _, found = records(importer, w.msr(ios), "--busiest", "1s")
    assert "also comes back to older blocks" in found["warnings"][0]


def test_a_replay_needs_times_and_is_no_trace(importer):
    assert "has no times" in importer.refusal(w.iolog(w.workload(9), 2), "--replay", "out")
    records(importer, w.msr(w.workload(9)))
    assert "this is a replay file" in importer.refusal(Path("out").read_bytes())


def test_a_trim_above_the_engines_limit_goes_in_parts(importer):
    rows, _ = records(importer, f"time_us,op,offset,size\n0,D,512,{5 << 29}\n1,R,0,512\n")
    parts = [(512 + (n << 30), size << 29) for n, size in enumerate((2, 2, 1))]
    assert [(row[1], row[4]) for row in rows] == [*parts, (0, 512)]
