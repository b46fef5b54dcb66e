"""The charts against time: of a run's intervals, and of a timeline's steps."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from streammix import page, units
from streammix.report.chart import IOPS, Chart
from streammix.report.trend import Heat, Line
from streammix.results.intervals import Series
from streammix.results.schema import Cell, Point

_INK = "#1f2328"
_DOTS = {"color": _INK, "dash": "dot", "width": 1.5}
_MOST_STREAMS = 18
_MOST_MARKS = 40
_MOST_LABELS = 4
# The rate in a run's last moments rests on too few I/Os.
_LEAST_SHARE_OF_INTERVAL = 0.5
_MARK_COLOURS = {"stall": "#bf8700", "outage": "#cf222e", "failover": "#0b5cad"}


@dataclass(frozen=True)
class Mark:
    kind: str
    start_s: float
    seconds: float


def time_unit(seconds: float) -> tuple[str, float]:
    if seconds > 3 * 3600:
        return "Time (h)", 3600
    return ("Time (min)", 60) if seconds > 600 else ("Time (s)", 1)


class _Panel(Chart):
    """Panels of the same length line up, one above the other."""

    def __init__(self, title: str, y: str, seconds: float, height: int = 260) -> None:
        x, self._unit_s = time_unit(seconds)
        super().__init__(title, x, y, wide=True, height=height)
        self._end_s = seconds
        self.axis("x", range=[0, seconds / self._unit_s])
        self.axis("y", automargin=False)
        legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}
        self.layout |= {"showlegend": True, "legend": legend, "margin": {"l": 84, "t": 30}}

    def times(self, seconds: Sequence[float]) -> list[float]:
        return [round(value / self._unit_s, 7) for value in seconds]

    def draw(self, name: str, values: Line, places: Sequence[int] = (), **more: Any) -> None:
        if values:
            x, y = values.at(places or values.extremes())
            style = {"shape": "hv", "width": 1.5, **more.pop("line", {})}
            x_ = self.times([*x, self._end_s])
            self.line(name, x_, [*y, y[-1]], mode="lines", line=style, **more)

    def mark(self, marks: Sequence[Mark], with_labels: bool) -> None:
        longest = sorted(marks, key=lambda mark: -mark.seconds)[:_MOST_MARKS]
        shapes, labels = self.layout.setdefault("shapes", []), []
        for mark in longest:
            x0, x1 = self.times([mark.start_s, mark.start_s + mark.seconds])
            colour = _MARK_COLOURS[mark.kind]
            band = {"type": "rect", "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1}
            shapes.append(band | {"fillcolor": colour, "opacity": 0.2, "line": {"color": colour}})
            place = {"x": x1, "xanchor": "left", "yref": "paper", "showarrow": False}
            height = 0.1 + 0.14 * list(_MARK_COLOURS).index(mark.kind)
            text = f"{mark.kind}, {units.pause(mark.seconds)}"
            labels.append(place | {"y": height, "text": text, "font": {"color": colour}})
        self.layout["annotations"] = labels[:_MOST_LABELS] if with_labels else []


def of_run(series: Series, point: Point | None) -> list[Chart]:
    """A failed run has no point."""
    lines: dict[str, Line] = defaultdict(Line)
    heat = Heat(len(series), series.interval_s)
    end_s, is_paced = 0.0, False
    for one in series:
        felt, end_s = one.total.latency, one.start_s + one.seconds
        is_paced |= one.offered_iops is not None
        if one.seconds >= _LEAST_SHARE_OF_INTERVAL * series.interval_s:
            lines["served"].add(one.start_s, one.total.iops)
            lines["offered"].add(one.start_s, one.offered_iops)
        for name in ("p50", "p99", "max"):
            lines[name].add(one.start_s, felt[name])
        lines["errors"].add(one.start_s, one.total.errors or None)
        heat.add(one.start_s, felt.histogram)

    rates = _Panel("IOPS by interval", IOPS, end_s)
    rates.draw("served", lines["served"])
    rates.draw("offered", lines["offered"], line=_DOTS)
    _add_errors(rates, lines["errors"])
    since = "from when each I/O was due" if is_paced else "from submission"
    latency = _Panel(f"Latency, {since}", "Latency (µs)", end_s)
    latency.draw("p50", lines["p50"])
    latency.draw("p99", lines["p99"])
    latency.draw("max", lines["max"], line={"color": page.GREY, "width": 1})
    latency.log_if_wide("y")
    panels = [rates, _cores(point, end_s), latency, *([_heat_map(heat, end_s)] if heat else [])]
    marks = [Mark("stall", stall.start_s, stall.seconds) for stall in series.stalls()]
    marks += [Mark("outage", one.start_s, one.seconds) for one in (point.outages if point else ())]
    marks += [Mark("failover", f.start_s, f.stall_s) for f in (point.failovers if point else ())]
    for panel in panels:
        panel.mark(marks, with_labels=panel is rates)
    return [panel for panel in panels if panel.traces]


def _cores(point: Point | None, end_s: float) -> _Panel:
    panel = _Panel("The target's cores", "Cores", end_s, height=200)
    course = point.cores.over_time if point and point.cores else []
    occupied, busy = Line(), Line()
    for start_s, _, awake, at_work in course:
        occupied.add(start_s, awake)
        busy.add(start_s, at_work)
    for line in (occupied, busy) if course else ():
        for value in line.values[-1], None:  # where the samples end, so does the line
            line.add(course[-1][0] + course[-1][1], value)
    panel.draw("occupied", occupied)
    panel.draw("busy", busy, line=_DOTS)
    return panel


def _add_errors(panel: _Panel, errors: Line) -> None:
    starts, counts = errors.at(errors.extremes()) if errors else ([], [])
    found = {start: count for start, count in zip(starts, counts, strict=True) if count}
    if found:
        panel.line(
            "errors",
            panel.times(list(found)),
            [0] * len(found),
            mode="markers",
            cliponaxis=False,
            marker={"symbol": "x", "size": 9, "color": _MARK_COLOURS["outage"]},
            text=[units.plural(round(count), "failed I/O") for count in found.values()],
        )


def _heat_map(heat: Heat, end_s: float) -> _Panel:
    """The shade goes by the logarithm of the count, so that a single slow I/O shows."""
    panel = _Panel("I/Os by latency: darker is more", "Latency (µs)", end_s, height=280)
    times, latencies, counts = heat.grid()
    panel.traces.append(
        {
            "type": "heatmap",
            "x": panel.times(times),
            "y": latencies,
            "z": [[round(math.log10(n), 2) if n else None for n in row] for row in counts],
            "customdata": counts,
            "zmin": 0,
            "colorscale": [[0, "#c9d7f2"], [0.5, "#5f7fcb"], [1, "#1b1150"]],
            "showscale": False,
            "hoverongaps": False,
            "hovertemplate": "%{customdata:,} I/Os near %{y:,.0f} µs<extra></extra>",
        }
    )
    is_wide = latencies[-1] > 2000 * latencies[0]
    panel.axis("y", type="log", dtick=1 if is_wide else "D2", tickformat=",~f")
    return panel


def of_steps(cell: Cell) -> Iterator[Chart]:
    """A line for each scale of the depth or pace; then the first one's streams, stacked."""
    runs = {point.load.label: _step_lines(point) for point in cell.points if point.steps}
    name, (first, streams) = next(iter(runs.items()))
    last = next(point.steps[-1] for point in cell.points if point.steps)
    end_s = last.start_s + last.seconds
    for title, unit, key in (
        ("IOPS over time", IOPS, "iops"),
        ("Latency over time", "Mean latency (µs)", "mean"),
        ("Queue depth over time", "Outstanding I/Os (mean)", "qd"),
    ):
        panel = _Panel(title, unit, end_s)
        for label, (lines, _) in runs.items():
            panel.draw(label, lines[key])
        panel.draw(f"{name}, asked", first[f"asked_{key}"], line=_DOTS)
        if unit != IOPS:
            panel.log_if_wide("y")
        yield panel
    panel = _Panel(f"Streams over time at {name}", IOPS, end_s, height=360)
    places = first["iops"].extremes()
    for stream, line in streams.items():
        panel.draw(stream, line, places, stackgroup="all", line={"width": 0.5})
    yield panel


def _step_lines(point: Point) -> tuple[dict[str, Line], dict[str, Line]]:
    lines: dict[str, Line] = defaultdict(Line)
    streams = {stream.name: Line() for stream in point.streams[:_MOST_STREAMS]}
    for step in point.steps:
        for key in ("iops", "asked_iops", "qd", "asked_qd"):
            lines[key].add(step.start_s, getattr(step, key))
        lines["mean"].add(step.start_s, step.total.latency["mean"])
        rates: dict[str, float] = defaultdict(float)
        for stream in step.streams:
            rates[stream.name] += stream.iops
        for name, line in streams.items():
            line.add(step.start_s, rates[name])
    return lines, streams
