"""On made results: all forms of an answer agree, and no pass survives the loss of its evidence."""

import csv
import io
import random
import re

import numpy
import pytest

from cli import made
from cli.made_questions import (
    ASKS,
    LEADS,
    LIMITS,
    LOSSES,
    NOTES,
    SEEDS,
    agreed,
    compared,
    curve,
    few,
    good,
    plan,
    slow_tail,
    spoilt,
)
from streammix.analysis.difference import Ratio
from streammix.analysis.trials import Finding, Outcome
from streammix.plans import space
from streammix.plans.schema import Setting
from streammix.plans.tests import Load
from streammix.report import sheets
from streammix.results.schema import Tuning
from streammix.results.views import views_of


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
