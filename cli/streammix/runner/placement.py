"""Where a run went, and what follows from that for the blocks that it met."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import structs

from streammix.plans.job_files import Options
from streammix.results.coverage import Coverage
from streammix.runner.engine_report import Group


@dataclass(frozen=True)
class Filled:
    """Runs must stay in the first `limit` bytes of each namespace, if there is one."""

    limit: int | None = None
    cached_share: float = 0

    @property
    def options(self) -> Options:
        return {"filesize": str(self.limit)} if self.limit else {}


@dataclass(frozen=True)
class Placement:
    """Where a run went. Only one that `is_exposed` can have profited from a cache."""

    is_exposed: bool = False
    filled: Filled = field(default_factory=Filled)
    reused_share: float = 0
    is_cold: bool = False

    def coverage(self, groups: Sequence[Group]) -> Coverage:
        capacities = {space.name: space.capacity for group in groups for space in group.namespaces}
        seen = Coverage(
            touched_bytes=sum(group.coverage.touched_bytes for group in groups),
            capacity_bytes=sum(capacities.values()),
            filled_bytes=self.filled.limit,
            is_folded=any(g.replay and g.replay.addresses == "folded" for g in groups),
        )
        shares = [(g.coverage.unwritten_share, g.reads) for g in groups if g.reads]
        if not (self.is_exposed and shares):
            return seen
        reads = sum(count for _, count in shares)
        return structs.replace(
            seen,
            unwritten_share=sum((share or 0) * count for share, count in shares) / reads,
            is_cold=self.is_cold,
            reused_share=self.reused_share,
            cached_share=self.filled.cached_share,
            too_small=any(group.coverage.too_small and group.reads for group in groups),
        )
