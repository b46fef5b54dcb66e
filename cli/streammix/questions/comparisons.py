"""Which results are set against each other, and what else differs between them."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from streammix import units
from streammix.analysis import comparison, difference
from streammix.analysis.comparison import Comparison, Match, Reading, Readings, Row
from streammix.analysis.difference import Ratio, Verdict
from streammix.results import readings, summary
from streammix.results.figure_table import COMPARED
from streammix.results.schema import Capacity, Point, Run
from streammix.results.views import Named, View, among, grouped, joined, measured, short_names

Side = tuple[str, Sequence[View]]
Spot = tuple[View, Point]
CAPACITY = "capacity"
DIRECTIONS = {key: bool(figure.more_is_better) for key, figure in COMPARED.items()}
DIRECTIONS[CAPACITY] = True
# With so many results as the base, the noise is that between them, and not that within each.
_RESULTS_FOR_NOISE = 3
_OPEN_END = 1e-6
_MOST_DIFFERENCES = 12
_MOST_CONTENDERS = 9
_TEST_KEYS = ("runtime", "ramp", "qd_per", "step", "pace", "cpus", "set")


def side_by_side(named: Sequence[Named], views: Sequence[View]) -> list[Comparison]:
    """Each contender against the first."""
    is_by_result = len(named) > 1
    rated = [view for view in views if view.best and view.cell.role == "measure"]
    sides = grouped(rated, lambda view: view.result if is_by_result else view.column)
    if not 1 < len(sides) <= _MOST_CONTENDERS:
        return []
    base, *others = zip(short_names(list(sides)), sides.values(), strict=True)
    risk = difference.RISK / len(others)
    found = [between([base], new, difference.TOLERANCE, risk) for new in others]
    return [one for one in found if one.rows]


def between(
    bases: Sequence[Side], new: Side, tolerance: float, risk: float = difference.RISK
) -> Comparison:
    """Several results together can be the base. A difference names the last one that has it."""
    sides = [spots(views) for _, views in (*bases, new)]
    # What has one value on each side does not tell points apart, and may differ between them.
    varies = [any(len({_place(one)[i] for one in own}) > 1 for own in sides) for i in range(4)]
    has_curves = any(capacity_of(view) for own in sides for view, _ in own)
    varies[3] &= not has_curves
    *olds, fresh = (
        {joined(*(w for w, v in zip(_place(s), varies, strict=True) if v)): s for s in own}
        for own in sides
    )
    shared = {w: found for w in fresh if (found := [old[w] for old in olds if w in old])}
    if has_curves:
        matches = []
        rows = [row for w in shared for row in _of_curves(w, shared[w], fresh[w], tolerance)]
    else:
        matches = [_match(where, shared[where], fresh[where]) for where in shared]
        rows = comparison.rows_of(matches, tolerance, risk)
    lone = [
        f"{where} was measured only in {name}"
        for name, own in ((bases[-1][0], olds[-1]), (new[0], fresh))
        for where in own
        if where not in shared
    ]
    since = {t: old[0].result for w in shared for old in shared[w] for t in _unlike(old, fresh[w])}
    unlike = [*lone, *(text + among(bases, f" (since {name})") for text, name in since.items())]
    if (more := len(unlike) - _MOST_DIFFERENCES) > 0:
        unlike[_MOST_DIFFERENCES:] = [f"and {units.plural(more, 'other thing')}"]
    return Comparison(
        base=f"the last {len(bases)} results" if bases[1:] else bases[0][0],
        new=new[0],
        tolerance=tolerance,
        verdict=comparison.verdict_of(rows),
        rows=rows,
        in_turns=bool(matches) and all(match.is_paired for match in matches),
        differences=unlike,
        missing=list(dict.fromkeys(w for old in olds for w in old if w not in fresh)),
    )


def spots(views: Sequence[View]) -> list[Spot]:
    """The points that count. A curve stands by one: that of its answer, or else its lightest."""
    found = [(view, point) for view in measured(views) for point in summary.good_points(view.cell)]
    ends = {
        capacity.name: (view, point)
        for view, point in sorted(found, key=lambda spot: spot[0].cell.role == "confirm")
        if (capacity := capacity_of(view))
        and point.load.asked == (capacity.load or capacity.beyond)
    }
    plain = [spot for spot in found if spot[0].cell.role in ("measure", "preparation")]
    return plain + list(ends.values())


def capacity_of(view: View) -> Capacity | None:
    found = view.results.curve.targets if view.results.curve else []
    place = view.cell.target, view.cell.setting
    return next((one for one in found if (one.target, one.setting) == place), None)


def _of_curves(where: str, olds: Sequence[Spot], new: Spot, tolerance: float) -> Iterator[Row]:
    """The interval reaches from one end of each range to the other. A lower bound has no end."""
    bases = [one for view, _ in olds if (one := capacity_of(view)) and one.low]
    if not ((fresh := capacity_of(new[0])) and bases):
        return
    if fresh.low and any(bool(one.speed) != bool(fresh.speed) for one in bases):
        return
    lows = [one.low or 0 for one in bases]
    base, highest = statistics.geometric_mean(lows), max(one.high or math.inf for one in bases)
    low, high = (fresh.low or 0) / highest, (fresh.high or math.inf) / min(lows)
    found = Ratio((fresh.low or 0) / base, max(low, _OPEN_END), min(high, 1 / _OPEN_END))
    yield Row(
        where=where,
        stream=None,
        figure=CAPACITY,
        base=base,
        new=fresh.low or 0,
        ratio=found.ratio,
        low=found.low,
        high=found.high,
        verdict=difference.verdict_of(found, tolerance, more_is_better=True),
        runs=(len(bases), 1),
    )


def _place(spot: Spot) -> tuple[str, str | None, str, str]:
    view, point = spot
    return view.cell.target, view.cell.setting, view.cell.test, point.load.label


def _match(where: str, olds: Sequence[Spot], new: Spot) -> Match:
    *each, fresh = (readings.runs_at(v.results, v.cell, point) for v, point in (*olds, new))
    earlier = [run for runs in each for run in runs]
    paired = readings.pairs(earlier, fresh) if olds[0][0].results is new[0].results else None
    sides: list[list[Readings]] = [
        [r.readings for r in side] for side in paired or (earlier, fresh)
    ]
    if len(olds) >= _RESULTS_FOR_NOISE:
        sides = [[_typical(runs) for runs in each], [_typical(fresh)]]
    is_cpu_alike = all(_cpu_of(point) == _cpu_of(new[1]) for _, point in olds)
    figures = {key: DIRECTIONS[key] for key in COMPARED if is_cpu_alike or key != "cpu_per_io"}
    excuses: dict[Verdict, list[Run]] = {"better": earlier, "worse": fresh}
    unproven = [
        (figure, verdict)
        for verdict, runs in excuses.items()
        for figure in figures
        if 2 * sum(figure in run.initiators_figures for run in runs) > len(runs)
    ]
    return Match(where, sides[0], sides[1], bool(paired), figures, unproven)


def _typical(runs: Sequence[Run]) -> Readings:
    """One result's runs as one."""
    found = []
    for stream in dict.fromkeys(one.stream for run in runs for one in run.readings):
        own = [one for run in runs for one in run.readings if one.stream == stream]
        values = {
            key: [v for one in own if (v := getattr(one, key)) is not None] for key in COMPARED
        }
        found.append(Reading(stream, **{k: statistics.fmean(v) for k, v in values.items() if v}))
    return found


