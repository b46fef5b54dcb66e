"""The single runs behind a point, as a comparison takes them."""

import itertools
from collections.abc import Sequence

from msgspec import structs

from streammix.analysis import steady
from streammix.analysis.comparison import Reading
from streammix.plans.schema import Test
from streammix.plans.tests import Load
from streammix.results.figure_table import COMPARED
from streammix.results.schema import Cell, Point, Results, Run


def counted_runs(cell: Cell, test: Test, load: Load) -> list[Run]:
    """The good runs at a load: the last five rounds, or all repeats. Else the last with figures."""
    runs = [run for run in cell.runs if run.load == load and run.status != "failed"]
    good = [run for run in runs if run.status == "ok"]
    if not good or runs[-1].status == "partial":
        return runs[-1:]
    return good[-steady.WINDOW :] if test.rounds else good


def with_readings(run: Run, point: Point) -> Run:
    total = Reading(None, **{key: figure.of(point) for key, figure in COMPARED.items()})
    streams = [
        Reading(stream.name, **{key: figure.of(stream) for key, figure in COMPARED.items()})
        for stream in point.parts
        if len(point.parts) > 1
    ]
    return structs.replace(
        run,
        iops_per_core=point.iops_per_core,
        p99_us=point.total.once_sent["p99"],
        is_paced=point.total.due_lat_us is not None,
        cpu_taken=point.cpu_taken,
        kept_waiting=point.kept_waiting,
        initiators_figures=[key for key in ("iops", "mean", "p99") if point.is_initiators(key)],
        readings=[total, *streams],
    )


def runs_at(results: Results, cell: Cell, point: Point) -> list[Run]:
    return counted_runs(cell, results.test_of(cell), point.load)


def pairs(base: Sequence[Run], new: Sequence[Run]) -> tuple[list[Run], list[Run]] | None:
    """Of one result, the rounds that both have, if each was over before the next began."""
    by_round = {run.round: run for run in new}
    found = [(run, by_round[run.round]) for run in base if run.round in by_round]
    numbers = [sorted(run.number for run in pair) for pair in found]
    if not found or any(one[1] > later[0] for one, later in itertools.pairwise(numbers)):
        return None
    return [run for run, _ in found], [run for _, run in found]
