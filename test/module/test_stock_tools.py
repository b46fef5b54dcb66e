"""SPDK's own tools get from streammix_tgt what they get from nvmf_tgt."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import closing

import pytest

from harness import paths
from harness.process import spawn
from module.tuning import MODULE_BUILD, Tuned

TOOLS = paths.SPDK / "build/bin"
PROGRAMS = [paths.STOCK_TARGET, MODULE_BUILD / "bin/streammix_tgt"]


@pytest.fixture(scope="module", params=PROGRAMS, ids=lambda program: program.name)
def target(request):
    with Tuned(program=request.param) as running:
        yield running


def test_the_flags_are_the_same():
    def usage(program):
        done = subprocess.run([program, "--help"], capture_output=True, text=True, check=True)
        return re.findall(r"\s(--?\w[\w-]*)", done.stdout)

    assert "--wait-for-rpc" in usage(PROGRAMS[1]) == usage(PROGRAMS[0])


def test_rpc_py_works_without_the_plugin(target):
    command = [sys.executable, paths.RPC_PY, "-s", target.socket]
    script = "bdev_null_create plain 8 512\nbdev_get_bdevs -b plain\n"
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    assert '"num_blocks": 16384' in done.stdout


def test_spdk_nvme_perf_reports_what_the_target_served(target):
    subsystem = target.add_subsystem()
    command = [TOOLS / "spdk_nvme_perf", "-r", subsystem.trid, "--no-huge", "-s", 256]
    command += ["-c", hex(1 << min(os.sched_getaffinity(0)))]
    command += ["-q", 4, "-o", 4096, "-w", "randwrite", "-t", 60, "--number-ios", 500]
    env = {**os.environ, "XDG_RUNTIME_DIR": str(target.folder)}
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^Total +: +[1-9]", done.stdout, re.MULTILINE)
    assert target.iostat(subsystem.bdevs[0])["num_write_ops"] == 500


def test_spdk_top_shows_the_threads(target):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "LINES": "40", "COLUMNS": "160"}
    top = spawn([TOOLS / "spdk_top", "-r", target.socket], stdin=theirs, stdout=theirs, env=env)
    os.close(theirs)
    with closing(os.fdopen(ours, "r+b", buffering=0)) as terminal:
        try:
            screen = b""
            while b"app_thread" not in screen or b"nvmf_tgt_poll_group" not in screen:
                screen += terminal.read(4096)
            terminal.write(b"q")
            assert top.wait(60) == 0
        finally:
            top.kill()


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming a second user needs root")
def test_a_second_user_can_tune_without_the_builders_cache(small):
    as_nobody = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
    if subprocess.run([*as_nobody, "test", "-r", paths.ROOT / "rpc/streammix_rpc.py"]).returncode:
        pytest.skip("other users cannot read this checkout")
    for path in small.folder, small.socket:
        os.chown(path, 65534, -1)
    command = [paths.BUILD / "bin/streammix-rpc", "-s", small.socket, "nvmf_tune_get"]
    said = subprocess.check_output([*as_nobody, *command], env={"PATH": os.defpath}, text=True)
    assert json.loads(said) == small.rpc("nvmf_tune_get")


def test_an_spdk_of_another_version_is_refused(tmp_path):
    (tmp_path / "build/lib/pkgconfig").mkdir(parents=True)
    (tmp_path / "build/lib/pkgconfig/spdk_nvme.pc").touch()
    for version in "25.09.0", "27.01.0-pre":
        (tmp_path / "VERSION").write_text(version + "\n")
        command = [paths.ROOT / "mk/setup.sh", tmp_path / "out"]
        env = {**os.environ, "SPDK_DIR": str(tmp_path), "ANY_SPDK": ""}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 1
        assert f"has SPDK {version}, and streammix is made for 26.01 to 26.09" in done.stderr
