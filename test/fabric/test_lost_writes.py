"""A write that got no answer does not land on a later one, as the namespace's file shows."""

from contextlib import ExitStack
from dataclasses import replace
from uuid import uuid4

from fabric.fabrics import sparse_file
from fabric.multipath import set_short_keep_alive
from harness.process import wait_until
from harness.target import Target
from harness.wire import Relay

BLOCKS, SIZE = 24, 128 << 10
WRITES = {"rw": "write", "bs": SIZE, "size": BLOCKS * SIZE, "iodepth": BLOCKS}


class SharedFile:
    """One namespace on two targets. The first needs three seconds for the writes."""

    def __init__(self, folder, targets):
        self.file, self.slow = sparse_file(folder), targets[0]
        aio = {"name": self.file.name, "filename": str(self.file), "uuid": str(uuid4())}
        self.listeners = [
            target.add_subsystem(
                target.rpc("bdev_aio_create", block_size=512, **aio),
                nqn=f"nqn.2016-06.io.spdk:{self.file.name}",
            )
            for target in targets
        ]
        self.slow.rpc("bdev_set_qos_limit", name=self.file.name, w_mbytes_per_sec=1)

    def written(self):
        return self.slow.iostat(self.file.name)["num_write_ops"]

    def is_drained(self):
        return not self.slow.rpc("nvmf_subsystem_get_controllers", nqn=self.listeners[0].nqn)

    def old_blocks(self):
        with self.file.open("rb") as file:
            return sum(file.read(SIZE) != b"\x22" * SIZE for _ in range(BLOCKS))


def test_a_slow_targets_old_writes_do_not_land_on_the_next_run(fio, fabric):
    """The first target loses the path under the writes, and goes on with them.

    Without the fence they do land. A direct connection stays open until they are done, which is
    later than any of that job's timers. A proxy closes it at once, so the I/O timeout must do.
    """
    ways = {"off": {"nvmf_fence": "off"}, "direct": {}, "proxy": {"nvmf_io_timeout": "4s"}}
    job = {"nvmf_multipath": "failover", "nvmf_keep_alive": "1s", "nvmf_io_timeout": "2s"}
    with ExitStack() as stack:
        targets = [stack.enter_context(Target("--interrupt-mode")), fabric.target]
        for target in targets:
            set_short_keep_alive(target)
        disks = {way: SharedFile(fio.folder, targets) for way in ways}
        proxy = stack.enter_context(Relay(disks["proxy"].listeners[0]))
        runs = {}
        for way, disk in disks.items():
            first, second = disk.listeners
            uris = [replace(first, port=proxy.port) if way == "proxy" else first, second]
            where = ",".join(one.uri() for one in uris)
            runs[way] = fio.start(
                nvmf_target=where, buffer_pattern="0x11", **WRITES | job | ways[way]
            )
            wait_until(disk.written, "the first write")
            if way == "proxy":
                proxy.refuse()
            else:
                listener = {"nqn": first.nqn, "listen_address": first.address}
                disk.slow.rpc("nvmf_subsystem_remove_listener", **listener)
            if way == "off":
                runs[way].wait()
                fio.run(nvmf_target=second.uri(), buffer_pattern="0x22", **WRITES)
        for way in "direct", "proxy":
            assert runs[way].wait().status == 0, runs[way].stderr
            fio.run(nvmf_target=disks[way].listeners[1].uri(), buffer_pattern="0x22", **WRITES)
        wait_until(lambda: all(disk.is_drained() for disk in disks.values()), "the old writes")
    assert {way: disk.old_blocks() > 0 for way, disk in disks.items()} == {
        "off": True,
        "direct": False,
        "proxy": False,
    }
