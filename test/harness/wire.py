"""A witness: a relay on loopback that records the NVMe/TCP commands that pass through it.

with Relay(subsystem) as relay:
    fio.run(nvmf_target=relay.uri(), ...)
relay.commands
"""

import contextlib
import socket
import sys
import threading
import time

from harness.pdus import Connection, Splitter

CHUNK = 1 << 20


class Relay:
    """`delay` holds every answer back for that many seconds, so that queues fill.

    Of what the target sends on a connection, nothing beyond `most_answer_bytes` is passed on.
    """

    def __init__(self, subsystem, block_size=512, keep_data=False, delay=0, most_answer_bytes=None):
        self.subsystem = subsystem
        self.block_size = block_size
        self.keep_data = keep_data
        self.delay = delay
        self.delays_s = []  # as long as they really were
        self.most_answer_bytes = most_answer_bytes or sys.maxsize
        self.connections = []
        family = socket.AF_INET6 if ":" in subsystem.host else socket.AF_INET
        self._listener = socket.create_server((subsystem.host, 0), family=family, backlog=1024)
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._pumps = []
        self._flowing = threading.Event()
        self._flowing.set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        hang_up(self._listener)
        self._acceptor.join()
        self.cut()
        self.resume()
        for pump in self._pumps:
            pump.join()
        for end in [self._listener, *self._sockets]:
            end.close()

    def uri(self, nsid=1):
        return self.subsystem.uri(nsid, port=self.port)

    @property
    def io_connections(self):
        return [connection for connection in self.connections if connection.queue]

    @property
    def commands(self):
        """Every I/O command so far, in the order of arrival."""
        every = (command for connection in self.connections for command in connection.commands)
        return sorted(every, key=lambda command: command.sent)

    def cut(self):
        """Drops every connection; new ones are still accepted."""
        hang_up(*self._sockets)

    def refuse(self):
        """Drops every connection, and takes no more."""
        hang_up(self._listener)
        self.cut()

    def stall(self):
        """Passes nothing on, either way, until resume()."""
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def tamper(self, chunk):
        """A subclass may change, in place, what the target sends."""

    def tamper_with_host(self, chunk):
        """The same for what the host sends."""

    def _accept(self):
        while True:
            try:
                host, _ = self._listener.accept()
            except OSError:
                return
            try:
                target = socket.create_connection((self.subsystem.host, self.subsystem.port))
            except OSError:
                host.close()
            else:
                self._join(host, target)

    def _join(self, host, target):
        connection = Connection(len(self.connections), self.block_size, self.keep_data)
        self.connections.append(connection)
        self._sockets += [host, target]
        for source, sink in (host, target), (target, host):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            arguments = (connection, source, sink, source is host)
            self._pumps.append(threading.Thread(target=self._pump, args=arguments, daemon=True))
            self._pumps[-1].start()

    def _pump(self, connection, source, sink, from_host):
        handle = connection.from_host if from_host else connection.from_target
        splitter = Splitter(handle, whole=from_host)
        buffer = memoryview(bytearray(CHUNK))
        with contextlib.suppress(OSError):
            while chunk := buffer[: source.recv_into(buffer)]:
                if from_host and not connection.first_bytes:
                    connection.first_bytes = bytes(chunk)
                if self.delay and not from_host:
                    began = time.monotonic()
                    time.sleep(self.delay)
                    self.delays_s.append(time.monotonic() - began)
                self._flowing.wait()
                splitter.feed(chunk, time.monotonic())
                if not from_host:
                    chunk = chunk[: self.most_answer_bytes - connection.answer_bytes]
                    connection.answer_bytes += len(chunk)
                    self.tamper(chunk)
                else:
                    self.tamper_with_host(chunk)
                sink.sendall(chunk)
        hang_up(source, sink)


def hang_up(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def depths(commands):
    """For each command, in order: how many of these were outstanding with it when it arrived.

    A command is seen late and its completion early, so this never exceeds the host's own depth.
    """
    ends = sorted(command.completed for command in commands if command.completed is not None)
    done = 0
    for number, command in enumerate(commands, 1):
        while done < len(ends) and ends[done] <= command.sent:
            done += 1
        yield number - done
