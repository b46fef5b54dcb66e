"""A trace's locality and burstiness, and how near a fit comes, as JSON and as text."""

import textwrap
from collections.abc import Mapping
from datetime import timedelta

import numpy as np

from streammix import units
from streammix.traces.analysis.reuse import BLOCK, CACHE_PARTS
from streammix.traces.analysis.trace import Trace
from streammix.traces.fitting.fit import HIT_RATIO_GOAL, VARIANCE_GOAL, Fit

Fits = Mapping[str, Fit]  # by "mix" and "timeline"
_HALF = int(np.searchsorted(CACHE_PARTS, 0.5))
_WORTH_TELLING = 0.05
_ENOUGH_IOS = 1000


def _lost_hit_ratio(trace: Trace) -> float:
    """The mean over cache sizes. A plain mix keeps the hits within runs, and those of a range."""
    if not (reuse := trace.reuse) or not trace.span:
        return 0
    kept = float(reuse.groups["continued"].sum()) / reuse.accesses
    has_range = any(":range=" in stream.keys for stream in trace.streams)
    by_range = reuse.caches * BLOCK / (trace.span[1] - trace.span[0]) if has_range else 0
    return max(float(np.mean(reuse.curve - kept - by_range)), 0)


def json(trace: Trace, fits: Fits) -> dict[str, object]:
    reuse = trace.reuse
    half = reuse and reuse.half_reuse_cache()
    by_kind = {
        kind: {
            "hit_ratios": fit.hit_ratios.round(4).tolist(),
            "hit_ratio_error": round(fit.error, 4),
            "variance_factor": fit.bursts and round(fit.bursts.error, 3),
        }
        for kind, fit in fits.items()
    }
    return {
        "peak_iops": trace.peak and trace.peak.iops,
        "peak_at_s": trace.peak and trace.peak.at_s,
        "footprint": reuse and round(reuse.footprint) * BLOCK,
        "half_reuse_cache": half and round(half) * BLOCK,
        "hit_ratios": reuse and reuse.curve.round(4).tolist(),
        "fit": by_kind or None,
    }


def facts(trace: Trace) -> dict[str, str]:
    found = {}
    if trace.peak:
        at = timedelta(seconds=round(trace.peak.at_s))
        found["Peak IOPS"] = f"{trace.peak.iops:,}, at {at} from the start"
    if trace.reuse:
        found["Footprint"] = units.bytes_text(trace.reuse.footprint * BLOCK)
        half = trace.reuse.half_reuse_cache()
        found["Reuse"] = (
            f"half within a cache of {units.bytes_text(half * BLOCK)}" if half else "none"
        )
    return found


def _window(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else "1 s"


def _fit_sentences(trace: Trace, kind: str, fit: Fit) -> list[str]:
    assert trace.reuse
    half = trace.reuse.footprint / 2
    found = [
        f"The fitted {kind}'s hit ratio is within {fit.error:.3f} of the trace's, as a mean over "
        "LRU caches of 1% to 100% of the footprint.",
        f"A cache of {units.bytes_text(half * BLOCK)} hits {fit.hit_ratios[_HALF]:.0%} on it, and "
        f"{trace.reuse.curve[_HALF]:.0%} on the trace.",
    ]
    if kind == "mix":
        found.append(f"That holds for runs of {units.plural(trace.ios, 'I/O')} or more.")
    if fit.is_pooled:
        found.append("Its streams all hit alike, which in the trace they may not.")
    if not fit.bursts or not trace.arrivals:
        return [*found, "It has no bursts: the trace's times or steps do not show them."]
    shortest, longest = map(_window, fit.bursts.windows_s[[0, -1]])
    pace = f" at {units.number(trace.iops)} IOPS" if kind == "mix" else ""
    goal = "that of independent arrivals at each second's rate; the trace has no finer times"
    goal = goal if trace.arrivals.has_whole_seconds else "the trace's"
    return [
        *found,
        f"In windows of {shortest} to {longest}, the variance of its counts{pace} is within a "
        f"factor of {fit.bursts.error:.2f} of {goal}.",
    ]


def sentences(trace: Trace, fits: Fits) -> list[str]:
    """A paragraph for each fit."""
    return [" ".join(_fit_sentences(trace, kind, fit)) for kind, fit in fits.items()]


def text(trace: Trace, fits: Fits) -> str:
    return "".join(f"\n\n{textwrap.fill(lines, 100)}" for lines in sentences(trace, fits))


def loss(trace: Trace) -> list[str]:
    """What a mix or timeline that is not fitted would lose, if that is much."""
    if not trace.reuse or trace.ios < _ENOUGH_IOS or _lost_hit_ratio(trace) < _WORTH_TELLING:
        return []
    sizes, ratios = trace.reuse.caches, trace.reuse.curve
    shown = _HALF if ratios[_HALF] >= ratios[-1] / 2 else -1
    return [
        "the trace has locality that a plain mix loses: a cache of "
        f"{units.bytes_text(sizes[shown] * BLOCK)} hits {ratios[shown]:.0%} on it; add --fit"
    ]


def misses(fits: Fits) -> list[str]:
    found = []
    for kind, fit in fits.items():
        if fit.error > HIT_RATIO_GOAL:
            found.append(f"the {kind}'s hit ratio is off by {fit.error:.3f}; --replay is exact")
        if fit.bursts and fit.bursts.error > VARIANCE_GOAL:
            factor = units.number(fit.bursts.error)
            found.append(f"the {kind}'s bursts are off by a factor of {factor}; --replay is exact")
    return found
