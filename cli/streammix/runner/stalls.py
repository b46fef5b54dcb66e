"""Notices a run's stalls while it lasts, from the intervals that come in."""

import statistics
from collections import deque
from collections.abc import Iterator, Sequence

from streammix import units
from streammix.results.intervals import SHORTEST_STALL_S, STALL_FACTOR, Interval

_MOST_TOLD = 10
_MEDIANS_KEPT = 500


class StallWatch:
    def __init__(self) -> None:
        self._medians_us: deque[float] = deque(maxlen=_MEDIANS_KEPT)
        self._ended_unix_s = 0.0
        self._count = 0

    def news(self, latest: Sequence[Interval]) -> Iterator[str]:
        """A line for each of the first stalls. One that several jobs or hosts saw is told once."""
        for one in latest:
            if median := one.total.once_sent["p50"]:
                self._medians_us.append(median)
            if not (one.stall_s and one.stall_end_s) or one.stall_s < SHORTEST_STALL_S:
                continue
            usual_s = statistics.median(self._medians_us or [0]) / 1e6
            ended = one.start_unix_s - one.start_s + one.stall_end_s
            if one.stall_s < STALL_FACTOR * usual_s or ended - one.stall_s / 2 < self._ended_unix_s:
                continue
            self._ended_unix_s, self._count = ended, self._count + 1
            began = units.time_of_day(units.moment(ended - one.stall_s))
            if self._count <= _MOST_TOLD:
                more = "; the report will have any more" if self._count == _MOST_TOLD else ""
                yield f"a stall of {units.pause(one.stall_s)} began at {began}{more}"
