"""The run that a curve makes at each load, and how long it takes. The kind of workload decides."""

import math
from dataclasses import dataclass

from msgspec import structs

from streammix.plans import job_files, tests
from streammix.plans.schema import Test
from streammix.plans.tests import Load
from streammix.plans.workloads import Workload
from streammix.results.schema import Point

_PEAK_S, _BRIEF_S = 3.0, 2.0
_LONGEST_RUN_S = 60.0
_FEWEST_IOS = 20


@dataclass(frozen=True)
class Runs:
    """A mix's runs take `run_s`, or `long_s` to confirm; with `may_lengthen`, enough I/Os too.

    `writes` names a workload of the write streams alone.
    """

    test: Test
    workload: Workload
    run_s: float
    long_s: float
    may_lengthen: bool
    writes: str | None

    def load(self, qd: int | None, level: float | None = None) -> Load:
        threads = self.test.threads[0] if self.test.threads else None
        if self.workload.kind == "mix":
            return Load(threads, qd, iops=level)
        return Load(threads, qd, speed=level)

    @property
    def mean_iops(self) -> float:
        """At a level of 1."""
        if replay := self.workload.replay:
            return replay.found.ios / replay.found.seconds
        steps = self.workload.mix.steps if self.workload.mix else ()
        lengths = [self.test.step or step.seconds for step in steps]
        ios = sum((step.iops or 0) * length for step, length in zip(steps, lengths, strict=True))
        return ios / sum(lengths) if steps else 1

    @property
    def highest_iops(self) -> float:
        """At a level of 1: of a timeline's busiest step. A trace's bursts may queue."""
        steps = self.workload.mix.steps if self.workload.mix else ()
        return max((step.iops or 0 for step in steps), default=self.mean_iops)

    @property
    def is_squeezed(self) -> bool:
        """A shortened step can borrow from the next, where the real one would pile up a backlog."""
        steps = self.workload.mix.steps if self.workload.mix else ()
        return any((self.test.step or math.inf) < step.seconds for step in steps)

    @property
    def is_steady(self) -> bool:
        return self.workload.kind == "mix" and not (
            self.workload.mix and self.workload.mix.burst_ios
        )

    def with_full_queue(self, is_long: bool = False) -> Test:
        seconds = 2 * self.run_s if is_long else min(self.run_s, _PEAK_S)
        test = structs.replace(self.test, limit=[], iops=None, speed=None)
        if self.workload.mix and (steps := len(self.workload.mix.steps)):
            return structs.replace(test, pace=False, step=tests.step_for(seconds, steps))
        if self.workload.replay:
            return structs.replace(test, pace=False, runtime=max(seconds, _PEAK_S), ramp=None)
        return structs.replace(test, runtime=seconds)

    def to_saturate(self, is_brief: bool = False) -> Test:
        keys = {key: getattr(self.test, key) for key in ("name", "threads", "cpus", "set")}
        seconds = min(self.run_s, _BRIEF_S) if is_brief else self.long_s
        return Test(workload=self.writes, runtime=seconds, **keys)

    def at(self, level: float, is_long: bool, hosts: int, earlier: Point | None) -> Test:
        """`earlier` is any point of this workload, which tells the streams' shares."""
        test, seconds = self.test, self.long_s if is_long else self.run_s
        if self.workload.kind == "job":
            is_longer = is_long and earlier and seconds > earlier.runtime_s
            return structs.replace(test, runtime=seconds) if is_longer else test
        if self.workload.kind != "mix":
            return structs.replace(test, speed=[level])
        if self.may_lengthen:
            shares = {stream.name: stream.share for stream in earlier.streams} if earlier else {}
            ios = [one.ample_ios / (shares.get(one.name or "") or 1) for one in test.limits]
            seconds = max(seconds, min(1.2 * max([*ios, _FEWEST_IOS]) / level, _LONGEST_RUN_S))
        if self.workload.mix and (period_s := self.workload.mix.burst_ios * hosts / level):
            seconds = math.ceil(seconds / period_s) * period_s
        return structs.replace(test, runtime=math.ceil(seconds * 1000) / 1000)

    def seconds_of(self, test: Test, peak_iops: float | None) -> float:
        """A replay that falls behind outlasts its trace."""
        known = tests.seconds_of_run(test, self.workload)
        if self.workload.replay and peak_iops and not test.runtime:
            return max(known or 0, self.workload.replay.found.ios / peak_iops)
        if sections := self.workload.sections:
            each_s = test.runtime or job_files.longest_runtime_s(sections)
            return each_s * job_files.phases(sections)
        return known or 0

    def has_too_few_ios(self, test: Test, level: float) -> bool:
        """Whether so few would fall due that the run might have none."""
        seconds = tests.seconds_of_run(test, self.workload)
        return bool(
            seconds and not self.workload.replay and seconds * level * self.mean_iops < _FEWEST_IOS
        )
