"""The layouts in which iostat, sar and sadf print a disk's counters, read to one kind of row."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from streammix import dialect
from streammix.errors import BadInput
from streammix.text import decoded
from streammix.traces.events import SECTOR, Catalog
from streammix.traces.formats.source import Source

_LARGEST_JSON_REPORT = 1 << 24

_UNITS = {"sec": SECTOR, "blk": SECTOR, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}
_BYTES = {
    "read_bytes": ("r{}/s", "{}_read/s", "rd_{}/s", "rd_{}"),
    "write_bytes": ("w{}/s", "{}_wrtn/s", "{}_w+d/s", "wr_{}/s", "wr_{}"),
    "trim_bytes": ("d{}/s", "{}_dscd/s", "dc_{}"),
}
# By a column's name in lower case: what it holds, and the factor to bytes, I/Os or a share of 1.
COLUMNS: dict[str, tuple[str, float]] = {
    **{
        name.format(unit): (role, factor)
        for role, names in _BYTES.items()
        for name in names
        for unit, factor in _UNITS.items()
    },
    **{f"{op[0]}/s": (f"{op}s", 1) for op in ("read", "write")},
    **{f"{op[0]}areq-sz": (f"{op}_size", 1024) for op in ("read", "write")},
    "d/s": ("trims", 1),
    "dareq-sz": ("trim_size", 1024),
    "f/s": ("flushes", 1),
    "tps": ("ios", 1),
    "areq-sz": ("size", 1024),
    "avgrq-sz": ("size", SECTOR),
    **dict.fromkeys(("aqu-sz", "avgqu-sz"), ("queue", 1)),
    **dict.fromkeys(("%util", "util", "util-percent"), ("busy", 0.01)),
}
_SUFFIXES = {letter: 1024**power for power, letter in enumerate("bkmgtp")}  # of --human
_FIGURE = r"[0-9]{1,20}(?:[.,][0-9]+)?[bkmgtpBKMGTP%]?"
_NUMBER = re.compile(rf"(?<!\S){_FIGURE}(?!\S)")
_NUMBERS = re.compile(rf"(?:{_FIGURE}\n)*")
_NO_DIGITS = re.compile(r"\D+")
_OF_A_TERMINAL = re.compile(r"\^C|\x1b\[[\d;]*m")  # Ctrl-C, and colours
_DEVICE = ("device", "device:", "dev")
_BANNER = re.compile(r"\W*Linux \d\S* \(", re.IGNORECASE)
_CLOCK = re.compile(r"(?<![\d+])(\d\d?)[:.时時시] ?(\d\d)[:.分분] ?(\d\d)(?!\d)|^(\d{10})$")
_OTHER_HEADER = re.compile(r"[a-z]/s\b|%[a-z]|\bkb[a-z]|(\s[a-z-]{4,}){3}", re.IGNORECASE)
_SADF_ROW = re.compile(
    r"(?m)^\S+\t\d+\t(\d{4}-\d\d-\d\d [^\t]+|\d{10})\t[^\t]+\t(%\w+|tps|\w+/s)\t"
)


@dataclass(frozen=True, slots=True, eq=False)
class Report:
    """What the rows of one interval share. iostat and sar give its end, and sadf its length."""

    clock_s: int | None = None
    seconds: float | None = None
    is_first: bool = False  # of a run: it has the means since boot, or only tells the time


@dataclass(frozen=True, slots=True)
class Row:
    report: Report
    device: str  # with a blank in front for a group of `iostat -g`; empty in a report without any
    values: Mapping[str, float]  # by the roles of COLUMNS


class _Line(NamedTuple):
    file: str
    number: int
    text: str
    may_be_cut: bool

    def refuse(self, catalog: Catalog, why: str = "does not fit the header above it") -> None:
        cause = f"{self.text.strip()[:60]!r} {why}"
        catalog.bad_rows(f"{self.file}:{self.number}", cause, 1, self.may_be_cut)


_Record = tuple[_Line, list[str], list[str]]  # of sadf: the names of its figures, and its cells


def read(source: Source, catalog: Catalog) -> tuple[str, Iterator[Row]] | None:
    """The format's name and its rows, if the first lines are sysstat's."""
    lines = source.head_lines()
    head = "\n".join(lines)
    if re.search(r'\{\s*"sysstat"\s*:', head):
        return "sadf" if '"file-date"' in head else "iostat", _json_rows(source, catalog)
    if re.search(r"(?i)hostname\W+interval\W+timestamp", head):
        return "sadf", _sadf_rows(_database_records(source), catalog)
    if _SADF_ROW.search(head.replace('"', "")):
        return "sadf", _sadf_rows(_field_records(source), catalog)
    for line in lines:
        if header := _header(line):
            return "sar" if header.is_sar else "iostat", _Tables().rows(source, catalog)
    if any(map(_BANNER.match, lines[:5])) and re.search(r"%idle|/s\b", head):
        return "sar", _Tables().rows(source, catalog)  # with other activities before the disks'
    return None


def _values(names: Iterable[str], cells: list[str]) -> dict[str, float] | None:
    """None if a cell is no number. sysstat groups no thousands, so a comma is a decimal mark."""
    if not _NUMBERS.fullmatch("\n".join([*cells, ""])):
        return None
    values = {}
    for name, cell in zip(names, cells, strict=True):
        if name in COLUMNS:
            role, factor = COLUMNS[name]
            if not cell[-1].isdigit():
                factor, cell = _SUFFIXES.get(cell[-1].lower(), factor), cell[:-1]
            values[role] = float(cell.replace(",", ".")) * factor
            if role.endswith("_bytes"):
                digit = factor / 10 ** len(cell.replace(",", ".").partition(".")[2])
                values["rounding"] = max(values.get("rounding", 0), digit)
    return values


def _clock_s(text: str) -> int | None:
    """The time of day, whatever the language; dates and the half of the day are not needed."""
    if not (found := _CLOCK.findall(text)):
        return None
    hours, minutes, seconds, epoch = found[-1]
    return int(epoch) if epoch else int(hours) * 3600 + int(minutes) * 60 + int(seconds)


def _lines(source: Source) -> Iterator[_Line]:
    """Those that are not blank."""
    for chunk in source.chunks():
        texts = _OF_A_TERMINAL.sub("", chunk.text).split("\n")
        for number, text in enumerate(texts, chunk.first_line):
            if text.strip():
                yield _Line(source.name, number, text, chunk.may_be_cut)


@dataclass(frozen=True)
class _Header:
    names: list[str]  # of the figures
    is_device_last: bool
    is_sar: bool
    indent: int  # of the word Device

    def row(self, line: str) -> tuple[int | None, str, dict[str, float]] | None:
        """The time in front, if any; the device; its figures. None if the line does not fit."""
        words, width = line.split(), len(self.names) + 1
        before, cells = words[:-width], words[-width:]
        device = cells.pop() if self.is_device_last else cells.pop(0)
        if len(words) < width or any(map(_NUMBER.fullmatch, [*before[-1:], device])):
            return None
        if (values := _values(self.names, cells)) is None:
            return None
        if self.is_device_last:
            is_group = line.rstrip().endswith(f"  {device}")
        else:
            is_group = line.startswith(f"{' ' * self.indent} {device} ")
        return _clock_s(" ".join(before)), f" {device}" if is_group else device, values


def _header(line: str) -> _Header | None:
    words = line.lower().split()
    device = next((index for index, word in enumerate(words) if word in _DEVICE), None)
    if device is None or not {"r/s", "w/s", "d/s", "f/s", "tps", "aqu-sz"} & {*words}:
        return None
    is_last = device == len(words) - 1
    first = next(index for index, word in enumerate(words) if word in COLUMNS)
    names = words[first:device] if is_last else words[device + 1 :]
    return _Header(names, is_last, words[device] == "dev", line.lower().rindex(words[device]))


class _Tables:
    """iostat's tables, of which `--pretty` prints four for a report, and those of `sar -d`."""

    def __init__(self) -> None:
        self._header: _Header | None = None
        self._report = Report()
        self._clock_s: int | None = None  # of iostat's next report
        self._is_first = True
        self._name = ""  # a long one has a line of its own

    def rows(self, source: Source, catalog: Catalog) -> Iterator[Row]:
        for line in _lines(source):
            text, self._name = self._name + line.text, ""
            figures = len(_NUMBER.findall(text))
            header = self._header
            if _BANNER.match(text) or " RESTART" in text.upper():
                self._header, self._clock_s, self._is_first = None, None, True
            elif not figures and (found := _header(text)):
                yield from self._begin(found, _clock_s(text))
            elif (
                not header
                or text.lstrip().startswith("#")
                or (figures < min(3, len(header.names)) and not (line.may_be_cut and figures))
            ):
                self._note(text, figures)
            elif not (row := header.row(text)):
                line._replace(text=text).refuse(catalog)
            elif not header.is_sar or row[0] is not None:  # sar's averages have no time
                if header.is_sar and row[0] != self._report.clock_s:
                    self._report = Report(row[0])
                yield Row(self._report, *row[1:])

    def _begin(self, header: _Header, clock_s: int | None) -> Iterator[Row]:
        """sar's header has the time at which its first interval began, unless it is repeated."""
        self._header = header
        if header.is_sar:
            is_new = clock_s not in (None, self._report.clock_s)
        else:
            is_new = bool({"r/s", "tps"} & {*header.names})
        if is_new:
            clock_s = self._clock_s if clock_s is None else clock_s
            self._report = Report(clock_s, is_first=self._is_first or header.is_sar)
            self._clock_s, self._is_first = None, False
            yield Row(self._report, "", {})

    def _note(self, line: str, figures: int) -> None:
        """A line that is no row."""
        if not figures and _OTHER_HEADER.search(line):
            self._header = None
        elif (clock_s := _clock_s(line)) is not None:
            self._clock_s = clock_s
        elif self._header and len(line.split()) == 1:
            self._name = f"{line} "


