"""Every I/O of a trace in its order, with its stream, kept on disk for a replay."""

import numpy as np

from streammix.traces import events as ev
from streammix.traces.analysis.extents import Extents
from streammix.traces.analysis.sorter import Sorter
from streammix.traces.analysis.warm_up import WarmUp
from streammix.traces.events import Events, Integers

ENTRY = np.dtype(
    [
        ("number", "i8"),
        ("time", "i8"),
        ("offset", "i8"),
        ("stream", "i8"),
        ("size", "u4"),
        ("device", "u2"),
    ]
)
_NUMBER = "latency"  # the field that carries it while I/Os are out of order


class Playlist:
    def __init__(self) -> None:
        self.entries = Sorter(lambda entries: entries["number"])
        self.extents = Extents()
        self.warm_up = WarmUp()
        self.ends = np.zeros(ev.MAX_DEVICES, np.int64)  # of each device's addresses
        self.has_device = np.zeros(ev.MAX_DEVICES, bool)
        self.alignment = 1 << 30
        self.first_ns = self.last_ns = self.ios_at_the_end = 0
        self.has_ties = self.has_whole_seconds = False
        self._count = 0

    def place(self, ios: Events) -> None:
        """Makes room for their addresses."""
        placed = ev.where(ios, ios["size"] > 0)
        self.extents.add(placed)
        np.maximum.at(self.ends, placed["device"], placed["offset"] + placed["size"])
        self.has_device[ios["device"]] = True
        bits = int(np.bitwise_or.reduce(placed["offset"] | placed["size"], initial=self.alignment))
        self.alignment = bits & -bits

    def numbered(self, ios: Events) -> Events:
        """Takes I/Os in the order of time, and returns them for add()."""
        self.place(ios)
        times = ios["time"]
        if not self._count:
            self.first_ns = int(times[0])
        tied_before = self.ios_at_the_end if times[-1] == self.last_ns else 0
        self.ios_at_the_end = int(tied_before + np.sum(times == times[-1]))
        self.has_ties |= bool(np.any(times[1:] == times[:-1])) or self.ios_at_the_end > 1
        self.last_ns = int(times[-1])

        ios = ev.join([ios])
        ios[_NUMBER] = np.arange(self._count, self._count + len(ios))
        self._count += len(ios)
        return ios

    def add(self, ios: Events, streams: Integers) -> None:
        """In any order."""
        entries = np.empty(len(ios), ENTRY)
        entries["number"], entries["stream"] = ios[_NUMBER], streams
        for name in ("time", "offset", "size", "device"):
            entries[name] = ios[name]
        self.entries.add(entries)
