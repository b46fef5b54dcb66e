"""Offered loads and limits: the arithmetic, and then a target whose cap is the witness."""

import json
from pathlib import Path

import pytest
from msgspec import structs

import streammix as api
from cli.driver import READS
from cli.made import paced
from streammix.analysis import figures, limits
from streammix.plans.tests import Load
from streammix.results import judge as judging


def judge(point, text):
    found = judging.judge(point, [limits.parse(text)])
    return judging.outcome(found), {check.doubt for check in found} - {None}


STALLED = paced({100: 1000}, {100: 900, 500_000: 100})
LATE = paced({100: 1000}, {100: 900, 5100: 100}, lag={1: 900, 5000: 100})


@pytest.mark.parametrize(
    ("point", "limit", "outcome"),
    [
        (STALLED, "p99=2ms", (False, set())),
        (STALLED, "P90 = 100µs", (True, set())),
        (STALLED, "p90.1=100us", (False, set())),
        (STALLED, "mean=51ms@log", (True, set())),
        (STALLED, "max=0.4s", (False, set())),
        (STALLED, "iops=1k", (True, set())),
        (STALLED, "iops=1001", (False, set())),
        (STALLED, "p99.99=1s", (None, {"samples"})),
        (LATE, "p99=2ms", (None, {"initiator"})),
        (LATE, "p99=50us", (False, set())),
        (structs.replace(STALLED, offered_iops=1030), "max=1s", (True, set())),
        (structs.replace(STALLED, offered_iops=1040), "max=1s", (False, set())),
        (structs.replace(STALLED, offered_iops=1020, unsent=20), "max=1s", (False, set())),
        (structs.replace(LATE, offered_iops=2000), "max=1s", (None, {"initiator"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_paced_point_is_judged_from_when_its_ios_were_due(point, limit, outcome):
    assert judge(point, limit) == outcome


def test_a_job_that_no_limit_names_is_judged_only_if_it_is_not_served():
    other = structs.replace(STALLED, load=Load(group="alone"))
    shared = structs.replace(STALLED, load=Load(group="shared"))

    def outcomes(other):
        points = judging.judged([other, shared], [limits.parse("p99=1s@shared")], "measure")
        return [judging.outcome(point.checks) if point.checks else "none" for point in points]

    assert outcomes(other) == ["none", True]
    assert outcomes(structs.replace(other, offered_iops=2000)) == [False, True]


def test_ios_that_were_never_sent_count_in_the_merged_wait():
    one, other = paced({100: 100}, {100: 100}), paced({100: 100}, {100: 100, 1000: 200})
    merged = figures.combine([one.total, other.total], [1, 1])
    assert (merged.once_sent["mean"], merged.latency["mean"], merged.latency["p75"]) == (
        100,
        550,
        1000,
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run retail-web --limit p99=2", "--limit: 'p99=2' needs a unit"),
        ("run retail-web --limit p100=2ms", "is not a limit such as"),
        ("run retail-web --limit p99<2ms", "is not a limit such as"),
        ("run retail-web --limit p99=2ms@8k:raed", "did you mean 8k:read?"),
        ("run retail-web --iops 0", "--iops: '0' is not a rate"),
        ("run retail-web --speed 2", "--speed: retail-web is a mix"),
        ("run retail-day --iops 2k", "has a pace of its own"),
        ("run open.csv --speed 2", "step 2 of open has no iops"),
        ("curve open.csv", "step 2 of open has no iops"),
        ("curve retail-web --qd 1,2", "a curve takes one value"),
    ],
)
def test_bad_loads_and_limits_are_refused(call, words, message):
    Path("open.csv").write_text("seconds,qd,iops,4k:read\n1,1,100,1\n1,1,,1\n")
    status, _, err = call(*words.split(), "--dry-run")
    assert (status, message in err) == (2, True), err


def test_the_offered_load_is_shared_out_over_hosts_and_jobs(call):
    plan = f"""
        test = [{{ workload = "{READS}", iops = ["12k", 600], namespaces_per_job = 1 }}]
        target = [{{ uri = "null://1g,null://2g", clients = ["127.0.0.1:1", "127.0.0.1:2"] }}]
    """
    Path("plan.toml").write_text(plan)
    out = call("matrix", "plan.toml", "--dry-run")[1]
    assert (out.count("\nstream_iops=3000\n"), out.count("with stream_iops=150\n")) == (2, 2)


def test_a_capped_target_does_not_serve_what_is_offered_and_all_outputs_say_so(streammix, target):
    bdev = target.add_bdev()
    target.rpc("bdev_set_qos_limit", name=bdev, rw_ios_per_sec=1000)
    flags = ["--iops", "4k", "--runtime", "1", "--limit", "p50=1m", "--json"]
    done = streammix("run", READS, "--target", target.add_subsystem(bdev).uri(), *flags, status=3)
    answer = json.loads(done.stdout)
    (point,) = answer["points"]
    assert (answer["passed"], point["served"]) == (False, False)
    assert point["offered_iops"] == pytest.approx(4000, rel=0.1)
    assert point["iops"] < 1100
    assert point["due_lat_us"]["p99"] > 500_000
    assert "IOPS offered were served" in answer["answer"]
    assert "IOPS offered were served" in done.stderr
    (row,) = done.sheet("points.csv")
    assert (row["served"], row["within_limits"]) == ("False", "False")


def test_a_limit_for_one_job_of_a_job_file(tmp_path):
    job = tmp_path / "job.fio"
    job.write_text(
        "[global]\nnvmf_target=null://1g\nnumber_ios=99\nrate_iops=2k\n[a]\n[b]\n[c]\nrw=randrw\n"
    )
    result = api.run(
        job,
        limit=["max=1m", "iops=900M@b", "iops=900M@randwrite"],
        allow_writes=True,
        out=tmp_path / "out",
    )
    assert (result.points["within_limits"].to_list(), result.status) == ([True, False, False], 3)


def test_speed_multiplies_a_timelines_pace(tmp_path):
    day = tmp_path / "day.csv"
    day.write_text("seconds,qd,iops,4k:read\n0.1,1,10000,1\n0.1,1,30000,1\n")
    result = api.run(day, speed=2, target="null://1g", out=tmp_path / "out")
    (point,) = result.results.points
    assert point.total.ios + point.unsent == pytest.approx(8000, rel=0.1)
    assert [step.asked_qd for step in point.steps] == [120, 120]
