"""The daemons that stand for other hosts: fio servers, and an ssh server."""

import getpass
import os
import pwd
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import fio, paths
from harness.process import free_port, spawn, wait_until

HUB_ADDRESS = "192.0.2.1"


@contextmanager
def _daemon(command, **options):
    process = spawn(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        _kill_group(process)


def _kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _await_listener(process, port, what):
    table = Path(f"/proc/{process.pid}/net/tcp")
    wait_until(lambda: f":{port:04X} 00000000:0000 0A" in table.read_text(), what)


@dataclass
class FioServer:
    process: subprocess.Popen
    host: str
    port: int

    @property
    def name(self):
        return f"{self.host}:{self.port}"

    def kill(self):
        _kill_group(self.process)


@contextmanager
def fio_server(host="127.0.0.1", inside=()):
    """It works in /, so it finds no file of the command's by a relative name."""
    port = 8765 if inside else free_port()
    command = [*inside, paths.FIO, f"--server=ip:{host},{port}"]
    with _daemon(command, cwd="/", env=fio.environment(), stdout=subprocess.DEVNULL) as process:
        _await_listener(process, port, "the fio server")
        yield FioServer(process, host, port)


def can_make_networks():
    trial = ["unshare", "--net", "ip", "link", "add", "near", "type", "veth", "peer", "name", "far"]
    return subprocess.run(trial, capture_output=True).returncode == 0


@contextmanager
def _network():
    """Yields the pid that holds a new network namespace, and the words that enter it."""
    command = ["unshare", "--net", "sh", "-c", "ip link set lo up && echo && exec sleep infinity"]
    with _daemon(command, stdout=subprocess.PIPE) as holder, holder.stdout:
        assert holder.stdout.readline()
        yield holder.pid, ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]


def _ip(inside, *commands):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@contextmanager
def _cabled(count):
    """A hub with a cable to each of `count` hosts, all in network namespaces of their own.

    Yields the words that enter the hub, and each host's address and words.
    """
    with ExitStack() as stack:
        _, hub = stack.enter_context(_network())
        hosts = []
        for number in range(count):
            pid, leaf = stack.enter_context(_network())
            address, cable = f"192.0.2.{11 + number}", f"cable{number}"
            _ip(hub, f"link add {cable} type veth peer name {cable} netns {pid}")
            for inside, own, peer in (hub, HUB_ADDRESS, address), (leaf, address, HUB_ADDRESS):
                _ip(inside, f"address add {own} peer {peer} dev {cable}", f"link set {cable} up")
            hosts.append((address, leaf))
        yield hub, hosts


@contextmanager
def star(count):
    """Yields the words that enter a hub, and a fio server on each of its hosts."""
    with _cabled(count) as (hub, hosts), ExitStack() as stack:
        yield hub, [stack.enter_context(fio_server(*host)) for host in hosts]


@contextmanager
def ssh_star(count, folder):
    """Yields the words that enter a hub, its hosts as ssh:// addresses, and STREAMMIX_SSH.

    Host N keeps its cache in `folder`/N.
    """
    client = _ssh_keys(folder)
    with _cabled(count) as (hub, hosts), ExitStack() as stack:
        logins = [
            stack.enter_context(_sshd(folder, address, 2222, folder / str(number), inside))
            for number, (address, inside) in enumerate(hosts)
        ]
        yield hub, logins, client


def _ssh_keys(folder):
    """Makes a host's key and a user's. Returns a value for STREAMMIX_SSH."""
    for name in ("host", "user"):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
        subprocess.run(keygen, check=True)
    (folder / "known").write_text(f"* {(folder / 'host.pub').read_text()}")
    client = f"ssh -F none -i {folder}/user -oIdentitiesOnly=yes -oIdentityAgent=none"
    return f"{client} -oUserKnownHostsFile={folder}/known -oKexAlgorithms=curve25519-sha256"


@contextmanager
def _sshd(folder, address, port, cache, inside=()):
    sshd = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin")
    if not sshd:
        pytest.skip("sshd is not installed")
    if pwd.getpwuid(os.geteuid()).pw_shell.endswith(("nologin", "false")):
        pytest.skip("sshd does not let this account log in")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as its service does; root's sshd needs it
    options = [f"ListenAddress={address}:{port}", f"AuthorizedKeysFile={folder}/user.pub"]
    options += ["StrictModes=no", "PidFile=none", "PasswordAuthentication=no"]
    options += ["KbdInteractiveAuthentication=no", "LogLevel=ERROR"]
    options.append(f"SetEnv=HOME={folder} XDG_CACHE_HOME={cache}")
    command = [*inside, sshd, "-D", "-e", "-f", os.devnull, "-h", folder / "host"]
    with _daemon([*command, *(f"-o{option}" for option in options)]) as process:
        _await_listener(process, port, "sshd")
        yield f"ssh://{getpass.getuser()}@{address}:{port}"


@contextmanager
def ssh_server(folder):
    """On loopback, for one new key. Yields ssh://USER@HOST:PORT and a value for STREAMMIX_SSH."""
    client = _ssh_keys(folder)
    with _sshd(folder, "127.0.0.1", free_port(), folder / "0") as address:
        yield address, client
