"""The scheduler and its cores, against SPDK's own account and the kernel's."""

import itertools
import json
import signal
from pathlib import Path

import pytest

import streammix_rpc as codes
from harness.process import wait_until
from module.tuning import Tuned, changes, reactors

SET = "nvmf_tune_set_scheduler"


def assert_confined(target, cores, every):
    groups, asleep = target.placement()
    assert set(groups) <= cores
    assert sum(map(len, groups.values())) == every
    assert asleep >= set(range(1, every)) - cores


def ios(target):
    return sum(g["completed_nvme_io"] for g in target.rpc("nvmf_get_stats")["poll_groups"])


def start_load(fio, target, **options):
    """Verified writes on four connections, until interrupted."""
    subsystem = target.add_subsystem()
    job = {"rw": "randwrite", "bs": "4k", "size": "8m", "iodepth": 32, "nvmf_queue_pairs": 4}
    job |= {"verify": "crc32c", "verify_backlog": 64, "time_based": True, "runtime": 280}
    run = fio.start(nvmf_target=subsystem.uri(), **job | options)
    wait_until(lambda: ios(target) > 100 or run.process.poll() is not None, "the load")
    return run, subsystem


def stop_load(run):
    assert run.process.poll() is None, run.stderr
    run.process.send_signal(signal.SIGINT)
    run.wait()
    assert (run.job["error"], run.group["errors"], run.messages) == (0, 0, [])


