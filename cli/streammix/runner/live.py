"""A target that is up, on which a question asks for one run at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from streammix.errors import RunFailed
from streammix.plans import tests
from streammix.plans.schema import Setting, Target, Test
from streammix.plans.tests import Load
from streammix.results.schema import Cell, Role, TargetRecord
from streammix.runner.blocks import Blocks
from streammix.runner.cells import CellRunner, Trial
from streammix.runner.session import Session
from streammix.targets import bench
from streammix.targets.bench import Bench
from streammix.targets.control import EmbeddedControl

UNTOUCHED = Setting()


@contextmanager
def opened(session: Session, target: Target) -> Iterator["Live"]:
    """From its set-up to its teardown. Several may be open at once."""
    plan = session.results.plan
    record = next(one for one in session.results.targets if one.name == target.name)
    with bench.opened(
        plan, target, record, session.stop, session.error, session.progress.warn
    ) as ready:
        session.save()  # the original settings, before any is changed
        yield Live(session, ready, record)


def fail(session: Session, cells: Sequence[Cell], message: str) -> None:
    session.progress.say(f"streammix: {message}")
    for cell in cells:
        cell.status, cell.message = "failed", message


class Live:
    def __init__(self, session: Session, ready: Bench, record: TargetRecord) -> None:
        self.session = session
        self.bench = ready
        self.record = record
        self._blocks = Blocks(session, ready)
        self._setting: Setting | None = None

    def apply(self, setting: Setting) -> None:
        """Raises control.Unavailable if the target has too few cores for it."""
        if setting != self._setting:
            self._setting = None
            self.bench.apply(setting)
            self._setting = setting

    def rest(self) -> None:
        """While another target has its turn, the embedded one must not poll on this host."""
        if isinstance(self.bench.control, EmbeddedControl):
            self.bench.control.stop()
            self._setting = None

    def prepare(self) -> None:
        """Run those of the plan's passes over the capacity that have not been run."""
        for test in self.session.results.plan.test:
            if test.passes and (cell := self.cell(test)).status != "done":
                for load in tests.loads(test):
                    self.measure(test, load)
                cell.status = "done"

    def cell(self, test: Test, setting: Setting = UNTOUCHED, role: Role = "measure") -> Cell:
        """Made on demand."""
        cells = self.session.results.cells
        new = Cell.of(self.bench.target, setting.name, test, role)
        for cell in cells:
            if cell.place == new.place:
                return cell
        cells.append(new)
        return new

    def measure(
        self,
        test: Test,
        load: Load,
        setting: Setting = UNTOUCHED,
        round_: int | None = None,
        role: Role = "measure",
    ) -> Trial:
        """One run, recorded and saved. So is a failure, before RunFailed is raised.

        `test` may differ from the plan's test of that name, in its runtime for example.
        The round is by default the next at this load. If only some hosts fail, it returns.
        """
        cell = self.cell(test, setting, role)
        try:
            self.apply(setting)
            if cell.status != "running":
                self._begin(cell, test)
            runner = CellRunner(self.session, self.bench, self._blocks, cell, test, load)
            trial = runner.measure(round_)
        except RunFailed as failure:
            self._setting = None  # the target may have died of it
            fail(self.session, [cell], str(failure))
            self.session.save()
            raise
        if cell.is_preparation:
            self.record.preconditioned = runner.is_fill_complete
        return trial

    def _begin(self, cell: Cell, test: Test) -> None:
        applied, plan = self.bench.applied, self.session.results.plan
        cell.target_cores, cell.cores_by = applied.io_cores, applied.cores_by
        cell.changes, cell.profile = applied.changes, applied.profile
        if not self.record.version and (probe := self.bench.probe) and probe.rpc:
            self.record.version = probe.rpc.call("spdk_get_version")["version"]
        workload = self.session.loaded.workload_of(test)
        cell.warnings = [*applied.warnings, *workload.notes]
        cell.doubts = list(workload.doubts)
        if plan.setting and not self.bench.can_tune and not cell.is_preparation:
            cell.warnings.append(f"{cell.target} cannot be tuned from here, and runs as it is")
        for text in [*cell.warnings, *(doubt.text for doubt in workload.doubts)]:
            self.session.progress.warn(text)
        cell.status, cell.message = "running", None
