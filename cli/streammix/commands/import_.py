"""streammix import: traces, or Iometer and Vdbench files, to a workload."""

import argparse
import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from streammix import units
from streammix.api import importing
from streammix.commands.console import Console
from streammix.traces.analysis import sequential
from streammix.traces.formats import columns
from streammix.traces.outputs import timeline


def seconds(text: str) -> float:
    try:
        return units.parse_seconds(text)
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
    add("files", nargs="+", metavar="FILE", help="a trace, log or folder; - is standard input")
    add("--columns", help=f"a CSV's columns in order, with units: {columns.ALIBABA.text}")
    add("--name", help="the Iometer access specification or the Vdbench rd to take")
    add("--skip-bad-rows", action="store_true", help="count rows that cannot be read, and go on")
    add(
        "--block-size",
        type=int,
        choices=(512, 4096),
        help="the namespace's, for a trace of nvme_setup_cmd (512)",
    )
    add("--device", action="append", help="only this device; may be repeated")
    add_workload_arguments(parser)


def add_workload_arguments(parser: argparse.ArgumentParser) -> None:
    """Those that capture shares."""
    add = parser.add_argument_group("output").add_argument
    add("--mix", type=Path, metavar="OUT", help="write the streams as a .mix")
    add("--timeline", type=Path, metavar="OUT", help="write the steps as a timeline (.csv)")
    add("--replay", type=Path, metavar="OUT", help="write every I/O, for an exact replay")
    add("--map", "--html", type=Path, metavar="OUT", help="write the I/O stream map (.html)")
    add("--json", action="store_true", help="print JSON in place of the table")

    add = parser.add_argument_group("streams").add_argument
    add("--top", type=_whole(0, 10**9), metavar="N", help="keep N streams (9); 0 keeps all")
    add("--min-share", type=_share, metavar="P%", help="keep the streams with this share or more")
    add("--cover", type=_share, metavar="P%", help="keep enough streams to cover this share")
    add("--fit", action="store_true", help="keep all streams, and the locality and burstiness")
    add("--keep-range", action="store_true", help="hold the streams to the trace's addresses")
    add(
        "--window",
        type=_whole(1, sequential.MAX_WINDOW),
        metavar="N",
        help=f"an I/O is sequential if it continues one of the last N ({sequential.WINDOW})",
    )

    add = parser.add_argument_group("steps").add_argument
    add("--step", type=seconds, metavar="TIME", help="a step's length (1s)")
    add("--qd", type=_whole(1, timeline.MAX_QD), help="the timeline's depth, not the trace's own")

    add = parser.add_argument_group("filters").add_argument
    add("--process", action="append", help="only this name, pattern or pid; repeatable")
    add("--from", dest="start", type=seconds, metavar="TIME", help="counted from the first I/O")
    add("--to", dest="end", type=seconds, metavar="TIME", help="likewise")
    add("--busiest", type=seconds, metavar="TIME", help="only the busiest stretch of this length")
    add("--max-idle", type=seconds, metavar="TIME", help="cut longer pauses down to this")


def options(args: argparse.Namespace) -> importing.Options:
    given = {field.name: getattr(args, field.name, None) for field in fields(importing.Options)}
    return importing.Options(**{name: v for name, v in given.items() if v is not None})


def show(imported: importing.Imported, args: argparse.Namespace) -> int:
    print(json.dumps(imported.summary, indent=2) if args.json else imported.text)
    return 0


def run(args: argparse.Namespace) -> int:
    return show(importing.import_files(args.files, options(args), Console()), args)
