"""The one way to judge a difference: runs in turns, ratios, their intervals, and a verdict.

A report may be wrong in 5% of cases. That risk is shared out over its rows, and over the looks
that are taken at them while runs go on, so that the intervals hold all together (docs/compare.md).
"""

import math
import random
import statistics
from collections.abc import Sequence
from typing import Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")
Verdict = Literal["better", "same", "worse", "undecided"]

RISK = 0.05
TOLERANCE = 0.05
# Percentiles come in steps of about 1%, so two runs can agree by chance to the last digit.
_LEAST_NOISE = 0.003
# Beyond a factor of e^20 an interval says nothing, and its bounds would overflow.
_WIDEST = 20.0


class Ratio(Struct, frozen=True):
    """New ÷ base. Without repeats it has no interval."""

    ratio: float
    low: float | None = None
    high: float | None = None

    def inverse(self) -> "Ratio":
        return Ratio(1 / self.ratio, self.high and 1 / self.high, self.low and 1 / self.low)


def in_turns(contenders: Sequence[T], round_: int, seed: str) -> list[T]:
    """The order of a round, from 1: shuffled, and the next reversed, which cancels steady drift."""
    order = random.Random(f"{seed} {(round_ - 1) // 2}").sample(contenders, len(contenders))
    return order if round_ % 2 else order[::-1]


def risk_of_look(pairs: int, is_last: bool) -> float:
    """For one who looks after each pair. `is_last`: the budget has ended, whatever the figures.

    That look has half of the risk. The shares of those from the second pair on sum to the rest.
    """
    return RISK / 2 if is_last else RISK / (pairs * (pairs + 1))


def ratio_of(base: Sequence[float], new: Sequence[float], risk: float, is_paired: bool) -> Ratio:
    """Of geometric means, with Student's interval on the logarithms. All values are positive.

    Where one side has fewer runs, even a single one, both sides' noise is taken to be the same.
    """
    old, fresh = [math.log(value) for value in base], [math.log(value) for value in new]
    middle = statistics.fmean(fresh) - statistics.fmean(old)
    if max(len(old), len(fresh)) < 2:
        return Ratio(math.exp(middle))
    from scipy import stats  # slow to load, and most commands compare nothing

    samples = [[b - a for a, b in zip(old, fresh, strict=True)]] if is_paired else [old, fresh]
    noises = [max(statistics.stdev(one), _LEAST_NOISE) ** 2 if one[1:] else 0 for one in samples]
    if len(old) == len(fresh):
        variance = sum(noises) / len(old)
        freedom = (len(old) - 1) * sum(noises) ** 2 / sum(noise**2 for noise in noises)
    else:
        freedom = len(old) + len(fresh) - 2
        pooled = (noises[0] * (len(old) - 1) + noises[1] * (len(fresh) - 1)) / freedom
        variance = pooled * (1 / len(old) + 1 / len(fresh))
    reach = min(float(stats.t.isf(risk / 2, freedom)) * math.sqrt(variance), _WIDEST)
    return Ratio(math.exp(middle), math.exp(middle - reach), math.exp(middle + reach))


def verdict_of(found: Ratio, tolerance: float, more_is_better: bool) -> Verdict:
    """The same if the whole interval is within the tolerance.

    Better or worse if the interval leaves out 1 and the ratio is beyond the tolerance.
    """
    if found.low is None or found.high is None:
        return "undecided"
    if 1 - tolerance <= found.low and found.high <= 1 + tolerance:
        return "same"
    if found.low <= 1 <= found.high or abs(found.ratio - 1) <= tolerance:
        return "undecided"
    return "better" if (found.ratio > 1) == more_is_better else "worse"


def is_beyond(found: Ratio, tolerance: float) -> bool:
    """Whether the whole interval is outside the tolerance: more runs would change nothing."""
    return (found.low or 0) > 1 + tolerance or (found.high or math.inf) < 1 - tolerance
