"""Plans before they run: the published grids in dry runs, and refusals by key and line."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import paths
from streammix.plans import replays

PLANS = paths.TEMPLATES / "plans"
URI = "nvme+tcp://127.0.0.1:1/nqn.2016-06.io.spdk:cnode{}/1"
TEST = '[[test]]\nworkload = "retail-web"\n'


@pytest.fixture
def dry_run(call):
    def run(*words):
        status, out, err = call(*words, "--dry-run")
        assert (status, err) == (0, "")
        assert not Path("streammix-results").exists()
        return out.splitlines()

    return run


def test_run_defaults_to_t1q32_for_30_s(dry_run):
    lines = dry_run("run", "retail-web")
    assert {"numjobs=1", "iodepth=32", "runtime=30s", "stream_round=up"} <= set(lines)
    assert "nvmf_copy_reads=1" in lines
    assert lines[-1] == "# 1 result from 1 run of fio; time: 31 s"


@pytest.mark.parametrize(
    ("suite", "totals", "lines"),
    [
        ("precondition", "1 result from 1 run", {"rw=write", "bs=131072", "loops=2"}),
        ("sweep", "1 result from 200 to 1,000 runs", {"runtime=60s"}),
        ("corners", "4 results from 4 runs", {"numjobs=4", "iodepth=32", "runtime=600s"}),
        ("replay", "1 result from 6 runs", {"timeline_pace=0", "timeline_qd_scale=1"}),
        ("streams", "10 results from 50 to 250 runs", {"stream_mix=4096:write:1"}),
        ("patterns", "14 results from 45 runs", {"stream_mix=64k:read:50,64k:write:50"}),
        ("latency", "3 results from 3 runs", {"iodepth=1", "ramp_time=30s", "runtime=30s"}),
        ("target-cores", "54 results from 163 runs", {"numjobs=4", "iodepth=96", "iodepth=4"}),
        ("initiator-cores", "3 results from 81 runs", {f"iodepth={256 * 14}", "runtime=300s"}),
        ("connections", "6 results from 90 runs", {"iodepth=384", "iodepth=256", "iodepth=192"}),
    ],
)
def test_suites_default_to_the_published_grids_and_durations(dry_run, suite, totals, lines):
    printed = dry_run("suite", suite)
    assert printed[-1].startswith(f"# {totals} of fio")
    assert lines <= set(printed)


def test_the_shipped_plans(dry_run):
    assert dry_run("matrix", PLANS / "fabrics-84.toml")[-1].startswith("# 84 results")
    assert dry_run("matrix", PLANS / "search.toml")[-1].startswith("# 12 results from 144 runs")


def test_the_example_in_the_manual_is_a_plan(dry_run):
    manual = (paths.ROOT / "docs/plans.md").read_text()
    Path("plan.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert dry_run("matrix", "plan.toml")[-1].startswith("# 8 results")


def test_qd_per_namespace_is_spread_over_the_jobs(dry_run):
    targets = [word for n in range(7) for word in ("--target", URI.format(n))]
    lines = dry_run("suite", "initiator-cores", "--threads", "4", "--qd", "384", *targets)
    assert f"iodepth={384 * 7 // 4}" in lines
    assert "needs --allow-writes" in lines[-2]


def test_a_reader_that_has_left_gets_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [paths.CLI, "suite", "corners", "--dry-run"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_flags_change_a_suite(dry_run):
    flags = ["--test", "RND*", "--runtime", "2m", "--set", "iodepth=7", "--set", "randseed=5"]
    lines = dry_run("suite", "corners", *flags, "--after-sweep", "gps-nav", "--deallocate")
    names = [line.split(":")[0] for line in lines if line.startswith("# test ")]
    assert names == [f"# test {n}" for n in ("deallocate", "gps-nav sweep", "RND 4K R", "RND 4K W")]
    assert "# test RND 4K R: T4Q7; 2 min each" in lines
    assert "randseed=5" in lines


def test_a_plan_as_windows_saves_it(dry_run):
    Path("clean.toml").write_text(f'title = "t"\n{TEST}')
    Path("saved.toml").write_bytes(f'title = "t"\n{TEST}'.replace("\n", "\r\n").encode("utf-8-sig"))
    assert dry_run("matrix", "saved.toml", "--out", "o") == dry_run(
        "matrix", "clean.toml", "--out", "o"
    )


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (TEST + "thraeds = 2", "line 3: test.thraeds: unknown key; did you mean threads?"),
        (
            TEST + "qd = [\n 1,\n 2,\n]\n" + TEST + "qd = [\n 1,\n 0,\n]",
            "line 9: test.qd: expected",
        ),
        (TEST + 'threads = "many"', "line 3: test.threads: expected a whole number, got text"),
        (TEST + 'runtime = "1 fortnight"', "line 3: test.runtime: '1 fortnight' is not a duration"),
        (TEST + "runtime = nan", "line 3: test.runtime: expected a number"),
        (TEST + 'qd_per = "host"', "line 3: test.qd_per: 'host' is not one of namespace, thread"),
        (TEST + "qd_scale = 2", "line 3: test.qd_scale: this is for a timeline"),
        (TEST + "rounds = 9\nrepeats = 2", "line 4: test.repeats: a test runs either"),
        (TEST + 'at_best_of = "x"', "line 3: test.at_best_of: no earlier test"),
        (TEST + 'set.filename = "x"', "line 3: test.set: filename is set through the target"),
        (TEST + TEST, "two tests are named 'retail-web'"),
        ('\n[[test]]\nworkload = "retail-wbe"', "line 3: test.workload: retail-wbe is neither"),
        ('[[test]]\nworkload = "4k:sideways:1"', "line 2: test.workload: stream 1"),
        ("\n[[test]]\nqd = 1", "line 2: test.workload: a test needs a workload"),
        ('[test]\nworkload = "retail-web"', "line 1: test: write [[test]]"),
        ("format = 2\nnovelty = 1", "line 1: format: this plan has format 2"),
        ("title = 'a'\ntitle = 'b'", "line 2"),
        ("", "a plan needs a [[test]]"),
        ('suites = ["corner"]', "line 1: suites: there is no suite corner; did you mean corners?"),
        (TEST + '[[target]]\nuri = "tcp://h/n"', "line 4: target.uri: tcp://h/n is not a URI of"),
        (TEST + '[[target]]\nuri = "no-such-device"', "line 4: target.uri: no-such-device is nei"),
        (TEST + '[[target]]\nuri = "null://1g"\nrpc = "ssh://h"', "line 5: target.rpc: ssh://h"),
        (TEST + '[[setting]]\nprofile = "none.json"', "line 4: setting.profile: none.json"),
        (TEST + "[search]\ncores = [0]", "line 4: search.cores: expected numbers of cores"),
        (TEST + "[search]\ntransport.TCP.kas = [1]", "line 4: search.transport: unknown key"),
        (
            TEST + "[search.transports.TCP]\nkas = [1]\nmax_queue_dpeth = [32]",
            "line 5: search.transports.TCP.max_queue_dpeth: ",
        ),
        (
            TEST + "[[setting]]\n[setting.profile.transports.TCP]\nmax_queue_depth = 2",
            "line 5: setting.profile.transports.TCP.max_queue_depth: ",
        ),
        (TEST + "[rank]", "line 3: rank: there are no settings to rank"),
        (TEST + f"threads = {[*range(1, 999)]}\nqd = {[*range(1, 999)]}\nrepeats = 2", "the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_plan_is_refused_by_key_and_line(call, plan, message):
    Path("plan.toml").write_text(plan + "\n")
    status, _, err = call("matrix", "plan.toml")
    assert status == 2
    assert err.startswith("streammix: plan.toml")
    assert message in err
    assert os.listdir() == ["plan.toml"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run retail-web --qd 0", "--qd: '0' is not a positive number"),
        ("run retail-web --threads 5000", "--threads: expected a whole number <= 4096"),
        ("run retail-web --runtime 0", "--runtime: expected a number >= 0.001"),
        ("run retail-web --cpus 8000", "this host has no CPU 8000"),
        ("run retail-web --set nvmf_target=null://1g", "nvmf_target is set through the target"),
        ("run retail-web --rpc rpc.sock", "--rpc: name the target too"),
        ("run retail-web --client 192.0.2.9", "cannot reach the embedded target"),
        ("run retail-web --out a#b", "cannot hold the path"),
        ("run retail-day --qd 4", "has depths of its own"),
        ("run retail-day --span 90-97", "within steps 1-96"),
        ("suite corners --workload gps-nav", "every test here names its own workload"),
        ("suite corners --test x", "no test matches 'x'"),
        ("suite target-cores --target null://1g", "needs its RPC socket"),
    ],
)
def test_bad_flags_are_refused(call, words, message):
    status, _, err = call(*words.split(), "--dry-run")
    assert status == 2
    assert message in err


@pytest.mark.parametrize("option", ["rate=1.5m", "stream_iops=fast"])
@pytest.mark.parametrize("words", ["run job.fio --speed 2", "curve job.fio --limit p99=2ms"])
def test_a_set_rate_that_cannot_be_multiplied_is_refused(call, words, option):
    Path("job.fio").write_text("[reader]\nrate_iops=1000\n")
    status, _, err = call(*words.split(), "--set", option, "--dry-run")
    assert status == 2
    assert option.partition("=")[2] in err


@pytest.mark.parametrize("kb_base", [1000, 1024])
@pytest.mark.parametrize("rate", ["4k", "4ki", "4KiB", "4kb"])
def test_a_rate_is_multiplied_as_fio_reads_it(dry_run, kb_base, rate):
    as_size = ["--name=size", "--ioengine=null", "--bs=8", f"--kb_base={kb_base}", f"--size={rate}"]
    report = json.loads(subprocess.check_output([paths.FIO, "--output-format=json", *as_size]))
    Path("job.fio").write_text(f"[reader]\nkb_base={kb_base}\nrate_iops={rate}\n")
    doubled = 2 * report["jobs"][0]["read"]["io_bytes"]
    assert f"rate_iops={doubled}" in dry_run("run", "job.fio", "--speed", "2")


def test_a_jobs_least_rate_is_multiplied_with_its_rate(dry_run):
    Path("job.fio").write_text("[reader]\nrate_iops=1000\nrate_iops_min=900\n")
    assert "rate_iops_min=450" in dry_run("run", "job.fio", "--speed", "0.5")


def test_a_dry_run_shows_the_parts_of_hosts_that_check_one_namespace(dry_run):
    uri = "nvme+tcp://192.0.2.1:4420/nqn.2016-06.io.spdk:cnode1/1"
    hosts = [f"--client={name}={uri}" for name in ("192.0.2.2", "192.0.2.3")]
    assert "stream_part=2/2" in dry_run("run", "4k:randwrite:1", "--check", *hosts)


def test_a_replay_in_the_folder_of_the_results_is_not_replaced_by_a_link(tmp_path):
    made = tmp_path / "trace.csv"
    made.write_text("time,op,offset,size\n0.0,R,0,4096\n0.1,W,4096,4096\n")
    first = replays.load(made, replays.WHOLE)
    first.keep_in(tmp_path)
    kept = tmp_path / first.name
    replays.load(kept, replays.WHOLE).keep_in(tmp_path)
    assert kept.read_bytes() == first.path.read_bytes()


@pytest.mark.parametrize(("flag", "value"), [("--span", "9-1"), ("--target", ""), ("--client", "")])
def test_a_refusal_names_the_flag_as_it_is_typed(call, flag, value):
    status, _, err = call("run", "retail-day", flag, value, "--dry-run")
    assert status == 2
    assert err.startswith(f"streammix: {flag}: ")


def test_preconditioning_a_job_files_own_target_asks_for_the_flag(call):
    Path("job.fio").write_text("[reader]\nnvmf_target=null://1g\n")
    status, _, err = call("run", "job.fio", "--precondition", "--dry-run")
    assert status == 2
    assert err.endswith("name it with --target\n")
