"""Checks what a curve is asked, and shares its budget among the targets."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from streammix import units
from streammix.doubts import Doubt
from streammix.errors import BadInput, RunFailed
from streammix.plans import job_files, loading, pacing, places, tests, workloads
from streammix.plans.loading import Loaded
from streammix.plans.schema import Setting, Target, Test
from streammix.plans.workloads import Workload
from streammix.questions import budgets, flags
from streammix.questions.curve import answer, need
from streammix.questions.curve.runs import Runs
from streammix.questions.flags import Flag
from streammix.questions.question import Question
from streammix.results import schema
from streammix.results.folder import Folder
from streammix.results.views import joined
from streammix.runner import live
from streammix.runner.progress import START_COST_S
from streammix.runner.session import Session
from streammix.targets.control import Unavailable

_BUDGET_S = 600  # for each answer
_RUN_S = (0.2, 5.0)
_TIMELINE_S = 30.0
_LONG_RUN = 6  # times a short one
_USUAL_RUNS = 14
# A short run, and a timeline, take at most these shares of an answer's budget.
_SHARE_OF_A_RUN, _SHARE_OF_A_TIMELINE = 1 / 50, 1 / 20
_FEWEST_RUNS = 3


class Curve(Question):
    kind = command = "curve"
    own_flags = (
        Flag("budget", "TIME", "end within this time (10m for each target)"),
        Flag("need", "3x|40k", "answer yes or no: does it carry this factor, or these IOPS?"),
    )
    refuses = ("iops", "speed", "repeats", "rounds", "peak_share", "qd_scale", "pace")
    answer = staticmethod(answer.of)

    def plan(self, subjects: Sequence[str]) -> Loaded:
        """Its one test has no load: each run has its own."""
        chosen = flags.test_keys(self.given)
        if flag := next((f for f in ("threads", "qd") if len(chosen.get(f, ())) > 1), None):
            raise BadInput(f"--{flag}: a curve takes one value")
        own = {key: value for key, value in self.given.items() if key not in ("qd", "scale")}
        loaded = flags.plan_of_workload(subjects[0], own)
        workload = loaded.workload_of(loaded.test)
        self._places = [(t, s) for t in loaded.plan.target for s in _settings(loaded, t)]
        self._budget_s = budgets.seconds(self.given, _BUDGET_S * len(self._places))
        share_s = self._budget_s / len(self._places)
        is_timed = "runtime" in chosen or (loaded.quick and "budget" not in self.given)
        run_s = min(max(share_s * _SHARE_OF_A_RUN, _RUN_S[0]), _RUN_S[1])
        if "runtime" in chosen:
            run_s = loaded.test.runtime or run_s
        test = structs.replace(
            loaded.test,
            limit=[limit.text for limit in loaded.test.limits if limit.is_latency],
            qd=chosen.get("qd"),
            scale=chosen.get("scale", []),
            speed=None,
        )
        test = _played_whole(test, workload, "runtime" in chosen, share_s)
        if workload.kind == "mix":
            test = structs.replace(test, runtime=run_s)
        paced = {"iops": [1]} if workload.kind == "mix" else {"speed": [1]}
        if fault := next(pacing.faults(structs.replace(test, **paced), workload), None):
            raise BadInput(fault[1])
        if share_s < (least_s := _FEWEST_RUNS * (run_s + START_COST_S)):
            least = units.duration(least_s * len(self._places))
            raise BadInput(f"--budget: it takes {least} at least; give more, or less --runtime")
        writes = _writes_of(workload) if any(map(places.holds_data, loaded.plan.target)) else {}
        self._runs = Runs(
            test, workload, run_s, _LONG_RUN * run_s, not is_timed, next(iter(writes), None)
        )
        self._curve = schema.Curve(
            limits=loaded.test.limit,
            need=need.checked(self.given.get("need"), workload),
            subject=_subject(test, workload),
            doubts=list(_doubts(self._runs)),
        )
        self.asked = {"limits": ", ".join(self._curve.limits), "need": self._curve.need}
        return replace(loaded.with_test(test), workloads=loaded.workloads | writes)

    def outlook(self) -> str:
        runs = f"about {_USUAL_RUNS * len(self._places)} runs"
        if replay := self._runs.workload.replay:
            runs += f" of {units.duration(replay.found.seconds)} divided by their speed"
        budget = units.duration(self._budget_s)
        return f"{runs}, or twice as many if they are uneven, within {budget}"

    def describe(self, folder: Folder) -> Iterator[str]:
        yield from (f"# {doubt.text}" for doubt in self._curve.doubts)
        yield from super().describe(folder)

    def run(self, session: Session) -> None:
        """Each answer gets an even share of what the earlier ones have left."""
        from streammix.questions.curve.search import Search  # SciPy is slow to load

        curve = session.results.curve = session.results.curve or self._curve
        deadline = time.monotonic() + self._budget_s - sum(curve.spent_s.values())
        session.progress.end_by(deadline)
        done = {found.name for found in curve.targets}
        left = [(t, s) for t, s in self._places if joined(t.name, s.name) not in done]
        for number, (target, setting) in enumerate(left):
            runs = self._runs if places.holds_data(target) else replace(self._runs, writes=None)
            try:
                with live.opened(session, target) as ready:
                    ready.prepare()
                    spent_s = curve.spent_s.get(joined(target.name, setting.name), 0)
                    share_s = (deadline - time.monotonic() + spent_s) / (len(left) - number)
                    try:
                        search = Search(ready, setting, runs, curve, share_s - spent_s)
                        curve.targets.append(search.run())
                    except Unavailable as reason:
                        cell = ready.cell(runs.test, setting, "peak")
                        cell.status, cell.message = "skipped", str(reason)
            except RunFailed as failure:
                session.failed(failure)
            session.save()


def _settings(loaded: Loaded, target: Target) -> Sequence[Setting]:
    return (loading.can_be_tuned(target) and loaded.plan.setting) or [live.UNTOUCHED]


def _played_whole(test: Test, workload: Workload, has_runtime: bool, share_s: float) -> Test:
    """Cut short, a trace or a timeline might lack its busiest part. A timeline is squeezed.

    A job file is cut only as far as the budget needs.
    """
    if workload.replay:
        if has_runtime:
            raise BadInput("--runtime: a curve plays a trace whole; choose a part with --busiest")
        if not workload.replay.found.seconds:
            raise BadInput("all of the trace's I/Os are at one time, so it has no pace to multiply")
        return structs.replace(test, runtime=None)
    if workload.kind == "job" and not test.runtime:
        longest_s = round(share_s * _SHARE_OF_A_TIMELINE / job_files.phases(workload.sections), 1)
        is_short = job_files.longest_runtime_s(workload.sections) <= longest_s
        return test if is_short else structs.replace(test, runtime=max(longest_s, _RUN_S[0]))
    if not (steps := workload.mix.steps if workload.mix else ()):
        return test
    wanted_s = test.runtime or min(_TIMELINE_S, share_s * _SHARE_OF_A_TIMELINE)
    if test.step or sum(step.seconds for step in steps) <= wanted_s:
        return structs.replace(test, runtime=None)
    return structs.replace(test, step=tests.step_for(wanted_s, len(steps)), runtime=None)


def _writes_of(workload: Workload) -> dict[str, Workload]:
    """Its write streams as a mix of their own, if it has any."""
    all_ = workload.mix.streams if workload.mix else ()
    streams = [stream for stream in all_ if stream.pattern.endswith("write")]
    text = ",".join(f"{s.size}:{s.pattern}:{max(100 * s.share, 0.01):.2f}{s.keys}" for s in streams)
    text = re.sub(r":(reuse|unaligned)=[^:,]*", "", text)  # they need a fitted mix's footprint
    return {text: workloads.load(text, Path(text))} if streams else {}


def _subject(test: Test, workload: Workload) -> str:
    if test.scale:
        return f"the rate of {' and '.join(test.scale)} in {test.name}"
    if test.busiest:
        whole_s = workload.replay and workload.replay.whole_s
        whole = f"'s {units.duration(whole_s)}" if whole_s else ""
        return f"the busiest {units.duration(test.busiest)} of {test.name}{whole}"
    return test.name or ""


def _doubts(runs: Runs) -> Iterator[Doubt]:
    own_s = job_files.longest_runtime_s(runs.workload.sections)
    if runs.test.runtime and max(runs.test.runtime, runs.long_s) < own_s < math.inf:
        yield Doubt("cut", f"no run was as long as the job file's {units.duration(own_s)}")
    if runs.is_squeezed and runs.workload.mix and runs.test.step:
        steps = runs.workload.mix.steps
        played, own = runs.test.step * len(steps), sum(step.seconds for step in steps)
        yield Doubt(
            "squeezed",
            f"its {units.duration(own)} were played in {units.duration(played)}, "
            "so a backlog had less time to grow than in life",
        )
