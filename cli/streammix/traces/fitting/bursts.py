"""The bursts= setting that gives the trace's variance of counts in every window.

A split in which the busier half gets (1 + a) / 2 multiplies the counts' mean square, relative to
their mean, by 1 + a². So the logarithm of that ratio, the unevenness, is a sum over the splits
down to a window. That gives a first guess, which is then corrected by playing it: windows do not
line up with the halves, and I/Os are whole.
"""

import math
from dataclasses import dataclass

import numpy as np

from streammix.traces.analysis.arrivals import CELLS_A_SECOND, WINDOW_CELLS, Arrivals
from streammix.traces.analysis.trace import Steps
from streammix.traces.events import SECOND, Floats
from streammix.traces.fitting import engine

LONGEST_PERIOD_S = 1500
_ROUNDS = 12
_WORTH_A_SHORT_PERIOD = 1.25
_GOOD_ENOUGH = 1.05
_CELLS_PLAYED = 1 << 19
_MOST_PERIODS = 512
_EVEN = 0.05  # of the variance of independent arrivals; differences below it say nothing
_MOST_A_SPLIT = math.log(2)
_MOST_A_TOP_SPLIT = math.log(1.7)  # leaves room for corrections


@dataclass(frozen=True)
class Bursts:
    setting: str
    period_s: float
    windows_s: Floats  # those that were compared
    ratios: Floats  # of the variances, ours to the trace's

    @property
    def error(self) -> float:
        """As a factor from 1."""
        return float(np.exp(np.abs(np.log(self.ratios)).max()))


@dataclass(frozen=True)
class _Periods:
    """Some that stand for all: their I/Os, and the part of the time that each stands for."""

    cells: int
    ios: Floats
    weights: Floats
    mean_ios: float
    between: float = 0  # the variance of all periods' I/Os, over their squared mean


def _wanted(arrivals: Arrivals) -> Floats:
    """Variances over squared means. Within a clock's tick, arrivals are taken as independent."""
    means = arrivals.means
    relative: Floats = arrivals.variances / means**2
    return relative[-1] + 1 / means - 1 / means[-1] if arrivals.has_whole_seconds else relative


def of_mix(arrivals: Arrivals) -> Bursts | None:
    """With the shortest period that is uneven enough, or a longer one if bursts must last."""
    if not len(arrivals.means):
        return None
    brief = _of_mix(arrivals, 1)
    if brief.error < _WORTH_A_SHORT_PERIOD:
        return brief
    return min(brief, _of_mix(arrivals, 2), key=lambda bursts: bursts.error)


def _of_mix(arrivals: Arrivals, lasting: int) -> Bursts:
    """A run as long as the trace has whole periods, which are out of step with round windows."""
    splits = max(1, math.ceil(math.log1p(_wanted(arrivals)[-1]) / _MOST_A_TOP_SPLIT))
    window = int(WINDOW_CELLS[len(arrivals.means) - 1])
    wished = min(lasting * window * 2 ** (splits + 0.5), LONGEST_PERIOD_S * CELLS_A_SECOND)
    cells = round(arrivals.cells / max(round(arrivals.cells / wished), 1))
    count = min(max(_CELLS_PLAYED // cells, 2), _MOST_PERIODS)
    ios = max(cells * float(arrivals.means[0]), 1)
    periods = _Periods(cells, np.full(count, ios), np.full(count, 1 / count), ios)
    return _fit(arrivals, periods, lasting)


def of_timeline(arrivals: Arrivals, steps: Steps) -> Bursts | None:
    """The steps give the variance in longer windows. Busy ones are the likelier to be played."""
    cells = round(steps.step_ns / SECOND * CELLS_A_SECOND)
    if not len(arrivals.means) or not 2 <= cells <= LONGEST_PERIOD_S * CELLS_A_SECOND:
        return None
    ios = steps.ios[:-1].sum(axis=1, dtype=float)  # the last step is not whole
    if not ios.any():
        return None
    chances = (ios / ios.sum() + ios**2 / (ios**2).sum()) / 2
    count = min(max(_CELLS_PLAYED // cells, 4), _MOST_PERIODS)
    played = np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count)
    weights, mean = 1 / (len(ios) * count * chances[played]), float(ios.mean())
    return _fit(arrivals, _Periods(cells, ios[played], weights, mean, float(ios.var()) / mean**2))


def _setting(splits: Floats, periods: _Periods) -> str:
    above_half = [float(f"{50 * math.sqrt(math.expm1(split)):.3g}") for split in splits]
    while len(above_half) > 1 and not above_half[-1]:
        above_half.pop()
    ios = max(round(periods.mean_ios), 1)
    return f"bursts={ios}/" + "/".join(f"{50 + percent:.7g}" for percent in above_half)


def _played(setting: str, periods: _Periods, windows: Floats) -> Floats:
    """Variances over squared means, of windows at every place in a period."""
    ios, longest = np.round(periods.ios), int(windows[-1])
    squares = np.zeros((len(ios), len(windows)))
    for period, rows in enumerate(engine.due_by_period(setting, ios, periods.cells)):
        if not len(rows):
            continue
        # Windows that are empty add nothing, so no pause need be longer than the longest.
        pauses = np.diff(rows[:, 0], append=rows[0, 0] + periods.cells).clip(max=longest)
        due = np.cumsum(rows[:, 1]).repeat(pauses.astype(np.int64))
        around = np.append(due, due[:longest] + due[-1])
        for place, window in enumerate(windows.astype(int)):
            counts = around[window : window + len(due)] - due
            squares[period, place] = np.einsum("i,i", counts, counts)
    parts = windows / periods.cells
    variances = np.maximum(squares / periods.cells - np.outer(ios, parts) ** 2, 0)
    within: Floats = periods.weights @ variances / (periods.mean_ios * parts) ** 2
    return periods.between + within


def _fit(arrivals: Arrivals, periods: _Periods, lasting: int = 1) -> Bursts:
    """The longest window's unevenness comes from halves at least `lasting` times as long."""
    windows = WINDOW_CELLS[: len(arrivals.means)].astype(float)
    windows = windows[windows <= periods.cells]
    means, wanted = arrivals.means[: len(windows)], _wanted(arrivals)[: len(windows)]
    floor = _EVEN / means
    halves = periods.cells / 2 ** np.arange(1, math.ceil(math.log2(periods.cells)) + 2)
    above = np.minimum(
        np.arange(1, len(halves) + 1) / max(np.sum(halves >= lasting * windows[-1]), 1), 1
    )

    def unevenness(relative: Floats) -> Floats:
        """At each split's halves; the splits above the longest window share that one's."""
        at_halves = np.interp(np.log(halves), np.log(windows), np.log(relative + floor))
        found: Floats = np.log1p(np.exp(at_halves)) * above
        return found

    splits, tried = np.zeros(len(halves)), []
    for _ in range(_ROUNDS):
        setting = _setting(splits, periods)
        played = _played(setting, periods, windows)
        ratios = (played + floor) / (wanted + floor)
        period_s = periods.cells / CELLS_A_SECOND
        tried.append(Bursts(setting, period_s, windows / CELLS_A_SECOND, ratios))
        if tried[-1].error < _GOOD_ENOUGH:
            break
        sums, so_far = np.cumsum(splits) + unevenness(wanted) - unevenness(played), 0.0
        for level, wanted_sum in enumerate(sums):
            splits[level] = min(max(wanted_sum - so_far, 0), _MOST_A_SPLIT)
            so_far += splits[level]
    return min(tried, key=lambda bursts: bursts.error)
