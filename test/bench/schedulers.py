"""The adaptive scheduler in turns with static, dynamic and --interrupt-mode.

Each is a target of its own on the last core, with an aio bdev in memory: under --interrupt-mode,
null and malloc bdevs spin. Cores are the process's CPU time over the wall time.
"""

import contextlib
import csv
import json
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from bench.contenders import fio_command
from bench.rig import LONGEST_WAIT_S, Setting, cpu_seconds
from bench.turns import signal_all
from harness import paths
from harness.target import Target
from module.host import Host

NAMES = ("static", "dynamic", "--interrupt-mode", "adaptive")
HEADER = ("Load, on an aio bdev", "Figure", *NAMES, "Goal")
DAY = paths.TEMPLATES / "timelines/retail-day.csv"
DAY_LIMIT_US = 2000
READS = {"stream_mix": "4k:randread:1"}
TURN_S, SETTLE_S, LOG_MS = 0.08, 0.03, 10
MOST_SLOW_ROUNDS = 3


class Contender:
    """A target that is stopped outside its turns."""

    def __init__(self, name, rig, disk, undo):
        self.name, self.rig = name, rig.lane(NAMES.index(name))
        self.target = undo.enter_context(Target(*([name] if name.startswith("-") else [])))
        bdev = self.target.rpc("bdev_aio_create", name="aio", filename=disk, block_size=512)
        self.subsystem = self.target.add_subsystem(bdev)
        if not name.startswith("-"):
            self.target.rpc("nvmf_tune_set_scheduler", name=name)
        signal_all(signal.SIGSTOP, self.target.process)

    @contextlib.contextmanager
    def turn(self, *others):
        signal_all(signal.SIGCONT, self.target.process, *others)
        try:
            yield
        finally:
            signal_all(signal.SIGSTOP, *others, self.target.process)

    def ios(self):
        """The target's clock, and its count."""
        stat = self.target.rpc("bdev_get_iostat")
        (bdev,) = stat["bdevs"]
        return stat["ticks"] / stat["tick_rate"], bdev["num_read_ops"] + bdev["num_write_ops"]

    def switches(self):
        return self.target.rpc("nvmf_tune_get_stats")["cores"][0]["switches"]

    def cores(self, wait):
        began, used = time.monotonic(), cpu_seconds(self.target.process.pid)
        wait()
        return (cpu_seconds(self.target.process.pid) - used) / (time.monotonic() - began)

    @contextlib.contextmanager
    def load(self, **options):
        """Yields fio's process at its first I/O."""
        job = {"ioengine": paths.ENGINE, "nvmf_target": self.subsystem.uri()}
        job |= {"stream_report": "report.json", "nvmf_io_timeout": "10m"}
        self.ios()  # by now, what the last load left in its sockets is done
        _, before = self.ios()
        with self.rig.running(fio_command(self.rig, job | options)) as process:
            while self.ios()[1] == before:
                assert process.poll() is None, "it did no I/O"
                time.sleep(0.01)
            yield process

    def paced(self, seconds, **options):
        """Cores, p99 from when I/Os were due, and changes between napping and polling."""
        with self.turn(), self.load(runtime=f"{seconds * 1e3:.0f}ms", **options) as process:
            began = time.monotonic()
            time.sleep(0.2 if "stream_iops" in options else 0)
            switches = self.switches()
            cores = self.cores(lambda: time.sleep(began + seconds - 0.05 - time.monotonic()))
            switches = self.switches() - switches
            assert process.wait(LONGEST_WAIT_S) == 0
        (group,) = json.loads((self.rig.folder / "report.json").read_text())["groups"]
        return cores, group["total"]["due_lat_us"]["p99"], switches


def in_turns(contenders, rounds, measure):
    """For each figure that `measure` gives, the contenders' medians."""
    found = {contender: [] for contender in contenders}
    for number in range(rounds):
        for contender in contenders[:: -1 if number % 2 else 1]:
            found[contender].append(measure(contender))
    medians = [map(statistics.median, zip(*runs, strict=True)) for runs in found.values()]
    return list(zip(*medians, strict=True))


def line(load, figure, values, goal="", is_met=None):
    cells = ["" if v is None else f"{v:,.0f}" if v >= 100 else f"{v:.3g}" for v in values]
    return load, figure, *cells, goal and f"{goal}: {'met' if is_met else 'MISSED'}"


def idle(contenders, rig, rounds):
    def measure(contender):
        with contender.turn(), Host(contender.subsystem) as host, host.io_queue():
            time.sleep(0.05)
            return [contender.cores(lambda: time.sleep(rig.seconds))]

    (cores,) = in_turns(contenders, rounds, measure)
    yield line("A host connected, no I/O", "cores", cores, "under 0.03", cores[-1] < 0.03)


