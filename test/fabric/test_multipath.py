"""Paths, policies and failovers, against what relays saw and what lies in the namespace's file."""

import statistics
import time
from dataclasses import replace
from uuid import uuid4

import pytest

from fabric.checks import under_way
from fabric.multipath import (
    ANATT_AT,
    IEEE_AT,
    KEEP_ALIVE_S,
    VERIFIED,
    Paths,
    fail_over,
    stall_errors,
    stop,
)
from fabric.places import LOOPBACK, over
from harness.fio import section
from harness.process import free_port, wait_until
from harness.wire import Relay

READS = {"stream_mix": "4k:randread:1", "number_ios": 600, "iodepth": 8}
WRITES = {"stream_mix": "4k:write:1"}


@pytest.fixture
def paths(fabric):
    return Paths(fabric)


def moves(group, paths):
    numbers = {uri: number for number, uri in enumerate(paths.uris)} | {None: None}
    return [(numbers[one["from"]], numbers[one["to"]], one["cause"]) for one in group["failovers"]]


def test_without_multipath_two_paths_get_a_note(fio, paths):
    run = fio.run(nvmf_target=",".join(paths.uris), numjobs=2, group_reporting=True, **READS)
    assert run.stderr.count("are one namespace") == 1
    assert "nvmf_multipath" in run.stderr
    assert len(run.group["namespaces"]) == 2


def test_namespaces_with_other_identifiers_are_not_paths(fio, fabric, paths):
    uris = [paths.uris[0], fabric.export().uri, paths.uris[1]]
    run = fio.run(nvmf_target=",".join(uris), nvmf_multipath="round-robin", **READS)
    found = [[path["address"] for path in one["paths"]] for one in run.group["namespaces"]]
    assert found == [paths.uris, [uris[1]]]
    assert run.group["namespaces"][1]["paths"][0]["ana_state"] is None


def test_two_subsystems_with_one_uuid_are_two_namespaces(fio, fabric):
    disk, same = fabric.export(), {"uuid": str(uuid4()), "nguid": "1" * 32, "nsid": 2}
    clones = [fabric.target.add_bdev("null") for _ in range(2)]
    subsystems = [disk.subsystem, fabric.export().subsystem]
    for subsystem, bdev in zip(subsystems, clones, strict=True):
        namespace = {"bdev_name": bdev, **same}
        fabric.target.rpc("nvmf_subsystem_add_ns", nqn=subsystem.nqn, namespace=namespace)
    uris = ",".join(one.uri(2) for one in subsystems)
    fio.run(nvmf_target=uris, nvmf_multipath="failover", number_ios=10, **WRITES)
    assert [fabric.target.iostat(bdev)["num_write_ops"] for bdev in clones] == [5, 5]


@pytest.mark.parametrize(
    ("policy", "states", "shares"),
    [
        ("failover", ("optimized", "optimized"), [600, 0]),
        ("failover", ("non-optimized", "optimized"), [0, 600]),
        ("round-robin", ("optimized", "optimized"), [300, 300]),
        ("round-robin", ("optimized", "non-optimized"), [600, 0]),
        ("queue-depth", ("inaccessible", "non-optimized"), [0, 600]),
    ],
    ids=str,
)
def test_which_paths_are_used(fio, paths, policy, states, shares):
    for number, state in enumerate(states):
        paths.set_state(number, state)
    run = fio.run(nvmf_target=",".join(paths.uris), nvmf_multipath=policy, **READS)
    (namespace,) = run.group["namespaces"]
    seen = [len(relay.commands) for relay in paths.relays]
    assert seen == pytest.approx(shares, abs=4 * (shares[0] == shares[1]))
    assert [path["ios"] for path in namespace["paths"]] == seen
    assert tuple(path["ana_state"] for path in namespace["paths"]) == states
    assert run.group["failovers"] == []


def test_queue_depth_spares_a_slow_path(fio, paths):
    paths.relays[0].delay = 0.02
    fio.run(nvmf_target=",".join(paths.uris), nvmf_multipath="queue-depth", **READS)
    assert 0 < paths.answered(0) < paths.answered(1) / 2


