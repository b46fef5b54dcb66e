"""The summary at the end of a command."""

from collections.abc import Sequence

from streammix.report import tables
from streammix.report.content import Content, Table
from streammix.text import printable

_SHORT = {"Cores occupied": "Occupied", "Cores busy": "Busy", "IOPS per core": "IOPS/core"}


def table_text(table: Table) -> str:
    header = table.header
    rows = [[_SHORT.get(name, name) for name in header]]
    rows += [[printable(cell) for cell in row] for row in table.cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [
        f"{'<' if table.is_text(n) else '>'}{w}" for n, w in zip(header, widths, strict=True)
    ]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)


def summary(answer: Content, spans: Sequence[str] = ()) -> str:
    """The answer comes last, where the eye is when a command ends."""
    found = [*answer.tables, *(tables.spans(view, spans) for view in answer.details)]
    notes = [*(f"warning: {text}" for text in answer.warnings), *answer.grounds]
    blocks = [table_text(table) for table in found if table.rows]
    blocks += ["\n".join(map(printable, lines)) for lines in (notes, answer.sentences) if lines]
    return "\n\n".join(blocks)
