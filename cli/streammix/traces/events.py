"""What every reader produces: arrays of events, and a catalogue of what is around them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streammix.doubts import Doubt
from streammix.errors import BadInput
from streammix.text import printable

SECTOR = 512
SECOND = 10**9
MAX_DEVICES = 2**16
MAX_SIZE = 2**32 - 1

# Times are in nanoseconds, offsets and sizes in bytes.
EVENT = np.dtype(
    [
        ("time", "i8"),
        ("latency", "i8"),
        ("offset", "i8"),
        ("size", "u4"),
        ("pid", "i4"),
        ("device", "u2"),
        ("op", "u1"),
        ("stage", "u1"),
        ("flags", "u1"),
    ]
)
NO_LATENCY = -1
NO_PID = -1
CHOSEN_PID = -2  # in place of the pid, where the row itself names a process that was asked for

Events = NDArray[np.void]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class NoIo(BadInput):
    """All of the trace was understood, and there is nothing in it."""


class Op(IntEnum):
    READ = 0
    WRITE = 1
    TRIM = 2
    FLUSH = 3  # has no size and no address
    ZERO = 4  # Write Zeroes


FUA = 1
PREFLUSH = 2  # a flush goes before it


class Stage(IntEnum):
    """How far an I/O has come. Formats with one row for each I/O have only ISSUE."""

    QUEUE = 0
    GET_REQUEST = 1
    ISSUE = 2
    REQUEUE = 3
    COMPLETE = 4


@dataclass
class Catalog:
    """What the readers of one trace share, and what they found besides events."""

    wanted_processes: tuple[str, ...] = ()
    skip_bad_rows: bool = False
    block_bytes: int | None = None  # of a device whose trace counts in its blocks
    devices: dict[str, int] = field(default_factory=dict)
    processes: set[str] = field(default_factory=set)
    chosen_pids: set[int] = field(default_factory=lambda: {CHOSEN_PID})
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    lost: int = 0  # events that the tracer says it dropped
    first_time_of_day: int | None = None  # where a log's clock starts again at midnight
    has_exact_times: bool = False  # even if they are all whole seconds
    untimed: str | None = None  # why the times give no more than an order
    # By device, a bit for each stage that its kernel events show.
    stages: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(MAX_DEVICES, np.uint8))

    def device(self, name: str) -> int:
        if name not in self.devices and len(self.devices) == MAX_DEVICES:
            raise BadInput(
                f"more than {MAX_DEVICES:,} devices; is the device column the right one?"
            )
        return self.devices.setdefault(name, len(self.devices))

    def is_chosen(self, process: str) -> bool:
        """Also remembers the name, for the message that lists them."""
        self.processes.add(process)
        return any(process == p or fnmatchcase(process, p) for p in self.wanted_processes)

    def is_needed(self, devices: NDArray[np.integer], stages: NDArray[np.uint8]) -> Mask:
        """Notes the stages. Where there are issues, what precedes them only tells the process."""
        seen = np.flatnonzero(np.bincount(devices.astype(np.int64) * len(Stage) + stages))
        np.bitwise_or.at(self.stages, seen // len(Stage), (1 << seen % len(Stage)).astype(np.uint8))
        if self.wanted_processes:
            return np.ones(len(stages), bool)
        return (stages >= Stage.ISSUE) | ~self.shows(Stage.ISSUE).take(devices)

    def shows(self, *stages: Stage) -> Mask:
        """For each device, whether it has events of one of these stages."""
        is_shown: Mask = self.stages[: len(self.devices)] & sum(1 << s for s in stages) != 0
        return is_shown

    def skip(self, reason: str, count: int) -> None:
        if count:
            self.skipped[reason] += int(count)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    @property
    def notes(self) -> list[str]:
        """The warnings that are no doubts."""
        return [text for text in self.warnings if text not in (d.text for d in self.doubts)]

    def doubt(self, kind: str, text: str) -> None:
        """A warning that also qualifies every answer that is drawn from the trace."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.doubts.append(Doubt(kind, text))

    def bad_rows(self, place: str, cause: str, count: int, is_cut: bool) -> None:
        """Ends the import, unless they are excused. `place` and `cause` are the first one's."""
        if is_cut:
            self.warn(f"{place}: 1 record is cut off at the end ({cause}); left out")
        elif not self.skip_bad_rows:
            raise BadInput(f"{place}: {cause}; mend the row, or pass --skip-bad-rows")
        else:
            if not self.skipped["bad rows"]:
                self.warn(f"{place}: {cause} (the first of the bad rows)")
            self.skip("bad rows", count)


def devices_named(name: str, devices: dict[str, int]) -> list[int]:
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
    known = sorted(map(printable, filter(None, names)))
    more = f" and {len(known) - most:,} more" if len(known) > most else ""
    return "; ".join(known[:most]) + more or "none"


def nanoseconds(seconds: float | None) -> int | None:
    return round(seconds * SECOND) if seconds else None


def new_events(count: int) -> Events:
    events = np.zeros(count, EVENT)
    events["latency"] = NO_LATENCY
    events["pid"] = NO_PID
    events["stage"] = Stage.ISSUE
    return events


def where(rows: Events, mask: Mask) -> Events:
    """rows[mask], which numpy does field by field, and several times slower."""
    return rows if mask.all() else rows.take(np.flatnonzero(mask))


def join(parts: list[Events]) -> Events:
    """np.concatenate, likewise."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def in_parts(ios: Events, most: int | Integers) -> Events:
    """Cuts each I/O into parts of at most so many bytes."""
    counts = np.maximum(-(-ios["size"].astype(np.int64) // most), 1)
    parts, sizes = ios.repeat(counts), np.broadcast_to(most, len(ios)).repeat(counts)
    done = (np.arange(len(parts)) - (np.cumsum(counts) - counts).repeat(counts)) * sizes
    parts["offset"] += done
    parts["size"] = np.minimum(parts["size"] - done, sizes)
    return parts


def lanes(events: Events) -> Integers:
    """One number for each device and direction."""
    return events["device"].astype(np.int64) * len(Op) + events["op"].astype(np.int64)


def stable_order(values: Integers) -> Integers:
    """A stable argsort. Where value and position fit in one word, numpy's SIMD sort does it."""
    if not len(values):
        return np.zeros(0, np.int64)
    keys: Integers = values - values.min()
    used = int(np.bitwise_or.reduce(keys))
    unused_low = max((used & -used).bit_length() - 1, 0)
    if 0 <= used < 1 << 8:
        return np.argsort(keys.astype(np.uint8), kind="stable")  # a radix sort
    position_bits = len(values).bit_length()
    if used < 0 or used.bit_length() - unused_low + position_bits > 63:
        return np.argsort(values, kind="stable")
    keys >>= unused_low
    keys <<= position_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= (1 << position_bits) - 1
    return keys
