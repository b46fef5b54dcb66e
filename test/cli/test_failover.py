"""A failover test as one file: actions at given times, the answer, and the limit."""

import json
import re
import signal

import pytest

from cli.driver import BRIEF, READS
from harness.process import free_port
from streammix.results import failovers
from streammix.results.failovers import Failover

ANA = 'rpc = "nvmf_subsystem_listener_set_ana_state", params.ana_state'
PLAN = """
[embedded]
listeners = 2

[[test]]
workload = "4k:randread:1"
iops = 500
runtime = "2s"
set = {{ nvmf_multipath = "failover", nvmf_reconnect = "30s" }}
during = [{}]
"""


def test_the_shipped_plan(streammix):
    command = streammix("matrix", "failover", "--iops", "500", "--json")
    (point,) = json.loads(command.stdout)["points"]
    found = point["failovers"]
    assert [one["cause"] for one in found] == ["ana_change", "connection_lost", "ana_change"]
    assert point["longest_stall_s"] == max(one["stall_s"] for one in found)
    assert f"{len(found)} failovers; the longest stall was" in command.stderr
    assert "limits held: max under 2 s" in command.stderr
    assert "writes were checked, across 3 failovers" in command.stderr
    rows = re.findall(r"<tr>.*?</tr>", (command.out / "report.html").read_text(), re.DOTALL)
    cells = [re.findall(r">([^<]*)</td>", row) for row in rows]
    happened = [row for row in cells if row[2:] and row[2].startswith(("failover", "action"))]
    assert len(happened) == 8 + len(found)
    for one in found:
        (row,) = (row for row in happened if row[0] == one["time"][11:23] and row[2] == "failover")
        assert row[5:7] == [f"tcp {one[end].split('/')[2]}" for end in ("from", "to")]


def test_a_stall_over_the_limit(streammix):
    actions = [
        f'{{at = 0.2, path = 2, {ANA} = "inaccessible"}}',
        f'{{at = 0.4, path = 1, {ANA} = "inaccessible"}}',
        '{at = 0.5, command = "sleep 0.5; touch done"}',
        f'{{at = "600ms", path = 2, {ANA} = "optimized"}}',
    ]
    plan = streammix.write("plan.toml", PLAN.format(", ".join(actions)))
    command = streammix("matrix", plan, "--limit", "max=400ms", status=3)
    (failover,) = command.point["failovers"]
    assert failover["start_s"] > 0.35
    assert 0.45 < failover["stall_s"] <= command.point["total"]["due_lat_us"]["max"] / 1e6 + 0.1
    assert "1 failover; the stall was" in command.stdout
    assert (streammix.folder / "done").exists()


def test_an_action_that_fails_fails_the_run(streammix):
    plan = streammix.write("plan.toml", PLAN.format('{at = 0, command = "echo no cable; exit 7"}'))
    command = streammix("matrix", plan, status=1)
    assert "ended with status 7: no cable" in command.cell["message"]


def test_an_interrupt_during_an_action_gives_no_traceback(streammix):
    plan = streammix.write("plan.toml", PLAN.format('{at = 0, command = "touch begun; sleep 60"}'))
    command = streammix.start("matrix", plan)
    command.wait_for((streammix.folder / "begun").exists, "the action")
    command.process.send_signal(signal.SIGINT)
    assert command.ended(1).results["state"] == "interrupted"


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ('{at = "2s", command = "true"}', "line 10: test.during: the run of 2"),
        ("{at = 1}", "either a `command` or an `rpc`"),
        ('{at = 1, rpc = "x", path = 3}', "is for path 3, and the target has 2"),
    ],
)
def test_bad_actions(streammix, action, words):
    assert (
        words
        in streammix("matrix", streammix.write("plan.toml", PLAN.format(action)), status=2).stderr
    )


def failover(start_s, stall_s, **more):
    usual = {"target": "a", "from_": "1", "to": "2", "cause": "timeout", "wait_s": 0, "fence_s": 0}
    return Failover(start_s=start_s, stall_s=stall_s, **usual | more)


@pytest.mark.parametrize(
    ("found", "count"),
    [
        ([failover(1, 0.5), failover(1.01, 0.5, target="b"), failover(1.2, 0.3, host=1)], 1),
        ([failover(1, 0.5), failover(3, 0.5, target="b")], 2),
        ([failover(1, 0.001), failover(1.01, 0.001)], 2),
        ([failover(1, 0.5), failover(1, 0.5, target="b", run=2)], 2),
    ],
)
def test_one_fault_counts_once(found, count):
    assert failovers.count(found) == count


def test_a_stall_is_not_left_to_mislead():
    assert "but an I/O waited 30" in failovers.in_words([failover(1, 0.002, wait_s=30)], 1)


def test_two_paths_that_are_loaded_as_two_namespaces_get_a_warning(streammix, target):
    subsystem, port = target.add_subsystem(), free_port()
    second = subsystem.address | {"trsvcid": str(port)}
    target.rpc("nvmf_subsystem_add_listener", nqn=subsystem.nqn, listen_address=second)
    both = ("--target", subsystem.uri(), "--target", subsystem.uri(port=port))
    done = streammix("run", READS, *BRIEF, *both)
    assert any("are one namespace" in text for text in done.point["warnings"])


def test_what_the_paths_went_through_is_in_the_answer(streammix, target):
    """A path that is down, errors that a retry mends, and durable writes on SPDK's target."""
    base = target.add_bdev("null")
    target.rpc("bdev_error_create", base_name=base)
    subsystem = target.add_subsystem(f"EE_{base}")
    fault = {"io_type": "write", "error_type": "failure", "num": 3}
    target.rpc("bdev_error_inject_error", name=f"EE_{base}", **fault)
    down = subsystem.uri(port=free_port())
    flags = ("--target", down, "--target", subsystem.uri(), "--set", "nvmf_multipath=failover")
    load = ("4k:write:9:fua=1,flush:1", "--runtime", "200ms", "--ramp", "0", "--allow-writes")
    done = streammix("run", *load, *flags, "--json")
    answer = json.loads(done.stdout)
    doubts = {one["kind"]: one["text"] for one in answer["doubts"]}
    assert f"path tcp {down.split('/')[2]} was down" in doubts["path"]
    assert "ignores FUA and by default passes no flush" in doubts["durability"]
    assert answer["points"][0]["retries"] == 3
    assert "3 retries after errors" in done.stderr
