"""One plan over TCP, RoCEv2 and iWARP at both MTUs, witnessed by the target and the cables."""

import csv
import json
import subprocess

import pytest

from harness import paths
from harness.target import Target

MTUS = (1500, 9000)
TRANSPORTS = {"tcp": "TCP", "roce": "RoCEv2", "iwarp": "iWARP"}


def target_table(name, link, uri, mtu):
    """Its commands set the MTU, and note the counters of the target's end before and after."""
    statistics = f"/sys/class/net/{link.target.device}/statistics"
    note = f"cat {statistics}/rx_bytes {statistics}/rx_packets >>{name}-{mtu}"
    setup = [*(f"ip link set {end.device} mtu {mtu}" for end in link.ends), note]
    return f"""
        [[target]]
        labels = {{ transport = "{TRANSPORTS[name]}", MTU = {mtu} }}
        uri = "{uri}"
        setup = {json.dumps(" && ".join(setup))}
        teardown = "{note}"
    """


@pytest.mark.timeout(900)
def test_three_transports_at_two_mtus(links, tmp_path):
    plan = 'test = [{ workload = "128k:write:3,4k:randread:1", qd = 4, runtime = 1 }]\n'
    with Target(hugepages=True, memory_mb=512) as target:
        bdevs = []
        for name, link in links.items():
            for mtu in MTUS:
                bdevs.append(target.add_bdev(size_mb=4))
                made = target.add_subsystem(
                    bdevs[-1], trtype=link.trtype, host=link.target.address, port=4420
                )
                plan += target_table(name, link, made.uri(), mtu)
        (tmp_path / "plan.toml").write_text(plan)
        command = [paths.CLI, "matrix", "plan.toml", "--out", "out"]
        command += ["--allow-writes", "--preconditioned"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        written = [target.iostat(bdev)["bytes_written"] for bdev in bdevs]

    with (tmp_path / "out/points.csv").open() as file:
        found = [(r["label_transport"], r["label_MTU"], r["status"]) for r in csv.DictReader(file)]
    assert found == [(label, str(mtu), "ok") for label in TRANSPORTS.values() for mtu in MTUS]
    cells = json.loads((tmp_path / "out/results.json").read_text())["cells"]
    assert [cell["points"][0]["streams"][0]["bytes"] for cell in cells] == written
    for name in links:
        small, large = (packet_bytes(tmp_path / f"{name}-{mtu}") for mtu in MTUS)
        assert small < 1514 < large, name
    assert "most IOPS with" in done.stdout


def packet_bytes(notes):
    bytes_before, packets_before, bytes_after, packets_after = map(int, notes.read_text().split())
    return (bytes_after - bytes_before) / (packets_after - packets_before)
