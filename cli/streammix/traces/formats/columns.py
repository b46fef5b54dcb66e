"""Which column of a CSV holds what, and in which unit: from its header, its shape or --columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from streammix.errors import BadInput
from streammix.traces.events import SECOND, SECTOR, Op
from streammix.traces.formats.cells import WINDOWS_TICK
from streammix.traces.formats.operations import command_of

_REQUIRED = ("time", "op", "offset", "size")
_NAMES = {
    "time": "time timestamp ts starttime start issuetime issued submittime arrivaltime datetime",
    "op": "op operation opcode type iotype optype rw rwbs readwrite direction dir action",
    "offset": "offset address addr position byteoffset diskoffset lba lbn slba sector",
    "size": "size iosize length len bs blocksize requestsize transfersize bytes sectors",
    "latency": "latency lat response responsetime duration elapsed elapsedtime",
    "end": "end endtime completion completiontime completetime completed",
    "device": "device deviceid dev disk diskid disknumber lun volume volumeid vol asu unit nsid",
    "host": "host hostname",
    "process": "process processname comm",
    "pid": "pid",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_UNIT_IN_NAME = dict.fromkeys(("lba", "lbn", "slba", "sector", "sectors"), SECTOR)
_UNIT_IN_NAME |= {"bytes": 1, "byteoffset": 1}
_TIME_UNITS = {
    "s|secs?|seconds?": SECOND,
    "ms|msecs?|millis|milliseconds?": SECOND // 10**3,
    "[uµμ]s|usecs?|micros|microseconds?": SECOND // 10**6,
    "ns|nsecs?|nanos|nanoseconds?": 1,
    "100ns|ticks?|filetime": WINDOWS_TICK,
}
_SIZE_UNITS = {
    "b|bytes?": 1,
    "512b?|sectors?": SECTOR,
    "k|kb|kib": 1 << 10,
    "4k|4096b?": 1 << 12,
    "mb|mib": 1 << 20,
}
_UNITS: dict[str, Mapping[str, int]] = {
    "op": {"1r(ead)?|0w(rite)?": Op.READ, "1w(rite)?|0r(ead)?": Op.WRITE},  # what 1 means
    **dict.fromkeys(("offset", "size"), _SIZE_UNITS),
    **dict.fromkeys(("time", "latency", "end"), _TIME_UNITS),
}


@dataclass(frozen=True)
class Column:
    role: str
    unit: int | None = None  # nanoseconds, bytes, or the operation that 1 is; None if not named


Columns = tuple[Column | None, ...]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def column(name: str) -> Column | None:
    """`time_us`, `Time (ms)`, `offset:sectors`, `LBA`... None for any other name."""
    word = _letters(name)
    for length in range(len(word), 0, -1):
        stem, unit_name = word[:length], word[length:].removeprefix("in")
        if not (role := _ROLES.get(stem)):
            continue
        if not unit_name:
            return Column(role, _UNIT_IN_NAME.get(stem))
        for pattern, unit in _UNITS.get(role, {}).items():
            if re.fullmatch(pattern, unit_name):
                return Column(role, unit)
    return None


def missing(columns: Iterable[Column | None]) -> list[str]:
    roles = {column.role for column in columns if column}
    return [role for role in _REQUIRED if role not in roles]


def repeated(columns: Columns) -> str | None:
    """A role that two columns claim."""
    roles = [column.role for column in columns if column]
    return next((role for role in roles if roles.count(role) > 1), None)


def parse(text: str) -> Columns:
    """The value of --columns: a name for each column in order, and `skip` for one to ignore."""
    names = [name.strip() for name in text.split(",")]
    columns = tuple(map(column, names))
    for name, found in zip(names, columns, strict=True):
        if not found and name not in ("", "-", "_", "skip", "ignore"):
            raise BadInput(
                f"--columns: {name!r} is none of {', '.join(_NAMES)} or skip; "
                "units are s, ms, us, ns, ticks and bytes, sectors, kib, 4k, as in time:us; "
                "op:1=read says what 1 is"
            )
    if absent := missing(columns):
        raise BadInput(f"--columns lacks {' and '.join(absent)}; an example: {ALIBABA.text}")
    if twice := repeated(columns):
        raise BadInput(f"--columns names {twice} twice")
    return columns


@dataclass(frozen=True)
class Known:
    """A published layout."""

    name: str
    text: str  # as --columns would take it
    header: str  # as its publisher names the columns
    shape: str  # of a row's cells, joined by blanks

    def by_header(self, cells: Sequence[str]) -> Columns | None:
        """If the header has all of these columns, in any order."""
        names = [_letters(cell) for cell in cells]
        known = dict(zip(self.header.split(), parse(self.text), strict=True))
        return tuple(map(known.get, names)) if all(names.count(n) == 1 for n in known) else None

    def is_row(self, cells: Sequence[str]) -> bool:
        joined = " ".join(cell.replace(" ", "_") for cell in cells)
        return bool(re.fullmatch(self.shape, joined, re.IGNORECASE))


_NUMBER = r"(\d[\d.,]*(e\+\d+)?|0x[\da-f]+)"
MSR = Known(
    "MSR Cambridge",
    "time:ticks,host,device,op,offset,size,latency:ticks",
    "timestamp hostname disknumber type offset size responsetime",
    rf"{_NUMBER} \S+ \d+(\.0)? (read|write) {_NUMBER} {_NUMBER} {_NUMBER}",
)
SYSTOR = Known(
    "SYSTOR '17",
    "time:s,latency:s,op,device,offset,size",
    "timestamp response iotype lun offset size",
    r"\d+[.,]\d+ \d+[.,]\d+ [rw] \d+ \d+ \d+",
)
TENCENT = Known(
    "Tencent CBS",
    "time:s,offset:sectors,size:sectors,op:1=write,device",
    "timestamp offset size iotype volumeid",
    r"(\d+|\d\.\d+e\+\d+) \d+ \d+ [01] \d+",
)
ALIBABA = Known(
    "Alibaba",
    "device,op,offset,size,time:us",
    "deviceid opcode offset length timestamp",
    r"\d+ [rw] \d+ \d+ \d+",
)
SPC = Known(
    "SPC",
    "device,offset:sectors,size,op,time:s",
    "asu lba size opcode timestamp",
    r"\d+ \d+ \d+ [rw] [\d.,]+( .*)?",
)
KNOWN = (MSR, SYSTOR, TENCENT, ALIBABA, SPC)
# Many private formats have the shapes of the other two, with other units.
TOLD_BY_SHAPE = (MSR, SYSTOR, TENCENT)


def looks_like_data(cells: Sequence[str]) -> bool:
    """A row of I/O, even a damaged one, and not a title."""
    numbers = sum(bool(re.fullmatch(_NUMBER, cell, re.IGNORECASE)) for cell in cells)
    return numbers >= 3 or (numbers == 2 and any(command_of(cell) for cell in cells))
