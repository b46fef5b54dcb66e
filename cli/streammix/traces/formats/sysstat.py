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
_NUMBER = re.compile(r"\d{1,20}([.,]\d+)?[bkmgtp%]?", re.IGNORECASE)
_DEVICE = ("device", "device:", "dev")
_BANNER = re.compile(r"\W*Linux \d\S* \(", re.IGNORECASE)
_CLOCK = re.compile(r"(?<![\d+])(\d\d?)[:.时時시] ?(\d\d)[:.分분] ?(\d\d)(?!\d)|^(\d{10})$")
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


def _values(names: Iterable[str], cells: Iterable[str]) -> dict[str, float] | None:
    """None if a cell is no number. sysstat groups no thousands, so a comma is a decimal mark."""
    values = {}
    for name, cell in zip(names, cells, strict=True):
        if not _NUMBER.fullmatch(cell):
            return None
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
        for number, line in enumerate(chunk.text.replace("^C", "").split("\n"), chunk.first_line):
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

    def split(self, words: list[str]) -> tuple[list[str], str, list[str]]:
        """A row's words before its own, such as a time; its device; and its figures."""
        before, own = words[: -len(self.names) - 1], words[-len(self.names) - 1 :]
        return (before, own[-1], own[:-1]) if self.is_device_last else (before, own[0], own[1:])


def _header(line: str) -> _Header | None:
    words = line.lower().split()
    device = next((index for index, word in enumerate(words) if word in _DEVICE), None)
    if device is None or not {"r/s", "w/s", "d/s", "f/s", "tps", "aqu-sz"} & {*words}:
        return None
    is_last = device == len(words) - 1
    first = next(index for index, word in enumerate(words) if word in COLUMNS)
    names = words[first:device] if is_last else words[device + 1 :]
    return _Header(names, is_last, words[device] == "dev", line.lower().rindex(words[device]))


def _text_rows(source: Source, catalog: Catalog) -> Iterator[Row]:
    """iostat's tables, of which `--pretty` prints four for a report, and those of `sar -d`."""
    header, report, clock_s, wrapped = None, Report(), None, ""
    is_first = True
    for number, line, is_cut in _lines(source):
        words, wrapped = (wrapped + line).split(), ""
        figures = sum(map(bool, map(_NUMBER.fullmatch, words)))
        if _BANNER.match(line) or "RESTART" in line.upper().split():
            header, clock_s, is_first = None, None, True
        elif not figures and (found := _header(line)):
            header = found
            if header.is_sar and _clock_s(line) in (None, report.clock_s):
                continue  # above the averages, or repeated
            if header.is_sar or {"r/s", "tps"} & {*header.names}:
                report = Report(_clock_s(line) or clock_s, is_first=is_first or header.is_sar)
                clock_s, is_first = None, False
                yield Row(report, "", {})
        elif not figures and re.search(r"[a-z]/s\b|%[a-z]|\bkb[a-z]|(\s[a-z-]{4,}){3}", line, re.I):
            header = None  # that of another table
        elif not header or line.lstrip().startswith("#"):
            clock_s = clock_s if _clock_s(line) is None else _clock_s(line)
        elif figures < min(3, len(header.names)) and not (is_cut and figures):
            clock_s = clock_s if _clock_s(line) is None else _clock_s(line)
            if len(words) == 1 and _clock_s(line) is None:
                wrapped = f"{line} "  # a long name has a line of its own
        else:
            before, device, cells = header.split(words)
            is_whole = len(cells) == len(header.names) and not _NUMBER.fullmatch(device)
            is_whole = is_whole and (not before or not _NUMBER.fullmatch(before[-1]))
            if not is_whole or (values := _values(header.names, cells)) is None:
                _bad_row(source, catalog, number, line, is_cut)
                continue
            if header.is_sar:
                if (clock_s := _clock_s(" ".join(before))) is None:
                    continue  # the averages
                if clock_s != report.clock_s:
                    report = Report(clock_s)
            elif re.search(rf"^\s{{{header.indent + 1}}}{re.escape(device)}\s", line) or (
                header.is_device_last and line.rstrip().endswith(f"  {device}")
            ):
                device = f" {device}"
            yield Row(report, device, values)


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
        text, at = text + piece, 0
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
