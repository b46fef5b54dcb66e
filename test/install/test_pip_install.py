"""pip install, from a wheel and from git, of a copy of the checkout that is then deleted."""

import json
import shutil
import sys
import sysconfig
import venv

import pytest

from harness import paths
from install import user


class Installation:
    """A new environment. It borrows the tests' libraries, which pip checks and need not fetch."""

    def __init__(self, folder, what):
        venv.create(folder, symlinks=True)
        self.bin = folder / "bin"
        (self.packages,) = folder.glob("lib/python*/site-packages")
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        user.run(self.bin / "python", "-m", "pip", "install", what, cwd=folder)


@pytest.fixture(scope="module")
def installations(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip")
    clone = folder / "clone"
    unwanted = shutil.ignore_patterns(".git", "build", ".*_cache", "streammix-results")
    shutil.copytree(paths.ROOT, clone, ignore=unwanted)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@localhost")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Copy"]):
        user.run(*git, *words, cwd=clone)
    user.run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, clone, cwd=folder)
    (wheel,) = folder.glob("streammix-*.whl")
    made = {
        "wheel": Installation(folder / "from wheel", wheel),
        "git": Installation(folder / "from-git", f"git+{clone.as_uri()}"),
    }
    shutil.rmtree(clone)
    return made


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """A cache that has fio's source, and SPDK, which takes minutes; ours is compiled in haste."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / user.tree("FIO_TREE").name).symlink_to(user.tree("FIO_TREE"))
    return {"STREAMMIX_CACHE": cache, "SPDK_DIR": user.tree("SPDK"), "CFLAGS": "-O0 -pipe"}


@pytest.fixture
def streammix(installations, settings, tmp_path):
    def run(way, *words, **options):
        program = installations[way].bin / "streammix"
        return user.run(program, *words, cwd=tmp_path, **{**settings, **options})

    return run


@pytest.mark.parametrize("way", ["git", "wheel"])
def test_the_main_job_builds_once(streammix, settings, tmp_path, way):
    """Both ways give the same sources, so whichever is first builds for the other."""
    builds = settings["STREAMMIX_CACHE"] / "native"
    was_built = any(builds.glob("*/.complete"))
    fio, spdk = user.versions_in_use()
    said, _ = streammix(way, "--version")
    assert fio in said
    assert (spdk if was_built else "not built yet") in said

    _, err = streammix(way, *user.MAIN_JOB)
    user.check_main_job(tmp_path)
    assert ("building the engine" in err, "compiling" in err) == (not was_built, not was_built)
    assert spdk in streammix(way, "--version")[0]
    engine, err = streammix(way, "path", "engine")
    assert (engine.startswith(str(builds)), err) == (True, "")


def test_another_fio_gets_no_engine_that_was_built_before(streammix, tmp_path):
    mine = tmp_path / "fio"
    shutil.copy(paths.FIO, mine)
    streammix("wheel", "path", "engine")
    assert "not built yet" not in streammix("wheel", "--version")[0]
    assert "not built yet" in streammix("wheel", "doctor", FIO=mine)[0]
    assert "not built yet" in streammix("wheel", "--version", FIO=mine)[0]


def test_the_plugin(installations, target, tmp_path):
    home = installations["wheel"]
    stock = (home.bin / "python", paths.RPC_PY, "--plugin", "streammix_rpc")
    for rpc in (stock, (home.bin / "streammix-rpc",)):
        out, _ = user.run(*rpc, "-s", target.socket, "nvmf_tune_get", cwd=tmp_path)
        assert json.loads(out) == target.rpc("nvmf_tune_get")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SPDK_DIR": "."}, "is not a built SPDK tree"),
        ({"FIO": "no-fio"}, "FIO=no-fio is not a program"),
        ({"STREAMMIX_CACHE": "a b"}, "that path has ' '; set STREAMMIX_CACHE"),
        ({"STREAMMIX_CACHE": "/dev/null/cache"}, "Not a directory"),
    ],
)
def test_a_build_that_fails_says_why(streammix, variables, cause):
    out, err = streammix("wheel", "path", "engine", status=1, **variables)
    assert out == ""
    assert cause in err
    assert "Traceback" not in err
    assert "not built yet" in streammix("wheel", "--version", **variables)[0]
