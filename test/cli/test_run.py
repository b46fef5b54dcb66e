"""streammix run and streammix target, against the targets' own counters."""

import json
import os
import re
import signal
import subprocess

import pytest

from cli.driver import BRIEF, DEMO, QUICK_SWEEP, READS, is_alive, samples
from harness import paths
from streammix.plans import schema, tests, workloads
from streammix.runner import cells


def test_the_demo_prints_each_stream_and_ends_with_its_report(shared):
    done = shared(*DEMO)
    assert done.stdout.splitlines()[-1] == "report: out/report.html"
    assert len(done.point["streams"]) == 9
    for stream in done.point["streams"]:
        assert re.search(rf"^{stream['name']} .* {stream['share']:.2%} ", done.stdout, re.MULTILINE)
    assert "unwritten" not in done.stdout


def test_each_run_but_the_last_says_how_long_is_left(shared):
    done = shared(*QUICK_SWEEP)
    *others, last = (line for line in done.stderr.splitlines() if " IOPS, p99 " in line)
    assert len(others) > 1
    assert all(line.endswith(" left)") for line in others)
    assert " left)" not in last


def test_results_hold_what_it_takes_to_repeat_the_run(shared):
    done = shared(*DEMO)
    results = done.results
    assert (results["format"], results["state"]) == (1, "complete")
    fio = subprocess.run([paths.FIO, "--version"], capture_output=True, text=True).stdout
    assert results["versions"]["fio"] in fio
    assert results["versions"].keys() == {"streammix", "engine", "fio", "spdk"}
    assert results["host"]["kernel"] == os.uname().release
    assert done.cell["profile"]["transports"]["TCP"]["max_queue_depth"] == 128
    kept = {path.name: path.read_text() for path in (done.out / "jobs").iterdir()}
    assert results["job_files"] == kept
    assert (paths.TEMPLATES / "workloads/retail-web.mix").read_text() in kept.values()


def test_the_figures_are_fios_and_the_engines(shared):
    done = shared(*DEMO)
    total = done.point["total"]
    output = (done.out / "runs/0001/fio.out").read_text()
    (job,) = json.loads(output[output.index("{\n") :])["jobs"]
    assert total["ios"] == samples(total) == job["read"]["total_ios"] + job["write"]["total_ios"]
    (group,) = json.loads((done.out / "runs/0001/fio.report.json").read_text())["groups"]
    assert total["iops"] == pytest.approx(group["total"]["iops"])
    for name, value in group["total"]["lat_us"].items():
        assert total["lat_us"][name] == (value and pytest.approx(value, rel=1e-3)), name


def test_the_manual_describes_every_key_of_the_results(shared):
    manual = (paths.ROOT / "docs/results.md").read_text()
    done = shared(*DEMO)
    tables = [done.results, done.cell, done.point, done.point["cores"], done.cell["runs"][0]]
    assert [key for table in tables for key in table if f"`{key}`" not in manual] == []


def test_the_embedded_target_holds_data(streammix):
    verify = ["--set", "verify=crc32c", "--set", "verify_backlog=64"]
    done = streammix("run", "4k:write:100", *BRIEF, *verify)
    output = (done.out / "runs/0001/fio.out").read_text()
    assert json.loads(output[output.index("{\n") :])["jobs"][0]["read"]["total_ios"] > 0


def test_several_namespaces_rounding_and_a_job_file_that_runs_by_itself(streammix, target):
    bdevs = [target.add_bdev(block_size=4096), target.add_bdev(block_size=4096)]
    flags = [word for bdev in bdevs for word in ("--target", target.add_subsystem(bdev).uri())]
    before = [target.iostat(bdev)["num_read_ops"] for bdev in bdevs]

    def reads():
        return [target.iostat(b)["num_read_ops"] - n for b, n in zip(bdevs, before, strict=True)]

    done = streammix(
        "run", "512:randread:1,8k:read:1", *BRIEF, "--threads", "2", "--qd", "3", *flags
    )
    assert min(reads()) > 0
    assert sum(reads()) == done.point["total"]["ios"]
    assert done.point["oio"] == 6
    assert "rounded up to 4096 bytes" in done.stdout
    assert "of the reads met unwritten blocks" in done.stdout
    (job,) = (done.out / "jobs").glob("*.fio")
    subprocess.run([paths.FIO, job], cwd=done.folder, check=True, capture_output=True)
    assert sum(reads()) > done.point["total"]["ios"]


