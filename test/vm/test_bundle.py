"""The bundle's programs over RDMA, on a host that has the devices but none of their providers."""

import sysconfig
from contextlib import ExitStack

import pytest

from fabric.checks import assert_counted, run_mix
from fabric.fabrics import SharedTarget, SpdkFabric
from harness import paths
from vm import guest


@pytest.fixture
def without_rdma_core():
    providers = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libibverbs"
    with ExitStack() as undo:
        for folder in providers, "/etc/libibverbs.d":
            guest.run("mount", "-t", "tmpfs", "empty", folder)
            undo.callback(guest.run, "umount", folder)
        yield


def test_rdma(fio, links, without_rdma_core, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "FIO", paths.bundle("") / "bin/fio")
    monkeypatch.setattr(paths, "TARGET", paths.bundle("") / "bin/streammix_tgt")
    monkeypatch.setattr(paths, "ENGINE", "streammix")
    with SharedTarget() as target:
        for link in links["roce"], links["iwarp"]:
            with SpdkFabric(link, tmp_path, target) as fabric:
                namespace = fabric.export()
                assert namespace.uri.startswith("nvme+rdma://")
                assert_counted(run_mix(fio, nvmf_target=namespace.uri), namespace.counters())
