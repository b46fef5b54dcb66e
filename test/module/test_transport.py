"""Options of a TCP transport that exists, proved from the host's side."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import streammix_rpc as codes
from harness import paths
from harness.process import wait_until
from module.host import HOST_NQN, Host, Queue, Refused, seen_by_a_new_host
from module.tuning import HAS_UNITS, Tuned, changes, notes, verify_io

SET = "nvmf_tune_set_transport"


@pytest.fixture(scope="module")
def shared():
    with Tuned() as target:
        yield target, target.add_subsystem(), target.rpc("nvmf_tune_get")


@pytest.fixture
def live(shared):
    """The shared target and its subsystem, with the settings that it started with."""
    target, subsystem, profile = shared
    yield target, subsystem
    target.rpc("nvmf_tune_apply", profile=profile, disconnect=True)


def without_hosts(target):
    def is_empty():
        groups = target.rpc("nvmf_get_stats")["poll_groups"]
        return not any(g["current_admin_qpairs"] + g["current_io_qpairs"] for g in groups)

    wait_until(is_empty, "the hosts to leave")


# Each option's values in turn, both ways from its default, and what a new host then sees.
WALKS = {
    "max_queue_depth": {n: {"queue_entries": n} for n in (5, 1024, 128)},
    "in_capsule_data_size": {n: {"capsule_data": n} for n in (16384, 0, 4096)},
    "max_io_size": {n: {"max_transfer": n} for n in (1 << 21, 8192, 131072)},
    "max_io_qpairs_per_ctrlr": {n: {"io_queues": n} for n in (1, 300)},
    "io_unit_size": {8192: {}, 131072: {}},
    "max_aq_depth": {32: {}, 4096: {}},
    "abort_timeout_sec": {7: {}, 0: {}},
    "kas": {n: {"kas": n} for n in (20, 200)},
    "min_kato": {n: {"keep_alive_ms": n} for n in (30000, 10000)},
    "zcopy": {True: {}, False: {}},
    "dif_insert_or_strip": {True: {}, False: {}},
    "disable_command_passthru": {True: {}, False: {}},
    "masked_oncs": {"nvmwzsv": {"write_zeroes": False}, "none": {"write_zeroes": True}},
    "masked_fuses": {
        "all": {"fused_compare_and_write": False},
        "none": {"fused_compare_and_write": True},
    },
}


def test_the_walks_cover_every_option_that_is_documented_as_changeable():
    page = (paths.ROOT / "docs/tuning.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\| (?:no hosts|any time) \|", page, re.MULTILINE)
    assert sorted(rows) == sorted(WALKS)


@pytest.mark.parametrize("option", WALKS)
def test_an_option_changes_both_ways_and_io_is_verified_after_each(live, fio, option):
    target, subsystem = live
    if option == "io_unit_size" and not HAS_UNITS:
        assert changes(target.tune_tcp("--io-unit-size", 8192))[option][2] == "ignored"
        return
    for value, expected in WALKS[option].items():
        without_hosts(target)
        answer = target.tune_tcp("--" + option.replace("_", "-"), value)
        before, after, status = changes(answer)[option]
        assert before != after and status == "applied"
        if not option.startswith("masked_"):
            assert after == value == target.transport()[option]
        assert seen_by_a_new_host(subsystem, kato_ms=1).items() >= expected.items()
        verify_io(fio, subsystem)


def test_the_target_enforces_the_new_queue_limits(live):
    target, subsystem = live
    target.tune_tcp("-a", 40, "-q", 16, "-m", 2, "--disconnect")
    with pytest.raises(Refused):
        Host(subsystem, entries=41)
    with Host(subsystem, entries=40) as host:
        with host.io_queue(qid=2, entries=16) as queue:
            assert len(queue.read()) == 512
        for beyond in ({"entries": 17}, {"qid": 3}):
            with pytest.raises(Refused):
                host.io_queue(**beyond)


def test_values_that_are_pulled_along_are_reported_and_in_effect(live):
    target, subsystem = live
    target.tune_tcp("-c", 65536, "--disconnect")
    answer = target.tune_tcp("--max-io-size", 16384, "--kas", 30)
    units = {"io_unit_size": (131072, 16384, "applied")} if HAS_UNITS else {}
    assert changes(answer) == {
        "max_io_size": (131072, 16384, "applied"),
        **units,
        "in_capsule_data_size": (65536, 16384, "applied"),
        "kas": (100, 30, "applied"),
        "min_kato": (10000, 12000, "applied"),
    }
    assert set(notes(answer)) == {*units, "in_capsule_data_size", "min_kato"}
    seen = seen_by_a_new_host(subsystem, kato_ms=1)
    assert (seen["capsule_data"], seen["keep_alive_ms"]) == (16384, 12000)


def test_a_change_that_needs_no_hosts_names_them_and_changes_nothing(live):
    target, subsystem = live
    without_hosts(target)
    with Host(subsystem) as host, host.io_queue() as queue:
        message = target.refusal(SET, "-t", "TCP", "-q", 32, "--abort-timeout-sec", 9)
        assert f"{host.address} (controller {host.controller} of {subsystem.nqn})" in message
        assert "transports.TCP.max_queue_depth;" in message
        assert HOST_NQN in message and "--disconnect" in message
        assert (
            target.transport().items() >= {"max_queue_depth": 128, "abort_timeout_sec": 1}.items()
        )

        answer = target.tune_tcp("-q", 128, "--abort-timeout-sec", 9, "--disconnect")
        assert changes(answer)["max_queue_depth"] == (128, 128, "unchanged")
        assert (answer["disconnected"], target.transport()["abort_timeout_sec"]) == ([], 9)
        assert len(queue.read()) == 512


def test_half_made_connections_count_and_a_long_list_is_cut(live):
    target, subsystem = live
    without_hosts(target)
    with ExitStack() as stack:
        for _ in range(15):
            stack.enter_context(Queue(subsystem))

        def obstacle():
            answer = target.rpc(SET, trtype="TCP", max_queue_depth=32, dry_run=True)
            return "15 queue pairs" in (answer["obstacle"] or "")

        wait_until(obstacle, "the target to accept them")
        code, message = target.error(SET, {"trtype": "TCP", "max_queue_depth": 32})
        assert code == codes.HOSTS_CONNECTED
        assert message.count("still connecting") == 12 and "and 3 more" in message


def test_disconnect_drops_the_hosts_and_names_them(live):
    target, subsystem = live
    without_hosts(target)
    with Host(subsystem) as host, host.io_queue() as queue:
        answer = target.tune_tcp("-q", 32, "--disconnect")
        assert [name.split()[0] for name in answer["disconnected"]] == [host.address]
        assert host.is_dropped() and queue.is_dropped()
    assert seen_by_a_new_host(subsystem)["queue_entries"] == 32


def test_no_host_ever_sees_half_of_a_change(live):
    target, subsystem = live
    settings = {128: 4096, 16: 16384}
    seen, done = set(), threading.Event()

    def keep_reconnecting():
        while not done.is_set():
            try:
                with Host(subsystem) as host:
                    while not done.is_set():
                        view = host.sees()
                        seen.add((view["queue_entries"], view["capsule_data"]))
            except (ConnectionError, Refused):
                pass

    with ThreadPoolExecutor(3) as pool:
        hosts = [pool.submit(keep_reconnecting) for _ in range(3)]
        try:
            for depth, capsule in list(settings.items()) * 30:
                seen_before = set(seen)
                values = {"max_queue_depth": depth, "in_capsule_data_size": capsule}
                target.rpc(SET, trtype="TCP", disconnect=True, **values)
                if (depth, capsule) not in seen_before:
                    wait_until(lambda view=(depth, capsule): view in seen, "a host to see it")
        finally:
            done.set()
    assert [host.result() for host in hosts] == [None] * 3
    assert seen == set(settings.items())


@pytest.fixture
def held_up(fresh):
    """A target, and a subsystem on which a host's read is outstanding for the next 2 s."""
    kinds = ["avg_read", "p99_read", "avg_write", "p99_write"]
    base = fresh.add_bdev("null")
    fresh.rpc(
        "bdev_delay_create", name="slow", base_bdev_name=base, **{f"{k}_latency": 0 for k in kinds}
    )
    subsystem = fresh.add_subsystem("slow")
    for kind in kinds[1::-1]:
        latency = {"latency_type": kind, "latency_us": 2_000_000}
        fresh.rpc("bdev_delay_update_latency", delay_bdev_name="slow", **latency)
    reads = fresh.iostat(base)["num_read_ops"]
    with Host(subsystem) as host, host.io_queue() as queue:
        queue.start_read()
        wait_until(lambda: fresh.iostat(base)["num_read_ops"] > reads, "the read to arrive")
        yield fresh, subsystem, host


