"""The words, letters and numbers by which traces name an operation."""

import re
from typing import NamedTuple

import numpy as np

from streammix.traces.events import FUA, PREFLUSH, Catalog, Events, Op, Stage, where

OTHER = len(Op)  # understood, but nothing that a workload has: pass-through, zone management
OTHERS = "commands other than read, write, trim, Write Zeroes and flush"
ZONE_APPENDS = "zone appends count as writes, at the addresses that the trace gives them"

_WORDS = {
    Op.READ: r"rd|reads?|diskread|(0x)?(08|28|a8|88)",
    Op.WRITE: r"wr|writes?|diskwrite|(0x)?(0a|2a|aa|8a)",
    Op.TRIM: r"t|trim|discard|unmap|deallocate|(0x)?42",
    Op.FLUSH: r"flush|diskflush|f?(data)?sync|sync_file_range|(0x)?(35|91)",
    Op.ZERO: r"z|(write[ _-]?)?zero(e?s)?",
}
# Linux's "rwbs": F for a flush before it, the operation, F for FUA, and hints.
_RWBS = re.compile(r"(f?)(wz|za|zra?|z[foc]|de?|[rwfn])(f?)[abesmu]*")
_LETTERS = {"r": Op.READ, "w": Op.WRITE, "d": Op.TRIM, "de": Op.TRIM, "wz": Op.ZERO}


class Command(NamedTuple):
    op: int
    flags: int = 0
    doubt: str = ""  # what the user must be told about this reading


def command_of(word: str, one: int | None = None) -> Command | None:
    """`one` is the operation that 1 stands for in a column of 0 and 1, if that is known."""
    word = word.strip(' \t"').lower()
    if re.fullmatch(r"[01](\.0)?", word):
        is_read = (word[0] == "1") == (one == Op.READ)
        doubt = "operation 0 is taken as a read and 1 as a write; say which it is in --columns, "
        doubt += "as op:1=read or op:1=write"
        return Command(Op.READ if is_read else Op.WRITE, doubt=doubt if one is None else "")
    for op, pattern in _WORDS.items():
        if re.fullmatch(pattern, word):
            return Command(op)
    if not (rwbs := _RWBS.fullmatch("za" if re.fullmatch("zone[ _-]?append", word) else word)):
        return None
    preflush, letters, fua = rwbs.groups()
    if letters == "f" or (preflush and letters == "n"):
        return Command(Op.FLUSH)
    flags = (PREFLUSH if preflush else 0) | (FUA if fua else 0)
    if letters == "za":
        return Command(Op.WRITE, flags, ZONE_APPENDS)
    return Command(_LETTERS.get(letters, OTHER), flags)


def settled(events: Events, catalog: Catalog) -> Events:
    """Without the other commands, and with Linux's empty write after a flush as a flush."""
    is_other = events["op"] == OTHER
    if is_other.any():
        catalog.skip(OTHERS, np.sum(is_other & (events["stage"] == Stage.ISSUE)))
        events = where(events, ~is_other)
    if events["flags"].any():
        flushes = np.flatnonzero((events["flags"] & PREFLUSH != 0) & (events["size"] == 0))
        events["op"][flushes], events["offset"][flushes], events["flags"][flushes] = Op.FLUSH, 0, 0
        writes = np.isin(events["op"], (Op.WRITE, Op.ZERO))
        events["flags"][~writes] &= PREFLUSH
    return events
