"""Facts about this host, read from /proc and /sys."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# As in the "SPDK NVMe-oF TCP (Target & Initiator) Performance Report", release 23.09.
PUBLISHED_SYSCTLS = {
    "net.core.busy_poll": "0",
    "net.core.busy_read": "0",
    "net.core.somaxconn": "4096",
    "net.core.netdev_max_backlog": "8192",
    "net.core.rmem_max": "268435456",
    "net.core.wmem_max": "268435456",
    "net.ipv4.tcp_max_syn_backlog": "16384",
    "net.ipv4.tcp_mem": "268435456 268435456 268435456",
    "net.ipv4.tcp_rmem": "8192 1048576 33554432",
    "net.ipv4.tcp_wmem": "8192 1048576 33554432",
    "vm.overcommit_memory": "1",
}


@dataclass(frozen=True)
class Host:
    root: Path = Path("/")

    def read(self, path: str | Path) -> str | None:
        """A small file with its blanks evened out; None if it cannot be read."""
        try:
            return " ".join((self.root / path).read_text(errors="replace").split())
        except OSError:
            return None

    def sysctl(self, name: str) -> str | None:
        return self.read(f"proc/sys/{name.replace('.', '/')}")

    def meminfo(self, name: str) -> int:
        found = re.search(rf"\b{name}: (\d+)", self.read("proc/meminfo") or "")
        return int(found[1]) if found else 0

    def cpu_model(self) -> str:
        found = re.search(r"model name : (.*?) stepping", self.read("proc/cpuinfo") or "")
        return found[1] if found else platform.machine()

    def interfaces(self) -> list[Path]:
        """Those that are up, other than loopback."""
        paths = sorted(self.root.glob("sys/class/net/*"))
        return [
            p for p in paths if p.name != "lo" and self.read(p / "operstate") in ("up", "unknown")
        ]


def describe() -> dict[str, Any]:
    """For results.json."""
    host = Host()
    return {
        "name": platform.node(),
        "kernel": platform.release(),
        "cpu": host.cpu_model(),
        "cpus": len(os.sched_getaffinity(0)),
        "memory_mb": host.meminfo("MemTotal") >> 10,
        "hugepages": host.meminfo("HugePages_Total"),
        "mtu": {path.name: host.read(path / "mtu") for path in host.interfaces()},
        "sysctl": {name: host.sysctl(name) for name in PUBLISHED_SYSCTLS},
    }
