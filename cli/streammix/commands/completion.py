"""streammix completion: a shell's script, made from the commands' own flags."""

import argparse
import shlex
from collections.abc import Iterator

import shtab

from streammix.plans import workloads

_WORKLOADS = {
    "bash": '_streammix_workloads() {{ compgen -W {} -f -- "$1"; }}',
    "zsh": "_streammix_workloads() {{ compadd -- ${{=:-{}}}; _files }}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_WORKLOADS)


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        if isinstance(action.choices, dict) and action.nargs == argparse.PARSER:
            action.help = None  # --help lists them in groups, but shtab skips what is hidden
            for command in action.choices.values():
                yield from _actions(command)
        else:
            yield action


def run(args: argparse.Namespace) -> int:
    parser = args.whole_parser()
    for action in _actions(parser):
        if "workload" in str(action.metavar or action.dest).lower():
            vars(action)["complete"] = dict.fromkeys(_WORKLOADS, "_streammix_workloads")
        elif not action.choices and action.nargs != 0:
            vars(action)["complete"] = shtab.FILE
    preamble = _WORKLOADS[args.shell].format(shlex.quote(" ".join(workloads.shipped())))
    print(shtab.complete(parser, args.shell, preamble=preamble))
    return 0
