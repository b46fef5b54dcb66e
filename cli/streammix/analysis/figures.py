"""The engine's figures, and how several sets of them become one."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, structs

from streammix.analysis import latency
from streammix.analysis.latency import Histogram, Latency, Statistics

_STEPS_AT_ONCE = 256


class Figures(Struct, frozen=True, kw_only=True):
    ios: int
    bytes: int
    errors: int = 0
    iops: float
    bytes_per_s: float
    lat_us: Statistics | None = None
    histogram: Histogram | None = None
    due_lat_us: Statistics | None = None
    due_histogram: Histogram | None = None

    @property
    def latency(self) -> Latency:
        """What an application would see: if paced, it counts from when each I/O was due."""
        if self.due_lat_us is None:
            return self.once_sent
        return Latency(self.due_lat_us, self.due_histogram, self.ios)

    @property
    def once_sent(self) -> Latency:
        return Latency(self.lat_us, self.histogram, self.ios)


class Offered(Struct, frozen=True, kw_only=True):
    """The load that was asked for, that which fell due, and how the initiator kept its pace."""

    asked_iops: float | None = None
    period_s: float | None = None
    offered_iops: float | None = None
    unsent: int | None = None
    send_lag_us: Statistics | None = None
    send_lag_histogram: Histogram | None = None
    initiator_limited: bool | None = None
    initiator_limits: list[str] | None = None

    def is_initiators(self, figure: str) -> bool:
        """Whether "iops" or a statistic of the latency is mostly the initiator's doing.

        The engine decides. Where it names no figures, its word holds for every latency.
        """
        if self.initiator_limits is None:
            return bool(self.initiator_limited) and figure != "iops"
        is_named = figure in ("iops", "mean", "max", "p50", "p99", "p99.9", "p99.99", "p99.999")
        return (figure if is_named else "p99") in self.initiator_limits

    @property
    def send_lag(self) -> Latency:
        return Latency(self.send_lag_us, self.send_lag_histogram, 1)


class Stream(Figures, frozen=True, kw_only=True):
    name: str
    size: int | None = None
    asked_size: int | None = None
    pattern: str | None = None
    fua: bool = False
    asked_share: float | None = None
    share: float | None = None


class Step(Offered, frozen=True, kw_only=True):
    start_s: float
    seconds: float
    asked_qd: float
    qd: float
    iops: float
    behind: bool = False
    total: Figures
    streams: list[Stream] = []


def combine_offered(parts: Sequence[Offered], weights: Sequence[float]) -> dict[str, Any]:
    """The fields of Offered. Counts add up, and rates add up by weight."""

    def rate(values: Sequence[float | None]) -> float | None:
        known = [v * weight for v, weight in zip(values, weights, strict=True) if v is not None]
        return sum(known) if known else None

    unsent = [part.unsent for part in parts if part.unsent is not None]
    limited = [part.initiator_limited for part in parts if part.initiator_limited is not None]
    named = [part.initiator_limits for part in parts if part.initiator_limits is not None]
    lag = latency.merged([part.send_lag for part in parts])
    return {
        "asked_iops": rate([part.asked_iops for part in parts]),
        "period_s": max((part.period_s for part in parts if part.period_s), default=None),
        "offered_iops": rate([part.offered_iops for part in parts]),
        "unsent": sum(unsent) if unsent else None,
        "send_lag_us": lag.known,
        "send_lag_histogram": lag.histogram,
        "initiator_limited": max(limited, default=None),
        "initiator_limits": sorted(set().union(*named)) if named else None,
    }


def combine(parts: Sequence[Figures], weights: Sequence[float]) -> Figures:
    """Counts add up. Rates add up by weight: 1 each for parts that ran at the same time."""
    sent = latency.merged([part.once_sent for part in parts])
    is_paced = any(part.due_lat_us for part in parts)
    due = latency.merged([part.latency for part in parts if is_paced])
    weighted = list(zip(parts, weights, strict=True))
    return Figures(
        ios=sum(part.ios for part in parts),
        bytes=sum(part.bytes for part in parts),
        errors=sum(part.errors for part in parts),
        iops=sum(part.iops * weight for part, weight in weighted),
        bytes_per_s=sum(part.bytes_per_s * weight for part, weight in weighted),
        lat_us=sent.known,
        histogram=sent.histogram,
        due_lat_us=due.known,
        due_histogram=due.histogram,
    )


def added(parts: Sequence[Figures]) -> Figures:
    """Parts that ran at the same time."""
    return combine(parts, [1.0] * len(parts))


def combine_streams(parts: Sequence[Sequence[Stream]], weights: Sequence[float]) -> list[Stream]:
    """Streams of one name and size become one. A part may lack some."""
    ios = [sum(stream.ios for stream in streams) for streams in parts]
    found: dict[tuple[str, int | None], list[tuple[Stream, float, int]]] = {}
    for streams, weight, part_ios in zip(parts, weights, ios, strict=True):
        for stream in streams:
            found.setdefault((stream.name, stream.size), []).append((stream, weight, part_ios))
    return [_combine_stream(same, sum(ios)) for same in found.values()]


def _combine_stream(same: Sequence[tuple[Stream, float, int]], all_ios: int) -> Stream:
    figures = combine([stream for stream, _, _ in same], [weight for _, weight, _ in same])
    asked = [s.asked_share * part_ios for s, _, part_ios in same if s.asked_share is not None]
    return structs.replace(
        same[0][0],
        **structs.asdict(figures),
        share=figures.ios / all_ios if all_ios else None,
        asked_share=sum(asked) / all_ios if asked and all_ios else same[0][0].asked_share,
    )


def combine_namespaces(parts: Sequence[Sequence[Stream]], weights: Sequence[float]) -> list[Stream]:
    """They have no histograms, so a percentile is the highest of the parts': an upper bound."""
    found = {
        one.name: Stream(**{key: getattr(one, key) for key in Stream.__struct_fields__})
        for one in combine_streams(parts, weights)
    }
    for one in (one for part in parts for one in part):
        whole = found[one.name]
        for merged, own in (whole.lat_us, one.lat_us), (whole.due_lat_us, one.due_lat_us):
            for name, value in (own or {}).items():
                if merged and value and name.startswith("p"):
                    merged[name] = max(value, merged.get(name) or 0)
    return list(found.values())


