"""The guest's cables: a veth pair for each of TCP, RoCEv2 (rxe) and iWARP (siw).

This kernel's rxe cannot live in a network namespace, so both ends share one. Routing rules keep
their packets off lo, where no MTU would apply and nothing could be cut.
"""

import functools
import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vm import guest

PROVIDERS = {"tcp": None, "roce": "rxe", "iwarp": "siw"}
TABLE = 7


def ip(*commands):
    guest.run("ip", "-batch", "-", input="\n".join(commands) + "\n")


@dataclass(frozen=True)
class End:
    device: str
    address: str
    mac: str

    def read(self, name):
        return int(Path("/sys/class/net", self.device, name).read_text())


@dataclass(frozen=True)
class Link:
    trtype: str
    initiator: End
    target: End

    @property
    def ends(self):
        return self.initiator, self.target

    def set_mtu(self, mtu):
        if self.target.read("mtu") != mtu:
            ip(*(f"link set {end.device} mtu {mtu}" for end in self.ends))

    @contextmanager
    def cut(self):
        """Lose every packet and tell nobody, as a failed switch does."""
        ip("rule add pref 1 iif " + self.target.device + " blackhole")
        try:
            yield
        finally:
            ip("rule del pref 1")

    @contextmanager
    def delayed(self, milliseconds):
        """Hold every packet from the target for so long."""
        where = ("dev", self.target.device, "root")
        guest.run("tc", "qdisc", "add", *where, "netem", "delay", f"{milliseconds}ms")
        try:
            yield
        finally:
            guest.run("tc", "qdisc", "del", *where)

    @contextmanager
    def counting(self, match):
        """Yields a function that counts the packets to the target that `tc u32` matches."""
        where = ("dev", self.target.device, "ingress")
        guest.run("tc", "qdisc", "add", *where)
        try:
            guest.run("tc", "filter", "add", *where, "u32", "match", *match.split(), "action", "ok")

            def packets():
                rules = json.loads(guest.run("tc", "-s", "-j", "actions", "list", "action", "gact"))
                return sum(one["stats"]["packets"] for r in rules for one in r.get("actions", ()))

            yield packets
        finally:
            guest.run("tc", "qdisc", "del", *where)


@functools.cache
def _set_up_routing():
    guest.load_modules("veth", "crc32_generic", "rdma_ucm", "rdma_rxe", "siw")
    guest.write("/proc/sys/net/ipv4/conf/all/accept_local", 1)
    guest.write("/proc/sys/net/ipv6/conf/default/disable_ipv6", 1)
    ip(
        "rule add pref 100 lookup local",
        "rule del pref 0",
        f"rule add pref 10 iif lo lookup {TABLE}",
    )


def _plug(name, number):
    near, far = (
        End(f"{name}{side}", f"192.0.2.{number}{side}", f"02:00:00:00:00:{number}{side}")
        for side in (1, 2)
    )
    commands = [f"link add {near.device} type veth peer name {far.device}"]
    for end, peer in (near, far), (far, near):
        commands += [
            f"link set {end.device} address {end.mac} gso_max_segs 1 up",
            f"address add {end.address}/32 dev {end.device}",
            f"neighbour add {peer.address} lladdr {peer.mac} dev {end.device}",
            f"route add {peer.address} dev {end.device} src {end.address} table {TABLE}",
            f"rule add pref 10 oif {end.device} lookup {TABLE}",  # for rdma_cm's check of a peer
        ]
    ip(*commands)
    if provider := PROVIDERS[name]:
        for end in near, far:
            guest.run("rdma", "link", "add", end.device, "type", provider, "netdev", end.device)
    return Link("RDMA" if provider else "TCP", near, far)


@functools.cache
def links():
    """By name. All are made at once, because a target looks for RDMA devices when it starts."""
    _set_up_routing()
    return {name: _plug(name, number) for number, name in enumerate(PROVIDERS, 1)}
