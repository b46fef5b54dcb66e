"""How unevenly I/Os arrive: the variance of their counts in windows from a second down to 1 ms."""

from dataclasses import dataclass

import numpy as np

from streammix.traces.events import SECOND, Floats, Integers

CELLS_A_SECOND = 1024
WINDOW_CELLS = 2 ** np.arange(11)
_TWO_CELLS_NS = 2 * SECOND // CELLS_A_SECOND
_FEWEST_WINDOWS = 8


@dataclass(frozen=True)
class Peak:
    """The busiest second, or a log's busiest step."""

    iops: int
    at_s: float


@dataclass(frozen=True)
class Arrivals:
    """By window, the shortest first; without those of which the trace has too few."""

    means: Floats
    variances: Floats
    cells: int  # the trace's length
    has_whole_seconds: bool  # its clock shows nothing shorter


class Counter:
    """Takes times from the trace's start, in order. Only whole windows count in a variance."""

    def __init__(self) -> None:
        self._open = np.zeros((len(WINDOW_CELLS), 2), np.int64)  # each last window, and its count
        self._squares = np.zeros(len(WINDOW_CELLS))
        self._ios = 0
        self._peak = Peak(0, 0)
        self._has_whole_seconds = True

    def add(self, since_ns: Integers) -> None:
        self._ios += len(since_ns)
        self._has_whole_seconds = self._has_whole_seconds and not np.any(since_ns % SECOND)
        windows, counts = 2 * since_ns // _TWO_CELLS_NS, np.ones(len(since_ns), np.int64)
        for level, (last, carried) in enumerate(self._open):
            firsts = np.flatnonzero(np.diff(windows, prepend=-1))
            windows, counts = windows[firsts], np.add.reduceat(counts, firsts)
            whole = np.append(carried, counts)
            if windows[0] == last:
                whole[:2] = 0, carried + counts[0]
            self._squares[level] += np.square(whole[:-1], dtype=float).sum()
            self._open[level] = windows[-1], whole[-1]
            if level == len(WINDOW_CELLS) - 1 and whole[1:].max() > self._peak.iops:
                self._peak = Peak(int(whole[1:].max()), int(windows[whole[1:].argmax()]))
            windows >>= 1

    def peak(self) -> Peak | None:
        """None for a trace of less than a second."""
        return self._peak if self._open[-1, 0] else None

    def result(self) -> Arrivals:
        windows, left_open = self._open.T
        enough = windows >= _FEWEST_WINDOWS
        means = (self._ios - left_open[enough]) / windows[enough]
        variances = np.maximum(self._squares[enough] / windows[enough] - means**2, 0)
        return Arrivals(means, variances, int(windows[0]) + 1, self._has_whole_seconds)