@over(LOOPBACK, "roce-spdk", "tcp-kernel", "iwarp-kernel")
def test_ana_failover(fio, fabric):
    """The second path's change comes as an event alone: it has no I/O to learn by."""
    paths = Paths(fabric)
    paths.set_state(1, "inaccessible")
    with paths.under_way(fio, **VERIFIED) as run:
        for old, new in (0, 1), (1, 0):
            paths.set_state(old, "inaccessible")
            time.sleep(0.2)
            paths.set_state(new, "optimized")
            paths.await_io(run, new, more=200)
        group = stop(run)
    assert moves(group, paths) == [(0, 1, "ana_change"), (1, 0, "ana_change")]
    assert all(one["stall_s"] > 0.1 for one in group["failovers"])
    assert run.job["read"]["io_bytes"] > 0


@over("roce-spdk", "tcp-kernel")
def test_failover_from_a_cut_cable(fio, fabric):
    paths = Paths(fabric)
    job = VERIFIED | {"nvmf_io_timeout": "3s", "rw": "write", "size": "200m"}
    with paths.under_way(fio, **job) as run:
        with fabric.link.cut():
            time.sleep(1)
            paths.await_io(run, more=200)
        group = stop(run)
    assert [move[:2] for move in moves(group, paths)] == [(0, 1)]
    assert all(path["ios"] for path in group["namespaces"][0]["paths"])
    assert run.job["read"]["io_bytes"] > 0


def test_stalls_are_those_on_the_wire(fio, paths):
    """On a busy machine either side can see one completion late, so the median is what counts."""
    with paths.under_way(fio, nvmf_io_timeout="700ms") as run:
        for fault in "ana_change", "silence", "ana_change", "ana_change", "restart":
            fail_over(paths, run, fault)
        group = stop(run)
    errors = stall_errors(paths, group["failovers"])
    assert len(errors) >= 5
    assert statistics.median(map(abs, errors)) < 0.01
    assert (0, 1, "timeout") in moves(group, paths)


def test_a_path_that_comes_back_is_used_again(fio, paths):
    """Two jobs see one failover, and going back is none."""
    job = VERIFIED | {"numjobs": 2, "offset_increment": "16m", "group_reporting": True}
    with paths.under_way(fio, nvmf_reconnect=None, **job) as run:
        paths.relays[0].cut()
        old = len(paths.relays[0].connections)
        paths.await_io(run, 0, more=200)
        group = stop(run)
    assert [(old, cause) for old, _, cause in moves(group, paths)] == [(0, "connection_lost")]
    assert any(one.commands for one in paths.relays[0].connections[old - 3 :][3:])


def test_a_single_path_waits_for_its_ana_state(fio, paths):
    with paths.under_way(fio, nvmf_target=paths.uris[0], nvmf_multipath=None) as run:
        paths.set_state(0, "inaccessible")
        time.sleep(0.2)
        paths.set_state(0, "non-optimized")
        paths.await_io(run)
        group = stop(run)
    assert moves(group, paths) == [(0, 0, "ana_change")]
    assert len(group["outages"]) == 1


@pytest.mark.parametrize(
    ("reconnect", "words"),
    [("600ms", "no path was back within nvmf_reconnect"), (None, "nvmf_reconnect waits for one")],
)
def test_no_usable_path(fio, paths, reconnect, words):
    for relay in paths.relays:
        relay.identity = {ANATT_AT: 1}
    with paths.under_way(fio, nvmf_reconnect=reconnect) as run:
        paths.set_state(1, "inaccessible")
        paths.set_state(0, "inaccessible")
        run.wait(10)
    (message,) = run.messages
    assert run.status > 0
    assert "ANA state is inaccessible" in message
    assert words in message
    assert run.group["failovers"][-1]["to"] is None
    assert run.group["failovers"][-1]["stall_s"] >= (0.6 if reconnect else 1)


def test_a_hand_over_may_take_the_targets_transition_time(fio, paths):
    paths.set_state(1, "inaccessible")
    with paths.under_way(fio, nvmf_reconnect=None) as run:
        paths.set_state(0, "inaccessible")
        time.sleep(0.8)
        paths.set_state(1, "optimized")
        paths.await_io(run, 1)
        group = stop(run)
    assert moves(group, paths) == [(0, 1, "ana_change")]


