"""What a report is drawn from: sentences, tables and charts that know no kind of question."""

from collections.abc import Mapping, Sequence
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
    | {"Figure", "Verdict", "Namespace", "Difference"}
)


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
    is_folded: bool = False


@dataclass(frozen=True, kw_only=True)
class Content:
    """`claims` answer the question, and `grounds` say what they rest on.

    The terminal shows `tables`. The page shows `sections`, and then the points of the `details`,
    with the first one open. `files` go beside the page, and `profiles` names those to apply.
    """

    named: Sequence[Named]
    outcome: Outcome
    claims: Sequence[str]
    doubts: Sequence[Doubt] = ()
    grounds: Sequence[str] = ()
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    tables: Sequence[Table] = ()
    sections: Sequence[Section] = ()
    details: Sequence[View] = ()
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
