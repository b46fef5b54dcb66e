"""The questions as functions, with the types of their flags (docs/python.md)."""

from collections.abc import Sequence
from typing import Unpack

from streammix.api.asking import ask
from streammix.api.result import Result
from streammix.errors import BadInput
from streammix.plans.space import Goal
from streammix.questions.compare.question import Compare
from streammix.questions.curve.question import Curve
from streammix.questions.flags import Duration, Flags, PlanFlags, Text
from streammix.questions.plan.question import Matrix, Run, Suite
from streammix.questions.tune.question import Tune
from streammix.watch import Watcher


def run(workload: Text, *, watcher: Watcher | None = None, **flags: Unpack[Flags]) -> Result:
    """Run a workload, as `streammix run` does."""
    return ask(Run([workload], flags), watcher)


def suite(name: str, *, watcher: Watcher | None = None, **flags: Unpack[PlanFlags]) -> Result:
    """Run a published test, as `streammix suite` does."""
    return ask(Suite([name], flags), watcher)


def matrix(plan: Text, *, watcher: Watcher | None = None, **flags: Unpack[PlanFlags]) -> Result:
    """Run a plan, or what is left of it, as `streammix matrix` does."""
    return ask(Matrix([plan], flags), watcher)


def curve(
    workload: Text,
    *,
    budget: Duration | None = None,
    need: str | float | None = None,
    watcher: Watcher | None = None,
    **flags: Unpack[Flags],
) -> Result:
    """Find the highest offered load within the limits, as `streammix curve` does."""
    return ask(Curve([workload], {**flags, "budget": budget, "need": need}), watcher)


def compare(
    base: Text | Result | Sequence[Text | Result],
    new: Text | Result | None = None,
    *,
    tolerance: float | str | None = None,
    budget: Duration | None = None,
    watcher: Watcher | None = None,
    **flags: Unpack[Flags],
) -> Result:
    """Results or their folders, with a list for several as the base; or a workload.

    A workload takes `target=[BASE, NEW]`. `tolerance` is a share, or text such as "5%".
    """
    bases = [base] if isinstance(base, str) or not isinstance(base, Sequence) else list(base)
    if len(bases) != 1 and (new is None or not bases):
        raise BadInput("give the base's results as a list, and the new one after it")
    given = [one.path if isinstance(one, Result) else one for one in [*bases, new] if one]
    return ask(Compare(given, {**flags, "tolerance": tolerance, "budget": budget}), watcher)


def tune(
    workload: Text,
    *,
    budget: Duration | None = None,
    goal: Goal = "iops",
    watcher: Watcher | None = None,
    **flags: Unpack[Flags],
) -> Result:
    """Search the target's settings, as `streammix tune` does. See `gain` and `profile`."""
    return ask(Tune([workload], {**flags, "budget": budget, "goal": goal}), watcher)
