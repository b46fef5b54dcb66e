"""Finds where a series of figures moved to another level, and tells that from noise."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from streammix.analysis import difference
from streammix.analysis.difference import Ratio

_SHORTEST_LEVEL = 2
_MOST_STEPS = 5
_NEIGHBOURS = 5
# A value stands alone if it is so many standard deviations from the median of its neighbours.
_LONE_SIGMAS = 6


@dataclass(frozen=True)
class Step:
    """The places of the values before and after it, and the ratio of their geometric means."""

    before: Sequence[int]
    after: Sequence[int]
    found: Ratio


@dataclass(frozen=True)
class Course:
    """`lone` has the values that are in no level, each as a ratio to its neighbours.

    `drift` is the ratio from the first value to the last, if a slope fits better than steps.
    """

    steps: Sequence[Step] = ()
    lone: Sequence[tuple[int, float]] = ()
    drift: float | None = None


def course_of(values: Sequence[float | None], risk: float) -> Course:
    """At most `risk` of the series that are only noise are to get a step."""
    logs = {place: math.log(value) for place, value in enumerate(values) if value}
    lone = _lone(logs)
    usual = {place: value for place, value in logs.items() if place not in lone}
    steps = _steps(usual, risk)
    if steps and (drift := _drift(usual, steps)):
        return Course(lone=list(lone.items()), drift=drift)
    return Course(steps, list(lone.items()))


def _lone(logs: dict[int, float]) -> dict[int, float]:
    """One bad night would otherwise pass for noise, and hide a step."""
    from scipy import ndimage, stats  # slow to load

    if len(values := list(logs.values())) < _NEIGHBOURS:
        return {}
    changes = [b - a for a, b in itertools.pairwise(values)]
    noise = stats.median_abs_deviation(changes, scale="normal") / math.sqrt(2)
    least = max(_LONE_SIGMAS * noise, 2 * difference.TOLERANCE)
    around = ndimage.median_filter(values, _NEIGHBOURS, mode="mirror")
    gaps = zip(logs, values - around, strict=True)
    return {place: math.exp(gap) for place, gap in gaps if abs(gap) > least}


def _steps(logs: dict[int, float], risk: float) -> list[Step]:
    """Ruptures proposes the places. The most steps that are all proven are taken."""
    import numpy
    import ruptures

    places = list(logs)
    most = min(_MOST_STEPS, len(places) // _SHORTEST_LEVEL - 1)
    if most < 1:
        return []
    search = ruptures.Binseg("l2", jump=1)
    search.min_size = 1  # given as an argument, release 1.0.6 would make it 3
    search.fit(numpy.array(list(logs.values())))
    for count in range(most, 0, -1):
        ends = search.predict(n_bkps=count)
        levels = [places[start:end] for start, end in itertools.pairwise([0, *ends])]
        if min(map(len, levels)) < _SHORTEST_LEVEL:
            continue
        steps = []
        for before, after in itertools.pairwise(levels):
            old, new = ([math.exp(logs[place]) for place in side] for side in (before, after))
            # The step could have been at any place, so they all share the risk.
            found = difference.ratio_of(old, new, risk / len(places), is_paired=False)
            steps.append(Step(before, after, found))
        verdicts = {difference.verdict_of(one.found, difference.TOLERANCE, True) for one in steps}
        if verdicts <= {"better", "worse"}:
            return steps
    return []


def _drift(logs: dict[int, float], steps: Sequence[Step]) -> float | None:
    slope, first = statistics.linear_regression(list(logs), list(logs.values()))
    off_slope = sum((value - first - slope * place) ** 2 for place, value in logs.items())
    levels = [steps[0].before, *(step.after for step in steps)]
    off_levels = sum(len(one) * statistics.pvariance([logs[i] for i in one]) for one in levels)
    # Each step has two values fitted to it, and Schwarz's criterion charges for them.
    charge = len(logs) ** ((2 * len(steps) - 1) / len(logs))
    return math.exp(slope * (max(logs) - min(logs))) if off_slope < off_levels * charge else None
