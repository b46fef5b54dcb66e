"""Notices a few times that lie far from all the others, as a wrong clock leaves them."""

import numpy as np

from streammix import units
from streammix.traces.events import SECOND, Integers

_MOST = 1000
_FEW = 0.1  # of all
_FAR = 5  # times the span of the others
_LEAST_GAP_S = 60


class Strays:
    """Takes times in any order, and keeps the earliest and the latest."""

    def __init__(self) -> None:
        self._ends = np.zeros(0, np.int64)
        self._count = 0

    def add(self, times: Integers) -> None:
        self._count += len(times)
        ends = np.sort(np.concatenate([self._ends, times]))
        self._ends = np.delete(ends, slice(_MOST + 1, -_MOST - 1))

    def finding(self) -> str | None:
        seconds = self._ends / SECOND
        few = min(max(int(_FEW * self._count), 1), _MOST)
        if self._count < 10:
            return None
        least_s = max(_FAR * (seconds[-few - 1] - seconds[few]), _LEAST_GAP_S)
        gaps = np.diff(seconds)
        early = np.flatnonzero(gaps[:few] > least_s) + 1
        late = np.flatnonzero(gaps[::-1][:few] > least_s) + 1
        before, after = int(early.max(initial=0)), int(late.max(initial=0))
        if not before + after:
            return None
        usual_s = seconds[-after - 1] - seconds[before]
        return (
            f"the trace spans {units.duration(seconds[-1] - seconds[0])} only because of "
            f"{units.plural(before + after, 'time')} far from the others, which span "
            f"{units.duration(usual_s)} (--max-idle cuts the gap)"
        )
