"""The answer of a plan, or of any results side by side: its findings, and whether limits held."""

from collections.abc import Iterator, Sequence

from streammix import units
from streammix.questions import cautions, comparisons, ratios, verdicts
from streammix.questions.plan import charts, rankings, standings
from streammix.questions.question import OUTCOMES, Answer
from streammix.report import tables
from streammix.report.content import Table
from streammix.results import failovers, judge, summary
from streammix.results.schema import Point
from streammix.results.views import Named, View, among, grouped, joined, measured, views_of


def of(named: Sequence[Named]) -> Answer:
    everything = views_of(named)
    views = measured(everything)
    contests = [
        standings.Contest(among(named, name), results, ranking, several=len(found) > 1)
        for name, results in named
        for found in [rankings.of(results)]
        for ranking in found
    ]
    is_ranking = bool(contests) and len(named) == 1
    compared = [] if is_ranking else comparisons.side_by_side(named, views)
    findings = [*(ratios.claims(compared) if compared else ()), *(c.sentence for c in contests)]
    findings += [] if is_ranking else _findings(views)
    findings += _of_failovers(views)
    held, judged = verdicts.of_limits(views)
    grounds = [f"{view.title}: {view.steady_state}" for view in views if view.steady_state]
    grounds += ratios.grounds(compared) if compared else []
    unplaced = [contest for contest in contests if contest.ranking.entries and not contest.held]
    claims = [*([] if unplaced and held else judged), *(contest.sentence for contest in unplaced)]
    held = judge.worst([held, *(contest.held for contest in unplaced)])
    own = tables.of_cell(everything[0]) if len(everything) == 1 else [tables.summary(everything)]
    totals = Table([row for row in ratios.rows(compared) if row["Stream"] in ("", "total")])
    files = {name: text for one in contests if is_ranking for name, text in one.files.items()}
    return Answer(
        named=named,
        outcome=OUTCOMES[held] if claims else "measured",
        claims=claims or findings or ["no result"],
        doubts=cautions.of_points([(v, p) for v in views for p in summary.good_points(v.cell)]),
        grounds=[
            *grounds,
            *(text for text in findings if claims and text not in claims),
            *verdicts.of_causes(views),
        ],
        tables=[*own, totals, *(contest.table for contest in contests)],
        sections=[
            *ratios.sections(compared, without=("Base", "New")),  # the summary has their values
            *(contest.section for contest in contests if contest.ranking.entries),
            *charts.overview(everything, views),
        ],
        details=views,
        files=files,
        profiles=list(files),
    )


def _at(point: Point, *more: str) -> str:
    return f"{point.load.label}, {point.in_words(*more)}"


def _of_failovers(views: Sequence[View]) -> Iterator[str]:
    """Of every run that had one, or whose plan may have meant to cause one."""
    points = [(view, point) for view in views for point in view.cell.points]
    for view, point in points:
        where = joined(among(views, view.title), among(points, point.load.label))
        lead = f"{where}: " if where else ""
        if point.failovers:
            yield lead + failovers.in_words(point.failovers, len(point.runs))
        elif view.test.during and "nvmf_multipath" in view.test.set:
            yield f"{lead}no failover"


def _findings(views: Sequence[View]) -> Iterator[str]:
    by_test = grouped((view for view in views if view.shown), lambda view: view.cell.test)
    for test, same in by_test.items():
        rivals = [view for view in same if view.best]
        if any(view.best and view.best.served is not None for view in rivals):
            yield from (f"{view.title}: {_of_cell(view)}" for view in rivals)
        elif len(rivals) > 1:
            yield f"{test}: {_of_rivals(rivals)}"
        else:
            view = (rivals or same)[0]
            is_plain_sweep = view.cell.demand and len(by_test) == 1 and not view.column
            yield _of_cell(view) if is_plain_sweep else f"{view.title}: {_of_cell(view)}"


def _of_cell(view: View) -> str:
    cell, point = view.cell, view.shown
    assert point
    so_far = "" if cell.status == "done" else " so far"
    if point.status != "ok":
        return f"{_at(point)} ({summary.mark_of(point)})"
    if cell.demand:
        caveat = " (not steady)" if cell.steady and not cell.steady.steady else ""
        return f"best operating point{so_far}: {_at(point)}{caveat}"
    points = summary.good_points(cell)
    if len(points) == 1:
        return _at(point, f"{units.number(point.total.bytes_per_s / 1e6)} MB/s")
    if points[0].load.group:
        return "; ".join(map(_at, points))
    if all(one.served is not None for one in points):
        return _at(max(points, key=lambda one: (one.served, one.total.iops)))
    fastest = max(points[1:], key=lambda other: other.total.iops)
    return f"{_at(points[0])}; {_at(fastest)}"


def _of_rivals(views: Sequence[View]) -> str:
    ordered = sorted(((v.best, v) for v in views if v.best), key=lambda pair: -pair[0].total.iops)
    (best, leader), (second, runner_up) = ordered[:2]
    sides = (leader.cell, best), (runner_up.cell, second)
    found, verdict = rankings.lead((leader.results, runner_up.results), *sides, len(views))
    margin = ratios.times(found.inverse(), f"as many as with {runner_up.column}") if found else ""
    if best.oversubscribed or second.oversubscribed:
        margin += ", oversubscribed"
    doubt = {"worse": "", "same": "a tie; "}.get(verdict, "undecided; ")
    return f"{doubt}most IOPS with {leader.column}: {_at(best)}; {margin}"
