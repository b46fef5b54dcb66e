"""Results that were made up, and so have a truth that is known."""

from msgspec import structs

from streammix.analysis import ranking
from streammix.analysis.figures import Figures, Stream
from streammix.analysis.latency import Histogram
from streammix.plans import schema
from streammix.plans.tests import Load
from streammix.results import judge, readings
from streammix.results.schema import Cell, Point, Results, Run, TargetRecord

STREAM = "4k:randread"


def spread(counts):
    """Latencies and a histogram with this many I/Os at each number of µs."""
    bins = [(us * 1000 - 1, us * 1000 + 1, count) for us, count in sorted(counts.items())]
    mean = sum(us * count for us, count in counts.items()) / sum(counts.values())
    return {"mean": mean, "min": min(counts), "max": max(counts)}, Histogram("ns", bins)


def paced(sent, due, lag=None, offered=None, name="log", **more):
    """A second of I/Os, counted by their µs once sent, from when due, and of the send lag."""
    ios = sum(sent.values())
    keys = dict(zip(["lat_us", "histogram"], spread(sent), strict=True))
    keys |= dict(zip(["due_lat_us", "due_histogram"], spread(due), strict=True))
    keys |= {"ios": ios, "bytes": 4096 * ios, "iops": ios, "bytes_per_s": 4096 * ios}
    lag_us, lag_histogram = spread(lag or {1: ios})
    point = Point(
        **{"load": Load(), "runs": [1], "oio": 1, "wire_qd": 1, "connections": 1, "runtime_s": 1},
        total=Figures(**keys),
        streams=[Stream(name=name, **keys)],
        offered_iops=offered or ios,
        send_lag_us=lag_us,
        send_lag_histogram=lag_histogram,
        initiator_limited=bool(lag),
        spread={"iops": ranking.spread_of([ios])},
    )
    return structs.replace(point, **more)


def steady(iops, us=100, **more):
    """A load that was asked for, offered and served, at one latency."""
    more = {"load": Load(1, 120, iops=iops), "asked_iops": iops, "name": STREAM} | more
    return paced({us: iops}, {us: iops}, **more)


def cell(points, limits=(), role="measure", target="A", setting=None, first=1):
    """Each point is one run. Of several at one load, the last stands for all."""
    test = schema.Test(limit=list(limits))
    points = [structs.replace(point, runs=[n]) for n, point in enumerate(points, first)]
    points = [judge.judged([point], test.limits, role)[0] for point in points]
    runs = [
        readings.with_readings(
            Run(
                **{"number": point.runs[0], "round": round_, "status": point.status},
                **{"load": point.load, "started": "", "job_files": [], "iops": point.total.iops},
            ),
            point,
        )
        for round_, point in enumerate(points, 1)
    ]
    own = list({point.load: point for point in points}.values())
    return Cell(
        target=target, setting=setting, test="made", role=role, status="done", points=own, runs=runs
    )


def results(cells, limits=(), question="plan", rank=None, **more):
    names = list(dict.fromkeys(one.target for one in cells))
    plan = schema.Plan(
        target=[schema.Target(name=name, uri=["null://1g"]) for name in names],
        setting=[schema.Setting(name=one.setting) for one in cells if one.setting],
        test=[schema.Test(name="made", workload=STREAM, limit=list(limits))],
        rank=rank,
    )
    keys = {"title": "made", "started": "", "command": [], "fingerprint": "", "state": "complete"}
    records = [TargetRecord(name=name) for name in names]
    return Results(question=question, plan=plan, targets=records, cells=cells, **keys | more)
