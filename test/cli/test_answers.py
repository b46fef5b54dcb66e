"""On made results: all forms of an answer agree, and no pass survives the loss of its evidence."""

import csv
import io
import json
import random
import re

import numpy
import pytest
from msgspec import structs

import streammix as api
from cli import made
from streammix.analysis.difference import Ratio
from streammix.analysis.trials import Finding, Outcome
from streammix.plans import space
from streammix.plans.schema import Rank, Setting
from streammix.plans.tests import Load
from streammix.questions import comparisons, ratios
from streammix.questions.every import answer_of
from streammix.report import events, html, sheets, terminal
from streammix.results.folder import Folder
from streammix.results.schema import Capacity, Curve, Outage, Tuning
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


def verdict_of(point):
    held = {check["held"] for check in point["checks"]}
    return 3 if False in held else 1 if None in held else 0


@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("evidence", LOSSES)
def test_taking_away_any_evidence_takes_away_the_pass(ask, evidence):
    lose, status = LOSSES[evidence]
    for seed in range(5):
        (point,) = good(random.Random(seed), 1)
        agreed(ASKS[ask](point), 0)
        answer, _ = agreed(ASKS[ask](lose(point)), status)
        assert not answer.sentences[0].startswith(("limits held", "Yes", "Same"))
        assert not re.search(r"carries \d", answer.sentences[0])


@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("state", ["running", "interrupted", "failed"])
def test_unfinished_work_passes_nothing(ask, state):
    answer, data = agreed(ASKS[ask](made.steady(5000), state=state), 1)
    assert [doubt["kind"] for doubt in data["doubts"]] == ["unfinished"]
    assert not answer.sentences[0].startswith(("limits held", "Yes"))


def test_all_forms_of_a_plans_answer_agree():
    for seed in SEEDS:
        draw = random.Random(seed)
        points, statuses = spoilt(draw, good(draw, draw.randint(1, 4)))
        answer, data = agreed(results := plan(points), max(statuses))
        assert answer.sentences[0].startswith(LEADS[max(statuses)])
        assert [verdict_of(point) for point in data["points"]] == statuses
        (table,) = (table for table in answer.tables if "OIO" in table.header)
        assert all(NOTES[s] in row["Notes"] for s, row in zip(statuses, table.rows, strict=True))
        rows = csv.DictReader(
            io.StringIO(sheets.texts(views_of([("", results)]), [])["points.csv"])
        )
        assert [{"True": 0, "False": 3, "": 1}[row["within_limits"]] for row in rows] == statuses


def test_all_forms_of_a_curves_answer_agree():
    notes, symbols = (
        {0: "held", 3: "missed", 1: "not judged"},
        {0: "circle", 3: "x", 1: "circle-open"},
    )
    for seed in SEEDS:
        draw = random.Random(seed)
        loads = good(draw, 6)
        confirming = loads.pop(draw.randrange(6))
        searched, statuses = spoilt(draw, loads)
        level, wanted = confirming.load.iops, draw.randrange(2000, 9000)
        answer, data = agreed(curve(searched, confirming, str(wanted)), 0 if level >= wanted else 3)
        truth = dict(
            sorted([*zip([p.load.iops for p in loads], statuses, strict=True), (level, 0)])
        )
        (target,) = data["targets"]
        assert answer.sentences[0].startswith(
            f"{'Yes' if level >= wanted else 'No'}: A carries {level / 1000:g}k IOPS"
        )
        assert (target["iops"], target["low"], target["headroom"]) == (level, level, level / wanted)
        assert {point["load"]["iops"]: verdict_of(point) for point in target["points"]} == truth
        (part,) = answer.sections[0].parts
        (line,) = part.charts[0].traces
        assert (line["x"], line["marker"]["symbol"]) == (
            [*truth],
            [symbols[s] for s in truth.values()],
        )
        assert [row["Notes"].partition(":")[0] for row in part.table.rows] == [
            "the answer" if load == level else notes[status] for load, status in truth.items()
        ]
        is_uneven = any(status == 3 for load, status in truth.items() if load < level)
        assert ("uneven" in [doubt["kind"] for doubt in data["doubts"]]) == is_uneven


