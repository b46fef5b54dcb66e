"""Which of a log's devices count, so that no I/O counts twice.

A log does not say which device lies on which, so that is told from names and from bytes moved.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from streammix.traces.events import Floats, Integers

# Without -p, sar names a device devMAJOR-MINOR. The fixed majors are in the kernel's devices.txt.
_SCSI = r"dev(?:8|6[5-9]|7[01]|12[89]|13[0-5]|202)-"
_DISK = re.compile(
    r"(s|v|xv|h|das)d[a-z]+\d*|(nvme\d+(c\d+)?n|mmcblk|cciss.c\d+d|rbd|nbd|pmem|sr)\d+(p\d+)?"
    rf"|({_SCSI}|dev259-)\d+"
)
_PATH = re.compile(r"nvme\d+c\d+n\d+")  # one of those of the namespace nvmeXnY
_MEMORY = re.compile(r"z?ram\d+|dev1-\d+")
_COVERED = 0.8  # a report does not read all devices at the same moment


@dataclass(frozen=True)
class Load:
    reports: Integers
    bytes: Floats  # by report: read and written


def _disk_of(name: str) -> str | None:
    """What a partition's disk would be named."""
    if found := re.fullmatch(rf"({_SCSI})(\d+)", name):
        return f"{found[1]}{int(found[2]) // 16 * 16}" if int(found[2]) % 16 else None
    found = re.fullmatch(r"(.*\d)p\d+|(.*)-part\d+|(.*[a-z])\d+", name)
    return found[found.lastindex or 0] if found else None


def without_partitions(names: Collection[str]) -> set[str]:
    """A partition stays if its disk is not there."""
    known = {name.lower() for name in names}
    return {name for name in names if _disk_of(name.lower()) not in known}


def _family(name: str) -> str:
    found = re.fullmatch(r"(dev\d+-|md|loop|bcache|drbd|zd)\d+", name)
    return found[1] if found else "mapped"


def lowest(loads: Mapping[str, Load]) -> set[str]:
    """The disks, and those mapped devices whose I/O is not seen again below them."""
    names = {name for name in loads if not _MEMORY.fullmatch(name.lower())}
    names = without_partitions({name for name in names if name[0] != " "} or names)
    heads = {re.sub(r"(nvme\d+)c\d+", r"\1", name) for name in names if _PATH.fullmatch(name)}
    names = {name for name in names if not heads & {name, _disk_of(name)}}
    disks = {name for name in names if _DISK.fullmatch(name.lower())}
    families = defaultdict(list)
    for name in sorted(names - disks):
        families[_family(name.lower())].append(name)

    length = max((load.reports.max() + 1 for load in loads.values()), default=0)
    below = np.zeros((length, 2))
    kept: set[str] = set()

    def is_covered(load: Load) -> bool:
        seen_again = np.minimum(load.bytes, below[load.reports]).sum()
        return bool(kept) and seen_again >= _COVERED * load.bytes.sum()

    by_bytes = sorted(families.values(), key=lambda own: -sum(loads[n].bytes.sum() for n in own))
    for family in (list(disks), *by_bytes):
        for name in [name for name in family if not is_covered(loads[name])]:
            below[loads[name].reports] += loads[name].bytes
            kept.add(name)
    return kept
