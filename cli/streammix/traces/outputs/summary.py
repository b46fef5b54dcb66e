"""What an import found, as JSON and as text."""

from collections.abc import Sequence

import msgspec
import numpy as np

from streammix import units
from streammix.traces.analysis.trace import Trace
from streammix.traces.events import SECOND, Catalog, listed
from streammix.traces.outputs import habits, timeline
from streammix.traces.workload import Definition, Stream

FORMAT = 1


def _streams_json(streams: Sequence[Stream], found: int) -> dict[str, object]:
    return {
        "streams_found": found,
        "covered": min(1.0, round(sum(stream.share for stream in streams), 12)),
        "streams": [
            {"name": s.name, "size": s.size, "pattern": s.pattern, "ios": s.ios, "share": s.share}
            | ({"keys": s.keys} if s.keys else {})
            for s in streams
            if s.size
        ],
    }


def depth_range(trace: Trace) -> dict[str, int] | None:
    """Over the steps that have I/O."""
    depths = timeline.depths(trace.steps) if trace.steps else None
    if depths is None:
        return None
    busy = np.sort(depths[depths > 0])
    return {"min": int(busy[0]), "median": int(busy[len(busy) // 2]), "max": int(busy[-1])}


def trace_json(trace: Trace, catalog: Catalog) -> dict[str, object]:
    return {
        "format": FORMAT,
        "source": trace.format,
        "devices": trace.devices,
        "ios": trace.ios,
        "flushes": trace.flushes,
        "flush_share": trace.flushes / (trace.ios + trace.flushes),
        "filtered": trace.filtered,
        "from_s": trace.from_s,
        "idle_cut_s": trace.idle_cut_s,
        "skipped": dict(+catalog.skipped),
        "seconds": trace.seconds,
        "iops": trace.iops,
        "step_s": trace.steps.step_ns / SECOND if trace.steps else None,
        "qd": depth_range(trace),
        "span": trace.span and {"start": trace.span[0], "end": trace.span[1]},
        **_streams_json(trace.streams, len(trace.all_streams)),
        "doubts": msgspec.to_builtins(catalog.doubts),
        "warnings": catalog.warnings,
    }


def definition_json(found: Definition, kept: list[Stream], catalog: Catalog) -> dict[str, object]:
    return {
        "format": FORMAT,
        "source": found.format,
        "name": found.name,
        "ios": None,
        **_streams_json(kept, len(found.streams)),
        "warnings": catalog.warnings,
    }


def facts(trace: Trace) -> dict[str, str]:
    """The headline figures, for the terminal and for the map."""
    reads = sum(s.ios or 0 for s in trace.all_streams if s.pattern.endswith("read")) / trace.ios
    found = {"I/Os": f"{trace.ios:,}", "Reads": f"{reads:.1%}", "Flushes": f"{trace.flushes:,}"}
    if trace.filtered:
        found["Filtered out"] = f"{trace.filtered:,}"
    if trace.from_s:
        found["From"] = f"{trace.from_s:,.3f} s"
    if trace.idle_cut_s:
        found["Idle, cut"] = units.duration(trace.idle_cut_s)
    if trace.seconds and trace.iops:
        found["Length"] = units.duration(trace.seconds)
        found["Mean IOPS"] = units.number(trace.iops)
    if depth := depth_range(trace):
        found["Queue depth"] = "{min} to {max}, median {median}".format(**depth)
    if trace.span:
        found["Addresses"] = " to ".join(map(units.bytes_text, trace.span))
    return found | habits.facts(trace)


def origin(trace: Trace) -> str:
    noun = "device" if len(trace.devices) == 1 else f"{len(trace.devices):,} devices, summed:"
    return trace.format + (f", {noun} {listed(trace.devices, 6)}" if trace.devices else "")


def coverage(streams: Sequence[Stream], found: int) -> str:
    cover = sum(stream.share for stream in streams)
    if len(streams) < found:
        cover = min(cover, 0.999)  # never "100.0%" with a stream left out
    kept = f"{len(streams):,} of {units.plural(found, 'stream')}"
    return f"Kept {kept}, covering {cover:.1%} of the I/Os."


def streams_text(streams: Sequence[Stream], found: int, shown: int | None = None) -> str:
    width = max(len(stream.name + stream.keys) for stream in streams[:shown])
    has_counts = streams[0].ios is not None
    lines = [f"{'Stream':<{width}}    Share" + (f" {'I/Os':>14}" if has_counts else "")]
    for stream in streams[:shown]:
        count = f" {stream.ios:>14,}" if has_counts else ""
        lines.append(f"{stream.name + stream.keys:<{width}} {stream.share:>8.2%}{count}")
    if shown and len(streams) > shown:
        lines.append(f"and {len(streams) - shown:,} more")
    return "\n".join([*lines, "", coverage(streams, found)])


def trace_text(trace: Trace, shown: int | None) -> str:
    headline = {"Trace": origin(trace)} | facts(trace)
    lines = [f"{name:<13}{value}" for name, value in headline.items()]
    return "\n".join([*lines, "", streams_text(trace.streams, len(trace.all_streams), shown)])
