"""A target's RPC socket, on this host or through ssh."""

import select
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from socket import socket as Socket
from typing import Any

from spdk.rpc.client import JSONRPCClient, JSONRPCException

from streammix import processes
from streammix.errors import RunFailed
from streammix.plans.places import is_uri, ssh_arguments
from streammix.targets import ssh
from streammix.watch import Stop

_CALL_LIMIT_S = 60
_STOP_GRACE_S = 2


class RpcError(RunFailed):
    """`code` is the target's, or None if it gave no answer."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Rpc:
    """Each call connects anew, so a restart of the target does no harm."""

    socket: Path
    name: str
    stop: Stop = field(default_factory=Stop)

    def call(self, method: str, limit_s: float = _CALL_LIMIT_S, /, **params: Any) -> Any:
        try:
            client = JSONRPCClient(str(self.socket), timeout=limit_s)
        except JSONRPCException as error:
            raise RpcError(f"no target listens at {self.name}") from error
        try:
            with closing(client.sock):
                client.send(method, params)
                self._wait(client.sock, limit_s)
                answer = client.recv()
        except (JSONRPCException, OSError) as error:
            raise RpcError(f"the target at {self.name} did not answer {method}") from error
        if "error" in answer:
            raise RpcError(f"{method}: {answer['error']['message']}", answer["error"]["code"])
        return answer["result"]

    def _wait(self, line: Socket, limit_s: float) -> None:
        """A new request to stop leaves a frozen target only a moment to answer."""
        deadline, requests = time.monotonic() + limit_s, self.stop.requests
        while not select.select([line], [], [], processes.POLL_S)[0]:
            if self.stop.is_due or self.stop.requests > requests:
                deadline = min(deadline, time.monotonic() + _STOP_GRACE_S)
            if time.monotonic() > deadline:
                raise TimeoutError

    def answers(self) -> bool:
        with suppress(RpcError):
            return bool(self.call("spdk_get_version", 5))
        return False

    def cores(self) -> list[int]:
        return sorted(core["lcore"] for core in self.call("framework_get_reactors")["reactors"])


@contextmanager
def connect(address: str, stop: Stop) -> Iterator[Rpc]:
    if not is_uri(address):
        yield Rpc(Path(address).absolute(), address, stop)
        return
    host, path = ssh_arguments(address)
    with (
        tempfile.TemporaryDirectory(prefix="streammix-") as folder,
        tempfile.TemporaryFile("a+b") as log,
    ):
        socket = Path(folder) / "rpc.sock"
        login = processes.spawn(ssh.command(["-N", "-L", f"{socket}:{path}"], host), log)
        try:
            processes.wait_until(
                lambda: socket.exists() or login.poll() is not None, ssh.LOGIN_LIMIT_S, stop
            )
            if not socket.exists():
                raise ssh.failure(host, log)
            yield Rpc(socket, address, stop)
        finally:
            processes.kill(login)