def marks_of(chart):
    """The ratios of a chart from top to bottom, each with its verdict and its interval."""
    marks = sorted(
        (y, trace["name"], x, x - below, x + above)
        for trace in chart.traces
        for y, x, above, below in zip(
            trace["y"],
            trace["x"],
            *(trace["error_x"][key] for key in ("array", "arrayminus")),
            strict=True,
        )
    )
    return [(verdict, pytest.approx(numbers)) for _, verdict, *numbers in marks]


@pytest.mark.parametrize("is_one_result", [True, False], ids=["settings", "results"])
def test_all_forms_of_contenders_side_by_side_agree(is_one_result):
    for seed in SEEDS[:20]:
        draw = random.Random(seed)
        points, statuses = spoilt(draw, good(draw, draw.randint(2, 4)))
        names = [f"s{n}" for n in range(len(points))]
        each = dict(zip(names, points, strict=True))
        cells = [made.cell([each[s]], LIMITS, setting=s, first=n) for n, s in enumerate(each, 1)]
        several = [plan([point], folder=name) for name, point in each.items()]
        results = [made.results(cells, LIMITS)] if is_one_result else several
        answer, data = agreed(results, max(statuses))
        assert answer.sentences[0].startswith(LEADS[max(statuses)])
        assert [verdict_of(point) for point in data["points"]] == statuses[: len(data["points"])]
        parts = {section.title: section.parts[0] for section in answer.sections}
        rows, (bars,) = parts["Summary"].table.rows, parts["Side by side"].charts[0].traces
        assert [row["Where"] for row in rows] == bars["y"] == names
        assert all(NOTES[s] in row["Notes"] for s, row in zip(statuses, rows, strict=True))
        assert [float(row["IOPS"].replace(",", "")) for row in rows] == bars["x"]
        assert bars["x"] == [point.total.iops for point in points]


def test_all_forms_of_a_comparison_agree():
    for seed in SEEDS[:20]:
        draw = random.Random(seed)
        factor, verdict = draw.choice([(0.5, "worse"), (1, "same"), (2, "better")])
        iops, us = draw.randrange(2000, 9000, 10), draw.randrange(20, 900, 2)
        sides = [made.steady(round(iops * f), round(us / f), load=Load()) for f in (1, factor)]
        answer, data = agreed(compared(*sides), 3 if verdict == "worse" else 0)
        assert answer.sentences[0].startswith(verdict.capitalize())
        assert (data["verdict"], data["rows"][0]["ratio"]) == (verdict, pytest.approx(factor))
        part, rows = answer.sections[0].parts[0], data["rows"]
        assert marks_of(part.charts[0]) == [
            (row["verdict"], [row["ratio"], row["low"], row["high"]]) for row in rows
        ]
        for table in part.table, *answer.tables:
            assert [(row["Verdict"], row["Ratio"], row["95% interval"]) for row in table.rows] == [
                (r["verdict"], f"{r['ratio']:.2f}×", f"{r['low']:.2f} to {r['high']:.2f}")
                for r in rows
            ]


