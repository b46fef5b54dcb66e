"""A point's stages and the parts that stand out, from its groups and from inside its target."""

import statistics
from collections.abc import Iterator, Sequence

from msgspec import structs

from streammix.analysis import causes, figures, stages
from streammix.analysis.advice import Clues, Network
from streammix.analysis.causes import Part, Standout, Why
from streammix.analysis.figures import Figures
from streammix.analysis.stages import Backlog, Sent
from streammix.plans import places
from streammix.results.schema import Point
from streammix.runner.engine_report import Group, PathFigures
from streammix.targets.inside import Inside


def with_stages(point: Point, groups: Sequence[Group], inside: Inside | None) -> Point:
    """Its `why` gets a cause once it has been judged. A point without latencies has none."""
    groups = [group for group in groups if group.stages and group.total.ios]
    if not groups:
        return point
    ios = [group.total.ios for group in groups]
    latencies = [group.total.latency for group in groups]
    found = stages.combined([group.stages or [] for group in groups], latencies, ios)
    seen, clues = inside.of(point.parts, point.runtime_s) if inside else (None, Clues())
    if seen:
        backlogs = [group.backlog_us or Backlog() for group in groups]
        backlog = Backlog(
            statistics.fmean([one.mean for one in backlogs], ios),
            statistics.fmean([one.tail for one in backlogs], stages.slow_shares(latencies)),
        )
        latency = point.total.once_sent
        sent = Sent(latency["min"] or 0, latency.slowest_mean)
        found = stages.split(found, backlog, sent, seen)
        clues = structs.replace(clues, holder=stages.holder_of_buffers(sent, seen))
    return structs.replace(
        point,
        why=Why(stages=found, standouts=list(_standouts(point, groups))),
        clues=structs.replace(clues, network=_worst_network(groups)),
    )


def _paths(groups: Sequence[Group]) -> list[PathFigures]:
    return [path for group in groups for space in group.namespaces for path in space.paths]


def _worst_network(groups: Sequence[Group]) -> Network | None:
    known = [path.network for path in _paths(groups) if path.network]
    return max(known, key=lambda one: (one.saturated_share or 0, one.rtt_us or 0), default=None)


def _part(name: str, found: Figures) -> Part:
    """Once sent, as a slow part's backlog holds up the I/Os of all."""
    return Part(name, found.ios, found.once_sent["mean"] or 0, found.once_sent["p99"])


def _standouts(point: Point, groups: Sequence[Group]) -> Iterator[Standout]:
    spaces = [_part(point.name_of(one.name), one) for one in point.namespaces]
    yield from causes.standouts("namespace", spaces)
    if any(space.paths[1:] for group in groups for space in group.namespaces):
        each = [[structs.replace(path, name=places.portal(path.name))] for path in _paths(groups)]
        paths = figures.combine_namespaces(each, [1.0] * len(each))
        yield from causes.standouts("path", [_part(one.name, one) for one in paths])
    yield from causes.standouts("host", [_part(h.name, h.total) for h in point.hosts if h.total])
    yield from causes.standouts("stream", [_part(one.name, one) for one in point.streams])
