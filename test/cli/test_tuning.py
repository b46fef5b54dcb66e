"""--rpc: settings reach the target and are taken back, as SPDK's own RPCs tell it."""

import json
import os
import signal

import pytest

from cli import servers
from cli.driver import BRIEF, READS, is_alive, needs_two_cpus
from harness import paths
from harness.process import wait_until
from harness.target import Target

PLAN = """
    setting = [{ name = "shallow", profile.transports.TCP.max_queue_depth = 8 }]
    test = [{ workload = "4k:randread:1", runtime = "500ms" }]
"""
ASK = "cp {profile} profile; echo {mask} >new; mv new mask; while [ -e mask ]; do sleep 0.05; done"
CPUS = sorted(os.sched_getaffinity(0))


def depth(target):
    return target.rpc("nvmf_get_transports")[0]["max_queue_depth"]


def matrix(streammix, target, rpc=None):
    flags = ["--target", target.add_subsystem().uri(), "--rpc", rpc or target.socket]
    return "matrix", streammix.write("plan.toml", PLAN), *flags


def test_over_ssh(streammix, target, tmp_path_factory):
    with servers.ssh_server(tmp_path_factory.mktemp("ssh")) as (address, ssh):
        env = {**os.environ, "STREAMMIX_SSH": ssh}
        done = streammix(*matrix(streammix, target, f"{address}{target.socket}"), env=env)
    assert (done.point["wire_qd"], depth(target)) == (7, 128)
    assert done.results["targets"][0]["version"] == target.rpc("spdk_get_version")["version"]
    gone = streammix(*matrix(streammix, target, f"{address}/x"), env=env, out="2", status=1)
    assert "ssh to 127.0.0.1 failed" in gone.stderr
    assert "refused" in gone.stderr


def test_settings_are_restored_after_a_failure(streammix, target):
    done = streammix(*matrix(streammix, target), "--set", "no_such_option=1", status=1)
    assert "no_such_option" in done.cell["message"]
    assert done.cell["profile"]["transports"]["TCP"]["max_queue_depth"] == 8
    assert depth(target) == 128


def test_settings_are_restored_after_a_kill_and_ctrl_c(streammix, target):
    """By any other command, and by the same one."""
    words = (*matrix(streammix, target), "--runtime", "200")
    killed = streammix.start(*words)
    killed.wait_for((killed.out / "runs/0001/fio.err").exists, "the first run")
    children = killed.children()
    killed.process.kill()
    killed.ended(-signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, children)), "fio to end")
    assert depth(target) == 8
    streammix(*words[:-1], "50ms", out="other")
    assert depth(target) == 128
    target.rpc("nvmf_tune_set_transport", trtype="TCP", max_queue_depth=8, disconnect=True)
    again = streammix.start(*words)
    again.wait_for((again.out / "runs/0002/fio.err").exists, "the second run")
    again.process.send_signal(signal.SIGINT)
    assert again.ended(1).results["targets"][0]["restored"]
    assert depth(target) == 128


@needs_two_cpus
def test_without_a_restart_command_cores_are_narrowed_and_labelled(streammix):
    with Target("-m", f"[{CPUS[0]},{CPUS[1]}]") as target:
        flags = ["--target", target.add_subsystem().uri(), "--rpc", target.socket]
        done = streammix("run", READS, "--runtime", "300ms", "--target-cores", "1,3", *flags)
        assert target.rpc("framework_get_scheduler")["scheduler_name"] == "static"
    narrowed, too_many = done.cells
    assert (narrowed["target_cores"], narrowed["cores_by"]) == (1, "narrowed")
    assert not narrowed["points"][0]["oversubscribed"]
    assert "1 core (narrowed)" in done.stdout
    assert too_many["status"] == "skipped"


def serve_restart(running, target, made):
    """Does what ASK asks for, so that the target stays the test's child. Returns the mask."""
    request = running.folder / "mask"
    running.wait_for(request.exists, "a restart")
    mask = request.read_text().strip()
    target.stop()
    target.command = [*target.command[: target.command.index("-m")], "-m", mask, "--wait-for-rpc"]
    target.start()
    if paths.TARGET in target.command:
        target.rpc("nvmf_tune_apply", profile=json.loads((running.folder / "profile").read_text()))
    target.rpc("framework_start_init")
    target.add_subsystem(nqn=made.nqn, port=made.port)
    request.unlink()
    return int(mask, 16)


