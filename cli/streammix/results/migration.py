"""Brings a results.json that names no question, as earlier releases wrote it, up to date."""

import re
from collections.abc import Callable
from contextlib import suppress

from msgspec import structs

from streammix.analysis.comparison import Reading
from streammix.doubts import Doubt
from streammix.errors import BadInput
from streammix.results import judge, readings
from streammix.results.schema import Capacity, Cell, Point, Results, Role, Run

PointsOfRun = Callable[[int], list[Point]]


def migrate(results: Results, points_of_run: PointsOfRun) -> None:
    """In memory: the folder stays as it is unless a command goes on in it."""
    results.question = "plan"
    if results.curve:
        results.question = "curve"
        _give_roles(results, " peak", "peak", "search")
        results.curve.targets = [_with_range(one) for one in results.curve.targets]
    elif results.tuning:
        results.question = "tune"
        _give_roles(results, " (search)", "search", "measure")
    elif results.comparison:
        results.question = "compare"
    for cell in results.cells:
        if cell.is_preparation:
            cell.role = "preparation"
        cell.runs = [_with_readings(run, points_of_run) for run in cell.runs]
        cell.points = [_with_fence_doubt(point) for point in cell.points]
        _judge_again(results, cell)
    results.inputs = _inputs(results)


def _give_roles(results: Results, suffix: str, role: Role, otherwise: Role) -> None:
    """The role was a suffix on the name of a copy of the test."""
    names = {test.name for test in results.plan.test}
    copies = {f"{name}{suffix}" for name in names} & names
    for cell in results.cells:
        cell.role = role if cell.test in copies else otherwise
        if cell.test in copies:
            cell.test = cell.test.removesuffix(suffix)
    tests = [test for test in results.plan.test if test.name not in copies]
    results.plan = structs.replace(results.plan, test=tests)


def _with_range(found: Capacity) -> Capacity:
    low, high = (load and (load.speed or load.iops) for load in (found.load, found.beyond))
    doubts = {check.doubt for check in found.faults}
    if doubts and None not in doubts:
        is_late = "initiator" in doubts
        return structs.replace(found, low=low, bound="initiator" if is_late else "unjudged")
    return structs.replace(found, low=low, high=high)


def _with_readings(run: Run, points_of_run: PointsOfRun) -> Run:
    """From the run's folder, or else from its totals."""
    if run.iops is None or (run.readings and not run.is_paced):
        return run
    with suppress(BadInput, StopIteration):
        own = next(point for point in points_of_run(run.number) if point.load == run.load)
        return readings.with_readings(run, own)
    return structs.replace(run, readings=run.readings or [Reading(None, run.iops, run.lat_us)])


def _with_fence_doubt(point: Point) -> Point:
    """The fence's wait was counted as the target's."""
    if not any(one.fence_s > one.stall_s / 2 for one in point.failovers):
        return point
    text = "its stall and latencies include the time for which nvmf_fence held writes back"
    return structs.replace(point, doubts=[*point.doubts, Doubt("fence", text)])


def _judge_again(results: Results, cell: Cell) -> None:
    """An earlier release passed points that had not earned it."""
    limits = [] if cell.role == "peak" else results.test_of(cell).limits
    cell.points = judge.judged(cell.points, limits, cell.role)


def _inputs(results: Results) -> list[str]:
    """A job file's content was not kept apart from ours, so its plan cannot go on."""
    found = [name for name in results.job_files if not name.endswith(".fio")]
    found += re.findall(r"trace-[0-9a-f]{8}\.replay", "".join(results.job_files.values()))
    workloads = [test.workload or "" for test in results.plan.test]
    return found + [name for name in workloads if name.lower().endswith(".fio")]
