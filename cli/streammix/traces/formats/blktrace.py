"""blktrace's binary files: struct blk_io_trace or blk_io_trace2, each with a payload."""

from collections.abc import Iterator

import numpy as np

from streammix.errors import BadInput
from streammix.traces.events import (
    EVENT,
    FUA,
    NO_LATENCY,
    PREFLUSH,
    SECTOR,
    Catalog,
    Events,
    Integers,
    Op,
    Stage,
)
from streammix.traces.formats import operations
from streammix.traces.formats.source import Source

_START = [("magic", "u4"), ("sequence", "u4"), ("time", "u8"), ("sector", "u8"), ("bytes", "u4")]
_END = [("device", "u4"), ("cpu", "u4"), ("error", "u2"), ("payload", "u2")]
_RECORDS = {  # by version
    7: np.dtype([*_START, ("action", "u4"), ("pid", "u4"), *_END]),
    8: np.dtype([*_START, ("pid", "u4"), ("action", "u8"), *_END, ("unused", "V12")]),
}

_MAGIC = 0x65617400
_WRITE, _FLUSH, _PC, _NOTIFY, _DISCARD, _FUA, _ZONE_APPEND, _WRITE_ZEROES = (
    1 << (16 + bit) for bit in (1, 2, 9, 10, 13, 15, 16, 22)
)
_ZONE_MANAGEMENT = 0b11111 << (16 + 17)
_CGROUP, _CGROUP_ID_BYTES = 1 << 8, 8
_MINOR_BITS = 20

_KNOWN = {1: Stage.QUEUE, 4: Stage.GET_REQUEST, 6: Stage.REQUEUE, 7: Stage.ISSUE, 8: Stage.COMPLETE}
_NO_STAGE = 255
_STAGES = np.array([_KNOWN.get(action, _NO_STAGE) for action in range(256)], np.uint8)


def is_blktrace(head: bytes) -> bool:
    return b"\0" in head[: _RECORDS[7].itemsize] and (head[1:4] == b"tae" or head[:3] == b"eat")


def read(source: Source, catalog: Catalog) -> Iterator[Events]:
    is_little = source.head[1:4] == b"tae"
    version = source.head[0 if is_little else 3]
    if version not in _RECORDS:
        raise BadInput(
            f"{source.name}: blktrace format {version}, but only 7 and 8 are known; "
            "import blkparse's text of it"
        )
    layout = _RECORDS[version].newbyteorder("<" if is_little else ">")
    data, position = b"", 0
    while more := source.read():
        data += more
        records, starts, end = _find_records(data, layout, version)
        if catalog.wanted_processes:
            _name_processes(data, records, starts, catalog)
        yield _events(source.name, records, catalog)
        data, position = data[end:], position + end
        if len(data) >= 4 and not data.startswith(source.head[:4]):
            raise BadInput(
                f"{source.name}: byte {position:,}: no blktrace record starts here; the file is "
                f"damaged (head -c {position} gives the part before)"
            )
    if data:
        catalog.warn(f"{source.name}: 1 record is cut off at the end ({len(data)} bytes); left out")


def _find_records(
    data: bytes, layout: np.dtype[np.void], version: int
) -> tuple[Events, Integers, int]:
    """The whole records at the start of `data`, where each begins, and where the last one ends.

    Lengths vary, so this finds every possible start and then follows the lengths, which only
    takes a step in Python where a field happens to look like the magic number.
    """
    room = len(data) - layout.itemsize + 1
    if room <= 0:
        return np.zeros(0, layout), np.zeros(0, np.int64), 0
    place = 1 if layout["magic"] == np.dtype("<u4") else 2
    starts = np.flatnonzero(np.frombuffer(data, np.uint8, room, place) == ord("t"))
    records = np.ndarray(room, f"V{layout.itemsize}", data, strides=(1,))[starts].view(layout)
    ends = starts + layout.itemsize + records["payload"]
    whole = np.flatnonzero((records["magic"] == _MAGIC | version) & (ends <= len(data)))
    starts, ends = starts[whole], ends[whole]
    breaks = np.flatnonzero(ends != np.append(starts[1:], -1))
    is_real = np.zeros(len(starts), bool)
    first = end = 0
    while first < len(starts) and starts[first] == end:
        last = breaks[np.searchsorted(breaks, first)]
        is_real[first : last + 1] = True
        end = int(ends[last])
        first = int(np.searchsorted(starts, end))
    return records.take(whole[is_real]), starts[is_real], end


def _events(name: str, records: Events, catalog: Catalog) -> Events:
    actions = records["action"].astype(np.int64)
    stages = _STAGES.take(actions.astype(np.uint8))
    is_io = (stages != _NO_STAGE) & (actions & _NOTIFY == 0)
    if (actions & (_PC | _ZONE_MANAGEMENT)).any():
        is_other = is_io & ((actions & (_PC | _FLUSH) == _PC) | (actions & _ZONE_MANAGEMENT != 0))
        catalog.skip(operations.OTHERS, np.sum(is_other & (stages == Stage.ISSUE)))
        is_io &= ~is_other
    used = np.flatnonzero(is_io)
    devices, stages = _devices(records["device"].take(used), catalog), stages.take(used)
    needed = np.flatnonzero(catalog.is_needed(devices, stages))
    records = records.take(used.take(needed))

    events = np.empty(len(records), EVENT)
    events["device"], events["stage"] = devices.take(needed), stages.take(needed)
    events["time"] = records["time"]
    events["pid"] = records["pid"]
    events["size"] = records["bytes"]
    events["latency"] = NO_LATENCY
    events["offset"] = records["sector"] * SECTOR
    actions = records["action"].astype(np.int64)
    events["op"], events["flags"] = actions & _WRITE != 0, 0
    rare = np.flatnonzero(actions & (_DISCARD | _WRITE_ZEROES | _ZONE_APPEND | _FLUSH | _FUA))
    actions = actions.take(rare)
    events["op"][rare[actions & _DISCARD != 0]] = Op.TRIM
    events["op"][rare[actions & _WRITE_ZEROES != 0]] = Op.ZERO
    events["flags"][rare[actions & _FUA != 0]] = FUA
    events["flags"][rare[actions & _FLUSH != 0]] |= PREFLUSH
    if len(appends := rare[actions & _ZONE_APPEND != 0]):
        events["op"][appends] = Op.WRITE
        catalog.warn(f"{name}: {operations.ZONE_APPENDS}")
    return operations.settled(events, catalog)


def _devices(numbers: Integers, catalog: Catalog) -> Integers:
    distinct = numbers[:1] if np.all(numbers == numbers[:1]) else np.unique(numbers)
    names = (f"{n >> _MINOR_BITS},{n % (1 << _MINOR_BITS)}" for n in distinct.tolist())
    codes = np.array([catalog.device(name) for name in names], np.int64)
    return codes.repeat(len(numbers)) if len(codes) == 1 else codes[distinct.searchsorted(numbers)]


def _name_processes(data: bytes, records: Events, starts: Integers, catalog: Catalog) -> None:
    for index in np.flatnonzero(records["action"] & (_NOTIFY | 0xFF) == _NOTIFY):
        record, after = records[index], starts[index] + records.itemsize
        payload = data[after : after + record["payload"]]
        name = payload[_CGROUP_ID_BYTES if record["action"] & _CGROUP else 0 :].split(b"\0")[0]
        if catalog.is_chosen(name.decode(errors="replace")):
            catalog.chosen_pids.add(int(record["pid"]))
