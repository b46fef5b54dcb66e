"""Traces, Iometer and Vdbench files, and live devices, to workloads."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from streammix import units
from streammix.errors import BadInput, RunFailed, cannot
from streammix.files import check_output, replacing, write_file
from streammix.text import printable
from streammix.traces import capture, reading, reduction, workload
from streammix.traces.analysis import sequential
from streammix.traces.analysis.playlist import Playlist
from streammix.traces.analysis.sorter import scratch_folder
from streammix.traces.analysis.trace import Request, Trace
from streammix.traces.events import SECTOR, Catalog, NoIo, nanoseconds
from streammix.traces.fitting.fit import fit
from streammix.traces.formats import definitions, detect
from streammix.traces.formats.source import Source
from streammix.traces.outputs import habits, replay, summary, timeline
from streammix.traces.workload import Definition
from streammix.watch import Watcher

_OUTPUTS = ("mix", "timeline", "replay", "map")
_ONLY_FOR_TRACES = ("timeline", "replay", "map", "fit", "keep_range", "qd", "process", "device")
_FILTERS_OF_TIME = ("start", "end", "busiest", "max_idle")
_FLAGS = {"start": "--from", "end": "--to"}


@dataclass(frozen=True)
class Options:
    """The flags of `streammix import`. Times are in seconds, shares from 0 to 1."""

    columns: str | None = None
    name: str | None = None
    skip_bad_rows: bool = False
    block_size: int | None = None
    device: Sequence[str] = ()
    process: Sequence[str] = ()
    start: float | None = None
    end: float | None = None
    busiest: float | None = None
    max_idle: float | None = None
    top: int | None = None
    min_share: float = 0
    cover: float | None = None
    keep_range: bool = False
    fit: bool = False
    window: int = sequential.WINDOW
    step: float | None = None
    qd: int | None = None
    mix: Path | None = None
    timeline: Path | None = None
    replay: Path | None = None
    map: Path | None = None

    @property
    def outputs(self) -> dict[str, Path]:
        return {name: path for name in _OUTPUTS if (path := getattr(self, name))}


@dataclass(frozen=True)
class Imported:
    summary: dict[str, object]  # as --json prints it
    text: str


def import_files(paths: Sequence[str], options: Options, watcher: Watcher) -> Imported:
    with _catalog(options, watcher) as catalog:
        files = detect.expand(paths, catalog)
        more = f" and {units.plural(len(files) - 1, 'more file')}" if len(files) > 1 else ""
        return _import(files, Path(files[0]).name + more, options, catalog, watcher)


def capture_device(
    device: Path,
    seconds: float,
    keep: Path | None,
    options: Options,
    watcher: Watcher,
    sample_bytes: int | None = None,
) -> Imported:
    """Records into `keep`, or into a folder that goes once it has been imported.

    With `sample_bytes`, it then reads so much of the device, to measure how its data reduces.
    """
    _check(options)
    if not seconds:
        raise BadInput("--runtime must be more than 0")
    capture.check(device)
    folder = _new_folder(keep)
    with _catalog(options, watcher) as catalog:
        if folder.stat().st_dev == device.stat().st_rdev:
            catalog.warn(f"{folder} is on {device}, so the record has its own writes; see --keep")
        is_used_up = False
        try:
            files = capture.record(device, seconds, folder, watcher, catalog.warn)
            data = reduction.measure(device, sample_bytes, watcher) if sample_bytes else None
            imported = _import(files, str(device), options, catalog, watcher, data)
            is_used_up = True
            return imported
        except NoIo:
            is_used_up = not catalog.skipped
            raise RunFailed(f"{device} had no I/O while it was recorded") from None
        finally:  # a recording cannot be made again
            if not is_used_up and any(file.stat().st_size for file in folder.iterdir()):
                catalog.warn(f"the record is kept: streammix import {folder}")
            elif not keep:
                shutil.rmtree(folder, ignore_errors=True)


def _new_folder(wanted: Path | None) -> Path:
    try:
        if not wanted:
            return Path(tempfile.mkdtemp(prefix="streammix-capture-", dir=scratch_folder()))
        wanted.mkdir(parents=True, exist_ok=True)
        if any(wanted.iterdir()):
            raise BadInput(f"--keep {wanted}: the folder is not empty")
        return wanted
    except OSError as error:
        raise cannot(f"record into {error.filename}", error) from error


@contextmanager
def _catalog(options: Options, watcher: Watcher) -> Iterator[Catalog]:
    """Its warnings may explain a failure, and so are passed on in any case."""
    catalog = Catalog(tuple(options.process), options.skip_bad_rows, options.block_size)
    try:
        yield catalog
    finally:
        watcher.status("")
        for warning in catalog.warnings:
            watcher.warn(warning)


def _check(options: Options, inputs: Sequence[str] = ()) -> None:
    """Refuse now what would otherwise fail after a long read or a recording."""
    if options.step is not None and options.step < 0.001:
        raise BadInput("--step must be 1ms or more")
    if options.end is not None and options.end <= (options.start or 0):
        raise BadInput("--to must be later than --from")
    if options.fit and options.keep_range:
        raise BadInput("--fit makes addresses of its own; leave out --keep-range")
    if 0 in (options.busiest, options.max_idle):
        raise BadInput("--busiest and --max-idle must be more than 0")
    taken: dict[Path, str] = {}
    for name, path in options.outputs.items():
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise BadInput(f"--{name} {path}: {cause}")
        check_output(path, (Path("/dev/stdin" if file == "-" else file) for file in inputs))
        if (other := taken.setdefault(path.resolve(), name)) != name:
            raise BadInput(f"--{name} {path}: that file is the output of --{other}")


def _choice(options: Options) -> workload.Choice:
    return workload.Choice(options.top, options.min_share, options.cover)


def _request(options: Options) -> Request:
    return Request(
        choice=_choice(options),
        step_ns=nanoseconds(options.step),
        for_timeline=bool(options.timeline),
        needs_depth=bool(options.timeline) and not options.qd,
        window=options.window,
        devices=tuple(options.device),
        from_ns=nanoseconds(options.start),
        to_ns=nanoseconds(options.end),
        busiest_ns=nanoseconds(options.busiest),
        max_idle_ns=nanoseconds(options.max_idle),
        for_replay=bool(options.replay),
        keep_range=options.keep_range,
        for_fit=options.fit,
    )


def _import(
    files: list[str],
    title: str,
    options: Options,
    catalog: Catalog,
    watcher: Watcher,
    data: reduction.Reduction | None = None,
) -> Imported:
    _check(options, files)
    definition = partial(_definition, len(files), options, catalog)
    playlist = Playlist()
    with playlist.entries:
        wanted = playlist if options.replay else None
        trace = reading.read(
            files, options.columns, _request(options), catalog, watcher, wanted, definition
        )
        if isinstance(trace, Definition):
            return _write_definition(trace, title, options, catalog)
        if options.replay:
            replay.write(options.replay, trace, playlist, watcher, catalog.warn)
    if data:
        trace = replace(trace, settings=tuple(data.settings))
    fits = _fits(trace, options, watcher) if options.fit else {}
    found = _write_trace(trace, fits, title, options, catalog)
    if not data:
        return found
    return Imported(found.summary | {"reduction": asdict(data)}, f"{data}\n\n{found.text}")


def _definition(
    file_count: int, options: Options, catalog: Catalog, source: Source
) -> Definition | None:
    if not (read := detect.definition_reader(source)):
        if options.name:
            raise BadInput(
                f"--name is for Iometer's and Vdbench's files, and {source.name} is neither"
            )
        return None
    if file_count > 1:
        raise BadInput(f"{source.name} defines a workload by itself; import it alone")
    for name in (*_ONLY_FOR_TRACES, *_FILTERS_OF_TIME):
        if getattr(options, name):
            flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
            raise BadInput(f"{flag} needs a trace, but {source.name} only defines a mix")
    notes = definitions.Notes()
    found = read(source.name, definitions.all_lines(source), options.name, notes)
    catalog.warnings += notes
    return found


def _write_definition(
    found: Definition, title: str, options: Options, catalog: Catalog
) -> Imported:
    _check(options, found.included)
    streams = _choice(options).of(found.streams, 0)
    origin = printable(f"{title}, {found.format}'s {found.name!r}")
    if options.mix:
        write_file(options.mix, workload.mix_text(streams, origin, found.settings))
    heading = "\n".join([origin, *found.settings])
    text = f"{heading}\n\n{summary.streams_text(streams, len(found.streams))}{_written(options)}"
    return Imported(summary.definition_json(found, streams, catalog), text)


def _fits(trace: Trace, options: Options, watcher: Watcher) -> habits.Fits:
    """A timeline's streams come and go, so it is fitted by itself."""

    def write_mix(path: Path, draft: Trace) -> None:
        write_file(path, workload.mix_text(draft.streams, "", draft.settings))

    def write_timeline(path: Path, draft: Trace) -> None:
        with replacing(path) as out:
            timeline.write(out, draft, 1, lambda _: None)

    fits = {}
    if options.mix or not options.timeline:
        fits["mix"] = fit(trace, False, write_mix, watcher)
    if options.timeline:
        fits["timeline"] = fit(trace, True, write_timeline, watcher)
    return fits


