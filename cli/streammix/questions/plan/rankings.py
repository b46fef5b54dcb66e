"""A plan's settings in order. Only a difference that holds up under noise separates two places."""

import functools
import math
from collections.abc import Sequence

from streammix import units
from streammix.analysis import difference, ranking
from streammix.analysis.difference import Ratio, Verdict
from streammix.analysis.limits import Limit
from streammix.plans.schema import Rank
from streammix.results import judge, readings, summary
from streammix.results.schema import Cell, Entry, Point, Ranking, Results


def of(results: Results) -> list[Ranking]:
    """One for each target and test, over the settings that ran to their end."""
    rule = results.plan.rank
    if rule is None:
        return []
    contests: dict[tuple[str, str], list[Cell]] = {}
    for cell in results.cells:
        if cell.setting is not None and not cell.is_preparation:
            contests.setdefault((cell.target, cell.test), []).append(cell)
    found = []
    for number, ((target, test), cells) in enumerate(contests.items(), 1):
        done = [cell for cell in cells if cell.status == "done"]
        entries = _entries(results, done, rule, limits_of(results, test))
        name = "winner" if len(contests) == 1 else f"winner-{number}-{units.slug(test)}"
        is_over = all(cell.status not in ("pending", "running") for cell in cells)
        file = f"{name}.json" if is_over and entries and entries[0].place else None
        found.append(
            Ranking(target=target, test=test, rule=rule, entries=entries, winner_file=file)
        )
    return found


def limits_of(results: Results, test: str) -> list[Limit]:
    """The test's own, and those that only decide which points are ranked."""
    own = next(one.limits for one in results.plan.test if one.name == test)
    return [*own, *(results.plan.rank.limits if results.plan.rank else ())]


def lead(
    results: tuple[Results, Results],
    best: tuple[Cell, Point],
    other: tuple[Cell, Point],
    contenders: int,
    score: str = "iops",
) -> tuple[Ratio | None, Verdict]:
    """The other's score ÷ the best's. Any could have led, so every pair shares the risk."""
    runs = readings.runs_at(results[0], *best), readings.runs_at(results[1], *other)
    paired = readings.pairs(*runs) if results[0] is results[1] else None
    scores = [[getattr(run, score) for run in side] for side in paired or runs]
    base, new = ([value for value in side if value] for side in scores)
    if not (base and new):
        return None, "undecided"
    is_paired = bool(paired) and all(map(all, scores))
    found = difference.ratio_of(base, new, difference.RISK / math.comb(contenders, 2), is_paired)
    return found, difference.verdict_of(found, difference.TOLERANCE, more_is_better=True)


def _entries(
    results: Results, cells: Sequence[Cell], rule: Rank, limits: Sequence[Limit]
) -> list[Entry]:
    found = [(cell, *best) for cell in cells if (best := _best(cell, rule, limits))]
    found.sort(key=lambda one: (not one[2], -one[1].spread[rule.by].mean))
    scored = [(cell, point) for cell, point, _ in found]
    placed = sum(held is True for _, _, held in found)

    @functools.cache
    def judged(other: int, best: int) -> tuple[Ratio | None, Verdict]:
        return lead((results, results), scored[best], scored[other], placed, rule.by)

    places = ranking.places(placed, lambda other, best: judged(other, best)[1] == "worse")
    entries = [
        Entry(
            setting=cell.setting or "",
            place=places[i] if i < placed else None,
            tie=i < placed and places.count(places[i]) > 1,
            load=point.load,
            score=point.spread[rule.by],
            iops=point.total.iops,
            lat_us=point.total.latency[rule.latency],
            to_best=judged(i, 0)[0] if 0 < i < placed else None,
            verdict=judged(i, 0)[1] if 0 < i < placed else None,
            held=held,
        )
        for i, (cell, point, held) in enumerate(found)
    ]
    return sorted(entries, key=lambda entry: entry.place or math.inf)


def _best(cell: Cell, rule: Rank, limits: Sequence[Limit]) -> tuple[Point, bool | None] | None:
    """Its highest score within the limits; else its lowest latency. And whether that holds them.

    A job file's load holds if all its groups do.
    """
    points = judge.judged(summary.good_points(cell), limits, cell.role)

    def held(point: Point) -> bool | None:
        same = (other for other in points if other.load.asked == point.load.asked)
        return judge.outcome(check for other in same for check in other.checks)

    scored = [point for point in points if rule.by in point.spread]
    if within := [point for point in scored if held(point)]:
        return max(within, key=lambda point: point.spread[rule.by].mean), True
    if not scored:
        return None
    quickest = min(scored, key=lambda point: point.total.latency[rule.latency] or math.inf)
    return quickest, None if None in map(held, scored) else False