def test_all_forms_of_a_tunings_answer_agree():
    options = [space.Option("a", [Setting(), Setting(name="a", profile={"sock": {}})])]
    leads = {0: "No gain was confirmed", 3: "No setting was found", 1: "The limits could not be"}
    for seed in SEEDS[:30]:
        draw = random.Random(seed)
        lose, status = draw.choice([(slow_tail, 3), (few, 1), *[(lambda point: point, 0)] * 2])
        is_adopted = not status and draw.random() < 0.5
        points, excess = [lose(point) for point in good(draw, 2)], 2 if status else 0
        before, after = (Outcome(point.total.iops, excess) for point in points)
        ratio = after.value / before.value
        gain = [ratio, ratio**0.5 if is_adopted else 0.9, 1.1 * ratio]
        finding = Finding(
            **{"choice": (1,), "is_adopted": is_adopted, "gain": Ratio(*gain), "effects": {}},
            **{"pairs": 8, "held": (0, 0) if status else (8, 8), "before": before, "after": after},
        )
        trials = [("race", (0,), before), ("race", (1,), after)]
        tuning = Tuning(goal="iops", options=options, trials=trials, finding=finding)
        sides = enumerate(zip([space.AS_FOUND, "a"], points, strict=True), 1)
        cells = [made.cell([point], LIMITS, setting=name, first=n) for n, (name, point) in sides]
        answer, data = agreed(made.results(cells, LIMITS, "tune", tuning=tuning), status)
        won = "{:.2f}× the IOPS ({:.2f} to {:.2f})".format(*gain)
        assert answer.sentences[0].startswith(won if is_adopted else leads[status])
        assert [data[key] for key in ("gain", "low", "high")] == (gain if is_adopted else [1] * 3)
        assert bool(data["profile"]) == ("sock" in answer.files["winner.json"]) == is_adopted
        (part,) = answer.sections[0].parts
        ((verdict, drawn),) = marks_of(part.charts[0])
        assert drawn == list(data["best"]["gain"].values()) == gain
        assert is_adopted or verdict != "better"
        assert all(NOTES[status] in row["Notes"] for row in part.table.rows)
        assert [(row["Result"], bool(row["Notes"])) for row in answer.tables[0].rows] == [
            (f"{data['best'][key] / 1000:g}k IOPS", bool(status)) for key in ("before", "after")
        ]


def test_all_forms_of_many_results_agree():
    for seed in SEEDS[:12]:
        draw = random.Random(seed)
        factor, way = draw.choice([(0.7, "worse"), (1, None), (1.4, "better")])
        step, names = draw.randint(4, 8), [f"n{n}" for n in range(12)]
        truth = [round(draw.gauss(5000, 30) * (factor if n >= step else 1)) for n in range(12)]
        nights = [
            plan([made.steady(iops, load=Load())], label=names[n], started=f"{2000 + n}-01-01")
            for n, iops in enumerate(truth)
        ]
        for one in nights:
            one.folder = one.label
        answer, _ = agreed(draw.sample(nights, 12), 3 if way == "worse" else 0)
        lead = f"A step for the {way} at {names[step]}: IOPS" if way else "No lasting change"
        assert answer.sentences[0].startswith(lead)
        rows, chart = answer.tables[0].rows, answer.sections[0].parts[0].charts[0]
        assert [int(row["IOPS"].replace(",", "")) for row in rows] == chart.traces[0]["y"] == truth
        assert [row["Name"] for row in rows] == chart.traces[0]["text"] == names
        noted = [note["text"].partition(":")[0] for note in chart.layout.get("annotations", [])]
        assert [row["Name"] for row in rows if row["Notes"] == "step"] == noted
        assert noted == ([names[step]] if way else [])


@pytest.mark.parametrize("ios", [1000, 3000, 5000, 9000, 10_000, 11_000])
def test_twice_the_allowed_tail_rarely_passes(ios):
    passed = 0
    for over in numpy.random.default_rng(ios).binomial(ios, 0.002, 300).tolist():
        point = made.paced({100: ios}, {100: ios - over} | ({9000: over} if over else {}))
        passed += all(c.held for c in made.cell([point], ["p99.9=2ms"]).points[0].checks)
    assert passed <= 0.07 * 300


@pytest.mark.parametrize(
    "form", [{"limits": ["p99=2ms"]}, {"rank": Rank(latency="p99", limit_us=2000)}]
)
def test_a_setting_that_misses_the_limit_does_not_win(form):
    limits, rank = form.get("limits", []), form.get("rank", Rank())

    def ranked(*latencies):
        cells = [
            made.cell([made.steady(9000 - 1000 * n, us)], limits, setting=f"s{n}", first=n + 1)
            for n, us in enumerate(latencies)
        ]
        return answer_of([made.results(cells, limits, rank=rank)])

    assert json.loads(ranked(5000, 100).files["winner.json"])["description"].endswith("s1")
    none = ranked(5000, 5000)
    assert (none.files, none.status) == ({}, 3)
    assert "no setting keeps p99 under 2 ms" in none.text


