"""`curve` and `compare` with default flags on the model array, against its computed truth.

python -m bench.arrays [ROW...] [--at-once N] [--out DIR]
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from harness import paths
from harness.model_array import ArrayTarget, Model
from harness.traces import Row, write_trace

MEDIA = {"read_us": 1000, "write_us": 1000, "cache_bytes": 512 << 20}
MEDIA_IOPS = Model(**MEDIA).capacity(misses=1)
BUFFER_S = 20
LIMIT = "p99=250ms"  # lax, so that a busy host does not decide it


def trace(folder, writes):
    """500 new blocks a second for 10 s, anywhere in 8 GiB."""
    blocks = random.Random(1).sample(range(1 << 21), 5000)
    ops = "RW" if writes else "RR"
    rows = [Row(2000 * n, ops[n % 2], 4096 * block, 4096) for n, block in enumerate(blocks)]
    return write_trace(folder / "trace.csv", rows), 4096, MEDIA_IOPS / 500


def fitted(folder, writes):
    """Half of the reads hit."""
    lines = ["footprint=16m", "4k:randread:1:reuse=1m/50"]
    if writes:
        lines.append("4k:randwrite:1")
    (folder / "fitted.mix").write_text("\n".join(lines))
    return folder / "fitted.mix", 4096, MEDIA_IOPS / (0.75 if writes else 0.5)


def timeline(folder, writes):
    """The busiest step bounds reads. A buffer carries writes over it, so then the mean does."""
    rates = 250, 500, 250
    lines = [f"seconds,qd,iops,4k:read,4k:rand{'write' if writes else 'read'}"]
    lines += [f"3,64,{iops},1,1" for iops in rates]
    (folder / "steps.csv").write_text("\n".join(lines))
    return folder / "steps.csv", 4096, MEDIA_IOPS / (sum(rates) / 3 if writes else max(rates))


def sequential(_, writes):
    return f"16k:{'write' if writes else 'read'}:1", 16384, MEDIA_IOPS


def ask(folder, *words):
    """On the first core, as the target has the last."""
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), paths.CLI]
    command += [*words, "--allow-writes", "--json", "--out", folder / "out"]
    with (folder / "progress").open("w") as progress:
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, stderr=progress).stdout)


def curve(workload, kind):
    def row(target, folder):
        given, size, truth = workload(folder, writes=kind == "buffer")
        buffer_bytes = int(BUFFER_S * MEDIA_IOPS * size) if kind == "buffer" else 0
        array = target.add_array(**MEDIA, filled=kind != "thin", buffer_bytes=buffer_bytes)
        answer = ask(folder, "curve", given, "--limit", LIMIT, "--target", array.uri)
        found = answer["targets"][0]["low"] or 0
        return f"{truth:.4g}", f"{found:.4g}", f"{found / truth - 1:+.1%}", answer

    return row


def twins(target, folder):
    """The warm one has just played the trace, at the trace's own addresses."""
    given, _, _ = trace(folder, writes=False)
    warm, cold = target.add_array(**MEDIA), target.add_array(**MEDIA)
    (folder / "warming").mkdir()
    unshifted = "--speed", "0", "--set", "stream_shift=0"
    ask(folder / "warming", "run", given, *unshifted, "--target", warm.uri)
    answer = ask(
        folder, "compare", given, "--speed", "0", "--target", warm.uri, "--target", cold.uri
    )
    return "same", answer["verdict"], "", answer


ROWS = {
    f"array-{workload.__name__}-{kind}": curve(workload, kind)
    for kind in ("cache", "thin", "buffer")
    for workload in (trace, fitted, timeline, sequential)
} | {"array-twins": twins}


def table(names, folder, at_once=1):
    """Rows that run at once share a target, and each has an array of its own."""

    def measure(name):
        (folder / name).mkdir(parents=True)
        *cells, answer = ROWS[name](target, folder / name)
        return name, *cells, ", ".join(doubt["kind"] for doubt in answer["doubts"])

    if names:
        with ArrayTarget() as target, ThreadPoolExecutor(at_once) as pool:
            target.rpc("nvmf_create_transport", trtype="TCP")
            yield from pool.map(measure, names)


HEADER = "On the model array", "Truth", "Answer", "Off by", "Doubts"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"])
    parser.add_argument("--at-once", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep the results here")
    args = parser.parse_args()
    names = [name for name in ROWS if any(fnmatch(name, row) for row in args.rows)]
    with tempfile.TemporaryDirectory(prefix="streammix-") as folder:
        for cells in table(names, args.out or Path(folder), args.at_once):
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
