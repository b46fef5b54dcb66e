"""Writes the blocks that a workload will read, and finds out how many of them stay in a cache.

A cache keeps what was written last. So a fill goes on past the part that the runs will use, until
that part reads slower than blocks that are surely cached.
"""

import itertools
import math
import time

from streammix.plans.job_files import Options
from streammix.plans.windows import Window
from streammix.runner.engine_report import Group
from streammix.runner.errands import Errands
from streammix.runner.jobs import JobWriter

_WRITE_BYTES = 128 << 10
_DEPTH = 32
_LOOKS = 256
_BANDS = 7  # the newest two have 1/64 of the fill each, and each older one is twice as long
_READS_A_BAND = 40
_SMALLEST_WITH_BANDS = 16 << 20
_SLOWER, _MUCH_SLOWER = 1.2, 2
_FEW = 0.1
_LOOK_S = 5


class Fill:
    """Of one window, from its start. The first `cold` bytes of those `written` are uncached."""

    def __init__(self, errands: Errands, writer: JobWriter, window: Window) -> None:
        """Looks at what the window holds, and writes nothing yet."""
        self._errands, self._writer, self._window = errands, writer, window
        self.written = self.cold = 0
        self._bands: list[tuple[tuple[int, int], float]] = []
        reads: Options = {"number_ios": str(_LOOKS), "runtime": str(_LOOK_S)}
        groups = self._run(
            "looking for unwritten blocks",
            reads | {"stream_mix": f"4k:randread:1{window.range_key}"},
            {"stream_mix": f"4k:read:1{window.range_key}", "number_ios": "1"},
        )
        sampled, measured = groups[::2], groups[1::2]
        shares = [group.coverage.unwritten_share or 0 for group in sampled]
        self.length = min(group.coverage.lap for group in measured)  # in the smallest namespace
        self.namespaces = max(len(group.namespaces) for group in measured)
        self.are_alike = len({one.capacity for group in measured for one in group.namespaces}) == 1
        self.unwritten_share = max(shares)
        # The latency of reads of unwritten blocks; infinite if too few were seen.
        self._unwritten_us = (shares[0] > 0.5 and sampled[0].total.latency["p50"]) or math.inf

    def _run(self, label: str, *jobs: Options) -> list[Group]:
        """These jobs at once, from one host for each set of addresses. A group for each."""
        hosts = {one.uris: one for one in self._errands.bench.initiators}.values()
        parts = [(self._window, options | {"new_group": None}) for options in jobs]
        return self._errands.run(label, [self._writer.in_windows(parts, one) for one in hosts])

    @property
    def is_complete(self) -> bool:
        return self.written + _WRITE_BYTES > self.length

    def all(self, deadline: float) -> None:
        if self._window.range_key:
            self.extend(self.length, deadline)
        else:
            self._write({"rw": "write", "bs": str(_WRITE_BYTES)}, self.length, deadline)

    def extend(self, end: float, deadline: float) -> bool:
        """Up to this byte, as far as there is time. Whether it got any further."""
        end = int(min(end, self.length)) // _WRITE_BYTES * _WRITE_BYTES
        count, before = self.namespaces, self.written
        # A job's turns at several namespaces are not quite even.
        size = (end - before + (count - 1) * _DEPTH * _WRITE_BYTES) * count
        where = self._window.range_key or f":range={before}-{end}"
        if end > before:
            job: Options = {"stream_mix": f"{_WRITE_BYTES}:write:1{where}", "io_size": str(size)}
            self._write(job, end, deadline)
        return self.written > before

    def _write(self, job: Options, end: int, deadline: float) -> None:
        left_s = deadline - time.monotonic()
        if left_s < 1:
            return
        job |= {"iodepth": str(_DEPTH), "end_fsync": "1"}
        if math.isfinite(left_s):
            job["runtime"] = str(int(left_s))
        groups = self._run("filling the blocks to be read", job)
        done = min(space.bytes for group in groups for space in group.namespaces)
        self.written = min(self.written + done, end)
        self._find_cached()

    def _find_cached(self) -> None:
        """Reads bands of the fill, newest first, and one block again and again."""
        key, end = self._window.range_key, self.written
        count = 1 if key or end < _SMALLEST_WITH_BANDS else _BANDS
        edges = [end, *(end - (end >> n) for n in reversed(range(count)))]
        bands = list(itertools.pairwise(edges))
        streams = [f"4k:randread:1{key or f':range={low}-{high}'}" for high, low in bands]
        streams.append(f"{streams[0]}:dist=zipf/99")
        job: Options = {"stream_mix": ",".join(streams), "runtime": str(_LOOK_S)}
        job["number_ios"] = str(_READS_A_BAND * len(streams))
        group, *_ = self._run("looking for cached blocks", job)
        *by_band, hot = (stream.latency for stream in group.streams)
        fast_us = self._fast_us(hot["p50"] or math.inf, max(band["p50"] or 0 for band in by_band))
        shares = [1 - band.count_over(fast_us) / (band.samples or 1) for band in by_band]
        self._bands = list(zip(bands, shares, strict=True))
        # A cache's reach ends within the first band of which most is slow.
        cached = max((n + 1 for n, share in enumerate(shares) if share > 0.5), default=0)
        if cached < count and shares[cached] > _FEW:
            cached += 1
        self.cold = edges[cached]

    def _fast_us(self, hot_us: float, slowest_us: float) -> float:
        """The latency of a hit at most. Without a cache, one block is as slow as any other."""
        if slowest_us > _MUCH_SLOWER * hot_us:
            return math.sqrt(hot_us * slowest_us)
        return _SLOWER * min(hot_us, self._unwritten_us)

    def cached_share(self, end: int) -> float:
        """Of the bytes up to `cold` or `written`, those that read as fast as cached ones."""
        fast = sum((high - low) * share for (high, low), share in self._bands if high <= end)
        return fast / end if end else 0
