"""A trace's steps as the timeline that the engine runs."""

from collections.abc import Callable
from typing import TextIO

import numpy as np
import polars as pl

from streammix import units
from streammix.traces.analysis.trace import Steps, Trace
from streammix.traces.events import Integers
from streammix.traces.workload import check_runnable

MAX_QD = 65536  # the engine's; a test holds it against its parser
_CELLS_AT_ONCE = 1 << 20


def depths(steps: Steps) -> Integers | None:
    """The mean depth while busy, rounded up; 0 for a step without I/O."""
    if steps.depth is None:
        return None
    rounded = np.maximum(np.ceil(steps.depth - 1e-9), 1).astype(np.int64)
    return np.where(steps.ios.any(axis=1), rounded, 0)


def write(out: TextIO, trace: Trace, qd: int | None, warn: Callable[[str], None]) -> None:
    """A step has the IOPS of all its I/Os, spread over the streams that are kept."""
    check_runnable(trace.streams)
    steps = trace.steps
    assert steps
    totals = steps.ios.sum(axis=1, dtype=float)
    depth = np.where(totals > 0, qd, 0) if qd else depths(steps)
    assert depth is not None
    if deep := int(np.sum(depth > MAX_QD)):
        warn(f"{units.plural(deep, 'step')} deeper than the engine's limit, and set to {MAX_QD:,}")
    has_only_others = (totals > 0) & (totals == steps.ios[:, -1])
    if lacking := int(np.sum(has_only_others)):
        warn(f"{units.plural(lacking, 'step')} with none of the kept streams got the overall mix")

    names = [stream.name + stream.keys for stream in trace.streams]
    overall = np.array([stream.ios for stream in trace.streams], np.int64)
    iops = pl.Series(totals / steps.seconds).round_sig_figs(9).replace(0, None)
    head = pl.DataFrame({"seconds": steps.seconds, "qd": np.minimum(depth, MAX_QD), "iops": iops})
    out.writelines(f"{setting}\n" for setting in trace.settings)
    rows = max(1, _CELLS_AT_ONCE // len(names))
    for first in range(0, len(totals), rows):
        part = slice(first, first + rows)
        weights = np.where(has_only_others[part, None], overall, steps.ios[part, :-1])
        cells = pl.DataFrame(weights, names, orient="row")
        frame = head[part].hstack(cells.with_columns(pl.col(pl.Float64).round_sig_figs(6)))
        out.write(frame.write_csv(include_header=not first, float_scientific=False))
