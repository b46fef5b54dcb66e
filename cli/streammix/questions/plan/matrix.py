"""Runs a plan: targets × settings × tests. A failed cell is recorded, and the rest go on.

Repeats run in turns, in shuffled order, so that drift favours no target or setting.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import streammix_rpc
from streammix.analysis import difference, steady
from streammix.errors import RunFailed
from streammix.plans import loading, tests
from streammix.plans.schema import Plan, Setting, Target, Test
from streammix.plans.tests import Load
from streammix.results import summary
from streammix.results.schema import Cell
from streammix.runner import live
from streammix.runner.live import Live
from streammix.runner.session import Session
from streammix.targets.control import Unavailable


def cells_of(plan: Plan) -> list[Cell]:
    """Passes over the capacity prepare a target: they run once, before its first setting."""
    cells = []
    for target in plan.target:
        names = [s.name for s in plan.setting] if loading.can_be_tuned(target) else []
        measured = itertools.product(names or [None], [t for t in plan.test if not t.passes])
        cells += [Cell.of(target, None, test) for test in plan.test if test.passes]
        cells += [Cell.of(target, setting, test) for setting, test in measured]
    return cells


def run(session: Session) -> None:
    """Go on from wherever the results stand. Failed cells get another try."""
    results = session.results
    results.cells = results.cells or cells_of(results.plan)
    session.progress.follow(session.loaded, results.cells)
    records = zip(results.plan.target, results.targets, strict=True)
    left = [
        target for target, record in records if _pending(session, target) or not record.restored
    ]
    for targets in _together(results.plan, left):
        with ExitStack() as stack:
            opened = [ready for one in targets if (ready := _open(session, one, stack))]
            for stage in _stages(results.plan):
                _run_stage(opened, stage)


def _pending(session: Session, target: Target) -> list[Cell]:
    return [c for c in session.results.cells if c.target == target.name and c.status == "pending"]


def _takes_turns(test: Test) -> bool:
    """Rounds to steady state must follow each other."""
    return test.repeats > 1 and not test.rounds and not test.passes


def _together(plan: Plan, targets: Sequence[Target]) -> list[list[Target]]:
    """The targets that can be up at once. One with commands of its own may undo another's."""
    groups: list[list[Target]] = []
    for target in targets:
        both = [*groups[-1], target] if groups else []
        rpcs = [one.rpc for one in both if one.rpc]
        has_commands = any(t.setup or t.teardown or t.connect_cmd or t.restart_cmd for t in both)
        is_free = both and not has_commands and len(set(rpcs)) == len(rpcs)
        if is_free and any(map(_takes_turns, plan.test)):
            groups[-1] = both
        else:
            groups.append([target])
    return groups


def _stages(plan: Plan) -> Iterator[list[Test]]:
    """A test that is repeated in turns, or the tests up to the next such one."""
    for in_turns, group in itertools.groupby(plan.test, _takes_turns):
        stage = list(group)
        yield from [[test] for test in stage] if in_turns else [stage]


def _open(session: Session, target: Target, stack: ExitStack) -> Live | None:
    try:
        ready = stack.enter_context(live.opened(session, target))
        if not ready.bench.can_tune:
            _leave_untuned(session, target)
        return ready
    except RunFailed as failure:
        if cells_left := _pending(session, target):
            live.fail(session, cells_left, str(failure))
        else:
            session.error(f"{target.name}: {failure}")
        return None


def _run_stage(opened: Sequence[Live], stage: Sequence[Test]) -> None:
    names = {test.name for test in stage}
    contenders = []
    for ready in opened:
        own = (cell for cell in _pending(ready.session, ready.bench.target) if cell.test in names)
        contenders += [(ready, list(c)) for _, c in itertools.groupby(own, lambda c: c.setting)]
    turns: list[tuple[int | None, list[tuple[Live, list[Cell]]]]] = [(None, contenders)]
    if len(contenders) > 1 and _takes_turns(stage[0]):
        seed = f"{opened[0].session.results.started} {stage[0].name}"
        rounds = range(1, stage[0].repeats + 1)
        turns = [(n, difference.in_turns(contenders, n, seed)) for n in rounds]
    for round_, order in turns:
        for ready, cells in order:
            for other in (other for other in opened if other is not ready):
                other.rest()
            if cells := [cell for cell in cells if _is_due(cell, round_, stage[0])]:
                _run_setting(ready, cells, round_)


def _is_due(cell: Cell, round_: int | None, test: Test) -> bool:
    """Going on after a stop, no setting is applied for a round that it has had."""
    had = {run.load.asked for run in cell.runs if (run.round, run.status) == (round_, "ok")}
    is_left = len(had) < tests.grid_size(test) or round_ == test.repeats
    return cell.status in ("pending", "running") and is_left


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


def _run_setting(ready: Live, cells: Sequence[Cell], round_: int | None) -> None:
    """One round of its cells, or with None all."""
    session, name = ready.session, cells[0].setting
    setting = next((s for s in session.results.plan.setting if s.name == name), Setting())
    try:
        ready.apply(setting)
    except Unavailable as reason:
        session.progress.warn(f"{name} is skipped: {reason}")
        for cell in cells:
            cell.status, cell.message = "skipped", str(reason)
        return
    except RunFailed as failure:
        live.fail(session, cells, str(failure))
        return
    for cell in cells:
        try:
            _run_cell(ready, setting, cell, round_)
            if round_ in (None, session.results.test_of(cell).repeats):
                cell.status = "done"
        except RunFailed as failure:
            if cell.status != "failed":
                live.fail(session, [cell], str(failure))
        session.save_if_due()


def _run_cell(ready: Live, setting: Setting, cell: Cell, only: int | None) -> None:
    """Its grid, round after round. After a host's failure, the round is finished first."""
    test = ready.session.results.test_of(cell)
    loads = _loads(ready.session, cell, test)
    for round_ in [only] if only else range(1, tests.round_limits(test)[1] + 1):
        done = {run.load.asked for run in cell.runs if (run.round, run.status) == (round_, "ok")}
        trials = [ready.measure(test, one, setting, round_) for one in loads if one not in done]
        if failure := next(filter(None, (trial.run.message for trial in trials)), None):
            raise RunFailed(failure)
        if test.rounds and _is_steady(cell, loads, round_):
            return


def _loads(session: Session, cell: Cell, test: Test) -> list[Load]:
    if not test.at_best_of:
        return tests.loads(test)
    place = cell.target, cell.setting, test.at_best_of
    search = next(c for c in session.results.cells if (c.target, c.setting, c.test) == place)
    best = summary.best_point(search)
    if search.status != "done" or best is None:
        raise RunFailed(f"it runs at the best load of {search.test!r}, which found none")
    return [best.load]


def _is_steady(cell: Cell, loads: list[Load], round_: int) -> bool:
    """When going on after a stop, the rounds that are already there are judged again."""
    history = summary.convergence(cell, summary.heaviest(loads))
    cell.steady = steady.last_window([pair for pair in history if pair[0] <= round_])
    return bool(cell.steady and cell.steady.steady)
