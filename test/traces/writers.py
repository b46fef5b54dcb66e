"""One list of I/Os in every trace format, and the rules of the import as plain loops."""

import math
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

import numpy as np

# From <linux/blktrace_api.h>.
BLK_RECORD = np.dtype(
    {
        "names": "magic sequence time sector bytes action pid device cpu error pdu_len".split(),  # noqa: SIM905
        "formats": ["u4", "u4", "u8", "u8", "u4", "u4", "u4", "u4", "u4", "u2", "u2"],
    }
)
BLK_READ, BLK_WRITE, BLK_FLUSH, BLK_PC, BLK_NOTIFY, BLK_DISCARD = (
    1 << 16 + bit for bit in (0, 1, 2, 9, 10, 13)
)
BLK_QUEUE, BLK_MERGE, BLK_REQUEUE = 1 | 1 << 20, 2 | 1 << 20, 6 | 1 << 21
BLK_ISSUE, BLK_COMPLETE, BLK_REMAP = 7 | 1 << 22, 8 | 1 << 23, 15 | 1 << 20


@dataclass(frozen=True)
class Io:
    us: int
    op: str
    offset: int
    size: int
    latency_us: int = 100
    device: int = 0
    process: str = "db"

    @property
    def letter(self):
        return self.op[0].upper()

    @property
    def pid(self):
        return 1000 + len(self.process)


def workload(count=600, devices=2, seed=1):
    """Interleaved sequential and random streams at about 200 IOPS. Times never tie."""
    chance = random.Random(seed)
    cursors, ios, now = {}, [], 0
    for _ in range(count):
        size, op = chance.choice([512, 4096, 4096, 65536]), chance.choice(["read", "read", "write"])
        device = chance.randrange(devices)
        offset = chance.randrange(1 << 24) * 4096
        if chance.random() < 0.4:
            offset = cursors.get((device, op, size), offset)
            cursors[device, op, size] = offset + size
        process = chance.choice(["db", "Web Content"])
        ios.append(Io(now, op, offset, size, 10 * chance.randrange(1, 3000) + 3, device, process))
        now += 10 * chance.randrange(1, 1000)
    return ios


def patterns(ios, window=4096):
    ends = defaultdict(lambda: deque(maxlen=window))
    for io in ios:
        yield io, ("" if io.offset in ends[io.device, io.op] else "rand") + io.op
        ends[io.device, io.op].append(io.offset + io.size)


def streams(ios, window=4096):
    return Counter((io.size, pattern) for io, pattern in patterns(ios, window))


