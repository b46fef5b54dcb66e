"""A tool's text with a line for each event, read by regular expressions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from streammix.traces.events import Catalog, Events
from streammix.traces.formats.cells import ROW, Cells
from streammix.traces.formats.source import Source


def line_has(pattern: str) -> pl.Expr:
    return pl.col("line").str.contains(f"(?i){pattern}")


@dataclass(frozen=True)
class Log:
    """The patterns ignore case, and must suit both Python's and polars' engines."""

    name: str
    start: str  # the first line that shows the format
    row: str  # names its groups as Cells expects the columns
    other: str  # lines that hold no I/O
    convert: Callable[[Iterator[Cells], Catalog], Iterator[Events]]  # chunk by chunk
    lost: str | None = None  # among the other lines, the number of events that were dropped
    only: pl.Expr | None = None  # where the other lines are too many to list: those with I/O

    def first_line(self, lines: list[str]) -> int | None:
        start = re.compile(rf"(\^C)?(?:{self.start})", re.IGNORECASE)
        return next((i for i, line in enumerate(lines) if start.match(line.strip())), None)

    def read(self, source: Source, catalog: Catalog, skip_lines: int) -> Iterator[Events]:
        return self.convert(self._chunks(source, catalog, skip_lines), catalog)

    def _chunks(self, source: Source, catalog: Catalog, skip_lines: int) -> Iterator[Cells]:
        for chunk in source.chunks(skip_lines):
            text = chunk.text.replace("^C", "")  # a terminal echoes it, wherever the output is
            lines = pl.Series("line", [text]).str.split("\n").explode()
            frame = lines.str.strip_chars().to_frame().with_row_index(ROW)
            is_row = ~line_has(f"^(?:$|#|{self.other})")
            if self.only is not None:
                is_row &= self.only
            frame = frame.with_columns(is_row=is_row)
            if self.lost:
                counts = frame.filter(~pl.col("is_row"))["line"].str.extract(f"(?i){self.lost}")
                catalog.lost += int(counts.cast(pl.Int64, strict=False).sum())
            frame = frame.filter("is_row")
            groups = pl.col("line").str.extract_groups(f"(?i)^(?P<whole>{self.row})$")
            cells = Cells(source.name, chunk, catalog, frame.with_columns(groups.struct.unnest()))
            if frame.height:
                self._refuse_strangers(cells)
                yield cells

    def _refuse_strangers(self, cells: Cells) -> None:
        cells.refuse(
            cells.frame["whole"].is_null().to_numpy(),
            lambda index: f"{cells.frame['line'][index][:60]!r} is no line of {self.name}",
        )


def common_events(cells: Cells, time_unit: int, offset_unit: int, size_unit: int) -> Events:
    events = cells.events()
    events["time"] = cells.numbers("time", time_unit, is_time=True)
    events["offset"] = cells.numbers("offset", offset_unit)
    events["size"] = cells.numbers("size", size_unit)
    events["device"] = cells.devices("device")
    events["pid"] = cells.pids()
    return events