def test_preconditioning_writes_twice_the_capacity(streammix, target):
    bdev = target.add_bdev(size_mb=32)
    flags = ["--target", target.add_subsystem(bdev).uri(), "--allow-writes"]
    done = streammix("run", READS, *BRIEF, "--precondition", "--deallocate", *flags)
    counters = target.iostat(bdev)
    assert (counters["bytes_unmapped"], counters["bytes_written"]) == (32 << 20, 64 << 20)
    assert counters["num_write_ops"] == (64 << 20) // (128 << 10)
    assert done.results["targets"][0]["preconditioned"]
    assert "unwritten" not in done.stdout


def test_a_shipped_job_file_runs_from_any_folder(streammix):
    done = streammix("run", paths.TEMPLATES / "retail-web.fio", *BRIEF)
    assert (done.point["oio"], len(done.point["streams"])) == (19, 9)


def test_a_job_files_own_target_and_its_groups_in_turn(streammix):
    job = """
        [global]
        nvmf_target=null://1g ; nowhere
        number_ios=500
        [small]
        rw=randread
        [large]
        stonewall
        bs=64k
        number_ios=300
    """
    done = streammix("run", streammix.write("two.fio", job))
    found = [(point["load"]["group"], point["total"]["bytes"]) for point in done.cell["points"]]
    assert found == [("small", 500 * 4096), ("large", 300 * 65536)]


def test_a_file_and_the_embedded_target_side_by_side(streammix):
    (streammix.folder / "a:disk").write_bytes(bytes(4 << 20))
    flags = ["--side-by-side", "--target", "a:disk", "--target", "embedded"]
    done = streammix("run", READS, *BRIEF, "--repeats", "2", *flags)
    assert [cell["target"] for cell in done.cells] == ["a:disk", "embedded"]
    for cell in done.cells:
        each = [run["iops"] for run in cell["runs"]]
        (point,) = cell["points"]
        assert point["total"]["iops"] == pytest.approx(sum(each) / 2)
        art_us = pytest.approx(sum(run["lat_us"] for run in cell["runs"]) / 2)
        assert point["total"]["lat_us"]["mean"] == art_us
        assert point["streams"][0]["lat_us"]["mean"] == art_us
        assert [point["spread"]["iops"][end] for end in ("min", "max")] == sorted(each)
    assert "most IOPS with" in done.stdout


def test_the_target_in_the_foreground(streammix, fio):
    served = streammix.start("target", "--size-mb", "16", "--profile", "low-latency")
    served.wait_for(lambda: "--rpc" in served.stdout, "the target's address")
    children = served.children()
    uri = re.search(r"--target (\S+)", served.stdout)[1]
    run = fio.run(nvmf_target=uri, rw="write", bs="128k", verify="crc32c")
    assert run.job["read"]["io_bytes"] == 16 << 20
    served.process.send_signal(signal.SIGINT)
    served.ended()
    assert children
    assert not any(map(is_alive, children))


@pytest.mark.parametrize(("flag", "seconds"), [(None, 10), (2, 2), (0, 0)])
def test_the_ramp_that_counters_leave_out_is_the_one_that_fio_gets(tmp_path, flag, seconds):
    path = tmp_path / "ramp.fio"
    path.write_text("[job]\nrw=randread\nramp_time=10\n")
    workload = workloads.load(str(path), path)
    assert cells._ramp_s(schema.Test(ramp=flag), workload, tests.Load()) == seconds
