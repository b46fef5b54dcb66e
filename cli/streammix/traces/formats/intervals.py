"""From sysstat's rows to steps: how long each is, what its I/Os are, and which devices count."""

import statistics
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from streammix import units
from streammix.errors import BadInput
from streammix.traces.counters import Counters
from streammix.traces.events import SECTOR, Catalog, NoIo, Op, devices_named, listed
from streammix.traces.formats import stacks, sysstat
from streammix.traces.formats.source import Source

MAX_FIGURES = 1 << 25  # that are not 0
_HALF_A_DAY_S = 12 * 3600
_ROLES = sorted({role for role, _ in sysstat.COLUMNS.values()} | {"rounding"})
_DATA = {Op.READ: "read", Op.WRITE: "write", Op.TRIM: "trim"}


@dataclass(frozen=True)
class _Log:
    reports: list[sysstat.Report]
    rows: pl.DataFrame  # report, device, and a column for each role
    roles: set[str]  # that it has


def read(
    source: Source, catalog: Catalog, devices: Sequence[str], step_s: float | None
) -> Counters | None:
    """None for a file that is not sysstat's. `step_s` is the interval of a log without times."""
    if not (found := sysstat.read(source, catalog)):
        return None
    name, printed = found
    log = _collected(source.name, printed, catalog)
    if not {"read_bytes", "write_bytes"} <= log.roles or not {"ios", "reads"} & log.roles:
        raise BadInput(
            f"{source.name}: no table has a disk's reads and writes; "
            "record with iostat -xt 1, or convert sar's file with sadf -d FILE -- -dp"
        )
    seconds = np.array(_lengths_s(source.name, log.reports, step_s, catalog))
    if not seconds.any():
        raise BadInput(
            f"{source.name}: it has one report only, and iostat's first is the mean since boot; "
            "record more with iostat -xt 1"
        )
    rows = _as_ios(log.rows.filter(seconds[log.rows["report"]] > 0), log.roles, catalog)
    counted = _counted(rows, devices, catalog)
    sums = rows.filter(pl.col("device").is_in(counted)).group_by("report").sum()

    def by_step(*columns: str) -> np.ndarray:
        table = np.zeros((len(seconds), len(columns)))
        table[sums["report"]] = sums.select(columns).to_numpy()
        return table[seconds > 0]

    ios, size = (by_step(*(f"{kind} {op}" for op in Op)) for kind in ("ios", "bytes"))
    if not size.any():
        raise NoIo(f"{source.name}: the log has no I/O after its first report")
    catalog.doubt(
        "log",
        f"the {name} log has only means over {units.duration(np.median(seconds[seconds > 0]))}, so "
        "random addresses were assumed, and no bursts, which would raise the latency",
    )
    names = [device.strip() for device, code in catalog.devices.items() if code in counted]
    depth = by_step("depth")[:, 0] if "queue" in log.roles else None
    return Counters(name, names, seconds[seconds > 0], ios, size, depth)


def _collected(file: str, rows: Iterable[sysstat.Row], catalog: Catalog) -> _Log:
    """A device's figures in one report may come in several rows."""
    reports: list[sysstat.Report] = []
    before: list[str] = []  # the devices of the last two reports
    last: list[str] = []
    roles: set[str] = set()
    numbers = {role: number for number, role in enumerate(_ROLES)}
    keys, places, values = array("q"), array("B"), array("d")
    for row in rows:
        if not reports or reports[-1] is not row.report:
            reports.append(row.report)
            before, last = last, []
        last.append(row.device)
        roles.update(row.values)
        key = len(reports) - 1 << 16 | (catalog.device(row.device) if row.device else 0)
        if any(value for role, value in row.values.items() if role != "rounding"):
            for role, value in row.values.items():
                keys.append(key)
                places.append(numbers[role])
                values.append(value)
        if len(values) + len(reports) > MAX_FIGURES:
            raise BadInput(f"{file}: over {MAX_FIGURES:,} figures; keep fewer devices or hours")
    if len(last) < len(before) and last == before[: len(last)]:
        catalog.warn(f"{file}: the last report lacks devices, as if it was cut off; left out")
        reports[-1] = sysstat.Report(seconds=0)
    distinct, index = np.unique(keys, return_inverse=True)
    table = np.zeros((len(distinct), len(_ROLES)))
    np.maximum.at(table, (index, np.asarray(places)), np.asarray(values))
    frame = pl.DataFrame(dict(zip(_ROLES, table.T, strict=True)))
    return _Log(reports, frame.with_columns(report=distinct >> 16, device=distinct & 0xFFFF), roles)