def saved(path, results):
    path.mkdir()
    Folder(path).save(results)
    return path


def night(path, draw, iops, runs):
    def point():
        own = round(iops * draw.lognormvariate(0, 0.03))
        latency = {round(32e6 / own): own}
        return made.paced(latency, latency, load=Load(1, 32), offered_iops=None)

    return saved(path, made.results([made.cell([point() for _ in range(runs)])]))


@pytest.mark.parametrize(
    ("base_runs", "new_runs"), [(1, 1), (2, 1), (2, 2), (5, 1), (1, 5), (5, 5)]
)
def test_the_loss_of_a_third_never_passes_and_equals_rarely_fail(tmp_path, base_runs, new_runs):
    def passed(seed, iops):
        draw = random.Random(seed)
        sides = [("b", 30_000, base_runs), ("n", iops, new_runs)]
        base, new = (
            api.load(night(tmp_path / f"{s}{seed}-{iops}", draw, i, n)).results for s, i, n in sides
        )
        found = comparisons.between(
            [("b", views_of([("b", base)]))], ("n", views_of([("n", new)])), 0.05
        )
        new.question, new.comparison = "compare", found
        return answer_of([new]).passed

    assert not any(passed(seed, 20_000) for seed in range(20))
    assert sum(not passed(seed, 30_000) for seed in range(20)) <= 1


def test_several_results_are_the_base(tmp_path):
    draw = random.Random(0)
    nights = [night(tmp_path / f"night{n}", draw, 30_000, 1) for n in range(20)]
    found = api.compare(nights, night(tmp_path / "new", draw, 25_000, 1), out=tmp_path / "out")
    assert (found.status, found.answer.startswith("Worse: IOPS down")) == (3, True)
    assert "the last 20 results" in api.load(tmp_path / "out").answer


def test_a_stream_whose_ios_all_failed_is_worse():
    point = made.steady(5000)
    log = structs.replace(point.streams[0], name="log")
    dead = structs.replace(log, ios=0, iops=0, errors=99, lat_us=None, due_lat_us=None)
    base = structs.replace(point, streams=[*point.streams, log])
    new = structs.replace(with_total(point, errors=99), streams=[*point.streams, dead])
    _, data = agreed(compared(base, new), 3)
    assert [row["verdict"] for row in data["rows"] if row["stream"] == "log"] == ["worse"]


@pytest.mark.parametrize(
    ("iops", "verdict", "status"), [(4000, "worse", 3), (8100, "undecided", 0)]
)
def test_two_curves_are_compared_by_their_ranges(tmp_path, iops, verdict, status):
    both = [saved(tmp_path / str(n), curve([], made.steady(n))) for n in (8000, iops)]
    found = api.compare(*both, out=tmp_path / "out")
    assert (found.verdict, found.status, found.rows[0].ratio) == (
        verdict,
        status,
        pytest.approx(iops / 8000),
    )


def test_a_new_result_that_misses_its_own_limit_fails_the_comparison(tmp_path):
    both = [saved(tmp_path / name, plan([made.steady(5000, 3000)])) for name in ("base", "new")]
    found = api.compare(*both, out=tmp_path / "out")
    assert (found.status, found.answer.startswith("limit missed")) == (3, True)


def test_a_gain_that_misses_a_limit_is_not_called_noise_and_is_kept_apart():
    options = [space.Option("a", [Setting(), Setting(name="a", profile={"sock": {}})])]
    finding = Finding(
        **{"choice": (1,), "is_adopted": False, "gain": Ratio(3.4, 2.9, 3.9), "effects": {}},
        **{"pairs": 8, "held": (8, 0), "before": Outcome(100), "after": Outcome(340, 2)},
    )
    tuning = Tuning(goal="iops", options=options, finding=finding)
    answer = answer_of(
        [made.results([made.cell([made.steady(5000)])], question="tune", tuning=tuning)]
    )
    assert ("missed the limits" in answer.text, "noise" in answer.text) == (True, False)
    assert [
        "sock" in json.loads(answer.files[f"{name}.json"]) for name in ("winner", "candidate")
    ] == [False, True]


