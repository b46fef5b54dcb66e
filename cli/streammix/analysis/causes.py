"""Which stage is the cause of a run's slowness, and which of its parts stand out."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from streammix.analysis.stages import Column, Name, Stage, Times, times

# A cause has at least this share of the time, and a second one is told from that share on.
_LEAST_SHARE, _SECOND_SHARE = 1 / 3, 0.2
# Without a limit to say what is slow, a stage must take this long in the mean, or in the tail.
_NOTABLE_MEAN_US, _NOTABLE_TAIL_US = 250, 2000
# Any host holds up a thread for some milliseconds now and then, which shows in the other stages.
_QUIET_STAGES, _NOTABLE_HICCUP_US = ("target_buffers", "qos", "backend"), 10_000
# A part stands out if it takes so many times as long as the median of the others.
_STANDS_OUT, _STANDS_OUT_US = 3, 200
_FEWEST_IOS = 20
_MEDIA_BOUND = 0.9

Kind = Literal["namespace", "path", "host", "stream"]


class Standout(Struct, frozen=True):
    """A part whose mean or p99 is far above that of the others of its kind."""

    kind: Kind
    name: str
    statistic: str
    us: float
    others_us: float


class Why(Struct, frozen=True, kw_only=True):
    """There is no `cause` if the run was not slow, or if the evidence does not decide."""

    cause: Name | None = None
    text: str = ""
    stages: list[Stage]
    standouts: list[Standout] = []


@dataclass(frozen=True)
class Blame:
    """The stages that took the time, the cause first, and the column in which they did."""

    column: Column
    names: Sequence[Name] = ()


@dataclass(frozen=True)
class Part:
    name: str
    ios: int
    mean_us: float
    p99_us: float | None


def _ranked(spent: Times, holder: Name | None) -> list[Name]:
    if holder:
        waited_us = spent.get(holder, 0) + spent.get("target_buffers", 0)
        spent = spent | {holder: waited_us, "target_buffers": 0}
    total = sum(spent.values())
    first, *others = sorted(spent, key=lambda name: -spent[name])
    if not total or spent[first] < _LEAST_SHARE * total:
        return []
    return [first, *(name for name in others[:1] if spent[name] >= _SECOND_SHARE * total)]


def blame(stages: Sequence[Stage], column: Column, holder: Name | None) -> Blame:
    """The wait for buffers counts for their `holder`, if there is one."""
    return Blame(column, _ranked(times(stages, column), holder))


def blame_rare(stages: Sequence[Stage], us: float, share: float) -> Blame:
    """For `share` of the I/Os, under 1%, that took `us`: they must be much of the slowest 1%."""
    excess = {one.stage: max(one.tail_us - one.mean_us, 0) for one in stages}
    names = _ranked(excess, None)[:1]
    is_enough = names and sum(excess.values()) - excess[names[0]] < us * share / 0.01
    return Blame("tail_us", names if is_enough else [])


def blame_unasked(stages: Sequence[Stage], holder: Name | None) -> Blame:
    """For a run without limits, which is slow only if some stage is notable."""
    mean, tail = blame(stages, "mean_us", holder), blame(stages, "tail_us", holder)
    means, tails = times(stages, "mean_us"), times(stages, "tail_us")
    if mean.names and means[mean.names[0]] >= _NOTABLE_MEAN_US:
        return mean
    for name in tail.names[:1]:
        if tails[name] >= (_NOTABLE_TAIL_US if name in _QUIET_STAGES else _NOTABLE_HICCUP_US):
            return tail
    return Blame("mean_us")


def is_media_bound(stages: Sequence[Stage], column: Column, holder: Name | None) -> bool:
    """Whether the back end and a rate limit leave too little of the time for tuning to gain."""
    spent = times(stages, column) | {"initiator": 0}
    own: list[Name] = ["backend", "qos", "target_buffers"] if holder else ["backend", "qos"]
    return sum(spent.get(name, 0) for name in own) > _MEDIA_BOUND * sum(spent.values())


def standouts(kind: Kind, parts: Sequence[Part]) -> Iterator[Standout]:
    """The slowest first. The others' median leaves out the part itself, so that two are enough."""
    parts = sorted((part for part in parts if part.ios >= _FEWEST_IOS), key=lambda p: -p.mean_us)
    if len(parts) < 2:
        return
    told = set()
    for statistic, least_us, values in (
        ("mean", _STANDS_OUT_US, {part.name: part.mean_us for part in parts}),
        ("p99", _NOTABLE_TAIL_US, {part.name: part.p99_us for part in parts if part.p99_us}),
    ):
        # Whichever of the slower half is left out, the median of the rest is this one.
        usual_us = statistics.median(sorted(values.values())[:-1] or [float("inf")])
        for name, us in values.items():
            if us >= max(_STANDS_OUT * usual_us, usual_us + least_us) and name not in told:
                told.add(name)
                yield Standout(kind, name, statistic, us, usual_us)
