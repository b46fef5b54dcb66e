"""Two contenders, figure by figure: the rows of a comparison and its verdict."""

import statistics
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from streammix.analysis import difference
from streammix.analysis.difference import Ratio, Verdict

# Factors. The first is far enough below 1.5 that noise does not hide the loss of a third.
_LARGE_LOSS = 1.25
_LARGE_IN_A_TAIL = 2


class Reading(Struct, frozen=True, omit_defaults=True):
    """What is compared of one run, in total or of one stream. Times are in µs."""

    stream: str | None = None
    iops: float | None = None
    mean: float | None = None
    p99: float | None = None
    cpu_per_io: float | None = None


Readings = Sequence[Reading]


@dataclass(frozen=True)
class Match:
    """The runs of two contenders at one load. If `is_paired`, run i of each is of one round.

    `figures` says of each whether more is better. `unproven` has the pairs of a figure and a
    verdict that a late initiator would explain.
    """

    where: str
    base: Sequence[Readings]
    new: Sequence[Readings]
    is_paired: bool
    figures: Mapping[str, bool]
    unproven: Container[tuple[str, Verdict]] = ()


class Row(Struct, frozen=True, kw_only=True):
    """`base` and `new` are geometric means over `runs`; `stream` is None for the total."""

    where: str
    stream: str | None
    figure: str
    base: float
    new: float
    ratio: float
    low: float | None
    high: float | None
    verdict: Verdict
    runs: tuple[int, int]

    @property
    def found(self) -> Ratio:
        return Ratio(self.ratio, self.low, self.high)


class Comparison(Struct, frozen=True, kw_only=True):
    """`differences`: what else is not alike. `missing`: the points that only the base has.

    `sources` are the folders, the base's first.
    """

    base: str
    new: str
    tolerance: float
    verdict: Verdict
    rows: list[Row]
    in_turns: bool
    differences: list[str] = []
    missing: list[str] = []
    sources: list[str] = []


@dataclass(frozen=True)
class _Series:
    match: Match
    stream: str | None
    figure: str
    base: list[float]
    new: list[float]


def _values(runs: Sequence[Readings], stream: str | None, figure: str) -> list[float | None]:
    return [next((getattr(r, figure) for r in run if r.stream == stream), None) for run in runs]


def _series(match: Match) -> Iterator[_Series]:
    """A run without a figure (too few I/Os for p99) is left out of that row, with its pair."""
    for stream in dict.fromkeys(reading.stream for run in match.base for reading in run):
        for figure in match.figures:
            base, new = _values(match.base, stream, figure), _values(match.new, stream, figure)
            if figure == "iops" and any(base) and all(value == 0 for value in new):
                yield _Series(match, stream, figure, [*filter(None, base)], [0.0] * len(new))
            if match.is_paired:
                pairs = [pair for pair in zip(base, new, strict=True) if all(pair)]
                base, new = [a for a, _ in pairs], [b for _, b in pairs]
            if any(base) and any(new):
                yield _Series(match, stream, figure, [*filter(None, base)], [*filter(None, new)])


def rows_of(matches: Sequence[Match], tolerance: float, risk: float = difference.RISK) -> list[Row]:
    """Totals and streams share the risk evenly, so that many streams do not blunt the totals."""
    everything = [one for match in matches for one in _series(match)]
    totals = sum(one.stream is None for one in everything)
    streams = len(everything) - totals
    rows = []
    for one in everything:
        share = risk / (totals if one.stream is None else streams) / (2 if streams else 1)
        found = Ratio(0, 0, 0)  # none of the stream's I/Os succeeded
        if any(one.new):
            found = difference.ratio_of(one.base, one.new, share, one.match.is_paired)
        verdict = difference.verdict_of(found, tolerance, one.match.figures[one.figure])
        if (one.figure, verdict) in one.match.unproven:
            verdict = "undecided"
        rows.append(
            Row(
                where=one.match.where,
                stream=one.stream,
                figure=one.figure,
                base=statistics.geometric_mean(one.base),
                new=statistics.geometric_mean(one.new) if any(one.new) else 0,
                ratio=found.ratio,
                low=found.low,
                high=found.high,
                verdict=verdict,
                runs=(len(one.base), len(one.new)),
            )
        )
    return rows


def verdict_of(rows: Sequence[Row]) -> Verdict:
    """One worse row outweighs any better ones. A rare stream's noise does not hold up "same"."""
    verdicts = {row.verdict for row in rows}
    if "worse" in verdicts:
        return "worse"
    if "better" in verdicts:
        return "better"
    return "same" if {row.verdict for row in rows if not row.stream} == {"same"} else "undecided"


def is_large_loss(figure: str, ratio: float, more_is_better: bool) -> bool:
    large = _LARGE_IN_A_TAIL if figure == "p99" else _LARGE_LOSS
    return ratio <= 1 / large if more_is_better else ratio >= large


def unproven_losses(
    rows: Sequence[Row], tolerance: float, figures: Mapping[str, bool]
) -> list[Row]:
    """The totals that look much worse, though their runs cannot prove it."""

    def is_large(row: Row) -> bool:
        is_loss = is_large_loss(row.figure, row.ratio, figures[row.figure])
        return is_loss and abs(row.ratio - 1) > tolerance

    return [row for row in rows if not row.stream and row.verdict == "undecided" and is_large(row)]


def is_settled(rows: Sequence[Row], tolerance: float) -> bool:
    """Whether to stop before the budget ends: a loss is certain, or no total is in doubt."""

    def is_certain(row: Row) -> bool:
        return row.verdict == "same" or difference.is_beyond(row.found, tolerance)

    if losses := [row for row in rows if row.verdict == "worse"]:
        return any(map(is_certain, losses))
    totals = [row for row in rows if not row.stream]
    return bool(totals) and all(map(is_certain, totals))
