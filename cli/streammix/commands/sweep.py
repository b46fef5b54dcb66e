"""streammix sweep: the suite of that name, on a workload of the user's."""

import argparse

from streammix.commands import flags
from streammix.commands.execute import execute
from streammix.plans import loading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workload", help="a shipped name such as retail-web, a .mix, or a mix itself"
    )
    flags.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    return execute(*loading.read_suite("sweep"), args)
