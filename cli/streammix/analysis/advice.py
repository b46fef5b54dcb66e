"""What to try against each cause, as exactly as a run's clues allow."""

import math
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from streammix import units
from streammix.analysis.stages import Name

# SPDK counts the time in which it sends its answers as idle, so a full core shows less than 100%.
FULL_CORE = 0.7
# Other work that keeps a thread from its CPU for this share of the time slows it.
CPU_TAKEN = 0.1
_LOSSY = 0.001
_MOST_DEPTH = 4096


class Network(Struct, frozen=True, kw_only=True):
    """What TCP knows of a path."""

    min_rtt_us: float | None = None
    rtt_us: float | None = None
    retransmits: int = 0
    out_of_order: int = 0
    window_limited_s: float = 0
    saturated_share: float | None = None


class Pool(Struct, frozen=True):
    """One of SPDK's pools of buffers, and how many the largest I/O takes."""

    option: str
    count: int
    per_io: int

    def enough_for(self, depth: int | None) -> int:
        """With more buffers for every I/O that can be outstanding, none waits."""
        more = (depth or self.count) * self.per_io
        return (
            _power_of_two(self.count + more + 1) - 1
        )  # DPDK's rings hold one less than their size


class Clues(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What advice rests on, beside the stages. `seen` says how far we saw into the target.

    "shared" is a target whose counts are not those of this load. `busy` has each awake core's share
    of work, if the run was long enough to tell. The I/Os spent most time in `bdev`.
    """

    seen: Literal["outside", "shared", "counters", "stages"] = "outside"
    holder: Name | None = None
    busy: list[float] = []
    sleeping_cores: int = 0
    pool: Pool | None = None
    bdev: str | None = None
    cap: str | None = None
    network: Network | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """`depth` is that of all threads, and `qd` that of each, if a flag sets it."""

    ios: int
    seconds: float
    offered_iops: float | None
    bytes_per_s: float
    sent_us: float
    depth: int | None
    wire_depth: int | None
    qd: int | None
    connections: int | None
    is_served: bool


def against(cause: Name, us: float, run: Run, clues: Clues) -> str:
    """`us` is the time that the cause took."""
    match cause:
        case "initiator":
            return "give it more --threads, or idle --cpus"
        case "queue":
            return _depth(us, run)
        case "network":
            return _network(us, run, clues.network)
        case "target_cpu":
            return _cores(run, clues)
        case "target_buffers":
            return _buffers(run, clues.pool)
        case "qos":
            limit = f"{clues.cap} on {clues.bdev}" if clues.cap else "it"
            return f"raise {limit} with bdev_set_qos_limit"
        case "backend":
            return f"look at {clues.bdev or 'its disks'}, as no transport option will help"
    return {
        "outside": "give --rpc to see inside an SPDK target",
        "shared": "its counters cannot say more, as they are not of this load alone",
        "counters": "run streammix_tgt in place of nvmf_tgt to see inside it",
        "stages": "its own clocks do not show where",
    }[clues.seen]


def _power_of_two(least: float) -> int:
    return 1 << max(math.ceil(least) - 1, 0).bit_length()


def _depth(waited_us: float, run: Run) -> str:
    """By Little's law, with room for chance; a burst needs as much more as it waited."""
    depth = run.wire_depth or run.depth or 1
    usual = (run.offered_iops or 0) * run.sent_us / 1e6
    burst = depth * (1 + waited_us / run.sent_us) if run.is_served and run.sent_us else 0
    needed = max(2 * depth, 1.5 * usual + 4 * math.sqrt(usual), burst)
    if run.depth and depth < run.depth:
        size = min(_power_of_two(needed / (run.connections or 1) + 1), _MOST_DEPTH)
        return (
            f"the target's queues hold only {depth:,} of its {run.depth:,} I/Os, so raise "
            f"max_queue_depth to {size}, or give more --connections"
        )
    if run.qd:
        return f"give --qd {min(_power_of_two(run.qd * needed / depth), _MOST_DEPTH)}"
    return f"raise the depth {_power_of_two(needed / depth)}-fold"


def _network(us: float, run: Run, tcp: Network | None) -> str:
    rate = f"{units.number(run.bytes_per_s / 1e6)} MB/s"
    if not tcp:
        return f"look at the fabric, and whether a link is full at {rate}"
    if (lost := tcp.retransmits + tcp.out_of_order) > _LOSSY * run.ios:
        return f"{units.plural(lost, 'packet')} came late or twice, so find where they are lost"
    if tcp.window_limited_s > 0.1 * run.seconds:
        return "the target's TCP window was full, so raise its recv_buf_size or --connections"
    if (tcp.saturated_share or 0) > 0.5:
        return f"a link is full at {rate}, so use a faster one, or more paths"
    if (tcp.min_rtt_us or 0) > us / 2:
        return f"a round trip takes {units.latency(tcp.min_rtt_us)}, so shorten the way"
    if (tcp.rtt_us or 0) > min(us, run.sent_us) / 2:
        return f"packets queue on the way, so a link is probably full at {rate}"
    return f"TCP's round trips are short, so look for a proxy, or a link that is full at {rate}"


def _cores(run: Run, clues: Clues) -> str:
    full = sum(share >= FULL_CORE for share in clues.busy)
    if not clues.busy:
        return "give the target more cores, or CPUs of its own"
    if not full:
        return "its cores are not full, so look for other work there, and give it CPUs of its own"
    if full < len(clues.busy):
        count = max(2 * (run.connections or 1), len(clues.busy))
        return f"only {full} of its {len(clues.busy)} cores are full, so use {count} connections"
    how = "nvmf_tune_set_scheduler --cores" if clues.sleeping_cores else "-m"
    cores = "core is" if full == 1 else f"{full} cores are"
    return f"its {cores} full, so give it {2 * full} cores ({how}), with a connection for each"


def _buffers(run: Run, pool: Pool | None) -> str:
    if not pool:
        return "raise iobuf's large_pool_count"
    enough = pool.enough_for(run.wire_depth or run.depth)
    return f"raise iobuf's {pool.option} from {pool.count} to {enough}"
