"""The tables of points, streams, namespaces, hosts and spans, for the page and the terminal."""

from collections.abc import Container, Sequence

from streammix import units
from streammix.analysis import figures
from streammix.analysis.figures import Figures, Stream
from streammix.analysis.ranking import Spread
from streammix.plans import tests
from streammix.report.content import Table
from streammix.results import judge
from streammix.results.figure_table import FIGURES, TAIL
from streammix.results.schema import Point
from streammix.results.summary import mark_of, point_at
from streammix.results.views import View

Row = dict[str, str]
_VERDICTS = {True: "within the limits", False: "limit missed", None: "limits not judged"}
_SPREADS = {"even": "namespaces in step", "independent": "namespaces independent"}
_NOT_FOR_POINTS = ("p50", "p99.9", "p99.99")
_MOST_NAMESPACES = 16


def cells(source: Point | Figures, without: Container[str] = ()) -> Row:
    """A dash stands for a percentile that has too few I/Os."""
    row = {}
    for key, figure in FIGURES.items():
        if figure.heading and key not in without:
            value, blank = figure.of(source), "–" if key in TAIL else ""
            row[figure.heading] = blank if value is None else figure.show(value)
    return row


def spread(found: Spread | None) -> str:
    if not found or found.count < 2 or not found.mean:
        return ""
    return f"{found.width / found.mean:.1%} of {found.count}"


def _notes(point: Point) -> str:
    is_held_back = point.oio and point.wire_qd and point.wire_qd < point.oio
    found = {
        mark_of(point): True,
        "oversubscribed": point.oversubscribed,
        f"{point.wire_qd} on the wire": is_held_back,
        _SPREADS.get(point.stream_spread or "", ""): True,
        "not served": point.served is False,
        "initiator-limited": point.initiator_limited,
        _VERDICTS[judge.outcome(point.checks)]: point.checks and point.status == "ok",
        units.plural(point.errors, "error"): point.errors,
        units.plural(len(point.stalls), "stall"): point.stalls,
    }
    return ", ".join(note for note, applies in found.items() if note and applies)


def _point(point: Point) -> Row:
    lead = {"Load": point.load.label, "OIO": f"{point.oio:,}" if point.oio else ""}
    lead |= {"Offered": "", "IOPS": "", "Spread": spread(point.spread.get("iops"))}
    return lead | cells(point, _NOT_FOR_POINTS) | {"Notes": _notes(point)}


def points(view: View) -> Table:
    return Table([_point(point) for point in view.cell.points])


def key_points(view: View) -> Table:
    named = view.cell.demand.named() if view.cell.demand else {}
    return Table([{"Point": n} | _point(point_at(view.cell, place)) for n, place in named.items()])


def summary(views: Sequence[View]) -> Table:
    """A sweep by its Max point, and any other test by all of its points."""
    rows = []
    for view in views:
        cell = view.cell
        lead = {"Test": cell.test, "Where": view.column}
        shown = [view.best] if cell.demand and view.best else cell.points
        state = "" if cell.status == "done" else cell.status.replace("running", "unfinished")
        unsteady = "not steady" if cell.steady and not cell.steady.steady else ""
        for row in [_point(point) for point in shown] or [{"Notes": ""}]:
            words = ["Max" if cell.demand else "", unsteady, row["Notes"], state]
            rows.append(lead | row | {"Notes": ", ".join(filter(None, words))})
    return Table(rows)


def of_cell(view: View) -> list[Table]:
    """All that a terminal shows of a result that stands alone."""
    if view.cell.demand:
        return [points(view), key_points(view)]
    own = view.cell.points
    detailed = own if len(own) == 1 or any(point.load.group for point in own) else []
    found = [
        Table([{"Load": point.load.group or "", **row} for row in streams(point).rows])
        for point in detailed
    ]
    found += [namespaces(point) for point in detailed if len(point.namespaces) <= _MOST_NAMESPACES]
    found += [hosts(point) for point in detailed if point.hosts]
    return [*found, points(view)]


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"


def streams(point: Point) -> Table:
    """Flushes that fio's options add are in no total, and so come first."""
    rows = [{"Stream": "flush"} | cells(point.flushes)] if point.flushes else []
    rows += [
        {"Stream": s.name, "Asked": _percent(s.asked_share), "Share": _percent(s.share)}
        | cells(s)
        | {"Notes": f"rounded up to {s.size} bytes" if s.asked_size not in (None, s.size) else ""}
        for s in point.streams
    ]
    rows = [dict.fromkeys(rows[-1], "") | row for row in rows]
    if len(point.streams) == 1:
        return Table(rows)
    return Table([*rows, {"Stream": "total"} | cells(point.total)], has_total=True)


def namespaces(point: Point) -> Table:
    """Only if there are several."""
    rows = [
        {"Namespace": point.name_of(n.name), "Share": _percent(n.share)} | cells(n)
        for n in point.namespaces
    ]
    return Table(rows if len(rows) > 1 else [])


def hosts(point: Point) -> Table:
    rows = [
        {"Host": host.name}
        | (cells(host.total) if host.total else {})
        | {"Notes": f"failed: {host.error}" if host.error else ""}
        for host in point.hosts
    ]
    return Table([*rows, {"Host": "all"} | cells(point.total)], has_total=True)


def span_figures(point: Point, span: str) -> tuple[Figures, list[Stream]] | None:
    """None if the run did not get to the span's end."""
    try:
        first, last = tests.parse_span(span, len(point.steps))
    except ValueError:
        return None
    return figures.over_steps(point.steps[first - 1 : last])


def spans(view: View, more: Sequence[str]) -> Table:
    rows = []
    for span in dict.fromkeys([*view.test.spans, *more]):
        for point in (point for point in view.cell.points if point.steps):
            row = {"Steps": span, "Load": point.load.label}
            if found := span_figures(point, span):
                row |= cells(found[0])
            note = mark_of(point) if found else f"the run has {len(point.steps)} steps"
            rows.append(row | {"Notes": note})
    return Table(rows)
