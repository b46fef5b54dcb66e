"""The least of an NVMe/TCP host, written from the specification: what a host sees of a target."""

import socket
import struct

NO_FLOW_CONTROL = 1 << 2  # only then may data stand in for a completion
HOST_NQN = "nqn.2014-08.org.example:witness"
FABRICS, IDENTIFY, GET_FEATURES, READ = 0x7F, 0x06, 0x0A, 0x02
CAPSULE_COMMAND, CAPSULE_RESPONSE, C2H_DATA = 4, 5, 7
LAST_AND_SUCCESS = 0x0C


class Refused(Exception):
    """The target completed a command with an error."""


class Queue:
    """One connection. The constructor only opens the socket."""

    def __init__(self, subsystem):
        self.subsystem = subsystem
        self.socket = socket.create_connection((subsystem.host, subsystem.port), timeout=60)
        self.address = "{}:{}".format(*self.socket.getsockname())
        self.success_flag_seen = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def _take(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionResetError
            data += more
        return data

    def _pdu(self):
        head = self._take(8)
        return head + self._take(struct.unpack_from("<I", head, 4)[0] - 8)

    def send(self, opcode, word1=0, tail=b"", data=b"", expect=0):
        """`word1` is the NSID or the fabrics type; `tail` starts at command dword 10."""
        sgl = struct.pack("<QI3xB", 0, len(data) or expect, 0x01 if data else 0x5A)
        command = struct.pack("<BBHI16x", opcode, 0x40, 1, word1) + sgl + tail.ljust(24, b"\0")
        head = struct.pack("<BBBBI", CAPSULE_COMMAND, 0, 72, 72 if data else 0, 72 + len(data))
        self.socket.sendall(head + command + data)

    def command(self, *args, **options):
        """Returns the completion's first 64 bits, and the data."""
        self.send(*args, **options)
        data = b""
        while (pdu := self._pdu())[0] == C2H_DATA:
            data += pdu[pdu[3] :]
            if pdu[1] & LAST_AND_SUCCESS == LAST_AND_SUCCESS:
                self.success_flag_seen = True
                return 0, data
        assert pdu[0] == CAPSULE_RESPONSE
        result, status = struct.unpack_from("<Q6xH", pdu, 8)
        if status >> 1:
            raise Refused(hex(status >> 1))
        return result, data

    def connect(self, qid, entries, controller=0xFFFF, kato_ms=0):
        self.socket.sendall(struct.pack("<BBBBI120x", 0, 0, 128, 0, 128))
        self._pdu()
        names = self.subsystem.nqn.encode(), HOST_NQN.encode()
        data = struct.pack("<16sH238x256s256s256x", b"witness", controller, *names)
        tail = struct.pack("<HHHBxI", 0, qid, entries - 1, NO_FLOW_CONTROL, kato_ms)
        return self.command(FABRICS, 0x01, tail, data)[0] & 0xFFFF

    def start_read(self):
        self.send(READ, 1, expect=512)

    def read(self):
        return self.command(READ, 1, expect=512)[1]

    def is_dropped(self):
        """Waits until the target closes the connection."""
        try:
            while True:
                self._pdu()
        except ConnectionError:
            return True


class Host(Queue):
    """An enabled controller, by its admin queue."""

    def __init__(self, subsystem, entries=32, kato_ms=0):
        super().__init__(subsystem)
        try:
            self.controller = self.connect(0, entries, kato_ms=kato_ms)
            enable = 1 | 6 << 16 | 4 << 20
            self.command(FABRICS, 0x00, struct.pack("<IIQ", 0, 0x14, enable))
        except BaseException:
            self.socket.close()
            raise

    def io_queue(self, qid=1, entries=4):
        queue = Queue(self.subsystem)
        queue.connect(qid, entries, self.controller)
        return queue

    def _feature(self, number):
        return self.command(GET_FEATURES, 0, struct.pack("<I", number))[0] & 0xFFFFFFFF

    def sees(self):
        capabilities = self.command(FABRICS, 0x04, struct.pack("<II", 1, 0))[0]
        identity = self.command(IDENTIFY, 0, struct.pack("<I", 1), expect=4096)[1]
        oncs, fuses = struct.unpack_from("<HH", identity, 520)
        return {
            "queue_entries": (capabilities & 0xFFFF) + 1,
            "io_queues": (self._feature(0x07) & 0xFFFF) + 1,
            "keep_alive_ms": self._feature(0x0F),
            "max_transfer": 4096 << identity[77],
            "kas": struct.unpack_from("<H", identity, 320)[0],
            "capsule_data": struct.unpack_from("<I", identity, 1792)[0] * 16 - 64,
            "write_zeroes": bool(oncs & 1 << 3),
            "fused_compare_and_write": bool(fuses & 1),
            "c2h_success": self.success_flag_seen,
        }


def seen_by_a_new_host(subsystem, **options):
    with Host(subsystem, **options) as host:
        return host.sees()
