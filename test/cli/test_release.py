"""What earlier releases wrote opens whole. In release/, only the engine's path was changed.

0fb167e wrote curve, compare, tune, the fitted mix and the replay file, and 9331050 all the rest.
"""

import csv
import json
import lzma
import shutil
from pathlib import Path

import msgspec
import pytest

import streammix as api

RELEASE = Path(__file__).with_name("release")
KEYS = {"curve": "curve", "compare": "comparison", "tune": "tuning"}


def assert_holds(new, old, where=""):
    """Keys may have been added."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        for number, (one, other) in enumerate(zip(new, old, strict=True)):
            assert_holds(one, other, f"{where}[{number}]")
    else:
        assert new == old, where


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["ranked", "timeline", "unfinished"])
def test_every_value_is_read(name):
    read = msgspec.to_builtins(api.load(RELEASE / name).results)
    assert_holds(read, json.loads((RELEASE / name / "results.json").read_text()))


@pytest.mark.parametrize("name", ["ranked", "timeline"])
def test_its_report_is_made_again_with_every_column(call, name):
    Path(name).mkdir()
    shutil.copy(RELEASE / name / "results.json", name)
    assert call("report", name)[0] == 0
    assert Path(name, "report.html").exists()
    for sheet in (RELEASE / name).glob("*.csv"):
        assert_holds(rows(Path(name, sheet.name)), rows(sheet), sheet.name)
    for winner in (RELEASE / name).glob("winner.json"):
        assert Path(name, winner.name).read_text() == winner.read_text()


def unpacked(name):
    Path(name).mkdir()
    text = lzma.decompress((RELEASE / name / "results.json.xz").read_bytes())
    Path(name, "results.json").write_bytes(text)
    return json.loads(text)


@pytest.mark.parametrize(
    ("name", "roles", "answer"),
    [
        ("curve", {"peak", "search"}, "The target carries 113k IOPS (113k to 114k) of 4k:randread"),
        ("compare", {"measure"}, "Undecided: no difference is proven"),
        ("tune", {"search", "measure"}, "No gain was confirmed"),
    ],
)
def test_a_question_keeps_its_answer_and_every_figure(call, name, roles, answer):
    stored = unpacked(name)
    status, out, _ = call("report", name)
    assert (status, answer in out) == (0, True), out
    assert {row["role"] for row in rows(Path(name, "points.csv"))} == roles
    old = [{**row, "test": stored["title"]} for row in rows(RELEASE / name / "points.csv")]
    for row in old:
        del row["within_limits"]  # a search's runs are now judged even without limits
    assert_holds(rows(Path(name, "points.csv")), old)
    read = json.loads(msgspec.json.encode(api.load(name).results))
    assert_holds(read[KEYS[name]], stored[KEYS[name]])


@pytest.mark.parametrize(
    ("name", "flags"), [("trace.replay", {}), ("fitted.mix", {"runtime": 0.1})]
)
def test_its_workloads_run(tmp_path, name, flags):
    result = api.run(RELEASE / name, target="null://1g", allow_writes=True, out=tmp_path, **flags)
    (point,) = result.results.points
    writes = sum(stream.share for stream in point.streams if "write" in stream.name)
    assert writes == pytest.approx(0.25, abs=0.02)


def test_its_unfinished_plan_goes_on(streammix):
    shutil.copytree(RELEASE / "unfinished", streammix.folder / "out")
    streammix.write("ready", "")
    done = streammix("matrix", RELEASE / "unfinished.toml")
    earlier = json.loads((RELEASE / "unfinished/results.json").read_text())
    assert [cell["status"] for cell in done.cells] == ["done", "done"]
    assert_holds(done.cells[0], earlier["cells"][0])


def test_its_plan_is_still_the_same_plan(call):
    shutil.copytree(RELEASE / "ranked", "out")
    status, _, err = call("matrix", RELEASE / "plan.toml", "--out", "out")
    assert (status, "nothing is left to run" in err) == (0, True)
