"""streammix suite: a shipped plan without targets."""

import argparse

from streammix.commands import flags
from streammix.commands.execute import execute
from streammix.plans import loading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help=", ".join(loading.suites()))
    parser.add_argument(
        "own_workload", nargs="?", metavar="workload", help="the same as --workload"
    )
    flags.add_for_plans(parser)
    flags.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    args.workload = args.workload or args.own_workload
    return execute(*loading.read_suite(args.name), args)