@pytest.mark.parametrize("order", [1, -1])
def test_a_trace_at_its_pace_and_unpaced_has_both_in_its_answer(order):
    paced = made.steady(2000, load=Load(1, 120, speed=1))
    unpaced = made.steady(9000, load=Load(1, 120, speed=0), offered_iops=None, asked_iops=None)
    answer, _ = agreed(made.results([made.cell([paced, unpaced][::order])]), 0)
    assert "at 1×, 2k IOPS offered and served" in answer.text
    assert "unpaced, 9k IOPS" in answer.text


def test_flushes_that_failed_are_worse():
    point = made.steady(5000)
    flushes = structs.replace(point.streams[0], name="flush", errors=7)
    results = compared(point, structs.replace(point, flushes=flushes), limits=[])
    answer, _ = agreed(results, 3)
    assert answer.sentences[0].startswith("Worse: 7 I/Os failed on B")


def test_of_many_outages_the_longest_are_listed_and_the_rest_counted():
    outages = [Outage("A", start_s=100 * n, seconds=n) for n in range(1, 51)]
    part = events.part(made.cell([made.steady(5000, outages=outages)]), [])
    assert [row["Stall"] for row in part.table.rows] == [f"{n}.0 s" for n in range(11, 51)]
    assert "The 10 shortest are only in results.json" in part.text


def test_flushes_that_failed_are_in_the_headline_and_the_notes():
    point = made.steady(5000)
    flushes = structs.replace(point.streams[0], name="flush", errors=7)
    point = structs.replace(with_total(point, errors=2), flushes=flushes)
    assert point.troubles == ["9 I/Os failed"]
    assert "9 errors" in terminal.summary(answer_of([plan([point])]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda one: one.targets.clear(), "`targets` are not those of its plan"),
        (lambda one: setattr(one.cells[0], "target", "B"), "its plan has no target B"),
        (lambda one: one.plan.test.clear(), "its plan has no test made"),
    ],
)
def test_a_result_that_lacks_a_record_is_refused(call, tmp_path, spoil, cause):
    spoil(results := plan([made.steady(5000)]))
    status, _, said = call("report", saved(tmp_path / "cut", results))
    assert (status, "is not a streammix result" in said, cause in said) == (2, True, True)


def test_a_result_is_not_part_of_its_own_base(tmp_path):
    nights = [night(tmp_path / str(n), random.Random(n), n, 1) for n in (30_000, 30_001, 24_000)]
    with pytest.raises(api.BadInput, match="24000 is given twice"):
        api.compare(nights, nights[-1], out=tmp_path / "out")


def test_what_differs_in_any_of_the_bases_is_told():
    def side(name, qd):
        results = made.results([made.cell([made.steady(5000, load=Load(1, qd))])])
        return name, views_of([(name, results)])

    found = comparisons.between([side("odd", 4), side("last", 32)], side("new", 32), 0.05)
    assert found.differences == ["load: T1Q4 → T1Q32 (since odd)"]


def test_more_repeats_are_not_advised_where_a_result_counts_as_one_run(tmp_path):
    draw = random.Random(0)
    *nights, new = (night(tmp_path / str(n), draw, 30_000, 1) for n in range(4))
    found = api.compare(nights, new, out=tmp_path / "out")
    assert (found.verdict, "--repeats" in found.answer) == ("undecided", False)
    assert "To decide, run `streammix compare" in found.answer


@pytest.mark.parametrize(("high", "status"), [(2000, 3), (8200, 1), (None, 1)])
def test_a_new_curve_without_an_answer_does_not_pass(tmp_path, high, status):
    new = curve([], slow_tail(made.steady(2000)))
    (own,) = new.curve.targets
    nothing = dict.fromkeys(["iops", "low", "load"])
    new.curve.targets = [structs.replace(own, high=high, beyond=own.load, **nothing)]
    base = saved(tmp_path / "base", curve([], made.steady(8000)))
    found = api.compare(base, saved(tmp_path / "new", new), out=tmp_path / "out")
    assert (found.status, found.rows[0].new, found.rows[0].ratio) == (status, 0, 0)


