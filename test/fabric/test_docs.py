"""The ticks in docs/fabrics.md are exactly the tests that exist and that CI runs."""

import re
import subprocess
import sys
from collections import defaultdict

import pytest

from fabric.places import EVERY, LOOPBACK
from harness import paths

PAGE = (paths.ROOT / "docs/fabrics.md").read_text()
# A row is ticked where all of its tests run. Those that a bar joins stand in for each other.
ROWS = {
    "Shares, verified data, discovery, NQNs": "shares verified_data discovery host_nqn_per_job",
    "A cut connection, a removed namespace": "connection_cut namespace_removed",
    "A killed, frozen or restarted target; NVMe errors": (
        "target_killed target_frozen reconnect_rides_out_a_restart nvme_error"
    ),
    "Failover by ANA": "ana_failover",
    "Digests": "digests",
    "TLS": "tls",
    "DH-HMAC-CHAP": "dhchap",
    "IPv6, host names, protection information": "ipv6 host_name metadata",
    "The kernel's initiator": "kernel_initiator",
    "Tuning a target under load": "tuning_under_load|80_changes_under_verified_load_lose_no_io",
}


@pytest.fixture(scope="module")
def collected():
    """Each test's fabrics, with their MTUs where they have one."""
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider"]
    command += ["-m", "not skipif and not xfail", "test/fabric", "test/module/test_scheduler.py"]
    listing = subprocess.check_output(command, cwd=paths.ROOT, text=True)
    tests = defaultdict(set)
    for name, case in re.findall(r"::(test_\w+)(\[.*\])?$", listing, re.M):
        tests[name].update(re.findall(r"\w+-(?:spdk|kernel)(?:-\d+)?", case) or [LOOPBACK])
    return tests


def test_every_tick_is_a_test(collected):
    assert "| TCP, SPDK | RoCEv2, SPDK | iWARP, SPDK | TCP, Linux | RoCEv2, Linux |" in PAGE
    rows = dict(re.findall(r"^\| ([^|]+) \|(.*✓.*)\|$", PAGE, re.M))
    assert rows.keys() == ROWS.keys()
    for feature, cells in rows.items():
        ticked = {one for one, cell in zip(EVERY, cells.split("|"), strict=True) if "✓" in cell}
        each = (
            {
                re.sub(r"-\d+$", "", one)
                for name in test.split("|")
                for one in collected[f"test_{name}"]
            }
            for test in ROWS[feature].split()
        )
        assert ticked == set.intersection(*each), feature


def test_both_mtus(collected):
    both = {f"{name}-{mtu}" for name in EVERY[1:] for mtu in (1500, 9000)}
    assert collected["test_shares"] == collected["test_verified_data"] == {LOOPBACK, *both}


def test_ci_runs_loopback_and_the_guest():
    lines = (paths.ROOT / ".ci/run").read_text().splitlines()
    words = {word for line in lines for word in line.partition("#")[0].split()}
    assert "test-vm" in words
    assert words & {"test", "coverage"}
