"""A log of iostat or sar as a workload: the timeline that is made of it for the run."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

from streammix import files, mixes
from streammix.doubts import Doubt
from streammix.plans.replays import Cut


@dataclass(frozen=True)
class Log:
    timeline: bytes
    mix: mixes.Mix
    notes: list[str]
    doubts: list[Doubt]


def load(path: Path, cut: Cut) -> Log | None:
    """None for anything but such a log."""
    # numpy and polars are slow to load.
    from streammix.traces import reading
    from streammix.traces.analysis.trace import Request
    from streammix.traces.events import Catalog, nanoseconds
    from streammix.traces.formats.source import open_source
    from streammix.traces.outputs import timeline
    from streammix.traces.workload import Choice

    catalog, text = Catalog(), io.StringIO()
    request = Request(
        Choice(), busiest_ns=nanoseconds(cut.busiest), max_idle_ns=nanoseconds(cut.max_idle)
    )
    with open_source(str(path)) as source:
        trace = reading.of_log(source, request, catalog)
    if not trace or not trace.steps:
        return None
    timeline.write(text, trace, 1 if trace.steps.depth is None else None, catalog.warn)
    with tempfile.TemporaryDirectory(prefix="streammix-log-") as folder:
        files.write_file(made := Path(folder, path.name), text.getvalue())
        mix = mixes.read_timeline(made)
    return Log(text.getvalue().encode(), mix, catalog.notes, catalog.doubts)
