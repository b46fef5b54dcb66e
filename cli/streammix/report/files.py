"""Writes an answer's page, its own files, and the CSV files of its results."""

from collections.abc import Sequence
from pathlib import Path

from streammix import page
from streammix.errors import BadInput, cannot
from streammix.files import replacing, write_file
from streammix.report import html, over_time, sheets
from streammix.report.content import Content
from streammix.results.folder import REPORT, SHEETS
from streammix.results.views import views_of

_HEAD_BYTES = 1 << 16


def _beside(report: Path, name: str) -> Path:
    return report.with_name(name if report.name == REPORT else f"{report.stem}-{name}")


def write(answer: Content, report: Path, spans: Sequence[str] = ()) -> None:
    """The other files go beside the page, with its name in front unless it is report.html."""
    views = views_of(answer.named)
    for name, text in {**sheets.texts(views, spans), **answer.files}.items():
        write_file(_beside(report, name), text)
    if any(map(over_time.timed, views)):
        with replacing(_beside(report, "intervals.csv")) as out:
            page.write_rows(out, over_time.rows(views))
    write_file(report, html.render(answer, spans))


def check_free(answer: Content, report: Path) -> None:
    """Refuses to replace a file that no earlier report wrote."""
    others = [_beside(report, name) for name in answer.files]
    strangers = [] if _holds(report, b'id="answer"') else [report, *others]
    tables = (_beside(report, f"{name}.csv") for name in SHEETS)
    strangers += [path for path in tables if not _holds(path, b"result,target,")]
    if found := next((path for path in strangers if path.exists()), None):
        raise BadInput(f"{found} exists, and is not from a report; choose another --out")


def _holds(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return mark in file.read(_HEAD_BYTES)
    except OSError as error:
        raise cannot(f"read {path}", error) from error
