"""What a report is drawn from: sentences, tables and charts that know no kind of question."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from streammix.doubts import Doubt
from streammix.report.chart import Chart
from streammix.results.views import Named, View

# "measured" has figures and no verdict, as nothing was asked of them.
Outcome = Literal["passed", "missed", "unjudged", "measured"]

_TEXT_COLUMNS = frozenset(
    {"Test", "Where", "Load", "Point", "Stream", "Host", "Steps", "Setting", "Notes"}
    | {"Check", "Status", "Found", "Wanted", "ANA state", "URI"}
    | {"Stage", "Figure", "Verdict", "Namespace", "Difference", "Name", "Date"}
    | {"Time of day", "Event", "Cause", "From", "To"}
)
_CPU_COLUMNS = ("Cores occupied", "Cores busy", "Host CPU", "CPU an I/O", "IOPS per core")
_MOST_COLUMNS = 13


@dataclass(frozen=True)
class Table:
    """Formatted cells. Columns with nothing to say are left out."""

    rows: Sequence[Mapping[str, str]]
    has_total: bool = False

    @property
    def header(self) -> list[str]:
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        filled = [name for name in names if any(row.get(name) for row in self.rows)]
        return sorted(filled, key=lambda name: name == "Notes")

    @property
    def cells(self) -> list[list[str]]:
        header = self.header
        return [[row.get(name, "") for name in header] for row in self.rows]

    def without(self, names: Collection[str]) -> "Table":
        rows = [{k: v for k, v in row.items() if k not in names} for row in self.rows]
        return Table(rows, self.has_total)

    @property
    def pieces(self) -> list["Table"]:
        """As a page shows it: the use of CPU stands apart if there are too many columns."""
        header = self.header
        if len(header) <= _MOST_COLUMNS or set(header).isdisjoint(_CPU_COLUMNS):
            return [self]
        others = set(header) - {"Test", "Where", "Point", "Load", *_CPU_COLUMNS}
        return [self.without(_CPU_COLUMNS), self.without(others)]

    @staticmethod
    def is_text(name: str) -> bool:
        return name in _TEXT_COLUMNS


@dataclass(frozen=True)
class Part:
    """A heading, then whichever of a sentence, charts and a table it has."""

    title: str = ""
    text: str | None = None
    charts: Sequence[Chart] = ()
    table: Table | None = None


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[Part]


@dataclass(frozen=True, kw_only=True)
class Content:
    """`claims` answer the question, and `grounds` say what they rest on.

    The terminal shows `tables`. The page shows `sections`, and then the points of the `details`,
    with the first one open. `files` go beside the page, and `profiles` names those to apply.
    The details leave out the `stated` columns, of which the answer has values of its own.
    """

    named: Sequence[Named]
    outcome: Outcome
    claims: Sequence[str]
    title: str | None = None  # if not that of the results
    doubts: Sequence[Doubt] = ()
    grounds: Sequence[str] = ()
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    tables: Sequence[Table] = ()
    sections: Sequence[Section] = ()
    details: Sequence[View] = ()
    stated: Collection[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    profiles: Sequence[str] = ()

    @property
    def sentences(self) -> list[str]:
        """The claims. The first carries every doubt that none of them states."""
        first, *others = self.claims
        said = "\n".join(self.claims)
        if unsaid := [doubt.text for doubt in self.doubts if doubt.text not in said]:
            end = "." if first.endswith(".") else ""
            first = f"{first.removesuffix('.')}; but {'; and '.join(unsaid)}{end}"
        return [first, *others]
