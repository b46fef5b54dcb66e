"""Our initiator and Linux's, at the same time on the same paths, through the same faults."""

import itertools
import time

from fabric.multipath import Paths
from fabric.places import over
from harness.fio import section
from vm import nvmet

CUT_S = 20  # long for a keep-alive at the defaults of both, and short for their I/O timeouts
READS = {"stream_mix": "4k:randread:1", "iodepth": 4, "rate_iops": 200, "time_based": True}


def stalls(log):
    """The gaps of 0.4 s or more between the completions that fio logged."""
    ends = [int(line.split(",")[0]) / 1e3 for line in log.read_text().splitlines()]
    return [round(b - a, 2) for a, b in itertools.pairwise(ends) if b - a >= 0.4]


@over("roce-kernel", "tcp-kernel")
def test_stalls_beside_linux(fio, fabric, capsys):
    paths = Paths(fabric)
    paths.set_state(1, "inaccessible")
    with nvmet.connect(paths.listeners[0]) as device, nvmet.connect(paths.listeners[1]):
        linux = {"filename": device, "runtime": 100, "write_lat_log": "linux", "new_group": True}
        ours = {"write_lat_log": "ours"}
        with paths.under_way(fio, section("linux", **READS | linux), **READS | ours) as run:
            for old, new in (0, 1), (1, 0):
                time.sleep(2)
                paths.set_state(old, "inaccessible")
                time.sleep(1)
                paths.set_state(new, "optimized")
            paths.set_state(1, "non-optimized")
            time.sleep(2)
            with fabric.link.cut():
                time.sleep(CUT_S)
                run.process.terminate()
                run.wait()
    found = {
        name: stalls(next(fio.folder.glob(f"{name}_clat.*.log"))) for name in ("ours", "linux")
    }
    reported = [one["stall_s"] for one in run.report["groups"][0]["failovers"]]
    with capsys.disabled():
        print(f"\nStalls in s: {found}; in our report: {[round(one, 2) for one in reported]}")
    assert [group["errors"] for group in run.report["groups"]] == [0, 0], run.stderr
    assert len(found["linux"]) >= 3
    assert len(reported) == 3
    assert run.report["groups"][0]["failovers"][-1]["to"] == paths.uris[1]
    for stall in reported:
        assert min(abs(stall - logged) for logged in found["ours"]) < 0.1
