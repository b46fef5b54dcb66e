"""The charts of one test on one target."""

import math
from collections import Counter

from streammix import page, units
from streammix.analysis import steady
from streammix.analysis.demand import Demand, OperatingPoint
from streammix.analysis.figures import Figures
from streammix.analysis.latency import Histogram
from streammix.report.chart import BEHIND_TEXT, INK, IOPS, MOST_STREAMS, MUTED, Chart
from streammix.results import summary
from streammix.results.figure_table import TAIL
from streammix.results.schema import Cell, Point

_BINS_PER_DECADE = 16
_HOVER = "%{text}: %{x:,.0f} IOPS at %{y}<extra></extra>"


def demand_intensity(cell: Cell, demand: Demand) -> Chart:
    chart = Chart("Demand intensity", IOPS, "ART, the mean latency (µs)", wide=True, height=420)
    points = sorted(summary.operating_points(cell), key=lambda p: (p.threads, p.qd))
    crowded = {(p.load.threads, p.load.qd) for p in cell.points if p.oversubscribed}
    for threads in dict.fromkeys(point.threads for point in points):
        line = [point for point in points if point.threads == threads]
        symbols = ["circle-open" if (p.threads, p.qd) in crowded else "circle" for p in line]
        chart.line(
            units.plural(threads, "thread") + ("" if "circle" in symbols else " (oversubscribed)"),
            [point.iops for point in line],
            [point.lat_us for point in line],
            text=[point.label for point in line],
            hovertemplate=_HOVER,
            marker={"symbol": symbols, "size": 8},
        )
    chart.line(
        "outside curve",
        [point.iops for point in demand.outside],
        [point.lat_us for point in demand.outside],
        mode="lines",
        hoverinfo="skip",
        line={"color": "rgba(31, 35, 40, 0.18)", "width": 9, "dash": "solid"},
    )
    is_log = chart.log_if_wide("y")
    arrow = {"ay": -26, "arrowcolor": INK, "arrowwidth": 1, "standoff": 4}
    for name, point in key_points(demand).items():
        y = math.log10(point.lat_us) if is_log else point.lat_us
        font = {"weight": 700 if point == demand.max else 400}
        ax = 0 if point == demand.min else -60
        chart.note(name, point.iops, y, ax=ax, font=font, bgcolor=BEHIND_TEXT, **arrow)
    return chart


def key_points(demand: Demand) -> dict[str, OperatingPoint]:
    """A point that has several of the four names appears once."""
    names: dict[OperatingPoint, list[str]] = {}
    for name, point in demand.named().items():
        names.setdefault(point, []).append(name)
    return {f"{' = '.join(all_)}: {point.label}": point for point, all_ in names.items()}


def histograms(named: dict[str, Figures]) -> Chart:
    chart = Chart("Latency distribution", "Latency (µs)", "Share of I/Os (% per bin)")
    for name, found in named.items():
        if (histogram := found.latency.histogram) and histogram.bins:
            chart.line(name, *_coarse(histogram), mode="lines", line={"shape": "hvh"})
    if chart.log_if_wide("x"):
        chart.axis("x", dtick=1)
    return chart


def _coarse(histogram: Histogram) -> tuple[list[float], list[float]]:
    """In bins of equal width on a logarithmic axis."""
    counts: Counter[int] = Counter()
    for low, high, count in histogram.bins:
        counts[math.floor(math.log10((low + high) / 2000) * _BINS_PER_DECADE)] += count
    places = range(min(counts) - 1, max(counts) + 2)
    middles = [10 ** ((place + 0.5) / _BINS_PER_DECADE) for place in places]
    return middles, [100 * counts[place] / counts.total() for place in places]


def convergence(cell: Cell) -> Chart:
    load = summary.heaviest(point.load for point in cell.points)
    chart = Chart(f"Steady-state convergence at {load.label}", "Round (number)", IOPS)
    history = summary.convergence(cell, load)
    chart.line(load.label, [round_ for round_, _ in history], [iops for _, iops in history])
    chart.axis("x", dtick=max(1, len(history) // 12), rangemode="normal")
    if window := cell.steady:
        ends = [window.first_round, window.last_round]
        low, high = (window.mean * (1 + side * steady.RANGE_LIMIT / 2) for side in (-1, 1))
        grey = {"color": MUTED, "width": 1}
        chart.line(
            "window's mean", ends, [window.mean] * 2, mode="lines", line=grey | {"dash": "dash"}
        )
        band = {"fill": "toself", "fillcolor": "rgba(17, 119, 51, 0.12)", "hoverinfo": "skip"}
        corners = [*ends, *ends[::-1]], [low, low, high, high]
        chart.line("±10%", *corners, mode="none", **band)
    return chart


def shares(point: Point) -> Chart:
    streams = point.streams[:MOST_STREAMS]
    chart = Chart("Shares of the streams", "Stream (size:pattern)", "Share of I/Os (%)")
    columns = {
        "asked": ([s.asked_share for s in streams], page.GREY),
        "achieved": ([s.share for s in streams], page.COLOURS[0]),
    }
    for name, (values, colour) in columns.items():
        percents = [None if value is None else 100 * value for value in values]
        chart.bar(colour, name=name, x=[s.name for s in streams], y=percents)
    chart.axis("x", type="category")
    return chart


def tails(point: Point) -> Chart:
    chart = Chart("Latency to five nines", "Percentile (%)", "Latency (µs)", wide=True)
    marks = [name[1:] for name in TAIL] + ["max"]
    for stream in point.streams[:MOST_STREAMS]:
        chart.line(stream.name, marks, [stream.latency[name] for name in (*TAIL, "max")])
    chart.axis("x", type="category", categoryarray=marks)
    chart.log_if_wide("y")
    return chart
