"""Whatever goes wrong, fio ends in time, says why once, and reports only what was really done."""

import re
import signal
import socket
import time

import pytest

from fabric.checks import under_way
from fabric.fabrics import RETRY_DELAY_S, extents, sparse_file
from fabric.places import EVERY, LOOPBACK, SPDK, over
from harness import paths
from harness.fio import section
from harness.process import wait_until
from harness.wire import Relay

TIMEOUT = 2
GRACE = 5
STARTUP = 10  # of fio in the guest
BLOCK = b"\xa5" * 4096
# Every write goes to a new block, so the namespace's file shows how many were really done.
WRITER = {
    "stream_mix": "4k:write:1",
    "buffer_pattern": "0xa5",
    "rate_iops": 500,
    "nvmf_io_timeout": f"{TIMEOUT}s",
}
# For runs that end while a thread still tries to connect.
SLOW_EXIT = [paths.SLOW_EXIT]
LOST = "connection.* lost"
SILENT = "timed out.*nvmf_io_timeout"


def lost_on(fabric):
    """Only on loopback does the host always hear that the connection is gone."""
    return f"{LOST}|{SILENT}" if fabric.link else LOST


def assert_honest(run, namespace):
    """The report claims no write that is not there, and hides none that is."""
    written = sum(data.count(BLOCK) for _, data in extents(namespace.file))
    done, errors = run.group["total"]["ios"], run.group["errors"]
    assert 0 < done <= written <= done + errors
    assert run.job["write"]["io_bytes"] == done * len(BLOCK)
    assert run.streams["4k:write"]["errors"] == errors


def assert_fails(run, namespace, cause, seconds=TIMEOUT + GRACE):
    run.wait(seconds)
    assert 0 < run.status < 128, run.stderr
    assert len(run.messages) == 1, run.stderr
    assert re.search(cause, run.messages[0]), run.stderr
    assert namespace.subsystem.nqn in run.messages[0]
    assert run.group["error"] in run.messages[0]
    assert run.group["errors"] > 0
    assert_honest(run, namespace)


def export_failing(fabric):
    """A namespace on an error bdev, and a function that fails its next writes."""

    def error_bdev(base):
        fabric.target.rpc("bdev_error_create", base_name=base)
        return f"EE_{base}"

    def fail(writes):
        fault = {"io_type": "write", "error_type": "failure", "num": writes}
        fabric.target.rpc("bdev_error_inject_error", name=namespace.subsystem.bdevs[0], **fault)

    namespace = fabric.export(through=error_bdev)
    return namespace, fail


def export_slow(fabric):
    """A namespace on a delay bdev, and a function that sets the seconds that a write takes."""

    def delay_bdev(base):
        none = {f"{which}_{io}_latency": 0 for which in ("avg", "p99") for io in ("read", "write")}
        return fabric.target.rpc("bdev_delay_create", base_bdev_name=base, name=f"D{base}", **none)

    def delay(seconds):
        change = {"delay_bdev_name": namespace.subsystem.bdevs[0], "latency_us": int(seconds * 1e6)}
        for kind in "p99_write", "avg_write":
            fabric.target.rpc("bdev_delay_update_latency", latency_type=kind, **change)

    namespace = fabric.export(through=delay_bdev)
    return namespace, delay


def wait_for_more_writes(run, namespace):
    goal = namespace.counters()["num_write_ops"] + 50
    wait_until(
        lambda: run.process.poll() is not None or namespace.counters()["num_write_ops"] > goal,
        "more writes",
    )
    assert run.status is None, run.stderr


@over(*SPDK)
def test_target_killed(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER) as run:
        fabric.target.kill()
        assert_fails(run, namespace, lost_on(fabric))


@over(*SPDK)
def test_target_frozen(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER) as run:
        fabric.target.freeze()
        assert_fails(run, namespace, SILENT)


def test_target_frozen_under_many_jobs(fio, fabric):
    namespace = fabric.export()
    many = {"numjobs": 8, "group_reporting": True, "nvmf_queue_pairs": 2}
    with under_way(fio, namespace, **WRITER | many) as run:
        fabric.target.freeze()
        run.wait(TIMEOUT + GRACE)
    assert run.status > 0
    assert len(run.messages) == 1, run.stderr
    assert run.group["errors"] > 0


@over(LOOPBACK, "roce-spdk")
def test_target_frozen_before_the_connection(fio, fabric):
    namespace = fabric.export()
    fabric.target.freeze()
    run = fio.start(nvmf_target=namespace.uri, nvmf_connect_timeout="2s", preload=SLOW_EXIT)
    run.wait(2 + GRACE + STARTUP * bool(fabric.link))
    assert run.status > 0
    assert len(run.messages) == 1, run.stderr
    assert "nvmf_connect_timeout" in run.messages[0]


