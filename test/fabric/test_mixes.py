"""A mix arrives as asked, and data arrives intact, on every fabric."""

from fabric.checks import assert_counted, assert_in_place, run_mix, run_verified
from fabric.places import AT_BOTH_MTUS, over


@over(*AT_BOTH_MTUS)
def test_shares(fio, fabric):
    namespace = fabric.export()
    run = run_mix(fio, nvmf_target=namespace.uri)
    assert_counted(run, namespace.counters())


@over(*AT_BOTH_MTUS)
def test_verified_data(fio, fabric):
    namespace = fabric.export()
    run = run_verified(fio, nvmf_target=namespace.uri)
    assert_in_place(run, namespace.file)
    assert namespace.counters()["bytes_read"] == run.job["read"]["io_bytes"]


@over("roce-spdk", "iwarp-spdk")
def test_verified_data_on_a_slow_link(fio, fabric):
    """The target reuses its buffers while what it sent from them is still on its way."""
    namespace = fabric.export()
    with fabric.link.delayed(5):
        run = run_verified(fio, nvmf_target=namespace.uri)
    assert_in_place(run, namespace.file)
