"""From files to their analysis: the readers and the two passes, put together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import polars as pl

from streammix.errors import BadInput, RunFailed
from streammix.traces.analysis import means, passes
from streammix.traces.analysis.playlist import Playlist
from streammix.traces.analysis.trace import Request, Trace
from streammix.traces.events import SECOND, Catalog
from streammix.traces.formats import columns, detect, intervals
from streammix.traces.formats.source import Source, open_source
from streammix.watch import Watcher

Other = TypeVar("Other")


def read(
    files: Sequence[str],
    given_columns: str | None,
    request: Request,
    catalog: Catalog,
    watcher: Watcher,
    playlist: Playlist | None,
    if_no_trace: Callable[[Source], Other | None],
) -> Trace | Other:
    """`if_no_trace` sees each file first, and its answer, if it has one, is the result."""
    given = columns.parse(given_columns) if given_columns else None
    loader = passes.Loader(request, catalog)
    size = sum(Path(file).stat().st_size for file in files if Path(file).is_file())
    with loader.events, _with_threads():
        advance = watcher.stage("reading", size or None)
        for file in files:
            with open_source(file, advance) as source:
                if other := if_no_trace(source):
                    return other
                if not given and (log := of_log(source, request, catalog)):
                    if len(files) > 1:
                        raise BadInput(
                            f"{source.name} is a log; import it alone, or join logs with cat"
                        )
                    return log
                loader.add(source.name, *detect.events(source, catalog, given))
                _note_cut(source, catalog)
        try:
            return passes.analyse(loader, request, catalog, watcher, playlist)
        finally:
            _note_losses(catalog)


def of_log(source: Source, request: Request, catalog: Catalog) -> Trace | None:
    """None, with nothing read, for a file that is no log of iostat or sar."""
    step_s = request.step_ns / SECOND if request.step_ns else None
    if not (log := intervals.read(source, catalog, request.devices, step_s)):
        return None
    if catalog.wanted_processes:
        raise BadInput(f"--process needs a trace, and {log.format}'s log names no processes")
    _note_cut(source, catalog)
    _note_losses(catalog)
    return means.analyse(log, request)


@contextmanager
def _with_threads() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PanicException, RuntimeError) as error:
        if "thread" not in str(error):
            raise
        raise RunFailed("cannot start a thread; raise ulimit -v or ulimit -u") from None


def _note_cut(source: Source, catalog: Catalog) -> None:
    if source.is_cut:
        catalog.warn(f"{source.name}: the compressed data is cut off; read up to there")


def _note_losses(catalog: Catalog) -> None:
    for reason, count in (+catalog.skipped).items():
        catalog.warn(f"left out {reason}: {count:,}")
    if catalog.lost:
        catalog.doubt(
            "trace_lost", f"the tracer lost {catalog.lost:,} samples, so the load was higher"
        )
