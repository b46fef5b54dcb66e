"""Made results of each question, and the ways in which a point can lose its evidence."""

import json

from msgspec import structs

from cli import made
from streammix.questions import comparisons
from streammix.questions.every import answer_of
from streammix.report import terminal
from streammix.results.schema import Capacity, Curve
from streammix.results.views import views_of

LIMITS = ["p99=2ms", f"mean=1ms@{made.STREAM}"]
SEEDS = range(60)
LEADS = {0: "limits held", 3: "limit missed", 1: "limit not judged"}
NOTES = {0: "within the limits", 3: "limit missed", 1: "limits not judged"}


def with_total(point, **changes):
    return structs.replace(point, total=structs.replace(point.total, **changes))


def like(point, sent, due, lag=None):
    same = {"load": point.load, "asked_iops": point.asked_iops, "name": made.STREAM}
    return made.paced(sent, due, lag, **same)


def slow_tail(point):
    ios = point.total.ios
    return like(point, {100: ios}, {100: ios - ios // 50, 9000: ios // 50})


def late(point):
    ios = point.total.ios
    lag = {1: ios - ios // 50, 9000: ios // 50}
    return like(point, {100: ios}, {100: ios - ios // 50, 9100: ios // 50}, lag)


def paused(point):
    lag_us, histogram = made.spread({1: 900, 500_000: 100})
    return structs.replace(
        point, send_lag_us=lag_us, send_lag_histogram=histogram, initiator_limited=True
    )


def few(point):
    """The same rate, for 150 I/Os."""
    rate, short = point.total.iops, like(point, {100: 150}, {100: 150})
    return structs.replace(with_total(short, iops=rate), runtime_s=150 / rate, offered_iops=rate)


def no_clock(point):
    blank = dict.fromkeys(["lat_us", "histogram", "due_lat_us", "due_histogram"])
    return with_total(point, **blank)


# Each takes one piece of evidence from a point that held, with the status that is then due.
LOSSES = {
    "the limit": (slow_tail, 3),
    "no errors": (lambda point: with_total(point, errors=1), 3),
    "served": (lambda point: structs.replace(point, unsent=point.total.ios // 10), 3),
    "offered": (lambda point: structs.replace(point, asked_iops=2 * point.asked_iops), 1),
    "a whole period": (lambda point: structs.replace(point, period_s=9), 1),
    "the stream ran": (lambda point: structs.replace(point, streams=[]), 1),
    "enough I/Os": (few, 1),
    "a clock": (no_clock, 1),
    "sent on time": (late, 1),
    "no pause": (paused, 1),
}


def good(draw, count):
    return [
        made.steady(iops, draw.randrange(20, 900))
        for iops in sorted(draw.sample(range(2000, 9000, 10), count))
    ]


def spoilt(draw, points):
    """Some of them lose some evidence. Also the status that each has earned."""
    losses = [draw.choice([*LOSSES.values(), *[(lambda p: p, 0)] * 15]) for _ in points]
    return [lose(p) for p, (lose, _) in zip(points, losses, strict=True)], [s for _, s in losses]


def plan(points, **more):
    return made.results([made.cell(points, LIMITS)], LIMITS, **more)


def curve(searched, confirming, need=None, **more):
    load, high = confirming.load, 1.05 * confirming.load.iops
    found = Capacity(
        **{"target": "A", "setting": None, "test": "made", "speed": None, "peak_iops": 9999},
        **{"iops": load.iops, "low": load.iops, "high": high, "load": load, "qd": 120},
        **{"beyond": None, "faults": [], "warnings": []},
    )
    cells = [
        made.cell(searched, LIMITS, "search"),
        made.cell([confirming], LIMITS, "confirm", first=99),
    ]
    asked = Curve(limits=LIMITS, need=need, targets=[found])
    return made.results(cells, LIMITS, "curve", curve=asked, **more)


def compared(base, new, limits=LIMITS, **more):
    cells = [made.cell([base] * 3, limits), made.cell([new] * 3, limits, target="B", first=9)]
    results = made.results(cells, limits, "compare", **more)
    old, fresh = ((view.cell.target, [view]) for view in views_of([("", results)]))
    results.comparison = comparisons.between([old], fresh, 0.05)
    return results


ASKS = {
    "run": lambda point, **more: plan([point], **more),
    "curve": lambda point, **more: curve([], point, **more),
    "need": lambda point, **more: curve([], point, "1k", **more),
    "compare": lambda point, **more: compared(point, point, **more),
}


def agreed(results, status):
    """The answer, once its sentence, JSON and terminal have been held against the status."""
    answer = answer_of(results if isinstance(results, list) else [results])
    data = json.loads(json.dumps(answer.as_json()))
    assert (answer.status, data["passed"]) == (status, {0: True, 3: False, 1: None}[status])
    assert data["answer"].startswith(answer.sentences[0])
    assert terminal.summary(answer).endswith("\n".join(answer.sentences))
    for doubt in data["doubts"]:
        assert doubt["text"] in "\n".join(answer.sentences)
    return answer, data
