"""Each published test with --quick on the embedded target, and a sweep with a known answer."""

import json
import os
import re
import sys
from statistics import fmean

import pytest

from cli.driver import BRIEF, QUICK_SWEEP, READS, REPLAY, needs_two_cpus, samples
from harness import paths


def quick(shared, name, *flags):
    done = shared("suite", name, "--quick", *flags)
    assert {cell["status"] for cell in done.cells} == {"done"}
    return done


def shares(cell):
    return {(s["size"], s["pattern"]): s["share"] for s in cell["points"][0]["streams"]}


def test_a_sweep_finds_the_knee_where_arithmetic_puts_it(streammix, target):
    """40 ms an I/O and 1,000 IOPS at most: 25 IOPS for each outstanding I/O, up to 40 of them."""
    slow = target.add_slow_bdev(40_000)
    target.rpc("bdev_set_qos_limit", name=slow, rw_ios_per_sec=1000)
    flags = ["--threads", "1", "--qd", "4,20,60,120", "--runtime", "400ms", "--ramp", "100ms"]
    flags += ["--target", target.add_subsystem(slow).uri(), "--rpc", target.socket]
    cell = streammix("sweep", READS, *flags, "--peak-share", "0.75").cell
    demand = cell["demand"]
    assert [demand[name]["qd"] for name in ("min", "max", "max_prime")] == [4, 60, 120]
    totals = [point["total"] for point in cell["points"]]
    assert [total["iops"] for total in totals] == pytest.approx([100, 500, 1000, 1000], rel=0.3)
    medians_ms = [total["lat_us"]["p50"] / 1000 for total in totals]
    assert medians_ms == pytest.approx([40, 40, 60, 120], rel=0.3)
    assert cell["steady"]["steady"]
    assert len(cell["runs"]) == 4 * cell["steady"]["last_round"] < 4 * 25


def test_a_sweep_that_never_settles_stops_at_its_limit_with_both_margins(streammix, target):
    """Before every run, fio's own hook has the target's cap swing between 1,000 and 4,000 IOPS."""
    bdev = target.add_bdev("null")
    rpc = f"{sys.executable} {paths.RPC_PY} -s {target.socket}"
    swing = f"""
        cap=$((5000 - $(cat cap 2>/dev/null || echo 1000))); echo $cap >cap
        {rpc} bdev_set_qos_limit {bdev} --rw-ios-per-sec $cap
    """
    flags = ["--threads", "1", "--qd", "8", "--rounds", "6", *BRIEF]
    flags += ["--set", f"exec_prerun=sh {streammix.write('swing.sh', swing)}"]
    done = streammix("sweep", READS, *flags, "--target", target.add_subsystem(bdev).uri())
    assert len(done.cell["runs"]) == 6
    assert re.search(
        r"not steady over rounds 2–6: range \d+.*limit 20%.*slope .*limit 10%", done.stdout
    )


def test_a_sweep_averages_its_window_as_analyze_does(shared, call):
    done = shared(*QUICK_SWEEP)
    for point in done.cell["points"]:
        runs = [run for run in done.cell["runs"] if run["load"] == point["load"]]
        assert [run["round"] for run in runs] == [1, 2, 3, 4, 5]
        assert point["total"]["iops"] == pytest.approx(fmean(run["iops"] for run in runs))
        assert samples(point["total"]) == point["total"]["ios"]
    found = json.loads(call("analyze", done.out / "runs.csv", "--json")[1])
    assert found["steady"] == done.cell["steady"]["steady"]
    for name in ("min", "mid", "max", "max_prime"):
        assert found[name] == pytest.approx(done.cell["demand"][name])


@needs_two_cpus
def test_threads_that_outnumber_the_free_cores_are_marked(streammix):
    cpu = str(max(os.sched_getaffinity(0)))
    done = streammix("run", READS, "--runtime", "100ms", "--threads", "1,2", "--cpus", cpu)
    assert [point["oversubscribed"] for point in done.cell["points"]] == [False, True]
    assert "outnumber the 1 free core" in done.stderr


def test_corners(shared):
    assert [shares(cell) for cell in quick(shared, "corners").cells] == [
        {(4096, "randread"): 1},
        {(4096, "randwrite"): 1},
        {(131072, "read"): 1},
        {(131072, "write"): 1},
    ]


def test_replay_native_and_scaled_and_any_span(shared):
    done = shared(*REPLAY)
    native, doubled = (point["steps"] for point in done.cell["points"])
    assert len(native) == 96
    assert [2 * step["asked_qd"] for step in native] == [step["asked_qd"] for step in doubled]
    assert {step["asked_iops"] for step in native} == {None}
    span = next(row for row in done.sheet("spans.csv") if row["stream"] == "total")
    ios, seconds = (
        sum(f(s) for s in native[8:24])
        for f in (lambda s: s["total"]["ios"], lambda s: s["seconds"])
    )
    assert float(span["iops"]) == pytest.approx(ios / seconds)


def test_streams(shared):
    composite, *alone = quick(shared, "streams", *BRIEF).cells
    assert len(shares(composite)) == 9
    assert [shares(cell) for cell in alone] == [{(4096, "write"): 1}, {(16384, "randwrite"): 1}]
    for cell in (composite, *alone):
        assert cell["steady"]["last_round"] == 5
        assert (
            sum(run["bytes_written"] for run in cell["runs"]) == cell["points"][0]["total"]["bytes"]
        )


def test_patterns_run_at_the_best_load_and_really_mix(shared):
    search, *patterns = quick(shared, "patterns", *BRIEF).cells
    best = {key: search["demand"]["max"][key] for key in ("threads", "qd")}
    assert [cell["points"][0]["load"] for cell in patterns] == [best] * 13
    mixed = [[*shares(cell).values()] for cell in patterns if "50/50" in cell["test"]]
    assert mixed == [pytest.approx([0.5, 0.5], abs=0.15)] * 4


def test_latency(shared):
    done = quick(shared, "latency")
    assert done.results["plan"]["embedded"]["namespace"] == "null"
    assert [(cell["target_cores"], cell["points"][0]["oio"]) for cell in done.cells] == [(1, 1)] * 3


@needs_two_cpus
def test_target_cores(shared):
    preparation, *cells = quick(shared, "target-cores").cells
    assert preparation["is_preparation"]
    started = [(cell["target_cores"], cell["cores_by"]) for cell in cells]
    assert started == [(1, "started")] * 6 + [(2, "started")] * 6
    sampled = [(c["target_cores"], p) for c in cells for p in c["points"] if p["cores"]]
    assert {cores for cores, _ in sampled} == {1, 2}
    for cores, point in sampled:
        assert point["cores"]["occupied"] == pytest.approx(cores, rel=0.3)
        assert 0 < point["cores"]["busy"] <= point["cores"]["occupied"]
        assert point["iops_per_core"] == pytest.approx(
            point["total"]["iops"] / point["cores"]["host"]
        )


def test_initiator_cores_keep_the_depth_per_namespace(shared):
    for cell in quick(shared, "initiator-cores").cells:
        found = [(p["load"]["threads"], p["oio"], p["connections"]) for p in cell["points"]]
        assert found == [(1, 32, 2), (2, 32, 4)]


def test_connections_static_against_dynamic(shared):
    cells = quick(shared, "connections", *BRIEF).cells
    assert [cell["profile"]["scheduler"]["name"] for cell in cells] == ["static"] * 3 + [
        "dynamic"
    ] * 3
    for cell in cells:
        assert [(p["connections"], p["oio"]) for p in cell["points"]] == [(1, 16), (4, 16)]
