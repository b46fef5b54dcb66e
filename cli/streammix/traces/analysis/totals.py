"""The figures of all streams together: length, rate, addresses and depth."""

import math

import numpy as np

from streammix import units
from streammix.errors import BadInput
from streammix.traces import events as ev
from streammix.traces.analysis.depth import Depth
from streammix.traces.analysis.trace import MAX_STEPS, Request
from streammix.traces.events import SECOND, Events, Integers

_ENOUGH_FOR_A_RATE = 100


class Totals:
    """Takes I/Os in the order of time. Flushes count in the rates, but not in `ios`."""

    def __init__(self, origin_ns: int, end_ns: int, request: Request) -> None:
        self.origin_ns = self.last_ns = origin_ns
        self.step_ns = _step_length(end_ns - origin_ns, request)
        self.depth = Depth((end_ns - origin_ns) // self.step_ns + 1, self.step_ns)
        self.ios = self.flushes = self.without_latency = self.resolution_ns = 0
        self.low, self.high = 2**63 - 1, 0
        self.has_io = np.zeros(ev.MAX_DEVICES, bool)

    def add(self, ios: Events) -> None:
        since = ios["time"] - self.origin_ns
        is_timed = ios["latency"] != ev.NO_LATENCY
        self.depth.add(since[is_timed], ios["latency"][is_timed])
        self.last_ns = int(ios["time"][-1])
        placed = ev.where(ios, ios["size"] > 0)
        self.ios += len(placed)
        self.flushes += len(ios) - len(placed)
        self.without_latency += int(np.sum(placed["latency"] == ev.NO_LATENCY))
        self.low = int(placed["offset"].min(initial=self.low))
        self.high = int((placed["offset"] + placed["size"]).max(initial=self.high))
        self.has_io[placed["device"]] = True
        if not 0 < self.resolution_ns < SECOND // 1000:
            gaps = np.diff(since)
            self.resolution_ns = math.gcd(self.resolution_ns, int(np.gcd.reduce(gaps[gaps > 0])))

    def step_of(self, ios: Events) -> Integers:
        steps: Integers = (ios["time"] - self.origin_ns) // self.step_ns
        return steps

    def _length_ns(self, first_to_last_ns: int, ios: int) -> int:
        """The last I/O has a gap after it, like every other."""
        return first_to_last_ns + max(first_to_last_ns // (ios - 1), self.resolution_ns)

    def mean_iops(self) -> float | None:
        used, count = self.last_ns - self.origin_ns, self.ios + self.flushes
        return count * SECOND / self._length_ns(used, count) if used and count > 1 else None

    def last_step_ns(self, ios_in_it: int) -> int:
        """The trace ends somewhere in its last step, and the step's IOPS must not suffer.

        A few I/Os at the very start of a step are a burst, though, and not a rate.
        """
        used = (self.last_ns - self.origin_ns) % self.step_ns
        if not used or ios_in_it < 2:
            return self.step_ns
        length = self._length_ns(used, ios_in_it)
        enough = min(self.ios + self.flushes, _ENOUGH_FOR_A_RATE)
        if 10 * length < self.step_ns and ios_in_it >= enough:
            return math.ceil(length / 1000) * 1000
        hundredths = max(10, math.ceil(100 * length / self.step_ns))
        return self.step_ns if hundredths >= 95 else self.step_ns * hundredths // 100


def _step_length(span_ns: int, request: Request) -> int:
    step_ns = asked_ns = request.step_ns or SECOND
    while span_ns // step_ns >= MAX_STEPS:
        step_ns *= 10
    if request.for_timeline and step_ns != asked_ns:
        raise BadInput(
            f"the trace spans {units.duration(span_ns / SECOND)}, which is more than the "
            f"{MAX_STEPS:,} steps that a timeline may have; use --step {step_ns / SECOND:g}s, "
            "or --from and --to"
        )
    return step_ns
