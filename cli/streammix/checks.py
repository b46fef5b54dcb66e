"""What `streammix doctor` looks at. Nothing here changes the host."""

import os
import resource
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from streammix import native
from streammix.host import PUBLISHED_SYSCTLS, Host

_CONGESTION = "net.ipv4.tcp_congestion_control"
_HUGEPAGES_MB = 4096
_JUMBO_MTU = "9000"
_OPEN_FILES = 4096
_TRIAL_LIMIT_S = 60


@dataclass(frozen=True)
class Check:
    """ "fails": nothing runs until it is mended. "differs": figures or features may suffer."""

    topic: str
    name: str
    status: Literal["ok", "differs", "fails", "unknown"]
    found: str
    wanted: str
    fix: str | None = None


def _compare(topic: str, name: str, found: str | None, wanted: str, fix: str) -> Check:
    if found is None:
        return Check(topic, name, "unknown", "cannot be read here", wanted)
    return _advise(topic, name, found == wanted, found, wanted, fix)


def _advise(topic: str, name: str, is_ok: bool, found: str, wanted: str, fix: str) -> Check:
    return Check(topic, name, "ok" if is_ok else "differs", found, wanted, None if is_ok else fix)


def _output(*command: str | Path) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_TRIAL_LIMIT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return not done.returncode, (done.stderr if done.returncode else done.stdout).strip()


def programs() -> Iterator[Check]:
    """Each is tried: the engine by a few I/Os to nowhere."""
    if not native.is_built():  # and a check must change nothing
        yield _advise("engine", "engine", False, "not built yet", "built", "streammix path engine")
        return
    nowhere = ["--name=doctor", f"--ioengine={native.engine()}", "--nvmf_target=null://1m"]
    trials: list[tuple[str, list[str | Path], str]] = [
        ("fio", [native.fio(), "--version"], "sudo apt-get install fio && make"),
        ("engine", [native.fio(), *nowhere], "make"),
        ("streammix_tgt", [native.target(), "--version"], "make"),
    ]
    for name, command, fix in trials:
        works, said = _output(*command)
        found = "loads in this fio" if works and name == "engine" else said.partition("\n")[0]
        yield Check(
            "engine", name, "ok" if works else "fails", found, "runs", None if works else fix
        )


def resources(host: Host) -> Iterator[Check]:
    cpus = len(os.sched_getaffinity(0))
    wanted = "2 or more: the embedded target takes one"
    yield _advise("engine", "CPUs", cpus > 1, str(cpus), wanted, "# use a target on another host")
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    is_enough = files == resource.RLIM_INFINITY or files >= _OPEN_FILES
    wanted, fix = f"{_OPEN_FILES} or more: one a connection", f"ulimit -n {_OPEN_FILES}"
    yield _advise("engine", "open files", is_enough, str(files), wanted, fix)
    page_kb = host.meminfo("Hugepagesize") or 2048
    free_mb = host.meminfo("HugePages_Free") * page_kb >> 10
    pages = host.meminfo("HugePages_Total") + -((free_mb - _HUGEPAGES_MB << 10) // page_kb)
    wanted = "1024 MiB free, for RDMA and PCIe; TCP needs none"
    fix = f"sudo sysctl -w vm.nr_hugepages={pages}"
    yield _advise("engine", "hugepages", free_mb >= 1024, f"{free_mb} MiB free", wanted, fix)


def rdma(host: Host) -> Iterator[Check]:
    devices = sorted(path.name for path in host.root.glob("sys/class/infiniband/*"))
    fix = "sudo rdma link add rxe0 type rxe netdev INTERFACE  # software RoCE, without an RDMA NIC"
    yield _advise("rdma", "RDMA devices", bool(devices), " ".join(devices) or "none", "one", fix)
    if devices:
        has_cm = (host.root / "dev/infiniband/rdma_cm").exists()
        found = "present" if has_cm else "missing"
        yield _compare("rdma", "rdma_cm", found, "present", "sudo modprobe rdma_ucm")
        locked = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
        found = "unlimited" if locked == resource.RLIM_INFINITY else f"{locked >> 10} KiB"
        yield _compare("rdma", "locked memory", found, "unlimited", "ulimit -l unlimited")


def _sysctl(topic: str, host: Host, name: str, wanted: str) -> Check:
    fix = f"sudo sysctl -w {name}={shlex.quote(wanted)}"
    return _compare(topic, name, host.sysctl(name), wanted, fix)


def network(host: Host) -> Iterator[Check]:
    for path in host.interfaces():
        fix = f"sudo ip link set dev {shlex.quote(path.name)} mtu {_JUMBO_MTU}"
        fix += "  # only if the switches and the other end take it"
        mtu = host.read(path / "mtu") or "0"
        is_jumbo = int(mtu) >= int(_JUMBO_MTU)
        yield _advise("tcp", f"MTU of {path.name}", is_jumbo, mtu, _JUMBO_MTU, fix)
    for name, wanted in PUBLISHED_SYSCTLS.items():
        yield _sysctl("tcp", host, name, wanted)
    if found := host.sysctl(_CONGESTION):
        wanted = "not bbr, whose pacing can halve the IOPS of large writes"
        fix = f"sudo sysctl -w {_CONGESTION}=cubic  # or, for a job, nvmf_congestion=reno"
        yield _advise("tcp", _CONGESTION, not found.startswith("bbr"), found, wanted, fix)


def latency(host: Host) -> Iterator[Check]:
    """Accelerated receive flow steering."""
    names = (host.read(path) for path in host.root.glob("proc/[0-9]*/comm"))
    found = "running" if "irqbalance" in names else "off"
    yield _compare("latency", "irqbalance", found, "off", "sudo systemctl stop irqbalance")
    yield _sysctl("latency", host, "net.core.rps_sock_flow_entries", "32768")
    for path in (path for path in host.interfaces() if (path / "device").exists()):
        name = shlex.quote(path.name)
        counts = {host.read(queue) for queue in path.glob("queues/rx-*/rps_flow_cnt")}
        found_counts = " ".join(sorted(filter(None, counts))) or None
        fix = f"echo 512 | sudo tee /sys/class/net/{name}/queues/rx-*/rps_flow_cnt"
        yield _compare("latency", f"rps_flow_cnt of {path.name}", found_counts, "512", fix)
        fix = f"sudo ethtool -K {name} ntuple on"
        yield _compare("latency", f"ntuple of {path.name}", _ntuple(path.name), "on", fix)


def _ntuple(interface: str) -> str | None:
    ethtool = shutil.which("ethtool") or shutil.which("ethtool", path="/usr/sbin:/sbin")
    features = _output(ethtool, "-k", interface)[1] if ethtool else ""
    return next(iter(features.partition("ntuple-filters:")[2].split()), None)


def of_host(host: Host) -> list[Check]:
    return [*resources(host), *rdma(host), *network(host), *latency(host)]
