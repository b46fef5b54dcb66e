"""The addresses that a trace uses, and where they fall once the gaps between them are left out."""

from dataclasses import dataclass

import numpy as np

from streammix.errors import BadInput
from streammix.traces.events import Events, Integers, Mask

MAX_EXTENTS = 1 << 21  # beyond these, the grain is doubled
_FINEST_BITS = 12
_ADDRESS_BITS = 58
_DEVICE_SHIFT = _ADDRESS_BITS - _FINEST_BITS + 1
_MOST_GRAINS = 2**32 - 1


def _place(ios: Events, offsets: Integers) -> Integers:
    """One number for a device and a finest grain of it."""
    places: Integers = ios["device"].astype(np.int64) << _DEVICE_SHIFT | offsets >> _FINEST_BITS
    return places


def _union(starts: Integers, ends: Integers, bits: int) -> tuple[Integers, Integers]:
    """Of intervals that are first widened to whole grains."""
    spare = (1 << bits - _FINEST_BITS) - 1
    starts, ends = np.sort(starts & ~spare), np.sort((ends + spare) & ~spare)
    has_gap = starts[1:] > ends[:-1]
    return starts[np.append(True, has_gap)], ends[np.append(has_gap, True)]


@dataclass(frozen=True)
class Space:
    """Each device's used grains, of 2**bits bytes, in their order and without gaps."""

    bits: int
    starts: Integers
    packed_starts: Integers
    ends: Integers  # in bytes, by device

    def grains(self, ios: Events) -> Integers:
        """The grain in which each I/O starts; nothing in particular for a flush."""
        places = _place(ios, ios["offset"])
        extents = np.searchsorted(self.starts, places, "right") - 1
        packed = self.packed_starts[extents] + places - self.starts[extents]
        grains: Integers = packed >> self.bits - _FINEST_BITS
        return grains


class Extents:
    """In bounded memory: a trace with too many gaps keeps the smaller ones."""

    def __init__(self) -> None:
        self.bits = _FINEST_BITS
        self._starts: list[Integers] = []
        self._ends: list[Integers] = []
        self._fresh = 0

    def add(self, ios: Events) -> None:
        if not len(ios):
            return
        lasts = ios["offset"] + ios["size"] - 1
        if lasts.max() >> _ADDRESS_BITS:
            raise BadInput("a replay has addresses of up to 256 PiB; is the offset's unit right?")
        self._starts.append(_place(ios, ios["offset"]))
        self._ends.append(_place(ios, lasts) + 1)
        self._fresh += len(ios)
        if self._fresh >= MAX_EXTENTS // 2:
            starts, ends, self.bits = self._merged(self.bits)
            self._starts, self._ends, self._fresh = [starts], [ends], 0

    def meets(self, ios: Events) -> Mask:
        """Which of these I/Os touch a grain that is used."""
        starts, ends, _ = self._merged(self.bits)
        ended = np.searchsorted(ends, _place(ios, ios["offset"]), "right")
        begun = np.searchsorted(starts, _place(ios, ios["offset"] + ios["size"] - 1), "right")
        return begun > ended

    def space(self, least_bits: int, devices: int) -> Space:
        starts, ends, bits = self._merged(max(self.bits, least_bits))
        owners, lengths = starts >> _DEVICE_SHIFT, ends - starts
        totals = np.zeros(devices, np.int64)
        np.add.at(totals, owners, lengths)
        before = np.cumsum(lengths) - lengths - (np.cumsum(totals) - totals)[owners]
        return Space(bits, starts, before, totals << _FINEST_BITS)

    def _merged(self, bits: int) -> tuple[Integers, Integers, int]:
        starts, ends = np.concatenate(self._starts), np.concatenate(self._ends)
        while True:
            starts, ends = _union(starts, ends, bits)
            grains = int(np.sum(ends - starts)) >> bits - _FINEST_BITS
            if len(starts) <= MAX_EXTENTS and grains <= _MOST_GRAINS:
                return starts, ends, bits
            bits += 1
