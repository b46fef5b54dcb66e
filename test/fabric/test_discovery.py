"""What a star finds: behind every listener, on port 8009, through referrals, and with TLS."""

import itertools
import os
from dataclasses import replace
from uuid import uuid4

import pytest

from fabric.fabrics import DISCOVERY_NQN
from fabric.places import over
from fabric.test_security import ALICE, TLS, make_key  # noqa: F401
from harness.process import free_port
from harness.target import Subsystem, Target
from harness.wire import Relay
from vm import nvmet

JOB = {"stream_mix": "4k:randwrite:1", "number_ios": 12, "iodepth": 4}
NQN = "nqn.2016-06.io.spdk:cluster"
_hosts = itertools.count(1)


@pytest.fixture(scope="module")
def two_targets():
    with Target("--interrupt-mode") as one, Target("--interrupt-mode") as other:
        for target in one, other:
            target.rpc("nvmf_create_transport", trtype="TCP")
        yield one, other


@pytest.fixture
def nodes(two_targets):
    yield two_targets
    for target in two_targets:
        for one in target.rpc("nvmf_get_subsystems"):
            if one["nqn"] != DISCOVERY_NQN:
                target.rpc("nvmf_delete_subsystem", nqn=one["nqn"])
        for one in target.rpc("nvmf_discovery_get_referrals"):
            target.rpc(
                "nvmf_discovery_remove_referral", address=one["address"], subnqn=one["subnqn"]
            )


@pytest.fixture
def host():
    """A loopback address of this test's own, so that its port 8009 is too."""
    pid = os.getpid()
    return f"127.{1 + pid // 250 % 250}.{pid % 250}.{next(_hosts)}"


def listen(target, subsystem, **options):
    where = {"nqn": subsystem.nqn, "listen_address": subsystem.address}
    target.rpc("nvmf_subsystem_add_listener", **where, **options)
    return subsystem


def serve_discovery(target, host, port=None):
    return listen(target, Subsystem(DISCOVERY_NQN, "TCP", host, port or free_port(host), ()))


def at(listener, path):
    return f"nvme+tcp://{listener.host}:{listener.port}/{path}"


def paths_of(run):
    return [[path["address"] for path in one["paths"]] for one in run.group["namespaces"]]


def writes(target, subsystem):
    return target.iostat(subsystem.bdevs[0])["num_write_ops"]


class WithoutDiscovery(Relay):
    """A port that knows no discovery subsystem, as those of Ceph's gateway."""

    def tamper_with_host(self, chunk):
        chunk[:] = bytes(chunk).replace(b"express.discovery", b"express.discoverx")


def test_a_cluster_with_a_volume_on_each_node(fio, nodes):
    """One NQN and one NSID. The first node's log lists the second's listener."""
    first, second = (node.add_subsystem(node.add_bdev("null"), nqn=NQN) for node in nodes)
    nodes[0].rpc("nvmf_discovery_add_referral", address=second.address, subnqn=NQN)
    for uri in at(first, "*"), first.uri("*"):
        assert paths_of(fio.run(nvmf_target=uri, **JOB)) == [[first.uri()], [second.uri()]]
    assert (writes(nodes[0], first), writes(nodes[1], second)) == (12, 12)


def test_a_named_subsystem_by_way_of_port_8009(fio, nodes, host):
    node = nodes[0]
    first = node.add_subsystem(node.add_bdev("null"), host=host)
    second = listen(node, replace(first, port=free_port(host)))
    node.add_subsystem(node.add_bdev("null"), host=host)
    job = JOB | {"nvmf_multipath": "failover"}
    service = serve_discovery(node, host, 8009)
    run = fio.run(nvmf_target=at(service, f"{first.nqn}/*"), **job)
    assert [sorted(one) for one in paths_of(run)] == [sorted([first.uri(), second.uri()])]
    with WithoutDiscovery(first) as port:
        (paths,) = paths_of(fio.run(nvmf_target=port.uri("*"), **job))
        assert sorted(paths) == sorted([port.uri(), first.uri(), second.uri()])
        listener = {"nqn": DISCOVERY_NQN, "listen_address": service.address}
        node.rpc("nvmf_subsystem_remove_listener", **listener)
        run = fio.run(nvmf_target=port.uri("*"), **job)
    assert paths_of(run) == [[port.uri()]]
    assert "any other listeners of it are unknown" in run.stderr