DROP_AND_CHANGE = {"trtype": "TCP", "max_queue_depth": 32, "disconnect": True}


def test_a_host_that_arrives_during_a_change_waits_and_gets_the_new_values(held_up):
    target, subsystem, host = held_up
    with target.call_under_way(SET, DROP_AND_CHANGE) as response:
        assert host.is_dropped()
        assert seen_by_a_new_host(subsystem)["queue_entries"] == 32
        assert changes(response()["result"])["max_queue_depth"] == (128, 32, "applied")


def test_a_client_that_goes_away_does_no_harm(held_up, fio):
    target, subsystem, host = held_up
    with target.call_under_way(SET, DROP_AND_CHANGE):
        assert host.is_dropped()
    assert seen_by_a_new_host(subsystem)["queue_entries"] == 32
    assert changes(target.tune_tcp("-q", 64, "--disconnect"))["max_queue_depth"][:2] == (32, 64)
    verify_io(fio, target.add_subsystem())


def test_hosts_that_do_not_leave_in_time_leave_the_settings_as_they_were(held_up):
    target, subsystem, _ = held_up
    code, message = target.error(SET, {**DROP_AND_CHANGE, "timeout_ms": 100})
    assert code == codes.TIMED_OUT and "nothing was changed" in message
    assert seen_by_a_new_host(subsystem)["queue_entries"] == 128


