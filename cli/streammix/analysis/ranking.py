"""Repeats, their spread, and an order in which differences within the spread are ties."""

import statistics
from collections.abc import Sequence

from msgspec import Struct


class Spread(Struct, frozen=True):
    """Over repeats or rounds. One value has no `stdev`."""

    count: int
    mean: float
    min: float
    max: float
    stdev: float | None

    @property
    def width(self) -> float:
        return self.max - self.min


def spread_of(values: Sequence[float]) -> Spread:
    stdev = statistics.stdev(values) if len(values) > 1 else None
    return Spread(len(values), statistics.fmean(values), min(values), max(values), stdev)


def is_tie(one: Spread, other: Spread) -> bool:
    return abs(one.mean - other.mean) <= max(one.width, other.width)


def places(scores: Sequence[Spread]) -> list[int]:
    """Each score's place, from 1. A score that ties with the best of those left shares its."""
    place_of: dict[int, int] = {}
    left = sorted(range(len(scores)), key=lambda i: -scores[i].mean)
    while left:
        place = len(place_of) + 1
        place_of |= {i: place for i in left if is_tie(scores[left[0]], scores[i])}
        left = [i for i in left if i not in place_of]
    return [place_of[i] for i in range(len(scores))]