def _sadf_rows(records: Iterable[_Record], catalog: Catalog) -> Iterator[Row]:
    """A row's cells are its host, interval, time and device, and then its figures."""
    report, host, last_time = Report(), "", None
    for line, names, cells in records:
        is_whole = len(cells) == 4 + len(names) and cells[1].isdecimal() and all(cells)
        if not is_whole or (values := _values(names, cells[4:])) is None:
            line.refuse(catalog)
            continue
        time = _NO_DIGITS.sub("", cells[2])  # stray text around it begins no interval
        if time != last_time:
            report, host, last_time = Report(seconds=float(cells[1])), cells[0], time
        if cells[0] != host:
            line.refuse(catalog, f"has the time of the row above, but not its host, {host!r}")
        else:
            yield Row(report, cells[3], values)


def _database_records(source: Source) -> Iterator[_Record]:
    """`sadf -d`: a header for each activity, and a row for each interval and device."""
    names: list[str] = []
    separator = ";"
    for line in _lines(source):
        if found := re.search(r'(?i)hostname"?\s*(\W)\s*"?interval', line.text):
            separator = found[1]
            cells = dialect.split(line.text.lower(), separator)
            names = cells[4:] if cells[3:4] == ["dev"] else []
            continue
        cells = dialect.split(line.text, separator)
        if not names or not cells or cells[0].startswith(("#", "```")) or cells[1:2] == ["-1"]:
            continue  # another activity, a comment, the end of a pasted block or a restart
        yield line, names, cells


