"""A trace from its files to its streams and steps, in bounded memory.

The first pass reads all files into a sort by time. The second takes the events in order,
pairs them into I/Os, filters these, and counts them.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streammix import units
from streammix.errors import BadInput
from streammix.traces import events as ev
from streammix.traces import formats, pairing, sequential
from streammix.traces.ahead import ahead
from streammix.traces.columns import Columns
from streammix.traces.depth import Depth, Floats
from streammix.traces.events import SECOND, Catalog, Events, Integers, Op
from streammix.traces.progress import Progress
from streammix.traces.sorter import Sorter
from streammix.traces.source import Source
from streammix.traces.tally import Tally
from streammix.traces.workload import Choice, Stream, size_text

# What the engine takes in a timeline; a test holds these against its parser.
MAX_STEPS = 1_000_000
MAX_CELLS = 20_000_000

# Above this many remembered addresses, classifying waits for a second sort, by device.
MAX_REMEMBERED = 1 << 18
_ENOUGH_FOR_A_RATE = 100
MAP_STREAMS = 9  # more colours than these cannot be told apart


@dataclass(frozen=True)
class Request:
    choice: Choice
    step_ns: int = SECOND
    for_timeline: bool = False  # else steps are lengthened where they would be too many
    needs_depth: bool = False
    window: int = sequential.WINDOW
    columns: Columns | None = None
    devices: tuple[str, ...] = ()
    from_ns: int | None = None
    to_ns: int | None = None
    keep_range: bool = False


@dataclass(frozen=True)
class Steps:
    step_ns: int
    last_ns: int  # the length of the last step
    ios: NDArray[np.uint32]  # by step and stream; the last column is for all other streams
    depth: Floats | None

    @property
    def seconds(self) -> Floats:
        return np.append(np.full(len(self.ios) - 1, self.step_ns), self.last_ns) / SECOND


@dataclass(frozen=True)
class Trace:
    format: str
    devices: list[str]
    ios: int
    flushes: int
    filtered: int
    seconds: float | None
    iops: float | None
    span: tuple[int, int]
    all_streams: list[Stream]
    streams: list[Stream]
    steps: Steps | None


class Loader:
    """The first pass."""

    def __init__(self, request: Request, catalog: Catalog) -> None:
        self.events = Sorter(lambda events: events["time"])
        self.format: str | None = None
        self.files: list[str] = []
        self._request, self._catalog = request, catalog

    def read(self, source: Source) -> None:
        self.files.append(source.name)
        name, batches = formats.detect(source, self._catalog, self._request.columns)
        if name and self.format not in (None, name):
            raise BadInput(
                f"{source.name} is {name}, but the files before it are {self.format}; "
                "their clocks and devices may differ, so import them apart"
            )
        self.format = name or self.format
        for batch in ahead(batches):
            self._refuse_untimed()
            if len(batch) and not self.events.rows and not self._catalog.stages.any():
                _require_depth(self._request, bool(np.any(batch["latency"] != ev.NO_LATENCY)))
            self.events.add(batch)
        if source.is_cut:
            self._catalog.warn(f"{source.name}: the compressed data is cut off; read up to there")

    def _refuse_untimed(self) -> None:
        request = self._request
        if self._catalog.untimed and (request.for_timeline or request.from_ns or request.to_ns):
            raise BadInput(f"a timeline or a time span needs times, but {self._catalog.untimed}")


def _require_depth(request: Request, has_depth: bool) -> None:
    if request.needs_depth and not has_depth:
        raise BadInput(
            "the trace does not show both when I/Os start and when they complete, so it has no "
            "queue depth; give the timeline one with --qd"
        )


class _Filter:
    def __init__(self, request: Request, catalog: Catalog) -> None:
        self.dropped = 0
        self.trace_start_ns: int | None = None
        self._request, self._catalog = request, catalog
        self._devices = [
            code for name in request.devices for code in _devices_named(name, catalog.devices)
        ]
        self._pids = catalog.chosen_pids | {
            int(name) for name in catalog.wanted_processes if name.isdecimal()
        }

    def apply(self, batches: Iterable[Events]) -> Iterator[Events]:
        for ios in batches:
            if len(ios):
                is_kept = self._is_kept(ios)
                self.dropped += int(np.sum(~is_kept & (ios["size"] > 0)))
                yield ev.where(ios, is_kept)

    def _is_kept(self, ios: Events) -> ev.Mask:
        if self.trace_start_ns is None:
            self.trace_start_ns = int(ios["time"][0])
        since = ios["time"] - self.trace_start_ns
        is_kept: ev.Mask = since >= (self._request.from_ns or 0)
        if self._request.to_ns is not None:
            is_kept &= since < self._request.to_ns
        if self._devices:
            is_kept &= np.isin(ios["device"], self._devices)
        if self._catalog.wanted_processes:
            is_kept &= np.isin(ios["pid"], list(self._pids))
        return is_kept


def _devices_named(name: str, devices: dict[str, int]) -> list[int]:
    """By its name in the trace, or else by its path's end, MAJOR:MINOR, its host or its disk."""
    if name in devices:
        return [devices[name]]
    spellings = {name.replace(":", ","), Path(name).name}
    found = [
        code
        for known, code in devices.items()
        if spellings & {known, Path(known).name, *known.rsplit("_", 1)}
    ]
    if not found:
        raise BadInput(f"the trace has no device {name!r}; it names {listed(devices)}")
    return found


