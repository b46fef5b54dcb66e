"""`make soak`: a long run with reconnections, in which memory and descriptors must stay flat."""

import os
import re
import time
from pathlib import Path

from fabric.checks import MIX_TEXT
from fabric.fabrics import DIRECTIONS
from harness.fio import section
from harness.wire import Relay

SECONDS = round(float(os.environ.get("SOAK_MINUTES", "30")) * 60)
SAMPLES = 30
ALLOWED_GROWTH_KIB = 1024


def footprint(process):
    """Resident KiB, hugepages included, and open descriptors."""
    folder = Path("/proc", str(process.pid))
    sizes = re.findall(r"^(?:VmRSS|HugetlbPages):\s*(\d+)", (folder / "status").read_text(), re.M)
    return sum(map(int, sizes)), len(os.listdir(folder / "fd"))


def test_memory_stays_flat(fio, fabric):
    steady, shaky = fabric.export_bdev("malloc"), fabric.export_bdev("malloc")
    job = {"stream_mix": MIX_TEXT, "time_based": 1, "runtime": SECONDS, "iodepth": 32}
    samples = []
    with Relay(shaky.subsystem) as relay:
        run = fio.start(
            section("steady", nvmf_target=steady.uri, **job),
            section(
                "shaky",
                nvmf_target=relay.uri(),
                nvmf_reconnect="30s",
                rate_iops=100,
                new_group=True,
                **job,
            ),
        )
        for number in range(SAMPLES):
            time.sleep(SECONDS / (SAMPLES + 2))
            assert run.process.poll() is None, run.stderr
            samples.append(footprint(run.process))
            print("sample {}: {} KiB, {} descriptors".format(number + 1, *samples[-1]))
            relay.cut()
        run.wait(SECONDS)
    assert run.status == 0, run.stderr

    group, cut = run.report["groups"]
    counted = steady.counters()
    print(f"{group['total']['ios']} I/Os, {len(cut['outages'])} outages")
    assert group["total"]["ios"] == sum(counted[ios] for ios, _ in DIRECTIONS.values())
    assert len(cut["outages"]) == SAMPLES
    settled = samples[SAMPLES // 5 :]
    assert max(size for size, _ in settled) - settled[0][0] <= ALLOWED_GROWTH_KIB
    assert settled[-1][1] == settled[0][1]
