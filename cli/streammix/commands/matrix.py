"""streammix matrix: a plan file."""

import argparse
from pathlib import Path

from streammix import native
from streammix.commands import flags
from streammix.commands.execute import execute
from streammix.plans import source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help_ = f"a file, or a shipped plan: {', '.join(_shipped())}"
    parser.add_argument("plan", metavar="PLAN.toml", help=help_)
    flags.add_for_plans(parser)
    flags.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    path = _shipped().get(args.plan, Path(args.plan))
    return execute(*source.read(path), args, has_fixed_folder=True)


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(native.templates().glob("plans/*.toml"))}
