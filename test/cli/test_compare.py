"""compare and tune on a real target, whose delays and caps make the truth known."""

import json
import os
import signal
import subprocess
import sys

import pytest
from msgspec import structs

import streammix as api
from cli.driver import READS
from harness.browser import open_page
from harness.process import spawn
from streammix.analysis import ranking
from streammix.questions.plan import rankings


def slow(target, milliseconds):
    return target.add_subsystem(target.add_slow_bdev(1000 * milliseconds)).uri()


def order_of(cells):
    runs = sorted((run["number"], i) for i, cell in enumerate(cells) for run in cell["runs"])
    return [i for _, i in runs]


def places(out, *scores):
    """Of a ranking, had its settings' two repeats given these IOPS."""
    results = api.load(out).results
    for cell, own in zip(results.cells, scores, strict=True):
        cell.runs = [structs.replace(run, iops=own[run.round - 1]) for run in cell.runs]
        spread = {"iops": ranking.spread_of(own)}
        cell.points = [structs.replace(point, spread=spread) for point in cell.points]
    return [entry.place for entry in rankings.of(results)[0].entries]


def test_two_targets_take_turns_and_the_slower_is_worse(streammix, target):
    flags = ["--target", slow(target, 5), "--target", slow(target, 50), "--qd", "8"]
    flags += ["--runtime", "250ms", "--repeats", "12", "--json", "--out", "out"]
    done = streammix("compare", READS, *flags, status=3)
    answer, order = json.loads(done.stdout), order_of(done.cells)
    assert answer["verdict"] == "worse"
    assert order[:4] in ([0, 1, 1, 0], [1, 0, 0, 1])
    iops = next(row for row in answer["rows"] if row["figure"] == "iops")
    assert iops["low"] < iops["ratio"] < 0.5
    sentence = answer["answer"].splitlines()[0]
    assert sentence.startswith("Worse: ")
    with open_page(done.out / "report.html", width=400) as visit:
        assert visit.texts("#answer li")[0] == sentence
        drawn = visit.page.evaluate("document.querySelector('.js-plotly-plot').data")
        assert visit.page.evaluate("document.documentElement.scrollWidth") <= 400
    assert iops["ratio"] in [x for trace in drawn for x in trace["x"]]


def test_two_folders(streammix):
    """fio's own pacing makes the loss. A single run each cannot prove it, nor pass it."""

    def run(out, rate, repeats):
        options = {"rate_iops": rate}
        mix = "4k:read:1:name=a|*b*,8k:read:1"
        place = streammix.folder / out
        return api.run(
            mix, target="null://1g", runtime=0.1, repeats=repeats, set=options, out=place
        )

    base, _, single = run("base", 50_000, 4), run("new", 5000, 4), run("single", 5000, 1)
    text = streammix("compare", "base", "new", "--markdown", "--out", "out", status=3).stdout
    assert text.startswith("**Worse: IOPS down ")
    assert r"| a\|\*b\* | IOPS |" in text
    assert r"Also differs: set.rate\_iops: 50000 → 5000" in text
    assert "not in turns" in text
    assert api.load(streammix.folder / "out").markdown == text

    found = api.compare(base, single, out=streammix.folder / "out")
    assert (found.verdict, found.status) == ("worse", 3)
    found = api.compare(run("alone", 50_000, 1), single, out=streammix.folder / "out")
    assert (found.verdict, found.status, found.rows[0].low) == ("undecided", 1, None)
    assert "--repeats" in found.answer
    with pytest.raises(api.BadInput, match="holds a result already"):
        api.compare(base, single, out=base.path)


