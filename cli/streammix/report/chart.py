"""A Plotly figure as plain data, with a unit on each axis."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from streammix import page, units

Json = dict[str, Any]

IOPS = "IOPS (I/Os per second)"
INK = "#1f2328"
MUTED = "#59636e"
BEHIND_TEXT = "rgba(255, 255, 255, 0.85)"
BAD, GOOD = "#b3261e", "#117733"
MOST_STREAMS = 18
_DASHES = ("solid", "dash", "dot")
# Values that span more than this ratio are easier to read on a logarithmic axis.
_LOG_RATIO = 30
_MICROSECONDS = " (µs)"


@dataclass
class Chart:
    """`x` and `y` are the axes' titles, and `layout` is Plotly's.

    An axis whose title ends in "(µs)" takes its values in µs. Its ticks, and its value in a
    hovertemplate, then carry their own units, from µs to s.
    """

    title: str
    x: str
    y: str
    traces: list[Json] = field(default_factory=list)
    layout: Json = field(default_factory=dict)
    wide: bool = False
    height: int = 360

    def line(self, name: str, x: Sequence[Any], y: Sequence[Any], **more: Any) -> None:
        lap, i = divmod(len(self.traces), len(page.COLOURS))
        style = {"color": page.COLOURS[i], "dash": _DASHES[lap % len(_DASHES)]}
        trace = {"type": "scatter", "mode": "lines+markers", "name": name, "x": x, "y": y}
        self.traces.append(trace | more | {"line": style | more.get("line", {})})

    def bar(self, colour: str | list[str], **more: Any) -> None:
        self.traces.append({"type": "bar", "marker": {"color": colour}} | more)

    def shape(self, kind: str, x0: float, x1: float, **more: Any) -> None:
        """A "rect" or a "line". Without `y0` and `y1` it has the height of the plot."""
        height = {} if "y0" in more else {"yref": "paper", "y0": 0, "y1": 1}
        shape = {"type": kind, "x0": x0, "x1": x1} | height | more
        self.layout.setdefault("shapes", []).append(shape)

    def note(self, text: str, x: float, y: float, **more: Any) -> None:
        """With an arrow to that point."""
        self.layout.setdefault("annotations", []).append({"text": text, "x": x, "y": y} | more)

    def label(self, text: str, x: float, height: float, **more: Any) -> None:
        """At this share of the plot's height."""
        self.note(text, x, height, yref="paper", showarrow=False, **more)

    @property
    def streams(self) -> list[str]:
        """Those that the reader can choose. A trace's `meta` names its stream, or "" for all."""
        return [name for trace in self.traces if (name := trace.get("meta", {}).get("stream"))]

    def axis(self, which: str, **options: Any) -> None:
        self.layout.setdefault(f"{which}axis", {}).update(options)

    def log_if_wide(self, which: str) -> bool:
        values = [value for trace in self.traces for value in trace[which] if value]
        is_wide = bool(values) and max(values) > _LOG_RATIO * min(values)
        if is_wide:
            ticks = "D2" if max(values) < 2000 * min(values) else 1
            self.axis(which, type="log", dtick=ticks, tickformat=",~f")
        return is_wide

    def to_plotly_json(self) -> Json:
        traces = [dict(trace) for trace in self.traces]
        layout: Json = {"hovermode": "closest"} | copy.deepcopy(self.layout)
        for which, title in (("x", self.x), ("y", self.y)):
            plain = {"title": {"text": title.removesuffix(_MICROSECONDS)}, "rangemode": "tozero"}
            layout[f"{which}axis"] = plain | layout.get(f"{which}axis", {})
            if title.endswith(_MICROSECONDS):
                _to_seconds(which, traces, layout)
        return {"data": traces, "layout": layout}


def _to_seconds(which: str, traces: Sequence[Json], layout: Json) -> None:
    """Plotly can then give each tick the prefix that suits it, at any zoom."""

    def scaled(values: Sequence[float | None]) -> list[float | None]:
        return [us and float(f"{us / 1e6:.5g}") for us in values]

    axis = layout[f"{which}axis"]
    axis |= {"tickformat": ".3~s", "hoverformat": ".3~s", "ticksuffix": "s"}
    if axis.get("type") == "log":  # Plotly would leave the unit off the ticks between decades
        firsts = (1, 2, 5) if axis.pop("dtick", 1) == "D2" else (1,)
        ticks = [first * 10.0**power for power in range(-1, 10) for first in firsts]
        axis |= {"tickvals": scaled(ticks), "ticktext": [units.latency(us) for us in ticks]}
    for trace in traces:
        trace[which] = scaled(trace[which])
        if reach := trace.get(f"error_{which}"):
            ends = {key: scaled(reach[key]) for key in ("array", "arrayminus")}
            trace[f"error_{which}"] = reach | ends
    for shape in layout.get("shapes", ()):
        if shape.get(f"{which}ref") != "paper":
            shape |= {key: shape[key] / 1e6 for key in (f"{which}0", f"{which}1")}
    for note in layout.get("annotations", ()):
        if note.get(f"{which}ref") != "paper":  # on a log axis, its place is a logarithm
            note[which] = note[which] - 6 if axis.get("type") == "log" else note[which] / 1e6
