"""`make soak`: checked data through 100 failovers, each stall beside the relays' record."""

import itertools
import os

from fabric.multipath import KEEP_ALIVE_S, Paths, fail_over, stall_errors, stop

FAULTS = "ana_change", "reset", "silence", "restart"
COUNT = int(os.environ.get("SOAK_FAILOVERS", "100"))
CHECKED = {"stream_mix": "4k:randwrite:6,32k:randwrite:1,512:write:1,8k:randread:2", "size": "16m"}
CHECKED |= {"stream_check": 1}


def test_checked_data_through_many_failovers(fio, fabric):
    paths = Paths(fabric)
    job = {"nvmf_io_timeout": "500ms", "nvmf_keep_alive": f"{KEEP_ALIVE_S}s", "runtime": 3600}
    with paths.under_way(fio, **CHECKED | job) as run:
        for fault in itertools.islice(itertools.cycle(FAULTS), COUNT):
            fail_over(paths, run, fault)
        group = stop(run)
    errors = sorted(map(abs, stall_errors(paths, group["failovers"])))
    check = group["check"]
    print(f"{len(group['failovers'])} failovers; {check}")
    print(f"{len(errors)} stalls differ from the relays' by", *(f"{e * 1e3:.1f}" for e in errors))
    assert len(group["failovers"]) >= COUNT
    # The file behind the target outlives it, so not even an unflushed write may be gone.
    assert (check["faults"], check["unflushed_gone"], check["unchecked"]) == ([], 0, 0)
    assert check["early_reads"] > COUNT
    assert errors[-1] < 0.01
