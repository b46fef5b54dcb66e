"""streammix report: the page and the CSV files again, or one page for several results."""

import argparse
import os
from pathlib import Path

from streammix.commands import flags
from streammix.errors import BadInput, cannot
from streammix.plans import tests
from streammix.questions.every import answer_of
from streammix.questions.flags import SPAN
from streammix.report import files, terminal
from streammix.results import folder
from streammix.results.schema import Point


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", type=Path, metavar="DIR", help="a command's --out")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR|FILE.html",
        help="default: the result's own folder, or a new one for a comparison",
    )
    flags.add(parser, [SPAN])


def run(args: argparse.Namespace) -> int:
    places = list({path.resolve(): path for path in args.results}.values())
    homes = [path if path.is_dir() else path.parent for path in places]
    answer = answer_of([folder.read_results(path) for path in places])
    spans = args.span or []
    _check_spans(spans, [point for _, results in answer.named for point in results.points])
    report = _report_path(args.out, homes)
    if report.resolve() != (homes[0] / folder.REPORT).resolve():
        files.check_free(answer, report)
    files.write(answer, report, spans)
    print(f"{terminal.summary(answer, spans)}\n\nreport: {report}")
    return 0


def _check_spans(spans: list[str], points: list[Point]) -> None:
    steps = max((len(point.steps) for point in points), default=0)
    for span in spans:
        try:
            tests.parse_span(span, steps)
        except ValueError as error:
            raise BadInput(f"--span: {error if steps else 'no timeline was run here'}") from error


def _report_path(out: Path | None, homes: list[Path]) -> Path:
    out = out or (homes[0] if len(homes) == 1 else folder.new_folder("comparison"))
    report = out if out.suffix.lower() == ".html" else out / folder.REPORT
    is_own = len(homes) == 1 and report.parent.resolve() == homes[0].resolve()
    if (
        not is_own
        and report.name == folder.REPORT
        and os.path.exists(report.parent / folder.RESULTS)
    ):
        raise BadInput(
            f"{report.parent} holds a result with a report of its own; choose another --out"
        )
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot(f"create {report.parent}", error) from error
    return report
