"""One target's curve, as stored results have it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from streammix.analysis import limits
from streammix.analysis.causes import Why
from streammix.analysis.limits import Limit
from streammix.plans import loading, places
from streammix.plans.schema import OF_JOB_FILE
from streammix.questions.curve import rungs
from streammix.questions.curve.rungs import Rung
from streammix.results import judge, why
from streammix.results.schema import Capacity, Check, Curve
from streammix.results.views import Named, View, among, grouped, joined, short_names, views_of


@dataclass(frozen=True)
class Line:
    name: str
    views: Sequence[View]
    curve: Curve

    @property
    def key(self) -> str:
        return joined(self.views[0].cell.target, self.views[0].cell.setting)

    @property
    def found(self) -> Capacity | None:
        """None if the search did not get to its end."""
        return next((one for one in self.curve.targets if one.name == self.key), None)

    @property
    def limits(self) -> list[Limit]:
        return [limits.parse(text) for text in self.curve.limits]

    @cached_property
    def rungs(self) -> list[Rung]:
        return sorted(rungs.of(view.cell for view in self.views), key=lambda rung: rung.level)

    @cached_property
    def answer(self) -> Rung | None:
        """The run that the answer is. There is none unless the judge passed it."""
        load = self.found and self.found.load
        held = [rung for rung in self.rungs if rung.load == load and rung.held]
        return max(held, key=lambda rung: rung.is_long, default=None)

    @property
    def beyond(self) -> Rung | None:
        """The lightest load above the answer that missed, or else that was not judged."""
        level = self.answer.level if self.answer else 0
        above = [rung for rung in self.rungs if rung.level > level and not rung.held]
        return min(above, key=lambda rung: (rung.held is None, rung.level), default=None)

    @property
    def bounded_by(self) -> Why | None:
        """Why the load just beyond the answer was too slow."""
        slow = [one for one in self.beyond.points if why.is_slow(one)] if self.beyond else []
        return slow[0].why if slow else None

    @property
    def unreached(self) -> list[Check]:
        """The limits on IOPS that the answer misses."""
        floors = [limit for limit in self.limits if not limit.is_latency]
        points = judge.judged(self.answer.points, floors, "measure") if self.answer else []
        return [check for point in points for check in point.checks if not check.held]

    def shown(self, rung: Rung) -> tuple[str, float | None]:
        """The figure that is drawn: of a job file, the highest of its groups."""
        if not (limit := self.drawn):
            return "p99", max(point.total.latency["p99"] or 0 for point in rung.points) or None
        parts = [judge.part_of(point, limit) for point in rung.points]
        return limit.subject, max(part.latency[limit.statistic] or 0 for part in parts) or None

    @property
    def drawn(self) -> Limit | None:
        """p99 if there is a limit on it, else the first limit on latency."""
        bounds = [limit for limit in self.limits if limit.is_latency]
        return min(bounds, key=lambda limit: limit.subject != "p99", default=None)


def lines_of(named: Sequence[Named]) -> list[Line]:
    views = [view for view in views_of(named) if not view.cell.is_preparation]
    each = grouped(views, lambda view: (view.result, view.cell.target, view.cell.setting)).values()
    names = short_names([own[0].column or _own_name(own[0]) for own in each])
    return [
        Line(name, own, curve)
        for name, own in zip(names, each, strict=True)
        if (curve := own[0].results.curve)
    ]


def not_begun(named: Sequence[Named]) -> Iterator[str]:
    """The names of the lines that unfinished results lack."""
    for name, results in (one for one in named if one[1].state != "complete"):
        begun = {(cell.target, cell.setting) for cell in results.cells if not cell.is_preparation}
        for target in results.plan.target:
            settings = [one.name for one in results.plan.setting if loading.can_be_tuned(target)]
            for setting in settings or [None]:
                if (target.name, setting) not in begun:
                    yield joined(among(named, name), target.name, among(settings, setting))


def _own_name(view: View) -> str:
    """Of a target that stands alone, only if the user gave it one."""
    target = next(one for one in view.results.plan.target if one.name == view.cell.target)
    is_made = view.cell.target.startswith((places.all_uris(target)[0], OF_JOB_FILE))
    return "" if is_made else view.cell.target
