"""Ways to reach a namespace, and options of the connection, each seen from the other side."""

import socket

import pytest

from fabric.checks import (
    assert_counted,
    assert_in_place,
    run_mix,
    run_verified,
    sockets_of,
    under_way,
)
from fabric.places import EVERY, LOOPBACK, SPDK, over
from harness.wire import Relay

SHORT = {"stream_mix": "4k:randread:1", "number_ios": 10}
SO_ZEROCOPY = 60


@over(*EVERY)
def test_discovery(fio, fabric):
    namespace = fabric.export()
    fio.run(nvmf_target=fabric.discovery_uri(namespace), **SHORT)
    assert namespace.counters()["num_read_ops"] == 10


def test_discovery_of_several_subsystems_lists_them(fio, fabric):
    namespaces = fabric.export(), fabric.export()
    message = fio.refusal(nvmf_target=fabric.discovery_uri(namespaces[0]), **SHORT)
    assert all(namespace.subsystem.nqn in message for namespace in namespaces)


def test_discovery_shows_a_host_only_its_own_subsystem(fio, fabric):
    hosts = [f"nqn.2014-08.org.example:{name}" for name in ("alice", "bob")]
    namespaces = [fabric.export(only_for=host) for host in hosts]
    fio.run(nvmf_target=fabric.discovery_uri(namespaces[0]), nvmf_hostnqn=hosts[1], **SHORT)
    assert [one.counters()["num_read_ops"] for one in namespaces] == [0, 10]


def test_host_name(fio, fabric):
    namespace = fabric.export()
    fio.run(nvmf_target=namespace.uri.replace("127.0.0.1", "localhost"), **SHORT)
    assert namespace.counters()["num_read_ops"] == 10


@pytest.mark.parametrize("spelling", ["::1", "0000:0000:0000:0000:0000:0000:0000:0001"])
def test_ipv6(fio, fabric, spelling):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 on loopback")
    fabric.host = "::1"
    namespace = fabric.export()
    run = run_mix(fio, nvmf_target=namespace.uri.replace("::1", spelling))
    assert_counted(run, namespace.counters())


@over(*SPDK)
def test_queue_pairs(fio, fabric):
    namespace = fabric.export()
    with under_way(fio, namespace, nvmf_queue_pairs=3) as run:
        queues = fabric.target.rpc("nvmf_subsystem_get_qpairs", nqn=namespace.subsystem.nqn)
        run.process.terminate()
        run.wait()
    assert sorted(queue["qid"] for queue in queues) == [0, 1, 2, 3]
    assert run.group["connections"] == 3
    assert run.group["total"]["ios"] == namespace.counters()["num_read_ops"]


def test_queue_pairs_share_the_io(fio, fabric):
    with Relay(fabric.export().subsystem) as relay:
        fio.run(nvmf_target=relay.uri(), nvmf_queue_pairs=3, **SHORT | {"number_ios": 30})
    assert [len(connection.commands) for connection in relay.io_connections] == [10, 10, 10]


def assert_digests(fio, fabric, header, data):
    """The target checks them, so verified data shows that they are right."""
    namespace = fabric.export()
    with Relay(namespace.subsystem) as relay:
        digests = {"nvmf_header_digest": header, "nvmf_data_digest": data}
        assert_in_place(run_verified(fio, nvmf_target=relay.uri(), **digests), namespace.file)
    (connection,) = relay.io_connections
    assert (connection.header_digest, connection.data_digest) == (header, data)


@over(LOOPBACK, "tcp-kernel")
def test_digests(fio, fabric):
    assert_digests(fio, fabric, header=1, data=1)


@pytest.mark.parametrize(("header", "data"), [(1, 0), (0, 1)])
def test_one_digest_alone(fio, fabric, header, data):
    assert_digests(fio, fabric, header, data)


def is_zero_copy(connection):
    return connection.getsockopt(socket.SOL_SOCKET, SO_ZEROCOPY)


@over("tcp-kernel")  # SPDK never uses zero copy on loopback
def test_zero_copy(fio, fabric):
    namespace = fabric.export()
    for wanted in 0, 1:
        job = {"stream_mix": "64k:write:1", "nvmf_sock_impl": "posix", "nvmf_zero_copy": wanted}
        with under_way(fio, namespace, **job) as run:
            assert any(sockets_of(run.process, is_zero_copy)) == wanted
    namespace = fabric.export()
    run = run_verified(fio, nvmf_target=namespace.uri, nvmf_zero_copy=1)
    assert run.group["send"] == "zero_copy"
    assert_in_place(run, namespace.file)


def test_socket_implementation(fio, fabric):
    job = {"nvmf_target": fabric.export().uri, **SHORT}
    fio.run(nvmf_sock_impl="posix", **job)
    message = fio.refusal(nvmf_sock_impl="carrier-pigeon", **job)
    assert "carrier-pigeon" in message
    assert "posix" in message


@over("roce-spdk", "roce-kernel")  # siw ignores it
def test_type_of_service(fio, fabric):
    namespace = fabric.export()
    with fabric.link.counting("ip tos 0x68 0xfc") as marked_packets:
        fio.run(nvmf_target=namespace.uri, nvmf_rdma_tos=0x68, **SHORT)
        assert marked_packets() >= 10


FORMATS = {
    "extended": {"md_size": 8, "md_interleave": True},
    "protected": {"md_size": 8, "md_interleave": True, "dif_type": 1},
}


@pytest.mark.parametrize("form", FORMATS)
def test_metadata(fio, fabric, form):
    namespace = fabric.export_bdev("malloc", **FORMATS[form])
    job = {"rw": "randwrite", "bsrange": "512-256k", "size": "2m", "verify": "crc32c"}
    run = fio.run(nvmf_target=namespace.uri, iodepth=4, **job)
    written = run.job["write"]["io_bytes"]
    assert namespace.counters()["bytes_written"] == written // 512 * 520 > 0
