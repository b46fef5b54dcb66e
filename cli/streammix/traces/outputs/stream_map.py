"""The I/O stream map: a page with the streams stacked over time, IOPS and queue depth."""

import math
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from streammix import page, units
from streammix.traces.analysis.reuse import BLOCK, Reuse
from streammix.traces.analysis.trace import MAP_STREAMS, Steps, Trace
from streammix.traces.events import SECOND, Floats
from streammix.traces.outputs import habits, summary, timeline
from streammix.traces.workload import FUA_KEY

MAX_POINTS = 1500
_TIME_UNITS = (("h", 3600), ("min", 60), ("s", 1))


def html(trace: Trace, title: str, warnings: Sequence[str], fits: habits.Fits) -> str:
    steps = trace.steps
    per_point = math.ceil(len(steps.ios) / MAX_POINTS) if steps else 1
    colours = [*page.COLOURS[:MAP_STREAMS], *[page.GREY] * len(trace.streams)]
    rows = list(zip(trace.streams, colours, strict=False))
    return page.render(
        "stream_map.html",
        title=f"I/O stream map: {title}",
        origin=summary.origin(trace),
        facts=summary.facts(trace),
        warnings=warnings,
        plot=_plot(trace, steps, per_point) if steps else None,
        hit_ratios=trace.reuse and _hit_ratios(trace.reuse, fits),
        sentences=habits.sentences(trace, fits),
        has_depth=steps is not None and steps.depth is not None,
        step=units.duration(steps.step_ns / SECOND) if steps else None,
        per_point=per_point,
        rows=rows[:MAP_STREAMS],
        more_rows=rows[MAP_STREAMS:],
        coverage=summary.coverage(trace.streams, len(trace.all_streams)),
    )


def _hit_ratios(reuse: Reuse, fits: habits.Fits) -> go.Figure:
    sizes = reuse.caches
    unit, length = ("GiB", 1 << 30) if sizes[-1] * BLOCK >= 2 << 30 else ("MiB", 1 << 20)
    curves = {"Trace": reuse.curve} | {f"Fitted {k}": fit.hit_ratios for k, fit in fits.items()}
    colours, dashes = ("#1f2328", *page.COLOURS), ("solid", "dash", "dot")
    plot = go.Figure()
    for (name, ratios), colour, dash in zip(curves.items(), colours, dashes, strict=False):
        line = {"color": colour, "dash": dash}
        plot.add_scatter(x=sizes * BLOCK / length, y=ratios.round(4), name=name, line=line)
    plot.update_xaxes(title_text=f"LRU cache ({unit})", rangemode="tozero", hoverformat=".3r")
    plot.update_yaxes(title_text="Hit ratio", range=[0, 1.02], tickformat=".0%", hoverformat=".1%")
    return plot.update_layout(hovermode="x unified", margin_t=30)


def _plot(trace: Trace, steps: Steps, per_point: int) -> go.Figure:
    firsts = np.arange(0, len(steps.ios), per_point)
    seconds = np.add.reduceat(steps.seconds, firsts)
    ios = np.add.reduceat(steps.ios, firsts, dtype=float)
    totals = ios.sum(axis=1)
    edges = np.append(0, np.cumsum(seconds))
    unit, length = next((u for u in _TIME_UNITS if edges[-1] >= 5 * u[1]), _TIME_UNITS[-1])
    depths = timeline.depths(steps)

    heights = [3, 1.3] if depths is None else [3, 1.3, 1.3]
    plot = make_subplots(
        len(heights), shared_xaxes=True, row_heights=heights, vertical_spacing=0.04
    )

    def draw(row: int, name: str, values: Floats, **style: object) -> None:
        held = np.append(values, values[-1]).round(3)  # a step lasts until the next edge
        line = go.Scatter(x=edges / length, y=held, name=name, mode="lines", line_shape="hv")
        plot.add_trace(line.update(style), row, 1)

    shown = trace.streams[:MAP_STREAMS]
    bands = [
        (s.name + FUA_KEY if FUA_KEY in s.keys else s.name, ios[:, i], page.COLOURS[i])
        for i, s in enumerate(shown)
    ]
    if (others := ios[:, len(shown) :].sum(axis=1)).any():
        bands.append(("all others", others, page.GREY))
    for name, counts, colour in bands:
        shares = 100 * counts / np.where(totals > 0, totals, 1)
        band = {"stackgroup": "streams", "fillcolor": colour, "hovertemplate": "%{y:.1f}%"}
        draw(1, name, shares, line={"color": colour, "width": 0}, **band)
    plain = {"showlegend": False, "line": {"color": "#1f2328", "width": 1.3}}
    draw(2, "IOPS", np.maximum.reduceat(steps.ios.sum(axis=1) / steps.seconds, firsts), **plain)
    if per_point > 1:
        draw(2, "Mean IOPS", totals / seconds, showlegend=False, line={"color": page.GREY})
    if depths is not None:
        draw(3, "Queue depth", np.maximum.reduceat(depths, firsts).astype(float), **plain)

    if trace.peak:
        place = {"x": trace.peak.at_s / length, "y": trace.peak.iops, "row": 2, "col": 1}
        plot.add_annotation(text="peak", ax=24, ay=-12, **place)

    plot.update_yaxes(title_text="Share of I/Os", ticksuffix="%", range=[0, 100], row=1)
    plot.update_yaxes(title_text="IOPS", rangemode="tozero", row=2)
    plot.update_yaxes(title_text="Queue depth", rangemode="tozero", row=3)
    plot.update_xaxes(range=[0, edges[-1] / length])
    plot.update_xaxes(title_text=f"Time ({unit})", row=len(heights))
    return plot.update_layout(hovermode="x unified", margin_t=30, legend_traceorder="reversed")
