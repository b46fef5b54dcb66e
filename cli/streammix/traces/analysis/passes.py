"""A trace from its files to its streams and steps, in bounded memory.

The first pass reads all files into a sort by time. The second takes the events in order,
pairs them into I/Os, filters these, and counts them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from streammix import units
from streammix.errors import BadInput
from streammix.traces import events as ev
from streammix.traces.ahead import ahead
from streammix.traces.analysis import pairing, sequential, stretches
from streammix.traces.analysis.filters import Filter
from streammix.traces.analysis.habits import Habits
from streammix.traces.analysis.playlist import Playlist
from streammix.traces.analysis.sorter import Sorter
from streammix.traces.analysis.strays import Strays
from streammix.traces.analysis.tally import Tally, codes_of
from streammix.traces.analysis.totals import Totals
from streammix.traces.analysis.trace import (
    MAP_STREAMS,
    MAX_CELLS,
    Request,
    Steps,
    Trace,
    require_depth,
)
from streammix.traces.events import SECOND, Catalog, Events, Op, listed
from streammix.traces.workload import (
    DEFAULT_TOP,
    MAX_STREAM_BYTES,
    MAX_STREAMS,
    MAX_TRIM_BYTES,
    Stream,
)
from streammix.watch import Watcher

# Above this many remembered addresses, classifying waits for a second sort, by device.
MAX_REMEMBERED = 1 << 18


class Loader:
    """The first pass."""

    def __init__(self, request: Request, catalog: Catalog) -> None:
        self.events = Sorter(lambda events: events["time"])
        self.strays = Strays()
        self.format: str | None = None
        self.files: list[str] = []
        self._request, self._catalog = request, catalog
        self._parts_of_seconds: set[int] = set()  # up to two

    @property
    def has_whole_seconds(self) -> bool:
        is_coarse = len(self._parts_of_seconds) == 1 and not self._catalog.has_exact_times
        return is_coarse and self.events.last_key > self.events.first_key

    @property
    def seconds(self) -> float:
        return (self.events.last_key - self.events.first_key) / SECOND

    def add(self, file: str, name: str | None, batches: Iterable[Events]) -> None:
        """The events of a file, and its format's name."""
        self.files.append(file)
        if name and self.format not in (None, name):
            raise BadInput(
                f"{file} is {name}, but the files before it are {self.format}; "
                "their clocks and devices may differ, so import them apart"
            )
        self.format = name or self.format
        for batch in ahead(batches):
            self._refuse_untimed()
            if len(batch) and not self.events.rows and not self._catalog.stages.any():
                require_depth(self._request, bool(np.any(batch["latency"] != ev.NO_LATENCY)))
            if len(self._parts_of_seconds) < 2:
                self._parts_of_seconds.update(np.unique(batch["time"] % SECOND)[:2].tolist())
            self.strays.add(batch["time"])
            self.events.add(batch)
        self._refuse_untimed()

    def _refuse_untimed(self) -> None:
        request = self._request
        if self._catalog.untimed and (request.for_timeline or request.for_replay or request.is_cut):
            raise BadInput(
                f"a timeline, a replay or a time span needs times, but {self._catalog.untimed}"
            )


