"""The target's stages over RDMA, whose requests wait for buffers in another way than TCP's."""

import pytest

from fabric.fabrics import SharedTarget
from fabric.places import over
from streammix_rpc import latency
from vm import network

DISK_US = 400_000


@pytest.fixture(scope="module")
def shared_target():
    network.links()
    with SharedTarget("--wait-for-rpc") as target:
        target.start()
        # The bdev and accel layers' caches take 32 of these, which leaves enough for ten reads.
        target.rpc("nvmf_tune_apply", profile={"iobuf": {"large_pool_count": 72}})
        target.rpc("framework_start_init")
        target.rpc("framework_wait_init")
        options = {"io_unit_size": 16384, "buf_cache_size": 0, "max_srq_depth": 256}
        target.rpc("nvmf_create_transport", trtype="RDMA", max_io_size=65536, **options)
        yield target


@over("roce-spdk")
def test_too_few_buffers_are_told_from_the_disk_that_holds_them(fio, fabric):
    target = fabric.target
    bdev = target.add_slow_bdev(DISK_US)
    uri = target.add_subsystem(bdev, trtype="RDMA", host=fabric.host).uri()
    before = target.rpc("nvmf_tune_get_latency", keep_ms=600_000)
    fio.run(nvmf_target=uri, bs="64k", iodepth=16, number_ios=16)
    (reads,) = latency(before, target.rpc("nvmf_tune_get_latency")).requests
    spent = {stage.stage: stage.mean_us for stage in reads.stages}
    assert (reads.direction, reads.size, reads.ios) == ("read", 65536, 16)
    assert spent["target_buffers"] > DISK_US / 8  # six of the sixteen wait for a whole read
    assert spent["backend"] > DISK_US / 2
    counted, hz = target.iostat(bdev), target.rpc("bdev_get_iostat")["tick_rate"]
    mean_s = counted["read_latency_ticks"] / hz / counted["num_read_ops"]  # SPDK's own reads too
    assert reads.bdev_us == pytest.approx(mean_s * 1e6, rel=0.05)
