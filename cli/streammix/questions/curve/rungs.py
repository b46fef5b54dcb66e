"""A curve's offered loads, each with the one verdict that search, table and chart share."""

from collections.abc import Iterable
from dataclasses import dataclass

from streammix.analysis.limits import Limit
from streammix.plans.tests import Load
from streammix.results import judge, summary
from streammix.results.schema import Cell, Check, Point


@dataclass(frozen=True, eq=False)
class Rung:
    """One load of one cell. A job file has a point for each of its groups."""

    cell: Cell
    load: Load
    points: list[Point]

    @property
    def level(self) -> float:
        return self.load.speed or self.load.iops or 0

    @property
    def is_long(self) -> bool:
        return self.cell.role == "confirm"

    @property
    def checks(self) -> list[Check]:
        return [check for point in self.points for check in point.checks]

    @property
    def held(self) -> bool | None:
        return judge.outcome(self.checks)

    def strain(self, limits: Iterable[Limit]) -> float:
        """The highest latency, as a share of its limit."""
        texts = {limit.text for limit in limits if limit.is_latency}
        own = (check for check in self.checks if check.limit in texts and not check.doubt)
        return max(((check.measured or 0) / check.bound for check in own), default=0)

    @property
    def offered_iops(self) -> float:
        return sum(point.offered_iops or 0 for point in self.points)

    @property
    def seconds(self) -> float:
        return max(point.runtime_s for point in self.points)

    @property
    def bytes(self) -> int:
        return sum(point.total.bytes // len(point.runs) for point in self.points)


def of(cells: Iterable[Cell]) -> list[Rung]:
    """Of one target and setting, in the order in which they ran."""
    found: dict[tuple[str, Load], Rung] = {}
    for cell in (cell for cell in cells if cell.role in ("search", "confirm")):
        for point in summary.good_points(cell):
            load = point.load.asked
            found.setdefault((cell.role, load), Rung(cell, load, [])).points.append(point)
    return sorted(found.values(), key=lambda rung: rung.points[0].runs[0])
