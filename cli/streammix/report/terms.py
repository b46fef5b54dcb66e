"""The words that a page explains, each under the first table or chart that uses it."""

import re
from collections.abc import Iterator, Mapping

from streammix.report.content import Part

# What to look for, and what to say of it.
_TERMS = {
    r"\bT\d+Q\d+": "T4Q32 is four threads with 32 I/Os outstanding each.",
    r"^OIO$": "OIO is the number of outstanding I/Os in all.",
    r"^Offered$|^offered$": "Offered is the load that was asked of the target, in IOPS.",
    r"\bdue\b|^Offered$": (
        "An I/O is due when the load's pace says to send it. Latency counts from then, "
        "as an application would wait."
    ),
    r"\bonce sent$": "“Once sent” leaves out the wait for room in the queue.",
    r"^p99\b": "p99 is the latency that 99% of the I/Os stay under.",
    r"^–$": "A dash means that there were too few I/Os to tell.",
    r"^Spread$": "Spread is the highest less the lowest IOPS of the runs, as a share of the mean.",
    r"^whiskers$": "Whiskers reach from the lowest to the highest of the runs.",
    r"^Cores occupied$|^occupied$": (
        "Cores occupied are the target's polling cores; busy is the part of them that found work."
    ),
    r"^Host CPU$|^IOPS per core": (
        "Host CPU is all CPU use on the target's host, in cores; IOPS per core divides by it. "
        "It includes the initiator if that ran on the same host."
    ),
    r"\binitiator-limited\b": (
        "Initiator-limited means that the sender of the load, not the target, set a figure."
    ),
    r"\boversubscribed\b": "Oversubscribed means that polling threads outnumbered the free cores.",
}


class Glossary:
    """Explains each term once. A fold has one of its own, as it may stay closed."""

    def __init__(self, left: Mapping[str, str] = _TERMS) -> None:
        self._left = dict(left)

    def for_fold(self) -> "Glossary":
        return Glossary(self._left)

    def new_in(self, part: Part) -> str:
        words = "\n".join(_words(part))
        used = [term for term in self._left if re.search(term, words, re.MULTILINE)]
        return " ".join(map(self._left.pop, used))


def _words(part: Part) -> Iterator[str]:
    yield part.title
    for chart in part.charts:
        yield from (chart.title, chart.x, chart.y)
        for trace in chart.traces:
            yield trace.get("name", "")
            if any(trace.get(f"error_{axis}", {}).get("visible") for axis in "xy"):
                yield "whiskers"
    if part.table:
        yield from part.table.header
        yield from (cell for row in part.table.cells for cell in row)
