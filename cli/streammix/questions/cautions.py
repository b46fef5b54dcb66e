"""What to know before trusting any answer: its doubts, its errors and its warnings."""

from collections.abc import Iterator, Sequence

from streammix import units
from streammix.analysis.advice import CPU_TAKEN
from streammix.doubts import Doubt
from streammix.questions import verdicts
from streammix.results import judge
from streammix.results.schema import Point
from streammix.results.views import Named, View, among, grouped

_STATES = {
    "interrupted": "was interrupted",
    "running": "has not finished, or was killed",
    "failed": "failed",
}


def doubts(named: Sequence[Named]) -> Iterator[Doubt]:
    for name, results in named:
        if results.state in _STATES:
            who = among(named, name) or "the run"
            how = " in part" if results.state == "failed" and results.points else ""
            yield Doubt("unfinished", f"{who} {_STATES[results.state]}{how}")
    if any(results.quick for _, results in named):
        yield Doubt("quick", "the runs of --quick are too short to rely on")


def of_points(spots: Sequence[tuple[View, Point]]) -> list[Doubt]:
    """Of the points that an answer rests on: each kind once, with its place unless all have it."""
    found: dict[str, list[tuple[str, Doubt]]] = {}
    views = {id(view.cell) for view, _ in spots}
    for view, point in spots:
        where = verdicts.place(views, view, point)
        for doubt in [*view.cell.doubts, *point.doubts, *_of_point(point)]:
            found.setdefault(doubt.kind, []).append((where, doubt))
    return [_placed(same, len(spots)) for same in found.values()]


def _placed(same: Sequence[tuple[str, Doubt]], points: int) -> Doubt:
    doubt = same[0][1]
    if len(same) >= points and len({one for _, one in same}) == 1:
        return doubt
    return Doubt(doubt.kind, f"{doubt.text} (at {verdicts.first_of([at for at, _ in same])})")


def _of_point(point: Point) -> Iterator[Doubt]:
    """What the judge holds against its load, whether or not it has limits."""
    for check in judge.judge(point, []):
        if not check.held and check.limit != judge.PACE:
            yield Doubt(check.limit, verdicts.finding(check))
    if point.initiator_limited and (not point.checks or judge.outcome(point.checks) is None):
        yield Doubt("initiator", verdicts.of_initiator(point))
    if point.total.ios and point.total.latency["mean"] is None:
        yield Doubt("clock", verdicts.NO_CLOCK)
    if point.coverage:
        yield from point.coverage.doubts()


def touched(views: Sequence[View]) -> Iterator[str]:
    """Of the point that the answer shows, or else of the one that touched most."""
    shown = [view.focus for view in views if view.focus]
    points = shown or [
        p for view in views if not view.cell.is_preparation for p in view.cell.points
    ]
    found = [point.coverage for point in points if point.coverage and point.coverage.touched_bytes]
    if most := max(found, key=lambda one: one.touched_bytes, default=None):
        yield f"A run touched {'up to ' if found[1:] else ''}{most.touched}."


def errors(named: Sequence[Named], views: Sequence[View]) -> Iterator[str]:
    for name, results in named:
        if results.state in ("interrupted", "running"):
            who = among(named, name) or "The run"
            yield f"{who} {_STATES[results.state]}: this is a partial result."
        yield from results.errors
    yield from _with_status(views, "failed")


def warnings(views: Sequence[View]) -> Iterator[str]:
    yield from _with_status(views, "skipped")
    for view in views:
        if view.cell.steady and not view.cell.steady.steady and view.cell.status == "done":
            yield f"{view.title}: {view.cell.steady.describe()}"
        yield from view.cell.warnings
        yield from (text for point in view.cell.points for text in point.warnings)
    runs = {(view.result, run.number): run for view in views for run in view.cell.runs}
    if hit := [run for run in runs.values() if (run.cpu_taken or 0) > CPU_TAKEN]:
        kept = sorted({who for run in hit for who in run.kept_waiting}) or ["fio or the target"]
        yield (
            f"other work on this host kept {' and '.join(kept)} waiting for a CPU in {len(hit)} of "
            f"{units.plural(len(runs), 'run')}, for up to "
            f"{max(run.cpu_taken or 0 for run in hit):.0%} of the time; stop it, or use idle CPUs"
        )


def _with_status(views: Sequence[View], status: str) -> Iterator[str]:
    found = grouped((v for v in views if v.cell.status == status), lambda v: v.cell.message)
    for message, same in found.items():
        yield f"{verdicts.first_of([view.title for view in same])} {status}: {message}"
