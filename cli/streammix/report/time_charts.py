"""The charts against time: of a run's intervals, and of a timeline's steps."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from streammix import page, units
from streammix.analysis import stages
from streammix.analysis.figures import Figures
from streammix.report import events, stage_charts
from streammix.report.chart import INK, IOPS, MOST_STREAMS, MUTED, Chart, Json
from streammix.report.trend import MOST_POINTS, Heat, Line
from streammix.results.intervals import Series
from streammix.results.schema import Acted, Cell, Outage, Point, Stall

_DOTS = {"color": INK, "dash": "dot", "width": 1.5}
_STYLES: dict[str, Json] = {
    "served": {"color": page.COLOURS[0], "dash": "solid"},
    "offered": _DOTS,
    "p50": {"color": page.COLOURS[0], "dash": "solid"},
    "p99": {"color": page.COLOURS[1], "dash": "solid"},
    "max": {"color": page.GREY, "dash": "solid", "width": 1},
}
_BEHIND_TEXT = "rgba(255, 255, 255, 0.8)"
_MOST_MARKS = 40
_MOST_LABELS = 4
_FEWEST_STRETCHES = 100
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
    """Panels of the same length line up, one above the other, and zoom together."""

    def __init__(self, title: str, y: str, seconds: float, height: int = 260) -> None:
        x, self._unit_s = time_unit(seconds)
        super().__init__(title, x, y, wide=True, height=height)
        self._end_s = seconds
        self.axis("x", range=[0, seconds / self._unit_s])
        self.axis("y", automargin=False, fixedrange=True)
        self.layout |= {"showlegend": True, "margin": {"l": 84, "t": 36}, "meta": {"isTime": True}}

    def times(self, seconds: Sequence[float]) -> list[float]:
        return [round(value / self._unit_s, 7) for value in seconds]

    def draw(self, name: str, values: Line, places: Sequence[int] = (), **more: Any) -> None:
        if values:
            x, y = values.at(places or values.extremes())
            style = {"shape": "hv", "width": 1.5, **more.pop("line", {})}
            x_ = self.times([*x, self._end_s])
            self.line(name, x_, [*y, y[-1]], mode="lines", line=style, **more)

    def mark(self, marks: Sequence[Mark], labels: int) -> None:
        """So many of the longest get a label."""
        longest = sorted(marks, key=lambda mark: -mark.seconds)[:_MOST_MARKS]
        for i, mark in enumerate(longest):
            x0, x1 = self.times([mark.start_s, mark.start_s + mark.seconds])
            colour = _MARK_COLOURS[mark.kind]
            self.shape("rect", x0, x1, fillcolor=colour, opacity=0.2, line={"color": colour})
            if i < labels:
                is_late = mark.start_s + mark.seconds > 0.6 * self._end_s
                x, side = (x0, "right") if is_late else (x1, "left")
                text = f"{mark.kind}, {units.pause(mark.seconds)}"
                style = {"xanchor": side, "font": {"color": colour}, "bgcolor": _BEHIND_TEXT}
                self.label(text, x, 0.1 + 0.14 * i, **style)

    def mark_actions(self, actions: Sequence[Acted]) -> None:
        """By their numbers in the table of what happened."""
        style = {"yanchor": "top", "bgcolor": MUTED, "font": {"color": "#fff", "size": 10}}
        for number, action in enumerate(actions[:_MOST_MARKS], 1):
            (x,) = self.times([action.start_s])
            self.shape("line", x, x, line={"color": MUTED, "width": 1, "dash": "dash"})
            self.label(str(number), x, 1, hovertext=action.text, **style)


def of_run(series: Series, point: Point | None, actions: Sequence[Acted]) -> list[Chart]:
    """A failed run has no point. The lines of single streams are shown when one is chosen."""
    lines: dict[str, dict[str, Line]] = defaultdict(lambda: defaultdict(Line))
    total, heat = lines[""], Heat(len(series), series.interval_s)
    spent: dict[stages.Name, Line] = {name: Line() for name in stages.OF_THE_ENGINE}
    whole = Line()
    end_s, is_paced = 0.0, False
    for one in series:
        end_s = one.start_s + one.seconds
        is_paced |= one.offered_iops is not None
        is_whole = one.seconds >= _LEAST_SHARE_OF_INTERVAL * series.interval_s
        _add(total, one.start_s, one.total, is_whole)
        for stream in one.streams if one.streams[1:] else ():
            if stream.name in lines or len(lines) <= MOST_STREAMS:
                _add(lines[stream.name], one.start_s, stream, is_whole)
        if is_whole:
            total["offered"].add(one.start_s, one.offered_iops)
        total["errors"].add(one.start_s, one.total.errors or None)
        means = stages.times(one.stages or [], "mean_us")
        whole.add(one.start_s, one.total.latency["mean"])
        for stage, line in spent.items():
            line.add(one.start_s, means.get(stage))
        heat.add(one.start_s, one.total.latency.histogram)

    rates = _Panel("IOPS by interval", IOPS, end_s)
    since = "from when each I/O was due" if is_paced else "from submission"
    latency = _Panel(f"Latency, {since}", "Latency (µs)", end_s)
    for name, own in lines.items():
        stretches = max(MOST_POINTS // len(lines), _FEWEST_STRETCHES) if name else MOST_POINTS
        for key, style in _STYLES.items():
            if own[key]:
                panel = rates if key in ("served", "offered") else latency
                places = own[key].extremes(stretches)
                panel.draw(key, own[key], places, line=style, meta={"stream": name})
    _add_errors(rates, total["errors"])
    latency.log_if_wide("y")
    panels = [rates, _cores(point, end_s), latency, _stages(spent, whole, end_s)]
    if heat:
        panels.append(_heat_map(heat, end_s))
    marks = _marks(series, point)
    for panel in panels:
        panel.mark(marks, labels=_MOST_LABELS if panel is rates else 0)
        panel.mark_actions(actions)
    return [panel for panel in panels if panel.traces]


def _add(lines: dict[str, Line], start_s: float, found: Figures, is_whole: bool) -> None:
    if is_whole:
        lines["served"].add(start_s, found.iops)
    for name in ("p50", "p99", "max"):
        lines[name].add(start_s, found.latency[name])


def _marks(series: Series, point: Point | None) -> list[Mark]:
    """A failover stands for the stall and the outage that came with it."""
    failovers, outages = (point.failovers, point.outages) if point else ([], [])
    pauses: dict[str, Sequence[Stall | Outage]] = {"stall": series.stalls(), "outage": outages}
    return [Mark("failover", one.start_s, one.stall_s) for one in failovers] + [
        Mark(kind, one.start_s, one.seconds)
        for kind, found in pauses.items()
        for one in found
        if not events.is_failover(one, failovers)
    ]


def _stages(spent: dict[stages.Name, Line], whole: Line, end_s: float) -> _Panel:
    """The target tells its own stages only for a whole run, so here they are one."""
    title = "Where the mean I/O spent its time, as the initiator saw it"
    panel = _Panel(title, "Latency (µs)", end_s)
    places = whole.extremes() if whole else []
    for stage, line in spent.items():
        style = {"width": 0.5, "color": stage_charts.colour(stage)}
        panel.draw(stage, line, places, stackgroup="all", line=style, meta={"stream": ""})
    return panel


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
            "meta": {"stream": ""},
            "x": panel.times(times),
            "y": latencies,
            "z": [[round(math.log10(n), 2) if n else None for n in row] for row in counts],
            "customdata": counts,
            "zmin": 0,
            "colorscale": [[0, "#c9d7f2"], [0.5, "#5f7fcb"], [1, "#1b1150"]],
            "showscale": False,
            "hoverongaps": False,
            "hovertemplate": "%{customdata:,} I/Os near %{y}<extra></extra>",
        }
    )
    is_wide = latencies[-1] > 2000 * latencies[0]
    panel.axis("y", type="log", dtick=1 if is_wide else "D2")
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
    streams = {stream.name: Line() for stream in point.streams[:MOST_STREAMS]}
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