def test_the_target_stops_cleanly_in_the_middle_of_a_change(held_up):
    target, subsystem, host = held_up
    with target.call_under_way(SET, DROP_AND_CHANGE):
        assert host.is_dropped()
        with Queue(subsystem):
            target.rpc("nvmf_tune_get_stats")
            assert target.stop() == 0


def test_options_that_spdk_reads_once_say_that_they_need_a_restart(live):
    target, _ = live
    once = {"buf_cache_size": 16, "c2h_success": False, "ack_timeout": 500}
    once |= {"num_shared_buffers": 1024} if HAS_UNITS else {}
    code, message = target.error(SET, {"trtype": "TCP", "abort_timeout_sec": 3, **once})
    assert code == codes.NEEDS_RESTART and "restart" in message
    assert set(re.findall(r"transports\.TCP\.(\w+)", message)) == set(once)
    assert target.transport()["abort_timeout_sec"] == 1


def test_ack_timeout_changes_while_there_is_no_listener(small, fio):
    small.rpc("nvmf_create_transport", trtype="TCP", ack_timeout=9000)
    for value in (5000, 20000):
        assert changes(small.tune_tcp("--ack-timeout", value))["ack_timeout"][1:] == (
            value,
            "applied",
        )
        assert small.transport()["ack_timeout"] == value
        subsystem = small.add_subsystem()
        verify_io(fio, subsystem)
        without_hosts(small)
        place = {"nqn": subsystem.nqn, "listen_address": subsystem.address}
        small.rpc("nvmf_subsystem_remove_listener", **place)


@pytest.mark.skipif(HAS_UNITS, reason="the second name came with SPDK 26.05")
def test_the_two_names_of_the_small_cache_are_one_option(small):
    assert changes(small.tune_tcp("--iobuf-small-cache-size", 16))["buf_cache_size"][1] == 16
    both = {"trtype": "TCP", "buf_cache_size": 8, "iobuf_small_cache_size": 8}
    assert "the same option" in small.error(SET, both | {"buf_cache_size": 4})[1]
    small.rpc(SET, **both)
    small.rpc("nvmf_create_transport", trtype="TCP")
    assert small.transport()["iobuf_small_cache_size"] == 8
