"""A namespace with two paths, the faults that can befall one, and a witness of the stalls."""

import contextlib
import itertools
import signal
import threading
import time
from dataclasses import replace
from uuid import uuid4

from fabric.checks import under_way
from fabric.fabrics import KernelFabric
from harness.pdus import COMMAND, Connection, Splitter
from harness.process import free_port, wait_until
from harness.wire import CHUNK, Relay, hang_up
from vm import network, nvmet

KEEP_ALIVE_S = 1
IEEE_AT, ANATT_AT, SUBNQN_AT = 73, 342, 768  # in Identify Controller
VERIFIED = {
    "stream_mix": None,
    "rw": "randwrite",
    "bssplit": "4k/80:32k/20",
    "size": "16m",
    "verify": "crc32c",
    "verify_backlog": 64,
    "verify_state_save": 0,
    "verify_fatal": 1,
}


def set_short_keep_alive(target):
    """By default SPDK rounds a keep-alive timeout up to 10 s."""
    if "TCP" not in {one["trtype"] for one in target.rpc("nvmf_get_transports")}:
        target.rpc("nvmf_create_transport", trtype="TCP", kas=1, min_kato=100)


class HoldingRelay(Relay):
    """It can keep what the host sends, hide that the host hung up, and deliver it later."""

    def __init__(self, subsystem, **options):
        super().__init__(subsystem, **options)
        self.identity = {}  # bytes of Identify Controller to change, by their offsets
        self._holds = None
        self._held = []
        self._lock = threading.Lock()

    def hold(self, admin_too=True):
        """Everything, or else only the I/O connections that there are now."""
        numbers = {one.number for one in self.io_connections}
        self._holds = lambda connection: admin_too or connection.number in numbers

    def held_offsets(self):
        """Of I/O commands that it keeps."""
        seen = Connection(0, self.block_size, keep_data=False, queue=1)
        with self._lock:
            held = b"".join(chunk for one, _, chunk in self._held if one.queue)
        Splitter(seen.from_host, whole=True).feed(held, 0)
        return {command.offset for command in seen.commands}

    def deliver(self):
        """Passes the I/O commands on, and returns how many bytes they were. New ones flow again."""
        with self._lock:
            self._holds, held, self._held = None, self._held, []
        for connection, sink, chunk in held:
            with contextlib.suppress(OSError):
                if connection.queue:
                    sink.sendall(chunk)
        time.sleep(0.2)  # for the target to act on them, if it will
        hang_up(*(sink for _, sink, _ in held))
        return sum(
            len(chunk) for one, _, chunk in held if one.queue and chunk[:1] == bytes([COMMAND])
        )

    def _pump(self, connection, source, sink, from_host):
        splitter = Splitter(connection.from_host if from_host else connection.from_target, True)
        with contextlib.suppress(OSError):
            while chunk := source.recv(CHUNK):
                if not (from_host and self._keeps(connection, sink, chunk)):
                    splitter.feed(chunk, time.monotonic())
                    time.sleep(self.delay * (not from_host))
                    sink.sendall(chunk if from_host else self._disguised(chunk))
        if not self._keeps(connection, sink if from_host else source, b""):
            hang_up(source, sink)

    def _disguised(self, chunk):
        chunk = bytearray(chunk)
        if (start := chunk.find(self.subsystem.nqn.encode()) - SUBNQN_AT) >= 0:
            for at, value in self.identity.items():
                chunk[start + at] = value
        return chunk

    def _keeps(self, connection, sink, chunk):
        with self._lock:
            if keeps := self._holds and self._holds(connection):
                self._held.append((connection, sink, chunk))
            return keeps


