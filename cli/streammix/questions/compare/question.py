"""Compares stored results, or runs a workload on two targets in turns."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import structs

from streammix import dialect, units
from streammix.analysis import difference
from streammix.analysis.comparison import Comparison
from streammix.errors import BadInput, RunFailed
from streammix.plans import places, tests
from streammix.plans.loading import Loaded
from streammix.plans.schema import Plan
from streammix.plans.source import Source
from streammix.questions import budgets, comparisons, flags
from streammix.questions.compare import answer, turns
from streammix.questions.flags import Flag
from streammix.questions.question import Question, Subject
from streammix.results import folder
from streammix.results.schema import Results
from streammix.results.views import names_of, views_of
from streammix.runner import live
from streammix.runner.session import Session

_BUDGET_S = 180
_USUAL_RUNS = 48
_FOR_RESULTS = ("out", "label", "tolerance", "markdown")


class Compare(Question):
    kind = command = "compare"
    own_flags = (
        Flag("tolerance", "SHARE", "smaller changes are the same (5%)"),
        Flag("budget", "TIME", "for a workload: stop after this long, if undecided (3m)"),
        Flag("repeats", "N", "pairs of runs at most (30)", int),
        Flag("rpc", "PATH", "of each target, for its own CPU use", repeats=True),
        Flag("markdown", None, "the answer for a pull request; all else to stderr"),
    )
    refuses = ("side_by_side", "rounds", "peak_share", "restart_cmd", "target_cores")
    answer = staticmethod(answer.of)

    @classmethod
    def subjects(cls) -> list[Subject]:
        help_ = "result folders, of which the last is the new one; or a workload, with two --target"
        return [Subject("BASE... NEW|WORKLOAD", help_, "+")]

    def plan(self, subjects: Sequence[str]) -> Loaded:
        self._tolerance = _share(self.given.get("tolerance", difference.TOLERANCE))
        self._stored: Comparison | None = None
        if subjects[1:]:
            return self._plan_of_results([Path(subject) for subject in subjects])
        if os.path.exists(Path(subjects[0], folder.RESULTS)):
            raise BadInput("a result needs a second one to be compared with")
        return self._plan_of_workload(subjects[0])

    def _plan_of_results(self, paths: Sequence[Path]) -> Loaded:
        """It runs nothing. Its results.json names the folders."""
        if flag := next((f for f, v in self.given.items() if v and f not in _FOR_RESULTS), None):
            cause = f"{flags.spelled(flag)} is for a workload"
            raise BadInput(f"results are compared as they are: {cause}")
        (path, count), *_ = Counter(path.resolve() for path in paths).most_common()
        if count > 1 and paths[2:]:
            raise BadInput(f"{path} is given twice, which would falsify the base's noise")
        named = names_of([folder.read_results(path) for path in paths])
        sides = [(name, views_of([(name, results)])) for name, results in named]
        if name := next((name for name, own in sides if not any(v.best for v in own)), None):
            raise RunFailed(f"{name} has no finished run to compare")
        found = comparisons.between(sides[:-1], sides[-1], self._tolerance)
        if not found.rows:
            if all(r.curve and not any(one.low for one in r.curve.targets) for _, r in named[:-1]):
                raise RunFailed(f"no curve of the base, {found.base}, has an answer to compare")
            raise BadInput("; ".join(["they have no test and load in common", *found.differences]))
        sources = [str(Path(results.folder or "").resolve()) for _, results in named]
        self._stored = structs.replace(found, sources=sources)
        return Loaded(Plan(title=f"{found.new} against {found.base}"), {}, Source(), quick=False)

    def _plan_of_workload(self, workload: str) -> Loaded:
        """One test on two targets."""
        given, both = self.given, flags.listed(self.given.get("target", []))
        if len(both) != 2:
            raise BadInput("give two result folders, or a workload with --target BASE --target NEW")
        if "rpc" in given and len(flags.listed(given["rpc"])) != 2:
            raise BadInput("give --rpc for each of the two targets, or for neither")
        if both[0] == both[1]:
            both = [f"base={places.split_name(both[0])[1]}", f"new={places.split_name(both[1])[1]}"]
        repeats = flags.test_keys(given).get("repeats")
        own = {"target": both, "side_by_side": True, "repeats": 1}
        loaded = flags.plan_of_workload(workload, given | own)
        self._budget_s, self._most = budgets.seconds(given, _BUDGET_S), repeats or turns.MOST_PAIRS
        runs = 2 * tests.grid_size(loaded.test)
        loaded = budgets.with_runs_of(loaded, given, self._budget_s / max(_USUAL_RUNS, 10 * runs))
        if repeats and "budget" not in given:
            self._budget_s = math.inf
        budgets.check(loaded, self._budget_s, runs * turns.FEWEST_PAIRS)
        budget = str(self._budget_s)  # JSON has no infinity
        self.asked = {"tolerance": self._tolerance, "budget": budget, "pairs": self._most}
        return loaded

    def outlook(self) -> str:
        if self._stored:
            return "nothing is run"
        limit = f" or {units.duration(self._budget_s)}" if self._budget_s < math.inf else ""
        pairs = units.plural(self._most, "pair")
        return f"runs{budgets.each(self.loaded)} in turns, for at most {pairs}{limit}"

    def may_replace(self, earlier: Results) -> bool:
        return bool(self._stored and earlier.comparison and earlier.comparison.sources)

    def run(self, session: Session) -> None:
        if self._stored:
            session.results.comparison = self._stored
            return
        with ExitStack() as stack:
            both = [stack.enter_context(live.opened(session, t)) for t in self.loaded.plan.target]
            for one in both:
                one.prepare()
                one.rest()
            turns.run(both, self.loaded.test, self._tolerance, self._budget_s, self._most)

    @staticmethod
    def is_complete(results: Results) -> bool:
        return not results.plan.test or Question.is_complete(results)


def _share(tolerance: float | str) -> float:
    text = str(tolerance).strip()
    try:
        share = dialect.number(text.removesuffix("%"), " ") / (100 if "%" in text else 1)
    except ValueError:
        share = -1
    if not 0 <= share < 1:
        raise BadInput(f"--tolerance: {text!r} is not a share below 100%, such as 5%")
    return share
