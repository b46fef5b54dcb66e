"""The witness itself, against SPDK's own load generator and the target's counters."""

import os
import subprocess

import pytest

from harness import paths
from harness.wire import depths


@pytest.mark.parametrize(("size", "digests"), [(4096, False), (65536, True)])
def test_relay_sees_what_the_target_counts(target, tap, tmp_path, size, digests):
    with tap(size_mb=64, block_size=4096, keep_data=True, delay=0.002) as relay:
        trid = relay.subsystem.trid.replace(f":{relay.subsystem.port}", f":{relay.port}")
        perf = [paths.SPDK / "build/bin/spdk_nvme_perf", "--no-huge", "-s", "512", "-r", trid]
        perf += ["-c", f"[{min(os.sched_getaffinity(0))}]", "-t", "1"]
        perf += ["-q", "7", "-o", str(size), "-w", "randrw", "-M", "50"]
        perf += ["-H", "-I"] if digests else []
        env = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)}
        subprocess.run(perf, check=True, env=env, timeout=120)

    counters = target.iostat(relay.subsystem.bdevs[0])
    writes = [command for command in relay.commands if command.op == "write"]
    assert len(writes) == counters["num_write_ops"] > 0
    assert sum(len(command.data) for command in writes) == counters["bytes_written"]
    assert {(c.nsid, c.length, c.offset % size, c.status) for c in relay.commands} == {
        (1, size, 0, 0)
    }
    assert max(depths(relay.commands)) == 7
    assert {(c.header_digest, c.data_digest) for c in relay.io_connections} == {(digests, digests)}
