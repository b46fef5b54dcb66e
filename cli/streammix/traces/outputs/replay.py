"""A trace's I/Os as the file that stream_replay plays. docs/replay.md has the format."""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from streammix import files, mixes
from streammix.errors import BadInput
from streammix.traces import events as ev
from streammix.traces.analysis import passes
from streammix.traces.analysis.playlist import Playlist
from streammix.traces.analysis.tally import code_of
from streammix.traces.analysis.trace import Trace
from streammix.traces.events import SECOND, Events, Integers
from streammix.traces.outputs import warm_up
from streammix.traces.workload import FUA_KEY, MAX_STREAMS, Stream
from streammix.watch import Watcher

VERSION, WITH_WARM_UP = 1, 2
HEADER = struct.Struct("<16sIIQQIIII")
RECORD = np.dtype(
    [
        ("time", "<u8"),
        ("offset", "<u8"),
        ("coarse", "<u4"),
        ("fine", "<u4"),
        ("size", "<u4"),
        ("stream", "<u2"),
        ("device", "<u2"),
    ]
)
_COARSE_BITS = 20
_MOST_OTHERS = 6  # reads, trims, and writes and zeros with and without FUA
_LONGEST_NS = 2**62


def write(
    path: Path, trace: Trace, playlist: Playlist, watcher: Watcher, warn: Callable[[str], None]
) -> None:
    if playlist.last_ns - playlist.first_ns >= _LONGEST_NS:
        raise BadInput("the trace spans over a century; is the time's unit right?")
    checksum = 0
    with files.replacing(path) as out:
        for data in _pieces(trace, playlist, watcher, warn):
            out.buffer.write(data)
            checksum = zlib.crc32(data, checksum)
        out.buffer.write(checksum.to_bytes(4, "little"))


def _pieces(
    trace: Trace, playlist: Playlist, watcher: Watcher, warn: Callable[[str], None]
) -> Iterator[bytes]:
    mix, largest, numbers = _streams(trace)
    earlier, their_streams = warm_up.choose(playlist, largest, warn)
    version = WITH_WARM_UP if len(earlier) else VERSION
    devices = np.flatnonzero(playlist.has_device)
    coarse, fine = (playlist.extents.space(bits, devices[-1] + 1) for bits in (_COARSE_BITS, 0))
    length_ns = playlist.last_ns - playlist.first_ns
    batches = passes.merged(playlist.entries, "writing the replay", watcher)
    if playlist.has_whole_seconds:
        tail_ns = SECOND * playlist.ios_at_the_end // (playlist.ios_at_the_end + 1)
        length_ns += tail_ns
        batches = _spread(batches, tail_ns)
    counts = len(devices), playlist.entries.rows, length_ns, len(mix)
    yield HEADER.pack(
        mixes.REPLAY_MAGIC, version, *counts, playlist.alignment, coarse.bits, fine.bits
    )
    ends = [space[devices] for space in (playlist.ends, coarse.ends, fine.ends)]
    yield np.column_stack(ends).astype("<u8").tobytes()
    yield mix

    def as_records(entries: Events, times: Integers | int, streams: Integers) -> bytes:
        records = np.empty(len(entries), RECORD)
        records["time"], records["stream"] = times, streams
        records["offset"], records["size"] = entries["offset"], entries["size"]
        records["coarse"] = np.where(entries["size"] > 0, coarse.grains(entries), 0)
        records["fine"] = np.where(entries["size"] > 0, fine.grains(entries), 0)
        records["device"] = devices.searchsorted(entries["device"])
        return records.tobytes()

    for entries in batches:
        streams = pl.Series(entries["stream"]).replace_strict(numbers).to_numpy()
        yield as_records(entries, entries["time"] - playlist.first_ns, streams)
    if len(earlier):
        yield len(earlier).to_bytes(8, "little") + as_records(earlier, 0, their_streams)


def _streams(trace: Trace) -> tuple[bytes, list[Stream], dict[int, int]]:
    """The mix that names them, the largest of each place in it, and each stream's place.

    The rare ones share places.
    """
    kept = {code_of(stream) for stream in trace.streams[: MAX_STREAMS - _MOST_OTHERS]}
    groups: dict[int | str, list[Stream]] = {}
    for stream in sorted(trace.all_streams, key=lambda s: code_of(s) not in kept):
        others = f"other-{stream.pattern.removeprefix('rand')}s"
        if FUA_KEY in stream.keys:
            others += "-fua"
        is_kept = code_of(stream) in kept or not stream.size
        groups.setdefault(code_of(stream) if is_kept else others, []).append(stream)
    lines, largest = [], []
    for name, group in groups.items():
        largest.append(max(group, key=lambda stream: stream.size))
        shown, ios = replace(group[0], size=largest[-1].size), sum(s.ios or 0 for s in group)
        label = f":name={name}" if isinstance(name, str) else ""
        lines.append(f"{shown.name}:{ios}{shown.keys}{label}\n")
    numbers = {code_of(s): n for n, group in enumerate(groups.values()) for s in group}
    return "".join(lines).encode(), largest, numbers


def _spread(batches: Iterable[Events], tail_ns: int) -> Iterator[Events]:
    """Random times within each second, the same at every import. The order stays.

    The file's header needs the last time in advance, so that is `tail_ns` into its second.
    """
    chance = np.random.default_rng(0)

    def spread(entries: Events) -> Events:
        within = (chance.random(len(entries)) * (SECOND - 1)).astype(np.int64) + 1
        entries["time"] = np.sort(entries["time"] + np.where(entries["number"], within, 0))
        return entries

    held: list[Events] = []  # a second's I/Os wait for the rest of them
    for batch in filter(len, batches):
        whole = int(np.searchsorted(batch["time"], batch["time"][-1]))
        if whole or (held and held[0]["time"][0] < batch["time"][0]):
            yield spread(ev.join([*held, batch[:whole]]))
            held = []
        held.append(batch[whole:])
    start_ns = held[0]["time"][0]
    last = spread(ev.join(held))
    last["time"] = start_ns + (last["time"] - start_ns) * tail_ns // (last["time"][-1] - start_ns)
    yield last
