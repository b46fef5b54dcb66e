"""Starts fio's server on ssh:// hosts, and lets their jobs begin together.

A server listens on a Unix socket in a private folder, which only its ssh connection leads to. It
lives until that connection's input ends, so it also ends when we are killed.
"""

import functools
import hashlib
import io
import re
import secrets
import shlex
import socket
import tarfile
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib import resources
from pathlib import Path
from subprocess import PIPE

from streammix import native, processes
from streammix.errors import RunFailed
from streammix.plans import job_files, places
from streammix.targets import ssh
from streammix.watch import Stop

# An sshd, such as a jump host's, begins to drop logins when ten are under way.
_LOGINS_AT_ONCE = 8
_COPY_LIMIT_S = 600
_END_LIMIT_S = 5
_SSH_FAILED = 255
_GATE_STAGES = 2


def engine_for(server: str | None) -> str:
    """The value of `ioengine` in a job file for this fio server."""
    path = str(native.engine())
    # The fio of a bundle, and that which we take to a host, know the engine by its name too.
    return path if job_files.can_hold(path) and not places.is_ssh(server) else "streammix"


@functools.cache
def _programs_key() -> str:
    stats = {name: path.stat() for name, path in native.fio_parts().items()}
    facts = sorted((name, stat.st_size, int(stat.st_mtime)) for name, stat in stats.items())
    return hashlib.sha256(repr(facts).encode() + native.engine().read_bytes()).hexdigest()[:16]


@functools.cache
def _programs_tar() -> bytes:
    with io.BytesIO() as data:
        with tarfile.open(fileobj=data, mode="w", dereference=True) as archive:
            for name, path in native.fio_parts().items():
                archive.add(path, name)
        return data.getvalue()


class _Login:
    """One ssh connection. server.sh runs at its other end."""

    def __init__(self, server: str, local: Path, gate: Path, stack: ExitStack) -> None:
        self._server, self._host = server, places.ssh_host(server)
        self._said = local.with_suffix(".out")
        self._log = stack.enter_context(self._said.open("a+b"))
        self._is_copying = False
        remote = f"/tmp/streammix-{secrets.token_hex(8)}"
        flags = ["-T", "-L", f"{local}:{remote}/fio", "-R", f"{remote}.gate:{gate}"]
        script = (resources.files(__package__) / "server.sh").read_text()
        # On one line, which the login shell passes on whichever shell it is.
        lines = [line.strip() for line in script.splitlines() if not line.startswith("#")]
        words = ["sh", "-c", " ".join(lines), "sh", remote, _programs_key()]
        command = [*ssh.command(flags, self._host), shlex.join(words)]
        self._process = processes.spawn(command, self._log, stdin=PIPE)
        stack.callback(processes.kill, self._process)

    def has_said(self, word: str) -> bool:
        """Raises if it never will."""
        status = self._process.poll()
        if f"streammix-{word}\n".encode() in self._said.read_bytes():
            return True
        if status == _SSH_FAILED:
            raise ssh.failure(self._host, self._log)
        if status is not None:
            cause = re.sub(r"streammix-(in|lacks)(; |$)", "", processes.last_lines(self._log))
            raise RunFailed(f"cannot start fio on {self._server}: {cause}")
        return False

    def wait(self, stop: Stop) -> None:
        if not processes.wait_until(lambda: self.has_said("in"), ssh.LOGIN_LIMIT_S, stop):
            raise ssh.failure(self._host, self._log)

    def is_ready(self) -> bool:
        if not self._is_copying and self.has_said("lacks"):
            self._is_copying = True
            threading.Thread(target=self._copy, args=[_programs_tar()], daemon=True).start()
        return self.has_said("ready")

    def _copy(self, data: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # ssh has ended, and its log says why
            self._process.stdin.write(b"%d\n" % len(data))
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def hang_up(self) -> None:
        assert self._process.stdin
        if b"streammix-ready\n" not in self._said.read_bytes():
            processes.kill(self._process)
        with suppress(OSError):
            self._process.stdin.close()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None


class Servers:
    """The fio servers of one start of fio on each host. They end with the stack."""

    def __init__(self, servers: Sequence[str | None], stack: ExitStack, stop: Stop) -> None:
        """Those that are not ssh:// run already, and None is this host."""
        self._stack = stack
        self._sockets: dict[str, Path] = {}
        self._waiting: list[socket.socket] = []
        self._openings = 0
        # Closed after the servers have ended, as an engine whose gate is gone goes on.
        self._engines = stack.enter_context(ExitStack())
        self._gate = stack.enter_context(socket.socket(socket.AF_UNIX))
        if remote := [server for server in servers if server and places.is_ssh(server)]:
            self._start(remote, stop)

    def _start(self, servers: Sequence[str], stop: Stop) -> None:
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="streammix-")))
        self._gate.bind(str(folder / "gate"))
        self._gate.listen(len(servers))
        self._gate.setblocking(False)
        self._sockets = {server: folder / str(n) for n, server in enumerate(servers)}
        logins: list[_Login] = []
        children = self._stack.enter_context(ExitStack())
        self._stack.callback(self._end, logins)
        for server, local in self._sockets.items():
            if len(logins) >= _LOGINS_AT_ONCE:
                logins[-_LOGINS_AT_ONCE].wait(stop)
            logins.append(_Login(server, local, folder / "gate", children))
        for login in logins:
            login.wait(stop)
        if not processes.wait_until(lambda: _are_ready(logins), _COPY_LIMIT_S, stop):
            raise RunFailed(f"copying fio to the hosts took over {_COPY_LIMIT_S} s")

    def _end(self, logins: Sequence[_Login]) -> None:
        """ssh stays until we have closed our end of each engine's connection."""
        for login in logins:
            login.hang_up()
        deadline = time.monotonic() + _END_LIMIT_S
        while not all(login.has_ended for login in logins) and time.monotonic() < deadline:
            self._note_engines()
            time.sleep(0.01)

    def _note_engines(self) -> None:
        """Those that have come to the gate, and those that are gone."""
        with suppress(BlockingIOError):
            while True:
                self._waiting.append(self._engines.enter_context(self._gate.accept()[0]))
        for engine in [engine for engine in self._waiting if not _is_connected(engine)]:
            self._waiting.remove(engine)
            engine.close()

    def client_flags(self, server: str | None) -> list[str]:
        """What makes our fio a client of this server."""
        if server in self._sockets:
            return [f"--client=sock:{self._sockets[server]}"]
        return [f"--client={server}"] if server else []

    def open_gate(self, running: Sequence[str | None]) -> None:
        """Lets the engines go on once those of all running hosts wait; see glue/gate.h."""
        if not self._sockets:
            return
        self._note_engines()
        if len(self._waiting) < sum(server in self._sockets for server in running):
            return
        for engine in self._waiting:
            with engine, suppress(OSError):  # that host's run fails by itself
                engine.send(b"\n")
        self._waiting.clear()
        self._openings += 1

    def holds_back(self, server: str | None) -> bool:
        """Whether its jobs cannot have begun. Until then, no signal reaches a server's engine."""
        return server in self._sockets and self._openings < _GATE_STAGES


def _is_connected(engine: socket.socket) -> bool:
    try:
        return bool(engine.recv(1, socket.MSG_DONTWAIT))
    except OSError as error:
        return isinstance(error, BlockingIOError)


def _are_ready(logins: Sequence[_Login]) -> bool:
    """Asks each, as that is what starts its copy."""
    return sum(login.is_ready() for login in logins) == len(logins)