def average(runs: Sequence[Figures]) -> Figures:
    """Repeats or rounds: each run counts alike, in the mean latency as in the rates."""
    found = combine(runs, [1 / len(runs)] * len(runs))
    _average_means(found, runs)
    return found


def average_streams(runs: Sequence[Sequence[Stream]]) -> list[Stream]:
    found = combine_streams(runs, [1 / len(runs) for _ in runs])
    for one in found:
        same = [s for run in runs for s in run if (s.name, s.size) == (one.name, one.size)]
        _average_means(one, same)
    return found


def _average_means(combined: Figures, runs: Sequence[Figures]) -> None:
    for known, each in (
        (combined.lat_us, [run.once_sent["mean"] for run in runs]),
        (combined.due_lat_us, [run.latency["mean"] for run in runs]),
    ):
        if known:
            known["mean"] = statistics.fmean(mean for mean in each if mean is not None)


def combine_steps(parts: Sequence[Sequence[Step]], weights: Sequence[float]) -> Iterator[Step]:
    """The same timeline from several hosts or repeats, as far as all of them got."""
    return (_combine_step(same, weights) for same in zip(*parts, strict=False))


def _combine_step(same: Sequence[Step], weights: Sequence[float]) -> Step:
    def add(name: str) -> float:
        return float(sum((getattr(s, name) or 0) * w for s, w in zip(same, weights, strict=True)))

    return structs.replace(
        same[0],
        asked_qd=add("asked_qd"),
        qd=add("qd"),
        iops=add("iops"),
        **combine_offered(same, weights),
        behind=any(step.behind for step in same),
        total=combine([step.total for step in same], weights),
        streams=combine_streams([step.streams for step in same], weights),
    )


def over_steps(steps: Sequence[Step]) -> tuple[Figures, list[Stream]]:
    """The total and the streams over a span of consecutive steps, a few in memory at a time."""
    lengths: list[float] = []
    totals: list[Figures] = []
    streams: list[list[Stream]] = []

    def folded() -> tuple[Figures, list[Stream]]:
        seconds = sum(lengths)
        weights = [length / seconds for length in lengths]
        return combine(totals, weights), combine_streams(streams, weights)

    for step in steps:
        if len(lengths) == _STEPS_AT_ONCE:
            totals[0], streams[0] = folded()
            lengths, totals, streams = [sum(lengths)], totals[:1], streams[:1]
        lengths.append(step.seconds)
        totals.append(step.total)
        streams.append(step.streams)
    return folded()
