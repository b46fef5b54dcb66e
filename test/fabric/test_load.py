"""The sizes at which other engines hang or crash."""

import signal
import time

from fabric.checks import assert_in_place, under_way
from fabric.fabrics import extents, sparse_file
from fabric.places import LOOPBACK, over
from harness.fio import section
from harness.process import wait_until


def test_many_jobs_start_and_stop(fio, fabric):
    namespaces = [fabric.export_bdev("null") for _ in range(16)]
    job = {"stream_mix": "4k:randread:1", "iodepth": 4, "number_ios": 8, "numjobs": 4}
    jobs = [section("job", nvmf_target=one.uri, group_reporting=1, **job) for one in namespaces]
    for _ in range(5):
        group = fio.run(*jobs).group
        assert (group["jobs"], group["connections"], group["total"]["ios"]) == (64, 64, 64 * 8)
    assert [one.counters()["num_read_ops"] for one in namespaces] == [5 * 4 * 8] * 16


@over(LOOPBACK, "roce-spdk")
def test_1_mib_at_depth_128(fio, fabric):
    namespace = fabric.export()
    job = {"stream_mix": "1m:write:1", "iodepth": 128, "number_ios": 140, "verify": "crc32c"}
    run = fio.run(nvmf_target=namespace.uri, **job)
    assert run.job["iodepth_level"][">=64"] > 0
    assert namespace.counters()["bytes_read"] == 140 << 20
    assert_in_place(run, namespace.file)


def test_a_namespace_of_24_tb(fio, fabric):
    capacity = 24 * 10**12 >> 20 << 20
    namespace = fabric.export_bdev("null", size_mb=capacity >> 20)
    offsets = fio.folder / "offsets"
    run = fio.run(
        nvmf_target=namespace.uri,
        stream_mix="4k:randread:1",
        number_ios=2000,
        write_iolog=offsets,
    )
    assert run.group["namespaces"][0]["capacity"] == capacity
    lines = [line.split() for line in offsets.read_text().splitlines()]
    tenths = {int(line[-2]) * 10 // capacity for line in lines if "read" in line}
    assert tenths == set(range(10))
    assert namespace.counters()["num_read_ops"] == 2000


def test_block_numbers_beyond_32_bits_reach_the_target(fio, fabric):
    namespace = fabric.export(file=sparse_file(fio.folder, size_mb=3 << 20))
    mix = "4k:write:1:range=90-100%"
    run = fio.run(nvmf_target=namespace.uri, stream_mix=mix, number_ios=10, verify="crc32c")
    assert min(start for start, _ in extents(namespace.file)) > 512 << 32
    assert_in_place(run, namespace.file)


def test_thinking_longer_than_the_keep_alive(fio, fabric):
    rpc, namespace = fabric.target.rpc, fabric.export()
    old = rpc("nvmf_tune_get")["transports"]["TCP"]
    fabric.callback(
        rpc, "nvmf_tune_set_transport", trtype="TCP", kas=old["kas"], min_kato=old["min_kato"]
    )
    rpc("nvmf_tune_set_transport", trtype="TCP", kas=1, min_kato=100)
    job = {"nvmf_keep_alive": "1s", "thinktime": "3s", "thinktime_blocks": 60, "iodepth": 1}
    with under_way(fio, namespace, time_based=None, number_ios=70, **job) as run:
        run.wait()
    assert (run.status, run.group["errors"]) == (0, 0), run.stderr
    assert namespace.counters()["num_read_ops"] == 70

    # The witness that this target does drop a host that is silent for so long.
    with under_way(fio, namespace, nvmf_keep_alive="1s") as run:
        run.process.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        nqn = namespace.subsystem.nqn
        wait_until(lambda: not rpc("nvmf_subsystem_get_controllers", nqn=nqn), "the host's removal")
        assert time.monotonic() - began < 10
