"""streammix path: where a part is, for job files and scripts."""

import argparse
from collections.abc import Callable
from pathlib import Path

import streammix_rpc
from streammix import native

_PARTS: dict[str, Callable[[], Path]] = {
    "engine": native.engine,
    "target": native.target,
    "fio": native.fio,
    "templates": native.templates,
    "plugin": lambda: Path(streammix_rpc.__file__),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("part", choices=_PARTS, help="after pip install, it is built if need be")


def run(args: argparse.Namespace) -> int:
    print(_PARTS[args.part]().resolve())
    return 0
