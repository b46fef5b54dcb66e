"""The chart and the table of curves: a line for each target, and a row for each run."""

import math
from collections.abc import Iterator, Sequence

from streammix import page, units
from streammix.analysis.stages import Stage
from streammix.questions import verdicts
from streammix.questions.curve.line import Line
from streammix.questions.curve.rungs import Rung
from streammix.report import stage_charts, tables
from streammix.report.chart import BAD, BEHIND_TEXT, Chart
from streammix.results.views import among, joined

_SYMBOLS = {True: "circle", False: "x", None: "circle-open"}
_VERDICTS = {True: "held", False: "missed", None: "not judged"}
_OF_CPU = ("occupied", "busy", "host", "cpu_per_io", "iops_per_core")
_LEFT_OUT = ("mean", "p99.9", "p99.99", "p99.999", "p99 once sent", *_OF_CPU)
_LOG_RATIO = 10  # over a narrower span, a logarithmic axis would have hardly a tick
LEGEND = "Each mark is a run: a dot held, a cross missed, and a ring could not be judged."


def amount(rung: Rung) -> str:
    return f"{rung.level:g}×" if rung.load.speed else f"{units.iops(rung.level)} IOPS"


def _verdict(line: Line, rung: Rung) -> str:
    return "the answer" if rung is line.answer else _VERDICTS[rung.held]


def _is_by_speed(lines: Sequence[Line]) -> bool:
    return all(rung.load.speed for line in lines for rung in line.rungs)


def _load_title(lines: Sequence[Line]) -> str:
    return f"Offered load ({'× the workload' if _is_by_speed(lines) else 'IOPS'})"


def chart(lines: Sequence[Line]) -> Chart:
    first, limit = lines[0], lines[0].drawn
    name = limit.subject if limit else "p99"
    by_speed = _is_by_speed(lines)
    subject = first.curve.subject or first.views[0].cell.test
    title = f"{name} against load" + (f"; 1× is {subject}" if by_speed else "")
    found = Chart(title, _load_title(lines), f"{name} from when due (µs)", wide=True, height=400)
    heights = [us for line in lines for rung in line.rungs if (us := first.shown(rung)[1])]
    heights += [limit.bound] if limit else []
    if is_log := bool(heights) and max(heights) > _LOG_RATIO * min(heights):
        found.axis("y", type="log", dtick="D2")
    for number, line in enumerate(lines):
        colour = page.COLOURS[number % len(page.COLOURS)]
        x = [r.level if by_speed else r.load.iops or r.offered_iops for r in line.rungs]
        y = [first.shown(rung)[1] for rung in line.rungs]
        found.line(
            line.name,
            x,
            y,
            text=[joined(r.points[0].headline, _verdict(line, r)) for r in line.rungs],
            hovertemplate="%{text}<extra></extra>",
            marker={"symbol": [_SYMBOLS[rung.held] for rung in line.rungs], "size": 8},
        )
        if line.answer and (height := y[i := line.rungs.index(line.answer)]):
            arrow = {"ax": 45, "ay": 35, "arrowcolor": colour, "standoff": 5}
            style = {"font": {"color": colour, "weight": 700}, "bgcolor": BEHIND_TEXT}
            place = math.log10(height) if is_log else height
            found.note(amount(line.answer), x[i], place, **arrow, **style)
            if line.found and line.found.high:
                band = {"layer": "below", "line": {"width": 0}, "fillcolor": colour, "opacity": 0.1}
                found.shape("rect", x[i], x[i] * line.found.high / line.answer.level, **band)
    if limit:
        text, y0 = f"limit: {limit.show(limit.bound)}", limit.bound
        label = {"text": text, "textposition": "start", "yanchor": "bottom", "font": {"color": BAD}}
        dashes = {"color": BAD, "dash": "dash", "width": 1.5}
        found.shape("line", 0, 1, xref="paper", y0=y0, y1=y0, line=dashes, label=label)
    found.layout["showlegend"] = len(lines) > 1
    return found


def stages(lines: Sequence[Line]) -> Iterator[Chart]:
    """Of the I/Os that the limit is about. A long run stands for the short one at its load."""
    for line in lines:
        limit = line.drawn
        is_mean = limit and (limit.statistic == "mean" or (limit.tail or 0) > 0.1)
        loads: dict[str, Sequence[Stage]] = {}
        for rung in sorted(line.rungs, key=lambda rung: (rung.level, rung.is_long)):
            if whys := [point.why for point in rung.points if point.why]:
                slowest = max(whys, key=lambda why: sum(one.tail_us for one in why.stages))
                loads[amount(rung)] = slowest.stages
        if loads:
            title, top_us = among(lines, line.name), 3 * limit.bound if limit else None
            yield stage_charts.against_load(
                title, _load_title([line]), loads, "mean_us" if is_mean else "tail_us", top_us
            )


def rows(lines: Sequence[Line]) -> Iterator[dict[str, str]]:
    """A job file's run has a row for each group, and its verdict in the first."""
    for line in lines:
        for rung in line.rungs:
            name, value = line.shown(rung)
            why = "" if rung.held else f": {verdicts.faults(rung.checks)}"
            for number, point in enumerate(rung.points):
                own = {name: units.latency(value), "Notes": _verdict(line, rung) + why}
                yield {
                    "Where": among(lines, line.name),
                    "Load": amount(rung).removesuffix(" IOPS"),
                    "Stream": point.load.group or "",
                    "For": units.duration(point.runtime_s),
                    **({} if number else own),
                    **tables.cells(point, _LEFT_OUT),
                }
