"""The curve of one target, within its share of the budget: the peak, short runs, and a long one.

All that it knows is in the results, so a search that was stopped goes on from them.
"""

import math
import time
from collections.abc import Sequence
from typing import Literal

from streammix.errors import RunFailed
from streammix.plans.schema import Setting, Test
from streammix.plans.tests import Load
from streammix.questions.curve import edge, peak, rungs
from streammix.questions.curve.edge import Seen
from streammix.questions.curve.rungs import Rung
from streammix.questions.curve.runs import Runs
from streammix.results import judge
from streammix.results.schema import Capacity, Curve, Peak, Point, Role
from streammix.results.views import joined
from streammix.runner.cells import Trial
from streammix.runner.live import Live
from streammix.runner.progress import START_COST_S

_MOST_LONG_RUNS = 5
# A job file has no peak. Its own rates are the first load, and this is about as high as is likely.
_START_OF_A_JOB_FILE = 4
# A lighter load that leaves latency above this share of what it was shows that load is no cause.
_NO_BETTER = 0.8


class Search:
    def __init__(
        self, live: Live, setting: Setting, runs: Runs, curve: Curve, left_s: float
    ) -> None:
        self._live = live
        self._setting = setting
        self._runs = runs
        self._curve = curve
        self._name = joined(live.record.name, setting.name)
        self._peak = curve.peaks.get(self._name, Peak())
        self._deadline = time.monotonic() + left_s
        self._counted = time.monotonic()
        self._start_cost_s = START_COST_S
        self._is_out_of_time = False

    def run(self) -> Capacity:
        runs = self._runs
        if runs.workload.kind == "job":
            self._peak = Peak(qd=runs.test.qd[0] if runs.test.qd else None)
        elif self._name not in self._curve.peaks:
            self._peak = self._curve.peaks[self._name] = peak.find(runs, self._probe, self._fits)
        start = (self._peak.iops or _START_OF_A_JOB_FILE) / runs.highest_iops
        while not self._seen(is_long=True) and not self._is_hopeless():
            level = edge.next_level(self._seen(is_long=False), start, self._ceiling)
            if not (level and self._try(level, is_long=False)):
                break
        while (level := self._range()[0]) and self._wants_long_run():
            if not self._try(level, is_long=True):
                break
        return self._conclusion()

    def _rungs(self) -> list[Rung]:
        place = self._live.record.name, self._setting.name
        return rungs.of(c for c in self._live.session.results.cells if c.place[:2] == place)

    def _seen(self, is_long: bool) -> list[Seen]:
        own = (rung for rung in self._rungs() if rung.is_long == is_long)
        limits = self._runs.test.limits
        return [Seen(one.level, one.held, self._capacity(one), one.strain(limits)) for one in own]

    def _capacity(self, rung: Rung) -> float:
        """Of a load that was not served, the part that was: the target was full at that, or sooner.

        A job file has loads that are not scaled.
        """
        point = rung.points[0]
        if self._runs.workload.kind == "job" or point.served or not point.offered_iops:
            return math.inf
        found = rung.level * point.total.iops / point.offered_iops
        if self._runs.is_steady:
            found = point.drift.late_iops if point.drift else point.total.iops
        return max(found, 0.1 * rung.level)

    @property
    def _ceiling(self) -> float:
        runs, found = self._runs, self._peak
        bounds = [(found.sustained_iops or math.inf) / runs.mean_iops]
        if runs.is_squeezed:
            bounds.append((found.sustained_iops or found.iops or math.inf) / runs.highest_iops)
        return min(bounds) if math.isinf(min(bounds)) else edge.rounded(0.995 * min(bounds))

    def _range(self) -> tuple[float | None, float | None]:
        return edge.range_of(self._seen(is_long=False), self._seen(is_long=True), self._ceiling)

    def _wants_long_run(self) -> bool:
        outcomes = [run.held for run in self._seen(is_long=True)]
        return not any(outcomes) and outcomes.count(None) < 2 and len(outcomes) < _MOST_LONG_RUNS

    def _is_hopeless(self) -> bool:
        """Whether latency is over a limit for reasons that no lighter load would take away."""
        tried = self._rungs()
        if not tried or any(rung.held is not False for rung in tried):
            return False
        for limit in (limit for limit in self._runs.test.limits if limit.is_latency):
            parts = [
                judge.part_of(rung.points[0], limit) for rung in tried if rung.points[0].served
            ]
            values = [part.latency[limit.statistic] or 0 for part in parts]
            if parts and not limit.allows(parts[-1].once_sent["min"] or 0):
                return True
            is_flat = len(values) > 1 and values[-1] > _NO_BETTER * values[-2]
            if self._runs.is_steady and is_flat and not limit.allows(values[-1]):
                return True
        return False

    def _earlier(self) -> Point | None:
        cells = self._live.session.results.cells
        return next((p for c in cells if c.role in ("peak", "search") for p in c.points), None)

    def _test_at(self, level: float, is_long: bool) -> Test:
        return self._runs.at(level, is_long, len(self._live.bench.initiators), self._earlier())

    def _fits(self, *tests: Test) -> bool:
        runs = self._runs
        seconds = sum(runs.seconds_of(t, self._peak.iops) + self._start_cost_s for t in tests)
        return time.monotonic() + seconds <= self._deadline

    def _try(self, level: float, is_long: bool) -> bool:
        """Whether it ran. Once a load has held, a short run leaves room for the long one."""
        test = self._test_at(level, is_long)
        if self._runs.has_too_few_ios(test, level):
            return False
        low = None if is_long else self._range()[0]
        if not self._fits(test, *([self._test_at(low, is_long=True)] if low else [])):
            self._is_out_of_time = True
            return False
        self._measure(
            test, self._runs.load(self._peak.qd, level), "confirm" if is_long else "search"
        )
        return True

    def _probe(self, test: Test, qd: int, role: Role, is_guess: bool) -> Point:
        """That a depth that we guessed does not fit the target's queue is nothing to warn of."""
        with self._live.session.progress.without_warnings(is_guess):
            trial = self._measure(test, self._runs.load(qd), role)
        if is_guess:
            for point in trial.cell.points[-1:]:
                point.warnings.clear()
        return trial.point

    def _measure(self, test: Test, load: Load, role: Role) -> Trial:
        began = time.monotonic()
        try:
            trial = self._live.measure(test, load, self._setting, role=role)
        finally:
            now, spent = time.monotonic(), self._curve.spent_s
            spent[self._name], self._counted = spent.get(self._name, 0) + now - self._counted, now
        if trial.run.message:
            raise RunFailed(trial.run.message)
        io_s = max(point.runtime_s for point in trial.points) + (test.ramp or 0)
        self._start_cost_s = max(START_COST_S, now - began - io_s)
        return trial

    def _answer(self, tried: Sequence[Rung], low: float | None) -> Rung | None:
        """The long run that held. Where there was no time for it, the nearest short one."""
        long_runs = [rung for rung in tried if rung.is_long]
        if long_runs and (long_runs[-1].held or len(long_runs) == _MOST_LONG_RUNS):
            return long_runs[-1] if long_runs[-1].held else None
        held = sorted((rung for rung in tried if rung.held), key=lambda rung: rung.level)
        safe = [rung for rung in held if rung.level <= (low or 0)]
        return safe[-1] if safe else next(iter(held if not long_runs else ()), None)

    def _conclusion(self) -> Capacity:
        tried, (low, high) = self._rungs(), self._range()
        answer = self._answer(tried, low)
        above = [r for r in tried if not r.held and r.level > (answer.level if answer else 0)]
        beyond = min(above, key=lambda rung: (rung.held is None, rung.level), default=None)
        faults = [check for check in beyond.checks if not check.held] if beyond else []
        bound: Literal["limits", "sustained", "initiator", "budget", "unjudged"] = "limits"
        if answer and high and high >= self._ceiling:
            bound = "sustained"
        elif self._is_out_of_time:
            bound = "budget"
        elif not high:
            bound = "initiator" if any(c.doubt == "initiator" for c in faults) else "unjudged"
        outcomes = {(rung.load, rung.held) for rung in tried}
        return Capacity(
            target=self._live.record.name,
            setting=self._setting.name,
            test=self._runs.test.name or "",
            iops=(answer.load.iops or answer.offered_iops) if answer else None,
            speed=answer.load.speed if answer else None,
            low=answer.level if answer else None,
            high=high,
            bound=bound,
            peak_iops=self._peak.iops,
            sustained_iops=self._peak.sustained_iops,
            qd=self._peak.qd,
            load=answer.load if answer else None,
            beyond=beyond.load if beyond else None,
            faults=faults,
            uneven=[load for load, held in outcomes if held and (load, False) in outcomes],
            warnings=self._peak.warnings,
        )
