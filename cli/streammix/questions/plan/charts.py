"""The charts that set a plan's cells against each other: side by side, scaling and in turn."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from streammix import page
from streammix.analysis.ranking import Spread
from streammix.report import tables
from streammix.report.chart import IOPS, Chart
from streammix.report.content import Part, Section
from streammix.report.time_charts import time_unit
from streammix.results import summary
from streammix.results.figure_table import FIGURES
from streammix.results.schema import Point
from streammix.results.views import View, among, grouped, joined, short_names

Series = Mapping[str, Sequence[tuple[float, Point]]]

_MOST_LOADS = 8
# Title, axis, value, and the spread that goes with it.
_MEASURES = [
    (figure.axis.partition(" (")[0], figure.axis, figure.of, figure.spread or "")
    for figure in (FIGURES[key] for key in dict.fromkeys(["iops", "p99", "mean", *FIGURES]))
    if figure.axis
]
_AXES = {
    "threads": "Initiator threads (one core each)",
    "connections": "Connections (per subsystem and host)",
    "qd_scale": "Queue depth (× the timeline's)",
}


def overview(everything: Sequence[View], views: Sequence[View]) -> Iterator[Section]:
    if len(everything) > 1:
        yield Section("Summary", [Part(table=tables.summary(everything))])
    scaling = list(_scaling(views))
    for against, charts in scaling:
        yield Section(f"Scaling with {against}", [Part(charts=charts)])
    in_turn = [v for v in views if v.test.rounds and len(summary.good_points(v.cell)) == 1]
    for column, same in grouped(in_turn, lambda view: view.column).items():
        if len(same) > 1:
            charts = _in_sequence(same)
            yield Section(joined("One after another", column), [Part(charts=charts)])
    is_compared = len({view.where for view in views}) > 1
    if (is_compared or not scaling) and (parts := list(_side_by_side(views))):
        yield Section("Side by side", parts)


def _side_by_side(views: Sequence[View]) -> Iterator[Part]:
    """One chart for each figure, whatever the number of tests and loads."""
    rated = [view for view in views if view.best]
    by_test = grouped(rated, lambda view: view.cell.test)
    is_contest = any(len(same) > 1 for same in by_test.values())
    series: dict[str, dict[str, Point]] = {}
    for view in rated:
        is_sweep = view.cell.demand and len(view.cell.points) > _MOST_LOADS
        is_one = is_sweep or view.test.at_best_of or not is_contest
        points = [view.best] if is_one and view.best else summary.good_points(view.cell)
        for point in points:
            load = point.load.label if len(points) > 1 else None
            place = joined(among(by_test, view.cell.test), load)
            series.setdefault(view.column, {})[place] = point
    if len(rated) > 1:
        yield Part(charts=list(_by_figure(series, len(by_test) == 1)))
        for test, same in by_test.items() if is_contest else [("", rated)]:
            if charts := list(_outside_curves(same)):
                yield Part(test, charts=charts)


def whiskers(spreads: Sequence[Spread | None]) -> dict[str, Any]:
    """From the lowest to the highest of the repeats."""
    return {
        "visible": any(spread and spread.count > 1 for spread in spreads),
        "array": [spread and spread.max - spread.mean for spread in spreads],
        "arrayminus": [spread and spread.mean - spread.min for spread in spreads],
        "thickness": 1,
    }


def bars(title: str, unit: str, names: Sequence[str]) -> Chart:
    """For horizontal bars with these names."""
    chart = Chart(title, unit, "", wide=max(map(len, names)) > 36, height=110 + 26 * len(names))
    chart.axis("y", type="category", autorange="reversed", ticksuffix=" ")
    return chart


def _by_figure(series: Mapping[str, Mapping[str, Point]], is_one_test: bool) -> Iterator[Chart]:
    """Each contender's points by their places: a line over one test's loads, or else bars."""
    places = list(dict.fromkeys(place for points in series.values() for place in points))
    by_name = dict(zip(short_names(list(series)), series.values(), strict=True))
    if len(places) == 1:
        places = list(by_name)
        by_name = {"": {name: p for name, points in by_name.items() for p in points.values()}}
    for title, unit, value, spread in _MEASURES:
        is_lines = is_one_test and len(by_name) > 1
        chart = Chart(title, "Load (as asked)", unit) if is_lines else bars(title, unit, places)
        for i, (name, points) in enumerate(by_name.items()):
            values = [value(point) for point in points.values()]
            reach = whiskers([point.spread.get(spread) for point in points.values()])
            if is_lines:
                chart.line(name, list(points), values, error_y=reach)
                chart.axis("x", type="category")
            else:
                colour = page.COLOURS[(3 + 2 * i) % len(page.COLOURS)]  # whiskers show on the first
                y = list(points)
                chart.bar(colour, name=name, orientation="h", x=values, y=y, error_x=reach)
                chart.height += 14 * len(places) if i else 0
        if any(value(point) for points in by_name.values() for point in points.values()):
            yield chart


def _outside_curves(views: Sequence[View]) -> Iterator[Chart]:
    chart = Chart("Outside curves", IOPS, "Mean latency (µs)", wide=True)
    for view in views:
        if view.cell.demand:
            curve = view.cell.demand.outside
            x, y = [point.iops for point in curve], [point.lat_us for point in curve]
            chart.line(view.column or view.title, x, y, text=[point.label for point in curve])
    chart.log_if_wide("y")
    if len(chart.traces) > 1:
        yield chart


def _scaling(views: Sequence[View]) -> Iterator[tuple[str, list[Chart]]]:
    """Against the target's cores, and against each test's own axis."""
    by_cores = _by_target_cores(views)
    if any(len(line) > 1 for line in by_cores.values()):
        yield "the target's cores", list(_scaling_charts("Target cores (count)", by_cores))
    for axis, same in grouped(views, lambda view: view.test.axis).items():
        series = {
            view.title: [(getattr(p.load, axis) or 1, p) for p in summary.good_points(view.cell)]
            for view in same
            if axis
        }
        if axis and any(len(line) > 1 for line in series.values()):
            charts = list(_scaling_charts(_AXES[axis], series))
            charts += [_per_thread(series)] if axis == "threads" else []
            yield _AXES[axis].partition(" (")[0].lower(), charts


def _by_target_cores(views: Sequence[View]) -> Series:
    """A narrowed target keeps all its poll groups, so its results get lines of their own."""
    counted = [v for v in views if v.cell.cores_by and v.best and not v.results.plan.rank]
    lines = grouped(counted, lambda v: joined(v.cell.test, v.where, _narrowed(v)))
    series = {
        name: sorted(
            ((v.cell.target_cores or 0, v.best) for v in same if v.best), key=lambda p: p[0]
        )
        for name, same in lines.items()
    }
    return {name: line for name, line in series.items() if len(dict(line)) == len(line)}


def _narrowed(view: View) -> str | None:
    return "narrowed" if view.cell.cores_by == "narrowed" else None


def _scaling_charts(x_title: str, series: Series) -> Iterator[Chart]:
    ticks = sorted({x for line in series.values() for x, _ in line})
    for title, unit, value, spread in _MEASURES:
        chart = Chart(title, x_title, unit, layout={"showlegend": True})
        for name, line in series.items():
            reach = whiskers([point.spread.get(spread) for _, point in line])
            chart.line(name, [x for x, _ in line], [value(p) for _, p in line], error_y=reach)
        chart.axis("x", tickvals=ticks, rangemode="normal")
        if any(y for trace in chart.traces for y in trace["y"]):
            yield chart


def _per_thread(series: Series) -> Chart:
    chart = Chart("IOPS per initiator core", _AXES["threads"], "IOPS per thread")
    for name, line in series.items():
        hosts = max((len(point.hosts) for _, point in line), default=0) or 1
        chart.line(name, [x for x, _ in line], [p.total.iops / x / hosts for x, p in line])
    chart.axis("x", tickvals=sorted({x for t in chart.traces for x in t["x"]}), rangemode="normal")
    return chart


def _in_sequence(views: Sequence[View]) -> list[Chart]:
    """Tests that ran to steady state one after another, against time and bytes written."""
    runs = [(view, run) for view in views for run in view.cell.runs if run.status == "ok"]
    seconds = list(itertools.accumulate(run.runtime_s or 0 for _, run in runs))
    written = list(itertools.accumulate(run.bytes_written or 0 for _, run in runs))
    time, unit_s = time_unit(seconds[-1])
    axes = [("IOPS against time", time, [value / unit_s for value in seconds])]
    if written[-1]:
        axes.append(("IOPS against bytes written", "Written (GB)", [v / 1e9 for v in written]))
    charts = [Chart(title, unit, IOPS, wide=True) for title, unit, _ in axes]
    for chart, (_, _, x) in zip(charts, axes, strict=True):
        for view in views:
            own = [i for i, (owner, _) in enumerate(runs) if owner is view]
            chart.line(view.cell.test, [x[i] for i in own], [runs[i][1].iops for i in own])
    return charts
