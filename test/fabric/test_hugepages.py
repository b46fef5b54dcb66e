"""Hugepages are used when there are enough, as the kernel's own count shows."""

import re
from contextlib import contextmanager
from pathlib import Path

from fabric.checks import under_way
from fabric.places import over
from vm import guest

POOL = Path("/proc/sys/vm/nr_hugepages")


@contextmanager
def pool_of(pages):
    before = int(POOL.read_text())
    guest.write(POOL, pages)
    try:
        yield
    finally:
        guest.write(POOL, before)


def hugepages_kib(fio, namespace, **options):
    with under_way(fio, namespace, **options) as run:
        status = Path("/proc", str(run.process.pid), "status").read_text()
    return int(re.search(r"HugetlbPages:\s*(\d+)", status)[1])


@over("tcp-kernel", "roce-kernel")
def test_hugepages(fio, fabric):
    namespace = fabric.export()
    assert hugepages_kib(fio, namespace) > 0
    with pool_of(2):
        assert hugepages_kib(fio, namespace) == 0
        assert "hugepages" in fio.refusal(nvmf_target=namespace.uri, nvmf_hugepages="on")


@over("iwarp-kernel")
def test_hugepages_can_be_declined(fio, fabric):
    assert hugepages_kib(fio, fabric.export(), nvmf_hugepages="off") == 0
