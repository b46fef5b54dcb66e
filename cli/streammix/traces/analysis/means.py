"""A log's steps as streams. It has mean sizes only, and no addresses."""

from dataclasses import replace

import numpy as np

from streammix import units
from streammix.errors import BadInput
from streammix.traces.analysis.arrivals import Peak
from streammix.traces.analysis.trace import MAX_STEPS, Request, Steps, Trace, require_depth
from streammix.traces.counters import Counters
from streammix.traces.events import SECOND, SECTOR, Floats, Op
from streammix.traces.workload import FLUSH, MAX_STREAM_BYTES, Stream

_SIZES = SECTOR << np.arange((MAX_STREAM_BYTES // SECTOR).bit_length())
_NEGLIGIBLE = 0.002  # of a step's reads or writes: the log's own rounding


def analyse(log: Counters, request: Request) -> Trace:
    if request.for_replay or request.for_fit or request.keep_range:
        raise BadInput(
            f"--replay, --fit and --keep-range need single I/Os, and {log.format}'s log has only "
            "their rates; use --timeline or --mix"
        )
    require_depth(request, log.depth is not None)
    whole = _count(log)
    log, from_s = _span(log, request)
    chosen_s = log.seconds.sum()
    log = _without_long_pauses(log, request)
    if len(log.seconds) > MAX_STEPS:
        raise BadInput(f"the log has over {MAX_STEPS:,} steps; choose some with --from and --to")
    columns = {Stream(0, FLUSH, 0): log.ios[:, Op.FLUSH] * log.seconds}
    for op in (Op.READ, Op.WRITE, Op.TRIM):
        for size, rates in _by_size(log.ios[:, op], log.bytes[:, op]).items():
            columns[Stream(size, f"rand{op.name.lower()}", 0)] = rates * log.seconds
    total = sum(float(ios.sum()) for ios in columns.values())
    counts = {
        replace(stream, share=float(ios.sum()) / total, ios=max(round(ios.sum()), 1)): ios
        for stream, ios in columns.items()
        if ios.any()
    }
    ranked = sorted(counts, key=lambda stream: -stream.share)
    kept = request.choice.of(ranked, 0)
    others = sum((counts[s] for s in ranked if s not in kept), np.zeros(len(log.seconds)))
    table = np.column_stack([*(counts[stream] for stream in kept), others])
    rates = table.sum(axis=1) / log.seconds
    flushes = sum(stream.ios or 0 for stream in ranked if not stream.size)
    return Trace(
        format=log.format,
        devices=log.devices,
        ios=max(round(total) - flushes, 1),
        flushes=flushes,
        filtered=round(whole - _count(log)),
        from_s=from_s,
        idle_cut_s=float(chosen_s - log.seconds.sum()),
        seconds=float(log.seconds.sum()),
        iops=total / float(log.seconds.sum()),
        span=None,
        all_streams=ranked,
        streams=kept,
        steps=Steps(round(np.median(log.seconds) * SECOND), log.seconds, table, log.depth),
        peak=Peak(round(rates.max()), float(log.seconds[: rates.argmax()].sum())),
    )


def _count(log: Counters) -> float:
    return float(log.ios.sum(axis=1) @ log.seconds)


def _by_size(ios: Floats, moved: Floats) -> dict[int, Floats]:
    """Each step's I/Os, shared between the two sizes around its mean so that its bytes are kept."""
    ios = np.maximum(ios, moved / _SIZES[-1])
    means = np.clip(moved / np.maximum(ios, 1e-30), _SIZES[0], _SIZES[-1])
    lower = np.searchsorted(_SIZES, means, "right") - 1
    larger = means / _SIZES[lower] - 1
    larger = np.select([larger < _NEGLIGIBLE, larger > 1 - _NEGLIGIBLE], [0, 1], larger)
    return {
        int(_SIZES[place]): ios
        * np.select([lower == place, lower == place - 1], [1 - larger, larger])
        for place in {*lower[ios > 0].tolist(), *(lower[larger > 0] + 1).tolist()}
    }


def _with_lengths(log: Counters, seconds: Floats) -> Counters:
    """Without the steps that then have no length."""
    kept = seconds > 1e-6
    depth = None if log.depth is None else log.depth[kept]
    return replace(
        log, seconds=seconds[kept], ios=log.ios[kept], bytes=log.bytes[kept], depth=depth
    )


def _span(log: Counters, request: Request) -> tuple[Counters, float]:
    """The part that was asked for, and where it starts."""
    edges = np.append(0, np.cumsum(log.seconds))
    start = (request.from_ns or 0) / SECOND
    end = min(request.to_ns / SECOND, edges[-1]) if request.to_ns else edges[-1]
    if request.busiest_ns and (length := request.busiest_ns / SECOND) < end - start:
        so_far = np.append(0, np.cumsum(log.ios.sum(axis=1) * log.seconds))
        starts = np.clip(np.union1d(edges, edges - length), start, end - length)
        within = np.interp(starts + length, edges, so_far) - np.interp(starts, edges, so_far)
        start = float(starts[np.argmax(within.round(3))])
        end = start + length
    part = _with_lengths(log, np.diff(np.clip(edges, start, max(start, end))))
    if not part.bytes.any():
        raise BadInput(
            f"none of the log's I/Os passes the filters; it spans {units.duration(edges[-1])}"
        )
    return part, start


def _without_long_pauses(log: Counters, request: Request) -> Counters:
    if not request.max_idle_ns:
        return log
    is_idle = ~log.ios.any(axis=1)
    ends = np.cumsum(log.seconds)
    idle_before = ends - log.seconds - np.maximum.accumulate(np.where(is_idle, 0, ends))
    left = np.clip(request.max_idle_ns / SECOND - idle_before, 0, log.seconds)
    return _with_lengths(log, np.where(is_idle, left, log.seconds))
