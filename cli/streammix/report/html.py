"""The page: the answer first, then the evidence, then what it takes to repeat the run."""

import itertools
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec

from streammix import page, units
from streammix.plans import places
from streammix.report import cell_charts, events, over_time, stage_charts, tables, time_charts
from streammix.report.chart import Chart
from streammix.report.content import Content, Part, Section
from streammix.report.over_time import Timed
from streammix.report.terms import Glossary
from streammix.results import summary
from streammix.results.schema import Point, Results
from streammix.results.views import View, joined

_MOST_NAMES = 4
_MOST_JOB_FILES = 12
_MOST_FILE_LINES = 60


def render(answer: Content, spans: Sequence[str] = ()) -> str:
    named, views = answer.named, answer.details
    sources = [(name, results) for name, results in named if results.plan.test]
    with_figures = [view for view in views if view.cell.points]
    drawn = over_time.drawn(views)
    detailed = [v for v in views if v.cell.points or any(one.view is v for one in drawn)]
    details = [
        Section(view.title, _without(_details(view, spans, drawn), answer.stated))
        for view in detailed
    ]
    only = with_figures[0].shown if len(with_figures) == len(named) == 1 else None
    titles = list(dict.fromkeys(results.title for _, results in sources))
    return page.render(
        "report.html",
        title=answer.title or ("Comparison: " if named[1:] else "") + ", ".join(titles),
        subtitle=_subtitle(named[0][1]) if len(named) == 1 else _listed([n for n, _ in sources]),
        about=list(dict.fromkeys(filter(None, (results.plan.about for _, results in named)))),
        answer=answer,
        lead=next((p for one in answer.sections[:1] for p in one.parts[:1] if p.charts), None),
        facts=_facts(only) if only and only.status == "ok" else {},
        details=details,
        glossary=Glossary(),
        records=[(name, _record(results), _files(results)) for name, results in sources],
    )


def _without(parts: Iterable[Part], columns: Collection[str]) -> list[Part]:
    return [replace(part, table=part.table and part.table.without(columns)) for part in parts]


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        return f"{len(names)} results, from {names[0]} to {names[-1]}"
    return ", ".join(names)


def _subtitle(results: Results) -> str:
    targets = results.plan.target
    where = f"target: {targets[0].name}" if len(targets) == 1 else f"{len(targets)} targets"
    return " · ".join(filter(None, [results.label, results.started[:16].replace("T", " "), where]))


def _facts(point: Point) -> dict[str, str]:
    total = point.total
    facts = {"Offered IOPS": f"{point.offered_iops:,.0f}"} if point.offered_iops else {}
    facts |= {
        "IOPS": f"{total.iops:,.0f}",
        "Bandwidth": f"{units.number(total.bytes_per_s / 1e6)} MB/s",
    }
    for name in ("p99", "mean", "p99.999", "max"):
        if us := total.latency[name]:
            facts[name] = units.latency(us)
    return facts | ({"IOPS per core": f"{point.iops_per_core:,.0f}"} if point.iops_per_core else {})


def _details(view: View, spans: Sequence[str], drawn: Sequence[Timed]) -> Iterator[Part]:
    cell, point = view.cell, view.shown
    runs = [one for one in drawn if one.view is view]
    in_time = [part for one in runs for part in one.parts()]
    if happened := events.part(cell, [stall for one in runs for stall in one.stalls_if_failed()]):
        in_time.append(happened)
    if not point:
        yield from in_time
        return
    if cell.demand:
        chart = cell_charts.demand_intensity(cell, cell.demand)
        yield Part(charts=[chart], table=tables.key_points(view))
    elif len(cell.points) > 1 and not view.focus:
        yield from (Part(table=tables.points(view)), *in_time)
    else:
        yield from (*in_time, Part(table=tables.points(view)))
    groups = cell.points if point.load.group else [point]
    for shown in groups:
        if why := shown.why:
            title = f"Where the time went at {shown.load.label}"
            yield Part(title, why.text, table=stage_charts.table(why.stages))
    marks = cell_charts.key_points(cell.demand) if cell.demand else {}
    totals = {name: summary.point_at(cell, place).total for name, place in marks.items()}
    charts = [cell_charts.histograms(totals or {point.load.label: point.total})]
    if verdict := view.steady_state:
        charts.insert(0, cell_charts.convergence(cell))
        yield Part("Steady state", f"{verdict.capitalize()}.", charts)
        charts = []
    if any(one.steps for one in cell.points):
        yield from _replay(view, spans)
    for shown in groups:
        yield _streams(shown, charts if shown is point else [])
    for shown in groups:
        if (table := tables.namespaces(shown)).rows:
            is_merged = len(shown.runs) > 1 or len(shown.hosts) > 1
            text = "A percentile is the highest of the runs and hosts." if is_merged else None
            yield Part(f"Namespaces at {shown.load.label}", text, table=table)
    for shown in (one for one in cell.points if one.hosts and (one is point or one.status != "ok")):
        yield Part(f"Hosts at {shown.load.label}", table=tables.hosts(shown))
    if cell.demand:
        yield Part("All points", table=tables.points(view))
        yield from in_time


def _streams(point: Point, more: Sequence[Chart]) -> Part:
    charts = [cell_charts.shares(point)] if len(point.streams) > 1 else []
    charts += [*more, cell_charts.tails(point)]
    if len(charts) == 2:
        charts[-1].wide = False
    table = tables.streams(point)
    return Part(f"Streams at {point.load.label}", summary.mark_of(point) or None, charts, table)


def _replay(view: View, spans: Sequence[str]) -> Iterator[Part]:
    late = [
        f"{point.load.label} fell behind in {count} of {len(point.steps)} steps."
        for point in view.cell.points
        if (count := sum(step.behind for step in point.steps))
    ]
    yield Part("Replay", " ".join(late) or None, list(time_charts.of_steps(view.cell)))
    table = tables.spans(view, spans)
    if table.rows:
        yield Part("Spans of steps", table=table)


def _record(results: Results) -> dict[str, str]:
    plan = results.plan
    record = {
        "Command": shlex.join(results.command),
        "Time": f"{results.started} to {results.finished or '(unfinished)'}",
        "Versions": ", ".join(f"{name} {version}" for name, version in results.versions.items()),
        "This host": ", ".join(
            f"{name}: {value}"
            for name, value in results.host.items()
            if not isinstance(value, dict)
        ),
    }
    for target, found in zip(plan.target, results.targets, strict=True):
        spec = plan.embedded
        embedded = f"{units.plural(spec.subsystems, spec.namespace + ' namespace')} on loopback TCP"
        words = [
            embedded if places.is_embedded(target) else ", ".join(places.all_uris(target)),
            ", ".join(f"{label}: {value}" for label, value in target.labels.items()),
            found.version,
            "preconditioned" if found.preconditioned else None,
        ]
        record[f"Target {target.name}"] = "; ".join(filter(None, words))
    return {name: text for name, text in record.items() if text}


def _files(results: Results) -> dict[str, str]:
    """A few job files and the first target settings, to read; results.json has them all."""
    files = {}
    if cell := next((cell for cell in results.cells if cell.profile), None):
        text = msgspec.json.format(msgspec.json.encode(cell.profile), indent=2).decode()
        files[joined("target settings", cell.setting)] = text
    for name, text in itertools.islice(results.job_files.items(), _MOST_JOB_FILES):
        lines = [f"{line[:200]}…" if line[200:] else line for line in text.splitlines()]
        if lines[_MOST_FILE_LINES:]:
            lines[_MOST_FILE_LINES:] = ["…"]
        files[name] = "\n".join(lines)
    return files