def test_80_changes_under_verified_load_lose_no_io(fio):
    sets = ["1", "2-3", "0", "3", "0-3", "2", "0,1", "1-3"]  # grown, shrunk, moved, and woken
    with Tuned(*reactors(4)) as target:
        run, subsystem = start_load(fio, target)
        script = "".join(
            f"{SET} --cores {cores}\nframework_get_reactors\nnvmf_get_stats\n"
            for cores in sets * (80 // len(sets))
        )
        done = target.rpc_py(stdin=script)
        assert done.returncode == 0, done.stdout[-2000:]
        stop_load(run)
        written = target.iostat(subsystem.bdevs[0])
        assert target.stop() == 0

    answers = json.loads("[" + done.stdout.replace("\n}\n{", "\n},\n{") + "]")
    assert len(answers) == 240
    allowed = [{1}, {2, 3}, {0}, {3}, {0, 1, 2, 3}, {2}, {0, 1}, {1, 2, 3}]
    for cores, answer in zip(itertools.cycle(allowed), answers[1::3]):
        for core in answer["reactors"]:
            if core["lcore"] not in cores:
                names = [thread["name"] for thread in core["lw_threads"]]
                assert names == (["app_thread"] if core["lcore"] == 0 else [])
                assert core["in_interrupt"] == (core["lcore"] != 0)
    counts = [sum(g["completed_nvme_io"] for g in a["poll_groups"]) for a in answers[2::3]]
    assert all(a < b for a, b in itertools.pairwise(counts[::20]))
    assert run.job["read"]["total_ios"] > 0
    assert written["num_write_ops"] == run.job["write"]["total_ios"]


def test_the_set_holds_as_load_comes_and_goes(fio):
    with Tuned(*reactors(3)) as target:
        # With a load limit of 1% any I/O makes a thread active, however slow this machine is.
        target.tune(SET, "--cores", "1-2", "--period", 20000, "--load-limit", 1, "--core-limit", 2)

        def holds_and_uses(cores):
            groups, _ = target.placement()
            assert 0 not in groups
            return set(groups) == cores

        run, _ = start_load(fio, target)
        wait_until(lambda: holds_and_uses({1, 2}), "busy threads to spread")
        stop_load(run)
        target.rpc("framework_set_scheduler", name="dynamic", load_limit=50)
        wait_until(lambda: holds_and_uses({1}) and target.placement()[1] == {2}, "them to pack")
        assert target.tune("nvmf_tune_get")["scheduler"]["cores"] == "1-2"


def reactor_cpu_ticks(target, core):
    tid = target.rpc("framework_get_reactors")["reactors"][core]["tid"]
    fields = Path(f"/proc/{target.process.pid}/task/{tid}/stat").read_text().split()
    return int(fields[13]) + int(fields[14])


def test_an_idle_target_allowed_both_of_its_cores_occupies_one(fresh):
    fresh.add_subsystem()
    assert fresh.tune("nvmf_tune_sample", "-i", 0.2, "--json")["cores_occupied"] == pytest.approx(
        2, abs=0.01
    )
    fresh.tune(SET, "--cores", "0-1", "--period", 100000)
    wait_until(lambda: fresh.placement()[1] == {1}, "core 1 to sleep")
    before = [reactor_cpu_ticks(fresh, core) for core in (0, 1)]
    use = fresh.tune("nvmf_tune_sample", "-i", 1, "--json")
    spent = [reactor_cpu_ticks(fresh, core) - before[core] for core in (0, 1)]
    assert use["cores_occupied"] == pytest.approx(1, abs=0.2)
    assert spent[1] < spent[0] / 4


def test_cores_are_a_list_or_a_mask():
    with Tuned(*reactors(4)) as target:
        for text, cores in {
            "3": "3",
            "0x3": "0-1",
            "[1-3]": "1-3",
            "0X5": "0,2",
            " 3, 0-1 ": "0-1,3",
            "all": "0-3",
        }.items():
            assert changes(target.tune(SET, "--cores", text))["cores"][1] == cores
        for value, cores in [(2, {2}), ([1, 3], {1, 3})]:
            target.rpc(SET, cores=value)
            assert_confined(target, cores, every=4)


def test_period_and_limits_reach_spdk_and_static_restores_every_core(fresh):
    start = fresh.placement()
    flags = ["--period", 300000, "--load-limit", 11, "--core-limit", 77, "--core-busy", 99]
    assert changes(fresh.tune(SET, "--cores", 0, *flags)) == {
        "name": ("static", "dynamic", "applied"),
        "cores": ("0-1", "0", "applied"),
        "period": (0, 300000, "applied"),
        "load_limit": (20, 11, "applied"),
        "core_limit": (80, 77, "applied"),
        "core_busy": (95, 99, "applied"),
    }
    expected = {"scheduler_name": "dynamic", "scheduler_period": 300000, "load_limit": 11}
    expected |= {"core_limit": 77, "core_busy": 99}
    assert fresh.rpc("framework_get_scheduler").items() >= expected.items()
    assert_confined(fresh, {0}, every=2)

    assert changes(fresh.tune(SET, "--name", "static"))["cores"] == ("0", "0-1", "applied")
    assert fresh.placement() == start
    assert fresh.rpc("framework_get_scheduler")["scheduler_period"] == 0


def test_a_set_from_start_up_binds_at_once_and_static_still_spreads(waiting):
    waiting.tune(SET, "--period", 1000)
    answer = waiting.tune(SET, "--cores", 0, "--period", 600_000_000)
    assert changes(answer)["cores"] == ("0-1", "0", "stored")
    waiting.rpc("framework_start_init")
    assert waiting.rpc("framework_get_scheduler")["scheduler_period"] == 600_000_000
    wait_until(lambda: waiting.placement()[1] == {1}, "core 1 to sleep")
    assert_confined(waiting, {0}, every=2)
    waiting.tune(SET, "--name", "static")
    assert set(waiting.placement()[0]) == {0, 1}


def test_threads_that_cannot_move_are_named_and_the_change_is_undone(waiting):
    waiting.rpc("scheduler_set_options", isolated_core_mask="0x2")
    waiting.rpc("framework_start_init")
    before, (groups, _) = waiting.rpc("nvmf_tune_get"), waiting.placement()
    message = waiting.refusal(SET, "--cores", 0, "--load-limit", 5, "--timeout-ms", 1000)
    assert f"{groups[1][0]} is still on isolated core 1" in message
    assert str(codes.TIMED_OUT) in message
    assert waiting.rpc("nvmf_tune_get") == before
    assert waiting.rpc("framework_get_scheduler")["scheduler_name"] == "static"


def test_interrupt_mode_refuses_a_scheduler_but_takes_transport_options():
    with Tuned(*reactors(2), "--interrupt-mode") as target:
        target.add_subsystem()
        assert "--interrupt-mode" in target.refusal(SET, "--cores", 1)
        profile = target.tune("nvmf_tune_get")
        profile["transports"]["TCP"]["max_queue_depth"] = 64
        target.apply(profile)
        assert target.transport()["max_queue_depth"] == 64
        assert target.placement()[1] == {0, 1}
        assert {core["state"] for core in target.tune("nvmf_tune_get_stats")["cores"]} == {"asleep"}
