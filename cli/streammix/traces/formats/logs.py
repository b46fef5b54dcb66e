"""The text that blkparse, biosnoop, xperf and fio's write_iolog print."""

from collections.abc import Callable, Iterator

import polars as pl

from streammix.traces.events import SECOND, SECTOR, Catalog, Events, Stage
from streammix.traces.formats.cells import Cells, has_lost_digits
from streammix.traces.formats.lines import Log, common_events, line_has

_MINUTE = 60 * SECOND
_DAY = 24 * 60 * _MINUTE
# blkparse subtracts its first time without a sign, and then prints the seconds in 32 bits.
_BLKPARSE_ZERO = 2**64 // SECOND % 2**32 * SECOND + 2**64 % SECOND


def _each(
    convert: Callable[[Cells, Catalog], Events],
) -> Callable[[Iterator[Cells], Catalog], Iterator[Events]]:
    return lambda chunks, catalog: (convert(cells, catalog) for cells in chunks)


def _blkparse(cells: Cells, _: Catalog) -> Events:
    is_other = pl.col("command").is_not_null() & ~pl.col("op").str.contains("^[Ff]")
    cells.frame = cells.frame.with_columns(
        op=pl.when(is_other).then(pl.lit("N")).otherwise("op"),
        offset=pl.col("offset").fill_null("0"),
        size=pl.col("size").fill_null("0"),
        process=pl.when(~pl.col("stage").is_in(["C", "R"])).then("process"),
    )
    stages = {"Q": Stage.QUEUE, "G": Stage.GET_REQUEST, "D": Stage.ISSUE, "R": Stage.REQUEUE}
    events = common_events(cells, SECOND, SECTOR, SECTOR)
    events["time"][(_BLKPARSE_ZERO - events["time"]) // _DAY == 0] -= _BLKPARSE_ZERO
    letters = cells.frame["stage"].str.to_uppercase()
    events["stage"] = letters.replace_strict(stages, default=Stage.COMPLETE).to_numpy()
    return cells.needed(events)


def _biosnoop(cells: Cells, catalog: Catalog) -> Events:
    size, letters = pl.col("size").cast(pl.Int64, strict=False), pl.col("op").str.to_uppercase()
    # BCC's script knows only R and W, and prints a flush as one of no length.
    is_flush = (size == 0) & letters.str.contains("^[RWF]")
    # A command to a controller has no disk, or sector -1, or a length that is no sectors.
    has_no_disk = pl.col("device").str.contains("(?i)^<?unknown>?$") & (pl.col("offset") == "0")
    is_other = has_no_disk | (size % SECTOR != 0)
    is_other |= pl.col("device").is_null() & pl.col("op").is_not_null()
    is_other |= pl.col("offset").str.contains(r"^-|\d{19}")
    cells.frame = cells.frame.with_columns(
        op=pl.when(is_flush).then(pl.lit("F")).when(is_other).then(pl.lit("N")).otherwise("op"),
        device=pl.col("device").fill_null("?"),
    )
    events = common_events(cells, SECOND, SECTOR, 1)
    if cells.frame["hour"].null_count() < cells.frame.height:
        minutes = 60 * pl.col("hour").cast(pl.Int64) + pl.col("minute").cast(pl.Int64)
        events["time"] += cells.frame.select(minutes.fill_null(0)).to_series().to_numpy() * _MINUTE
        if catalog.first_time_of_day is None:
            catalog.first_time_of_day = int(events["time"][0])
        events["time"][events["time"] < catalog.first_time_of_day - _MINUTE] += _DAY
    return _from_completions(cells, events, SECOND // 1000)


def _xperf(cells: Cells, _: Catalog) -> Events:
    return _from_completions(cells, common_events(cells, SECOND // 10**6, 1, 1), SECOND // 10**6)


def _from_completions(cells: Cells, events: Events, latency_unit: int) -> Events:
    """For a tool that prints the time at which an I/O ended."""
    events["latency"] = cells.numbers("latency", latency_unit, is_time=True)
    events["time"] -= events["latency"]
    return cells.good(events)


def _iolog(cells: Cells, _: Catalog) -> Events:
    last, before = cells.chunk.text, cells.chunk.previous_line
    if cells.chunk.may_be_cut and has_lost_digits(last.split(" ")[-1], before.split(" ")[-1]):
        cells.refuse_as_cut()
    return cells.good(common_events(cells, SECOND // 10**6, 1, 1))


def _iolog_2(chunks: Iterator[Cells], catalog: Catalog) -> Iterator[Events]:
    """Its only times are lines that wait for so many microseconds after the wait before."""
    waited_us = 0
    for cells in chunks:
        is_wait = pl.col("op").str.to_lowercase() == "wait"
        waits = pl.when(is_wait).then(pl.col("offset").cast(pl.Int64, strict=False)).fill_null(0)
        cells.frame = cells.frame.with_columns(time=(waited_us + waits.cum_sum()).cast(pl.String))
        waited_us = int(cells.frame["time"][-1])
        cells.keep(~is_wait.fill_null(False))
        if cells.frame.height:
            yield _iolog(cells, catalog)
    catalog.has_exact_times = True
    if not waited_us:
        catalog.untimed = "a version 2 iolog without wait lines has no times"


_CGROUP = r"(?:[\da-f]+,[\da-f]+\s+)?"
_EVENT_START = r"\d+,\d+\s+\d+\s+\d+\s+-?\d+\.\d+\s+\d+\s+" + _CGROUP
_BLKPARSE_OTHER = (
    _EVENT_START + r"([ABEFH-PS-Z]|[A-Z]{2})\s",  # steps between the queue and the issue; messages
    r"CPU\d+ \(|Total \(|Throughput|Events \(|Skips:|Input file|Trace started",
    r"(PC )?(Reads?|Writes?) \w+\.?:|PC Read|(IO|Timer) unplugs|\w+ wait:",
    r"([^\d].*|.{1,16}) \(\d+(, \.\.\.)?\)$",  # -s: a process
    r"discarded traces|\(\d+,\d+\): skipping|sector alias|\w+ not found for|Bad (fs|pc) action",
    r"Unknown action|cpu \d+ trace info",
    r"=== .* ===$|CPU\s*\d+:|Total:|You have \d+|Consider using",  # blktrace's own
)
# BCC's script puts no blank after a size of seven digits.
_BIOSNOOP_ROW = (
    r"(?:(?P<hour>\d\d):(?P<minute>\d\d):)?(?P<time>-?\d+\.\d+)\s+"
    r"(?P<process>.*?)\s+(?P<pid>\d+)\s+(?:(?P<device>\S+)\s+)?"
    r"(?P<op>[A-Z]{1,6})\s+(?P<offset>-?\d+)\s+(?P<size>\d{7}|\d+)\s*(?:[RS?]\s+)?"
    r"(?:-?\d+\.\d+\s+)?(?P<latency>\d+\.\d+)"
)
_NEXT = r'"?\s*[,;\t]\s*"?\s*'  # as xperf separates its cells, or a spreadsheet that saved them
_XPERF_OP = rf'"?\s*(?P<op>Disk(?:Read|Write|Flush)){_NEXT}'
_XPERF_ROW = (
    rf"{_XPERF_OP}(?P<time>\d+){_NEXT}(?P<process>.*?)\s*\(\s*(?P<pid>-?\d+)\){_NEXT}-?\d+{_NEXT}"
    rf"0x\w+{_NEXT}(?:(?P<offset>0x\w+){_NEXT}(?P<size>0x\w+){_NEXT})?"
    rf"(?P<latency>\d+){_NEXT}(?P<device>\d+){_NEXT}.*"
)
_IOLOG_ROW = r"(?P<device>.+?)\s+(?P<op>\w+)\s+(?P<offset>\S+)\s+(?P<size>\S+)"
_IOLOG_OTHER = r"fio version . iolog|.*\s(add|open|close)$"
_IOLOG_2_ROW = r"(?P<device>.+?)\s+(?P<op>[a-z_]+)\s+(?P<offset>\S+)(?:\s+(?P<size>\S+))?"

LOGS = (
    Log(
        "blkparse text",
        start=_EVENT_START + r"[A-Z]{1,2}\s",
        row=r"(?P<device>\d+,\d+)\s+\d+\s+\d+\s+(?P<time>\S+)\s+(?P<pid>\d+)\s+"
        rf"{_CGROUP}(?P<stage>[QGDRC])\s+(?P<op>[A-Z]+)\s+"
        r"(?:(?P<offset>\d+)\s+\+\s+(?P<size>\d+)\s*"
        r"|(?P<command>(?:\d+\s+)?\([0-9a-f .]*\))\s*|\d+\s*)?"
        r"(?:\(\s*\d+\)\s*)?\[(?P<process>.*)\]",
        other="|".join(_BLKPARSE_OTHER),
        convert=_each(_blkparse),
        lost=r"^Total:.*\(dropped (\d+)\)",
    ),
    Log(
        "biosnoop",
        start=r"TIME(\(s\)|STAMP)\s+COMM\s+PID\s+DISK\s+T\s+SECTOR\s"
        rf"|(?=\S+\s+[a-z].*\s\d+\s+[a-z]\S+\s){_BIOSNOOP_ROW}$",
        row=_BIOSNOOP_ROW,
        other=r"TIME(\(s\)|STAMP)|Tracing|\[\.\.\.\]$|(Possibly )?lost \d+ |libbpf: ",
        convert=_each(_biosnoop),
        lost=r"lost (\d+) (?:samples|events)",
    ),
    Log(
        "xperf",
        start=rf"\W*BeginHeader\W*$|{_XPERF_ROW}",
        row=_XPERF_ROW,
        other=r"\W*\w+\W+TimeStamp",
        convert=_each(_xperf),
        lost=r"Events Lost: (\d+)",
        only=line_has(f"^{_XPERF_OP}"),
    ),
    Log("fio iolog v2", "fio version 2 iolog", _IOLOG_2_ROW, _IOLOG_OTHER, _iolog_2),
    Log(
        "fio iolog v3",
        "fio version 3 iolog",
        r"(?P<time>\S+)\s+" + _IOLOG_ROW,
        _IOLOG_OTHER + r"|.*\swait\s+\d+(\s+\d+)?$",
        _each(_iolog),
    ),
)
