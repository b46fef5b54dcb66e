"""What is compared with what, and the goals."""

from bench import multipath
from bench.compare import Goal, Row
from bench.contenders import (
    Engine,
    Perf,
    Plugin,
    Work,
    null_candidates,
    perf_candidates,
    plugin_candidates,
    socket_candidates,
)
from bench.rig import Setting
from harness import paths
from streammix import mixes

RETAIL = paths.TEMPLATES / "workloads/retail-web.mix"
RETAIL_DEPTH = 36
PERF, BEST_PERF, BEST_PLUGIN = "perf, defaults", "perf, best", "plugins, best"
SOCKET = "bare socket"
VETH = Setting(veth=True)


def small(pattern, depth):
    work = Work(4096, pattern, depth)
    row = against_the_best(f"4k-{pattern}-qd{depth}", work, Setting())
    contenders = row.contenders | {BEST_PLUGIN: plugin_candidates([work.plain])}
    return Row(row.name, contenders, [*row.goals, Goal(BEST_PLUGIN, 1.1)])


def untuned(pattern):
    """A job file of rw=, bs= and iodepth= alone, on each engine."""
    work = Work(4096, pattern, 32)
    plugins = {
        f"{name}, defaults": Plugin(name, [work.plain]) for name in ("spdk_nvme", "spdk_bdev")
    }
    goals = [Goal(PERF, 0.9), *(Goal(name, None) for name in plugins)]
    contenders = {PERF: Perf(work), "ours": Engine(work.plain), **plugins}
    return Row(f"no-mix-{pattern}-qd32", contenders, goals)


def against_the_best(name, work, setting):
    contenders = {
        BEST_PERF: perf_candidates(work),
        "ours": Engine(work.mix),
        SOCKET: socket_candidates(work),
    }
    cpu = [Goal(BEST_PERF, 1 / 1.2, "busy_us")] if "write" in work.pattern else []
    return Row(name, contenders, [Goal(BEST_PERF, 1), *cpu, Goal(SOCKET, 0.9)], setting)


def sending(name, work, setting):
    """Against copies under the system's congestion control."""
    copies = {"nvmf_splice": "off"}
    ways = {"copies": copies, "spliced": {"nvmf_splice": "on"}}
    ways |= {f"{way}, Reno": ways[way] | {"nvmf_congestion": "reno"} for way in ways}
    ways["MSG_ZEROCOPY"] = copies | {"nvmf_zero_copy": 1}
    ways["copies, no clock"] = copies | {"gtod_reduce": 1}
    contenders = {way: Engine(work.mix | options) for way, options in ways.items()}
    return Row(name, contenders, [Goal("copies", None, ours=way) for way in [*ways][1:]], setting)


def subsystems(count):
    work = Work(4096, "randread", 8)
    ours = Engine(work.mix | {"iodepth": work.depth * count})
    contenders = {"ours": ours, BEST_PERF: perf_candidates(work)}
    return Row(f"{count}-subsystems", contenders, [Goal(BEST_PERF, 1)], Setting(subsystems=count))


def crowded(jobs):
    """More jobs than cores, against as many connections and the same depth in one job."""
    work = Work(4096, "randread", 32)
    many, one = f"{jobs} jobs on one core", "one job"
    contenders = {
        many: Engine(work.mix | {"numjobs": jobs}),
        one: Engine(work.mix | {"iodepth": work.depth * jobs, "nvmf_queue_pairs": jobs}),
    }
    return Row("crowded", contenders, [Goal(one, 0.8, ours=many)])


def latency(name, setting):
    work = Work(4096, "randread", 1)
    goals = [Goal(PERF, 1.03, figure) for figure in ("mean_us", "p99_us")]
    contenders = {"ours": Engine(work.mix), PERF: Perf(work, ("-L",))}
    return Row(name, contenders, goals, setting, repeats=5)