def listed(names: Iterable[str], most: int = 12) -> str:
    known = sorted(filter(None, names))
    more = f" and {len(known) - most:,} more" if len(known) > most else ""
    return "; ".join(known[:most]) + more or "none"


class _Counter:
    """The second pass, over I/Os in the order of time."""

    def __init__(self, origin_ns: int, end_ns: int, request: Request) -> None:
        self.origin_ns = self.last_ns = origin_ns
        self.step_ns = _step_length(end_ns - origin_ns, request)
        self.depth = Depth((end_ns - origin_ns) // self.step_ns + 1, self.step_ns)
        self.ios = self.without_latency = self.resolution_ns = 0
        self.low, self.high = 2**63, 0
        self.has_io = np.zeros(ev.MAX_DEVICES, bool)

    def add(self, ios: Events) -> None:
        since = ios["time"] - self.origin_ns
        is_timed = ios["latency"] != ev.NO_LATENCY
        self.depth.add(since[is_timed], ios["latency"][is_timed])
        self.ios += len(ios)
        self.without_latency += int(np.sum(~is_timed))
        self.last_ns = int(ios["time"][-1])
        self.low = min(self.low, int(ios["offset"].min()))
        self.high = max(self.high, int((ios["offset"] + ios["size"]).max()))
        self.has_io[ios["device"]] = True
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
        used = self.last_ns - self.origin_ns
        return (
            self.ios * SECOND / self._length_ns(used, self.ios) if used and self.ios > 1 else None
        )

    def last_step_ns(self, ios_in_it: int) -> int:
        """The trace ends somewhere in its last step, and the step's IOPS must not suffer.

        A few I/Os at the very start of a step are a burst, though, and not a rate.
        """
        used = (self.last_ns - self.origin_ns) % self.step_ns
        if not used or ios_in_it < 2:
            return self.step_ns
        length = self._length_ns(used, ios_in_it)
        if 10 * length < self.step_ns and ios_in_it >= min(self.ios, _ENOUGH_FOR_A_RATE):
            return math.ceil(length / 1000) * 1000
        hundredths = max(10, math.ceil(100 * length / self.step_ns))
        return self.step_ns if hundredths >= 95 else self.step_ns * hundredths // 100


def _step_length(span_ns: int, request: Request) -> int:
    step_ns = request.step_ns
    while span_ns // step_ns >= MAX_STEPS:
        step_ns *= 10
    if request.for_timeline and step_ns != request.step_ns:
        raise BadInput(
            f"the trace spans {units.duration(span_ns / SECOND)}, which is more than the "
            f"{MAX_STEPS:,} steps that a timeline may have; use --step {step_ns / SECOND:g}s, "
            "or --from and --to"
        )
    return step_ns


def analyse(loader: Loader, request: Request, catalog: Catalog, progress: Progress) -> Trace:
    """The second pass."""
    if not loader.events.rows or not loader.format:
        raise BadInput(f"{listed(loader.files, 3)}: the trace has no I/O")
    chosen = _Filter(request, catalog)
    tally = Tally()
    counter: _Counter | None = None
    flushes = 0
    by_lane = len(catalog.devices) * 2 * request.window > MAX_REMEMBERED
    classifier = sequential.Classifier(request.window, by_lane)

    with ExitStack() as files:
        files.enter_context(tally.by_step)
        waiting = files.enter_context(Sorter(ev.lanes))
        for batch in chosen.apply(_ios(loader, catalog, progress)):
            is_flush = batch["op"] == Op.FLUSH
            flushes += int(np.sum(is_flush))
            catalog.skip("I/Os of no length", np.sum(~is_flush & (batch["size"] == 0)))
            ios = ev.where(batch, ~is_flush & (batch["size"] > 0))
            if not len(ios):
                continue
            counter = counter or _start_counting(ios, loader, request, chosen)
            counter.add(ios)
            if by_lane:
                waiting.add(ios)
            else:
                tally.add(ios, counter.step_of(ios), classifier.is_sequential(ios))
        if not counter:
            raise BadInput(_why_nothing(loader, catalog, chosen))
        for ios in progress.over(waiting.merged(), "classifying", waiting.rows):
            tally.add(ios, counter.step_of(ios), classifier.is_sequential(ios))

        ranked = tally.streams()
        streams = request.choice.of(ranked)
        steps = None if catalog.untimed else _steps(counter, tally, streams, request, catalog)
    if request.keep_range:
        keys = f":range={size_text(counter.low)}-{size_text(counter.high)}"
        streams = [replace(stream, keys=keys) for stream in streams]
    return Trace(
        format=loader.format,
        devices=[name for name, code in catalog.devices.items() if counter.has_io[code] and name],
        ios=counter.ios,
        flushes=flushes,
        filtered=chosen.dropped,
        seconds=(counter.last_ns - counter.origin_ns) / SECOND if steps else None,
        iops=counter.mean_iops() if steps else None,
        span=(counter.low, counter.high),
        all_streams=ranked,
        streams=streams,
        steps=steps,
    )


def _ios(loader: Loader, catalog: Catalog, progress: Progress) -> Iterator[Events]:
    batches = ahead(progress.over(loader.events.merged(), "analysing", loader.events.rows))
    if not catalog.stages.any():  # a row for each I/O
        return batches
    if catalog.wanted_processes:
        batches = pairing.with_submitters(batches)
    return ahead(pairing.paired(batches, catalog))


def _start_counting(ios: Events, loader: Loader, request: Request, chosen: _Filter) -> _Counter:
    start_ns = chosen.trace_start_ns or 0
    origin_ns = start_ns + request.from_ns if request.from_ns else int(ios["time"][0])
    last_ns = loader.events.last_key
    end_ns = min(last_ns, start_ns + request.to_ns) if request.to_ns else last_ns
    return _Counter(origin_ns, end_ns, request)


def _why_nothing(loader: Loader, catalog: Catalog, chosen: _Filter) -> str:
    if not chosen.dropped:
        return "the trace has no reads, writes or trims"
    facts = (
        f"it spans {units.duration((loader.events.last_key - loader.events.first_key) / SECOND)}"
    )
    if catalog.wanted_processes:
        facts += f", and the processes that it names are: {listed(catalog.processes)}"
    return f"none of the trace's {chosen.dropped:,} I/Os passes the filters; {facts}"


def _steps(
    counter: _Counter, tally: Tally, streams: list[Stream], request: Request, catalog: Catalog
) -> Steps:
    count = (counter.last_ns - counter.origin_ns) // counter.step_ns + 1
    if request.for_timeline and count * len(streams) > MAX_CELLS:
        raise BadInput(
            f"{count:,} steps of {len(streams):,} streams are more than the {MAX_CELLS:,} cells "
            "that a timeline may have; use a longer --step or fewer streams"
        )
    if counter.resolution_ns >= SECOND and counter.step_ns % SECOND and request.for_timeline:
        catalog.warn("the trace's times are whole seconds, so --step should be too")
    table = tally.table(streams if request.for_timeline else streams[:MAP_STREAMS], count)
    has_depth = counter.without_latency < counter.ios
    _require_depth(request, has_depth)
    if has_depth and counter.without_latency:
        catalog.warn(
            f"{counter.without_latency:,} of {counter.ios:,} I/Os have no completion; "
            "they count in the streams and the IOPS, but not in the queue depth"
        )
    depth = counter.depth.means()[:count] if has_depth else None
    return Steps(counter.step_ns, counter.last_step_ns(int(table[-1].sum())), table, depth)
