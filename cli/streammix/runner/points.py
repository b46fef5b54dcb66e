"""From the hosts' reports of one run to its points."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from streammix import units
from streammix.analysis import figures
from streammix.analysis.advice import CPU_TAKEN
from streammix.analysis.figures import Stream
from streammix.plans import job_files, places, workloads
from streammix.plans.job_files import Section
from streammix.plans.tests import Load
from streammix.results import failovers, integrity, series
from streammix.results.schema import CoreUse, Host, Point, Status
from streammix.results.views import short_names
from streammix.runner import breakdown, paths
from streammix.runner.blocks import Placement
from streammix.runner.engine_report import Group
from streammix.runner.fio import Outcome
from streammix.targets.inside import Inside

# Hosts' rates add up only as far as they ran at the same time.
_SKEW_LIMIT = 0.1


@dataclass(frozen=True)
class Circumstances:
    """`free_cpus` are this host's, for fio. A job file's jobs or groups are kept apart.

    `cores` gives the use in so many seconds that ended so long before the whole load did.
    """

    number: int
    load: Load
    free_cpus: int
    pinned_cpus: int | None
    job_file: Sequence[Section]
    cores: Callable[[float, float], CoreUse | None]
    placement: Placement
    cpu_taken: Mapping[str, float]
    inside: Inside | None
    names: Mapping[str, str | None]


def status_of(outcomes: Sequence[Outcome]) -> Status:
    groups = [group for outcome in outcomes for group in outcome.groups]
    if not groups:
        return "failed"
    if any(group.interrupted for group in groups):
        return "interrupted"
    return "partial" if any(outcome.error for outcome in outcomes) else "ok"


def evidence_of(outcomes: Sequence[Outcome]) -> integrity.Evidence | None:
    groups = [group for outcome in outcomes for group in outcome.checked]
    return integrity.evidence(
        integrity.sum_of_checks(group.check for group in groups),
        integrity.sum_of_verified(group.verified for group in groups),
        failovers.count(
            [structs.replace(one, host=n) for n, g in enumerate(groups) for one in g.failovers]
        ),
    )


def points_of(outcomes: Sequence[Outcome], run: Circumstances) -> list[Point]:
    reports = [outcome.groups for outcome in outcomes]
    rows = _rows([group.name for group in max(reports, key=len)], run.job_file)
    if len(rows) < 2:
        return [_point(outcomes, reports, run, _crowding(outcomes, reports, run))]
    # Jobs may have run one after another, so their rates are not added up.
    found = []
    for name, row in rows.items():
        own = [groups[row] for groups in reports]
        apart = replace(run, load=structs.replace(run.load, group=name))
        names = job_files.start_together(run.job_file, max(own, key=len)[0].name)
        polling = [[group for group in groups if group.name in names] for groups in reports]
        found.append(
            _point(outcomes, own, apart, _crowding(outcomes, polling if names else own, run))
        )
    return found


def _rows(names: Sequence[str], job_file: Sequence[Section]) -> dict[str, slice]:
    """The engine's groups under each title. The threads of one section (numjobs) are added up."""
    stated = job_files.rows(job_file)
    rows: dict[str, slice] = {}
    for i, name in enumerate(names if job_file else ()):
        title = name if stated.count(name) == 1 or names.count(name) == 1 else f"{name} ({i + 1})"
        rows[title] = slice(rows[title].start if title in rows else i, i + 1)
    return rows


def names_of(namespaces: Sequence[str], given: Mapping[str, str | None]) -> dict[str, str]:
    """Those that share a name also get what tells them apart."""
    if not any(given.values()):
        return {}
    names = {one: places.name_for(one, given) for one in namespaces}
    found = {}
    for name in filter(None, dict.fromkeys(names.values())):
        own = [one for one in names if names[one] == name]
        for one, short in zip(own, short_names(own), strict=True):
            found[one] = f"{name} ({short})" if own[1:] else name
    return found


def _each_once(words: Iterable[str | None]) -> str | None:
    return ",".join(sorted(set(filter(None, words)))) or None


