"""For the questions that choose their own runs within a budget of time."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from streammix import units
from streammix.errors import BadInput
from streammix.plans import tests
from streammix.plans.loading import Loaded
from streammix.questions import flags
from streammix.runner.progress import START_COST_S

_QUICK_S = 20
_RUN_S = (0.5, 30.0)
_RAMP_SHARE = 0.2


def seconds(given: Mapping[str, Any], usual_s: float) -> float:
    if "budget" not in given:
        return _QUICK_S if given.get("quick") else usual_s
    try:
        return units.parse_seconds(str(given["budget"]))
    except ValueError as error:
        raise BadInput(f"--budget: {error}") from error


def with_runs_of(loaded: Loaded, given: Mapping[str, Any], share_s: float) -> Loaded:
    """Without --runtime, a mix's runs take about `share_s` each, start and ramp included."""
    chosen = flags.test_keys(given)
    if loaded.workload_of(loaded.test).kind != "mix" or "runtime" in chosen:
        return loaded
    runtime = round(min(max((share_s - START_COST_S) * (1 - _RAMP_SHARE), _RUN_S[0]), _RUN_S[1]), 1)
    ramp = chosen.get("ramp", round(runtime * _RAMP_SHARE, 2))
    return loaded.with_test(structs.replace(loaded.test, runtime=runtime, ramp=ramp))


def _seconds_of_run(loaded: Loaded) -> float | None:
    return tests.seconds_of_run(loaded.test, loaded.workload_of(loaded.test))


def check(loaded: Loaded, budget_s: float, fewest_runs: int) -> None:
    if (least_s := fewest_runs * ((_seconds_of_run(loaded) or 0) + START_COST_S)) > budget_s:
        raise BadInput(
            f"--budget: it takes {fewest_runs} runs{each(loaded)} at least, or "
            f"{units.duration(math.ceil(least_s))}; give more, or less --runtime or --step"
        )


def each(loaded: Loaded) -> str:
    run_s = _seconds_of_run(loaded)
    return f" of {units.duration(run_s)}" if run_s else ""
