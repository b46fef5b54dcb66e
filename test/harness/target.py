"""A real SPDK target with a private RPC socket, needing neither root nor hugepages."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import paths
from harness.process import free_port, spawn, wait_until

sys.path.append(str(paths.SPDK / "python"))
from spdk.rpc.client import JSONRPCClient, JSONRPCException

RpcError = JSONRPCException
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Subsystem:
    nqn: str
    trtype: str
    host: str
    port: int
    bdevs: tuple

    def uri(self, nsid=1, port=None):
        """`port` puts a relay in the target's place."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        base = f"nvme+{self.trtype.lower()}://{host}:{port or self.port}/{self.nqn}"
        return f"{base}/{nsid}" if nsid else base

    @property
    def address(self):
        """As SPDK's RPCs take it."""
        family = "IPv6" if ":" in self.host else "IPv4"
        place = {"traddr": self.host, "trsvcid": str(self.port)}
        return {"trtype": self.trtype, "adrfam": family, **place}

    @property
    def trid(self):
        """As spdk_nvme_perf takes it."""
        pairs = {**self.address, "subnqn": self.nqn}
        return " ".join(f"{key}:{value}" for key, value in pairs.items())


class Target:
    """`with Target() as target:`. It runs on the last CPU unless `args` has -m or --lcores."""

    def __init__(self, *args, program=None, memory_mb=1024, hugepages=False):
        self.folder = Path(tempfile.mkdtemp(prefix="streammix-"))  # short, for the socket
        self.socket = self.folder / "rpc.sock"
        self.log = self.folder / "target.log"
        program = program or (paths.TARGET if paths.TARGET.exists() else paths.STOCK_TARGET)
        self.command = [program, "-r", self.socket, "-s", memory_mb, *args]
        self.command += ["--no-pci", "--disable-cpumask-locks"]
        if not hugepages:
            self.command += ["--no-huge"]
        if not {"-m", "--lcores"} & set(args):
            self.command += ["-m", f"[{max(os.sched_getaffinity(0))}]"]
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        """It is killed, as SPDK spends a second on clearing its pools."""
        if self.process:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        self.socket.unlink(missing_ok=True)
        with self.log.open("a") as log:
            env = {**os.environ, "XDG_RUNTIME_DIR": str(self.folder)}
            self.process = spawn(self.command, stdout=log, stderr=log, env=env, cwd=self.folder)
        wait_until(self._answers, "the target's RPC socket")
        if "--wait-for-rpc" not in self.command:
            self.rpc("framework_wait_init")

    def _answers(self):
        assert self.process.poll() is None, f"the target ended:\n{self.log.read_text()}"
        try:
            return self.socket.exists() and self.rpc("spdk_get_version")
        except (RpcError, OSError):
            return False

    def stop(self):
        """Returns the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            return self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def rpc(self, method, /, **params):
        with JSONRPCClient(str(self.socket), timeout=120) as client:
            return client.call(method, params)

    def add_bdev(self, kind="malloc", size_mb=64, block_size=512, **options):
        """`kind` is malloc or null. Returns the bdev's name."""
        options.setdefault("name", f"{kind}{next(_numbers)}")
        blocks = (size_mb << 20) // block_size
        return self.rpc(f"bdev_{kind}_create", num_blocks=blocks, block_size=block_size, **options)

    def add_slow_bdev(self, microseconds):
        """A null bdev on which every I/O takes so long."""
        kinds = ("avg_read", "avg_write", "p99_read", "p99_write")
        delays = {f"{kind}_latency": microseconds for kind in kinds}
        base = self.add_bdev("null")
        return self.rpc("bdev_delay_create", base_bdev_name=base, name=f"slow_{base}", **delays)

    def add_subsystem(self, *bdevs, trtype="TCP", host="127.0.0.1", port=None, **options):
        """A listening subsystem with these bdevs as namespaces 1, 2, ...; by default a new one."""
        if trtype not in {t["trtype"] for t in self.rpc("nvmf_get_transports")}:
            self.rpc("nvmf_create_transport", trtype=trtype)
        options.setdefault("nqn", f"nqn.2016-06.io.spdk:cnode{next(_numbers)}")
        options.setdefault("allow_any_host", True)
        bdevs = bdevs or (self.add_bdev(),)
        made = Subsystem(options["nqn"], trtype, host, port or free_port(host), bdevs)
        self.rpc("nvmf_create_subsystem", **options)
        for bdev in bdevs:
            self.rpc("nvmf_subsystem_add_ns", nqn=made.nqn, namespace={"bdev_name": bdev})
        self.rpc("nvmf_subsystem_add_listener", nqn=made.nqn, listen_address=made.address)
        return made

    def iostat(self, bdev):
        """The target's own counters: num_read_ops, bytes_written, num_unmap_ops, ..."""
        return next(one for one in self.rpc("bdev_get_iostat")["bdevs"] if one["name"] == bdev)
