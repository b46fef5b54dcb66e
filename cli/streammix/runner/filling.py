"""Decides what to fill before a workload's first run.

A thin namespace may be far larger than the runs need, and than the pool behind it. So where the
workload leaves its place open, only as much is filled as the runs need, and they stay in that.
"""

import math
import time
from dataclasses import dataclass, replace

from msgspec import structs

from streammix import units
from streammix.errors import RunFailed
from streammix.plans import places, tests, windows
from streammix.plans.job_files import Options
from streammix.plans.schema import Plan, Target
from streammix.plans.tests import Load
from streammix.plans.windows import Window
from streammix.results import coverage
from streammix.runner.engine_report import Group
from streammix.runner.errands import Errands
from streammix.runner.fill import Fill
from streammix.runner.jobs import JobWriter
from streammix.runner.session import Session
from streammix.runner.shifts import Shifts
from streammix.targets.bench import Bench

_FIRST_FILL = 1 << 30
_SEEKING_COLD_S = 30  # for so long a fill doubles while most of it seems cached
_BUDGET_SHARE = 1 / 3
_PILOT_S, _PILOT_QD = 1.0, 32
# A search chooses its own runs. It is taken to need this many, each of at least so long.
_RUNS_OF_A_SEARCH, _RUN_S = 30, 5.0
# A trace of 4k I/Os, packed in pieces of 1 MiB, takes so many times what it touches.
_LOOSELY_PACKED = 256


@dataclass(frozen=True)
class Filled:
    """Runs must stay in the first `limit` bytes of each namespace, if there is one."""

    limit: int | None = None
    cached_share: float = 0

    @property
    def options(self) -> Options:
        return {"filesize": str(self.limit)} if self.limit else {}


def is_wanted(plan: Plan, target: Target) -> bool:
    """Not where the user has chosen the target's state, by passes over it or by a word."""
    has_passes = any(test.passes for test in plan.test)
    return places.holds_data(target) and not (has_passes or target.preconditioned)


class Filling:
    def __init__(self, session: Session, bench: Bench, shifts: Shifts) -> None:
        self._session, self._bench, self._shifts = session, bench, shifts
        self._errands = Errands(session, bench)
        self._fills: dict[Window, Fill | None] = {}
        self._done: dict[tuple[str | None, ...], Filled] = {}
        self._deadline = math.inf

    def of(self, writer: JobWriter) -> Filled:
        """Fills at the first call for a workload. If that fails, the runs show what it left."""
        key = writer.test.workload, repr(writer.test.set)
        plan = self._session.results.plan
        if key not in self._done:
            self._done[key] = Filled()
            try:
                if self._session.leave.may_write and is_wanted(plan, self._bench.target):
                    self._done[key] = self._fill_for(writer)
            except RunFailed as failure:
                if any(self._fills.values()):
                    self._session.progress.warn(str(failure))
        return self._done[key]

    def _fill_for(self, writer: JobWriter) -> Filled:
        left_s = self._session.progress.deadline - time.monotonic()
        share = _BUDGET_SHARE / len(self._session.results.plan.target)
        self._deadline = time.monotonic() + share * left_s
        read = windows.read(writer.test, writer.workload)
        found = [one for window in read if (one := self._fill_of(writer, window))]
        before = sum(one.written * one.namespaces for one in found)
        if found and _may_be_confined(writer, read[0]):
            filled = self._fill_enough(writer, found[0])
        else:
            for one in (one for one in found if not one.is_complete):
                one.all(self._deadline)
            filled = Filled(None, max((one.cached_share(one.written) for one in found), default=0))
        if written := sum(one.written * one.namespaces for one in found) - before:
            self._say(f"filled {units.bytes_text(written)}")
        return filled

    def _say(self, text: str) -> None:
        self._session.progress.say(f"{self._bench.target.name}: {text}")

    def _fill_of(self, writer: JobWriter, window: Window) -> Fill | None:
        """None if the window is written."""
        if window not in self._fills:
            found = Fill(self._errands, writer, window)
            self._fills[window] = None
            if found.unwritten_share >= coverage.NOTABLE_UNWRITTEN:
                self._fills[window] = found
                self._say(
                    f"{found.unwritten_share:.0%} of the blocks to be read are unwritten, so up to "
                    f"{units.bytes_text(found.length * found.namespaces)} are filled first"
                )
        return self._fills[window]

    def _fill_enough(self, writer: JobWriter, done: Fill) -> Filled:
        deadline, seeking = self._deadline, time.monotonic() + _SEEKING_COLD_S
        done.extend(_FIRST_FILL, deadline)
        while 2 * done.cold < done.written and time.monotonic() < seeking:
            if not done.extend(2 * done.written, deadline):
                break
        while done.written and not done.is_complete:
            need, is_too_small = self._need(writer, done)
            if not done.extend(need + 2 * (done.written - done.cold), deadline) or not is_too_small:
                break
        return _usable(done)

    def _need(self, writer: JobWriter, done: Fill) -> tuple[float, bool]:
        """The room for all runs, judged by one of a second; and whether that one had too little.

        A replay's pilot has the whole namespace, since there only its addresses count.
        """
        replay, test = writer.workload.replay, writer.test
        options = {} if replay else _usable(done).options
        pilot = self._pilot(writer, options | {"stream_shift": str(self._shifts.next)})
        found, runs = pilot.coverage, _RUNS_OF_A_SEARCH
        seconds = tests.seconds_of_run(test, writer.workload) or _RUN_S
        if self._session.results.question == "plan":
            runs = tests.round_limits(test)[1] * tests.grid_size(test)
            runs *= len(self._session.results.plan.setting) or 1
        else:
            seconds = max(seconds, _RUN_S)
        if replay:
            touched = found.touched_bytes * replay.found.ios / pilot.total.ios
            side_by_side = (runs + 4) * found.advance if found.lap else math.inf
            least = min(found.advance if found.lap else math.inf, _LOOSELY_PACKED * touched)
            return max(min(side_by_side, runs * touched / coverage.NOTABLE), least), False
        pilots = runs * seconds / pilot.runtime_s * len(self._bench.initiators)
        # A buffer takes the first writes at any rate, so they say nothing of a whole run.
        touched = found.touched_bytes * pilot.reads / pilot.total.ios / done.namespaces
        need = pilots * touched / coverage.NOTABLE
        if found.lap:
            need = min(need, pilots * found.advance * found.room / found.lap / done.namespaces)
        return max(need, 2 * done.written) if found.too_small else need, found.too_small

    def _pilot(self, writer: JobWriter, options: Options) -> Group:
        steps = len(writer.workload.mix.steps) if writer.workload.mix else 0
        step = tests.step_for(_PILOT_S, steps) if steps else None
        test = structs.replace(writer.test, runtime=_PILOT_S, ramp=None, pace=False, step=step)
        load = Load(1, max(test.qd or [_PILOT_QD]))
        each = [options] * len(self._bench.initiators)
        groups = self._errands.play("sizing the fill", replace(writer, test=test), load, each)
        self._shifts.note(groups)
        return groups[0]


def _may_be_confined(writer: JobWriter, window: Window) -> bool:
    """A range or a skew would become another workload in less room."""
    mix = writer.workload.mix
    is_bound = not mix or any("range=" in s.keys or "dist=" in s.keys for s in mix.streams)
    return window.is_whole and not is_bound


def _usable(done: Fill) -> Filled:
    """The part that is in no cache, unless that is less than half."""
    limit = done.cold if 2 * done.cold >= done.written else done.written
    is_all = done.is_complete and limit == done.written and done.are_alike
    return Filled(None if is_all or not limit else limit, done.cached_share(limit))
