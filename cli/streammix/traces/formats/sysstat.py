"""The layouts in which iostat, sar and sadf print a disk's counters, read to one kind of row."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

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


Reader = Callable[[Source, Catalog], Iterator[Row]]


def reader_of(lines: list[str]) -> tuple[str, Reader] | None:
    """The format's name and its reader, if the first lines are sysstat's."""
    head = "\n".join(lines)
    if re.search(r'\{\s*"sysstat"\s*:', head):
        return "sadf" if '"file-date"' in head else "iostat", _json_rows
    if re.search(r"(?i)hostname\W+interval\W+timestamp", head):
        return "sadf", _database_rows
    if _SADF_ROW.search(head):
        return "sadf", _field_rows
    for line in lines:
        if header := _header(line):
            return "sar" if header.is_sar else "iostat", _text_rows
    if any(map(_BANNER.match, lines[:5])) and re.search(r"%idle|/s\b", head):
        return "sar", _text_rows  # with other activities before the disks'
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


def _lines(source: Source) -> Iterator[tuple[int, str, bool]]:
    """Those that are not blank, with their number and whether they may be cut off."""
    for chunk in source.chunks():
        for number, line in enumerate(
            _OF_A_TERMINAL.sub("", chunk.text).split("\n"), chunk.first_line
        ):
            if line.strip():
                yield number, line, chunk.may_be_cut


def _bad_row(source: Source, catalog: Catalog, number: int, line: str, is_cut: bool) -> None:
    cause = f"{line.strip()[:60]!r} does not fit the header above it"
    catalog.bad_rows(f"{source.name}:{number}", cause, 1, is_cut)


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
        for number, line, is_cut in _lines(source):
            line, self._name = self._name + line, ""
            figures = len(_NUMBER.findall(line))
            header = self._header
            if _BANNER.match(line) or " RESTART" in line.upper():
                self._header, self._clock_s, self._is_first = None, None, True
            elif not figures and (found := _header(line)):
                yield from self._begin(found, _clock_s(line))
            elif (
                not header
                or line.lstrip().startswith("#")
                or (figures < min(3, len(header.names)) and not (is_cut and figures))
            ):
                self._note(line, figures)
            elif not (row := header.row(line)):
                _bad_row(source, catalog, number, line, is_cut)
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


def _text_rows(source: Source, catalog: Catalog) -> Iterator[Row]:
    return _Tables().rows(source, catalog)


def _timed(rows: Iterable[tuple[str, str, str, Mapping[str, float]]]) -> Iterator[Row]:
    """From sadf's host and time, interval, device and values."""
    report, last = Report(), None
    for when, interval, device, values in rows:
        if when.split() != last:
            report, last = Report(seconds=float(interval)), when.split()
        yield Row(report, device, values)


def _database_rows(source: Source, catalog: Catalog) -> Iterator[Row]:
    """`sadf -d`: a header for each activity, and a row for each interval and device."""

    def rows() -> Iterator[tuple[str, str, str, Mapping[str, float]]]:
        names: list[str] = []
        separator = ";"
        for number, line, is_cut in _lines(source):
            if found := re.search(r'(?i)hostname"?\s*(\W)\s*"?interval', line):
                separator = found[1]
                cells = dialect.split(line.lower(), separator)
                names = cells[4:] if cells[3:4] == ["dev"] else []
                continue
            cells = dialect.split(line, separator)
            if not names or not cells or cells[0].startswith("#") or cells[1:2] == ["-1"]:
                continue  # another activity, a comment or a restart
            is_whole = len(cells) == 4 + len(names) and cells[1].isdecimal() and all(cells)
            if is_whole and (values := _values(names, cells[4:])) is not None:
                yield cells[0] + cells[2], cells[1], cells[3], values
            else:
                _bad_row(source, catalog, number, line, is_cut)

    return _timed(rows())


def _field_rows(source: Source, catalog: Catalog) -> Iterator[Row]:
    """`sadf -p`: a line for each figure. A disk's first is its tps."""

    def rows() -> Iterator[tuple[str, str, str, Mapping[str, float]]]:
        disk = None
        for number, line, is_cut in _lines(source):
            cells = dialect.split(line, "\t")
            if len(cells) == 6 and cells[4].lower() == "tps" and cells[3] != "-":
                disk = cells[3]
            if cells[3:4] != [disk]:
                continue
            is_whole = len(cells) == 6 and cells[1].isdecimal()
            if is_whole and (values := _values([cells[4].lower()], cells[5:])) is not None:
                yield cells[0] + cells[2], cells[1], cells[3], values
            else:
                _bad_row(source, catalog, number, line, is_cut)

    return _timed(rows())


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
                known = {key.lower(): disk[key] for key in disk if key.lower() in COLUMNS}
                values = _values(known, [f"{value:.2f}" for value in known.values()])
                if values is None:
                    raise ValueError(f"{device} has a figure below 0")
                yield Row(report, device, values)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadInput(f"{source.name}: a report is not as sysstat's are ({error})") from None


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
