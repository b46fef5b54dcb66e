"""What a target's counters say of some streams' time inside it, and the clues for advice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

import streammix_rpc
from streammix.analysis.advice import CPU_TAKEN, FULL_CORE, Clues, Pool
from streammix.analysis.figures import Stream
from streammix.analysis.stages import Counted, Stage, Timed
from streammix.targets.counters import Counters, Json, Reading

# The target's count of commands may be so far from ours, and still be of our load.
_SLACK = 0.2
_AT_ITS_CAP = 0.85
_STARVED = 0.01
_SPENT_CORE = 0.95
# Making a connection keeps a core busy for tens of milliseconds, which swamps a shorter run.
_LEAST_BUSY_S = 0.5
_DIRECTIONS = ("read", "write", "unmap")
_OPS = tuple(f"num_{direction}_ops" for direction in _DIRECTIONS)
_TICKS = tuple(f"{direction}_latency_ticks" for direction in _DIRECTIONS)
_RECORDS = tuple(f"max_{name}" for name in _TICKS)
# The counters that each kind of rate limit holds down, and its unit.
_CAPS = {
    "rw_ios_per_sec": (_OPS, 1),
    "rw_mbytes_per_sec": (("bytes_read", "bytes_written"), 1 << 20),
    "r_mbytes_per_sec": (("bytes_read",), 1 << 20),
    "w_mbytes_per_sec": (("bytes_written",), 1 << 20),
}


@dataclass(frozen=True)
class _Bdev:
    before: Json
    after: Json

    def gained(self, counters: Sequence[str]) -> int:
        return sum(self.after[name] - self.before.get(name, 0) for name in counters)

    @property
    def new_record(self) -> int:
        records = (self.after[n] for n in _RECORDS if self.after[n] != self.before.get(n))
        return max(records, default=0)


class Inside:
    """`cpu_taken` is the share of the time in which other work kept the target from its CPU."""

    def __init__(self, counters: Counters, cpu_taken: float) -> None:
        self._counters = counters
        self._cpu_taken = cpu_taken
        self._largest = min((one["max_io_size"] for one in counters.transports), default=1)

    def of(self, streams: Sequence[Stream], seconds: float) -> tuple[Timed | Counted | None, Clues]:
        """There are no times unless the target counted these streams' I/Os, and hardly any more."""
        streams = [stream for stream in streams if stream.ios]
        ours = sum(stream.ios * self._pieces(stream) for stream in streams)
        timed = self._timed(streams)
        theirs = sum(bdev.gained(_OPS) for bdev in self._bdevs)
        if timed:
            theirs = timed.total.ios if timed.total and not timed.missed else 0
        most = (1 + _SLACK) * (1 + self._counters.early_s / seconds)
        if not (ours and self._bdevs and (1 - _SLACK) * ours <= theirs <= most * ours):
            return None, Clues(seen="shared")
        loaded_s = seconds * theirs / ours
        slowest = max(self._bdevs, key=lambda bdev: bdev.gained(_TICKS))
        cap, cap_used = self._tightest_cap(slowest, loaded_s)
        busy = self._busy(loaded_s)
        sleeping = len(self._counters.after.reactors["reactors"]) - len(busy)
        busy = busy if loaded_s >= _LEAST_BUSY_S else []
        clues = Clues(
            seen="stages" if timed else "counters",
            busy=busy,
            sleeping_cores=sleeping,
            pool=self._pool(streams),
            bdev=slowest.after["name"],
            cap=cap,
        )
        is_core_full = max(busy, default=0) >= FULL_CORE
        if timed and timed.total:
            stages = [
                msgspec.convert(one, Stage, from_attributes=True) for one in timed.total.stages
            ]
            is_core_spent = max(busy, default=0) >= _SPENT_CORE
            return Timed(stages, timed.polls, is_core_full, is_core_spent), clues
        us_per_tick = 1e6 / self._counters.after.iostat["tick_rate"]
        counted = Counted(
            bdev_us=sum(bdev.gained(_TICKS) for bdev in self._bdevs) * us_per_tick / theirs,
            longest_us=max(bdev.new_record for bdev in self._bdevs) * us_per_tick,
            is_capped=cap_used >= _AT_ITS_CAP,
            lacks_buffers=self._retries("small") + self._retries("large") >= _STARVED * theirs,
            lacks_cpu=is_core_full or self._cpu_taken > CPU_TAKEN,
        )
        return counted, clues

    def _pieces(self, stream: Stream) -> int:
        """The commands into which the initiator cuts each I/O."""
        if _direction(stream) == "other":
            return 1
        return max(math.ceil(stream.bytes / stream.ios / self._largest), 1)

    def _timed(self, streams: Sequence[Stream]) -> streammix_rpc.Latency | None:
        """Of the requests whose direction and size these streams have, as others may run beside."""
        before, after = self._counters.before.latency, self._counters.after.latency
        if not (before and after):
            return None
        own = [kind for kind in after["requests"] if any(self._sends(s, kind) for s in streams)]
        try:
            return streammix_rpc.latency(before, after | {"requests": own})
        except ValueError:  # it was restarted, so it counted none of them for sure
            return streammix_rpc.Latency(0, polls=True, missed=0, total=None, requests=[])

    def _sends(self, stream: Stream, kind: Json) -> bool:
        if _direction(stream) not in (None, kind["direction"]):
            return False
        if kind["direction"] == "other" or not stream.size or stream.size > self._largest:
            return True
        return bool(kind["size"] / 2 < max(stream.size, 512) <= kind["size"])

    @cached_property
    def _bdevs(self) -> list[_Bdev]:
        """Those that are namespaces: a bdev below one counts the same I/Os again."""
        spaces = (space for one in self._counters.subsystems for space in one.get("namespaces", ()))
        exported = {space["bdev_name"] for space in spaces}
        before = {one["name"]: one for one in self._counters.before.iostat["bdevs"]}
        after = (one for one in self._counters.after.iostat["bdevs"] if one["name"] in exported)
        return [_Bdev(before.get(one["name"], {}), one) for one in after]

    def _tightest_cap(self, bdev: _Bdev, seconds: float) -> tuple[str | None, float]:
        """The rate limit that the bdev came nearest to, and how much of it was used."""
        used: dict[str | None, float] = {None: 0}
        for name, limit in self._counters.rate_limits(bdev.after["name"]).items():
            counters, unit = _CAPS[name]
            used[f"{name}={limit}"] = bdev.gained(counters) / seconds / (limit * unit)
        return max(used.items(), key=lambda pair: pair[1])

    def _busy(self, seconds: float) -> list[float]:
        before, after = self._counters.before.reactors, self._counters.after.reactors
        earlier = {core["lcore"]: core["busy"] for core in before["reactors"]}
        found = []
        for core in after["reactors"]:
            if any("poll_group" in thread["name"] for thread in core["lw_threads"]):
                ticks = core["busy"] - earlier.get(core["lcore"], 0)
                found.append(round(min(ticks / after["tick_rate"] / seconds, 1), 3))
        return found

    def _retries(self, pool: str) -> int:
        def total(reading: Reading) -> int:
            own = (one for one in reading.iobuf if one["module"].startswith("nvmf"))
            return sum(one[f"{pool}_pool"]["retry"] for one in own)

        return total(self._counters.after) - total(self._counters.before)

    def _pool(self, streams: Sequence[Stream]) -> Pool:
        """The one that ran out. RDMA does not count that, so then the one that large I/Os use."""
        iobuf = self._counters.iobuf
        sizes = [s.bytes // s.ios for s in streams if _direction(s) != "other"]
        size = max(sizes, default=1)
        units = (one.get("io_unit_size") or self._largest for one in self._counters.transports)
        unit = min(size, *units, self._largest)
        pool = "large" if unit > iobuf["small_bufsize"] else "small"
        if self._retries("small") > self._retries("large"):
            pool = "small"
        return Pool(f"{pool}_pool_count", iobuf[f"{pool}_pool_count"], math.ceil(size / unit))


def _direction(stream: Stream) -> str | None:
    """As the module names it; None if the stream does not say."""
    verb = stream.pattern or stream.name
    for direction in ("read", "write"):
        if verb.endswith(direction):
            return direction
    return "other" if verb.endswith(("trim", "flush")) else None
