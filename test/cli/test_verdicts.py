"""On made results: the verdict and the words that single cases get."""

import json
import random
import re

import pytest
from msgspec import structs

import streammix as api
from cli import made
from cli.made_questions import LOSSES, agreed, compared, curve, plan, slow_tail, with_total
from streammix.analysis.difference import Ratio
from streammix.analysis.trials import Finding, Outcome
from streammix.plans import space
from streammix.plans.schema import Rank, Setting
from streammix.plans.tests import Load
from streammix.questions import comparisons, ratios
from streammix.questions.every import answer_of
from streammix.report import events, html, terminal
from streammix.results.folder import Folder
from streammix.results.schema import Outage, Tuning
from streammix.results.views import views_of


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
