"""Where and when a trace's I/Os fall: what a mix loses unless it is fitted."""

import numpy as np

from streammix.traces.analysis import arrivals, reuse
from streammix.traces.analysis.sequential import Classifier
from streammix.traces.events import Events, Integers, Mask, Op
from streammix.traces.workload import Stream


def group_of(stream: Stream) -> int:
    """A read or write stream's, in the trace's reuse."""
    is_write, is_sequential = stream.pattern.endswith("write"), "rand" not in stream.pattern
    return 4 * stream.size + 2 * is_write + is_sequential


class Habits:
    """Takes I/Os in the order of time."""

    def __init__(self, for_fit: bool, window: int) -> None:
        self.reuse = reuse.Sampler(reuse.THOROUGH if for_fit else reuse.QUICK)
        self.arrivals = arrivals.Counter()
        self._for_fit = for_fit
        self._classifier = Classifier(max(window, 1), lane_after_lane=False)

    def add(self, ios: Events, origin_ns: int, is_sequential: Mask | None) -> None:
        """Without `is_sequential`, it judges that by its own window."""
        self.arrivals.add(ios["time"] - origin_ns)
        if is_sequential is None:
            is_sequential = self._classifier.is_sequential(ios)
        is_cached = ios["op"] <= Op.WRITE
        cached = slice(None) if is_cached.all() else np.flatnonzero(is_cached)

        def column(name: str) -> Integers:
            return ios[name][cached].astype(np.int64)

        sizes, is_sequential = column("size"), is_sequential[cached]
        groups = np.zeros_like(sizes)
        if self._for_fit:
            groups = 4 * sizes + 2 * column("op") + is_sequential
        self.reuse.add(
            reuse.Accesses(column("offset"), sizes, column("device"), groups, is_sequential)
        )
