"""Judges a point. A pass is earned: each piece of evidence that it needs is a check of its own."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from streammix.analysis import figures
from streammix.analysis.figures import Figures
from streammix.analysis.limits import Limit
from streammix.results.schema import Check, Point, Role

# The checks that are not a limit of the user's. Only SERVED is listed when it holds.
SERVED = "served"  # the IOPS served, against those offered
OFFERED = "offered"  # the IOPS offered, against those asked for
PERIOD = "period"  # the run's seconds, against those of a period of its bursts
ERRORS = "errors"  # the I/Os that failed
PACE = "pace"  # the tail of the send lag, in µs
SETTLED = "settled"  # the latency at the end of a run, against that at its start

_SHORTFALL = 0.01
_RUNTIME_STEP_S = 0.001  # fio counts a runtime in these
_OFFERED_SHORTFALL = 0.05
# Latency counts from when an I/O was due, so a limit that holds has absorbed any shorter lag. One
# as long as a stall gave the target a rest.
_LONGEST_LAG_US = 100_000
# Latency still rises if each third of a run has so much more than the one before, or the last so
# much more than the first; but not by less than this share of the tightest limit.
_RISING, _RISEN, _NOTABLE = 1.25, 3, 0.1
_NOTABLE_US = 1000


def judge(point: Point, limits: Sequence[Limit], role: Role = "measure") -> list[Check]:
    """All the evidence that the point carried its load within these limits."""
    found = [*_of_load(point), *(_of_limit(point, limit) for limit in limits)]
    if role == "confirm":
        found += _of_drift(point, limits)
    return found


def judged(points: Sequence[Point], limits: Sequence[Limit], role: Role) -> list[Point]:
    """The points of one load with their checks: one, or one for each group of a job file.

    A limit that names no part of any group is held against all. A group that no limit names has
    no verdict unless it failed, and nor has a run without limits, unless a search depends on it.
    """

    def names(point: Point) -> set[str | None]:
        return {None, point.load.group, *(part.name for part in point.parts)}

    present = set().union(*map(names, points))
    found = []
    for point in points:
        own = [one for one in limits if one.name in names(point) or one.name not in present]
        checks = judge(point, own, role)
        if not (own or role in ("search", "confirm") or (limits and not outcome(checks))):
            checks = []
        found.append(structs.replace(point, served=_is_served(point), checks=checks))
    return found


def outcome(checks: Iterable[Check]) -> bool | None:
    """False if any failed, else None if any could not be judged."""
    return worst(one.held for one in checks)


def worst(outcomes: Iterable[bool | None]) -> bool | None:
    found = set(outcomes)
    return False if False in found else None if None in found else True


def part_of(point: Point, limit: Limit) -> Figures:
    """The I/Os that a limit is about."""
    if limit.name in (None, point.load.group):
        return point.total
    return figures.added([part for part in point.parts if part.name == limit.name])


def _is_served(point: Point) -> bool | None:
    """None unless the run was paced.

    A healthy run ends with a few I/Os waiting or under way. A deep queue can take in what a short
    run lacks, and then only the rate shows it; but the rate also dips if the last I/O is slow.
    """
    if point.offered_iops is None:
        return None
    unsent = (point.unsent or 0) / len(point.runs)
    due = point.offered_iops * point.runtime_s
    last_s = max((point.total.once_sent["min"] or 0) / 1e6, _RUNTIME_STEP_S)
    lacking = due - point.total.iops * point.runtime_s - point.offered_iops * last_s
    return unsent <= max(_SHORTFALL * due, 2) and lacking <= max(_SHORTFALL * due, math.sqrt(due))


def _of_load(point: Point) -> Iterator[Check]:
    if point.errors:
        yield Check(limit=ERRORS, measured=point.errors, bound=0, held=False)
    if point.offered_iops is None:
        return
    served = Check(limit=SERVED, measured=point.total.iops, bound=point.offered_iops, held=True)
    yield served if _is_served(point) else _missed(served, bool(point.initiator_limited))
    asked = point.asked_iops or point.load.iops or 0
    chance = 4 * math.sqrt(asked / point.runtime_s / len(point.runs))  # of random arrivals
    if point.offered_iops < asked - max(_OFFERED_SHORTFALL * asked, chance):
        yield _open(OFFERED, point.offered_iops, asked)
    if point.period_s and point.runtime_s < (1 - _SHORTFALL) * point.period_s:
        yield _open(PERIOD, point.runtime_s, point.period_s)
    lag_us = point.send_lag[point.send_lag.tail] or 0
    if point.initiator_limited and lag_us > _LONGEST_LAG_US:
        yield _missed(Check(limit=PACE, measured=lag_us, bound=_LONGEST_LAG_US, held=False), True)


def _open(name: str, measured: float, bound: float) -> Check:
    return Check(limit=name, measured=measured, bound=bound, held=None, doubt="offered")


def _of_limit(point: Point, limit: Limit) -> Check:
    part = part_of(point, limit)
    latency = part.latency
    value = latency[limit.statistic] if limit.is_latency else part.iops
    check = Check(limit=limit.text, measured=value, bound=limit.bound, held=None)
    if not (part.ios or latency.samples):
        return structs.replace(check, measured=None, doubt="absent")
    if limit.is_latency and latency["mean"] is None:
        return structs.replace(check, doubt="clock")
    if value is not None and not limit.allows(value):
        return _missed(check, _is_initiators(point, part, limit))
    over = latency.count_over(limit.bound)
    if value is None or not limit.is_shown_by(latency.samples or part.ios, over):
        return structs.replace(check, doubt="samples")
    return structs.replace(check, held=True)


def _of_drift(point: Point, limits: Sequence[Limit]) -> Iterator[Check]:
    """Only a steady load can be expected to give a steady latency."""
    if not point.drift or point.period_s or point.steps or point.asked_iops is None:
        return
    first, middle, last = point.drift.thirds_us
    bounds = [_NOTABLE * limit.bound for limit in limits if limit.is_latency]
    is_rising = last > _RISEN * first or (last > _RISING * middle and middle > _RISING * first)
    if is_rising and last - first > min(bounds, default=_NOTABLE_US):
        check = Check(limit=SETTLED, measured=last, bound=first, held=False)
        yield _missed(check, point.is_initiators("mean"))


def _is_initiators(point: Point, part: Figures, limit: Limit) -> bool:
    """Not if half of a paced run's I/Os missed the limit once sent, or too few were offered."""
    if not limit.is_latency and point.offered_iops and not limit.allows(point.offered_iops):
        return False
    is_slow = limit.is_latency and not limit.allows(part.once_sent["p50"] or 0)
    return point.is_initiators(limit.statistic) and not (is_slow and point.offered_iops)


def _missed(check: Check, is_initiators: bool) -> Check:
    """A miss that is the initiator's doing says nothing of the target."""
    if is_initiators:
        return structs.replace(check, held=None, doubt="initiator")
    return structs.replace(check, held=False)