def test_repeats_of_a_plan_take_turns_and_equals_share_a_place(streammix, target):
    plan = """
        about = "Two names for one setting."
        setting = [{ name = "one" }, { name = "same" }]
        rank.by = "iops"
        test = [{ workload = "4k:randread:1", qd = [2, 4], runtime = "60ms", repeats = 2 }]
    """
    flags = ["--target", slow(target, 5), "--target", slow(target, 20), "--rpc", target.socket]
    done = streammix("matrix", streammix.write("plan.toml", plan), *flags)
    assert order_of(done.cells)[::2] in ([0, 1, 1, 0], [1, 0, 0, 1])
    assert places(done.out, (100, 130), (112, 121)) == [1, 1]
    assert places(done.out, (100, 130), (111, 144)) == [1, 2]  # the drift is the same for both
    version = target.rpc("spdk_get_version")["version"]
    for name in ("points.csv", "runs.csv"):
        assert {(r["target_version"], r["started"][:4].isdigit()) for r in done.sheet(name)} == {
            (version, True)
        }
    with open_page(done.out / "report.html") as visit:
        assert visit.texts("#about") == ["Two names for one setting."]
        assert set(visit.texts("td")) >= {flags[1], flags[3]}
        charts = visit.page.evaluate(
            "[...document.querySelectorAll('.js-plotly-plot')].map((plot) => plot.data[0].x)"
        )
    assert ["T1Q2", "T1Q4"] in charts


def test_the_columns_of_points_and_runs_never_change(streammix):
    good = streammix(
        "run", READS, "--target", "null://1g", "--set", "rate_iops=1000", "--runtime", "50ms"
    )
    headers = [list(good.sheet(name)[0]) for name in ("points.csv", "runs.csv")]
    streammix("run", READS, "--target", "null://1g", "--set", "no=1", out="bad", status=1)
    for name, header in zip(("points.csv", "runs.csv"), headers, strict=True):
        assert (streammix.folder / "bad" / name).read_text().splitlines()[0] == ",".join(header)
        assert "p99_us" in header


def test_a_neighbour_on_the_same_cpu_is_warned_of(streammix):
    cpu = str(max(os.sched_getaffinity(0)))
    hog = spawn(
        ["taskset", "-c", cpu, sys.executable, "-c", "while True: pass"], stdin=subprocess.DEVNULL
    )
    try:
        done = streammix("run", READS, "--target", "null://1g", "--cpus", cpu, "--runtime", "1.5")
    finally:
        hog.kill()
        hog.wait()
    assert "other work on this host" in done.stdout
    assert float(done.sheet("runs.csv")[0]["cpu_taken"]) > 0.2


def test_tune_finds_the_queue_that_is_too_short_goes_on_after_a_stop_and_restores(
    streammix, target
):
    """At 20 ms an I/O, IOPS follow the depth that the target lets through: 4, then 60."""

    def depth():
        return target.rpc("nvmf_get_transports")[0]["max_queue_depth"]

    target.rpc("nvmf_tune_set_transport", trtype="TCP", max_queue_depth=5)
    words = ["tune", READS, "--target", slow(target, 20), "--rpc", target.socket, "--qd", "60"]
    words += ["--runtime", "200ms", "--budget", "8", "--json", "--out", "out"]
    first = streammix.start(*words)
    first.wait_for((first.out / "runs/0004").exists, "the fourth run")
    first.process.send_signal(signal.SIGINT)
    earlier = first.ended(1).results["tuning"]["trials"]
    assert (depth(), (first.out / "winner.json").exists()) == (5, False)

    done = streammix(*words)
    answer = json.loads(done.stdout)
    assert done.results["tuning"]["trials"][: len(earlier)] == earlier != []
    assert answer["profile"]["transports"]["TCP"]["max_queue_depth"] == 64
    assert 1 < answer["low"] < answer["gain"] > 4
    assert depth() == 5
    target.rpc("nvmf_tune_apply", profile=json.loads((done.out / "winner.json").read_text()))
    assert depth() == 64


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["compare", READS, "--target", "null://1g"], "--target BASE --target NEW"),
        (["compare", "a", "b", "--tolerance", "5"], "such as 5%"),
        (["compare", "a", "b", "--qd", "4"], "--qd is for a workload"),
        (["tune", READS, "--target", "null://1g"], "--rpc"),
        (["tune", READS, "--goal", "cores"], "give --iops"),
        (["tune", READS, "--qd", "1,2"], "one load"),
        (["tune", "retail-day"], "--step"),
    ],
)
def test_refusals(call, words, cause):
    status, _, said = call(*words)
    assert (status, cause in said) == (2, True), said
