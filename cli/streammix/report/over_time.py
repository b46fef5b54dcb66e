"""Which runs have a time axis, which of them the page draws, and their rows of intervals.csv."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from streammix.analysis.figures import Figures
from streammix.report import time_charts
from streammix.report.content import Part
from streammix.results import intervals, moments
from streammix.results.folder import Folder
from streammix.results.intervals import Series
from streammix.results.schema import Point, Run, Stall
from streammix.results.views import View, among

# The charts of a long run take 0.4 MB, and a page stays under 10 MB.
MOST_RUNS_DRAWN = 8
_STATISTICS = ("mean", "p50", "p99", "p99.9", "max")
COLUMNS = (
    *("result", "target", "setting", "test", "load", "run", "status", "group", "stream"),
    *("start_s", "seconds", "offered_iops", "unsent", "initiator_limited"),
    *("ios", "errors", "iops", "mb_per_s"),
    *(f"{due}{name}_us".replace("mean", "lat") for due in ("", "due_") for name in _STATISTICS),
)


@dataclass(frozen=True)
class Timed:
    """`runs` are the records of one start of fio: one for each group of a job file."""

    view: View
    runs: list[Run]

    @property
    def run(self) -> Run:
        return self.runs[0]

    @property
    def _folder(self) -> Folder:
        return Folder(Path(self.view.results.folder or ""))

    def series(self) -> Iterator[tuple[Run, Series]]:
        """A failed run has one record, which does not know its groups."""
        logs = intervals.Logs(self._folder.logs(self.run.number))
        for run in self.runs:
            found = [logs.of(run.groups)] if run.groups else logs.by_name()
            yield from ((run, series) for series in found if series)

    def parts(self) -> Iterator[Part]:
        """Each group's charts, and what went wrong."""
        found = list(self.series())
        for run, series in found[:MOST_RUNS_DRAWN]:
            group = f", {series.group}" if len(found) > 1 and not run.load.group else ""
            number = among(self.view.cell.runs, f", run {run.number}")
            state = "" if run.status == "ok" else f" ({run.status})"
            title = f"Over time at {run.load.label}{group}{number}{state}"
            text = run.message and f"This run does not count: {run.message}."
            yield Part(title, text, time_charts.of_run(series, self._point(run), run.actions))

    def stalls_if_failed(self) -> list[Stall]:
        """A run with figures has its stalls in its point."""
        found = self.series() if self.run.iops is None else ()
        return [one for _, series in found for one in moments.dated(series.stalls(), series)]

    def _point(self, run: Run) -> Point | None:
        if run.iops is None:
            return None
        alone = [point for point in self.view.cell.points if point.runs == [run.number]]
        return next(p for p in alone or self._folder.points(run.number) if p.load == run.load)


def timed(view: View) -> list[Timed]:
    by_number: dict[int, list[Run]] = {}
    for run in [*view.cell.runs, *view.cell.unfinished]:
        by_number.setdefault(run.number, []).append(run)
    folder = view.results.folder and Folder(Path(view.results.folder))
    return [Timed(view, runs) for n, runs in sorted(by_number.items()) if folder and folder.logs(n)]


def drawn(views: Sequence[View]) -> list[Timed]:
    """The runs in which something went wrong, then the last run of each point that is shown."""
    everything = [one for view in views for one in timed(view)]
    troubled = [
        one
        for one in everything
        if any(run.status != "ok" or run.stalls or run.errors for run in one.runs)
    ]
    shown = {(id(view), view.shown.runs[-1]) for view in views if view.shown}
    usual = [one for one in everything if (id(one.view), one.run.number) in shown]
    first = troubled[: max(MOST_RUNS_DRAWN // 2, MOST_RUNS_DRAWN - len(usual))]
    return [*first, *(one for one in usual if one not in first)][:MOST_RUNS_DRAWN]


def rows(views: Sequence[View]) -> Iterator[Sequence[object]]:
    """The header; then for each interval its total, and its streams if there are several."""
    yield COLUMNS
    for one in (one for view in views for one in timed(view)):
        cell = one.view.cell
        for run, series in one.series():
            place = (one.view.result, cell.target, cell.setting, cell.test, run.load.label)
            lead = (*place, run.number, run.status, series.group)
            for interval in series:
                time = interval.start_s, interval.seconds
                paced = interval.offered_iops, interval.unsent, interval.initiator_limited
                yield *lead, "total", *time, *paced, *_figures(interval.total)
                for stream in interval.streams if interval.streams[1:] else ():
                    yield *lead, stream.name, *time, None, None, None, *_figures(stream)


def _figures(found: Figures) -> Iterator[object]:
    yield from (found.ios, found.errors, found.iops, round(found.bytes_per_s / 1e6, 6))
    for latencies in (found.lat_us or {}, found.due_lat_us or {}):
        yield from map(latencies.get, _STATISTICS)
