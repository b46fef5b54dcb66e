"""How far back each 4k block was last used, which is what an LRU cache's hit ratio follows from.

Only some blocks are followed, and the fewer the larger the trace (SHARDS: Waldspurger and others,
FAST 2015). They are those at the multiples of an irrational spacing, so any stretch of addresses
has its due number of them, and doubling the spacing keeps every other one.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streammix.traces.events import Floats, Integers, Mask, stable_order

BLOCK = 4096
CACHE_PARTS = np.arange(1, 101) / 100  # of the footprint
CONTINUED = -1  # in place of the group, for the block in which a sequential I/O's forerunner ended
NEW = -1  # in place of a distance's bin
_BINS_AN_OCTAVE = 128
_FIRST_SPACING = np.sqrt(2)
_DEVICE_PHASE = 1_000_003  # blocks; devices with the same layout get different samples
_DEVICE_SHIFT = 47


@dataclass(frozen=True)
class Effort:
    most_blocks: int  # followed at once
    fewest_blocks: int
    patience: int  # accesses, after which half as many blocks will do


THOROUGH = Effort(1 << 19, 1 << 11, 1 << 21)
FAIR = Effort(1 << 16, 1 << 11, 1 << 19)
QUICK = Effort(1 << 14, 1 << 9, 1 << 18)


@dataclass(frozen=True)
class Accesses:
    """Reads and writes, in order. `groups` are any numbers from 0 to count them by."""

    offsets: Integers
    sizes: Integers
    devices: Integers
    groups: Integers
    is_sequential: Mask


@dataclass(frozen=True)
class Reuse:
    """Counts are of block accesses, and sizes in blocks."""

    counts: pl.DataFrame  # estimates: group, distance (infinite for a first use), count
    groups: pl.DataFrame  # exact: group, ios, blocks, continued, straddling

    @property
    def accesses(self) -> float:
        return float(self.groups["blocks"].sum())

    @property
    def footprint(self) -> float:
        return min(max(float(self._beyond(np.array([np.finfo(float).max]))[0]), 1), self.accesses)

    @property
    def caches(self) -> Floats:
        """The sizes at which curves are compared."""
        return CACHE_PARTS * self.footprint

    @property
    def curve(self) -> Floats:
        return self.hit_ratios(self.caches)

    def _beyond(self, sizes: Floats) -> Floats:
        rising = self.counts.sort("distance")
        beyond = np.append(rising["count"].to_numpy()[::-1].cumsum()[::-1], 0)
        found: Floats = beyond[np.searchsorted(rising["distance"].to_numpy(), sizes, "right")]
        return found

    def hit_ratios(self, sizes: Floats) -> Floats:
        """From the misses: a few hot blocks can make most of the hits, and escape the sample."""
        return np.clip(1 - self._beyond(sizes) / self.accesses, 0, 1)

    def half_reuse_cache(self) -> float | None:
        """The smallest cache with half the hits of an endless one."""
        sizes = np.unique(np.append(self.counts["distance"].to_numpy(), [1, np.inf]))[:-1]
        ratios = self.hit_ratios(sizes)
        return float(sizes[np.argmax(ratios >= ratios[-1] / 2)]) if ratios[-1] > 0.001 else None


def earlier_and_greater(ranks: Integers) -> Integers:
    """For each number of a permutation. A radix sort from the top bit counts them as it goes."""
    values, places = ranks.astype(np.int32), np.arange(len(ranks), dtype=np.int32)
    counts = np.zeros_like(values)
    for bit in reversed(range(len(ranks).bit_length())):
        is_set = values >> bit & 1
        start = values >> bit + 1 << bit + 1
        ones = is_set.cumsum(dtype=np.int32) - is_set - (start >> 1)
        counts += ones * (1 - is_set)
        moved = np.where(is_set, start + (1 << bit) + ones, places - ones)
        values[moved], counts[moved] = values.copy(), counts.copy()
    return counts[ranks].astype(np.int64)


def stack_distances(keys: Integers) -> tuple[Integers, Mask]:
    """The different keys since each one's last use, itself included, or 0; and the last uses."""
    order = stable_order(keys)
    is_again = keys[order[1:]] == keys[order[:-1]]
    before = np.full(len(keys), -1)
    before[order[1:][is_again]] = order[:-1][is_again]
    again = np.flatnonzero(before >= 0)
    is_last = np.ones(len(keys), bool)
    is_last[before[again]] = False
    ranks = (np.cumsum(~is_last) - 1)[before[again]]
    distances = np.zeros(len(keys), np.int64)
    distances[again] = again - before[again] - earlier_and_greater(ranks)
    return distances, is_last


