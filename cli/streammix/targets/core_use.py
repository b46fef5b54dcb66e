"""The target's CPU use while a run's figures are being measured, and at no other time."""

import itertools
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import structs

import streammix_rpc
from streammix.results.schema import CoreUse
from streammix.targets.rpc import Rpc, RpcError

Stats = dict[str, Any]

# Few, since each one takes a reactor from its I/O for a moment, and shows in p99.999.
SAMPLES_PER_RUN = 6
# Under a scheduler that changes the count of cores, there is a course to draw.
_SAMPLES_OF_A_COURSE = 200
_SHORTEST_COURSE_PERIOD_S = 0.25
_UNKNOWN_LENGTH_PERIOD_S = 0.5
_CALL_LIMIT_S = 5


@dataclass(frozen=True)
class Probe:
    """Reads any kind of target in the shape of nvmf_tune_get_stats."""

    source: Literal["streammix", "spdk", "host"]
    rpc: Rpc | None
    is_on_this_host: bool
    includes_initiator: bool

    def read(self) -> Stats:
        if self.rpc and self.source == "streammix":
            return dict(self.rpc.call("nvmf_tune_get_stats", _CALL_LIMIT_S))
        pid, cores = _stock_cores(self.rpc) if self.rpc else (0, [])
        host = {"cpus": os.cpu_count(), "busy_us": _host_busy_us() if self.is_on_this_host else 0}
        return {"pid": pid, "uptime_us": time.monotonic() * 1e6, "host": host, "cores": cores}

    def use(self, before: Stats, after: Stats) -> CoreUse:
        if self.source == "spdk":
            before, after = _without_sleepers(before, after), _without_sleepers(after, before)
        use = streammix_rpc.core_use(before, after)
        return CoreUse(
            source=self.source,
            occupied=use.cores_occupied if self.rpc else None,
            busy=use.cores_busy if self.rpc else None,
            host=use.host_cpu if self.source == "streammix" or self.is_on_this_host else None,
            includes_initiator=self.includes_initiator,
        )


def _host_busy_us() -> float:
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) * 1e6 / os.sysconf("SC_CLK_TCK")


def _stock_cores(rpc: Rpc) -> tuple[int, list[Stats]]:
    """With the ID of one of its threads, which /proc takes for that of the process."""
    found = rpc.call("framework_get_reactors", _CALL_LIMIT_S)
    groups = rpc.call("nvmf_get_stats", _CALL_LIMIT_S)["poll_groups"]
    ios = sum(group["completed_nvme_io"] for group in groups)
    us_per_tick = 1e6 / found["tick_rate"]
    return found["reactors"][0].get("tid", 0), [
        {
            "state": "asleep" if core["in_interrupt"] else "polling",
            "busy_us": core["busy"] * us_per_tick,
            "idle_us": core["idle"] * us_per_tick,
            "ios": 0 if i else ios,
        }
        for i, core in enumerate(found["reactors"])
    ]


def _without_sleepers(stats: Stats, other: Stats) -> Stats:
    """Stock SPDK counts a core's sleep as idle time."""
    cores = [
        core | {"idle_us": 0} if "asleep" in (core["state"], twin["state"]) else core
        for core, twin in zip(stats["cores"], other["cores"], strict=True)
    ]
    return stats | {"cores": cores}


@dataclass(frozen=True)
class Sample:
    time: float
    stats: Stats

    @property
    def ios(self) -> int:
        return sum(core["ios"] for core in self.stats["cores"])


def _end_of_load(samples: Sequence[Sample]) -> float:
    return next(sample.time for sample in samples if sample.ios == samples[-1].ios)


def inside(
    samples: Sequence[Sample], runtime_s: float, counts_ios: bool, early_s: float = 0
) -> list[Sample]:
    """The samples from the measured time: after connecting and ramp, before the last I/O.

    The last sample is from after fio's end. The load had ended by the first sample that has all
    the I/Os; where they are not counted, fio is given a fifth of the runtime to disconnect.
    The measured time ended `early_s` before the load did.
    """
    if counts_ios:
        end = _end_of_load(samples) - early_s
        return [sample for sample in samples if end - runtime_s <= sample.time < end]
    end = samples[-1].time - early_s
    return [sample for sample in samples if end - runtime_s <= sample.time <= end - runtime_s / 5]


def _course(
    probe: Probe, samples: Sequence[Sample], began: float
) -> list[tuple[float, float, float, float]]:
    kept = samples[:: math.ceil(len(samples) / (2 * _SAMPLES_OF_A_COURSE))]
    found = []
    for first, last in itertools.pairwise(kept):
        use = probe.use(first.stats, last.stats)
        start_s, seconds = round(first.time - began, 3), round(last.time - first.time, 3)
        found.append((start_s, seconds, round(use.occupied or 0, 4), round(use.busy or 0, 4)))
    return found


class Sampler:
    """Call tick() while fio runs, then finish() and use(). A silent target gives None."""

    def __init__(self, probe: Probe | None, runtime_s: float | None) -> None:
        self._probe = probe
        self._period = runtime_s / SAMPLES_PER_RUN if runtime_s else _UNKNOWN_LENGTH_PERIOD_S
        self._course_period = max(
            _SHORTEST_COURSE_PERIOD_S, (runtime_s or math.inf) / _SAMPLES_OF_A_COURSE
        )
        self._samples: list[Sample] = []
        self.problem: str | None = None
        self.is_cut_off = False

    def tick(self) -> None:
        if not self._samples or time.monotonic() - self._samples[-1].time >= self._period:
            self._take()

    @property
    def local_pids(self) -> list[int]:
        """The target's, if it runs on this host and tells it."""
        is_local = self._probe and self._probe.is_on_this_host
        return [one.stats["pid"] for one in self._samples[-1:] if is_local and one.stats["pid"]]

    @property
    def _has_course(self) -> bool:
        return self._samples[0].stats.get("scheduler") not in (None, "static")

    def _take(self) -> None:
        if self._probe and not self.is_cut_off:
            try:
                stats = self._probe.read()
                self._samples.append(Sample(time.monotonic(), stats))
                if self._has_course:
                    self._period = min(self._period, self._course_period)
            except RpcError as error:
                self.problem, self.is_cut_off = str(error), True

    def finish(self) -> None:
        self._take()

    def use(self, runtime_s: float, early_s: float) -> CoreUse | None:
        """In so many seconds that ended `early_s` before the load did."""
        if not self._probe or self.is_cut_off:
            return None
        samples = inside(self._samples, runtime_s, self._probe.rpc is not None, early_s)
        if len(samples) < 2:
            self.problem = "the run was too short to sample"
            return None
        try:
            use = self._probe.use(samples[0].stats, samples[-1].stats)
            if not self._has_course:
                return use
            began = _end_of_load(self._samples) - early_s - runtime_s
            return structs.replace(use, over_time=_course(self._probe, samples, began))
        except ValueError as error:
            self.problem = str(error)
            return None
