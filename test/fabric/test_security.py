"""Host NQNs, TLS and DH-HMAC-CHAP: the target lets in only who it should, and no key gets out."""

import base64
import hashlib
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from fabric.checks import assert_in_place, run_verified, under_way
from fabric.places import EVERY, SPDK, over
from harness.fio import section
from harness.process import free_port
from harness.wire import Relay

ALICE, BOB = (f"nqn.2014-08.org.example:{name}" for name in ("alice", "bob"))
TLS, CHAP = "NVMeTLSkey-1:01", "DHHC-1:00"
TLS_HANDSHAKE = b"\x16\x03"
SHORT = {"stream_mix": "4k:randread:1", "number_ios": 10}


@dataclass(frozen=True)
class Key:
    path: Path
    secret: bytes
    encoded: str


@pytest.fixture
def make_key(tmp_path):
    """Keys in the NVMe specification's interchange formats."""

    def make(kind, name):
        secret = hashlib.sha256(name.encode()).digest()
        encoded = base64.b64encode(secret + zlib.crc32(secret).to_bytes(4, "little")).decode()
        path = tmp_path / f"{name}.key"
        path.touch(0o600)
        path.write_text(f"{kind}:{encoded}:")
        return Key(path, secret, encoded)

    return make


def admit(fabric, namespace, host, **keys):
    """Let a host in. The keywords are nvmf_subsystem_add_host's, with Keys as values."""
    names = {use: f"{namespace.file.name}-{key.path.stem}" for use, key in keys.items()}
    for use, key in keys.items():
        fabric.target.rpc("keyring_file_add_key", name=names[use], path=str(key.path))
    fabric.target.rpc("nvmf_subsystem_add_host", nqn=namespace.subsystem.nqn, host=host, **names)


def export_with_tls(fabric, **keys):
    """A namespace that only a host of `keys` reaches, and only through TLS."""
    namespace = fabric.export(only_for="nqn.2014-08.org.example:nobody")
    secure = replace(namespace.subsystem, port=free_port())
    listener = {"listen_address": secure.address, "secure_channel": True}
    fabric.target.rpc("nvmf_subsystem_add_listener", nqn=secure.nqn, **listener)
    for name, key in keys.items():
        admit(fabric, namespace, f"nqn.2014-08.org.example:{name}", psk=key)
    return replace(namespace, uri=secure.uri(), subsystem=secure)


def export_with_chap(fabric, **keys):
    namespace = fabric.export(only_for=BOB)
    admit(fabric, namespace, ALICE, **keys)
    return namespace


def assert_no_trace_of(folder, *keys):
    """Neither fio's output, nor its errors, nor a report has any 12 characters of a key."""
    outputs = [path.read_text(errors="replace") for path in folder.glob("run*")]
    assert outputs
    for key in keys:
        for text in key.encoded, key.secret.hex():
            pieces = [text[at : at + 12] for at in range(len(text) - 11)]
            assert not any(piece in output for piece in pieces for output in outputs)


@over(*EVERY)
def test_host_nqn_per_job(fio, fabric):
    namespaces = {host: fabric.export(only_for=host) for host in (ALICE, BOB)}
    fio.run(
        *(
            section("job", nvmf_target=namespace.uri, nvmf_hostnqn=host, **SHORT)
            for host, namespace in namespaces.items()
        )
    )
    assert [one.counters()["num_read_ops"] for one in namespaces.values()] == [10, 10]


def test_two_hosts_of_one_subsystem_are_two_controllers(fio, fabric):
    namespace = fabric.export()
    bob = section("bob", nvmf_target=namespace.uri, nvmf_hostnqn=BOB, time_based=1, runtime=100)
    with under_way(fio, namespace, bob, nvmf_hostnqn=ALICE):
        seen = fabric.target.rpc("nvmf_subsystem_get_controllers", nqn=namespace.subsystem.nqn)
    assert sorted(controller["hostnqn"] for controller in seen) == [ALICE, BOB]


def test_a_host_that_is_not_on_the_list_is_told_so(fio, fabric):
    namespace = fabric.export(only_for=ALICE)
    message = fio.refusal(nvmf_target=namespace.uri, nvmf_hostnqn=BOB, **SHORT)
    assert BOB in message
    assert "allow" in message


def test_tls(fio, fabric, make_key, tmp_path):
    key = make_key(TLS, "alice")
    namespace = export_with_tls(fabric, alice=key)
    job = {"nvmf_hostnqn": ALICE, "nvmf_tls_key": key.path}
    with Relay(namespace.subsystem) as relay:
        assert_in_place(run_verified(fio, nvmf_target=relay.uri(), **job), namespace.file)
    assert [one.first_bytes[:2] for one in relay.connections] == [TLS_HANDSHAKE] * 2
    reads = SHORT | {"stream_mix": "128k:read:1"}
    run = fio.run(args=["--debug=all"], nvmf_target=namespace.uri, **job, **reads)
    assert run.group["reads_copied"]
    assert_no_trace_of(tmp_path, key)