def analyse(
    loader: Loader, request: Request, catalog: Catalog, watcher: Watcher, playlist: Playlist | None
) -> Trace:
    """The second pass. It fills `playlist`, if there is one."""
    if not loader.events.rows or not loader.format:
        raise ev.NoIo(f"{listed(loader.files, 3)}: the trace has no I/O")
    loader.events.flush()
    if not (catalog.untimed or request.is_cut) and (finding := loader.strays.finding()):
        catalog.doubt("trace_times", finding)
    request = _with_stretches(loader, request, catalog, watcher)
    chosen = Filter(request, catalog, playlist.warm_up if playlist and request.busiest_ns else None)
    cuts = stretches.IdleCuts(request.max_idle_ns)
    tally = Tally()
    totals: Totals | None = None
    by_lane = len(catalog.devices) * 2 * request.window > MAX_REMEMBERED
    classifier = sequential.Classifier(request.window, by_lane)
    habits = Habits(request.for_fit, MAX_REMEMBERED // 2 // max(len(catalog.devices), 1))

    def count(ios: Events, is_sequential: ev.Mask, totals: Totals) -> None:
        codes = codes_of(ios, is_sequential)
        tally.add(codes, totals.step_of(ios))
        if playlist:
            playlist.add(ios, codes)

    with tally.by_step, Sorter(ev.lanes) as waiting:
        batches = chosen.apply(_ios(loader, catalog, watcher))
        for ios in cuts.apply(_commands(batches, catalog, request.for_replay)):
            totals = totals or _start_counting(ios, loader, request, chosen)
            totals.add(ios)
            is_sequential = None if by_lane else classifier.is_sequential(ios)
            habits.add(ios, totals.origin_ns, is_sequential)
            ios = playlist.numbered(ios) if playlist else ios
            if is_sequential is None:
                waiting.add(ios)
            else:
                count(ios, is_sequential, totals)
        if not totals or not totals.ios:
            raise BadInput(_why_nothing(loader, catalog, chosen))
        for ios in merged(waiting, "classifying", watcher):
            count(ios, classifier.is_sequential(ios), totals)

        if playlist and playlist.has_ties and loader.has_whole_seconds:
            playlist.has_whole_seconds = True
            catalog.doubt(
                "trace_seconds",
                "the trace's times are whole seconds, so its I/Os arrive at random within each, "
                "and real bursts would raise the latency",
            )
        ranked = tally.streams()
        streams = request.choice.of(ranked, MAX_STREAMS if request.for_fit else DEFAULT_TOP)
        steps = None if catalog.untimed else _steps(totals, tally, streams, request, catalog)
    if request.keep_range:
        keys = f":range={units.size_text(totals.low)}-{units.size_text(totals.high)}"
        streams = [replace(s, keys=s.keys + keys) if s.size else s for s in streams]
    return Trace(
        format=loader.format,
        devices=[name for name, code in catalog.devices.items() if totals.has_io[code] and name],
        ios=totals.ios,
        flushes=totals.flushes,
        filtered=chosen.dropped,
        from_s=(request.from_ns or 0) / SECOND,
        idle_cut_s=cuts.cut_ns / SECOND,
        seconds=(totals.last_ns - totals.origin_ns) / SECOND if steps else None,
        iops=totals.mean_iops() if steps else None,
        span=(totals.low, totals.high),
        all_streams=ranked,
        streams=streams,
        steps=steps,
        peak=habits.arrivals.peak() if steps else None,
        reuse=habits.reuse.result(),
        arrivals=habits.arrivals.result() if steps else None,
        whole_s=loader.seconds if steps else None,
    )


def _with_stretches(
    loader: Loader, request: Request, catalog: Catalog, watcher: Watcher
) -> Request:
    """The busiest stretch as a span of time, which takes a pass of its own."""
    if request.max_idle_ns and loader.has_whole_seconds:  # a second between two ticks is not idle
        request = replace(request, max_idle_ns=-(-request.max_idle_ns // SECOND) * SECOND)
    if not request.busiest_ns:
        return request
    aside = replace(catalog, skipped=Counter())
    chosen, events = Filter(request, aside), loader.events
    batches = _commands(chosen.apply(_ios(loader, aside, watcher)), aside)
    start_ns = stretches.busiest(batches, events.first_key, events.last_key, request.busiest_ns)
    if start_ns is None:
        return request
    from_ns = start_ns - (chosen.trace_start_ns or 0)
    to_ns = min(from_ns + request.busiest_ns, request.to_ns or 2**63 - 1)
    return replace(request, from_ns=from_ns, to_ns=to_ns)


def merged(sorter: Sorter, stage: str, watcher: Watcher) -> Iterator[Events]:
    if sorter.rows:
        advance = watcher.stage(stage, sorter.rows)
        for batch in sorter.merged():
            yield batch
            advance(len(batch))


def _ios(loader: Loader, catalog: Catalog, watcher: Watcher) -> Iterator[Events]:
    batches = ahead(merged(loader.events, "analysing", watcher))
    if not catalog.stages.any():  # a row for each I/O
        return batches
    if catalog.wanted_processes:
        batches = pairing.with_submitters(batches)
    return ahead(pairing.paired(batches, catalog))


def _commands(
    batches: Iterable[Events], catalog: Catalog, is_for_replay: bool = False
) -> Iterator[Events]:
    """What a device gets: nothing empty, and a flush of its own before a write that asks for it."""
    for batch in batches:
        is_empty = (batch["op"] != Op.FLUSH) & (batch["size"] == 0)
        catalog.skip("I/Os of no length", np.sum(is_empty))
        ios = ev.where(batch, ~is_empty)
        if len(asking := np.flatnonzero(ios["flags"] & ev.PREFLUSH)):
            flushes = ios.take(asking)
            flushes[["op", "flags", "offset", "size", "latency"]] = Op.FLUSH, 0, 0, 0, ev.NO_LATENCY
            ios = np.insert(ios, asking, flushes)
        # The engine sends no I/O above its limit, and fstrim does.
        most = MAX_STREAM_BYTES if is_for_replay else MAX_TRIM_BYTES
        if len(ios):
            yield ev.in_parts(ios, most) if ios["size"].max() > most else ios


def _start_counting(ios: Events, loader: Loader, request: Request, chosen: Filter) -> Totals:
    start_ns = chosen.trace_start_ns or 0
    origin_ns = start_ns + request.from_ns if request.from_ns else int(ios["time"][0])
    last_ns = loader.events.last_key
    end_ns = min(last_ns, start_ns + request.to_ns) if request.to_ns else last_ns
    return Totals(origin_ns, end_ns, request)


def _why_nothing(loader: Loader, catalog: Catalog, chosen: Filter) -> str:
    if not chosen.dropped:
        return "the trace has no reads, writes or trims"
    facts = f"it spans {units.duration(loader.seconds)}"
    if catalog.wanted_processes:
        facts += f", and the processes that it names are: {listed(catalog.processes)}"
    return f"none of the trace's {chosen.dropped:,} I/Os passes the filters; {facts}"


def _steps(
    totals: Totals, tally: Tally, streams: list[Stream], request: Request, catalog: Catalog
) -> Steps:
    count = (totals.last_ns - totals.origin_ns) // totals.step_ns + 1
    if request.for_timeline and count * len(streams) > MAX_CELLS:
        raise BadInput(
            f"{count:,} steps of {len(streams):,} streams are more than the {MAX_CELLS:,} cells "
            "that a timeline may have; use a longer --step or fewer streams"
        )
    if totals.resolution_ns >= SECOND and totals.step_ns % SECOND and request.for_timeline:
        catalog.warn("the trace's times are whole seconds, so --step should be too")
    table = tally.table(streams if request.for_timeline else streams[:MAP_STREAMS], count)
    has_depth = totals.without_latency < totals.ios
    require_depth(request, has_depth)
    if has_depth and totals.without_latency:
        catalog.warn(
            f"{totals.without_latency:,} of {totals.ios:,} I/Os have no completion; "
            "they count in the streams and the IOPS, but not in the queue depth"
        )
    depth = totals.depth.means()[:count] if has_depth else None
    lengths = np.full(count, totals.step_ns)
    lengths[-1] = totals.last_step_ns(int(table[-1].sum()))
    return Steps(totals.step_ns, lengths / SECOND, table, depth)
