"""Plans that run: going on after a kill, failed cells, and a search with a known winner."""

import os
import signal
import subprocess
import sys

from cli.driver import is_alive
from harness import paths
from harness.process import free_port, wait_until

TEST = '[[test]]\nworkload = "4k:randread:1"\nruntime = "100ms"\n'


def test_after_a_kill_the_same_command_goes_on(streammix):
    """fio's own hook counts its starts, and holds the third until the command is killed."""
    streammix.write("hook.sh", "echo >>starts; [ $(wc -l <starts) != 3 ] || exec sleep 200")
    hook = "exec setpriv --pdeathsig KILL sh hook.sh"
    plan = f'{TEST}qd = [1, 2]\nrepeats = 2\nset.exec_prerun = "{hook}"'
    words = ("matrix", streammix.write("plan.toml", plan), "--target", "null://1g")
    starts = streammix.folder / "starts"
    running = streammix.start(*words)
    running.wait_for(lambda: starts.exists() and len(starts.read_text()) == 3, "the third run")
    assert "another streammix is at work" in streammix(*words, status=2).stderr
    children = running.children()
    running.process.kill()
    earlier = running.ended(-signal.SIGKILL).cell["runs"]
    wait_until(lambda: not any(map(is_alive, children)), "fio to end")
    assert len(earlier) == 2

    done = streammix(*words)
    runs = done.cell["runs"]
    assert runs[:2] == earlier
    assert [(run["round"], run["load"]["qd"]) for run in runs] == [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert [point["spread"]["iops"]["count"] for point in done.cell["points"]] == [2, 2]
    assert "nothing is left to run" in streammix(*words).stderr
    assert len(starts.read_text()) == 5


def test_failed_cells_are_recorded_the_rest_go_on_and_a_second_try_mends_them(streammix, target):
    port, nqn = free_port(), "nqn.2016-06.io.spdk:late"
    plan = f"""{TEST}
        [[target]]
        name = "absent"
        uri = "nvme+tcp://127.0.0.1:{port}/{nqn}/1"
        [[target]]
        name = "unprepared"
        uri = "null://1g"
        setup = "cat ready"
        teardown = "echo down >>log"
        [[target]]
        labels = {{ MTU = 9000 }}
        uri = "null://1g"
        setup = "echo up >>log"
    """
    words = ("matrix", streammix.write("plan.toml", plan))
    first = streammix(*words, status=1)
    absent, unprepared, good = first.cells
    assert [cell["status"] for cell in first.cells] == ["failed", "failed", "done"]
    assert "refused" in absent["message"]
    assert "`cat ready` ended with status 1" in unprepared["message"]
    assert [row["label_MTU"] for row in first.sheet("points.csv")] == ["", "", "9000"]

    target.add_subsystem(nqn=nqn, port=port)
    streammix.write("ready", "")
    second = streammix(*words)
    assert [cell["status"] for cell in second.cells] == ["done"] * 3
    assert second.cells[2] == good
    assert (streammix.folder / "log").read_text().split() == ["down", "up", "down"]


def test_a_search_ranks_under_a_limit_and_its_winner_applies(streammix, target):
    """At 20 ms an I/O, IOPS follow the target's queue depth, and waiting for it adds latency."""
    plan = """
        search.transports.TCP.max_queue_depth = [5, 64, 16]
        rank = { by = "iops", latency = "p50", limit_us = 200_000 }
        test = [{ workload = "4k:randread:1", qd = 60, runtime = "1s" }]
    """
    uri = target.add_subsystem(target.add_slow_bdev(20_000)).uri()
    flags = ["--target", uri, "--rpc", target.socket]
    done = streammix("matrix", streammix.write("plan.toml", plan), *flags)
    assert [cell["points"][0]["wire_qd"] for cell in done.cells] == [4, 60, 15]
    (ranking,) = done.results["rankings"]
    assert [(entry["setting"], entry["place"]) for entry in ranking["entries"]] == [
        ("max_queue_depth=64", 1),
        ("max_queue_depth=16", 1),
        ("max_queue_depth=5", None),
    ]
    assert "undecided; highest: max_queue_depth=64" in done.stdout
    assert "give --repeats" in done.stdout

    def depth():
        return target.rpc("nvmf_get_transports")[0]["max_queue_depth"]

    assert depth() == 128
    rpc = [sys.executable, paths.RPC_PY, "-s", target.socket, "--plugin", "streammix_rpc"]
    env = {**os.environ, "PYTHONPATH": str(paths.ROOT / "rpc")}
    subprocess.run([*rpc, "nvmf_tune_apply", done.out / "winner.json"], env=env, check=True)
    assert depth() == 64


def test_the_shipped_search_on_the_embedded_target(streammix):
    done = streammix.start("matrix", "search", "--quick", "--repeats", "1")
    status = done.process.wait(200)
    # On a busy machine no setting may keep the plan's limit.
    assert (done.results["state"], status == 0) == ("complete", (done.out / "winner.json").exists())
    ran = [cell for cell in done.cells if cell["status"] == "done"]
    found = {
        (cell["target_cores"], cell["profile"]["transports"]["TCP"]["in_capsule_data_size"])
        for cell in ran
    }
    cores = (1, 2)[: len(os.sched_getaffinity(0))]
    assert found == {(count, size) for count in cores for size in (4096, 8192)}
