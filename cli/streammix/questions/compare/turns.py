"""Runs a workload on two targets in turns, until the verdict is settled or the budget ends."""

import itertools
import time
from collections.abc import Sequence

from streammix.analysis import comparison, difference
from streammix.errors import RunFailed
from streammix.plans import tests
from streammix.plans.schema import Test
from streammix.questions import comparisons
from streammix.results.views import short_names, views_of
from streammix.runner.live import Live

FEWEST_PAIRS = 2
MOST_PAIRS = 30


def run(both: Sequence[Live], test: Test, tolerance: float, budget_s: float, most: int) -> None:
    """The last pair is the `most`th, or the one after which the budget has no room for another."""
    session = both[0].session
    results, loads = session.results, tests.loads(test)
    names = short_names([one.record.name for one in both])
    cells = [one.cell(test) for one in both]
    earlier = results.comparison
    spent_s = sum(run.runtime_s or 0 for cell in cells for run in cell.runs if run.status == "ok")
    began = time.monotonic() - spent_s
    first = 1 + max(row.runs[0] for row in earlier.rows) if earlier and earlier.rows else 1
    for pair in itertools.count(first):
        for load in loads:
            for i in difference.in_turns([0, 1], pair, f"{results.started} {load.label}"):
                if (pair, load, "ok") in ((r.round, r.load.asked, r.status) for r in cells[i].runs):
                    continue
                both[1 - i].rest()
                if failure := both[i].measure(test, load, round_=pair).run.message:
                    raise RunFailed(failure)
        is_spent = (time.monotonic() - began) * (pair + 1) / pair > budget_s
        is_last = pair >= most or (is_spent and pair >= FEWEST_PAIRS)
        views = views_of([("", results)])
        base, new = (
            (name, [view for view in views if view.cell is cell])
            for name, cell in zip(names, cells, strict=True)
        )
        risk = difference.risk_of_look(pair, is_last)
        results.comparison = found = comparisons.between([base], new, tolerance, risk)
        session.save()
        if is_last or comparison.is_settled(found.rows, tolerance):
            return
