"""Many results of one test over time, on made results whose steps are known."""

import random
import re
from datetime import datetime, timedelta

import pytest

from cli import made
from streammix.questions.history.steps import course_of
from streammix.results.folder import Folder
from streammix.results.schema import Capacity, Curve


def noisy(levels, seed, noise=0.02):
    chance = random.Random(seed)
    return [level * chance.lognormvariate(0, noise) for level in levels]


def run_at(factor, target="A", **more):
    point = made.steady(round(100_000 * factor), load=made.Load(1, 32))
    return made.results([made.cell([point], target=target)], **more)


def curve_to(factor):
    iops = round(40_000 * factor)
    point = made.steady(iops)
    found = Capacity(
        **{"target": "A", "setting": None, "test": "made", "load": point.load, "beyond": None},
        **{"iops": iops, "speed": None, "low": iops, "high": 1.05 * iops, "peak_iops": None},
        **{"qd": None, "faults": [], "warnings": []},
    )
    curve = Curve(limits=[], targets=[found])
    return made.results([made.cell([point], role="confirm")], question="curve", curve=curve)


@pytest.fixture
def report(call, tmp_path):
    """Saves results a day apart, and gives `report` the latest first."""

    def run(nights):
        for night, results in enumerate(nights, 1):
            results.label = results.label or f"night-{night}"
            results.started = (datetime(2026, 3, 1) + timedelta(days=night)).isoformat()
            (tmp_path / str(night)).mkdir()
            Folder(tmp_path / str(night)).save(results)
        status, said, error = call("report", *range(len(nights), 0, -1), "--out", "out")
        assert status == 0, error
        return said, (tmp_path / "out/report.html").read_text()

    return run


def test_a_step_is_named_by_its_label(report):
    factors = noisy([1] * 20 + [0.9] * 10, seed=1)
    versions = [{"fio": "3.40"}] * 20 + [{"fio": "3.41"}] * 10
    said, page = report([run_at(f, versions=v) for f, v in zip(factors, versions, strict=True)])
    found = re.search(r"A step for the worse at night-21: IOPS down \d+% \((\d+) to (\d+)%", said)
    assert int(found[1]) <= 10 <= int(found[2])
    assert said.count("A step") == 1
    assert "Also changed at night-21: version.fio: 3.40 → 3.41" in said
    assert re.findall(r"^night-(\d+) ", said, re.MULTILINE) == [str(n) for n in range(1, 31)]
    assert 'class="answer missed' in page


def test_results_without_a_step_name_none_but_own_up_to_bad_nights(report):
    nights = [run_at(factor) for factor in noisy([1] * 29 + [0.5], seed=2)]
    nights[6] = made.results([made.cell([])], state="failed")
    nights[29].label = "night-29"
    said, page = report(nights)
    assert "No lasting change is proven in 30 results" in said
    assert re.search(r"night-29 \(2\) \(IOPS down (49|5\d)%\) stands alone; but night-7 fail", said)
    assert "A step" not in said
    assert 'class="answer unjudged' in page


def test_results_of_several_targets_stay_side_by_side(report):
    assert "Side by side" in report([run_at(1, target=name) for name in "ABCDE"])[1]


def test_the_answers_of_curves_over_time(report):
    said, _ = report([curve_to(factor) for factor in noisy([1] * 4 + [1.5] * 4, seed=3)])
    assert re.search(r"A step for the better at night-5: capacity up [45]\d%", said)


@pytest.mark.parametrize("count", [5, 12, 30])
def test_noise_is_seldom_taken_for_a_change(count):
    found = [course_of(noisy([1] * count, seed, noise=0.1), 0.05) for seed in range(40)]
    assert sum(bool(one.steps or one.drift) for one in found) <= 2


@pytest.mark.parametrize(
    ("levels", "places"),
    [
        ([1] * 10 + [0.8] * 5 + [1] * 15, [10, 15]),
        ([1] * 28 + [0.7] * 2, [28]),
        ([1] * 6 + [0.3] + [1] * 13 + [0.9] * 10, [20]),
        ([1] * 15 + [0.97] * 15, []),
    ],
    ids=["mended", "just now", "after a bad night", "within the tolerance"],
)
def test_steps_are_found_where_they_were_made(levels, places):
    assert [step.after[0] for step in course_of(noisy(levels, 4, 0.01), 0.05).steps] == places


def test_a_slope_is_a_drift_and_no_step():
    found = course_of(noisy([1 - night / 145 for night in range(30)], seed=5), 0.05)
    assert not found.steps
    assert found.drift == pytest.approx(0.8, abs=0.03)


def test_a_limit_that_the_latest_result_cannot_show_is_no_pass(report):
    limits = ["p99=2ms@absent"]
    nights = [made.results([made.cell([made.steady(5000)], limits)], limits) for _ in range(5)]
    said, page = report(nights)
    assert "limit not judged" in said
    assert 'class="answer unjudged' in page


def test_a_fall_that_is_too_short_to_prove_is_in_the_sentence(report):
    said, page = report([run_at(factor) for factor in (1, 0.85, 0.7, 0.5, 0.35)])
    assert "; but night-5 has IOPS down 55% from the median before it" in said
    assert 'class="answer unjudged' in page
