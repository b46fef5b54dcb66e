"""What is asked of an analysis, and what it finds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streammix.errors import BadInput
from streammix.traces.analysis import sequential
from streammix.traces.analysis.arrivals import Arrivals, Peak
from streammix.traces.analysis.reuse import Reuse
from streammix.traces.events import Floats
from streammix.traces.workload import Choice, Stream

# What the engine takes in a timeline; a test holds these against its parser.
MAX_STEPS = 1_000_000
MAX_CELLS = 20_000_000
MAP_STREAMS = 9  # more colours than these cannot be told apart


@dataclass(frozen=True)
class Request:
    choice: Choice
    step_ns: int | None = None  # a second, or a log's own
    for_timeline: bool = False  # else steps are lengthened where they would be too many
    needs_depth: bool = False
    window: int = sequential.WINDOW
    devices: tuple[str, ...] = ()
    from_ns: int | None = None
    to_ns: int | None = None
    busiest_ns: int | None = None  # only the stretch of this length with the most I/Os
    max_idle_ns: int | None = None
    for_replay: bool = False
    keep_range: bool = False
    for_fit: bool = False

    @property
    def is_cut(self) -> bool:
        """Whether some of the trace's time is to be left out."""
        return any((self.from_ns, self.to_ns, self.busiest_ns, self.max_idle_ns))


def require_depth(request: Request, has_depth: bool) -> None:
    if request.needs_depth and not has_depth:
        raise BadInput(
            "the trace does not show both when I/Os start and when they complete, so it has no "
            "queue depth; give the timeline one with --qd"
        )


@dataclass(frozen=True)
class Steps:
    step_ns: int  # the usual length
    seconds: Floats
    ios: NDArray[np.uint32] | Floats  # by step and stream; the last column is for all other streams
    depth: Floats | None


@dataclass(frozen=True)
class Trace:
    format: str
    devices: list[str]
    ios: int
    flushes: int
    filtered: int
    from_s: float  # where it starts in the whole trace
    idle_cut_s: float
    seconds: float | None
    iops: float | None
    span: tuple[int, int] | None
    all_streams: list[Stream]
    streams: list[Stream]
    steps: Steps | None
    peak: Peak | None
    reuse: Reuse | None = None
    arrivals: Arrivals | None = None
    settings: tuple[str, ...] = ()  # of a fitted mix or timeline, as "footprint=1g"
    whole_s: float | None = None  # of the trace that it may have been cut from