def depths(ios, step_us):
    """Each step's mean depth while busy, rounded up, by counting every microsecond."""
    depth = np.zeros((ios[-1].us // step_us + 1) * step_us, np.int32)
    for io in ios:
        depth[io.us : io.us + io.latency_us] += 1
    busy = {io.us // step_us for io in ios}
    steps = enumerate(depth.reshape(-1, step_us))
    return [math.ceil(step[step > 0].mean()) if index in busy else 0 for index, step in steps]


def _text(lines, header=None):
    return "".join(f"{line}\n" for line in [*([header] if header else []), *lines])


def _seconds(us, digits=6):
    return f"{us // 10**6}.{us % 10**6:06}".ljust(len(str(us // 10**6)) + 1 + digits, "0")


def msr(ios):
    return _text(
        f"{128166385295514663 + 10 * i.us},web,{i.device},{i.op.title()},{i.offset},{i.size},"
        f"{10 * i.latency_us}"
        for i in ios
    )


def systor(ios):
    rows = (
        f"{_seconds(1456135200 * 10**6 + i.us, 9)},{_seconds(i.latency_us, 9)},{i.letter},"
        f"{i.device},{i.offset},{i.size}"
        for i in ios
    )
    return _text(rows, "Timestamp,Response,IOType,LUN,Offset,Size")


def tencent(ios):
    return _text(
        f"{1538323200 + i.us // 10**6},{i.offset // 512},{i.size // 512},{int(i.op == 'write')},"
        f"{1283 + i.device}"
        for i in ios
    )


def alibaba(ios):
    return _text(
        f"{i.device},{i.letter},{i.offset},{i.size},{1577808000000626 + i.us}" for i in ios
    )


def spc(ios):
    return _text(f"{i.device},{i.offset // 512},{i.size},{i.op[0]},{_seconds(i.us)}" for i in ios)


def own_csv(ios):
    rows = (
        f"{i.process},{i.size / 1024:g},{i.offset // 512},{i.op},{i.us / 1000},sd{i.device},"
        f"{i.latency_us},x"
        for i in ios
    )
    return _text(rows, "Process,Size (KiB),LBA,Operation,Time [ms],Disk,latency_us,Remark")


def iolog(ios, version=3):
    def at(us):
        return f"{us + 250} " if version == 3 else ""

    names = [f"trtype=TCP traddr=::1 ns={device}" for device in range(2)]
    lines = [f"{at(0)}{name} {action}" for action in ("add", "open") for name in names]
    lines += [f"{at(i.us)}{names[i.device]} {i.op} {i.offset} {i.size}" for i in ios]
    return _text([*lines, f"{at(ios[-1].us)}{names[0]} close"], f"fio version {version} iolog")


def biosnoop(ios):
    rows = (
        f"{_seconds(i.us + i.latency_us):<11} {i.process:<14} {i.pid:<7} nvme{i.device}n1 "
        f"{i.letter} {i.offset // 512:<10} {i.size:<7} {i.latency_us / 1000:7.3f}"
        for i in sorted(ios, key=lambda i: i.us + i.latency_us)
    )
    return _text(rows, "TIME(s)     COMM           PID     DISK      T SECTOR     BYTES  LAT(ms)")


def block_events(ios, stages="QDC"):
    """(nanoseconds, letter, I/O) in the order of time."""
    events = []
    for io in ios:
        at = 1000 * io.us + 5000
        times = {"A": at - 900, "Q": at - 700, "D": at, "C": at + 1000 * io.latency_us}
        events += [(times[stage], stage, io) for stage in stages]
    return sorted(events, key=lambda event: event[0])


def blkparse(events):
    lines = []
    for number, (ns, stage, io) in enumerate(events):
        flags = {"read": "RA", "write": "WFS", "trim": "DS", "flush": "FN"}[io.op]
        place = f"{io.offset // 512} + {io.size // 512} "
        if not io.size:
            place = "0 " if stage == "C" else ""
        pid, name = (77, "kworker/0:1H") if stage == "D" else (io.pid, io.process)
        tail = {"A": "<- (8,1) 2048", "C": "[0]", "R": "[0]"}.get(stage, f"[{name}]")
        lines.append(
            f"  8,{16 * io.device:<3} {number % 2:2} {number:8} {ns // 10**9:5}.{ns % 10**9:09} "
            f"{pid:5} {stage:>2} {flags:>3} {place}{tail}"
        )
    return _text(lines)


def blk_record(ns, action, io, pid=0, payload=b"", order="<"):
    device = 8 << 20 | 16 * io.device
    values = (0x65617407, 0, ns, io.offset // 512, io.size, action, pid, device, 0, 0, len(payload))
    return np.array(values, BLK_RECORD.newbyteorder(order)).tobytes() + payload


def blktrace(events, cpus=1, order="<"):
    """The bytes of each CPU's file. As in the kernel, a process is named once, on one CPU."""
    stages = {"A": BLK_REMAP, "Q": BLK_QUEUE, "M": BLK_MERGE}
    stages |= {"D": BLK_ISSUE, "R": BLK_REQUEUE, "C": BLK_COMPLETE}
    ops = {"read": BLK_READ, "write": BLK_WRITE, "trim": BLK_WRITE | BLK_DISCARD}
    files, named = [bytearray() for _ in range(cpus)], set()
    for number, (ns, stage, io) in enumerate(events):
        file = files[number % cpus]
        if io.process not in named:
            named.add(io.process)
            file += blk_record(ns, BLK_NOTIFY, io, io.pid, io.process.encode() + b"\0", order)
        action = stages[stage] | ops.get(io.op, BLK_READ | BLK_FLUSH)
        pid = 77 if stage == "D" else io.pid
        file += blk_record(ns, action, io, pid, bytes(16 if stage == "A" else 0), order)
    return [bytes(file) for file in files]
