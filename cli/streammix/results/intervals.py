"""A run's time axis: the engine's logs of its hosts, merged one interval at a time.

A day's logs are hundreds of megabytes, so nothing here holds more than an interval of each.
"""

import heapq
import itertools
import statistics
from array import array
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from streammix.analysis import figures, stages
from streammix.analysis.figures import Figures, Offered, Stream
from streammix.analysis.latency import Statistics
from streammix.analysis.stages import Stage
from streammix.results.schema import Drift, Stall

# A gap between completions is a stall if it is this long, and so many times the usual latency.
SHORTEST_STALL_S = 0.1
STALL_FACTOR = 10
# Hosts are started together. If their clocks say otherwise, the clocks differ.
_LARGEST_OFFSET_S = 5
_FEWEST_FOR_DRIFT = 12


class _Median(Struct, frozen=True):
    lat_us: Statistics | None = None


class _Head(Offered, frozen=True, kw_only=True):
    group: str
    group_index: int
    start_unix_s: float
    start_s: float
    seconds: float
    stall_s: float | None = None
    stall_end_s: float | None = None


class _Outline(_Head, frozen=True, kw_only=True):
    total: _Median


class Interval(_Head, frozen=True, kw_only=True):
    total: Figures
    streams: list[Stream] = []
    stages: list[Stage] | None = None


H = TypeVar("H", bound=_Head)


def decoded(line: bytes, kind: type[H]) -> H | None:
    """None for the part of a line that a kill left."""
    try:
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


@dataclass
class _Track:
    """One group on one host. `places` are those of its lines in the log."""

    log: Path
    first: _Head
    places: "array[int]" = field(default_factory=lambda: array("Q"))
    medians_us: "array[float]" = field(default_factory=lambda: array("d"))
    gaps: list[Stall] = field(default_factory=list)

    def add(self, place: int, one: _Outline) -> None:
        self.places.append(place)
        if median := (one.total.lat_us or {}).get("p50"):
            self.medians_us.append(median)
        if one.stall_s and one.stall_end_s and one.stall_s >= SHORTEST_STALL_S:
            self.gaps.append(Stall(max(0, one.stall_end_s - one.stall_s), one.stall_s))

    def intervals(self, shift: int) -> Iterator[tuple[int, Interval]]:
        with self.log.open("rb") as file:
            for slot, place in enumerate(self.places, shift):
                file.seek(place)
                if one := decoded(file.readline(), Interval):
                    yield slot, one


class Series:
    """The intervals of some groups and hosts, lined up by their clocks to the nearest one."""

    def __init__(self, tracks: Sequence[_Track]) -> None:
        self.group = tracks[0].first.group
        self.interval_s = max(track.first.seconds for track in tracks)
        began = min(track.first.start_unix_s for track in tracks)
        offsets = [track.first.start_unix_s - began for track in tracks]
        is_one_clock = len({track.log for track in tracks}) == 1
        if (max(offsets) > _LARGEST_OFFSET_S and not is_one_clock) or not self.interval_s:
            offsets = [0] * len(tracks)
        shifts = [offset and round(offset / self.interval_s) for offset in offsets]
        self._tracks = list(zip(tracks, map(int, shifts), strict=True))

    def __len__(self) -> int:
        return max(shift + len(track.places) for track, shift in self._tracks)

    def __iter__(self) -> Iterator[Interval]:
        each = (track.intervals(shift) for track, shift in self._tracks)
        in_order = heapq.merge(*each, key=lambda pair: pair[0])
        for slot, same in itertools.groupby(in_order, lambda pair: pair[0]):
            parts = [one for _, one in same]
            alone = len(self._tracks) == 1
            yield parts[0] if alone else merged(parts, round(slot * self.interval_s, 9))

    def stalls(self) -> list[Stall]:
        """In order of time. Several jobs and hosts may each have seen the same one."""
        medians = [value for track, _ in self._tracks for value in track.medians_us]
        least_s = STALL_FACTOR * statistics.median(medians or [0]) / 1e6
        return _joined(
            Stall(gap.start_s + shift * self.interval_s, gap.seconds)
            for track, shift in self._tracks
            for gap in track.gaps
            if gap.seconds >= least_s
        )

    def drift(self) -> Drift | None:
        """Medians, so that a hiccup is no drift. None if the run has too few intervals."""
        whole = [
            (one.total.latency["mean"] or 0, one.total.iops)
            for one in self
            if one.seconds >= self.interval_s / 2
        ]
        latencies = [us for us, _ in whole]
        if len(whole) < _FEWEST_FOR_DRIFT:
            return None
        third, late = len(whole) // 3, whole[-(len(whole) // 4) :]
        first, middle, last = latencies[:third], latencies[third:-third], latencies[-third:]
        return Drift(
            (statistics.median(first), statistics.median(middle), statistics.median(last)),
            statistics.fmean(iops for _, iops in late),
        )


def _joined(stalls: Iterable[Stall]) -> list[Stall]:
    """Of those that mostly overlap, the longest."""
    found: list[Stall] = []
    for one in sorted(stalls, key=lambda stall: stall.start_s):
        if found and one.start_s < found[-1].start_s + found[-1].seconds / 2:
            found[-1] = max(found[-1], one, key=lambda stall: stall.seconds)
        else:
            found.append(one)
    return found


def merged(parts: Sequence[Interval], start_s: float) -> Interval:
    """Of hosts or groups at one time. A part that ended early counts for its share of it."""
    seconds = max(part.seconds for part in parts)
    weights = [seconds and part.seconds / seconds for part in parts]
    return structs.replace(
        parts[0],
        start_s=start_s,
        seconds=seconds,
        **figures.combine_offered(parts, weights),
        total=figures.combine([part.total for part in parts], weights),
        streams=figures.combine_streams([part.streams for part in parts], weights),
        stages=_merged_stages(parts),
    )


def _merged_stages(parts: Sequence[Interval]) -> list[Stage] | None:
    if not (timed := [part for part in parts if part.stages and part.total.ios]):
        return None
    latencies, ios = [one.total.latency for one in timed], [one.total.ios for one in timed]
    return stages.combined([one.stages or [] for one in timed], latencies, ios)


class Logs:
    """Those of one run, a file for each host."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._tracks: dict[tuple[int, Path], _Track] = {}
        for log in paths:
            with log.open("rb") as file:
                place = 0
                for line in file:
                    if one := decoded(line, _Outline):
                        if (key := (one.group_index, log)) not in self._tracks:
                            self._tracks[key] = _Track(log, one)
                        self._tracks[key].add(place, one)
                    place += len(line)

    def of(self, groups: Container[int]) -> Series | None:
        """The sum of these groups of the engine's."""
        tracks = [track for (index, _), track in self._tracks.items() if index in groups]
        return Series(tracks) if tracks else None

    def by_name(self) -> list[Series]:
        named: dict[str, list[_Track]] = {}
        for track in self._tracks.values():
            named.setdefault(track.first.group, []).append(track)
        return [Series(tracks) for tracks in named.values()]