@pytest.mark.parametrize(("order", "reach"), [(1, "over 1.90"), (-1, "under 0.53")])
def test_an_interval_with_an_open_end_keeps_its_other_end(order, reach):
    at_least = curve([], made.steady(8000))
    at_least.curve.targets = [structs.replace(at_least.curve.targets[0], high=None)]
    both = [curve([], made.steady(4000)), at_least][::order]
    base, new = (("", views_of([("", one)])) for one in both)
    found = comparisons.between([base], new, 0.05)
    assert [row["95% interval"] for row in ratios.rows([found])] == [reach]
    assert "too few runs" not in ratios.sentence(found)


@pytest.mark.parametrize("evidence", ["offered", "a whole period", "no pause"])
def test_a_comparison_without_limits_is_open_if_the_load_was_not_offered(evidence):
    point = made.steady(5000)
    answer, _ = agreed(compared(point, LOSSES[evidence][0](point), limits=[]), 1)
    assert answer.sentences[0].startswith("Cannot be judged")


def test_a_no_names_the_target_if_another_meets_the_need():
    both = [
        curve([], made.steady(n), "5k", label=name, folder=name)
        for name, n in [("fast", 8000), ("slow", 3000)]
    ]
    assert answer_of(both).sentences[0].startswith("No for slow: fast carries 8k")


@pytest.mark.parametrize(("us", "kind"), [(100, "log"), (900, None)])
def test_a_curve_with_a_narrow_span_of_latency_has_a_linear_axis(us, kind):
    (part,) = answer_of([curve([], made.steady(5000, us))]).sections[0].parts
    layout = part.charts[0].to_plotly_json()["layout"]
    (note,) = layout["annotations"]
    assert layout["yaxis"].get("type") == kind
    assert (10 ** note["y"] if kind else note["y"]) == pytest.approx(us / 1e6, rel=0.01)


def test_a_base_curve_without_an_answer_is_named_as_the_cause(call, tmp_path):
    base = curve([], slow_tail(made.steady(2000)))
    (own,) = base.curve.targets
    base.curve.targets = [structs.replace(own, iops=None, low=None, load=None, beyond=own.load)]
    new = saved(tmp_path / "new", curve([], made.steady(8000)))
    status, _, said = call("compare", saved(tmp_path / "old", base), new)
    assert (status, "no curve of the base, old, has an answer" in said) == (1, True)


def test_a_load_that_the_new_result_lacks_is_in_the_sentence(tmp_path):
    points = [made.steady(4000), made.steady(8000)]
    base, new = saved(tmp_path / "base", plan(points)), saved(tmp_path / "new", plan(points[:1]))
    found = api.compare(base, new, out=tmp_path / "out")
    assert found.status == 0
    assert f"; but new lacks {points[1].load.label}, " in found.answer.splitlines()[0]


@pytest.mark.parametrize(("need", "status"), [("7k", 0), ("9k", 3)])
def test_a_new_curve_that_misses_its_own_need_fails_the_comparison(tmp_path, need, status):
    both = [saved(tmp_path / n, curve([], made.steady(8000), n)) for n in ("99k", need)]
    found = api.compare(*both, out=tmp_path / "out")
    is_said = re.match(r"limit missed: .* short of the 9k IOPS needed", found.answer)
    assert (found.status, bool(is_said)) == (status, bool(status))


def test_an_interrupted_curve_names_the_targets_that_it_has_not_begun():
    results = curve([], made.steady(8000), state="interrupted")
    results.plan.target.extend(structs.replace(results.plan.target[0], name=n) for n in "BC")
    answer, _ = agreed(results, 1)
    assert "; but no search was begun on B or C" in answer.sentences[0]


def test_the_page_has_the_verdict_then_its_chart_then_the_grounds():
    answer = answer_of([curve([], made.steady(n), folder=str(n)) for n in (8000, 3000)])
    page = html.render(answer).partition("<main>")[2]
    places = [page.index(text) for text in (answer.sentences[0], "<figure", *answer.grounds)]
    assert answer.grounds and places == sorted(places)
