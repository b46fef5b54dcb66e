"""The I/Os that a replay file has for warming a cache before its busiest stretch."""

from collections.abc import Callable, Sequence

import numpy as np

from streammix.traces import events as ev
from streammix.traces.analysis.playlist import Playlist
from streammix.traces.events import Events, Integers, Op
from streammix.traces.workload import Stream

# They are played before every run, so they may be only so many times the stretch's own.
_MOST_TIMES = 4
_ALWAYS_ALLOWED = 10_000


def choose(
    playlist: Playlist, streams: Sequence[Stream], warn: Callable[[str], None]
) -> tuple[Events, Integers]:
    """Returns the I/Os and their streams, and gives them room among the playlist's addresses.

    They start with the first whose blocks the stretch comes back to. Each goes to the largest
    stream of its direction, in parts if need be; where the stretch has no writes, all are reads.
    """
    reader, writer = (_largest(streams, word) for word in ("read", "write"))
    ios = playlist.warm_up.ios()
    ios = ev.where(ios, playlist.has_device[ios["device"]])
    if reader is None or not len(ios):
        return ios[:0], np.empty(0, np.int64)
    numbers = np.where(ios["op"] == Op.WRITE, reader if writer is None else writer, reader)
    limits = np.array([stream.size for stream in streams])[numbers]
    counts = -(-ios["size"].astype(np.int64) // limits)
    most = max(_MOST_TIMES * playlist.entries.rows, _ALWAYS_ALLOWED)
    is_reused, fits = playlist.extents.meets(ios), np.cumsum(counts[::-1])[::-1] <= most
    if np.any(is_reused & ~fits):
        warn(
            f"the cache is warmed with at most {most:,} I/Os from before the busiest stretch, "
            "which also comes back to older blocks: a large cache hits less often than in life"
        )
    is_kept = np.cumsum(is_reused & fits) > 0
    parts = ev.in_parts(ev.where(ios, is_kept), limits[is_kept])
    playlist.place(parts)
    return parts, numbers[is_kept].repeat(counts[is_kept])


def _largest(streams: Sequence[Stream], direction: str) -> int | None:
    found = [n for n, stream in enumerate(streams) if stream.pattern.endswith(direction)]
    return max(found, key=lambda n: streams[n].size, default=None)
