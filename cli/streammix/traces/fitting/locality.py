"""A trace's reuse as a few distances, and each stream's shares of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from streammix import units
from streammix.traces.analysis.habits import group_of
from streammix.traces.analysis.reuse import BLOCK, CONTINUED, Reuse
from streammix.traces.events import SECTOR, Floats
from streammix.traces.workload import Stream

_DISTANCES = 24
_MOST_DISTANCES = 32  # that the engine takes
_LOG_WEIGHT = 0.02  # an octave of distance counts as this much of the footprint, for small caches
_MOST_PAIRS = 4600  # less three for each stream, which keeps a mix under 64 kB
_NEGLIGIBLE = 2e-5
_BALANCE_ROUNDS = 100


@dataclass(frozen=True)
class Locality:
    """Counts are of the block accesses that do not merely continue a sequential run."""

    streams: Sequence[Stream]
    unaligned: Floats
    distances: Floats  # in blocks
    edges: Floats  # the longest distance that each stands for
    counts: Floats  # by stream and distance, with a last column for new data
    asked: Floats  # by stream and distance: what to ask of the engine to get that distance
    is_pooled: bool = False

    @property
    def footprint(self) -> int:
        """In blocks."""
        return max(math.ceil(float(self.counts[:, -1].sum())), 1)

    @property
    def settings(self) -> tuple[str, ...]:
        footprint = f"footprint={_size(self.footprint)}"
        return (footprint, "runs=shared") if self.is_pooled else (footprint,)

    def _shared(self) -> tuple[Floats, Floats]:
        """The distances to ask for, as few as the engine takes, and the counts by those."""
        rows, columns = np.nonzero(self.counts[:, :-1])
        asked = np.minimum(self.asked, self.footprint).round()[rows, columns]
        counts = self.counts[rows, columns]
        distances = edges = np.unique(asked)
        if len(distances) > _MOST_DISTANCES:
            distances, edges = _cut(asked, counts, self.counts.sum(), _MOST_DISTANCES)
        shared = np.zeros((len(self.counts), len(distances)))
        np.add.at(shared, (rows, np.searchsorted(edges, asked)), counts)
        return distances, np.column_stack([shared, self.counts[:, -1]])

    def keyed_streams(self) -> list[Stream]:
        distances, counts = self._shared()
        sizes = [_size(distance) for distance in distances]
        # The share of new data decides how long the opening is, so it needs three digits.
        decimals = max(1, math.ceil(math.log10(self.counts.sum() / self.footprint)))
        keyed = []
        for stream, unaligned, row in zip(self.streams, self.unaligned, counts, strict=True):
            # Rounding the running sum keeps the whole within 100.
            sums = np.round(np.cumsum(row[:-1]) / (row.sum() or 1) * 100, decimals)
            shares = np.diff(sums, prepend=0)
            pairs = [f"{size}/{p:.7g}" for size, p in zip(sizes, shares, strict=True) if p]
            keys = f":reuse={'+'.join(pairs)}" if pairs else ""
            keys += f":unaligned={percent}" if (percent := round(100 * unaligned)) else ""
            keyed.append(replace(stream, keys=stream.keys + keys))
        return keyed

    def pooled(self) -> "Locality":
        """All streams alike, and the sequential ones on the same blocks.

        It then matters little which streams a step has, but a stream's own hit ratio is lost.
        """
        rows, columns = self.counts.sum(axis=1), self.counts.sum(axis=0)
        counts = _sparse(np.outer(rows, columns / columns.sum()))
        return replace(self, counts=_balanced(counts, rows, columns), is_pooled=True)

    def with_lacking_hits(self, lacking: Floats) -> "Locality":
        """So many more up to each distance."""
        totals = self.counts.sum(axis=0)
        sums = np.clip(np.cumsum(totals[:-1]) + lacking, 0, totals.sum() - totals[-1] / 2)
        totals = np.diff(np.maximum.accumulate(sums), prepend=0, append=totals.sum())
        return replace(self, counts=_balanced(self.counts, self.counts.sum(axis=1), totals))

    def with_aim_corrected(self, played: Reuse, part: float, damping: float) -> "Locality":
        """The engine plans for streams that are always mixed alike, and a timeline's are not.

        A stream's hits keep their order, so each distance is held against the one of the same
        rank that came out.
        """
        asked = self.asked.copy()
        hits = played.counts.filter(pl.col("distance").is_finite(), pl.col("group") != CONTINUED)
        for (row,), own in hits.group_by("group"):
            if (counts := self.counts[row, :-1]).any():
                ranks = (np.cumsum(counts) - counts / 2) / counts.sum() * own["count"].sum()
                places = np.searchsorted(own["count"].cum_sum(), ranks).clip(max=own.height - 1)
                got = own["distance"].to_numpy()[places] / part
                near = self.footprint / 100
                asked[row] *= ((self.distances + near) / (got + near)) ** damping
        return replace(self, asked=np.clip(asked, 1, self.footprint))


def _size(blocks: float) -> str:
    """Rounded down to nine bits, which is short to write."""
    size = max(int(blocks), 1) * BLOCK
    unit = 1024 ** max((size.bit_length() - 9) // 10, 0)
    return units.size_text(size // unit * unit)


def _balanced(counts: Floats, rows: Floats, columns: Floats) -> Floats:
    """Scales columns and rows in turn, until both add up as they should."""
    for _ in range(_BALANCE_ROUNDS):
        counts = counts * (columns / np.maximum(counts.sum(axis=0), 1e-30))
        counts *= (rows / np.maximum(counts.sum(axis=1), 1e-30))[:, None]
    return counts


def _cut(distances: Floats, counts: Floats, accesses: float, most: int) -> tuple[Floats, Floats]:
    """Cuts the hit-ratio curve into equal lengths. Gives each piece's median and its end."""
    rising, places = np.unique(distances, return_inverse=True)
    so_far = np.cumsum(np.bincount(places, counts))
    along = so_far / max(so_far[-1], accesses) + rising / rising[-1] + _LOG_WEIGHT * np.log2(rising)
    pieces = np.ceil((along - along[0]) / (along[-1] - along[0] or 1) * (most - 1))
    lasts = np.flatnonzero(np.diff(pieces, append=np.inf))
    middles = so_far[lasts] - np.diff(so_far[lasts], prepend=0) / 2
    return rising[np.searchsorted(so_far, middles)], rising[lasts]