def thin(contenders, rig, rounds):
    job, load = READS | {"stream_iops": 2000, "iodepth": 32}, "2,000 IOPS, Poisson"
    cores, p99, _ = in_turns(contenders, rounds, lambda c: c.paced(0.5 + rig.seconds, **job))
    yield line(load, "cores", cores, "under 0.15", cores[-1] < 0.15)
    yield line(load, "p99, µs", p99, "at most interrupt mode's", p99[-1] <= p99[-2])


def closed_loop(contenders, rounds, **job):
    """IOPS in short turns, with all connected; and the last one's share of the first's."""
    with contextlib.ExitStack() as undo:
        fios, found = {}, {contender: [] for contender in contenders}
        for contender in contenders:
            with contender.turn():
                fios[contender] = undo.enter_context(contender.load(**job))
                signal_all(signal.SIGSTOP, fios[contender])

        def measure(contender):
            with contender.turn(fios[contender]):
                time.sleep(SETTLE_S)
                began, before = contender.ios()
                time.sleep(TURN_S)
                ended, after = contender.ios()
            assert fios[contender].poll() is None, "it ended early"
            found[contender].append((after - before) / (ended - began))
            return found[contender][-1:]

        (iops,) = in_turns(contenders, rounds, measure)
    pairs = zip(found[contenders[-1]], found[contenders[0]], strict=True)
    return iops, statistics.median(ours / theirs for ours, theirs in pairs)


def busy(contenders, _, rounds):
    for depth in 1, 32:
        iops, share = closed_loop(contenders, 2 * rounds, **READS, iodepth=depth)
        yield line(f"QD {depth}", "IOPS", iops, f"{share:.2f} of static, for 0.95", share >= 0.95)


def rise(contenders, _, rounds):
    """The end of the first of fio's log entries that has 90% of the run's median rate."""

    def measure(contender):
        log = {"write_iops_log": "rise", "log_avg_msec": LOG_MS, "runtime": "300ms"}
        # fio first looks after 250 ms whether a job has begun, and then at this pace.
        log |= {"startdelay": "300ms", "iopsavgtime": LOG_MS}
        with contender.turn():
            time.sleep(0.15)
            with contender.load(**READS, iodepth=32, **log) as process:
                assert process.wait(LONGEST_WAIT_S) == 0
        with (contender.rig.folder / "rise_iops.1.log").open() as lines:
            entries = [(int(row[0]), int(row[1])) for row in csv.reader(lines)]
        peak = statistics.median(iops for _, iops in entries)
        return [next(ms for ms, iops in entries if iops >= 0.9 * peak)]

    (ms,) = in_turns(contenders, min(rounds, MOST_SLOW_ROUNDS), measure)
    yield line("From idle to QD 32", "ms to the peak", ms, "within 50", ms[-1] <= 50)


def steady(contenders, rig, _):
    for iops in 5000, 10000, 20000, 30000, 50000, 80000:
        job = READS | {"stream_iops": iops, "iodepth": 32}
        cores, _, switches = contenders[-1].paced(0.5 + rig.seconds, **job)
        load, others = f"{iops:,} IOPS, Poisson", [None] * (len(NAMES) - 1)
        yield line(load, "cores", [*others, cores])
        yield line(load, "changes of mode", [*others, switches], "at most 1", switches <= 1)


def day(contenders, rig, rounds):
    with DAY.open() as lines:
        head, *steps = csv.reader(text for text in lines if not text.startswith("#"))
    busiest = max(steps, key=lambda step: float(step[2]))
    mix = ",".join(f"{name}:{w}" for name, w in zip(head[3:], busiest[3:], strict=True) if float(w))
    (capacity,), _ = closed_loop(contenders[:1], 5, stream_mix=mix, iodepth=32)
    factor, step_s = capacity / 2 / float(busiest[2]), rig.seconds / 10
    path = rig.folder / "day.csv"
    with path.open("w") as out:
        paced = ([step_s, 32, round(float(step[2]) * factor), *step[3:]] for step in steps)
        csv.writer(out).writerows([head, *paced])
    job, seconds = {"stream_timeline": path, "stream_arrival": "poisson"}, step_s * len(steps)
    rounds = min(rounds, MOST_SLOW_ROUNDS)
    cores, p99, _ = in_turns(contenders, rounds, lambda c: c.paced(seconds, **job))
    load = f"retail-day in {seconds:g} s, up to {capacity / 2:,.0f} IOPS"
    used = [each * seconds for each in cores]
    yield line(load, "core-seconds", used, "half of dynamic's", used[-1] <= used[1] / 2)
    yield line(load, "p99, µs", p99, f"under {DAY_LIMIT_US:,}", p99[-1] < DAY_LIMIT_US)


ROWS = {f"scheduler-{row.__name__}": row for row in (idle, thin, busy, rise, steady, day)}


def table(rig, chosen, rounds):
    if not chosen:
        return
    rig.prepare(Setting(subsystems=0))
    with contextlib.ExitStack() as undo:
        disk = undo.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm")).name
        Path(disk).write_bytes(os.urandom(64 << 20))
        contenders = [Contender(name, rig, disk, undo) for name in NAMES]
        for row in chosen:
            yield from row(contenders, rig, rounds)
