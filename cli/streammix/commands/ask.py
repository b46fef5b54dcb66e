"""The commands that run I/O. Their words and flags come from their questions."""

import argparse
import json
import sys

from streammix.api import asking
from streammix.api.result import Unfinished
from streammix.commands import flags
from streammix.commands.console import Console
from streammix.errors import BadInput
from streammix.questions.every import BY_COMMAND
from streammix.report import terminal
from streammix.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = BY_COMMAND[parser.get_default("command")]
    for number, one in enumerate(question.subjects()):
        parser.add_argument(f"subject{number}", metavar=one.metavar, help=one.help, nargs=one.nargs)
    add = parser.add_argument
    add("--json", action="store_true", help="the answer as JSON; all else goes to stderr")
    add("--dry-run", action="store_true", help="print the plan, its job files and its time")
    flags.add(parser, question.flags())


def run(args: argparse.Namespace) -> int:
    kind = BY_COMMAND[args.command]
    words = [getattr(args, f"subject{number}") or [] for number in range(len(kind.subjects()))]
    subjects = [word for some in words for word in ([some] if isinstance(some, str) else some)]
    given = {flag.name: getattr(args, flag.name) for flag in kind.flags()}
    if args.json and given.get("markdown"):
        raise BadInput("give --json or --markdown; the folder gets comparison.md in any case")
    question = kind(subjects, given)
    if args.dry_run:
        lines = asking.describe(question)
        print(
            json.dumps({"plan": lines}, indent=2) if args.json else "\n".join(map(printable, lines))
        )
        return 0
    try:
        result = asking.ask(question, Console())
    except Unfinished as failure:  # its causes were shown as they came
        result = failure.result
    print(
        f"\n{terminal.summary(result.found)}\n",
        *(f"profile for nvmf_tune_apply: {result.path / name}" for name in result.found.profiles),
        f"report: {result.report}",
        sep="\n",
        file=sys.stderr if args.json or given.get("markdown") else sys.stdout,
    )
    if args.json:
        print(json.dumps(result.as_json(), indent=2))
    elif given.get("markdown"):
        print(result.markdown, end="")
    return result.status
