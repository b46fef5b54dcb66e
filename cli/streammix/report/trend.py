"""A long series in as many points as a browser can draw, with every peak and dip kept."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from streammix.analysis.latency import Histogram

MOST_POINTS = 1000
MOST_HEAT_COLUMNS = 400
_ROWS_PER_DECADE = 6


@dataclass
class Line:
    """NaN stands for a time without a value."""

    starts_s: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, start_s: float, value: float | None) -> None:
        self.starts_s.append(start_s)
        self.values.append(math.nan if value is None else value)

    def __bool__(self) -> bool:
        return not all(map(math.isnan, self.values))

    def extremes(self, stretches: int = MOST_POINTS) -> list[int]:
        """The places of the lowest and the highest value in each stretch."""
        size = math.ceil(len(self.values) / stretches)
        kept = set()
        for first in range(0, len(self.values), size):
            stretch = range(first, min(first + size, len(self.values)))
            known = [i for i in stretch if not math.isnan(self.values[i])] or [first]
            kept |= {choose(known, key=self.values.__getitem__) for choose in (min, max)}
        return sorted(kept)

    def at(self, places: Sequence[int]) -> tuple[list[float], list[float | None]]:
        values = (self.values[i] for i in places)
        short = [None if math.isnan(value) else float(f"{value:.5g}") for value in values]
        return [self.starts_s[i] for i in places], short


@cache
def _row_of(low_ns: int, high_ns: int) -> int:
    return math.floor(math.log10((low_ns + high_ns) / 2000) * _ROWS_PER_DECADE)


class Heat:
    """I/Os by time and latency. Neighbouring intervals are added up, so none is lost."""

    def __init__(self, intervals: int, interval_s: float) -> None:
        self._column_s = math.ceil(intervals / MOST_HEAT_COLUMNS) * interval_s
        self._half_s = interval_s / 2
        self._columns: list[Counter[int]] = []

    def add(self, start_s: float, histogram: Histogram | None) -> None:
        index = int((start_s + self._half_s) / self._column_s)
        self._columns += (Counter() for _ in range(index + 1 - len(self._columns)))
        for low, high, count in histogram.bins if histogram else ():
            self._columns[index][_row_of(low, high)] += count

    def __bool__(self) -> bool:
        return any(self._columns)

    def grid(self) -> tuple[list[float], list[float], list[list[int]]]:
        """The edges of the columns in s and of the rows in µs, and the counts, row by row."""
        used = {row for column in self._columns for row in column}
        rows = range(min(used), max(used) + 1)
        return (
            [i * self._column_s for i in range(len(self._columns) + 1)],
            [10 ** (row / _ROWS_PER_DECADE) for row in (*rows, rows.stop)],
            [[column[row] for column in self._columns] for row in rows],
        )
