"""The judge's checks in words."""

from collections.abc import Sequence, Sized

from streammix import units
from streammix.analysis import limits
from streammix.results import judge, why
from streammix.results.schema import Check, Point, failures, shortfall
from streammix.results.views import View, among, joined

NO_CLOCK = "latency was not measured, as gtod_reduce or disable_lat is set"
_OURS = "the initiator was late, which does not count against the target"
_MOST_LINES = 5


def place(views: Sized, view: View, point: Point) -> str:
    return joined(among(views, view.title), point.load.label)


def first_of(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if names[1:] else "")


def finding(check: Check) -> str:
    """What a check that did not hold found."""
    measured, bound = check.measured or 0, check.bound
    match check.limit:
        case judge.SERVED:
            return shortfall(measured, bound)
        case judge.OFFERED:
            return f"only {units.iops(measured)} of {units.iops(bound)} IOPS asked for were offered"
        case judge.PERIOD:
            return (
                f"the run of {units.duration(measured)} is shorter than a period of its bursts, "
                f"which takes {units.duration(bound)}"
            )
        case judge.ERRORS:
            return failures(round(measured))
        case judge.PACE:
            return f"I/Os were sent {units.latency(measured)} late"
        case judge.SETTLED:
            return (
                f"latency was still rising, from {units.latency(bound)} to "
                f"{units.latency(measured)}"
            )
    return _of_limit(check)


def _of_limit(check: Check) -> str:
    limit = limits.parse(check.limit)
    if check.doubt == "clock":
        return NO_CLOCK
    if check.doubt == "absent":
        return f"{limit.name or 'the run'} did no I/O, so nothing shows {limit}"
    if check.doubt == "samples" or check.measured is None:
        ample = units.plural(limit.ample_ios, "I/O")
        return f"the run was too short for {limit.subject}, which takes up to {ample}"
    side = "over" if limit.is_latency else "below"
    return f"{limit.subject} was {limit.show(check.measured)}, {side} {limit.show(check.bound)}"


def faults(checks: Sequence[Check]) -> str:
    """Those that did not hold, and whose fault it is."""
    text = "; ".join(dict.fromkeys(finding(check) for check in checks if not check.held))
    return f"{text} ({_OURS})" if any(check.doubt == "initiator" for check in checks) else text


def of_initiator(point: Point) -> str:
    lag, how = point.send_lag, "as it was out of CPU"
    if lag[lag.tail]:
        how = f"sending late by {lag.tail} {units.latency(lag[lag.tail])}"
    return f"the initiator limited this run, {how}: give it more --threads, or idle --cpus"


def of_causes(views: Sequence[View]) -> list[str]:
    """Why each slow point was slow. A lone point is told of whenever it has a cause."""
    spots = [(v, p, p.why) for v in views for p in v.cell.points if p.why and p.status == "ok"]
    told = [spot for spot in spots if why.is_slow(spot[1])]
    if len(spots) == 1 and (
        spots[0][2].cause or any(one.kind != "stream" for one in spots[0][2].standouts)
    ):
        told = spots
    return [
        among(spots, f"At {place(views, view, point)}: ") + found.text
        for view, point, found in told[:_MOST_LINES]
    ]


def of_limits(views: Sequence[View]) -> tuple[bool | None, list[str]]:
    """Whether all limits held, and one line if so; else the points that did not, misses first.

    There are no lines if nothing was judged.
    """
    judged = [(v, p) for v in views for p in v.cell.points if p.checks and p.status == "ok"]
    others = [(v, p) for v, p in judged if not judge.outcome(p.checks)]
    others.sort(key=lambda spot: judge.outcome(spot[1].checks) is None)
    lines = []
    for view, point in others[:_MOST_LINES]:
        lead = "limit missed" if judge.outcome(point.checks) is False else "limit not judged"
        where = among(judged, f" at {place(views, view, point)}")
        lines.append(f"{lead}{where}: {faults(point.checks)}")
    if others and judged[1:]:
        lines.append(f"{len(judged) - len(others)} of {len(judged)} points are within the limits")
    if judged and not others:
        held = dict.fromkeys(str(limit) for view, _ in judged for limit in view.test.limits)
        is_over = all(view.results.state == "complete" for view in views)
        lines = [f"{'limits held' if is_over else 'no limit missed so far'}: {', '.join(held)}"]
    return judge.outcome(check for _, point in others for check in point.checks), lines
