"""How well a device's data compresses and deduplicates, from a sample of it that is not kept."""

import hashlib
import mmap
import os
from array import array
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

import numpy as np

from streammix.errors import RunFailed, cannot
from streammix.traces.events import Floats, Integers
from streammix.traces.formats.source import zstd
from streammix.traces.workload import reduction_settings
from streammix.watch import Watcher

USUAL_SAMPLE_BYTES = 4 << 30
MOST_SAMPLE_BYTES = 64 << 30
UNIT = 4096
_PIECE = 16 * UNIT
_READ_ONLY = os.O_RDONLY | os.O_DIRECT  # past the page cache, which the host needs
_ZEROS = bytes(UNIT)
_COMPRESSED_BLOCKS = 1 << 16  # about so many of the sample's
_RARE = 8  # a block that the sample has more often is one that it would hardly have missed


@dataclass(frozen=True)
class Reduction:
    """Of the blocks that are not all zeros."""

    compress: float
    dedupe: float  # the least that fits the sample
    dedupe_at_most: float
    sampled: float  # the share of the device that was read
    zeros: float  # the share of its blocks

    @property
    def settings(self) -> list[str]:
        return reduction_settings(self.compress, self.dedupe, UNIT)

    def __str__(self) -> str:
        dedupe = f"{self.dedupe:.2f}"
        if dedupe != f"{self.dedupe_at_most:.2f}":
            dedupe += f" to {self.dedupe_at_most:,.2f} (a larger sample narrows this)"
        return (
            f"In {self.sampled:.1%} of the device, {self.zeros:.1%} of the blocks are zeros. "
            f"The others compress by {self.compress:.2f} and deduplicate by {dedupe}."
        )


def measure(device: Path, sample_bytes: int, watcher: Watcher) -> Reduction:
    try:
        with FileIO(os.open(device, _READ_ONLY)) as file, mmap.mmap(-1, _PIECE) as piece:
            pieces = -(-file.seek(0, os.SEEK_END) // _PIECE)
            count = min(max(sample_bytes // _PIECE, 1), pieces)
            sample = _Sample(max(count * _PIECE // UNIT // _COMPRESSED_BLOCKS, 1))
            advance = watcher.stage("sampling", count)
            for index in _chosen(pieces, count).tolist():
                sample.add(piece[: os.preadv(file.fileno(), [piece], index * _PIECE)])
                advance(1)
    except OSError as error:
        raise cannot(f"read {device}", error) from error
    if not sample.hashes:
        raise RunFailed(f"all that was read of {device} is zeros, so it has no ratios")
    share = count / pieces
    fewest, most = _distinct(np.asarray(sample.hashes), share)
    blocks = (sample.blocks - sample.zeros) / share
    return Reduction(
        UNIT / float(np.mean(list(sample.compressed.values()))),
        max(blocks / most, 1),
        max(blocks / fewest, 1),
        share,
        sample.zeros / sample.blocks,
    )


def _chosen(pieces: int, count: int) -> Integers:
    return np.sort(np.random.default_rng(0).choice(pieces, count, replace=False, shuffle=False))


class _Sample:
    def __init__(self, compress_one_in: int) -> None:
        self.blocks = self.zeros = 0
        self.hashes = array("q")  # once for each piece that has the block
        self.compressed: dict[int, int] = {}  # bytes, by hash
        self._one_in = compress_one_in

    def add(self, piece: bytes) -> None:
        blocks = [piece[start : start + UNIT] for start in range(0, len(piece), UNIT)]
        self.blocks += len(blocks)
        self.zeros += blocks.count(_ZEROS)
        for block in {*blocks} - {_ZEROS}:
            number = int.from_bytes(hashlib.sha256(block).digest()[:8], signed=True)
            self.hashes.append(number)
            if number not in self.compressed and (not number % self._one_in or not self.compressed):
                self.compressed[number] = min(len(zstd.compress(block, 1)), UNIT)


def _distinct(hashes: Integers, share: float) -> tuple[float, float]:
    """The fewest and the most different blocks that the device can have, given the sample.

    A block with m copies is in the sample k times with a binomial chance. So the numbers of
    blocks seen once, twice and so on constrain the numbers with 1, 2, 3... copies, and a linear
    program gives the bounds.
    """
    seen = np.unique(hashes, return_counts=True)[1]
    if share == 1:
        return len(seen), len(seen)

    from scipy import optimize, stats  # slow to load

    times = np.arange(1, _RARE + 1)
    found = np.bincount(seen, minlength=_RARE + 1)[times]
    copies = np.unique(np.geomspace(1, 3 * _RARE / share, 200).round())
    chances = stats.binom.pmf(times[:, None], copies, share)
    frequent = stats.binom.sf(_RARE, copies, share)
    often = int(np.sum(seen > _RARE))
    # Copies come in runs, so the counts vary as those of whole pieces do.
    slack: Floats = 2 * np.sqrt(_PIECE // UNIT * (1 - share) * (np.append(found, often) + 1))
    limits = np.concatenate([np.append(found, often) + slack, slack[:-1] - found])
    bounds = [
        optimize.linprog(
            sign * (1 - frequent - chances.sum(axis=0)),  # the blocks that the sample missed
            A_ub=np.vstack([chances, frequent, -chances]),
            b_ub=limits,
            A_eq=[times @ chances],
            b_eq=[times @ found],
        )
        for sign in (1, -1)
    ]
    if not all(bound.success for bound in bounds):
        return len(seen), len(hashes) / share
    return len(seen) + bounds[0].fun, min(len(seen) - bounds[1].fun, len(hashes) / share)