class Paths:
    """Two listeners with ANA. On loopback each is behind a relay; in the guest each has a cable.

    There the first has the fabric's transport, and the second is TCP.
    """

    def __init__(self, fabric, **relay_options):
        self.fabric = fabric
        self.is_kernel = isinstance(fabric, KernelFabric)
        self.spare = fabric.link and network.links()["roce" if fabric.trtype == "TCP" else "tcp"]
        if self.is_kernel:
            self.namespace = fabric.export()
            first = self.namespace.subsystem
            self.listeners = [first, fabric.enter_context(nvmet.second_port(first, self.spare))]
        else:
            set_short_keep_alive(fabric.target)
            self.namespace = fabric.export(ana_reporting=True)
            first = self.namespace.subsystem
            host = self.spare.target.address if self.spare else fabric.host
            self.listeners = [first, replace(first, trtype="TCP", host=host, port=free_port(host))]
            self._listen()
        self.relays = [
            fabric.enter_context(HoldingRelay(one, **relay_options))
            for one in self.listeners * (not fabric.link)
        ]
        self.uris = [one.uri() for one in self.relays or self.listeners]

    def _listen(self):
        second = self.listeners[1]
        self.fabric.target.rpc(
            "nvmf_subsystem_add_listener", nqn=second.nqn, listen_address=second.address
        )

    def set_state(self, number, state):
        listener = self.listeners[number]
        if self.is_kernel:
            nvmet.set_ana_state(listener, state)
        else:
            where = {"nqn": listener.nqn, "listen_address": listener.address}
            self.fabric.target.rpc(
                "nvmf_subsystem_listener_set_ana_state", ana_state=state.replace("-", "_"), **where
            )

    def restart(self, same=True):
        self.fabric.target.kill()
        self.fabric.target.revive()
        set_short_keep_alive(self.fabric.target)
        changes = {"ana_reporting": True} | ({} if same else {"uuid": str(uuid4())})
        self.namespace = self.fabric.export_again(self.namespace, **changes)
        self._listen()

    def under_way(self, fio, *sections, **options):
        job = {
            "nvmf_target": ",".join(self.uris),
            "nvmf_multipath": "failover",
            "nvmf_reconnect": "60s",
            "rate_iops": "1000,1000",
        }
        return under_way(fio, self.namespace, *sections, **job | options)

    def answered(self, number, since=0):
        """On the path's connections, from that with the index `since`."""
        connections = self.relays[number].connections[since:]
        return sum(command.status == 0 for c in connections for command in c.commands)

    def await_io(self, run, number=None, more=50):
        """On that path, or on any."""
        is_relayed = number is not None and self.relays
        # A soak has had thousands of connections, and only the last ones can be open.
        since = max(len(self.relays[number].connections) - 32, 0) if is_relayed else 0

        def count():
            if is_relayed:
                return self.answered(number, since)
            counters = self.namespace.counters()
            return counters["num_read_ops"] + counters["num_write_ops"]

        goal = count() + more
        wait_until(lambda: run.process.poll() is not None or count() >= goal, "more I/O")
        assert run.status is None, run.stderr

    def gaps(self):
        """The start and length of each gap in the completions that the relays passed on."""
        ends = sorted(c.completed for relay in self.relays for c in relay.commands if c.status == 0)
        return [(end - ends[0], later - end) for end, later in itertools.pairwise(ends)]


def fail_over(paths, run, fault):
    """One fault of the first path, and the way back to it. The job's timeout is under a second."""
    first = paths.relays[0]
    if fault == "ana_change":
        paths.set_state(1, "inaccessible")
        paths.set_state(0, "inaccessible")
        time.sleep(0.1)
        paths.set_state(1, "optimized")
        paths.await_io(run, 1)
        paths.set_state(0, "optimized")
    elif fault == "reset":
        first.cut()
    elif fault == "silence":
        first.hold()
        paths.await_io(run, 1)
        first.deliver()
    else:
        paths.restart()
    paths.await_io(run, 0)


def stop(run):
    """Ends a run that must have had no error."""
    run.process.send_signal(signal.SIGINT)
    run.wait()
    assert (run.group["error"], run.group["errors"], run.job["error"]) == (None, 0, 0), run.stderr
    return run.group


def stall_errors(paths, failovers):
    """For each failover of 50 ms or more: its stall, less the longest gap at the relays then."""
    gaps = [gap for gap in paths.gaps() if gap[1] > 0.005]
    errors = []
    for failover in failovers:
        start, stall = failover["start_s"], failover["stall_s"]
        if stall >= 0.05:
            near = [(abs(at - start), length) for at, length in gaps if length > stall / 2]
            errors.append(stall - min(near)[1])
    return errors
