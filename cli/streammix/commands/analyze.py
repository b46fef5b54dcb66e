"""streammix analyze: a sweep's arithmetic on anyone's measurements."""

import argparse
from pathlib import Path

import msgspec

from streammix import units
from streammix.analysis import demand, steady
from streammix.errors import BadInput
from streammix.report.content import Table
from streammix.report.terminal import table_text
from streammix.results import measurements


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("points", type=Path, metavar="POINTS.csv", help="threads,qd,iops; maybe round and lat_us")
    add("--json", action="store_true", help="print JSON")
    add(
        "--peak-share",
        type=float,
        default=demand.DEFAULT_PEAK_SHARE,
        metavar="SHARE",
        help="Max is the quickest point that reaches this share of the peak IOPS (%(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    if not 0 < args.peak_share <= 1:
        raise BadInput("--peak-share must be above 0 and at most 1, such as 0.95")
    window, points = measurements.window_and_points(measurements.read(args.points))
    found = demand.analyze(points, args.peak_share) if points else None
    print(_as_json(window, found) if args.json else _as_text(window, found))
    return 0


def _as_json(window: steady.Window | None, found: demand.Demand | None) -> str:
    places = msgspec.to_builtins(found) or dict.fromkeys(demand.Demand.__struct_fields__)
    answer = {"steady": window.steady if window else None, **places, "window": window}
    return msgspec.json.format(msgspec.json.encode(answer), indent=2).decode()


def _as_text(window: steady.Window | None, found: demand.Demand | None) -> str:
    verdict = window.describe() if window else f"steady state takes {steady.WINDOW} rounds to tell"
    if found is None:
        return f"{verdict}\nno point did any I/O"
    rows = [
        {
            "Point": name,
            "Load": p.label,
            "IOPS": f"{p.iops:,.0f}",
            "mean µs": units.number(p.lat_us),
        }
        for name, p in found.named().items()
    ]
    best = found.max
    return (
        f"{table_text(Table(rows))}\n\n"
        f"outside curve: {' '.join(point.label for point in found.outside)}\n{verdict}\n"
        f"best operating point: {best.label}, {units.iops(best.iops)} IOPS "
        f"at {units.latency(best.lat_us)}"
    )
