"""The doubts that a run's paths raise: one that was down, the fence, and whose target it is."""

from collections.abc import Iterator, Sequence

from streammix import units
from streammix.doubts import Doubt
from streammix.plans import places
from streammix.runner.engine_report import Group

# A job that stood still for less than this share of its time offered nearly all of its load.
_NOTABLE_PAUSE = 0.01


def doubts(groups: Sequence[Group]) -> Iterator[Doubt]:
    paths = [path for group in groups for one in group.namespaces for path in one.paths]
    if unused := [places.portal(path.name) for path in paths if not (path.connected or path.ios)]:
        more = f", like {len(set(unused)) - 1} more" if len(set(unused)) > 1 else ""
        yield Doubt("path", f"the path {unused[0]} was down and took no I/O{more}")
    pauses = [g.fence.pause_s for g in groups if g.fence.pause_s > _NOTABLE_PAUSE * g.runtime_s]
    if pauses:
        yield Doubt(
            "fence",
            f"the load stood still for {units.pause(max(pauses))} so that no old write could land "
            "on a newer one (nvmf_fence), and the figures leave that time out",
        )
    on_spdk = [g for g in groups if any(path.spdk for one in g.namespaces for path in one.paths)]
    causes = []
    if any(stream.fua and stream.ios for group in on_spdk for stream in group.streams):
        causes.append("ignores FUA")
    if any(map(_flushes, on_spdk)):
        causes.append("by default passes no flush on to NVMe drives or logical volumes")
    if causes:
        yield Doubt(
            "durability",
            f"SPDK's target {' and '.join(causes)}, so durable writes may look cheaper than they "
            "are",
        )


def _flushes(group: Group) -> bool:
    """As part of its load, and not just once at its end."""
    at_the_end = (group.jobs or 1) * len(group.namespaces)
    if group.flushes and group.flushes.ios > at_the_end:
        return True
    return any(stream.pattern == "flush" and stream.ios for stream in group.streams)
