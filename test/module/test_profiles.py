"""Whole profiles: all or nothing, at start-up, and there and back."""

import json
from pathlib import Path

import pytest

import streammix_rpc as codes
from harness import paths
from harness.process import wait_until
from module.host import Host, seen_by_a_new_host
from module.tuning import HAS_UNITS, PROFILES, Tuned, changes, config_file, reactors, verify_io

WHOLE = {
    "format": 1,
    "iobuf": {"small_pool_count": 4095, "large_bufsize": 262144, "large_pool_count": 512},
    "sock": {"default_impl": "posix", "posix": {"enable_quickack": True}},
    "transports": {
        "TCP": {
            "max_queue_depth": 48,
            "max_io_size": 1 << 22,
            "io_unit_size": 262144,
            "acceptor_poll_rate": 2000,
            "control_msg_num": 64,
            "masked_oncs": ["nvmwzsv", "nvmcpys"],
            "disable_command_passthru": True,
        },
        "RDMA": {"max_srq_depth": 512},
    },
    "scheduler": {"cores": "1", "period": 200000, "load_limit": 33},
}


def assert_has_whole_profile(target, subsystem):
    assert target.rpc("sock_impl_get_options", impl_name="posix")["enable_quickack"]
    (iobuf,) = target.rpc("framework_get_config", name="iobuf")
    assert iobuf["params"].items() >= WHOLE["iobuf"].items()
    expected = {"queue_entries": 48, "max_transfer": 1 << 22, "write_zeroes": False}
    assert seen_by_a_new_host(subsystem).items() >= expected.items()
    assert target.rpc("framework_get_scheduler")["load_limit"] == 33
    wait_until(lambda: set(target.placement()[0]) == {1}, "the threads to be on core 1")


def test_a_whole_profile_works_under_wait_for_rpc_and_round_trips(waiting, fio):
    assert "scheduler" not in waiting.tune("nvmf_tune_get")
    statuses = {change["status"] for change in waiting.apply(WHOLE)["changes"]}
    assert statuses == ({"stored"} if HAS_UNITS else {"stored", "ignored"})
    waiting.rpc("framework_start_init")
    subsystem = waiting.add_subsystem()
    assert_has_whole_profile(waiting, subsystem)
    verify_io(fio, subsystem)

    profile = waiting.tune("nvmf_tune_get")
    with Host(subsystem) as host:
        again = waiting.apply(profile)["changes"]
        assert all(change["before"] == change["after"] for change in again)
        assert host.sees()
    with Tuned(*reactors(2), "--wait-for-rpc") as other:
        other.apply(profile)
        other.rpc("framework_start_init")
        assert_has_whole_profile(other, other.add_subsystem())
        assert other.tune("nvmf_tune_get") == profile


def test_a_whole_profile_works_from_a_configuration_file(tmp_path):
    with Tuned(*reactors(2), "-c", config_file(tmp_path / "target.json", WHOLE)) as target:
        assert_has_whole_profile(target, target.add_subsystem())


@pytest.mark.parametrize("way", ["load_config", "-c"])
def test_a_saved_configuration_brings_a_tuned_target_back(tmp_path, way):
    with Tuned(*reactors(2), "--wait-for-rpc") as target:
        target.apply(WHOLE)
        target.rpc("framework_start_init")
        subsystem = target.add_subsystem()
        target.tune_tcp("--in-capsule-data-size", 8192, "--masked-fuses", "fcws", "--kas", 30)
        profile, saved = target.tune("nvmf_tune_get"), target.tune("save_config")
    (tmp_path / "saved.json").write_text(json.dumps(saved))

    flags = ["-c", tmp_path / "saved.json"] if way == "-c" else ["--wait-for-rpc"]
    with Tuned(*reactors(2), *flags) as target:
        if way == "load_config":
            target.tune("load_config", stdin=json.dumps(saved))
        assert target.tune("nvmf_tune_get") == profile
        assert target.tune("save_config") == saved
        assert_has_whole_profile(target, subsystem)