def _summed(frames: list[pl.DataFrame], *keys: str) -> pl.DataFrame:
    return pl.concat(frames).group_by(*keys).sum()


class Sampler:
    def __init__(self, effort: Effort) -> None:
        self._effort = effort
        self._spacing = 1.0
        self._seen = 0
        self._stack = np.zeros(0, np.int64)  # the last used block last
        self._waiting: list[tuple[Integers, Integers]] = []
        self._counts: list[pl.DataFrame] = []
        self._groups: list[pl.DataFrame] = []

    def add(self, ios: Accesses) -> None:
        first, end = ios.offsets // BLOCK, (ios.offsets + ios.sizes - 1) // BLOCK + 1
        is_continued = ios.is_sequential & (ios.offsets % BLOCK != 0)
        exact = {
            "group": ios.groups,
            "ios": np.ones_like(first),
            "blocks": end - first,
            "continued": is_continued.astype(np.int64),
            "straddling": end - first - (ios.sizes + BLOCK - 1) // BLOCK,
        }
        if not ios.groups.any():  # several times faster than grouping
            exact = {name: column.sum(keepdims=True) for name, column in exact.items()}
        self._groups = [_summed([*self._groups, pl.DataFrame(exact)], "group")]
        phase = ios.devices * _DEVICE_PHASE
        first, end, so_far, start = first + phase, end + phase, np.cumsum(end - first), 0
        while start < len(first):
            room = self._effort.most_blocks * self._spacing
            part = slice(start, int(np.searchsorted(so_far, so_far[start] + room)) + 1)
            io, blocks = self._followed(first[part], end[part])
            io += start
            groups = np.where(is_continued[io] & (blocks == first[io]), CONTINUED, ios.groups[io])
            self._waiting.append((blocks ^ ios.devices[io] << _DEVICE_SHIFT, groups))
            if sum(len(keys) for keys, _ in self._waiting) >= self._effort.most_blocks:
                self._measure()
            start = part.stop

    def _followed(self, first: Integers, end: Integers) -> tuple[Integers, Integers]:
        """The followed blocks of these extents, each with its extent's index."""
        low, high = (np.ceil(edge / self._spacing).astype(np.int64) for edge in (first, end))
        io = np.repeat(np.arange(len(first)), high - low)
        multiples = np.arange(len(io)) + (high - np.cumsum(high - low))[io]
        return io, (multiples * self._spacing).astype(np.int64)

    def _measure(self) -> None:
        keys = np.concatenate([self._stack, *(keys for keys, _ in self._waiting)])
        groups = np.concatenate([groups for _, groups in self._waiting])
        distances, is_last = stack_distances(keys)
        distances = distances[len(self._stack) :]
        whole = np.maximum(distances - 1, 0) * self._spacing + 1
        bins = np.where(distances, (np.log2(whole) * _BINS_AN_OCTAVE).astype(np.int64), NEW)
        found = pl.DataFrame({"group": groups, "bin": bins}).with_columns(count=self._spacing)
        self._counts = [_summed([*self._counts, found], "group", "bin")]
        self._stack, self._waiting = keys[is_last], []
        self._seen += len(groups)
        effort = self._effort
        while len(self._stack) > (
            2 * effort.fewest_blocks if self._seen > effort.patience else effort.most_blocks
        ):
            self._thin_out()

    def _thin_out(self) -> None:
        self._spacing = 2 * self._spacing if self._spacing > 1 else float(_FIRST_SPACING)
        blocks = self._stack & (1 << _DEVICE_SHIFT) - 1
        self._stack = self._stack[self._followed(blocks, blocks + 1)[0]]
        self._seen = 0

    def result(self) -> Reuse | None:
        if self._waiting:
            self._measure()
        if not self._counts:
            return None
        bins, is_new = pl.col("bin"), pl.col("bin") == NEW
        footprint = pl.col("count").filter(is_new).sum()
        distance = pl.min_horizontal(2 ** (bins / _BINS_AN_OCTAVE), footprint)
        counts = self._counts[0].select(
            "group", "count", distance=pl.when(is_new).then(np.inf).otherwise(distance)
        )
        return Reuse(counts.sort("group", "distance"), self._groups[0].sort("group"))