def _lengths_s(
    file: str, reports: Sequence[sysstat.Report], step_s: float | None, catalog: Catalog
) -> list[float]:
    """Of each report's interval; 0 for one that is no step."""
    gaps = [
        None
        if one.is_first or one.clock_s is None or before.clock_s is None
        else (one.clock_s - before.clock_s) % _HALF_A_DAY_S
        for before, one in zip([sysstat.Report(), *reports], reports, strict=False)
    ]
    usual: float = statistics.median_low([gap for gap in gaps if gap] or [0])
    if usual and step_s:
        catalog.warn(f"{file} has times of its own, so --step is not used")
    if not (usual or step_s) and any(not r.is_first and r.seconds is None for r in reports):
        catalog.doubt(
            "log_interval",
            "the log has no times, so each report was taken as 1 s (see import --step)",
        )
    usual = usual or step_s or 1

    def length(report: sysstat.Report, gap: int | None) -> float:
        if report.is_first or report.seconds is not None:
            return report.seconds or 0
        # Times are rounded to seconds, and clocks are set, as for summer time.
        is_real = gap and abs(gap - usual) > 1 and gap < max(10 * usual, 60)
        return gap if gap and is_real else usual

    return list(map(length, reports, gaps))


def _as_ios(rows: pl.DataFrame, roles: set[str], catalog: Catalog) -> pl.DataFrame:
    """Each row's rates of I/Os and of bytes by Op, and its depth while it was busy."""
    col = pl.col
    if "reads" not in roles:
        moved = col("read_bytes") + col("write_bytes")
        reads = (col("ios") * col("read_bytes") / moved).fill_nan(0)
        is_only_trims = (moved == 0) & (col("trim_bytes") > 0)
        rows = rows.with_columns(
            reads=reads,
            writes=pl.when(is_only_trims).then(0).otherwise(col("ios") - reads),
            trims=pl.when(is_only_trims).then("ios").otherwise(0),
        )
        text = "the log counts reads and writes together, so both were given the same mean size"
        if rows.filter(moved > 0)["trim_bytes"].sum():
            text += ", and its discards, which are in that count, were taken for reads and writes"
        catalog.doubt("log_directions", text)
    columns = {f"{kind} {op}": pl.lit(0.0) for kind in ("ios", "bytes") for op in Op}
    for op, name in _DATA.items():
        ios, moved = col(f"{name}s"), col(f"{name}_bytes")
        # In MB, or with --human, the rate of bytes may have fewer digits than the mean size.
        size = col(f"{name}_size") if f"{name}_size" in roles else col("size") * (moved == 0)
        is_rounded = (col("rounding") > moved / 200) & (size > 0)
        moved = pl.when(ios == 0).then(0).when(is_rounded).then(ios * size).otherwise(moved)
        columns[f"ios {op}"], columns[f"bytes {op}"] = ios, moved
    # Linux counts a request for a flush as a write of no bytes.
    writes = pl.min_horizontal("writes", columns[f"bytes {Op.WRITE}"] / SECTOR)
    columns[f"ios {Op.WRITE}"] = writes
    columns[f"ios {Op.FLUSH}"] = pl.max_horizontal("flushes", col("writes") - writes)
    busy = pl.when(col("busy") > 0).then(col("busy").clip(upper_bound=1)).otherwise(1)
    return rows.select("report", "device", depth=col("queue") / busy, **columns)


def _counted(rows: pl.DataFrame, wanted: Sequence[str], catalog: Catalog) -> list[int]:
    """The devices that were asked for, or else each I/O's lowest."""
    names = list(catalog.devices)
    loads = {
        names[device]: stacks.Load(
            own["report"].to_numpy(), own.select(f"bytes {Op.READ}", f"bytes {Op.WRITE}").to_numpy()
        )
        for (device,), own in rows.group_by("device")
    }
    if wanted:
        plain = {name.strip(): code for name, code in catalog.devices.items()}
        chosen = {names[code] for name in wanted for code in devices_named(name, plain)}
        kept = stacks.without_partitions(chosen & loads.keys())
    else:
        kept = stacks.lowest(loads)
        if others := loads.keys() - kept:
            catalog.warn(
                f"{listed(map(str.strip, others), 6)}: left out, so that only disks count and "
                "no I/O counts twice; import --device chooses others"
            )
    return [catalog.devices[name] for name in kept]
