"""The figures that have a limit instead of a peer. Each function yields what, values and limit."""

import json
import random

from bench.contenders import Engine, Work
from bench.rig import LONGEST_WAIT_S, Setting
from bench.rows import RETAIL
from harness.wire import Relay
from streammix import mixes

HEADER = ("Figure", "Median", "Worst", "Runs", "Limit")
SLOW_RUNS = 3


def timeline(rig, steps, seconds, deepest):
    """The job options for retail-web's streams, with new weights and depth in each step."""
    streams = mixes.read_mix(RETAIL).streams
    draw = random.Random(1)
    path = rig.folder / "timeline.csv"
    with path.open("w") as out:
        print("seconds,qd,iops", *(f"{s.size}:{s.pattern}" for s in streams), sep=",", file=out)
        for _ in range(steps):
            weights = (f"{100 * s.share * draw.uniform(0.5, 1.5):.2f}" for s in streams)
            print(seconds, draw.randint(deepest // 2, deepest), "", *weights, sep=",", file=out)
    return {"stream_timeline": path}


def play(rig, command, steps, seconds):
    with rig.running(command) as process:
        assert process.wait(steps * seconds + LONGEST_WAIT_S) == 0
        (group,) = json.loads((rig.folder / "report.json").read_text())["groups"]
        assert len(group["steps"]) == steps


def start(rig, pairs):
    ours = Engine(Work(4096, "randread", 32).mix)
    runs = [rig.measure(ours, Setting(), 0.1) for _ in range(pairs)]
    yield "From starting fio to the first I/O, s", [run["start_s"] for run in runs], 0.5
    yield "Resident memory, one job at QD 32, MB", [run["resident_mb"] for run in runs], 150


def timeline_load(rig, pairs):
    ours = Engine(timeline(rig, 100_000, 1, 32))
    runs = [rig.measure(ours, Setting(), 0.1) for _ in range(min(pairs, SLOW_RUNS))]
    yield "From starting fio to the first I/O of 100,000 steps, s", [r["start_s"] for r in runs], 2


def timeline_memory(rig, _):
    steps, seconds = 1800, rig.seconds / 50
    rig.prepare(Setting())
    ours = Engine(timeline(rig, steps, seconds, 144) | {"numjobs": 36})
    command = ["time", "-o", "peak", "-f", "%M", *ours.command(rig, rig.subsystems)]
    # Hugepages would not count as resident.
    with (rig.folder / "job.fio").open("a") as job:
        job.write("nvmf_hugepages=off\n")
    play(rig, command, steps, seconds)
    peak_mb = int((rig.folder / "peak").read_text()) * 1024 / 1e6
    yield f"Peak memory, 1,800 steps of {seconds:g} s × 9 streams × 36 jobs, MB", [peak_mb], 200


def timeline_lag(rig, pairs):
    """From the first command on the wire to the last completion, less the timeline's length."""
    steps, seconds = 600, rig.seconds / 100
    rig.prepare(Setting())
    options, lags = timeline(rig, steps, seconds, 4), []
    for _ in range(min(pairs, SLOW_RUNS)):
        with Relay(rig.subsystems[0]) as relay:
            play(rig, Engine(options).command(rig, [relay]), steps, seconds)
        commands = relay.commands
        length = max(command.completed for command in commands) - commands[0].sent
        lags.append(abs(length - steps * seconds) * 1e3)
    yield f"Error in the length of 600 steps of {seconds:g} s, on the wire, ms", lags, 50


LIMITS = {
    "start": start,
    "timeline-load": timeline_load,
    "timeline-memory": timeline_memory,
    "timeline-lag": timeline_lag,
}
