"""A draft as the engine's own code plays it, so that a fit's error is measured and not assumed."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from streammix import native
from streammix.errors import RunFailed
from streammix.traces.analysis import reuse
from streammix.traces.events import Floats
from streammix.traces.workload import Stream


def _sample(*arguments: object, given: bytes = b"") -> bytes:
    done = subprocess.run(
        [native.describe(), *map(str, arguments)], input=given, capture_output=True
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise RunFailed(f"the engine cannot play the fitted workload: {cause}")
    return done.stdout


def reuse_of(draft: Path, streams: Sequence[Stream], ios: int, part: float) -> reuse.Reuse:
    """Of that part of a run of so many I/Os. Its groups are the streams' places."""
    flag = "--timeline" if draft.suffix == ".csv" else "--mix-file"
    rows = np.frombuffer(_sample(flag, draft, "--addresses", ios, part), np.int64).reshape(-1, 3)
    offsets, sizes, places = rows.T
    is_sequential = np.array(["rand" not in stream.pattern for stream in streams])[places]
    sampler = reuse.Sampler(reuse.FAIR)
    sampler.add(reuse.Accesses(offsets, sizes, np.zeros_like(sizes), places, is_sequential))
    if not (found := sampler.result()):
        raise RunFailed("the streams that are kept have too few reads and writes to fit")
    return found


def due_by_period(setting: str, ios: Floats, cells: int) -> list[Floats]:
    """For periods of so many I/Os: each cell in which some fall due, and their number."""
    data = _sample("--mix", f"flush:1,{setting}", "--bursts", len(ios), cells, given=ios.tobytes())
    rows = np.frombuffer(data).reshape(-1, 3)
    return np.split(rows[:, 1:], np.searchsorted(rows[:, 0], np.arange(1, len(ios))))
