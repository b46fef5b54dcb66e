"""From runs to points, and from points to a cell's verdicts."""

import statistics
from collections.abc import Iterable, Sequence

from msgspec import structs

from streammix.analysis import demand, figures, ranking
from streammix.plans.schema import Test
from streammix.plans.tests import Load
from streammix.results import coverage, failovers, integrity, series, why
from streammix.results.figure_table import FIGURES
from streammix.results.schema import Cell, CoreUse, Host, Point


def average(points: Sequence[Point]) -> Point:
    """Rates and mean latency are averages over the runs; percentiles are of all their I/Os."""
    weights = [1 / len(points)] * len(points)
    values = {f.spread: _known(map(f.of, points)) for f in FIGURES.values() if f.spread}
    spread = {name: ranking.spread_of(found) for name, found in values.items() if found}
    flushes = figures.average_streams([[point.flushes] for point in points if point.flushes])
    return structs.replace(
        points[-1],
        runs=[number for point in points for number in point.runs],
        runtime_s=statistics.fmean(point.runtime_s for point in points),
        oversubscribed=any(point.oversubscribed for point in points),
        total=figures.average([point.total for point in points]),
        streams=figures.average_streams([point.streams for point in points]),
        steps=series.combined([point.steps for point in points], weights),
        stalls=[stall for point in points for stall in point.stalls],
        outages=[outage for point in points for outage in point.outages],
        failovers=[failover for point in points for failover in point.failovers],
        retries=sum(point.retries for point in points),
        fence=failovers.combined([point.fence for point in points]),
        hosts=[_average_host(same) for same in zip(*(p.hosts for p in points), strict=True)],
        namespaces=figures.combine_namespaces([point.namespaces for point in points], weights),
        cpu_taken=max(_known(point.cpu_taken for point in points), default=None),
        kept_waiting=sorted({who for point in points for who in point.kept_waiting}),
        why=why.average(points),
        cores=_average_cores([point.cores for point in points if point.cores]),
        iops_per_core=_mean(values["iops_per_core"]),
        spread=spread,
        coverage=coverage.average([point.coverage for point in points if point.coverage]),
        warnings=list(dict.fromkeys(text for point in points for text in point.warnings)),
        doubts=list(dict.fromkeys(doubt for point in points for doubt in point.doubts)),
        flushes=next(iter(flushes), None),
        check=integrity.sum_of_checks(point.check for point in points),
        verified=integrity.sum_of_verified(point.verified for point in points),
        **figures.combine_offered(points, weights),
    )


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _mean(values: Iterable[float | None]) -> float | None:
    known = _known(values)
    return statistics.fmean(known) if known else None


def _average_host(same: Sequence[Host]) -> Host:
    if len(same) == 1:
        return same[0]
    return Host(
        name=same[0].name,
        total=figures.average([host.total for host in same if host.total]),
        streams=figures.average_streams([host.streams for host in same]),
    )


def _average_cores(uses: Sequence[CoreUse]) -> CoreUse | None:
    if not uses:
        return None
    return structs.replace(
        uses[0],
        occupied=_mean(use.occupied for use in uses),
        busy=_mean(use.busy for use in uses),
        host=_mean(use.host for use in uses),
        iops=_mean(use.iops for use in uses),
        over_time=[] if uses[1:] else uses[0].over_time,
    )


def good_points(cell: Cell) -> list[Point]:
    return [point for point in cell.points if point.status == "ok"]


def heaviest(loads: Iterable[Load]) -> Load:
    """The load whose IOPS decides steady state: the highest OIO."""
    return max(
        loads,
        key=lambda load: (
            (load.threads or 1) * (load.qd or 1) * (load.qd_scale or 1),
            load.threads or 1,
            load.connections or 1,
            load.iops or load.speed or 0,
        ),
    )


def mark_of(point: Point) -> str:
    """Why a point does not count as a result; empty if it does."""
    failed = [host.name for host in point.hosts if host.error]
    words = ["interrupted"] if point.status == "interrupted" else []
    return ", ".join(words + ([f"partial: without {', '.join(failed)}"] if failed else []))


def convergence(cell: Cell, load: Load) -> list[tuple[int, float]]:
    return [
        (run.round, run.iops)
        for run in cell.runs
        if run.load == load and run.status == "ok" and run.iops is not None
    ]


def demand_of(cell: Cell, test: Test) -> demand.Demand | None:
    """Only a grid of threads × QD has demand-intensity points."""
    points = operating_points(cell)
    is_grid = cell.role == "measure" and not (test.axis or test.iops or test.speed)
    if not is_grid or len(points) < 2 or len({p.label for p in points}) < len(points):
        return None
    return demand.analyze(points, test.peak_share)


def operating_points(cell: Cell) -> list[demand.OperatingPoint]:
    return [
        demand.OperatingPoint(point.load.threads, point.load.qd, point.total.iops, latency)
        for point in good_points(cell)
        if point.load.threads and point.load.qd and (latency := point.total.once_sent["mean"])
    ]


def point_at(cell: Cell, place: demand.OperatingPoint) -> Point:
    return next(p for p in cell.points if (p.load.threads, p.load.qd) == (place.threads, place.qd))


def best_point(cell: Cell) -> Point | None:
    """The point that stands for a cell: a sweep's Max, else the one with most IOPS."""
    if cell.demand:
        return point_at(cell, cell.demand.max)
    return max(good_points(cell), key=lambda point: point.total.iops, default=None)