def _field_records(source: Source) -> Iterator[_Record]:
    """`sadf -p`: a line for each figure. A disk's first is its tps."""
    disk = None
    for line in _lines(source):
        cells = dialect.split(line.text, "\t")
        if len(cells) == 6 and cells[4].lower() == "tps" and cells[3] != "-":
            disk = cells[3]
        if cells[3:4] == [disk]:
            name = cells.pop(4) if len(cells) > 4 else ""
            yield line, [name.lower()], cells


def _json_rows(source: Source, catalog: Catalog) -> Iterator[Row]:
    """`iostat -o JSON` and `sadf -j`."""
    for is_first, found in _json_reports(source, catalog):
        try:
            stamp = found.get("timestamp", "")
            if isinstance(stamp, dict):
                report = Report(seconds=float(stamp["interval"]))
            else:
                report = Report(_clock_s(str(stamp)), is_first=is_first)
            if "disk" in found:
                yield Row(report, "", {})
            for disk in found.get("disk", ()):
                device = str(disk.pop("disk_device", None) or disk.pop("disk-device"))
                yield Row(report, device, _json_values(device, disk))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadInput(f"{source.name}: a report is not as sysstat's are ({error})") from None


def _json_values(device: str, disk: Mapping[str, object]) -> dict[str, float]:
    """A converter may have made text of the numbers."""
    cells = {
        key.lower(): f"{value:.2f}" if isinstance(value, int | float) else str(value)
        for key, value in disk.items()
        if key.lower() in COLUMNS
    }
    if (values := _values(cells, list(cells.values()))) is None:
        key = next(key for key in disk if not _NUMBER.fullmatch(cells.get(key.lower(), "0")))
        raise ValueError(f"{device}'s {key} is {json.dumps(disk[key])[:40]}, not a number from 0")
    return values


def _json_reports(source: Source, catalog: Catalog) -> Iterator[tuple[bool, Any]]:
    """One at a time: the text has no end while iostat runs, or once it has been killed."""
    start, word = re.compile(r'"statistics"\s*:\s*\['), re.compile(r"[^\s,]")
    text, lines, is_inside, is_first = "", 1, False, False
    decoder, fault = json.JSONDecoder(), None
    for piece in decoded(iter(source.read, b"")):
        text, at = text + _OF_A_TERMINAL.sub("", piece), 0
        while True:
            if not is_inside:
                if not (found := start.search(text, at)):
                    break
                at, is_inside, is_first = found.end(), True, True
            at = found.start() if (found := word.search(text, at)) else len(text)
            if text.startswith("]", at):
                is_inside, fault = False, None
                continue
            try:
                report, at = decoder.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                fault = lines + getattr(error, "lineno", 1) - 1, text[getattr(error, "pos", at) :]
                break
            yield is_first, report
            is_first = False
        text, lines = text[at:], lines + text.count("\n", 0, at)
        if len(text) > _LARGEST_JSON_REPORT:
            break
    if fault and fault[1].strip().count("\n"):
        raise BadInput(f"{source.name}:{fault[0]}: this is no JSON; mend it, or cut the file there")
    if fault and text.strip():
        catalog.bad_rows(f"{source.name}:{fault[0]}", "the JSON has no end", 1, is_cut=True)
