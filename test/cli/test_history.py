"""Many results of one test over time, on made results whose steps are known."""

import copy
import json
import lzma
import random
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from cli.driver import DEMO
from streammix.questions.history.steps import course_of
from streammix.results import folder

RELEASE = Path(__file__).parent / "release"


def noisy(levels, seed, noise=0.02):
    chance = random.Random(seed)
    return [level * chance.lognormvariate(0, noise) for level in levels]


def nights(home, base, change, factors):
    """Copies of a result, a day apart, each changed by its factor. The latest comes first."""
    made = []
    for night, factor in enumerate(factors, 1):
        results = copy.deepcopy(base)
        change(results, factor)
        started = datetime(2026, 3, 1) + timedelta(days=night)
        results |= {"label": f"night-{night}", "started": f"{started.isoformat()}+00:00"}
        made.insert(0, home / f"result{night}")
        made[0].mkdir()
        (made[0] / "results.json").write_text(json.dumps(results))
    return made


def with_iops(results, factor):
    results["cells"][0]["points"][0]["total"]["iops"] = 100_000 * factor
    results["versions"]["fio"] = "3.40" if factor > 0.95 else "3.41"


@pytest.fixture
def one_run(shared):
    return shared(*DEMO).results


def test_a_step_is_named_by_its_label(call, tmp_path, one_run):
    factors = noisy([1] * 20 + [0.9] * 10, seed=1, noise=0.015)
    status, said, _ = call("report", *nights(tmp_path, one_run, with_iops, factors), "--out", "out")
    assert status == 0
    found = re.search(r"A step for the worse at night-21: IOPS down (\d+)% \((\d+) to (\d+)%", said)
    assert int(found[2]) <= 10 <= int(found[3])
    assert said.count("A step") == 1
    assert "Also changed at night-21: version.fio: 3.40 → 3.41" in said
    assert re.findall(r"^night-(\d+) ", said, re.MULTILINE) == [str(n) for n in range(1, 31)]
    assert 'class="answer missed' in (tmp_path / "out/report.html").read_text()


def test_results_without_a_step_name_none_but_own_up_to_a_bad_night(call, tmp_path, one_run):
    factors = noisy([1] * 29 + [0.5], seed=2)
    said = call("report", *nights(tmp_path, one_run, with_iops, factors), "--out", "out")[1]
    assert "No lasting change is proven in 30 results" in said
    assert re.search(r"night-30 \(IOPS down (49|5\d)%\) stands alone", said)
    assert "A step" not in said


def test_results_of_several_targets_stay_side_by_side(call, tmp_path, one_run):
    def on_its_own_target(results, name):
        results["plan"]["target"][0]["name"] = results["targets"][0]["name"] = name
        results["cells"][0]["target"] = name

    call("report", *nights(tmp_path, one_run, on_its_own_target, "abcde"), "--out", "out")
    assert "Side by side" in (tmp_path / "out/report.html").read_text()


def test_the_answers_of_curves_over_time(call, tmp_path):
    (tmp_path / "old").write_bytes(
        lzma.decompress((RELEASE / "curve/results.json.xz").read_bytes())
    )
    curve = folder.read_results(tmp_path / "old")
    found = curve.curve.targets[0]
    curve.cells = [cell for cell in curve.cells if cell.target == found.target]
    for cell in curve.cells:
        cell.points = [point for point in cell.points if point.load.asked == found.load]
    folder.Folder(tmp_path).save(curve)

    def with_capacity(results, factor):
        results["curve"]["targets"][0]["iops"] = 40_000 * factor

    base = json.loads((tmp_path / "results.json").read_text())
    made = nights(tmp_path, base, with_capacity, noisy([1] * 4 + [1.5] * 4, seed=3))
    said = call("report", *made, "--out", "out")[1]
    assert re.search(r"A step for the better at night-5: capacity.* up [45]\d%", said)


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
