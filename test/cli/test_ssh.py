"""--client ssh://, with a real sshd on each of two hosts in network namespaces."""

import itertools
import os
import re
import shutil
import signal
import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

import pytest

from cli import servers
from cli.driver import READS
from harness.process import wait_until
from harness.target import Target
from streammix.plans import places
from streammix.runner import fio
from streammix.runner.servers import Servers
from streammix.watch import Stop

_ports = itertools.count(4420)


def listener():
    return {"host": servers.HUB_ADDRESS, "port": next(_ports)}


@dataclass
class Lab:
    folder: Path
    hosts: list
    target: Target
    options: dict

    def namespaces(self):
        """A --client flag for each host, and the bdevs behind them."""
        bdevs = [self.target.add_bdev("null") for _ in self.hosts]
        uris = [self.target.add_subsystem(b, **listener()).uri() for b in bdevs]
        return [f"--client={h}={uri}" for h, uri in zip(self.hosts, uris, strict=True)], bdevs

    def fio_processes(self):
        """The folder in /proc of each process that runs a host's copy of fio."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "exe").readlink().is_relative_to(self.folder):
                    found.append(process)
        return found


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not servers.can_make_networks():
        pytest.skip("needs network namespaces")
    folder = tmp_path_factory.mktemp("hosts")
    with servers.ssh_star(2, folder) as (hub, hosts, ssh):
        target = Target("--interrupt-mode")
        target.command = [*hub, *target.command]
        with target:
            options = {"inside": hub, "env": {**os.environ, "STREAMMIX_SSH": ssh}}
            yield Lab(folder, hosts, target, options)
    shutil.rmtree(folder)


def test_hosts_get_fio_and_wait_for_the_slowest(streammix, lab):
    """The second host's target stands still until the first has had time to run to its end."""
    (flag, _), (bdev, _) = lab.namespaces()
    slow = Target("--interrupt-mode")
    slow.command = [*lab.options["inside"], *slow.command]
    with slow:
        uri = slow.add_subsystem(**listener()).uri()
        slow.process.send_signal(signal.SIGSTOP)
        flags = [flag, f"--client={lab.hosts[1]}={uri}", "--runtime", "200ms"]
        before = lab.target.iostat(bdev)["num_read_ops"]
        running = streammix.start("run", READS, *flags, **lab.options)
        nqn = flag.split("/")[-2]
        running.wait_for(
            lambda: lab.target.rpc("nvmf_subsystem_get_controllers", nqn=nqn), "a host"
        )
        time.sleep(0.5)
        assert lab.target.iostat(bdev)["num_read_ops"] == before
        slow.process.send_signal(signal.SIGCONT)
        done = running.ended()
    assert [host["name"] for host in done.point["hosts"]] == lab.hosts
    assert all(host["total"]["ios"] for host in done.point["hosts"])
    assert len(list(lab.folder.glob("[01]/streammix/hosts/*"))) == 2
    assert lab.fio_processes() == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_a_server_has_no_port_and_ends_with_the_command(streammix, lab, ending):
    flags, bdevs = lab.namespaces()
    running = streammix.start("run", READS, "--runtime", "280", *flags, **lab.options)
    running.wait_for(lambda: all(lab.target.iostat(b)["num_read_ops"] > 100 for b in bdevs), "I/O")
    folders = set()
    for process in lab.fio_processes():
        tables = [(process / "net" / name).read_text().splitlines() for name in ("tcp", "tcp6")]
        sockets = [line.split() for table in tables for line in table]
        assert [int(s[1][-4:], 16) for s in sockets if s[3] == "0A"] == [2222]
        folders.add(Path(re.search("sock:([^\0]+)", (process / "cmdline").read_text())[1]).parent)
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700, 0o700]

    running.process.send_signal(ending)
    running.ended(1 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not lab.fio_processes(), "the servers to end", 60)
    wait_until(lambda: not any(map(Path.exists, folders)), "their folders to go", 60)


