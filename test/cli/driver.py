"""The real command line, run as a user runs it."""

import csv
import json
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from harness import paths
from harness.process import spawn, wait_until

needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")

READS = "4k:randread:100"
BRIEF = ("--runtime", "100ms")

# Commands whose results tests in several files share.
DEMO = ("run", "retail-web", "--quick")
QUICK_SWEEP = ("sweep", "retail-web", "--quick")
REPLAY = ("suite", "replay", "--quick", "--span", "9-24")


@dataclass
class Command:
    process: subprocess.Popen
    folder: Path
    log: Path

    @property
    def out(self):
        return self.folder / "out"

    @property
    def stdout(self):
        return self.log.with_suffix(".out").read_text()

    @property
    def stderr(self):
        return self.log.with_suffix(".err").read_text()

    def saved(self):
        """results.json as it is now."""
        path = self.out / "results.json"
        return json.loads(path.read_text()) if path.exists() else {"cells": []}

    @cached_property
    def results(self):
        return self.saved()

    @property
    def cells(self):
        return self.results["cells"]

    @property
    def cell(self):
        (cell,) = self.cells
        return cell

    @property
    def point(self):
        (point,) = self.cell["points"]
        return point

    def sheet(self, name):
        with (self.out / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def job_of(self, run):
        return self.results["job_files"][run["job_files"][0]].splitlines()

    def wait_for(self, condition, what):
        def is_met():
            assert self.process.poll() is None, f"it ended before {what}:\n{self.stderr}"
            return condition()

        return wait_until(is_met, what)

    def children(self):
        pid = self.process.pid
        return [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def ended(self, status=0):
        try:
            self.process.wait(280)
        finally:
            self.process.kill()
        assert "Traceback" not in self.stderr, self.stderr
        assert self.process.returncode == status, self.stdout + self.stderr
        return self


class Cli:
    """Works in a folder of its own. The commands that run I/O get `--out out`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self._count = 0

    def start(self, *words, stdin=subprocess.DEVNULL, out="out", inside=(), **options):
        self._count += 1
        log = self.folder / f"command{self._count}"
        if out and words[0] in ("run", "sweep", "suite", "matrix"):
            words = (*words, "--out", out)
        with log.with_suffix(".out").open("w") as o, log.with_suffix(".err").open("w") as e:
            command = [*inside, paths.CLI, *words]
            process = spawn(command, stdin=stdin, stdout=o, stderr=e, cwd=self.folder, **options)
        return Command(process, self.folder, log)

    def __call__(self, *words, status=0, **options):
        return self.start(*words, **options).ended(status)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name


def is_alive(pid):
    """A zombie that nobody has collected is not."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def samples(figures):
    return sum(count for _, _, count in figures["histogram"]["bins"])
