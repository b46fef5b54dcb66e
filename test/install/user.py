"""Commands as someone runs them who has only what was installed."""

import json
import math
import os
import subprocess
from pathlib import Path

import pytest

from harness import paths
from harness.process import spawn

_OF_MAKE = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PREFIX", "SANITIZE", "COVERAGE"}
_OF_THE_TESTS = {"STREAMMIX_BUILD", "PYTHONPATH", *_OF_MAKE}


def run(*command, cwd, status=0, **variables):
    """Standard output and standard error."""
    env = {name: value for name, value in os.environ.items() if name not in _OF_THE_TESTS}
    env |= {name: str(value) for name, value in variables.items()}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = spawn(command, cwd=cwd, env=env, text=True, **pipes)
    try:
        out, err = process.communicate()
    finally:
        process.kill()
    assert process.returncode == status, f"{command}:\n{out}{err}"
    return out, err


def tree(name):
    """SPDK or FIO_TREE, of the build under test."""
    lines = (paths.BUILD / "config.mk").read_text().splitlines()
    return Path(dict(line.split(" := ") for line in lines)[name])


def versions_in_use():
    fio = subprocess.check_output([paths.FIO, "--version"], text=True).strip()
    return fio, "SPDK v" + (paths.SPDK / "VERSION").read_text()[:5]


MAIN_JOB = ("run", "retail-web", "--runtime", "2", "--out", "result")


def check_main_job(folder):
    """The result has the published mix, whose largest stream is 18.5 of 70.7."""
    results = json.loads((folder / "result/results.json").read_text())
    (point,) = results["cells"][0]["points"]
    shares = {stream["name"]: stream["share"] for stream in point["streams"]}
    assert len(shares) == 9
    ios = sum(stream["ios"] for stream in point["streams"])
    assert ios > 100
    assert shares["64k:randread"] == pytest.approx(18.5 / 70.7, abs=2.5 / math.sqrt(ios))
    assert "64k:randread" in (folder / "result/report.html").read_text()
