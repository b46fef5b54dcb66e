"""Tells a file's format by its content, and reads it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from streammix import mixes
from streammix.errors import BadInput, UnknownFormat
from streammix.traces.events import Catalog, Events, listed
from streammix.traces.formats import (
    blktrace,
    columns,
    definitions,
    delimited,
    iometer,
    logs,
    tracepoints,
    vdbench,
)
from streammix.traces.formats.source import HEAD_BYTES, Source

_PER_CPU = re.compile(r"(.*\.blktrace)\.(\d+)(\.\w+)?")
_TITLE_LINES = 100
_MOST_CPUS = 8192
_NEED_A_TOOL = {
    (b"PERFILE2",): "this is perf's own file; import the text of perf script",
    (b"\x17\x08Dtracing",): "this is trace-cmd's own file; import the text of trace-cmd report",
    (b"\x96\xd5", b"\xd5\x96"): "this is sar's own file; import the text of sadf -d FILE -- -dp",
    (mixes.REPLAY_MAGIC,): (
        "this is a replay file, made to be run; import the trace that it was made from"
    ),
}


def expand(paths: Sequence[str], catalog: Catalog) -> list[str]:
    """The files meant: a folder stands for its files, and `sda` for sda.blktrace.*."""
    files: dict[Path, str] = {}
    for path in paths:
        for name in _files_of(path):
            if files.setdefault(Path(name).resolve(), name) is not name:
                catalog.warn(f"{name} is given twice, and read once")
    for stem in {m[1] for file in files if (m := _PER_CPU.fullmatch(str(file)))}:
        there = _per_cpu_files(Path(stem))
        if others := [file.name for file in there if file not in files]:
            catalog.warn(f"other CPUs' files of the same trace are not read: {', '.join(others)}")
        cpus = set(there.values())
        if missing := set(range(min(max(cpus, default=0), _MOST_CPUS))) - cpus:
            names = listed((f"{Path(stem).name}.{cpu}" for cpu in missing), 6)
            catalog.doubt(
                "trace_files",
                f"the trace lacks {names}, so the load was higher, unless those CPUs were offline",
            )
    return list(files.values())


def _files_of(path: str) -> list[str]:
    if path == "-":
        return [path]
    if Path(path).is_dir():
        found = sorted(f for f in Path(path).iterdir() if f.is_file() and f.name[0] != ".")
        if not found:
            raise BadInput(f"{path}: the folder has no files")
        return [str(file) for file in found]
    stem = Path(path.removesuffix(".blktrace") + ".blktrace")
    return ([] if Path(path).exists() else [str(f) for f in _per_cpu_files(stem)]) or [path]


def _per_cpu_files(stem: Path) -> dict[Path, int]:
    """Each with the number of its CPU."""
    matches = map(_PER_CPU.fullmatch, map(str, sorted(stem.parent.glob("*.blktrace.*"))))
    return {Path(match[0]): int(match[2]) for match in matches if match and match[1] == str(stem)}


def definition_reader(source: Source) -> definitions.Reader | None:
    head = source.head_lines()
    if iometer.is_iometer(head):
        return iometer.read
    return vdbench.read if vdbench.is_vdbench(head) else None


def events(
    source: Source, catalog: Catalog, given: columns.Columns | None
) -> tuple[str | None, Iterator[Events]]:
    """The format's name and the file's events. An empty file, as of an idle CPU, has no format."""
    if blktrace.is_blktrace(source.head):
        return "blktrace", blktrace.read(source, catalog)
    lines = source.head_lines()
    if not any(line.strip() for line in lines):
        if len(source.head) >= HEAD_BYTES:
            raise BadInput(f"{source.name}: its first {HEAD_BYTES:,} bytes are all blank")
        return None, iter(())
    top = lines[:_TITLE_LINES]
    for log in () if given else logs.LOGS:
        if (first := log.first_line(lines)) is not None:
            _note_title(source, lines[:first], catalog, log.other)
            return log.name, log.read(source, catalog, first)
    for log in () if given else tracepoints.LOGS:
        if log.first_line(lines) is not None:
            tracepoints.note_overwritten(lines, catalog)
            return log.name, log.read(source, catalog, 0)
    if "\0" not in "".join(top) and (table := delimited.find_table(source.name, top, given)):
        if not table.header:
            _note_title(source, lines[: table.first_line], catalog, "$")
        return table.name, iter(delimited.Reader(source, table, catalog))
    raise UnknownFormat(f"{source.name}: {_why_unknown(source.head)}")


def _note_title(source: Source, lines: list[str], catalog: Catalog, expected: str) -> None:
    """With no header below them, a title cannot be told from a damaged row for certain."""
    titles = [
        (number, line.strip())
        for number, line in enumerate(lines, 1)
        if re.search(r"\w", line) and not re.match(f"(?i)#|{expected}", line.strip())
    ]
    if titles:
        number, text = titles[0]
        more = f" and {len(titles) - 1} more" if len(titles) > 1 else ""
        catalog.warn(f"{source.name}:{number}: {text[:40]!r}{more} taken as a title, not as I/O")


def _why_unknown(head: bytes) -> str:
    for magic, advice in _NEED_A_TOOL.items():
        if head.startswith(magic):
            return advice
    if head.startswith((b"PK\3\4", b"7z\xbc\xaf")) or head[257:262] == b"ustar":
        return "this is an archive or a workbook; unpack it, or save it as CSV"
    if re.search(rb"TIME\(ms\)\s+DISK|TIME\(ms\)\s+COMM|Attach\w+ \d+ probes", head):
        return "bpftrace's biosnoop prints no addresses or sizes; use the one of BCC"
    return (
        "not a known format (blktrace, blkparse, ftrace, perf script, biosnoop, xperf, fio iolog, "
        "iostat, sar, sadf, MSR Cambridge, SYSTOR, Tencent, Iometer, Vdbench, or CSV with a "
        "header); for another CSV, name its columns in order, as in --columns "
        f"{columns.ALIBABA.text}"
    )
