"""Where a target's edge lies by all runs together, and which load to try next (docs/curve.md).

Each run has an edge of its own, which is log-normal around the target's: it holds if its load is
below that. This is a probit model. Its two parameters are weighed over a grid, since a few runs
that separate cleanly leave a maximum of the likelihood without any error.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

MOST_RUNS = 40
# The chances that a run holds at the two ends of the range. The first has room for what the
# search's own choices hide, so that nine fresh runs in ten hold (`make bench BENCH=edges`).
_SAFE, _RARE = 0.935, 0.1
# Any run may miss through a hiccup that has nothing to do with its load.
_HICCUPS = 0.02
# The grid: logarithms of the edge, around that of the highest load that held; and noises.
_MIDDLES, _NOISES = np.meshgrid(np.arange(-2, 2, 0.005), np.geomspace(0.004, 0.35, 12))
# The search ends once the safe load is known to within this share, after so many runs.
_ERROR, _FEWEST_RUNS = 0.035, 8
# Capacities within this share count as one. Random arrivals vary a short run's load about as much.
_STEADY = 0.025
# A load of which the target served less than this share is past the edge, whatever the noise seems.
_OVERLOADED = 0.9
# Runs within these factors of the edge show how steeply latency rises there.
_NEAR = (0.93, 1.2)
# Their scatter counts so many times, as the search stops when it happens to be small.
_CAUTION = 8
_RISING = (0.25, 0.5, 0.8)
_LIGHTEST = 1 / 256
_FIRST_RETREAT = 0.05


@dataclass(frozen=True)
class Seen:
    """One run. `held` is None if it was not judged. `capacity` is known if the target was full.

    `strain` is its latency as a share of the limit that it came nearest to, or passed most.
    """

    level: float
    held: bool | None
    capacity: float = math.inf
    strain: float = 0


@functools.lru_cache(maxsize=256)
def _chance_to_hold(load: float) -> NDArray[np.float64]:
    return np.asarray((1 - _HICCUPS) * special.ndtr((_MIDDLES - load) / _NOISES))


def _steady_capacity(runs: Sequence[Seen]) -> float | None:
    """A target that misses only when it is full, and then at one rate, has little noise."""
    found = [run.capacity for run in runs if run.held is False]
    return min(found) if found[1:] and max(found) < (1 + _STEADY) * min(found) else None


def _chance_to_line_up(runs: Sequence[Seen]) -> NDArray[np.float64] | float:
    """For each noise, the chance that latencies would lie as close to a line as these do.

    It only bounds the noise from above, as a bend in the curve would look like noise too.
    """
    missed = min(run.level for run in runs if run.held is False)
    low, high = sorted([missed, max(run.level for run in runs if run.held)])
    near = [run for run in runs if run.strain and _NEAR[0] * low <= run.level <= _NEAR[1] * high]
    loads = [math.log(run.level) for run in near]
    if len(set(loads)) < 4:
        return 1
    (slope, _), (squares,), *_ = np.polyfit(loads, [run.strain for run in near], 1, full=True)
    if slope <= 0:
        return 1
    scatter = _CAUTION * squares / slope**2 + len(near) * _NOISES.min() ** 2
    return np.asarray(special.chdtr(len(near) - 2, scatter / _NOISES**2))


class Edge:
    """From runs of which some held and some missed."""

    def __init__(self, runs: Sequence[Seen]) -> None:
        centre = round(math.log(max(run.level for run in runs if run.held)))
        # Every noise is as likely as another, and the grid has fewer of the large ones.
        weights = _NOISES * _chance_to_line_up(runs)
        if capacity := _steady_capacity(runs):
            weights[_NOISES > _STEADY] = 0
        for run in runs:
            if run.held:
                weights *= _chance_to_hold(math.log(run.level) - centre)
            elif run.held is False:
                level = min(run.level, (1 + _STEADY) * (capacity or math.inf))
                weights *= 1 - _chance_to_hold(math.log(level) - centre)
        likely = weights > 1e-5 * weights.max()
        self._middles, self._noises = _MIDDLES[likely] + centre, _NOISES[likely]
        self._weights = weights[likely] / weights[likely].sum()

    def load_that_holds(self, chance: float) -> float:
        def excess(load: float) -> float:
            holds = special.ndtr((self._middles - load) / self._noises)
            return float((self._weights * holds).sum()) - chance

        reach = self._middles.min() - 2, self._middles.max() + 2
        return math.exp(optimize.brentq(excess, *reach, xtol=1e-3))

    @property
    def error(self) -> float:
        """The standard error of the safe load, as a share of it, from its quantiles."""
        safe = self._middles - special.ndtri(_SAFE) * self._noises
        ends = np.quantile(safe, [0.16, 0.84], weights=self._weights, method="inverted_cdf")
        return float(ends[1] - ends[0]) / 2


def next_level(runs: Sequence[Seen], start: float, ceiling: float = math.inf) -> float | None:
    """None when the search is over. `start` is about the peak, and no load is over `ceiling`."""
    held = [run.level for run in runs if run.held]
    missed = [run.level for run in runs if run.held is False]
    if not held:
        level = _until_one_holds(runs, missed, min(start, ceiling))
    elif len(runs) >= MOST_RUNS or [run.held for run in runs[-2:]] == [None, None]:
        return None
    elif max(missed, default=0) > max(held):
        level = _narrowing(runs)
    elif max(held) < _below(ceiling):
        level = _rising(max(held), min(start, ceiling))
    else:
        level = _narrowing(runs) if missed else None
    return level and _unused(min(level, ceiling), runs)


def _below(ceiling: float) -> float:
    return (1 - _FIRST_RETREAT) * ceiling


def _until_one_holds(runs: Sequence[Seen], missed: Sequence[float], start: float) -> float | None:
    """Down from a miss. Up from a run that was not judged, as it may have had too few I/Os."""
    if not missed:
        return start * _RISING[len(runs)] if len(runs) < len(_RISING) else None
    lighter = min(run.level for run in runs) / 4
    return lighter if runs[-1].held is False and lighter > 0.9 * _LIGHTEST * start else None


def _rising(level: float, start: float) -> float:
    higher = (share * start for share in _RISING if share * start > 1.1 * level)
    return next(higher, level * (1.3 if level < 1.3 * start else 2))


def _narrowing(runs: Sequence[Seen]) -> float | None:
    """In turns where a run is a toss-up, which finds the edge, and below, which finds its noise."""
    edge = Edge(runs)
    if len(runs) >= _FEWEST_RUNS and edge.error <= _ERROR:
        return None
    return edge.load_that_holds(0.5 if len(runs) < 7 or len(runs) % 2 else 0.8)


def range_of(
    runs: Sequence[Seen], long_runs: Sequence[Seen], ceiling: float = math.inf
) -> tuple[float | None, float | None]:
    """The load to confirm next, or that has been; and the top of the range, if a run missed.

    A long run that fails shows what the short ones cannot, so each retreat is twice the last.
    """
    every = [*runs, *long_runs]
    held = [run.level for run in every if run.held]
    missed = [run.level for run in every if run.held is False]
    if not held:
        return None, min(missed, default=None)
    low, high = min(max(held), ceiling), ceiling
    if missed:
        edge = Edge(every)
        low, high = min(low, edge.load_that_holds(_SAFE)), min(high, edge.load_that_holds(_RARE))
    low = min(low, (1 - _STEADY) * (_steady_capacity(every) or math.inf))
    if max(missed, default=0) < max(held) < _below(ceiling):
        high = math.inf
    for number, run in enumerate(run for run in long_runs if not run.held):
        retreat = min(_FIRST_RETREAT * 2**number, 0.5)
        low = min(low, min(run.level, run.capacity) * (1 - retreat))
    low = long_runs[-1].level if long_runs and long_runs[-1].held else _unused(low, long_runs)
    for run in every:
        if run.held is False and max(run.capacity, *held) < _OVERLOADED * run.level:
            high = min(high, run.level)
    if sum(run.held is False for run in long_runs) > 1:
        high = min(high, *(run.level for run in long_runs if run.held is False))
    return low, None if math.isinf(high) else max(rounded(high), low)


def rounded(level: float) -> float:
    """To three digits, so that the answer is the very load that ran."""
    return round(level, 2 - math.floor(math.log10(level)))


def _unused(level: float, runs: Sequence[Seen]) -> float:
    """Each run has a load of its own, and so a row of its own."""
    while rounded(level) in {run.level for run in runs}:
        level *= 0.997
    return rounded(level)
