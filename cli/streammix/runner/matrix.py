"""Runs a plan: targets × settings × tests. A failed cell is recorded, and the rest go on."""

import itertools
from collections.abc import Sequence
from functools import partial

import streammix_rpc
from streammix.errors import RunFailed
from streammix.plans import loading
from streammix.plans.schema import Plan, Setting, Target
from streammix.results.schema import Cell, TargetRecord
from streammix.runner.cells import CellRunner, Session, now
from streammix.runner.processes import Interrupted, stop
from streammix.targets import bench, places
from streammix.targets.bench import Bench
from streammix.targets.control import RpcControl, Unavailable

NOT_PRECONDITIONED = (
    "{} was not preconditioned: a drive answers reads of unwritten blocks faster than real ones; "
    "use --precondition, or --preconditioned if that has been done"
)


def cells_of(plan: Plan) -> list[Cell]:
    """Passes over the capacity prepare a target: they run once, before its first setting."""
    cells = []
    for target in plan.target:
        names = [s.name for s in plan.setting] if loading.can_be_tuned(target) else []
        places_ = [(None, test) for test in plan.test if test.passes]
        cells += [
            Cell(
                target=target.name or "",
                setting=setting,
                test=test.name or "",
                labels=target.labels,
                is_preparation=bool(test.passes),
            )
            for setting, test in [
                *places_,
                *itertools.product(names or [None], [t for t in plan.test if not t.passes]),
            ]
        ]
    return cells


def run(session: Session) -> None:
    """Go on from wherever the results stand. Failed cells get another try."""
    results = session.results
    results.state, results.finished, results.errors = "running", None, []
    for cell in results.cells:
        if cell.status != "done":
            cell.status, cell.message = "pending", None
    session.save()
    try:
        for target, record in zip(results.plan.target, results.targets, strict=True):
            if _pending(session, target) or not record.restored:
                _run_target(session, target, record)
        has_failed = results.errors or any(cell.status == "failed" for cell in results.cells)
        has_result = any(cell.status == "done" for cell in results.cells)
        results.state = "complete" if has_result and not has_failed else "failed"
    except Interrupted:
        pass
    finally:
        if results.state == "running":
            results.state = "interrupted" if stop.signals else "failed"
        results.finished = now()
        session.save()


def _pending(session: Session, target: Target) -> list[Cell]:
    return [c for c in session.results.cells if c.target == target.name and c.status == "pending"]


def _run_target(session: Session, target: Target, record: TargetRecord) -> None:
    try:
        with bench.opened(session.results.plan, target, record, partial(_error, session)) as ready:
            session.save()  # the original settings, before any is changed
            if isinstance(ready.control, RpcControl) and not ready.control.can_tune:
                _leave_untuned(session, target)
            for name, cells in itertools.groupby(_pending(session, target), lambda c: c.setting):
                _run_setting(session, ready, record, name, list(cells))
    except RunFailed as failure:
        if cells_left := _pending(session, target):
            _fail(session, cells_left, str(failure))
        else:
            _error(session, f"{target.name}: {failure}")


def _leave_untuned(session: Session, target: Target) -> None:
    """A stock target turned up where settings were planned: its tests run once, as it is."""
    results = session.results
    planned = [cell for cell in _pending(session, target) if cell.setting is not None]
    if planned and results.plan.untuned == "refuse":
        raise RunFailed(f"{streammix_rpc.MODULE_MISSING}; or give --restart-cmd")
    first = planned[0].setting if planned else None
    for cell in planned:
        if cell.setting == first:
            cell.setting = None
        else:
            results.cells.remove(cell)


def _run_setting(
    session: Session, ready: Bench, record: TargetRecord, name: str | None, cells: Sequence[Cell]
) -> None:
    setting = next((s for s in session.results.plan.setting if s.name == name), Setting())
    try:
        ready.apply(setting)
    except Unavailable as reason:
        session.progress.warn(f"{name} is skipped: {reason}")
        for cell in cells:
            cell.status, cell.message = "skipped", str(reason)
        return
    except RunFailed as failure:
        _fail(session, cells, str(failure))
        return
    for cell in cells:
        _run_cell(session, ready, record, cell)


def _run_cell(session: Session, ready: Bench, record: TargetRecord, cell: Cell) -> None:
    applied, plan = ready.applied, session.results.plan
    cell.target_cores, cell.cores_by = applied.io_cores, applied.cores_by
    cell.changes, cell.profile = applied.changes, applied.profile
    cell.warnings = list(applied.warnings)
    if plan.setting and cell.setting is None and not cell.is_preparation:
        cell.warnings.append(f"{cell.target} cannot be tuned from here, and runs as it is")
    reads = session.loaded.workload_of(session.results.test_of(cell)).reads
    if reads and places.holds_data(ready.target) and not record.preconditioned:
        cell.warnings.append(NOT_PRECONDITIONED.format(cell.target))
    for text in cell.warnings:
        session.progress.warn(text)
    cell.status = "running"
    runner = CellRunner(session, ready, cell)
    try:
        runner.run()
    except RunFailed as failure:
        _fail(session, [cell], str(failure))
    else:
        cell.status = "done"
        if cell.is_preparation:
            record.preconditioned = runner.is_fill_complete
    session.save()


def _fail(session: Session, cells: Sequence[Cell], message: str) -> None:
    session.progress.say(f"streammix: {message}")
    for cell in cells:
        cell.status, cell.message = "failed", message


def _error(session: Session, message: str) -> None:
    session.progress.say(f"streammix: {message}")
    session.results.errors.append(message)
