"""Steady state, as in docs/methods.md. It is not fio's `steadystate=` test."""

import statistics
from collections.abc import Sequence

from msgspec import Struct

WINDOW = 5
RANGE_LIMIT = 0.2
SLOPE_LIMIT = 0.1
# Equality passes, also where binary fractions put a value a hair above its limit.
_ROUNDING = 1e-12


class Window(Struct, frozen=True):
    """The last five rounds. `range` and `slope` are fractions of the mean."""

    steady: bool
    first_round: int
    last_round: int
    mean: float
    range: float
    slope: float

    def describe(self) -> str:
        return (
            f"{'steady' if self.steady else 'not steady'} over rounds "
            f"{self.first_round}–{self.last_round}: range {self.range:.1%} of the mean "
            f"(limit {RANGE_LIMIT:.0%}), slope {self.slope:.1%} (limit {SLOPE_LIMIT:.0%})"
        )


def last_window(iops_by_round: Sequence[tuple[int, float]]) -> Window | None:
    """Judge the last five of these (round, IOPS) pairs; None if there are fewer."""
    if len(iops_by_round) < WINDOW:
        return None
    rounds, values = zip(*iops_by_round[-WINDOW:], strict=True)
    mean = statistics.fmean(values)
    if mean <= 0:
        return Window(False, rounds[0], rounds[-1], 0.0, 0.0, 0.0)
    extent = (max(values) - min(values)) / mean
    rise = abs(statistics.linear_regression(range(WINDOW), values).slope) * (WINDOW - 1) / mean
    steady = extent <= RANGE_LIMIT + _ROUNDING and rise <= SLOPE_LIMIT + _ROUNDING
    return Window(steady, rounds[0], rounds[-1], mean, extent, rise)