def test_keep_alives_find_silent_paths(fio, paths):
    """The spare has no I/O to tell by, and the other's I/O would not time out for an hour."""
    with paths.under_way(fio, nvmf_keep_alive=f"{KEEP_ALIVE_S}s", nvmf_io_timeout="1h") as run:
        before = [len(relay.connections) for relay in paths.relays]
        paths.relays[1].hold()
        wait_until(lambda: len(paths.relays[1].connections) > before[1], "a new connection")
        paths.relays[0].hold()
        paths.relays[1].deliver()
        paths.await_io(run, 1)
        group = stop(run)
    assert moves(group, paths) == [(0, 1, "timeout")]
    assert [path["connected"] for path in group["namespaces"][0]["paths"]] == [False, True]


def test_a_path_that_is_down_at_the_start_is_joined(fio, fabric, paths):
    late = replace(paths.listeners[0], port=free_port())
    listener = {"nqn": late.nqn, "listen_address": late.address}
    assert "cannot connect" in fio.refusal(nvmf_target=late.uri(), nvmf_multipath="failover")
    job = {"nvmf_target": f"{late.uri()},{paths.uris[1]}", "numjobs": 2, "group_reporting": True}
    with paths.under_way(fio, **job) as run:
        fabric.target.rpc("nvmf_subsystem_add_listener", **listener)
        paths.relays[1].refuse()
        paths.await_io(run, more=200)
        group = stop(run)
    assert run.stderr.count(f"{late.uri()} is down") == 1
    (namespace,) = group["namespaces"]
    assert [path["address"] for path in namespace["paths"]] == [late.uri(), paths.uris[1]]
    assert all(path["ios"] for path in namespace["paths"])


def test_a_namespace_with_other_identifiers_gets_no_writes(fio, paths):
    job = {"nvmf_target": ",".join(paths.uris), "nvmf_multipath": "failover"}
    job |= {"nvmf_reconnect": "60s", "time_based": True, "runtime": 100, "rate_iops": 500}
    allowed = {"nvmf_allow_new_namespace": 1, "stream_mix": "8k:write:1:range=50-100%"}
    others = [
        section("reader", new_group=True, stream_mix="4k:read:1", **job),
        section("allowed", new_group=True, **job | allowed),
    ]
    with paths.under_way(fio, *others, **WRITES) as run:
        paths.restart(same=False)
        wait_until(lambda: run.messages, "the refusal")
        wait_until(lambda: paths.namespace.counters()["num_write_ops"] > 20, "writes")
        wait_until(lambda: paths.namespace.counters()["num_read_ops"] > 20, "reads")
        run.process.terminate()
        run.wait()
    assert "nvmf_allow_new_namespace=1" in run.messages[0]
    assert [bool(group["error"]) for group in run.report["groups"]] == [True, False, False]
    counters = paths.namespace.counters()
    assert counters["bytes_written"] == 8192 * counters["num_write_ops"]


def assert_fence_is_left_out(run, failover):
    """The fence stands for over four times as long as the path's timeout."""
    group, pause_s = run.group, run.group["fence"]["pause_s"]
    latencies_us = [group["total"][key]["max"] for key in ("lat_us", "due_lat_us")]
    latencies_us.append(run.job["write"]["lat_ns"]["max"] / 1e3)
    times_s = [failover["stall_s"], failover["wait_s"], group["stall_s"]]
    times_s += [us / 1e6 for us in latencies_us]
    assert 0.45 < min(times_s) <= max(times_s) < pause_s
    assert group["runtime_s"] <= group["elapsed_s"] - pause_s + 0.01
    assert group["offered_iops"] * group["runtime_s"] < group["total"]["ios"] + 1000 * pause_s / 2


