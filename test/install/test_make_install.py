"""make install and make uninstall. This machine's own /usr is never written to."""

import json
import os
import shutil
import subprocess

import pytest

from harness import paths
from install import user
from streammix.main import COMMANDS

pytestmark = pytest.mark.skipif(
    "STREAMMIX_TEST_PRELOAD" in os.environ, reason="a sanitized build is not for installing"
)

# Arguments: the staged root, the folders to hide, --, the command.
_AS_IF_INSTALLED = """
mount -t overlay -o "ro,lowerdir=$1/usr:/usr" overlay /usr || exit
while shift && [ "$1" != -- ]; do [ ! -d "$1" ] || mount -t tmpfs hidden "$1" || exit; done
shift && exec "$@"
"""


def make(*words):
    return user.run(
        "make", f"BUILD={os.path.relpath(paths.BUILD, paths.ROOT)}", *words, cwd=paths.ROOT
    )


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    root = tmp_path_factory.mktemp("staged")
    make("install", f"DESTDIR={root}")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def installed(staged, tmp_path):
    """Runs a command where the staged files are in /usr, and the checkout and cache are gone."""
    cache = (paths.BUILD / "venv").resolve().parent
    hidden = [paths.ROOT, user.tree("SPDK"), user.tree("FIO_TREE"), cache]
    enter = ["unshare", "--map-root-user", "--mount", "sh", "-c", _AS_IF_INSTALLED, "sh", staged]
    enter += [*hidden, "--"]
    trial = subprocess.run([*enter, "ls", paths.ROOT], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"needs a user namespace with overlayfs: {trial.stderr.strip()}")
    assert trial.stdout == ""

    def run(*command, **variables):
        variables["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        return user.run(*enter, *command, cwd=tmp_path, **variables)[0]

    return run


def test_the_main_job(installed, tmp_path):
    installed("streammix", *user.MAIN_JOB)
    user.check_main_job(tmp_path)
    said = installed("streammix", "--version")
    assert all(version in said for version in user.versions_in_use())


def test_the_engine_needs_no_path(installed, target, tmp_path):
    subsystem = target.add_subsystem()
    (bdev,) = subsystem.bdevs
    job = ["--name=bare", "--ioengine=streammix", f"--nvmf_target={subsystem.uri()}"]
    job += ["--stream_mix=4k:randwrite:1,8k:write:1", "--number_ios=200", "--stream_report=r.json"]
    installed(installed("streammix", "path", "fio").strip(), *job)
    (group,) = json.loads((tmp_path / "r.json").read_text())["groups"]
    assert group["total"]["ios"] == target.iostat(bdev)["num_write_ops"] == 200


def test_a_job_template_runs_from_any_folder(installed, tmp_path):
    text = installed("cat", "/usr/local/share/streammix/job_templates/retail-web.fio")
    (tmp_path / "mine.fio").write_text(text + "runtime=100ms\nstream_report=r.json\n")
    fio = installed("streammix", "path", "fio").strip()
    installed(fio, "mine.fio", STREAMMIX_TARGET="null://1g")
    assert len(json.loads((tmp_path / "r.json").read_text())["groups"][0]["streams"]) == 9


def test_the_plugin_tunes_a_target(installed, target):
    rpc = ("streammix-rpc", "-s", target.socket)
    target.add_subsystem()
    installed(*rpc, "nvmf_tune_set_transport", "-t", "TCP", "--abort-timeout-sec", "7")
    assert target.rpc("nvmf_get_transports")[0]["abort_timeout_sec"] == 7


def test_import_has_its_libraries(installed, tmp_path):
    (tmp_path / "t.csv").write_text("time_s,op,offset,size\n0,R,0,4096\n1,W,0,512\n")
    found = json.loads(installed("streammix", "import", "t.csv", "--map", "map.html", "--json"))
    assert found["ios"] == 2


def test_the_man_pages(staged):
    def page(name):
        options = {"MANWIDTH": 200, "MANPATH": staged / "usr/local/share/man", "LC_ALL": "C.UTF-8"}
        text, complaints = user.run("man", "--warnings", name, cwd=staged, **options)
        assert complaints == ""
        assert text.startswith(name.upper())
        return " ".join(text.split())

    for name, _, _ in COMMANDS:
        assert f"streammix {name} " in page(f"streammix-{name}")
    assert "--keep-range" in page("streammix-import")
    assert "analyze" in page("streammix")
    assert "--rpc-socket" in page("streammix_tgt")
    assert "nvmf_tune_" in page("streammix-rpc")
    assert "nvmf_io_timeout" in page("fio-streammix")


def test_a_prefix_of_ones_own_and_uninstalling(staged, tmp_path):
    def files():
        found = (path for path in tmp_path.rglob("*") if path.is_symlink() or path.is_file())
        return sorted(str(path.relative_to(tmp_path)) for path in found)

    # What is staged is relocatable, and so stands for an install with this prefix.
    prefix = tmp_path / "usr/local"
    shutil.copytree(staged / "usr", tmp_path / "usr", symlinks=True, copy_function=os.link)
    engine = user.run(prefix / "bin/streammix", "path", "engine", cwd=tmp_path)[0]
    assert engine == f"{prefix}/lib/fio-streammix.so\n"
    job = ("--name=bare", "--ioengine=streammix", "--nvmf_target=null://1m")
    user.run(paths.FIO, *job, cwd=tmp_path, LD_LIBRARY_PATH=prefix / "lib")

    (prefix / "bin/neighbour").touch()
    make("uninstall", f"DESTDIR={tmp_path}", "PREFIX=/usr")
    assert (tmp_path / "usr/lib/streammix").exists(), "the link is another prefix's"
    make("uninstall", f"DESTDIR={tmp_path}")
    assert files() == ["usr/local/bin/neighbour"]
