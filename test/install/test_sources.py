"""What make does on another distribution, and with saved source archives."""

import os
import subprocess

import pytest

from harness import paths
from install import user

_NO_TREES = dict.fromkeys(
    ["SPDK_DIR", "SPDK_ARCHIVE", "FIO_SRC", "FIO_ARCHIVE", "DEBIAN_MIRROR"], ""
)


@pytest.mark.skipif(os.geteuid() != 0, reason="hiding /etc/os-release needs root")
def test_on_ubuntu_make_says_what_to_do_before_it_does_anything(tmp_path):
    (tmp_path / "release").write_text("ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=noble\n")
    script = 'mount --bind "$0/release" /etc/os-release && exec make BUILD="$0/build"'
    command = ["unshare", "--mount", "--net", "sh", "-c", script, tmp_path]
    variables = {**_NO_TREES, "STREAMMIX_CACHE": tmp_path / "cache"}
    _, said = user.run(*command, cwd=paths.ROOT, status=2, **variables)
    assert "this is not Debian" in said
    assert all(way in said for way in ("make bundle", "SPDK_ARCHIVE=", "SPDK_DIR="))
    assert [path.name for path in tmp_path.iterdir()] == ["release"]


def build_from(folder, top, files, status):
    """Runs get-spdk.sh on an archive of a stand-in for SPDK, whose build does nothing."""
    files = {"configure": "#!/bin/sh\n", "Makefile": "all:\n\ttouch built\n", **files}
    for name, text in files.items():
        (folder / top / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / top / name).write_text(text)
        (folder / top / name).chmod(0o755)
    subprocess.run(["tar", "-czf", "saved.tgz", top.split("/")[0]], cwd=folder, check=True)
    variables = {"SPDK_ARCHIVE": "saved.tgz", "STREAMMIX_CACHE": folder / "cache"}
    return user.run(paths.ROOT / "mk/get-spdk.sh", "fio", cwd=folder, status=status, **variables)


@pytest.mark.parametrize("top", ["spdk", "ceph-21.2.0/src/nvmeof/gateway/spdk"])
@pytest.mark.parametrize(("version", "is_newer"), [("26.01.0", False), ("99.01.0", True)])
def test_an_archive_is_built_even_if_its_spdk_is_newer(tmp_path, top, version, is_newer):
    tree, said = build_from(tmp_path, top, {"VERSION": version, "dpdk/VERSION": ""}, status=0)
    assert (tmp_path / tree.strip() / "built").exists()
    assert ("is newer than any" in said) == is_newer


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"VERSION": "26.01.0"}, "leave the submodules out"),
        ({"VERSION": "25.09.0", "dpdk/VERSION": ""}, "has SPDK 25.09.0, and streammix needs"),
    ],
)
def test_an_archive_that_cannot_serve(tmp_path, files, cause):
    assert cause in build_from(tmp_path, "spdk", files, status=1)[1]
