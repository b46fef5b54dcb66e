"""What the benchmarks borrow from the machine, and give back: hugepages and a veth pair."""

import contextlib
import ctypes
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.process import spawn, wait_until

CLONE_NEWNS = 0x20000
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
PAGES_WANTED = 1024


class Unavailable(Exception):
    """Why something cannot be measured here."""


def has_hugepages():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    return (
        any(kind == "hugetlbfs" and os.access(at, os.W_OK) for _, at, kind, *_ in mounts)
        and int((HUGEPAGES / "free_hugepages").read_text()) >= PAGES_WANTED
    )


@contextlib.contextmanager
def reserved_hugepages():
    """They are mounted where only this process and its children see them."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS):
        raise SystemExit("bench: reserving hugepages needs root")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    count = HUGEPAGES / "nr_hugepages"
    before = int(count.read_text())
    with contextlib.ExitStack() as undo:
        folder = undo.enter_context(tempfile.TemporaryDirectory())
        undo.callback(count.write_text, str(before))
        count.write_text(str(before + PAGES_WANTED))
        subprocess.run(["mount", "-t", "hugetlbfs", "-o", "pagesize=2M", "x", folder], check=True)
        undo.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        if not has_hugepages():
            raise SystemExit(f"bench: the kernel did not give {PAGES_WANTED} hugepages")
        yield


@dataclass(frozen=True)
class Link:
    """The target's address, and what to put before a command to run it at either end."""

    host: str = "127.0.0.1"
    port: int | None = None
    at_target: tuple = ()
    at_initiator: tuple = ()


def hold_namespace(undo, *unshare):
    """A process that keeps a new network namespace alive."""
    holder = spawn([*unshare, "--net", "sleep", "infinity"], stderr=subprocess.PIPE, text=True)
    undo.callback(holder.communicate)
    undo.callback(holder.kill)
    name = Path(f"/proc/{holder.pid}/comm")
    wait_until(lambda: holder.poll() is not None or name.read_text() == "sleep\n", "unshare")
    if holder.returncode is not None:
        raise Unavailable(holder.stderr.read().strip())
    return holder.pid


@contextlib.contextmanager
def veth_pair():
    """Two new network namespaces, joined at an MTU of 1500. They end with their processes."""
    is_root = os.geteuid() == 0
    enter = ("nsenter", "--net", *(() if is_root else ("--user", "--preserve-credentials")), "-t")
    with contextlib.ExitStack() as undo:
        far = hold_namespace(undo, "unshare", *(() if is_root else ("--map-root-user",)))
        near = hold_namespace(undo, *enter, far, "unshare")
        for pid, command in (
            (far, f"link add name far type veth peer name near netns {near}"),
            (far, "address add 192.0.2.1/24 dev far"),
            (near, "address add 192.0.2.2/24 dev near"),
            (far, "link set dev far up"),
            (near, "link set dev near up"),
        ):
            ip = [*enter, str(pid), "ip", *command.split()]
            if (done := subprocess.run(ip, capture_output=True, text=True)).returncode:
                raise Unavailable(f"ip {command}: {done.stderr.strip()}")
        yield Link("192.0.2.1", 4420, (*enter, far), (*enter, near))
