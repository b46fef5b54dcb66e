"""What tracers print besides their rows, and columns whose meaning a file leaves open."""

import gzip
import subprocess
import sys

import pytest

from harness import paths
from harness.browser import open_page
from streammix.api import importing
from streammix.errors import Failure
from streammix.watch import Watcher
from traces import writers as w
from traces.writers import Io


def test_lines_of_blkparse_and_blktrace_themselves(importer):
    found = importer(
        "8,0 0 1 0.000000000 41 1,2f  Q   R 80 + 8 [db]\n"
        "8,0 0 0 0.000000100 41 1,2f  m   N bfq41S add_request 1\n"
        "8,0 0 2 0.000000200 41 1,2f  D   R 80 + 8 [db]\n"
        "8,0 0 3 0.000000300 41 ZP  WS [db]\n"
        "(8,0): skipping 4 -> 9\n"
        "8,0 0 9 0.000090000 0 C R 80 + 8 [0]\n"
        "^C=== sda ===\n"
        "  CPU  0:                    5 events,        1 KiB data\n"
        "  CPU127:                    0 events,        0 KiB data\n"
        "  Total:                     5 events (dropped 5),        1 KiB data\n"
        "You have 5 ( 50.0%) dropped events\n"
        "Consider using a larger buffer size (-b) and/or more buffers (-n)\n"
        "7z (41)\n"
        "discarded traces containing low-level device driver specific data\n"
    )
    assert (found["counts"], found["qd"]["max"]) == ({(4096, "randread"): 1}, 1)
    assert found["warnings"] == ["the tracer lost 5 samples, so the load was higher"]


def test_lines_of_each_biosnoop(importer):
    found = importer(
        "TIME(s)     COMM           PID     DISK      T SECTOR     BYTES  P  LAT(ms)\n"
        "0.000000    dd             7       sda       W 0          1048576R    0.610\n"
        "Possibly lost 30 samples\n"
        "0.900000    dd             7       sda       W 2048       1048576212.500\n"
        "lost 4 events on CPU #3\n"
        "0.910000    smartd         8       <unknown> R 0          4096   ?    0.100\n"
        "0.920000    smartd         8       Unknown   N -1         512      0.100\n"
        "^C0.930000    kworker/0:1H   9       sda       FF 0         0        0.100\n"
    )
    assert found["counts"] == {(1 << 20, "randwrite"): 1, (1 << 20, "write"): 1}
    assert (found["flushes"], sum(found["skipped"].values())) == (1, 2)
    assert "lost 34 samples" in found["warnings"][-1]


def test_biosnoops_time_of_day_goes_on_past_midnight(importer):
    rows = [f"{time} db 7 sda R 8 4096 1.000\n" for time in ("23:59:59.500", "00:01:00.500")]
    assert (
        importer("TIMESTAMP COMM PID DISK T SECTOR BYTES LAT(ms)\n" + "".join(rows))["seconds"]
        == 61
    )


def test_xperfs_dump(importer):
    text = (
        "BeginHeader\n"
        "  DiskRead, TimeStamp, Process Name ( PID), ThreadID, IrpPtr, ByteOffset, IOSize\n"
        "EndHeader\n"
        "OS Version: 10.0.19041, Trace Size: 64KB, Events Lost: 3, Buffers lost: 0\n"
        "  DiskReadInit, 10, sql.exe ( 44), 5, 0xffff01\n"
        '  DiskRead, 900, sql.exe ( 44), 5, 0xffff01, 0x0000a000, 0x00010000, 890, 1, 0x43, "a,b"\n'
        "  P-Start, 950, cmd.exe (812), 44\n"
        " DiskWrite, 1000, System (  4), 5, 0xffff02, 0x1f0000000, 0x00000200, 990, 1, 0x43, x\n"
        " DiskFlush, 2500010, System (  4), 5, 0xffff03, 500000, 1, 0x43, 20, 3\n"
    )
    found = importer(text)
    assert found["counts"] == {(65536, "randread"): 1, (512, "randwrite"): 1}
    assert (found["flushes"], found["seconds"], found["qd"]["max"]) == (1, 2, 2)
    assert found["span"] == {"start": 0xA000, "end": 0x1F0000200}
    assert importer(text.replace(",", ";"))["counts"] == found["counts"]
    assert "lost 3 samples" in found["warnings"][0]
    assert importer(text, "--process", "sql.exe")["counts"] == {(65536, "randread"): 1}


