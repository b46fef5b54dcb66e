"""The bundle and its image, each as a user with no rights on a host that has nothing else."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tomllib
from contextlib import contextmanager

import pytest

from cli import servers
from harness import paths
from harness.target import Target
from install import user
from perf_script import lab
from perf_script import test_loopback as script

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="entering a bare root needs root")

SUITES = os.environ.get("BUNDLE_SUITES", "stable").split()
HOME = "/opt/read only #1"
USER = "4321:4321"

# Arguments: the root, the folder to work in, the command. The root is read-only, with no network.
_ENTER = f"""
set -e
root=$1 work=$2 && shift 2
ip link set lo up
mount --rbind "$root" "$root"
cd "$root" && mkdir -p proc sys dev tmp
mount -o remount,bind,ro "$root"
mount -t proc proc proc
mount -t sysfs -o ro sys sys
mount --bind "$work" tmp
mount -t tmpfs dev dev
mkdir -m 1777 dev/shm
for name in null zero urandom; do touch dev/$name && mount --bind /dev/$name dev/$name; done
exec env -i PATH=/usr/bin:/bin "$(command -v chroot)" --userspec={USER} . \\
    sh -c 'cd /tmp && "$@"' sh "$@"
"""


def runner(root, work):
    work.chmod(0o777)
    enter = ["unshare", "--mount", "--net", "--pid", "--kill-child", "sh", "-c", _ENTER, "sh"]
    return lambda *command: user.run(*enter, root, work, *command, cwd=work)[0]


@contextmanager
def removed_afterwards(folder):
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    with removed_afterwards(tmp_path_factory.mktemp("bundle")) as folder:
        subprocess.run(["tar", "-xf", paths.bundle(".tar.gz"), "-C", folder], check=True)
        (top,) = folder.iterdir()
        yield top


@pytest.fixture(scope="module", params=SUITES)
def root(request, unpacked, tmp_path_factory):
    """A Debian that has a shell and coreutils, and the bundle."""
    with removed_afterwards(tmp_path_factory.mktemp("host")) as folder:
        make = '. mk/lib.sh && debian_root "$@" dash coreutils'
        user.run("bash", "-c", make, "bash", request.param, folder / "root", cwd=paths.ROOT)
        (folder / "root/opt").mkdir(exist_ok=True)
        subprocess.run(["cp", "-al", unpacked, f"{folder}/root{HOME}"], check=True)
        yield folder / "root"


@pytest.fixture
def host(root, tmp_path):
    return runner(root, tmp_path)


def test_the_main_job(host, tmp_path):
    host(f"{HOME}/bin/streammix", *user.MAIN_JOB)
    user.check_main_job(tmp_path)
    host("ln", "-s", f"{HOME}/bin/streammix", "linked")
    said = host("./linked", "--version")
    assert all(version in said for version in user.versions_in_use())


def test_a_job_template_runs_with_the_bundles_fio(host, tmp_path):
    text = host("cat", f"{HOME}/share/streammix/job_templates/retail-web.fio")
    assert "\nioengine=streammix\n" in text
    (tmp_path / "mine.fio").write_text(text + "runtime=100ms\nstream_report=r.json\n")
    host("env", "STREAMMIX_TARGET=null://1g", f"{HOME}/bin/fio", "mine.fio")
    assert len(json.loads((tmp_path / "r.json").read_text())["groups"][0]["streams"]) == 9


def test_python_has_its_libraries(host, tmp_path):
    (tmp_path / "t.csv").write_text("time_s,op,offset,size\n0,R,0,4096\n1,W,0,512\n")
    assert json.loads(host(f"{HOME}/bin/streammix", "import", "t.csv", "--json"))["ios"] == 2
    host(f"{HOME}/bin/streammix-python", "-c", "import streammix, optuna, scipy.stats")


def test_the_plugin_tunes_the_target(host):
    script = """
        "$0/bin/streammix_tgt" -r /tmp/rpc --no-huge -s 1024 --no-pci --disable-cpumask-locks >&2 &
        "$0/bin/streammix-rpc" -s /tmp/rpc -r 150 framework_wait_init >log
        "$0/bin/streammix-rpc" -s /tmp/rpc nvmf_tune_set_transport -t TCP --abort-timeout-sec 7
    """
    (change,) = json.loads(host("env", "XDG_RUNTIME_DIR=/tmp", "sh", "-c", script, HOME))["changes"]
    assert (change["option"].rpartition(".")[2], change["after"]) == ("abort_timeout_sec", 7)


def test_it_serves_spdks_performance_script(unpacked, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "CLI", unpacked / "bin/streammix")
    monkeypatch.delenv("STREAMMIX_BUILD", raising=False)
    prepared = lab.prepare(tmp_path, lab.configuration())
    assert prepared.keys
    assert next(prepared.folder.glob("*/*/real-fio")).read_text() == f"{unpacked}/bin/fio\n"
    assert (prepared.folder / "scripts").resolve().is_relative_to(unpacked)
    with Target(program=prepared.folder / "build/bin/nvmf_tgt") as target:
        subsystems = [script.add_null(target) for _ in range(2)]
        options = script.bdev_options(tmp_path, subsystems)
        done = script.run_job(prepared, tmp_path, [["Nvme0n1"], ["Nvme1n1"]], **options)
        assert done.returncode == 0, done.stderr
        counters = [target.iostat(one.bdevs[0]) for one in subsystems]
    script.parse_results(tmp_path, "nvmf_results.csv")
    lab.assert_true_of_the_run(tmp_path, script.NAME, counters)


def test_it_takes_its_fio_to_another_host(unpacked, target, tmp_path):
    with servers.ssh_server(tmp_path) as (address, ssh):
        where = [f"--client={address}={target.add_subsystem().uri()}", "--allow-writes"]
        user.run(
            unpacked / "bin/streammix", *user.MAIN_JOB, *where, cwd=tmp_path, STREAMMIX_SSH=ssh
        )
    user.check_main_job(tmp_path)
    assert any(tmp_path.glob("0/streammix/hosts/*/lib/libmlx5-rdmav*.so"))


def test_its_size_licences_and_sources(unpacked):
    assert paths.bundle(".tar.gz").stat().st_size < 250e6
    licences = {path.name for path in (unpacked / "share/doc/streammix/licences").iterdir()}
    assert licences >= {"fio", "spdk", "dpdk", "libc6", "GPL-2", "LGPL-2.1"}
    sources = {re.split("[_.]", path.name)[0] for path in (unpacked / "share/source").iterdir()}
    assert sources >= {"streammix", "fio", "spdk", "glibc", "libaio", "numactl", "busybox"}
    with tarfile.open(unpacked / "share/source/streammix.tar.gz") as ours:
        assert tomllib.load(ours.extractfile("streammix/pyproject.toml"))["project"]
        assert "streammix/fio_engine/glue/engine.c" in ours.getnames()


def test_the_image_tests_a_volume_as_the_manuals_job_does(tmp_path_factory, tmp_path):
    with removed_afterwards(tmp_path_factory.mktemp("image")) as folder:
        subprocess.run(["tar", "-xf", paths.bundle(".oci.tar"), "-C", folder], check=True)
        (manifest,) = json.loads((folder / "index.json").read_text())["manifests"]
        name = manifest["annotations"]["org.opencontainers.image.ref.name"]
        user.run("umoci", "raw", "unpack", "--image", f"{folder}:{name}", "root", cwd=folder)
        config = ["umoci", "raw", "runtime-config", "--image", f"{folder}:{name}", "config.json"]
        user.run(*config, cwd=folder)
        process = json.loads((folder / "config.json").read_text())["process"]

        manual = (paths.ROOT / "docs/install.md").read_text()
        words = json.loads(re.search(r"args: (\[.*\])", manual)[1])
        words[words.index("/dev/volume")], words[words.index("60s")] = "/tmp/volume", "2s"
        with (tmp_path / "volume").open("wb") as volume:
            volume.truncate(128 << 20)
        (tmp_path / "volume").chmod(0o666)
        run = runner(folder / "root", tmp_path)
        run("env", *process["env"], *process["args"], *words, "--out", "result")
    user.check_main_job(tmp_path)
