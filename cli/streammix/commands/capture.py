"""streammix capture: records a live device, and imports the record."""

import argparse
import re
import signal
from pathlib import Path

from streammix import units
from streammix.api import importing
from streammix.commands import import_
from streammix.commands.console import Console
from streammix.traces import reduction


def _sample_size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,6})([mg])(i?b)?", text.lower())
    size = int(found[1]) << (20 if found[2] == "m" else 30) if found else 0
    if not 0 < size <= reduction.MOST_SAMPLE_BYTES:
        most = units.size_text(reduction.MOST_SAMPLE_BYTES)
        raise argparse.ArgumentTypeError(f"{text!r} is not a size from 1m to {most}")
    return size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="DEVICE", help="a block device, such as /dev/nvme0n1")
    add(
        "--runtime",
        "--seconds",
        "--duration",
        type=import_.seconds,
        default=30,
        metavar="TIME",
        help="how long to record (30s)",
    )
    add("--keep", type=Path, metavar="DIR", help="record into this new folder, and keep it")
    add(
        "--reduction",
        nargs="?",
        type=_sample_size,
        const=reduction.USUAL_SAMPLE_BYTES,
        metavar="SAMPLE",
        help="then read this much of the device (4g), to measure how its data compresses and "
        "deduplicates; none of it is stored",
    )
    import_.add_workload_arguments(parser)


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = import_.options(args)
    imported = importing.capture_device(
        args.source, args.runtime, args.keep, options, Console(), args.reduction
    )
    return import_.show(imported, args)
