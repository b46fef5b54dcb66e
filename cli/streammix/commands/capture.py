"""streammix capture: records a live device with blktrace, and imports the record."""

import argparse
import shutil
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from streammix.commands import import_
from streammix.errors import BadInput, Failure, RunFailed
from streammix.traces import capture
from streammix.traces.events import SECOND, Catalog
from streammix.traces.sorter import scratch_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="DEVICE", help="a block device, such as /dev/nvme0n1")
    add(
        "--runtime",
        "--seconds",
        "--duration",
        type=import_.nanoseconds,
        default=30 * SECOND,
        metavar="TIME",
        help="how long to record (30s)",
    )
    add("--keep", type=Path, metavar="DIR", help="record into this new folder, and keep it")
    import_.add_workload_arguments(parser)
    parser.set_defaults(columns=None, name=None, device=[])


def run(args: argparse.Namespace) -> int:
    import_.check_arguments(args)
    if not args.runtime:
        raise BadInput("--runtime must be more than 0")
    program = capture.check(args.source)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    catalog = Catalog(tuple(args.process))
    folder = _new_folder(args.keep)
    if folder.stat().st_dev == args.source.stat().st_rdev:
        catalog.warn(f"{folder} is on {args.source}, so the record has its own writes; see --keep")
    with ExitStack() as cleanup:
        if not args.keep:
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        files = capture.record(program, args.source, args.runtime / SECOND, folder, catalog.warn)
        try:
            return import_.import_files(files, str(args.source), args, catalog)
        except Failure as failure:
            if not catalog.devices:
                raise RunFailed(f"{args.source} had no I/O while it was recorded") from None
            cleanup.pop_all()  # a recording cannot be made again
            raise type(failure)(
                f"{failure}\nThe record is kept: streammix import {folder}"
            ) from None


def _new_folder(wanted: Path | None) -> Path:
    try:
        if not wanted:
            return Path(tempfile.mkdtemp(prefix="streammix-capture-", dir=scratch_folder()))
        wanted.mkdir(parents=True, exist_ok=True)
        if any(wanted.iterdir()):
            raise BadInput(f"--keep {wanted}: the folder is not empty")
        return wanted
    except OSError as error:
        raise BadInput(f"cannot record into {error.filename}: {error.strerror}") from error
