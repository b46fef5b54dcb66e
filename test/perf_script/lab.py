"""A run_nvmf.py configuration, prepared by the command, and the files that a run leaves."""

import csv
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pytest import approx

from harness import paths

# A mean of 0.5 x 4096 + 0.3 x 65536 + 0.2 x 4096 bytes on 4096-byte blocks, and 80% reads.
MIX = "4k:randread:50,64k:read:30,512:randwrite:20"
SHARES = {"4k:randread": 0.5, "64k:read": 0.3, "512:randwrite": 0.2}
MEAN_SIZE = 22528


def configuration(**changes):
    """Each keyword is merged into the section of its name; None removes the section."""
    host = {"mode": "spdk", "nic_ips": ["127.0.0.1"]}
    keys = {
        "general": {"username": "perf", "password": "secret", "transport": "tcp"},
        "target": {**host, "core_mask": "[0]", "null_block_devices": 2},
        "initiator1": {**host, "ip": "127.0.0.1", "target_nic_ips": ["127.0.0.1"]},
        "fio": {"bs": ["4k", "128k"], "qd": [4], "rw": ["randread"], "rwmixread": 100},
        "streammix": {"mix": MIX},
    }
    merged = {name: keys.get(name, {}) | (changes.get(name) or {}) for name in keys | changes}
    return {name: part for name, part in merged.items() if changes.get(name, {}) is not None}


@dataclass
class Prepared:
    folder: Path
    done: subprocess.CompletedProcess

    @property
    def keys(self):
        assert self.done.returncode == 0, self.done.stderr
        return json.loads((self.folder / "config.json").read_text())

    def command(self, program):
        """The one command that starts with this word, of those that the user is told to run."""
        lines = map(str.strip, self.done.stdout.splitlines())
        (line,) = [line for line in lines if line.startswith(f"{program} ")]
        return line


def prepare(place, keys, *flags):
    config = place / "mine.json"
    config.write_bytes(keys if isinstance(keys, bytes) else json.dumps(keys).encode())
    command = [paths.CLI, "perf-script", config, *flags]
    done = subprocess.run(command, cwd=place, capture_output=True, text=True)
    return Prepared(place / "streammix-perf", done)


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def assert_true_of_the_run(results, name, counters):
    """The script's CSV, against the per-stream report of its one run and the target's counters."""
    (usual,) = rows(results / "nvmf_results.csv")
    (report,) = results.glob(f"{name}*_run_1_initiator1.streams.csv")
    found = {row["name"]: row for row in rows(report)}
    total, ios = found["total"], int(found["total"]["ios"])
    assert usual["Name"] == name

    writes = found["512:randwrite"]
    assert int(writes["ios"]) == sum(c["num_write_ops"] for c in counters) > 0
    assert int(writes["bytes"]) == sum(c["bytes_written"] for c in counters)
    # SPDK itself reads a new bdev a few times.
    assert 0 <= sum(c["num_read_ops"] + c["num_write_ops"] for c in counters) - ios < 16

    # Shares are exact for each 1,024 I/Os, and a slow guest may not get through many of those.
    slack = 40 / ios
    for stream, share in SHARES.items():
        assert int(found[stream]["ios"]) / ios == approx(share, abs=0.005 + slack)
    iops, bytes_per_s = float(usual["iops"]), float(usual["bw"]) * 1024
    assert iops == approx(float(total["iops"]), rel=0.01)
    assert bytes_per_s == approx(float(total["bytes_per_s"]), rel=0.01)
    assert bytes_per_s / iops == approx(MEAN_SIZE, rel=0.01 + 3 * slack)
    assert float(usual["avg_lat_us"]) == approx(float(total["lat_mean_us"]), rel=0.03 + 5 * slack)
