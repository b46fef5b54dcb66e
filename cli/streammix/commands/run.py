"""streammix run: a plan of one test."""

import argparse

from streammix.commands import flags
from streammix.commands.execute import execute
from streammix.plans.source import Source

_QUICK = {"runtime": 1.0}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workload",
        help="a shipped name (retail-web), a .mix, a timeline (.csv), a .fio, or a mix itself",
    )
    flags.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    return execute(Source(), {"test": [{}], "quick": _QUICK}, args, goes_on=False)
