"""Lets each run meet a target as the workload would: on written blocks, and on fresh ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from streammix.plans import places
from streammix.plans.job_files import Options
from streammix.plans.tests import Load
from streammix.results.coverage import Coverage
from streammix.runner.engine_report import Group
from streammix.runner.errands import Errands
from streammix.runner.filling import Filled, Filling
from streammix.runner.jobs import JobWriter
from streammix.runner.session import Session
from streammix.runner.shifts import Shifts
from streammix.targets.bench import Bench

# Hosts that each run a mix would otherwise read each other's blocks. A prime number of MiB.
_BETWEEN_HOSTS = 1_000_000_007 << 20
_WARM_UP_S, _WARM_UP_QD = 20.0, 32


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


class Blocks:
    """Of one target, for as long as it is up. A null or RAM target of our own needs nothing."""

    def __init__(self, session: Session, bench: Bench) -> None:
        self._bench = bench
        self._errands = Errands(session, bench)
        self._shifts = Shifts(places.all_uris(bench.target))
        self._filling = Filling(session, bench, self._shifts)
        self._holds_data = places.holds_data(bench.target)
        self._is_cold = False
        self._warmed: Sequence[Group] = ()

    def before_run(self, writer: JobWriter, load: Load) -> list[Options]:
        """Fills and warms up what is due. Returns each host's options that place the run."""
        hosts = range(len(self._bench.initiators))
        if not self._holds_data or writer.test.passes:
            return [{} for _ in hosts]
        options = self._filling.of(writer).options
        step = _BETWEEN_HOSTS if writer.workload.kind in ("mix", "timeline") else 0
        placed = [options | {"stream_shift": str(self._shifts.next + step * n)} for n in hosts]
        self._is_cold, self._warmed = False, ()
        if not writer.workload.has_warm_up:
            return placed
        self._warm_up(writer, load, placed)
        return [one | {"stream_warm_up": "done"} for one in placed]

    def _warm_up(self, writer: JobWriter, load: Load, placed: Sequence[Options]) -> None:
        """With a full queue. A fitted mix's could take as long as its trace, and so is cut."""
        test = writer.test
        most_s = None if writer.workload.replay else max(_WARM_UP_S, test.runtime or 0)
        unpaced = replace(writer, test=structs.replace(test, runtime=most_s, ramp=None))
        options = [one | {"stream_warm_up": "play"} for one in placed]
        full = structs.replace(load, iops=None, qd=max(load.qd or 0, _WARM_UP_QD))
        self._warmed = self._errands.play("warming up", unpaced, full, options)
        self._is_cold = bool(most_s and max(g.runtime_s for g in self._warmed) > 0.99 * most_s)

    def after_run(self, writer: JobWriter, groups: Sequence[Group]) -> Placement:
        if not self._holds_data or writer.test.passes:
            return Placement()
        reused_share = self._shifts.note(groups, self._warmed)
        return Placement(True, self._filling.of(writer), reused_share, self._is_cold)
