"""The tuning RPCs on the RDMA transport, as hosts see their effect."""

import json
from pathlib import Path

import pytest

from fabric.checks import assert_in_place, run_verified, under_way
from fabric.fabrics import SharedTarget
from fabric.places import over
from harness.process import wait_until
from harness.target import RpcError
from vm import guest, network, nvmet

STORED = {"max_queue_depth": 32, "in_capsule_data_size": 8192, "max_srq_depth": 128}


@pytest.fixture(scope="module")
def shared_target():
    network.links()
    with SharedTarget("-m", "0x3") as target:
        target.start()
        target.rpc("nvmf_tune_set_transport", trtype="RDMA", **STORED)
        target.rpc("nvmf_tune_set_scheduler", cores="0")
        target.rpc("nvmf_create_transport", trtype="RDMA", max_queue_depth=128)
        yield target


@pytest.fixture(autouse=True)
def _settings_restored(shared_target):
    before = shared_target.rpc("nvmf_tune_get")
    yield
    shared_target.rpc("nvmf_tune_apply", profile=before, disconnect=True)


def tune(fabric, **options):
    return fabric.target.rpc("nvmf_tune_set_transport", trtype="RDMA", **options)


def seen_by_the_kernel(namespace):
    """The target's limits, as the kernel's initiator learns them."""
    with nvmet.connect(namespace.subsystem) as device:
        identity = json.loads(guest.run("nvme", "id-ctrl", "-o", "json", device))
        (controller,) = Path("/sys/block", device.name, "device").glob("nvme[0-9]")
        return {
            "max_queue_depth": identity["maxcmd"],
            "in_capsule_data_size": identity["ioccsz"] * 16 - 64,
            "max_io_size": 4096 << identity["mdts"],
            "io_queues": int((controller / "queue_count").read_text()) - 1,
        }


# Over siw, the kernel's initiator gets no answer from SPDK's stock target either.
@over("roce-spdk")
def test_transport_options(fio, fabric):
    namespace = fabric.export()
    seen = seen_by_the_kernel(namespace)
    assert seen == {
        "max_queue_depth": 32,
        "in_capsule_data_size": 8192,
        "max_io_size": 131072,
        "io_queues": 2,
    }

    tune(fabric, max_queue_depth=64, max_io_size=32768, max_io_qpairs_per_ctrlr=1)
    assert seen_by_the_kernel(namespace) == seen | {
        "max_queue_depth": 64,
        "max_io_size": 32768,
        "io_queues": 1,
    }

    run = run_verified(fio, nvmf_target=namespace.uri)
    assert_in_place(run, namespace.file)
    counters = namespace.counters()
    assert counters["num_write_ops"] > run.job["write"]["total_ios"], "128k writes were not split"


@over("iwarp-spdk")
def test_no_io_unit_size_loses_the_end_of_a_write(fio, fabric):
    """siw fills only the first buffer of an RDMA read, and SPDK's unit is a sixth of a write."""
    namespace = fabric.export()
    assert_in_place(run_verified(fio, nvmf_target=namespace.uri), namespace.file)

    (change,) = tune(fabric, io_unit_size=32768)["changes"]
    assert (change["after"], "one RDMA read" in change["note"]) == (131072, True)
    with pytest.raises(RpcError, match="the end of a write would be lost"):
        tune(fabric, max_io_size=262144)


@over("roce-spdk", "iwarp-spdk")
def test_tuning_under_load(fio, fabric):
    rpc, namespace = fabric.target.rpc, fabric.export()

    def core(number):
        return rpc("nvmf_tune_get_stats")["cores"][number]

    with under_way(fio, namespace, iodepth=16, nvmf_reconnect="60s") as run:
        with pytest.raises(RpcError, match=fabric.link.initiator.address):
            tune(fabric, max_queue_depth=48)
        with pytest.raises(RpcError, match="restart"):
            tune(fabric, max_srq_depth=64)
        assert tune(fabric, abort_timeout_sec=7)["changes"][0]["status"] == "applied"

        for number in 1, 0:
            rpc("nvmf_tune_set_scheduler", cores=str(number))
            assert (core(number)["io_qpairs"], core(1 - number)["io_qpairs"]) == (1, 0)
            before = core(number)["ios"]
            wait_until(lambda n=number, b=before: core(n)["ios"] > b + 20, "I/O on that core")

        profile = {"transports": {"RDMA": {"max_queue_depth": 48}}}
        assert rpc("nvmf_tune_apply", profile=profile, disconnect=True)["disconnected"]
        before = namespace.counters()["num_read_ops"]
        wait_until(lambda: namespace.counters()["num_read_ops"] > before + 20, "I/O after it")
        run.process.terminate()
        run.wait()
    assert (run.group["error"], len(run.group["outages"])) == (None, 1)
    assert rpc("nvmf_tune_get")["transports"]["RDMA"]["max_queue_depth"] == 48


@over("roce-spdk", "iwarp-spdk")
def test_the_adaptive_scheduler_naps_beside_rdma_connections(fio, fabric):
    rpc, namespace = fabric.target.rpc, fabric.export()

    def core():
        return rpc("nvmf_tune_get_stats")["cores"][0]

    rpc("nvmf_tune_set_scheduler", name="adaptive", cores="0", latency_us=1000)
    assert_in_place(run_verified(fio, nvmf_target=namespace.uri), namespace.file)
    with under_way(fio, namespace, stream_iops=20) as run:
        wait_until(lambda: "RDMA" in (core()["reason"] or ""), "RDMA as the reason for short naps")
        before = core()
        wait_until(lambda: core()["naps"] > before["naps"] + 20, "naps")
        wait_until(lambda: core()["ios"] > before["ios"] + 20, "I/O between them")
        run.process.terminate()
        run.wait()
    assert (run.group["error"], run.group["outages"]) == (None, [])
