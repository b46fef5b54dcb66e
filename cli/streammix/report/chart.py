"""A Plotly figure as plain data, with a unit on each axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from streammix import page

Json = dict[str, Any]

IOPS = "IOPS (I/Os per second)"
_DASHES = ("solid", "dash", "dot")
# Values that span more than this ratio are easier to read on a logarithmic axis.
_LOG_RATIO = 30


@dataclass
class Chart:
    """`x` and `y` are the axes' titles, and `layout` is Plotly's."""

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
        layout: Json = {"hovermode": "closest"} | self.layout
        for which, title in (("xaxis", self.x), ("yaxis", self.y)):
            plain: Json = {"title": {"text": title}, "rangemode": "tozero"}
            if title.endswith("(µs)"):  # "20k µs" reads badly
                plain["tickformat"] = ",~f"
            layout[which] = plain | self.layout.get(which, {})
        if not self.wide:
            layout["legend"] = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}
        return {"data": self.traces, "layout": layout}
