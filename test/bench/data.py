"""What making and checking the written data costs: `make bench BENCH=data`."""

import os
import resource
import statistics
import subprocess
import tempfile

from harness import paths
from harness.fio import Fio
from harness.target import Target

PAIRS = 9
TIMED = {"time_based": True, "runtime": "500ms", "ramp_time": "100ms", "iodepth": 32}
WRITES, MIXED = "4k:randwrite:1", "4k:randread:70,4k:randwrite:30"
COSTS = [  # what, the mix, ours, the peer, the goal
    ("4k writes, against buffers that are never filled", WRITES, {}, {"scramble_buffers": 0}, 0.95),
    ("4k writes with the check, against none", WRITES, {"stream_check": 1}, {}, 0.85),
    ("4k, 70% reads, with the check, against none", MIXED, {"stream_check": 1}, {}, 0.85),
]


def row(what, values, goal, is_most=False):
    median = statistics.median(values)
    verdict = "met" if (median < goal if is_most else median >= goal) else "MISSED"
    spread = f"{min(values):.3g} to {max(values):.3g}"
    print(f"| {what} | {median:.3g} | {spread} | {goal}: {verdict} |", flush=True)


def speeds(compress, dedupe):
    command = [paths.BUILD / "bench/payload_speed", str(compress), str(dedupe)]
    return [float(subprocess.check_output(command)) for _ in range(PAIRS)]


def memory_gb(fio):
    """Before any other child, as the peak is that of them all."""

    def peak_gb(size):
        job = {"nvmf_target": "null://1t", "rw": "write", "size": size, "stream_check": 1}
        assert fio.start(**job, iodepth=32).wait().group["check"]["writes"]
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9

    small = peak_gb("1g")
    return small + (peak_gb("33g") - small) * 1023 / 32


def main():
    print("| Figure | Median | Range | Goal |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="streammix-") as folder:
        fio = Fio(folder)
        row("Memory to check a TiB, from 1 and 33 GiB, GB", [memory_gb(fio)], 1, is_most=True)
        row("The generator, GB/s", speeds(1, 1), 10)
        row("The same with compress=2.5 and dedupe=3", speeds(2.5, 3), 10)
        with Target() as target:
            uri = target.add_subsystem(target.add_bdev(size_mb=256)).uri()
            job = TIMED | {"nvmf_target": uri, "cpus_allowed": min(os.sched_getaffinity(0))}

            def iops(mix, options):
                return fio.run(**job, stream_mix=mix, **options).group["total"]["iops"]

            for what, mix, ours, peer, goal in COSTS:
                ratios = [iops(mix, ours) / iops(mix, peer) for _ in range(PAIRS)]
                row(f"IOPS of {what}", ratios, goal)


if __name__ == "__main__":
    main()