@over("roce-spdk", "iwarp-spdk")
def test_nobody_listens(fio, fabric):
    subsystem = fabric.export().subsystem
    assert "listens" in fio.refusal(nvmf_target=subsystem.uri(port=subsystem.port ^ 1))


def test_a_pause_shorter_than_the_timeout_is_only_latency(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER | {"nvmf_io_timeout": "30s", "runtime": 2}) as run:
        fabric.target.freeze()
        time.sleep(0.7)
        fabric.target.thaw()
        run.wait()
    assert (run.status, run.group["errors"]) == (0, 0), run.stderr
    assert run.group["total"]["lat_us"]["max"] > 300_000
    assert_honest(run, namespace)


@over(LOOPBACK, "roce-spdk")
def test_target_restarted(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER) as run:
        fabric.target.kill()
        again = fabric.export_again(namespace)
        assert_fails(run, namespace, lost_on(fabric))
    assert again.counters()["num_write_ops"] == 0


@over(*SPDK)
def test_reconnect_rides_out_a_restart(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, nvmf_reconnect="60s", **WRITER) as run:
        began = time.monotonic()
        fabric.target.kill()
        again = fabric.export_again(namespace)
        wait_for_more_writes(run, again)
        longest = time.monotonic() - began
        run.process.send_signal(signal.SIGINT)
        run.wait(TIMEOUT + GRACE)
    assert run.group["error"] is None
    (outage,) = run.group["outages"]
    assert namespace.subsystem.nqn in outage["target"]
    assert 0 < outage["seconds"] < longest + 1
    assert outage["start_s"] + outage["seconds"] < run.group["runtime_s"]
    assert_honest(run, namespace)


def test_reconnect_after_cuts_loses_no_data(fio, fabric):
    namespace = fabric.export()
    verified = {"verify": "crc32c", "verify_state_save": 0, "time_based": None, "number_ios": 1000}
    job = WRITER | verified | {"buffer_pattern": None, "nvmf_reconnect": "60s"}
    job["nvmf_keep_alive"] = 0  # or the run would outlast the target's timer
    with (
        fabric.cable(namespace) as (uri, cut),
        under_way(fio, namespace, nvmf_target=uri, **job) as run,
    ):
        for _ in range(2):
            cut()
            wait_for_more_writes(run, namespace)
        run.wait()
    assert run.status == 0, run.stderr
    assert len(run.group["outages"]) == 2
    assert run.job["read"]["io_bytes"] == 1000 * len(BLOCK)


def test_reconnect_gives_up(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, nvmf_reconnect="1s", **WRITER) as run:
        fabric.target.kill()
        assert_fails(run, namespace, "nvmf_reconnect", seconds=1 + GRACE)


@pytest.mark.parametrize(("size_mb", "block_size"), [(255, 512), (256, 4096)])
def test_reconnect_refuses_a_namespace_of_another_shape(fio, fabric, size_mb, block_size):
    namespace, file = fabric.export(), sparse_file(fio.folder, size_mb)
    with under_way(fio, namespace, nvmf_reconnect="60s", **WRITER) as run:
        fabric.target.kill()
        stranger = fabric.export_again(namespace, file=file, block_size=block_size)
        assert_fails(run, namespace, "shrunk or has another block size")
    assert stranger.counters()["num_write_ops"] == 0


def test_reconnect_takes_a_new_namespace_that_is_large_enough(fio, fabric):
    namespace, file = fabric.export(), sparse_file(fio.folder, size_mb=512)
    with under_way(fio, namespace, nvmf_reconnect="60s", **WRITER) as run:
        fabric.target.kill()
        wait_for_more_writes(run, fabric.export_again(namespace, file=file))


@over(*EVERY)
def test_connection_cut(fio, fabric):
    namespace = fabric.export()
    with (
        fabric.cable(namespace) as (uri, cut),
        under_way(fio, namespace, nvmf_target=uri, **WRITER) as run,
    ):
        cut()
        assert_fails(run, namespace, lost_on(fabric))


@over("roce-kernel")
def test_many_connections_cut(fio, fabric):
    """Closing an RDMA connection waits a second for the other end."""
    namespace = fabric.export()
    many = {"nvmf_target": ",".join([namespace.uri] * 6), "nvmf_queue_pairs": 2, "iodepth": 12}
    with under_way(fio, namespace, **WRITER | many) as run, fabric.link.cut():
        run.wait(TIMEOUT + GRACE)
    assert run.status > 0
    assert len(run.messages) == 1, run.stderr
    assert run.group["connections"] == 12


@over(*EVERY)
def test_namespace_removed(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER) as run:
        fabric.remove(namespace)
        assert_fails(run, namespace, "(?i)invalid namespace|removed")


