"""What the module assumes of SPDK, which SPDK does not promise, and the module's own layers."""

import graphlib
import re
import subprocess
from collections import defaultdict

from harness import paths
from harness.process import wait_until
from module.tuning import MODULE_BUILD

# The linker redirects a call only between object files. Each wrap, and who must still call it so.
CALLERS = {
    "spdk_nvmf_transport_create": set(),  # only applications do: test_own_target.py
    "spdk_nvmf_transport_create_async": {"nvmf_rpc.o"},
    "spdk_nvmf_tgt_add_transport": {"nvmf_rpc.o"},
    "spdk_nvmf_tgt_new_qpair": {"tcp.o", "rdma.o"},
    "spdk_nvmf_poll_group_create": {"nvmf_tgt.o"},
    "spdk_nvmf_poll_group_destroy": {"nvmf_tgt.o"},
    "spdk_subsystem_fini": {"app.o"},
    "spdk_scheduler_register": {"scheduler_static.o", "scheduler_dynamic.o"},
    "spdk_scheduler_get_period": {"app_rpc.o", "scheduler.o"},
    "spdk_thread_poll": {"reactor.o"},
    "spdk_ring_dequeue": {"reactor.o", "thread.o"},
    "spdk_ring_enqueue": {"reactor.o", "thread.o"},
    "epoll_wait": {"posix.o"},
    "spdk_bdev_io_complete": {"bdev_aio.o", "bdev_nvme.o"},
    "spdk_nvmf_transport_register": {"tcp.o", "rdma.o"},
    "spdk_nvmf_request_get_dif_ctx": {"tcp.o", "rdma.o"},
    "spdk_nvmf_request_get_buffers": {"tcp.o", "rdma.o"},
    "spdk_nvmf_request_exec": {"tcp.o", "rdma.o"},
    "spdk_nvmf_request_zcopy_start": {"tcp.o"},
    "spdk_nvmf_request_zcopy_end": {"tcp.o"},
    "rdma_listen": {"rdma.o"},
}
if paths.spdk_is_since("26.09"):
    CALLERS |= {"spdk_nvmf_request_get_dif_ctx": set(), "rdma_listen": {"rdma_cm_cma.o"}}


def objects_by_symbol(flag, *archives):
    found = defaultdict(set)
    listing = subprocess.check_output(["nm", "-AgP", "--quiet", flag, *archives], text=True)
    for name, symbol in re.findall(r"\[(.*)\]: (\S+)", listing):
        found[symbol].add(name)
    return found


def test_spdk_still_makes_every_call_that_is_wrapped():
    flags = (MODULE_BUILD / "lib/pkgconfig/streammix_tune.pc").read_text()
    assert set(re.findall(r"--wrap=(\w+)", flags)) == set(CALLERS)
    users = objects_by_symbol("--undefined-only", *paths.SPDK.glob("build/lib/libspdk_*.a"))
    assert {name: wanted & users[name] for name, wanted in CALLERS.items()} == CALLERS


def test_no_two_files_of_the_module_call_each_other():
    archive = MODULE_BUILD / "lib/libstreammix_tune.a"
    homes, needs = objects_by_symbol("--defined-only", archive), defaultdict(set)
    for symbol, users in objects_by_symbol("--undefined-only", archive).items():
        for user in users:
            needs[user] |= homes[symbol]
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index("transport_rules.o") < order.index("transport.o")


def test_a_hurry_shortens_the_period_and_nobody_sees_that(waiting):
    waiting.rpc("scheduler_set_options", isolated_core_mask="0x2")  # so that it cannot end
    waiting.rpc("framework_start_init")
    slow = {"period": 600_000_000}
    with waiting.call_under_way("nvmf_tune_set_scheduler", {**slow, "cores": "0"}):
        shown = lambda: waiting.rpc("framework_get_scheduler")  # noqa: E731
        wait_until(lambda: shown()["scheduler_name"] == "dynamic", "the change to begin")
        assert shown()["scheduler_period"] == slow["period"]
        (saved,) = waiting.rpc("framework_get_config", name="scheduler")
        assert saved["params"]["period"] == slow["period"]


def test_threads_move_at_once_under_the_longest_period_which_stays(fresh):
    for period, core in (600_000_000, 1), (600_000_000, 0), (10007, 1):
        fresh.rpc("nvmf_tune_set_scheduler", period=period, cores=core)
        assert set(fresh.placement()[0]) == {core}
        assert fresh.rpc("framework_get_scheduler")["scheduler_period"] == period
