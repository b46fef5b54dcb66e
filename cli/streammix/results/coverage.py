"""The blocks that a run met, and what about them makes its figures too good."""

import math
import statistics
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from streammix import units
from streammix.doubts import Doubt

# A share of the reads that, if they cost nothing, moves a figure by less than this is no doubt.
NOTABLE = 0.05
# Unwritten blocks are seen, not estimated, and filling mends them.
NOTABLE_UNWRITTEN = 0.02


class Coverage(Struct, frozen=True, kw_only=True):
    """Of one run. `filled_bytes` is the part of each namespace to which a fill confined it.

    `reused_share` estimates how many of its blocks earlier runs had used, and `cached_share` how
    many our own fill may have left in a cache.
    """

    touched_bytes: float
    capacity_bytes: int
    filled_bytes: int | None = None
    unwritten_share: float | None = None
    reused_share: float = 0
    cached_share: float = 0
    is_folded: bool = False
    too_small: bool = False
    is_cold: bool = False  # its warm-up was cut short

    @property
    def touched(self) -> str:
        touched = min(self.touched_bytes, self.capacity_bytes or math.inf)  # it is an estimate
        share = touched / (self.capacity_bytes or touched)
        text = (
            f"{units.bytes_text(touched)}, {100 * share:.3g}% of the "
            f"{units.bytes_text(self.capacity_bytes)} of capacity"
        )
        if self.filled_bytes:
            text += f", within the first {units.bytes_text(self.filled_bytes)}, which were filled"
        return text

    def doubts(self) -> Iterator[Doubt]:
        room = "the part that was filled" if self.filled_bytes else "the namespace"
        if (self.unwritten_share or 0) >= NOTABLE_UNWRITTEN:
            yield Doubt(
                "unwritten",
                f"{self.unwritten_share:.0%} of the reads met unwritten blocks, which cost a "
                "target next to nothing",
            )
        if self.is_folded:
            yield Doubt(
                "folded",
                f"{room} is too small for the trace, whose addresses were folded, so a cache hits "
                "too often",
            )
        elif self.too_small:
            yield Doubt(
                "too_small", f"{room} is too small for the workload, so a cache hits too often"
            )
        elif self.reused_share >= NOTABLE:
            yield Doubt(
                "reused",
                f"{room} is too small to give each run fresh blocks: about "
                f"{self.reused_share:.0%} may have been in a cache from earlier runs",
            )
        if self.is_cold:
            yield Doubt(
                "cold",
                "the warm-up did not reach the mix's longest reuse, so a large cache hits too "
                "seldom",
            )
        if self.cached_share >= NOTABLE:
            yield Doubt(
                "cached",
                f"{self.cached_share:.0%} of the blocks that were just filled read as fast as "
                "cached ones",
            )


def average(runs: Sequence[Coverage]) -> Coverage | None:
    if not runs:
        return None
    unwritten = [run.unwritten_share for run in runs if run.unwritten_share is not None]
    return structs.replace(
        runs[-1],
        touched_bytes=statistics.fmean(run.touched_bytes for run in runs),
        unwritten_share=statistics.fmean(unwritten) if unwritten else None,
        reused_share=statistics.fmean(run.reused_share for run in runs),
        cached_share=statistics.fmean(run.cached_share for run in runs),
        is_folded=any(run.is_folded for run in runs),
        is_cold=any(run.is_cold for run in runs),
        too_small=any(run.too_small for run in runs),
    )
