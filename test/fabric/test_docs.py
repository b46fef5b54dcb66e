"""The ticks in docs/fabrics.md are exactly the tests that exist and that CI runs."""

import re
import subprocess
import sys
from collections import defaultdict

import pytest

from fabric.places import EVERY, LOOPBACK
from harness import paths

PAGE = (paths.ROOT / "docs/fabrics.md").read_text()


@pytest.fixture(scope="module")
def collected():
    """Each test's fabrics, with their MTUs where they have one."""
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider"]
    command += ["-m", "not skipif and not xfail", "test/fabric", "test/vm/test_drive.py"]
    listing = subprocess.check_output(command, cwd=paths.ROOT, text=True)
    tests = defaultdict(set)
    for name, case in re.findall(r"::(test_\w+)(\[.*\])?$", listing, re.M):
        tests[name].update(re.findall(r"\w+-(?:spdk|kernel)(?:-\d+)?", case) or [LOOPBACK])
    return tests


def test_every_tick_is_a_test(collected):
    assert "| TCP, SPDK | RoCEv2, SPDK | iWARP, SPDK | TCP, Linux | RoCEv2, Linux |" in PAGE
    rows = re.findall(r"^\|[^|]+\| `(test_\w+)` \|(.*)\|$", PAGE, re.M)
    assert sum(cells.count("✓") for _, cells in rows) == PAGE.count(" ✓ |") > 0
    for name, cells in rows:
        ticked = {one for one, cell in zip(EVERY, cells.split("|"), strict=True) if "✓" in cell}
        assert ticked == {re.sub(r"-\d+$", "", one) for one in collected[name]}, name


def test_every_test_that_the_page_names_exists(collected):
    assert [name for name in re.findall(r"`(test_\w+)`", PAGE) if not collected[name]] == []


def test_both_mtus(collected):
    both = {f"{name}-{mtu}" for name in EVERY[1:] for mtu in (1500, 9000)}
    assert collected["test_shares"] == collected["test_verified_data"] == {LOOPBACK, *both}


def test_ci_runs_loopback_and_the_guest():
    lines = (paths.ROOT / ".ci/run").read_text().splitlines()
    words = {word for line in lines for word in line.partition("#")[0].split()}
    assert "test-vm" in words
    assert words & {"test", "coverage"}