def _unaligned(stream: Stream, exact: dict[str, int]) -> float:
    """A sequential stream whose size is no multiple of a block is often unaligned by itself."""
    if "rand" in stream.pattern:
        return exact["straddling"] / exact["ios"]
    step = math.gcd(stream.size, BLOCK)
    by_itself = 1 - step / BLOCK
    beyond = (exact["continued"] / exact["ios"] - by_itself) / (1 - by_itself)
    return max(beyond, 0) if step > SECTOR else 0


def _sparse(counts: Floats) -> Floats:
    """Leaves out the smallest, but not a stream's largest, nor new data."""
    hits = counts[:, :-1]
    ranked = np.sort(hits, axis=None)[::-1]
    most = min(_MOST_PAIRS - 4 * len(counts), len(ranked) - 1)
    least = max(_NEGLIGIBLE * counts.sum(), ranked[most] if most < len(ranked) - 1 else 0)
    is_kept = hits > least
    is_kept[np.arange(len(hits)), hits.argmax(axis=1)] = True
    return np.column_stack([np.where(is_kept, hits, 0), counts[:, -1]])


def first_draft(reuse: Reuse, streams: Sequence[Stream]) -> Locality:
    own = reuse.counts.filter(pl.col("group") != CONTINUED)
    hits = own.filter(pl.col("distance").is_finite())
    # The shortest distance is always there, for the hot blocks that the sample missed.
    found = np.append(hits["distance"], 1), np.append(hits["count"], 1e-9)
    distances, edges = _cut(*found, reuse.accesses, _DISTANCES)
    groups = reuse.groups["group"].to_numpy()
    by_group = np.zeros((len(groups), len(edges) + 1))
    cells = np.searchsorted(groups, own["group"]), np.searchsorted(edges, own["distance"])
    np.add.at(by_group, cells, own["count"].to_numpy())

    # What the sample got wrong is put down to hot blocks, as in Reuse.hit_ratios().
    fresh = (reuse.groups["blocks"] - reuse.groups["continued"]).to_numpy()
    totals = by_group.sum(axis=0)
    totals[0] = max(fresh.sum() - totals[1:].sum(), 0)
    totals[-1] = max(totals[-1], 1)
    by_group[:, 0] += np.maximum(fresh - by_group.sum(axis=1), 0) / 10

    counts, rows = np.zeros((len(streams), len(totals))), np.zeros(len(streams))
    unaligned = np.zeros(len(streams))
    places = {group: place for place, group in enumerate(groups.tolist())}
    for row, stream in enumerate(streams):
        if not stream.pattern.endswith(("read", "write")):
            continue
        group = group_of(stream)
        place = places.get(group, places.get(group ^ 1, 0))  # many devices blur what is sequential
        exact = reuse.groups.row(place, named=True)
        unaligned[row] = _unaligned(stream, exact)
        blocks = stream.size / BLOCK
        rows[row] = (stream.ios or 0) * (
            math.ceil(blocks) + unaligned[row] if "rand" in stream.pattern else blocks
        )
        shares = by_group[place] if by_group[place].any() else totals
        counts[row] = rows[row] * shares / shares.sum()
    totals *= rows.sum() / totals.sum()
    counts = _balanced(_sparse(_balanced(counts, rows, totals)), rows, totals)
    asked = np.tile(distances, (len(rows), 1))
    return Locality(streams, unaligned, distances, edges, counts, asked)
