"""A distribution of latencies. Percentiles come from histograms, never from other percentiles."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from msgspec import Struct

# "mean", "min", "max" and percentiles such as "p99.9", in µs.
Statistics = dict[str, float | None]


class Histogram(Struct, frozen=True):
    """A bin is (low, high exclusive, count). All histograms share their bins' edges."""

    unit: str
    bins: list[tuple[int, int, int]]


@dataclass(frozen=True)
class Latency:
    """`ios` stands in for the number of samples where there is no histogram."""

    known: Statistics | None = None
    histogram: Histogram | None = None
    ios: int = 0

    def __getitem__(self, name: str) -> float | None:
        """The statistic in µs, or None if there are too few samples for it."""
        if not self.known or name in self.known or not self.histogram:
            return (self.known or {}).get(name)
        value = self._percentile_us(self.histogram, name[1:])
        return value and min(max(value, self.known.get("min") or 0), self.known.get("max") or value)

    @property
    def samples(self) -> int:
        return sum(count for _, _, count in self.histogram.bins) if self.histogram else self.ios

    @property
    def tail(self) -> str:
        """The statistic that stands for the slow I/Os: p99, or the maximum if they are too few."""
        return "p99" if self["p99"] else "max"

    @property
    def slowest_mean(self) -> float:
        """The mean of the slowest 1%, in µs; without a histogram, the statistic nearest to it."""
        if not self.histogram:
            return self[self.tail] or 0
        left = wanted = max(self.samples / 100, 1)
        total_us = 0.0
        for low, high, count in reversed(self.histogram.bins):
            total_us += min(count, left) * (low + high) / 2000
            left -= min(count, left)
        return total_us / wanted

    def count_over(self, us: float) -> int:
        bins = self.histogram.bins if self.histogram else ()
        return sum(count for low, high, count in bins if (low + high) / 2000 > us)

    def _percentile_us(self, histogram: Histogram, percent: str) -> float | None:
        """The middle of the bin that holds that sample; None if no whole sample lies above it."""
        rank = Fraction(percent) / 100 * self.samples
        if self.samples - rank < 1:
            return None
        remaining = math.ceil(rank)
        for low, high, count in histogram.bins:
            remaining -= count
            if remaining <= 0:
                return (low + high) / 2000
        return None


def merged(parts: Sequence[Latency]) -> Latency:
    sampled = [part for part in parts if part["mean"] is not None and part.samples]
    if not sampled:
        return Latency()
    counts: Counter[tuple[int, int]] = Counter()
    for part in sampled:
        for low, high, count in part.histogram.bins if part.histogram else ():
            counts[low, high] += count
    histogram = None
    if all(part.histogram for part in sampled):
        histogram = Histogram("ns", [(*edges, count) for edges, count in sorted(counts.items())])
    samples = [part.samples for part in sampled]
    known: Statistics = {
        "mean": statistics.fmean([part["mean"] or 0 for part in sampled], samples),
        "min": min((part.known or {}).get("min") or 0.0 for part in sampled),
        "max": max((part.known or {}).get("max") or 0.0 for part in sampled),
    }
    whole = Latency(known, histogram)
    percentiles = {name: whole[name] for name in sampled[0].known or () if name.startswith("p")}
    return Latency(known | percentiles, histogram, sum(samples))