@over(*SPDK)
def test_nvme_error(fio, fabric):
    namespace, fail = export_failing(fabric)
    with under_way(fio, namespace, **WRITER) as run:
        fail(writes=100)
        assert_fails(run, namespace, "(?i)internal device error")
    assert "4k:write" in run.messages[0]


@over(LOOPBACK, "roce-spdk")
def test_continue_on_error(fio, fabric):
    namespace, fail = export_failing(fabric)
    fail(writes=7)
    run = fio.start(nvmf_target=namespace.uri, continue_on_error="all", number_ios=100, **WRITER)
    run.wait()
    assert len(run.messages) <= 1, run.stderr
    assert run.group["errors"] == run.job["total_err"] == 7
    assert run.group["total"]["ios"] == namespace.counters()["num_write_ops"] >= 93
    assert_honest(run, namespace)


def test_a_job_that_rides_out_faults_retries_five_times(fio, fabric):
    """After the delay that the target asks for, and so only if the host has let it ask."""
    namespace, fail = export_failing(fabric)
    fail(writes=7)
    job = WRITER | {"nvmf_reconnect": "1s", "continue_on_error": "all", "iodepth": 1}
    with Relay(namespace.subsystem) as relay:
        run = fio.start(nvmf_target=relay.uri(), number_ios=3, **job).wait()
    assert (run.group["errors"], run.group["retries"]) == (1, 5 + 1), run.stderr
    assert len(relay.commands) == run.group["total"]["ios"] + 7
    assert relay.commands[1].sent - relay.commands[0].completed >= RETRY_DELAY_S
    assert_honest(run, namespace)


def test_continue_on_error_does_not_spin_on_a_dead_target(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, continue_on_error="all", **WRITER) as run:
        fabric.target.kill()
        assert_fails(run, namespace, LOST)


@over(*SPDK)
def test_slow_io(fio, fabric):
    namespace, delay = export_slow(fabric)
    with under_way(fio, namespace, **WRITER) as run:
        delay(TIMEOUT + 1)
        assert_fails(run, namespace, SILENT)


def test_slow_io_within_the_timeout_is_only_latency(fio, fabric):
    namespace, delay = export_slow(fabric)
    delay(0.2)
    run = fio.run(nvmf_target=namespace.uri, iodepth=4, number_ios=8, **WRITER)
    assert run.group["total"]["lat_us"]["min"] >= 200_000
    assert_honest(run, namespace)


def test_a_fault_of_one_target_leaves_the_other_jobs_running(fio, fabric):
    namespace, healthy = fabric.export(), fabric.export()
    other = section("other", nvmf_target=healthy.uri, number_ios=600, new_group=True, **WRITER)
    with under_way(fio, namespace, other, **WRITER) as run:
        fabric.remove(namespace)
        run.wait()
    failed, finished = run.report["groups"]
    assert failed["errors"] > 0
    assert (finished["errors"], finished["error"]) == (0, None)
    assert finished["total"]["ios"] == healthy.counters()["num_write_ops"] == 600


def assert_interrupted(run, namespace, number):
    run.process.send_signal(number)
    run.wait(TIMEOUT + GRACE)
    assert run.status > 0
    assert f"terminating on signal {number}" in run.stdout
    assert len(run.messages) <= 1, run.stderr
    assert run.group["interrupted"]
    assert_honest(run, namespace)


each_signal = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"]
)


@each_signal
@over(LOOPBACK, "roce-spdk")
def test_signal(fio, fabric, number):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER) as run:
        assert_interrupted(run, namespace, number)
    assert run.group["errors"] == 0


@each_signal
@over(*SPDK)
def test_signal_while_frozen(fio, fabric, number):
    namespace = fabric.export()
    with under_way(fio, namespace, **WRITER) as run:
        fabric.target.freeze()
        time.sleep(0.5)  # for the queue to fill
        assert_interrupted(run, namespace, number)
    assert run.group["errors"] > 0


def test_signal_during_an_outage(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, nvmf_reconnect="60s", **WRITER) as run:
        fabric.target.kill()
        time.sleep(0.5)
        assert_interrupted(run, namespace, signal.SIGINT)
    assert len(run.group["outages"]) == 1


def test_signal_while_connecting(fio):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        uri = f"nvme+tcp://127.0.0.1:{silent.getsockname()[1]}/nqn.2016-06.io.spdk:silent/1"
        run = fio.start(nvmf_target=uri, nvmf_connect_timeout="100s", preload=SLOW_EXIT)
        with silent.accept()[0]:
            run.process.send_signal(signal.SIGINT)
            run.wait(GRACE)
    assert run.status > 0, run.stderr
    assert len(run.messages) == 1, run.stderr
    assert "interrupted while connecting" in run.messages[0]
