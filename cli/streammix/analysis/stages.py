"""Where the I/Os' time went: the engine's stages, with the target's part split by what it tells.

Only lengths of time are compared, never the clocks of two hosts. Splitting keeps the sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec import Struct

from streammix.analysis import latency
from streammix.analysis.latency import Latency

Name = Literal[
    "initiator", "queue", "network", "target_cpu", "target_buffers", "qos", "backend", "target"
]
NAMES: tuple[Name, ...] = get_args(Name)
OF_THE_ENGINE: tuple[Name, ...] = ("initiator", "queue", "network", "target")
Column = Literal["mean_us", "tail_us"]
Times = dict[Name, float]

# A stock target counts only means. They stand for its slowest I/Os, if those are not far slower.
_LIKE_THE_MEAN = 3
# I/Os queue in a bdev that takes so many times as long as the fastest I/O.
_QUEUEING = 3
# A stage that took this share of a time explains it.
_EXPLAINS = 0.8


class Stage(Struct, frozen=True):
    """`tail_us` is the stage's mean in the slowest 1% of the I/Os."""

    stage: Name
    mean_us: float
    tail_us: float


class Backlog(Struct, frozen=True):
    """The µs of `network` and `target` in which I/Os waited at the initiator behind slow ones."""

    mean: float = 0
    tail: float = 0


@dataclass(frozen=True)
class Sent:
    """The latency of the I/Os once they were sent, in µs."""

    least: float
    tail: float


@dataclass(frozen=True)
class Timed:
    """The module's stages. Unless the target `polls`, they leave out its wait for a core."""

    stages: Sequence[Stage]
    polls: bool = True
    is_core_full: bool = False
    is_core_spent: bool = False  # so full that it cannot keep up with its sockets


@dataclass(frozen=True)
class Counted:
    """What a stock target counted. `longest_us` is 0 unless this run set a bdev's record."""

    bdev_us: float
    longest_us: float = 0
    is_capped: bool = False
    lacks_buffers: bool = False
    lacks_cpu: bool = False


def times(stages: Sequence[Stage], column: Column) -> Times:
    return {one.stage: getattr(one, column) for one in stages}


def _stages(means: Times, tails: Times) -> list[Stage]:
    return [
        Stage(name, round(means.get(name, 0), 3), round(tails.get(name, 0), 3))
        for name in NAMES
        if name in means or name in tails
    ]


def _sum(parts: Sequence[Times], weights: Sequence[float]) -> Times:
    found: Times = {}
    for part, weight in zip(parts, weights, strict=True):
        for name, us in part.items():
            found[name] = found.get(name, 0) + us * weight
    return found


def slow_shares(latencies: Sequence[Latency]) -> list[float]:
    """Each part's share of the slowest 1% of them all."""
    edge_us = latency.merged(latencies)["p99"] if latencies[1:] else None
    counts = [one.count_over(edge_us) for one in latencies] if edge_us else []
    counts = counts if any(counts) else [max(one.samples, 1) for one in latencies]
    return [count / sum(counts) for count in counts]


def combined(
    parts: Sequence[Sequence[Stage]], latencies: Sequence[Latency], weights: Sequence[float]
) -> list[Stage]:
    """Of groups, hosts or repeats. `weights` are those of their means in the mean of the whole."""
    if len(parts) == 1:
        return list(parts[0])
    shares = [weight / sum(weights) for weight in weights]
    means = _sum([times(part, "mean_us") for part in parts], shares)
    tails = _sum([times(part, "tail_us") for part in parts], slow_shares(latencies))
    if (whole_us := latency.merged(latencies).slowest_mean) and any(tails.values()):
        tails = _sum([tails], [whole_us / sum(tails.values())])
    return _stages(means, tails)


