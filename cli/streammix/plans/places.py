"""Where I/O comes from and goes to: fio servers, URIs and devices."""

import functools
import ipaddress
import os
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from streammix import mixes, units
from streammix.plans import job_files
from streammix.plans.schema import EMBEDDED, Target


@dataclass(frozen=True)
class Address:
    """A place as the engine reads it. With a `problem`, nothing else of it holds."""

    kind: Literal["tcp", "rdma", "pcie", "path", "null"]
    host: str
    is_pattern: bool
    problem: str


@functools.lru_cache(maxsize=256)
def addresses(*texts: str) -> tuple[Address, ...]:
    return msgspec.json.decode(mixes.describe("--targets", *texts), type=tuple[Address, ...])


@dataclass(frozen=True)
class Initiator:
    """A fio server in fio's spelling or as ssh://HOST, or this host if `server` is None."""

    server: str | None
    uris: tuple[str, ...]

    @property
    def name(self) -> str:
        """HOST:PORT, since fio's comma would read as a list."""
        return re.sub(r"^ip6:(.+?)(,\d+)?$", r"[\1]\2", self.server or "local").replace(",", ":")

    @property
    def is_this_host(self) -> bool:
        if self.server is None or self.server.startswith("sock:"):
            return True
        if is_ssh(self.server):
            return is_own_address(ssh_host(self.server)[-1])
        return is_own_address(re.sub(r"^ip[46]?:|,\d+$", "", self.server))

    @property
    def polls(self) -> bool:
        return not any(map(is_path, self.uris))


def is_uri(place: str) -> bool:
    return "://" in place


def is_path(place: str) -> bool:
    return not is_uri(place) and place != EMBEDDED and addresses(place)[0].kind == "path"


def split_name(text: str) -> tuple[str | None, str]:
    """NAME=PLACE. SPDK's `trtype=TCP ...`, and a file with = in its name, have no name."""
    if (found := re.fullmatch(r"([^=:/]+)=(.+)", text, re.S)) and not os.path.exists(text):
        place = found[2]
        if is_uri(place) or place == EMBEDDED or place.startswith("/") or os.path.exists(place):
            return found[1].strip(), place
    return None, text


def name_for(namespace: str, names: Mapping[str, str | None]) -> str | None:
    """That of the narrowest of the user's places that holds what the engine calls `namespace`."""

    def stem(place: str) -> str:
        return re.sub(r":4420(?=/|$)|[?*].*", "", place).rstrip("/") + "/"

    own = stem(namespace)
    holders = [place for place in names if own.startswith(stem(place))]
    return names[max(holders, key=lambda place: len(stem(place)))] if holders else None


def portal(uri: str) -> str:
    """The paths of a namespace differ in this part alone."""
    parts = urlsplit(uri)
    return f"{parts.scheme.removeprefix('nvme+')} {parts.netloc}" if parts.netloc else uri


def split_uris(texts: list[str]) -> tuple[str, ...]:
    """Commas separate URIs, as in nvmf_target."""
    lists = [
        filter(None, map(str.strip, t.split(","))) if is_uri(t) else [t.strip()] for t in texts
    ]
    return tuple(part for parts in lists for part in parts)


def parse_client(text: str) -> Initiator:
    """HOST[=URI,...]. HOST is as for `fio --client`, or HOST:PORT, [ADDRESS]:PORT or ssh://HOST."""
    server, _, uris = text.partition("=")
    if is_uri(server):
        ssh_host(server)
    elif found := re.fullmatch(r"\[(.+)\](?::(\d+))?", server):
        server = ",".join(filter(None, [f"ip6:{found[1]}", found[2]]))
    elif not server.startswith("sock:"):
        server = re.sub(r"^([^:]+):(\d+)$", r"\1,\2", server)
    if not server or server.startswith("-"):
        raise ValueError(f"{text!r} names no host; write HOST[:PORT][=URI,...]")
    return Initiator(server, tuple(part.strip() for part in uris.split(",") if part.strip()))


def initiators(target: Target) -> list[Initiator]:
    """Each with its URIs; the word `embedded` stands for the embedded target's."""
    shared = split_uris(target.uri) or (EMBEDDED,)
    clients = [parse_client(text) for text in target.clients]
    return [Initiator(c.server, c.uris or shared) for c in clients] or [Initiator(None, shared)]


