"""Anyone's CSV of threads, qd and iops, for `streammix analyze`."""

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from streammix import dialect, files
from streammix.analysis import demand, steady
from streammix.analysis.demand import OperatingPoint
from streammix.errors import BadInput

LARGEST_BYTES = 16 << 20
_NEEDED = ("threads", "qd", "iops")
_COLUMNS = (*_NEEDED, "round", "lat_us")
_HEADER_WITHIN_LINES = 200


@dataclass(frozen=True)
class Measurement:
    threads: int
    qd: int
    round: int
    iops: float
    lat_us: float | None


def _names(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s_()\[\]-]+", "_", c.lower().replace("µ", "u")).strip("_#") for c in cells]


def read(path: Path) -> list[Measurement]:
    lines = files.read_text(path, "a table", LARGEST_BYTES).split("\n")
    header = dialect.find_row(lines[:_HEADER_WITHIN_LINES], lambda c: {*_NEEDED} <= {*_names(c)})
    if header is None:
        raise BadInput(f"{path}: no header with the columns {', '.join(_NEEDED)}")
    rows = list(_rows(path, lines, header))
    if not any(row.get("lat_us") for _, row in rows):
        for _, row in rows:
            row.pop("lat_us", None)
    found: dict[tuple[int, int, int], tuple[int, Measurement]] = {}
    for line, row in rows:
        try:
            one = _measurement(row, header.separator)
        except ValueError as error:
            raise BadInput(f"{path}, line {line}: {error}") from error
        first, _ = found.setdefault((one.threads, one.qd, one.round), (line, one))
        if first != line:
            raise BadInput(
                f"{path}, line {line}: T{one.threads}Q{one.qd} is on line {first} already; "
                "give one test's points, with a column `round` if they repeat"
            )
    if not found:
        raise BadInput(f"{path}: no measurements below the header")
    return [one for _, one in found.values()]


def _rows(
    path: Path, lines: Sequence[str], header: dialect.Row
) -> Iterator[tuple[int, dict[str, str]]]:
    names = _names(header.cells)
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise BadInput(f"{path}, line {header.index + 1}: there are two columns {name}")
    for number, line in enumerate(lines[header.index + 1 :], header.index + 2):
        cells = dialect.split(line, header.separator)
        if not line.strip(f' \t\x1a"{header.separator}') or line.lstrip().startswith("#"):
            continue
        if len(cells) > len(names):
            raise BadInput(f"{path}, line {number}: {len(cells)} cells under {len(names)} columns")
        row = dict(zip(names, cells, strict=False))
        if _names(cells) != names:
            yield number, {name: row.get(name, "") for name in _COLUMNS if name in names}


def _number(name: str, cell: str, separator: str) -> float:
    try:
        value = dialect.number(cell, separator)
    except ValueError as why:
        raise ValueError(f"{name} {cell!r} {why}" if cell else f"{name} is missing") from None
    if not (math.isfinite(value) and 0 <= value < 1e15):
        raise ValueError(f"{name} {cell!r} is out of range")
    return value


def _measurement(row: dict[str, str], separator: str) -> Measurement:
    values = {
        name: _number(name, cell, separator)
        for name, cell in row.items()
        if cell or name != "lat_us"
    }
    for name, least in (("threads", 1), ("qd", 1), ("round", 0)):
        if name in values and (values[name] % 1 or values[name] < least):
            raise ValueError(f"{name} {row[name]!r} is not a whole number from {least}")
    if "lat_us" in row and values["iops"] and not values.get("lat_us"):
        raise ValueError("lat_us is missing or 0; without that column, Little's law gives it")
    threads, qd, round_ = (int(values.get(name, 1)) for name in ("threads", "qd", "round"))
    return Measurement(threads, qd, round_, values["iops"], values.get("lat_us"))


def window_and_points(
    measurements: Sequence[Measurement],
) -> tuple[steady.Window | None, list[OperatingPoint]]:
    """Averages over the last five rounds of the highest OIO. Points without I/O are left out."""
    by_load: dict[tuple[int, int], list[Measurement]] = {}
    for one in sorted(measurements, key=lambda one: one.round):
        by_load.setdefault((one.threads, one.qd), []).append(one)
    heaviest = by_load[max(by_load, key=lambda load: (load[0] * load[1], load[0]))]
    window = steady.last_window([(one.round, one.iops) for one in heaviest])
    points = []
    for (threads, qd), rounds in by_load.items():
        inside = [
            m for m in rounds if window and window.first_round <= m.round <= window.last_round
        ]
        counted = inside or rounds[-steady.WINDOW :]
        if iops := statistics.fmean(one.iops for one in counted):
            given = [one.lat_us for one in counted if one.lat_us]
            lat_us = statistics.fmean(given) if given else demand.littles_law_us(threads * qd, iops)
            points.append(OperatingPoint(threads, qd, iops, lat_us))
    return window, points
