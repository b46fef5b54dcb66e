"""The figures of a point. Tables, CSV files, charts, spreads and comparisons follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from streammix import units
from streammix.analysis.figures import Figures
from streammix.results.schema import Point

TAIL = ("p50", "p99", "p99.9", "p99.99", "p99.999")


def _whole(value: float) -> str:
    return f"{value:,.0f}"


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A figure of any I/Os (`of_ios`), or one that only a whole point has (`of_point`).

    It is in tables if it has a `heading`, in the CSV files if it has a `column`, and drawn side
    by side if it has an `axis`. `spread` is its key in a point's spreads. With `more_is_better`
    it is compared, and needs a field in Reading.
    """

    of_ios: Callable[[Figures], float | None] | None = None
    of_point: Callable[[Point], float | None] | None = None
    show: Callable[[float], str] = units.latency
    heading: str | None = None
    column: str | None = None
    axis: str | None = None
    spread: str | None = None
    more_is_better: bool | None = None

    def of(self, source: Point | Figures) -> float | None:
        if self.of_ios:
            return self.of_ios(source.total if isinstance(source, Point) else source)
        return self.of_point(source) if self.of_point and isinstance(source, Point) else None


def _latency(name: str) -> Figure:
    return Figure(of_ios=lambda ios: ios.latency[name], heading=name)


def _once_sent(name: str) -> Figure:
    column = "lat_us" if name == "mean" else f"{name}_us"
    return Figure(of_ios=lambda ios: ios.once_sent[name], column=column)


def _from_due(name: str) -> Figure:
    column = f"due_{_once_sent(name).column}"
    return Figure(of_ios=lambda ios: ios.latency[name] if ios.due_lat_us else None, column=column)


def _cores(name: str, heading: str, column: str) -> Figure:
    return Figure(
        of_point=lambda p: getattr(p.cores, name) if p.cores else None,
        show="{:.2f}".format,
        heading=heading,
        column=column,
    )


FIGURES = {
    "offered": Figure(
        of_point=lambda p: p.offered_iops, show=_whole, heading="Offered", column="offered_iops"
    ),
    "iops": Figure(
        of_ios=lambda ios: ios.iops,
        show=_whole,
        heading="IOPS",
        column="iops",
        axis="IOPS (I/Os per second)",
        spread="iops",
        more_is_better=True,
    ),
    "bandwidth": Figure(
        of_ios=lambda ios: ios.bytes_per_s / 1e6,
        show=units.number,
        heading="MB/s",
        column="mb_per_s",
        axis="Bandwidth (MB/s)",
    ),
    "mean": replace(
        _latency("mean"), axis="Mean latency (µs)", spread="lat_us", more_is_better=False
    ),
    "p50": _latency("p50"),
    "p99": replace(_latency("p99"), axis="p99 latency (µs)", more_is_better=False),
    **{name: _latency(name) for name in (*TAIL[2:], "max")},
    "p99 once sent": Figure(
        of_ios=lambda ios: ios.once_sent["p99"] if ios.due_lat_us else None, heading="p99 once sent"
    ),
    **{f"sent {name}": _once_sent(name) for name in ("mean", *TAIL, "max")},
    **{f"due {name}": _from_due(name) for name in ("mean", *TAIL, "max")},
    "occupied": _cores("occupied", "Cores occupied", "cores_occupied"),
    "busy": _cores("busy", "Cores busy", "cores_busy"),
    "host": _cores("host", "Host CPU", "host_cpu"),
    "cpu_per_io": Figure(
        of_point=lambda p: p.cpu_per_io_us,
        heading="CPU an I/O",
        column="cpu_per_io_us",
        more_is_better=False,
    ),
    "iops_per_core": Figure(
        of_point=lambda p: p.iops_per_core,
        show=_whole,
        heading="IOPS per core",
        column="iops_per_core",
        axis="IOPS per core of the target's host",
        spread="iops_per_core",
    ),
}
COMPARED = {key: figure for key, figure in FIGURES.items() if figure.more_is_better is not None}
