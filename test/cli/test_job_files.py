"""A job file means what it means to fio, and fio reads our text as we meant it."""

import json
import os
import shlex
import signal
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import streammix as api
from cli.driver import BRIEF, READS
from streammix.commands.examples import EXAMPLES
from streammix.main import COMMANDS
from streammix.questions.plan import matrix
from streammix.questions.plan.question import Matrix
from streammix.results.folder import Folder, read_results
from streammix.results.schema import Results, TargetRecord

NOWHERE = "[global]\nnvmf_target=null://1g\nrw=randread\n"


def ios_by_row(result):
    return {point.load.group: point.total.ios for point in result.results.points}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("jobs", "rows"),
    [
        ("[a]\nnumber_ios=10\n[b]\nnumber_ios=20\nnumjobs=2", {"a": 10, "b": 40}),
        ("number_ios=10\n[a]\n[b]\nwait_for=a\n[a2]\nname=c", {"a": 10, "b": 10, "c": 10}),
        ("number_ios=10\ngroup_reporting\n[a]\n[b]\n[c]\nnew_group", {"a": 20, "c": 10}),
        ("[a]\nnumber_ios=10\n[a]\nstonewall\nnumber_ios=20", {"a (1)": 10, "a (2)": 20}),
    ],
)
def test_each_job_or_group_has_its_row(jobs, rows):
    Path("job.fio").write_text(NOWHERE + jobs)
    assert ios_by_row(api.run("job.fio")) == rows


def test_jobs_that_run_together_on_one_core_are_marked(streammix):
    jobs = "[global]\nrw=randread\nnumber_ios=10\n[a]\n[b]\nstonewall\n[c]\n[d]\nwait_for=c\n"
    cpu = str(min(os.sched_getaffinity(0)))
    points = streammix("run", streammix.write("job.fio", jobs), "--cpus", cpu).cell["points"]
    assert [point["load"]["group"] for point in points if point["oversubscribed"]] == ["b", "c"]


def test_flags_win_over_any_spelling_in_the_file():
    Path("job.fio").write_text(NOWHERE + "[a]\ntime_based\ntimeout=20\nblocksize=4k\n")
    (point,) = api.run("job.fio", runtime="100ms", set={"bs": "8k"}).results.points
    assert point.runtime_s < 10
    assert point.total.bytes == 8192 * point.total.ios


