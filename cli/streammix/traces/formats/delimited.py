"""CSV traces, and tables with other separators."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress, zip_longest

import numpy as np
import polars as pl

from streammix import dialect
from streammix.errors import BadInput
from streammix.traces.events import NO_LATENCY, SECOND, SECTOR, Catalog, Events, where
from streammix.traces.formats import columns
from streammix.traces.formats.cells import ROW, WINDOWS_TICK, Cells, has_lost_digits, trimmed
from streammix.traces.formats.columns import Columns
from streammix.traces.formats.source import Chunk, Source

_SURPLUS = "surplus"
_SPREADSHEET_ERROR = r"^#(#+|[A-Z/0]+[!?]|N/A)$"  # and so no comment
_DATE = 0  # in place of a unit
# Present-day times since 1970 (or, in ticks, since 1601) tell their unit by their digits.
_UNIT_BY_DIGITS = {
    10: (SECOND, "seconds"),
    13: (10**6, "milliseconds"),
    16: (10**3, "microseconds"),
    18: (WINDOWS_TICK, "100 ns ticks"),
    19: (1, "nanoseconds"),
}


@dataclass(frozen=True)
class Table:
    name: str
    columns: Columns
    separator: str
    first_line: int  # the header's index, or else that of the first row
    header: list[str] | None
    width: int | None  # rows with more cells are refused


def find_table(name: str, lines: list[str], given: Columns | None) -> Table | None:
    start = dialect.find_row(lines, lambda cells: _is_header(cells) or _is_wide_data(cells))
    if not start:
        return None
    header = None if columns.looks_like_data(start.cells) else start.cells
    rows = [dialect.split(line, start.separator) for line in lines[start.index :][:20]]
    above = dialect.split(lines[start.index - 1], start.separator) if start.index else []
    table = partial(Table, separator=start.separator, first_line=start.index, header=header)
    if given:
        if not header and len(above) >= len(given) and not any(c[:1].isdecimal() for c in above):
            return table("CSV", given, first_line=start.index - 1, header=above, width=None)
        return table("CSV", given, width=None)
    for known in columns.KNOWN:
        if layout := known.by_header(header) if header else _by_shape(known, rows):
            return table(known.name, layout, width=len(layout))
    if not header:
        _explain_no_header(name, above, start, rows)
        return None
    layout = tuple(map(columns.column, header))
    if twice := columns.repeated(layout):
        raise BadInput(
            f"{name}:{start.index + 1}: two columns could be the {twice}; choose with --columns"
        )
    return table("CSV", layout, width=len(header))


def _is_header(cells: list[str]) -> bool:
    if cells[0].startswith("#") and len(cells[0].split()) > 2:
        return False
    return len(cells) >= 4 and not columns.missing(map(columns.column, cells))


def _is_wide_data(cells: list[str]) -> bool:
    # Split at the wrong separator, "0,5;R;4096;1,5" would pass for numbers.
    is_misread = any(cell.count(";") + cell.count("\t") > 1 for cell in cells)
    is_comment = cells[0].startswith("#") and not re.match(_SPREADSHEET_ERROR, cells[0])
    return len(cells) >= 4 and columns.looks_like_data(cells) and not (is_misread or is_comment)


def _by_shape(known: columns.Known, rows: list[list[str]]) -> Columns | None:
    """Columns that are empty throughout do not count."""
    is_used = [any(cells) for cells in zip_longest(*rows)]
    filled = [list(compress(row, is_used)) for row in rows]
    if known not in columns.TOLD_BY_SHAPE or not _has_shape(known, filled):
        return None
    layout = iter(columns.parse(known.text))
    found = [next(layout, None) if used else None for used in is_used]
    while not found[-1]:
        found.pop()
    return tuple(found)


def _has_shape(known: columns.Known, rows: list[list[str]]) -> bool:
    rows = [row for row in rows if row]
    return 2 * sum(map(known.is_row, rows)) >= len(rows)


def _explain_no_header(
    name: str, above: list[str], start: dialect.Row, rows: list[list[str]]
) -> None:
    for known in columns.KNOWN:
        if _has_shape(known, rows):
            raise BadInput(
                f"{name}: no header names the columns; if this is in {known.name}'s format, "
                f"pass --columns {known.text}"
            )
    if len(above) >= len(start.cells):
        absent = " or ".join(columns.missing(map(columns.column, above)))
        raise BadInput(
            f"{name}:{start.index}: the header has no column that is known as {absent}; "
            f"name the columns in order, as in --columns {columns.ALIBABA.text}"
        )


class Reader:
    def __init__(self, source: Source, table: Table, catalog: Catalog) -> None:
        self._source, self._table, self._catalog = source, table, catalog
        self._names = [c.role if c else f"ignored{i}" for i, c in enumerate(table.columns)]
        self._units = {c.role: c.unit for c in table.columns if c}
        self._separator = "\t" if table.separator == " " else table.separator

    def __iter__(self) -> Iterator[Events]:
        for chunk in self._source.chunks(self._table.first_line + bool(self._table.header)):
            cells = Cells(self._source.name, chunk, self._catalog, self._rows(chunk))
            cells.has_decimal_commas = self._table.separator != ","
            cells.line_of = partial(self._line_of, chunk)
            if cells.frame.height:
                self._settle_units(cells.frame)
                self._check_shape(cells)
                events = cells.good(self._events(cells))
                self._doubt_bytes(events)
                yield events

    def _rows(self, chunk: Chunk) -> pl.DataFrame:
        data = chunk.data
        if self._table.separator == " ":
            lines = pl.Series([chunk.text]).str.replace_all(r"(?m)^[ \t]+", "")
            data = lines.str.replace_all(r"[ \t]+", "\t").item().encode()
        read = partial(
            pl.read_csv,
            data,
            has_header=False,
            separator=self._separator,
            schema=dict.fromkeys([*self._names, _SURPLUS], pl.String),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
        try:
            frame = read()
        except pl.exceptions.ComputeError:  # an unpaired quote: then quotes are only trimmed
            frame = read(quote_char=None)
        return self._without_other_lines(frame.with_row_index(ROW))

    def _without_other_lines(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Blank rows, comments and a repeated header hold no I/O."""
        if self._may_have_other_lines(frame):
            frame = frame.with_columns(trimmed(frame[name]) for name in self._names)
            is_other = pl.all_horizontal(pl.col(self._names).is_null())
            first = pl.col(self._names[0])
            is_error = first.str.contains(_SPREADSHEET_ERROR) & pl.col(self._names[1]).is_not_null()
            is_other |= first.str.starts_with("#") & ~is_error
            if header := self._table.header:
                index = min(self._names.index("size"), len(header) - 1)
                is_other |= pl.col("size") == header[index]
            frame = frame.filter(~is_other.fill_null(False))
        if self._table.name == columns.SYSTOR.name and frame["op"].null_count():
            is_unanswered = pl.col("op").is_null() & pl.col("size").is_not_null()
            self._catalog.skip("rows without an I/O type", frame.select(is_unanswered.sum()).item())
            frame = frame.filter(~is_unanswered)
        return frame

    def _may_have_other_lines(self, frame: pl.DataFrame) -> bool:
        size = pl.col("size")
        is_odd = size.is_null() | (size < "0") | (size >= ":")  # it starts with no digit
        is_comment = pl.col(self._names[0]).str.starts_with("#")
        return bool(frame.select((is_odd | is_comment).any()).item())

    def _line_of(self, chunk: Chunk, row: int) -> int:
        """Not simply the row's index, since a quoted cell may hold a line break."""
        reader = csv.reader(io.StringIO(chunk.text), delimiter=self._separator, strict=True)
        try:
            for _ in range(row):
                next(reader)
        except (csv.Error, StopIteration):
            return chunk.first_line + row
        return chunk.first_line + reader.line_num

    def _settle_units(self, frame: pl.DataFrame) -> None:
        """Give times without a unit the one that their values show, and say so."""
        if self._units["time"] is None:
            self._units["time"] = self._unit_of_times(frame["time"])
        if self._units.get("end", 1) is None:
            self._units["end"] = self._units["time"]
        if self._units.get("latency", 1) is None:
            self._warn("the latency column names no unit (as latency_us would), so it is not used")
            del self._units["latency"]

    def _doubt_bytes(self, events: Events) -> None:
        """Sizes and offsets without a unit are bytes, unless the first ones look like sectors."""
        ios = where(events, events["size"] > 0)
        for role in ("size", "offset"):
            if self._units[role] or not len(ios):
                continue
            self._units[role] = 1
            odd = ios[role][ios[role] < SECTOR if role == "size" else ios[role] % SECTOR != 0]
            if 2 * len(odd) <= len(ios) or self._table.name != "CSV":
                continue
            header = dict(zip(self._names, self._table.header or (), strict=False))
            name = header[role] if columns.column(header.get(role, "")) else role
            advice = f"if these are sectors, name the column {name}:sectors in the header or in "
            advice += f"--columns, and if not, {name}:bytes"
            if role == "size":
                raise BadInput(f"{self._source.name}: {odd[0]} bytes is no block size; {advice}")
            self._warn(f"byte {odd[0]} is not the start of a block; {advice}")

    def _unit_of_times(self, cells: pl.Series) -> int:
        times = trimmed(cells.head(1000)).drop_nulls()
        first = times[0] if len(times) else ""
        if re.match(r"\d{4}-\d\d-\d\d", first):
            return _DATE
        whole = re.split("[.,]", first)[0]
        unit, word = _UNIT_BY_DIGITS.get(len(whole) if whole.startswith("1") else 0, (0, ""))
        if not unit and times.str.contains("[.,]").any():
            unit, word = SECOND, "seconds"
        advice = "name it in the header or in --columns, as in time_us"
        if unit:
            self._warn(f"the time column names no unit and is taken as {word}; if not, {advice}")
        else:
            self._catalog.untimed = f"{self._source.name}: the time column has no unit; {advice}"
        return unit or 1

    def _warn(self, message: str) -> None:
        self._catalog.warn(f"{self._source.name}: {message}")

    def _check_shape(self, cells: Cells) -> None:
        surplus = cells.frame[_SURPLUS]
        if self._table.width and surplus.null_count() < len(surplus):
            cells.refuse(
                trimmed(surplus).is_not_null().to_numpy(),
                lambda _: f"the row has more than {self._table.width} cells",
            )
        if cells.chunk.may_be_cut and self._is_cut_in_last_cell(cells.chunk):
            cells.refuse_as_cut()

    def _is_cut_in_last_cell(self, chunk: Chunk) -> bool:
        """A number that lost digits is still a number: compare it with the row before."""
        row = dialect.split(chunk.text, self._table.separator)
        before = dialect.split(chunk.previous_line, self._table.separator)
        if len(row) != len(before) or len(row) > len(self._names):
            return len(row) < min(len(before), len(self._names))
        role = self._names[len(row) - 1]
        if role in ("size", "offset") and self._units[role] in (None, 1):
            return has_lost_digits(row[-1], before[-1])
        is_epoch = role in ("time", "end") and before[-1].isdecimal() and len(before[-1]) >= 10
        return is_epoch and len(row[-1]) < len(before[-1])

    def _times(self, cells: Cells, role: str) -> np.ndarray:
        unit = self._units[role]
        return cells.numbers(role, unit, is_time=True) if unit else cells.dates(role)

    def _events(self, cells: Cells) -> Events:
        events = cells.events(self._units["op"])
        events["time"] = self._times(cells, "time")
        events["offset"] = cells.numbers("offset", self._units["offset"] or 1)
        events["size"] = cells.numbers("size", self._units["size"] or 1)
        if "latency" in self._units:
            events["latency"] = self._times(cells, "latency")
        elif "end" in self._units:
            events["latency"] = np.maximum(self._times(cells, "end") - events["time"], NO_LATENCY)
        parts = [role for role in ("host", "device") if role in self._units]
        events["device"] = cells.devices(*parts) if parts else self._catalog.device("")
        events["pid"] = cells.pids()
        return events
