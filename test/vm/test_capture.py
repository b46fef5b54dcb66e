"""`streammix capture` on a loop device, against the kernel's own counters."""

import json
import mmap
import os
import signal
import subprocess
import time

import pytest

from streammix import mixes
from streammix.commands.console import Console
from streammix.main import main
from streammix.traces import capture, tracefs
from vm import nvmet

CONTENT = b"what the application wrote ".ljust(32) * 256


def load(device):
    """40 sequential writes of 8k, a flush, and 25 reads of 4k, each before the last."""
    handle = os.open(device, os.O_RDWR | os.O_DIRECT)
    with mmap.mmap(-1, len(CONTENT)) as written, mmap.mmap(-1, 4096) as read:
        written[:] = CONTENT
        for index in range(40):
            os.pwrite(handle, written, index * len(CONTENT))
        os.fsync(handle)
        for index in range(25):
            os.preadv(handle, [read], (100 - index) << 16)
    os.close(handle)


@pytest.fixture(params=["blktrace", "tracefs"])
def recorder(request, monkeypatch):
    if request.param == "tracefs":
        monkeypatch.setattr(capture.shutil, "which", lambda *_, **__: None)
    return {"blktrace": "blktrace", "tracefs": "block tracepoints"}[request.param]


def test_a_recording_ended_by_ctrl_c(tmp_path, monkeypatch, capsys, recorder):
    say = Console.say

    def once_it_records(console, text):
        say(console, text)
        if not text.startswith("recording"):
            return
        for _ in range(30):  # blktrace gives no sign of having started; a stall uses up one nap
            time.sleep(0.05)
        load(device)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Console, "say", once_it_records)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "disk").write_bytes(bytes(8 << 20))
    outputs = ["--keep", "record", "--timeline", "t.csv", "--json"]
    with nvmet.loop_device(tmp_path / "disk") as device:
        before = nvmet.block_counters(device)
        status = main(["capture", str(device), "--runtime", "10m", *outputs])
        counted = {key: n - before[key] for key, n in nvmet.block_counters(device).items()}
    out, err = capsys.readouterr()
    assert status == 0, err
    found = json.loads(out)
    assert found["source"] == recorder
    assert not any((tracefs.root() / "instances").iterdir())
    streams = {stream["name"]: stream["ios"] for stream in found["streams"]}
    assert streams == {"8k:write": 39, "8k:randwrite": 1, "4k:randread": 25}
    moved = sum(stream["size"] * stream["ios"] for stream in found["streams"])
    assert moved == counted["bytes_read"] + counted["bytes_written"]
    assert (found["flushes"], found["qd"]["max"]) == (1, 1)
    assert found["warnings"] == ["interrupted; this is what was recorded until then"]
    played = mixes.read_timeline(tmp_path / "t.csv").streams
    assert {stream.pattern for stream in played} == {"write", "randwrite", "randread", "flush"}
    record = b"".join(file.read_bytes() for file in (tmp_path / "record").iterdir())
    assert record
    assert CONTENT[:16] not in record


def test_an_idle_device_and_nothing_left_behind(tmp_path, monkeypatch, capsys):
    (tmp_path / "disk").write_bytes(bytes(1 << 20))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with nvmet.loop_device(tmp_path / "disk") as device:
        assert main(["capture", str(device), "--runtime", "200ms"]) == 1
        assert not os.path.exists(f"/sys/kernel/debug/block/{device.name}/dropped")
    assert f"{device} had no I/O" in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["disk"]


@pytest.mark.parametrize("flag", ["--mix", "--timeline", "--replay", "--map"])
def test_no_output_overwrites_a_disk(tmp_path, capsys, flag):
    (tmp_path / "disk").write_bytes(CONTENT)
    (tmp_path / "t.csv").write_text("time_us,op,offset,size,latency_us\n0,R,0,512,9\n")
    with nvmet.loop_device(tmp_path / "disk") as device:
        for command in (["import", str(tmp_path / "t.csv")], ["capture", str(device)]):
            assert main([*command, flag, str(device)]) == 2
            assert "it is a block device" in capsys.readouterr().err
    assert (tmp_path / "disk").read_bytes() == CONTENT


def test_the_ratios_of_a_devices_data(tmp_path, monkeypatch, capsys):
    blocks = [os.urandom(2048).ljust(4096, b"\0") for _ in range(256)]
    (tmp_path / "disk").write_bytes(bytes(1 << 20) + b"".join(blocks) * 3)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(capture, "record", lambda *_: ["t.csv"])
    (tmp_path / "t.csv").write_text("time_us,op,offset,size\n0,W,0,4096\n")
    with nvmet.loop_device(tmp_path / "disk") as device:
        assert main(["capture", str(device), "--reduction", "--mix", "m.mix", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["reduction"]
    assert (found["dedupe"], found["dedupe_at_most"], found["zeros"]) == (3, 3, 0.25)
    assert found["compress"] == pytest.approx(2, rel=0.02)
    assert "\ndedupe=3\n" in (tmp_path / "m.mix").read_text()


def test_a_real_iostat_beside_a_known_load(tmp_path, capsys):
    (tmp_path / "disk").write_bytes(bytes(8 << 20))
    with nvmet.loop_device(tmp_path / "disk") as device:
        load(device)  # iostat leaves out a device that has never had I/O
        command = ["iostat", "-xt", device.name, "1"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as iostat:

            def up_to_a_row():
                text = ""
                while not (line := iostat.stdout.readline()).startswith(device.name):
                    assert line
                    text += line
                return text + line

            log = up_to_a_row()
            load(device)
            log += "".join(up_to_a_row() for _ in range(3))
            iostat.kill()
    (tmp_path / "log").write_text(log)
    assert main(["import", str(tmp_path / "log"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["devices"] == [device.name]
    assert [s["name"] for s in found["streams"] if s["pattern"] == "randread"] == ["4k:randread"]
    assert (
        next(s["name"] for s in found["streams"] if s["pattern"] == "randwrite") == "8k:randwrite"
    )
