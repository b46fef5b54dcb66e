"""The CSV files: points, their streams, namespaces, hosts and steps, and the single runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import structs

from streammix import page
from streammix.analysis.figures import Figures, Stream
from streammix.plans.tests import Load
from streammix.report import tables
from streammix.results import judge
from streammix.results.figure_table import FIGURES
from streammix.results.schema import Host, Point
from streammix.results.views import View

Row = dict[str, object]

_PLACE = "result target setting test status threads qd qd_scale connections group load_iops speed"
_ORIGIN = "started target_version"
# These files always have these columns, then one for each of the plan's labels.
COLUMNS = {
    "points.csv": f"""{_PLACE} oio iops mb_per_s lat_us p50_us p99_us p99.9_us p99.99_us p99.999_us
        max_us due_lat_us due_p50_us due_p99_us due_p99.9_us due_p99.99_us due_p99.999_us due_max_us
        runs iops_min iops_max iops_stdev key_point steady target_cores cores_by cores_occupied
        cores_busy host_cpu iops_per_core cpu_per_io_us oversubscribed offered_iops served unsent
        initiator_limited within_limits {_ORIGIN} message role label""".split(),
    "runs.csv": f"""{_PLACE} round iops lat_us p99_us due_lat_us due_p99_us cpu_per_io_us cpu_taken
        bytes_written {_ORIGIN} role label""".split(),
}


def texts(views: Sequence[View], spans: Sequence[str]) -> dict[str, str]:
    """By file name, without the files that would have neither rows nor fixed columns."""
    sheets = rows(views, spans).items()
    return {name: _text(name, found) for name, found in sheets if found or name in COLUMNS}


def rows(views: Sequence[View], spans: Sequence[str] = ()) -> dict[str, list[Row]]:
    def placed(rows_of: Callable[[View, Point], Iterable[Row]]) -> list[Row]:
        spots = ((view, point) for view in views for point in view.cell.points)
        return [_place(v, p.load, p.status) | row for v, p in spots for row in rows_of(v, p)]

    return {
        "points.csv": _fixed("points.csv", [row for view in views for row in _points(view)]),
        "streams.csv": placed(lambda _, point: map(_stream, point.parts)),
        "namespaces.csv": placed(lambda _, point: _namespaces(point)),
        "hosts.csv": placed(lambda _, point: map(_host, point.hosts)),
        "steps.csv": placed(lambda _, point: _steps(point)),
        "spans.csv": placed(lambda view, point: _spans(point, [*view.test.spans, *spans])),
        "runs.csv": _fixed("runs.csv", [row for view in views for row in _runs(view)]),
    }


def _fixed(name: str, found: Sequence[Row]) -> list[Row]:
    return [dict.fromkeys(COLUMNS[name]) | row for row in found]


def _origin(view: View, started: str | None) -> Row:
    record = next(one for one in view.results.targets if one.name == view.cell.target)
    when: Row = {"started": started or view.results.started, "target_version": record.version}
    return when | {"role": view.cell.role, "label": view.results.label}


def _text(sheet: str, rows: Sequence[Row]) -> str:
    header = list(dict.fromkeys(name for row in rows for name in row)) or COLUMNS[sheet]
    cells = ([_rounded(row.get(name)) for name in header] for row in rows)
    return page.csv_text([header, *cells])


def _rounded(value: object) -> object:
    return round(value, 6) if isinstance(value, float) else value


def _place(view: View, load: Load, status: str) -> Row:
    cell = view.cell
    where: Row = {"result": view.result, "target": cell.target}
    labels: Row = {f"label_{name}": value for name, value in cell.labels.items()}
    what: Row = {"setting": cell.setting, "test": cell.test, "status": status}
    asked = {"load_iops" if key == "iops" else key: v for key, v in structs.asdict(load).items()}
    return where | labels | what | asked


def _figures(source: Point | Figures) -> Row:
    own = (f for f in FIGURES.values() if f.of_ios or isinstance(source, Point))
    return {figure.column: figure.of(source) for figure in own if figure.column}


def _points(view: View) -> Iterator[Row]:
    cell = view.cell
    named = cell.demand.named().items() if cell.demand else ()
    started = {run.number: run.started for run in cell.runs}
    for point in cell.points:
        load, spread = point.load, point.spread["iops"]
        names = [name for name, p in named if (p.threads, p.qd) == (load.threads, load.qd)]
        yield {
            **_place(view, load, point.status),
            "oio": point.oio,
            **_figures(point),
            "runs": spread.count,
            "iops_min": spread.min,
            "iops_max": spread.max,
            "iops_stdev": spread.stdev,
            "key_point": " = ".join(names),
            "steady": cell.steady and cell.steady.steady,
            "target_cores": cell.target_cores,
            "cores_by": cell.cores_by,
            **_origin(view, started.get(point.runs[0])),
            "oversubscribed": point.oversubscribed,
            "served": point.served,
            "unsent": point.unsent,
            "initiator_limited": point.initiator_limited,
            "within_limits": judge.outcome(point.checks) if point.checks else None,
        }
    if cell.status != "done" and (cell.message or not cell.points):
        yield _place(view, Load(), cell.status) | _origin(view, None) | {"message": cell.message}


def _stream(one: Stream) -> Row:
    own = {"stream": one.name, "size": one.size, "asked_share": one.asked_share, "share": one.share}
    return {**own, **_figures(one)}


def _namespaces(point: Point) -> Iterator[Row]:
    for one in point.namespaces:
        name = point.names.get(one.name)
        yield {"namespace": one.name, "share": one.share, **_figures(one), "name": name}


def _host(host: Host) -> Row:
    found = _figures(host.total) if host.total else {}
    row: Row = {"host": host.name, **found, "message": host.error}
    return row | {"status": "failed"} if host.error else row


def _steps(point: Point) -> Iterator[Row]:
    for number, step in enumerate(point.steps, 1):
        yield {
            "step": number,
            "start_s": step.start_s,
            "seconds": step.seconds,
            "asked_qd": step.asked_qd,
            "mean_qd": step.qd,
            "asked_iops": step.asked_iops,
            "behind": step.behind,
            "offered_iops": step.offered_iops,
            "unsent": step.unsent,
            **_figures(step.total),
        }


def _spans(point: Point, spans: Sequence[str]) -> Iterator[Row]:
    for span in dict.fromkeys(spans):
        if found := tables.span_figures(point, span):
            total, streams = found
            first, _, last = span.partition("-")
            steps = {"first_step": first, "last_step": last or first}
            yield {**steps, "stream": "total", "share": 1, **_figures(total)}
            for s in streams:
                yield {**steps, "stream": s.name, "share": s.share, **_figures(s)}


def _runs(view: View) -> Iterator[Row]:
    """The good ones, in the columns that `streammix analyze` reads."""
    for run in (run for run in view.cell.runs if run.status == "ok"):
        total = run.readings[0]
        yield {
            **_place(view, run.load, run.status),
            "round": run.round,
            "iops": run.iops,
            "lat_us": run.lat_us,
            "p99_us": run.p99_us,
            "due_lat_us": total.mean if run.is_paced else None,
            "due_p99_us": total.p99 if run.is_paced else None,
            "cpu_per_io_us": total.cpu_per_io,
            "cpu_taken": run.cpu_taken,
            "bytes_written": run.bytes_written,
            **_origin(view, run.started),
        }
