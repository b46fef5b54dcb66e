"""The model array of test/array/, served by a real target: a witness whose truth can be computed.

with ArrayTarget() as target:
    array = target.add_array(read_us=1000, cache_bytes=1 << 30)  # 1,000 misses a second
    fio.run(nvmf_target=array.uri, ...)
    assert array.stats()["hits"] == 0
"""

import itertools
from dataclasses import asdict, dataclass, replace

from harness import paths
from harness.target import Target

_numbers = itertools.count(1)


@dataclass(frozen=True)
class Model:
    """Hits, reads of unwritten blocks, buffered writes, trims and flushes take no time."""

    bytes: int = 64 << 30
    block_size: int = 512
    filled: bool = True  # else it is thin: a block reads as zeros until it is written
    keeps_data: bool = False  # else written blocks read as a pattern, and take no memory
    file: str | None = None  # holds the blocks, so they outlive a target, or two share them
    uuid: str | None = None
    volatile_bytes: int = 0  # the newest writes without FUA or a flush die with the power

    cache_bytes: int = 0  # LRU; a read hits if all its lines are there
    line_bytes: int = 4096
    caches_writes: bool = True

    # Array.set_speed() changes these.
    channels: int = 1  # I/Os that the media serve at once
    read_us: int = 0
    write_us: int = 0
    us_per_mib: int = 0  # on top of those two
    buffer_bytes: int = 0  # for writes; it drains while no read waits
    pause_us: int = 0  # nothing is answered for so long,
    pause_every_us: int = 0  # once in each such period

    def capacity(self, misses=0.0, writes=0.0, mib=0.0):
        """How many times a second the media can do this much work."""
        work_us = misses * self.read_us + writes * self.write_us + mib * self.us_per_mib
        return self.channels * 1e6 / work_us


def _growth(before, after):
    return {key: count - before[key] for key, count in after.items() if key != "faults"}


class Array:
    def __init__(self, target, model):
        self.target, self.model, self.name = target, model, f"array{next(_numbers)}"
        self.subsystem = None
        self._call("create", **asdict(model))
        target.rpc("bdev_wait_for_examine")  # SPDK itself reads a few blocks
        self._at_start = self._call("get_stats")

    def _call(self, action, **params):
        given = {key: value for key, value in params.items() if value is not None}
        return self.target.rpc(f"bdev_array_{action}", name=self.name, **given)

    @property
    def uri(self):
        return self.subsystem.uri(self.subsystem.bdevs.index(self.name) + 1)

    def stats(self):
        """Each read is one of `hits`, `misses` and `unwritten_reads`; rpc.c has the rest."""
        stats = self._call("get_stats")
        return stats | _growth(self._at_start, stats)

    def during(self, work):
        """By how much the counters grow while `work` is called."""
        before = self.stats()
        work()
        return _growth(before, self.stats())

    def set_speed(self, **changes):
        self.model = replace(self.model, **changes)
        self._call("set_speed", **asdict(self.model))

    def plant(self, kind, after=0):
        """One fault of faults.h, after so many more writes. stats()["faults"] says where it hit."""
        self._call("plant", kind=kind, after=after)

    def cut_power(self):
        """Empties the read cache and loses the volatile one, as killing the target does."""
        self._call("cut_power")


class ArrayTarget(Target):
    """streammix_tgt with the model linked in."""

    def __init__(self, *args, **options):
        super().__init__(*args, program=paths.BUILD / "array_tgt", **options)

    def add_array_bdev(self, **settings):
        """For a subsystem of one's own: add_subsystem(array.name, ...)."""
        return Array(self, Model(**settings))

    def add_array(self, **settings):
        """As the one namespace of a new subsystem. The keywords are Model's."""
        array = self.add_array_bdev(**settings)
        array.subsystem = self.add_subsystem(array.name)
        return array

    def add_arrays(self, count, **settings):
        """As the namespaces of one subsystem, to which fio connects sooner than to many."""
        arrays = [self.add_array_bdev(**settings) for _ in range(count)]
        subsystem = self.add_subsystem(*(array.name for array in arrays))
        for array in arrays:
            array.subsystem = subsystem
        return arrays
