"""Why a judged point was as slow as it was: its cause, and one sentence with what to try."""

from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from streammix import units
from streammix.analysis import advice, causes, limits, stages
from streammix.analysis.advice import Clues
from streammix.analysis.causes import Blame, Standout, Why
from streammix.analysis.stages import Name
from streammix.results import judge
from streammix.results.schema import Point

WHERE: dict[Name, str] = {
    "initiator": "waiting for the initiator",
    "queue": "waiting for room in the queue",
    "network": "on the network",
    "target_cpu": "waiting for a core of the target",
    "target_buffers": "waiting for the target's buffers",
    "qos": "waiting at the target's rate limit",
    "backend": "in the target's back end",
    "target": "in the target",
}
_ENGINES: tuple[Name, ...] = ("initiator", "queue", "target")
# The statistic behind each of the judge's own checks that is about speed.
_OF_LOAD = {judge.SERVED: "mean", judge.SETTLED: "mean", judge.PACE: "p99"}
_MOST_TOLD = 3


def explained(point: Point) -> Point:
    if not (why := point.why):
        return point
    clues = point.clues or Clues()
    blame = _blame(point, why, clues)
    text = _sentence(point, why, blame, clues)
    cause = next(iter(blame.names), None)
    return structs.replace(point, why=structs.replace(why, cause=cause, text=text))


def is_slow(point: Point) -> bool:
    """Whether it missed a limit or fell behind its load, whoever's fault that was."""
    return point.served is False or bool(_missed(point))


def _missed(point: Point) -> list[tuple[str, float]]:
    """The statistics that missed, with their values. "mean" stands for the rates too."""
    found = []
    for check in point.checks:
        name = (
            limits.parse(check.limit).statistic if "=" in check.limit else _OF_LOAD.get(check.limit)
        )
        if name and (check.held is False or check.doubt == "initiator"):
            found.append(("mean" if name == "iops" else name, check.measured or 0))
    return found


def _share_above(statistic: str, ios: int) -> float:
    if statistic == "max":
        return 1 / max(ios, 1)
    return 0.5 if statistic == "mean" else 1 - float(statistic[1:]) / 100


def _blame(point: Point, why: Why, clues: Clues) -> Blame:
    """The miss that most I/Os had a part in says where to look."""
    missed = [(_share_above(name, point.total.ios), us) for name, us in _missed(point)]
    share, us = max(missed, default=(0.5 if point.served is False else 0, 0))
    if share > 0.1:
        return causes.blame(why.stages, "mean_us", clues.holder)
    if share > 0.009:
        return causes.blame(why.stages, "tail_us", clues.holder)
    if share:
        return causes.blame_rare(why.stages, us, share)
    if any(check.held and check.limit != judge.SERVED for check in point.checks):
        return Blame("mean_us")
    return causes.blame_unasked(why.stages, clues.holder)


def _sentence(point: Point, why: Why, blame: Blame, clues: Clues) -> str:
    spent = stages.times(why.stages, blame.column)
    who = "The mean I/O" if blame.column == "mean_us" else "The slowest 1%"
    names = blame.names or [max(spent, key=lambda name: spent[name])]
    is_guess = clues.seen == "counters" and names[0] not in _ENGINES
    text = (
        f"{who} {'likely ' if is_guess else ''}spent {units.latency(spent[names[0]])} of "
        f"{units.latency(sum(spent.values()))} {WHERE[names[0]]}"
    )
    for second in names[1:]:
        text += f", and {units.latency(spent[second])} {WHERE[second]}"
    if blame.names:
        text += f"; {advice.against(names[0], spent[names[0]], _run(point), clues)}"
    elif is_slow(point):
        text += ", but no one cause of the miss shows"
    return f"{text}{_of_standouts(why.standouts)}."


def _run(point: Point) -> advice.Run:
    return advice.Run(
        ios=point.total.ios // len(point.runs),
        seconds=point.runtime_s,
        offered_iops=point.offered_iops,
        bytes_per_s=point.total.bytes_per_s,
        sent_us=point.total.once_sent["mean"] or 0,
        depth=point.oio,
        wire_depth=point.wire_qd,
        qd=point.load.qd,
        connections=point.connections,
        is_served=point.served is not False,
    )


def _of_standouts(found: Sequence[Standout]) -> str:
    told = [
        f"{one.kind} {one.name} stands out, with a {one.statistic} of {units.latency(one.us)} "
        f"against {units.latency(one.others_us)}"
        for one in found[:_MOST_TOLD]
    ]
    if found[_MOST_TOLD:]:
        told.append(f"so do {len(found) - _MOST_TOLD} more")
    return "".join(f"; {text}" for text in told)


def average(points: Sequence[Point]) -> Why | None:
    """Of repeats, before they are judged. A part stands out if it did in most of them."""
    whys = [point.why for point in points if point.why]
    if len(whys) < len(points):
        return None
    latencies = [point.total.latency for point in points]
    each = {(one.kind, one.name): one for why in whys for one in why.standouts}
    counts = Counter((one.kind, one.name) for why in whys for one in why.standouts)
    return Why(
        stages=stages.combined([why.stages for why in whys], latencies, [1] * len(whys)),
        standouts=[one for key, one in each.items() if counts[key] > len(whys) / 2],
    )
