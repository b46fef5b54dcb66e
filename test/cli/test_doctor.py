import json
import os
import subprocess
from pathlib import Path

from streammix import checks
from streammix.host import Host


def by_name(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return {check.name: check for check in checks.of_host(Host(root))}


def test_each_difference_comes_with_its_command(tmp_path):
    found = by_name(
        tmp_path,
        {
            "proc/sys/net/core/somaxconn": "4096\n",
            "proc/sys/net/ipv4/tcp_rmem": "4096\t131072\t6291456\n",
            "proc/sys/net/ipv4/tcp_wmem": "8192\t1048576\t33554432\n",
            "proc/sys/net/ipv4/tcp_congestion_control": "bbr\n",
            "proc/meminfo": "HugePages_Total: 10\nHugePages_Free: 0\nHugepagesize: 2048 kB\n",
            "proc/7/comm": "irqbalance\n",
            "sys/class/net/fab0/operstate": "up\n",
            "sys/class/net/fab0/mtu": "1500\n",
            "sys/class/net/fab0/device/vendor": "",
            "sys/class/net/fab0/queues/rx-0/rps_flow_cnt": "0\n",
            "sys/class/infiniband/mlx5_0/node_type": "",
        },
    )
    assert found["net.core.somaxconn"].status == found["net.ipv4.tcp_wmem"].status == "ok"
    assert found["net.core.busy_poll"].status == "unknown"
    fixes = {check.fix.split("  #")[0] for check in found.values() if check.status == "differs"}
    assert fixes >= {
        "sudo sysctl -w net.ipv4.tcp_rmem='8192 1048576 33554432'",
        "sudo sysctl -w vm.nr_hugepages=2058",
        "sudo ip link set dev fab0 mtu 9000",
        "sudo sysctl -w net.ipv4.tcp_congestion_control=cubic",
        "sudo modprobe rdma_ucm",
        "sudo systemctl stop irqbalance",
        "echo 512 | sudo tee /sys/class/net/fab0/queues/rx-*/rps_flow_cnt",
    }


def test_this_host(streammix):
    found = {check["name"]: check for check in json.loads(streammix("doctor", "--json").stdout)}
    assert [found[name]["status"] for name in ("fio", "engine", "streammix_tgt")] == ["ok"] * 3
    overcommit = Path("/proc/sys/vm/overcommit_memory").read_text().strip()
    assert found["vm.overcommit_memory"]["found"] == overcommit
    for check in (check for check in found.values() if check["status"] == "differs"):
        subprocess.run(["sh", "-n", "-c", check["fix"]], check=True)


def test_a_missing_engine_fails(call, tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "STREAMMIX_BUILD", str(tmp_path))
    status, out, _ = call("doctor")
    assert status == 1
    assert "fails" in next(line for line in out.splitlines() if line.startswith("engine"))
    assert "    make" in out.splitlines()
