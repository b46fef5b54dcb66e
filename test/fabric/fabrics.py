"""A fabric is a transport to a target. Its namespaces lie in files, which tests read directly."""

import itertools
import json
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from harness import paths
from harness.process import free_port
from harness.target import Subsystem, Target
from harness.wire import Relay
from vm import guest, nvmet

DISCOVERY_NQN = "nqn.2014-08.org.nvmexpress.discovery"
DIRECTIONS = {
    "read": ("num_read_ops", "bytes_read"),
    "write": ("num_write_ops", "bytes_written"),
    "trim": ("num_unmap_ops", "bytes_unmapped"),
}
RETRY_DELAY_S = 0.1
COUNTERS = {name for pair in DIRECTIONS.values() for name in pair}
_numbers = itertools.count(1)


@dataclass
class Namespace:
    """`counters()` has the target's counts since the start, under SPDK's names."""

    uri: str
    file: Path | None
    counters: Callable
    subsystem: Subsystem
    uuid: str | None = None


def since_now(counters):
    """Turns a function that reads counters into one that gives their growth."""
    first = counters()
    return lambda: {key: n - first[key] for key, n in counters().items() if key in COUNTERS}


def extents(path):
    """The offset and content of each part of a sparse file that has been written."""
    with path.open("rb", buffering=0) as file:
        end = 0
        while True:
            try:
                start = file.seek(end, os.SEEK_DATA)
            except OSError:
                return
            end = file.seek(start, os.SEEK_HOLE)
            yield start, os.pread(file.fileno(), end - start, start)


def sparse_file(folder, size_mb=256):
    file = folder / f"disk{next(_numbers)}"
    with file.open("wb") as opened:
        opened.truncate(size_mb << 20)
    return file


class SharedTarget(Target):
    """streammix_tgt for a file's tests. It starts when first needed, and again after a kill."""

    def __init__(self, *args):
        super().__init__(*args, hugepages=guest.INSIDE, memory_mb=512 if guest.INSIDE else 1024)
        # With the default, 8192 bits, an emulated processor authenticates for many seconds.
        call = {"method": "nvmf_set_config", "params": {"dhchap_dhgroups": ["ffdhe2048"]}}
        delay = {"method": "nvmf_set_crdt", "params": {"crdt1": round(RETRY_DELAY_S * 10)}}
        calls = [call, delay]
        config = self.folder / "config.json"
        config.write_text(json.dumps({"subsystems": [{"subsystem": "nvmf", "config": calls}]}))
        self.command += ["-c", config]

    def __enter__(self):
        return self

    @property
    def alive(self):
        return self.process is not None and self.process.poll() is None

    def revive(self):
        if not self.alive:
            self.start()
            if guest.INSIDE:
                profile = json.loads((paths.TEMPLATES / "targets/rdma.json").read_text())
                self.rpc("nvmf_tune_apply", profile=profile)
                self.rpc("nvmf_tune_set_transport", trtype="RDMA", max_srq_depth=256)
                self.rpc("nvmf_create_transport", trtype="RDMA")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Fabric(ExitStack):
    """`link` is the guest's cable, or None on loopback. Leaving it takes its namespaces away."""

    def __init__(self, link, folder):
        super().__init__()
        self.link, self.folder = link, folder
        self.trtype = link.trtype if link else "TCP"
        self.host = link.target.address if link else "127.0.0.1"

    @contextmanager
    def cable(self, namespace):
        """Yields a URI of the namespace, and a function that cuts the connections made to it."""
        with ExitStack() as stack:
            if self.link:
                yield namespace.uri, lambda: stack.enter_context(self.link.cut())
            else:
                relay = stack.enter_context(Relay(namespace.subsystem))
                yield relay.uri(), relay.cut


class SpdkFabric(Fabric):
    def __init__(self, link, folder, target):
        super().__init__(link, folder)
        self.target = target
        self.callback(self._clear)
        target.revive()

    def export(
        self,
        only_for=None,
        through=None,
        file=None,
        port=None,
        nqn=None,
        block_size=512,
        uuid=None,
        **options,
    ):
        """`only_for` is the one host let in. `through(bdev)` puts another bdev above the file's."""
        file = file or sparse_file(self.folder)
        uuid = uuid or str(uuid4())
        aio = {"filename": str(file), "block_size": block_size, "fallocate": True}
        bdev = self.target.rpc("bdev_aio_create", name=file.name, uuid=uuid, **aio)
        top = through(bdev) if through else bdev
        counters = self._counters(bdev)
        subsystem = self.target.add_subsystem(
            top,
            trtype=self.trtype,
            host=self.host,
            port=port or free_port(self.host),
            nqn=nqn or f"nqn.2016-06.io.spdk:{file.name}",
            allow_any_host=not only_for,
            **options,
        )
        if only_for:
            self.target.rpc("nvmf_subsystem_add_host", nqn=subsystem.nqn, host=only_for)
        return Namespace(subsystem.uri(), file, counters, subsystem, uuid)

    def export_bdev(self, kind, **options):
        """A namespace on a null or malloc bdev, and so without a file."""
        bdev = self.target.add_bdev(kind, **options)
        subsystem = self.target.add_subsystem(bdev)
        return Namespace(subsystem.uri(), None, self._counters(bdev), subsystem)

    def _counters(self, bdev):
        self.target.rpc("bdev_wait_for_examine")  # which reads a new bdev
        return since_now(lambda: self.target.iostat(bdev))

    def export_again(self, namespace, **changes):
        """Start a killed target, with a namespace at its old place."""
        self.target.revive()
        old = namespace.subsystem
        same = {"file": namespace.file, "port": old.port, "nqn": old.nqn, "uuid": namespace.uuid}
        return self.export(**same | changes)

    def discovery_uri(self, namespace):
        service = replace(namespace.subsystem, nqn=DISCOVERY_NQN, port=free_port(self.host))
        listener = {"nqn": DISCOVERY_NQN, "listen_address": service.address}
        self.target.rpc("nvmf_subsystem_add_listener", **listener)
        self.callback(self.target.rpc, "nvmf_subsystem_remove_listener", **listener)
        return service.uri(None).removesuffix(f"/{DISCOVERY_NQN}")

    def remove(self, namespace):
        self.target.rpc("nvmf_subsystem_remove_ns", nqn=namespace.subsystem.nqn, nsid=1)

    def _clear(self):
        if self.target.alive:
            self.target.thaw()
            for subsystem in self.target.rpc("nvmf_get_subsystems"):
                if subsystem["nqn"] != DISCOVERY_NQN:
                    self.target.rpc("nvmf_delete_subsystem", nqn=subsystem["nqn"])


class KernelFabric(Fabric):
    def export(self, only_for=None):
        file = sparse_file(self.folder)
        device = self.enter_context(nvmet.loop_device(file))
        subsystem = self.enter_context(nvmet.export(device, self.link, only_for))
        return Namespace(
            subsystem.uri(), file, since_now(lambda: nvmet.block_counters(device)), subsystem
        )

    def discovery_uri(self, namespace):
        return namespace.subsystem.uri(None).removesuffix(f"/{namespace.subsystem.nqn}")

    def remove(self, namespace):
        nvmet.remove_namespace(namespace.subsystem)
