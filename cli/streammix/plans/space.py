"""What is worth trying on a target, given the I/O that it got in a first run (docs/tune.md)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from streammix import units
from streammix.analysis.advice import Pool
from streammix.analysis.figures import Stream
from streammix.analysis.stages import Name
from streammix.plans.schema import Profile, Setting
from streammix.plans.settings import nested, overlaid

Goal = Literal["iops", "p99", "cores"]

AS_FOUND = "as found"
_AT_CREATION = {
    "TCP": {"c2h_success"},
    "RDMA": {"in_capsule_data_size", "no_srq", "no_wr_batching"},
}
_MOST_VALUES = 3
_LEAST_SHARE = 0.02
# SPDK takes at most this many buffers for one I/O.
_UNITS_PER_IO = 16
# Short, so that the scheduler has settled when a run's ramp ends.
_DYNAMIC = {"name": "dynamic", "period": 100_000}


class Option(Struct, frozen=True):
    """The first value is the target's own. `guess` is the one that the workload suggests."""

    name: str
    values: list[Setting]
    guess: int = 0
    needs_restart: bool = False


@dataclass(frozen=True)
class Facts:
    """`depth` is that of one connection. `most_cores` is 0 if the target cannot be restarted.

    A target `is_media_bound` if its back end or a rate limit takes nearly all of the time.
    """

    streams: Sequence[Stream]
    depth: int
    connections: int
    transport: str
    profile: Profile
    cores: Sequence[int]
    most_cores: int
    cause: Name | None = None
    pool: Pool | None = None
    is_media_bound: bool = False


def options_for(facts: Facts, goal: Goal) -> list[Option]:
    found = [*_transport(facts), *_sockets(facts), *_scheduler(facts, goal), *_cores(facts, goal)]
    if facts.is_media_bound:  # only more I/Os at once can get more from it
        found = [option for option in found if option.name == "max_queue_depth"]
    found += _buffers(facts)
    return [o for o in found if len(o.values) > 1 and (facts.most_cores or not o.needs_restart)]


def setting_of(options: Sequence[Option], choice: Sequence[int]) -> Setting:
    values = [option.values[i] for option, i in zip(options, choice, strict=True) if i]
    profile: Profile = {}
    for value in values:
        profile = overlaid(profile, value.changes)
    return Setting(
        name=", ".join(value.name or "" for value in values) or AS_FOUND,
        cores=next((value.cores for value in values if value.cores), None),
        profile=profile,
    )


def _option(
    path: tuple[str, ...], now: Any, others: Sequence[Any], is_likely: bool = False
) -> Option:
    values = [
        Setting(name=f"{path[-1]}={str(value).lower()}", profile=nested(path, value))
        for value in dict.fromkeys([now, *others])
    ]
    needs_restart = path[0] != "transports" or path[-1] in _AT_CREATION[path[1]]
    return Option(path[-1], values, len(values) - 1 if is_likely else 0, needs_restart)


def _sizes(streams: Sequence[Stream], above: int, up_to: int) -> list[int]:
    """The commonest in that range, and the largest that is not rare, in whole sectors."""
    ios: Counter[int] = Counter()
    for stream in (stream for stream in streams if stream.ios):
        ios[-(-(stream.size or stream.bytes // stream.ios) // 512) * 512] += stream.ios
    least = _LEAST_SHARE * ios.total()
    sizes = [size for size, n in ios.most_common() if above < size <= up_to and n >= least]
    return sorted({*sizes[: _MOST_VALUES - 1], max(sizes)}) if sizes else []


def _doing(facts: Facts, *verbs: str) -> list[Stream]:
    return [s for s in facts.streams if s.ios and (s.pattern or s.name).endswith(verbs)]


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _transport(facts: Facts) -> Iterator[Option]:
    now = facts.profile.get("transports", {}).get(facts.transport)
    if not now:
        return

    def option(name: str, others: Sequence[Any], is_likely: bool = False) -> Option:
        return _option(("transports", facts.transport, name), now[name], others, is_likely)

    writes = _sizes(_doing(facts, "write"), now["in_capsule_data_size"], now["max_io_size"])
    yield option("in_capsule_data_size", writes, is_likely=True)
    if now["max_queue_depth"] <= facts.depth < 32768:  # a queue holds one less than its size
        yield option("max_queue_depth", [_power_of_two(facts.depth + 1)], is_likely=True)
    largest = _UNITS_PER_IO * now.get("io_unit_size", now["max_io_size"])
    if large := _sizes(_doing(facts, "read", "write"), now["max_io_size"], largest):
        yield option("max_io_size", [_power_of_two(large[-1])], is_likely=True)
    flags = ["no_srq", "no_wr_batching"]
    if facts.transport == "TCP":
        flags = ["zcopy", "c2h_success"] if _doing(facts, "read") else ["zcopy"]
    yield from (option(name, [not now[name]]) for name in flags if name in now)


def _sockets(facts: Facts) -> Iterator[Option]:
    sock = facts.profile.get("sock", {})
    kind = sock.get("default_impl")
    if facts.transport == "TCP" and kind in sock:
        for name in ("enable_recv_pipe", "enable_quickack", "enable_zerocopy_send_server"):
            yield _option(("sock", kind, name), sock[kind][name], [not sock[kind][name]])


def _buffers(facts: Facts) -> Iterator[Option]:
    if facts.cause == "target_buffers" and (pool := facts.pool):
        enough = pool.enough_for(facts.depth * facts.connections)
        yield _option(("iobuf", pool.option), pool.count, [enough], is_likely=True)


def _scheduler(facts: Facts, goal: Goal) -> Iterator[Option]:
    """For speed, every core polls. To save CPU, they are packed, fewer, or sleep."""
    if not (now := facts.profile.get("scheduler", {}).get("name")):
        return
    others: dict[str, Profile] = {"static": {"name": "static"}}
    if goal == "cores":
        if len(facts.cores) > 1:
            others["dynamic"] = _DYNAMIC | {"cores": "all"}
        for count in [] if facts.most_cores else _fewer(len(facts.cores)):
            cores = units.cpu_list(facts.cores[:count])
            others[f"dynamic on {units.plural(count, 'core')}"] = _DYNAMIC | {"cores": cores}
        others["adaptive"] = {"name": "adaptive"}
    values = [Setting(name=f"scheduler={now}")] + [
        Setting(name=f"scheduler={name}", profile={"scheduler": scheduler})
        for name, scheduler in others.items()
        if name != now
    ]
    yield Option("scheduler", values, len(values) - 1)


def _fewer(count: int) -> list[int]:
    return sorted({count * 3 // 4, count // 2, count // 4, 1} - {0, count}, reverse=True)


def _cores(facts: Facts, goal: Goal) -> Iterator[Option]:
    """A connection is served by one core, so more cores than connections do nothing."""
    now, most = len(facts.cores), min(facts.most_cores, facts.connections)
    more = sorted({min(now * factor, most) for factor in (2, 4, 8)}) if most > now else []
    counts = [now, *(_fewer(now) if goal == "cores" else more)]
    values = [Setting(name=units.plural(count, "core"), cores=count) for count in counts]
    is_likely = facts.cause == "target_cpu" and goal != "cores"
    yield Option("cores", values, len(values) - 1 if is_likely else 0, needs_restart=True)