def test_ctrl_c_does_not_wait_for_hosts_that_have_not_begun(streammix, lab):
    (flag, _), _ = lab.namespaces()
    with ExitStack() as stack:
        lab.target.process.send_signal(signal.SIGSTOP)
        stack.callback(lab.target.process.send_signal, signal.SIGCONT)
        running = streammix.start("run", READS, flag, **lab.options)
        running.wait_for(lambda: len(lab.fio_processes()) > 2, "a server's connection and its job")
        running.process.send_signal(signal.SIGINT)
        running.process.wait(8)  # hosts that have begun get 10 s
    running.ended(1)
    assert lab.fio_processes() == []


def test_discover_asks_from_the_host(streammix, lab):
    subsystem = lab.target.add_subsystem(**listener())
    done = streammix("discover", subsystem.uri(), "--client", lab.hosts[0], "--json", **lab.options)
    assert subsystem.nqn in done.stdout


def test_a_host_that_cannot_be_reached_is_named(streammix, lab):
    absent = lab.hosts[0].replace(":2222", ":2223")
    flags = ["--target", "null://1g", "--client", lab.hosts[1], "--client", absent]
    done = streammix("run", READS, *flags, status=1, **lab.options)
    assert "ssh to 192.0.2.11 failed" in done.stderr
    assert "refused" in done.stderr
    wait_until(lambda: not lab.fio_processes(), "the other's server to end", 60)


def test_a_login_that_refuses_is_quoted(streammix):
    """As root's does on a cloud's images, on its standard output."""
    env = {**os.environ, "STREAMMIX_SSH": "sh -c 'echo Please log in as admin; exit 142'"}
    done = streammix("run", READS, "--client=ssh://127.0.0.1=null://1g", status=1, env=env)
    assert "ssh://127.0.0.1: Please log in as admin" in done.stderr


def test_a_host_that_died_at_the_gate_does_not_stand_in_for_a_slow_one(monkeypatch):
    login = Mock(**{"return_value.is_ready.return_value": True})
    monkeypatch.setattr("streammix.runner.servers._Login", login)
    names = ["ssh://dead", "ssh://quick", "ssh://slow"]
    with ExitStack() as stack:
        hosts = Servers(names, stack, Stop())
        dead, quick, slow = (stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in names)
        gate = str(login.call_args.args[2])
        dead.connect(gate)
        quick.connect(gate)
        dead.close()
        hosts.open_gate(names[1:])
        with pytest.raises(BlockingIOError):
            quick.recv(1, socket.MSG_DONTWAIT)
        slow.connect(gate)
        hosts.open_gate(names[1:])
        assert [one.recv(1, socket.MSG_DONTWAIT) for one in (quick, slow)] == [b"\n"] * 2


def test_a_lost_connection_is_told_by_its_host(monkeypatch, tmp_path):
    login = Mock(**{"return_value.is_ready.return_value": True})
    monkeypatch.setattr("streammix.runner.servers._Login", login)
    client = tmp_path / "client"
    client.write_text('#!/bin/sh\necho "client: host=${3#*sock:} disconnected"; exit 1')
    client.chmod(0o700)
    monkeypatch.setattr("streammix.native.fio", lambda: client)
    jobs = {places.Initiator("ssh://lab1", ("null://1g",)): tmp_path / "job.fio"}
    (outcome,) = fio.run(jobs, tmp_path, Mock(), Stop(), read_only=True)
    assert outcome.error == "the connection to ssh://lab1 was lost"


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("ssh://lab1", ["--", "lab1"]),
        ("ssh://me@lab1:2200/", ["-p", "2200", "-l", "me", "--", "lab1"]),
        ("ssh://me@corp@[::1]:22", ["-p", "22", "-l", "me@corp", "--", "::1"]),
    ],
)
def test_addresses(address, words):
    assert places.ssh_host(places.parse_client(f"{address}=null://1g").server) == words


@pytest.mark.parametrize("address", ["ssh://", "ssh://-oX", "ssh://a/b", "ssh://a:b", "tcp://a"])
def test_bad_addresses(address):
    with pytest.raises(ValueError, match="is not ssh://"):
        places.parse_client(address)
