"""What the user is told before a write, and that the write keeps to it."""

import struct
import subprocess
from pathlib import Path

import pytest

import streammix as api
from fabric.fabrics import sparse_file
from harness.target import Target
from streammix.watch import Watcher

EXT4, TABLE = 'ext4 "home"', "a partition table (dos)"


@pytest.fixture
def disks(tmp_path):
    """With a file system, a partition table, and nothing."""
    files = [sparse_file(tmp_path, 16) for _ in range(3)]
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-L", "home", files[0]], check=True)
    with files[1].open("r+b") as file:
        file.seek(446)
        file.write(struct.pack("<4xB3xII48xH", 0x83, 2048, 4096, 0xAA55))
    return files


def test_what_files_hold_is_said(call, disks):
    status, _, stderr = call("run", "4k:write:1", *(f"--target={one}" for one in disks))
    assert status == 2
    assert f"including {EXT4} on {disks[0]}, {TABLE} on {disks[1]}; to allow" in stderr


def test_a_star_keeps_to_the_list_that_was_shown(call, disks):
    said = []

    class AddsNamespaces(Watcher):
        def say(self, text):
            said.append(text)

        warn = say

        def confirm(self, threat):
            said.append(threat)
            target.rpc("nvmf_subsystem_remove_ns", nqn=listed.nqn, nsid=3)
            for bdev in late[:2]:
                target.rpc("nvmf_subsystem_add_ns", nqn=listed.nqn, namespace={"bdev_name": bdev})
            target.add_subsystem(late[2], port=listed.port)
            return True

    with Target("--interrupt-mode") as target:
        aio = [{"name": one.name, "filename": str(one), "block_size": 512} for one in disks]
        listed = target.add_subsystem(*(target.rpc("bdev_aio_create", **one) for one in aio))
        late = [target.add_bdev("null") for _ in range(3)]
        assert (
            f"{EXT4} on {listed.uri()};" in call("run", "4k:write:1", "--target", listed.uri())[2]
        )
        star = f"nvme+tcp://{listed.host}:{listed.port}/*"
        api.run(
            "4k:write:1", target=star, runtime="100ms", out=Path("out"), watcher=AddsNamespaces()
        )
        written = [target.iostat(bdev)["bytes_written"] > 0 for bdev in (*listed.bdevs, *late)]
    assert written == [True, True, False, False, False, False]
    assert [text.strip() for text in said[2:4]] == [
        f"namespace 1 holds {EXT4}",
        f"namespace 2 holds {TABLE}",
    ]
    assert said[4].endswith(f"including {EXT4} on {listed.uri(1)}, {TABLE} on {listed.uri(2)}")
    assert any("it has appeared since the list was made" in text for text in said)
