"""Finds a trace's busiest stretch, and shortens its idle ones."""

from collections.abc import Iterable, Iterator

import numpy as np

from streammix.traces.events import Events

_BINS_A_STRETCH = 1000
_MOST_BINS = 1 << 22


def busiest(batches: Iterable[Events], first_ns: int, last_ns: int, length_ns: int) -> int | None:
    """When the stretch with the most I/Os starts, to a thousandth of its length."""
    bin_ns = max(length_ns // _BINS_A_STRETCH, (last_ns - first_ns) // _MOST_BINS, 1)
    counts = np.zeros((last_ns - first_ns) // bin_ns + 1, np.int64)
    starts = np.full(len(counts), last_ns)
    for ios in batches:
        bins, firsts, found = np.unique(
            (ios["time"] - first_ns) // bin_ns, return_index=True, return_counts=True
        )
        counts[bins] += found
        starts[bins] = np.minimum(starts[bins], ios["time"][firsts])
    if not len(used := np.flatnonzero(counts)):
        return None
    before = np.append(0, np.cumsum(counts))
    ends = np.minimum(used + max(length_ns // bin_ns, 1), len(counts))
    return int(starts[used[np.argmax(before[ends] - before[used])]])


class IdleCuts:
    """Shortens each gap between two I/Os to `longest_ns`, if that is given."""

    def __init__(self, longest_ns: int | None) -> None:
        self.cut_ns = 0
        self._longest_ns = longest_ns

    def apply(self, batches: Iterable[Events]) -> Iterator[Events]:
        previous = None
        for ios in batches:
            if self._longest_ns:
                before = ios["time"][0] if previous is None else previous
                gaps = np.diff(ios["time"], prepend=before)
                previous = int(ios["time"][-1])
                cuts = self.cut_ns + np.cumsum(np.maximum(gaps - self._longest_ns, 0))
                ios["time"] -= cuts
                self.cut_ns = int(cuts[-1])
            yield ios