def _cpu_of(point: Point) -> str | None:
    if point.cores is None:
        return None
    return "its cores" if point.cores.occupied else "its whole host"


def _unlike(old: Spot, new: Spot) -> Iterator[str]:
    """Of what is known of both."""
    before, after = dict(_facts(*old)), dict(_facts(*new))
    for name in before | after:
        is_known = (name in before and name in after) or name.startswith("set.")
        if is_known and before.get(name) != after.get(name):
            yield f"{name}: {before.get(name, 'not set')} → {after.get(name, 'not set')}"


def _facts(view: View, point: Point) -> Iterator[tuple[str, Any]]:
    results, cell = view.results, view.cell
    record = next(one for one in results.targets if one.name == cell.target)
    shares = (
        f"{s.name} {s.asked_share:.3%}".replace(".000", "") if s.asked_share else s.name
        for s in point.streams
    )
    yield from _flat(
        {
            "workload": view.test.workload,
            "streams": ", ".join(shares),
            "load": None if results.curve else point.load.label,
            "limits": ", ".join(view.test.limit) if results.curve else None,
            **{key: getattr(view.test, key) or None for key in _TEST_KEYS},
            "target": cell.target if len(results.plan.target) == 1 else None,
            "target's version": record.version,
            "target's cores": cell.target_cores,
            "target's CPU use is that of": _cpu_of(point),
            "congestion control": point.congestion,
            "way of sending": point.send,
            "kernel's interface": point.kernel_io,
            "preconditioned": record.preconditioned,
            "label": cell.labels,
            **{key: value for key, value in (cell.profile or {}).items() if key != "pending"},
            "version": results.versions,
            "host": {key: value for key, value in results.host.items() if key != "memory_mb"},
        }
    )


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value
