"""A trace as a workload: the file that the engine plays, made for the run if need be."""

import logging
import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from streammix import mixes
from streammix.doubts import Doubt
from streammix.errors import BadInput
from streammix.text import printable
from streammix.watch import Watcher

if TYPE_CHECKING:
    from streammix.traces.analysis.trace import Request

_log = logging.getLogger(__name__)
_SILENT_BYTES = 20 << 20


@dataclass(frozen=True)
class Cut:
    """A test's keys that say how to read a trace, and which part of it."""

    columns: str | None = None
    busiest: float | None = None
    max_idle: float | None = None

    def request(self, for_replay: bool) -> "Request":
        # numpy and polars are slow to load.
        from streammix.traces.analysis.trace import Request
        from streammix.traces.events import nanoseconds
        from streammix.traces.workload import Choice

        return Request(
            Choice(),
            for_replay=for_replay,
            busiest_ns=nanoseconds(self.busiest),
            max_idle_ns=nanoseconds(self.max_idle),
        )


WHOLE = Cut()


@dataclass(frozen=True)
class Replay:
    path: Path
    found: mixes.Replay
    notes: list[str]
    doubts: list[Doubt]
    is_scratch: bool = False  # then the file goes when this does
    whole_s: float | None = None  # of the trace that it was cut from

    @property
    def name(self) -> str:
        """Its last bytes are a checksum of the rest."""
        with self.path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            return f"trace-{file.read().hex()}.replay"

    def keep_in(self, folder: Path) -> None:
        """One that was made for the run stays with the results; the user's own gets a link."""
        place = folder / self.name
        if place.resolve() == self.path:  # it may be the very file, kept here by an earlier run
            return
        if not self.is_scratch:
            place.unlink(missing_ok=True)
            place.symlink_to(self.path)
        elif not place.exists():
            draft = place.with_suffix(".part")
            shutil.copyfile(self.path, draft)
            draft.replace(place)


def load(path: Path, cut: Cut) -> Replay:
    if mixes.is_replay(path):
        if cut != WHOLE:
            raise BadInput(f"{path} is imported already; give these flags to streammix import")
        return Replay(path.resolve(), mixes.read_replay(path), [], [])

    # numpy and polars are slow to load.
    from streammix.traces import reading
    from streammix.traces.analysis.playlist import Playlist
    from streammix.traces.analysis.sorter import scratch_folder
    from streammix.traces.events import Catalog
    from streammix.traces.formats import detect
    from streammix.traces.formats.source import Source
    from streammix.traces.outputs import replay

    def refuse_definition(source: Source) -> None:
        if detect.definition_reader(source):
            raise BadInput(f"{path} is Iometer's or Vdbench's; run the mix of streammix import")

    catalog, playlist, watcher = Catalog(), Playlist(), Watcher()
    files = detect.expand([str(path)], catalog)
    if sum(os.path.getsize(file) for file in files if os.path.isfile(file)) > _SILENT_BYTES:
        _log.info(f"reading {printable(str(path))}; `import --replay` does this once for all runs")
    request = cut.request(for_replay=True)
    with playlist.entries:
        trace = reading.read(
            files, cut.columns, request, catalog, watcher, playlist, refuse_definition
        )
        assert trace
        with ExitStack() as undo:
            folder = tempfile.mkdtemp(prefix="streammix-replay-", dir=scratch_folder())
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            made = Path(folder, "trace.replay")
            replay.write(made, trace, playlist, watcher, catalog.warn)
            found = Replay(
                made,
                mixes.read_replay(made),
                catalog.notes,
                catalog.doubts,
                is_scratch=True,
                whole_s=trace.whole_s,
            )
            weakref.finalize(found, undo.pop_all().close)
    return found
