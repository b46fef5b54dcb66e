"""Columns of text to events, for every text format; and what becomes of a row that is wrong."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from streammix import dialect
from streammix.traces import events as ev
from streammix.traces.events import Catalog, Events, Integers, Mask, Op
from streammix.traces.formats import operations
from streammix.traces.formats.source import Chunk

ROW = "row"  # the column that holds each row's index in its chunk
WINDOWS_TICK = 100

_SAMPLE_ROWS = 1000
_DIGITS = 9
_LARGEST = 2**62
_TICKS_TO_1970 = 116_444_736 * 10**9
_DECIMAL = pl.Decimal(29, _DIGITS)


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(' \t"\xa0\ufeff').replace("", None)


def has_lost_digits(count: str, count_before: str) -> bool:
    """Of a file's last cell, a number of bytes: when cut off, it is still a number."""
    is_number = count.isdecimal() and count_before.isdecimal()
    return is_number and int(count) % ev.SECTOR != 0 and int(count_before) % ev.SECTOR == 0


class Cells:
    """The rows of a chunk, as named columns of text. Reading a column notes its bad cells."""

    def __init__(self, name: str, chunk: Chunk, catalog: Catalog, frame: pl.DataFrame) -> None:
        self.frame = frame
        self.has_decimal_commas = False
        self.line_of: Callable[[int], int] = lambda row: chunk.first_line + row
        self._name, self.chunk, self._catalog = name, chunk, catalog
        self._is_bad = np.zeros(frame.height, bool)
        self._first_fault: tuple[int, str] | None = None
        self._is_short = False

    def refuse(self, rows: Mask, cause: Callable[[int], str]) -> None:
        if rows.any():
            self._is_bad |= rows
            index = int(rows.argmax())
            if not self._first_fault or index < self._first_fault[0]:
                self._first_fault = index, cause(index)

    def keep(self, rows: pl.Expr) -> None:
        """Leaves out the other rows, which hold no I/O. A refused row stays."""
        is_kept = self.frame.select(rows).to_series().to_numpy() | self._is_bad
        if self._first_fault:
            index, cause = self._first_fault
            self._first_fault = int(is_kept[:index].sum()), cause
        self.frame, self._is_bad = self.frame.filter(is_kept), self._is_bad[is_kept]

    def refuse_as_cut(self) -> None:
        self.refuse(np.ones(self.frame.height, bool), lambda _: "it is shorter than the rest")

    def numbers(self, column: str, unit: int = 1, *, is_time: bool = False) -> Integers:
        """Exact multiples of `unit`. Of the columns, only a latency may be empty."""
        cells = self.frame[column]
        epoch = _TICKS_TO_1970 if is_time and unit == WINDOWS_TICK else 0
        most = ev.MAX_SIZE if column == "size" else _LARGEST
        if cells.head(_SAMPLE_ROWS).str.contains("0[xX]").any():
            digits = trimmed(cells).str.extract("^0[xX]([[:xdigit:]]+)$")
            values = digits.str.to_integer(base=16, strict=False).cast(pl.String)
            cells = values.fill_null(cells)
        if cells.head(1).str.contains(r"^\d+$").any():
            whole = cells.cast(pl.Int64, strict=False)
            if not whole.null_count():
                plain: Integers = whole.to_numpy()
                if epoch and plain.min() > epoch:  # since 1601, too many nanoseconds
                    plain = plain - epoch
                if plain.min() >= 0 and plain.max() <= most // unit:
                    return plain * unit
        exact = self._decimals(cells, unit, is_time)
        if epoch:
            shift = pl.lit(epoch * unit, pl.Int128)
            exact = pl.when(exact > shift).then(exact - shift).otherwise(exact)
        values = pl.select(exact.cast(pl.Int64, strict=False)).to_series()
        is_bad = ~values.is_between(-most if column == "time" else 0, most).fill_null(False)
        if is_bad.any():
            cells = trimmed(cells)
            is_bad &= cells.is_not_null() | (column != "latency")
            self._refuse_cells(column, cells, is_bad, lambda cell: _why_not(cell, is_time))
        return values.fill_null(ev.NO_LATENCY).to_numpy()

    def dates(self, column: str) -> Integers:
        cells = trimmed(self.frame[column])
        plain = cells.str.replace(" ", "T").str.replace(",", ".").str.replace("Z$", "+00:00")
        zoned = pl.select(
            pl.when(plain.str.contains(r"[+-]\d\d:?\d\d$")).then(plain).otherwise(plain + "+00:00")
        ).to_series()
        values = zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="ns", strict=False)
        self._refuse_cells(
            column, cells, values.is_null(), lambda _: "is not like 2024-01-31 23:59:59.5"
        )
        return values.to_physical().fill_null(0).to_numpy()

    def events(self, one: int | None = None) -> Events:
        """An event for each row, with its operation. Only I/Os need an offset and a size."""
        cells = self.frame["op"]
        words, places = _distinct(cells.fill_null(""))
        found = [operations.command_of(word, one) for word in words]
        is_bad = pl.Series(np.array([not command for command in found], bool).take(places))
        self._refuse_cells(
            "operation", cells, is_bad, lambda _: "is not read, write, trim or flush"
        )
        commands = [command or operations.Command(Op.READ) for command in found]
        for doubt in filter(None, (command.doubt for command in commands)):
            self._catalog.warn(f"{self._name}: {doubt}")
        events = ev.new_events(len(cells))
        events["op"] = ops = np.array([command.op for command in commands], np.uint8).take(places)
        events["flags"] = np.array([command.flags for command in commands], np.uint8).take(places)
        if (has_no_place := (ops == Op.FLUSH) | (ops == operations.OTHER)).any():
            zero = pl.when(pl.Series(has_no_place)).then(pl.lit("0"))
            self.frame = self.frame.with_columns(
                offset=zero.otherwise("offset"), size=zero.otherwise("size")
            )
        return events

    def devices(self, *columns: str) -> Integers:
        """Several columns name a device together, as a host and its disk do."""
        names: list[list[str]] = [[]]
        codes = np.zeros(self.frame.height, np.int64)
        for column in columns:
            words, places = _distinct(self.frame[column].fill_null(""))
            if len(words) == 1:
                names = [[*name, words[0]] for name in names]
                continue
            pairs, codes = np.unique(codes * len(words) + places, return_inverse=True)
            names = [[*names[p // len(words)], words[p % len(words)]] for p in pairs.tolist()]
        joined = ("_".join(word.strip(' \t"') for word in name) for name in names)
        return np.array([self._catalog.device(name) for name in joined], np.int64).take(codes)

    def pids(self) -> Integers | int:
        """From the columns `pid` and `process`, if there is a filter that needs them."""
        if not self._catalog.wanted_processes:
            return ev.NO_PID
        pids = np.full(self.frame.height, ev.NO_PID)
        if "pid" in self.frame:
            pids = trimmed(self.frame["pid"]).cast(pl.Int32, strict=False).fill_null(-1).to_numpy()
        if "process" not in self.frame:
            return pids
        names = trimmed(self.frame["process"])
        chosen = [name for name in names.drop_nulls().unique() if self._catalog.is_chosen(name)]
        return np.where(names.is_in(chosen).fill_null(False).to_numpy(), ev.CHOSEN_PID, pids)

    def good(self, events: Events) -> Events:
        """The events of the rows without a fault; a fault ends the import, if not excused."""
        if self._first_fault:
            index, cause = self._first_fault
            place = f"{self._name}:{self.line_of(self.frame[ROW][index])}"
            is_cut = self.chunk.may_be_cut or (self.chunk.is_last and self._is_short)
            self._catalog.bad_rows(place, cause, int(np.sum(self._is_bad)), is_cut)
        return operations.settled(ev.where(events, ~self._is_bad), self._catalog)

    def needed(self, events: Events) -> Events:
        """As good(), for the kernel's events, of which an I/O has several."""
        events = self.good(events)
        return ev.where(events, self._catalog.is_needed(events["device"], events["stage"]))

    def _refuse_cells(
        self, column: str, cells: pl.Series, is_bad: pl.Series, why: Callable[[str], str]
    ) -> None:
        def cause(index: int) -> str:
            cell = cells[index]
            self._is_short |= cell is None
            return f"the {column} " + (
                "is missing" if cell is None else f"{cell[:40]!r} {why(cell)}"
            )

        self.refuse(is_bad.to_numpy(), cause)

    def _decimals(self, cells: pl.Series, unit: int, is_time: bool) -> pl.Expr:
        if self.has_decimal_commas:
            plain = cells.str.replace(",", ".", literal=True)
            cells = cells.zip_with(trimmed(cells).str.contains(dialect.AMBIGUOUS), plain)
        values = cells.cast(_DECIMAL, strict=False)
        if values.null_count() > cells.null_count():
            values = trimmed(cells).cast(_DECIMAL, strict=False)
        scaled = pl.lit(values.to_physical()) * unit
        is_exact = pl.lit(True)
        if cells.str.contains("+", literal=True).any():  # a spreadsheet's 1.28166E+17 is not
            decimals = pl.lit(cells).str.extract(r"\.(\d*)[eE]").str.len_bytes().fill_null(0)
            exponent = pl.lit(cells).str.extract(r"[eE]\+(\d{1,3})").cast(pl.UInt32).fill_null(0)
            is_exact = decimals >= exponent
        if not is_time:
            is_exact &= scaled % 10**_DIGITS == 0
            is_exact &= ~pl.lit(cells).str.contains(r"^\d{1,3}\.000$")  # 4, or 4000?
        return pl.when(is_exact).then(scaled // 10**_DIGITS)


def _distinct(cells: pl.Series) -> tuple[list[str], Integers]:
    """The different words, and each cell's place among them. Most columns have one or two."""
    words: list[str] = []
    places = np.full(len(cells), -1)
    while len(words) < 2 and (is_left := places < 0).any():
        words.append(cells[int(is_left.argmax())])
        places += (cells == words[-1]).to_numpy() * len(words)
    if (places < 0).any():
        words = cells.unique().sort().to_list()
        places = cells.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.int64)
    return words, places


def _why_not(cell: str, is_time: bool) -> str:
    if re.fullmatch(r"[\d.,]+[eE]\+\d+", cell):
        return "has lost digits, as when a spreadsheet rounds it"
    if re.fullmatch(r"-[\d.,]+", cell):
        return "is negative"
    if re.fullmatch(r"[0-9]+", cell):
        return "is too large for its unit"
    if not is_time and re.fullmatch(r"\d+[.,](\d\d?|\d{4,})", cell):
        return "is not a whole number of bytes"
    if not is_time and re.fullmatch(r"\d+[.,]\d{3}", cell):
        return "seems to have a thousands separator; write it without"
    return dialect.why_no_number(cell)