def test_tls_key_per_job(fio, fabric, make_key):
    keys = {name: make_key(TLS, name) for name in ("alice", "bob")}
    namespace = export_with_tls(fabric, **keys)
    job = {"nvmf_target": namespace.uri, **SHORT}
    fio.run(
        section("alice", nvmf_hostnqn=ALICE, nvmf_tls_key=keys["alice"].path, **job),
        section("bob", nvmf_hostnqn=BOB, nvmf_tls_key=keys["bob"].path, **job),
    )
    assert namespace.counters()["num_read_ops"] == 20


def test_tls_with_the_wrong_key_or_none(fio, fabric, make_key, tmp_path):
    key, wrong = make_key(TLS, "alice"), make_key(TLS, "wrong")
    namespace = export_with_tls(fabric, alice=key)
    job = {"nvmf_target": namespace.uri, "nvmf_hostnqn": ALICE, "nvmf_connect_timeout": "2s"}
    assert "nvmf_tls_key" in fio.refusal(nvmf_tls_key=wrong.path, **job)
    assert "nvmf_tls_key" in fio.refusal(**job)
    assert namespace.counters()["num_read_ops"] == 0
    assert_no_trace_of(tmp_path, key, wrong)


@over(*SPDK)
def test_dhchap(fio, fabric, make_key, tmp_path):
    host, controller = make_key(CHAP, "host"), make_key(CHAP, "controller")
    namespace = export_with_chap(fabric, dhchap_key=host, dhchap_ctrlr_key=controller)
    keys = {"nvmf_dhchap_key": host.path, "nvmf_dhchap_ctrlr_key": controller.path}
    with under_way(fio, namespace, nvmf_hostnqn=ALICE, **keys) as run:
        queues = fabric.target.rpc("nvmf_subsystem_get_qpairs", nqn=namespace.subsystem.nqn)
        run.process.terminate()
        run.wait()
    assert [queue["auth"]["state"] for queue in queues] == ["completed"] * 2
    assert run.group["errors"] == 0
    assert_no_trace_of(tmp_path, host, controller)


def test_dhchap_with_a_wrong_key_or_none(fio, fabric, make_key, tmp_path):
    host, controller, wrong = (make_key(CHAP, name) for name in ("host", "controller", "wrong"))
    namespace = export_with_chap(fabric, dhchap_key=host, dhchap_ctrlr_key=controller)
    job = {"nvmf_target": namespace.uri, "nvmf_hostnqn": ALICE, **SHORT}
    for keys in (
        {},
        {"nvmf_dhchap_key": wrong.path},
        {"nvmf_dhchap_key": host.path, "nvmf_dhchap_ctrlr_key": wrong.path},
    ):
        assert "nvmf_dhchap_key" in fio.refusal(**job, **keys), keys
    assert namespace.counters()["num_read_ops"] == 0
    assert_no_trace_of(tmp_path, host, controller, wrong)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_key_file_as_an_editor_saves_it(fio, fabric, make_key, tmp_path, ending):
    key = make_key(CHAP, "host")
    namespace = export_with_chap(fabric, dhchap_key=key)
    saved = tmp_path / "saved.key"
    saved.touch(0o600)
    saved.write_bytes(key.path.read_bytes() + ending.encode())
    fio.run(nvmf_target=namespace.uri, nvmf_hostnqn=ALICE, nvmf_dhchap_key=saved, **SHORT)
    assert namespace.counters()["num_read_ops"] == 10


@pytest.mark.parametrize(("option", "kind"), [("nvmf_tls_key", TLS), ("nvmf_dhchap_key", CHAP)])
def test_a_bad_key_file_is_named_and_not_shown(fio, fabric, make_key, tmp_path, option, kind):
    job = {"nvmf_target": fabric.export().uri, **SHORT}
    assert "missing.key" in fio.refusal(**job, **{option: tmp_path / "missing.key"})
    key = make_key(f"not-{kind}", "damaged")
    assert "damaged.key" in fio.refusal(**job, **{option: key.path})
    assert_no_trace_of(tmp_path, key)


def test_a_key_in_place_of_its_file_is_refused_and_not_repeated(fio, fabric, make_key):
    key = make_key(CHAP, "host")
    run = fio.start(nvmf_target=fabric.export().uri, nvmf_dhchap_key=key.path.read_text()).wait()
    assert run.status > 0
    assert "file" in run.messages[0]
    assert key.encoded[:12] not in run.stderr + run.stdout
