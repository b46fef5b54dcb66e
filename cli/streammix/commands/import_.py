"""streammix import: traces, or Iometer and Vdbench files, to a workload."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from streammix import page, units
from streammix.errors import BadInput
from streammix.traces import (
    analysis,
    columns,
    definitions,
    formats,
    iometer,
    sequential,
    summary,
    timeline,
    vdbench,
    workload,
)
from streammix.traces.definitions import Definition
from streammix.traces.events import SECOND, Catalog
from streammix.traces.progress import Progress
from streammix.traces.source import Source, open_source

_OUTPUTS = ("mix", "timeline", "map")
_ONLY_FOR_TRACES = ("timeline", "map", "device", "process", "start", "end", "qd", "keep_range")
_FLAGS = {"start": "--from", "end": "--to", "keep_range": "--keep-range"}


def nanoseconds(text: str) -> int:
    try:
        return round(units.parse_seconds(text) * SECOND)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least} to {most}")
        return int(text)

    return parse


def _share(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = 0
    if not 0 < value <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 2% or 95%")
    if value <= 1 and not text.endswith("%"):
        raise argparse.ArgumentTypeError(f"{text} could be {value:g}% or {100 * value:g}%; add a %")
    return value / 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a trace's files or folder; - is standard input")
    add("--columns", help=f"a CSV's columns in order, with units: {columns.ALIBABA.text}")
    add("--name", help="the Iometer access specification or the Vdbench rd to take")
    add("--skip-bad-rows", action="store_true", help="count rows that cannot be read, and go on")
    add("--device", action="append", default=[], help="only this device; may be repeated")
    add_workload_arguments(parser)


def add_workload_arguments(parser: argparse.ArgumentParser) -> None:
    """Those that capture shares."""
    add = parser.add_argument_group("output").add_argument
    add("--mix", type=Path, metavar="OUT", help="write the streams as a .mix")
    add("--timeline", type=Path, metavar="OUT", help="write the steps as a timeline (.csv)")
    add("--map", "--html", type=Path, metavar="OUT", help="write the I/O stream map (.html)")
    add("--json", action="store_true", help="print JSON in place of the table")

    add = parser.add_argument_group("streams").add_argument
    add("--top", type=_whole(0, 10**9), metavar="N", help="keep N streams (9); 0 keeps all")
    add("--min-share", type=_share, metavar="P%", help="keep the streams with this share or more")
    add("--cover", type=_share, metavar="P%", help="keep enough streams to cover this share")
    add("--keep-range", action="store_true", help="hold the streams to the trace's addresses")
    add(
        "--window",
        type=_whole(1, sequential.MAX_WINDOW),
        default=sequential.WINDOW,
        metavar="N",
        help="an I/O is sequential if it continues one of the last N (%(default)s)",
    )

    add = parser.add_argument_group("steps").add_argument
    add("--step", type=nanoseconds, default=SECOND, metavar="TIME", help="a step's length (1s)")
    add("--qd", type=_whole(1, timeline.MAX_QD), help="the timeline's depth, not the trace's own")

    add = parser.add_argument_group("filters").add_argument
    add("--process", action="append", default=[], help="only this name, pattern or pid; repeatable")
    add("--from", dest="start", type=nanoseconds, metavar="TIME", help="counted from the first I/O")
    add("--to", dest="end", type=nanoseconds, metavar="TIME", help="likewise")


def check_arguments(args: argparse.Namespace, inputs: Sequence[str] = ()) -> None:
    """Refuse now what would otherwise fail after a long read or a recording."""
    if args.step < SECOND // 1000:
        raise BadInput("--step must be 1ms or more")
    if args.end is not None and args.end <= (args.start or 0):
        raise BadInput("--to must be later than --from")
    taken = {Path(name).resolve(): "an input" for name in inputs}
    for option in _OUTPUTS:
        if path := getattr(args, option):
            if path.is_dir() or not path.parent.is_dir():
                cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
                raise BadInput(f"--{option} {path}: {cause}")
            if path.resolve() in taken:
                raise BadInput(f"--{option} {path}: that file is {taken[path.resolve()]}")
            taken[path.resolve()] = f"the output of --{option}"


def run(args: argparse.Namespace) -> int:
    catalog = Catalog(tuple(args.process), args.skip_bad_rows)
    files = formats.expand(args.files, catalog)
    check_arguments(args, files)
    more = f" and {units.plural(len(files) - 1, 'more file')}" if len(files) > 1 else ""
    return import_files(files, Path(files[0]).name + more, args, catalog)


def import_files(files: list[str], title: str, args: argparse.Namespace, catalog: Catalog) -> int:
    try:
        found = _read(files, args, catalog)
        if isinstance(found, Definition):
            output = _write_definition(found, title, args, catalog)
        else:
            output = _write_trace(found, title, args, catalog)
    finally:
        for warning in catalog.warnings:
            print(f"streammix: warning: {warning}", file=sys.stderr)
    print(output)
    return 0


def _choice(args: argparse.Namespace, default_top: int) -> workload.Choice:
    top = 0 if args.min_share or args.cover else default_top
    return workload.Choice(
        top if args.top is None else args.top, args.min_share or 0, args.cover or 1
    )


def _read(
    files: list[str], args: argparse.Namespace, catalog: Catalog
) -> analysis.Trace | Definition:
    request = analysis.Request(
        choice=_choice(args, workload.DEFAULT_TOP),
        step_ns=args.step,
        for_timeline=bool(args.timeline),
        needs_depth=bool(args.timeline) and not args.qd,
        window=args.window,
        columns=columns.parse(args.columns) if args.columns else None,
        devices=tuple(args.device),
        from_ns=args.start,
        to_ns=args.end,
        keep_range=args.keep_range,
    )
    loader = analysis.Loader(request, catalog)
    size = sum(Path(file).stat().st_size for file in files if Path(file).is_file())
    with loader.events, Progress() as progress:
        advance = progress.stage("reading", size or None)
        for file in files:
            with open_source(file, advance) as source:
                if definition := _definition(source, len(files), args, catalog):
                    return definition
                loader.read(source)
        try:
            return analysis.analyse(loader, request, catalog, progress)
        finally:
            for reason, count in (+catalog.skipped).items():
                catalog.warn(f"left out {reason}: {count:,}")


def _definition(
    source: Source, file_count: int, args: argparse.Namespace, catalog: Catalog
) -> Definition | None:
    head = source.head_lines()
    read = iometer.read if iometer.is_iometer(head) else vdbench.is_vdbench(head) and vdbench.read
    if not read:
        if args.name:
            raise BadInput(
                f"--name is for Iometer's and Vdbench's files, and {source.name} is neither"
            )
        return None
    if file_count > 1:
        raise BadInput(f"{source.name} defines a workload by itself; import it alone")
    for option in _ONLY_FOR_TRACES:
        if getattr(args, option):
            flag = _FLAGS.get(option, f"--{option}")
            raise BadInput(f"{flag} needs a trace, but {source.name} only defines a mix")
    return read(source.name, definitions.all_lines(source), args.name, catalog.warn)


def _write_definition(
    found: Definition, title: str, args: argparse.Namespace, catalog: Catalog
) -> str:
    streams = _choice(args, 0).of(found.streams)
    origin = f"{title}, {found.format}'s {found.name!r}"
    if args.mix:
        page.write_file(args.mix, workload.mix_text(streams, origin))
    if args.json:
        return json.dumps(summary.definition_json(found, streams, catalog), indent=2)
    return f"{origin}\n\n{summary.streams_text(streams, len(found.streams))}{_written(args)}"


def _write_trace(
    trace: analysis.Trace, title: str, args: argparse.Namespace, catalog: Catalog
) -> str:
    if catalog.untimed:
        catalog.warn(f"no IOPS or steps, since {catalog.untimed}")
    if args.timeline:
        with page.replacing(args.timeline) as out:
            timeline.write(out, trace, args.qd, catalog.warn)
    if args.mix:
        origin = f"{title} ({trace.format}, {trace.ios:,} I/Os)"
        page.write_file(args.mix, workload.mix_text(trace.streams, origin))
    if args.map:
        from streammix.traces import stream_map  # Plotly is slow to load

        page.write_file(args.map, stream_map.html(trace, title, catalog.warnings))
    if args.json:
        return json.dumps(summary.trace_json(trace, catalog), indent=2)
    return summary.trace_text(trace) + _written(args)


def _written(args: argparse.Namespace) -> str:
    paths = [str(path) for option in _OUTPUTS if (path := getattr(args, option))]
    return f"\nWrote {', '.join(paths)}." if paths else "\nTo keep them, add --mix FILE.mix."
