"""streammix matrix: a plan file."""

import argparse
from pathlib import Path

from streammix.commands import flags
from streammix.commands.execute import execute
from streammix.plans import source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path, metavar="PLAN.toml", help="see docs/plans.md")
    flags.add_for_plans(parser)
    flags.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    return execute(*source.read(args.plan), args, has_fixed_folder=True)
