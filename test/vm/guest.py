"""Changing the system, which the tests may do in their own guest and nowhere else."""

import subprocess
from pathlib import Path

INSIDE = "streammix_guest" in Path("/proc/cmdline").read_text().split()
ELSEWHERE = "needs the guest: make test-vm"


def run(*command, input=None):
    """The output of a command that must succeed."""
    assert INSIDE, ELSEWHERE
    done = subprocess.run([*map(str, command)], input=input, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def write(path, value):
    """Set a value in /sys or /proc."""
    assert INSIDE, ELSEWHERE
    Path(path).write_text(f"{value}\n")


def load_modules(*names):
    if missing := [name for name in names if not Path("/sys/module", name).exists()]:
        run("modprobe", "--all", *missing)