def test_referrals_are_followed_once_each(fio, nodes, host):
    """The two refer to each other, and the first also to a port where nothing listens."""
    near, far = (node.add_subsystem(node.add_bdev("null"), host=host) for node in nodes)
    dead = replace(far, port=free_port(host))
    with Relay(far) as service:
        for one in replace(far, port=service.port), dead:
            nodes[0].rpc("nvmf_discovery_add_referral", address=one.address)
            nodes[1].rpc("nvmf_discovery_add_referral", address=one.address)
        nodes[1].rpc("nvmf_discovery_add_referral", address=near.address)
        run = fio.run(nvmf_target=at(near, "*"), **JOB)
    assert len(service.connections) == 1
    assert paths_of(run) == [[near.uri()], [far.uri()]]
    assert f"a referral to nvme+tcp://{host}:{service.port} led to {far.uri()}" in run.stderr
    assert f"left out {dead.uri(None).removesuffix(far.nqn)}" in run.stderr


@over("tcp-kernel")
def test_linuxs_target_names_its_other_ports_by_referrals(fio, fabric):
    one, other = fabric.export(), fabric.export()
    with (
        nvmet.referral(one.subsystem, other.subsystem),
        nvmet.referral(other.subsystem, one.subsystem),
    ):
        run = fio.run(nvmf_target=at(one.subsystem, "*"), nvmf_connect_timeout="60s", **JOB)
    assert paths_of(run) == [[one.uri], [other.uri]]
    assert [each.counters()["num_write_ops"] for each in (one, other)] == [6, 6]


def test_a_listener_that_is_down_becomes_a_path(fio, nodes, host):
    node = nodes[0]
    up = node.add_subsystem(node.add_bdev("null"), node.add_bdev("null"), host=host)
    down = replace(up, port=free_port(host))
    node.rpc("nvmf_discovery_add_referral", address=down.address, subnqn=up.nqn)
    run = fio.run(nvmf_target=at(up, "*"), nvmf_multipath="failover", **JOB)
    assert paths_of(run) == [[up.uri(nsid), down.uri(nsid)] for nsid in (1, 2)]
    assert [path["connected"] for path in run.group["namespaces"][0]["paths"]] == [True, False]


def test_tls_behind_a_plain_discovery_port(fio, nodes, host, make_key):  # noqa: F811
    node, key = nodes[0], make_key(TLS, "alice")
    secure = Subsystem(NQN, "TCP", host, free_port(host), (node.add_bdev("null"),))
    node.rpc("keyring_file_add_key", name=(name := str(uuid4())), path=str(key.path))
    node.rpc("nvmf_create_subsystem", nqn=NQN)
    node.rpc("nvmf_subsystem_add_ns", nqn=NQN, namespace={"bdev_name": secure.bdevs[0]})
    node.rpc("nvmf_subsystem_add_host", nqn=NQN, host=ALICE, psk=name)
    listen(node, secure, secure_channel=True)
    service, job = serve_discovery(node, host), JOB | {"nvmf_hostnqn": ALICE}
    assert "set nvmf_tls_key" in fio.refusal(nvmf_target=at(service, "*"), **job)
    plain = node.add_subsystem(node.add_bdev("null"), host=host)
    for path in "*", f"{NQN}/*", "":
        run = fio.run(nvmf_target=at(service, path), nvmf_tls_key=key.path, **job)
        assert paths_of(run) == [[secure.uri()]]
        assert ("it has no TLS" in run.stderr) == (path == "*")
    assert (writes(node, secure), writes(node, plain)) == (36, 0)