def _write_trace(
    trace: Trace, fits: habits.Fits, title: str, options: Options, catalog: Catalog
) -> Imported:
    if catalog.untimed:
        catalog.warn(f"no IOPS or steps, since {catalog.untimed}")
    if odd := [stream for stream in trace.all_streams if stream.size % SECTOR]:
        catalog.warn(
            f"{odd[0].size:,} bytes is no block size; {sum(s.share for s in odd):.1%} of the I/Os "
            "have such sizes, and run only with stream_round=up"
        )
    is_for_a_mix = options.mix or options.timeline or options.map or not options.outputs
    for warning in habits.misses(fits) if fits or not is_for_a_mix else habits.loss(trace):
        catalog.warn(warning)
    if options.timeline:
        with replacing(options.timeline) as out:
            timeline.write(out, fits["timeline"].trace if fits else trace, options.qd, catalog.warn)
    if options.mix:
        origin = f"{title} ({trace.format}, {trace.ios:,} I/Os)"
        mix = fits["mix"].trace if fits else trace
        write_file(options.mix, workload.mix_text(mix.streams, origin, mix.settings))
    if options.map:
        from streammix.traces.outputs import stream_map  # Plotly is slow to load

        write_file(options.map, stream_map.html(trace, title, catalog.warnings, fits))
    shown = workload.DEFAULT_TOP if fits else None
    text = summary.trace_text(trace, shown) + habits.text(trace, fits) + _written(options)
    return Imported(summary.trace_json(trace, catalog) | habits.json(trace, fits), text)


def _written(options: Options) -> str:
    paths = printable(", ".join(map(str, options.outputs.values())))
    return f"\nWrote {paths}." if paths else "\nTo keep them, add --mix FILE.mix."
