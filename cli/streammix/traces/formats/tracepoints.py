"""The kernel's block and NVMe tracepoints, as ftrace, trace-cmd and `perf script` print them."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from streammix.traces.events import FUA, SECOND, SECTOR, Catalog, Events, Op, Stage
from streammix.traces.formats.cells import Cells
from streammix.traces.formats.lines import Log, common_events, line_has

_NVME_FUA = 1 << 14  # among the control bits of a read or write
_NVME_OPS = {"read": "R", "write": "W", "flush": "F", "write_zeroes": "WZ", "zone_append": "ZA"}
_STAGES = {
    "block_bio_queue": Stage.QUEUE,
    "block_getrq": Stage.GET_REQUEST,
    "block_rq_issue": Stage.ISSUE,
    "block_rq_requeue": Stage.REQUEUE,
    "block_rq_complete": Stage.COMPLETE,
    "block_bio_complete": Stage.COMPLETE,
}
# ftrace has COMM-PID (TGID) [CPU] FLAGS, and perf COMM PID/TID [CPU]. Options leave out any.
_TASK = (
    r"(?:(?P<process>.*?)[-\s]+(?P<pid>\d+)(?:/-?\d+)?\s+(?:\([\s\d-]+\)\s+)?)??"
    r"(?:\[-?\d+\]\s*)?(?:[\w.]{4,8}\s+)?(?P<time>\d+\.\d+):\s+(?:\d+\s+)?(?:\w+:)?"
)
_BLOCK = (
    r"(?P<device>\d+,\d+)\s+(?P<op>[A-Z]+)\s+(?:\d+\s+)?(?:\([\da-f ]*\)\s+)?"
    r"(?P<offset>\d+)\s+\+\s+(?P<size>\d+)\s.*\].*"
)
_NVME = (
    r"(?:(?P<controller>nvme\d+):\s+)?(?:disk=(?P<device>\w+),\s+)?(?:qid=(?P<queue>\d+),\s+)?"
    r"(?:nsid=\w+,\s+)?cmdid=(?P<command>\d+),?\s+(?:qid=(?P<old_queue>\d+),\s+)?(?:res=.*|"
    r".*cmd=\((?:nvme_cmd_)?(?P<code>\w+)\s*"
    r"(?:slba=(?P<offset>\d+),\s+len=(?P<size>\d+),\s+ctrl=0x(?P<control>[\da-f]+))?.*\).*)"
)
# After the time: an event's name, a traced function or system call, a stack, or perf's own record.
_ANY_EVENT = r"\d:\s+(\d+\s+)?([a-z][!-~]*(:\s|:$|\(|\s<-|\s->)|<[a-z ]+>|PERF_RECORD_)"
# A time, a CPU or an I/O's fields. Stack frames, titles and the tools' remarks have none.
_PART_OF_AN_EVENT = r"(^|\s)\d+\.\d{6,9}:|\d\s+\[\d{3}\]|\d,\d+\s+[A-Z]+\s.*\d \+ \d|cmdid=\d"
_IS_DESTROYED = line_has(_PART_OF_AN_EVENT) & ~line_has(_ANY_EVENT)


def _block(chunks: Iterator[Cells], _: Catalog) -> Iterator[Events]:
    for cells in chunks:
        is_flush = pl.col("size") == "0"  # its sector may be -1
        cells.frame = cells.frame.with_columns(
            offset=pl.when(is_flush).then(pl.lit("0")).otherwise("offset")
        )
        events = common_events(cells, SECOND, SECTOR, SECTOR)
        names = cells.frame["event"].str.to_lowercase()
        events["stage"] = names.replace_strict(_STAGES, default=Stage.ISSUE).to_numpy()
        yield cells.needed(events)


def _nvme(chunks: Iterator[Cells], catalog: Catalog) -> Iterator[Events]:
    """A completion has only its command's number, and gets the rest from the last with that."""
    block = catalog.block_bytes or SECTOR
    if not catalog.block_bytes:
        catalog.doubt(
            "trace_blocks",
            "the trace counts in the namespace's blocks, which were taken as 512 bytes "
            "(see import --block-size)",
        )
    key, own = ("controller", "queue", "command"), ("code", "offset", "size", "control")
    earlier = None
    for cells in chunks:
        frame = cells.frame.with_columns(queue=pl.coalesce("queue", "old_queue"))
        frame = frame.with_columns(is_end=pl.col("code").is_null(), is_new=True)
        both = frame if earlier is None else pl.concat([earlier, frame])
        starts = both.filter(~pl.col("is_end"))
        earlier = starts.unique(key, keep="last").with_columns(is_new=False)
        start = pl.when(~pl.col("is_end")).then(pl.struct(own)).forward_fill().over(key)
        frame = both.with_columns(start.struct.unnest()).filter("is_new")
        code = pl.col("code").str.to_lowercase()
        catalog.skip(
            "trims, whose ranges the trace does not show",
            frame.filter(code == "dsm", ~pl.col("is_end")).height,
        )
        cells.frame = frame.with_columns(
            op=code.replace_strict(_NVME_OPS, default="N"),
            size=(pl.col("size").cast(pl.Int64, strict=False) + 1).cast(pl.String),
            # The paths to one namespace are named nvme0c0n1, nvme0c1n1 and so on.
            device=pl.coalesce(pl.col("device").str.replace(r"(?i)c\d+n", "n"), "controller"),
        )
        cells.keep((code != "dsm").fill_null(False) & (pl.col("queue") != "0").fill_null(True))
        if not (frame := cells.frame).height:
            continue
        events = common_events(cells, SECOND, block, block)
        control = frame["control"].str.to_integer(base=16, strict=False).fill_null(0).to_numpy()
        events["flags"][(control & _NVME_FUA != 0) & (events["op"] != Op.READ)] = FUA
        events["stage"] = np.where(frame["is_end"].to_numpy(), Stage.COMPLETE, Stage.ISSUE)
        yield cells.needed(events)


def _log(events: str, telling: str, fields: str, is_nvme: bool = False) -> Log:
    return Log(
        "NVMe tracepoints" if is_nvme else "block tracepoints",
        start=rf".*\d:\s+(\d+\s+)?(\w+:)?({telling}):\s",
        row=rf"{_TASK}(?P<event>{events}):\s+{fields}",
        other="$",
        convert=_nvme if is_nvme else _block,
        lost=r"(?:\[LOST|_LOST lost) (\d+)",
        only=line_has(rf"\b({events}):") | _IS_DESTROYED,
    )


# An I/O passes several layers, so only the first of these that a file has is read.
LOGS = (
    _log("block_rq_(?:issue|requeue|complete)|block_getrq", "block_rq_(issue|complete)", _BLOCK),
    _log("nvme_setup_(?:nvm_)?cmd|nvme_complete_rq", "nvme_setup_(nvm_)?cmd", _NVME, is_nvme=True),
    _log("block_bio_(?:queue|complete)", "block_bio_queue", _BLOCK),
)


def note_overwritten(lines: list[str], catalog: Catalog) -> None:
    """ftrace's header says if its ring buffers ran over."""
    found = re.search(r"entries-in-buffer/entries-written: (\d+)/(\d+)", "\n".join(lines[:20]))
    if found:
        catalog.lost += max(int(found[2]) - int(found[1]), 0)