@needs_two_cpus
def test_a_stock_target_is_restarted_on_each_mask_and_then_on_its_own(streammix):
    with Target(program=paths.STOCK_TARGET) as target:
        made = target.add_subsystem()
        flags = ["--target", made.uri(), "--rpc", target.socket, "--restart-cmd", ASK]
        flags += ["--target-cpus", f"{CPUS[0]},{CPUS[-1]}", "--target-cores", "2"]
        running = streammix.start("run", READS, "--runtime", "2", *flags)
        masks = [serve_restart(running, target, made) for _ in range(2)]
        done = running.ended()
    assert masks == [1 << CPUS[0] | 1 << CPUS[-1], 1 << CPUS[-1]]
    assert (done.cell["target_cores"], done.cell["cores_by"]) == (2, "started")
    cores = done.point["cores"]
    assert (cores["source"], cores["occupied"]) == ("spdk", pytest.approx(2, rel=0.3))


def test_a_start_up_option_needs_the_restart_command(streammix):
    plan = """
        setting = [{ profile.iobuf.small_pool_count = 9000 }]
        test = [{ workload = "4k:randread:1", runtime = "100ms" }]
    """
    with Target() as target:
        made = target.add_subsystem()
        words = ["matrix", streammix.write("plan.toml", plan)]
        words += ["--target", made.uri(), "--rpc", target.socket]
        assert "give --restart-cmd" in streammix(*words, out="refused", status=1).stderr
        running = streammix.start(*words, "--restart-cmd", ASK)
        counts = []
        for _ in range(2):
            serve_restart(running, target, made)
            (call,) = target.rpc("framework_get_config", name="iobuf")
            counts.append(call["params"]["small_pool_count"])
        running.ended()
    assert counts == [9000, 8192]


def test_the_kernels_initiator_is_connected_again_for_each_count(streammix):
    (streammix.folder / "disk").write_bytes(bytes(1 << 20))
    flags = ["--target", "disk", "--connect-cmd", "echo {connections} >>log", *BRIEF]
    done = streammix("suite", "connections", "--quick", "--test", "4k random read", *flags)
    assert (streammix.folder / "log").read_text().split() == ["1", "4"]
    assert {"numjobs=4", "iodepth=4"} <= set(done.job_of(done.cell["runs"][1]))


def test_each_job_of_a_file_gets_the_core_use_and_its_flushes(streammix, target):
    job = f"[global]\nnvmf_target={target.add_subsystem().uri()}\ntime_based\nruntime=2\n"
    job += "[reader]\nrate_iops=3000\n[log]\nrw=write\nrate_iops=1000\nfdatasync=1\n"
    flags = [
        "--rpc",
        target.socket,
        "--allow-writes",
        "--preconditioned",
        "--limit",
        "max=1m@flush",
    ]
    running = streammix.start("run", streammix.write("own.fio", job), *flags)
    running.process.wait(60)
    reader, log = running.cell["points"]
    for point in reader, log:
        assert point["cores"]["occupied"] == pytest.approx(1, rel=0.3)
        assert point["cores"]["iops"] == pytest.approx(
            reader["total"]["iops"] + log["total"]["iops"], rel=0.2
        )
    assert log["flushes"]["ios"] == pytest.approx(log["total"]["ios"], abs=2)
    assert log["checks"][-1]["measured"] == log["flushes"]["lat_us"]["max"]


def test_a_local_target_without_rpc_gives_the_hosts_cpu_use(streammix, target):
    done = streammix("run", READS, "--runtime", "2", "--target", target.add_subsystem().uri())
    cores = done.point["cores"]
    assert (cores["source"], cores["occupied"], cores["includes_initiator"]) == ("host", None, True)
    assert 0 < cores["host"] <= 1.2 * os.cpu_count()
