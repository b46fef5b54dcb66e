"""The cells of one or more results, named by just what tells them apart."""

from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from streammix.analysis import steady
from streammix.plans.schema import Test
from streammix.results import summary
from streammix.results.schema import Cell, Point, Results, Role

K = TypeVar("K", bound=Hashable)
Named = tuple[str, Results]
_ROLES: dict[Role, str] = {
    "peak": "with a full queue",
    "saturate": "its writes alone, to fill a buffer",
    "search": "the search",
    "confirm": "confirmed",
}


@dataclass(frozen=True, eq=False)
class View:
    """`where` is the result and the target, and `column` adds the setting; either may be empty."""

    result: str
    results: Results
    cell: Cell
    where: str
    column: str
    focus: Point | None = None

    @cached_property
    def test(self) -> Test:
        return self.results.test_of(self.cell)

    @cached_property
    def best(self) -> Point | None:
        return summary.best_point(self.cell)

    @property
    def shown(self) -> Point | None:
        """The point whose details are shown, even if it is only a marked one."""
        if self.focus:
            return self.focus
        if self.test.axis == "qd_scale" or not self.best:
            return next(iter(self.cell.points), None)
        return self.best

    @property
    def title(self) -> str:
        return joined(self.cell.test, self.column, _ROLES.get(self.cell.role))

    @property
    def steady_state(self) -> str | None:
        if not self.test.rounds or not self.cell.points:
            return None
        if self.cell.steady:
            return self.cell.steady.describe()
        return f"steady state is not known: it takes {steady.WINDOW} whole rounds"


def joined(*words: str | None) -> str:
    return " | ".join(filter(None, words))


def among(things: Sized, name: str | None) -> str:
    """The name, if there are several things to tell apart."""
    return (name or "") if len(things) > 1 else ""


def short_names(names: Sequence[str]) -> list[str]:
    """Of URIs, only the parts that tell them apart."""
    parts = [name.split("/") for name in names]
    if not all("://" in name for name in names) or len(set(map(len, parts))) > 1:
        return [name or "The target" for name in names]
    first = next((i for i, same in enumerate(zip(*parts, strict=True)) if len(set(same)) > 1), 0)
    short = [f"namespace {one[first]}" if one[first].isdigit() else one[first] for one in parts]
    return short if len(set(short)) == len(names) > 1 else list(names)


def names_of(results: Sequence[Results]) -> list[Named]:
    """By their labels or their folders' names, or by their paths if those are not all different."""
    paths = [Path(one.folder or "") for one in results]
    names = [one.label or path.resolve().name for one, path in zip(results, paths, strict=True)]
    if len(set(names)) < len(names):
        names = [
            f"{path} again" if path in paths[:i] else str(path) for i, path in enumerate(paths)
        ]
    return list(zip(names, results, strict=True))


def views_of(named: Sequence[Named]) -> list[View]:
    found = []
    for name, results in named:
        plan = results.plan
        for cell in results.cells:
            where = joined(among(named, name), among(plan.target, cell.target))
            setting = cell.setting if len(plan.setting) != 1 else None
            if setting and cell.cores_by == "narrowed" and not plan.rank:
                setting += " (narrowed)"
            found.append(View(name, results, cell, where, joined(where, setting)))
    return found


def measured(views: Sequence[View]) -> list[View]:
    """Without the preparation of targets, unless that is all there is."""
    return [view for view in views if not view.cell.is_preparation] or list(views)


def grouped(views: Iterable[View], key: Callable[[View], K]) -> dict[K, list[View]]:
    groups: dict[K, list[View]] = {}
    for view in views:
        groups.setdefault(key(view), []).append(view)
    return groups