def _point(
    outcomes: Sequence[Outcome],
    by_host: Sequence[Sequence[Group]],
    run: Circumstances,
    crowding: list[str],
) -> Point:
    groups = [group for groups in by_host for group in groups]
    together = [1.0] * len(groups)
    total = figures.added([group.total for group in groups])
    runtime_s = max(group.runtime_s for group in groups)
    warnings = [text for outcome in outcomes for text in outcome.warnings]
    cores = _cores(outcomes, by_host, run)
    taken = {} if crowding else run.cpu_taken
    point = Point(
        load=run.load,
        status=status_of(outcomes),
        runs=[run.number],
        oio=None if groups[0].steps else _sum([group.asked_qd for group in groups]),
        wire_qd=_sum([group.wire_qd for group in groups]),
        connections=_sum([group.connections for group in groups]),
        kernel_io=_each_once(group.kernel_io for group in groups),
        congestion=_each_once(group.congestion for group in groups),
        send=_each_once(group.send for group in groups),
        stream_spread=max((group.spread for group in groups if group.spread), default=None),
        runtime_s=runtime_s,
        oversubscribed=bool(crowding),
        total=total,
        coverage=run.placement.coverage(groups),
        streams=figures.combine_streams([group.streams for group in groups], together),
        steps=series.combined([group.steps or [] for group in groups], together),
        hosts=[_host(o, own) for o, own in zip(outcomes, by_host, strict=True) if o.host.server],
        groups=sorted({group.group_index for group in groups}),
        outages=[outage for group in groups for outage in group.outages],
        namespaces=figures.combine_namespaces([group.namespaces for group in groups], together),
        names=names_of([one.name for group in groups for one in group.namespaces], run.names),
        cpu_taken=max(taken.values(), default=None),
        kept_waiting=[who for who, share in taken.items() if share > CPU_TAKEN],
        retries=sum(group.retries for group in groups),
        fence=failovers.combined([group.fence for group in groups]),
        failovers=[
            structs.replace(failover, run=run.number, host=number)
            for number, group in enumerate(groups)
            for failover in group.failovers
        ],
        cores=cores,
        iops_per_core=(cores.iops or total.iops) / cores.host if cores and cores.host else None,
        warnings=list(dict.fromkeys([*warnings, *crowding, *_skew(outcomes, runtime_s)])),
        doubts=list(paths.doubts(groups)),
        flushes=_flushes(groups),
        data=integrity.common_ratios(group.data for group in groups),
        check=integrity.sum_of_checks(group.check for group in groups),
        verified=integrity.sum_of_verified(group.verified for group in groups),
        **figures.combine_offered(groups, together),
    )
    return breakdown.with_stages(point, groups, run.inside)


def _flushes(groups: Sequence[Group]) -> Stream | None:
    if not (found := [group.flushes for group in groups if group.flushes]):
        return None
    whole = figures.added(found)
    iops = whole.ios / max(group.runtime_s for group in groups)
    return Stream(name=workloads.FLUSH, **structs.asdict(whole) | {"iops": iops})


def _cores(
    outcomes: Sequence[Outcome], by_host: Sequence[Sequence[Group]], run: Circumstances
) -> CoreUse | None:
    """While these groups ran. The target also served whichever others ran at that time."""
    hosts = [(o.groups, own) for o, own in zip(outcomes, by_host, strict=True) if own]
    iops = 0.0
    for every, own in hosts:
        start, end = min(group.start_unix_s for group in own), max(map(_end, own))
        for group in every:
            overlap_s = max(0, min(end, _end(group)) - max(start, group.start_unix_s))
            iops += group.total.iops * overlap_s / (end - start) if end > start else 0
    last = max(_end(g) + (g.check.read_back_s if g.check else 0) for g in every)
    use = run.cores(max(g.runtime_s for _, own in hosts for g in own), last - end)
    return structs.replace(use, iops=iops) if use and run.load.group else use


def _end(group: Group) -> float:
    return group.start_unix_s + group.elapsed_s


def _sum(values: Sequence[int | None]) -> int | None:
    return sum(value or 0 for value in values) or None


def _host(outcome: Outcome, groups: Sequence[Group]) -> Host:
    name = outcome.host.name
    if not groups:
        return Host(name=name, error=outcome.error)
    together = [1.0] * len(groups)
    return Host(
        name=name,
        total=figures.added([group.total for group in groups]),
        streams=figures.combine_streams([group.streams for group in groups], together),
    )


def _crowding(
    outcomes: Sequence[Outcome], by_host: Sequence[Sequence[Group]], run: Circumstances
) -> list[str]:
    """Another host's cores are known only from --cpus."""
    threads = [
        (outcome.host, sum(group.jobs or 1 for group in groups))
        for outcome, groups in zip(outcomes, by_host, strict=True)
        if outcome.host.polls
    ]
    limits = [("", sum(count for host, count in threads if host.is_this_host), run.free_cpus)]
    limits += [
        (f" of {host.name}", count, run.pinned_cpus)
        for host, count in threads
        if run.pinned_cpus and not host.is_this_host
    ]
    return [
        f"polling threads outnumber the {units.plural(cpus, 'free core')}{where}: "
        "points marked oversubscribed measure the OS scheduler too"
        for where, count, cpus in limits
        if count > cpus
    ]


def _skew(outcomes: Sequence[Outcome], runtime_s: float) -> list[str]:
    ends = [outcome.ended - outcome.read_back_s for outcome in outcomes if outcome.report]
    if max(ends) - min(ends) <= _SKEW_LIMIT * runtime_s:
        return []
    return [
        f"the hosts ended more than {_SKEW_LIMIT:.0%} of the runtime apart, so their sum may "
        "overstate what the target did at one time; run for longer"
    ]