@pytest.mark.parametrize(
    "load",
    [{"stream_mix": "4k:randwrite:1"}, {"stream_mix": None, "rw": "randwrite"}],
    ids=["mix", "plain"],
)
def test_random_writes_go_round_the_fence(fio, paths, load):
    """The connections are cut under writes, which may then land for half a minute."""
    with paths.under_way(fio, size="256k", iodepth=1, **load) as run:
        paths.relays[0].hold()
        lost = wait_until(paths.relays[0].held_offsets, "a write that gets no answer")
        paths.relays[0].refuse()
        paths.await_io(run, 1, more=600)
        group = stop(run)
    later = [command.offset for command in paths.relays[1].commands[1:]]
    assert len(set(later)) > 32
    assert not lost & set(later)
    assert group["fence"]["moved_writes"] > 0


@pytest.mark.parametrize(
    ("admin_too", "fence", "is_safe"),
    [(False, None, True), (True, None, True), (True, "off", False)],
)
def test_a_held_write_does_not_land_on_a_later_one(fio, fabric, admin_too, fence, is_safe):
    """One block is written again and again. Without the fence the old write does land."""
    paths = Paths(fabric, keep_data=True)
    job = {"stream_mix": None, "rw": "write", "size": "4k", "iodepth": 1, "refill_buffers": True}
    job |= {"nvmf_io_timeout": "500ms", "nvmf_fence": fence}
    job |= {"nvmf_keep_alive": f"{KEEP_ALIVE_S if admin_too and is_safe else 60}s"}
    with paths.under_way(fio, **job) as run:
        paths.relays[0].hold(admin_too)
        old = len(paths.relays[0].commands)
        wait_until(lambda: len(paths.relays[1].commands) > 0, "the retry")
        wait_until(lambda: paths.answered(0) + paths.answered(1) > old + 2, "a later write")
        group = stop(run)
    assert paths.relays[0].deliver() > 4096
    written = paths.relays[0].commands + paths.relays[1].commands
    last = max(written, key=lambda command: command.sent)
    with paths.namespace.file.open("rb") as file:
        assert (file.read(4096) == last.data) == is_safe
    (failover,) = [one for one in group["failovers"] if one["cause"] == "timeout"]
    assert failover["fence_s"] == group["fence"]["wait_s"]
    assert (failover["fence_s"] > 2 * KEEP_ALIVE_S) == (admin_too and is_safe)
    if admin_too and is_safe:
        assert_fence_is_left_out(run, failover)


def test_another_targets_reset_is_not_believed(fio, paths):
    """Linux's confirms one at once, with writes under way."""
    paths.relays[0].identity = {IEEE_AT: 0}
    job = {"stream_mix": "4k:write:1", "size": "4k", "iodepth": 1, "nvmf_io_timeout": "500ms"}
    with paths.under_way(fio, nvmf_keep_alive=f"{KEEP_ALIVE_S}s", **job) as run:
        paths.relays[0].hold(admin_too=False)
        wait_until(lambda: paths.answered(1), "the retry")
        paths.relays[0].cut()
        paths.await_io(run, more=2)
        group = stop(run)
    assert [path["spdk"] for path in group["namespaces"][0]["paths"]] == [False, True]
    assert group["fence"]["wait_s"] > 2 * KEEP_ALIVE_S


def test_reconnecting_does_not_hold_up_the_jobs_other_namespace(fio, fabric):
    """The silent target takes connections and never greets them, for longer than this lasts."""
    silent, healthy = fabric.export(), fabric.export()
    with Relay(silent.subsystem) as relay:
        job = {"nvmf_target": f"{relay.uri()},{healthy.uri}", "iodepth": 2048, "rate_iops": 200}
        job |= {"nvmf_reconnect": "100s", "nvmf_connect_timeout": "100s", "nvmf_queue_size": 64}
        with under_way(fio, healthy, nvmf_io_timeout="500ms", **job) as run:
            before = len(relay.connections)
            relay.stall()
            wait_until(lambda: len(relay.connections) > before, "the attempt to reconnect")
            goal = healthy.counters()["num_read_ops"] + 50
            wait_until(lambda: healthy.counters()["num_read_ops"] > goal, "the other's reads", 8)
            relay.resume()
            wait_until(
                lambda: any(
                    c.completed for one in relay.connections[before:] for c in one.commands
                ),
                "its own reads",
            )
            group = stop(run)
    assert silent.subsystem.nqn in group["outages"][0]["target"]
