"""The engine against spdk_nvme_perf ("perf") and SPDK's two fio plugins, as Markdown tables.

    make bench [HUGEPAGES=1] [BENCH="'4k-*' --pairs 15 --seconds 2"]

The exit status is 0 whether or not the goals are met.
"""

import argparse
import contextlib
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path

from bench import (
    arrays,
    compare,
    curve,
    fitted,
    limits,
    load,
    long_runs,
    machine,
    replays,
    schedulers,
    timing,
    whole_targets,
)
from bench.rig import Rig, Setting
from bench.rows import rows
from harness import paths

LIMITS = limits.LIMITS | long_runs.LIMITS | curve.LIMITS | fitted.LIMITS
LIMITS |= whole_targets.LIMITS | replays.LIMITS | load.LIMITS
LIMITS |= timing.LIMITS

# These print their own tables.
ALONE = {
    name: f"bench.{name}"
    for name in ("edges", "hosts", "judging", "search", "answers", "causes", "data", "checking")
}


def parse_arguments(names):
    parser = argparse.ArgumentParser(
        "make bench BENCH=",
        description=__doc__,
        epilog="rows:\n  " + "\n  ".join(names),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help="names of rows, with wildcards (all)")
    add("--peers", default="", metavar="REGEX", help="only the peers whose names match")
    add("--pairs", type=int, default=9, help="rounds of each row (9)")
    add("--seconds", type=float, default=0.5, help="the measured part of each run (0.5)")
    add("--set", action="append", default=[], metavar="OPTION=VALUE", help="for our engine's job")
    add("--millions", nargs="+", default=["10"], help="I/Os in the imported traces (10)")
    add("--hugepages", action="store_true", help="reserve 2 GiB of them for the run, as root")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if not any(fnmatch(name, row) for name in names)]:
        parser.error(f"no row is called {unknown[0]}; there are {', '.join(names)}")
    if args.pairs < 1 or args.seconds < 0.1 or not all("=" in text for text in args.set):
        parser.error("--pairs is 1 or more, --seconds 0.1 or more, and --set takes OPTION=VALUE")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the initiator and the target each need a core")
    return args


def print_table(header, lines):
    """Each line as soon as it is measured; nothing if there is none."""
    for number, cells in enumerate(lines):
        if not number:
            print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
        print("| " + " | ".join(cells) + " |", flush=True)


def describe(rig, args):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    fio = subprocess.check_output([paths.FIO, "--version"], text=True).strip()
    return (
        f"{model[1] if model else os.uname().machine}, Linux {os.uname().release}, {fio}. "
        f"Initiator on core {rig.cpu}, {'with' if rig.has_hugepages else 'without'} hugepages; "
        f"target on core {rig.target_cpu}, with null namespaces. "
        f"Medians of {args.pairs} interleaved rounds of {args.seconds:g} s. "
        "Busy time is the initiator's CPU time less its empty polls."
        + (f" Our engine has {' '.join(args.set)}." if args.set else "")
    )


def comparisons(rig, chosen, args):
    for row in chosen:
        goals = [goal for goal in row.goals if re.search(args.peers, goal.peer)]
        yield from compare.compare(rig, row, goals, args.pairs)


def limited_figures(rig, chosen, args):
    for measure in chosen:
        for what, values, limit in measure(rig, args.pairs):
            median, worst = statistics.median(values), max(values)
            verdict = f"{limit}: {'met' if median < limit else 'MISSED'}"
            yield what, f"{median:.3g}", f"{worst:.3g}", str(len(values)), verdict


def main():
    began = time.monotonic()
    for ending in signal.SIGTERM, signal.SIGHUP:  # so that what was borrowed is given back
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with contextlib.ExitStack() as undo:
        folder = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="streammix-")))
        compared = {row.name: row for row in rows(folder)}
        args = parse_arguments(
            [*compared, *LIMITS, *schedulers.ROWS, "import", *ALONE, *arrays.ROWS]
        )

        def wanted(named):
            return [named[name] for name in named if any(fnmatch(name, row) for row in args.rows)]

        if args.hugepages:
            undo.enter_context(machine.reserved_hugepages())
        extra = dict(text.split("=", 1) for text in args.set)
        rig = undo.enter_context(Rig(folder, args.seconds, extra))
        print(describe(rig, args), flush=True)
        print_table(compare.HEADER, comparisons(rig, wanted(compared), args))
        print_table(limits.HEADER, limited_figures(rig, wanted(LIMITS), args))
        print_table(schedulers.HEADER, schedulers.table(rig, wanted(schedulers.ROWS), args.pairs))
        rig.prepare(Setting(subsystems=0))
        names = wanted({name: name for name in arrays.ROWS})
        print_table(arrays.HEADER, arrays.table(names, folder / "arrays"))
        for script in wanted({"import": Path(__file__).with_name("bench_import.py")}):
            print(flush=True)
            subprocess.run([sys.executable, script, "--millions", *args.millions])
        for module in wanted(ALONE):
            print(flush=True)
            subprocess.run([sys.executable, "-m", module])
    print(f"\nThis took {time.monotonic() - began:.0f} s.")


main()