def test_includes_and_the_replaced_engines_options():
    Path("jobs").mkdir()
    Path("jobs/job.fio").write_text(NOWHERE + "include a.inc\n[a]\nioengine=io_uring\nfixedbufs=1")
    Path("jobs/a.inc").write_text("bs=16k ; ours\ninclude b.inc\n")
    Path("jobs/b.inc").write_text("number_ios=7\nhipri=0\n")
    result = api.run("jobs/job.fio")
    assert result.results.points[0].total.bytes == 7 * 16384
    assert any(text.endswith("dropped: hipri, fixedbufs") for text in result.warnings)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("[a]\ninclude job.fio", "line 2: files include each other"),
        ("[a]\ninclude none.inc", "line 2: there is no file none.inc"),
        ("[a]\nioengine=cpuio\ncpuload=50", "does no I/O to storage"),
        ("[a]\nnvmf_target=nvme+tcp://[::1:4420/n/1", "job: nvmf_target: "),
        ("[a]\ndescription=" + "x" * 9000, "line 2: fio cuts a line"),
        ("[global2]\nrw=read", "has no job"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_job_file_is_refused(call, job, message):
    Path("job.fio").write_text(job)
    status, _, err = call("run", "job.fio", "--dry-run")
    assert (status, message in err) == (2, True), err


def test_a_job_files_own_target_is_looked_at_too():
    Path("disk").write_bytes(bytes(1 << 20))
    Path("job.fio").write_text("[a]\nfilename=./disk\n")
    assert "unwritten" in [doubt.kind for doubt in api.run("job.fio").doubts]


@pytest.mark.parametrize("name", ["a;b", "${HOME}", "$ncpus"])
def test_fio_does_not_read_a_mix_again(name):
    mix = f"4k:randread:50:name={name},64k:randwrite:50"
    result = api.run(mix, target="null://1g", allow_writes=True, runtime="50ms")
    assert result.streams["stream"].to_list() == [name, "64k:randwrite"]


def test_a_mix_longer_than_a_line():
    mix = ",".join(f"{n}k:randread:1:name={'x' * 50}{n}" for n in range(1, 150))
    result = api.run(mix, target="null://1g", runtime="50ms")
    assert api.load(result.path).streams.height == 149


def test_more_files_than_a_line_holds():
    names = [f"{'d' * 100}{n}" for n in range(100)]
    for name in names:
        Path(name).write_bytes(bytes(4096))
    result = api.run(READS, target=names, runtime="50ms")
    report = (result.path / "runs/0001/fio.report.json").read_text()
    assert all(f'{name}"' in report for name in names)


def test_more_uris_than_a_line_holds():
    uris = [f"null://{n}m" for n in range(1, 1001)]
    result = api.run(READS, target=uris, runtime="50ms")
    (group,) = json.loads((result.path / "runs/0001/fio.report.json").read_text())["groups"]
    assert [space["capacity"] >> 20 for space in group["namespaces"]] == [*range(1, 1001)]


def test_a_test_may_be_named_global():
    Path("global.mix").write_text(READS)
    assert api.run("global.mix", target="null://1g", runtime="50ms").points["iops"][0] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([READS, "--out", os.fsdecode(b"\xff")], "is not text in UTF-8"),
        ([READS, "--set", os.fsdecode(b"description=\xff")], "is not text in UTF-8"),
        (["4k:read:1:name=a#b,4k:write:1"], "# starts a comment"),
        ([READS, "--target", "d${x}"], "cannot hold"),
        ([READS, "--target", "disk", "--set", "unlink=1"], "--allow-writes"),
        (["unlink.fio"], "--allow-writes"),
        (["log.fio", "--allow-writes"], "would overwrite the target"),
        ([READS, "--target", "disk", "--set", "write_iolog=./disk"], "would overwrite the target"),
        ([READS, "--target", "runs.csv", "--out", "."], "runs.csv exists"),
        (["steps.csv", "--out", "."], "runs.csv exists"),
    ],
)
def test_what_would_be_misread_or_lose_a_file_is_refused(call, words, message):
    for name in ("disk", "d${x}", "runs.csv", "x_bw.1.log"):
        Path(name).write_bytes(bytes(8192))
    Path("unlink.fio").write_text("[a]\nfilename=disk\nunlink_each_loop=1\n")
    Path("log.fio").write_text("[a]\nfilename=x_bw.1.log\nwrite_bw_log=x\n")
    Path("steps.csv").write_text("seconds,qd,4k:read\n1,1,1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, err = call("run", *words, *BRIEF)
    assert (status, message in err) == (2, True), err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_report_replaces_only_what_a_report_wrote(call):
    api.run(READS, target="null://1g", runtime="20ms", out="result")
    assert [call("report", "result", "--out", "page")[0] for _ in range(2)] == [0, 0]
    Path("page/points.csv").write_text("mine")
    status, _, err = call("report", "result", "--out", "page")
    assert (status, "points.csv exists" in err) == (2, True)
    assert Path("page/points.csv").read_text() == "mine"


def test_a_replay_that_outlasts_its_trace_goes_on_while_it_makes_progress(target, monkeypatch):
    """At 20 ms each and a depth of 1, these 200 I/Os take 4 s."""
    monkeypatch.setattr("streammix.runner.fio.OVERTIME_S", 3)
    rows = "".join(f"{i / 10_000},R,{4096 * i},4096\n" for i in range(200))
    Path("t.csv").write_text(f"time_s,op,offset,size\n{rows}")
    uri = target.add_subsystem(target.add_slow_bdev(20_000)).uri()
    (point,) = api.run("t.csv", target=uri, qd=1).results.points
    assert (point.total.ios, point.total.latency["max"] > 3e6) == (200, True)


def test_a_finished_plan_is_measured_again():
    Path("plan.toml").write_text(f'[[test]]\nworkload = "{READS}"\nruntime = "20ms"\n')
    first, second = (api.matrix("plan.toml", target="null://1g") for _ in range(2))
    assert second.path == first.path.with_name(f"{first.path.name}-2")
    assert api.load(second.path).results.state == "complete"


def test_the_shipped_search_takes_a_workload(call):
    status, out, _ = call("matrix", "search", "--workload", "sql-oltp", "--quick", "--dry-run")
    assert (status, "# test sql-oltp" in out) == (0, True)


@pytest.mark.parametrize(
    ("option", "status"),
    [
        ("iobuf.large_pool_count = 100000", 0),
        ("transports.TCP = { max_queue_depth = 4096, in_capsule_data_size = 131072 }", 0),
        ("transports.TCP.memory = 1", 2),
    ],
)
def test_only_a_lack_of_memory_is_left_for_the_real_target_to_judge(call, option, status):
    Path("plan.toml").write_text(
        f'test = [{{workload = "{READS}"}}]\n[[setting]]\nprofile.{option}'
    )
    assert call("matrix", "plan.toml", "--dry-run")[0] == status


def test_ctrl_c_with_a_frozen_target_ends_soon(streammix, target):
    plan = f'search.transports.TCP.max_queue_depth = 64\ntest = [{{ workload = "{READS}" }}]'
    plan = streammix.write("plan.toml", plan)
    bdev = target.add_bdev()
    where = ["--target", target.add_subsystem(bdev).uri(), "--rpc", target.socket]
    running = streammix.start("matrix", plan, *where)
    running.wait_for(lambda: target.iostat(bdev)["num_read_ops"] > 1000, "I/O")
    target.process.send_signal(signal.SIGSTOP)
    try:
        began = time.monotonic()
        running.process.send_signal(signal.SIGINT)
        done = running.ended(1)
    finally:
        target.process.send_signal(signal.SIGCONT)
    assert time.monotonic() - began < 40  # one call that waits out its limit takes 60 s
    assert "does not answer" in done.results["errors"][0]


TEXT = st.text(st.characters(codec="utf-8"), min_size=1) | st.text("ab/:", min_size=401)
SCALAR = st.one_of(TEXT, st.integers(-(2**63), 2**63 - 1), st.floats(), st.booleans())


@settings(
    max_examples=20,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(
    uris=st.lists(st.integers(1, 999).map("null://{}m".format), min_size=1, max_size=200),
    is_own=st.booleans(),
    name=TEXT,
    labels=st.dictionaries(TEXT, SCALAR, max_size=3),
    runtime=st.floats(0.001, 1e6),
)
def test_every_plan_that_is_taken_reads_back_from_its_results(uris, is_own, name, labels, runtime):
    def toml(value):
        if isinstance(value, str):
            return '"' + "".join(f"\\U{ord(c):08x}" for c in value) + '"'
        return str(value).lower()

    Path("own.fio").write_text(f"[a]\nnvmf_target={','.join(uris)}\n")
    pairs = ", ".join(f"{toml(key)} = {toml(value)}" for key, value in labels.items())
    test = f"[[test]]\nname = {toml(name)}\nworkload = '{'own.fio' if is_own else READS}'\n"
    target = f"[[target]]\nuri = '{','.join(uris)}'\nlabels = {{ {pairs} }}\n"
    Path("plan.toml").write_text(test + target * (not is_own))
    try:
        plan = Matrix(["plan.toml"], {"runtime": runtime}).loaded.plan
    except api.BadInput as refusal:
        assume("finite" not in str(refusal))
        raise
    cells = matrix.cells_of(plan)
    parts = {"plan": plan, "cells": cells}
    parts["targets"] = [TargetRecord(name=target.name) for target in plan.target]
    Folder(Path()).save(Results(title="t", started="", command=[], fingerprint="", **parts))
    read = read_results(Path())
    assert (read.plan, read.cells) == (plan, cells)


@pytest.mark.parametrize("name", [name for name, _, _ in COMMANDS])
def test_each_commands_help_has_examples_that_it_takes(call, name):
    for example in EXAMPLES[name]:
        status, out, err = call(name, *shlex.split(example), "--help")
        assert (status, err, f"streammix {name} {example}".strip() in out) == (0, "", True)
        assert all(
            word in out.partition("examples:")[0] for word in example.split() if "--" in word
        )
