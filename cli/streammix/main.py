"""Chooses the command, and turns failures into a message and an exit status."""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Container, Sequence
from contextlib import suppress

from streammix import native
from streammix.commands import examples
from streammix.errors import Failure
from streammix.text import printable

# Name, module in streammix.commands, summary. Only the chosen module is imported.
_GROUPS: dict[str, list[tuple[str, str, str]]] = {
    "ask a question": [
        ("run", "ask", "one run of a workload"),
        ("curve", "ask", "the highest load that a target carries within limits on latency"),
        ("compare", "ask", "whether it got worse: two results, or a workload on two targets"),
        ("tune", "ask", "the target's settings that serve a workload best, and what they gain"),
    ],
    "run a plan": [
        ("sweep", "ask", "threads × queue depth, to steady state"),
        ("suite", "ask", "a published test"),
        ("matrix", "ask", "targets × target settings × tests, from a plan; resumable"),
    ],
    "get a workload": [
        ("workloads", "workloads", "list the shipped workloads"),
        (
            "import",
            "import_",
            "make a workload of a trace, an iostat or sar log, Iometer or Vdbench",
        ),
        ("capture", "capture", "record a live device, and import the record"),
    ],
    "read results": [
        ("report", "report", "one page for a result, for several, or for a test over time"),
        ("analyze", "analyze", "steady state and the operating points of a CSV of measurements"),
    ],
    "set up": [
        ("discover", "discover", "list a target's subsystems, paths and namespaces"),
        ("doctor", "doctor", "check this host, and say how to mend each difference"),
        ("target", "target", "the embedded target, in the foreground"),
        ("perf-script", "perf_script", "prepare SPDK's run_nvmf.py to run a mix on a tuned target"),
        ("path", "path", "print where the engine, the target or another part is"),
        ("completion", "completion", "print the script that completes commands in bash or zsh"),
    ],
}
COMMANDS = [command for group in _GROUPS.values() for command in group]


class _Versions(argparse.Action):
    """Asks fio and the target, and so only when it is wanted."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(native.versions())
        parser.exit()


def _parser(wanted: Container[str]) -> argparse.ArgumentParser:
    """With the flags of the wanted commands."""
    lines = ["Learn how an NVMe-oF target behaves under a real workload."]
    for title, group in _GROUPS.items():  # argparse has no groups of commands
        lines += ["", f"{title}:", *(f"  {name:<13}{summary}" for name, _, summary in group)]
    parser = argparse.ArgumentParser(
        prog="streammix",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description="\n".join(lines),
        epilog="`streammix COMMAND --help` gives a command's flags and examples.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Versions, nargs=0, help="ours, fio's and SPDK's")
    commands = parser.add_subparsers(
        prog="streammix", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for name, module_name, summary in COMMANDS:
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples.epilog(name),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name in wanted:
            module = importlib.import_module(f"streammix.commands.{module_name}")
            command.set_defaults(command=name, run=module.run)
            module.add_arguments(command)
    parser.set_defaults(whole_parser=lambda: _parser([name for name, _, _ in COMMANDS]))
    return parser


def _run(words: Sequence[str]) -> int:
    try:
        args = _parser(words[:1]).parse_args(words)
        return int(args.run(args))
    finally:
        print(end="", flush=True)  # at exit it would be too late to say that it failed


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII terminal has no × or µ
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="streammix: %(message)s")
    logging.getLogger("streammix").setLevel(logging.INFO)
    status = Failure.status
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except Failure as failure:
        cause, status = str(failure), failure.status
    except KeyboardInterrupt:
        cause = "interrupted"
    except MemoryError:
        cause = "out of memory"
    except OSError as error:
        cause = f"{error.filename or 'cannot write the output'}: {error.strerror}"
        with suppress(OSError):  # Python would flush once more at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # `| head`
            return status
    with suppress(OSError):
        print(*map(printable, f"streammix: {cause}".split("\n")), sep="\n", file=sys.stderr)
    return status
