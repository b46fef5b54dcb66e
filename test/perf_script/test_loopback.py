"""The prepared programs, called as the script calls them, and the script's own result parser.

The script itself changes the system, so only test/vm/test_perf_script.py runs it.
"""

import json
import os
import runpy
import subprocess

import pytest

from harness import paths
from harness.fio import environment, section
from harness.target import Target
from perf_script.lab import assert_true_of_the_run, configuration, prepare, rows

parse_results = runpy.run_path(paths.SPDK / "scripts/perf/nvmf/common.py")["parse_results"]

NAME = "22k_4_randrw_m_80"
PROFILE = {
    "iobuf": {"small_pool_count": 4095, "large_pool_count": 1023},
    "sock": {"posix": {"enable_quickack": True, "enable_zerocopy_send_server": False}},
    "transports": {"TCP": {"max_queue_depth": 48, "in_capsule_data_size": 8192}},
    "scheduler": {"period": 300000, "load_limit": 33, "core_limit": 77},
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    target = {"core_mask": f"[{max(os.sched_getaffinity(0))}]", "zcopy_settings": True}
    keys = configuration(target=target, streammix={"profile": PROFILE, "set": {"randseed": 7}})
    return prepare(tmp_path_factory.mktemp("lab"), keys)


@pytest.fixture(scope="module")
def target(prepared):
    keys = prepared.keys["target"]
    with Target("--wait-for-rpc", program=prepared.folder / "build/bin/nvmf_tgt") as running:
        pools = {f"{p}_pool_count": keys[f"iobuf_{p}_pool_count"] for p in ("small", "large")}
        running.rpc("iobuf_set_options", **pools)
        scheduler = {"name": keys["scheduler_settings"], "core_limit": keys["scheduler_core_limit"]}
        running.rpc("framework_set_scheduler", **scheduler)
        running.rpc("framework_start_init")
        running.rpc("nvmf_create_transport", trtype="tcp", max_queue_depth=128)
        yield running


def run_job(prepared, results, files, run=1, **options):
    """`options` are the first lines of the job, which vary with the initiator's mode."""
    fio = prepared.keys["fio"]
    options |= {"thread": 1, "group_reporting": 1, "norandommap": 1}
    options |= {"percentile_list": "50:90:99:99.5:99.9:99.99:99.999", "rate_iops": 0}
    options |= {"rw": fio["rw"], "rwmixread": fio["rwmixread"], "bs": fio["bs"], "numjobs": 1}
    # By count, not by time: a stalled machine must not leave too few I/Os to judge.
    jobs = [
        section(f"filename{n}", filename=names, iodepth=4, number_ios=3000)
        for n, names in enumerate(files)
    ]
    job = results / f"{NAME}_2CPU.fio"
    job.write_text(section("global", **options) + "".join(jobs))
    output = f"--output={results}/{job.stem}_run_{run}_initiator1.json"
    command = [prepared.keys["initiator1"]["fio_bin"], job, "--output-format=json", output]
    return subprocess.run(
        [*command, "--eta=never"], env=environment(), capture_output=True, text=True, cwd="/"
    )


def bdev_options(folder, subsystems):
    calls = [
        {
            "method": "bdev_nvme_attach_controller",
            "params": {"name": f"Nvme{n}", "subnqn": one.nqn, **one.address, "trtype": "tcp"},
        }
        for n, one in enumerate(subsystems)
    ]
    conf = folder / "bdev.conf"
    conf.write_text(json.dumps({"subsystems": [{"subsystem": "bdev", "config": calls}]}))
    return {"ioengine": paths.SPDK / "build/fio/spdk_bdev", "spdk_json_conf": conf, "direct": 1}


def add_null(target):
    return target.add_subsystem(target.add_bdev("null", size_mb=400, block_size=4096))


def test_the_profile_outlasts_the_calls_of_the_script(prepared, target):
    assert prepared.keys["target"]["zcopy_settings"] is False
    assert target.rpc("nvmf_get_transports")[0].items() >= PROFILE["transports"]["TCP"].items()
    sock = target.rpc("sock_impl_get_options", impl_name="posix")
    assert sock.items() >= PROFILE["sock"]["posix"].items()
    (iobuf,) = target.rpc("framework_get_config", name="iobuf")
    assert iobuf["params"].items() >= PROFILE["iobuf"].items()
    expected = {"scheduler_name": "dynamic", "scheduler_period": 300000, "load_limit": 33}
    assert target.rpc("framework_get_scheduler").items() >= (expected | {"core_limit": 77}).items()


def test_the_scripts_parser_gets_right_figures_and_leaves_out_a_failed_run(
    prepared, target, tmp_path
):
    subsystems = [add_null(target) for _ in range(3)]
    options = bdev_options(tmp_path, subsystems)
    done = run_job(prepared, tmp_path, [["Nvme0n1", "Nvme1n1"], ["Nvme2n1"]], **options)
    assert done.returncode == 0, done.stderr
    counters = [target.iostat(one.bdevs[0]) for one in subsystems]
    assert all(one["num_write_ops"] for one in counters)

    assert run_job(prepared, tmp_path, [["Nvme0n1"], ["Nvme1n7"]], run=2, **options).returncode
    parse_results(tmp_path, "nvmf_results.csv")
    assert_true_of_the_run(tmp_path, NAME, counters)
    assert "randseed=7\n" in next(tmp_path.glob("*_run_1_*.job")).read_text()


@pytest.mark.parametrize(
    "options",
    [{"ioengine": "libaio"}, {"ioengine": "io_uring", "fixedbufs": 1, "registerfiles": 1}],
    ids=lambda options: options["ioengine"],
)
def test_a_kernel_initiators_job_runs_the_mix(prepared, tmp_path, options):
    with (tmp_path / "drive").open("wb") as drive:
        drive.truncate(128 << 20)
    done = run_job(prepared, tmp_path, [[drive.name]], **options)
    assert done.returncode == 0, done.stderr
    (report,) = tmp_path.glob("*.streams.csv")
    shares = [float(row["share"]) for row in rows(report) if row["kind"] == "stream"]
    assert shares == pytest.approx([0.5, 0.3, 0.2], abs=0.02)