def all_uris(target: Target) -> list[str]:
    return list(dict.fromkeys(uri for one in initiators(target) for uri in one.uris))


def is_embedded(target: Target) -> bool:
    return all_uris(target) == [EMBEDDED]


def holds_data(target: Target) -> bool:
    return not is_embedded(target) and any(a.kind != "null" for a in addresses(*all_uris(target)))


def has_pattern(target: Target) -> bool:
    return any(address.is_pattern for address in addresses(*all_uris(target)))


def is_on_this_host(target: Target) -> bool:
    """Whether the target's CPU use is part of this host's."""
    return is_embedded(target) or all(
        address.kind in ("tcp", "rdma") and is_own_address(address.host)
        for address in addresses(*all_uris(target))
    )


def is_own_address(host: str) -> bool:
    """Only addresses are judged: no name is looked up."""
    if host in ("localhost", socket.gethostname()):
        return True
    try:
        is_v6 = ipaddress.ip_address(host).version == 6
        with socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except (ValueError, OSError):
        return False
    return True


def check(target: Target) -> None:
    """Raises ValueError for places that cannot work."""
    found = initiators(target)
    if len({one.server for one in found}) < len(found):
        raise ValueError("a fio server is named twice")
    if EMBEDDED in all_uris(target) and not is_embedded(target):
        raise ValueError("the embedded target cannot be combined with others in one run")
    for one in found:
        if one.uris == (EMBEDDED,) and not one.is_this_host:
            raise ValueError(
                f"{one.name} cannot reach the embedded target, which listens on loopback; "
                "name a target, such as one from `streammix target --listen ADDRESS`"
            )
        if len({is_uri(uri) for uri in one.uris}) > 1:
            raise ValueError(
                "one job cannot use both URIs and devices; compare them --side-by-side"
            )
        _check_places(one.uris, must_exist=not (one.server or target.setup or target.connect_cmd))


def _check_places(texts: tuple[str, ...], must_exist: bool) -> None:
    example = "such as nvme+tcp://192.0.2.1:4420/nqn.2016-06.io.spdk:cnode1/1"
    for place in texts:
        if re.search(r"[\0\n\r#;]", place) or not place:
            raise ValueError(f"a fio job file cannot hold {place!r}")
    for place, address in zip(texts, addresses(*texts), strict=True):
        if address.problem:
            what = "a URI" if is_uri(place) else "the address"
            raise ValueError(f"{place} is not {what} of a target: {address.problem}")
        if must_exist and is_path(place) and (not os.path.exists(place) or os.path.isdir(place)):
            raise ValueError(
                f"{place} is neither a device or file that exists, nor a URI {example}"
            )
        if not is_uri(place) and not job_files.can_hold(place):
            raise ValueError(f"a fio job file cannot hold {place!r}")


def own_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def check_own_cpus(cpus: list[int]) -> None:
    if absent := set(cpus) - set(own_cpus()):
        raise ValueError(f"this host has no CPU {min(absent)}, only {units.cpu_list(own_cpus())}")


def is_ssh(server: str | None) -> bool:
    return server is not None and server.startswith("ssh://")


def ssh_host(address: str) -> list[str]:
    """For ssh://[USER@]HOST[:PORT]: what names the host to ssh. Its last word is the host."""
    pattern = r"ssh://(?:([^:/\s]+)@)?(?:\[([^]\s]+)\]|(\w[^@:/,\s]*))(?::(\d+))?/?"
    if not (found := re.fullmatch(pattern, address)):
        raise ValueError(f"{address} is not ssh://[USER@]HOST[:PORT]")
    user, bracketed, name, port = found.groups()
    return [
        *(["-p", port] if port else []),
        *(["-l", user] if user else []),
        "--",
        bracketed or name,
    ]


def ssh_arguments(address: str) -> tuple[list[str], str]:
    """For ssh://[USER@]HOST[:PORT]/PATH: what names the host to ssh, and the path."""
    if not (found := re.fullmatch(r"(ssh://[^/]+)(/.+)", address)):
        raise ValueError(f"{address} is neither a path nor ssh://[USER@]HOST[:PORT]/PATH")
    return ssh_host(found[1]), found[2]