@pytest.mark.parametrize(
    ("op", "reads", "is_warned"),
    [("op", 1, True), ("op:1=write", 1, False), ("op:1=read", 3, False)],
)
def test_operations_that_are_0_and_1(importer, op, reads, is_warned):
    rows = "".join(f"{n} {n << 20} 4096 {min(n, 1)}\n" for n in range(4))
    by_flag = importer(rows, "--columns", f"time:us,offset,size,{op}")
    for found in by_flag, importer(f"time_us offset size {op}\n{rows}"):
        assert found["counts"] == {(4096, "randread"): reads, (4096, "randwrite"): 4 - reads}
        assert ["op:1=read" in text for text in found["warnings"]] == ([True] if is_warned else [])


def test_sectors_are_not_taken_for_bytes_in_silence(importer):
    rows = "0,R,1000,8\n1,R,1008,8\n2,W,9000,1024\n"
    refusal = importer.refusal("time_s,op,lba,len\n" + rows)
    assert "8 bytes is no block size" in refusal
    assert "len:sectors" in refusal
    assert importer("time_s,op,lba,len:sectors\n" + rows)["counts"][4096, "read"] == 1
    assert "stream_round=up" in importer("time_s,op,lba,len:bytes\n" + rows)["warnings"][0]
    assert "offset:sectors" in importer("time_s,op,offset,sectors\n" + rows)["warnings"][0]


def test_the_map_keeps_a_peak_where_a_point_is_several_steps(importer):
    ios = [Io(n * 10**6, "read", 0, 512) for n in range(4000)]
    ios += [Io(2000 * 10**6 + n, "read", 0, 512) for n in range(499)]
    importer(w.msr(ios), "--map", "map.html")
    with open_page("map.html") as visit:
        peak = visit.page.evaluate(
            "Math.max(...document.querySelector('.figure')._fullData.find(l => l.name == 'IOPS').y)"
        )
    assert peak == 500


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("time_s,op,offset,size,disk\n0,R,0,512,\x1b[2Jx\n", ()),
        ("time_s,op,offset,size,disk\n0,R,0,512,\x1b[2Jx\n", ("--device", "y")),
        ("time_s,op,offset,size,comm\n0,R,0,512,\x1b[2Jx\n", ("--process", "y")),
        ("wd=w,sd=s,odd=\x1b[2Jx\nrd=r,wd=w\n", ()),
        ("wd=w,sd=s,xfersize=\x1b[2Jx\nrd=r,wd=w\n", ()),
        ("wd=w,sd=s\nrd=\x1b[2Jx,wd=w\nrd=b,wd=w\n", ()),
    ],
    ids=range(6),
)
def test_escape_characters_are_shown_and_not_obeyed(importer, text, args):
    _, out, err = importer.run(importer.save(text), *args)
    assert "\x1b" not in out + err
    assert r"\x1b[2Jx" in out + err


def test_blank_lines_by_the_million_take_little_memory(importer):
    row = b"1,R,0,512\n"
    text = b"time_s,op,offset,size\n" + (row + b"\n" * 60_000) * 200 + row
    command = [paths.CLI, "import", importer.save(gzip.compress(text, 1))]
    # A child's peak starts at its parent's size, so the parent must be small.
    parent = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:])"
    parent += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    said = subprocess.check_output([sys.executable, "-c", parent, *command])
    assert b"201" in said
    assert int(said.split()[-1]) < 500_000
    assert "bytes are all blank" in importer.refusal(b"\n" * 70_000 + text[:40])


@pytest.mark.parametrize(
    ("recorded", "message", "is_kept"),
    [(b"\x09tae" + bytes(60), "blktrace format 9", True), (b"", "had no I/O", False)],
)
def test_a_recording_goes_only_once_it_is_understood(
    tmp_path, monkeypatch, recorded, message, is_kept
):
    """With a stand-in for blktrace: no kernel here writes a format from the future."""
    program = tmp_path / "blktrace"
    program.write_text(f'#!/bin/sh\ncp {tmp_path}/recorded "$4/$6.blktrace.0"\n')
    program.chmod(0o755)
    (tmp_path / "recorded").write_bytes(recorded)
    monkeypatch.setattr("streammix.traces.capture.check", lambda _: str(program))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with pytest.raises(Failure, match=message):
        importing.capture_device(tmp_path / "recorded", 60, None, importing.Options(), Watcher())
    kept = [file.read_bytes() for file in tmp_path.glob("streammix-capture-*/*")]
    assert kept == ([recorded] if is_kept else [])
