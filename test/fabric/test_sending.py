"""How TCP connections send: their congestion control, and by reference or by copy."""

import platform
import signal
import socket
from functools import partial

import pytest

from fabric.checks import assert_in_place, run_verified, sockets_of, under_way
from fabric.places import over
from harness import seccomp
from harness.process import spawn, wait_until
from harness.wire import Relay

WRITES = {"stream_mix": "128k:write:1", "number_ios": 20}
VMSPLICE = {"x86_64": 278, "aarch64": 75}


def congestion_of(connection):
    name = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16)
    return name.rstrip(b"\0").decode()


def test_congestion_control(fio, fabric):
    """Any user may choose Reno. The admin connection keeps the system's."""
    namespace = fabric.export()
    with socket.socket() as fresh:
        usual = congestion_of(fresh)
    assert fio.run(nvmf_target=namespace.uri, **WRITES).group["congestion"] == usual
    with under_way(fio, namespace, nvmf_congestion="reno", nvmf_queue_pairs=2) as run:
        found = sockets_of(run.process, congestion_of)
        run.process.send_signal(signal.SIGINT)
        assert run.wait().group["congestion"] == "reno"
    assert sorted(found) == sorted([usual, "reno", "reno"])
    message = fio.refusal(nvmf_target=namespace.uri, nvmf_congestion="pigeon", **WRITES)
    assert "nvmf_congestion=pigeon: the kernel has no such" in message


@pytest.mark.parametrize(
    ("options", "send"),
    [
        ({}, "splice"),
        ({"nvmf_header_digest": 1, "nvmf_data_digest": 1, "nvmf_queue_pairs": 2}, "splice"),
        ({"nvmf_splice": "off"}, "copy"),
        ({"nvmf_queue_pairs": 9}, "copy"),
    ],
    ids=str,
)
def test_data_arrives_whichever_way_it_is_sent(fio, fabric, options, send):
    namespace = fabric.export()
    run = run_verified(fio, nvmf_target=namespace.uri, **options)
    assert run.group["send"] == send
    assert_in_place(run, namespace.file)


@over("tcp-kernel")
def test_a_network_gets_copies_unless_asked(fio, fabric):
    for splice, send in (None, "copy"), ("on", "splice"):
        namespace = fabric.export()
        run = run_verified(fio, nvmf_target=namespace.uri, nvmf_splice=splice)
        assert run.group["send"] == send
        assert_in_place(run, namespace.file)


def test_where_splicing_is_denied_it_copies(fio, fabric, monkeypatch):
    deny = partial(seccomp.deny, [VMSPLICE[platform.machine()]])
    job = {"nvmf_target": fabric.export().uri, **WRITES}
    monkeypatch.setattr("harness.fio.spawn", partial(spawn, preexec_fn=deny))
    assert fio.run(**job).group["send"] == "copy"
    assert "cannot splice here" in fio.refusal(nvmf_splice="on", **job)


def test_spliced_writes_outlast_a_full_socket_and_a_cut(fio, target):
    subsystem = target.add_subsystem(target.add_bdev(size_mb=16))
    job = {"stream_mix": "128k:randwrite:1,8k:randwrite:9", "iodepth": 128}
    job |= {"time_based": True, "runtime": 3}
    job |= {"stream_check": 1, "nvmf_reconnect": "30s", "nvmf_fence": "silence"}
    with Relay(subsystem, delay=0.002) as relay:
        run = fio.start(nvmf_target=relay.uri(), **job)
        wait_until(lambda: len(relay.commands) > 200, "the first writes")
        relay.cut()
        run.wait()
    assert run.status == 0, run.stderr
    assert (run.group["send"], len(run.group["outages"])) == ("splice", 1)
    check = run.group["check"]
    assert (check["writes"] > 200, check["unchecked"], check["faults"]) == (True, 0, [])
