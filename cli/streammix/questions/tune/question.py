"""Searches one target's settings for one workload at one load."""

from collections.abc import Sequence
from typing import get_args

from streammix import units
from streammix.errors import BadInput
from streammix.plans import loading, tests
from streammix.plans.loading import Loaded
from streammix.plans.space import Goal
from streammix.questions import budgets, flags
from streammix.questions.flags import Flag
from streammix.questions.question import Question
from streammix.questions.tune import answer
from streammix.results.schema import Results, Tuning
from streammix.runner import live
from streammix.runner.session import Session

_BUDGET_S = 600
_USUAL_RUNS = 130
_FEWEST_RUNS = 10


class Tune(Question):
    kind = command = "tune"
    own_flags = (
        Flag("budget", "TIME", "for all of it (10m)"),
        Flag(
            "goal", "iops|p99|cores", "most IOPS (the default), lowest p99, or least CPU for --iops"
        ),
    )
    refuses = ("side_by_side", "repeats", "rounds", "peak_share", "target_cores")
    has_fixed_folder = True
    answer = staticmethod(answer.of)

    def plan(self, subjects: Sequence[str]) -> Loaded:
        self._goal: Goal = self.given.get("goal", "iops")
        if self._goal not in get_args(Goal):
            raise BadInput(f"--goal: {self._goal!r} is none of {', '.join(get_args(Goal))}")
        loaded = flags.plan_of_workload(subjects[0], self.given)
        test = loaded.test
        if not loading.can_be_tuned(loaded.plan.target[0]):
            raise BadInput(
                "tune changes the target's settings, and so needs its RPC socket (--rpc)"
            )
        if tests.grid_size(test) > 1:
            raise BadInput("tune takes one load: one value of --threads, --qd, --iops or --speed")
        if self._goal == "iops" and (test.iops or test.speed):
            raise BadInput("an offered load fixes the IOPS; give --goal p99 or --goal cores")
        if self._goal == "cores" and loaded.workload_of(test).kind == "mix" and not test.iops:
            raise BadInput("--goal cores finds the least CPU for an offered load; give --iops")
        self._budget_s = budgets.seconds(self.given, _BUDGET_S)
        self.asked = {"budget": self._budget_s, "goal": self._goal}
        loaded = budgets.with_runs_of(loaded, self.given, self._budget_s / _USUAL_RUNS)
        budgets.check(loaded, self._budget_s, _FEWEST_RUNS)
        return loaded

    def outlook(self) -> str:
        return f"runs{budgets.each(self.loaded)} for at most {units.duration(self._budget_s)}"

    def run(self, session: Session) -> None:
        from streammix.questions.tune.tuner import Tuner  # numpy is slow to load

        tuning = session.results.tuning = session.results.tuning or Tuning(goal=self._goal)
        with live.opened(session, self.loaded.plan.target[0]) as ready:
            ready.prepare()
            Tuner(ready, self.loaded.test, tuning).run(self._budget_s)

    @staticmethod
    def is_complete(results: Results) -> bool:
        """A setting may have failed."""
        return bool(results.tuning and results.tuning.finding)
