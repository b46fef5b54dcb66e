"""nvmf_tune_get_stats against SPDK's counters and the kernel's, and the arithmetic on it."""

import os
from pathlib import Path

import pytest

from module.host import Host
from module.tuning import verify_io
from streammix_rpc import CoreUse, core_use


def column(stats, key):
    return [core[key] for core in stats["cores"]]


def test_ios_and_queue_pairs_follow_their_threads_between_cores(fresh):
    subsystem = fresh.add_subsystem()
    fresh.tune("nvmf_tune_set_scheduler", "--cores", 1)
    with Host(subsystem) as host, host.io_queue(1) as first, host.io_queue(2) as second:
        start = fresh.tune("nvmf_tune_get_stats")
        assert (column(start, "admin_qpairs"), column(start, "io_qpairs")) == ([0, 1], [0, 2])
        for _ in range(30):
            first.read()
        fresh.tune("nvmf_tune_set_scheduler", "--cores", 0)
        for _ in range(12):
            second.read()
        end = fresh.tune("nvmf_tune_get_stats")
    assert (column(start, "ios"), column(end, "ios")) == ([0, 2], [12, 32])
    assert column(end, "io_qpairs") == [2, 0]
    assert column(end, "state") == ["polling", "asleep"]
    assert sorted(end["cores"][0]["threads"]) == ["app_thread", *sorted(fresh.placement()[0][0])]


def host_busy_us():
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) * 1e6 / os.sysconf("SC_CLK_TCK")


def sample_between_witnesses(target):
    def witness():
        stock = target.rpc("framework_get_reactors")
        busy_us = sum(core["busy"] for core in stock["reactors"]) * 1e6 / stock["tick_rate"]
        return busy_us, host_busy_us()

    return witness(), target.rpc("nvmf_tune_get_stats"), witness()


def test_busy_time_and_iops_agree_with_spdk_and_the_kernel(fresh, fio):
    subsystem = fresh.add_subsystem()
    low0, first, high0 = sample_between_witnesses(fresh)
    verify_io(fio, subsystem, loops=10)
    low1, last, high1 = sample_between_witnesses(fresh)

    use = core_use(first, last)
    for index, cores in enumerate([use.cores_busy, use.host_cpu]):
        least, most = low1[index] - high0[index], high1[index] - low0[index]
        assert 0 < least - 10 <= cores * use.seconds * 1e6 <= most + 10
    completed = sum(g["completed_nvme_io"] for g in fresh.rpc("nvmf_get_stats")["poll_groups"])
    assert use.iops * use.seconds == pytest.approx(completed)
    assert use.cores_occupied == pytest.approx(2, abs=0.01)


def test_the_sampler_prints_a_row_for_each_interval(waiting):
    assert waiting.tune("nvmf_tune_get_stats")["scheduler"] is None
    done = waiting.rpc_py("nvmf_tune_sample", "--interval", 0.1, "--count", 2)
    head, *rows = done.stdout.splitlines()
    assert " ".join(head.split()) == "cores occupied cores busy host CPU IOPS IOPS per core"
    assert [(row.split()[0], row.split()[5]) for row in rows] == [("2.00", "0")] * 2
    assert "--interval" in waiting.refusal("nvmf_tune_sample", "--interval", 0)


def stats(seconds, host_busy, *cores, pid=7):
    rows = [{"busy_us": b * 1e6, "idle_us": i * 1e6, "ios": ios} for b, i, ios in cores]
    host = {"cpus": 8, "busy_us": host_busy * 1e6}
    return {"pid": pid, "uptime_us": seconds * 1e6, "host": host, "cores": rows}


def test_core_use_by_hand():
    before = stats(10, 100, (1, 9, 500), (0, 4, 0))
    after = stats(20, 120, (9, 11, 600_500), (2, 7, 200_000))
    assert core_use(before, after) == CoreUse(
        seconds=10,
        cores_occupied=1.5,
        cores_busy=1.0,
        host_cpu=2.0,
        host_cpus=8,
        iops=pytest.approx(80_000),
        iops_per_core=pytest.approx(40_000),
        iops_per_occupied_core=pytest.approx(80_000 / 1.5),
    )


def test_core_use_gives_no_ratio_for_nothing_and_no_figure_across_a_restart():
    before = stats(1, 5, (0, 0, 0))
    idle = core_use(before, stats(2, 5, (0, 0, 0)))
    assert (idle.iops_per_core, idle.iops_per_occupied_core) == (None, None)
    for after in (stats(9, 6, (1, 1, 1), pid=8), before):
        with pytest.raises(ValueError, match="restarted"):
            core_use(before, after)
