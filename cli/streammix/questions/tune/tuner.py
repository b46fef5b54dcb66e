"""Runs what a search asks for on a target, and keeps the trials, so that it can go on later."""

import os
import time
from collections.abc import Sequence

from msgspec import structs

import streammix_rpc
from streammix.analysis import causes, figures
from streammix.analysis.stages import Column
from streammix.analysis.trials import Outcome, Phase
from streammix.errors import RunFailed
from streammix.plans import space, tests
from streammix.plans.schema import Setting, Test
from streammix.plans.space import Facts, Goal
from streammix.questions import verdicts
from streammix.questions.tune.search import Search, Space
from streammix.questions.tune.surface import Choice
from streammix.results import judge
from streammix.results.schema import Point, Role, Tuning
from streammix.runner.live import Live
from streammix.targets.control import EmbeddedControl, RpcControl, Unavailable

_AS_FOUND = Setting(name=space.AS_FOUND)
_PHASES: dict[Phase, str] = {
    "explore": "exploring",
    "race": "racing the best settings",
    "attribute": "taking back each option in turn",
    "confirm": "measuring afresh against the target as it was found",
}


class Tuner:
    """The fresh runs are the measurement. Those of the search have cells of their own."""

    def __init__(self, ready: Live, test: Test, tuning: Tuning) -> None:
        self._live = ready
        self._test = test
        (self._load,) = tests.loads(test)
        self._tuning = tuning
        self._count = 0
        self._phase: Phase | None = None
        self._since = time.monotonic()

    def run(self, budget_s: float) -> None:
        if not self._live.bench.can_tune:
            raise RunFailed(f"{streammix_rpc.MODULE_MISSING}; or give --restart-cmd")
        tuning = self._tuning
        tuning.options = tuning.options or space.options_for(self._facts(), tuning.goal)
        if not (tuning.options or tuning.is_media_bound):
            raise RunFailed("this target has nothing to try for this workload; see --restart-cmd")
        sizes = [len(option.values) for option in tuning.options]
        guess = tuple(option.guess for option in tuning.options)
        costly = [i for i, option in enumerate(tuning.options) if option.needs_restart]
        whole = Space(sizes, (0,) * len(sizes), guess, costly)
        search = Search(whole, self._measure, budget_s, tuning.goal == "iops")
        if tuning.options:
            self._live.session.progress.say(f"trying {', '.join(o.name for o in tuning.options)}")
        tuning.finding = search.run() if tuning.options else search.confirm(whole.found, {})

    def _facts(self) -> Facts:
        """From a first run, which also shows whether the question can be answered at all."""
        bench = self._live.bench
        points = self._live.measure(self._test, self._load, _AS_FOUND, role="search").points
        checks = [check for point in points for check in point.checks]
        if open_ := [check for check in checks if check.doubt not in (None, "initiator")]:
            raise RunFailed(f"{verdicts.faults(open_)}; a longer --runtime may tell")
        if not _value(points, self._tuning.goal):
            raise RunFailed(f"a run has no figure of {self._tuning.goal}; try a longer --runtime")
        connections = sum(point.connections or 0 for point in points)
        uris = [uri.lower() for one in bench.initiators for uri in one.uris]
        first, tuning = max(points, key=lambda point: point.total.ios), self._tuning
        tuning.why = first.why
        tuning.is_media_bound = tuning.goal != "cores" and all(
            _is_media_bound(point, tuning.goal) for point in points
        )
        return Facts(
            streams=[stream for point in points for stream in point.streams],
            depth=max(-(-_depth(point) // (point.connections or 1)) for point in points),
            connections=connections or os.cpu_count() or 1,
            transport="RDMA" if any("rdma" in uri.partition("://")[0] for uri in uris) else "TCP",
            profile=bench.applied.profile or {},
            cores=bench.applied.cores,
            most_cores=self._most_cores(),
            cause=first.why.cause if first.why else None,
            pool=first.clues.pool if first.clues else None,
            is_media_bound=tuning.is_media_bound,
        )

    def _most_cores(self) -> int:
        """For a restart. On this host, fio's threads keep a core each."""
        bench = self._live.bench
        if isinstance(bench.control, RpcControl) and not bench.control.restart_cmd:
            return 0
        assert bench.control
        is_shared = bench.probe and bench.probe.includes_initiator and not bench.target.cpus
        fios = (self._load.threads or 1) if is_shared else 0
        return max(1, len(bench.control.usable_cpus) - fios)

    def _measure(self, phase: Phase, choice: Choice) -> Outcome:
        trials, session = self._tuning.trials, self._live.session
        self._count += 1
        if self._count <= len(trials) and trials[self._count - 1][:2] == (phase, choice):
            self._since = time.monotonic()
            return trials[self._count - 1][2]
        del trials[self._count - 1 :]
        if phase != self._phase:
            session.progress.say(f"{_PHASES[phase]}:")
            self._phase = phase
        outcome = self._outcome(phase, choice)
        now = time.monotonic()
        trials.append((phase, choice, structs.replace(outcome, seconds=now - self._since)))
        self._since = now
        session.save_if_due()
        if not outcome.value and not self._can_go_on():
            raise RunFailed("the target is gone; start it again, and the same command goes on")
        return trials[-1][2]

    def _outcome(self, phase: Phase, choice: Choice) -> Outcome:
        """Only a failure of the target as it was found ends the search."""
        role: Role = "measure" if phase == "confirm" else "search"
        setting = space.setting_of(self._tuning.options, choice)
        try:
            trial = self._live.measure(self._test, self._load, setting, role=role)
            if trial.run.message:
                raise RunFailed(trial.run.message)
        except (RunFailed, Unavailable):
            self._live.session.stop.check()
            if not any(choice):
                raise
            return Outcome(None)
        judged = judge.judged(trial.points, self._test.limits, "search")
        return Outcome(_value(judged, self._tuning.goal), max(map(_excess, judged)))

    def _can_go_on(self) -> bool:
        control = self._live.bench.control
        if isinstance(control, RpcControl):
            return bool(control.restart_cmd) or control.rpc.answers()
        return isinstance(control, EmbeddedControl)


def _is_media_bound(point: Point, goal: Goal) -> bool:
    if not (point.why and point.clues):
        return False
    column: Column = "tail_us" if goal == "p99" else "mean_us"
    return causes.is_media_bound(point.why.stages, column, point.clues.holder)


def _depth(point: Point) -> int:
    return point.oio or round(max((step.asked_qd for step in point.steps), default=1))


def _value(points: Sequence[Point], goal: Goal) -> float | None:
    if goal == "cores":
        return points[0].cores.occupied if points[0].cores else None
    total = figures.added([point.total for point in points])
    return total.iops if goal == "iops" else total.latency["p99"]


def _excess(point: Point) -> float:
    """By what factor it is beyond its worst check; 2 where that is not a matter of degree."""
    factors = [
        max(check.measured / check.bound, check.bound / check.measured)
        if check.measured and check.bound and check.doubt != "samples"
        else 2
        for check in point.checks
        if not check.held
    ]
    return max(factors, default=0)
