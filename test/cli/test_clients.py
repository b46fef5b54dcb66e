"""Several initiators under `fio --server`, each witnessed by a namespace of its own."""

import json
import signal
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from cli import servers
from cli.driver import BRIEF, READS, is_alive
from harness.process import free_port, wait_until
from harness.target import Target


@pytest.fixture
def three():
    with ExitStack() as stack:
        yield [stack.enter_context(servers.fio_server()) for _ in range(3)]


def own_namespaces(target, hosts, **listener):
    """The --client flags, and a function that gives the I/Os each namespace has seen since."""
    bdevs = [target.add_bdev(size_mb=16) for _ in hosts]
    uris = [target.add_subsystem(bdev, **listener).uri() for bdev in bdevs]

    def counts():
        return [sum(target.iostat(b)[f"num_{way}_ops"] for way in ("read", "write")) for b in bdevs]

    before = counts()
    flags = [f"--client={host}={uri}" for host, uri in zip(hosts, uris, strict=True)]
    return flags, lambda: [now - then for now, then in zip(counts(), before, strict=True)]


def bins(*figures):
    found = Counter()
    for one in figures:
        found.update({low: count for low, _, count in one["histogram"]["bins"]})
    return found


@pytest.fixture
def network(request):
    """(the words in front of the command, target, its listener, servers); namespaces for root."""
    if not servers.can_make_networks():
        yield (), request.getfixturevalue("target"), {}, request.getfixturevalue("three")
        return
    with servers.star(3) as (hub, hosts):
        target = Target()
        target.command = [*hub, *target.command]
        with target:
            yield hub, target, {"host": servers.HUB_ADDRESS, "port": 4420}, hosts


def test_three_hosts_merge_into_one_result(streammix, network):
    inside, target, listener, hosts = network
    flags, ios = own_namespaces(target, [host.name for host in hosts], **listener)
    flags += ["--allow-writes", "--preconditioned"]
    done = streammix("run", "retail-web", "--runtime", "300ms", *flags, inside=inside)
    point = done.point
    assert [host["name"] for host in point["hosts"]] == [host.name for host in hosts]
    assert [host["total"]["ios"] for host in point["hosts"]] == ios()
    assert (point["total"]["ios"], point["oio"], point["status"]) == (sum(ios()), 96, "ok")
    files = sorted(done.out.glob("runs/0001/host*.report.json"))
    groups = [json.loads(file.read_text())["groups"][0] for file in files]
    assert point["total"]["iops"] == pytest.approx(sum(g["total"]["iops"] for g in groups))
    assert len(point["streams"]) == 9
    for i, stream in enumerate(point["streams"]):
        assert bins(stream) == bins(*(group["streams"][i] for group in groups))
    pooled = sorted(bins(*(group["total"] for group in groups)).elements())
    median_us = pooled[(len(pooled) - 1) // 2] / 1000
    assert point["total"]["lat_us"]["p50"] == pytest.approx(median_us, rel=0.02)
    assert [row["host"] for row in done.sheet("hosts.csv")] == [host.name for host in hosts]


def test_a_long_timeline_reaches_each_host_in_the_job(streammix, target, three):
    depths = [1 + step % 7 for step in range(600)]
    rows = "".join(f"0.001,{qd},,70,30\n" for qd in depths)
    name = streammix.write("own.csv", f"seconds,qd,iops,4k:randread,8k:read\n{rows}")
    flags, ios = own_namespaces(target, [host.name for host in three[:2]])
    done = streammix("run", name, *flags)
    assert [step["asked_qd"] for step in done.point["steps"]] == [2 * qd for qd in depths]
    assert [host["total"]["ios"] for host in done.point["hosts"]] == ios()


def test_hosts_that_fail_are_named_and_the_point_is_marked(streammix, target, three):
    """One is not there, and one dies under load."""
    absent, (good, dying, _) = free_port(), three
    flags, ios = own_namespaces(target, [good.name, dying.name, f"127.0.0.1:{absent}"])
    running = streammix.start("run", READS, "--runtime", "4", *flags)
    running.wait_for(lambda: ios()[1], "I/O from the second host")
    dying.kill()
    done = running.ended(1)
    assert (done.cell["status"], done.point["status"]) == ("failed", "partial")
    assert [bool(host["error"]) for host in done.point["hosts"]] == [False, True, True]
    assert done.point["total"]["ios"] == ios()[0]
    assert f"partial: without {dying.name}, 127.0.0.1:{absent}" in done.stdout
    assert "Starting" not in done.point["hosts"][1]["error"]
    assert "refused" in done.point["hosts"][2]["error"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_the_hosts_stop_with_the_command(streammix, target, three, ending):
    flags, ios = own_namespaces(target, [host.name for host in three[:2]])
    running = streammix.start("run", READS, "--runtime", "280", *flags)
    running.wait_for(lambda: min(ios()) > 100, "I/O from both")
    children = running.children()
    running.process.send_signal(ending)
    done = running.ended(1 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not any(map(is_alive, children)), "the clients to end")

    def is_quiet():
        before = ios()
        time.sleep(0.3)
        return ios() == before

    wait_until(is_quiet, "the I/O to stop", 60)
    if ending == signal.SIGINT:
        assert done.results["state"] == "interrupted"


def test_a_server_is_read_only_without_leave(streammix, target, three):
    flags, ios = own_namespaces(target, [three[0].name])
    job = streammix.write("job.fio", "[job]\nrw=read\n")
    done = streammix("run", job, *BRIEF, "--set", "rw=write", *flags, status=1)
    assert ios() == [0]
    assert "read-only" in done.stderr