def split(
    stages: Sequence[Stage], backlog: Backlog, sent: Sent, inside: Timed | Counted
) -> list[Stage]:
    """The engine's stages, with `target` shared out as the time of the I/Os once sent was."""
    means, tails = times(stages, "mean_us"), times(stages, "tail_us")
    if isinstance(inside, Timed) and inside.is_core_spent:
        means, tails = _without_unread(means, sent), _without_unread(tails, sent)
    away_us = means["network"] + means["target"]
    seen_us = means["target"] * max(1 - backlog.mean / away_us, 0) if away_us else 0
    # The slowest from when they were due are not the slowest once sent, which the target knows.
    tail_away_us = tails["network"] + tails["target"]
    tail_seen_us = tails["target"] * min(sent.tail / tail_away_us, 1) if tail_away_us else 0
    if isinstance(inside, Timed):
        timed = _with_held_back(seen_us, inside.stages, sent)
        mean = _of_timed(seen_us, timed, inside)
        tail = _of_timed(tail_seen_us, times(inside.stages, "tail_us"), inside)
    else:
        mean = _of_counted(seen_us, sent.least - means["network"], inside)
        tail = mean if tail_seen_us <= _LIKE_THE_MEAN * seen_us else _of_record(sent.tail, inside)
    return _stages(_shared_out(means, mean), _shared_out(tails, tail))


def _without_unread(spent: Times, sent: Sent) -> Times:
    """Data that a target does not read waits in TCP, as it would for a full link."""
    waited_us = max(spent["network"] - sent.least, 0)
    return _sum([spent, {"network": -waited_us, "target": waited_us}], [1, 1])


def holder_of_buffers(sent: Sent, inside: Timed | Counted) -> Name | None:
    """I/Os keep their buffers while they queue at a rate limit, or in a bdev that is overloaded.

    More buffers would then only move the wait.
    """
    if isinstance(inside, Counted):
        spent: Times = {"qos" if inside.is_capped else "backend": inside.bdev_us}
    else:
        spent = times(inside.stages, "mean_us")
    if spent.get("qos", 0) > spent.get("backend", 0):
        return "qos"
    return "backend" if spent.get("backend", 0) > _QUEUEING * sent.least else None


def _shared_out(whole: Times, parts: Times) -> Times:
    if not (total := sum(parts.values())):
        return whole
    return _sum([whole | {"target": 0}, parts], [1, whole["target"] / total])


def _with_held_back(seen_us: float, timed: Sequence[Stage], sent: Sent) -> Times:
    """The target's means. If the longest waits were for its core, it has not seen all of those.

    A target that does not read sends no ACK, and then TCP keeps further commands on the host.
    """
    means = times(timed, "mean_us")
    if times(timed, "tail_us")["target_cpu"] >= _EXPLAINS * sent.tail:
        untimed_us = max(seen_us - sum(means.values()) - sent.least, 0)
        means["target_cpu"] += min(untimed_us, means["target_cpu"])
    return means


def _of_timed(seen_us: float, timed: Times, inside: Timed) -> Times:
    """What the target did not time was on the way. But its wait for a core is only derived.

    So that wait gives way first if the target has more time than the initiator saw, and as much
    again of any rest is left undecided.
    """
    rest_us, cpu_us = seen_us - sum(timed.values()), timed["target_cpu"]
    if rest_us <= 0 or inside.is_core_full:
        return timed | {"target_cpu": max(cpu_us + rest_us, 0)}
    unsure_us = min(rest_us, cpu_us) if inside.polls else rest_us
    return timed | {"target": unsure_us, "network": timed["network"] + rest_us - unsure_us}


def _of_counted(seen_us: float, least_us: float, inside: Counted) -> Times:
    """Without other evidence, only a delay that even the fastest I/O had is the network's."""
    bdev_us = min(inside.bdev_us, seen_us)
    rest_us = seen_us - bdev_us
    rest: Name = "target"
    if inside.lacks_buffers:
        rest = "target_buffers"
    elif inside.lacks_cpu:
        rest = "target_cpu"
    elif least_us - bdev_us > rest_us / 2:
        rest = "network"
    if inside.is_capped:
        return {"qos": bdev_us, rest: rest_us}
    if rest == "target_cpu" and bdev_us < 2 * rest_us:  # a bdev's completions wait for the core too
        return {rest: seen_us}
    return {"backend": bdev_us, rest: rest_us}


def _of_record(tail_us: float, inside: Counted) -> Times:
    """Slow I/Os are the bdev's if it has had one as slow, and has spent the time that they took."""
    if inside.lacks_cpu or inside.lacks_buffers:
        return {"target_buffers" if inside.lacks_buffers else "target_cpu": 1}
    if inside.longest_us >= _EXPLAINS * tail_us and inside.bdev_us >= _EXPLAINS * tail_us / 100:
        return {"qos" if inside.is_capped else "backend": 1}
    return {"target": 1}
