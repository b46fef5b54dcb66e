"""One figure at one place of a test, through all the results."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streammix.analysis import difference
from streammix.questions import comparisons, ratios
from streammix.questions.comparisons import CAPACITY, Spot
from streammix.questions.history import steps
from streammix.results.figure_table import COMPARED
from streammix.results.views import Named, among, joined, views_of

Spots = dict[str, Spot]


@dataclass(frozen=True)
class Track:
    """`values` has one for each result, or None. `unit` is an axis's title."""

    where: str
    figure: str
    unit: str
    values: Sequence[float | None]
    course: steps.Course

    @property
    def name(self) -> str:
        return ratios.name_of(self.figure, self.where)

    def level(self, places: Sequence[int]) -> float:
        return statistics.geometric_mean(self.values[place] or 0 for place in places)

    def is_worse(self, ratio: float) -> bool:
        return (ratio > 1) != comparisons.DIRECTIONS[self.figure]

    def show(self, value: float) -> str:
        if self.figure != CAPACITY:
            return COMPARED[self.figure].show(value)
        return f"{value:.3g}×" if "×" in self.unit else f"{value:,.0f}"


def spots_of(one: Named) -> Spots:
    """By their places within the result. The load of a curve's answer is no part of its place."""
    plan, found = one[1].plan, {}
    for view, point in comparisons.spots(views_of([one])):
        load = None if one[1].curve else point.load.label
        found[joined(view.column, among(plan.test, view.cell.test), load)] = view, point
    return found


def tracks_of(each: Sequence[Spots]) -> list[Track]:
    """A sweep is followed at the load that was best in its first result."""
    first = {where: spot for spots in reversed(each) for where, spot in spots.items()}
    places = [w for w, (view, point) in first.items() if not view.cell.demand or point is view.best]
    series = [
        (among(first, where), *one)
        for where in places
        for one in _series([spots.get(where) for spots in each])
    ]
    risk = difference.RISK / max(len(series), 1)
    return [Track(*one, steps.course_of(one[-1], risk)) for one in series]


def _series(spots: Sequence[Spot | None]) -> Iterator[tuple[str, str, list[float | None]]]:
    if any(spot and spot[0].results.curve for spot in spots):
        found = [spot and comparisons.capacity_of(spot[0]) for spot in spots]
        is_speed = any(one and one.speed for one in found)
        values = [(one.speed if is_speed else one.iops) if one else None for one in found]
        yield CAPACITY, f"Load carried ({'× the workload' if is_speed else 'IOPS'})", values
        return
    for key, figure in COMPARED.items():
        if any(values := [figure.of(spot[1]) if spot else None for spot in spots]):
            yield key, figure.axis or f"{figure.heading} (µs)", values