@pytest.mark.parametrize("name", ["profile.json", "saved_config.json"])
def test_what_the_first_release_wrote_still_loads(waiting, name):
    """Both are its output for WHOLE."""
    path = Path(__file__).with_name("release") / name
    if name == "profile.json":
        waiting.tune("nvmf_tune_apply", path)
        waiting.rpc("framework_start_init")
    else:
        if "num_ssl_tickets" not in waiting.rpc("sock_impl_get_options", impl_name="ssl"):
            pytest.skip("SPDK's own entries in this file are those of Debian's fork")
        waiting.tune("load_config", stdin=path.read_text())
    assert_has_whole_profile(waiting, waiting.add_subsystem())
    assert waiting.tune("nvmf_tune_get")["transports"]["RDMA"] == {"max_srq_depth": 512}


def test_an_untuned_target_saves_what_the_stock_one_does(fresh):
    with Tuned(*reactors(2), program=paths.STOCK_TARGET) as stock:
        for target in (fresh, stock):
            target.rpc("nvmf_create_transport", trtype="TCP", acceptor_poll_rate=5000)
            target.rpc("framework_set_scheduler", name="dynamic")
        # Independent subsystems come in the order in which they were linked.
        ours, theirs = (
            {one["subsystem"]: one for one in target.tune("save_config")["subsystems"]}
            for target in (fresh, stock)
        )
        assert ours == theirs


def test_a_profile_changes_all_or_nothing_and_a_dry_run_shows_why(fresh):
    subsystem = fresh.add_subsystem()
    before = fresh.tune("nvmf_tune_get")
    good = {"scheduler": {"cores": "1"}, "transports": {"TCP": {"abort_timeout_sec": 4}}}
    late = {**good, "sock": {"posix": {"enable_quickack": True}}}
    deep = {**good, "transports": {"TCP": {"abort_timeout_sec": 4, "max_queue_depth": 64}}}
    with Host(subsystem) as host:
        for profile, option, status, code in [
            (late, "enable_quickack", "needs_restart", codes.NEEDS_RESTART),
            (deep, "max_queue_depth", "needs_no_hosts", codes.HOSTS_CONNECTED),
        ]:
            answer = fresh.apply(profile, "--dry-run")
            assert changes(answer)[option][2] == status
            assert changes(answer)["abort_timeout_sec"] == (1, 4, "ready")
            assert fresh.error("nvmf_tune_apply", {"profile": profile}) == (
                code,
                answer["obstacle"],
            )
        assert fresh.apply(deep, "--dry-run", "--disconnect")["obstacle"] is None
        assert fresh.tune("nvmf_tune_get") == before
        assert host.sees()

        fresh.apply(deep, "--disconnect")
    assert fresh.transport().items() >= deep["transports"]["TCP"].items()
    assert set(fresh.placement()[0]) == {1}


def test_pools_that_would_stop_the_target_are_refused(waiting):
    message = waiting.refusal("nvmf_tune_apply", PROFILES / "published-tcp.json")
    assert "the pools take 2367 MiB" in message and '"code": -12' in message
    times = 1 if HAS_UNITS else 2
    waiting.apply({"iobuf": {"small_pool_count": 768 * times, "large_pool_count": 96 * times}})
    waiting.rpc("framework_start_init")
    assert seen_by_a_new_host(waiting.add_subsystem())


@pytest.mark.parametrize("path", sorted(PROFILES.glob("*.json")), ids=lambda path: path.stem)
def test_a_shipped_profile_takes_effect(path, fio):
    profile = json.loads(path.read_text())
    with Tuned("--wait-for-rpc", memory_mb=3072 if "iobuf" in profile else 1024) as target:
        target.tune("nvmf_tune_apply", path)
        target.rpc("framework_start_init")
        subsystem = target.add_subsystem()
        asked = profile.get("transports", {}).get("TCP", {})
        if not HAS_UNITS and "buf_cache_size" in asked:
            asked["iobuf_small_cache_size"] = asked.pop("buf_cache_size")
            del asked["io_unit_size"], asked["num_shared_buffers"]
        assert target.transport().items() >= asked.items()
        name = profile.get("scheduler", {}).get("name", "static")
        assert target.rpc("framework_get_scheduler")["scheduler_name"] == name
        verify_io(fio, subsystem)