def single_job(streams):
    """The nearest that stock fio comes in one job: it draws size and randomness apart."""
    sides = [[s for s in streams if s.is_read], [s for s in streams if not s.is_read]]
    splits, randomness = [], []
    for side in sides:
        whole = sum(s.share for s in side)
        sizes = {s.size: sum(t.share for t in side if t.size == s.size) / whole for s in side}
        # fio gives what is left to a size without a percentage.
        *others, last = sizes
        splits.append(":".join([*(f"{n}/{round(100 * sizes[n])}" for n in others), f"{last}/"]))
        randomness.append(round(100 * sum(s.share for s in side if "rand" in s.pattern) / whole))
    return {
        "rw": "randrw",
        "rwmixread": round(100 * sum(s.share for s in sides[0])),
        "bssplit": ",".join(splits),
        "percentage_random": ",".join(map(str, randomness)),
        "iodepth": RETAIL_DEPTH,
    }


def retail(streams):
    flows = [
        Work(s.size, s.pattern, RETAIL_DEPTH // len(streams)).plain | {"flow": round(1e3 * s.share)}
        for s in streams
    ]
    ours = {"stream_mix_file": RETAIL, "iodepth": RETAIL_DEPTH}
    single, tied, spread = "plugins, one inexact job", "plugins, nine flow= jobs", "9 connections"
    contenders = {
        single: plugin_candidates([single_job(streams)]),
        "ours": Engine(ours),
        tied: [
            *plugin_candidates(flows, parts=(1,)),
            *plugin_candidates(flows, parts=(1,), flow_sleep=10),
        ],
        spread: Engine(ours | {"nvmf_queue_pairs": len(streams)}),
    }
    goals = [Goal(single, 1), Goal(tied, 1), Goal(tied, 1, ours=spread)]
    return Row("retail-web", contenders, goals)


def nowhere(streams, folder):
    many = folder / "many.mix"
    repeated = (streams[number % len(streams)] for number in range(1024))
    many.write_text("".join(f"{s.size}:{s.pattern}:{s.share}\n" for s in repeated))
    null, thousand = "fio's null engine", "1,024 streams"
    contenders = {
        null: null_candidates(Work(4096, "randread", RETAIL_DEPTH)),
        "nine streams": Engine({"stream_mix_file": RETAIL, "iodepth": RETAIL_DEPTH}),
        thousand: Engine({"stream_mix_file": many, "iodepth": RETAIL_DEPTH}),
    }
    goals = [Goal(null, 0.75, ours="nine streams"), Goal("nine streams", 0.85, ours=thousand)]
    return Row("null", contenders, goals, Setting(subsystems=0), repeats=3)


def targets():
    load = Perf(Work(4096, "randread", 128), ("-C", "32"))
    own = {"ours": Setting(program=paths.TARGET)}
    contenders = {"nvmf_tgt": load, "ours": load}
    return Row("streammix_tgt", contenders, [Goal("nvmf_tgt", 0.98)], own_settings=own)


def rows(folder):
    streams = mixes.read_mix(RETAIL).streams
    random = ("randread", "randwrite")
    large = {pattern: Work(128 << 10, pattern, 16) for pattern in ("read", "write")}
    return [
        *(small(pattern, depth) for depth in (32, 128) for pattern in random),
        *(untuned(pattern) for pattern in random),
        *(against_the_best(f"128k-{p}-qd16", work, Setting()) for p, work in large.items()),
        latency("4k-randread-qd1", Setting()),
        retail(streams),
        nowhere(streams, folder),
        subsystems(16),
        crowded(8),
        targets(),
        *multipath.rows(),
        sending("sending-4k", Work(4096, "randwrite", 128), Setting()),
        sending("sending-128k", large["write"], Setting()),
        sending("sending-veth-128k", large["write"], VETH),
        *(against_the_best(f"veth-4k-{p}-qd32", Work(4096, p, 32), VETH) for p in random),
        *(against_the_best(f"veth-128k-{p}-qd16", work, VETH) for p, work in large.items()),
    ]
