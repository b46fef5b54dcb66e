"""streammix_tgt as a child process, needing neither root nor hugepages."""

import itertools
import socket
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from streammix import native, processes, units
from streammix.errors import RunFailed
from streammix.plans.schema import Embedded, Profile
from streammix.targets.interfaces import listen_addresses
from streammix.targets.rpc import Rpc, RpcError
from streammix.watch import Stop

LOOPBACK = "127.0.0.1"
_START_LIMIT_S = 120
_BASE_MEMORY_MB = 768
# Each core keeps a cache of buffers, which SPDK's default pools cover for only a few.
_POOLS = {"small": (8192, 1024, 8 << 10), "large": (1024, 128, 132 << 10)}


def uris(spec: Embedded, host: str, ports: Sequence[int]) -> tuple[str, ...]:
    address = f"[{host}]" if ":" in host else host
    return tuple(
        f"nvme+tcp://{address}:{port}/{nqn}/1" for nqn in _subsystems(spec) for port in ports
    )


def _subsystems(spec: Embedded) -> list[str]:
    return [f"nqn.2016-06.io.spdk:cnode{n}" for n in range(1, spec.subsystems + 1)]


def _with_pools(profile: Profile, cores: int) -> Profile:
    counts = {
        f"{pool}_pool_count": max(least, per_core * cores)
        for pool, (least, per_core, _) in _POOLS.items()
    }
    return profile | {"iobuf": counts | profile.get("iobuf", {})}


def _memory_mb(spec: Embedded, profile: Profile) -> int:
    def whole(option: str, default: int) -> int:
        value = profile["iobuf"].get(option)
        return value if isinstance(value, int) and 0 < value < 1 << 24 else default

    pools = sum(
        whole(f"{pool}_pool_count", least) * whole(f"{pool}_bufsize", size)
        for pool, (least, _, size) in _POOLS.items()
    )
    data_mb = (spec.size_mb + 4) * spec.subsystems if spec.namespace == "malloc" else 0
    return _BASE_MEMORY_MB + (pools >> 20) + data_mb


class EmbeddedTarget:
    """`with EmbeddedTarget(spec) as target: target.start(...)`. Restarts keep its ports."""

    def __init__(
        self,
        spec: Embedded,
        host: str = LOOPBACK,
        port: int = 0,
        rpc_path: Path | None = None,
        stop: Stop | None = None,
    ) -> None:
        self._spec = spec
        self._stop = stop or Stop()
        self.addresses = listen_addresses(host)
        self._ports = _free_ports(host, [port] + [0] * (spec.listeners - 1))
        self._folder = tempfile.TemporaryDirectory(prefix="streammix-")
        self._log = (Path(self._folder.name) / "target.log").open("a+b")
        self._process: processes.Process | None = None
        path = rpc_path or Path(self._folder.name) / "rpc.sock"
        self.rpc = Rpc(path.absolute(), str(path), self._stop)
        self.uris = uris(spec, self.addresses[0], self._ports)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()
        self._folder.cleanup()

    def stop(self) -> None:
        """It holds nothing that outlasts it, so there is nothing to shut down in order."""
        if self._process:
            processes.kill(self._process)
            self._process = None
            self.rpc.socket.unlink(missing_ok=True)
            Path(f"{self.rpc.socket}.lock").unlink(missing_ok=True)

    def death(self) -> str | None:
        if self._process is None or self._process.poll() is None:
            return None
        said = processes.last_lines(self._log)
        return f"the embedded target ended with status {self._process.returncode}: {said}"

    def launch(self, cores: Sequence[int], profile: Profile) -> None:
        """Up to the point where it takes start-up options."""
        self.stop()
        memory_mb = _memory_mb(self._spec, _with_pools(profile, len(cores)))
        command: list[str | Path] = [native.target(), "--wait-for-rpc", "-r", self.rpc.socket]
        command += ["-m", f"[{units.cpu_list(cores)}]", "-s", str(memory_mb)]
        command += ["--no-huge", "--no-pci", "--disable-cpumask-locks", "--num-trace-entries", "0"]
        env = {"XDG_RUNTIME_DIR": self._folder.name, "STREAMMIX_TOUCH_MEMORY": "1"}
        self._process = processes.spawn(command, self._log, env=env)
        processes.wait_until(lambda: self.death() or self.rpc.answers(), _START_LIMIT_S, self._stop)
        if not self.rpc.answers():
            raise RunFailed(self.death() or "the embedded target does not answer")

    def start(self, cores: Sequence[int], profile: Profile) -> None:
        self.launch(cores, profile)
        try:
            self.rpc.call("nvmf_tune_apply", profile=_with_pools(profile, len(cores)))
            self.rpc.call("framework_start_init")
            self.rpc.call("nvmf_create_transport", trtype="TCP")
            for number, nqn in enumerate(_subsystems(self._spec)):
                self._add_subsystem(nqn, f"{self._spec.namespace}{number}")
        except RpcError as error:
            raise RpcError(self.death() or str(error), error.code) from error

    def _add_subsystem(self, nqn: str, bdev: str) -> None:
        spec, call = self._spec, self.rpc.call
        size = {"num_blocks": (spec.size_mb << 20) // spec.block_size}
        call(f"bdev_{spec.namespace}_create", name=bdev, block_size=spec.block_size, **size)
        call(
            "nvmf_create_subsystem", nqn=nqn, allow_any_host=True, ana_reporting=spec.listeners > 1
        )
        call("nvmf_subsystem_add_ns", nqn=nqn, namespace={"bdev_name": bdev})
        for host, port in itertools.product(self.addresses, self._ports):
            family = "IPv6" if ":" in host else "IPv4"
            listener = {"trtype": "TCP", "adrfam": family, "traddr": host, "trsvcid": str(port)}
            call("nvmf_subsystem_add_listener", nqn=nqn, listen_address=listener)


def _free_ports(host: str, ports: Sequence[int]) -> list[int]:
    """0 stands for any."""
    found = []
    with ExitStack() as probes:
        for port in ports:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            try:
                probe = probes.enter_context(socket.socket(family))
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((host, port))
            except (OSError, OverflowError) as error:
                raise RunFailed(f"cannot listen on {host}, port {port}: {error}") from error
            found.append(int(probe.getsockname()[1]))
    return found
